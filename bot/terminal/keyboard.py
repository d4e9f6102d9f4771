"""What the operator types, or what a pipe supplies in their place."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Protocol

from bot.approvals.wording import visible
from bot.terminal.screen import Screen

_FENCE = "```"


class Keyboard(Protocol):
    attended: bool  # someone reads each question before answering it

    def ask(self, question: str = "") -> str | None:
        """One line; None at the end of input."""


class Typing:
    attended = True

    def __init__(self) -> None:
        # Gives `input` editing, history, and lines of any length. Windows has its own.
        with suppress(ImportError):
            import readline  # noqa: F401

    def ask(self, question: str = "") -> str | None:
        try:
            return input(f"{visible(question)} " if question else "\n› ")
        except EOFError:
            print()
            return None


class Lines:
    attended = False

    def __init__(self, lines: Iterable[str], screen: Screen) -> None:
        self._lines = iter(lines)
        self._screen = screen

    def ask(self, question: str = "") -> str | None:
        if question:
            self._screen.line(question, "bold")
        line = next(self._lines, None)
        return line and line.removeprefix("\ufeff").rstrip("\r\n")


def read_message(keyboard: Keyboard, question: str = "") -> str | None:
    """A line, or all the lines of a code fence. A fence that never closes is no message."""
    first = keyboard.ask(question)
    if first is None:
        return None
    lines, fences = [first], first.count(_FENCE) if first.lstrip().startswith(_FENCE) else 0
    while fences == 1:
        line = keyboard.ask("…" if keyboard.attended else "")
        if line is None:
            return None
        lines.append(line)
        fences += _FENCE in line
    return "\n".join(lines).strip()
