"""Finds the rows that a message names, so that a model need not guess their table or their keys.

An order's number is looked up in its index. Labels are matched in a cached copy of small tables'.
"""

import re
import time
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from string import ascii_letters, digits

from bot.database.catalog.catalog import Catalog, Schema
from bot.database.catalog.own_labels import own_label
from bot.database.dialects.interface.writes import Writes
from bot.database.extras import may_read, unless_refused
from bot.database.pool import Connections
from bot.database.schema import (
    Column,
    Table,
    TableName,
    columns_of,
    is_integer,
    key_of,
    unique_keys,
)
from bot.database.statuses import is_plain_text
from bot.database.table_facts import KEPT_SECONDS

# Labels are read from tables of few rows, and from the first three of the others below the limit.
_FEW_ROWS, _MOST_ROWS, _MOST_LARGER = 1_000, 10_000, 3
_BUDGET_SECONDS = 0.05  # of one call; the tables that it leaves are read by the next
_SEARCHED_CHARACTERS = 1_000
_MOST_OF_A_KIND, _MOST_KEYS = 6, 3
_LABEL_BYTES = 100
_LABEL = re.compile(r"(?=.{3}|[^\x00-\xff]{2}).*[^\W\d]")  # a shorter one is in any sentence
_NAME = re.compile(r"[A-Z][a-z]+(?: [A-Z][a-z]+){1,2}")
_PROPER_NOUN = re.compile(r"(?<=[\w,] )[A-Z]|(?<=[^\x00-\xff])[A-Z]")  # not a sentence's first word
# A number from 100 up that is no part of an amount, a date or an address.
_NUMBER = re.compile(r"(?a)(?<![\w.,@/$€£¥-])0*[1-9]\d{2,17}(?![\w@%/]|[.-]\d|,\d{3}\b|\s?年)")
_CODE = re.compile(r"(?a)(?<![\w$€£¥-])(?=[\w-]*\d{3})\w[\w-]*")  # such as R1002 or 2408-17
# Chinese has no spaces, so only Latin letters and digits make a word go on.
_IN_WORD = r"[a-zß-ɏ\d@_-]"
_WORD_START = re.compile(rf"(?<!{_IN_WORD})(?=\S)|(?=[^\x00-ɏ])")
_WORD_END = re.compile(rf"(?<=\S)(?=(?:e?s)?(?!{_IN_WORD}))|(?<=[^\x00-ɏ])")

Numbered = tuple[Table, Column]  # the orders, and their public number
Sizes = Sequence[tuple[Table, int | None]]  # tables with their rough counts of rows
_Candidate = tuple[TableName, str, str]  # a column, and a value that it may have
_Labels = dict[str, _Candidate]  # by their lower case


@dataclass(frozen=True)
class Mention:
    """A value of the message that a column has."""

    table: str
    column: str
    value: str | int
    keys: dict[str, int] | None  # the row's own key and its parents'; None if several rows have it


class Mentions:
    """Threads add to its cache without a lock, since they compute the same entries."""

    def __init__(self, connections: Connections, catalog: Catalog) -> None:
        self._connections, self._catalog = connections, catalog
        self._dialect = connections.dialect
        self._kept: dict[TableName, tuple[float, _Labels]] = {}  # with their expiry

    def find(self, words: str, sizes: Sizes, numbered: Numbered | None) -> list[Mention]:
        if len(words) > _SEARCHED_CHARACTERS:  # a word that is cut would be another
            words = words[:_SEARCHED_CHARACTERS].rstrip(ascii_letters + digits)
        labelled = _labels_in(words, self._labels(_small_tables(sizes, numbered)))
        candidates = [
            *islice(_numbers_in(words, numbered), _MOST_OF_A_KIND),
            *labelled[:_MOST_OF_A_KIND],
        ]
        found: list[Mention | None] = []
        if candidates:
            with self._connections.reading() as connection:
                schema, writes = self._catalog.at(connection), self._dialect.writes(connection)
                with unless_refused(self._dialect, writes):
                    found += (_look_up(schema, writes, *each) for each in candidates)
        return list(filter(None, found))

    def _labels(self, tables: Sequence[Table]) -> list[_Labels]:
        now, kept = time.monotonic(), self._kept
        if due := [t.id for t in tables if t.id not in kept or kept[t.id][0] <= now]:
            with self._connections.reading() as connection:
                schema, writes = self._catalog.at(connection), self._dialect.writes(connection)
                for name in due:
                    if time.monotonic() < now + _BUDGET_SECONDS:
                        labels: _Labels = {}
                        with unless_refused(self._dialect, writes):
                            labels = _read_labels(schema, writes, name)
                        kept[name] = now + KEPT_SECONDS, labels
        return [kept[table.id][1] for table in tables if table.id in kept]


def _small_tables(sizes: Sizes, numbered: Numbered | None) -> list[Table]:
    """Leaves out the orders, whose label may be a buyer's name that other orders share."""
    known = [(t, rows) for t, rows in sizes if rows and not (numbered and t.id == numbered[0].id)]
    larger = [table for table, rows in known if _FEW_ROWS <= rows < _MOST_ROWS]
    return [table for table, rows in known if rows < _FEW_ROWS] + larger[:_MOST_LARGER]


def _read_labels(schema: Schema, writes: Writes, name: TableName) -> _Labels:
    """Where columns share a value, a name wins over a code in capitals."""
    labels: _Labels = {}
    table, encoding = schema.table(name), writes.encoding
    if table is None or not may_read(schema, table):
        return labels
    for column in filter(is_plain_text, columns_of(table, own_label(schema, table))):
        short = encoding.exact_if_short(column, writes.ref("t", column.name), _LABEL_BYTES)
        for (exact,) in writes.run(writes.query(short, f"{writes.name(table)} t", _MOST_ROWS))[1]:
            value = exact and encoding.shown(column, exact)
            if isinstance(value, str) and _LABEL.match(value):
                known = labels.get(label := value.lower())
                if not known or (known[2].isupper() and not value.isupper()):
                    labels[label] = name, column.name, value
    return _parts_of_names(labels) | labels


def _parts_of_names(labels: _Labels) -> _Labels:
    """Returns each first name or surname that only one row has."""
    named = (each for each in labels.values() if _NAME.fullmatch(each[2]))
    parts = [(part, each) for each in named for part in each[2].lower().split() if len(part) > 2]
    counts = Counter(part for part, _each in parts)
    return {part: each for part, each in parts if counts[part] == 1}


def _numbers_in(words: str, numbered: Numbered | None) -> Iterator[_Candidate]:
    if numbered and any(key[0] == numbered[1].name for key in unique_keys(numbered[0])):
        table, column = numbered
        if is_integer(column) or is_plain_text(column):
            found = (_NUMBER if is_integer(column) else _CODE).findall(words)
            yield from ((table.id, column.name, number) for number in dict.fromkeys(found))


def _labels_in(typed: str, tables: Sequence[_Labels]) -> list[_Candidate]:
    """Returns the longest labels that stand as whole words, in the order of the text."""
    places = _phrases(typed.lower()) if any(tables) else {}
    matches = [
        (at, at + len(label), labels[label])
        for labels in tables
        for label in places.keys() & labels.keys()
        for at in places[label]
        if label == labels[label][2].lower() or _PROPER_NOUN.match(typed, at)
    ]
    found: dict[_Candidate, None] = {}
    taken = (0, 0)
    for start, end, candidate in sorted(matches, key=lambda match: (match[0], -match[1])):
        if start >= taken[1] or (start, end) == taken:
            found[candidate], taken = None, (start, end)
    return list(found)


def _phrases(words: str) -> dict[str, list[int]]:
    """Returns each run of whole words that could be a label, with the places where it starts."""
    ends = [edge.start() for edge in _WORD_END.finditer(words)]
    places = defaultdict(list)
    for at in (edge.start() for edge in _WORD_START.finditer(words)):
        for end in ends[bisect(ends, at) : bisect(ends, at + _LABEL_BYTES)]:
            places[words[at:end]].append(at)
    return places


def _look_up(schema: Schema, writes: Writes, id: TableName, name: str, text: str) -> Mention | None:
    table = schema.table(id)  # with the masks of this moment
    if table is None or not may_read(schema, table):
        return None
    clear = {c.name: c for c in table.columns if not (c.masked or c.named_by)}
    if name not in clear:
        return None
    value = int(text) if is_integer(clear[name]) and text.isdecimal() else text
    links = {each for key in table.foreign_keys for each in key.columns}
    wanted = [each for each in clear if each in key_of(table) or each in links]
    keys = list(islice(filter(is_integer, columns_of(table, wanted)), _MOST_KEYS))
    items = ", ".join(["1 AS one", *(writes.ref("t", key.name) for key in keys)])
    rest = f"{writes.name(table)} t WHERE {writes.ref('t', name)} = {writes.bind(value)}"
    if not (rows := writes.run(writes.query(items, rest, 2))[1]):
        return None
    pairs = zip(keys, rows[0][1:], strict=True)
    own = {key.name: held for key, held in pairs if isinstance(held, int) and key.name != name}
    return Mention(table.label, name, value, None if rows[1:] else own)
