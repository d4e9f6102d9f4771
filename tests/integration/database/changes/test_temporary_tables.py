"""Scripts that keep a query's rows in a temporary table, which the gate never creates."""

# ruff: noqa: E501

import pytest

from bot.database.config import Exposure, Limits
from bot.database.errors import Drifted, Refused
from tests.support.store_schema import LAST_KEY, contents, create_store
from tests.support.writing import apply, rehearsed, undo

pytestmark = pytest.mark.engines("sqlite", "postgresql", "mysql")

CARTS = "CREATE TEMPORARY TABLE old AS SELECT id FROM orders WHERE state = 'cart'"
CLOSE = "UPDATE orders SET state = 'closed' WHERE id IN (SELECT id FROM old)"
OLD = "CREATE TEMPORARY TABLE old (id int, note varchar(3) NOT NULL, PRIMARY KEY (id))"
JOBS = {
    "all": [
        # After the first write, the table's query would find no row.
        f"{CARTS}; {CLOSE}; DELETE FROM items WHERE order_id IN (SELECT o.id FROM old o); SELECT * FROM old",
        f"DROP TABLE IF EXISTS old; {CARTS} AND id < 0; {CLOSE}; UPDATE stock SET qty = 1 WHERE sku = 'A'",
        f"{CARTS}; CREATE TEMPORARY TABLE sold AS SELECT sku, sum(qty) AS n FROM items JOIN old ON old.id = order_id GROUP BY sku -- by product\n; UPDATE stock SET qty = qty + (SELECT n FROM sold WHERE sold.sku = stock.sku) WHERE sku IN ('B')",
        "INSERT INTO orders (number) VALUES ('R9'); CREATE TEMPORARY TABLE made AS SELECT {key} AS id; INSERT INTO items (order_id, sku, qty) SELECT id, 'A', 1 FROM made; UPDATE orders SET total = 9 WHERE id = (SELECT id FROM made)",
        "CREATE TEMPORARY TABLE old AS SELECT * FROM items; DELETE FROM items WHERE id = 1; INSERT INTO meta (order_id, name, body) SELECT order_id, sku, 'was there' FROM old",
        "CREATE TEMPORARY TABLE got (sku VARCHAR(9) PRIMARY KEY, qty INTEGER NOT NULL); INSERT INTO got VALUES ('A', 72), -- (first)\n('B', '3'); UPDATE stock SET qty = qty + (SELECT qty FROM got WHERE got.sku = stock.sku) WHERE sku IN ('A', 'B')",
        "create temporary table old (id int, why varchar(20) default 'a, (b)', n numeric(8, 2) not null default 0, unique (id)); INSERT INTO old (id) SELECT id FROM orders WHERE state = 'cart'; insert into old (N, id) values (1.25, 1); INSERT INTO old (id) VALUES (NULL), (NULL); INSERT INTO items (order_id, sku, price) SELECT id, why, n FROM old WHERE id > 0",
        f"CREATE TEMPORARY TABLE old (id int); {CLOSE}; UPDATE stock SET qty = 1 WHERE sku = 'A'",
    ],
    "sqlite": [f"DROP TABLE IF EXISTS temp.old; {CARTS}; {CLOSE}; DROP TABLE temp.old", f"create temp table \"old\" as with c as (select 2 as id) select * from c; {CLOSE}"],
    "postgresql": ["CREATE TEMP TABLE old ON COMMIT DROP AS SELECT * FROM (VALUES (2, 'x'), (3, NULL)) v (id, s); UPDATE orders SET state = s FROM old WHERE old.id = orders.id"],
    "mysql": ["CREATE TEMPORARY TABLE t (n varchar(9) COLLATE utf8mb4_bin PRIMARY KEY); INSERT INTO t VALUES ('R1'), ('r1'), ('r2'); UPDATE orders JOIN t ON n = number SET state = 'closed'", "CREATE TEMPORARY TABLE `old` ENGINE=InnoDB SELECT number FROM orders WHERE id > 1; UPDATE orders JOIN `old` USING (number) SET state = 'closed'"],
}  # fmt: skip
# A type as people declare it, and a value that it converts.
DECLARED = {
    "sqlite": [("INTEGER", "'40'"), ("int", "2.0"), ("int", "'4x'"), ("TEXT", "5"), ("varchar(2)", "1.50"), ("text", "x'00'"), ("REAL", "'2'"), ("numeric(8,2)", "'1.505'"), ("", "'7'"), ("date", "'2020-01-02'")],
    "postgresql": [("int", "'40'"), ("integer", "2.6"), ("NUMERIC(8, 2)", "1.505"), ("varchar(4)", "'ab'"), ("char(4)", "'ab'"), ("char", "'a'"), ("character varying", "5"), ("date", "'2020-01-02'"), ("timestamp(0) with time zone", "'2020-01-01 09:00:00.6+08'"), ("boolean", "'yes'"), ("jsonb", "'{\"a\":1}'"), ("int[]", "'{1}'"), ("double precision", "1")],
    "mysql": [("INTEGER", "'40'"), ("int(11) unsigned", "2.6"), ("NUMERIC(8, 2)", "1.505"), ("decimal", "1.5"), ("varchar(4)", "'訂'"), ("text", "5"), ("date", "'2020-1-2'"), ("datetime", "'2020-01-01'"), ("timestamp", "'2020-01-01 09:00'"), ("boolean", "true"), ("double", "0.1")],
}  # fmt: skip
VALUES = {
    "sqlite": {"integer": "-9223372036854775807", "real": "0.1 + 0.2", "text": "'a''訂' || char(0, 1) || '%s'", "blob": "x'00ff'"},
    "postgresql": {"char(4)": "'ab'", "bit(3)": "B'101'", "float8": "0.1::float8 + 0.2", "real": "1.2345678", "numeric": "1.50", "text": "E'a''訂\\\\ %s $1'", "bytea": "'\\x00ff'", "timestamptz": "'2020-01-01 09:00:00.5+08'", "int[]": "'{1,NULL}'", "jsonb": "'{\"a\": 1}'", "boolean": "true"},
    "mysql": {"bigint unsigned": "18446744073709551615", "decimal(30, 10)": "-12345678901234567890.0000000001", "float": "1.2345678", "double": "0.1e0 + 0.2e0", "bit(3)": "b'101'", "varchar(9) COLLATE utf8mb4_bin": "'a''訂%s'", "char(3) CHARACTER SET latin1": "'é'", "text": "''", "varbinary(4)": "x'00ff'", "datetime(3)": "'2020-01-01 09:00:00.5'", "date": "'2020-01-02'", "time": "'-30:00:00'", "json": "'{\"a\": 1}'", "enum('a', 'b')": "'b'"},
}  # fmt: skip


@pytest.fixture
def store(database):
    return create_store(database)


def card(gate, script):
    return rehearsed(gate, gate.preview([sql for _kind, sql in gate.split(script)]))


@pytest.mark.cases("script", lambda engine: JOBS["all"] + JOBS[engine])
def test_a_job_gives_what_it_gives_when_run_directly(store, script):
    gate, script = store.gate(), script.replace("{key}", LAST_KEY[store.engine])
    before = store.snapshot()
    receipt = apply(gate, card(gate, f"BEGIN; {script}; COMMIT"))
    found = contents(store)
    undo(gate, receipt)
    assert store.snapshot() == before
    store.run("BEGIN", *script.split("; "), "COMMIT")
    assert found == contents(store)


def test_values_pass_through_unchanged(database):
    values = VALUES[database.engine]
    columns = ", ".join(f"c{n} {kind}" for n, kind in enumerate(values))
    database.run(
        *(f"CREATE TABLE {name} (id int PRIMARY KEY, {columns})" for name in ("a", "b", "direct")),
        f"INSERT INTO a VALUES (1, {', '.join(values.values())})",
        "INSERT INTO a (id) VALUES (2)",
        "INSERT INTO direct SELECT * FROM a",
    )
    gate = database.gate()
    apply(gate, card(gate, "CREATE TEMPORARY TABLE t AS SELECT * FROM a; INSERT INTO b SELECT * FROM t; DROP TABLE t"))  # fmt: skip
    assert database.rows("SELECT * FROM b ORDER BY id") == database.rows("SELECT * FROM direct ORDER BY id")  # fmt: skip
    same = " AND ".join(f"a.c{n} = b.c{n}" for n in range(len(values)))
    assert len(database.rows(f"SELECT a.id FROM a JOIN b ON {same}")) == 1


def test_declared_columns_convert_values_as_real_ones_do(database):
    kinds, values = zip(*DECLARED[database.engine], strict=True)
    columns = ", ".join(f"c{n} {kind}" for n, kind in enumerate(kinds))
    text = "CAST(c{0} AS char)" if database.engine == "mysql" else "CAST(c{0} AS text)"
    text = "quote(c{0})" if database.engine == "sqlite" else text
    copies = " UNION ALL ".join(f"SELECT {n}, {text.format(n)} FROM t" for n in range(len(kinds)))
    script = f"TABLE t ({columns}); INSERT INTO t VALUES ({', '.join(values)}); INSERT INTO seen {copies}"
    same_as_real(database, script)


MIXED = {
    "sqlite": "(id int PRIMARY KEY, v text) WITHOUT ROWID; INSERT INTO t VALUES (1, '007'), (2, 8), (3, 2.50)",
    "postgresql": "(id int, v text, d date DEFAULT 'today', a int[]); INSERT INTO t (id, v, a) VALUES ('1', '007', ARRAY[1, 2]), (2.2, 8, NULL)",
    "mysql": "(id int, v varchar(9), j json) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4; INSERT INTO t VALUES (1, 10, '[1]'), (2, 2.5, NULL)",
}  # fmt: skip


def test_a_value_takes_no_type_from_the_other_rows(database):
    same_as_real(
        database, f"TABLE t {MIXED[database.engine]}; INSERT INTO seen SELECT id, v FROM t"
    )


def same_as_real(database, script):
    database.run("CREATE TABLE seen (id int PRIMARY KEY, body text)")
    apply(gate := database.gate(), card(gate, f"CREATE TEMPORARY {script}"))
    found = database.rows("SELECT * FROM seen ORDER BY id")
    database.run("DELETE FROM seen", *f"CREATE {script}".split("; "))
    assert found == database.rows("SELECT * FROM seen ORDER BY id")


def test_the_card_goes_stale_if_the_query_finds_other_rows(store):
    gate = store.gate()
    shown = card(gate, f"{CARTS}; {CLOSE}")
    store.run("UPDATE orders SET state = 'cart' WHERE id = 1")
    before = store.snapshot()
    with pytest.raises(Drifted):
        apply(gate, shown)
    assert store.snapshot() == before


def test_the_clock_in_its_query_is_pinned(store):
    shown = card(store.gate(), f"{CARTS} AND placed_at < CURRENT_DATE; {CLOSE}")
    assert "CURRENT_DATE" not in shown.summary.statements[0]


def test_many_rows_pass_up_to_the_limit_of_sql(store):
    store.run(f"INSERT INTO meta (order_id) VALUES {', '.join(f'({n})' for n in range(3, 1200))}")
    script = f"CREATE TEMPORARY TABLE old AS SELECT order_id AS id FROM meta; {CLOSE}"
    assert [effect.count for effect in card(store.gate(), script).summary.effects] == [2]
    with pytest.raises(Refused, match="may take 2,000 bytes"):
        card(store.gate(limits=Limits(max_sql_bytes=2_000)), script)


REFUSED = [
    ("CREATE TEMPORARY TABLE old AS SELECT * FROM addresses", "cannot take a masked column"),
    ("CREATE TEMPORARY TABLE old AS SELECT id FROM addresses WHERE city > 'K'", "masked"),
    ("CREATE TEMPORARY TABLE old AS SELECT id FROM meta", "no table"),
    ("CREATE TEMPORARY TABLE items AS SELECT 1 AS id", "Another table has that name"),
    (f"{CARTS}; {CARTS}", "Another table has that name"),
    (f"{CARTS}; DELETE FROM old WHERE id = 2", "cannot be changed"),
    (f"{CARTS}; DROP TABLE old, items", "migration tool"),
    (f"{CARTS}; INSERT INTO old VALUES (1)", "list its columns"),
    (
        f"{OLD}; INSERT INTO old VALUES (1, 'a'); INSERT INTO old VALUES (1, 'b')",
        "Two rows have the same id",
    ),
    (f"{OLD}; INSERT INTO old (note) VALUES ('a')", "value of id is missing"),
    (f"{OLD}; INSERT INTO old VALUES (1, NULL)", "value of note is missing"),
    (f"{OLD}; INSERT INTO old (id, nope) VALUES (1, 2)", "no column named nope"),
    (f"{OLD}; INSERT INTO old SELECT id, city FROM addresses", "cannot take a masked column"),
    (f"{OLD}; INSERT INTO old VALUES (1, (SELECT city FROM addresses))", "masked"),
    (f"{OLD}; INSERT INTO old VALUES (1, (SELECT name FROM meta))", "no table"),
    (
        f"{OLD}; INSERT INTO old VALUES (1, 'a'), (2, 1,200)",
        "one value for each of these columns: id, note",
    ),
    (f"{OLD}; INSERT INTO old VALUES (1, 'a'),", "one value for each"),
    (f"{OLD}; INSERT INTO old SELECT 1, 'a', 3", "one value for each"),
    (f"{OLD}; INSERT INTO old VALUES (1, 'a') LIMIT 0", "one value for each"),
    ("CREATE TEMPORARY TABLE old (id int) PARTITION BY HASH (id)", "cannot have this: PARTITION"),
    (f"{OLD}; UPDATE old SET id = 2 WHERE id = 1", "cannot be changed"),
    ("CREATE TEMPORARY TABLE old (id int CHECK (id > 0))", "cannot have this: id int CHECK"),
    ("CREATE TEMPORARY TABLE old (id serial)", "cannot have this: id serial"),
    ("CREATE TEMPORARY TABLE old (id int DEFAULT random())", "cannot have this"),
    ("CREATE TABLE old AS SELECT 1 AS id", "migration tool"),
]


@pytest.mark.parametrize(("script", "why"), REFUSED)
def test_what_is_refused(shared_database, engine_name, script, why):
    exposure = Exposure(mask=("addresses.city",), hide=("meta",))
    with pytest.raises(Refused, match=why):
        card(shared_database(engine_name, create_store).gate(exposure=exposure), f"{script}; {CLOSE}")  # fmt: skip


@pytest.mark.engines("postgresql")
def test_its_query_may_not_write(store):
    query = "WITH d AS (DELETE FROM items WHERE id = 1 RETURNING id) SELECT * FROM d"
    with pytest.raises(Refused, match="another change inside"):
        card(store.gate(), f"CREATE TEMP TABLE old AS {query}; {CLOSE}")


@pytest.mark.engines("postgresql")
def test_a_block_may_not_make_one(store):
    with pytest.raises(Refused, match="cannot be checked near: CREATE"):
        card(store.gate(), f"DO $$ BEGIN {CARTS}; DELETE FROM meta WHERE id = 1; END $$")


def test_its_creation_is_neither_read_nor_explained(store):
    gate = store.gate()
    for sql in (CARTS, f"EXPLAIN {CARTS}"):
        with pytest.raises(Refused):
            gate.read(sql)
    assert gate.accepts([CARTS, CLOSE]) and not gate.accepts([CLOSE])


@pytest.mark.engines("mysql")
def test_its_query_may_not_set_a_variable(store):
    script = "SET @n = 0; CREATE TEMPORARY TABLE old AS SELECT @n := @n + 1 AS id FROM items"
    with pytest.raises(Refused, match="another change inside"):
        card(store.gate(), f"{script}; {CLOSE}")


@pytest.mark.engines("postgresql", "mysql")
def test_a_text_that_is_too_long_is_refused_and_not_cut(store):
    with pytest.raises(Refused, match="too long"):
        card(store.gate(), f"{OLD}; INSERT INTO old VALUES (2, 'four'); {CLOSE}")


@pytest.mark.engines("postgresql")
def test_a_hidden_table_is_no_type(store):
    gate = store.gate(exposure=Exposure(hide=("meta",)))
    with pytest.raises(Refused, match='type "meta" does not exist'):
        card(gate, f"CREATE TEMP TABLE old (id int, m meta); {CLOSE}")


@pytest.mark.engines("sqlite", "postgresql")
def test_a_collation_that_would_be_lost_is_refused(store):
    with pytest.raises(Refused, match="cannot have this: id text COLLATE"):
        card(store.gate(), f"CREATE TEMP TABLE old (id text COLLATE nocase); {CLOSE}")
