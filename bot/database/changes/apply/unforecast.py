"""Executes a change that has statements with no forecast, and finds its rows as it goes.

A statement that builds on earlier ones can be forecast inside the transaction, where they have
run. The meter finds the rows of any other.
"""

from dataclasses import replace
from functools import cached_property

from bot.database.changes.apply.execute import Rows, StepRun
from bot.database.changes.apply.measure import Measurement
from bot.database.changes.apply.measured_rows import with_steps
from bot.database.changes.apply.reconcile import reconcile
from bot.database.changes.apply.runtime_values import (
    at_run_time,
    new_keys_in,
    runtime_times,
    with_copied_keys,
    with_copied_times,
    with_generated_keys,
    with_marks,
)
from bot.database.changes.apply.statements import StatementExecution
from bot.database.changes.apply.temporary import TemporaryTables
from bot.database.changes.delta import Delta
from bot.database.changes.forecast.exactness import uncertain_parents
from bot.database.changes.forecast.intent import Intent, intent_of, no_new_key
from bot.database.changes.forecast.statement import forecast, why_no_forecast
from bot.database.changes.net import each_row_once
from bot.database.changes.triggers.own_row import stamps, varying_columns
from bot.database.changes.triggers.reach import Reach
from bot.database.changes.undo.plan import tables_parents_first
from bot.database.effects import Action
from bot.database.errors import NoForecast
from bot.database.frame import distinct
from bot.database.statement import Statement


class UnforecastExecution(StatementExecution):
    def triggers_reached(self) -> Reach:
        # Not by the plan's rows, since those leave out a write that a later one has overwritten.
        return intent_of(self.workspace, self.statements).reach(self.workspace)

    def run_steps(self) -> list[StepRun]:
        self.workspace.writes.forget(distinct(*(each.sets_variables for each in self.statements)))
        targets = (target for each in self.statements[1:] for target in each.targets)
        self.rewritten = {
            target.table.root
            for target in targets
            if target.action is not Action.INSERT
            and Action.INSERT in self.reach.writes.get(target.table.root, ())
        }
        self._temporary = TemporaryTables(self.workspace)
        return super().run_steps()

    def run_step(self, statement: Statement, done: list[StepRun]) -> StepRun:
        workspace, self.intent, self.unverified = self.workspace, Intent(), []
        if statement.key_function:
            inserts = (d for step in done for d in step.images if d.action is Action.INSERT)
            if not workspace.writes.has_new_key([workspace.table(d.table) for d in inserts]):
                raise no_new_key(statement)
        if statement.filling:
            self._temporary.fill(statement, statement.filling)
            return StepRun(statement.sql, [], [])
        if statement.temporary:
            statement = self._vetter.vet(workspace.schema, self._temporary.written_out(statement))
        rows_left = workspace.rows_left
        try:
            step = self.run_forecast(forecast(workspace, statement))
            is_exact = not (self.unverified or uncertain_parents(workspace, step.forecast))
            if is_exact and not self._measures_each_step:
                return step
        except NoForecast:
            workspace.rows_left = rows_left
            step = self._run_unforecast(statement)
        # The last step's rows are left to the measurement that follows anyway.
        if statement.sets_variables or len(done) + 1 == len(self.statements):
            return step
        written = self.measure([each.images for each in (*done, step)], final=False)
        for each, images in zip((*done, step), written.images, strict=True):
            each.images = images
        found = self._with_steps(written.measured)
        return StepRun(
            step.sql, [*step.forecast, *found], [*step.images, *found], intent=self.intent
        )

    def finish(self, steps: list[StepRun]) -> Measurement:
        written = super().finish(steps)
        steps[-1].intent = self.intent
        return replace(written, measured=self._with_steps(written.measured))

    @cached_property
    def _measures_each_step(self) -> bool:
        """Whether triggers' rows must be told apart from those of the statement that follows."""
        by_meter = (why_no_forecast(s, running=True) for s in self.statements if not s.only_stores)
        return bool(self.reach.has_rules or self.rewritten or (self.reach.fired and any(by_meter)))

    def _with_steps(self, found: list[Delta]) -> list[Delta]:
        """Puts parents first, and notes their counters."""
        order = tables_parents_first(self.workspace, [delta.table for delta in found])
        found = sorted(found, key=lambda delta: order.index(delta.table))
        return [with_steps(self.workspace, self.intent, delta) for delta in found]

    def approved_rows(self, steps: list[StepRun], written: Measurement) -> Rows:
        workspace = self.workspace
        by_step = [
            list(zip(step.forecast, images, strict=True))
            for step, images in zip(steps, written.images, strict=True)
        ]
        by_step[-1] += zip(written.measured, written.measured, strict=True)
        net = each_row_once(
            [part for delta, image in pairs for part in self._shown(step, delta, image)]
            for step, pairs in zip(steps, by_step, strict=True)
        )
        keys = new_keys_in(delta for _number, delta in net)
        net = [(n, part) for n, delta in net for part in with_copied_keys(workspace, delta, keys)]
        times = runtime_times(delta for _number, delta in net)
        net = [(n, part) for n, delta in net for part in with_copied_times(delta, times)]
        shown = self.plan.deltas if self.plan.rehearsed else []
        found, learns = [delta for _number, delta in net], self.options.learns
        parts, moved = reconcile(workspace, shown, found, learns and self.may_vary, learns)
        deltas = [
            [] if pairs else _no_rows(statement)
            for pairs, statement in zip(by_step, self.statements, strict=True)
        ]
        for (number, _delta), each in zip(net, parts, strict=True):
            deltas[number] += each
        pairs = zip(self.plan.steps, deltas, strict=True)
        return Rows([replace(step, deltas=own) for step, own in pairs], [], moved)

    def _run_unforecast(self, statement: Statement) -> StepRun:
        self.intent = intent_of(self.workspace, [statement])
        self.suspect(self.intent.deltas)
        count = self.workspace.writes.write(statement.sql)[0]
        if statement.targets:
            self.workspace.require_room(count)
        return StepRun(statement.sql, [], [])

    def _shown(self, step: StepRun, delta: Delta, image: Delta) -> list[Delta]:
        if not delta.is_measured:
            return [self._as_forecast(delta, image.with_whole_rows())]
        parts = self.marked(image, step.intent)
        for part in parts:
            self.note_keys(part, part)
        return parts

    def _as_forecast(self, delta: Delta, image: Delta) -> Delta:
        """Returns the image with the run-time values that its forecast knew of."""
        workspace, table = self.workspace, self.workspace.table(delta.table)
        if delta.action is Action.DELETE:
            return image
        known = delta.after.columns
        altered = [n for n in known if image.after.column(n) != delta.after.column(n)]
        altered += [name for name in image.assigned if name not in delta.assigned]
        image = replace(image, runtime_values=delta.runtime_values, trigger_owned=tuple(altered))
        varying = (
            *stamps(workspace.dialect, table),
            *varying_columns(workspace.dialect, table, delta.action),
        )
        image = with_marks(image, {name: at_run_time() for name in altered if name in varying})
        return with_generated_keys(workspace, image, known)


def _no_rows(statement: Statement) -> list[Delta]:
    first = statement.targets[:1]
    return [Delta(each.table.id, each.action, assigned=each.columns) for each in first]
