"""The conversation: a turn, then a decision on each change that the turn left pending."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from uuid import uuid4

from bot.approvals.change import Change, Denied, Person, Request, State
from bot.approvals.service import Desk
from bot.approvals.wording import title
from bot.assistant.assistant import Assistant
from bot.assistant.help_text import asks_for_help
from bot.assistant.typed_sql import sql_in
from bot.database.errors import Refused, Unavailable
from bot.i18n import _
from bot.terminal import downloads
from bot.terminal.answers import Answer, understand
from bot.terminal.apology import apology
from bot.terminal.keyboard import Keyboard, read_message
from bot.terminal.screen import Screen
from bot.terminal.surface import TerminalSurface

_UNDO = re.compile(r"undo (?:change )?#?(\d{1,9})", re.IGNORECASE)
_DOWNLOAD = re.compile(r"download(?: #?(\d{1,9}))?", re.IGNORECASE)
_RESOLVE = re.compile(r"resolve #?(\d{1,9}) (committed|uncommitted)\b(.*)", re.IGNORECASE)

_PAUSES = (0.5, 1, 2, 4)  # seconds between tries while the database is away


class _Leaving(Exception):
    """The input ended, or the operator said so."""


class Chat:
    def __init__(
        self, desk: Desk, assistant: Assistant, person: Person, screen: Screen, keyboard: Keyboard
    ) -> None:
        self._desk = desk
        self._assistant = assistant
        self._person = person
        self._screen = screen
        self._keyboard = keyboard
        self._surface = TerminalSurface(desk, screen)
        self._conversation = f"terminal:{uuid4().hex}"
        self.went_wrong = False  # an unexpected error, not a refusal

    def run(self) -> None:
        with self._session():
            while understand(words := read_message(self._keyboard)) is not Answer.EXIT:
                if words:
                    self._exchange(words)

    def say(self, words: str) -> bool:
        """One request, and the decisions that it leads to. False if the operator left."""
        with self._session():
            self._exchange(words)
            return True
        return False

    @contextmanager
    def _session(self) -> Iterator[None]:
        """Nobody else can decide a terminal's change, so none is left pending."""
        try:
            with suppress(_Leaving):
                yield
        finally:
            dropped = [self._drop(change) for change in self._surface.undecided]
            self._surface.undecided.clear()
            for change in dropped:
                self._surface.show_outcome(change)

    def _exchange(self, words: str) -> None:
        with self._reporting(), self._screen.working():
            self._answer(words)
        while self._surface.undecided:
            self._decide(self._surface.undecided[0])

    def _answer(self, words: str) -> None:
        if undo := _UNDO.fullmatch(words):
            self._present(self._desk.undo(int(undo[1]), self._request(words)))
        elif download := _DOWNLOAD.fullmatch(words):
            self._download(int(download[1]) if download[1] else None)
        elif found := _RESOLVE.fullmatch(words):
            committed = found[2].lower() == "committed"
            note = found[3].strip()
            self._conclude(self._desk.resolve(int(found[1]), self._person, committed, note))
        else:
            self._assistant.answer(self._request(words), self._surface)
            if asks_for_help(words):
                self._screen.line(commands(), "dim")

    def _decide(self, change: Change) -> None:
        line = self._keyboard.ask(self._question(change))
        # The card offers `download N`, as the prompt between turns takes it.
        answer = Answer.DOWNLOAD if line == f"download {change.id}" else understand(line)
        match answer:
            case Answer.EXIT:
                raise _Leaving
            case Answer.LATER:
                self._surface.undecided.rotate(-1)
            case Answer.DOWNLOAD:
                with self._reporting(), self._screen.working():
                    self._download(change.id)
            case Answer.UNCLEAR if self._keyboard.attended:
                self._screen.line(_("Type y to approve it, or n to reject it."), "yellow")
            case _:
                self._carry_out(change, self._action(change, answer))

    def _question(self, change: Change) -> str:
        choices = [_("e: edit"), _("w: withdraw")]
        if len(self._surface.undecided) > 1:
            choices.append(_("l: later"))
        question = _("{change}. Approve? [y/n]").format(change=title(change))
        return f"{question} ({', '.join(choices)})"

    def _action(self, change: Change, answer: Answer) -> Callable[[], object]:
        """Asks for whatever else the answer needs."""
        desk, person = self._desk, self._person
        if answer is Answer.APPROVE:
            return lambda: self._approve(change)
        if answer is Answer.REJECT:
            reason = self._keyboard.ask(_("Reason (optional):")) or ""
            return lambda: desk.reject(change.id, person, reason.strip())
        if answer is Answer.EDIT:
            sql = read_message(self._keyboard, _("New SQL, on one line or in a code fence:"))
            if sql is None:
                raise _Leaving
            return lambda: desk.edit(change.id, person, sql_in(sql, desk.gate) or sql, uuid4().hex)
        if answer is Answer.UNCLEAR:
            # Asking a pipe again would give this change a `y` that was meant for a later one.
            self._screen.line(_("That is neither y nor n, so it is not approved."), "yellow")
        return lambda: desk.withdraw(change.id, person)

    def _approve(self, change: Change) -> Change:
        for pause in _PAUSES:
            with suppress(Unavailable):
                return self._desk.approve(change.id, self._person)
            time.sleep(pause)
        return self._desk.approve(change.id, self._person)

    def _carry_out(self, change: Change, action: Callable[[], object]) -> None:
        with self._screen.working():
            with self._reporting():
                action()
            now = self._desk.changes.require(change.id)
            if now.state is State.PENDING and self._keyboard.attended:
                return
            self._surface.undecided.popleft()
            with self._reporting():
                self._conclude(self._drop(now) if now.state.open else now)

    def _conclude(self, change: Change) -> None:
        self._surface.show_outcome(change)
        if not change.state.open:
            self._assistant.hear(change, self._surface)
        if change.outcome and change.outcome.successor:
            self._present(self._desk.changes.require(change.outcome.successor))

    def _present(self, change: Change) -> None:
        self._surface.show_change(change)
        if not change.state.open:
            self._assistant.hear(change, self._surface)

    def _drop(self, change: Change) -> Change:
        """Closes it unless it may have run, so that it never runs behind the operator's back."""
        if self._desk.changes.require(change.id).state is State.PENDING:
            with suppress(Denied):  # it has just expired
                return self._desk.withdraw(change.id, self._person)
        return self._desk.give_up(change.id, _("The terminal stopped waiting for the database."))

    def _download(self, change_id: int | None) -> None:
        if change_id is None:
            saved = downloads.save_reading(self._desk, self._person, self._surface.last_reading)
        else:
            saved = downloads.save_change(self._desk, self._person, change_id)
        self._screen.line(saved)

    def _request(self, words: str) -> Request:
        now = datetime.now(UTC)
        return Request(uuid4().hex, self._conversation, self._person, words, now, private=True)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """An error ends the step, not the conversation."""
        try:
            yield
        except (Denied, Refused, Unavailable) as error:
            self._screen.line(str(error), "red")
        except BrokenPipeError:
            raise
        except Exception as error:
            self.went_wrong = True
            self._screen.line(apology(error), "red")


def commands() -> str:
    return _(
        "Also: `undo N` reverses change N, `download` saves the last result as CSV, "
        "and `exit` ends the chat."
    )
