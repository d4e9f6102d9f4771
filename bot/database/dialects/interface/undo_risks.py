"""The base class for what an engine knows may keep an undo from restoring rows."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from bot.database.dialects.interface.writes import Writes
from bot.database.effects import Action
from bot.database.schema import ForeignKey, Names, Table
from bot.i18n import _


@dataclass(frozen=True)
class Risk:
    """A reason why an undo may not restore rows.

    `sentence` may hold {table}, and if there is a condition, {rows} and {columns}.
    """

    sentence: str
    condition: str | None = None  # SQL, true for the rows that it concerns; None for all of them
    certain: bool = True  # the undo would fail, as opposed to restoring less than everything
    columns: Names = ()  # those that the condition reads; if empty, found from its text


class UndoRisks:
    """Lists the risks of undoing one action on one table. It only reads."""

    def __init__(self, writes: Writes) -> None:
        self.writes = writes

    def risks(self, table: Table, action: Action, assigned: Names) -> Iterator[Risk]:
        """Yields the risks, apart from foreign keys. `assigned` is what an update sets."""
        yield from ()

    def unchecked_keys(self, table: Table) -> Sequence[ForeignKey]:
        """Returns the table's foreign keys that a stored row may break."""
        return table.foreign_keys

    def trying(self) -> AbstractContextManager[object]:
        """Returns a context in which a query can fail without ending the transaction."""
        return nullcontext()


def broken_check(check: str) -> Risk:
    """The risk of rows that were stored without passing a CHECK."""
    return rejected(f"NOT ({check})")


def rejected(condition: str, columns: Names = ()) -> Risk:
    """The risk of rows whose values a constraint would now refuse."""
    sentence = _(
        "An undo cannot restore rows of {table} that already break a constraint on {columns} "
        "({rows})."
    )
    return Risk(sentence, condition, columns=columns)


def missing_privilege(privilege: str) -> Risk:
    """The risk of a write login that may make a change but not its reverse."""
    sentence = _("An undo cannot reverse this: the write login lacks {privilege} on {table}.")
    return Risk(sentence.format(privilege=privilege, table="{table}"))
