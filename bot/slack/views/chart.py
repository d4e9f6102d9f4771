"""A native chart, drawn from a result's own rows or not at all."""

import math
from collections.abc import Sequence

from bot.approvals.wording import cell_text
from bot.assistant.surface import Chart, series_places
from bot.database.values import Cell, Result
from bot.i18n import _
from bot.slack.views.blocks import Block
from bot.slack.views.inline import Element, clip, one_line

_MOST_POINTS = 20
_MOST_SERIES = 12  # and slices of a pie
_LABEL = 20


class Unchartable(Exception):
    """A chart would mislead. Says why, for the reader."""


def chart_block(result: Result, chart: Chart) -> Block:
    most = _MOST_SERIES if chart.kind == "pie" else _MOST_POINTS
    if len(result.rows) > most:
        raise Unchartable(
            _("No chart: Slack draws up to {most} points. Ask for fewer, or group them.").format(
                most=most
            )
        )
    labels = _distinct_labels([row[0] for row in result.rows])
    series = _series(result, labels)
    if chart.kind == "pie":
        drawing = _pie(series)
    else:
        axes = {"categories": labels, "x_label": clip(cell_text(result.columns[0].name), 50)}
        drawing = {"type": chart.kind, "series": series, "axis_config": axes}
    name = one_line(chart.title, 50) or series[0]["name"]
    return {"type": "data_visualization", "title": name, "chart": drawing}


def why_no_chart(result: Result, chart: Chart) -> str | None:
    try:
        chart_block(result, chart)
    except Unchartable as reason:
        return str(reason)
    return None


def _series(result: Result, labels: list[str]) -> list[Element]:
    places = series_places(result)
    if not 1 <= len(places) <= _MOST_SERIES:
        reason = _("No chart: it needs a column of labels, then 1 to {most} columns of numbers.")
        raise Unchartable(reason.format(most=_MOST_SERIES))
    names = _distinct_labels([result.columns[place].name for place in places])
    return [
        {
            "name": name,
            "data": [
                {"label": label, "value": _number(row[place])}
                for label, row in zip(labels, result.rows, strict=True)
            ],
        }
        for name, place in zip(names, places, strict=True)
    ]


def _pie(series: list[Element]) -> Element:
    if len(series) > 1 or any(point["value"] <= 0 for point in series[0]["data"]):
        raise Unchartable(_("No chart: a pie needs one column of numbers, all above zero."))
    return {"type": "pie", "segments": series[0]["data"]}


def _number(cell: Cell) -> float:
    try:
        number = float(cell_text(cell))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise Unchartable(_("No chart: some values are NULL or are not numbers."))
    return cell if isinstance(cell, int) else number


def _distinct_labels(cells: Sequence[Cell]) -> list[str]:
    """The labels, all numbered if any two are equal, because Slack refuses duplicates."""
    labels = [clip(cell_text(cell), _LABEL) for cell in cells]
    if len(set(labels)) == len(labels):
        return labels
    return [clip(f"{number}. {label}", _LABEL) for number, label in enumerate(labels, 1)]
