"""One thing to post."""

from dataclasses import dataclass

from bot.approvals.wording import visible
from bot.slack.views.blocks import TEXT_BUDGET, Block, line, rich
from bot.slack.views.inline import Run, clip, mrkdwn, text

_NOTIFICATION_BYTES = 3_900  # chat.update takes 4,000, counted after escaping
_NOTIFICATION_CHARACTERS = 450  # fits in those bytes even if every character is escaped


@dataclass(frozen=True)
class Message:
    """A message's content. Each has a rich_text block, so any one can be updated to any other."""

    text: str  # for notifications and screen readers
    blocks: list[Block]
    simpler: "Message | None" = None  # to send instead, if Slack refuses this one for good


def notice(words: str) -> Message:
    """The bot's own words, shown exactly as they are."""
    run = text(clip(visible(words[: TEXT_BUDGET + 1]).strip(), TEXT_BUDGET) or "…")
    return Message(notification(run), [rich(line(run))])


def notification(run: Run) -> str:
    """The run as a message's `text`: short, and with no mention or link but our own."""
    pieces = []
    room = _NOTIFICATION_BYTES
    for element in run:
        words = element.get("text")
        piece = mrkdwn(text(clip(words, _NOTIFICATION_CHARACTERS)) if words else [element])
        room -= len(piece.encode())
        if room < 0:
            break
        pieces.append(piece)
    return "".join(pieces)
