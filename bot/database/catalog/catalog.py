"""Tables as the policy lets us see them: loaded one at a time, and kept until they change."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property

from sqlglot import exp

from bot.database.catalog.masks import looks_secret, masked_columns
from bot.database.catalog.names import Directory
from bot.database.catalog.views import View, analyse, column_privacy
from bot.database.config import Exposure
from bot.database.dialects.interface.dialect import Dialect
from bot.database.dialects.interface.driver import Connection
from bot.database.lineage.scope import Privacy
from bot.database.schema import Listed, Table, TableName


@dataclass
class _Known:
    """All that follows from one listing. Threads may add to it, and agree on what they add."""

    directory: Directory
    stamp: object
    views: dict[TableName, View] = field(default_factory=dict)
    tables: dict[TableName, tuple[object, Table]] = field(default_factory=dict)  # with stamps
    names: tuple[str, ...] | None = None


class Catalog:
    def __init__(self, dialect: Dialect, exposure: Exposure) -> None:
        self.dialect = dialect
        self.exposure = exposure
        nothing = _Known(Directory(dialect, exposure, []), stamp=None)
        self.known: dict[object, _Known] = defaultdict(lambda: nothing)  # by login

    def at(self, connection: Connection) -> "Schema":
        """The catalog for the length of one transaction."""
        return Schema(self, connection)


class Schema:
    def __init__(self, catalog: Catalog, connection: Connection) -> None:
        self.connection = connection
        self._catalog = catalog
        self._dialect = catalog.dialect
        self._exposure = catalog.exposure
        self._login = self._dialect.inspector.login(connection)
        self._known = catalog.known[self._login]
        self._tables: dict[TableName, Table | None] = {}

    def table(self, name: TableName) -> Table | None:
        """Any table, hidden or not."""
        if name not in self._tables:
            self._tables[name] = None  # ends a circle of views
            table = self._definition(name)
            is_view = table and table.view is not None
            self._tables[name] = self._finish_view(table) if table and is_view else table
        return self._tables[name]

    def find(self, node: exp.Table) -> Table | None:
        """The visible table that a statement names."""
        table = self._find(node)
        return table if table and not table.hidden else None

    def matching(self, name: str) -> list[Table]:
        """The tables that a name in the policy stands for, hidden ones too."""
        found = (self.table(entry.id) for entry in self._current().directory.matching(name))
        return [table for table in found if table]

    def hides(self, name: str) -> bool:
        return any(self.hidden(entry.id) for entry in self._current().directory.matching(name))

    def names(self) -> tuple[str, ...]:
        known = self._current()
        if known.names is None:
            listing = known.directory.listing
            known.names = tuple(sorted(e.label for e in listing if not self.hidden(e.id)))
        return known.names

    def under(self, table: Table) -> list[Table]:
        """The tables and views that a view reads, at any depth."""
        if table.view is None:
            return []
        found = (self.table(entry.id) for entry in self._beneath(table.id))
        return [table for table in found if table]

    def _find(self, node: exp.Table, home: str | None = None) -> Table | None:
        entry = self._known.directory.find(node, home)
        table = self.table(entry.id) if entry else None
        # Loading brings the listing up to date if need be, and the name may have moved since.
        latest = (self._known if table else self._current()).directory.find(node, home)
        return self.table(latest.id) if latest else None

    @cached_property
    def _stamp(self) -> object:
        return self._dialect.inspector.stamp(self.connection)

    def _current(self) -> _Known:
        known = self._known
        if known.stamp != self._stamp:
            schemas = {name.rpartition(".")[0] for name in self._exposure.expose or ()} - {""}
            listing = self._dialect.inspector.listing(self.connection, schemas)
            if listing and listing == known.directory.listing:
                known = replace(known, stamp=self._stamp)
            else:
                known = _Known(Directory(self._dialect, self._exposure, listing), self._stamp)
            self._known = self._catalog.known[self._login] = known
        return known

    def _definition(self, name: TableName) -> Table | None:
        inspector = self._dialect.inspector
        stamp = inspector.table_stamp(self.connection, name) or self._current().stamp
        kept = self._known.tables.get(name)
        if kept and kept[0] == stamp:
            return kept[1]
        known = self._current()
        table = inspector.table(self.connection, name)
        if not table:
            return None
        table = self._with_policy(table)
        known.tables[name] = (stamp, table)
        return table

    def _with_policy(self, table: Table) -> Table:
        entry = self._known.directory.by_id.get(table.id) or Listed(table.id, default=False)
        table = replace(table, label=entry.label, view=entry.view, hidden=self.hidden(table.id))
        if entry.view is not None:
            return table
        return self._masked(table, [Privacy.CLEAR] * len(table.columns))

    def _masked(self, table: Table, inherited: list[Privacy]) -> Table:
        family = self._known.directory.family(table.id)
        columns = masked_columns(self._exposure, family, table.columns, inherited)
        return replace(table, columns=columns)

    def _finish_view(self, table: Table) -> Table:
        """Not kept: the tables under a view can change while it does not."""
        self._current()
        under = self.under(table)
        view, width = self._view(table.id), len(table.columns)
        inherited: list[Privacy] | None = [Privacy.CLEAR] * width
        words = re.findall(r"\w+", table.view or "") if view.opaque else []
        if view.opaque and (self._exposure.mask or any(map(looks_secret, words))):
            inherited = None
        elif any(column.masked for other in under for column in other.columns):
            inherited = column_privacy(
                self._dialect, view, width, lambda node: self._find(node, table.id.schema)
            )
        table = replace(table, hidden=self.hidden(table.id))
        return self._masked(table, inherited or [Privacy.BLENDED] * width)

    def hidden(self, name: TableName) -> bool:
        directory = self._known.directory
        entry = directory.by_id.get(name)
        if not (entry and entry.granted and directory.exposed(name)):
            return True
        return any(map(self._conceals, [entry, *self._beneath(name)]))

    def _conceals(self, entry: Listed) -> bool:
        if self._known.directory.concealed(entry.id):
            return True
        if entry.view is None:
            return False
        view = self._view(entry.id)
        return view.reads_system or (view.opaque and bool(self._exposure.hide))

    def _beneath(self, name: TableName) -> list[Listed]:
        found: dict[TableName, Listed] = {}
        pending = list(self._view(name).reads)
        while pending:
            entry = pending.pop()
            if entry.id not in found:
                found[entry.id] = entry
                pending += self._view(entry.id).reads
        return list(found.values())

    def _view(self, name: TableName) -> View:
        known = self._known
        entry = known.directory.by_id.get(name)
        if not entry or entry.view is None:
            return View()
        if name not in known.views:
            known.views[name] = analyse(
                self._dialect, self._exposure, self.connection, known.directory, entry
            )
        return known.views[name]
