"""Forecasts one statement. Both a preview and an apply call it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from bot.database.changes.delta import Delta
from bot.database.changes.display import name_rows
from bot.database.changes.forecast.assignments import replaced
from bot.database.changes.forecast.cascades import with_cascades
from bot.database.changes.forecast.chosen_rows import chosen_rows, target_alias
from bot.database.changes.forecast.constraints import displaced_rows
from bot.database.changes.forecast.dependencies import (
    as_left_by_earlier,
    dependency_error,
    require_other_keys,
    require_untouched,
)
from bot.database.changes.forecast.inserts import InsertClauses, candidate_rows, insert_clauses
from bot.database.changes.forecast.upserts import upserted
from bot.database.changes.workspace import FirstRows, Workspace
from bot.database.dialects.interface.writes import Writes
from bot.database.effects import Action
from bot.database.errors import NoForecast, Refused
from bot.database.frame import Values
from bot.database.lineage.query import WRITES
from bot.database.schema import Table, identity, key_of, names_of
from bot.database.sql.fragment import Edits, SqlFragment
from bot.database.statement import Statement
from bot.i18n import _

_FIRST_ROWS = 10


@dataclass(frozen=True)
class Forecast:
    """The rows that a statement would change: its own deltas, then those of its cascades."""

    statement: Statement
    table: Table
    insert: InsertClauses | None
    deltas: list[Delta]

    @property
    def upsert(self) -> bool:
        return self.insert is not None and (bool(self.insert.conflict) or self.insert.ignore)

    @property
    def has_several_tables(self) -> bool:
        return _has_several_tables(self.statement)

    @property
    def returned(self) -> tuple[str, ...]:
        """The columns that the INSERT must return for its rows to be found again."""
        key = key_of(self.table)
        inserts = [delta for delta in self.deltas if delta.action is Action.INSERT]
        if inserts and not (key and all(delta.knows(key) for delta in inserts)):
            return key or names_of(self.table)
        return ()

    def has_consecutive_keys(self, writes: Writes) -> bool:
        """Whether `Writes.generated_keys` gives the keys of all the INSERT's rows."""
        key = key_of(self.table)
        return (
            [column.name for column in self.table.columns if column.identity] == list(key)
            and bool(self.insert and self.insert.has_row_list and not self.upsert)
            and writes.knows_generated_keys(sum(map(len, self.deltas)))
            and not any(delta.knows(key) for delta in self.deltas)
        )


def forecast(workspace: Workspace, statement: Statement) -> Forecast:
    """Forecasts a write, refusing one that cannot be undone. Raises NoForecast if it cannot."""
    if why := why_no_forecast(statement, running=workspace.writes.locking):
        raise NoForecast(why)
    table = workspace.table(statement.target.table.id)
    roots, insert = _own_deltas(workspace, statement, table, {})
    if _has_several_tables(statement):
        for target in statement.targets[1:]:
            part = replace(statement, targets=(target,))
            roots += _own_deltas(workspace, part, workspace.table(target.table.id), {})[0]
        keys = [(d.table, key) for d in roots for key in _keys(workspace, d)]
        if len(set(keys)) < len(keys):  # as a table that is joined to itself may have it
            raise NoForecast(_("It writes several tables."))
    if workspace.earlier and (edits := as_left_by_earlier(workspace, statement)):
        # A statement is aimed at each inheriting table by name, which drops these edits.
        blind = table.inheritors and any(d.after.rows for d in workspace.earlier_on(table))
        own = Forecast(statement, table, insert, roots)
        if (blind and not insert) or not _same_when_edited(workspace, own, edits):
            raise dependency_error(
                next(t for t in (*statement.sources, table) if workspace.earlier_on(t))
            )
    result = Forecast(statement, table, insert, with_cascades(workspace, roots))
    require_untouched(workspace, result.deltas)
    require_reversible(workspace, result.deltas)
    _require_findable(workspace, result)
    if table.replaces_on_conflict and not (insert and insert.ignore):
        _require_no_replacement(workspace, table, roots)
    return result


def why_no_forecast(statement: Statement, running: bool) -> str | None:
    """Returns why its form rules a forecast out. With `running`, earlier statements have run."""
    tree, tables = statement.tree, [target.table for target in statement.targets]
    if statement.procedures:
        return _("It calls {name}.").format(name=", ".join(statement.procedures))
    if statement.parts:
        return _("It is a DO block.")
    if statement.replaces:
        return _("REPLACE deletes the rows that it meets, with all that refers to them.")
    # MySQL counts a row that it skips as written, and another row may have its new key.
    if statement.skips_rows and key_of(tables[0]):
        return _("IGNORE skips the rows that cannot be written.")
    if statement.sets_variables or (statement.uses_variables and not running):
        return _("It uses a variable.")
    if statement.filling:
        return _("It makes a temporary table.")
    if statement.key_function and not running:
        return _("It uses a key that an earlier statement generates.")
    if isinstance(tree, exp.Merge) or any(node is not tree for node in tree.find_all(*WRITES)):
        return _("It is a MERGE, or has a write inside a WITH.")
    if views := [table.label for table in tables if table.view is not None]:
        return _("It writes through the view {table}.").format(table=views[0])
    if tree.find(exp.Lock):
        return _("It asks for locks.")
    if _has_several_tables(statement) and not running:
        return _("It writes several tables.")
    return None


def _keys(workspace: Workspace, delta: Delta) -> Sequence[object]:
    return delta.before.pick(identity(workspace.table(delta.table)))


def _has_several_tables(statement: Statement) -> bool:
    return any(target.node is not statement.target.node for target in statement.targets)


def require_reversible(workspace: Workspace, deltas: Sequence[Delta]) -> None:
    """Refuses a table that cannot roll back or be read truly, and rows with NULL in their key."""
    for delta in deltas:
        table = workspace.table(delta.table)
        if not table.transactional:
            raise Refused(
                _(
                    "The storage engine of {table} cannot roll back, so it cannot be changed."
                ).format(table=table.label)
            )
        workspace.writes.require_true_values(table)
        key = key_of(table)
        if any(c.nullable and not c.identity and c.name in key for c in table.columns):
            _require_whole_keys(table, delta)


def _own_deltas(
    workspace: Workspace, statement: Statement, table: Table, edits: Edits
) -> tuple[list[Delta], InsertClauses | None]:
    """Returns the statement's deltas without cascades, and its clauses if it is an INSERT."""
    text = statement.fragment(edits)
    if statement.action is not Action.INSERT:
        parts = _own_tables(workspace, statement, table, text)
        chosen = (chosen_rows(workspace, statement, part, sql) for part, sql in parts)
        return [delta for delta in chosen if len(delta)], None
    clauses = insert_clauses(text)
    deltas = candidate_rows(workspace, table, clauses)
    if clauses.conflict or clauses.ignore:
        require_other_keys(workspace, table, deltas)
        workspace.require_room(sum(map(len, deltas)))
        deltas = upserted(workspace, statement, table, clauses, deltas)
    return deltas, clauses


def _own_tables(
    workspace: Workspace, statement: Statement, table: Table, text: SqlFragment
) -> Iterator[tuple[Table, SqlFragment]]:
    """Yields each table whose rows the statement reaches, with the statement aimed at it alone.

    A row of an inheriting table has columns of its own, and must go back where it came from.
    """
    node = statement.target.node
    if not table.inheritors or node.args.get("only"):
        yield table, text
        return
    alias = "" if node.alias else f" AS {target_alias(statement)}"
    for part in (table, *map(workspace.schema.table, table.inheritors)):
        # If a table that is left out has a matching row, the apply finds the count wrong.
        if part and not part.hidden:
            yield part, text.edited(replaced(node, workspace.writes.name(part) + alias))


def _same_when_edited(workspace: Workspace, own: Forecast, edits: Edits) -> bool:
    """Whether the statement changes the same rows in the same way once its text is edited.

    A subquery may read an edited table once for each row, with no index. So a few rows are tried
    first: where there is a difference, they mostly show it.
    """
    statement, table = own.statement, own.table
    if statement.tree.find(exp.Subquery, exp.Exists) and not own.upsert:
        few = FirstRows(workspace, _FIRST_ROWS)
        first = _own_deltas(few, statement, table, edits)[0]
        if not few.is_cut:
            return _agree(workspace, own.deltas, first)
        if not _pairs(workspace, first) <= _pairs(workspace, own.deltas):
            return False
    return _agree(workspace, own.deltas, _own_deltas(workspace, statement, table, edits)[0])


def _pairs(workspace: Workspace, deltas: list[Delta]) -> set[Values]:
    return {pair for d in deltas for pair in d.narrowed(workspace.table(d.table)).pairs()}


def _agree(workspace: Workspace, some: list[Delta], others: list[Delta]) -> bool:
    return len(some) == len(others) and all(
        one.narrowed(workspace.table(one.table)).agrees_with(
            other.narrowed(workspace.table(other.table))
        )
        for one, other in zip(some, others, strict=True)
    )


def _require_whole_keys(table: Table, delta: Delta) -> None:
    """Refuses NULL in a primary key, which SQLite allows but which identifies no row."""
    key = identity(table)
    keys = [*delta.before.pick(key)] if delta.before.rows else []
    if delta.action is not Action.DELETE and delta.knows(key):
        keys += delta.result(key)
    if any(None in row for row in keys):
        raise Refused(
            _("A row of {table} would have, or has, NULL in its key ({columns}).").format(
                table=table.label, columns=", ".join(key)
            )
        )


def _require_findable(workspace: Workspace, result: Forecast) -> None:
    """Gives up on an INSERT whose new rows could not be found again after it has run."""
    table, key = result.table, key_of(result.table)
    if not (key and result.returned) or workspace.writes.can_return(table):
        return
    counted = tuple(column.name for column in table.columns if column.identity)
    inserts = (delta for delta in result.deltas if delta.action is Action.INSERT)
    by_meter = workspace.writes.meter_finds_keys and all(
        delta.knows(key) or (counted and not delta.knows(counted)) for delta in inserts
    )
    if not (by_meter or result.has_consecutive_keys(workspace.writes)):
        words = _("This database cannot tell which keys it would give the new rows of {table}.")
        raise NoForecast(words.format(table=table.label))


def _require_no_replacement(workspace: Workspace, table: Table, roots: list[Delta]) -> None:
    """Gives up on a write that ON CONFLICT REPLACE would let delete other rows."""
    for delta in roots:
        if (found := displaced_rows(workspace, table, delta)).rows:
            words = _("{table} replaces rows on a conflict, so this could delete others ({rows}).")
            raise NoForecast(
                words.format(table=table.label, rows=name_rows(workspace, table, found))
            )
