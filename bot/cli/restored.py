"""`ordergate restored`. It needs the store, and nothing else."""

import sys

import click

from bot.approvals.change import State
from bot.approvals.restore import mark_restored
from bot.cli.store import existing_store
from bot.i18n import _


def run_restored() -> None:
    with existing_store() as store:
        if store is None:
            sys.exit(1)
        closed = mark_restored(store)
        summary = _(
            "Pending changes expired: {expired:,}. Approved changes marked unknown: {unknown:,}. "
            "Their cards are updated when `ordergate serve` runs."
        )
        click.echo(summary.format(expired=closed[State.EXPIRED], unknown=closed[State.UNKNOWN]))
