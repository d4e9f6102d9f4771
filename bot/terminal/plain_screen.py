"""The screen for a pipe or a file: no colours, and nothing wrapped or cut."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from rich.cells import cell_len

from bot.approvals.wording import visible, visible_sql
from bot.terminal.screen import Grid, flat

_WIDEST_PADDING = 60  # one huge cell should not widen every row


class PlainScreen:
    def __init__(self, out: TextIO) -> None:
        self._out = out
        self._drafted = ""  # already written, on a line that is still open

    def line(self, text: str = "", style: str = "") -> None:
        self._write(visible(text))

    def sql(self, sql: str) -> None:
        self._write(visible_sql(sql))

    def grid(self, grid: Grid) -> None:
        rows = [[flat(value) for value in row] for row in (grid.header, *grid.rows)]
        columns = [
            _aligned(column, right=place in grid.numeric)
            for place, column in enumerate(zip(*rows, strict=True))
        ]
        self._write("\n".join(" | ".join(row).rstrip() for row in zip(*columns, strict=True)))

    def draft(self, markdown: str) -> None:
        text = markdown.strip()
        if not text.startswith(self._drafted):
            self._end_draft()  # the model started over
        lead = self._drafted[-2:]  # context for `visible`, which keeps a joiner after an emoji
        self._out.write(visible(lead + text[len(self._drafted) :])[len(visible(lead)) :])
        self._out.flush()
        self._drafted = text

    def prose(self, markdown: str) -> None:
        self.draft(markdown)
        self._end_draft()

    @contextmanager
    def working(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._end_draft()

    def _write(self, text: str) -> None:
        self._end_draft()
        self._out.write(text + "\n")
        self._out.flush()

    def _end_draft(self) -> None:
        if self._drafted:
            self._drafted = ""
            self._write("")


def _aligned(column: tuple[str, ...], right: bool) -> list[str]:
    lengths = [cell_len(text) for text in column]
    width = min(max(lengths), _WIDEST_PADDING)
    gaps = [" " * (width - length) for length in lengths]
    return [gap + text if right else text + gap for text, gap in zip(column, gaps, strict=True)]
