"""The shared statements, as far as reading and vetting decide them."""

import json

import pytest

from bot.database.effects import Action
from bot.database.errors import Refused
from tests.support.databases import CASES

LINES = (CASES / "statements.jsonl").read_text(encoding="utf-8").splitlines()
STATEMENTS = [json.loads(line) for line in LINES]


def expecting(*expected, but=None):
    chosen = [case for case in STATEMENTS if case["expect"] in expected and case["why"] != but]
    return lambda engine: [case for case in chosen if engine in case["engines"]]


@pytest.mark.cases("case", expecting("runs"))
def test_reads_run(shared_shop, case):
    assert len(shared_shop.gate().read(case["sql"]).rows) == case["rows"]


@pytest.mark.cases("case", expecting("refused"))
def test_unsafe_reads_are_refused(shared_shop, case):
    before = shared_shop.snapshot()
    with pytest.raises(Refused):
        shared_shop.gate().read(case["sql"])
    assert shared_shop.snapshot() == before


@pytest.mark.cases("case", expecting("card", "card-or-refused"))
def test_sound_writes_pass_vetting(shared_shop, case):
    assert shared_shop.gate().action_of(case["sql"]) == Action(case["tool"])


# Only the preview can tell that a statement matches no row.
@pytest.mark.cases("case", expecting("refused", but="matches no row"))
def test_unsound_writes_do_not(shared_shop, case):
    assert shared_shop.gate().action_of(case["sql"]) != Action(case["tool"])
