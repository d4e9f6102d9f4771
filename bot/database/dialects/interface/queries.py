"""The base class for the SQL by which a change finds and compares rows."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import ClassVar

from bot.database.dialects.interface.encoding import Encoding
from bot.database.dialects.interface.executor import Executor
from bot.database.frame import Frame, Values
from bot.database.schema import (
    Column,
    IndexDefinition,
    Names,
    Table,
    columns_of,
)

_SMALL = re.compile(  # types whose values count as _SMALL_BYTES, unmeasured
    r"(?i)((tiny|small|big)?int(eger)?|boolean|date|real)(\(\d+\))?$|(decimal|numeric)\(\d\d?,\d+\)$"
)
_SMALL_BYTES = 12


class Queries(Executor, ABC):
    """In the SQL, `t` is the table, and `j` is a list of given rows with columns c0, c1..."""

    encoding: ClassVar[Encoding]
    locator: ClassVar[tuple[Column, ...]] = ()  # identifies a row within one transaction

    @abstractmethod
    def relation(self, columns: Sequence[Column], rows: Sequence[Values]) -> str:
        """Returns a parenthesised query for these rows, typed like `columns` and named c0, c1..."""

    @abstractmethod
    def duplicates_condition(self, table: Table, names: Names, rows: Sequence[Values]) -> str:
        """Returns a condition on `t` that matches rows with these values, NULLs included.

        It may match other rows too, so a caller that reads rows filters them again.
        """

    def query(self, items: str, rest: str, limit: int | None = None, distinct: bool = False) -> str:
        """Builds a SELECT of `items`. `rest` is what follows FROM."""
        head = "SELECT DISTINCT" if distinct else "SELECT"
        return f"{head} {items} FROM {rest}" + ("" if limit is None else f" LIMIT {limit}")

    def constants(self, rows: Sequence[str]) -> str:
        """Returns a query for rows that are each given as a list of expressions."""
        return " UNION ALL ".join(f"SELECT {row}" for row in rows)

    def literal_columns(self, rows: str) -> dict[str, str]:
        """Returns each column of the subquery `rows`, named s, with SQL for its value's literal."""
        with closing(self.connection.cursor()) as cursor:
            cursor.execute(f"SELECT * FROM {rows} LIMIT 0")
            columns = cursor.description or ()
        return {c[0]: self.literal_of(self.ref("s", c[0]), c[1]) for c in columns}

    def literal_of(self, value: str, type_code: object) -> str:
        """Returns SQL that writes the value as a literal which gives it back exactly."""
        raise NotImplementedError

    def stored_as(self, kind: str, value: str) -> str:
        """Returns SQL for what a column would hold of the value, given its type as it was typed."""
        raise NotImplementedError

    def misfit(self, column: Column, value: str) -> str:
        """Returns any condition under which the column would refuse a value from `stored_as`."""
        return "" if column.nullable else f"{value} IS NULL"

    def other_indexes(self, table: Table) -> list[IndexDefinition]:
        """Returns the partial and expression unique indexes, which `Table` leaves out."""
        return []

    def foresees_conflicts(self, table: Table, rows: Frame) -> bool:
        """Whether the unique keys and `other_indexes` find all that these new rows collide with."""
        return True

    def collated(self, column: Column, sql: str) -> str:
        """Gives a value from `relation` the column's collation."""
        return sql

    def lock_hint(self) -> str:
        """Returns the text that, after a table's name, makes a read lock its rows."""
        return ""

    def matching(self, table: Table, like: Sequence[Column], names: Names, rows: str) -> str:
        """Returns what follows FROM to find the rows `t` whose `names` equal a row of `rows`.

        `like` holds the columns that the values come from.
        """
        return f"{rows} j JOIN {self.name(table)} t ON {self.join_condition(names)}"

    def lookup(
        self, table: Table, like: Sequence[Column], names: Names, rows: Sequence[Values]
    ) -> str:
        """Does the same as `matching`, for rows given as values."""
        return self.matching(table, like, names, self.relation(like, rows))

    def exact_list(self, alias: str, columns: Sequence[Column]) -> str:
        """Returns a select list of the columns' exact forms."""
        return ", ".join(
            self.encoding.exact(column, self.ref(alias, column.name)) for column in columns
        )

    def size(self, alias: str, columns: Sequence[Column]) -> str:
        """Returns SQL that estimates the bytes that these columns take in a row's image."""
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
        """Returns the columns that an INSERT without a column list fills."""
        return [column for column in table.columns if not column.invisible]

    def is_writable(self, column: Column) -> bool:
        return not column.generated

    def require_true_values(self, table: Table) -> None:
        """Refuses a table whose values the server disguises for this login."""

    def rely_on_children(self, table: Table) -> None:
        """Notes that the write may cascade from this table, and so `referenced_by` must be whole.

        An engine whose catalog can lag makes sure of that in `before_commit`.
        """

    def can_return(self, table: Table) -> bool:
        """Whether an INSERT into the table can return its rows."""
        return True

    def returning(self, head: str, tail: str, columns: Sequence[Column]) -> str:
        """Joins an INSERT that is split before its rows, adding a clause that returns `columns`."""
        return f"{head} {tail} RETURNING {self.exact_list('', columns)}"

    def generated_keys(self, count: int) -> Sequence[Values]:
        """Returns the identity values of the last INSERT, for when `can_return` is false."""
        return ()

    def knows_generated_keys(self, count: int) -> bool:
        """Whether `generated_keys` works for an INSERT of this many rows."""
        return True

    def name(self, table: Table) -> str:
        """Returns what stands for the table's own rows in a query, an UPDATE or a DELETE."""
        return self.dialect.sql_name(table.id)

    def ref(self, alias: str, name: str) -> str:
        """Returns a reference to a column, quoted unless it is part of the locator."""
        own = any(name == column.name for column in self.locator)
        quoted = name if own else self.dialect.quote(name)
        return f"{alias}.{quoted}" if alias else quoted

    def column_list(self, names: Names, alias: str = "") -> str:
        return ", ".join(self.ref(alias, name) for name in names)

    def join_condition(self, names: Names) -> str:
        """Returns the condition that the named columns of `t` equal those of `j`."""
        return " AND ".join(f"{self.ref('t', name)} = j.c{n}" for n, name in enumerate(names))

    def key_condition(self, table: Table, names: Names) -> str:
        """Does the same as `join_condition`, with each column's own operator."""
        operators = {c.name: self.equals(c) for c in table.columns if c.name in names}
        return " AND ".join(
            f"{self.ref('t', name)} {operators.get(name, '=')} j.c{n}"
            for n, name in enumerate(names)
        )

    def other_keys_condition(self, table: Table, keys: Frame) -> str:
        """Returns a condition on `t` that matches the rows that have none of these keys."""
        rows = self.relation(columns_of(table, keys.columns), keys.rows)
        # The limit has the keys indexed once, or each row of the table would be compared with all.
        once = self.query("*", f"{rows} k", len(keys.rows))
        same = self.key_condition(table, keys.columns)
        return f"NOT EXISTS (SELECT 1 FROM ({once}) j WHERE {same})"

    def equals(self, column: Column) -> str:
        """Returns the operator that compares two values of the column's type."""
        return "="

    def set_list(self, names: Names, first: int, alias: str = "") -> str:
        """Returns a SET list that assigns the columns of `j`, starting at number `first`."""
        return ", ".join(f"{self.ref(alias, name)} = j.c{n}" for n, name in enumerate(names, first))

    def relations(self, table: Table, frame: Frame) -> Iterator[str]:
        """Yields a `relation` for each batch of the frame's rows."""
        known = {column.name: column for column in (*self.locator, *table.columns)}
        columns = [known[name] for name in frame.columns]
        return (self.relation(columns, rows) for rows in self.batches(frame.rows))

    def exact_columns(self, table: Table, names: Names) -> list[str]:
        """Returns SQL for the exact form of each named column of `t`."""
        return [self.encoding.exact(c, self.ref("t", c.name)) for c in columns_of(table, names)]
