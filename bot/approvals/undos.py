"""The rule that a change is undone once.

The rows cannot enforce it: in a table with no key, a second undo would simply add them again.
"""

from bot.approvals.change import State
from bot.approvals.transaction import load_change, undo_fingerprint
from bot.i18n import _
from bot.store.store import ChangeTables


def why_not_undo_again(tables: ChangeTables, change_id: int | None) -> str | None:
    """The reason, if an undo of this change has been or may have been applied."""
    if change_id is None or (row := tables.changes.get(change_id)) is None:
        return None
    if (undo := load_change(row).undone_by) is not None:
        message = _("Change {id} has already been undone, by change {undo}.")
        return message.format(id=change_id, undo=undo)
    fingerprint = undo_fingerprint(change_id)
    if unknown := tables.changes.newest(1, state=State.UNKNOWN.value, fingerprint=fingerprint):
        message = _(
            "Change {id} may already have been undone, by change {undo}. Record that outcome first."
        )
        return message.format(id=change_id, undo=unknown[0].id)
    return None
