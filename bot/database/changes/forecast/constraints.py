"""Finds the foreign keys and unique values that would block a change."""

from collections.abc import Sequence

from bot.database.changes.delta import Delta
from bot.database.changes.display import name_rows
from bot.database.changes.forecast.cascades import (
    changed_parent_keys,
    rule_for,
)
from bot.database.changes.forecast.collisions import CandidateRows, other_indexes
from bot.database.changes.workspace import Workspace
from bot.database.effects import Action
from bot.database.errors import Refused
from bot.database.frame import Frame, Values, folded, without
from bot.database.schema import (
    WRITING_RULES,
    ForeignKey,
    Names,
    Table,
    TableName,
    columns_of,
    identity,
    is_fully_visible,
    triggers_on,
    unique_keys,
)
from bot.i18n import _

_RECHECKED = 5


def require_references(
    workspace: Workspace,
    deltas: Sequence[Delta],
    deferred: bool,
    undo: bool = False,
    ran: bool = False,
) -> None:
    """Refuses deltas that break a foreign key: a deferred one if `deferred`, else any other.

    Call it once the deltas are in `workspace.earlier`, so that it sees the rows as they leave them.
    With `ran`, they have been written, and their triggers have fired.
    """

    def is_due(key: ForeignKey) -> bool:
        return (key.deferred or workspace.defers_keys) == deferred

    for delta in deltas:
        table = workspace.table(delta.table)
        # A trigger may repair the reference. An undo's values must be valid as they are.
        may_be_repaired = not ran and (delta.action is Action.DELETE or not undo)
        if may_be_repaired and triggers_on(table, delta.action):
            continue
        for key, moves in changed_parent_keys(workspace, delta):
            if is_due(key) and rule_for(key, delta) not in WRITING_RULES:
                _require_no_children(workspace, table, key, list(moves))
        for key in table.foreign_keys:
            if is_due(key) and _sets(delta, key.columns):
                _require_parents(workspace, table, key, delta.result(key.columns))


def displaced_rows(workspace: Workspace, table: Table, delta: Delta) -> Frame:
    """Returns other rows that hold a unique value which the delta writes.

    Call it before the delta is added to `workspace.earlier`.
    """
    names = identity(table)
    for key in unique_keys(table):
        if _sets(delta, key):
            found = workspace.find(table, key, delta.result(key), only=names)
            rows = without(found, names, delta.before) if delta.before.rows else found.rows
            if rows:
                return Frame(names, rows)
    return Frame()


def displaced_by_other_indexes(workspace: Workspace, table: Table, delta: Delta) -> Frame:
    """Does the same as `displaced_rows` for partial and expression indexes.

    Rows that the change itself updates or deletes do not count.
    """
    if delta.action is Action.DELETE:
        return Frame()
    for index in other_indexes(workspace, table):
        if _sets(delta, index.columns):
            written = Frame(index.columns, delta.result(index.columns))
            found = CandidateRows(workspace, table, written).conflicting_rows(index)
            for each in (*workspace.earlier_on(table), delta):
                if each.before.rows:
                    found = Frame(found.columns, without(found, identity(table), each.before))
            if found.rows:
                return found
    return Frame()


def _sets(delta: Delta, names: Names) -> bool:
    """Whether the delta writes known values to these columns."""
    written = delta.action is Action.INSERT or not set(names).isdisjoint(delta.assigned)
    return written and delta.knows(names)


def _is_known(workspace: Workspace, name: TableName, names: Names) -> bool:
    """Whether the forecast knows these columns as the change leaves them.

    If not, the database gives the verdict on the foreign key when the change runs.
    """
    if not is_fully_visible(workspace.schema.table(name)):
        return False
    table = workspace.table(name)
    written = {delta.table for delta in workspace.earlier}
    if any(workspace.table(other).root == table.root for other in written - {name}):
        return False
    return name not in written or not any(c.generated for c in columns_of(table, names))


def _require_no_children(
    workspace: Workspace, parent: Table, key: ForeignKey, gone: list[Values]
) -> None:
    if not (key.needs_equal_parent and _is_known(workspace, key.child, key.columns)):
        return
    child = workspace.table(key.child)
    like = columns_of(parent, key.parent_columns)
    found = workspace.find(
        child, key.columns, gone, like=like, only=(*identity(child), *key.columns)
    )
    if found.rows and _orphans(workspace, parent, child, key, found.pick(key.columns)):
        raise Refused(
            _(
                "A foreign key blocks this: rows of {child} still refer to {parent} ({rows})."
            ).format(
                child=child.label,
                parent=parent.label,
                rows=f"{child.label}: {name_rows(workspace, child, found)}",
            )
        )


def _require_parents(
    workspace: Workspace, child: Table, key: ForeignKey, values: Sequence[Values]
) -> None:
    if not (key.needs_equal_parent and _is_known(workspace, key.parent, key.parent_columns)):
        return
    parent = workspace.table(key.parent)
    if missing := _orphans(workspace, parent, child, key, values):
        raise Refused(
            _("A foreign key of {child} blocks this: {parent} has no row with {rows}.").format(
                child=child.label,
                parent=parent.label,
                rows=name_rows(workspace, parent, Frame(key.parent_columns, missing)),
            )
        )


def _orphans(
    workspace: Workspace, parent: Table, child: Table, key: ForeignKey, values: Sequence[Values]
) -> list[Values]:
    """Returns a few of the references that match no parent row."""
    names, like = key.parent_columns, columns_of(child, key.columns)
    if workspace.dialect.parent_collation_decides:
        like = columns_of(parent, names)
    wanted = [row for row in dict.fromkeys(values) if None not in row]
    found = set(workspace.find(parent, names, wanted, like=like, only=names).rows)
    suspects = [row for row in wanted if row not in found]
    # Python's equality is stricter than SQL's. So a near match with a row still to be written
    # passes, and the others are looked up again one by one.
    coming = [d for d in workspace.earlier_on(parent) if suspects and _sets(d, names)]
    expected = {folded(row) for delta in coming for row in delta.result(names)}
    suspects = [row for row in suspects if folded(row) not in expected][:_RECHECKED]
    return [row for row in suspects if not workspace.find(parent, names, [row], like=like).rows]
