"""Wraps a query so that the server sends no row, and no chunk of rows, that is too large.

libpq holds a whole chunk before we see any of it, and counts chunks in rows. So the server measures
each row. It withholds one that is over the limit, and follows a large one with empty filler rows,
which end the chunk early. An added last column tells the three kinds apart.
"""

from collections.abc import Iterator
from typing import Any

from psycopg import postgres

from bot.database.dialects.interface.driver import Batch
from bot.database.dialects.interface.sizes import row_too_large

CHUNK_ROWS = 100
_BYTES_PER_FILLER = 50_000
_TOO_LARGE = -1  # in the last column; a real row has 0, and a filler more
_STRINGS = {postgres.types[name].oid for name in ("text", "varchar", "bpchar")}
_BYTEA, _NUMERIC = (postgres.types[name].oid for name in ("bytea", "numeric"))
_SMALL_ROW = 10_000  # characters


def guarded(sql: str, description: Any, row_bytes: int) -> str | None:
    """Returns the wrapped query, or None if the described columns are all of a small size."""
    if not (lengths := list(_lengths(description))):
        return None
    # In groups, since an expression may nest only so deep.
    size = " + ".join(f"({' + '.join(lengths[n : n + 50])})" for n in range(0, len(lengths), 50))
    names = [f"c{n}" for n in range(description.nfields)]
    fillers = f"least(og_size / {_BYTES_PER_FILLER}, {CHUNK_ROWS})"
    kinds = (
        f"generate_series(CASE WHEN og_size > {row_bytes} THEN {_TOO_LARGE} ELSE 0 END, {fillers})"
    )
    real = f"og_kind = 0 AND og_size <= {row_bytes}"
    cells = ", ".join(f"CASE WHEN {real} THEN {name} END" for name in names)
    # OFFSET 0 keeps the planner from copying an expression to each place that uses it.
    rows = f"(SELECT * FROM (\n{sql}\n) og_query OFFSET 0) og_rows({', '.join(names)})"
    sized = f"(SELECT *, {size} AS og_size FROM {rows} OFFSET 0) og_sized"
    return f"SELECT {cells}, og_kind FROM (SELECT *, {kinds} AS og_kind FROM {sized}) og_kinds"


def real_rows(batch: Batch, row_bytes: int) -> Batch:
    """Returns a guarded query's own rows, or refuses them if one was withheld."""
    rows = [row[:-1] for row in batch if not row[-1]]
    if len(rows) < len(batch) and any(row[-1] == _TOO_LARGE for row in batch):
        raise row_too_large(row_bytes)
    return rows


def _lengths(description: Any) -> Iterator[str]:
    for at in range(description.nfields):
        kind = description.ftype(at)
        # The modifier has a string's length in characters, and a number's digits in its upper half.
        declared = description.fmod(at) >> 16 * (kind == _NUMERIC)
        sized = declared > 0 and (kind in _STRINGS or kind == _NUMERIC)
        if description.fsize(at) < 0 and not (
            sized and declared * description.nfields < _SMALL_ROW
        ):
            value = f"c{at}" if kind in _STRINGS or kind == _BYTEA else f"c{at}::text"
            yield f"coalesce(octet_length({value}), 0)::int8" + " * 2" * (kind == _BYTEA)
