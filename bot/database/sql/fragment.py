"""Fragments of a statement's own text, cut at token boundaries.

Derived queries are built from these, because SQL regenerated from a tree can change meaning.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from sqlglot import exp, tokenize
from sqlglot.tokenizer_core import Token, TokenType

from bot.database.dialects.interface.dialect import Dialect
from bot.database.schema import Table

Edits = Mapping[int, tuple[int, str]]  # by first offset: the last offset, and the new text

_OPENING = {TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE}
_CLOSING = {TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE}


@dataclass(frozen=True)
class SqlFragment:
    """A run of tokens. Slicing selects tokens, and `str` gives their text with edits applied."""

    source: str
    tokens: Sequence[Token]
    edits: Edits = field(default_factory=dict)
    unknown: frozenset[int] = frozenset()  # offsets of names known only at run time

    @classmethod
    def of_text(cls, dialect: Dialect, sql: str) -> Self:
        return cls(sql, tokenize(sql, dialect.grammar))

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, part: slice) -> Self:
        return type(self)(self.source, self.tokens[part], self.edits, self.unknown)

    def __str__(self) -> str:
        if not self.tokens:
            return ""
        at, end = self.tokens[0].start, self.tokens[-1].end
        parts = []
        for start, (last, text) in sorted(self.edits.items()):
            if at <= start <= end:
                parts += [self.source[at:start], text]
                at = last + 1
        return "".join(parts) + self.source[at : end + 1]

    def edited(self, edits: Edits) -> Self:
        return replace(self, edits={**self.edits, **edits})

    def holds(self, offset: int) -> bool:
        """Whether this character offset of the source lies within the fragment."""
        return bool(self.tokens) and self.tokens[0].start <= offset <= self.tokens[-1].end

    def word(self, place: int) -> str:
        """Returns a token as typed, in capitals, or "" if `place` is out of range.

        Quotes are kept, so a quoted name never equals a keyword.
        """
        if not 0 <= place < len(self.tokens):
            return ""
        token = self.tokens[place]
        typed = self.source[token.start : token.end + 1]
        return typed.upper() if typed.isalnum() else " ".join(typed.upper().split())

    def outer(self) -> Iterator[int]:
        """Yields the positions of tokens outside brackets, and of outermost opening brackets."""
        depth = 0
        for place, token in enumerate(self.tokens):
            if depth == 0:
                yield place
            depth += (token.token_type in _OPENING) - (token.token_type in _CLOSING)

    def find(self, *phrases: str) -> int:
        """Returns the position of the first of these keywords outside brackets, or the length."""
        wanted = [phrase.split() for phrase in phrases]
        firsts = {words[0] for words in wanted}
        for place in self.outer():
            word = self.word(place)
            if word.partition(" ")[0] in firsts and not self._is_operand(place):
                ahead = " ".join(self.word(place + step) for step in range(4)).split()
                if any(ahead[: len(words)] == words for words in wanted):
                    return place
        return len(self.tokens)

    def has(self, *phrases: str) -> bool:
        return self.find(*phrases) < len(self.tokens)

    def cut(self, *phrases: str) -> tuple[Self, Self]:
        """Splits the fragment just before the first of these keywords."""
        place = self.find(*phrases)
        return self[:place], self[place:]

    def split(self) -> list[Self]:
        """Splits the fragment at commas outside brackets."""
        commas = [n for n in self.outer() if self.tokens[n].token_type is TokenType.COMMA]
        bounds = zip([-1, *commas], [*commas, len(self.tokens)], strict=True)
        return [self[start + 1 : end] for start, end in bounds] if self.tokens else []

    def group(self) -> tuple[Self, Self]:
        """Returns the contents of the leading brackets, and what follows them."""
        end = next((place for place in self.outer() if place), len(self.tokens))
        return self[1 : end - 1], self[end:]

    def identifier(self) -> exp.Identifier:
        """Returns the last token as an identifier."""
        token = self.tokens[-1]
        return exp.Identifier(this=token.text, quoted=self.source[token.start] in "\"`['")

    def columns(self, dialect: Dialect, table: Table) -> tuple[str, ...]:
        """Returns the table's columns that the fragment may refer to."""
        named = (
            dialect.column(table, self[place : place + 1].identifier())
            for place, token in enumerate(self.tokens)
            if token.token_type is not TokenType.STRING and self.word(place + 1) != "("
        )
        return tuple(dict.fromkeys(column.name for column in named if column))

    def _is_operand(self, place: int) -> bool:
        """Whether a keyword starts no clause here, as in `t.limit` or `IS DISTINCT FROM`."""
        previous = self.word(place - 1)
        return previous == "." or (previous == "DISTINCT" and self.word(place) == "FROM")
