"""The write transaction and the SQL for changes on PostgreSQL."""

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from operator import itemgetter

from psycopg import errors

from bot.database.dialects.interface.driver import Connection
from bot.database.dialects.interface.encoding import as_json
from bot.database.dialects.interface.executor import DialectBasics
from bot.database.dialects.interface.writes import Writes
from bot.database.dialects.postgresql import streaming
from bot.database.dialects.postgresql.counts import RecentTables
from bot.database.dialects.postgresql.encoding import PostgreSQLEncoding, base_type
from bot.database.dialects.postgresql.optional import Statistics, why_uncounted
from bot.database.dialects.postgresql.triggers import read_routines
from bot.database.effects import Verdict
from bot.database.errors import Unavailable
from bot.database.frame import Frame, Values
from bot.database.schema import (
    Column,
    IndexDefinition,
    Names,
    Table,
    TableName,
    Trigger,
    columns_of,
)
from bot.i18n import _

_REHEARSAL_LOCK, _PRECONDITIONS_LOCK = 0x4F72_6452_6568, 0x4F72_6450_7265
# The settings that decide how values are printed and read, apart from those that we fix.
_FORMATS = ("TimeZone", "IntervalStyle", "lc_monetary")
_OTHER_INDEXES = """
SELECT ARRAY(SELECT pg_get_indexdef(indexrelid, n, true) FROM generate_series(1, indnkeyatts) n),
  pg_get_expr(indpred, indrelid, true)
FROM pg_index WHERE indrelid = {}::regclass AND indisunique AND indisvalid
  AND (indpred IS NOT NULL OR indexprs IS NOT NULL) ORDER BY indexrelid"""
_EQUALITY = """
SELECT oprnamespace::regnamespace::text FROM pg_operator
WHERE oprname = '=' AND oprleft = to_regtype({}) AND oprright = oprleft"""


class PostgreSQLWrites(Writes):
    """Writes under REPEATABLE READ.

    Rows need no FOR UPDATE: a write fails with a serialization error if another transaction has
    touched its rows, or added children to them, since they were read.

    A write of a busy row would fail in that way on every try. So a contended change runs
    under READ COMMITTED, and the meter then checks each row against the version that it replaced.
    """

    encoding = PostgreSQLEncoding()
    locator = (Column("ctid", "tid"), Column("tableoid", "oid"))  # partitions repeat a ctid
    batch_rows = 1_000_000

    def __init__(
        self, dialect: DialectBasics, connection: Connection, set_local: str, recent: RecentTables
    ) -> None:
        """`set_local` holds the SET LOCAL statements with which each transaction starts."""
        super().__init__(dialect, connection)
        self.set_local = set_local
        self.recent = recent
        self.statistics: Statistics = connection.statistics
        self.read_committed = False
        self.baseline: list[Values] = []  # read for the meter in BEGIN's round trip
        self._transaction: list[str] = []
        self._snapshot = ""
        self._operators: dict[str, str] = {}

    def begin(self, tables: Sequence[TableName], contended: bool = False) -> None:
        self.locking = True
        names = list(map(self.dialect.sql_name, tables))
        self.read_committed = contended
        level = "READ COMMITTED" if contended else "REPEATABLE READ"
        start = f"BEGIN ISOLATION LEVEL {level} READ WRITE; {self.set_local}"
        baseline = self.recent.baseline_query(names, self.statistics.counts)
        run = self.connection.execute
        if not names:
            self.baseline = run(f"{start}; {baseline}").set_result(-1).fetchall()
            return
        # Lock before the snapshot is taken, so that it sees the locked definitions.
        lock = f"LOCK TABLE {', '.join(names)} IN"
        try:
            cursor = run(f"{start}; {lock} ROW EXCLUSIVE MODE; {baseline}")
        except errors.InsufficientPrivilege:  # grants on columns, or none on a cascade's table
            cursor = run(f"ROLLBACK; {start}; {lock} ACCESS SHARE MODE; {baseline}")
        except errors.UndefinedTable:  # reported later, as a drift
            cursor = run(f"ROLLBACK; {start}; {baseline}")
        self.baseline = cursor.set_result(-1).fetchall() if baseline else []

    @contextmanager
    def rehearsing(self, seconds: float) -> Iterator[None]:
        timeout = f"SET LOCAL statement_timeout = {max(1, round(seconds * 1000))}"
        self.connection.execute(f"SELECT pg_advisory_xact_lock({_REHEARSAL_LOCK}); {timeout}")
        yield

    def lock_preconditions(self) -> bool:
        self.connection.execute(f"SELECT pg_advisory_xact_lock({_PRECONDITIONS_LOCK})")
        return not self.read_committed  # the snapshot is older than the lock

    def unmeasurable(self) -> str | None:
        return why_uncounted(self.connection)

    def matches_like_server(self, parent: Column, child: Column) -> bool:
        """A foreign key compares by the parent's collation, and a lookup by the child's."""
        return (parent.collation, _is_citext(parent)) == (child.collation, _is_citext(child))

    def fire_deferred(self) -> None:
        self.connection.execute("SET CONSTRAINTS ALL IMMEDIATE")

    def forget(self, variables: Names) -> None:
        self.connection.execute("DISCARD SEQUENCES")

    def has_new_key(self, inserted: Sequence[Table]) -> bool:
        return bool(inserted)  # after `forget`, the server refuses to give any other

    def lock_rows(self, table: Table, keys: Frame) -> None:
        if self.read_committed:
            rows = self.lookup(table, columns_of(table, keys.columns), keys.columns, keys.rows)
            self.run(f"SELECT FROM {rows} FOR NO KEY UPDATE OF t")

    def routine(self, names: Names) -> Trigger:
        return read_routines(self.connection, names)

    def time_literal(self, sql: str) -> str:
        kind = f"SELECT typname FROM pg_type WHERE oid = pg_typeof({sql})"
        return " ".join(self.run(f"SELECT ({kind})::text, quote_literal({sql})")[1][0])

    def time_text(self, word: str) -> str:
        return str(self.run(f"SELECT quote_literal({word}::timestamptz)")[1][0][0])

    def run_measuring(self, query: str, fire_deferred: bool) -> list[Values]:
        """Runs the query, in one round trip with any firing of deferred triggers and checks."""
        first = "SET CONSTRAINTS ALL IMMEDIATE" if fire_deferred else "SELECT"
        transaction = f"SELECT pg_current_xact_id()::text, {self.statistics.server_run}"
        cursor = self.connection.execute(f"{first}; {transaction}; {query}")
        cursor.nextset()
        self._transaction = [value or "" for value in cursor.fetchone()]
        cursor.nextset()
        return list(cursor.fetchall())

    def before_commit(self) -> Sequence[str]:
        return self._transaction

    @property
    def transaction_id(self) -> int:
        return int(self._transaction[0])

    def snapshot(self) -> str:
        """Exports the transaction's snapshot. The first call must come outside any savepoint."""
        self._snapshot = self._snapshot or self.run("SELECT pg_export_snapshot()")[1][0][0]
        return self._snapshot

    def savepoint(self) -> None:
        if not self.read_committed:
            self.snapshot()
        super().savepoint()

    def name(self, table: Table) -> str:
        return "ONLY " * bool(table.inheritors) + super().name(table)

    def status(self, transaction: Sequence[str]) -> tuple[Verdict, bool]:
        number, server_run = transaction
        try:
            sql = f"SELECT pg_xact_status({self.bind(number)}::xid8), {self.statistics.server_run}"
            ((status, now),) = self.run(sql)[1]
        except errors.InvalidParameterValue:  # the id is unused, so a crash lost the transaction
            return Verdict.ROLLED_BACK, True
        if status == "in progress":
            raise Unavailable(_("The change's transaction is still in progress."))
        if status == "aborted":
            return Verdict.ROLLED_BACK, True
        return (Verdict.COMMITTED, now == server_run) if status else (Verdict.UNKNOWN, False)

    def zone(self) -> str:
        settings = ", ".join(f"current_setting('{name}')" for name in _FORMATS)
        return "\n".join(self.run(f"SELECT {settings}")[1][0])

    def use_zone(self, zone: str | None) -> None:
        if zone:  # an older plan has only the time zone
            pairs = zip(_FORMATS, map(self.bind, zone.split("\n")), strict=False)
            calls = ", ".join(f"set_config('{name}', {value}, true)" for name, value in pairs)
            self.run(f"SELECT {calls}")

    def fetch(self, sql: str) -> Generator[Sequence[Values], None, None]:
        text, parameters = self.numbered(sql)
        row_bytes = self.dialect.limits.change_row_bytes
        with streaming.stream(self.connection, text, 4_000, row_bytes, parameters) as stream:
            yield from stream.batches  # type: ignore[misc]

    def constants(self, rows: Sequence[str]) -> str:
        return f"VALUES ({'), ('.join(rows)})"  # a long UNION is slow to plan

    def literal_of(self, value: str, type_code: object) -> str:
        # With -1 a type has no length, where `character` would mean one character.
        return f"format('CAST(%L AS %s)', {value}, format_type(pg_typeof({value}), -1))"

    def stored_as(self, kind: str, value: str) -> str:
        kind = re.sub(r"^(varchar|char(?:acter)? varying)\b", "character varying", kind)
        kind = re.sub(
            r"^char(?:acter)?\b(?! )(\(\d+\))?", lambda m: f"character{m[1] or '(1)'}", kind
        )
        return self.encoding.assigned(Column("", kind), value)

    def other_indexes(self, table: Table) -> list[IndexDefinition]:
        found = self.run(_OTHER_INDEXES.format(self.bind(self.dialect.sql_name(table.id))))[1]
        return [IndexDefinition(tuple(terms), where) for terms, where in found]

    def relation(self, columns: Sequence[Column], rows: Sequence[Values]) -> str:
        items = ", ".join(f"CAST(c{n} AS {base_type(c)}) AS c{n}" for n, c in enumerate(columns))
        return f"(SELECT {items} FROM {self._texts(rows)})"

    def matching(self, table: Table, like: Sequence[Column], names: Names, rows: str) -> str:
        return f"{rows} j JOIN {self.name(table)} t ON {self.key_condition(table, names)}"

    def equals(self, column: Column) -> str:
        """A bare = would miss the operator of a type whose schema is off the search path.

        For ltree that is an error, and citext would be compared as text.
        """
        kind = base_type(column)
        if "." in kind and kind not in self._operators:
            found = self.run(_EQUALITY.format(self.bind(kind)))[1]
            self._operators[kind] = f"OPERATOR({found[0][0]}.=)" if found else "="
        return self._operators.get(kind, "=")

    def lookup(
        self, table: Table, like: Sequence[Column], names: Names, rows: Sequence[Values]
    ) -> str:
        if len(like) > 1 or base_type(like[0]) not in ("smallint", "integer", "bigint"):
            return super().lookup(table, like, names, rows)
        # For one integer column, the commonest key, an index scan is faster than a join.
        numbers = self.bind("{" + as_json(list(chain.from_iterable(rows)))[1:-1] + "}")
        key = self.ref("t", names[0])
        return f"{self.name(table)} t WHERE {key} = ANY({numbers}::{base_type(like[0])}[])"

    def duplicates_condition(self, table: Table, names: Names, rows: Sequence[Values]) -> str:
        # Arrays count NULLs as equal, and can be hashed.
        own = ", ".join(f'({sql})::text COLLATE "C"' for sql in self.exact_columns(table, names))
        given = ", ".join(f"c{n}" for n in range(len(names)))
        return f"ARRAY[{own}] IN (SELECT ARRAY[{given}] FROM {self._texts(rows)})"

    def insert(self, table: Table, values: Frame) -> None:
        head = f"INSERT INTO {self.dialect.sql_name(table.id)} ({self.column_list(values.columns)})"
        for rows in self.relations(table, values):
            self.change(f"{head} OVERRIDING SYSTEM VALUE SELECT * FROM {rows} j")

    def update(self, table: Table, keys: Frame, values: Frame) -> None:
        head = f"UPDATE {self.name(table)} t SET {self.set_list(values.columns, len(keys.columns))}"
        for rows in self.relations(table, keys.beside(values)):
            self.change(f"{head} FROM {rows} j WHERE {self.key_condition(table, keys.columns)}")

    def delete(self, table: Table, keys: Frame) -> None:
        head = f"DELETE FROM {self.name(table)} t"
        for rows in self.relations(table, keys):
            self.change(f"{head} USING {rows} j WHERE {self.key_condition(table, keys.columns)}")

    def _texts(self, rows: Sequence[Values]) -> str:
        """Returns a FROM item that holds the rows as text, in columns c0, c1..."""
        columns = [list(map(itemgetter(n), rows)) for n in range(len(rows[0]))]
        arrays = (f"json_array_elements_text({self.bind_json(c)}::json)" for c in columns)
        names = ", ".join(f"c{n}" for n in range(len(columns)))
        # The planner takes a function for 100 rows, too many to use a small table's index.
        return f"(SELECT * FROM ROWS FROM ({', '.join(arrays)}) AS r({names}) LIMIT {len(rows)}) r"


def _is_citext(column: Column) -> bool:
    return base_type(column).rpartition(".")[2] == "citext"
