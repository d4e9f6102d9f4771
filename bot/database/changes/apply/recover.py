"""Looks in the rows for proof that a change whose COMMIT got no answer was committed.

Rows never prove a rollback, since an application may have consumed or reset what was committed.
Nor does a row that is gone or has a new value prove a commit: applications delete rows, set
statuses and step counters by themselves. The only proof is a new row with all of its values.
"""

from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto

from bot.database.changes.delta import Delta
from bot.database.changes.formats import Images
from bot.database.changes.workspace import Workspace
from bot.database.effects import Action, Verdict
from bot.database.frame import Frame, Values, distinct
from bot.database.schema import Table, TableName, key_of, names_of

# Rows count as evidence only for this long, since others may change them too.
TRUSTED_SECONDS = 300


class _Evidence(Enum):
    """What one table's rows say of a commit."""

    AGAINST = auto()  # they are not as the change left them, or cannot be compared
    FITS = auto()  # they are, but another writer could have left them so
    PROOF = auto()


def count_duplicates(workspace: Workspace, steps: Sequence[Sequence[Delta]]) -> list[Delta]:
    """Reads, for each keyless table, all rows that equal one that the change added or removed."""
    counted = []
    for name, deltas in _by_table(steps).items():
        table = workspace.table(name)
        if not key_of(table):
            before, after = _net(deltas, names_of(table))
            duplicates = workspace.duplicate_rows(table, Frame(names_of(table), [*before, *after]))
            counted.append(Delta(name, Action.INSERT, after=duplicates))
    return counted


def judge_by_rows(workspace: Workspace, images: Images) -> Verdict:
    """Returns COMMITTED if some rows prove it and none speak against it, and otherwise UNKNOWN.

    The workspace's reads must wait for the locks of the transaction in doubt. Every table is read,
    even one that can prove nothing, so that no verdict is given while that may still commit.
    """
    duplicates = {delta.table: delta.after for delta in images.duplicate_rows}
    found = {
        _evidence(workspace, deltas, duplicates.get(name))
        for name, deltas in _by_table(images.steps).items()
    }
    proven = _Evidence.PROOF in found and _Evidence.AGAINST not in found
    return Verdict.COMMITTED if proven else Verdict.UNKNOWN


def _evidence(workspace: Workspace, deltas: list[Delta], duplicates: Frame | None) -> _Evidence:
    table = workspace.schema.table(deltas[0].table)
    kept = distinct(deltas[0].before.columns, deltas[0].after.columns)
    if table is None or not set(key_of(table)) <= set(kept) <= set(names_of(table)):
        return _Evidence.AGAINST
    if key_of(table):
        return _by_keys(workspace, table, deltas)
    if duplicates is None:
        return _Evidence.AGAINST
    return _by_duplicates(workspace, table, deltas, duplicates)


def _by_keys(workspace: Workspace, table: Table, deltas: list[Delta]) -> _Evidence:
    """Compares the rows of a table that has a key with the change's."""
    key = key_of(table)
    if all(delta.action is Action.UPDATE for delta in deltas):
        names = distinct(key, *(delta.assigned for delta in deltas))
    else:
        names = distinct(deltas[0].before.columns, deltas[0].after.columns)
    old_keys = {row for d in deltas if d.before.rows for row in d.before.pick(key)}
    new_keys = {row for d in deltas if d.after.rows for row in d.after.pick(key)}
    now = workspace.find(table, key, [*old_keys, *new_keys], only=names)
    removed, added = _net(deltas, names)
    if not added.keys() <= set(now.rows):
        return _Evidence.AGAINST
    gone = set(Frame(names, list(removed)).pick(key)) - set(Frame(names, list(added)).pick(key))
    if not gone.isdisjoint(now.pick(key)):
        return _Evidence.AGAINST
    # A row that is nothing but its key, such as a link between two tables, is anyone's.
    has_values = len(names) > len(key)
    is_new = _inserted(deltas, key) - old_keys
    return _Evidence.PROOF if has_values and is_new else _Evidence.FITS


def _by_duplicates(
    workspace: Workspace, table: Table, deltas: list[Delta], duplicates: Frame
) -> _Evidence:
    """Compares the number of equal rows in a keyless table with the number after the change."""
    names = duplicates.columns
    removed, added = _net(deltas, names)
    touched = {row for d in deltas for f in (d.before, d.after) if f.rows for row in f.pick(names)}
    now = Counter(workspace.duplicate_rows(table, Frame(names, list(touched))).pick(names))
    after = Counter(duplicates.rows)
    if any(now[row] != after[row] for row in (*removed, *added)):
        return _Evidence.AGAINST
    # A row that the table already held is one that others are known to write.
    is_new = any(0 < added[row] == after[row] for row in _inserted(deltas, names))
    return _Evidence.PROOF if is_new else _Evidence.FITS


def _inserted(deltas: list[Delta], names: tuple[str, ...]) -> set[Values]:
    inserts = (d for d in deltas if d.action is Action.INSERT and d.after.rows)
    return {row for delta in inserts for row in delta.after.pick(names)}


def _net(deltas: list[Delta], names: tuple[str, ...]) -> tuple[Counter[Values], Counter[Values]]:
    """Returns the rows that the deltas remove and those that they add, less what cancels out."""
    before = Counter(row for d in deltas if d.before.rows for row in d.before.pick(names))
    after = Counter(row for d in deltas if d.after.rows for row in d.after.pick(names))
    return before - after, after - before


def _by_table(steps: Sequence[Sequence[Delta]]) -> dict[TableName, list[Delta]]:
    grouped: dict[TableName, list[Delta]] = {}
    for step in steps:
        for delta in step:
            grouped.setdefault(delta.table, []).append(delta)
    return grouped
