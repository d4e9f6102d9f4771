"""Where the conversation is drawn. Whatever text it is given, a screen shows as text."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from bot.approvals.wording import ARROW

Value = str | tuple[str, str]  # from `cell_text`; a pair is before and after


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]
    rows: Sequence[Sequence[Value]]
    numeric: frozenset[int] = frozenset()  # columns to align right
    style: str = ""


class Screen(Protocol):
    def line(self, text: str = "", style: str = "") -> None: ...

    def sql(self, sql: str) -> None: ...

    def grid(self, grid: Grid) -> None: ...

    def draft(self, markdown: str) -> None:
        """The model's text so far."""

    def prose(self, markdown: str) -> None:
        """The model's finished text, in place of its draft."""

    def working(self) -> AbstractContextManager[object]:
        """Shows a busy indicator. Any unfinished draft ends with it."""


def flat(value: Value) -> str:
    return value if isinstance(value, str) else f"{value[0]} {ARROW} {value[1]}"
