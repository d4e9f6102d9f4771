"""A table as the model reads it: like its CREATE TABLE, without what a query does not need."""

import re
from collections import defaultdict
from collections.abc import Iterator

from bot.assistant.tools.results import clip
from bot.database.gate import Gate
from bot.database.mentions import Mention
from bot.database.schema import Column, ForeignKey, Table, TableName
from bot.database.secret_names import snake_case
from bot.database.table_facts import TableFacts

_FEW_ROWS = 100
_WIDE_COLUMNS = 30
_COMMENT_CHARACTERS = 600
_NEEDLESS_IN_TYPE = re.compile(r"(?<=int)\(\d+\)| without time zone")
_CAST = re.compile(r"(?<=')::[a-z_ ]+$")


def described(table: Table, facts: TableFacts, gate: Gate) -> str:
    kind = "TABLE" if table.view is None else "VIEW"
    remarks = _remarks(_size(facts.rows), _comment(table.id.name, table.comment))
    lines = [f"{kind} {gate.sql_name(table)}{remarks}"]
    lines += _columns(table, facts, gate)
    if len(table.primary_key) > 1:
        lines.append(f"PRIMARY KEY ({', '.join(table.primary_key)})")
    lines += [f"UNIQUE ({', '.join(key)})" for key in table.unique_keys if len(key) > 1]
    lines += [
        f"FOREIGN KEY ({', '.join(key.columns)}) {_reference(key, table)}"
        for key in table.foreign_keys
        if len(key.columns) > 1
    ]
    lines += [f"CHECK {clip(c, 500)}" for c in table.checks if not _names_masked(c, table)]
    return "\n ".join(lines)


def with_children(table: Table, facts: TableFacts, gate: Gate) -> str:
    """Also names the tables that refer to it, for a reader who has not seen those."""
    children = ", ".join(sorted({_name(key.child, table) for key in table.referenced_by}))
    last = f"\n Referenced by {clip(children, 500)}" if children else ""
    return described(table, facts, gate) + last


def mentioned(mention: Mention, gate: Gate) -> str:
    """A row that a message names, with its keys."""
    value = gate.literal(mention.value) if isinstance(mention.value, str) else mention.value
    keys = ", ".join(f"{name} = {held}" for name, held in (mention.keys or {}).items())
    remark = "several rows" if mention.keys is None else keys
    return f"{mention.table}.{mention.column} = {value}" + (remark and f" ({remark})")


def _columns(table: Table, facts: TableFacts, gate: Gate) -> list[str]:
    """A line a column. In a wide table, columns that differ only in name share a line."""
    lines: dict[tuple[str, str], list[str]] = defaultdict(list)
    for column in table.columns:
        name = (
            column.name
            if re.fullmatch(r"[a-z_][a-z0-9_]*", column.name)
            else gate.quote(column.name)
        )
        apart = name if len(table.columns) <= _WIDE_COLUMNS else ""
        lines[_definition(table, column, facts, gate), apart].append(name)
    return [f"{', '.join(names)} {rest.strip()}".strip() for (rest, _), names in lines.items()]


def _definition(table: Table, column: Column, facts: TableFacts, gate: Gate) -> str:
    kind = _NEEDLESS_IN_TYPE.sub("", column.type).replace("character varying", "varchar")
    words = [kind, *_constraints(table, column)]
    if column.choices and not column.masked and column.choices[0] not in column.type:
        words.append(clip(f"IN ({', '.join(map(gate.literal, column.choices))})", 1_000))
    joins = (f"joins {_target(key, table)}" for key in facts.joins if column.name in key.columns)
    values = ""
    if (seen := facts.statuses.get(column.name)) and not column.masked:
        values = f"values: {', '.join([*map(gate.literal, seen.values), *['...'] * seen.more])}"
    comment = _comment(column.name, column.comment)
    return " ".join(filter(None, words)) + _remarks(*joins, values, comment)


def _constraints(table: Table, column: Column) -> Iterator[str]:
    own = (column.name,)
    if own == table.primary_key:
        yield "PRIMARY KEY"
    elif not column.nullable and column.default is None:
        yield "NOT NULL"
    if own in table.unique_keys:
        yield "UNIQUE"
    if column.default and not (column.identity or column.masked):
        yield f"DEFAULT {clip(_CAST.sub('', column.default), 80)}"
    flags = {"AUTO": column.identity, "GENERATED": column.generated, "MASKED": column.masked}
    yield from (word for word, holds in flags.items() if holds)
    yield from (_reference(key, table) for key in table.foreign_keys if key.columns == own)


def _names_masked(check: str, table: Table) -> bool:
    return any(column.masked and column.name.lower() in check.lower() for column in table.columns)


def _reference(key: ForeignKey, table: Table) -> str:
    rule = "" if key.on_delete in ("NO ACTION", "RESTRICT") else f" ON DELETE {key.on_delete}"
    return f"REFERENCES {_target(key, table)}{rule}"


def _target(key: ForeignKey, table: Table) -> str:
    return f"{_name(key.parent, table)}({', '.join(key.parent_columns)})"


def _name(name: TableName, beside: Table) -> str:
    plain = name.schema == beside.id.schema and beside.label == beside.id.name
    return name.name if plain else f"{name.schema}.{name.name}"


def _size(rows: int | None) -> str:
    if rows is None:
        return ""
    return "few rows" if rows < _FEW_ROWS else f"{rows}+ rows"


def _comment(name: str, comment: str | None) -> str:
    """Leaves out a comment that only repeats the name's words, as most of Magento's do."""
    text = " ".join((comment or "").split())
    is_news = set(snake_case(text).split("_")) - set(snake_case(name).split("_"))
    return clip(text, _COMMENT_CHARACTERS) if is_news else ""


def _remarks(*remarks: str) -> str:
    return f" -- {text}" if (text := "; ".join(filter(None, remarks))) else ""
