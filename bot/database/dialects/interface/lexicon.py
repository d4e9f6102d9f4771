"""Finds quoted text and comments by an engine's own rules, independently of the parser."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from bot.database.errors import Refused
from bot.i18n import _

# In an outline, quoted text is one OPENING and then FILLER, and a comment is spaces.
OPENING, FILLER = "\x01", "\x02"
SPACE = " \t\r\n\f"

STRING = r"'(?:[^']++|'')*+'"
DOUBLE_QUOTED = r'"(?:[^"]++|"")*+"'
BACKTICKED = r"`(?:[^`]++|``)*+`"

_COMMENT_EDGE = re.compile(r"/\*|\*/")
# A closing quote is followed by no letter, which tells it from the apostrophe of O’Neil.
_CURLY = r"[‘’](?P<single>(?:[^‘’]|’(?=\w))*+)[’‘]|[“”](?P<double>[^“”]*+)[”“]"
_CURLY += r"|(?P<unclosed>[‘’][^‘]*+)"  # skipped whole, so that the search stays linear
# One quote of each kind, as in 'Paid’. A proper literal that ends where one may end comes first.
_MIXED = rf"(?P<proper>{STRING})(?=[\s,);:|]|\Z)"
_MIXED += r"|['‘’](?P<single>(?:[^'‘’]|['’](?=\w))*+)['‘’]|[\"“”](?P<double>[^\"“”]*+)[\"“”]"
_ODD_SPACE = rf"(?P<space>[^\S{SPACE}\x1c-\x1f])"


@dataclass(frozen=True)
class Lexicon:
    """The patterns by which an engine recognises quoted text and comments."""

    quoted: tuple[str, ...]  # patterns for each kind of literal and quoted name
    line_comment: str
    openers: str  # a pattern for whatever must not be left open
    nested_comments: bool = False

    def outline(self, sql: str) -> str:
        """Returns the text at the same length, with quoted text and comments blanked out."""
        parts, position = [], 0
        for match, end in self._spans(self._pattern, sql):
            if match.lastgroup == "open" or end < 0:
                raise Refused(_("A quote or a comment in the SQL is never closed."))
            length = end - match.start()
            blank = OPENING.ljust(length, FILLER) if match.lastgroup == "quoted" else " " * length
            parts += [sql[position : match.start()], blank]
            position = end
        return "".join(parts) + sql[position:]

    def comments(self, sql: str) -> Iterator[str]:
        for match, end in self._spans(self._pattern, sql):
            if match.lastgroup in ("line", "block"):
                yield sql[match.start() : end]

    def straighten(self, text: str) -> str:
        """Replaces the curly quotes and odd spaces that stand where SQL needs plain ones."""
        plain = self._straightened(self._curly_pattern, text)
        if re.search("[‘’“”]", text) and not self._is_straight(plain):
            mended = self._straightened(self._mixed_pattern, text)
            return mended if self._is_straight(mended) else plain
        return plain

    def _is_straight(self, sql: str) -> bool:
        try:
            return not re.search("[‘’“”]", self.outline(sql))
        except Refused:
            return False

    def _straightened(self, pattern: re.Pattern[str], text: str) -> str:
        parts, position = [], 0
        for match, end in self._spans(pattern, text):
            if match.lastgroup in ("single", "double"):
                mark = "'" if match.lastgroup == "single" else '"'
                inside = match[match.lastgroup].replace(mark * 2, mark).replace(mark, mark * 2)
                parts += [text[position : match.start()], mark, inside, mark]
                position = end
            elif match.lastgroup == "space":
                parts += [text[position : match.start()], " "]
                position = end
        return "".join(parts) + text[position:]

    def _spans(self, pattern: re.Pattern[str], sql: str) -> Iterator[tuple[re.Match[str], int]]:
        """Yields each match with its end, which is -1 for a comment that is never closed."""
        position = 0
        while match := pattern.search(sql, position):
            block = match.lastgroup == "block"
            position = self._comment_end(sql, match.end()) if block else match.end()
            yield match, position
            if position < 0 or match.lastgroup == "open":
                return

    def _comment_end(self, sql: str, start: int) -> int:
        if not self.nested_comments:
            end = sql.find("*/", start)
            return end + 2 if end >= 0 else -1
        depth = 1
        for edge in _COMMENT_EDGE.finditer(sql, start):
            depth += 1 if edge[0] == "/*" else -1
            if not depth:
                return edge.end()
        return -1

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(
            rf"(?P<quoted>{'|'.join(self.quoted)})|(?P<line>{self.line_comment})"
            rf"|(?P<block>/\*)|(?P<open>{self.openers})",
            re.DOTALL,
        )

    @cached_property
    def _curly_pattern(self) -> re.Pattern[str]:
        return re.compile(f"{_CURLY}|{_ODD_SPACE}|{self._pattern.pattern}", re.DOTALL)

    @cached_property
    def _mixed_pattern(self) -> re.Pattern[str]:
        unclosed = "(?P<unclosed>[‘’“”].*)"
        return re.compile(f"{_MIXED}|{unclosed}|{_ODD_SPACE}|{self._pattern.pattern}", re.DOTALL)


def top_level(outline: str, pattern: str) -> Iterator[re.Match[str]]:
    """Yields the matches that lie outside all parentheses."""
    depth = 0
    for match in re.finditer(rf"[()]|{pattern}", outline, re.IGNORECASE):
        if match[0] in "()":
            depth += 1 if match[0] == "(" else -1
        elif not depth:
            yield match


def listed_spans(outline: str, start: int, end: int, comma: str = ",") -> list[tuple[int, int]]:
    """Returns the start and end of each item of a list. `comma` matches those that separate."""
    cuts = [start + found.start() for found in top_level(outline[start:end], comma)]
    return list(zip([start, *(cut + 1 for cut in cuts)], [*cuts, end], strict=True))


def view_query(lexicon: Lexicon, definition: str) -> str:
    """Returns the SELECT of a CREATE VIEW."""
    keyword = next(top_level(lexicon.outline(definition), r"\bAS\b"), None)
    return definition[keyword.end() :].strip() if keyword else ""
