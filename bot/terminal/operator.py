"""The person at the terminal, as the trail records them."""

import getpass
from contextlib import suppress

from tzlocal import get_localzone_name

from bot.approvals.change import Person


def operator(locale: str) -> Person:
    name, zone = "operator", "UTC"
    with suppress(KeyError, OSError):  # a container may run as a user with no name
        name = getpass.getuser()
    with suppress(KeyError, ValueError):  # TZ may hold a rule, not a zone's name
        zone = get_localzone_name() or zone
    return Person(f"terminal:{name}", name, in_terminal=True, locale=locale, time_zone=zone)
