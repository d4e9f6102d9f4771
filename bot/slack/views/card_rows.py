"""The part of a card that shows what the change does: each table's count, then its rows."""

from collections.abc import Sequence
from dataclasses import replace

from bot.approvals.wording import effect_sentence, row_count, row_values
from bot.database.effects import SAMPLE_ROWS, Effect
from bot.i18n import _
from bot.slack.views.blocks import Block, caption, code, line, rich
from bot.slack.views.grid import Grid, as_table, as_text, fit, omissions
from bot.slack.views.inline import clip, text

_MOST_WITH_ROWS = 10  # effects shown with rows; each takes up to 3 of a message's 50 blocks
_CASCADE_ROWS = 5
_NOTE_ROOM = 100


def effect_blocks(effects: Sequence[Effect], room: int, native: bool) -> tuple[list[Block], bool]:
    """The blocks, and whether they show everything. Counts come first when room is short."""
    merged = _merged(effects)
    headings = _headings(merged, room - _NOTE_ROOM)
    room -= sum(map(len, headings)) + _NOTE_ROOM
    detailed = merged[: min(len(headings), _MOST_WITH_ROWS)]
    in_title = sum(map(_is_direct, merged)) == 1
    blocks: list[Block] = []
    whole = len(detailed) == len(merged)
    for index, effect in enumerate(detailed):
        as_native = native and index == 0
        share = room // min(len(detailed) - index, 2 if index == 0 else 4)
        grid = _grid(effect, share - _NOTE_ROOM, as_native)
        notes = " · ".join(omissions(grid, effect.count, len(effect.columns)))
        heading = [] if index == 0 and in_title else [line(text(headings[index], "bold"))]
        if not grid.rows:
            blocks.append(rich(line(text(headings[index], "bold"))))
        elif as_native:
            blocks += [rich(*heading)] if heading else []
            blocks.append(as_table(grid, clip(headings[index], 60)))
            room -= grid.length
        else:
            rows = as_text(grid.lines)
            blocks.append(rich(*heading, code(rows)))
            room -= len(rows)
        if notes and grid.rows:
            blocks.append(caption(notes))
            room -= _NOTE_ROOM
        whole = whole and not notes
    rest = headings[len(detailed) :] + _unlisted(merged[len(headings) :])
    return blocks + ([rich(line(text("\n".join(rest), "bold")))] if rest else []), whole


def _is_direct(effect: Effect) -> bool:
    return not (effect.cascade or effect.side)


def _merged(effects: Sequence[Effect]) -> list[Effect]:
    """Merges the effects that have the same table, action and columns. Direct ones come first."""
    merged: dict[object, Effect] = {}
    for effect in sorted(effects, key=lambda effect: (bool(effect.side), effect.cascade)):
        kind = replace(effect, count=0, sample=(), statement=0)
        if earlier := merged.get(kind):
            sample = (earlier.sample + effect.sample)[:SAMPLE_ROWS]
            effect = replace(earlier, count=earlier.count + effect.count, sample=sample)
        merged[kind] = effect
    return list(merged.values())


def _headings(effects: list[Effect], room: int) -> list[str]:
    headings = []
    for effect in effects:
        heading = ("" if _is_direct(effect) else "⚠️ ") + clip(effect_sentence(effect), 200)
        room -= len(heading) + 1
        if room < 0:
            break
        headings.append(heading)
    return headings


def _unlisted(effects: list[Effect]) -> list[str]:
    if not effects:
        return []
    rows = row_count(sum(effect.count for effect in effects))
    return ["⚠️ " + _("Also changes {rows} that only the download lists").format(rows=rows)]


def _grid(effect: Effect, room: int, native: bool) -> Grid:
    sample = effect.sample[: SAMPLE_ROWS if _is_direct(effect) else _CASCADE_ROWS]
    return fit(effect.columns, [row_values(effect, row) for row in sample], room, padded=not native)
