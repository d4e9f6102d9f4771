"""Manages the connections, transactions, retries and errors of changes."""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import TextIO

from bot.database.catalog.catalog import Catalog
from bot.database.changes.apply.execute import PlanExecution
from bot.database.changes.apply.recover import TRUSTED_SECONDS, judge_by_rows
from bot.database.changes.display import export
from bot.database.changes.formats import (
    Observed,
    Plan,
    Triggers,
    load_images,
    load_observed,
    load_plan,
)
from bot.database.changes.preview import preview_restores, preview_statements
from bot.database.changes.undo.plan import undo_steps
from bot.database.changes.workspace import Workspace
from bot.database.dialects.interface.driver import FaultKind
from bot.database.dialects.interface.writes import Writes
from bot.database.effects import Action, Preview, Receipt, Verdict
from bot.database.errors import Failed, InDoubt, Overtaken, Refused, Unavailable
from bot.database.pool import Connections
from bot.database.vetting import Vetter
from bot.i18n import _

logger = logging.getLogger(__name__)

_TRIES = 15
_MAX_STATEMENTS = 500  # each is checked against all earlier ones


class _TransactionConflict(Exception):
    """A deadlock or a serialization failure. The whole transaction is worth another try."""


class Writer:
    """Implements the methods of `Gate` that concern changes. They are documented there."""

    def __init__(self, connections: Connections, catalog: Catalog, vetter: Vetter) -> None:
        self._connections = connections
        self._retrying = threading.Lock()
        self._dialect = connections.dialect
        self._catalog = catalog
        self._vetter = vetter
        self._limits = connections.limits

    def preview(
        self, statements: Sequence[str], action: Action | None = None, observed: bytes | None = None
    ) -> Preview:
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
        known = load_observed(observed)
        with self._reading(triggers=known.triggers) as workspace:
            vetted = [self._vetter.vet(workspace.schema, sql, action) for sql in statements]
            tables = [table for each in vetted for table in (*each.tables, *each.sources)]
            with self._connections.explaining(tables):
                return preview_statements(workspace, vetted, known)

    def preview_undo(self, images: bytes) -> Preview:
        applied = load_images(images)
        with self._reading(applied.zone) as workspace:
            return preview_restores(workspace, undo_steps(workspace, applied), Observed())

    def preview_again(self, plan: bytes, observed: bytes | None) -> Preview:
        stale = load_plan(plan)
        if not stale.undo:
            return self.preview([step.sql for step in stale.steps], None, observed)
        known = load_observed(observed)
        with self._reading(stale.zone, known.triggers) as workspace:
            return preview_restores(workspace, stale.steps, known)

    def export_preview(self, plan: bytes, out: TextIO) -> int:
        with self._reading() as workspace:
            return export(workspace, load_plan(plan), out)

    def apply(self, plan: bytes, save: Callable[[Receipt], bool]) -> Receipt:
        approved = load_plan(plan)
        for tries in range(1, _TRIES + 1):
            try:
                # Changes that collided go one at a time, or they would only collide again.
                with self._retrying if tries > 1 else nullcontext():
                    return self._apply_once(approved, save)
            except Failed:
                if approved.undo:
                    self._explain_blocked_undo(plan)
                raise
            except _TransactionConflict as collision:
                if tries == _TRIES:
                    raise Failed(str(collision)) from None
                logger.info("The change collided with another transaction; trying again")
                time.sleep(random.uniform(0, min(0.01 * 2**tries, 0.5)))
        raise AssertionError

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

    def _apply_once(self, plan: Plan, save: Callable[[Receipt], bool]) -> Receipt:
        """Runs the plan in one transaction, saves the receipt, and commits."""
        with self._connections.writing() as connection:
            writes = self._dialect.writes(connection)
            execution = PlanExecution(self._workspace(writes, plan.triggers), self._vetter, plan)
            try:
                writes.begin(list(plan.shapes))
                writes.use_zone(plan.zone)
                receipt = execution.run()
            except self._dialect.error as error:
                raise self._translated(error, execution.explain(error)) from None
            if not save(receipt):
                raise Overtaken(_("Another worker has taken this change over."))
            try:
                writes.commit()
            except self._dialect.error as error:
                if writes.refused_commit(error):
                    raise Failed(execution.explain(error)) from None
                raise InDoubt(_("The database did not answer the commit.")) from None
            return receipt

    def _explain_blocked_undo(self, plan: bytes) -> None:
        """Raises `Failed` naming the rows that block an undo, if a new preview finds them.

        The database's own error for a foreign key names no rows.
        """
        try:
            with suppress(Unavailable):
                self.preview_again(plan, None)
        except Refused as refusal:
            raise Failed(str(refusal)) from None

    def _translated(self, error: Exception, words: str) -> Exception:
        kind = self._dialect.fault(error).kind
        if kind is FaultKind.LOST:
            return Unavailable(_("The connection to the database was lost. Nothing was committed."))
        if kind is FaultKind.TIMEOUT:
            return Failed(
                _("The change timed out after {seconds:g} s and was rolled back.").format(
                    seconds=self._limits.statement_timeout
                )
            )
        return _TransactionConflict(words) if kind is FaultKind.CONFLICT else Failed(words)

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
