"""Rules follow partitions and inheritance, in both directions."""

from contextlib import closing

import pytest

from bot.database.errors import Refused
from bot.settings.policy_file import fit_to_database, parse_policy

pytestmark = pytest.mark.engines("postgresql")

FAMILIES = {
    "partitions": (
        "CREATE TABLE sales (id int PRIMARY KEY) PARTITION BY RANGE (id)",
        "CREATE TABLE old PARTITION OF sales FOR VALUES FROM (0) TO (10) PARTITION BY RANGE (id)",
        "CREATE TABLE oldest PARTITION OF old FOR VALUES FROM (0) TO (10)",
        "CREATE TABLE fresh PARTITION OF sales FOR VALUES FROM (10) TO (20)",
    ),
    "inheritance": (
        "CREATE TABLE sales (id int PRIMARY KEY)",
        "CREATE TABLE old () INHERITS (sales)",
        "CREATE TABLE oldest () INHERITS (old)",
        "CREATE TABLE fresh () INHERITS (sales)",
    ),
}


@pytest.fixture(params=FAMILIES)
def approvals(request, database):
    """Gives the approvals that a delete needs under a rule, or None if it is denied."""
    database.run(*FAMILIES[request.param])
    database.run("INSERT INTO oldest VALUES (1)", "INSERT INTO fresh VALUES (11)")

    def needed(table, rule, delete):
        policy = parse_policy(f'[[rule]]\ntables = ["{table}"]\n{rule}')
        policy = fit_to_database(policy, gate.resolve)
        summary = gate.preview([f"DELETE FROM {delete}"]).summary
        try:
            return policy.requirement(summary).approvals
        except Refused:
            return None

    with closing(database.gate()) as gate:
        yield needed


def test_a_strict_rule_holds_above_and_below_but_not_beside(approvals):
    assert approvals("sales", "deny = true", "oldest WHERE id = 1") is None
    assert approvals("oldest", "deny = true", "sales WHERE id = 1") is None
    assert approvals("old", "approvals = 2", "sales WHERE id = 1") == 2
    assert approvals("old", "deny = true", "fresh WHERE id = 11") == 1


def test_an_automatic_rule_holds_only_below(approvals):
    automatic = "approvals = 0\nmax_rows = 5"
    assert approvals("sales", automatic, "oldest WHERE id = 1") == 0
    assert approvals("oldest", automatic, "sales WHERE id = 11") == 1
