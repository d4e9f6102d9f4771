"""The write transaction and the SQL for changes on MySQL and MariaDB."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property

import pymysql
from pymysql.constants import ER
from pymysql.cursors import SSCursor

from bot.database.dialects.interface.driver import Connection
from bot.database.dialects.interface.executor import DialectBasics
from bot.database.dialects.interface.writes import Writes
from bot.database.dialects.mysql import literals, odd_values
from bot.database.dialects.mysql.children import Children
from bot.database.dialects.mysql.encoding import INSTANT, MySQLEncoding, templates_for
from bot.database.dialects.mysql.odd_values import Leniency
from bot.database.dialects.mysql.sessions import Session, is_mariadb
from bot.database.errors import Drifted, Refused
from bot.database.frame import Frame, Values
from bot.database.schema import Column, Names, Table, TableName, columns_of
from bot.i18n import _

# Warnings that alter no value. They are of what MySQL has deprecated, such as N'text' and
# '2026/05/05', and of the optimizer's memory.
_HARMLESS = (1287, 1554, 1681, 3719, 3720, 3778, 3961, 4079, 4095, 4096, 4119, 4166, 3170)
_UNIQUE_PARTS = """
SELECT column_name, sub_part FROM information_schema.statistics
WHERE table_schema = {} AND table_name = {} AND non_unique = 0
  AND (column_name IS NULL OR sub_part IS NOT NULL)"""
_NO_SUCH_CHARACTER = 1977


class MySQLWrites(Writes):
    """Writes under SERIALIZABLE, and reads rows FOR UPDATE."""

    encoding = MySQLEncoding()
    assigns_in_order = True
    generating_values = (None, 0)
    upsert_weight = 2
    hides_triggers = True
    meter_finds_keys = True
    batch_bytes = 2_000_000  # a batch must fit one packet after being escaped twice
    _in_utc = False

    def __init__(
        self, dialect: DialectBasics, connection: Connection, children: Children, session: Session
    ) -> None:
        super().__init__(dialect, connection)
        self.cascades_fire_triggers = session.cascades_fire_triggers
        self._children = children
        self._parents: dict[TableName, Table] = {}  # those from which the write may cascade
        self._odd: dict[str, Leniency] = {}  # by the marker of a parameter with odd values

    def begin(self, tables: Sequence[TableName], contended: bool = False) -> None:
        self.locking = True
        self.connection.query("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE")
        self.connection.query("START TRANSACTION READ WRITE")
        for name in tables:  # takes the lock that ALTER TABLE and CREATE TRIGGER wait for
            try:
                self.connection.query(f"SELECT 1 FROM {self.dialect.sql_name(name)} LIMIT 0")
            except pymysql.ProgrammingError as error:
                if error.args[0] != ER.NO_SUCH_TABLE:  # reported later, as a drift
                    raise

    @contextmanager
    def rehearsing(self, seconds: float) -> Iterator[None]:
        mariadb = "MariaDB" in self.connection.get_server_info()
        variable = "max_statement_time" if mariadb else "max_execution_time"
        lock = "CONCAT('ordergate rehearsal ', LEFT(SHA2(database(), 256), 32))"
        wait = f"SELECT GET_LOCK({lock}, @@innodb_lock_wait_timeout), @@{variable}"
        ((locked, usual),) = self.run(wait)[1]
        if not locked:
            raise pymysql.OperationalError(ER.LOCK_WAIT_TIMEOUT, "Lock wait timeout exceeded")
        try:
            self.run(f"SET {variable} = {seconds if mariadb else round(seconds * 1000)}")
            with super().rehearsing(seconds):
                yield
        finally:
            if self.connection.open:
                self.connection.rollback()
                self.run(f"SET {variable} = {usual}, @og_unlocked = RELEASE_LOCK({lock})")

    def next_key(self, table: Table, column: Column) -> int | None:
        """The counter itself may be higher, but MySQL reports only a cached value of it."""
        largest = self.run(f"SELECT max({self.ref('', column.name)}) FROM {self.name(table)}")[1]
        return int(largest[0][0] or 0) + 1

    def forget(self, variables: Names) -> None:
        unset = "".join(f", @{name} = NULL" for name in variables)
        self.run(f"SET @og_key = LAST_INSERT_ID(0){unset}")

    def has_new_key(self, inserted: Sequence[Table]) -> bool:
        return bool(self.run("SELECT LAST_INSERT_ID()")[1][0][0])

    def time_literal(self, sql: str) -> str:
        ((text,),) = self.run(f"SELECT CAST({sql} AS CHAR)")[1]
        kind = "TIMESTAMP" if " " in text else "TIME" if ":" in text else "DATE"
        return text if text.isdecimal() else f"{kind} '{text}'"

    def rely_on_children(self, table: Table) -> None:
        self._parents[table.id] = table

    def before_commit(self) -> None:
        # After the writes, since on MariaDB an ALTER of a child can end while we wait for a row.
        known = {name: table.referenced_by for name, table in self._parents.items()}
        if name := self._children.have_changed(self.connection, known):
            label = self._parents[name].label
            raise Drifted(_("The definition of {table} has changed.").format(table=label))

    def run(self, sql: str) -> tuple[int, Sequence[Values]]:
        with self._taking_odd_values(sql), self._decoding():
            return super().run(sql)

    def write(self, sql: str) -> tuple[int, Sequence[Values]]:
        with self.connection.killed_after(self.timeout or self.dialect.limits.statement_timeout):
            return super().write(sql)

    def fetch(self, sql: str) -> Generator[Sequence[Values], None, None]:
        with self._taking_odd_values(sql):
            with closing(SSCursor(self.connection)) as cursor, self._decoding():
                cursor.execute(*self.prepared(sql))
                yield from self.connection.batches(cursor)
                warned = cursor.warning_count
            warnings = self.connection.show_warnings() if warned else ()
        # A warning in a SELECT means an error in the write, or an altered value.
        for level, code, message in warnings:
            # The exact form has the bytes of a character that Unicode lacks.
            kept = code == _NO_SUCH_CHARACTER and message.endswith("'utf8mb4'")
            if level != "Note" and code not in _HARMLESS and not kept:
                raise pymysql.DataError(code, message)

    def query(self, items: str, rest: str, limit: int | None = None, distinct: bool = False) -> str:
        return super().query(items, rest, limit, distinct) + " FOR UPDATE" * self.locking

    def literal_of(self, value: str, type_code: object) -> str:
        return literals.literal_of(value, type_code)

    def stored_as(self, kind: str, value: str) -> str:
        return literals.stored_as(self.encoding, kind, value, self._text_defaults)

    def misfit(self, column: Column, value: str) -> str:
        tests = super().misfit(column, value), literals.too_long(column.type, value)
        return " OR ".join(filter(None, tests))

    @cached_property
    def _text_defaults(self) -> Values:
        return self.run("SELECT @@character_set_database, @@collation_database")[1][0]

    def relation(self, columns: Sequence[Column], rows: Sequence[Values]) -> str:
        texts = self._texts(columns, rows)
        if any(marker in texts for marker in self._odd):
            # MySQL 9.6 cannot look up a DATE whose month or day is zero, but can such a DATETIME.
            columns = [replace(c, type="datetime") if c.type == "date" else c for c in columns]
        return f"(SELECT {self._read_list(columns)} FROM {texts})"

    def matching(self, table: Table, like: Sequence[Column], names: Names, rows: str) -> str:
        # From the values to the table, so that only their rows are read and locked.
        return f"{rows} j STRAIGHT_JOIN {self.name(table)} t ON {self.join_condition(names)}"

    def duplicates_condition(self, table: Table, names: Names, rows: Sequence[Values]) -> str:
        own = _digest(self.exact_columns(table, names))
        given = _digest([f"c{n}" for n in range(len(names))])
        # Grouped, so that the server looks digests up instead of comparing each with each.
        source = self._texts(columns_of(table, names), rows)
        return f"{own} IN (SELECT d FROM (SELECT {given} AS d FROM {source} GROUP BY 1) g)"

    def foresees_conflicts(self, table: Table, rows: Frame) -> bool:
        """No join can use an index on an expression or a prefix, and a scan would lock all rows."""
        names = self.bind(table.id.schema), self.bind(table.id.name)
        return all(
            name in rows.columns and all(len(value or "") < size for value in rows.column(name))
            for name, size in self.run(_UNIQUE_PARTS.format(*names))[1]
        )

    def can_return(self, table: Table) -> bool:
        return "MariaDB" in self.connection.get_server_info()

    def generated_keys(self, count: int) -> Sequence[Values]:
        ((first, step),) = self.run("SELECT LAST_INSERT_ID(), @@auto_increment_increment")[1]
        return [(first + n * step,) for n in range(count)]

    def insert(self, table: Table, values: Frame) -> None:
        head = f"INSERT INTO {self.name(table)} ({self.column_list(values.columns)})"
        with self._verbatim(table, values):
            for rows in self.relations(table, values):
                self.change(f"{head} SELECT * FROM {rows} j")

    def update(self, table: Table, keys: Frame, values: Frame) -> None:
        settings = self.set_list(values.columns, len(keys.columns), "t")
        with self._verbatim(table, keys.beside(values)):
            for rows in self.relations(table, keys.beside(values)):
                self.change(f"UPDATE {self.matching(table, (), keys.columns, rows)} SET {settings}")

    def delete(self, table: Table, keys: Frame) -> None:
        # The server checks keys row by row, in an order of its own unless it gets them one by one.
        ordered = any(key.parent == table.id for key in table.foreign_keys)
        for part in (keys.at([n]) for n in range(len(keys.rows))) if ordered else [keys]:
            for rows in self.relations(table, part):
                self.change(f"DELETE t FROM {self.matching(table, (), keys.columns, rows)}")

    def change_all_duplicates(self, table: Table, rows: Frame, values: Frame | None) -> bool:
        if values is None:
            for batch in self.batches(rows.rows):
                test = self.duplicates_condition(table, rows.columns, batch)
                self._change_by_scan(table, f"DELETE t FROM {self.name(table)} t WHERE {test}")
            return True
        both, width = rows.beside(values), len(rows.columns)
        batches = list(self.batches(both.rows))
        if len(batches) > 1 and not set(rows.rows).isdisjoint(both.pick(rows.columns)):
            return False  # a later batch could take what an earlier one wrote for its own rows
        columns = columns_of(table, both.columns)
        items = f"{_digest([f'c{n}' for n in range(width)])} AS d, {self._read_list(columns)}"
        for batch in batches:
            # The LIMIT makes the server materialise this subquery, and so index it.
            source = f"SELECT {items} FROM {self._counted_texts(columns, batch)} LIMIT {len(batch)}"
            self._change_by_scan(
                table,
                f"UPDATE {self.name(table)} t STRAIGHT_JOIN ({source}) j"
                f" ON j.d = {_digest(self.exact_columns(table, rows.columns))}"
                f" SET {self.set_list(values.columns, width, 't')}",
            )
        return True

    def change_duplicates(self, table: Table, row: Frame, values: Frame | None, count: int) -> None:
        head = f"DELETE FROM {self.name(table)}"
        if values:
            settings = ", ".join(
                f"{self.ref('', column.name)} = {self._read(column, value)}"
                for column, value in self._bound_row(table, values)
            )
            head = f"UPDATE {self.name(table)} SET {settings}"
        self._change_by_scan(table, f"{head} WHERE {self._equals(table, row)} LIMIT {count}")

    def spread_over_duplicates(self, table: Table, row: Frame, values: Frame) -> None:
        """Takes one scan: a variable counts the rows, and picks each one's values from lists."""
        columns = columns_of(table, values.columns)
        for batch in self.batches(values.rows):
            lists = (
                self._read(column, f"ELT(@og_n, {self._bound_list([column] * len(batch), each)})")
                for column, each in zip(columns, zip(*batch, strict=True), strict=True)
            )
            first, *others = lists
            picked = [f"IF(@og_n := @og_n + 1, {first}, NULL)", *others]
            settings = ", ".join(
                f"{self.ref('', name)} = {sql}"
                for name, sql in zip(values.columns, picked, strict=True)
            )
            where = f"{self._equals(table, row)} LIMIT {len(batch)}"
            self.run("SET @og_n = 0")
            self._change_by_scan(table, f"UPDATE {self.name(table)} SET {settings} WHERE {where}")

    def _equals(self, table: Table, row: Frame) -> str:
        return " AND ".join(
            f"{_bytes(self.encoding.exact(column, self.ref('', column.name)))} <=> {_bytes(value)}"
            for column, value in self._bound_row(table, row)
        )

    def _change_by_scan(self, table: Table, sql: str) -> None:
        """Runs a write that prints every row of the table, where a warning must not be an error."""
        if any(map(odd_values.is_legacy_text, table.columns)):
            marker = self.bind("")
            self._odd[marker] = Leniency.ALL
            sql += f" /* {marker} */"
        self.change(sql)

    @contextmanager
    def _verbatim(self, table: Table, frame: Frame) -> Iterator[None]:
        """Changes session settings so that zero keys and ambiguous times are stored as given.

        Triggers run under these settings too.
        """
        columns, settings = columns_of(table, frame.columns), []
        if (0,) in frame.pick(tuple(column.name for column in columns if column.identity)):
            settings.append("sql_mode = CONCAT(@@sql_mode, ',NO_AUTO_VALUE_ON_ZERO')")
        stamps = frame.pick(tuple(c.name for c in columns if c.type.startswith("timestamp")))
        if any(INSTANT in value for row in stamps for value in row if value):
            settings.append("time_zone = '+00:00'")
            self._in_utc = True
        if not settings:
            yield
            return
        self.run(f"SET @og_mode = @@sql_mode, @og_zone = @@time_zone, {', '.join(settings)}")
        try:
            yield
        finally:
            self._in_utc = False
            if self.connection.open:
                self.run("SET sql_mode = @og_mode, time_zone = @og_zone")

    @contextmanager
    def _taking_odd_values(self, sql: str) -> Iterator[None]:
        """Relaxes the `sql_mode` for one statement, if its parameters need that.

        It is never approved SQL, and what it writes is read back and compared.
        """
        needed = [leniency for marker, leniency in self._odd.items() if marker in sql]
        if not needed:
            yield
            return
        ((mode,),) = super().run("SELECT @@sql_mode")[1]
        super().run(f"SET sql_mode = {self.bind(odd_values.lenient_mode(mode, max(needed)))}")
        try:
            yield
        finally:
            if self.connection.open:
                super().run(f"SET sql_mode = {self.bind(mode)}")

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        """Refuses text with halves of surrogate pairs, which the driver cannot read."""
        try:
            yield
        except UnicodeDecodeError:
            self.connection.abandon()
            raise Refused(
                _("These rows hold text that is not valid Unicode, so they cannot be saved.")
            ) from None

    def _noting_odd(self, marker: str, columns: Sequence[Column], rows: Sequence[Values]) -> str:
        """Notes whether the rows that a parameter holds have odd values, and returns its marker."""
        if leniency := odd_values.leniency_for(columns, rows):
            self._odd[marker] = leniency
        return marker

    def _read_list(self, columns: Sequence[Column]) -> str:
        return ", ".join(f"{self._read(c, f'c{n}')} AS c{n}" for n, c in enumerate(columns))

    def _read(self, column: Column, sql: str) -> str:
        """Returns SQL that converts an exact form back to the column's type."""
        if odd_values.is_legacy_text(column):
            return f"{odd_values.read_text(column, sql)} COLLATE {column.collation}"
        if column.collation:
            charset = odd_values.charset_of(column)
            return f"CONVERT({sql} USING {charset}) COLLATE {column.collation}"
        value = templates_for(column.type).read.format(sql)
        if self._in_utc and column.type.startswith("timestamp"):
            seconds = f"CAST(SUBSTRING_INDEX({sql}, '{INSTANT}', -1) AS DECIMAL(20, 6))"
            moved = (
                f"IF({sql} < '1', {value}, CONVERT_TZ({value}, @og_zone, '+00:00'))"  # 0000-00-00
            )
            return f"IF(LOCATE('{INSTANT}', {sql}), FROM_UNIXTIME({seconds}), {moved})"
        return value

    def _bound_row(self, table: Table, row: Frame) -> Iterator[tuple[Column, str]]:
        for column, value in zip(columns_of(table, row.columns), row.rows[0], strict=True):
            yield column, self._noting_odd(self.bind(value), [column], [(value,)])

    def _bound_list(self, columns: Sequence[Column], values: Values) -> str:
        """Binds each value as text, and joins the markers with commas."""
        return ", ".join(
            self._noting_odd(self.bind(None if value is None else str(value)), [column], [(value,)])
            for column, value in zip(columns, values, strict=True)
        )

    def _counted_texts(self, columns: Sequence[Column], rows: Sequence[Values]) -> str:
        """Does what `_texts` does. MySQL takes any JSON_TABLE for two rows, not worth an index."""
        if is_mariadb(self.connection):
            return self._texts(columns, rows)
        listed = ", ".join(f"ROW({self._bound_list(columns, row)})" for row in rows)
        return f"(VALUES {listed}) r ({', '.join(f'c{n}' for n in range(len(columns)))})"

    def _texts(self, columns: Sequence[Column], rows: Sequence[Values]) -> str:
        """Returns a FROM item that holds the rows as text, in columns c0, c1..."""
        marker = self._noting_odd(self.bind_json(rows), columns, rows)
        kinds = (
            "LONGTEXT"  # marked text is longer than its column
            if marker in self._odd and odd_values.is_legacy_text(column)
            else templates_for(column.type).json_type
            for column in columns
        )
        paths = ", ".join(
            f"c{n} {kind} CHARACTER SET utf8mb4 PATH '$[{n}]'" for n, kind in enumerate(kinds)
        )
        return f"JSON_TABLE({marker}, '$[*]' COLUMNS ({paths})) r"


def _bytes(sql: str) -> str:
    return f"CAST(CONVERT({sql} USING utf8mb4) AS BINARY)"


def _digest(values: Sequence[str]) -> str:
    """Returns SQL for a hash of the values that tells NULL from any text."""
    parts = ", ".join(f"IFNULL(SHA2({_bytes(value)}, 256), '')" for value in values)
    return f"CAST(SHA2(CONCAT_WS(',', {parts}), 256) AS BINARY(64))"
