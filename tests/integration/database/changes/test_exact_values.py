"""Values that their plain text does not carry back. An undo restores them byte for byte."""

import json
from contextlib import closing

import pytest
from sqlalchemy import make_url

from bot.database.errors import Refused
from bot.database.gate import Gate
from tests.support.writing import apply, undo

KEYS = pytest.mark.parametrize("key", ["PRIMARY KEY", ""])


def restored(database, sql, check, gate=None):
    """Applies, undoes, redoes and undoes again, comparing the rows of `check` each time."""

    def state():
        return sorted(map(repr, database.rows(check)))

    gate, before = gate or database.gate(), state()
    preview = gate.preview([sql])
    assert not any("undo" in warning for warning in preview.summary.warnings)
    receipt = apply(gate, preview)
    after = state()
    assert after != before
    for expected in (before, after, before):
        receipt = undo(gate, receipt)
        assert state() == expected
    return preview


@pytest.mark.engines("mysql")
@KEYS
@pytest.mark.parametrize(
    ("kind", "charset", "data"),
    [
        ("varchar(3)", "big5", "A2CCA3E1F9DD"),
        ("text", "big5", "A2CCA3E1F9DD"),
        ("char(4)", "sjis", "5C815F8740"),
        ("varchar(9)", "cp932", "8790ED40FA5C"),
        ("varchar(9)", "gbk", "A140AAA1"),
        ("varchar(9)", "ujis", "5CA1C08FA2B7"),
        ("varchar(9)", "cp1251", "4198"),
        ("text", "latin1", bytes(range(256)).hex()),
    ],
    ids=lambda value: value[:12],
)
def test_text_in_a_legacy_character_set(database, key, kind, charset, data):
    database.run(
        f"CREATE TABLE t (id int {key}, b {kind} CHARSET {charset}, c {kind} CHARSET {charset})",
        f"INSERT INTO t (id, b) VALUES (1, _{charset} 0x{data}), (2, 'ok'), (3, NULL), (4, '')",
    )
    for sql in (
        "DELETE FROM t WHERE id < 4",
        "UPDATE t SET b = 'x' WHERE id < 4",
        *["UPDATE t SET c = b WHERE id < 4"] * (charset != "cp1251"),  # MySQL's preview refuses it
        "UPDATE t SET id = 9 WHERE id = 2",
    ):
        preview = restored(database, sql, "SELECT id, hex(b), hex(c) FROM t")
        assert data not in repr(preview.summary.effects)


@pytest.mark.engines("mysql")
def test_legacy_keys_that_unicode_takes_for_one(database):
    database.run(
        "CREATE TABLE t (k varchar(2) CHARSET cp932 COLLATE cp932_bin PRIMARY KEY, n int)",
        "INSERT INTO t VALUES (_cp932 0x8790, 1), (_cp932 0x81E0, 2)",
    )
    for sql in ("DELETE FROM t WHERE n = 1", "UPDATE t SET n = n + 5 WHERE n > 0"):
        restored(database, sql, "SELECT hex(k), n FROM t")


@pytest.mark.engines("mysql")
def test_ordinary_legacy_text_is_stored_as_its_plain_text(database):
    database.run(
        "CREATE TABLE t (id int PRIMARY KEY, b varchar(2) CHARSET big5)",
        "INSERT INTO t VALUES (1, '訂單')",
    )
    plan = json.loads(database.gate().preview(["DELETE FROM t WHERE id = 1"]).plan)
    assert plan["steps"][0]["deltas"][0]["before"]["values"] == [1, "訂單"]
    with pytest.raises(Refused, match="too long"):
        database.gate().preview(["UPDATE t SET b = '訂單號' WHERE id = 1"])


@pytest.mark.engines("mysql")
def test_half_a_surrogate_pair_is_refused(database):
    database.run(
        "CREATE TABLE t (id int PRIMARY KEY, b varchar(2) CHARSET ucs2)",
        "INSERT INTO t VALUES (1, _ucs2 0xD800), (2, 'a')",
    )
    gate = database.gate()
    with pytest.raises(Refused, match="not valid Unicode"):
        gate.preview(["DELETE FROM t WHERE id > 0"])
    restored(database, "DELETE FROM t WHERE id = 2", "SELECT id, hex(b) FROM t", gate)


@pytest.mark.engines("mysql")
@pytest.mark.parametrize("key", [", PRIMARY KEY (id)", ", PRIMARY KEY (id, d, z)", ""])
def test_values_left_by_a_lax_mode(database, key):
    database.run(
        "SET sql_mode = 'ALLOW_INVALID_DATES'",
        "CREATE TABLE t (id int, e enum('a', 'b'), blank enum('a', ''), d date, z datetime(3),"
        f" s timestamp NULL, y year, f double{key})",
        "INSERT INTO t VALUES (1, 'zzz', 'zzz', '2021-02-30', 0, 0, 0, -0e0),"
        " (2, 'a', '', '2021-00-00', '2021-04-31 10:00:00.5', NULL, NULL, 1),"
        " (3, NULL, NULL, '2021-01-01', '2021-01-01', '2021-01-01', 2021, 1)",
    )
    gate = database.gate()
    check = "SELECT id, e + 0, blank + 0, concat(d), concat(z), concat(s), y, concat(f) FROM t"
    for sql in (
        "DELETE FROM t WHERE id > 0",
        "UPDATE t SET e = 'b', blank = '', d = '2022-02-02', z = '2022-02-02' WHERE id > 0",
        "UPDATE t SET s = '2022-02-02', f = 5 WHERE id > 0",
    ):
        restored(database, sql, check, gate)
    with pytest.raises(Refused):  # the mode is strict again
        gate.preview(["UPDATE t SET d = '2021-02-30' WHERE id = 3"])


@pytest.mark.engines("mysql")
def test_odd_values_in_one_of_two_identical_rows(database):
    database.run(
        "SET sql_mode = 'ALLOW_INVALID_DATES'",
        "CREATE TABLE t (e enum('a'), d date, b varchar(3) CHARSET big5)",
        "INSERT INTO t VALUES ('zzz', '2021-02-30', _big5 0xA3E1), ('a', '2022-02-02', 'x')",
    )
    sql = "UPDATE t SET e = 'a', d = '2022-02-02', b = 'x' WHERE e = 0"
    restored(database, sql, "SELECT e + 0, concat(d), hex(b) FROM t")


@pytest.mark.engines("sqlite")
@KEYS
def test_text_that_is_not_utf8(database, key):
    database.run(
        f"CREATE TABLE t (k TEXT {key}, v, n INT)",
        "WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 700)"
        " INSERT INTO t SELECT n, 'fine', n FROM s",
        "INSERT INTO t VALUES (CAST(x'ff41' AS TEXT), CAST(x'636166e9' AS TEXT), 701),"
        " ('blob', x'636166e9', 702), ('mark', char(0, 1114111) || 'ff', 703)",
    )
    check = "SELECT hex(k), typeof(k), hex(v), typeof(v), n FROM t"
    for sql in (
        "DELETE FROM t WHERE n > 0",
        "UPDATE t SET v = 'x' WHERE n > 0",
        "UPDATE t SET v = k WHERE n > 700",
        "INSERT INTO t SELECT k || '2', v, 0 FROM t WHERE n > 700",
    ):
        restored(database, sql, check)
    (effect,) = database.gate().preview(["DELETE FROM t WHERE n = 701"]).summary.effects
    assert effect.sample[0].before == ("\\xffA", "caf\\xe9", 701)


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM t WHERE v IS NOT NULL",
        "DELETE FROM t WHERE typeof(v) = 'real'",
        "UPDATE t SET v = 5 WHERE typeof(v) = 'real'",
        "UPDATE t SET v = 2.0 WHERE v = 7",
        "INSERT INTO t VALUES (2.0), (-0.0)",
    ],
)
def test_numbers_that_are_equal_but_not_the_same(database, sql):
    database.run(
        "CREATE TABLE t (v)",
        "INSERT INTO t VALUES (7), (0), (0.0), (-0.0), (1), (1.0), (2), (9e999), (5e-324)",
    )
    restored(database, sql, "SELECT v FROM t")


@pytest.mark.engines("postgresql")
@KEYS
@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("bpchar", "'a  '"),
        ("float8", "'-0'"),
        ("numeric", "1.500"),
        ("int[]", "'[0:1]={1,NULL}'"),
        ("json", """'{"a": 1,  "a": 2}'"""),
        ("interval", "'-1 mon +2 days -00:00:01'"),
        ("money", "'-92233720368547758.08'"),
        ("timestamptz", "'0044-03-15 12:00 BC'"),
        ("xml", "'<?xml version=\"1.0\"?><a />'"),
        ('"char"', '(-1)::"char"'),
    ],
)
def test_postgresql_types(database, key, kind, value):
    database.run(f"CREATE TABLE t (id int {key}, v {kind})", f"INSERT INTO t VALUES (1, {value})")
    for sql in ("DELETE FROM t WHERE id = 1", "UPDATE t SET v = NULL WHERE id = 1"):
        restored(database, sql, "SELECT record_send(t) FROM t")


@pytest.mark.engines("postgresql")
def test_formats_that_differ_between_logins_and_over_time(database):
    url = make_url(database.url)
    database.run(
        "CREATE TABLE t (id int PRIMARY KEY, v interval, m money)",
        "INSERT INTO t VALUES (1, '-1 day -02:03:04', 1234.5)",
    )
    before = database.rows("SELECT record_send(t) FROM t")
    standard = url.update_query_dict({"options": "-c IntervalStyle=sql_standard"})
    with closing(Gate(standard.render_as_string(), database.url)) as gate:
        receipt = apply(gate, gate.preview(["DELETE FROM t WHERE id = 1"]))
    undo(database.gate(), receipt)
    assert database.rows("SELECT record_send(t) FROM t") == before


@pytest.mark.engines("postgresql")
def test_images_that_hold_only_a_time_zone(shop):
    gate, before = shop.gate(), shop.snapshot()
    images = json.loads(apply(gate, gate.preview(["DELETE FROM orders WHERE id = 1002"])).images)
    images["zone"] = images["zone"].partition("\n")[0]
    apply(gate, gate.preview_undo(json.dumps(images).encode()))
    assert shop.snapshot() == before
