"""The schema as the model reads it, and how it finds tables in a large one."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.assistant.models.messages import Json
from bot.assistant.tools.results import clip
from bot.database.gate import Gate
from bot.database.schema import Column, ForeignKey, Table, TableName

_DESCRIBED = 8  # how many matches are described in full; the rest are only named
_NAMED = 100
_CHARACTERS = 20_000
_TERMS = 50


def described(table: Table, gate: Gate) -> str:
    kind = "TABLE" if table.view is None else "VIEW"
    lines = [f"{kind} {gate.sql_name(table)}{_sql_comment(table.comment)}"]
    lines += [_column(column, gate) for column in table.columns]
    if table.primary_key:
        lines.append(f"PRIMARY KEY ({', '.join(table.primary_key)})")
    lines += [f"UNIQUE ({', '.join(key)})" for key in table.unique_keys]
    lines += [_foreign_key(key, table) for key in table.foreign_keys]
    lines += [f"CHECK {clip(c, 500)}" for c in table.checks if not _names_masked(c, table)]
    if children := sorted({_name(key.child, table) for key in table.referenced_by}):
        lines.append(clip(f"Referenced by {', '.join(children)}", 500))
    return "\n ".join(lines)


def look_up(terms: Sequence[str], gate: Gate) -> Json:
    """Finds and describes tables by name, part of a name, or a word in columns or comments."""
    names = gate.table_names()
    terms = [term.strip(' "`[]%*') for term in terms[:_TERMS]]
    terms = [term for term in terms if term]
    if not terms:
        return {"status": "ok", "names": names[:_NAMED], "truncated": len(names) > _NAMED}
    tables, similar, missing = _find(terms, gate)
    if not tables and not similar:
        message = f"No table matches {', '.join(missing)}. Try another word, or [] for a list."
        return {"status": "error", "message": message}
    texts = _within_budget([*tables, *gate.describe(similar[:_DESCRIBED])], gate)
    others = [name for name in [*(t.label for t in tables), *similar] if name not in texts]
    return {
        "status": "ok",
        "tables": list(texts.values()),
        **({"other_matches": others[:_NAMED]} if others else {}),
        **({"not_found": missing} if missing else {}),
        "truncated": len(others) > _NAMED,
    }


def _find(terms: Sequence[str], gate: Gate) -> tuple[list[Table], list[str], list[str]]:
    tables: list[Table] = []
    similar: list[str] = []
    missing: list[str] = []
    for term in terms:
        if exact := gate.describe([term]):
            tables += exact
        elif matches := _search(term, gate):
            similar += matches
        else:
            missing.append(term)
    return tables, list(dict.fromkeys(similar)), missing


def _search(term: str, gate: Gate) -> list[str]:
    stems = [re.sub(r"(?<=...)(ies|es|s|y)$", "", w) for w in re.findall(r"[^\W_]+", term.lower())]

    def matches(text: str) -> bool:
        return bool(stems) and all(map(text.lower().__contains__, stems))

    names = gate.table_names()
    by_name = sorted(filter(matches, names), key=len)
    return by_name or [table.label for table in gate.describe(names) if matches(_words(table))]


def _words(table: Table) -> str:
    columns = (f"{column.name} {column.comment or ''}" for column in table.columns)
    return " ".join([table.label, table.comment or "", *columns])


def _within_budget(tables: Sequence[Table], gate: Gate) -> dict[str, str]:
    texts: dict[str, str] = {}
    for table in tables:
        text = described(table, gate)
        if not texts or sum(map(len, texts.values())) + len(text) <= _CHARACTERS:
            texts[table.label] = text
    return texts


def _column(column: Column, gate: Gate) -> str:
    if column.masked:  # its default and its choices would reveal masked values
        column = replace(column, default=None, choices=())
    plain = re.fullmatch(r"[a-z_][a-z0-9_]*", column.name)
    words = [
        column.name if plain else gate.quote(column.name),
        column.type,
        "" if column.nullable else "NOT NULL",
        f"DEFAULT {clip(column.default, 80)}" if column.default and not column.identity else "",
        "AUTO" if column.identity else "",
        "GENERATED" if column.generated else "",
        "MASKED" if column.masked else "",
    ]
    if column.choices and column.choices[0] not in column.type:
        words.append(clip(f"IN ({', '.join(map(gate.literal, column.choices))})", 1_000))
    return " ".join(filter(None, words)) + _sql_comment(column.comment)


def _names_masked(check: str, table: Table) -> bool:
    return any(column.masked and column.name.lower() in check.lower() for column in table.columns)


def _foreign_key(key: ForeignKey, table: Table) -> str:
    parent = f"{_name(key.parent, table)} ({', '.join(key.parent_columns)})"
    rule = "" if key.on_delete == "NO ACTION" else f" ON DELETE {key.on_delete}"
    return f"FOREIGN KEY ({', '.join(key.columns)}) REFERENCES {parent}{rule}"


def _name(name: TableName, beside: Table) -> str:
    plain = name.schema == beside.id.schema and beside.label == beside.id.name
    return name.name if plain else f"{name.schema}.{name.name}"


def _sql_comment(comment: str | None) -> str:
    return f" -- {clip(' '.join(comment.split()), 300)}" if comment else ""
