"""For generated rows and statements: the card equals what happens, and an undo takes it back."""

from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from bot.database.errors import Refused
from tests.support.writing import apply, as_the_card_says, counted_rows, undo

numbers = st.sampled_from(["NULL", "0", "1", "2", "-3"])
texts = st.sampled_from(["NULL", "''", "'a'", "'A '", "'o''k'", "'50%'", "'王'", "'7'"])
money = st.sampled_from(["NULL", "0", "1.25", "-0.5", "100"])
rows = st.lists(st.tuples(numbers, texts, money), min_size=1, max_size=5)
tables = st.sampled_from(["parent", "child", "heap"])
conditions = st.sampled_from(
    [
        "n IS NULL",
        "n > 0 OR s = 'a'",
        "id <> 2",
        "id > 0",
        "s LIKE '%a%' OR d IS NOT NULL",
        "id IN (SELECT id FROM other WHERE id < 3)",
    ]
)
assignments = st.lists(
    st.one_of(
        st.tuples(st.just("n"), numbers | st.sampled_from(["n + 1", "id * 2", "'4'"])),
        st.tuples(st.just("s"), texts | st.sampled_from(["upper(s)", "n", "coalesce(s, 'x')"])),
        st.tuples(st.just("d"), money | st.sampled_from(["d / 3", "d * n", "n"])),
        st.tuples(st.just("id"), st.just("id + 10")),
    ),
    min_size=1,
    unique_by=lambda pair: pair[0],
).map(lambda pairs: ", ".join(map(" = ".join, pairs)))


def listed(values, first):
    return ", ".join(f"({n}, {', '.join(row)})" for n, row in enumerate(values, first))


statements = st.one_of(
    st.builds("UPDATE {} SET {} WHERE {}".format, tables, assignments, conditions),
    st.builds("DELETE FROM {} WHERE {}".format, tables, conditions),
    st.builds(
        "INSERT INTO {} (id, n, s, d) VALUES {}".format, tables, rows.map(lambda r: listed(r, 30))
    ),
    st.builds("INSERT INTO heap SELECT id, n, s, d FROM {} WHERE {}".format, tables, conditions),
)


def test_card_is_the_difference_and_undo_restores(database):
    columns = "n int, s varchar(9), d decimal(9,2)"
    database.run(
        f"CREATE TABLE parent (id int PRIMARY KEY, {columns})",
        f"CREATE TABLE child (id int PRIMARY KEY, {columns}, up int,"
        " FOREIGN KEY (up) REFERENCES parent(id) ON DELETE CASCADE ON UPDATE CASCADE)",
        f"CREATE TABLE heap (id int, {columns})",
        "CREATE TABLE other (id int PRIMARY KEY)",
        "INSERT INTO other VALUES (1), (2), (3)",
    )
    gate = database.gate()

    @settings(
        max_examples=60,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(rows, statements)
    def check(values, sql):
        database.run(
            *(f"DELETE FROM {table}" for table in ("child", "parent", "heap")),
            f"INSERT INTO parent VALUES {listed(values, 1)}",
            "INSERT INTO child SELECT id, n, s, d, id FROM parent",
            "INSERT INTO heap SELECT * FROM parent UNION ALL SELECT * FROM parent WHERE id < 3",
        )
        before = database.snapshot()
        try:
            preview = gate.preview([sql])
        except Refused as refusal:
            assume("matches none" not in str(refusal))
            raise
        receipt = apply(gate, preview)
        assert as_the_card_says(gate, before, preview.summary) == counted_rows(database.snapshot())
        undo(gate, receipt)
        assert database.snapshot() == before

    check()
