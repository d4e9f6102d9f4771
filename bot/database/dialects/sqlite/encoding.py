"""Value encoding on SQLite, whose own values (integer, real, text, blob) are already exact."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from itertools import chain
from typing import Any

from bot.database.dialects.interface.encoding import Encoding, as_json
from bot.database.dialects.sqlite.raw_text import MARK, raw_bytes
from bot.database.frame import Values
from bot.database.schema import Column

_NULL = type(None)
# The Python types that each affinity stores unchanged.
_KEPT: dict[str, set[type]] = {
    "TEXT": {str, bytes, _NULL},
    "REAL": {float, bytes, _NULL},
    "NUMERIC": {int, bytes, _NULL},
}


class SQLiteEncoding(Encoding):
    """Leaves values as they are, apart from applying a column's affinity."""

    def exact(self, column: Column, sql: str) -> str:
        return sql

    def assigned(self, column: Column, sql: str) -> str:
        return f"({sql})"

    def length(self, column: Column, sql: str) -> str:
        return f"length(CAST({sql} AS BLOB))"

    def conform(self, column: Column, values: list[Any]) -> list[Any]:
        """Applies the column's affinity, using a table in memory since no CAST does the same."""
        kind = affinity(column.type)
        odd = set(map(type, values)) - _KEPT[kind] if kind else None
        if not odd:
            return values
        if odd == {float} and kind == "NUMERIC":
            return [int(v) if type(v) is float and _is_whole(v) else v for v in values]
        # 1 and 1.0 are one key to Python, but two texts to SQLite.
        typed = list(zip(values, map(type, values), strict=True))
        asked = list(dict.fromkeys(typed))
        with closing(sqlite3.connect(":memory:")) as scratch:
            scratch.execute(f"CREATE TABLE t (v {kind})")
            scratch.executemany("INSERT INTO t VALUES (?)", (pair[:1] for pair in asked))
            answers = chain.from_iterable(scratch.execute("SELECT v FROM t ORDER BY rowid"))
            stored = dict(zip(asked, answers, strict=True))
        return list(map(stored.__getitem__, typed))

    def shown(self, column: Column, value: Any) -> object:
        return value.rpartition(MARK)[0] if raw_bytes(value) else value


def fits_json(rows: Sequence[Values]) -> bool:
    """Whether SQLite's JSON can carry the rows. It has no blobs, rounds reals and stops at NUL."""
    kinds = set(map(type, chain.from_iterable(rows)))
    return kinds <= {int, str, _NULL} and not (str in kinds and "\\u0000" in as_json(rows))


def _is_whole(value: float) -> bool:
    return value.is_integer() and abs(value) < 2**63 - 1024


def affinity(declared: str) -> str | None:
    """Returns a declared type's affinity. INTEGER counts as NUMERIC, which stores values alike."""
    declared = declared.upper()
    if "INT" in declared:
        return "NUMERIC"
    if any(word in declared for word in ("CHAR", "CLOB", "TEXT")):
        return "TEXT"
    if "BLOB" in declared or declared in ("", "ANY"):
        return None
    return "REAL" if any(word in declared for word in ("REAL", "FLOA", "DOUB")) else "NUMERIC"
