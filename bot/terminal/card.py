"""A change, and what became of it, as the terminal shows them."""

from collections.abc import Sequence
from datetime import datetime

from bot.approvals.audit import Event
from bot.approvals.change import Change, State
from bot.approvals.wording import cell_text, effect_sentence, listed, script, state_name, title
from bot.database.effects import Action, Effect, RowChange
from bot.database.values import MASK, Cell
from bot.i18n import _, ngettext
from bot.terminal.screen import Grid, Screen, Value

_ROW_STYLES = {Action.INSERT: "green", Action.DELETE: "red", Action.UPDATE: ""}
_STATE_STYLES = {State.APPLIED: "bold green", State.FAILED: "bold red", State.UNKNOWN: "bold red"}


def draw_card(screen: Screen, change: Change) -> None:
    screen.line()
    screen.line(f"{title(change)} · {change.database}", "bold")
    if change.reason:
        screen.line(_("Why: {reason}").format(reason=cell_text(change.reason)))
    if change.moved:
        template = _("🔄 Replaces change {id}, because the data moved: {moved}")
        screen.line(template.format(id=change.replaces, moved=change.moved), "yellow")
    screen.sql(script(change.summary.statements))
    for effect in change.summary.effects:
        _draw_effect(screen, effect, change.id)
    for warning in dict.fromkeys(change.summary.warnings):
        screen.line(f"⚠ {warning}", "yellow")
    if rule := change.requirement.rule:
        screen.line(_("Rule: {rule}").format(rule=rule), "dim")


def draw_outcome(screen: Screen, change: Change, event: Event | None) -> None:
    """The outcome, then the audit line that ties it to the trail."""
    style = _STATE_STYLES.get(change.state, "bold yellow")
    screen.line(f"{state_name(change.state)} · {title(change)} · {_explanation(change)}", style)
    if outcome := change.outcome:
        if outcome.note:
            screen.line("  " + cell_text(outcome.note))
        if outcome.new_keys:
            template = ngettext("New key: {keys}", "New keys: {keys}", len(outcome.new_keys))
            screen.line(template.format(keys=listed(map(cell_text, outcome.new_keys))))
        if outcome.undo_until:
            template = _("`undo {id}` reverses it, until {time}.")
            screen.line(template.format(id=change.id, time=moment(outcome.undo_until)), "dim")
    if event:
        audit = _("Audit {hash}").format(hash=event.short_hash)
        screen.line(f"{audit} · {moment(event.at)}", "dim")


def moment(at: datetime) -> str:
    return at.astimezone().strftime("%Y-%m-%d %H:%M:%S %Z")


def _explanation(change: Change) -> str:
    outcome = change.outcome
    if change.state is State.UNKNOWN:
        return _(
            "The database cannot tell whether this was committed. It will not run again. Check "
            "the rows, then type `resolve {id} committed` or `resolve {id} uncommitted`."
        ).format(id=change.id)
    if change.state is State.APPROVED:
        return _("Its outcome is not known yet.")
    if change.state is not State.APPLIED:
        by = outcome.by.name if outcome and outcome.by else None
        unchanged = _("Nothing was changed.")
        return f"{by} · {unchanged}" if by else unchanged
    if not change.approvals:
        return _("Approved automatically by policy.")
    own = _("{person} (self-approved)")
    people = [
        own.format(person=a.person.name) if a.own else a.person.name for a in change.approvals
    ]
    return _("Approved by {people}.").format(people=listed(people))


def _draw_effect(screen: Screen, effect: Effect, change_id: int) -> None:
    screen.line(f"⚠ {effect_sentence(effect)}", "yellow")
    rows = [_values(effect, row) for row in effect.sample]
    if rows:
        header = [cell_text(name) for name in effect.columns]
        screen.grid(Grid(header, rows, style=_ROW_STYLES[effect.action]))
    if len(rows) < effect.count:
        template = _("These are {shown:,} of {count:,} rows; `download {id}` saves them all.")
        screen.line(template.format(shown=len(rows), count=effect.count, id=change_id), "dim")


def _values(effect: Effect, row: RowChange) -> Sequence[Value]:
    if row.before is None or row.after is None:
        return [cell_text(cell) for cell in row.before or row.after or ()]
    return [
        _assignment(before, after) if name in effect.set_columns else cell_text(before)
        for name, before, after in zip(effect.columns, row.before, row.after, strict=True)
    ]


def _assignment(before: Cell, after: Cell) -> Value:
    if before == after == MASK:
        return _("{masked} changes").format(masked=MASK)
    return cell_text(before), cell_text(after)
