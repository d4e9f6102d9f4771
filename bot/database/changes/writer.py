"""Previews, rehearses, applies and settles changes, each on the right connection."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from bot.database.catalog.catalog import Catalog
from bot.database.changes.apply.recover import TRUSTED_SECONDS, judge_by_rows
from bot.database.changes.apply.runner import PlanRunner
from bot.database.changes.conditions import check_condition
from bot.database.changes.delta import Delta
from bot.database.changes.display import export
from bot.database.changes.forecast.exactness import require_rollback_holds
from bot.database.changes.forecast.inserts import require_widths
from bot.database.changes.formats import (
    Plan,
    Triggers,
    load_images,
    load_observed,
    load_plan,
)
from bot.database.changes.pinning import Pinner
from bot.database.changes.preconditions import first_unmet
from bot.database.changes.preview import plan_restores, plan_statements
from bot.database.changes.summary import preview_of
from bot.database.changes.triggers.reach import reach_of_plan
from bot.database.changes.undo.plan import undo_steps, with_deleted_parents
from bot.database.changes.workspace import Workspace
from bot.database.dialects.interface.driver import FaultKind
from bot.database.dialects.interface.writes import Writes
from bot.database.effects import Action, Packed, Precondition, Preview, Receipt, Verdict
from bot.database.errors import Drifted, Failed, Refused, Unavailable
from bot.database.pool import Connections
from bot.database.reading.downloads import Output
from bot.database.row_security import require_all_rows
from bot.database.schema import Table
from bot.database.sql.script import ROLLBACK, naming, only_looks, working_statements
from bot.database.sql.settings import NOTED
from bot.database.statement import Statement
from bot.database.vetting import Vetter
from bot.i18n import _

_MAX_STATEMENTS = 500  # each is checked against all earlier ones
_CATCH_UP_SECONDS = 2  # that a replica is given to show what the primary already does


class Writer:
    """Implements the methods of `Gate` that concern changes. They are documented there."""

    def __init__(self, connections: Connections, catalog: Catalog, vetter: Vetter) -> None:
        self._connections = connections
        self._runner = PlanRunner(connections, catalog, vetter)
        self._dialect = connections.dialect
        self._catalog = catalog
        self._vetter = vetter
        self._limits = connections.limits

    def preview(self, statements: Sequence[str], action: Action | None = None) -> Preview:
        if not 0 < len(statements) <= _MAX_STATEMENTS:
            raise Refused(
                _("A change takes from 1 to {limit} statements. Split it into batches.").format(
                    limit=_MAX_STATEMENTS
                )
            )
        if (
            sum(len(sql.encode(errors="replace")) for sql in statements)
            > self._limits.max_sql_bytes
        ):
            raise Refused(
                _("The SQL of one change may take {limit:,} bytes. Split it into batches.").format(
                    limit=self._limits.max_sql_bytes
                )
            )
        with self._reading() as workspace:
            working, marks, skipped = (
                (statements, [], 0) if action else self._read_script(workspace, statements)
            )
            workspace.follow(settings := [each for each in NOTED if each in marks])
            plan = self._plan_statements(workspace, working, action)
            plan = replace(plan, dry_run=ROLLBACK in marks, skipped=skipped, settings=settings)
            return preview_of(workspace, plan)

    def preview_undo(self, images: Packed) -> Preview:
        applied = load_images(images)
        with self._reading(applied.zone, applied.triggers) as workspace:
            workspace.share_values([delta for step in applied.steps for delta in step])
            applied = with_deleted_parents(workspace, applied)
            steps = undo_steps(workspace, applied)
            return preview_of(workspace, plan_restores(workspace, steps, applied.side_effects))

    def preview_again(self, plan: Packed, observed: Packed | None) -> Preview:
        known = load_observed(observed)
        if known.plan:
            return self._preview_of(known.plan)
        stale = load_plan(plan)
        deadline = time.monotonic() + _CATCH_UP_SECONDS
        while self._may_see_other_rows(stale, fresh := self._plan_again(stale, known.triggers)):
            if time.monotonic() > deadline:
                raise Refused(self._why_logins_disagree(fresh))
            time.sleep(0.25)
        if self._may_build_on_each_other(stale, fresh):  # the same card would only go stale again
            fresh = self._plan_again(replace(stale, unforecast=[1]), known.triggers)
        return self._preview_of(fresh)

    def rehearse(self, plan: Packed) -> Preview:
        stale = load_plan(plan)
        try:
            return self._rehearse(self._plan_again(stale, stale.triggers))
        except Drifted as drift:  # perhaps at triggers that only the write login can see
            fresh = self._plan_again(stale, load_observed(drift.observed).triggers)
        try:
            return self._rehearse(fresh)
        except Drifted as drift:
            filtered = self._has_row_security(fresh)
            raise Refused(self._why_logins_disagree(fresh) if filtered else str(drift)) from None

    def export_preview(self, plan: Packed, out: Output) -> int:
        with self._reading() as workspace:
            stored = load_plan(plan)
            # A statement may copy a column that has been masked since its preview.
            if not stored.undo:
                self._vetter.vet_all(workspace.schema, [step.sql for step in stored.steps])
            return export(workspace, stored, out)

    def apply(
        self, plan: Packed, save: Callable[[Receipt], bool], preconditions: Sequence[Precondition]
    ) -> Receipt:
        approved = load_plan(plan)
        if approved.dry_run:
            raise Failed(_("This is a dry run, so it cannot be approved."))
        if approved.needs_rehearsal:
            raise Failed(_("This change must be rehearsed before it can be approved."))
        try:
            return self._runner.apply(approved, save, preconditions)
        except Failed:
            if approved.undo:
                self._explain_blocked_undo(approved)
            raise

    def first_unmet(self, preconditions: Sequence[Precondition]) -> Precondition | None:
        with self._reading() as workspace, self._connections.explaining(None):
            return first_unmet(workspace, self._vetter, preconditions)

    def check_statements(self, statements: Sequence[str]) -> None:
        with self._reading() as workspace:
            for statement in self._vetter.vet_all(workspace.schema, statements):
                require_widths(workspace, statement)

    def check_condition(self, table: Table, condition: str) -> None:
        with self._reading() as workspace, self._connections.explaining(()):
            check_condition(workspace, self._vetter, table, condition)

    def settle(self, images: bytes, age_seconds: float) -> Verdict:
        applied = load_images(images)
        with self._connections.writing() as connection:
            writes = self._dialect.writes(connection)
            try:
                status, certain = writes.status(applied.transaction or ())
                if certain:
                    return status
                # A status that is not certain counts for nothing: a restart may have reused the id.
                if age_seconds > TRUSTED_SECONDS:
                    return Verdict.UNKNOWN
                writes.begin([])
                writes.use_zone(applied.zone)
                return judge_by_rows(self._workspace(writes), applied)
            except self._dialect.error as error:
                if self._dialect.fault(error).kind is FaultKind.REJECTED:
                    return Verdict.UNKNOWN  # asking again would only hold up later changes
                raise Unavailable(
                    _("The database cannot tell yet whether the change was committed.")
                ) from error

    def _read_script(
        self, workspace: Workspace, statements: Sequence[str]
    ) -> tuple[Sequence[str], list[str], int]:
        """Returns the statements to run, the script's `MARKS`, and the number of its queries."""
        dialect, database = self._dialect, self._connections.url.database or ""
        current = partial(dialect.setting, workspace.schema.connection)
        working, marks, queries = [], [], 0
        for sql in working_statements(dialect, statements, database, current):
            if sql in NOTED:
                marks.append(sql)
            elif only_looks(dialect, sql):
                queries += 1
            elif self._vetter.kind_of(sql) is Action.SELECT:
                queries += 1
                with naming(dialect, sql, statements):
                    self._vetter.check_only_looks(workspace.schema, sql)
            else:
                working.append(self._vetter.with_plain_text(workspace.schema, sql))
        if working[-1:] == [ROLLBACK]:
            marks.append(working.pop())
        if not working:
            raise Refused(_("Nothing would change: none of these statements writes."))
        return working, marks, queries

    def _plan_statements(
        self,
        workspace: Workspace,
        statements: Sequence[str],
        action: Action | None = None,
        forecast_up_to: int | None = None,
    ) -> Plan:
        vetted = self._vetted(workspace, statements, action)
        if (pinned := Pinner(workspace.writes).pinned(vetted)) != list(statements):
            vetted = self._vetted(workspace, pinned, action)
        require_all_rows(self._dialect, workspace.schema, vetted)
        quoted = [each.quoted_tables for each in vetted]
        tables = [table for each in quoted for table in each or ()]
        explaining = partial(self._connections.explaining, None if None in quoted else tables)
        with explaining():
            plan = plan_statements(workspace, vetted, explaining, forecast_up_to)
        functions = [name for each in vetted for name in each.functions]
        if plan.unforecast and functions and self._connections.url != self._connections.write_url:
            words = _(
                "This needs a rehearsal, where {name} could read more than the read login may. "
                "Select its value first, and write that out."
            )
            raise Refused(words.format(name=functions[0]))
        return plan

    def _vetted(
        self, workspace: Workspace, statements: Sequence[str], action: Action | None
    ) -> list[Statement]:
        vetted = []
        for statement in self._vetter.vet_all(workspace.schema, statements, action):
            with naming(self._dialect, statement.sql, statements):
                vetted.append(self._vetter.check_secrets(workspace.schema, statement))
        return vetted

    def _plan_again(self, stale: Plan, triggers: Triggers) -> Plan:
        with self._reading(stale.zone if stale.undo else None, triggers) as workspace:
            workspace.share_values([*stale.deltas, *stale.triggers_rows])
            if stale.undo:
                return plan_restores(workspace, stale.steps, stale.undone_effects)
            workspace.follow(stale.settings)
            statements = [step.sql for step in stale.steps]
            up_to = min(stale.unforecast, default=None)
            plan = self._plan_statements(workspace, statements, forecast_up_to=up_to)
            return replace(
                plan, dry_run=stale.dry_run, skipped=stale.skipped, settings=stale.settings
            )

    def _preview_of(self, plan: Plan) -> Preview:
        with self._reading(plan.zone, plan.triggers) as workspace:
            return preview_of(workspace, plan)

    def _rehearse(self, plan: Plan) -> Preview:
        with self._reading(plan.zone, plan.triggers) as workspace:
            require_rollback_holds(workspace, reach_of_plan(workspace, plan))
        found = self._runner.rehearse(plan)
        if _met_new_rows(plan, found):  # their keys differ in each run, so no card would hold
            return self._rehearse(self._plan_again(replace(plan, unforecast=[1]), plan.triggers))
        return self._preview_of(found)

    def _may_see_other_rows(self, stale: Plan, fresh: Plan) -> bool:
        """Whether the read login still sees what the write login has just found to be untrue."""
        connections = self._connections
        if connections.url == connections.write_url or not _agree(stale, fresh):
            return False
        return connections.reads_elsewhere or self._has_row_security(fresh)

    def _may_build_on_each_other(self, stale: Plan, fresh: Plan) -> bool:
        """Whether the statements went stale although a forecast finds nothing new."""
        several = len(fresh.steps) > 1 and not (fresh.undo or fresh.unforecast)
        return several and self._dialect.measures and _agree(stale, fresh)

    def _has_row_security(self, plan: Plan) -> bool:
        with self._reading() as workspace:
            return any(workspace.table(name).row_security for name in plan.shapes)

    def _why_logins_disagree(self, plan: Plan) -> str:
        if self._has_row_security(plan):
            return _("Row security shows the write login other rows than it shows the read login.")
        return _(
            "The read connection still shows the old rows, so its replica is lagging. "
            "Ask again once it has caught up."
        )

    def _explain_blocked_undo(self, plan: Plan) -> None:
        """Raises `Failed` naming the rows that block an undo, if a new preview finds them.

        The database's own error for a foreign key names no rows.
        """
        try:
            with suppress(Unavailable):
                self._plan_again(plan, plan.triggers)
        except Refused as refusal:
            raise Failed(str(refusal)) from None

    @contextmanager
    def _reading(
        self, zone: str | None = None, triggers: Triggers | None = None
    ) -> Iterator[Workspace]:
        """Yields a workspace on the read-only connection."""
        with self._connections.reading() as connection:
            writes = self._dialect.writes(connection)
            writes.use_zone(zone)
            yield self._workspace(writes, triggers)

    def _workspace(self, writes: Writes, triggers: Triggers | None = None) -> Workspace:
        schema = self._catalog.at(writes.connection)
        return Workspace(self._dialect, writes, schema, triggers or {})


def _met_new_rows(forecast: Plan, found: Plan) -> bool:
    """Whether a statement wrote more than was forecast, after one whose keys were not known."""
    if forecast.undo or forecast.unforecast:
        return False
    after_insert = False
    for planned, run in zip(forecast.steps, found.steps, strict=True):
        if after_insert and sum(map(len, run.deltas)) > sum(map(len, planned.deltas)):
            return True
        after_insert |= any(d.action is Action.INSERT and d.runtime_values for d in planned.deltas)
    return False


def _agree(stale: Plan, fresh: Plan) -> bool:
    """Whether both plans make the same change to the same definitions."""
    return (
        len(stale.deltas) == len(fresh.deltas)
        and all(map(Delta.agrees_with, stale.deltas, fresh.deltas))
        and stale.shapes == fresh.shapes
    )
