"""Cuts a PostgreSQL DO block into the SQL that it runs, so that each part can be vetted.

It knows variables, IF, FOR, FOREACH, RAISE and ASSERT, and refuses the rest of PL/pgSQL.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bot.database.dialects.interface.dialect import Dialect
from bot.database.dialects.interface.lexicon import OPENING, top_level
from bot.database.errors import Refused
from bot.database.sql.forms import block_in
from bot.database.sql.parsing import outline_of
from bot.i18n import _

_MOST_PARTS = 500
_LETTER = r"(?:[\w$]|[^\x00-\x7f])"  # a range up to the last character is slow to compile
_START, _END = rf"(?<!{_LETTER})", rf"(?!{_LETTER})"
_NAME = rf"[a-z_]\w*+{_END}"
_FIELD = rf"{_NAME}(?:\.{_NAME})?"
_FLAGS = re.IGNORECASE | re.VERBOSE
_BLANK = re.compile(r"\s*")
_WITHOUT_SQL = re.compile(
    rf"""(declare|begin|else){_END} | end(?:\s+(?:if|loop))?\s*(?:;|\Z)
    | (?:null|return|exit|continue)\s*; | get\s+diagnostics\s+{_NAME}\s*:?=\s*row_count\s*;""",
    _FLAGS,
)
_DECLARATION = re.compile(rf"({_NAME})\s+(?:constant\s+)?", _FLAGS)
_AFTER_TYPE = rf"{_START}not\s+null\s*(?=;)|(?:{_START}not\s+null\s*)?(:?=|{_START}default{_END})"
_COPIED_TYPE = re.compile(r"(.*)%(row)?type\s*", _FLAGS | re.DOTALL)
_CONDITION = re.compile(rf"(?:if|else?if){_END}", _FLAGS)
_LOOP = re.compile(rf"for\s+({_NAME})\s+in{_END}", _FLAGS)
_EACH = re.compile(rf"foreach\s+{_NAME}\s+in\s+array{_END}", _FLAGS)
_RANGE = re.compile(r"\s*\w+\s*\.\.\s*\w+\s*")
_VALUE = re.compile(rf"(?:perform|(?:exit|continue)\s+when){_END}|{_FIELD}\s*:?=", _FLAGS)
_VALUES = re.compile(rf"raise\s+(?:[a-z]+\s+)?(?={OPENING})|assert{_END}", _FLAGS)
_OPTION = re.compile(r"\s*(?:message|detail|hint|errcode)\s*:?=", _FLAGS)
_STATEMENT = re.compile(
    rf"[\s(]*(?:select|values|with|insert|update|delete|merge|call){_END}", _FLAGS
)
_INTO = re.compile(
    rf"""{_START}(?:insert|merge)\s+into
    | {_START}(?<!\.)(into\s+(?:strict\s+)?{_FIELD}(?:\s*,\s*{_FIELD})*)""",
    _FLAGS,
)
_SELECT = "SELECT "


@dataclass(frozen=True)
class Part:
    """One statement of a block, or an expression as the SELECT that the server makes of it."""

    sql: str
    offset: int  # added to a position in `sql`, it gives that in the block


@dataclass(frozen=True)
class Block:
    parts: list[Part]
    variables: set[str]  # in lower case


def read_block(dialect: Dialect, sql: str, outline: str) -> Block | None:
    """Returns None if the statement is no DO block."""
    if not (span := block_in(dialect, outline)):
        return None
    start, end = span
    if sql[start] != "$":
        raise Refused(_("Put the block between $$ and $$."))
    tag = sql.index("$", start + 1) + 1 - start
    inner = " " * (start + tag) + outline_of(dialect, sql[start + tag : end - tag])
    reader = _Reader(sql, inner.rstrip().replace("[", "(").replace("]", ")"))
    parts = []
    for part in reader.parts():
        parts.append(part)
        if len(parts) > _MOST_PARTS:
            raise Refused(_("The block is too long. Send the work in smaller batches."))
    if not parts:
        raise Refused(_("There is no SQL statement in this."))
    return Block(parts, reader.variables)


class _Reader:
    def __init__(self, sql: str, outline: str) -> None:
        self.variables = {"found"}
        self._sql = sql
        self._outline = outline
        self._at = 0
        self._declaring = False

    def parts(self) -> Iterator[Part]:
        while self._take(_BLANK) and self._at < len(self._outline):
            if found := self._take(_WITHOUT_SQL):
                self._declaring = found[0].lower() == "declare"
            elif self._declaring:
                yield from self._declaration()
            elif self._take(_CONDITION):
                yield self._expression(*self._up_to(f"{_START}then{_END}"))
            elif found := self._take(_LOOP):
                self.variables.add(found[1].lower())
                span = self._up_to(f"{_START}loop{_END}")
                yield from (
                    () if _RANGE.fullmatch(self._outline, *span) else [self._statement(*span)]
                )
            elif self._take(_EACH):
                yield self._expression(*self._up_to(f"{_START}loop{_END}"))
            elif self._take(_VALUE):
                yield self._expression(*self._up_to(";"))
            elif self._take(_VALUES):
                yield from self._expressions(*self._up_to(";"))
            else:
                yield self._statement(*self._up_to(";"))

    def _declaration(self) -> Iterator[Part]:
        if not (name := self._take(_DECLARATION)):
            raise self._unknown(self._at)
        self.variables.add(name[1].lower())
        start, end = self._up_to(";")
        rest = next(top_level(self._outline[start : end + 1], _AFTER_TYPE), None)
        kind = self._sql[start : start + rest.start() if rest else end]
        if copied := _COPIED_TYPE.fullmatch(kind):
            if table := copied[1] if copied[2] else copied[1].rpartition(".")[0]:
                yield Part(f"SELECT 1 FROM {table}", start)
        elif kind.strip().lower() != "record":
            yield Part(f"SELECT CAST(NULL AS {kind}\n)", start)
        if rest and rest[1]:
            yield self._expression(start + rest.end(), end)

    def _statement(self, start: int, end: int) -> Part:
        """Blanks out the INTO that names variables, as the server does."""
        if not _STATEMENT.match(self._outline, start, end):
            raise self._unknown(start)
        sql = self._sql[start:end]
        intos = (found for found in _INTO.finditer(self._outline[start:end]) if found[1])
        if into := next(intos, None):
            sql = sql[: into.start()] + " " * len(into[0]) + sql[into.end() :]
        return Part(sql, start)

    def _expression(self, start: int, end: int) -> Part:
        return Part(_SELECT + self._sql[start:end], start - len(_SELECT))

    def _expressions(self, start: int, end: int) -> Iterator[Part]:
        """Yields the values of a RAISE or an ASSERT, and those of the options after USING."""
        in_options, at = False, start
        for cut in top_level(self._outline[start : end + 1], f"[,;]|{_START}using{_END}"):
            option = _OPTION.match(self._outline, at, end) if in_options else None
            yield self._expression(option.end() if option else at, start + cut.start())
            in_options, at = in_options or cut[0] != ",", start + cut.end()

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._outline, self._at):
            self._at = found.end()
        return found

    def _up_to(self, pattern: str) -> tuple[int, int]:
        """Returns the span before the next match outside parentheses, and moves past that."""
        start = self._at
        if not (found := next(top_level(self._outline[start:], pattern), None)):
            raise self._unknown(start)
        self._at += found.end()
        return start, start + found.start()

    def _unknown(self, at: int) -> Refused:
        words = _(
            "The block cannot be checked near: {near}. It may hold variables, queries, writes, IF,"
            " FOR, RAISE and ASSERT."
        )
        return Refused(words.format(near=" ".join(self._sql[at : at + 200].split())[:40]))
