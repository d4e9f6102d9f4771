"""Text that is not valid UTF-8, which SQLite stores as it is given.

Its exact form is the text as far as it can be read, a mark, and its bytes in hex.
"""

import marshal
from collections.abc import Sequence

from bot.database.frame import Values

MARK = "\0\U0010ffff"  # the NUL keeps it out of SQLite's JSON
AS_TEXT = "({} || '')"  # makes text of bound bytes; unlike a CAST, it gives them no affinity


def decode(data: bytes) -> str:
    """Returns the exact form of any stored text."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode(errors="backslashreplace") + MARK + data.hex()


def raw_bytes(value: object) -> bytes | None:
    """Returns the bytes of an exact form that stands for invalid text, or else None."""
    if not isinstance(value, str) or MARK not in value:
        return None
    try:
        data = bytes.fromhex(value.rpartition(MARK)[2])
    except ValueError:
        return None
    return data if decode(data) == value else None


def may_hold_raw_text(rows: Sequence[Values]) -> bool:
    """A quick test that spares ordinary rows a look at each value."""
    step = len(rows) // 64 + 1
    parts = (rows[start : start + step] for start in range(0, len(rows), step))
    return any(MARK.encode() in marshal.dumps(part, 2) for part in parts)  # type: ignore[arg-type]
