"""Works out how to put back the rows that triggers touched in a change and in its undo."""

from collections.abc import Sequence

from bot.database.changes.delta import Delta, SideEffect
from bot.database.changes.display import other_rows_changed
from bot.database.changes.forecast.constraints import require_references
from bot.database.changes.formats import SideEffects
from bot.database.changes.net import deltas_of, net_of, update_of
from bot.database.changes.triggers.own_row import stamps
from bot.database.changes.undo.plan import in_writing_order
from bot.database.changes.undo.restore import restore
from bot.database.changes.workspace import Workspace
from bot.database.effects import Action
from bot.database.frame import same_rows
from bot.database.schema import Table, names_of


def put_back_deltas(
    workspace: Workspace, undone: SideEffects, undoing: Sequence[SideEffect]
) -> list[Delta] | None:
    """Returns the writes that cancel both sets of effects, or None if the rows must stay.

    They stay if any is unknown, or if a trigger inserted a row: a balance must not part from its
    ledger. Rows that the change's triggers deleted may be inserted again.
    """
    effects = [*(undone or ()), *undoing]
    images = [effect.rows for effect in effects if effect.rows]
    if undone is None or len(images) < len(effects):
        return None
    if any(effect.action is Action.INSERT for effect in undone):
        return None
    reversed_images = []
    for name in dict.fromkeys(image.table for image in images):
        table = workspace.any_table(name)
        own = [image for image in images if image.table == name]
        if not table or table.hidden or not all(_has_columns_of(table, image) for image in own):
            return None
        net = net_of(table, own)
        deleted = sum(len(image) for image in own if image.action is Action.DELETE)
        inserted = sum(len(image) for image in own if image.action is Action.INSERT)
        for delta in deltas_of(table, net, max(inserted - deleted, 0)):
            if delta.action is Action.INSERT:
                return None
            reversed_images.append(_without_stamps(workspace, table, delta))
    return in_writing_order(workspace, [image for image in reversed_images if len(image)])


def put_back(workspace: Workspace, deltas: Sequence[Delta]) -> None:
    """Writes the deltas. Raises if a row is not as the triggers left it, or has lost its parent."""
    for delta in deltas:
        table = workspace.table(delta.table)
        is_whole_update = delta.action is Action.UPDATE and delta.before.columns == names_of(table)
        if is_whole_update and not same_rows(
            [row for row in workspace.current(table, delta.before) if row], delta.before.rows
        ):
            raise other_rows_changed(table)
    for delta in deltas:
        restore(workspace, delta)
    for deferred in (False, True):  # SQLite would object only at COMMIT
        require_references(workspace, deltas, deferred, undo=True)


def _has_columns_of(table: Table, image: Delta) -> bool:
    return (image.before.columns or image.after.columns) == names_of(table)


def _without_stamps(workspace: Workspace, table: Table, delta: Delta) -> Delta:
    """Drops from an update the rows that differ in their update stamps alone."""
    if delta.action is not Action.UPDATE:
        return delta
    kept = stamps(workspace.dialect, table)
    names = tuple(name for name in names_of(table) if name not in kept)
    rows = zip(
        delta.before.rows,
        delta.after.rows,
        delta.before.pick(names),
        delta.after.pick(names),
        strict=True,
    )
    return update_of(table, [(before, after) for before, after, old, new in rows if old != new])
