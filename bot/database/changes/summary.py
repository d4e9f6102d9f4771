"""Sums a plan up for its card: the rows, what triggers do, and what an approver should know.

It runs on the read connection, so a card shows only what the read login may see.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from bot.database.changes.card_effects import effects_of
from bot.database.changes.conditions import tested_in_preview
from bot.database.changes.delta import MEASURED_INSTEAD, Delta, SideEffect
from bot.database.changes.display import side_effect_shown
from bot.database.changes.forecast.cascades import side_effect_deltas, unseen_cascades, unshowable
from bot.database.changes.forecast.exactness import may_leave_trace, uncertain_parents
from bot.database.changes.formats import Plan, dump_plan
from bot.database.changes.misspellings import misspellings
from bot.database.changes.triggers.own_row import set_by_triggers
from bot.database.changes.triggers.reach import Reach, reach_of, reach_of_plan
from bot.database.changes.undo.obstacles import obstacles
from bot.database.changes.undo.trigger_limits import (
    derived_column_notes,
    overwritten_warning,
    reversed_actions,
    staying_notes,
    trigger_limits,
    unrestorable,
    why_rows_stay,
)
from bot.database.changes.workspace import Workspace
from bot.database.effects import Action, Preview, Side, Summary
from bot.database.errors import Refused
from bot.database.frame import distinct
from bot.database.schema import Names, Table, is_readable_whole, unique_keys
from bot.database.sql.script import ROLLBACK
from bot.database.sql.settings import KEYS_DEFERRED, ZERO_KEYS
from bot.database.sql.shown_names import shown_name, shown_table
from bot.i18n import _, ngettext

SLOW_SECONDS = 1.0


def preview_of(workspace: Workspace, plan: Plan) -> Preview:
    found_by_run = plan.deltas if plan.unforecast else plan.measured
    if not all(is_readable_whole(workspace.schema.table(d.table)) for d in found_by_run):
        raise unshowable()
    _require_settings_needless(workspace, plan)
    unknown = () if plan.rehearsed else tuple(plan.unforecast)
    intended = [delta for number in unknown for delta in plan.steps[number].deltas]
    tables = [workspace.table(name) for name in plan.shapes]
    reach = reach_of_plan(workspace, plan)
    reach.include(workspace, intended)
    plan = replace(plan, side_effects=[_marked(workspace, e) for e in plan.side_effects or ()])
    undo = reversed_actions(plan.deltas)
    undo_reach = reach_of(workspace, undo)
    undo_is_uncertain = undo_reach.unforeseeable or uncertain_parents(workspace, undo)
    found = list(obstacles(workspace, plan.deltas))
    by_triggers = side_effect_deltas(workspace, plan.side_effects or ())
    unseen = unseen_cascades(workspace, [*plan.deltas, *by_triggers])
    warnings = [
        *_warnings(workspace, plan, reach, undo_reach),
        *unseen,
        *(each.text for each in found),
    ]
    effects = effects_of(workspace, plan, list(_side_effects(workspace, plan)))
    traced = not plan.rehearsed and may_leave_trace(workspace, [*plan.deltas, *intended], reach)
    summary = Summary(
        (*(step.sql for step in plan.steps), *[ROLLBACK] * plan.dry_run),
        tuple(effect for effect in effects if not effect.side),
        tuple(dict.fromkeys(warnings)),
        plan.plain_insert,
        unseen_effects=bool(reach.fired or plan.needs_rehearsal or plan.measured or unseen)
        or bool(plan.unforecast or plan.dry_run)
        or any(table.replaces_on_conflict for table in tables),
        side_effects=tuple(effect for effect in effects if effect.side),
        notes=tuple(dict.fromkeys(_notes(workspace, plan, reach))),
        rehearsed=plan.rehearsed,
        needs_rehearsal=plan.needs_rehearsal,
        risky_rehearsal=traced or (plan.is_risky and not plan.rehearsed),
        may_move_counter=traced,
        undo_needs_rehearsal=bool(undo_is_uncertain) and workspace.dialect.measures,
        undoable=not any(each.certain for each in found),
        masks=workspace.schema.masks_digest,
        unknown_statements=unknown,
        dry_run=plan.dry_run,
        misspellings=tuple(misspellings(workspace, plan)),
        tested=tested_in_preview(workspace, plan),
        quoted_names=_quoted_names(workspace, tables) if plan.undo else (),
    )
    return Preview(summary, dump_plan(plan))


def _quoted_names(workspace: Workspace, tables: Sequence[Table]) -> tuple[tuple[str, str], ...]:
    """A card writes an undo's SQL from its rows, and does not know the engine."""
    dialect = workspace.dialect
    names = {c.name: shown_name(dialect, c.name) for table in tables for c in table.columns}
    names |= {table.label: shown_table(dialect, table) for table in tables}
    return tuple((name, sql) for name, sql in names.items() if sql != name)


def _left_out(plan: Plan) -> list[str]:
    return [setting for setting in plan.settings if setting != KEYS_DEFERRED]


def _require_settings_needless(workspace: Workspace, plan: Plan) -> None:
    """Refuses a plan whose rows would be others under a setting that its script asked for."""
    for setting, delta in product(_left_out(plan), plan.deltas):
        table = workspace.table(delta.table)
        if setting == ZERO_KEYS:
            differs = any(c.identity and c.name in delta.runtime_values for c in table.columns)
        else:
            differs = delta.via not in (None, MEASURED_INSTEAD)
        if differs:
            words = _(
                "{setting} cannot be used, and without it this would write other rows of {table}. "
                "Take the setting out to see them on a card."
            )
            raise Refused(words.format(setting=setting, table=table.label))


def _marked(workspace: Workspace, effect: SideEffect) -> SideEffect:
    table = effect.table and workspace.schema.table(effect.table)
    return replace(effect, hidden=not table or table.hidden)


def _side_effects(workspace: Workspace, plan: Plan) -> Iterator[tuple[SideEffect, Side]]:
    puts_back = plan.undo and plan.rehearsed and not plan.rows_stay
    for effect in plan.side_effects or ():
        yield effect, Side.PUT_BACK if puts_back else Side.TRIGGER
    if plan.undo and plan.rows_stay and not plan.needs_rehearsal:
        deleted = {
            delta.table for delta in plan.deltas if delta.via and delta.action is Action.DELETE
        }
        for effect in plan.undone_effects or ():
            if not (effect.action is Action.INSERT and effect.table in deleted):
                yield _marked(workspace, effect), Side.STAYS


def _notes(workspace: Workspace, plan: Plan, reach: Reach) -> Iterator[str]:
    if plan.needs_rehearsal and plan.unforecast:
        yield plan.why_unforecast
    elif plan.needs_rehearsal and reach.unforeseeable:
        yield _("These triggers may change other rows, or cancel the write: {names}.").format(
            names=", ".join(reach.unforeseeable)
        )
    elif plan.needs_rehearsal and (parents := uncertain_parents(workspace, plan.deltas)):
        yield _("A foreign key to {table} may reach rows that reading alone cannot find.").format(
            table=parents[0].label
        )
    elif plan.needs_rehearsal:
        yield _("Whether the rows that triggers changed can be put back is not known yet.")
    for delta in plan.deltas:
        table = workspace.table(delta.table)
        if delta.action is not Action.DELETE:
            yield from _own_column_notes(workspace, plan, delta)
        for name in delta.counters:
            yield _(
                "{column} is a counter: the step is applied to whatever it holds by then."
            ).format(column=f"{table.label}.{name}")
    if plan.skipped:
        yield ngettext(
            "A statement of the script is left out, since it writes no rows.",
            "Some statements of the script are left out, since they write no rows.",
            plan.skipped,
        )
    for setting in _left_out(plan):
        yield _("{setting} is left out: the database's own checks stay on.").format(setting=setting)
    if not plan.undo:
        yield from derived_column_notes(workspace, plan.deltas)
        yield from staying_notes(workspace, plan.deltas, plan.side_effects or (), reach)
        if not _triggers_remove_rows(plan):
            yield from why_rows_stay(workspace, plan.deltas, plan.side_effects or ())


def _own_column_notes(workspace: Workspace, plan: Plan, delta: Delta) -> Iterator[str]:
    """Tells the columns that a run saw triggers set from those that their source only names.

    The latter stay on a rehearsed card, since the apply lets triggers set them.
    """
    table = workspace.table(delta.table)
    named = set_by_triggers(workspace.dialect, table, delta.action, delta.assigned or None)
    given = (name for name in named if name in delta.after.columns)
    overridden = (n for n in given if delta.outcome.column(n) != delta.after.column(n))
    seen = distinct(overridden, plan.also_set.get(table.id, ()))
    if seen:
        words = _("A trigger sets {columns} in these rows of {table}.")
        yield words.format(columns=", ".join(seen), table=table.label)
    if possible := [name for name in named if name not in seen]:
        words = _("A trigger may set {columns} in these rows of {table}.")
        yield words.format(columns=", ".join(possible), table=table.label)


def _triggers_remove_rows(plan: Plan) -> bool:
    """Whether they delete from a table and insert nothing there, so that data may be lost."""
    writes = {(effect.table, effect.action) for effect in plan.side_effects or ()}
    return any(a is Action.DELETE and (table, Action.INSERT) not in writes for table, a in writes)


def _warnings(workspace: Workspace, plan: Plan, reach: Reach, undo_reach: Reach) -> Iterator[str]:
    if not workspace.dialect.measures:
        for table, trigger in reach.fired:
            yield _(
                "The trigger {name} of {table} will fire. This database cannot tell what it does "
                "to other rows, so that is not shown, and an undo cannot reverse it."
            ).format(name=trigger.name, table=table.label)
    for delta in plan.deltas:
        table, is_direct = workspace.table(delta.table), delta.via in (None, MEASURED_INSTEAD)
        many = delta.action is not Action.INSERT and len(delta) > 1
        if many and is_direct and _is_every_row(workspace, delta):
            yield _("This touches every row of {table}.").format(table=table.label)
    yield from _unordered_writes(workspace, plan)
    if plan.seconds > SLOW_SECONDS:
        yield _(
            "Finding these rows was slow ({seconds:.1f} s). "
            "Applying the change will hold locks for at least as long."
        ).format(seconds=plan.seconds)
    if plan.undo:
        yield from _undo_warnings(workspace, plan, undo_reach)
    else:
        yield from trigger_limits(workspace, plan.deltas, reach, undo_reach)
        if _triggers_remove_rows(plan):
            yield from why_rows_stay(workspace, plan.deltas, plan.side_effects or ())
        yield from _unread_rows(workspace, plan.side_effects or () if plan.rehearsed else ())


def _unordered_writes(workspace: Workspace, plan: Plan) -> Iterator[str]:
    """Warns of measured updates whose order matters to an undo, since no meter can tell it."""
    updates = [d for d in plan.deltas if plan.unforecast and d.is_measured and d.assigned]
    measured = {(d.table, d.action) for d in plan.deltas if plan.unforecast and d.is_measured}
    for name in dict.fromkeys(delta.table for delta in plan.deltas):
        table, own = workspace.table(name), [delta for delta in updates if delta.table == name]
        assigned = {column for delta in own for column in delta.assigned}
        # Beside new rows, one whose key changed looks deleted and inserted.
        replaced = {(name, Action.DELETE), (name, Action.INSERT)} <= measured
        if any(
            not assigned.isdisjoint(key.parent_columns)
            or (replaced and (key.child, Action.UPDATE) in measured)
            for key in table.referenced_by
        ):
            words = _("This changes a key of {table} that rows refer to, so an undo may fail.")
            yield words.format(table=table.label)
        if any(_passes_values_on(own, key) for key in unique_keys(table)):
            words = _("This moves unique values between rows of {table}, so an undo may fail.")
            yield words.format(table=table.label)


def _passes_values_on(updates: Sequence[Delta], key: Names) -> bool:
    """Whether one row gets the value that another had."""
    known = (d for d in updates if d.knows(key) and not set(key).isdisjoint(d.assigned))
    pairs = (pair for d in known for pair in zip(d.before.pick(key), d.result(key), strict=True))
    moves = {old: new for old, new in pairs if old != new and None not in old}
    return not moves.keys().isdisjoint(moves.values())


def _undo_warnings(workspace: Workspace, plan: Plan, original: Reach) -> Iterator[str]:
    """`original` is the reach of the change that the plan undoes."""
    for delta in plan.deltas:
        table = workspace.table(delta.table)
        foreseen = unrestorable(workspace, table) if delta.action is Action.UPDATE else ()
        if columns := plan.inexact.get(table.id, () if plan.rehearsed else foreseen):
            yield overwritten_warning(table, columns)
    if plan.undone_effects is None and original.writes:
        yield _("What the original change's triggers did to other rows is not known, and stays.")


def _unread_rows(workspace: Workspace, effects: Sequence[SideEffect]) -> Iterator[str]:
    for effect in effects:
        if effect.action is not Action.INSERT and effect.rows is None:
            yield _(
                "The rows that triggers change in {table} cannot be read, so an undo cannot "
                "restore them."
            ).format(table=side_effect_shown(workspace, effect, Side.TRIGGER).table)


def _is_every_row(workspace: Workspace, delta: Delta) -> bool:
    writes = workspace.writes
    rows = writes.query("1 AS one", writes.name(workspace.table(delta.table)), len(delta) + 1)
    return bool(workspace.select(f"SELECT count(*) FROM ({rows}) t")[0][0] == len(delta))
