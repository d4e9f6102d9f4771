"""Builds a preview: each step's forecast against the current rows, and warnings for approvers."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.database.changes.delta import Delta
from bot.database.changes.display import effects_of
from bot.database.changes.forecast.cascades import unseen_cascades
from bot.database.changes.forecast.constraints import require_references
from bot.database.changes.forecast.statement import forecast
from bot.database.changes.formats import Observed, Plan, PlanStep, dump_plan, shape_of
from bot.database.changes.undo.obstacles import obstacles
from bot.database.changes.undo.restore import forecast_restore
from bot.database.changes.workspace import Workspace
from bot.database.effects import Action, Preview, Summary
from bot.database.errors import Refused
from bot.database.schema import triggers_on
from bot.database.vetting import Statement
from bot.i18n import _

SLOW_SECONDS = 1.0


def preview_statements(
    workspace: Workspace, statements: Sequence[Statement], observed: Observed
) -> Preview:
    """Forecasts the statements in order, each as the earlier ones would leave the rows."""
    started = time.monotonic()
    steps, plain = [], True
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
        narrowed = [delta.narrowed(workspace.table(delta.table)) for delta in found.deltas]
        steps.append(PlanStep(statement.sql, narrowed))
        plain &= statement.action is Action.INSERT and not found.upsert
    require_references(workspace, workspace.earlier, deferred=True)
    return _preview(workspace, steps, observed, time.monotonic() - started, plain_insert=plain)


def preview_restores(
    workspace: Workspace, wanted: Sequence[PlanStep], observed: Observed
) -> Preview:
    """Checks an undo's steps against the current rows, and forecasts their cascades."""
    started = time.monotonic()
    steps = []
    for step in wanted:
        deltas = forecast_restore(workspace, step, wanted)
        workspace.earlier += deltas
        cascades = [delta.narrowed(workspace.table(delta.table)) for delta in deltas[1:]]
        steps.append(PlanStep(step.sql, [replace(step.deltas[0], observed=None), *cascades]))
    for deferred in (False, True):
        require_references(workspace, workspace.earlier, deferred, undo=True)
    return _preview(workspace, steps, observed, time.monotonic() - started, undo=True)


def _preview(
    workspace: Workspace,
    steps: list[PlanStep],
    observed: Observed,
    seconds: float,
    *,
    undo: bool = False,
    plain_insert: bool = False,
) -> Preview:
    steps = [
        PlanStep(step.sql, [_as_observed(delta, observed.deltas) for delta in step.deltas])
        for step in steps
    ]
    tables = [
        workspace.table(name) for name in dict.fromkeys(delta.table for delta in workspace.earlier)
    ]
    shapes = {table.id: shape_of(table) for table in tables}
    plan = Plan(steps, shapes, undo, workspace.writes.zone(), {t.id: t.triggers for t in tables})
    found = list(obstacles(workspace, workspace.earlier))
    unseen = unseen_cascades(workspace, workspace.earlier)
    warnings = [*_warnings(workspace, plan, seconds), *unseen, *(each.text for each in found)]
    summary = Summary(
        tuple(step.sql for step in steps),
        effects_of(workspace, plan),
        tuple(dict.fromkeys(warnings)),
        plain_insert,
        unseen_effects=bool(unseen) or any(t.triggers or t.replaces_on_conflict for t in tables),
        undoable=not any(each.certain for each in found),
    )
    return Preview(summary, dump_plan(plan))


def _as_observed(delta: Delta, observed: Sequence[Delta]) -> Delta:
    """Returns the delta with the values that an earlier apply of the same change stored."""
    for earlier in observed:
        if earlier.observed and earlier.agrees_with(delta):
            return earlier
    return delta


def _warnings(workspace: Workspace, plan: Plan, seconds: float) -> Iterator[str]:
    for delta in plan.deltas:
        table = workspace.table(delta.table)
        if triggers := triggers_on(table, delta.action):
            yield _(
                "Triggers on {table} will fire: {names}. "
                "What they do is not previewed, and an undo cannot reverse it."
            ).format(table=table.label, names=", ".join(triggers))
        if delta.action is not Action.INSERT and not delta.via and _is_every_row(workspace, delta):
            yield _("This touches every row of {table}.").format(table=table.label)
    if seconds > SLOW_SECONDS:
        yield _(
            "Finding these rows was slow ({seconds:.1f} s). "
            "Applying the change will hold locks for at least as long."
        ).format(seconds=seconds)


def _is_every_row(workspace: Workspace, delta: Delta) -> bool:
    writes = workspace.writes
    rows = writes.query("1 AS one", writes.name(workspace.table(delta.table)), len(delta) + 1)
    return bool(workspace.select(f"SELECT count(*) FROM ({rows}) t")[0][0] == len(delta))
