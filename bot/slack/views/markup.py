"""Untrusted text for the two places where Slack parses what it is sent: mrkdwn and streams."""

import re

from bot.approvals.wording import visible

# Just before the character that would make a mention, a link, an address or a domain of what
# precedes it. Nothing here looks further ahead, so a growing text never changes what it gave.
_WOULD_ACTIVATE = re.compile(
    r"""
      (?<=<)(?=[!@\#])
    | (?<=\])(?=[(\[:])
    | (?<=[:/])(?=[/\\])
    | (?<=@)(?=\S)
    | (?<=[.\#])(?=[^\W\d_])
    | (?<=www\.)(?=\S)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_ZERO_WIDTH_SPACE = "\u200b"


def inert_markdown(text: str) -> str:
    """Escapes Markdown so that it cannot mention or link. Other formatting still works."""
    broken = _WOULD_ACTIVATE.sub(_ZERO_WIDTH_SPACE, visible(text))
    return broken.replace("&", "&amp;").replace("<", "&lt;")


def inert_mrkdwn(text: str) -> str:
    return inert_markdown(text).replace(">", "&gt;")


def link_markup(url: str, label: str) -> str:
    """A mrkdwn link. Use it only for URLs that came from Slack."""
    return f"<{url.replace('&', '&amp;')}|{inert_mrkdwn(label)}>"
