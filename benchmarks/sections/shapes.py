"""Masks, wide rows and cascades"""

import io
from collections.abc import Iterator

from benchmarks import in_process, tables
from benchmarks.figures import Figure
from benchmarks.lab import ENGINE_NAMES, Lab
from benchmarks.meters import medians, wall_ms
from tests.support.databases import Database

_WIDTH = 100
_CHILDREN = 5


def measure(lab: Lab) -> Iterator[Figure]:
    yield from _masks(lab, lab.size(100_000, 5000))
    sizes = 10, lab.size(2000, 200)
    for engine in lab.engines:
        with lab.orders(engine, sum(sizes) * 2) as database:
            _add_wide_and_items(database, sum(sizes) * 2)
            for rows in sizes:
                where = f"WHERE id < {tables.FIRST_ID + rows}"
                update = f"UPDATE wide SET c1 = 'changed' {where}"
                what = f"{rows:,} rows of {_WIDTH} columns"
                yield _change(lab, database, what, update, rows, [f"SELECT * FROM wide {where}"])
                queries = [f"SELECT * FROM {name} {where}" for name in ("orders", "items")]
                count, delete = rows * (1 + _CHILDREN), f"DELETE FROM orders {where}"
                yield _change(lab, database, f"cascade of {count:,} rows", delete, count, queries)


def _masks(lab: Lab, rows: int) -> Iterator[Figure]:
    query = "SELECT * FROM orders"
    with (
        lab.orders("sqlite", rows, detailed=True) as orders,
        in_process.start(orders.url, lab.folder(), ("orders.customer", "orders.note")) as masked,
        in_process.start(orders.url, lab.folder()) as plain,
    ):
        gates = masked.gate, plain.gate
        ours, against = medians(15, lambda: [wall_ms(gate.read, query) for gate in gates])
        yield Figure("SQLite, a read with two masked columns", ours, "ms", against, "unmasked")
        ours, against = medians(3, lambda: [wall_ms(g.export, query, io.StringIO()) for g in gates])
        yield Figure(f"SQLite, their CSV of {rows:,} rows", ours, "ms", against, "unmasked")


def _add_wide_and_items(database: Database, orders: int) -> None:
    wide = {f"c{at} VARCHAR(16)": tables.text(database, f"value {at}-") for at in range(1, _WIDTH)}
    tables.fill(database, "wide", dict([*tables.ORDERS.items()][:1]) | wide, orders)
    items = {
        "id INTEGER NOT NULL": f"{tables.FIRST_ID} + n % {orders}",
        "line INTEGER NOT NULL": "n",
        "sku VARCHAR(20) NOT NULL": tables.text(database, "TEA-"),
    }
    cascade = "FOREIGN KEY (id) REFERENCES orders (id) ON DELETE CASCADE"
    tables.fill(database, "items", items, orders * _CHILDREN, "PRIMARY KEY (id, line)", cascade)


def _change(
    lab: Lab, database: Database, what: str, sql: str, rows: int, queries: list[str]
) -> Figure:
    """The bare change is rolled back and ours is undone, so that each meets the same rows."""
    with (
        in_process.start(database.url, lab.folder()) as process,
        in_process.bare_cursor(database) as cursor,
    ):

        def bare() -> None:
            in_process.fetch(cursor, *queries)
            in_process.change_between_fetches(cursor, sql, *queries, end="ROLLBACK")

        def both() -> list[float]:
            made = []
            against = wall_ms(bare)
            ours = wall_ms(lambda: made.append(in_process.propose(process, sql, rows)))
            ours += wall_ms(in_process.approve, process, made[0])
            in_process.approve(process, process.undo(made[0].id, in_process.request()))
            return [ours, against]

        ours, against = medians(3, both)
    measure = f"{ENGINE_NAMES[database.engine]}, {what}: preview and apply"
    return Figure(measure, ours, "ms", against, "fetch and bare")
