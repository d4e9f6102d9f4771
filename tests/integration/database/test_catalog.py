"""The catalog tells the truth, notices changes, and works with the documented grants."""

import re
from pathlib import Path

import pytest
from sqlalchemy import make_url

from bot.database.gate import Gate
from bot.database.schema import Trigger
from tests.support.databases import ENGINES
from tests.support.statements import refusal

pytestmark = pytest.mark.engines("sqlite", "postgresql", "mysql")

GUIDE = Path(__file__).parents[3] / "docs" / "connect-a-database.md"
TRIGGERS = {
    "sqlite": ["CREATE TRIGGER watch AFTER UPDATE ON orders BEGIN SELECT 1; END"],
    "mysql": ["CREATE TRIGGER watch BEFORE UPDATE ON orders FOR EACH ROW SET NEW.note = 'x'"],
    "postgresql": [
        "CREATE FUNCTION noop() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'",
        "CREATE TRIGGER watch AFTER UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION noop()",
    ],
}


@pytest.mark.engines(*ENGINES)
def test_keys_relations_and_checks(shop):
    orders, items, customers = shop.gate().describe(
        ["ORDERS", "nothing", "order_items", "customers"]
    )
    assert (orders.label, orders.primary_key) == ("orders", ("id",))
    assert [column.name for column in orders.columns if column.nullable] == ["note"]
    assert "amount" in orders.checks[0]
    assert (items.primary_key, customers.unique_keys) == (("order_id", "line"), (("email",),))
    (key,) = items.foreign_keys
    assert (key.columns, key.parent, key.parent_columns) == (("order_id",), orders.id, ("id",))
    assert key.on_delete == "CASCADE" and key in orders.referenced_by
    assert sorted(key.child.name for key in orders.referenced_by) == ["order_items", "payments"]


def test_changes_show_without_a_restart(shop, monkeypatch):
    monkeypatch.setattr("bot.database.gate.NAMES_KEPT_SECONDS", 0)
    gate = shop.gate()
    names = gate.table_names()
    gate.describe(["orders"])
    shop.run("ALTER TABLE orders ADD rush int")
    assert gate.read("SELECT rush FROM orders").rows
    assert gate.table_names() is names
    shop.run(*TRIGGERS[shop.engine])
    assert gate.describe(["orders"])[0].triggers == (Trigger("watch", frozenset(["update"])),)
    shop.run("CREATE TABLE notes (n int, FOREIGN KEY (n) REFERENCES orders (id))")
    assert len(gate.describe(["orders"])[0].referenced_by) == 3
    shop.run("ALTER TABLE page_views RENAME TO visits")
    assert gate.read("SELECT * FROM visits").rows
    assert set(gate.table_names()) ^ set(names) == {"notes", "visits", "page_views"}


@pytest.mark.engines("sqlite", "mysql")
def test_a_broken_view_spoils_nothing_else(shop):
    shop.run("CREATE VIEW broken AS SELECT hits FROM page_views", "DROP TABLE page_views")
    shop.run("CREATE TABLE page_views (other int)")
    gate = shop.gate()
    assert "orders" in [table.label for table in gate.describe(gate.table_names())]
    assert refusal(gate.read, "SELECT * FROM broken")


@pytest.mark.engines(*ENGINES)
def test_odd_names(database):
    gate = database.gate()
    name, column = gate.quote('Odd "%s` 表'), gate.quote("Mixed Case")
    database.run(f"CREATE TABLE {name} ({column} int PRIMARY KEY)")
    (table,) = gate.describe(gate.table_names())
    assert table.primary_key == ("Mixed Case",)
    assert gate.read(f"SELECT {column} FROM {gate.sql_name(table)}").rows == ()


@pytest.mark.engines("postgresql")
def test_postgresql_details(database):
    database.run(
        "CREATE TYPE mood AS ENUM ('low', 'high')",
        "CREATE SCHEMA sales",
        "CREATE TABLE sales.t (id serial, m mood, g int GENERATED ALWAYS AS (id * 2) STORED)",
        "COMMENT ON COLUMN sales.t.m IS 'How it feels'",
        "CREATE DOMAIN code AS varchar(3)",
        "CREATE DOMAIN country AS code",
        "CREATE TABLE t (id int, land country)",
        'CREATE TABLE "T" (other int)',
        "ALTER TABLE sales.t ENABLE ROW LEVEL SECURITY",
    )
    gate = database.gate()
    assert gate.table_names() == ("T", "sales.t", "t")
    (table,) = gate.describe(["sales.t"])
    key, mood, double = table.columns
    assert [c.base_type for c in gate.describe(["t"])[0].columns] == [None, "character varying(3)"]
    assert key.identity and double.generated and table.row_security
    assert (mood.choices, mood.comment) == (("low", "high"), "How it feels")
    assert gate.read('SELECT a.id, b.other, c.m FROM T a, "T" b, SALES.t c').rows == ()


@pytest.mark.engines("postgresql")
def test_a_key_that_clears_only_some_of_its_columns(database):
    database.run(
        "CREATE TABLE t (a int, b int, c int, PRIMARY KEY (a, b),"
        " FOREIGN KEY (a, c) REFERENCES t ON DELETE SET NULL (c))"
    )
    (key,) = database.gate().describe(["t"])[0].foreign_keys
    assert (key.columns, key.cleared) == (("a", "c"), ("c",))


@pytest.mark.engines("mysql")
def test_mysql_details(database):
    database.run(
        "CREATE TABLE t (id int unsigned AUTO_INCREMENT KEY, m enum('it''s', 'b') DEFAULT 'b',"
        " at timestamp DEFAULT now() ON UPDATE now(), g int AS (2) INVISIBLE) ENGINE MyISAM"
    )
    (table,) = database.gate().describe(["t"])
    key, mood, stamp, made = table.columns
    assert key.identity and stamp.auto_updated and made.generated and made.invisible
    assert (mood.choices, mood.default, table.transactional) == (("it's", "b"), "'b'", False)


@pytest.mark.engines("sqlite")
def test_sqlite_details(database):
    database.run(
        "CREATE TABLE Parent (Id INTEGER PRIMARY KEY)",
        "CREATE TABLE t (a int PRIMARY KEY REFERENCES parent, -- a, b (\n"
        " b text COLLATE NOCASE UNIQUE ON CONFLICT REPLACE CHECK (b IN (')', ',')),"
        " c REFERENCES parent (id) DEFERRABLE INITIALLY DEFERRED, d AS (a + 1))",
    )
    parent, table = database.gate().describe(["parent", "t"])
    assert parent.columns[0].identity and not table.columns[0].identity
    assert table.replaces_on_conflict and table.checks == ("b IN (')', ',')",)
    assert (table.columns[1].collation, table.columns[3].expression) == ("NOCASE", "a + 1")
    keys = {key.columns: (key.parent_columns, key.deferred) for key in parent.referenced_by}
    assert keys == {("a",): (("Id",), False), ("c",): (("Id",), True)}


@pytest.mark.engines("postgresql")
def test_advice_on_a_server_that_counts_no_writes(database):
    assert not any("track_counts" in advice for advice in database.gate().grants())
    database.run(f"ALTER DATABASE {make_url(database.url).database} SET track_counts = off")
    assert any("track_counts" in advice for advice in database.gate().grants())


@pytest.mark.engines("postgresql", "mysql")
def test_the_documented_grants_are_enough_and_no_more(shop):
    shop.run(*TRIGGERS[shop.engine], "CREATE VIEW paid AS SELECT id FROM orders")
    url = make_url(shop.url)
    heading = {"postgresql": "## PostgreSQL", "mysql": "## MySQL"}[shop.engine]
    script = re.search(rf"(?s){heading}.*?```sql\n(.*?)```", GUIDE.read_text(encoding="utf-8"))[1]
    script = re.sub(r"\bshop\b", url.database, script).replace("ordergate_", f"{url.database}_")
    shop.run(*filter(str.strip, script.split(";")))
    read, write = (
        url.set(username=f"{url.database}_{login}", password="change-me").render_as_string(False)
        for login in ("read", "write")
    )
    gate, names = Gate(read, write), shop.gate().table_names()
    try:
        gate.check()
        assert gate.grants() == []
        assert gate.describe(names) == shop.gate().describe(names)
        assert len(gate.read("SELECT * FROM paid").rows) == 6
        preview = gate.preview(["DELETE FROM orders WHERE status = 'Cancelled'"])
        gate.apply(preview.plan, lambda receipt: True)
        assert len(gate.read("SELECT * FROM order_items").rows) == 4
    finally:
        gate.close()
    assert any("administrator" in advice for advice in shop.gate().grants())
