"""Four requests on the sample: a read, a rejected change, an approved one, and the read again."""

from collections.abc import Iterator
from dataclasses import dataclass

from bot.approvals.assembly import Approvals
from bot.approvals.change import Person
from bot.assistant.assistant import Assistant
from bot.i18n import _
from bot.terminal.chat import Chat
from bot.terminal.keyboard import Keyboard
from bot.terminal.screen import Screen

_LIST = "SELECT * FROM Orders ORDER BY Id"


@dataclass(frozen=True)
class _Step:
    words: str
    sql: str
    decisions: tuple[str, ...] = ()


class _Script:
    """Stands in for the operator. It withdraws any change beyond those that it expects."""

    attended = False

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._answers: Iterator[str] = iter(())

    def expect(self, answers: tuple[str, ...]) -> None:
        self._answers = iter(answers)

    def ask(self, question: str = "") -> str | None:
        answer = next(self._answers, None)
        self._screen.line(f"{question} {answer or 'w'}", "bold")
        return answer


def play(
    approvals: Approvals,
    assistant: Assistant,
    person: Person,
    screen: Screen,
    *,
    keyboard: Keyboard | None,
    as_sql: bool,
) -> bool:
    """Without a keyboard, the decisions are scripted. False after an unexpected error."""
    screen.line(_("A demo of OrderGate, on a throwaway database."), "bold")
    if as_sql:
        screen.line(_("No model is configured, so the four requests are sent as SQL."))
    if keyboard is None:
        screen.line(_("Input is not a terminal, so the decisions are scripted."))
    else:
        screen.line(_("You are the DBA: try rejecting the first change and approving the second."))
    script = _Script(screen)
    chat = Chat(approvals, assistant, person, screen, keyboard or script)
    for number, step in enumerate(_steps(), 1):
        screen.line()
        screen.line(f"{number}. {step.words}", "bold magenta")
        script.expect(step.decisions)
        if not chat.say(step.sql if as_sql else step.words) and keyboard:
            break
    return not chat.went_wrong


def _steps() -> list[_Step]:
    return [
        # Translators: these four are sent to the model as requests, as in 列出所有訂單.
        _Step(_("List the orders"), _LIST),
        _Step(
            _("Delete the cancelled orders"),
            "DELETE FROM Orders WHERE Status = 'Cancelled'",
            ("n", _("Cancelled orders are kept for the accounts.")),
        ),
        _Step(
            _("Mark order 1002 as shipped"),
            "UPDATE Orders SET Status = 'Shipped' WHERE Id = 1002",
            ("y",),
        ),
        _Step(_("List the orders again"), _LIST),
    ]
