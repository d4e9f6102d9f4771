"""What the assistant needs from Slack or from a terminal.

A `key` names one thing to show. A turn that runs again after a crash repeats its keys, and a
surface shows each key once.
"""

from dataclasses import dataclass
from typing import Literal, Protocol

from bot.approvals.reads import Reading
from bot.approvals.workflow import CardSurface
from bot.database.values import Result


@dataclass(frozen=True)
class Chart:
    """A picture of a result: its first column labels the points, its numeric ones are series."""

    kind: Literal["bar", "line", "area", "pie"]
    title: str


def series_places(result: Result) -> list[int]:
    """Which columns a chart of this result draws."""
    return [i for i, c in enumerate(result.columns) if i and c.numeric and not c.masked]


class Surface(CardSurface, Protocol):
    def draft_text(self, key: str, text_so_far: str) -> None:
        """The model's Markdown as it grows. After a retry it may start over."""

    def show_text(self, key: str, text: str) -> None:
        """The model's finished Markdown, in place of the draft of the same key."""

    def show_notice(self, key: str, text: str) -> None:
        """The bot's own plain words, in place of the draft of the same key."""

    def show_rows(self, key: str, reading: Reading, chart: Chart | None = None) -> str | None:
        """Shows a result, and its chart if given. Gives the reason if the chart was not drawn.

        Pass a chart only for a result that has rows and a numeric series.
        """

    def names_of(self, approver: str) -> list[str]:
        """The names of the people that a user or user-group id refers to."""
