"""Analyses what a view reads, so that it hides and masks as much as its tables do."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from sqlglot import exp

from bot.database.catalog.names import TableNames
from bot.database.config import Exposure
from bot.database.dialects.interface.dialect import Dialect
from bot.database.dialects.interface.driver import Connection
from bot.database.errors import Refused
from bot.database.lineage.query import Lineage
from bot.database.lineage.scope import Privacy
from bot.database.schema import Table, TableEntry
from bot.database.sql.calls import calls_in, forbidden_calls
from bot.database.sql.parsing import parse


@dataclass(frozen=True)
class View:
    """A view's parsed query and the tables that it reads directly."""

    tree: exp.Expr | None = None
    reads: tuple[TableEntry, ...] = ()
    opaque: bool = True  # it may read more: through a function, or in SQL that we cannot follow
    reads_system: bool = False


def analyse(
    dialect: Dialect,
    exposure: Exposure,
    connection: Connection,
    table_names: TableNames,
    view: TableEntry,
) -> View:
    """Parses a view's definition. One that cannot be parsed is opaque."""
    try:
        parsed = parse(dialect, view.view or "")
    except Refused:
        schemas = "|".join([*dialect.system_schemas, *exposure.reserved_schemas])
        system_name = rf"(?i)\b(({schemas})\W?\.|pg_|sqlite_)"
        return View(reads_system=bool(re.search(system_name, view.view or "")))
    calls = calls_in(dialect, parsed)
    opaque = bool(forbidden_calls(dialect, connection, calls, exposure.functions, writes=False))
    ctes = {cte.alias.lower() for cte in parsed.tree.find_all(exp.CTE)} | {"dual"}
    reads, system = [], False
    for node in parsed.tree.find_all(exp.Table):
        if not isinstance(node.this, exp.Identifier) or node.arg_key == "indexed":
            continue
        if entry := table_names.find(node, view.id.schema):
            reads.append(entry)
        elif node.db:
            opaque = True
            system |= node.db.lower() in dialect.system_schemas
        else:
            system |= node.name.lower() not in ctes
    return View(parsed.tree, tuple(reads), opaque, system)


def column_privacy(
    dialect: Dialect, view: View, width: int, find: Callable[[exp.Table], Table | None]
) -> list[Privacy] | None:
    """Returns the privacy that each column inherits, or None if it cannot be traced."""
    if view.tree is None:
        return None
    try:
        result = _ViewLineage(dialect, find).query(view.tree)
    except (Refused, RecursionError):
        return None
    if len(result.outputs) != width:
        result = replace(result, ordered=False)
    return [result.at(position) for position in range(width)]


class _ViewLineage(Lineage):
    """Masks the result of computing with a masked column, where `Lineage` would refuse it."""

    def misused(self, node: exp.Expr, *, compared: bool = False) -> Privacy:
        return Privacy.BLENDED

    def note_guess(self, node: exp.Expr) -> None:
        """Sets no limit, since the database's owner wrote the view."""
