"""Reads SQLite's catalog from its pragmas, and from the CREATE text for what they leave out."""

import re
import sqlite3
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import Any

from bot.database.dialects.interface.dialect import Inspector
from bot.database.dialects.interface.driver import Connection, rows
from bot.database.dialects.interface.lexicon import (
    BACKTICKED,
    DOUBLE_QUOTED,
    SPACE,
    STRING,
    Lexicon,
    listed_spans,
    top_level,
    view_query,
)
from bot.database.schema import (
    Column,
    ForeignKey,
    IndexDefinition,
    Table,
    TableEntry,
    TableName,
    Trigger,
)

LEXICON = Lexicon(
    quoted=(STRING, DOUBLE_QUOTED, BACKTICKED, r"\[[^\]]*+\]"),
    line_comment=r"--[^\n]*",
    openers=r"""['"`\[]""",
)

_LISTING = r"""
SELECT name, type, sql FROM sqlite_master
WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name"""
_UNIQUE = """
SELECT l.name, i.name FROM pragma_index_list(?) l, pragma_index_info(l.name) i
WHERE l."unique" AND NOT l.partial AND l.origin <> 'pk' ORDER BY l.name, i.seqno"""
_FOREIGN_KEYS = """
SELECT m.name, k.id, m.sql, k."table", k."from", k."to", k.on_delete, k.on_update
FROM sqlite_master m, pragma_foreign_key_list(m.name) k
WHERE m.type = 'table' AND m.sql LIKE '%references%'
  AND (m.name = ?1 OR k."table" = ?1 COLLATE NOCASE)
ORDER BY m.name, k.id, k.seq"""
# A view or a virtual table that is broken would fail the whole query.
_ALL_COLUMNS = r"""
SELECT NULL, m.name, NULL, c.name, c.type, NULL FROM sqlite_master m, pragma_table_xinfo(m.name) c
WHERE m.type = 'table' AND m.rootpage > 0 AND m.name NOT LIKE 'sqlite\_%' ESCAPE '\'"""
# These match virtual tables that reveal other tables' statistics, words or content.
_STATISTICS = re.compile(r"(?i)\busing\W+(dbstat|sqlite_|fts5vocab|fts4aux)")
_DERIVED = re.compile(r"(?is)\busing\W+fts\d.*content\s*=\s*['\"`\[]?\w")


class SQLiteInspector(Inspector):
    """Reads the catalog. Its stamp is the schema version, which misses no change."""

    def stamp(self, connection: Connection) -> object:
        return rows(connection, "PRAGMA schema_version")

    def listing(self, connection: Connection, schemas: Collection[str]) -> list[TableEntry]:
        found = rows(connection, _LISTING)
        virtual = {name: sql for name, _kind, sql in found if sql.startswith("CREATE VIRTUAL")}
        shadows = _shadow_tables(connection) if virtual else set()
        return [
            TableEntry(TableName(None, name), True, _query(kind, sql, virtual.get(name, "")))
            for name, kind, sql in found
            if name not in shadows and not _STATISTICS.search(virtual.get(name, ""))
        ]

    def table(self, connection: Connection, name: TableName) -> Table | None:
        entries = rows(
            connection,
            "SELECT type, name, sql FROM sqlite_master WHERE tbl_name = ? COLLATE NOCASE"
            " AND type <> 'index' ORDER BY type = 'trigger', name",
            [name.name],
        )
        if not entries or entries[0][1] != name.name:
            return None
        kind, _name, sql = entries[0]
        parts = list(_definitions(sql)) if kind == "table" else []
        outline = LEXICON.outline(sql)
        try:
            key = _primary_key(connection, name.name)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode not in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_AUTH):
                raise
            return Table(name, name.name, (), readable=False)  # a broken view, a missing module
        keys = list(_foreign_keys(connection, name.name))
        return Table(
            id=name,
            label=name.name,
            columns=_columns(connection, name.name, parts, key),
            primary_key=key,
            unique_keys=_unique_keys(connection, name.name),
            foreign_keys=tuple(key for key in keys if key.child == name),
            referenced_by=tuple(key for key in keys if key.parent == name),
            checks=tuple(check for part in parts for check in _bracketed(part, "CHECK")),
            triggers=tuple(_trigger(trigger, text) for _kind, trigger, text in entries[1:]),
            virtual=sql.startswith("CREATE VIRTUAL"),
            replaces_on_conflict=bool(re.search(r"(?i)\bON\s+CONFLICT\s+REPLACE\b", outline)),
        )

    def all_columns(self, connection: Connection, schemas: Collection[str]) -> list[Any]:
        return rows(connection, _ALL_COLUMNS)

    def time_zone(self, connection: Connection) -> str:
        return "UTC"


def parse_index(sql: str) -> IndexDefinition:
    """Reads the terms and the condition from a CREATE INDEX."""
    terms = tuple(_without_direction(_trimmed(term)) for term in _definitions(sql))
    outline = LEXICON.outline(sql)
    start = outline.index("(")
    where = next(top_level(outline[start:], r"\bWHERE\b"), None)
    return IndexDefinition(terms, _trimmed(sql[start + where.end() :]) if where else None)


def _without_direction(term: str) -> str:
    direction = re.search(r"(?i)(?<=[^\w$])(ASC|DESC)\Z", LEXICON.outline(term))
    return _trimmed(term[: direction.start()]) if direction else term


def _trimmed(sql: str) -> str:
    """Drops the spaces and comments at either end."""
    outline = LEXICON.outline(sql)
    return sql[len(outline) - len(outline.lstrip(SPACE)) : len(outline.rstrip(SPACE))]


def _query(kind: str, sql: str, virtual: str) -> str | None:
    """Returns a view's SELECT. A virtual table over another's content counts as an opaque view."""
    if kind == "view":
        return view_query(LEXICON, sql)
    return virtual if _DERIVED.search(virtual) else None


def _shadow_tables(connection: Connection) -> set[str]:
    return {entry[1] for entry in rows(connection, "PRAGMA table_list") if entry[2] == "shadow"}


def _columns(
    connection: Connection, table: str, parts: list[str], key: tuple[str, ...]
) -> tuple[Column, ...]:
    key_index = "SELECT 1 FROM pragma_index_list(?) WHERE origin = 'pk'"
    # A primary key that needs no index of its own is the rowid.
    rowid = key[0] if len(key) == 1 and not rows(connection, key_index, [table]) else None
    columns = []
    found = rows(connection, "SELECT * FROM pragma_table_xinfo(?)", [table])
    # A virtual table's hidden columns search and quote all the others.
    everything = ", ".join(row[1] for row in found)
    for at, name, kind, required, default, _key, hidden in found:
        part = parts[at] if at < len(parts) else ""
        collate = next(top_level(LEXICON.outline(part), r"\bCOLLATE\s+(\S+)"), None)
        columns.append(
            Column(
                name=name,
                type=kind,
                nullable=not required and name != rowid,
                default=default,
                identity=name == rowid,
                generated=hidden > 1,
                expression=next(_bracketed(part, "AS"), everything) if hidden else None,
                invisible=hidden == 1,
                collation=part[slice(*collate.span(1))].strip("\"'`[]") if collate else None,
            )
        )
    return tuple(columns)


def _primary_key(connection: Connection, table: str) -> tuple[str, ...]:
    sql = "SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk"
    return tuple(name for (name,) in rows(connection, sql, [table]))


def _unique_keys(connection: Connection, table: str) -> tuple[tuple[str, ...], ...]:
    indexes = groupby(rows(connection, _UNIQUE, [table]), lambda row: row[0])
    keys = [tuple(column for _index, column in parts) for _name, parts in indexes]
    return tuple(key for key in keys if None not in key)


def _foreign_keys(connection: Connection, table: str) -> Iterator[ForeignKey]:
    """Yields the keys from and to the table, with names spelled as their tables spell them."""
    for (child, number), group in groupby(
        rows(connection, _FOREIGN_KEYS, [table]), lambda r: r[:2]
    ):
        parts = list(group)
        _child, _id, sql, written, _from, _to, on_delete, on_update = parts[0]
        real = "SELECT name FROM sqlite_master WHERE type = 'table' AND name = ? COLLATE NOCASE"
        parent = (rows(connection, real, [written]) or [(written,)])[0][0]
        names = rows(connection, "SELECT name FROM pragma_table_xinfo(?)", [parent])
        spelled = {name.lower(): name for (name,) in names}
        targets = tuple(spelled.get(part[5].lower(), part[5]) for part in parts if part[5])
        # The pragma numbers the keys from the last one written.
        clause = re.split(r"(?i)\bREFERENCES\b", LEXICON.outline(sql))[-1 - number]
        yield ForeignKey(
            child=TableName(None, child),
            columns=tuple(part[4] for part in parts),
            parent=TableName(None, parent),
            parent_columns=targets or _primary_key(connection, parent),
            on_delete=on_delete,
            on_update=on_update,
            deferred=bool(re.search(r"(?i)(?<!NOT\s)DEFERRABLE\s+INITIALLY\s+DEFERRED", clause)),
        )


def _trigger(name: str, sql: str) -> Trigger:
    outline = LEXICON.outline(sql)
    event = re.search(r"(?is)\b(insert|update|delete)\b(?:\s+of\b(.*?)\bon\b)?", outline)
    body = re.search(r"(?i)(?<!\.)\bbegin\b", outline)
    if not (event and body):
        return Trigger(name, frozenset())
    columns = sql[slice(*event.span(2))].split(",") if event[2] else []
    return Trigger(
        name,
        frozenset([event[1].lower()]),
        source=sql[body.start() :],
        columns=tuple(column.strip().strip("\"'`[]") for column in columns),
    )


def _definitions(sql: str) -> Iterator[str]:
    """Yields the items in a CREATE's first parentheses: columns and constraints, or index terms."""
    body = next(_bracketed(sql, ""), "")
    for start, end in listed_spans(LEXICON.outline(body), 0, len(body)):
        yield body[start:end]


def _bracketed(sql: str, keyword: str) -> Iterator[str]:
    """Yields the text inside each outermost pair of parentheses that follows the keyword."""
    outline = LEXICON.outline(sql)
    depth = start = 0
    for mark in re.finditer(r"[()]", outline):
        depth += 1 if mark[0] == "(" else -1
        if mark[0] == "(" and depth == 1:
            start = mark.start()
        elif not depth and outline[:start].rstrip().upper().endswith(keyword):
            yield sql[start + 1 : mark.start()]
