"""The base class for an engine's write transaction, and the writes of an undo."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import ClassVar

from bot.database.dialects.interface.driver import Connection
from bot.database.dialects.interface.executor import DialectBasics
from bot.database.dialects.interface.queries import Queries
from bot.database.effects import Verdict
from bot.database.frame import Frame, Values
from bot.database.schema import (
    Column,
    Names,
    Table,
    TableName,
    Trigger,
)


class Writes(Queries):
    """Serves the one transaction of a preview or an apply."""

    assigns_in_order: ClassVar[bool] = False  # later assignments see the earlier ones
    generating_values: ClassVar[Values] = ()  # values that make an identity column generate a key
    upsert_weight: ClassVar[int] = 1  # the row count reported for each row that an upsert updates
    hides_triggers: ClassVar[bool] = False  # a login without a privilege cannot see triggers
    meter_finds_keys: ClassVar[bool] = False  # `Meter.generated_keys` works
    cascades_fire_triggers = True
    checks_keys_at_commit: ClassVar[bool] = False  # nothing else checks a deferred foreign key

    def __init__(self, dialect: DialectBasics, connection: Connection) -> None:
        super().__init__(dialect, connection)
        self.locking = False
        self.timeout: float | None = None  # seconds for a statement, if not the usual limit

    # The transaction

    @abstractmethod
    def begin(self, tables: Sequence[TableName], contended: bool = False) -> None:
        """Starts the write transaction, and keeps these tables' definitions from changing.

        `contended` says that an earlier try lost to other writers of a counter, or of a row that a
        trigger writes.
        """

    @contextmanager
    def rehearsing(self, seconds: float) -> Iterator[None]:
        """Shortens the statements' timeout, and waits for other processes' rehearsals to end."""
        self.timeout = seconds
        yield

    def lock_preconditions(self) -> bool:
        """Waits for other processes' changes with preconditions, unless reads take locks anyway.

        Returns True if this transaction may not see what those have committed.
        """
        return False

    def unmeasurable(self) -> str | None:
        """Returns the reason if the server is set up so that triggers cannot be measured."""
        return None

    def next_key(self, table: Table, column: Column) -> int | None:
        """Returns the least key whose insert would move a counter that no rollback moves back."""
        return None

    def matches_like_server(self, parent: Column, child: Column) -> bool:
        """Whether `lookup` finds just the children that the server's own foreign key does."""
        return True

    def before_commit(self) -> Sequence[str] | None:
        """Returns what `status` needs, or None if the engine keeps no status of transactions."""
        return None

    def defer_keys(self) -> None:
        """Leaves every foreign key to COMMIT. Only an engine that `checks_keys_at_commit` can."""

    def fire_deferred(self) -> None:
        """Fires the triggers that would otherwise wait for COMMIT."""

    def forget(self, variables: Names) -> None:
        """Clears these variables, and the last generated keys, which outlive a transaction."""

    def has_new_key(self, inserted: Sequence[Table]) -> bool:
        """Whether the transaction that inserted into these tables made the last generated key."""
        return any(column.identity for table in inserted for column in table.columns)

    def lock_rows(self, table: Table, keys: Frame) -> None:
        """Locks these rows now, where a read would neither lock them nor notice a later write."""

    def routine(self, names: Names) -> Trigger:
        """Returns the code of the named routines, and of all that they call, as one trigger."""
        raise NotImplementedError

    @abstractmethod
    def time_literal(self, sql: str) -> str:
        """Evaluates an expression that reads the clock, and returns a literal of the same type."""

    def time_text(self, word: str) -> str:
        """Returns a text literal that means for good what one such as 'today' means now."""
        return word

    def savepoint(self) -> None:
        self.run("SAVEPOINT og_point")

    def roll_back_to_savepoint(self) -> None:
        self.run("ROLLBACK TO SAVEPOINT og_point")

    def commit(self) -> None:
        self.run("COMMIT")

    def refused_commit(self, error: Exception) -> bool:
        """Whether this error from COMMIT proves that nothing was committed."""
        return False

    def status(self, transaction: Sequence[str]) -> tuple[Verdict, bool]:
        """Returns how a transaction ended, and whether that is certain."""
        return Verdict.UNKNOWN, False

    def zone(self) -> str | None:
        """Returns the session's time zone, with any other setting that exact forms depend on."""
        return None

    def use_zone(self, zone: str | None) -> None:
        """Sets what `zone` returned, so that values are printed as they were for the preview."""

    # The writes of an undo

    @abstractmethod
    def insert(self, table: Table, values: Frame) -> None:
        """Inserts the rows with exactly these values, keys included."""

    @abstractmethod
    def update(self, table: Table, keys: Frame, values: Frame) -> None:
        """Sets the row of each key to the values at the same position."""

    @abstractmethod
    def delete(self, table: Table, keys: Frame) -> None:
        """Deletes the rows that have these keys."""

    def change_all_duplicates(self, table: Table, rows: Frame, values: Frame | None) -> bool:
        """Updates every duplicate of these rows at once, or deletes them if `values` is None.

        Returns False, having written nothing, if the engine cannot do that.
        """
        return False

    def change_duplicates(self, table: Table, row: Frame, values: Frame | None, count: int) -> None:
        """Updates `count` duplicates of one row, or deletes them if `values` is None.

        Only an engine without a locator needs it.
        """
        raise NotImplementedError

    def spread_over_duplicates(self, table: Table, row: Frame, values: Frame) -> None:
        """Updates one duplicate of the row to each row of `values`."""
        for new, count in Counter(values.rows).items():
            self.change_duplicates(table, row, Frame(values.columns, [new]), count)
