"""Cascades on MySQL and MariaDB, where only the catalog can tell of them."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import pytest
from sqlalchemy import make_url

from bot.database.errors import Drifted, Refused
from bot.database.gate import Gate
from tests.support.databases import Database
from tests.support.writing import apply, counts

pytestmark = pytest.mark.engines("mysql")

DELETE = "DELETE FROM parents WHERE id = 1"
CASCADE = "FOREIGN KEY (parent) REFERENCES {}.parents (id) ON DELETE CASCADE ON UPDATE CASCADE"


@pytest.fixture
def family(database):
    database.name = make_url(database.url).database
    database.run(
        "CREATE TABLE parents (id int PRIMARY KEY, code int, note int, KEY (code))",
        "CREATE TABLE children (id int PRIMARY KEY, parent int)",
        "INSERT INTO parents VALUES (1, 1, 1), (2, 2, 2)",
        "INSERT INTO children VALUES (1, 1)",
    )
    return database


@pytest.fixture
def gate_with(family):
    """Makes a gate whose login has these grants, given a child table in another database."""
    other = f"{family.name}_other"
    family.run(
        f"CREATE DATABASE {other}",
        f"CREATE TABLE {other}.far (id int PRIMARY KEY, parent int, {CASCADE.format(family.name)})",
        f"INSERT INTO {other}.far VALUES (1, 1)",
        f"CREATE USER {other}",
    )
    with ExitStack() as stack:
        stack.callback(family.run, f"DROP DATABASE {other}")

        def gate(*grants):
            family.run(*(f"GRANT {grant} TO {other}" for grant in grants))
            url = make_url(family.url).set(username=other)
            return stack.enter_context(closing(Gate(str(url))))

        yield gate


def wait_for(database, sql):
    """Waits until a statement that starts like this is running."""
    running = f"SELECT 1 FROM information_schema.processlist WHERE info LIKE '{sql[:20]}%'"
    deadline = time.monotonic() + 30
    while not database.rows(running):
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextmanager
def meanwhile(database, sql, table):
    """Starts a statement on a table, and lets it end only after the block."""
    with (
        closing(Database("mysql", database.url)) as holder,
        closing(Database("mysql", database.url)) as runner,
        ThreadPoolExecutor(1) as thread,
    ):
        holder.run(f"LOCK TABLES {table} READ")
        ended = thread.submit(runner.run, sql)
        try:
            wait_for(database, sql)
            yield
        finally:
            holder.run("UNLOCK TABLES")
        ended.result()


@pytest.mark.parametrize("busy", [False, True])
def test_a_cascade_that_a_slow_alter_adds_after_the_preview(family, busy):
    gate = family.gate()
    family.run("CREATE TABLE other (id int PRIMARY KEY)", "INSERT INTO other VALUES (1)")
    with ExitStack() as stack:
        if busy:
            stack.enter_context(meanwhile(family, "UPDATE other SET id = 2", "other"))
        alter = f"ALTER TABLE children ADD {CASCADE.format(family.name)}"
        with meanwhile(family, alter, "children"):
            preview = gate.preview([DELETE])
        assert counts(preview) == {"parents": 1}
        with pytest.raises(Drifted, match="definition of parents") as drift:
            apply(gate, preview)
        assert family.rows("SELECT * FROM children") == [(1, 1)]
        fresh = gate.preview_again(preview.plan, drift.value.observed)
        assert counts(fresh) == {"parents": 1, "children": 1}
        apply(gate, fresh)


def test_a_child_in_another_database_is_refused(family, gate_with):
    gate = gate_with(f"ALL ON {family.name}.*", "REFERENCES ON *.*")
    assert not any("REFERENCES" in advice for advice in gate.grants())
    for sql in (DELETE, "UPDATE parents SET id = 9 WHERE id = 1"):
        with pytest.raises(Refused, match="would cascade"):
            gate.preview([sql])
    summary = gate.preview(["UPDATE parents SET code = 9 WHERE id = 1"]).summary
    assert not summary.warnings and not summary.unseen_effects


@pytest.mark.parametrize(
    ("sql", "warns"),
    [
        (DELETE, True),
        ("UPDATE parents SET code = 9 WHERE id = 1", True),
        ("UPDATE parents SET note = 9 WHERE id = 1", False),
        ("INSERT INTO parents VALUES (3, 3, 3)", False),
    ],
)
def test_grants_that_cannot_tell(family, gate_with, sql, warns):
    gate = gate_with(f"ALL ON {family.name}.*")
    assert any("REFERENCES ON *.*" in advice for advice in gate.grants())
    summary = gate.preview([sql]).summary
    assert summary.unseen_effects == warns
    assert ["other databases" in warning for warning in summary.warnings] == [True] * warns


def test_the_grant_that_can_tell_exposes_no_table(family, gate_with):
    gate = gate_with(f"SELECT ON {family.name}.parents", "REFERENCES ON *.*")
    assert gate.table_names() == ("parents",)
    assert gate.describe(["children"]) == []
