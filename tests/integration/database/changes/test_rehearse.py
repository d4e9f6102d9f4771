"""A rehearsal tells the true cause of a stop, and is refused where a rollback would not hold."""

from contextlib import closing

import pytest
from sqlalchemy import make_url

from bot.database.config import Exposure
from bot.database.errors import Drifted, Failed, Refused
from bot.database.gate import Gate
from tests.support.triggers import add_trigger, create_orders, separate_logins
from tests.support.writing import apply, counts, undo

pytestmark = pytest.mark.engines("sqlite", "postgresql", "mysql")

RAISE = "UPDATE orders SET amount = 15 WHERE id = 1"


@pytest.fixture
def orders(database):
    return create_orders(database)


def cancel(database, condition):
    body = f"IF {condition} THEN RETURN NULL; END IF"
    if database.engine == "sqlite":
        body = f"SELECT RAISE(IGNORE) WHERE {condition}"
    add_trigger(database, "frozen", "BEFORE UPDATE ON orders", body)


@pytest.mark.engines("sqlite", "postgresql")
def test_a_trigger_that_cancels_the_write_is_named(orders):
    cancel(orders, "NEW.id = 1")
    gate = orders.gate()
    with pytest.raises(Refused, match=r"a trigger of orders cancels the write \(frozen\)"):
        apply(gate, gate.preview([RAISE]))


@pytest.mark.engines("sqlite", "postgresql")
def test_a_trigger_that_cancels_some_rows_leaves_them_off_the_card(orders):
    cancel(orders, "NEW.id = 1")
    gate, before = orders.gate(), orders.snapshot()
    preview = gate.rehearse(gate.preview(["UPDATE orders SET amount = 0 WHERE id > 0"]).plan)
    assert counts(preview) == {"orders": 1}
    undo(gate, apply(gate, preview))
    assert orders.snapshot() == before


@pytest.mark.engines("postgresql")
def test_row_security_that_cancels_the_write_is_named(orders):
    orders.run(
        "ALTER TABLE orders ENABLE ROW LEVEL SECURITY",
        "CREATE POLICY reading ON orders FOR SELECT USING (true)",
        "CREATE POLICY writing ON orders FOR UPDATE USING (id = 2)",
    )
    logins = separate_logins(orders, exposure=Exposure(filtered=("orders",)))
    with logins as gate, pytest.raises(Failed, match="Row security keeps"):
        apply(gate, gate.preview([RAISE]))


@pytest.mark.engines("postgresql")
def test_a_lagging_replica_is_named(orders, fresh_database, monkeypatch):
    monkeypatch.setattr("bot.database.changes.writer._CATCH_UP_SECONDS", 0)
    orders.run("UPDATE orders SET amount = 11 WHERE id = 1")
    with fresh_database(orders.engine) as other:
        replica = create_orders(other).url.replace("127.0.0.1", "localhost")
        with closing(Gate(replica, orders.url)) as gate:
            preview = gate.preview([RAISE])
            with pytest.raises(Drifted) as drift:
                apply(gate, preview)
            with pytest.raises(Refused, match="replica is lagging"):
                gate.preview_again(preview.plan, drift.value.observed)


def test_a_rehearsal_gives_the_databases_verdict(orders):
    orders.run("CREATE TABLE stock (n int CHECK (n >= 0))", "INSERT INTO stock VALUES (0)")
    add_trigger(orders, "take", "AFTER UPDATE ON orders", "UPDATE stock SET n = n - 1")
    gate, before = orders.gate(), orders.snapshot()
    with pytest.raises(Refused, match=r"(?i)constraint"):
        gate.rehearse(gate.preview([RAISE]).plan)
    assert orders.snapshot() == before


@pytest.mark.engines("mysql")
@pytest.mark.parametrize("write", ["INSERT INTO plain VALUES (1)", "DELETE FROM plain"])
def test_myisam_that_a_trigger_reaches_is_not_rehearsed(orders, write):
    orders.run("CREATE TABLE plain (n int) ENGINE = MyISAM", "INSERT INTO plain VALUES (0)")
    add_trigger(orders, "first", "AFTER UPDATE ON orders", "INSERT INTO log VALUES (1, 1)")
    add_trigger(orders, "second", "AFTER INSERT ON log", write)
    gate, before = orders.gate(), orders.snapshot()
    with pytest.raises(Refused, match="plain, which cannot roll back"):
        gate.rehearse(gate.preview([RAISE]).plan)
    assert orders.snapshot() == before


@pytest.mark.engines("postgresql")
def test_an_untrusted_language_is_not_rehearsed(orders):
    orders.run(
        "CREATE LANGUAGE outside HANDLER plpgsql_call_handler",
        "CREATE FUNCTION send() RETURNS int LANGUAGE outside AS 'BEGIN RETURN 1; END'",
    )
    add_trigger(orders, "tell", "AFTER UPDATE ON orders", "PERFORM send()")
    with pytest.raises(Refused, match="tell runs code that can act outside"):
        orders.gate().preview([RAISE])


@pytest.mark.engines("postgresql")
def test_a_foreign_table_that_a_trigger_reaches_is_not_rehearsed(orders):
    orders.run(
        "CREATE FOREIGN DATA WRAPPER nowhere",
        "CREATE SERVER elsewhere FOREIGN DATA WRAPPER nowhere",
        "CREATE FOREIGN TABLE far (n int) SERVER elsewhere",
    )
    add_trigger(orders, "copy_it", "AFTER UPDATE ON orders", "INSERT INTO far VALUES (1)")
    gate = orders.gate()
    with pytest.raises(Refused, match="far, which cannot roll back"):
        gate.rehearse(gate.preview([RAISE]).plan)


@pytest.mark.engines("mysql")
@pytest.mark.parametrize(
    ("sql", "risky"),
    [
        ("INSERT INTO counted VALUES (2147483647, 1)", True),
        ("UPDATE counted SET id = 2147483647 WHERE id = 5", True),
        ("INSERT INTO counted VALUES (2, 1)", False),
        ("INSERT INTO counted (n) VALUES (1)", False),
    ],
)
def test_a_key_above_the_counter_makes_a_rehearsal_risky(database, sql, risky):
    database.run(
        "CREATE TABLE counted (id int PRIMARY KEY AUTO_INCREMENT, n int)",
        "INSERT INTO counted VALUES (5, 0)",
    )
    assert database.gate().preview([sql]).summary.risky_rehearsal == risky


def test_the_last_key_is_refused_without_an_earlier_insert(orders):
    last = {"sqlite": "last_insert_rowid()", "mysql": "LAST_INSERT_ID()"}.get(orders.engine)
    if not last:
        orders.run("CREATE SEQUENCE numbers")
    gate = orders.gate()
    for call in [last] if last else ["currval('numbers')", "lastval()"]:
        with pytest.raises(Refused, match=f"(?i){call.partition('(')[0]}"):
            gate.preview([f"INSERT INTO log VALUES ({call}, 1)"])


@pytest.mark.engines("postgresql")
def test_a_table_that_only_the_write_login_may_read_is_another_table(orders):
    add_trigger(orders, "keep", "AFTER UPDATE ON orders", "UPDATE customers SET balance = 4711")
    with separate_logins(orders) as gate:
        orders.run(f"REVOKE SELECT ON customers FROM {make_url(orders.url).database}_read")
        preview = gate.rehearse(gate.preview([RAISE]).plan)
        receipt = apply(gate, preview)
    shown = repr([preview.summary, receipt.side_effects])
    assert "another table" in shown and "customers" not in shown and "4711" not in shown
