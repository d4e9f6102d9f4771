"""The write transaction and the SQL for changes on SQLite."""

import sqlite3
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import chain, groupby

from bot.database.dialects.interface.writes import Writes
from bot.database.dialects.sqlite import raw_text
from bot.database.dialects.sqlite.encoding import SQLiteEncoding, affinity, fits_json
from bot.database.dialects.sqlite.inspector import parse_index
from bot.database.frame import Frame, Values
from bot.database.schema import Column, IndexDefinition, Names, Table, TableName, columns_of

_VARIABLES = 30_000  # of one statement; SQLite's default limit is 32,766
_SLOT = "\0"  # stands for a parameter of `_each`; no name holds it
_OTHER_INDEXES = """
SELECT m.sql FROM pragma_index_list({}) l JOIN sqlite_master m ON m.name = l.name
WHERE l."unique" AND (l.partial OR EXISTS (SELECT 1 FROM pragma_index_info(l.name) WHERE cid = -2))
ORDER BY l.name"""


class SQLiteWrites(Writes):
    """Writes under BEGIN IMMEDIATE, which locks out all other writers."""

    encoding = SQLiteEncoding()
    locator = (Column("_rowid_", "INTEGER"),)
    generating_values = (None,)
    checks_keys_at_commit = True
    batch_rows = 1_000_000
    batch_bytes = 2_000_000

    def begin(self, tables: Sequence[TableName], contended: bool = False) -> None:
        self.locking = True
        self.connection.execute("BEGIN IMMEDIATE")

    def matches_like_server(self, parent: Column, child: Column) -> bool:
        """A foreign key converts the child's value to the parent's affinity; a lookup does not."""
        return affinity(parent.type) == affinity(child.type)

    def time_literal(self, sql: str) -> str:
        return str(self.run(f"SELECT quote({sql})")[1][0][0])

    def time_text(self, word: str) -> str:
        now = "strftime('%Y-%m-%d %H:%M:%f', 'now')"
        return self.time_literal(now) if word == "'now'" else word

    def defer_keys(self) -> None:
        self.connection.execute("PRAGMA defer_foreign_keys = ON")  # until the transaction ends

    def refused_commit(self, error: Exception) -> bool:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        return code in (sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_BUSY)

    def commit(self) -> None:
        self.dialect.start_clock(self.connection)
        self.connection.execute("COMMIT")

    def with_placeholders(self, parts: list[str]) -> str:
        return "?".join(parts)

    def write(self, sql: str) -> tuple[int, Sequence[Values]]:
        self.dialect.start_clock(self.connection, self.timeout)
        rows = self.connection.write(sql).fetchall()
        # The driver gives no count for a statement that starts with WITH.
        return self.connection.execute("SELECT changes()").fetchone()[0], rows

    def fetch(self, sql: str) -> Generator[Sequence[Values], None, None]:
        with closing(self.connection.execute(*self.prepared(sql))) as cursor:
            yield from cursor.batches

    def batches(self, rows: Sequence[Values]) -> Iterator[Sequence[Values]]:
        for part in super().batches(rows):
            size = len(part) if fits_json(part) else _VARIABLES // len(part[0])
            yield from (part[start : start + size] for start in range(0, len(part), size))

    def relation(self, columns: Sequence[Column], rows: Sequence[Values]) -> str:
        places = range(len(columns))
        if not fits_json(rows):
            items = ", ".join(f"column{n + 1} AS c{n}" for n in places)
            bind = self._bind_exact if raw_text.may_hold_raw_text(rows) else self.bind
            tuples = ", ".join(f"({', '.join(map(bind, row))})" for row in rows)
            return f"(SELECT {items} FROM (VALUES {tuples}))"
        if len(columns) == 1:
            values = list(chain.from_iterable(rows))
            return f"(SELECT +value AS c0 FROM json_each({self.bind_json(values)}))"
        items = ", ".join(f"json_extract(value, '$[{n}]') AS c{n}" for n in places)
        return f"(SELECT {items} FROM json_each({self.bind_json(rows)}))"

    def constants(self, rows: Sequence[str]) -> str:
        return f"VALUES ({'), ('.join(rows)})"  # a UNION takes at most 500 rows

    def literal_of(self, value: str, type_code: object) -> str:
        text = f"'CAST(' || quote(CAST({value} AS BLOB)) || ' AS TEXT)'"  # quote stops at a NUL
        return f"iif(typeof({value}) = 'text', {text}, quote({value}))"

    def stored_as(self, kind: str, value: str) -> str:
        """A comparison with a CAST applies its affinity, so it holds if the CAST loses nothing."""
        casts = {"NUMERIC": ("INTEGER", "REAL"), "REAL": ("REAL",), "TEXT": ("TEXT",)}
        tried = (f"CAST({value} AS {each})" for each in casts.get(affinity(kind) or "", ()))
        cases = "".join(f"WHEN {cast} = +{value} THEN {cast} " for cast in tried)
        return f"CASE {cases}ELSE {value} END" if cases else value

    def other_indexes(self, table: Table) -> list[IndexDefinition]:
        found = self.run(_OTHER_INDEXES.format(self.bind(table.id.name)))[1]
        return [parse_index(sql) for (sql,) in found]

    def collated(self, column: Column, sql: str) -> str:
        return f"{sql} COLLATE {self.dialect.quote(column.collation or 'BINARY')}"

    def matching(self, table: Table, like: Sequence[Column], names: Names, rows: str) -> str:
        # IN reads a child table once even where its foreign key has no index.
        compared = ", ".join(
            self.ref("t", name) + self._collate(column, own)
            for name, column, own in zip(names, like, columns_of(table, names), strict=True)
        )
        return f"{self.name(table)} t WHERE ({compared}) IN {rows}"

    def lookup(
        self, table: Table, like: Sequence[Column], names: Names, rows: Sequence[Values]
    ) -> str:
        if between := self._rowid_range(table, names, rows):
            return f"{self.name(table)} t WHERE {between}"
        return super().lookup(table, like, names, rows)

    def duplicates_condition(self, table: Table, names: Names, rows: Sequence[Values]) -> str:
        # NULL equals nothing, so it stands in as a blob that no real value is likely to be.
        own = ", ".join(f"ifnull({self.ref('t', name)}, x'00ff00')" for name in names)
        given = ", ".join(f"ifnull(c{n}, x'00ff00')" for n in range(len(names)))
        return f"({own}) IN (SELECT {given} FROM {self.relation(columns_of(table, names), rows)})"

    def other_keys_condition(self, table: Table, keys: Frame) -> str:
        """Only IN has the keys indexed once. NOT IN would leave out a row with NULL in its key."""
        rows = self.relation(columns_of(table, keys.columns), keys.rows)
        return f"(({self.column_list(keys.columns, 't')}) IN {rows}) IS NOT TRUE"

    def positional(self, table: Table) -> list[Column]:
        return [column for column in super().positional(table) if not column.generated]

    def insert(self, table: Table, values: Frame) -> None:
        marks = ", ".join(_SLOT * len(values.columns))
        head = (
            f"INSERT{_policy(table)} INTO {self.name(table)} ({self.column_list(values.columns)})"
        )
        self._each(f"{head} VALUES ({marks})", values)

    def update(self, table: Table, keys: Frame, values: Frame) -> None:
        head = f"UPDATE{_policy(table)} {self.name(table)} SET {self._marked(values, ', ')}"
        between = _is_uniform(values) and self._rowid_range(table, keys.columns, keys.rows[::-1])
        if between:
            self._each(f"{head} WHERE {between}", values.at([0]))
        else:
            self._each(f"{head} WHERE {self._marked(keys, ' AND ')}", values.beside(keys))

    def delete(self, table: Table, keys: Frame) -> None:
        self._each(f"DELETE FROM {self.name(table)} WHERE {self._marked(keys, ' AND ')}", keys)

    def _rowid_range(self, table: Table, names: Names, rows: Sequence[Values]) -> str | None:
        """Returns a BETWEEN condition if the keys are consecutive rowids, which is faster."""
        if names != tuple(column.name for column in table.columns if column.identity):
            return None
        ids, first = list(chain.from_iterable(rows)), rows[0][0]
        if type(first) is not int or ids != list(range(first, first + len(ids))):
            return None
        return f"{self.ref('', names[0])} BETWEEN {first} AND {first + len(ids) - 1}"

    def _each(self, sql: str, frame: Frame) -> None:
        """Runs a statement once for each row of the frame, with foreign keys deferred."""
        self.dialect.start_clock(self.connection, self.timeout)
        self.defer_keys()
        for text, rows in _with_parameters(sql, frame.rows):
            for part in super().batches(rows):
                self.changed += self.connection.write_many(text, part)

    def _bind_exact(self, value: object) -> str:
        data = raw_text.raw_bytes(value)
        return raw_text.AS_TEXT.format(self.bind(data)) if data else self.bind(value)

    def _marked(self, frame: Frame, separator: str) -> str:
        return separator.join(f"{self.ref('', name)} = {_SLOT}" for name in frame.columns)

    def _collate(self, like: Column, own: Column) -> str:
        """Returns a COLLATE clause if needed, since a foreign key uses its parent's collation."""
        if like.collation == own.collation:
            return ""
        return f" COLLATE {self.dialect.quote(like.collation or 'BINARY')}"


def _policy(table: Table) -> str:
    """OR ABORT is added only where needed, since it also overrides a trigger's OR IGNORE."""
    return " OR ABORT" if table.replaces_on_conflict else ""


def _with_parameters(sql: str, rows: Sequence[Values]) -> Iterator[tuple[str, Sequence[Values]]]:
    """Yields SQL and parameters for each run of rows with invalid text in the same places."""
    if not raw_text.may_hold_raw_text(rows):
        yield sql.replace(_SLOT, "?"), rows
        return
    head, *parts = sql.split(_SLOT)
    for raw, alike in groupby(rows, lambda row: [bool(raw_text.raw_bytes(v)) for v in row]):
        slots = (raw_text.AS_TEXT.format("?") if is_raw else "?" for is_raw in raw)
        text = head + "".join(slot + part for slot, part in zip(slots, parts, strict=True))
        yield text, [tuple(raw_text.raw_bytes(v) or v for v in row) for row in alike]


def _is_uniform(values: Frame) -> bool:
    """Whether all rows are the same. Floats never count, since Python takes 1.0 for 1."""
    same = values.rows.count(values.rows[0]) == len(values.rows)
    return same and float not in set(map(type, chain.from_iterable(values.rows)))
