"""Opens the store for the commands that need nothing else."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from bot.cli.startup import require, started
from bot.i18n import _
from bot.settings.checks import store_problems
from bot.settings.urls import sqlite_file
from bot.store.migrate import NoStore
from bot.store.store import Store
from bot.wiring import open_store


@contextmanager
def existing_store() -> Iterator[Store | None]:
    """None where there is no store yet. It says so, and creates none."""
    with started() as (settings, problems):
        relevant = {name: advice for name, advice in problems.items() if "STATE" in name.upper()}
        require(relevant, store_problems(settings))
        try:
            with open_store(settings, create=False) as store:
                yield store
        except NoStore:
            where = sqlite_file(settings.state) or "ORDERGATE_STATE_URL"
            click.echo(_("There is no store at {path} yet.").format(path=where), err=True)
            yield None
