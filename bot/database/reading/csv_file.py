"""Writes CSV that Excel opens as UTF-8 and never runs as formulas.

NULL is an empty field and an empty text is `""`, which the csv module cannot tell apart before
Python 3.12. Values are converted a column at a time, since most columns need no per-cell checks.
"""

import math
import re
from collections.abc import Sequence
from typing import Any, TextIO

from bot.database.dialects.interface.driver import Batch
from bot.database.values import cell

_SIGNS = "=+\\-@＝＋－＠"
_FORMULA = re.compile(rf"[\t\r\n]|\s*[{_SIGNS}]")
_NEGATIVE = re.compile(r"-[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")
# Excel splits at semicolons in many countries, so text after one could start a cell.
_SEPARATORS = '",;\t\r\n'
_SEPARATOR = re.compile(f"[{_SEPARATORS}]")
# Finds a cell that is empty or may be a formula, in a column's cells joined by NULs.
_ODD_START = re.compile(rf"\0[\0\s{_SIGNS}]")


class CsvFile:
    """Writes a byte order mark and a header, then rows in batches."""

    def __init__(self, out: TextIO, header: Sequence[str]) -> None:
        self._out = out
        out.write("\ufeff")
        self.write([header])

    def write(self, rows: Batch) -> None:
        if rows:
            self.write_columns(list(zip(*rows, strict=True)))

    def write_columns(self, columns: Batch) -> None:
        fields = zip(*map(_column, columns), strict=True)
        self._out.write("\r\n".join(map(",".join, fields)) + "\r\n")


def _column(values: Sequence[Any]) -> Sequence[str]:
    """Converts one column's values to CSV fields."""
    kinds = set(map(type, values))
    if type(None) in kinds:
        present = iter(_column([value for value in values if value is not None]))
        return ["" if value is None else next(present) for value in values]
    if kinds <= {int, float} and (float not in kinds or -math.inf not in values):
        return list(map(repr, values))
    texts = values if kinds == {str} else [str(cell(value)) for value in values]
    joined = "\0" + "\0".join(texts) + "\0"
    if _ODD_START.search(joined):
        return list(map(_field, texts))
    if any(separator in joined for separator in _SEPARATORS):
        return [_quoted(text) if _SEPARATOR.search(text) else text for text in texts]
    return texts


def _field(text: str) -> str:
    """Quotes a text if needed, and prefixes an apostrophe to one that looks like a formula."""
    if _FORMULA.match(text) and not _NEGATIVE.fullmatch(text):
        text = "'" + text
    return _quoted(text) if not text or _SEPARATOR.search(text) else text


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
