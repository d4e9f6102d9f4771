"""Arithmetic on the net change of a table: the rows that it loses and the rows that it gains."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from bot.database.changes.delta import Delta
from bot.database.effects import Action
from bot.database.frame import Frame, Values
from bot.database.schema import Table, key_of, names_of

# Whole rows, each with the number of copies gained. A row that is lost has a negative number.
Net = Counter[Values]


def net_of(table: Table, images: Iterable[Delta]) -> Net:
    names = names_of(table)
    net: Net = Counter()
    for image in map(Delta.with_whole_rows, images):
        if image.before.rows:
            net.subtract(image.before.pick(names))
        if image.after.rows:
            net.update(image.after.pick(names))
    return net


def deltas_of(table: Table, net: Net, inserted: int) -> list[Delta]:
    """Turns a net change into deletes, updates and inserts.

    A lost and a gained row with the same key are one update. Others are paired as updates too, as
    far as more rows were gained than the `inserted` ones: their key changed, or they have none.
    """
    names, key = names_of(table), key_of(table)
    lost, gained = (Frame(names, sorted(rows.elements(), key=repr)) for rows in (-net, +net))
    by_key = dict(zip(gained.pick(key), gained.rows, strict=True)) if key else {}
    matched = [by_key.pop(values, None) for values in lost.pick(key)]
    pairs = [(old, new) for old, new in zip(lost.rows, matched, strict=True) if new]
    gone = [old for old, new in zip(lost.rows, matched, strict=True) if not new]
    made = list((+net - Counter(new for _old, new in pairs)).elements())
    moved = min(len(gone), max(len(made) - inserted, 0))
    pairs += zip(gone[:moved], made[:moved], strict=True)
    deltas = [
        Delta(table.id, Action.DELETE, Frame(names, gone[moved:])),
        update_of(table, pairs),
        Delta(table.id, Action.INSERT, after=Frame(names, made[moved:])),
    ]
    return [delta for delta in deltas if len(delta)]


def update_of(table: Table, pairs: Sequence[tuple[Values, Values]]) -> Delta:
    """Returns the update that turns each first whole row into the second."""
    names = names_of(table)
    before, after = (Frame(names, [pair[side] for pair in pairs]) for side in (0, 1))
    changed = tuple(name for name in names if before.pick((name,)) != after.pick((name,)))
    return Delta(table.id, Action.UPDATE, before, after, changed)


def with_rows_replaced(frame: Frame, table: Table, new: Mapping[Values, Values]) -> Frame:
    """Returns the frame's whole rows, each replaced if `new` has another for it."""
    names = names_of(table)
    rows = Frame(names, [new.get(row, row) for row in frame.pick(names)])
    return replace(frame, rows=rows.pick(frame.columns))
