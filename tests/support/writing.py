"""Shared checks for changes: the preview matches what happens, and an undo restores it."""

from collections import Counter
from decimal import Decimal, InvalidOperation

from bot.database.values import cell


def apply(gate, preview):
    return gate.apply(preview.plan, lambda _receipt: True)


def counts(preview):
    counted = Counter()
    for effect in preview.summary.effects:
        counted[effect.table] += effect.count
    return dict(counted)


def undo(gate, receipt):
    return apply(gate, gate.preview_undo(receipt.images))


def round_trip(database, *statements, gate=None):
    """Previews, applies, undoes and redoes. Returns the preview."""
    gate = gate or database.gate()
    before = database.snapshot()
    preview = gate.preview(statements)
    assert database.snapshot() == before
    receipt = apply(gate, preview)
    after = database.snapshot()
    assert after != before
    assert {table for table in before if before[table] != after[table]} <= set(counts(preview))
    undone = undo(gate, receipt)
    assert database.snapshot() == before
    undo(gate, undone)
    assert database.snapshot() == after
    return preview


def comparable(value):
    """A card's cell or a driver's value, so that 850, 850.0 and "850.00" are equal."""
    value = cell(value)
    try:
        return value if value is None else Decimal(value)
    except InvalidOperation:
        return value


def as_the_card_says(gate, snapshot, summary):
    """The tables as they would be if exactly the card's rows changed."""
    tables = rows_by_table(snapshot)
    for effect in summary.effects:
        assert len(effect.sample) == effect.count
        names = [column.name for column in gate.describe([effect.table])[0].columns]
        places = [names.index(name) for name in effect.columns]
        rows, made = tables[effect.table], []
        for change in effect.sample:
            row = [None] * len(names)
            if change.before:
                wanted = list(map(comparable, change.before))
                row = next(row for row in rows if [row[place] for place in places] == wanted)
                rows.remove(row)
            if change.after:
                new = dict(zip(places, map(comparable, change.after), strict=True))
                made.append(tuple(new.get(place, value) for place, value in enumerate(row)))
        rows += made
    return {table: Counter(rows) for table, rows in tables.items()}


def rows_by_table(snapshot):
    return {name: [tuple(map(comparable, row)) for row in rows] for name, rows in snapshot.items()}


def counted_rows(snapshot):
    return {name: Counter(rows) for name, rows in rows_by_table(snapshot).items()}


def exact_round_trip(database, *statements):
    """A round trip whose card must also equal the difference between the snapshots."""
    gate, before = database.gate(), database.snapshot()
    preview = round_trip(database, *statements, gate=gate)
    assert as_the_card_says(gate, before, preview.summary) == counted_rows(database.snapshot())
    return preview
