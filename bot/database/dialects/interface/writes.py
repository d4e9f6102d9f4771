"""What changes need from an engine. One instance serves one transaction.

Values travel in an *exact form*: whatever the engine can print, JSON can hold, and the engine
can read back as the same value. The driver's own Python types would bend some.
"""

import marshal
import re
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import Any, ClassVar, Protocol

from pydantic_core import to_json

from bot.database.dialects.interface.driver import Connection
from bot.database.dialects.interface.encoding import Encoding
from bot.database.effects import Verdict
from bot.database.frame import Frame, Values
from bot.database.schema import Column, IndexDefinition, Names, Table, TableName, columns_of

FETCH_ROWS = 500
_SMALL = re.compile(  # types whose values need no measuring
    r"(?i)((tiny|small|big)?int(eger)?|boolean|date|real)(\(\d+\))?$|(decimal|numeric)\(\d\d?,\d+\)$"
)
_SMALL_BYTES = 12
_MARK = "\0"  # never part of vetted SQL, nor of a name


class DialectBasics(Protocol):
    """The part of `Dialect` that `Writes` uses. A protocol, since `Dialect` imports this module."""

    def quote(self, identifier: str) -> str: ...

    def sql_name(self, name: TableName) -> str: ...

    def start_clock(self, connection: Connection) -> None: ...


class Writes(ABC):
    encoding: ClassVar[Encoding]
    locator: ClassVar[tuple[Column, ...]] = ()  # tells twin rows apart within one transaction
    assigns_in_order: ClassVar[bool] = False  # later assignments see the earlier ones
    generating_values: ClassVar[Values] = ()  # given to an identity column, they ask for a key
    upsert_weight: ClassVar[int] = 1  # how many rows an upsert counts for each that it changes
    hides_triggers: ClassVar[bool] = False  # from logins that lack a privilege
    batch_rows: ClassVar[int] = 20_000
    batch_bytes: ClassVar[int] = 50_000_000

    def __init__(self, dialect: DialectBasics, connection: Connection) -> None:
        self.dialect = dialect
        self.connection = connection
        self.locking = False
        self.changed = 0  # rows written by `change`
        self._bound: list[object] = []

    # The transaction

    @abstractmethod
    def begin(self, tables: Sequence[TableName]) -> None:
        """Start the write transaction, and keep these tables' definitions from changing."""

    def before_commit(self) -> Sequence[str] | None:
        """Run what checks were deferred. Returns what `status` needs, if the engine has one."""
        return None

    def commit(self) -> None:
        self.run("COMMIT")

    def refused_commit(self, error: Exception) -> bool:
        """Whether this error from COMMIT proves that nothing was committed."""
        return False

    def status(self, transaction: Sequence[str]) -> tuple[Verdict, bool]:
        """How a transaction ended, and whether that is beyond doubt."""
        return Verdict.UNKNOWN, False

    def zone(self) -> str | None:
        return None

    def use_zone(self, zone: str | None) -> None:  # noqa: B027
        """Print times as the connection that made the preview did."""

    # Running SQL

    def bind(self, value: object) -> str:
        """A stand-in that can sit in SQL next to a statement's own text, whatever that holds."""
        self._bound.append(value)
        return f"{_MARK}{len(self._bound) - 1}{_MARK}"

    def prepared(self, sql: str) -> tuple[Any, ...]:
        """The arguments for the driver's `execute`."""
        parts = sql.split(_MARK)
        if len(parts) == 1:
            return (sql,)
        return self.with_placeholders(parts[::2]), tuple(self._bound[int(n)] for n in parts[1::2])

    def with_placeholders(self, parts: list[str]) -> str:
        return "%s".join(part.replace("%", "%%") for part in parts)

    def run(self, sql: str) -> tuple[int, Sequence[Values]]:
        """How many rows it wrote, and those it returned."""
        with closing(self.connection.cursor()) as cursor:
            cursor.execute(*self.prepared(sql))
            rows = list(cursor.fetchall()) if cursor.description else []
            return cursor.rowcount, rows

    def write(self, sql: str) -> tuple[int, Sequence[Values]]:
        """The same for an approved statement, whose count must leave out what triggers do."""
        return self.run(sql)

    def change(self, sql: str) -> None:
        self.changed += self.write(sql)[0]

    def fetch(self, sql: str) -> Generator[Sequence[Values], None, None]:
        """A query's rows, a few at a time, so that a limit can stop it."""
        with closing(self.connection.cursor()) as cursor:
            cursor.execute(*self.prepared(sql))
            while rows := cursor.fetchmany(FETCH_ROWS):
                yield rows

    def batches(self, rows: Sequence[Values]) -> Iterator[Sequence[Values]]:
        """Parts small enough for `relation`."""
        if len(rows) > self.batch_rows or (
            len(rows) > 1 and estimate_bytes(rows) > self.batch_bytes
        ):
            yield from self.batches(rows[: len(rows) // 2])
            yield from self.batches(rows[len(rows) // 2 :])
        elif rows:
            yield rows

    # Queries

    @abstractmethod
    def relation(self, columns: Sequence[Column], rows: Sequence[Values]) -> str:
        """A parenthesised query for these rows, typed like the columns and named c0, c1..."""

    @abstractmethod
    def duplicates_condition(self, table: Table, names: Names, rows: Sequence[Values]) -> str:
        """A condition on `t` that holds at least for rows with these values, NULLs included."""

    def query(self, items: str, rest: str, limit: int | None = None, distinct: bool = False) -> str:
        head = "SELECT DISTINCT" if distinct else "SELECT"
        return f"{head} {items} FROM {rest}" + ("" if limit is None else f" LIMIT {limit}")

    def constants(self, rows: Sequence[str]) -> str:
        """A query for rows that are each a list of expressions."""
        return " UNION ALL ".join(f"SELECT {row}" for row in rows)

    def other_indexes(self, table: Table) -> list[IndexDefinition]:
        """The unique indexes on expressions, or on some rows only, which `Table` leaves out."""
        return []

    def collated(self, column: Column, sql: str) -> str:
        """A value from `relation`, made to compare as the column's own values do."""
        return sql

    def lock_hint(self) -> str:
        """What follows a table's name so that reading its rows locks them."""
        return ""

    def matching(self, table: Table, like: Sequence[Column], names: Names, rows: str) -> str:
        """What follows FROM to find the rows `t` whose named columns equal a row of `rows`."""
        return f"{rows} j JOIN {self.name(table)} t ON {self.join_condition(names)}"

    def lookup(
        self, table: Table, like: Sequence[Column], names: Names, rows: Sequence[Values]
    ) -> str:
        return self.matching(table, like, names, self.relation(like, rows))

    def exact_list(self, alias: str, columns: Sequence[Column]) -> str:
        return ", ".join(
            self.encoding.exact(column, self.ref(alias, column.name)) for column in columns
        )

    def size(self, alias: str, columns: Sequence[Column]) -> str:
        """SQL for about the bytes that these columns of a row take in an image."""
        lengths = [
            f"coalesce({self.encoding.length(column, self.ref(alias, column.name))}, 0)"
            for column in columns
            if not _SMALL.match(column.type)
        ]
        small = _SMALL_BYTES * (len(columns) - len(lengths))
        # In groups, since an expression may nest only so deep.
        groups = (f"({' + '.join(lengths[n : n + 50])})" for n in range(0, len(lengths), 50))
        return " + ".join([*groups, str(small)])

    def positional(self, table: Table) -> list[Column]:
        """The columns that an INSERT without a column list fills."""
        return [column for column in table.columns if not column.invisible]

    def is_writable(self, column: Column) -> bool:
        return not column.generated

    def can_return(self, table: Table) -> bool:
        return True

    def returning(self, head: str, tail: str, columns: Sequence[Column]) -> str:
        """An INSERT, split before its rows, with a clause that returns these columns."""
        return f"{head} {tail} RETURNING {self.exact_list('', columns)}"

    def generated_keys(self, count: int) -> Sequence[Values]:
        """The identity values of the last INSERT, where `can_return` is false."""
        return ()

    def knows_generated_keys(self, count: int) -> bool:
        return True

    def name(self, table: Table) -> str:
        return self.dialect.sql_name(table.id)

    def ref(self, alias: str, name: str) -> str:
        own = any(name == column.name for column in self.locator)
        quoted = name if own else self.dialect.quote(name)
        return f"{alias}.{quoted}" if alias else quoted

    def column_list(self, names: Names, alias: str = "") -> str:
        return ", ".join(self.ref(alias, name) for name in names)

    def join_condition(self, names: Names) -> str:
        return " AND ".join(f"{self.ref('t', name)} = j.c{n}" for n, name in enumerate(names))

    def set_list(self, names: Names, first: int, alias: str = "") -> str:
        return ", ".join(f"{self.ref(alias, name)} = j.c{n}" for n, name in enumerate(names, first))

    def relations(self, table: Table, frame: Frame) -> Iterator[str]:
        known = {column.name: column for column in (*self.locator, *table.columns)}
        columns = [known[name] for name in frame.columns]
        return (self.relation(columns, rows) for rows in self.batches(frame.rows))

    # Undo's writes. `keys` pairs up with `values`.

    @abstractmethod
    def insert(self, table: Table, values: Frame) -> None: ...

    @abstractmethod
    def update(self, table: Table, keys: Frame, values: Frame) -> None: ...

    @abstractmethod
    def delete(self, table: Table, keys: Frame) -> None: ...

    def change_all_duplicates(self, table: Table, rows: Frame, values: Frame | None) -> bool:
        """Update, or else delete, every twin of these rows at once. False if it cannot."""
        return False

    def change_duplicates(self, table: Table, row: Frame, values: Frame | None, count: int) -> None:
        """Update, or else delete, so many twins of one row, on an engine that has no locator."""
        raise NotImplementedError

    def exact_columns(self, table: Table, names: Names) -> list[str]:
        return [self.encoding.exact(c, self.ref("t", c.name)) for c in columns_of(table, names)]


def estimate_bytes(rows: Sequence[Values]) -> int:
    """About the bytes that the rows take when stored; no other C routine counts them as fast."""
    return len(marshal.dumps(rows, 2))  # type: ignore[arg-type]


def as_json(rows: object) -> str:
    return to_json(rows).decode()
