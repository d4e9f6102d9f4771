import json

import pytest

from bot.assistant.tools import results
from bot.database.values import Result, ResultColumn


@pytest.mark.parametrize(
    "cell", ["x" * 10_000, "\0" * 900, "⟦" * 900, "王" * 900, 10**600], ids=range(5)
)
@pytest.mark.parametrize(("height", "width"), [(1, 60), (200, 1), (50, 40), (2, 1_600)])
def test_any_result_fits_as_json_and_says_that_it_was_cut(cell, height, width):
    columns = tuple(ResultColumn(f"{'c' * 50}{n}") for n in range(width))
    text = results.dump(
        results.rows(Result("", columns, ((cell,) * width,) * height, False, 0, ()))
    )
    told = json.loads(text)
    assert len(text) <= 30_000
    assert (told["status"], told["truncated"]) == ("ok", True)
    assert {len(row) for row in told["rows"]} == {len(told["columns"])}
