"""The lines that make a thread the record of a change. They are posted once and never edited."""

from bot.approvals.audit import Event, Kind
from bot.approvals.change import Change, State
from bot.approvals.tokens import identity_of
from bot.approvals.wording import approved_template
from bot.i18n import _
from bot.slack.views.blocks import actions, button, line, rich, small_print
from bot.slack.views.inline import Run, mention, moment, sentence, series, text
from bot.slack.views.markup import link_markup
from bot.slack.views.message import Message, notification
from bot.slack.views.references import Reference, reference_to
from bot.slack.views.status_text import (
    approver,
    asked_by,
    needs,
    remark,
    results,
    status_text,
    subject,
)


def audit_line(event: Event, change: Change, *, away: bool = False) -> Message:
    """The message that records one event of a change.

    `away` says that the card is in another channel, which the requester may be unable to open. The
    line of an applied change then carries the Undo button.
    """
    happened = _what_happened(event, change)
    about = text(subject(change) + " · ") + asked_by(change)
    details = [] if event.kind in (Kind.APPROVED, Kind.REMINDED) else remark(event.reason)
    if event.kind is Kind.APPLIED:
        details += results(change)
    facts = [moment(event.at), _("Audit {hash}").format(hash=f"`{event.short_hash}`")]
    if event.kind is Kind.REMINDED:
        facts.insert(1, _("Expires {time}").format(time=moment(change.expires_at)))
    undo = away and event.kind is Kind.APPLIED
    buttons = actions([button("undo", _("Undo"), reference_to(change))] if undo else [])
    return Message(
        notification(happened + text("\n") + about + text(f" · {event.short_hash}")),
        [rich(line(happened), *details, line(about)), small_print(*facts), *buttons],
    )


def card_link(change: Change, channel_id: str, permalink: str | None) -> Message:
    """The message that points the requester's thread to a card posted in another channel."""
    name = text(subject(change), "bold")
    where = _("Sent to the approvers in {channel}. The outcome will be posted here.")
    words = where.format(channel=f"<#{channel_id}>")
    if permalink:
        words += " " + link_markup(permalink, _("Open the card"))
    # This message is never updated and shows no rows, so its button outlasts the card's content.
    reference = Reference(change.id, identity_of(change))
    withdraw = actions([button("withdraw", _("Withdraw"), str(reference))])
    blocks = [rich(line(name)), small_print(words), *withdraw]
    return Message(f"{notification(name)} · {words}", blocks)


def _what_happened(event: Event, change: Change) -> Run:
    by = mention(event.person, event.name) if event.person else []
    match event.kind:
        case Kind.APPROVED:
            return text("👍 ") + _approval(event, change, by)
        case Kind.REMINDED:
            return text("⏰ " + _("Reminder"), "bold") + text(" · ") + needs(change)
        case Kind.LAPSED:
            template = _("{person} may no longer approve, so their approval does not count.")
            return text("⚠️ ") + sentence(template, person=by)
        case Kind.REVISED:
            rehearsed = text("🧪 ") + sentence(_("{person} rehearsed it."), person=by)
            pending = change.state is State.PENDING
            return rehearsed + text(" ") + needs(change) if pending else rehearsed
        case Kind.RESOLVED:
            return status_text(change, change.state, by)
        case Kind.UNKNOWN:
            checkers = series([mention(id_) for id_ in change.requirement.approvers])
            return (
                status_text(change, State.UNKNOWN, [])
                + text("\n")
                + sentence(_("Who can record it: {approvers}"), approvers=checkers)
            )
        case Kind.APPLIED | Kind.FAILED:
            return status_text(change, State(event.kind.value), [])
        case _:
            return status_text(change, State(event.kind.value), by)


def _approval(event: Event, change: Change, by: Run) -> Run:
    given = sentence(approved_template(bool(by)), people=approver(by, event.self_approved))
    return given + text(" ") + needs(change) if change.state is State.PENDING else given
