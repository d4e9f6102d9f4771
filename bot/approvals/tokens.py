"""Tokens, which bind a click to the change and the content that its card showed.

A number is not enough: a restored store gives numbers out again, and a pending change's content
can be replaced. A token is `<identity>-<content>`.
"""

import hashlib
from dataclasses import replace
from datetime import UTC

from bot.approvals.change import Change, Denied
from bot.database.effects import Summary
from bot.i18n import _


def identity_of(change: Change) -> str:
    """Tells the change from any other that has had its number, whatever its content."""
    return _digest(change.request.id, change.created_at.astimezone(UTC).isoformat())


def content_token(change: Change) -> str:
    """Computes the token, to be stored when the content is set. Everything else uses `token_of`.

    Computing it again could give another, since summaries are pruned and gain fields.
    """
    return f"{identity_of(change)}-{_digest(change.revision, change.summary)}"


def token_of(change: Change) -> str:
    """What the change's buttons and forms carry. Changes of release 0.1.0 have none stored."""
    return change.token or identity_of(change)


def with_content(change: Change, summary: Summary) -> Change:
    """The change with other content. No earlier click or approval counts for it."""
    revised = replace(change, summary=summary, revision=change.revision + 1, approvals=())
    return replace(revised, token=content_token(revised))


def check_token(change: Change, token: str | None, *, any_content: bool = False) -> None:
    """Raises Denied unless the token is the change's. None is for a caller that shows no card.

    `any_content` also takes the identity alone, from a message that shows none of the content.
    """
    if token is None or token == token_of(change):
        return
    identity = identity_of(change)
    if token.partition("-")[0] != identity:
        raise Denied(
            _(
                "Nothing was done: this belongs to an earlier change {id}. The store was restored "
                "from a backup, and that number now names another change."
            ).format(id=change.id)
        )
    if not (any_content and token == identity):
        raise Denied(
            _(
                "Nothing was done: the card of change {id} has changed since you saw it. "
                "Read it again."
            ).format(id=change.id)
        )


def _digest(*parts: object) -> str:
    # `ascii` escapes lone surrogates, which cannot be encoded.
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
