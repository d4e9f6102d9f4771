"""Plans a change or an undo: each step's forecast against the current rows."""

import time
from collections.abc import Sequence
from dataclasses import replace

from bot.database.changes.delta import Delta, SideEffect
from bot.database.changes.forecast.constraints import require_references
from bot.database.changes.forecast.exactness import require_rollback_holds, uncertain_parents
from bot.database.changes.forecast.statement import forecast
from bot.database.changes.formats import Plan, PlanStep, SideEffects, shape_of
from bot.database.changes.triggers.own_row import with_stamps_open
from bot.database.changes.triggers.reach import reach_of
from bot.database.changes.undo.restore import forecast_restores
from bot.database.changes.workspace import Workspace
from bot.database.effects import Action
from bot.database.errors import Refused
from bot.database.schema import Table
from bot.database.vetting import Statement
from bot.i18n import _


def plan_statements(workspace: Workspace, statements: Sequence[Statement]) -> Plan:
    """Forecasts the statements in order, each as the earlier ones would leave the rows."""
    started = time.monotonic()
    steps, targets, plain = [], [], True
    workspace.whole_rows = len(statements) > 1
    for statement in statements:
        found = forecast(workspace, statement)
        if not found.deltas:
            raise Refused(
                _("No row of {table} would change: the statement matches none.").format(
                    table=found.table.label
                )
            )
        workspace.earlier += found.deltas
        require_references(workspace, found.deltas, deferred=False)
        steps.append(PlanStep(statement.sql, [_as_shown(workspace, d) for d in found.deltas]))
        targets.append(found.table)
        plain &= statement.action is Action.INSERT and not found.upsert
    require_references(workspace, workspace.earlier, deferred=True)
    plan = Plan(steps, {}, plain_insert=plain, seconds=time.monotonic() - started)
    return _completed(workspace, plan, targets)


def plan_restores(workspace: Workspace, wanted: Sequence[PlanStep], undone: SideEffects) -> Plan:
    """Checks an undo's steps against the current rows, and forecasts their cascades.

    `undone` is what the triggers of the original change did.
    """
    started = time.monotonic()
    steps = []
    for step, deltas in zip(wanted, forecast_restores(workspace, wanted), strict=True):
        cascades = [delta.narrowed(workspace.table(delta.table)) for delta in deltas[1:]]
        steps.append(PlanStep(step.sql, [replace(step.deltas[0], observed=None), *cascades]))
    for deferred in (False, True):
        require_references(workspace, workspace.earlier, deferred, undo=True)
    plan = Plan(steps, {}, undo=True, undone_effects=undone, seconds=time.monotonic() - started)
    plan = _completed(workspace, plan, [])
    # Whether triggers' rows can be put back shows only once the undo's own triggers have run.
    effects = [*(undone or ()), *(plan.side_effects or ())]
    may_put_back = bool(effects) and all(e.rows and e.action is not Action.INSERT for e in effects)
    needs_rehearsal = plan.needs_rehearsal or may_put_back
    return replace(plan, needs_rehearsal=needs_rehearsal, rows_stay=bool(effects))


def _as_shown(workspace: Workspace, delta: Delta) -> Delta:
    table = workspace.table(delta.table)
    return with_stamps_open(workspace.dialect, table, delta.narrowed(table))


def _completed(workspace: Workspace, plan: Plan, targets: Sequence[Table]) -> Plan:
    """Adds the definitions that the plan assumes, and what its triggers' source tells."""
    written = [workspace.table(delta.table) for delta in workspace.earlier]
    tables = {table.id: table for table in (*written, *targets)}
    reach = reach_of(workspace, workspace.earlier, targets)
    uncertain = bool(reach.unforeseeable or uncertain_parents(workspace, workspace.earlier))
    needs_rehearsal = uncertain and workspace.dialect.measures
    if (reach.fired or uncertain) and (why := workspace.writes.unmeasurable()):
        raise Refused(why)
    if needs_rehearsal:
        require_rollback_holds(workspace, reach)
    named = [(table, action) for table, actions in reach.writes.items() for action in actions]
    return replace(
        plan,
        shapes={name: shape_of(table) for name, table in tables.items()},
        zone=workspace.writes.zone(),
        triggers={name: table.triggers for name, table in tables.items()},
        needs_rehearsal=needs_rehearsal,
        side_effects=[
            SideEffect(table, action, count=0)
            for table, action in named
            if table or not reach.unforeseeable
        ],
    )
