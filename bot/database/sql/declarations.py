"""Reads a CREATE TEMPORARY TABLE that lists its columns. It takes only what can be stood in for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from bot.database.dialects.interface.dialect import Dialect
from bot.database.dialects.interface.lexicon import listed_spans
from bot.database.errors import Refused
from bot.database.schema import Column, Names
from bot.database.sql.forms import NAME, NAME_LIST, QUOTED
from bot.i18n import _

_MOST_COLUMNS = 100
_FLAGS = re.IGNORECASE | re.VERBOSE
_RULE = re.compile(
    rf"""\s*+ (?: (?P<required>not\s++null) | null | (?P<key>primary\s++key|unique(?:\s++key)?)
    | default\s++(?P<default>-?\d++(?:\.\d++)?|true|false|null|{QUOTED}) ) (?!\w)""",
    _FLAGS,
)
_TYPE = r"""(?!(?:not|null|primary|unique|default|\w*serial\d?)\b) [a-z]\w*+
    (?:\s++(?:varying|precision))? (?:\s*+\(\s*+\d{1,5}\s*+(?:,\s*+\d{1,3}\s*+)?\))?
    (?:\s++(?:unsigned|with(?:out)?\s++time\s++zone))? (?:\[\])? (?:\s++collate\s++\w++)?"""
_COLUMN = re.compile(rf"\s*+({NAME})\s*+({_TYPE})?((?:(?:{_RULE.pattern}))*)\s*+", _FLAGS)
_KEY = re.compile(
    rf"\s*+(primary\s++key|unique(?:\s++key)?|key|index)\s*+\(({NAME_LIST})\)\s*+", _FLAGS
)


@dataclass(frozen=True)
class Declaration:
    columns: tuple[Column, ...]
    keys: tuple[Names, ...]  # the primary key and the unique ones


def read_declaration(dialect: Dialect, sql: str, outline: str) -> Declaration:
    """`sql` and its outline are what stands between the table's parentheses."""
    columns: list[Column] = []
    keys: list[tuple[str, Names]] = []
    for start, end in listed_spans(outline, 0, len(outline)):
        if key := _KEY.fullmatch(outline, start, end):
            keys.append((key[1], names_in(dialect, sql, outline, *key.span(2))))
        elif (found := _COLUMN.fullmatch(outline, start, end)) and len(columns) < _MOST_COLUMNS:
            column = Column(name_of(dialect, sql[slice(*found.span(1))]), _plain(found[2] or ""))
            if " collate " in column.type and not dialect.has_storage_engines:
                raise not_declarable(sql[start:end])  # only MySQL's literals keep a collation
            for rule in _RULE.finditer(outline, *found.span(3)):
                keys += [(rule["key"], (column.name,))] if rule["key"] else []
                default = sql[slice(*rule.span("default"))] or column.default
                nullable = column.nullable and not rule["required"]
                column = replace(column, nullable=nullable, default=default)
            columns.append(column)
        else:
            raise not_declarable(sql[start:end])
    known = [(kind.lower().split()[0], own_names(dialect, columns, names)) for kind, names in keys]
    primary = {name for kind, names in known if kind == "primary" for name in names}
    return Declaration(
        tuple(replace(c, nullable=c.nullable and c.name not in primary) for c in columns),
        tuple(names for kind, names in known if kind in ("primary", "unique")),
    )


def not_declarable(text: str) -> Refused:
    words = _(
        "A temporary table cannot have this: {near}. Its columns may have a type, NOT NULL,"
        " a constant DEFAULT and keys."
    )
    return Refused(words.format(near=" ".join(text.split())[:60]))


def own_names(dialect: Dialect, columns: Sequence[Column], names: Names) -> Names:
    """Spells the names as their columns do."""
    spelled = {dialect.key(column.name): column.name for column in columns}
    for name in names:
        if dialect.key(name) not in spelled:
            raise Refused(_("There is no column named {column}.").format(column=name[:200]))
    return tuple(spelled[dialect.key(name)] for name in names)


def names_in(dialect: Dialect, sql: str, outline: str, start: int, end: int) -> Names:
    found = re.compile(NAME).finditer(outline, start, end)
    return tuple(name_of(dialect, sql[slice(*name.span())]) for name in found)


def identifier_of(typed: str) -> exp.Identifier:
    return exp.Identifier(this=typed.strip('`"[]'), quoted=not typed.isidentifier())


def name_of(dialect: Dialect, typed: str) -> str:
    identifier = identifier_of(typed)
    return dialect.spelling(identifier.name, identifier.quoted)


def _plain(kind: str) -> str:
    return re.sub(r" ?([(,]) ?| (\))", r"\1\2", " ".join(kind.lower().split()))
