"""Runs a plan in a write transaction that ends in COMMIT or, for a rehearsal, in ROLLBACK."""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import TypeVar

from bot.database.catalog.catalog import Catalog
from bot.database.changes.apply.execute import Options, PlanExecution, Run
from bot.database.changes.apply.receipt import receipt_of
from bot.database.changes.apply.restores import UndoExecution
from bot.database.changes.apply.statements import StatementExecution
from bot.database.changes.apply.unforecast import UnforecastExecution
from bot.database.changes.formats import Plan
from bot.database.changes.preconditions import first_unmet
from bot.database.changes.workspace import Workspace
from bot.database.dialects.interface.driver import FaultKind
from bot.database.dialects.interface.meter import MeasureAgain
from bot.database.dialects.interface.writes import Writes
from bot.database.effects import Action, Precondition, Receipt
from bot.database.errors import Drifted, Failed, InDoubt, Locked, Overtaken, Refused, Unavailable
from bot.database.pool import Connections
from bot.database.vetting import Vetter
from bot.i18n import _

logger = logging.getLogger(__name__)

_TRIES = 15
_REHEARSAL_SHARE = 1 / 3  # of an apply's statement timeout

T = TypeVar("T")
Ending = Callable[[PlanExecution, Run], T]


class _TransactionConflict(Exception):
    """A deadlock or a serialization failure. The whole transaction is worth another try."""


class PlanRunner:
    def __init__(self, connections: Connections, catalog: Catalog, vetter: Vetter) -> None:
        self._connections = connections
        self._dialect = connections.dialect
        self._catalog = catalog
        self._vetter = vetter
        self._turn = threading.Lock()
        self._rehearsing = threading.Lock()
        self._rehearsal_seconds = connections.limits.statement_timeout * _REHEARSAL_SHARE

    def apply(
        self, plan: Plan, save: Callable[[Receipt], bool], preconditions: Sequence[Precondition]
    ) -> Receipt:
        """Commits if the run did what the plan showed, and if `save` stores its receipt."""

        def check(workspace: Workspace) -> None:
            outdated = workspace.writes.lock_preconditions()
            with self._latest_rows(plan) if outdated else nullcontext(workspace) as latest:
                unmet = first_unmet(latest, self._vetter, preconditions)
            if unmet:
                raise Failed(unmet.otherwise)

        def commit(execution: PlanExecution, run: Run) -> Receipt:
            if run.differences:
                raise Drifted(" ".join(run.differences), execution.observed(run.plan))
            receipt = receipt_of(execution, run)
            if not save(receipt):
                raise Overtaken(_("Another worker has taken this change over."))
            self._commit(execution)
            return receipt

        try:
            return self._with_retries(plan, commit, False, check=check if preconditions else None)
        except Refused as refusal:
            raise Failed(str(refusal)) from None

    def rehearse(self, plan: Plan) -> Plan:
        """Returns what the plan really does. Raises Refused if the database will not have it."""
        if not self._rehearsing.acquire(timeout=self._rehearsal_seconds):
            raise Unavailable(_("Another change is being rehearsed. Try again soon."))
        try:
            found = self._with_retries(plan, _whole_run, rehearsal=True).plan
            rows = found.deltas if found.unforecast else found.measured
            if found.undo or all(delta.action is Action.DELETE for delta in rows):
                return found
            # A value that differs in a second run may be someone's write in between. One that
            # differs in a third too comes from the clock, chance or a sequence.
            second = self._with_retries(found, _whole_run, rehearsal=True)
            if not second.differences:
                return second.plan
            return self._with_retries(second.plan, _whole_run, rehearsal=True, learns=True).plan
        except Failed as failure:
            raise Refused(str(failure)) from None
        finally:
            self._rehearsing.release()

    def _with_retries(
        self,
        plan: Plan,
        end: Ending[T],
        rehearsal: bool,
        learns: bool = False,
        check: Callable[[Workspace], None] | None = None,
    ) -> T:
        conflicts, thorough = 0, False
        while True:
            try:
                # Changes that collided go one at a time, or they would only collide again.
                # So do those of a single writer, or they would use up each other's lock timeout.
                # So do those with preconditions, or two could each miss what the other writes.
                alone = conflicts or self._dialect.has_one_writer or check
                with self._turn if alone else nullcontext():
                    options = Options(rehearsal, thorough, self._second_connection, learns, check)
                    return self._run_once(plan, end, options, conflicts)
            except MeasureAgain:
                thorough = True
            except _TransactionConflict as conflict:
                conflicts += 1
                if conflicts == _TRIES:
                    raise Failed(str(conflict)) from None
                logger.info("The change collided with another transaction; trying again")
                time.sleep(random.uniform(0, min(0.01 * 2**conflicts, 0.5)))

    def _run_once(self, plan: Plan, end: Ending[T], options: Options, conflicts: int) -> T:
        """Whatever `end` does not commit is rolled back as the connection is returned."""
        with self._connections.writing() as connection:
            writes = self._dialect.writes(connection)
            workspace = Workspace(
                self._dialect, writes, self._catalog.at(connection), plan.triggers
            )
            workspace.share_values([*plan.deltas, *plan.triggers_rows])
            execution = self._execution(workspace, plan, options)
            busy = any(plan.triggers.values()) or any(delta.counters for delta in plan.deltas)
            try:
                writes.begin(list(plan.shapes), bool(conflicts) and busy)
                writes.use_zone(plan.zone)
                workspace.follow(plan.settings)
                if workspace.defers_keys:
                    writes.defer_keys()
                with (
                    writes.rehearsing(self._rehearsal_seconds)
                    if options.rehearsal
                    else nullcontext()
                ):
                    return end(execution, execution.run())
            except self._dialect.error as error:
                raise self._translated(error, execution) from None

    def _execution(self, workspace: Workspace, plan: Plan, options: Options) -> PlanExecution:
        if plan.undo:
            return UndoExecution(workspace, plan, options)
        kind = UnforecastExecution if plan.unforecast else StatementExecution
        return kind(workspace, plan, options, self._vetter)

    def _commit(self, execution: PlanExecution) -> None:
        writes = execution.workspace.writes
        try:
            writes.commit()
        except self._dialect.error as error:
            if writes.refused_commit(error):
                raise Failed(execution.explain(error)) from None
            raise InDoubt(_("The database did not answer the commit.")) from None

    @contextmanager
    def _second_connection(self) -> Iterator[Writes]:
        with self._connections.observing() as connection:
            yield self._dialect.writes(connection)

    @contextmanager
    def _latest_rows(self, plan: Plan) -> Iterator[Workspace]:
        """Reads as the write login does, on a new snapshot."""
        with self._second_connection() as other:
            self._dialect.begin_reading(other.connection)
            other.use_zone(plan.zone)
            yield Workspace(self._dialect, other, self._catalog.at(other.connection), plan.triggers)

    def _translated(self, error: Exception, execution: PlanExecution) -> Exception:
        kind, rehearsal = self._dialect.fault(error).kind, execution.options.rehearsal
        if kind is FaultKind.LOST:
            return Unavailable(_("The connection to the database was lost. Nothing was committed."))
        if kind is FaultKind.LOCKED and rehearsal:
            return Unavailable(_("Other work in the database holds a lock. Try again soon."))
        if kind is FaultKind.TIMEOUT:
            seconds = (
                self._rehearsal_seconds if rehearsal else self._dialect.limits.statement_timeout
            )
            words = _("The change timed out after {seconds:g} s and was rolled back.")
            return Failed(words.format(seconds=round(seconds, 2)))
        words = execution.explain(error)
        if kind is FaultKind.LOCKED:
            return Locked(words)
        return _TransactionConflict(words) if kind is FaultKind.CONFLICT else Failed(words)


def _whole_run(_execution: PlanExecution, run: Run) -> Run:
    return run
