"""Executes the statements of a change."""

from dataclasses import replace

from bot.database.changes.apply.execute import (
    Compared,
    Options,
    PlanExecution,
    StepRun,
    stored_otherwise,
)
from bot.database.changes.apply.verify import WriteVerifier, match_planned, pair_planned
from bot.database.changes.delta import Delta
from bot.database.changes.display import describe_rows, other_rows_changed
from bot.database.changes.forecast.chosen_rows import may_pick_freely
from bot.database.changes.forecast.statement import Forecast, forecast
from bot.database.changes.formats import Plan, PlanStep
from bot.database.changes.workspace import Workspace
from bot.database.effects import SAMPLE_ROWS, Action
from bot.database.errors import Drifted, Failed
from bot.database.frame import Frame
from bot.database.schema import columns_of, is_private, key_of
from bot.database.vetting import Vetter
from bot.i18n import _


class StatementExecution(PlanExecution):
    def __init__(self, workspace: Workspace, plan: Plan, options: Options, vetter: Vetter) -> None:
        super().__init__(workspace, plan, options)
        self._vetter = vetter

    def run_steps(self) -> list[StepRun]:
        return [self._run_step(step) for step in self.plan.steps]

    def planned_step(self, number: int, step: StepRun, images: list[Delta]) -> Compared:
        workspace = self.workspace
        # A trigger of an earlier statement may have changed the rows. The card shows them as found.
        found = [
            replace(delta, before=image.before).narrowed(workspace.table(delta.table))
            for delta, image in zip(step.forecast, images, strict=True)
        ]
        planned, differences = pair_planned(workspace, self.plan.steps[number].deltas, found)
        result = Compared([], differences)
        for delta, image, shown in zip(found, images, planned, strict=True):
            stored, as_shown = self.with_stored_values(delta, image, shown, step.trusted)
            result.deltas.append(stored)
            result.differences += [] if as_shown else [stored_otherwise(workspace, delta)]
        return result

    def _run_step(self, step: PlanStep) -> StepRun:
        workspace = self.workspace
        statement = self._vetter.vet(workspace.schema, step.sql)
        tables = (*statement.tables, *statement.sources)
        self.redact_errors |= statement.quoted_tables is None or any(map(is_private, tables))
        found = forecast(workspace, statement)
        # Under row security this login may see rows that the read login does not. None may show.
        filtered = any(table.row_security for table in tables)
        if filtered or not (self.plan.rehearsed or self.options.rehearsal):
            match_planned(workspace, step.deltas, found.deltas)
        try:
            images = self._execute(found)
        except Drifted:
            if filtered and not self.reach.fired:
                raise Failed(_row_security(found)) from None
            if self.meter is None or filtered:
                raise
            # The database did something else, as a trigger can make it. The meter will tell what.
            self.unverified += found.deltas
            self.suspect(found.deltas)
            workspace.rows_left += sum(map(len, found.deltas))
            return StepRun(step.sql, [], [])
        self.count(images)
        trusted = found.insert is not None or not may_pick_freely(found.statement)
        return StepRun(step.sql, found.deltas, images, trusted)

    def _execute(self, found: Forecast) -> list[Delta]:
        """Runs a statement, checks its row count, and reads back its images."""
        writes, table, names = self.workspace.writes, found.table, found.returned
        # PostgreSQL refuses RETURNING under most rules, whose rows are measured anyway.
        returns = bool(names) and writes.can_return(table) and not self.reach.has_rules
        verifier = WriteVerifier(self.workspace, found.deltas, returns)
        sql = found.statement.sql
        if returns and found.insert:
            head, tail = str(found.insert.head), str(found.insert.tail)
            sql = writes.returning(head, tail, columns_of(table, names))
        count, rows = writes.write(sql)
        if count not in _expected_counts(self.workspace, found):
            raise other_rows_changed(table)
        generated = bool(names and key_of(table))
        if generated and not returns:
            rows = writes.generated_keys(count)
        images = verifier.images(Frame(names, rows) if returns or generated else None)
        if generated:
            self._note_keys(found, images)
        return images

    def _note_keys(self, found: Forecast, images: list[Delta]) -> None:
        """Records the first few keys that the database generated."""
        table, key = found.table, key_of(found.table)
        for delta, image in zip(found.deltas, images, strict=True):
            if delta.action is Action.INSERT and not delta.knows(key):
                first = Frame(image.after.columns, image.after.rows[:SAMPLE_ROWS]).only(key)
                self.new_keys += [
                    f"{table.label}.{row}" for row in describe_rows(self.workspace, table, first)
                ]


def _row_security(found: Forecast) -> str:
    return _(
        "Row security keeps the write login from changing some of these rows of {table}. "
        "Nothing was changed."
    ).format(table=found.table.label)


def _expected_counts(workspace: Workspace, found: Forecast) -> range:
    """Returns the row counts that the database may report for the forecast statement."""
    own = [delta for delta in found.deltas if not delta.via]
    count = sum(map(len, own))
    if found.upsert:
        updates = sum(len(delta) for delta in own if delta.action is Action.UPDATE)
        return range(count, count + updates * (workspace.writes.upsert_weight - 1) + 1)
    # A row that a cascade reaches first may go uncounted. The verifier checks that it is gone.
    cascades = found.statement.action is Action.DELETE and bool(found.table.foreign_keys)
    looped = cascades and bool(found.table.referenced_by)
    return range(1 if looped else count, count + 1)
