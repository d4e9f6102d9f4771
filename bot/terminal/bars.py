"""A chart as rows of bars. Each value is printed beside its bar, exactly."""

import math

from bot.approvals.wording import cell_text
from bot.assistant.surface import series_places
from bot.database.values import Cell, Result
from bot.terminal.screen import Grid

_LONGEST = 24


def bars(result: Result) -> list[Grid]:
    """One grid for each column of numbers; the first column labels the bars."""
    return [_series(result, place) for place in series_places(result)]


def _series(result: Result, place: int) -> Grid:
    numbers = [_number(row[place]) for row in result.rows]
    largest = max(map(abs, numbers), default=0) or 1
    rows = [
        (cell_text(row[0]), cell_text(row[place]), _bar(number / largest))
        for row, number in zip(result.rows, numbers, strict=True)
    ]
    names = [cell_text(result.columns[index].name) for index in (0, place)]
    return Grid([*names, ""], rows, numeric=frozenset({1}))


def _bar(share: float) -> str:
    return ("█" if share > 0 else "░") * math.ceil(abs(share) * _LONGEST)


def _number(cell: Cell) -> float:
    try:
        number = float(cell_text(cell))
    except ValueError:
        return 0
    return number if math.isfinite(number) else 0
