"""What the fake remembers. Every time is `time.monotonic()` at the moment a call arrived."""

import time
from dataclasses import dataclass, field

from tests.support.fake_slack.rendering import live_markup, plain_text, unescape, walk


class Refusal(Exception):
    """Slack answers `ok: false` because of how the workspace stands. The bot may cope."""

    def __init__(self, error, **details):
        super().__init__(error, details)
        self.error, self.details = error, details


class Misuse(Refusal):
    """A refusal that only a faulty call causes, so it is also recorded as a violation."""


@dataclass
class Call:
    method: str
    args: dict
    received_at: float = field(default_factory=time.monotonic)
    error: str | None = None

    @property
    def plain(self):
        """The words that the call carries."""
        blocks = self.args.get("blocks") or self.args.get("view", {}).get("blocks")
        return plain_text(blocks) if blocks else self.args.get("text") or self.markdown

    @property
    def markdown(self):
        chunks = [c for c in self.args.get("chunks") or [] if c.get("type") == "markdown_text"]
        return self.args.get("markdown_text") or "".join(chunk["text"] for chunk in chunks)

    @property
    def block_types(self):
        return {block["type"] for block in self.args.get("blocks") or []}


@dataclass
class User:
    id: str
    name: str
    team: str
    locale: str = "en-US"
    tz: str = "UTC"
    guest: bool = False
    is_bot: bool = False
    deleted: bool = False


@dataclass
class Channel:
    id: str
    name: str
    members: set
    kind: str = "channel"  # or "group" (private), or "im"
    shared: bool = False  # with another organisation
    archived: bool = False
    roots: list = field(default_factory=list)


class _Blocks:
    @property
    def buttons(self):
        """By action_id."""
        return {n["action_id"]: n for n in walk(self.blocks) if n.get("type") == "button"}


@dataclass(eq=False)
class Posted(_Blocks):
    """A message. It changes in place when it is updated, and `versions` keeps what it said."""

    channel: str
    ts: str
    user: str
    text: str
    thread_ts: str | None = None
    blocks: list = field(default_factory=list, repr=False)
    metadata: dict | None = None
    only_for: str | None = None  # ephemeral
    markdown: str = ""  # what was streamed
    stream: dict | None = None  # while it is streaming
    fields: dict = field(default_factory=dict, repr=False)  # subtype, files, edited
    events: list = field(default_factory=list, repr=False)  # those it raised, for redelivery
    versions: list = field(default_factory=list, repr=False)  # (time, plain)
    # Its words and buttons change in one step, or a test could see one without the other.
    _latest: tuple = field(default=("", {}), repr=False)

    def seen(self, at):
        words = [unescape(self.markdown), plain_text(self.blocks)]
        self.versions.append((at, "\n".join(filter(None, words)) or unescape(self.text)))
        self._latest = self.versions[-1][1], super().buttons

    @property
    def plain(self):
        return self._latest[0]

    @property
    def buttons(self):
        return self._latest[1]

    @property
    def received_at(self):
        return self.versions[0][0]

    @property
    def updated_at(self):
        return self.versions[-1][0]

    @property
    def root(self):
        return self.thread_ts or self.ts

    @property
    def mentions(self):
        """Ids of the users and groups that it pings."""
        live = live_markup(self.text, self.blocks, self.markdown)
        return {m.lstrip("@").removeprefix("!subteam^") for m in live if m[0] in "@!"}

    @property
    def table(self):
        """The native table as lists of strings, header first, or None."""
        for block in self.blocks:
            if block["type"] in ("table", "data_table"):
                return [[plain_text(cell) for cell in row] for row in block["rows"]]
        return None


@dataclass(eq=False)
class View(_Blocks):
    """A modal or a Home tab."""

    id: str
    user: str
    body: dict
    received_at: float
    open: bool = True

    @property
    def blocks(self):
        return self.body["blocks"]

    @property
    def plain(self):
        return plain_text(self.blocks)


@dataclass(eq=False)
class File:
    id: str
    name: str
    length: int
    content: bytes | None = field(default=None, repr=False)
    title: str | None = None
    received_at: float | None = None  # once it is completed

    @property
    def plain(self):
        return self.content.decode("utf-8-sig")
