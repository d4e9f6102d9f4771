"""What the client needs from each API."""

from collections.abc import Container, Sequence
from typing import Protocol

from bot.assistant.models.messages import Json, Message, Step, Tool


class Reader(Protocol):
    """Gathers one streamed reply."""

    ended: bool  # whether the reply's last frame has arrived
    usage: dict[str, int]  # tokens by kind

    def feed(self, frame: Json) -> None: ...

    def text(self) -> str:
        """What people may see of the reply so far."""

    def step(self, call_ids: Container[str]) -> Step:
        """The whole reply. Raises if it was cut short, filtered or otherwise failed."""


class Adapter(Protocol):
    path: str

    def request(self, instructions: str, tools: Sequence[Tool]) -> Json:
        """The request body. Its last field is the list to which the history is appended."""

    def items(self, message: Message, raw: bool) -> list[Json]: ...

    def reader(self) -> Reader: ...
