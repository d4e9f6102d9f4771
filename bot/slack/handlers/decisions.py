"""The jobs that move a change on: a person's click, or the clock. No model is involved."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime

from bot.approvals.audit import now
from bot.approvals.change import Change, Denied, Person, unexpected
from bot.approvals.service import Desk
from bot.database.errors import Refused, Unavailable
from bot.i18n import _, speaking
from bot.slack.access import Access
from bot.slack.handlers import tasks
from bot.slack.outbound.cards import Cards
from bot.slack.outbound.poster import Poster
from bot.slack.views.message import notice
from bot.store.jobs import Jobs, TryAgain, passes


class Decisions:
    def __init__(
        self, access: Access, poster: Poster, cards: Cards, desk: Desk, jobs: Jobs
    ) -> None:
        self._access = access
        self._poster = poster
        self._cards = cards
        self._desk = desk
        self._jobs = jobs

    def decide(self, task: tasks.Decide) -> None:
        card_place = self._cards.confirm_shown(task.change)
        if card_place:
            # After a crash, what was already approved must not hang on who clicked, or on Slack.
            self._finish(task.change)
        place = task.place or card_place
        visitor = replace(task.visitor, channel=place.channel) if place else task.visitor
        person, refusal = self._access.check(visitor, fresh=True, deciding=True)
        with speaking(person.locale):
            if refusal:
                self._desk.record_denial(task.change, person, refusal)
            else:
                refusal = self._carry_out(task, person)
        if refusal and place:
            self._poster.whisper(person.id, place, notice(refusal))
        if card_place:
            self._cards.announce(task.change)

    def advance(self, task: tasks.Advance) -> None:
        if task.finish:
            self._finish(task.change)
        else:
            self._while_database_is_away(task.change, lambda: self._desk.clock.tick(task.change))
        self._cards.announce(task.change)

    def _finish(self, change_id: int) -> None:
        self._while_database_is_away(change_id, lambda: self._desk.finish(change_id))

    def _carry_out(self, task: tasks.Decide, person: Person) -> str | None:
        """Gives the reason, if it is only for the person who clicked."""
        try:
            self._act(task, person)
        except Denied as denial:
            return str(denial)
        except (Refused, Unavailable) as refusal:
            self._report(task, refusal)
        except Exception as error:
            if passes(error):
                raise
            return unexpected(error)
        return None

    def _act(self, task: tasks.Decide, person: Person) -> None:
        desk, id = self._desk, task.change
        match task.act:
            case "approve":
                clicked = datetime.fromtimestamp(task.received_at, UTC)
                self._while_database_is_away(id, lambda: desk.approve(id, person, clicked))
            case "reject":
                desk.reject(id, person, task.text)
            case "withdraw":
                desk.withdraw(id, person)
            case "resolve":
                desk.resolve(id, person, task.committed, task.text)
            case "edit":
                desk.edit(id, person, task.text, self._jobs.current())
            case "undo":
                request = desk.changes.require(id).request
                request = replace(
                    request, id=self._jobs.current(), person=person, words="", sent_at=now()
                )
                self._cards.introduce(desk.undo(id, request).id)

    def _while_database_is_away(self, change_id: int, move: Callable[[], Change]) -> None:
        """The card says "approved" meanwhile."""

        def attempt() -> None:
            try:
                move()
            except Unavailable as error:
                self._cards.announce(change_id)
                raise TryAgain from error

        self._jobs.insist(attempt)

    def _report(self, task: tasks.Decide, refusal: Exception) -> None:
        if task.act == "edit":
            # The modal has closed, so this is the only copy of what they typed.
            words = _("Change {id} stays as it was. The edit was refused: {why}") + "\n\n{sql}"
        else:
            words = _("Change {id} stays applied. {why}")
        message = notice(words.format(id=task.change, why=refusal, sql=task.text))
        thread = self._cards.thread_of(self._desk.changes.require(task.change))
        clicked_in = task.place if task.place and task.place.thread else thread
        self._poster.post(self._jobs.current(), clicked_in, message)
