"""Keeps a rename from lifting the policy, whose names then match nothing."""

import logging
from collections.abc import Callable, Iterable, Sequence

from bot.database.config import Exposure
from bot.database.schema import Table, TableName

log = logging.getLogger(__name__)

Matching = Callable[[str], Iterable[TableName]]


class RenameGuard:
    """Remembers the tables that existed when each name in the policy last matched one."""

    def __init__(self) -> None:
        self._known: dict[tuple[object, str], frozenset[TableName]] = {}  # by login and name

    def suspect_tables(
        self, login: object, exposure: Exposure, tables: Iterable[TableName], matching: Matching
    ) -> frozenset[TableName]:
        """Returns the tables that may be one of the policy's under a new name."""
        present, suspects = frozenset(tables), frozenset[TableName]()
        masked = (name.rpartition(".")[0] for name in exposure.mask)
        for name in {name.lower() for name in (*exposure.hide, *masked, *exposure.ruled)}:
            if any(matching(name)):
                self._known[login, name] = present
            elif (known := self._known.get((login, name))) is not None:
                log.error(
                    "The policy names the table %s, which is gone. Newer tables are hidden until "
                    "the policy file is corrected.",
                    name,
                )
                suspects |= present - known
        return suspects


def has_lost_masked_column(
    exposure: Exposure,
    table: Table,
    family: Sequence[TableName],
    matching: Matching,
    load: Callable[[TableName], Table | None],
) -> bool:
    """Whether a mask on the table names no column, so that any of its columns may be the one."""
    for name in exposure.mask:
        owner, _dot, column = name.lower().rpartition(".")
        named = list(matching(owner))
        if _has_column(table, column) or set(named).isdisjoint(family):
            continue
        if not any(_has_column(other, column) for other in filter(None, map(load, named))):
            log.error(
                "The policy masks %s, which does not exist. Every column of that table is masked "
                "until the policy file is corrected.",
                name,
            )
            return True
    return False


def _has_column(table: Table, name: str) -> bool:
    return any(column.name.lower() == name for column in table.columns)
