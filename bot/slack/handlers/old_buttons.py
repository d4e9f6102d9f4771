"""Finds the token for a button or a form of release 0.1.0, which carried only a number."""

from bot.approvals.audit import AuditTrail
from bot.approvals.queries import ChangeQueries
from bot.approvals.tokens import identity_of, token_of
from bot.store.posts import Place, Posts

_NO_MATCH = "none"  # the token of nothing, so that the click is refused
_CLOCK_SKEW = 60  # seconds by which Slack's clock may be behind ours


class OldButtons:
    """`message` is the id of the message that was clicked.

    It is empty for a form, and for a click that the release itself stored.
    """

    def __init__(self, changes: ChangeQueries, trail: AuditTrail, posts: Posts) -> None:
        self._changes = changes
        self._trail = trail
        self._posts = posts

    def token_of_change(self, change_id: int, place: Place | None, message: str) -> str:
        change = self._changes.get(change_id)
        if change is None:
            return _NO_MATCH
        if place and message:
            own = self._posts.is_about(change_id, place.channel, message)
        else:
            own = not change.token  # which only a change of the release lacks
        if not own:
            return _NO_MATCH
        # Such a button can have shown only the change's first content.
        return identity_of(change) if change.revision else token_of(change)

    def token_of_read(self, number: int, place: Place, message: str) -> str:
        read = self._trail.get(number)
        if read is None or read.database or read.conversation != place.conversation:
            return _NO_MATCH
        later = message and read.at.timestamp() > float(message) + _CLOCK_SKEW
        return _NO_MATCH if later else read.short_hash
