"""What our jobs are about. They are stored as JSON: add fields with defaults, rename nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from pydantic import TypeAdapter
from pydantic_core import to_json

from bot.slack.access import Visitor
from bot.store.jobs import Handler, Job
from bot.store.posts import Place

# A click never waits behind the model, and neither waits behind a download.
QUEUES = ("turns", "decisions", "errands")


def conversation_of(place: Place) -> str:
    return f"{place.channel}:{place.thread}"


def place_of(conversation: str) -> Place:
    channel, _, thread = conversation.partition(":")
    return Place(channel, thread)


@dataclass(frozen=True)
class Answer:
    queue: ClassVar[str] = "turns"
    visitor: Visitor
    place: Place
    text: str
    received_at: float
    addressed: bool = True  # False for a reply in our thread that does not name us


@dataclass(frozen=True)
class Hear:
    """A decision returns to the conversation."""

    queue: ClassVar[str] = "turns"
    change: int


@dataclass(frozen=True)
class Explain:
    queue: ClassVar[str] = "errands"
    visitor: Visitor
    place: Place
    about: Literal["file", "edit", "rate", "busy"]


@dataclass(frozen=True)
class Decide:
    queue: ClassVar[str] = "decisions"
    change: int
    act: str  # a button's action_id, or a modal's callback_id
    visitor: Visitor
    received_at: float
    place: Place | None = None  # of the button; a modal has none
    text: str = ""  # the reason, the new SQL or the note
    committed: bool = False


@dataclass(frozen=True)
class Advance:
    """Something is due for a change that needs nobody's click."""

    queue: ClassVar[str] = "decisions"
    change: int
    finish: bool = False


@dataclass(frozen=True)
class Whisper:
    queue: ClassVar[str] = "errands"
    user: str
    place: Place
    text: str


@dataclass(frozen=True)
class Download:
    queue: ClassVar[str] = "errands"
    what: str  # the button's value
    visitor: Visitor
    place: Place


@dataclass(frozen=True)
class ShowHome:
    queue: ClassVar[str] = "errands"
    user: str


@dataclass(frozen=True)
class Tidy:
    queue: ClassVar[str] = "errands"


Task = Answer | Hear | Explain | Decide | Advance | Whisper | Download | ShowHome | Tidy


def job(task: Task, *, lane: object, id: str) -> Job:
    owner = task.visitor.user if isinstance(task, Answer) else ""
    return Job(task.queue, str(lane), id, type(task).__name__, to_json(task).decode(), owner)


def handlers(by_task: dict[type, Callable[[Any], None]]) -> dict[str, Handler]:
    def reading(kind: type, handle: Callable[[Any], None]) -> Handler:
        adapter: TypeAdapter[Any] = TypeAdapter(kind)
        return lambda payload: handle(adapter.validate_json(payload))

    return {kind.__name__: reading(kind, handle) for kind, handle in by_task.items()}
