"""Renders the model's Markdown as rich text, in which mentions and links are plain text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from bot.approvals.wording import visible
from bot.slack.views.blocks import line, rich
from bot.slack.views.grid import as_text
from bot.slack.views.inline import Element, Run, text
from bot.slack.views.markup import inert_markdown
from bot.slack.views.message import Message, notice, notification

_MESSAGE_ROOM = 8_000
_ELEMENT_COST = 20  # so that thousands of tiny elements cannot make one huge message
_LONGEST_TEXT = 2_900
_DEEPEST_INDENT = 6
_STYLES = {"strong_open": "bold", "em_open": "italic", "s_open": "strike"}
_STYLE_ENDS = ("strong_close", "em_close", "s_close")
_SECTION = "rich_text_section"

_parser = MarkdownIt("js-default").disable(["link", "image", "autolink", "reference"])


@dataclass(frozen=True)
class _Passage:
    """A paragraph, a list item, a quote or a code block."""

    run: Run
    container: Element = field(default_factory=lambda: {"type": _SECTION})


def prose(markdown: str) -> list[Message]:
    """The text as one message, or as several if it is long."""
    passages = _passages(SyntaxTreeNode(_parser.parse(markdown)).children, 0)
    pieces = (piece for passage in passages for piece in _pieces(passage))
    return [_message(page) for page in _pages(pieces)] or [notice(markdown)]


def streamable(text_so_far: str) -> str:
    """Escapes Markdown for streaming. As the text grows, earlier output stays a prefix of it."""
    return inert_markdown(text_so_far)


def _passages(nodes: Iterable[SyntaxTreeNode], depth: int) -> Iterator[_Passage]:
    for node in nodes:
        match node.type:
            case "paragraph":
                yield _Passage(_run(node))
            case "heading":
                yield _Passage(_run(node, "bold"))
            case "fence" | "code_block":
                yield _preformatted(visible(node.content.rstrip("\n")))
            case "table":
                lines = [row for part in node.children for row in part.children]
                cells = [[_words(_run(cell)) for cell in row.children] for row in lines]
                yield _preformatted(as_text(cells))
            case "blockquote":
                yield from _contained(node, {"type": "rich_text_quote"}, depth)
            case "bullet_list" | "ordered_list":
                yield from _items(node, depth)


def _preformatted(words: str) -> _Passage:
    return _Passage(text(words), {"type": "rich_text_preformatted"})


def _items(node: SyntaxTreeNode, depth: int) -> Iterator[_Passage]:
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        if node.type == "ordered_list":
            # Numbered by hand: "1002. is shipped" must keep its number, whatever came before.
            label = text("    " * depth + f"{item.info or number}{item.markup} ")
            first, *rest = list(_passages(item.children, depth + 1)) or [_Passage([])]
            yield _Passage(label + first.run, {"type": _SECTION, "tight": True})
            yield from rest
        else:
            indent = min(depth, _DEEPEST_INDENT)
            bullet = {"type": "rich_text_list", "style": "bullet", "indent": indent}
            yield from _contained(item, bullet, depth + 1)


def _contained(node: SyntaxTreeNode, container: Element, depth: int) -> Iterator[_Passage]:
    for passage in _passages(node.children, depth):
        is_paragraph = passage.container == {"type": _SECTION}
        yield replace(passage, container=container) if is_paragraph else passage


def _run(node: SyntaxTreeNode, *base: str) -> Run:
    run: Run = []
    styles = list(base)
    for token in node.children[0].to_tokens()[0].children or []:
        if token.type in _STYLES:
            styles.append(_STYLES[token.type])
        elif token.type in _STYLE_ENDS:
            styles.pop()
        elif token.type in ("softbreak", "hardbreak"):
            run += text("\n")
        else:
            monospace = ["code"] if token.type == "code_inline" else []
            run += text(visible(token.content), *styles, *monospace)
    return run


def _words(run: Run) -> str:
    return "".join(element["text"] for element in run)


def _cost(run: Run) -> int:
    return sum(len(element["text"]) + _ELEMENT_COST for element in run)


def _pieces(passage: _Passage) -> Iterator[_Passage]:
    """The passage, or as many parts of it as it takes for each to fit a message."""
    run: Run = []
    room = _MESSAGE_ROOM
    for element in passage.run:
        for words in _chunks(element["text"]):
            if len(words) + _ELEMENT_COST > room:
                yield replace(passage, run=run)
                run, room = [], _MESSAGE_ROOM
            run.append({**element, "text": words})
            room -= len(words) + _ELEMENT_COST
    if run:
        yield replace(passage, run=run)


def _chunks(words: str) -> Iterator[str]:
    start = 0
    while len(words) - start > _LONGEST_TEXT:
        limit = start + _LONGEST_TEXT
        end = words.rfind("\n", start, limit) + 1 or words.rfind(" ", start, limit) + 1 or limit
        yield words[start:end]
        start = end
    yield words[start:]


def _pages(passages: Iterable[_Passage]) -> Iterator[list[_Passage]]:
    page: list[_Passage] = []
    room = _MESSAGE_ROOM
    for passage in passages:
        if page and _cost(passage.run) > room:
            yield page
            page, room = [], _MESSAGE_ROOM
        page.append(passage)
        room -= _cost(passage.run)
    if page:
        yield page


def _message(page: list[_Passage]) -> Message:
    parts: list[Element] = []
    previous: Element = {}
    for passage in page:
        kind = passage.container["type"]
        if kind == _SECTION == previous.get("type"):
            gap = "\n" if "tight" in passage.container else "\n\n"
            parts[-1]["elements"] += text(gap) + passage.run
        elif kind == "rich_text_list":
            if passage.container != previous:
                parts.append({**passage.container, "elements": []})
            parts[-1]["elements"].append(line(passage.run))
        else:
            parts.append({"type": kind, "elements": list(passage.run)})
        previous = passage.container
    words = "\n".join(_words(passage.run) for passage in page)
    return Message(notification(text(words.strip() or "…")), [rich(*parts)], notice(words))
