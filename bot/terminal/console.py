"""Chooses the screen and the keyboard by whether a terminal or a pipe is attached."""

import sys

from bot.terminal.keyboard import Keyboard, Lines, Typing
from bot.terminal.screen import Screen


def open_screen() -> Screen:
    # Laying out one table with rich costs more CPU than the query, and a pipe has no use for it.
    if sys.stdout.isatty():
        from bot.terminal.rich_screen import RichScreen

        return RichScreen()
    from bot.terminal.plain_screen import PlainScreen

    return PlainScreen(sys.stdout)


def open_keyboard(screen: Screen) -> Keyboard:
    return Typing() if sys.stdin.isatty() else Lines(sys.stdin, screen)
