"""Tells the model what to write in place of a name that the gate or the database refused."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from bot.database.errors import MatchesNone, Refused
from bot.database.gate import Gate
from bot.database.schema import Table

_LITERAL = re.compile(r"'(?:[^']|'')*'")
_QUOTED_STATEMENT = re.compile(r"“.*”", re.DOTALL)
_TABLE = re.compile(r"""(?i)\b(?:FROM|JOIN|UPDATE|INTO)\s+["`\[]?(\w+)\b(?!["`\]]?\.)""")
_DOTTED = re.compile(r"\b(?=((?:\w+\.){1,2}\w+))")  # a.b.c gives b.c too
_WRITE = re.compile(r"(?i)\s*(?:UPDATE|INSERT|DELETE)\b")
_NEW_ROW = "If the request is to record something new, INSERT it."
_MOST = 3  # pieces of advice


def advice(sql: str, refusal: Refused, tables: Sequence[Table], gate: Gate) -> str:
    """`tables` are those of the prompt. A name is at fault if both SQL and error have it."""
    bare, error = _LITERAL.sub("''", sql), str(refusal)
    if isinstance(refusal, MatchesNone):
        return _NEW_ROW if re.search(r"(?i)\bUPDATE\b", bare) else ""
    blamed = _words(_QUOTED_STATEMENT.sub("", error)) & _words(bare)
    found = [*_on_tables(bare, blamed, gate), *_on_columns(bare, blamed, tables, gate)]
    called = {name.lower() for name in re.findall(r"(\w+)\(", bare)}
    if called & blamed or "syntax" in error:
        found.append(gate.dialect_advice)
    return " ".join(found[:_MOST])


def _on_tables(sql: str, blamed: set[str], gate: Gate) -> Iterator[str]:
    names = {name.lower(): name for name in gate.table_names()}
    for name in sorted({each.lower() for each in _TABLE.findall(sql)} & blamed - names.keys()):
        for close in get_close_matches(name[:200], names, 1, 0.75):
            yield f"Did you mean the table {names[close]}?"


def _on_columns(sql: str, blamed: set[str], tables: Sequence[Table], gate: Gate) -> Iterator[str]:
    """Says which table has a column that those of the statement lack, and how to join it."""
    used = gate.describe(_TABLE.findall(sql))
    reads = not _WRITE.match(sql)
    own = {column.name.lower() for table in used for column in table.columns}
    labels = {table.label.lower() for table in tables}
    dotted = (name.rpartition(".") for name in _DOTTED.findall(sql.lower()))
    qualified = {(label, name) for label, _dot, name in dotted if label in labels}
    unplaced = blamed - own - {name for _table, name in qualified}
    for table in tables if used and blamed else ():
        for column in table.columns:
            name = column.name.lower()
            named = (table.label.lower(), name) in qualified and table not in used
            if named or name in unplaced:
                join = next(_joins(table, used), "") if reads else ", so write that table too"
                own_key = None if reads else next(_references(table, column.name, used), None)
                yield own_key or f"{column.name} is a column of {table.label}{join}."


def _references(table: Table, name: str, used: Sequence[Table]) -> Iterator[str]:
    for key in (key for other in used for key in other.foreign_keys):
        if (key.parent, key.parent_columns) == (table.id, (name,)):
            yield f"Write {key.columns[0]} in place of {table.label}.{name}."


def _joins(table: Table, used: Sequence[Table]) -> Iterator[str]:
    for other in used:
        for child, parent in ((table, other), (other, table)):
            for key in (key for key in child.foreign_keys if key.parent == parent.id):
                pairs = zip(key.columns, key.parent_columns, strict=True)
                test = " AND ".join(f"{child.label}.{a} = {parent.label}.{b}" for a, b in pairs)
                yield f": JOIN {table.label} ON {test}"


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
