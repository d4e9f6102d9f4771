"""The few Block Kit shapes that the views are made of."""

from typing import Any

from bot.slack.views.inline import Element, Run, clip, text

Block = dict[str, Any]

# Slack documents no ceiling for a whole message, and has refused one of 11,341 characters.
TEXT_BUDGET = 9_500


def rich(*parts: Element) -> Block:
    """A rich_text block. Adjacent lines are joined with newlines, which clients may not add."""
    elements: list[Element] = []
    for part in parts:
        if elements and elements[-1]["type"] == part["type"] == "rich_text_section":
            elements[-1]["elements"] += text("\n") + part["elements"]
        else:
            elements.append({**part, "elements": list(part["elements"])})
    return {"type": "rich_text", "elements": elements}


def line(run: Run) -> Element:
    return {"type": "rich_text_section", "elements": run}


def quote(words: str) -> Element:
    return {"type": "rich_text_quote", "elements": text(words)}


def code(words: str) -> Element:
    return {"type": "rich_text_preformatted", "elements": text(words or " ")}


def plain(words: str, limit: int = 3_000) -> Element:
    return {"type": "plain_text", "text": clip(words or " ", limit), "emoji": False}


def header(words: str) -> Block:
    return {"type": "header", "text": plain(words, 150)}


def small_print(*trusted_mrkdwn: str) -> Block:
    """A context block for trusted text only, because mrkdwn has no escape for emphasis."""
    element = {"type": "mrkdwn", "text": " · ".join(trusted_mrkdwn), "verbatim": True}
    return {"type": "context", "elements": [element]}


def caption(words: str) -> Block:
    """A plain-text context block, which is safe for untrusted text."""
    return {"type": "context", "elements": [plain(words)]}


def button(action_id: str, label: str, value: str, style: str | None = None) -> Element:
    element = {"type": "button", "action_id": action_id, "text": plain(label, 75), "value": value}
    return {**element, "style": style} if style else element


def actions(buttons: list[Element]) -> list[Block]:
    return [{"type": "actions", "elements": buttons}] if buttons else []


def text_length(nodes: list[Element]) -> int:
    """The characters that blocks or elements count towards a message's limit, tables aside."""
    length = 0
    for node in nodes:
        content = node.get("text") or node.get("user_id") or node.get("usergroup_id") or ""
        length += len(content if isinstance(content, str) else content["text"])
        if "elements" in node:
            length += text_length(node["elements"])
    return length
