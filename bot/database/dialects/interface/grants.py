"""Advice on the privileges of the read and write logins."""

from dataclasses import dataclass

from bot.i18n import _


@dataclass(frozen=True)
class Privileges:
    """What one login may do."""

    administers: bool
    reads: bool
    writes: bool
    advice: tuple[str, ...] = ()  # what only this engine has to add


def advise(reader: Privileges, writer: Privileges | None) -> list[str]:
    """Lists what is wrong with the logins. `writer` is None if one login does both jobs."""
    advice = []
    if reader.administers or (writer and writer.administers):
        advice.append(_("A login is an administrator. Give the bot logins of its own."))
    if not reader.reads:
        advice.append(_("The read login can read no table. Grant it SELECT."))
    if reader.writes:
        advice.append(
            _(
                "The read login can write. Grant it SELECT only, and put a second login in"
                " ORDERGATE_WRITE_DATABASE_URL."
            )
        )
    if not ((writer or reader).writes and (writer or reader).reads):
        advice.append(
            _(
                "No login can apply a change. The one in ORDERGATE_WRITE_DATABASE_URL needs"
                " SELECT, INSERT, UPDATE and DELETE."
            )
        )
    return list(dict.fromkeys([*advice, *reader.advice, *(writer.advice if writer else ())]))
