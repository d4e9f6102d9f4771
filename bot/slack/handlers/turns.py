"""The jobs that speak in a thread: answering a message, and passing on a decision."""

from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from threading import Semaphore

from bot import metrics
from bot.approvals.change import Person, Request, unexpected
from bot.approvals.service import Desk
from bot.assistant.assistant import Assistant
from bot.i18n import _, speaking
from bot.slack.access import Access, is_direct
from bot.slack.handlers import tasks
from bot.slack.outbound.cards import Cards
from bot.slack.outbound.poster import Poster
from bot.slack.outbound.surface import ThreadSurface, working
from bot.slack.people import Directory, Workspace
from bot.slack.views.message import notice
from bot.store.jobs import Jobs, passes
from bot.store.posts import Place

# One person's flood waits here, which leaves the model and the database to the others.
_TURNS_AT_ONCE_PER_PERSON = 64


class Turns:
    def __init__(
        self,
        workspace: Workspace,
        directory: Directory,
        access: Access,
        poster: Poster,
        cards: Cards,
        desk: Desk,
        assistant: Assistant,
        jobs: Jobs,
    ) -> None:
        self._workspace = workspace
        self._directory = directory
        self._access = access
        self._poster = poster
        self._cards = cards
        self._desk = desk
        self._assistant = assistant
        self._jobs = jobs
        self._shares: dict[str, Semaphore] = defaultdict(
            lambda: Semaphore(_TURNS_AT_ONCE_PER_PERSON)
        )

    def answer(self, task: tasks.Answer) -> None:
        person, refusal = self._access.check(task.visitor)
        request = Request(
            id=self._jobs.current(),
            conversation=tasks.conversation_of(task.place),
            person=person,
            words=task.text,
            sent_at=datetime.fromtimestamp(task.received_at, UTC),
            link=self._workspace.link(task.place.channel, task.place.thread or ""),
            private=is_direct(task.place.channel),
            channel=task.place.channel,
        )
        if refusal:
            self._desk.reads.record_refusal(request, None, refusal)
            if task.addressed:
                self._poster.post(request.id, task.place, notice(refusal))
            else:
                self._poster.whisper(person.id, task.place, notice(refusal))
            return
        with working(self._poster.api, task.place):
            self._speak(person, task.place, lambda to: self._assistant.answer(request, to))
        metrics.TURN_SECONDS.observe((datetime.now(UTC) - request.sent_at).total_seconds())

    def hear(self, task: tasks.Hear) -> None:
        if change := self._desk.changes.get(task.change):
            place = tasks.place_of(change.request.conversation)
            self._speak(change.request.person, place, lambda to: self._assistant.hear(change, to))

    def explain(self, task: tasks.Explain) -> None:
        person, refusal = self._access.check(task.visitor)
        with speaking(person.locale):
            words = refusal or _explanation(task.about)
        self._desk.reads.record_denial(person, words)
        self._poster.post(self._jobs.current(), task.place, notice(words))

    def _speak(self, person: Person, place: Place, turn: Callable[[ThreadSurface], None]) -> None:
        surface = ThreadSurface(
            self._poster, self._cards, self._directory, place, person.id, self._workspace.team
        )
        with speaking(person.locale), self._shares[person.id]:
            try:
                turn(surface)
            except Exception as error:
                if passes(error):
                    raise
                surface.show_notice(f"{self._jobs.current()} error", unexpected(error))
            surface.close()


def _explanation(about: str) -> str:
    return {
        "file": _("I cannot open attached files. Paste what I need from it as a message."),
        "edit": _("I do not act on edits. Send the corrected request as a new message."),
        "rate": _(
            "That is too many requests for one minute, so I have not taken this one. "
            "Please send it again shortly."
        ),
        "busy": _(
            "I have too much work waiting, so I have not taken this request. "
            "Please send it again shortly."
        ),
    }[about]
