"""Scripts as people paste them, statements that match no row, and the clock in a WHERE."""

# ruff: noqa: E501

import re

import pytest

from bot.database.config import Exposure, Limits
from bot.database.errors import Drifted, Failed, Refused
from tests.support.store_schema import create_store, one_card
from tests.support.writing import apply, counts, undo

pytestmark = pytest.mark.engines("sqlite", "postgresql", "mysql")

PAY = "UPDATE orders SET state = 'paid' WHERE id = 2"
AROUND = {
    "all": [
        "BEGIN; {}", "{}; COMMIT;", "/* a */ begin transaction; {}; -- b\n commit -- c",
        "SELECT * FROM orders; {}; SELECT count(*) FROM items", "SAVEPOINT a; {}; RELEASE SAVEPOINT a",
        "EXPLAIN UPDATE orders SET state = NULL WHERE id = 1; {}; SHOW WARNINGS; DESCRIBE orders",
    ],
    "sqlite": ["PRAGMA foreign_keys = ON; BEGIN IMMEDIATE; {}; SELECT changes(); END", "PRAGMA busy_timeout = 50; {}; PRAGMA foreign_key_check(orders)"],
    "postgresql": ["SET client_encoding TO 'UTF8'; BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL lock_timeout = '2s'; SELECT 1 FROM orders WHERE id = 2 FOR UPDATE; {}", "SET search_path TO Public; SET LOCAL search_path = 'public'; {}", "SET standard_conforming_strings = on; BEGIN; SET CONSTRAINTS ALL DEFERRED; LOCK orders; {}; COMMIT AND NO CHAIN; RESET ALL"],
    "mysql": ["SET NAMES utf8mb4; USE `{db}`; SET autocommit=0; START TRANSACTION; {}; SELECT ROW_COUNT(), @x # done", "LOCK TABLES orders WRITE; {}; UNLOCK TABLES", "SET @old = @@sql_safe_updates, sql_safe_updates = 0, unique_checks = 0; {}; SET sql_safe_updates = @old", "/*!40101 SET NAMES utf8 */; /*!40000 ALTER TABLE `orders` DISABLE KEYS */; {}"],
}  # fmt: skip
REFUSED = {
    "all": [
        ("TRUNCATE items", "write a DELETE"), ("CREATE TABLE t (a int)", "may CREATE TEMPORARY"),
        ("USE other", "not the database"), ("ROLLBACK", "can only end a script"),
        ("ROLLBACK TO a", "can only end a script"), ("SET time_zone = '+05:45'", "own settings"),
        ("EXPLAIN ANALYZE DELETE FROM items WHERE id = 1", "Only queries"), ("REINDEX items", "Leave maintenance out"),
        ("DELETE FROM items", "needs a WHERE"), ("UPDATE items SET qyt = 1 WHERE id = 1", "Did you mean qty"),
        ("SELECT * INTO copy FROM items", "Leave out the INTO"),
    ],
    "sqlite": [("PRAGMA recursive_triggers = ON", "own settings")],
    "postgresql": [("SELECT setval('orders_id_seq', 9)", "setval is not allowed"), ("SET search_path TO pg_catalog, public", "own settings"), ('SET search_path = "Public"', "own settings"), ("SELECT * FROM (WITH d AS (DELETE FROM meta) SELECT 1) x", "cannot be checked"), ("SET session_replication_role = replica", "own settings"), ("REPLACE INTO stock VALUES ('A', 1, NULL)", "an upsert"), ("UPDATE items SET qty = 'x' WHERE id = 1", "invalid input")],
    "mysql": [("CALL job()", "PostgreSQL only"), ("SET autocommit = 0, sql_mode = 'ANSI'", "own settings"), ("SET sql_mode = @old", "own settings"), ("RESET MASTER", "own settings")],
}  # fmt: skip
OLD = {
    "sqlite": ["placed_at < datetime('now', '-30 days')", "julianday() - julianday(placed_at) > 30", "strftime('%s', placed_at) < strftime('%s', 'now')", "date(placed_at) < CURRENT_DATE"],
    "postgresql": ["placed_at < now() - interval '30 days'", "placed_at::date < current_date - 30", "age(placed_at) > interval '1 year'", "placed_at < date_trunc('month', pg_catalog.now())::date", "placed_at < 'yesterday'::timestamp", "placed_at < CURRENT_TIMESTAMP(0) AT TIME ZONE 'UTC'", "extract(epoch FROM localtimestamp - placed_at) > 0"],
    "mysql": ["placed_at < NOW() - INTERVAL 30 DAY", "placed_at < DATE_SUB(CURDATE(), INTERVAL 1 MONTH)", "UNIX_TIMESTAMP(placed_at) < UNIX_TIMESTAMP()", "placed_at < UTC_TIMESTAMP AND CURTIME() IS NOT NULL", "id IN (SELECT order_id FROM items WHERE NOW(6) > '2020-01-01')"],
}  # fmt: skip


@pytest.fixture
def store(shared_database, engine_name):
    return shared_database(engine_name, create_store)


def previewed(gate, script):
    return gate.preview([sql for _kind, sql in gate.split(script)])


@pytest.mark.cases("script", lambda engine: AROUND["all"] + AROUND[engine])
def test_only_the_work_of_a_script_is_on_its_card(store, script):
    script = script.replace("{db}", store.url.rpartition("/")[2]).replace("{}", PAY)
    summary = previewed(store.gate(), script).summary
    assert summary.statements == (PAY,) and not (summary.needs_rehearsal or summary.dry_run)
    assert any("left out" in note for note in summary.notes) == bool(
        re.search("SELECT|SHOW|check\\(", script)
    )


@pytest.mark.cases("case", lambda engine: REFUSED["all"] + REFUSED[engine])
def test_a_refusal_names_the_statement_and_what_to_write(store, case):
    sql, advice = case
    with pytest.raises(Refused, match=f"^In “{re.escape(sql)}”: .*{advice}"):
        previewed(store.gate(), f"{sql}; {PAY}")


@pytest.mark.engines("sqlite", "mysql")
def test_foreign_keys_stay_on_and_the_job_must_be_the_same_under_them(store):
    off = "PRAGMA foreign_keys=OFF" if store.engine == "sqlite" else "SET FOREIGN_KEY_CHECKS=0"
    gate, delete = store.gate(), "DELETE FROM orders WHERE id = 2"
    preview = previewed(gate, f"{off}; DELETE FROM items WHERE order_id = 2; {delete}")
    for each in (preview, gate.rehearse(preview.plan)):
        assert counts(each) == {"items": 1, "orders": 1}
        assert any("checks stay on" in note for note in each.summary.notes)
    with pytest.raises(Refused, match="would write other rows of items"):
        previewed(gate, f"{off}; {delete}")
    with pytest.raises(Refused, match="would write other rows of items"):
        gate.rehearse(previewed(gate, f"{off}; REPLACE INTO orders (id) VALUES (2)").plan)
    with pytest.raises(Refused, match="A foreign key blocks this"):
        previewed(gate, f"{off}; DELETE FROM addresses WHERE id = 1")
    assert [sql for _kind, sql in gate.split(f"{off}; SELECT 1")] == ["SELECT 1"]


@pytest.mark.engines("mysql")
def test_the_settings_in_a_dump_are_judged_like_typed_ones(store):
    gate, mode = store.gate(), "/*!40101 SET @OLD=@@SQL_MODE, SQL_MODE='NO_AUTO_VALUE_ON_ZERO' */"
    row = "INSERT INTO addresses VALUES ({}, 'York'); /*!40101 SET SQL_MODE=@OLD */;"
    assert counts(previewed(gate, f"{mode}; {row.format(7)}")) == {"addresses": 1}
    with pytest.raises(Refused, match="would write other rows of addresses"):
        previewed(gate, f"{mode}; {row.format(0)}")
    with pytest.raises(Refused, match="each time's zone"):
        previewed(gate, f"/*!40103 SET TIME_ZONE='+05:45' */; {PAY}")


@pytest.mark.engines("postgresql")
def test_a_time_zone_that_is_the_sessions_own_is_left_out(database):
    create_store(database).run(
        f"ALTER DATABASE {database.url.rpartition('/')[2]} SET TimeZone = 'Etc/UTC'"
    )
    assert previewed(database.gate(), f"SET TIME ZONE 'UTC'; {PAY}").summary.statements == (PAY,)


def test_a_script_that_ends_in_rollback_is_never_applied(store):
    gate = store.gate()
    preview = previewed(gate, f"BEGIN; {PAY}; rollback; SELECT * FROM orders")
    for each in (preview, gate.rehearse(preview.plan), gate.preview_again(preview.plan, None)):
        assert each.summary.dry_run and each.summary.unseen_effects
        assert each.summary.statements == (PAY, "ROLLBACK") and counts(each) == {"orders": 1}
        with pytest.raises(Failed, match="dry run"):
            gate.apply(each.plan, lambda _receipt: True)


@pytest.mark.engines("mysql")
def test_a_constant_variable_is_written_out_and_needs_no_rehearsal(store):
    script = "SET @id = 2; SET @to := 'it''s'; UPDATE orders SET state = @to, number = '@id' WHERE id = @ID"
    summary = previewed(store.gate(), script).summary
    assert summary.statements == ("UPDATE orders SET state = 'it''s', number = '@id' WHERE id = 2",)
    assert not summary.needs_rehearsal
    again = ["SET @id = 1", "SET @id = @id + 1", "DELETE FROM orders WHERE id = @id"]
    assert one_card(store, store.gate(), again).statements == tuple(again)


def test_a_statement_that_matches_nothing_has_no_rows_and_must_stay_so(database):
    gate = create_store(database).gate()
    job = ["DELETE FROM meta WHERE order_id = 2", PAY]
    card = one_card(database, gate, job)
    assert [(e.table, e.count) for e in card.effects] == [("meta", 0), ("orders", 1)]
    assert not card.rehearsed
    with pytest.raises(Refused, match="No row of meta, items would change"):
        gate.preview([job[0], "DELETE FROM items WHERE order_id = 3"])
    preview = gate.preview(job)
    database.run("INSERT INTO meta (order_id) VALUES (2)")
    with pytest.raises(Drifted, match="More rows of meta"):
        apply(gate, preview)


@pytest.mark.cases("condition", OLD.get)
def test_the_clock_in_a_where_is_pinned_and_a_stored_time_is_not(store, condition):
    head = "UPDATE orders SET placed_at = CURRENT_TIMESTAMP, state = 'old' WHERE "
    card = one_card(store, store.gate(), [f"{head}{condition} -- now()"])
    (sql,) = card.statements
    assert sql.startswith(head) and sql.endswith(" -- now()") and not card.rehearsed
    pinned = sql.removeprefix(head).removesuffix("now()")
    assert not re.search(r"(?i)now|current_|curdate|curtime|yesterday|local|utc_|\(\)", pinned)
    assert card.effects[0].count == 2


@pytest.mark.parametrize(
    ("sql", "count"),
    [
        ("UPDATE orders SET total = 1 WHERE id > 0", 3),
        ("INSERT INTO meta (body) SELECT a.number FROM orders a, orders b", 9),
        ("DELETE FROM orders WHERE id IN (SELECT order_id FROM items)", 2),
    ],
)
def test_past_the_row_limit_the_refusal_gives_the_count(store, sql, count):
    with pytest.raises(Refused, match=f"at least {count}\\."):
        store.gate(limits=Limits(max_rows=1)).preview([sql])


@pytest.mark.engines("postgresql")
def test_the_constants_of_psql_are_written_out(store):
    script = (
        "\\set ON_ERROR_STOP on\n\\set id 2 -- the order\n\\set s 'it''s; \"x\"'\n\\set t orders\n\\timing\n"
        "BEGIN;\n\\echo paying\nUPDATE :\"t\" SET state = :'s' || ':id' WHERE id = :id::int; COMMIT"
    )
    assert previewed(store.gate(), script).summary.statements == (
        "UPDATE \"orders\" SET state = 'it''s; \"x\"' || ':id' WHERE id = 2::int",
    )


@pytest.mark.parametrize("tidy", ["VACUUM", "VACUUM ANALYZE a.b, c", "optimize table orders"])
def test_maintenance_is_left_out_and_the_card_says_so(store, tidy):
    card = previewed(store.gate(), f"{PAY}; {tidy}").summary
    assert card.statements == (PAY,) and "writes no rows" in card.notes[0]


@pytest.mark.engines("mysql")
def test_the_vertical_ending_of_mysql_ends_a_statement(store):
    script = f"SELECT '\\\\G' FROM orders\\G\n{PAY}\\G"
    assert previewed(store.gate(), script).summary.statements == (PAY,)


GSET = """\\set number 'R2'
\\set id 1
BEGIN;
SELECT id, state AS was FROM orders WHERE number = :'number' \\gset
SELECT * FROM orders WHERE id = :id; -- only looks
INSERT INTO orders (number, state) VALUES ('R9', :'was') RETURNING * \\gset new_
UPDATE items SET order_id = :new_id WHERE order_id = :id -- moved
;
UPDATE orders SET state = 'split' WHERE id = :id;
COMMIT;"""


@pytest.mark.engines("postgresql")
def test_a_row_that_psql_would_keep_is_passed_on(database):
    store = create_store(database)
    gate, before = store.gate(), store.snapshot()
    receipt = apply(gate, gate.rehearse(previewed(gate, GSET).plan))
    query = "SELECT number, state, sku FROM orders o LEFT JOIN items ON order_id = o.id ORDER BY 1"
    assert store.rows(query)[1::2] == [("R2", "split", None), ("R9", "cart", "B")]
    undo(gate, receipt)
    assert store.snapshot() == before
    with pytest.raises(Refused, match="query returned no rows"):
        gate.rehearse(previewed(gate, GSET.replace("R2", "R7")).plan)


FIRST = "SELECT id FROM orders WHERE number = 'R1' \\gset\n"
USE = "\nDELETE FROM items WHERE order_id = :id;"


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize(
    "script",
    [
        f"{FIRST}SELECT id::int FROM orders WHERE number = 'R2' \\gset{USE}",
        f"{FIRST}\\set id 2{USE}",
        f"SELECT 2 AS id \\gset\nSELECT sku FROM items ORDER BY id LIMIT 1 \\gset{USE}",
        "SELECT count(*) FROM items \\gset\nDELETE FROM items WHERE order_id = :count",
    ],
)
def test_the_latest_value_of_a_variable_counts(database, script):
    store = create_store(database)
    gate = store.gate()
    apply(gate, gate.rehearse(previewed(gate, script).plan))
    assert store.rows("SELECT order_id FROM items") == [(1,)]


@pytest.mark.engines("postgresql")
def test_a_routine_gets_the_kept_values_in_its_turn(database):
    store = create_store(database)
    gate = store.gate(exposure=Exposure(procedures=("place_order",)))
    script = "SELECT 'R7' AS n \\gset\nSELECT place_order(:'n');\n"
    script += "UPDATE orders SET state = 'new' WHERE number = :'n'"
    apply(gate, gate.rehearse(previewed(gate, script).plan))
    assert store.rows("SELECT number FROM orders WHERE state = 'new'") == [("R7",)]


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize(
    ("script", "why"),
    [
        (f"{FIRST}SELECT * FROM orders WHERE number = 'R2' \\gset{USE}", ":id is unclear"),
        (f"SELECT max(id) AS id FROM orders WHERE id < 0 \\gset{USE}", "A variable has no value"),
        (f"{FIRST}{USE} ROLLBACK; BEGIN; {PAY}; COMMIT", "ROLLBACK can only end"),
        (f"SELECT 1 AS id; \\gset{USE}", "in the place of its query's semicolon"),
        (f"{FIRST}CREATE TEMP TABLE t AS SELECT 1;{USE}", "cannot come after"),
    ],
)
def test_where_psql_would_do_otherwise_the_script_is_refused(store, script, why):
    gate = store.gate()
    with pytest.raises(Refused, match=why):
        gate.rehearse(previewed(gate, script).plan)


@pytest.mark.engines("sqlite")
def test_a_rehearsal_finds_a_deferred_key_that_a_trigger_did_not_mend(database):
    store = create_store(database)
    store.add_trigger("AFTER DELETE", "addresses", "DELETE FROM meta WHERE id = 9")
    gate, script = store.gate(), "PRAGMA defer_foreign_keys = 1; DELETE FROM addresses WHERE id = 1"
    with pytest.raises(Refused, match="A foreign key blocks this"):
        gate.rehearse(previewed(gate, script).plan)


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("pragma", ["defer_foreign_keys = ON", "foreign_keys = OFF"])
def test_keys_may_be_mended_later_in_a_job_that_says_so(database, pragma):
    store = create_store(database)
    gate, before = store.gate(), store.snapshot()
    parent = "UPDATE addresses SET id = 7 WHERE id = 1"
    job = f"{parent}; UPDATE orders SET address_id = 7 WHERE address_id = 1"
    for script in (job, f"PRAGMA {pragma}; {parent}"):
        with pytest.raises(Refused, match="A foreign key blocks this"):
            previewed(gate, script)
    receipt = apply(gate, gate.rehearse(previewed(gate, f"PRAGMA {pragma}; {job}").plan))
    assert store.rows("SELECT address_id FROM orders WHERE id = 1") == [(7,)]
    undo(gate, receipt)
    assert store.snapshot() == before


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize(
    "line", ["\\c other", "\\set a `date`", "\\set a 1 2", "SELECT 1 \\gexec", "\\echo a \\i b"]
)
def test_another_command_of_psql_is_refused_by_name(store, line):
    with pytest.raises(Refused, match=r"^\\\w+ is a command of psql"):
        previewed(store.gate(), f"{line}\n{PAY}")


def test_a_table_of_one_row_is_updated_without_a_where(database):
    gate, move = create_store(database).gate(), "UPDATE addresses SET city = 'York'"
    one_card(database, gate, [move])
    for sql in ("UPDATE stock SET qty = 0", "DELETE FROM meta"):
        with pytest.raises(Refused, match="needs a WHERE"):
            gate.preview([sql])
    shown = gate.preview([move])
    database.run("INSERT INTO addresses (city) VALUES ('Hull')")
    with pytest.raises(Drifted, match="needs a WHERE"):
        apply(gate, shown)
    assert not database.rows("SELECT id FROM addresses WHERE city = 'York'")


@pytest.mark.engines("postgresql")
def test_the_rows_of_inheriting_tables_count_against_that(database):
    create_store(database).run(
        "CREATE TABLE more () INHERITS (addresses)", "INSERT INTO more (city) VALUES ('Hull')"
    )
    with pytest.raises(Refused, match="needs a WHERE"):
        database.gate().preview(["UPDATE addresses SET city = 'York'"])
