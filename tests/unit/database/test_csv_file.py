import csv
import io
from datetime import datetime, timedelta
from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.database.reading.csv_file import CsvFile


def written(rows, header=("a",)):
    out = io.StringIO(newline="")
    CsvFile(out, header).write(rows)
    return out.getvalue()


def cells(values):
    return written([[value] for value in values]).split("\r\n")[1:-1]


def test_no_cell_or_header_becomes_a_formula():
    risky = ["=1+1", "+1", "-1+A1", "@SUM(A1)", " =1", "＝1", "-"]
    assert cells(risky) == ["'" + text for text in risky]
    assert cells(["\t=1", "a;=1"]) == ['"\'\t=1"', '"a;=1"']
    assert written([], ["=x", "字"]) == "\ufeff'=x,字\r\n"


def test_negative_numbers_stay_numbers():
    assert cells([-1, "-1.50", Decimal("-1E-8"), -1e-30]) == [
        "-1",
        "-1.50",
        "-0.00000001",
        "-1e-30",
    ]
    assert cells([float("-inf"), 1.5]) == ["'-inf", "1.5"]


def test_null_and_empty_differ():
    assert cells([None, "", "a"]) == ["", '""', "a"]
    assert cells([None]) == [""]


def test_driver_values():
    values = [True, b"\0", datetime(2026, 1, 2, 3), timedelta(hours=100, seconds=1)]
    assert cells(values) == ["true", "0x00", "2026-01-02 03:00:00", "100:00:01"]


@settings(derandomize=True)
@given(st.lists(st.tuples(*[st.text('a字,;"\r\n =-')] * 2), max_size=5))
def test_any_text_reads_back(rows):
    read = list(csv.reader(io.StringIO(written(rows, "ab"), newline="")))[1:]
    assert [tuple(text.removeprefix("'") for text in row) for row in read] == rows
    assert not any(text.lstrip().startswith(("=", "-")) for row in read for text in row)
