"""Executes an approved plan inside the write transaction, up to its COMMIT."""

from collections.abc import Sequence
from dataclasses import replace

from bot.database.changes.apply.recover import count_duplicates
from bot.database.changes.apply.verify import WriteVerifier, find_mismatch, match_planned
from bot.database.changes.delta import Delta
from bot.database.changes.display import (
    describe_rows,
    masked_columns,
    other_rows_changed,
    touched_keys,
)
from bot.database.changes.forecast.chosen_rows import may_pick_freely
from bot.database.changes.forecast.statement import Forecast, forecast
from bot.database.changes.formats import (
    Images,
    Observed,
    Plan,
    PlanStep,
    Triggers,
    dump_images,
    dump_observed,
    shape_of,
)
from bot.database.changes.undo.restore import as_written, forecast_restore, restore
from bot.database.changes.workspace import Workspace
from bot.database.effects import SAMPLE_ROWS, Action, Receipt
from bot.database.errors import Drifted, Refused
from bot.database.frame import Frame
from bot.database.schema import columns_of, key_of, names_of, triggers_on
from bot.database.vetting import Vetter
from bot.i18n import _


class TriggerEffects:
    """Tracks rows that one statement's triggers change for another statement of the plan.

    Build it before the first write: until then, a row that differs is someone else's edit.
    """

    def __init__(self, workspace: Workspace, steps: Sequence[PlanStep]) -> None:
        self._workspace = workspace
        self._firing = [
            number
            for number, step in enumerate(steps)
            if any(triggers_on(workspace.table(delta.table), delta.action) for delta in step.deltas)
        ]
        self._intact = {
            (number, place)
            for number, step in enumerate(steps)
            if self._firing and number > self._firing[0]
            for place, delta in enumerate(step.deltas)
            if delta.action is Action.DELETE and self._is_as_shown(delta)
        }

    def step(self, number: int, step: PlanStep) -> PlanStep:
        """Returns the step with the rows that it deletes as earlier steps' triggers left them."""
        deltas = [
            replace(delta, before=self._now(delta, delta.before))
            if (number, place) in self._intact
            else delta
            for place, delta in enumerate(step.deltas)
        ]
        return PlanStep(step.sql, deltas)

    def images(self, number: int, images: Sequence[Delta]) -> list[Delta]:
        """Returns a step's images with its inserted rows as later steps' triggers left them."""
        followed = bool(self._firing) and number < self._firing[-1]
        return [
            replace(image, after=self._now(image, image.after))
            if followed and image.action is Action.INSERT
            else image
            for image in images
        ]

    def _is_as_shown(self, delta: Delta) -> bool:
        """Whether the rows to delete still have the values that were previewed."""
        names = tuple(name for name in delta.before.columns if name not in delta.trigger_owned)
        now = self._now(delta, delta.before)
        return now is not delta.before and now.pick(names) == delta.before.pick(names)

    def _now(self, delta: Delta, rows: Frame) -> Frame:
        """Reads the rows again. Returns `rows` itself if they cannot all be found by a key."""
        table = self._workspace.table(delta.table)
        found = list(filter(None, self._workspace.current(table, rows))) if key_of(table) else []
        whole = len(found) == len(rows.rows)
        return Frame(names_of(table), found).only(rows.columns) if whole else rows


class PlanExecution:
    """One try at a plan: forecasts each step again under locks, runs it and verifies it."""

    def __init__(self, workspace: Workspace, vetter: Vetter, plan: Plan) -> None:
        self._workspace = workspace
        self._vetter = vetter
        self._plan = plan
        self._mismatches: list[Delta] = []
        self._triggers: Triggers = {}
        self._new_keys: list[str] = []
        self._hidden: list[str] = []  # tables that a foreign key's error could name
        self._redact_errors = False  # whether an error could quote a masked value

    def run(self) -> Receipt:
        """Runs every step and returns the receipt. Raises `Drifted` if the effect differs."""
        try:
            self._require_same_definitions()
            steps = self._run_steps()
        except (Drifted, Refused) as moved:
            raise Drifted(str(moved), self._observed()) from None
        if self._mismatches:
            raise Drifted(self._describe_mismatches(), self._observed())
        writes = self._workspace.writes
        transaction = writes.before_commit()
        duplicates = [] if transaction else count_duplicates(self._workspace, steps)
        images = Images(steps, self._plan.zone, transaction, duplicates)
        return Receipt(
            dump_images(images), tuple(self._new_keys), touched_keys(self._workspace, steps)
        )

    def explain(self, error: Exception) -> str:
        """Returns a driver error's message without masked values or hidden tables' names."""
        dialect = self._workspace.dialect
        words = dialect.error_text(dialect.fault(error), redact=self._redact_errors)
        for name in self._hidden:
            words = words.replace(name, "…")
        return words

    def _require_same_definitions(self) -> None:
        """Raises `Drifted` if a written table's definition or triggers have changed."""
        tables = [self._workspace.table(name) for name in self._plan.shapes]
        self._redact_errors = any(masked_columns(self._workspace, table) for table in tables)
        keys = [key for table in tables for key in (*table.foreign_keys, *table.referenced_by)]
        related = {name for key in keys for name in (key.child, key.parent)}
        self._hidden = [name.name for name in related if self._workspace.schema.hidden(name)]
        self._triggers = {table.id: table.triggers for table in tables}
        for table in tables:
            known = self._plan.triggers[table.id]
            if new := [trigger.name for trigger in table.triggers if trigger not in known]:
                raise Drifted(
                    _("{table} has triggers that the preview did not see: {names}.").format(
                        table=table.label, names=", ".join(new)
                    )
                )
            if shape_of(table) != self._plan.shapes[table.id]:
                raise Drifted(_("The definition of {table} has changed.").format(table=table.label))

    def _run_steps(self) -> list[list[Delta]]:
        steps = self._plan.steps
        trigger_effects = TriggerEffects(self._workspace, steps)
        done = [
            self._run_step(trigger_effects.step(number, step)) for number, step in enumerate(steps)
        ]
        return [trigger_effects.images(number, images) for number, images in enumerate(done)]

    def _run_step(self, step: PlanStep) -> list[Delta]:
        """Runs one step and returns its images."""
        workspace = self._workspace
        if self._plan.undo:
            deltas = forecast_restore(workspace, step, self._plan.steps)
            planned = [step.deltas[0], *match_planned(workspace, step.deltas[1:], deltas[1:])]
            verifier = WriteVerifier(workspace, deltas)
            restore(workspace, deltas[0])
            shown = [step.deltas[0], *self._narrowed(deltas[1:])]
            own, *others = self._checked(shown, verifier.images(), planned, trusted=True)
            return [as_written(own), *others]
        statement = self._vetter.vet(workspace.schema, step.sql)
        tables = (*statement.tables, *statement.sources)
        self._redact_errors |= any(column.masked for table in tables for column in table.columns)
        found = forecast(workspace, statement)
        planned = match_planned(workspace, step.deltas, found.deltas)
        images = self._execute(found)
        # Values that differ because other rows were picked must not be offered for approval.
        trusted = found.insert is not None or not may_pick_freely(found.statement)
        return self._checked(self._narrowed(found.deltas), images, planned, trusted)

    def _narrowed(self, deltas: Sequence[Delta]) -> list[Delta]:
        return [delta.narrowed(self._workspace.table(delta.table)) for delta in deltas]

    def _execute(self, found: Forecast) -> list[Delta]:
        """Runs a statement, checks its row count, and reads back its images."""
        writes, table, names = self._workspace.writes, found.table, found.returned
        returns = bool(names) and writes.can_return(table)
        verifier = WriteVerifier(self._workspace, found.deltas, returns)
        sql = found.statement.sql
        if returns and found.insert:
            head, tail = str(found.insert.head), str(found.insert.tail)
            sql = writes.returning(head, tail, columns_of(table, names))
        count, rows = writes.write(sql)
        if count not in _expected_counts(self._workspace, found):
            raise other_rows_changed(table)
        generated = bool(names and key_of(table))
        if generated and not returns:
            rows = writes.generated_keys(count)
        images = verifier.images(Frame(names, rows) if returns or generated else None)
        if generated:
            self._note_keys(found, images)
        return images

    def _checked(
        self, deltas: Sequence[Delta], images: list[Delta], planned: Sequence[Delta], trusted: bool
    ) -> list[Delta]:
        """Returns the images, after recording any values that differ from the plan.

        Unless `trusted`, a difference may mean that other rows were written, and raises at once.
        """
        for delta, image, shown in zip(deltas, images, planned, strict=True):
            table = self._workspace.table(delta.table)
            if (found := find_mismatch(table, delta, image, shown)) is not None:
                if not trusted:
                    raise other_rows_changed(table)
                self._mismatches.append(found)  # continue, so that one new card shows them all
        return images

    def _note_keys(self, found: Forecast, images: list[Delta]) -> None:
        """Records the first few keys that the database generated."""
        table, key = found.table, key_of(found.table)
        for delta, image in zip(found.deltas, images, strict=True):
            if delta.action is Action.INSERT and not delta.knows(key):
                first = Frame(image.after.columns, image.after.rows[:SAMPLE_ROWS]).only(key)
                self._new_keys += [
                    f"{table.label}.{row}" for row in describe_rows(self._workspace, table, first)
                ]

    def _observed(self) -> bytes:
        """Serialises what this execution found out, for the next preview."""
        observed = [delta for delta in (*self._mismatches, *self._plan.deltas) if delta.observed]
        return dump_observed(Observed(observed, self._triggers))

    def _describe_mismatches(self) -> str:
        tables = dict.fromkeys(
            self._workspace.table(delta.table).label for delta in self._mismatches
        )
        return _(
            "The database stored other values in {tables} than those previewed, "
            "for example because of a trigger."
        ).format(tables=", ".join(tables))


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
