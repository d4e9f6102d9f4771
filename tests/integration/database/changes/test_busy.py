"""Changes whose trigger writes a row that an application keeps writing too."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress

import pytest

from bot.database.changes.apply.statements import StatementExecution
from bot.database.changes.formats import load_images
from bot.database.config import Limits
from bot.database.errors import Drifted
from tests.support.writing import apply, rehearsed, undo

pytestmark = pytest.mark.engines("sqlite", "postgresql", "mysql")

FIRST_RACING_ID = 1000


@pytest.fixture
def sales(database):
    database.run(
        "CREATE TABLE sales (id int PRIMARY KEY, amount int NOT NULL, state varchar(9) NOT NULL)",
        "CREATE TABLE totals (id int PRIMARY KEY, total int NOT NULL)",
        "INSERT INTO totals VALUES (1, 0)",
    )
    steps = {"INSERT": "NEW.amount", "UPDATE": "NEW.amount - OLD.amount", "DELETE": "- OLD.amount"}
    for event, step in steps.items():
        add = f"UPDATE totals SET total = total + {step} WHERE id = 1"
        database.add_trigger(f"AFTER {event}", "sales", add)
    database.run("INSERT INTO sales VALUES (1, 100, 'open'), (2, 200, 'open'), (3, 300, 'paid')")
    return database


@pytest.fixture
def before_each_write(monkeypatch):
    """Calls a function between a statement's forecast, which takes the snapshot, and its write."""
    execute = StatementExecution._execute

    def install(action):
        def delayed(execution, found):
            action()
            return execute(execution, found)

        monkeypatch.setattr(StatementExecution, "_execute", delayed)

    return install


@contextmanager
def selling(database):
    """Adds 100 sales a second, each of which writes the total. Yields an event that each sets."""
    stop, sold = threading.Event(), threading.Event()

    def sell():
        with closing(database.connect()) as connection:
            for number in itertools.count(FIRST_RACING_ID):
                connection.cursor().execute(f"INSERT INTO sales VALUES ({number}, 1, 'paid')")
                sold.set()
                if stop.wait(0.01):
                    return

    with ThreadPoolExecutor() as pool:
        seller = pool.submit(sell)
        try:
            assert sold.wait(30)
            yield sold
        finally:
            stop.set()
        seller.result()


def own_sales(database):
    return database.rows(f"SELECT * FROM sales WHERE id < {FIRST_RACING_ID} ORDER BY id")


def assert_total_is_right(database):
    assert database.rows("SELECT total - (SELECT sum(amount) FROM sales) FROM totals") == [(0,)]


def numbers(frame, name):
    return sorted(int(value) for (value,) in frame.pick((name,))) if frame.rows else []


@pytest.mark.parametrize(
    ("sql", "ids", "step"),
    [
        ("UPDATE sales SET amount = amount + 50 WHERE id = 1", [1], 50),
        ("UPDATE sales SET amount = amount + 50 WHERE id < 3", [1, 2], 100),
        ("INSERT INTO sales VALUES (4, 400, 'open')", [4], 400),
        ("DELETE FROM sales WHERE id = 2", [2], -200),
    ],
)
def test_a_change_applies_and_is_undone_beside_a_busy_total(
    sales, before_each_write, sql, ids, step
):
    gate, before = sales.gate(), own_sales(sales)
    before_each_write(lambda: time.sleep(0.06))
    with selling(sales) as sold:
        receipt = apply(gate, gate.preview([sql]))
        assert sum(row[1] for row in own_sales(sales)) == 600 + step
        images = load_images(receipt.images)
        ((image,),) = images.steps
        assert numbers(image.before if image.before.rows else image.after, "id") == ids
        (effect,) = images.side_effects
        assert effect.table.name == "totals"
        (old,), (new,) = (
            numbers(side, "total") for side in (effect.rows.before, effect.rows.after)
        )
        assert new - old == step
        for _sale in range(2):  # the first may have been committed before the change
            sold.clear()
            assert sold.wait(30)
        undo(gate, receipt)
    assert own_sales(sales) == before
    assert_total_is_right(sales)


@pytest.mark.parametrize(
    "race",
    [
        ["INSERT INTO sales VALUES (4, 400, 'open')"],
        ["UPDATE sales SET state = 'open' WHERE id = 3"],
        ["UPDATE sales SET state = CASE id WHEN 2 THEN 'paid' ELSE 'open' END WHERE id > 1"],
        ["UPDATE sales SET amount = 7 WHERE id = 2"],
        ["DELETE FROM sales WHERE id = 2", "INSERT INTO sales VALUES (4, 200, 'open')"],
        ["DELETE FROM sales WHERE id = 2", "INSERT INTO sales VALUES (2, 7, 'open')"],
    ],
    ids=["new", "joins", "swapped", "edited", "replaced", "same key"],
)
@pytest.mark.parametrize(
    "sql",
    ["UPDATE sales SET amount = 0 WHERE state = 'open'", "DELETE FROM sales WHERE state = 'open'"],
    ids=["update", "delete"],
)
def test_a_racing_writers_row_stays_out_of_a_retried_change(sales, before_each_write, sql, race):
    """The first try loses to a writer of the total. The race comes within the second, if any."""
    gate, racing = sales.gate(), []
    plan = rehearsed(gate, gate.preview([sql])).plan
    locks_reads = sales.engine != "postgresql"  # and so keeps the racer waiting
    turns = iter([[f"INSERT INTO sales VALUES ({FIRST_RACING_ID}, 1, 'paid')"], race])
    with ThreadPoolExecutor(1) as racer:

        def take_turn():
            racing.append(racer.submit(sales.run, *next(turns, ())))
            wait(racing, timeout=0.2 if locks_reads else 30)

        if locks_reads:
            next(turns)
        before_each_write(take_turn)
        receipt = None
        with suppress(Drifted):
            receipt = gate.apply(plan, lambda _receipt: True)
        for turn in racing:
            turn.result()
    assert next(turns, None) is None
    assert (receipt is not None) == locks_reads
    if receipt:
        ((image,),) = load_images(receipt.images).steps
        assert (numbers(image.before, "id"), numbers(image.before, "amount")) == (
            [1, 2],
            [100, 200],
        )
    else:
        assert own_sales(sales)[0] == (1, 100, "open")
    assert sales.rows("SELECT id FROM sales WHERE id > 2 AND amount = 0") == []
    assert (3, 300) in sales.rows("SELECT id, amount FROM sales")
    assert_total_is_right(sales)


def test_our_own_changes_do_not_use_up_each_others_lock_timeout(database):
    database.run("CREATE TABLE notes (id int PRIMARY KEY, n int)")
    database.run("INSERT INTO notes VALUES (0, 0), (1, 0), (2, 0), (3, 0)")
    gate = database.gate(limits=Limits(lock_timeout=0.05))
    plans = [gate.preview([f"UPDATE notes SET n = 1 WHERE id = {n}"]).plan for n in range(4)]

    def slow_save(_receipt):
        time.sleep(0.1)
        return True

    with ThreadPoolExecutor(4) as workers:
        list(workers.map(lambda plan: gate.apply(plan, slow_save), plans))
    assert database.rows("SELECT n FROM notes") == [(1,)] * 4
