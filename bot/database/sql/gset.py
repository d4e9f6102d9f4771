"""Turns a script with psql's `\\gset` into a DO block, in which each kept row is a record."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp

from bot.database.dialects.interface.dialect import Dialect
from bot.database.effects import Action
from bot.database.errors import Refused
from bot.database.sql import forms
from bot.database.sql.parsing import outline_of, parse
from bot.i18n import _

_INTO = re.compile(r"INTO STRICT (psql_row\d+)\Z")
_FIELD = re.compile(r"\b(psql_row\d+)\.\w+")

KindOf = Callable[[str], Action | None]


@dataclass(frozen=True)
class KeptRow:
    """The row of a `\\gset`. Each of its columns is a variable, after the prefix."""

    record: str
    prefix: str
    names: set[str]
    has_others: bool  # as from a *

    @property
    def into(self) -> str:
        return f"INTO STRICT {self.record};"

    def has(self, variable: str) -> bool:
        return variable.startswith(self.prefix) and variable[len(self.prefix) :] in self.names

    def may_have(self, variable: str) -> bool:
        return self.has_others and variable.startswith(self.prefix) and variable.isidentifier()

    def field(self, variable: str) -> str:
        return f"{self.record}.{variable.removeprefix(self.prefix)}"


def kept_row(dialect: Dialect, text: str, number: int, prefix: str) -> KeptRow:
    """`text` ends with the statement that the `\\gset` follows."""
    sql = text[outline_of(dialect, text).rfind(";") + 1 :]
    if not outline_of(dialect, sql).strip():
        raise Refused(_("Put \\gset in the place of its query's semicolon."))
    tree = parse(dialect, sql).tree
    items = tree.selects if isinstance(tree, exp.Query) else []
    items = returning.expressions if (returning := tree.args.get("returning")) else items
    names = [_column_name(item) for item in items]
    return KeptRow(f"psql_row{number}", prefix, set(filter(None, names)), None in names)


def with_block(dialect: Dialect, statements: list[str], kind_of: KindOf) -> list[str]:
    """Joins the statements that work, from the first that keeps a row, into one block.

    What stood among them comes before it, to be left out or refused as usual.
    """
    records = {
        place: found[1] for place, sql in enumerate(statements) if (found := _INTO.search(sql))
    }
    if not records:
        return statements
    later = range(min(records), len(statements))
    working = [
        n for n in later if n in records or kind_of(statements[n]) not in (None, Action.SELECT)
    ]
    fields = {found[0]: found[1] for n in working for found in _FIELD.finditer(statements[n])}
    lines = [f"DO $psql$ DECLARE {' '.join(f'{each} record;' for each in records.values())} BEGIN"]
    for place in working:
        lines.append(_in_block(dialect, statements[place], place in records))
        # psql unsets the variable of a NULL, which stops the statement that uses it.
        if used := [field for field, record in fields.items() if record == records.get(place)]:
            lines.append(f"ASSERT ({', '.join(used)}) IS NOT NULL, 'A variable has no value.';")
    inside = set(working)
    rest = [(n, _FIELD.sub("NULL", sql)) for n, sql in enumerate(statements) if n not in inside]
    before, after = (
        [sql for n, sql in rest if (n > working[-1]) == is_after] for is_after in (False, True)
    )
    return [*before, "\n".join([*lines, "END $psql$"]), *after]


def _in_block(dialect: Dialect, sql: str, keeps_row: bool) -> str:
    outline = outline_of(dialect, sql).rstrip()
    if forms.temporary_table(outline) or forms.block_in(dialect, outline):
        raise Refused(_("A temporary table or a DO block cannot come after \\gset."))
    sql = f"{sql[: len(outline)]};{sql[len(outline) :]}"  # before any comment
    call = None if keeps_row else re.match(r"(?i)\s*(select)\b", outline)
    return f"{sql[: call.start(1)]}PERFORM{sql[call.end() :]}" if call else sql


def _column_name(item: exp.Expr) -> str | None:
    """Returns the name that the server gives an item of a select list, if that is plain."""
    while isinstance(item, exp.Cast | exp.Paren):
        item = item.this
    if isinstance(item, exp.Alias | exp.Column | exp.Anonymous) and not item.is_star:
        return item.alias_or_name.lower()
    return None
