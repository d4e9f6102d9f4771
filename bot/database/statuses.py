"""Tells which columns hold a status or the like, and reads the values that they have.

A table may be huge and have no index on such a column, so only a bounded number of rows is read.
"""

import re
from collections import Counter
from dataclasses import dataclass

from bot.database.dialects.interface.writes import Writes
from bot.database.schema import Column, Table, columns_of, is_integer, key_of, unique_keys
from bot.database.secret_names import snake_case
from bot.database.secret_text import without_secrets

MOST_VALUES = 60  # a column with more is no list of states
_LONGEST_BYTES = 100
_NAME = re.compile(
    r"(status|(^|_)(state|stage|phase|type|kind|tier|level|priority|method|mode|channel|role"
    r"|visibility|currency))(_code)?$|狀態|状态|類型|类型"
)
_TEXT = re.compile(r"(?i)(n?(var)?char|bpchar|\w*text|string|$)[^\[]*$")


@dataclass(frozen=True)
class ValuesInUse:
    """The values that a status-like column has in some of its table's rows, or in all of them."""

    values: tuple[str, ...]  # the commonest first; a collation may merge spellings of one value
    rows: int  # at least so many were read
    whole: bool  # they are all the table's rows


def is_status_like(table: Table, column: Column) -> bool:
    """Whether a column holds one of a few words, by its name or type. A masked one never does."""
    if column.masked or column.named_by or (column.name,) in unique_keys(table):
        return False
    return bool(column.choices) or (is_plain_text(column) and has_status_name(column))


def is_plain_text(column: Column) -> bool:
    return bool(_TEXT.match(column.base_type or column.type))


def has_status_name(column: Column) -> bool:
    return bool(_NAME.search(snake_case(column.name)))


def values_in_use(writes: Writes, table: Table, column: Column, rows: int) -> ValuesInUse | None:
    """Reads a status-like column in at most `rows` rows. None if it has too many values."""
    encoding, parts = writes.encoding, sampled_rows(writes, table, column, rows)
    short = encoding.exact_if_short(column, writes.ref("t", column.name), _LONGEST_BYTES)
    counts: Counter[object] = Counter()
    read, least, is_all = 0, None, False
    for part in parts:
        grouped = f"(SELECT {short} AS v, og_key FROM {part} t) s GROUP BY v"
        items = "v, count(*), min(og_key), max(og_key)"
        found = writes.run(writes.query(items, grouped, MOST_VALUES + 1))[1]
        if len(found) > MOST_VALUES:
            return None
        counts.update({value: count for value, count, *_keys in found})
        keys = [key for row in found for key in row[2:] if isinstance(key, int)]
        if least is not None and keys and max(keys) >= least:  # the oldest rows reach the newest
            is_all = True
            break
        read, least = counts.total(), min(keys, default=None)
        if is_all := read < rows // len(parts):
            break
    shown = (encoding.shown(column, v) for v, _count in counts.most_common() if isinstance(v, str))
    values = tuple(v for v in shown if isinstance(v, str) and without_secrets(v) == v)
    return ValuesInUse(values, read, whole=is_all and not (table.filtered or table.inheritors))


def has_value(writes: Writes, table: Table, column: Column, value: str, rows: int) -> bool:
    """Whether a row that `values_in_use` reads has this very spelling, whatever the collation."""
    test = writes.duplicates_condition(table, (column.name,), [(value,)])
    return any(
        writes.run(writes.query("1 AS one", f"{part} t WHERE {test}", 1))[1]
        for part in sampled_rows(writes, table, column, rows)
    )


def sampled_rows(writes: Writes, table: Table, column: Column, rows: int) -> list[str]:
    """Returns subqueries for the newest and the oldest rows, or for any if no key tells which."""
    key = columns_of(table, key_of(table))
    item, name = writes.ref("", column.name), writes.name(table)
    if len(key) != 1 or not is_integer(key[0]):
        return [f"({writes.query(f'{item}, 0 AS og_key', name, rows)})"]
    number = writes.ref("", key[0].name)
    items, orders = f"{item}, {number} AS og_key", (f"{number} DESC", number)
    return [f"({writes.query(items, f'{name} ORDER BY {order}', rows // 2)})" for order in orders]
