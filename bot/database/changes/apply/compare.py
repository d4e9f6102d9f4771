"""Compares what a run wrote beyond its steps with what its card showed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from bot.database.changes.delta import Delta, SideEffect
from bot.database.changes.forecast.volatility import is_constant
from bot.database.changes.formats import Plan
from bot.database.changes.triggers.own_row import stamps, unforeseen_columns, varying_columns
from bot.database.changes.workspace import Workspace
from bot.database.effects import Action
from bot.database.frame import distinct, same_rows
from bot.database.schema import Column, Names, Table, TableName, columns_of, identity
from bot.i18n import _


def with_runtime_values(workspace: Workspace, delta: Delta, new_rows: set[TableName]) -> Delta:
    """Marks the cells that come from the clock, chance or a sequence, and so differ in each run.

    `new_rows` are the tables into which the run inserted.
    """
    table = workspace.table(delta.table)
    if delta.action is Action.DELETE:
        return delta
    written = table.columns if delta.action is Action.INSERT else columns_of(table, delta.assigned)
    marks = {c.name: _runtime_value(workspace, table, c, delta, new_rows) for c in written}
    return replace(delta, runtime_values={name: mark for name, mark in marks.items() if mark})


def compare_measured(
    workspace: Workspace, planned: Sequence[Delta], found: Sequence[Delta]
) -> tuple[list[Delta], bool]:
    """Returns the rows for a new plan, and whether they are the ones that were approved."""
    shown = {(delta.table, delta.action): delta for delta in planned}
    result, same = [], len(planned) == len(found)
    for delta in found:
        then = shown.get((delta.table, delta.action))
        differing = _differing_columns(workspace, then, delta) if then else None
        same &= differing == ()
        # A value that differs although its row does not is one that each run makes anew.
        marks = dict.fromkeys(differing or (), _at_run_time())
        marks |= {**delta.runtime_values, **(then.runtime_values if then else {})}
        result.append(replace(delta, runtime_values=marks))
    return result, same


def unapproved(plan: Plan, found: Sequence[SideEffect]) -> list[SideEffect]:
    """Returns the effects of a table and action that the card lacked, or far above its count."""
    if plan.side_effects is None:  # stored by version 1, whose cards only named the triggers
        return [effect for effect in found if effect.action is not Action.INSERT]
    counts = {(effect.table, effect.action): effect.count for effect in plan.side_effects}

    def is_approved(effect: SideEffect) -> bool:
        # Only a forecast may have failed to name a table that the engine can name.
        unnamed = None if plan.rehearsed else counts.get((None, effect.action))
        count = counts.get((effect.table, effect.action), unnamed)
        return count is not None and (not count or effect.count <= 2 * count + 10)

    return [effect for effect in found if not is_approved(effect)]


def also_set_columns(
    workspace: Workspace, forecasts: Sequence[Delta], images: Sequence[Delta]
) -> dict[TableName, Names]:
    """Returns the columns of the steps' own rows that triggers changed unannounced."""
    found: dict[TableName, Names] = {}
    for delta, image in zip(forecasts, images, strict=True):
        asked = replace(image, assigned=distinct(delta.assigned, delta.after.columns))
        if names := unforeseen_columns(workspace.dialect, workspace.table(delta.table), asked):
            found[delta.table] = distinct(found.get(delta.table, ()), names)
    return found


def has_unapproved_columns(plan: Plan, also_set: Mapping[TableName, Names]) -> bool:
    return plan.side_effects is not None and any(
        not set(names).issubset(plan.also_set.get(table, ())) for table, names in also_set.items()
    )


def _differing_columns(workspace: Workspace, then: Delta, now: Delta) -> tuple[str, ...] | None:
    """The written columns whose values differ, or None if these are not even the same rows."""
    table = workspace.table(now.table)
    if len(then) != len(now):
        return None
    if now.action is Action.DELETE:
        return () if same_rows(then.before.rows, now.before.rows) else None
    unknown = {*then.runtime_values, *now.runtime_values}
    written = distinct(then.assigned, now.assigned) if now.assigned else now.after.columns
    compared = tuple(name for name in written if name not in unknown)
    before = distinct(identity(table), compared) if now.before.rows else ()

    def rows(delta: Delta, names: tuple[str, ...]) -> Sequence[tuple[object, ...]]:
        after = delta.after.only(names)
        return delta.before.only(before).beside(after).rows if before else after.rows

    if same_rows(rows(then, compared), rows(now, compared)):
        return ()
    if before and not same_rows(rows(then, ()), rows(now, ())):
        return None
    return tuple(n for n in compared if not same_rows(rows(then, (n,)), rows(now, (n,)))) or None


def _runtime_value(
    workspace: Workspace, table: Table, column: Column, delta: Delta, new_rows: set[TableName]
) -> str | None:
    values = [value for (value,) in delta.after.pick((column.name,)) if value is not None]
    if not values:
        return None
    if column.identity and delta.action is Action.INSERT:
        return _("new {column}").format(column=f"{table.label}.{column.name}")
    if key := next(_generated_parents(workspace, table, column, new_rows), None):
        return _("new {column}").format(column=key)
    by_default = (
        delta.action is Action.INSERT and column.default and not is_constant(column.default)
    )
    by_trigger = (
        *stamps(workspace.dialect, table),
        *varying_columns(workspace.dialect, table, delta.action),
    )
    # A time of today may be the clock's. Any other was given, and is shown and compared.
    if _is_temporal(column) or all(map(_is_about_now, values)):
        return _at_run_time() if all(map(_is_about_now, values)) else None
    return _at_run_time() if by_default or column.name in by_trigger else None


def _generated_parents(
    workspace: Workspace, table: Table, column: Column, new_rows: set[TableName]
) -> Iterator[str]:
    """The generated keys that the column refers to, traced by its foreign keys."""
    for key in table.foreign_keys:
        parent = workspace.schema.table(key.parent) if key.parent in new_rows else None
        if parent and not parent.hidden and column.name in key.columns:
            (target,) = columns_of(parent, [key.parent_columns[key.columns.index(column.name)]])
            if target.identity:
                yield f"{parent.label}.{target.name}"


def _is_temporal(column: Column) -> bool:
    return column.type.lower().startswith(("date", "timestamp"))


def _is_about_now(value: object) -> bool:
    """Whether the value is a time of day on today's date, in some time zone."""
    days = (datetime.now(UTC) + timedelta(days=offset) for offset in (-1, 0, 1))
    today = tuple(f"{day:%Y-%m-%d}{separator}" for day in days for separator in " T")
    return isinstance(value, str) and value.startswith(today)


def _at_run_time() -> str:
    return _("(set at run time)")
