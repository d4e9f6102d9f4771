"""Reads what people know a card's rows by, with one query for each table and each parent.

Labels are only shown. They are no part of a plan, so one that changes makes no card stale.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import or_
from typing import Any

from bot.database.catalog.own_labels import own_label
from bot.database.changes.delta import Delta
from bot.database.changes.display import displayed
from bot.database.changes.parent_labels import Parent, order_reference, parents_of
from bot.database.changes.workspace import Workspace
from bot.database.effects import Action, Effect, LabelColumn
from bot.database.extras import may_read, unless_refused
from bot.database.frame import Frame, Values, distinct
from bot.database.schema import Names, Table, TableName, columns_of, key_of, masked_names
from bot.database.values import Row, short_cell

_LONGEST = 80  # characters that are kept
_LONGEST_BYTES = 1_000  # a longer value is not read
_Exact = dict[str, Any]  # some of a row's values, in their exact form


@dataclass(frozen=True)
class Sampled:
    """An effect with the deltas behind it, each beside its table as that may be shown."""

    effect: Effect
    parts: Sequence[tuple[Table, Delta]] = ()


@dataclass(frozen=True)
class _Wanted:
    """The rows of one effect's sample, and the columns that name them."""

    table: Table
    rows: list[_Exact]
    written: list[_Exact]  # what an update sets in each row
    own: Names
    parents: list[Parent]

    def references(self) -> Iterator[tuple[Parent, bool, list[Values]]]:
        """Yields each parent with the rows' values for it, and again with new ones if they move."""
        for parent in self.parents:
            names = parent.key.columns
            yield parent, False, _picked(self.rows, names)
            if not self.written[0].keys().isdisjoint(names):
                yield parent, True, _picked(map(or_, self.rows, self.written), names)


def with_labels(workspace: Workspace, effects: Sequence[Sampled]) -> list[Effect]:
    """Returns the effects with a label on each row of their samples."""
    wanted = {n: _wanted(workspace, each) for n, each in enumerate(effects) if each.parts}
    inserted = [part for each in effects for part in each.parts if part[1].action is Action.INSERT]
    own, parents = _Lookups(workspace, inserted), _Lookups(workspace, inserted)
    for each in wanted.values():
        names = distinct(each.own, *(parent.key.columns for parent in each.parents))
        lacking = [row for row in each.rows if not row.keys() >= set(names)]
        if key := key_of(each.table):
            own.ask(each.table, key, _picked(lacking, key), names)
    for each in wanted.values():
        key = key_of(each.table)
        for row, values in zip(each.rows, _picked(each.rows, key), strict=True):
            row |= own.get(each.table, key, values) | row
        for parent, _is_new, references in each.references():
            parents.ask(parent.table, parent.key.parent_columns, references, parent.columns)
    return [
        _labelled(workspace, each.effect, wanted[n], parents) if n in wanted else each.effect
        for n, each in enumerate(effects)
    ]


def _wanted(workspace: Workspace, sampled: Sampled) -> _Wanted:
    table, effect = sampled.parts[0][0], sampled.effect
    rows: list[_Exact] = []
    written: list[_Exact] = []
    for own_table, delta in sampled.parts:
        most = len(effect.sample) - len(rows)
        new = _written(own_table, delta, most)
        rows += new if delta.action is Action.INSERT else _rows(delta.before, most)
        written += ({name: row.get(name) for name in delta.assigned} for row in new)
    own = own_label(workspace.schema, table)
    parents = parents_of(workspace, table, bool(own), effect.set_columns)
    own = distinct(own, order_reference(workspace, table))
    return _Wanted(table, rows, written or [{}], own, parents)


def _written(table: Table, delta: Delta, most: int | None = None) -> list[_Exact]:
    """Returns the values that a delta writes, with None for those that are unknown or masked."""
    unknown = dict.fromkeys([*delta.runtime_values, *masked_names(table)])
    return [row | unknown for row in _rows(delta.outcome, most)]


def _rows(frame: Frame, most: int | None) -> list[_Exact]:
    return [dict(zip(frame.columns, row, strict=True)) for row in frame.rows[:most]]


def _picked(rows: Iterable[_Exact], names: Names) -> list[Values]:
    return [tuple(map(row.get, names)) for row in rows]


def _labelled(workspace: Workspace, effect: Effect, wanted: _Wanted, parents: "_Lookups") -> Effect:
    columns = [LabelColumn(wanted.table.label, name) for name in wanted.own]
    parts = [_shown(workspace, wanted.table, wanted.own, wanted.rows)]
    for parent, is_new, references in wanted.references():
        table, key = parent.table, parent.key
        columns += [LabelColumn(table.label, name, key.columns, is_new) for name in parent.columns]
        rows = [parents.get(table, key.parent_columns, values) for values in references]
        shown = _shown(workspace, table, parent.columns, rows)
        parts.append([tuple(None if value == "" else value for value in row) for row in shown])
    labels = (sum(values, ()) for values in zip(*parts, strict=True))
    sample = (replace(row, label=label) for row, label in zip(effect.sample, labels, strict=True))
    return replace(effect, sample=tuple(sample), label_columns=tuple(columns))


def _shown(workspace: Workspace, table: Table, names: Names, rows: list[_Exact]) -> list[Row]:
    shown = displayed(workspace, table, Frame(names, _picked(rows, names)))
    return [tuple(short_cell(value, _LONGEST) for value in row) for row in shown]


class _Lookups:
    """Collects the rows that are wanted of each table, and reads them at the first `get`.

    A row that is not stored may be one that the change itself inserts.
    """

    def __init__(self, workspace: Workspace, inserted: Sequence[tuple[Table, Delta]]) -> None:
        self._workspace = workspace
        self._inserted = inserted
        self._keys: dict[tuple[TableName, Names], dict[Values, None]] = defaultdict(dict)
        self._names: dict[tuple[TableName, Names], Names] = defaultdict(tuple)
        self._found: dict[tuple[TableName, Names], dict[Values, _Exact]] = {}

    def ask(self, table: Table, key: Names, values: Iterable[Values], names: Names) -> None:
        self._keys[table.id, key] |= dict.fromkeys(each for each in values if None not in each)
        self._names[table.id, key] = distinct(self._names[table.id, key], names)

    def get(self, table: Table, key: Names, values: Values) -> _Exact:
        if values not in self._keys[table.id, key]:
            return {}
        if (table.id, key) not in self._found:
            self._found[table.id, key] = self._read(table, key)
        return self._found[table.id, key].get(values, {})

    def _read(self, table: Table, key: Names) -> dict[Values, _Exact]:
        wanted = self._keys[table.id, key]
        rows = _stored(self._workspace, table, key, list(wanted), self._names[table.id, key])
        found = dict(zip(_picked(rows, key), rows, strict=True))
        for own_table, delta in self._inserted:
            if delta.table == table.id and len(found) < len(wanted) and delta.knows(key):
                places = [n for n, each in enumerate(delta.after.pick(key)) if each in wanted]
                rows = _written(own_table, replace(delta.at(places), observed=None))
                found = dict(zip(_picked(rows, key), rows, strict=True)) | found
        return found


def _stored(
    workspace: Workspace, table: Table, key: Names, values: list[Values], names: Names
) -> list[_Exact]:
    writes, like = workspace.writes, columns_of(table, key)
    others = columns_of(table, (name for name in names if name not in key))
    short = (
        writes.encoding.exact_if_short(c, writes.ref("t", c.name), _LONGEST_BYTES) for c in others
    )
    items = ", ".join([writes.exact_list("t", like), *short])
    rows: list[Values] = []
    if may_read(workspace.schema, table):
        with unless_refused(workspace.dialect, workspace.writes):
            for batch in writes.batches(values):
                rows += writes.run(writes.query(items, writes.lookup(table, like, key, batch)))[1]
    return _rows(Frame(distinct(key, names), rows), None)
