"""Reads a trigger's source for what it may write.

This only decides whether a change needs a rehearsal and what its first card says. It errs towards
"may write", and whatever it misses is caught by the measurement before COMMIT.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from bot.database.dialects.interface.lexicon import FILLER, OPENING, Lexicon, top_level
from bot.database.effects import Action
from bot.database.errors import Refused
from bot.database.schema import Names, Trigger

_WORD = rf"(?:[\w$]+|{OPENING}{FILLER}*)"
_NAME = rf"{_WORD}(?:\s*\.\s*{_WORD})*"
_MODIFIERS = r"(?:\s+(?:or\s+\w+|low_priority|high_priority|delayed|quick|ignore|only)\b)*"
_INSERT = re.compile(rf"(?i)\b(?:insert|replace){_MODIFIERS}\s+(?:into\s+)?({_NAME})[^;]*")
_UPDATE = re.compile(rf"(?i)(\b(?:for|do|key|on)\s+)?\bupdate{_MODIFIERS}\s+(?={_NAME})")
_DELETE = re.compile(r"(?i)(?<!\.)\bdelete\s")
_JOINED = re.compile(rf"(?i)(?:^|,|\bjoin\b)\s*({_NAME})")
_FROM = re.compile(rf"(?i)\b(?:from|join)\s+(?:only\s+)?({_NAME})")
_UPSERT = re.compile(r"(?i)\b(do|duplicate\s+key)\s+update\b")
_REPLACES = re.compile(r"(?i)(insert\s+or\s+)?replace\b|or\s+replace\b")
_SET_NEW = re.compile(
    rf"(?i)(?:^|[;,]|\b(?:begin|then|else|loop|set)\b)\s*new\s*\.\s*({_WORD})\s*:?=(?=([^;]*))"
)
_INTO_NEW = re.compile(rf"(?i)\binto\s+(?:strict\s+)?(new\s*\.\s*{_WORD}(?:\s*,\s*{_NAME})*)")
_SAME_ROW = re.compile(
    rf"(?i)\s*(?:{_WORD}\.)?({_WORD})\s*(?:=|is)\s*(?:new|old)\s*\.\s*({_WORD})\s*"
)
_ANYTHING = re.compile(
    r"(?i)(?<!\.)\b(execute|exec|call|merge|truncate|drop|alter|create|copy)\s|\bnew\s*:="
)
_RAISES = re.compile(
    r"(?i)\b(signal|throw|raiserror|assert)\b"
    r"|\braise\b(?!\s*(notice|warning|info|log|debug|\(\s*ignore))"
)
_CLOCK = re.compile(
    r"(?i)\b(now|current_(date|time|timestamp)|localtime(stamp)?|\w+_timestamp|sysdate|curdate"
    r"|get(utc)?date|sys(utc)?datetime|unixepoch)\b|\b(date|datetime)\(\)"
)
# What else makes a value depend on more than the row that is being written.
_OUTSIDE_THE_ROW = re.compile(
    r"(?i)\b(old|select|nextval|rand\w*|\w*uuid\w*|newid|\w*user|current_setting|txid\w*)\b|@"
)


@dataclass(frozen=True)
class Write:
    name: Names  # the table's, with its schema if the source gives one
    action: Action
    replaces: bool = False  # it deletes the rows that it collides with
    # For an UPDATE whose WHERE only matches columns to the trigger's own row: those, and its SET.
    matched_on: frozenset[str] = frozenset()
    sets: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Behaviour:
    """What one trigger may do. Column names are in lower case."""

    writes: tuple[Write, ...] = ()
    sets: dict[str, str] = field(default_factory=dict)  # its own row's columns, with their SQL
    opaque: bool = False  # it may write anything
    may_skip: bool = False  # it may cancel the write without an error
    may_raise: bool = False


def behaviour_of(lexicon: Lexicon, trigger: Trigger, action: Action) -> Behaviour:
    if trigger.source is None:
        return Behaviour(opaque=True, may_skip=trigger.before_row)
    return _read(lexicon, trigger.source, trigger.before_row, action is Action.DELETE)


def reads_clock(sql: str) -> bool:
    return bool(_CLOCK.search(sql))


def follows_from_row(column: str, sql: str) -> bool:
    """Whether the value is the same whenever the row's other columns are."""
    feeds_on_itself = re.search(rf"(?i)\b{re.escape(column)}\b\W*?[-+|*]", sql)
    return not (reads_clock(sql) or _OUTSIDE_THE_ROW.search(sql) or feeds_on_itself)


@lru_cache(maxsize=256)
def _read(lexicon: Lexicon, source: str, before_row: bool, deleting: bool) -> Behaviour:
    try:
        text = _Text(source, lexicon.outline(source))
    except Refused:
        return Behaviour(opaque=True, may_skip=before_row)
    outline = text.outline
    returns = re.findall(r"(?i)\breturn\b\s*([^;]*)", outline) if before_row else []
    # A PostgreSQL trigger skips its row by returning NULL, which NEW is during a delete.
    skips = any(value.strip().lower() == "null" for value in returns) or (
        deleting and bool(returns) and not any("old" in value.lower() for value in returns)
    )
    return Behaviour(
        writes=(*text.inserts(), *text.updates(), *text.deletes()),
        sets=dict(text.own_columns()),
        opaque=bool(_ANYTHING.search(outline)),
        may_skip=skips or bool(re.search(r"(?i)\braise\s*\(\s*ignore", outline)),
        may_raise=bool(_RAISES.search(outline)),
    )


@dataclass(frozen=True)
class _Text:
    """A source with its outline, in which quoted text and comments are blanked out."""

    source: str
    outline: str

    def inserts(self) -> Iterator[Write]:
        for found in _INSERT.finditer(self.outline):
            name, replaces = self._name(*found.span(1)), bool(_REPLACES.match(found[0]))
            yield Write(name, Action.INSERT, replaces)
            if _UPSERT.search(found[0]):
                yield Write(name, Action.UPDATE)

    def updates(self) -> Iterator[Write]:
        for found in _UPDATE.finditer(self.outline):
            rest = self._statement_from(found.end())
            head, settings = rest._cut("set")
            if found[1] or not settings.outline:
                continue
            replaces = bool(re.search(r"(?i)\breplace\b", found[0]))
            names = [head._name(*name.span(1)) for name in _JOINED.finditer(head.outline)]
            settings, condition = settings._cut("where")
            plain = len(names) == 1 and not settings._cut("from")[1].outline
            matched = condition._matched_on() if plain else frozenset()
            for name in names:
                yield Write(name, Action.UPDATE, replaces, matched, dict(settings._settings()))

    def deletes(self) -> Iterator[Write]:
        for found in _DELETE.finditer(self.outline):
            rest = self._statement_from(found.end())._cut("where")[0]
            names = [rest._name(*name.span(1)) for name in _FROM.finditer(rest.outline)]
            one_table = re.match(r"(?i)\s*from\b", rest.outline)
            for name in names[:1] if one_table and names else names or [("",)]:
                yield Write(name, Action.DELETE)

    def own_columns(self) -> Iterator[tuple[str, str]]:
        for found in _SET_NEW.finditer(self.outline):
            value = self._part(*found.span(2))._split(",")[0]
            yield self._name(*found.span(1))[-1].lower(), value.source
        for found in _INTO_NEW.finditer(self.outline):
            for target in self._part(*found.span(1))._split(","):
                yield target._name(0, len(target.source))[-1].lower(), "SELECT"

    def _settings(self) -> Iterator[tuple[str, str]]:
        for item in self._split(","):
            column, equals, _value = item.outline.partition("=")
            if equals and column.strip():
                yield item._name(0, len(column))[-1].lower(), item.source[len(column) + 1 :]

    def _matched_on(self) -> frozenset[str]:
        """The columns `c` of the terms `c = NEW.c` that must all hold."""
        if next(top_level(self.outline, r"\bor\b"), None):
            return frozenset()
        columns = set()
        for term in self._split(r"\band\b"):
            if found := _SAME_ROW.fullmatch(term.outline):
                left, right = (term._name(*found.span(n))[-1].lower() for n in (1, 2))
                columns.update([left] if left == right else [])
        return frozenset(columns)

    def _name(self, start: int, end: int) -> Names:
        words = re.compile(_WORD).finditer(self.outline, start, end)
        parts = (self.source[slice(*word.span())] for word in words)
        return tuple(part[1:-1] if part[0] in "\"`['" else part for part in parts) or ("",)

    def _statement_from(self, start: int) -> "_Text":
        end = self.outline.find(";", start)
        return self._part(start, len(self.outline) if end < 0 else end)

    def _cut(self, keyword: str) -> tuple["_Text", "_Text"]:
        """The text before the keyword's first use outside brackets, and the text after it."""
        found = next(top_level(self.outline, rf"\b{keyword}\b"), None)
        start, end = found.span() if found else (len(self.outline),) * 2
        return self._part(0, start), self._part(end, len(self.outline))

    def _split(self, separator: str) -> list["_Text"]:
        spans = [found.span() for found in top_level(self.outline, separator)]
        starts, ends = [0, *(end for _start, end in spans)], [start for start, _end in spans]
        return [self._part(*span) for span in zip(starts, [*ends, len(self.outline)], strict=True)]

    def _part(self, start: int, end: int) -> "_Text":
        return _Text(self.source[start:end], self.outline[start:end])
