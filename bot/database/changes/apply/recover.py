"""Decides from the rows whether a change whose COMMIT got no answer was committed."""

from collections import Counter
from collections.abc import Sequence

from bot.database.changes.delta import Delta
from bot.database.changes.formats import Images
from bot.database.changes.workspace import Workspace
from bot.database.effects import Action, Verdict
from bot.database.frame import Frame, Values, distinct
from bot.database.schema import Table, TableName, key_of, names_of

# Rows count as evidence only for this long, since others may change them too.
TRUSTED_SECONDS = 300

_EITHER = {Verdict.COMMITTED, Verdict.ROLLED_BACK}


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
    """Compares the current rows with the images before and after the change.

    The workspace's reads must wait for the locks of the transaction in doubt.
    """
    possible = set(_EITHER)
    duplicates = {delta.table: delta.after for delta in images.duplicate_rows}
    for name, deltas in _by_table(images.steps).items():
        table = workspace.schema.table(name)
        kept = distinct(deltas[0].before.columns, deltas[0].after.columns)
        if table is None or not set(key_of(table)) <= set(kept) <= set(names_of(table)):
            return Verdict.UNKNOWN
        if key_of(table):
            possible &= _by_keys(workspace, table, deltas)
        elif name in duplicates:
            possible &= _by_duplicates(workspace, table, deltas, duplicates[name])
        else:
            return Verdict.UNKNOWN
    if possible == _EITHER:
        return Verdict.COMMITTED  # it changed no value, so the rows are as it promised
    return possible.pop() if possible else Verdict.UNKNOWN


def _by_keys(workspace: Workspace, table: Table, deltas: list[Delta]) -> set[Verdict]:
    """Returns the verdicts that fit the rows of a table with a key."""
    key = key_of(table)
    if all(delta.action is Action.UPDATE for delta in deltas):
        names = distinct(key, *(delta.assigned for delta in deltas))
    else:
        names = distinct(deltas[0].before.columns, deltas[0].after.columns)
    before, after = _net(deltas, names)
    keys = Frame(names, [*before, *after]).pick(key)
    return _fitting(Counter(workspace.find(table, key, keys, only=names).rows), before, after)


def _by_duplicates(
    workspace: Workspace, table: Table, deltas: list[Delta], duplicates: Frame
) -> set[Verdict]:
    """Returns the verdicts that fit the number of equal rows in a keyless table."""
    removed, added = _net(deltas, duplicates.columns)
    now = workspace.duplicate_rows(table, Frame(duplicates.columns, [*removed, *added])).pick(
        duplicates.columns
    )
    after = Counter(duplicates.rows)
    return _fitting(Counter(now), after + removed - added, after)


def _fitting(now: Counter[Values], before: Counter[Values], after: Counter[Values]) -> set[Verdict]:
    states = {Verdict.ROLLED_BACK: before, Verdict.COMMITTED: after}
    return {verdict for verdict, rows in states.items() if dict(rows) == dict(now)}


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
