"""No answer comes from a table that row security has narrowed unnoticed."""

import io
import uuid
from contextlib import closing

import pytest
from sqlalchemy import make_url

from bot.database.config import Exposure
from bot.database.gate import Gate
from tests.support.statements import refusal

pytestmark = pytest.mark.engines("postgresql")


@pytest.fixture
def login(database):
    name = f"reader_{uuid.uuid4().hex}"
    database.run(
        f"CREATE ROLE {name} LOGIN",
        "CREATE TABLE tickets (id int PRIMARY KEY)",
        "CREATE TABLE notes (id int PRIMARY KEY)",
        "INSERT INTO tickets VALUES (1), (2)",
        "ALTER TABLE tickets ENABLE ROW LEVEL SECURITY",
        "CREATE POLICY first ON tickets USING (id = 1)",
        "CREATE VIEW whole AS SELECT * FROM tickets",
        "CREATE VIEW part AS SELECT * FROM tickets",
        f"ALTER VIEW part OWNER TO {name}",
        "CREATE FUNCTION n() RETURNS bigint STABLE RETURN (SELECT count(*) FROM tickets)",
        f"GRANT SELECT ON tickets, notes, whole TO {name}",
    )
    return name


@pytest.fixture
def gate(database, login):
    url = make_url(database.url).set(username=login).render_as_string(hide_password=False)
    with closing(Gate(url, database.url, exposure=Exposure(functions=("n",)))) as opened:
        yield opened


def test_a_filtered_table_is_refused_by_every_route(gate):
    reads = ["SELECT count(*) FROM tickets", "SELECT count(*) FROM part", "SELECT n()"]
    writes = ["DELETE FROM tickets WHERE id = 2", "INSERT INTO notes SELECT id FROM part"]
    reasons = [
        *(refusal(gate.read, sql) for sql in reads),
        *(refusal(gate.preview, [sql]) for sql in writes),
        refusal(lambda sql: gate.export(sql, io.StringIO()), reads[0]),
    ]
    assert all("BYPASSRLS" in reason and "`filtered`" in reason for reason in reasons)
    assert gate.read("SELECT count(*) FROM whole").rows == ((2,),)


def test_bypassrls_holds_at_once(database, login, gate):
    assert "tickets" in refusal(gate.read, "SELECT count(*) FROM tickets")
    database.run(f"ALTER ROLE {login} BYPASSRLS")
    assert gate.read("SELECT count(*) FROM tickets").rows == ((2,),)


@pytest.mark.parametrize(
    ("listed", "read"), [("tickets", "tickets"), ("tickets", "part"), ("part", "part")]
)
def test_the_policy_can_accept_the_filter(gate, listed, read):
    gate.expose(Exposure(filtered=(listed,)))
    assert gate.read(f"SELECT count(*) FROM {read}").rows == ((1,),)
