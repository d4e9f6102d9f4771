"""Row streams and errors, in terms that every driver shares."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice
from sys import getsizeof
from typing import Any

from bot.database.values import MASK

Connection = Any  # DB-API: the drivers share no base class
Batch = Sequence[Sequence[Any]]

BATCH_ROWS, BATCH_BYTES = 2_000, 2_000_000
_SHORTEST_MESSAGE = 4  # a shorter text in a trigger could match the start of a value by chance


@dataclass(frozen=True)
class RowStream:
    """A result that arrives in batches of bounded size."""

    names: Sequence[str]
    numeric: Sequence[bool | None]  # None where only the values can tell
    batches: Iterator[Batch]


def rows(
    connection: Connection,
    sql: str,
    parameters: Sequence[object] | Mapping[str, object] | None = None,
) -> list[tuple[Any, ...]]:
    """Runs a statement and returns all its rows."""
    with closing(connection.cursor()) as cursor:
        if parameters is None:
            cursor.execute(sql)
        else:
            cursor.execute(sql, parameters)
        return list(cursor.fetchall()) if cursor.description else []


def in_batches(source: Iterator[Sequence[Any]], most: int) -> Iterator[Batch]:
    """Yields the first `most` rows, in batches that are smaller when the rows are large."""
    source, count = islice(source, most), 1
    while batch := list(islice(source, count)):
        yield batch
        widest = max(sum(map(getsizeof, row)) for row in batch[:: len(batch) // 8 + 1])
        count = max(1, min(BATCH_ROWS, count * 4, BATCH_BYTES // (widest + 1)))


class FaultKind(Enum):
    """The classes of driver error that the gate treats differently."""

    LOST = auto()  # the connection is gone
    TIMEOUT = auto()
    LOCKED = auto()  # waited too long for a lock
    CONFLICT = auto()  # deadlock or serialization failure: worth another try
    FILTERED = auto()  # row security would hide rows, after `forbid_filtering`
    REJECTED = auto()


@dataclass(frozen=True)
class Fault:
    """A driver's error, classified."""

    kind: FaultKind
    code: str
    message: str
    redacted: str | None  # the message without row values; None if they cannot be removed


def without_quoted(message: str) -> str:
    """Masks a message from its first quote, colon or number to its end.

    The closing quote cannot be trusted: a value may hold quotes, or be cut short.
    """
    return re.sub(r"""(?s)(?:['"«„“]|(?<=: )|(?<= )-?\d).*""", MASK, message)


def as_written(message: str, sources: Iterable[str]) -> str | None:
    """Returns a message that a trigger raised, in the words of its source and without values."""
    texts = (
        text.replace(quote * 2, quote)
        for source in sources
        for quote, text in re.findall(r"""(?s)(?=(['"])((?:(?!\1).|\1\1)*+)\1)""", source)
    )
    templates: list[list[str]] = [re.split(r"%(?:[sIL]\b)?", text) for text in texts]
    found = [
        parts
        for parts in templates
        if message.startswith(parts[0]) and all(part in message for part in parts)
    ]
    parts = max(found, key=lambda parts: sum(map(len, parts)), default=[])
    if sum(map(len, parts)) < _SHORTEST_MESSAGE:
        return None
    return MASK.join(parts if len(parts) > 1 or parts == [message] else [*parts, ""])
