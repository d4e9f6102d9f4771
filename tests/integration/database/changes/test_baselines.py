"""What a meter keeps from earlier transactions must not bend what it finds in the next."""

import pytest

from bot.database.changes.formats import load_images
from bot.database.errors import Drifted, Failed
from tests.support.writing import apply

pytestmark = pytest.mark.engines("sqlite", "postgresql", "mysql")


@pytest.fixture
def logged(database):
    database.run(
        "CREATE TABLE items (id int PRIMARY KEY, n int)",
        "CREATE TABLE history (n int CHECK (n < 100))",
        "INSERT INTO items VALUES (1, 1), (2, 2), (3, 3)",
    )
    database.add_trigger("AFTER UPDATE", "items", "INSERT INTO history VALUES (NEW.n)")
    return database


def measured(gate, sql):
    effects = load_images(apply(gate, gate.preview([sql])).images).side_effects
    return [(effect.table.name, effect.count) for effect in effects]


def test_counts_are_exact_after_commits_rollbacks_and_a_failed_write(logged):
    gate, step = logged.gate(), "UPDATE items SET n = n + 1 WHERE id < 3"
    assert measured(gate, step) == [("history", 2)]
    assert measured(gate, step) == [("history", 2)]
    gate.rehearse(gate.preview([step]).plan)
    assert measured(gate, step) == [("history", 2)]
    with pytest.raises(Failed):  # at its last row
        measured(gate, "UPDATE items SET n = id * 40 WHERE id > 0")
    assert measured(gate, step) == [("history", 2)]


@pytest.mark.engines("postgresql")
def test_a_trigger_that_now_finds_a_newer_table_of_the_same_name(logged):
    gate = logged.gate()
    preview = gate.preview(["UPDATE items SET n = 9 WHERE id = 1"])
    logged.run("CREATE SCHEMA postgres", "CREATE TABLE postgres.history (n int)")  # "$user"
    with pytest.raises(Drifted, match="Triggers do more"):
        apply(gate, preview)
    assert logged.rows("SELECT n FROM items WHERE id = 1") == [(1,)]
