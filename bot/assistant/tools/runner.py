"""Reads and changes made for one request: each is run, shown, and put in words for the model."""

from collections.abc import Sequence

from bot.approvals.change import Change, Request, State
from bot.approvals.service import Desk
from bot.assistant.models.messages import Json
from bot.assistant.surface import Chart, Surface, series_places
from bot.assistant.tools import results
from bot.assistant.turn_input import outcome_id
from bot.database.effects import Action
from bot.i18n import _


class Errand:
    """Its methods raise Refused and Unavailable."""

    def __init__(self, desk: Desk, request: Request, surface: Surface, known: set[int]) -> None:
        self.desk, self.request, self.surface = desk, request, surface
        self._known = known  # changes that the conversation has been shown
        self.changes: list[int] = []
        self.outcomes: list[str] = []

    def read(self, key: str, sql: str, chart: Chart | None = None) -> Json:
        reading = self.desk.reads.read(self.request, sql)
        told = results.rows(reading.result)
        if chart and not (reading.result.rows and series_places(reading.result)):
            chart = None
            told["note"] = "No chart was drawn: it needs rows, a label column and a numeric one."
        if why := self.surface.show_rows(key, reading, chart):
            told["note"] = why
        return told

    def propose(
        self, key: str, statements: Sequence[str], reason: str, action: Action | None = None
    ) -> Json:
        change = self.desk.propose(self.request, key, statements, reason, action)
        if change.id in self._known or change.request.id != self.request.id:
            return self._point_to(key, change)
        self._known.add(change.id)
        self.changes.append(change.id)
        self.surface.show_change(change)
        # A person's decision comes as a message of its own, even if it was made by now.
        if change.requirement.approvals or change.state.open:
            return _pending(change, "Waiting for approval; it has not run.")
        self.outcomes.append(outcome_id(change))
        if change.state is State.APPLIED:
            return {"status": "ok", **results.facts(change)}
        return {**results.error(f"The change's state is {change.state}."), **results.facts(change)}

    def _point_to(self, key: str, change: Change) -> Json:
        self.surface.show_change(change)  # its own turn may have died before showing it
        notice = _("Change {number} already asks for exactly this, and is waiting for approval.")
        self.surface.show_notice(key, notice.format(number=change.id))
        return _pending(change, "The same change is already waiting for approval; it has not run.")


def _pending(change: Change, message: str) -> Json:
    return {"status": "pending", "change": change.id, "message": message}
