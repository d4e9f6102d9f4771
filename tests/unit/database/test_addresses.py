"""Which URLs name the same database. Nothing here connects."""

import pymssql
import pytest
from sqlalchemy import make_url

from bot.database.config import Limits
from bot.database.dialects.postgresql.dialect import PostgreSQL
from bot.database.errors import Unavailable
from bot.database.gate import Gate


def address(url):
    return PostgreSQL(Limits()).address(make_url(f"postgresql://{url}"))


@pytest.mark.parametrize(
    "template",
    [
        "postgres.{}:p@aws-0-eu-west-1.pooler.supabase.com:6543/postgres",
        "aws-0-eu-west-1.pooler.supabase.com/postgres?user=postgres.{}",
        "u:p@aws-0-eu-west-1.pooler.supabase.com/postgres?options=reference%3D{}",
        "u:p@pg.neon.tech/shop?options=endpoint%3Dep-{}",
        "u:endpoint=ep-{};p@pg.neon.tech/shop",
        "u:p@free-tier.cockroachlabs.cloud/shop?options=-c%20a%3Db%20--cluster%3D{}",
        "role.{}:p@eu.pg.psdb.cloud/shop",
        "{}:p@aws.connect.psdb.cloud/shop",
        "{}.root:p@gateway01.tidbcloud.com/shop",
    ],
)
def test_tenants_of_one_proxy_differ(template):
    assert address(template.format("one")) != address(template.format("two"))


@pytest.mark.parametrize(
    ("url", "released"),
    [
        ("first.last:p@DB1/shop", "db1:5432/shop"),
        ("u:p@db1:6432/shop?options=-c%20search_path%3Dsales", "db1:6432/shop"),
        ("postgres:p@db.one.supabase.co/postgres", "db.one.supabase.co:5432/postgres"),
        ("u:p@ep-a.neon.tech/shop?options=endpoint%3Dep-a", "ep-a.neon.tech:5432/shop"),
    ],
)
def test_other_urls_keep_the_address_that_stored_changes_hold(url, released):
    assert address(url) == f"{PostgreSQL.name}://{released}"


@pytest.mark.parametrize(("option", "used"), [("", "require"), ("?encryption=strict", "strict")])
def test_sql_server_encrypts_everything_unless_the_url_chooses(monkeypatch, option, used):
    asked = {}

    def connect(**arguments):
        asked.update(arguments)
        raise pymssql.OperationalError(20009, b"no server")

    monkeypatch.setattr(pymssql, "connect", connect)
    with pytest.raises(Unavailable):
        Gate(f"mssql://ann:pw@localhost/shop{option}").check()
    assert asked["encryption"] == used
