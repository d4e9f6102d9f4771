"""Measures a SQLite transaction by `total_changes`, and records its rows with TEMP triggers.

The TEMP triggers leave nothing in the file. They stay on the connection until the schema changes.
"""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing
from typing import Any, NamedTuple
from uuid import uuid4

from bot.database.dialects.interface.meter import (
    Counts,
    Excess,
    MeasureAgain,
    Meter,
    Scope,
    Tally,
    Versions,
)
from bot.database.dialects.sqlite import raw_text
from bot.database.dialects.sqlite.writes import SQLiteWrites
from bot.database.effects import Action
from bot.database.frame import Frame, Values, estimate_bytes, having
from bot.database.schema import Table, TableName, key_of, names_of

_ACTIONS = {
    sqlite3.SQLITE_INSERT: Action.INSERT,
    sqlite3.SQLITE_UPDATE: Action.UPDATE,
    sqlite3.SQLITE_DELETE: Action.DELETE,
}
_SIDES = {Action.INSERT: ("NEW",), Action.UPDATE: ("OLD", "NEW"), Action.DELETE: ("OLD",)}
_ARGUMENTS = 100  # of one call; SQLite allows 127
_MOST_COMPARED = 200_000  # rows of a table that is read whole


class _Event(NamedTuple):
    table: str
    action: Action
    values: Values  # the old row, then the new one


class SQLiteMeter(Meter):
    def __init__(self, writes: SQLiteWrites, scope: Scope) -> None:
        super().__init__(scope)
        self._writes = writes
        self._connection = writes.connection
        self._changes_before = self._connection.total_changes
        self._events: list[_Event] = []
        self._counts: dict[str, Counts] = defaultdict(Counter)
        self._partial: list[Any] = []
        self._bytes_left = writes.dialect.limits.held_bytes  # for the events
        self._watched: set[tuple[str, Action]] = set()
        self._unwatchable: dict[str, set[Action]] = defaultdict(set)  # virtual tables
        # A row that REPLACE deletes fires no trigger and is not counted, so these are compared.
        self._copies = {table.id: self._copy(table) for table in scope.replaced}
        if scope.thorough:
            # Only now, as it discards prepared statements. Else TEMP triggers call an old meter.
            self._connection.create_function("og_row", -1, self._record)
            self._prefix = f"og_{self._value('PRAGMA schema_version')}_"
            self._utf8 = self._value("PRAGMA encoding") == "UTF-8"
            self._existing = self._drop_outdated_triggers()
            writes.before_write = self._watch

    def excess(self, tallies: Sequence[Tally]) -> list[Excess]:
        total = self._connection.total_changes - self._changes_before
        if not self.scope.thorough:
            if total != sum(tally.rows for tally in tallies):
                raise MeasureAgain
            return []
        known: dict[str, Counts] = defaultdict(Counter)
        for tally in tallies:
            known[tally.table.id.name][tally.action] += tally.rows
        found = {
            name: Excess(TableName(None, name), counts - known[name])
            for name, counts in self._counts.items()
            if counts != known[name]
        }
        for table in self._copies.keys() & {TableName(None, name) for name in self._counts}:
            counts = self._counts[table.name] - known[table.name] + Counter([Action.DELETE])
            found[table.name] = Excess(table, counts, counted=False)
        if total > sum(counts.total() for counts in self._counts.values()):
            for name, actions in self._unwatchable.items():
                found[name] = Excess(TableName(None, name), Counter(actions), counted=False)
        return list(found.values())

    def versions(self, table: Table, likely: Frame) -> Versions | None:
        if not self.scope.thorough:
            raise MeasureAgain
        if table.id in self._copies:
            before, after = self._copies[table.id], self._copy(table)
            if before is None or after is None:
                return None
            return Versions(list((before - after).elements()), list((after - before).elements()))
        name, width = table.id.name, len(table.columns)
        events = [event for event in self._events if event.table == name]
        if name in self._unwatchable or len(events) < self._counts[name].total():
            return None
        return _without_passing_versions(
            table,
            [event.values[:width] for event in events if event.action is not Action.INSERT],
            [event.values[-width:] for event in events if event.action is not Action.DELETE],
        )

    def _watch(self, sql: str, parameters: Sequence[object]) -> None:
        """Puts TEMP triggers on all that the statement may write, as the authorizer names it."""
        named: set[tuple[str, Action]] = set()

        def note(code: int, table: str | None, *_where: object) -> int:
            if code in _ACTIONS and table and not table.startswith("sqlite_"):
                named.add((table, _ACTIONS[code]))
            return sqlite3.SQLITE_OK

        self._connection.set_authorizer(note)
        try:
            # The comment keeps the driver from reusing a statement that is prepared already.
            self._connection.execute(f"EXPLAIN /* {uuid4()} */ {sql}", parameters).close()
        finally:
            self._connection.set_authorizer(None)
        for table, action in named - self._watched:
            self._create_trigger(table, action)
        self._watched |= named

    def _create_trigger(self, table: str, action: Action) -> None:
        name, quote = f"{self._prefix}{action}_{table}", self._writes.dialect.quote
        if name in self._existing:
            return
        definition = self._value("SELECT sql FROM sqlite_master WHERE name = ?", table) or ""
        if definition.startswith("CREATE VIRTUAL"):
            self._unwatchable[table].add(action)
        if not definition.startswith("CREATE TABLE") or self._is_shadow(table):
            return  # a view's own triggers name the tables under it
        columns = self._connection.execute("SELECT name FROM pragma_table_xinfo(?)", [table])
        names = [quote(column) for (column,) in columns]
        values = [self._passed(f"{side}.{column}") for side in _SIDES[action] for column in names]
        parts = [", ".join(values[n : n + _ARGUMENTS]) for n in range(0, len(values), _ARGUMENTS)]
        literal = "'" + table.replace("'", "''") + "'"
        calls = [f"SELECT og_row(NULL, NULL, {part});" for part in parts[:-1]]
        calls.append(f"SELECT og_row({literal}, '{action}', {parts[-1]});")
        self._connection.execute(
            f"CREATE TEMP TRIGGER {quote(name)} AFTER {action} ON main.{quote(table)}"
            f" BEGIN {' '.join(calls)} END"
        )

    def _passed(self, value: str) -> str:
        """Passes UTF-8 text in hexadecimal, since the driver rejects an invalid argument."""
        return f"iif(typeof({value}) = 'text', hex({value}), {value})" if self._utf8 else value

    def _received(self, value: Any) -> Any:
        is_hex = self._utf8 and isinstance(value, str)
        return raw_text.decode(bytes.fromhex(value)) if is_hex else value

    def _is_shadow(self, table: str) -> bool:
        """Whether a virtual table keeps its own data in this one."""
        found = self._connection.execute(f"PRAGMA table_list({self._writes.dialect.quote(table)})")
        return any(row[2] == "shadow" for row in found)

    def _record(self, table: str | None, action: str, *values: Any) -> None:
        """Called by the TEMP triggers. A wide row comes in parts, and only its last has a table."""
        self._partial += map(self._received, values)
        if table is not None:
            counts = self._counts[table]
            counts[Action(action)] += 1
            self._bytes_left -= estimate_bytes([tuple(self._partial)])
            if counts.total() <= 3 * self.scope.max_rows and self._bytes_left >= 0:
                self._events.append(_Event(table, Action(action), tuple(self._partial)))
            self._partial = []

    def _drop_outdated_triggers(self) -> set[str]:
        """Drops the TEMP triggers of an earlier schema, and returns the names of the others."""
        found = self._connection.execute("SELECT name FROM sqlite_temp_master").fetchall()
        for (name,) in found:
            if not name.startswith(self._prefix):
                self._connection.execute(
                    f"DROP TRIGGER IF EXISTS temp.{self._writes.dialect.quote(name)}"
                )
        return {name for (name,) in found}

    def _copy(self, table: Table) -> Counter[Values] | None:
        writes = self._writes
        items = writes.exact_list("t", table.columns)
        rows: Counter[Values] = Counter()
        bytes_left = writes.dialect.limits.held_bytes // 2  # it is read twice
        query = writes.query(items, f"{writes.name(table)} t", _MOST_COMPARED)
        with closing(writes.fetch(query)) as batches:
            for batch in batches:
                rows.update(batch)
                if (bytes_left := bytes_left - estimate_bytes(batch)) < 0:
                    return None
        return rows if rows.total() < _MOST_COMPARED else None

    def _value(self, sql: str, *parameters: object) -> Any:
        return (self._connection.execute(sql, parameters).fetchone() or [None])[0]


def _without_passing_versions(table: Table, removed: list[Values], added: list[Values]) -> Versions:
    """Drops the version that a BEFORE trigger gave to a row which its statement then wrote.

    SQLite reports that row's OLD values as they were before the trigger, so it seems removed twice.
    """
    lost, key = Counter(removed) - Counter(added), key_of(table)
    for row in [row for row, times in lost.items() if times > 1 and key]:
        gained = Frame(names_of(table), list((Counter(added) - Counter(removed)).elements()))
        for passing in having(gained, key, Frame(gained.columns, [row]).pick(key))[:1]:
            removed.remove(row)
            added.remove(passing)
    return Versions(removed, added)
