"""For generated schemas and changes: nothing unseen is committed, and an undo tells the truth.

`ORDERGATE_TEST_SEEDS=500` tries that many schemas on each engine.
"""

import os
from collections import Counter

import pytest

from tests.support.generated_schemas import Schema
from tests.support.snapshot_oracle import Oracle

QUICK_SEEDS = {"sqlite": 16, "postgresql": 4, "mysql": 4}
# Seeds beyond the quick ones that once found a fault.
FOUND = {
    "sqlite": [2117, 3004, 4065, 5032, 5060, 5307],
    "postgresql": [3003, 3083, 4041],
    "mysql": [3056, 3067, 4012, 4036],
}
CHANGES = 6  # to each schema


@pytest.mark.engines(*QUICK_SEEDS)
def test_every_difference_is_on_the_card_and_an_undo_restores(fresh_database, engine_name):
    outcomes = Counter()
    count = int(os.environ.get("ORDERGATE_TEST_SEEDS", QUICK_SEEDS[engine_name]))
    for seed in (*range(count), *FOUND[engine_name]):
        schema = Schema(engine_name, seed)
        with fresh_database(engine_name) as database:
            oracle = Oracle(database, schema)
            for _change in range(CHANGES):
                statements = schema.change()
                try:
                    outcomes[oracle.judge(statements, rehearse=schema.random.random() < 0.25)] += 1
                except Exception as error:
                    error.add_note("\n".join([f"Seed {seed}:", *schema.sql, *statements]))
                    raise
    assert outcomes["undone"] > 0.85 * (outcomes.total() - outcomes["invalid"]), outcomes
    assert outcomes["invalid"] < 0.25 * outcomes.total(), outcomes
