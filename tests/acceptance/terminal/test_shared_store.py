"""Several terminals, or several databases, on one store."""

import pytest
from sqlalchemy import make_url

from tests.support.command import Command, read_until

LOG = "CREATE TABLE log (line TEXT); INSERT INTO log VALUES ('a'), ('b')"
DELETE = "DELETE FROM log WHERE line = 'a'"


@pytest.fixture
def command(tmp_path):
    return Command(tmp_path)


def test_two_terminals_undo_a_change_once(command):
    command.database(LOG)
    command.chat(DELETE, "y")
    with command.start("chat") as first, command.start("chat") as second:
        for terminal in (first, second):
            print("undo 1", file=terminal.stdin, flush=True)
            read_until(terminal.stdout.fileno(), "[y/n]")
        for terminal in (first, second):
            print("y", file=terminal.stdin, flush=True)
        printed = first.communicate(timeout=60)[0] + second.communicate(timeout=60)[0]
    assert (printed.count("Applied ·"), printed.count("already been undone")) == (1, 1)
    assert command.sql("SELECT line FROM log ORDER BY line") == [("a",), ("b",)]


def test_a_change_of_another_database_is_not_downloaded(command):
    command.database(LOG)
    command.chat(DELETE, "y")
    del command.env["ORDERGATE_DATABASE_URL"]
    assert "previewed on another database" in command.chat("download 1")
    assert list(command.folder.glob("*.csv")) == []


@pytest.mark.engines("postgresql")
def test_two_projects_behind_one_pooler_are_two_databases(command, shop):
    def connect_as(user):
        """With `hostaddr`, the driver goes to the test's own server and never looks the host up."""
        shop.run(f"CREATE ROLE \"{user}\" LOGIN SUPERUSER PASSWORD 'secret'")
        own = make_url(shop.url)
        url = own.set(username=user, password="secret", host="aws-0.pooler.supabase.com")
        url = url.update_query_dict({"hostaddr": "127.0.0.1"})
        command.env["ORDERGATE_DATABASE_URL"] = url.render_as_string(hide_password=False)

    connect_as("postgres.first")
    assert "Applied" in command.chat("DELETE FROM page_views WHERE hits = 9", "y")
    connect_as("postgres.second")
    assert "previewed on another database" in command.chat("undo 1")
    connect_as("ordergate.first")
    assert "Applied" in command.chat("undo 1", "y")


def test_restored_creates_no_store(command):
    assert "There is no store" in command.run("restored", status=1).stderr
    assert not (command.data / "state.db").exists()
