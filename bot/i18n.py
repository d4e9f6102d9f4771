"""Translates the bot's messages into the current reader's language."""

import gettext
import io
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.resources import files

LOCALES = ("en", "zh_TW", "zh_CN")

_locale: ContextVar[str] = ContextVar("locale", default="en")


@contextmanager
def speaking(locale: str) -> Iterator[None]:
    token = _locale.set(locale)
    try:
        yield
    finally:
        _locale.reset(token)


def _(message: str) -> str:
    return _catalog(_locale.get()).gettext(message)


def ngettext(singular: str, plural: str, count: int) -> str:
    return _catalog(_locale.get()).ngettext(singular, plural, count)


@cache
def _catalog(locale: str) -> gettext.NullTranslations:
    if locale == "en":
        return gettext.NullTranslations()
    # Compiled on first use, so that no binary catalog can fall behind its source.
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    compiled = io.BytesIO()
    with (files("bot") / "locales" / f"{locale}.po").open("rb") as source:
        write_mo(compiled, read_po(source))
    compiled.seek(0)
    return gettext.GNUTranslations(compiled)
