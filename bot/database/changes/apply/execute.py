"""Executes a plan inside the write transaction, and finds out what that did.

An apply and a rehearsal are this same code. Only what follows differs: COMMIT or ROLLBACK.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

from bot.database.changes.apply.code import Code, varies
from bot.database.changes.apply.compare import (
    also_set_columns,
    has_unapproved_columns,
    unapproved,
)
from bot.database.changes.apply.measure import Measurement, Measurer, tally_of
from bot.database.changes.apply.measured_rows import as_measured
from bot.database.changes.apply.reconcile import reconcile
from bot.database.changes.apply.runtime_values import (
    NewKeys,
    marks_of,
    new_keys_in,
    with_copied_keys,
    with_generated_keys,
    with_guessed_values,
    with_marks,
    with_varying_defaults,
)
from bot.database.changes.apply.verify import find_mismatch
from bot.database.changes.delta import Delta
from bot.database.changes.display import other_rows_changed
from bot.database.changes.forecast.cascades import (
    cascade_closure,
    could_cascade,
    side_effect_deltas,
)
from bot.database.changes.forecast.constraints import require_references
from bot.database.changes.forecast.exactness import require_rollback_holds
from bot.database.changes.forecast.intent import Intent
from bot.database.changes.forecast.statement import require_reversible
from bot.database.changes.formats import Observed, Plan, PlanStep, dump_observed, shape_of
from bot.database.changes.net import each_row_once
from bot.database.changes.triggers.reach import Reach, Writes, reach_of_plan
from bot.database.changes.workspace import Workspace
from bot.database.dialects.interface import writes as engine
from bot.database.dialects.interface.meter import Meter, Scope, Tally
from bot.database.effects import Action
from bot.database.errors import Drifted, Refused
from bot.database.schema import Names, TableName, is_private, key_of
from bot.i18n import _


@dataclass(frozen=True)
class Options:
    rehearsal: bool
    thorough: bool  # measure row by row, although nothing suggests other rows
    second_connection: Callable[[], AbstractContextManager[engine.Writes]]
    learns: bool = False  # a value that differs from the plan's has differed before, too
    check: Callable[[Workspace], None] | None = None  # raises Failed to stop before any write


@dataclass
class StepRun:
    """One step as it ran. It has no deltas if the database did not do what was forecast."""

    sql: str
    forecast: list[Delta]  # made inside the transaction, on whole rows
    images: list[Delta]
    trusted: bool = True  # False if other values may mean that other rows were picked
    intent: Intent = field(default_factory=Intent)  # if it had no forecast


@dataclass
class Compared:
    """A step as a new plan would hold it, and how it differs from the old plan."""

    deltas: list[Delta]
    differences: list[str] = field(default_factory=list)


@dataclass
class Rows:
    """The rows that are approved one by one, as a new plan would hold them."""

    steps: list[PlanStep]
    measured: list[Delta]
    differences: list[str]  # from the old plan
    also_set: dict[TableName, Names] = field(default_factory=dict)


@dataclass
class Run:
    """What an execution did."""

    plan: Plan  # as a plan that could be approved
    written: Measurement
    differences: list[str] = field(default_factory=list)  # from the plan that was executed


class PlanExecution(ABC):
    """One try at a plan: runs each step under locks, verifies it, and measures all the rest."""

    def __init__(self, workspace: Workspace, plan: Plan, options: Options) -> None:
        self.workspace = workspace
        self.plan = plan
        self.options = options
        self.reach = Reach()
        self.intent = Intent()  # of the step under way, if it is left to the meter
        self.rewritten: set[TableName] = set()  # by statements, after triggers inserted there
        self.meter: Meter | None = None
        self.tallies: list[Tally] = []
        self.unverified: list[Delta] = []
        self.new_keys: list[str] = []
        self.redact_errors = False  # whether an error could quote a masked value
        self._suspects: Writes = defaultdict(set)
        self._hidden: list[str] = []  # tables that an error could name

    def run(self) -> Run:
        """Raises `Drifted` if it stops early because the rows or the tables have changed."""
        try:
            self._require_same_definitions()
            self._start_measuring()
            self._lock_counters()
            if self.options.check:
                self.options.check(self.workspace)
            steps = self.run_steps()
        except (Drifted, Refused) as moved:
            raise Drifted(str(moved), self.observed()) from None
        written = self.finish(steps)
        if self.options.rehearsal and self.workspace.writes.checks_keys_at_commit:
            whole = (list(map(Delta.with_whole_rows, step)) for step in written.images)
            net = [delta for _step, delta in each_row_once([*whole, written.measured])]
            require_references(self.workspace, net, deferred=True, ran=True)
        return self._compared(steps, written)

    @abstractmethod
    def run_steps(self) -> list[StepRun]: ...

    @abstractmethod
    def planned_step(self, number: int, step: StepRun, images: list[Delta]) -> Compared: ...

    @property
    def may_vary(self) -> bool:
        """Whether a value that differs from the plan's may be one that each run makes anew."""
        tables = map(self.workspace.table, self.plan.shapes)
        defaults = (c.default or "" for table in tables for c in table.columns if not c.identity)
        return self.code.may_vary or any(map(varies, defaults))

    def triggers_reached(self) -> Reach:
        return reach_of_plan(self.workspace, self.plan)

    def approved_rows(self, steps: list[StepRun], written: Measurement) -> Rows:
        workspace = self.workspace
        own = [self.planned_step(n, step, written.images[n]) for n, step in enumerate(steps)]
        keys = self._forecast_keys(steps, written)
        marked = [part for delta in written.measured for part in self.marked(delta, self.intent)]
        keys = {**keys, **new_keys_in(marked)}
        marked = [part for delta in marked for part in with_copied_keys(workspace, delta, keys)]
        measured, moved = reconcile(workspace, self.plan.measured, marked, self.may_vary)
        images = [image for step in written.images for image in step]
        return Rows(
            [PlanStep(run.sql, step.deltas) for run, step in zip(steps, own, strict=True)],
            [delta for parts in measured for delta in parts],
            [*(text for step in own for text in step.differences), *moved],
            also_set_columns(workspace, [d for step in steps for d in step.forecast], images),
        )

    def marked(self, delta: Delta, intent: Intent) -> list[Delta]:
        """Returns rows that the meter found as a card is to show them."""
        return as_measured(self.workspace, intent, self.reach, delta, self.code)

    def finish(self, steps: list[StepRun]) -> Measurement:
        return self.measure([step.images for step in steps])

    def measure(self, images: list[list[Delta]], final: bool = True) -> Measurement:
        """Unless `final`, more statements follow, and what triggers did is left for later."""
        if self.meter is None:
            return Measurement(images)
        expected = [*self.plan.measured, *self.plan.triggers_rows]
        measurer = Measurer(
            self.workspace,
            self.meter,
            self.reach,
            expected,
            self.unverified,
            self.intent,
            self.rewritten,
            self._counted_inserts(),
        )
        written = measurer.measure(images, self.tallies, final)
        self._rely_on_definitions(written)
        return written

    def count(self, images: Sequence[Delta]) -> None:
        self.tallies += [tally_of(self.workspace, image) for image in images]

    def suspect(self, deltas: Sequence[Delta]) -> None:
        """Has the meter look at these tables and their cascades, although no trigger names them."""
        direct = ((delta.table, delta.action) for delta in deltas)
        for name, action in (*direct, *cascade_closure(self.workspace, deltas)):
            self._suspects[name].add(action)

    def suspect_triggers(self) -> None:
        for name, actions in self.reach.writes.items():
            self._suspects[name].update(actions)

    def observed(self, plan: Plan | None = None) -> bytes:
        """Serialises what this execution found out, for the next preview."""
        tables = filter(None, map(self.workspace.any_table, self.plan.shapes))
        return dump_observed(Observed(plan, {table.id: table.triggers for table in tables}))

    def explain(self, error: Exception) -> str:
        """Returns a driver error's message without masked values or hidden tables' names."""
        dialect = self.workspace.dialect
        code = (*(trigger for _table, trigger in self.reach.fired), *self.plan.routines)
        sources = [*(each.source or "" for each in code), *(step.sql for step in self.plan.steps)]
        words = dialect.error_text(dialect.fault(error), redact=self.redact_errors, sources=sources)
        for name in self._hidden:
            words = words.replace(name, "…")
        return words

    def with_stored_values(
        self, delta: Delta, image: Delta, planned: Delta, trusted: bool = True
    ) -> tuple[Delta, bool]:
        """Returns the delta for a new plan, and whether it was stored as `planned` showed."""
        table = self.workspace.table(delta.table)
        mismatch = find_mismatch(self.workspace, delta, image, planned)
        if mismatch is not None and not trusted:
            raise other_rows_changed(table)
        return (planned, True) if mismatch is None else (mismatch, False)

    def _counted_inserts(self) -> set[TableName | None]:
        """The tables into which the card lets triggers insert, unless an undo puts rows back."""
        plan = self.plan
        if self.options.rehearsal or (plan.undo and not plan.rows_stay):
            return set()
        return {e.table for e in plan.side_effects or () if e.action is Action.INSERT}

    def _rely_on_definitions(self, written: Measurement) -> None:
        """Makes for the tables that a measurement found the checks that a forecast makes."""
        workspace = self.workspace
        for delta in (*written.measured, *side_effect_deltas(workspace, written.side_effects)):
            table = workspace.any_table(delta.table)
            if table and could_cascade(table, delta):
                workspace.writes.rely_on_children(table)
        require_reversible(workspace, written.measured)

    def _require_same_definitions(self) -> None:
        """Raises `Drifted` if a written table's definition or triggers have changed."""
        by_triggers = (effect.table for effect in self.plan.side_effects or () if effect.table)
        self.workspace.schema.expect({*self.plan.shapes, *by_triggers})
        tables = [self.workspace.table(name) for name in self.plan.shapes]
        for table in tables:
            known = self.plan.triggers[table.id]
            if new := [trigger.name for trigger in table.triggers if trigger not in known]:
                raise Drifted(
                    _("{table} has triggers that the preview did not see: {names}.").format(
                        table=table.label, names=", ".join(new)
                    )
                )
            if shape_of(table) != self.plan.shapes[table.id]:
                raise Drifted(_("The definition of {table} has changed.").format(table=table.label))

    def _lock_counters(self) -> None:
        for delta in self.plan.deltas:
            if delta.counters:
                table = self.workspace.table(delta.table)
                self.workspace.writes.lock_rows(table, delta.before.only(key_of(table)))

    def _start_measuring(self) -> None:
        workspace, plan = self.workspace, self.plan
        tables = [workspace.table(name) for name in plan.shapes]
        self.reach = self.triggers_reached()
        code = [*plan.routines, *(trigger for _table, trigger in self.reach.fired)]
        self.code = Code(workspace, (step.sql for step in plan.steps), code)
        if self.options.rehearsal:
            require_rollback_holds(workspace, self.reach)
        self._guard_errors([*plan.shapes, *filter(None, self.reach.writes)])
        self.suspect_triggers()
        thorough = self.options.thorough or self.options.rehearsal or plan.rehearsed
        scope = Scope(
            tables,
            thorough or bool(self.reach.fired),
            workspace.limits.max_rows,
            self.options.second_connection,
            workspace.held.keep,
            self._suspects,
            self.reach.replaced,
        )
        self.meter = workspace.dialect.meter(workspace.writes, scope)

    def _guard_errors(self, names: Sequence[TableName]) -> None:
        workspace = self.workspace
        tables = list(filter(None, map(workspace.schema.table, names)))
        # A trigger can read any table, and some engines do not show a login every trigger.
        unknown = bool(self.reach.fired or self.plan.unforecast) or workspace.writes.hides_triggers
        cascades = (name for name, _action in cascade_closure(workspace, self.plan.deltas))
        reached = [*tables, *map(workspace.schema.table, cascades)]
        self.redact_errors = unknown or any(not table or is_private(table) for table in reached)
        keys = [key for table in tables for key in (*table.foreign_keys, *table.referenced_by)]
        related = {*names, *(name for key in keys for name in (key.child, key.parent))}
        self._hidden = [name.name for name in related if workspace.schema.hidden(name)]

    def _compared(self, steps: list[StepRun], written: Measurement) -> Run:
        workspace, plan = self.workspace, self.plan
        own = self.approved_rows(steps, written)
        deltas = [*(d for step in own.steps for d in step.deltas if len(d)), *own.measured]
        if not (any(written.images) or written.measured) or not deltas:
            raise Refused(self._why_nothing_changed())
        differences = own.differences
        if unapproved(plan, written.side_effects) or has_unapproved_columns(plan, own.also_set):
            differences.append(_("Triggers do more than the card showed."))
        keys = {**self._forecast_keys(steps, written), **new_keys_in(deltas)}
        shown = [
            replace(effect, rows=effect.rows and self._illustration(effect.rows, keys))
            for effect in written.side_effects
        ]
        tables = {delta.table: workspace.table(delta.table) for delta in deltas}
        found = replace(
            plan,
            steps=own.steps,
            shapes=plan.shapes | {name: shape_of(table) for name, table in tables.items()},
            triggers={**plan.triggers, **{name: t.triggers for name, t in tables.items()}},
            measured=own.measured,
            side_effects=shown,
            also_set=own.also_set,
            rehearsed=True,
            needs_rehearsal=False,
        )
        return Run(found, written, list(dict.fromkeys(differences)))

    def _forecast_keys(self, steps: list[StepRun], written: Measurement) -> NewKeys:
        """Returns the keys that the database generated for the rows of forecast steps."""
        return new_keys_in(
            with_generated_keys(self.workspace, image, delta.after.columns)
            for step, images in zip(steps, written.images, strict=True)
            for delta, image in zip(step.forecast, images, strict=True)
        )

    def _illustration(self, rows: Delta, keys: NewKeys) -> Delta:
        """Marks a trigger's rows. They are never compared, so a mark stands for a whole column."""
        new = with_varying_defaults(self.workspace, with_generated_keys(self.workspace, rows, ()))
        parts = with_guessed_values(self.workspace, new, self.code)
        parts += with_copied_keys(self.workspace, rows, keys)
        return with_marks(rows, {name: m for part in parts for name, m in marks_of(part).items()})

    def _why_nothing_changed(self) -> str:
        deltas = self.unverified or [delta for step in self.plan.steps for delta in step.deltas]
        if self.plan.unforecast or not deltas:
            return _("Nothing would change: the statements leave every row as it is.")
        table = self.workspace.table(deltas[0].table)
        if names := ", ".join(each.name for on, each in self.reach.fired if not on.hidden):
            return _(
                "Nothing would change: a trigger of {table} cancels the write ({names})."
            ).format(table=table.label, names=names)
        return _("Nothing would change: the database skips these rows of {table}.").format(
            table=table.label
        )


def stored_otherwise(workspace: Workspace, delta: Delta) -> str:
    return _(
        "The database stored other values in {tables} than those previewed, "
        "for example because of a trigger."
    ).format(tables=workspace.table(delta.table).label)
