"""The jobs that change nothing: downloads, the App Home, and a word to one person."""

import io
import logging
import tempfile
from typing import TextIO

from bot.approvals.change import Denied, Person, unexpected
from bot.approvals.service import Desk
from bot.database.errors import Refused, Unavailable
from bot.i18n import _, speaking
from bot.slack.access import Access, Visitor
from bot.slack.api import Rejected
from bot.slack.handlers import tasks
from bot.slack.outbound.cards import Cards
from bot.slack.outbound.poster import Poster
from bot.slack.outbound.uploads import upload
from bot.slack.views.home import MOST_AWAITING, MOST_LISTED, home, outsider_home
from bot.slack.views.message import notice
from bot.slack.views.modals import View
from bot.store.jobs import Jobs, passes

log = logging.getLogger(__name__)


class Errands:
    def __init__(
        self, access: Access, poster: Poster, cards: Cards, desk: Desk, jobs: Jobs
    ) -> None:
        self._access = access
        self._poster = poster
        self._cards = cards
        self._desk = desk
        self._jobs = jobs

    def whisper(self, task: tasks.Whisper) -> None:
        self._poster.whisper(task.user, task.place, notice(task.text))

    def download(self, task: tasks.Download) -> None:
        person, refusal = self._access.check(task.visitor, fresh=True)
        with speaking(person.locale):
            try:
                refusal = refusal or self._share(task, person)
            except (Denied, Refused, Unavailable) as error:
                refusal = str(error)
            except Exception as error:
                if passes(error):
                    raise
                refusal = unexpected(error)
        if refusal:
            self._desk.reads.record_denial(person, refusal)
            self._poster.whisper(person.id, task.place, notice(refusal))

    def show_home(self, task: tasks.ShowHome) -> None:
        person, refusal = self._access.check(Visitor(task.user), fresh=True)
        with speaking(person.locale):
            view = outsider_home() if refusal else self._home(person)
        try:
            self._poster.api.call("views.publish", user_id=task.user, view=view)
        except Rejected as rejection:
            log.warning("Slack refused the App Home: %s", rejection.code)

    def _share(self, task: tasks.Download, person: Person) -> str | None:
        key = self._jobs.current()
        name = f"{task.what.replace(':', '-')}-{key.partition('.')[0]}.csv"
        with tempfile.TemporaryFile() as file:
            text = io.TextIOWrapper(file, encoding="utf-8", errors="replace", newline="")
            rows, cut = self._export(task.what, person, text)
            text.detach()
            if not upload(self._poster, self._poster.reserve([key], task.place)[0], name, file):
                return _("Slack would not take the file.")
        if cut:
            words = _("The file holds the first {count:,} rows. More match than its limit allows.")
            self._poster.post(f"{key} cut", task.place, notice(words.format(count=rows)))
        return None

    def _export(self, what: str, person: Person, out: TextIO) -> tuple[int, bool]:
        kind, _colon, number = what.partition(":")
        if kind == "read":
            return self._desk.reads.export(int(number), person, out)
        change = self._desk.changes.require(int(number))
        return self._desk.reads.export_preview(change, person, out), False

    def _home(self, person: Person) -> View:
        changes = self._desk.changes
        awaiting = changes.awaiting(person, MOST_AWAITING + 1)
        mine = changes.requested_by(person.id, MOST_LISTED + 1)
        listed = {change.id for change in mine[:MOST_LISTED]}
        decided = changes.decided_near(person, MOST_LISTED * 2 + 1)
        recent = [change for change in decided if change.id not in listed]
        links = {c.id: self._cards.link_if_elsewhere(c) for c in [*awaiting, *recent]}
        return home(awaiting, mine, recent, {id: link for id, link in links.items() if link})
