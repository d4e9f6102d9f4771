"""Values that MySQL and MariaDB hold, but would not take back as the text that they print.

Text that does not survive a trip through Unicode has its bytes, in hex, after `MARK`. An invalid
date or enum keeps its text, and is read back under a `sql_mode` that allows it.
"""

from collections.abc import Sequence
from datetime import date
from enum import IntEnum
from operator import itemgetter

from bot.database.frame import Values
from bot.database.schema import Column

MARK = "\U0010ffff"  # no character set that needs it has this character
_MARK_BYTES = f"x'{MARK.encode().hex()}'"
_MARK_TEXT = f"_utf8mb4 {_MARK_BYTES}"
# Each value in these has a Unicode text of its own.
_LOSSLESS = ("utf8", "utf16", "utf32", "ucs2", "latin1_", "gb18030", "binary")
_DATE_MODES = ("TRADITIONAL", "NO_ZERO_DATE", "NO_ZERO_IN_DATE")
_STRICT_MODES = ("STRICT_ALL_TABLES", "STRICT_TRANS_TABLES")


class Leniency(IntEnum):
    """How much of the `sql_mode` must give way for a value to be read back."""

    NONE = 0
    DATES = 1
    ALL = 2


def charset_of(column: Column) -> str:
    return (column.collation or "").partition("_")[0]


def is_legacy_text(column: Column) -> bool:
    """Whether the column holds text that Unicode may not carry back, such as Big5 or cp932."""
    return not (column.collation or "binary").startswith(_LOSSLESS) and not column.choices


def has_two_blanks(column: Column) -> bool:
    """Whether an enum prints one of its members as it prints its invalid value."""
    return "" in column.choices and column.type.startswith("enum")


def exact_text(column: Column, sql: str) -> str:
    """Returns SQL for the exact form of legacy text."""
    text = f"CONVERT({sql} USING utf8mb4)"
    same = f"CAST(CONVERT({text} USING {charset_of(column)}) AS BINARY) = CAST({sql} AS BINARY)"
    return f"IF({same}, {text}, CONCAT({text}, {_MARK_TEXT}, HEX({sql})))"


def exact_enum(sql: str) -> str:
    """Returns SQL for the exact form of an enum that `has_two_blanks`."""
    return f"IF({sql} = '' AND {sql} + 0 = 0, {_MARK_TEXT}, CONVERT({sql} USING utf8mb4))"


def read_text(column: Column, sql: str) -> str:
    """Returns SQL that converts the exact form of legacy text, marked or not, back."""
    charset, raw = charset_of(column), f"CAST({sql} AS BINARY)"  # a collation may not see the mark
    # MariaDB takes UNHEX of a LONGTEXT for an empty string when it sizes a temporary table.
    held = f"UNHEX(LEFT(SUBSTRING_INDEX({raw}, {_MARK_BYTES}, -1), 1000000000))"
    return (
        f"IF(LOCATE({_MARK_BYTES}, {raw}), CONVERT({held} USING {charset}),"
        f" CONVERT({sql} USING {charset}))"
    )


def leniency_for(columns: Sequence[Column], rows: Sequence[Values]) -> Leniency:
    """Returns the least leniency under which all these rows are read back as they are."""
    return max(_leniency(column, place, rows) for place, column in enumerate(columns))


def lenient_mode(mode: str, leniency: Leniency) -> str:
    """Returns a `sql_mode` less the parts that would refuse or alter odd values."""
    dropped = _DATE_MODES + (_STRICT_MODES if leniency is Leniency.ALL else ())
    kept = (part for part in mode.split(",") if part and part not in dropped)
    return ",".join([*kept, "ALLOW_INVALID_DATES"])


def _leniency(column: Column, place: int, rows: Sequence[Values]) -> Leniency:
    values = map(itemgetter(place), rows)
    if column.type.startswith("enum"):
        invalid = MARK if has_two_blanks(column) else ""
        return Leniency.ALL if invalid in values else Leniency.NONE
    if is_legacy_text(column):
        return Leniency.ALL if MARK in "".join(filter(None, values)) else Leniency.NONE
    if column.type.startswith(("date", "timestamp")):
        days = set(map(itemgetter(slice(10)), filter(None, values)))
        return Leniency.NONE if all(map(_is_day, days)) else Leniency.DATES
    return Leniency.NONE


def _is_day(text: str) -> bool:
    try:
        date.fromisoformat(text)
    except ValueError:
        return False
    return True
