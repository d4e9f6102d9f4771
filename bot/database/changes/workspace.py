"""Reads rows for a change, as its earlier statements would leave them."""

from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import replace

from bot.database.catalog.catalog import Schema
from bot.database.changes.budget import Budget
from bot.database.changes.delta import Delta
from bot.database.changes.formats import Triggers
from bot.database.changes.held_rows import HeldRows
from bot.database.dialects.interface.dialect import Dialect
from bot.database.dialects.interface.writes import Writes
from bot.database.effects import Action
from bot.database.errors import Refused
from bot.database.frame import Frame, Values, having, pair_up, without
from bot.database.schema import (
    Column,
    Names,
    Table,
    TableName,
    columns_of,
    identity,
    is_temporal,
    key_of,
    names_of,
)
from bot.database.sql.settings import KEYS_DEFERRED, PRAGMA_KEYS_OFF
from bot.i18n import _


class Workspace:
    """One transaction's access to tables and rows, within the change's limits.

    In a preview nothing is written, so lookups apply the deltas in `earlier` to what they read.
    """

    def __init__(
        self, dialect: Dialect, writes: Writes, schema: Schema, triggers: Triggers
    ) -> None:
        """`triggers` are those that the other login saw, which this one may be unable to see."""
        self.dialect = dialect
        self.writes = writes
        self.schema = schema
        self.limits = limits = dialect.limits
        self.earlier: list[Delta] = []  # forecast, but not run: empty during an apply
        self.whole_rows = True  # False where neither an image nor a later statement needs them
        self.triggers = triggers if writes.hides_triggers else {}
        self.rows_left = limits.max_rows
        self._budget = Budget(limits)
        self.held = HeldRows(limits)
        self.defers_keys = False  # every foreign key is checked at COMMIT, as the script asked

    def follow(self, settings: Sequence[str]) -> None:
        """SQLite can defer every key, which serves a job that turns them off and mends them too."""
        asked = KEYS_DEFERRED in settings or PRAGMA_KEYS_OFF in settings
        self.defers_keys = asked and self.writes.checks_keys_at_commit

    def table(self, name: TableName) -> Table:
        """Returns a table's definition, refusing one that is missing or hidden."""
        table = self.any_table(name)
        if table is None or table.hidden:
            raise Refused(_("A table of this change no longer exists."))
        return table

    def any_table(self, name: TableName) -> Table | None:
        """Returns a table's definition even if it is hidden."""
        table = self.schema.table(name)
        if table and (others := self.triggers.get(name)):
            return replace(table, triggers=tuple(dict.fromkeys([*table.triggers, *others])))
        return table

    def root(self, name: TableName) -> TableName:
        """Returns the name of the table as a whole, if this is a partition of one."""
        table = self.schema.table(name)
        return table.root if table else name

    def with_steps(self, update: Delta, names: Iterable[str]) -> Delta:
        """Notes that the update moves these columns by a step, and which of them are counters."""
        table = self.any_table(update.table)
        key = key_of(table) if table else ()
        steps = tuple(name for name in names if key and name not in key)
        if not (table and steps):
            return update
        counters = tuple(name for name in steps if name.lower() in self.schema.counters(table))
        times = (c.name for c in table.columns if c.name in update.assigned and is_temporal(c))
        return replace(update, steps=steps, counters=counters, times=tuple(times))

    def afresh(self) -> "Workspace":
        """Returns a workspace on the same transaction, with nothing forecast or counted yet."""
        fresh = Workspace(self.dialect, self.writes, self.schema, self.triggers)
        fresh.held, fresh.defers_keys = self.held, self.defers_keys
        return fresh

    def share_values(self, deltas: Sequence[Delta]) -> None:
        """Has rows that are read later reuse these deltas' values, instead of copying them."""
        self.held.add([frame.rows for d in deltas for frame in (d.before, d.after)])

    def count(self, rows: int) -> None:
        """Counts rows against the change's limit."""
        self.require_room(rows)
        self.rows_left -= rows

    def require_room(self, rows: int, queries: Iterable[str] = ()) -> None:
        """Refuses the change if this many more rows would exceed its limit.

        Where reading stopped early, `queries` are those that count all of the rows.
        """
        if rows <= self.rows_left:
            return
        # Counting may take too long, and in a write transaction it would lock every row.
        with suppress(self.dialect.error):
            counts = (self.select(sql)[0][0] for sql in queries if not self.writes.locking)
            rows = max(rows, sum(counts))
        limit = self.limits.max_rows
        raise Refused(
            _(
                "This change touches more than {limit:,} rows, the limit for one change: it "
                "reaches at least {count:,}. Split it into batches, for example by ranges of the "
                "key."
            ).format(limit=limit, count=limit - self.rows_left + rows)
        )

    def select(self, sql: str, images: int = 0, unread: int = 0, own: bool = False) -> list[Values]:
        """Runs a query and returns its rows, refusing them once they are too large.

        `images` is how many copies of the rows will be stored; they count against the change's
        limit. With `unread`, each row leaves out that many columns and ends with their bytes.
        `own` says that they are the change's rows, read once more.
        """
        rows: list[Values] = []
        budget = self._budget if images else Budget(self.limits)
        with closing(self.writes.fetch(sql)) as chunks:
            for chunk in chunks:
                budget.charge(chunk, images or 1, unread, self.writes.locking or not images)
                if images or own:
                    self.held.add([chunk])
                rows += self.held.shared(chunk)
        return rows

    def find(
        self,
        table: Table,
        names: Names,
        values: Iterable[Values],
        *,
        like: Sequence[Column] | None = None,
        only: Names | None = None,
        images: int = 0,
        own: bool = False,
    ) -> Frame:
        """Returns the rows whose named columns equal one of the values, as SQL compares them.

        `like` holds the columns that the values come from, and `only` those to return. Reading
        stops soon after the row limit.
        """
        wanted = list(dict.fromkeys(values))
        like = like or columns_of(table, names)
        earlier = self.earlier_on(table)
        columns = names_of(table) if earlier or not only else only
        items = self.writes.exact_list("t", columns_of(table, columns))
        room = self.limits.max_rows + 1 + sum(map(len, earlier))
        rows: list[Values] = []
        for batch in self.writes.batches(wanted):
            source = self.writes.lookup(table, like, names, batch)
            rows += self.select(self.writes.query(items, source, room - len(rows)), images, own=own)
            if len(rows) >= room:
                break
        found = self._overlaid(table, Frame(columns, rows), names, wanted)
        return found.only(only) if only else found

    def duplicate_rows(self, table: Table, like: Frame, locate: bool = False) -> Frame:
        """Returns every row that has exactly the values of one in `like`. Scans the whole table.

        With `locate`, the engine's locator columns are appended.
        """
        columns = table.columns + (self.writes.locator if locate else ())
        names = tuple(column.name for column in columns)
        items = self.writes.exact_list("t", columns)
        wanted = list(dict.fromkeys(like.rows))
        rows: list[Values] = []
        for batch in self.writes.batches(wanted):
            test = (
                self.writes.duplicates_condition(table, like.columns, batch)
                if like.columns
                else "1 = 1"
            )
            found = self.select(
                self.writes.query(items, f"{self.writes.name(table)} t WHERE {test}")
            )
            rows += having(Frame(names, found), like.columns, batch)
        return self._overlaid(table, Frame(names, rows), like.columns, wanted)

    def current(
        self, table: Table, like: Frame, only: Names | None = None
    ) -> Sequence[Values | None]:
        """Returns the current version of each row in `like`, or None for one that is gone.

        `only` must include the key.
        """
        names = key_of(table) or like.columns
        wanted = like.pick(names)
        if not key_of(table):
            return pair_up(wanted, self.duplicate_rows(table, like), names)
        found = self.find(table, names, wanted, only=only, own=True)
        keys = found.pick(names)
        if keys == wanted:
            return found.rows
        return list(map(dict(zip(keys, found.rows, strict=True)).get, wanted))

    def earlier_on(self, table: Table) -> list[Delta]:
        """Returns the earlier deltas of the table, of its partitions, and of what it is part of."""
        whole = (table.id, *(table.ancestors if table.is_partition else ()))
        return [
            delta
            for delta in self.earlier
            if delta.table in whole
            or (table.partition_columns and table.id in self.table(delta.table).ancestors)
        ]

    def _overlaid(self, table: Table, found: Frame, names: Names, wanted: list[Values]) -> Frame:
        """Applies the earlier statements' deltas to rows that were read from the database."""
        earlier = self.earlier_on(table)
        # A collation may have matched values that are spelled otherwise than the wanted ones.
        values = {*wanted, *found.pick(names)} if earlier else set()
        for delta in earlier:
            is_narrow = delta.assigned and not set(names).issubset(delta.before.columns)
            if is_narrow and set(names).isdisjoint(delta.assigned):
                continue  # the update was read without these columns, and leaves them as they are
            rows = found.rows
            if rows and delta.before.rows:
                rows = without(found, identity(table), delta.before)
            leaves_rows = delta.action is not Action.DELETE and delta.knows(names)
            if leaves_rows and not values.isdisjoint(delta.result(names)):
                rows = [*rows, *having(whole_result(table, delta), names, values)]
            found = Frame(found.columns, rows)
        return found


class FirstRows(Workspace):
    """A workspace whose forecasts stop after a few rows, where another would refuse them."""

    def __init__(self, whole: Workspace, rows: int) -> None:
        super().__init__(whole.dialect, whole.writes, whole.schema, whole.triggers)
        self.earlier, self.whole_rows = whole.earlier, whole.whole_rows
        self.rows_left = min(rows, whole.rows_left)
        self.is_cut = False

    def require_room(self, rows: int, queries: Iterable[str] = ()) -> None:
        self.is_cut |= rows > self.rows_left


def whole_result(table: Table, delta: Delta) -> Frame:
    """Returns the rows that an insert or update leaves, with NULL for run-time values."""
    known = delta.before.beside(delta.after) if delta.before.rows else delta.after
    unknown = tuple(name for name in names_of(table) if not delta.knows((name,)))
    return known.beside(Frame(unknown, [(None,) * len(unknown)] * len(delta))).only(names_of(table))
