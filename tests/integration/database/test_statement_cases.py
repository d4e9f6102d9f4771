"""The shared statements, as far as reading and vetting decide them."""

import json

import pytest

from bot.database.effects import Action
from bot.database.errors import Refused
from tests.support.databases import CASES

LINES = (CASES / "statements.jsonl").read_text(encoding="utf-8").splitlines()
STATEMENTS = [json.loads(line) for line in LINES]


def cases(database, *expected):
    found = [c for c in STATEMENTS if database.engine in c["engines"] and c["expect"] in expected]
    return found or pytest.skip("no cases for this engine")


def test_reads_run(shop):
    gate = shop.gate()
    for case in cases(shop, "runs"):
        assert len(gate.read(case["sql"]).rows) == case["rows"], case["why"]


def test_unsafe_reads_are_refused(shop):
    gate, before = shop.gate(), shop.snapshot()
    for case in cases(shop, "refused"):
        with pytest.raises(Refused):
            gate.read(case["sql"])
    assert shop.snapshot() == before


def test_sound_writes_pass_vetting(shop):
    gate = shop.gate()
    for case in cases(shop, "card", "card-or-refused"):
        assert gate.action_of(case["sql"]) == Action(case["tool"]), case["why"]


def test_unsound_writes_do_not(shop):
    gate = shop.gate()
    for case in cases(shop, "refused"):
        if case["why"] != "matches no row":  # only the preview can tell
            assert gate.action_of(case["sql"]) != Action(case["tool"]), case["why"]
