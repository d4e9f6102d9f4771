"""`ordergate audit` and `ordergate audit verify`. They need the store, and nothing else."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime, time, timedelta

import click

from bot.approvals.audit import AuditTrail, Event, Tampered
from bot.approvals.wording import visible
from bot.cli.event_formats import WRITERS
from bot.cli.startup import require, started
from bot.i18n import _, ngettext
from bot.settings.checks import store_problems
from bot.settings.urls import sqlite_file
from bot.store.migrate import NoStore
from bot.terminal.progress import progress
from bot.wiring import open_store


def list_events(
    form: str,
    person: str | None,
    table: str | None,
    change: int | None,
    since: str | None,
    until: str | None,
) -> None:
    with _trail() as trail, progress(_("Reading…"), quiet=sys.stdout.isatty()) as tell:
        start = _moment(since, "--since", days=0) if since else None
        end = _moment(until, "--until", days=1) if until else None
        events: Iterable[Event] = ()
        if trail:
            events = trail.events(person=person, table=table, change=change, since=start, until=end)
        WRITERS[form](_counted(events, tell), sys.stdout)


def verify_trail(anchor: str | None) -> None:
    with _trail() as trail:
        if trail is None:
            sys.exit(1)
        try:
            with progress(_("Checking the trail…")):
                count = trail.verify(anchor)
        except Tampered as error:
            click.echo(visible(str(error)))
            sys.exit(1)
        template = ngettext(
            "The trail is intact: {count:,} event.", "The trail is intact: {count:,} events.", count
        )
        click.echo(template.format(count=count))


@contextmanager
def _trail() -> Iterator[AuditTrail | None]:
    """Opens the audit trail, or yields None if there is no store. It never creates one."""
    with started() as (settings, problems):
        relevant = {name: advice for name, advice in problems.items() if "STATE" in name.upper()}
        require(relevant, store_problems(settings))
        try:
            with open_store(settings, create=False) as store:
                yield AuditTrail(store)
        except NoStore:
            where = sqlite_file(settings.state) or "ORDERGATE_STATE_URL"
            click.echo(_("There is no store at {path} yet.").format(path=where), err=True)
            yield None


def _moment(text: str, option: str, days: int) -> datetime:
    """Parses a time. A date alone means its first instant, plus `days`."""
    with suppress(ValueError, OverflowError):
        return datetime.combine(date.fromisoformat(text), time(), UTC) + timedelta(days=days)
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    advice = _("Write a date or a time such as 2027-01-31 or 2027-01-31T09:00+08:00.")
    raise click.BadParameter(advice, param_hint=option)


def _counted(events: Iterable[Event], tell: Callable[[str], None]) -> Iterator[Event]:
    for count, event in enumerate(events, 1):
        if count % 10_000 == 0:
            tell(_("{count:,} events…").format(count=count))
        yield event
