"""PostgreSQL's syntax, connections and errors."""

import re
import string
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from typing import Any

import psycopg
from sqlalchemy import URL, Engine, event
from sqlglot.dialects.postgres import Postgres

from bot.database.config import Limits
from bot.database.dialects.interface.dialect import Dialect, FunctionCall
from bot.database.dialects.interface.driver import (
    Connection,
    Fault,
    FaultKind,
    RowStream,
    rows,
    without_quoted,
)
from bot.database.dialects.interface.grants import Privileges
from bot.database.dialects.interface.lexicon import DOUBLE_QUOTED, OPENING, STRING, Lexicon
from bot.database.dialects.interface.meter import Meter, Scope
from bot.database.dialects.interface.plans import PlanOptions
from bot.database.dialects.interface.undo_risks import UndoRisks
from bot.database.dialects.interface.writes import Writes
from bot.database.dialects.postgresql import functions, grants, streaming
from bot.database.dialects.postgresql.connection import BoundedConnection
from bot.database.dialects.postgresql.counts import RecentTables
from bot.database.dialects.postgresql.inspector import PostgreSQLInspector
from bot.database.dialects.postgresql.meter import PostgreSQLMeter
from bot.database.dialects.postgresql.optional import optional_value, statistics_of
from bot.database.dialects.postgresql.undo_risks import PostgreSQLUndoRisks
from bot.database.dialects.postgresql.writes import PostgreSQLWrites
from bot.database.errors import Refused
from bot.i18n import _

_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_WORD_START = r"(?<![\w$\x80-\U0010ffff])"
_DOLLARS = r"\$(?:[A-Za-z_\x80-\U0010ffff][\w\x80-\U0010ffff]*+)?\$"
_FAULT_KINDS = {
    "57014": FaultKind.TIMEOUT,
    "55P03": FaultKind.LOCKED,
    "40001": FaultKind.CONFLICT,
    "40P01": FaultKind.CONFLICT,
    "25P03": FaultKind.LOST,
}
# A switchover may fence the old primary by this setting, which BEGIN READ WRITE would overrule.
# Set for one login or connection, it is only a precaution.
_READ_ONLY = """
SELECT pg_is_in_recovery() OR current_setting('default_transaction_read_only')::boolean AND EXISTS (
  SELECT FROM pg_settings WHERE name = 'default_transaction_read_only'
    AND source NOT IN ('user', 'database user', 'client', 'session'))"""
_APPLICATION = "ordergate"
_INVALID_BYTES = "22021"
_UNDECIDED = ("SQL_ASCII", "AUTO")  # values of client_encoding that name no encoding


class PostgreSQL(Dialect):
    """PostgreSQL, through psycopg. Reads run in a read-only snapshot."""

    name = "postgresql"
    grammar = "postgres"
    driver = "postgresql+psycopg"
    default_port = 5432
    advice = (
        "The database is PostgreSQL. Put names that have capitals or spaces in double quotes, and"
        " text in single quotes. Limit rows with LIMIT n. Write dates as DATE '2026-01-31'; use"
        " date_trunc() and to_char(). ILIKE ignores case. Dividing two integers drops the fraction."
    )
    lexicon = Lexicon(
        quoted=(
            rf"(?<={_WORD_START}[eE])'(?:[^'\\]++|\\.|'')*+'",
            STRING,
            DOUBLE_QUOTED,
            rf"{_WORD_START}(?P<tag>{_DOLLARS}).*?(?P=tag)",
        ),
        line_comment=r"--[^\r\n]*",
        openers=rf"""['"]|{_WORD_START}{_DOLLARS}""",
        nested_comments=True,
    )
    measures = True
    nests_writes = True
    has_routines = True
    has_psql = True
    error = psycopg.Error
    read_only_query = _READ_ONLY
    system_schemas = frozenset(["pg_catalog", "information_schema", "pg_toast"])
    pseudo_columns = frozenset(["ctid", "xmin", "xmax", "tableoid"])
    bare_words = frozenset(
        "user current_role current_schema current_catalog normalized nfc nfd nfkc nfkd".split()  # noqa: SIM905
    )
    write_modifiers = r"(?i)\boverriding\s+(?:system|user)\s+value\b"
    calls_by_dot = True
    may_hold_store = True
    casts_dates = True
    short_insert_rows = True
    inspector = PostgreSQLInspector()
    _write_login: str | None = None
    _schema: str | None = None  # the URL's, which replaces the logins' search path
    _keeps_any_bytes = False  # the database's encoding is SQL_ASCII

    def __init__(self, limits: Limits) -> None:
        super().__init__(limits)
        self._recent = RecentTables()

    def spelling(self, name: str, quoted: bool) -> str:
        folded = name if quoted else name.translate(_LOWER)
        return folded.encode()[:63].decode(errors="ignore")  # the server cuts longer names

    def key(self, name: str) -> str:
        return name

    def setting(self, connection: Connection, name: str) -> str | None:
        if name == "database":
            return str(rows(connection, "SELECT pg_catalog.current_database()")[0][0])
        if name == "time_zone":
            return self.inspector.time_zone(connection)
        return "\n".join(
            row[0] for row in rows(connection, "SELECT unnest(current_schemas(false))")
        )

    def use_urls(self, url: URL, write_url: URL) -> None:
        schemas = {name for u in (url, write_url) for name in u.normalized_query.get("schema", ())}
        if len(schemas) > 1:
            raise Refused(_("The URL option schema must be the same for both logins."))
        self._schema = next(iter(schemas), None)

    def address(self, url: URL) -> str:
        own = self._schema not in (None, "public")
        return super().address(url) + f"?schema={self._schema}" * own

    def engine(self, url: URL, *, writes: bool, **options: Any) -> Engine:
        if writes:
            self._write_login = url.username
        defaults = {
            "connect_timeout": 10,
            "keepalives_idle": 15,
            "keepalives_interval": 5,
            "keepalives_count": 3,
            "tcp_user_timeout": 30_000,
        }
        arguments = {key: value for key, value in defaults.items() if key not in url.query}
        # Every rollback would throw prepared statements away again.
        fixed = {"prepare_threshold": None, "client_encoding": "UTF8"}
        engine = super().engine(
            url.difference_update_query(["schema"]),
            writes=writes,
            connect_args=arguments | fixed,
            use_native_hstore=False,
        )

        own_options: dict[str, str] | None = None

        @event.listens_for(engine, "do_connect")
        def connect(_dialect: Any, _record: Any, arguments: Any, options: Any) -> Connection:
            nonlocal own_options
            if own_options is None:
                with closing(psycopg.connect(*arguments, **options)) as first:
                    own_options = _options_for(first, url)
            connection = BoundedConnection.connect(*arguments, **options | own_options)
            connection.row_bytes = connection.most_row_bytes = self.limits.change_row_bytes
            return connection

        return engine

    def configure(self, connection: Connection, *, writes: bool) -> None:
        """Sets nothing: behind a pooler, the session goes on to serve other clients."""
        self._keeps_any_bytes = _has_no_encoding(connection)
        connection.statistics = statistics_of(connection)
        connection.set_local = self._settings()
        if not connection.info.get_parameters().get("application_name"):
            connection.set_local += f"; SET LOCAL application_name = {_APPLICATION}"
        if writes:  # a pooler or a default role can make it another than the URL's
            ((self._write_login,),) = rows(connection, "SELECT current_user")

    def begin_reading(self, connection: Connection) -> None:
        begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        connection.execute(f"{begin}; {connection.set_local}")

    def forbid_filtering(self, connection: Connection) -> bool:
        connection.execute("SET LOCAL row_security = off")
        return True

    def _settings(self) -> str:
        """Returns the statements that set timeouts and formats for one transaction."""
        timeout = max(1, round(self.limits.statement_timeout * 1000))
        settings = {
            "statement_timeout": timeout,
            "lock_timeout": max(1, round(self.limits.lock_timeout * 1000)),
            "idle_in_transaction_session_timeout": max(2 * timeout, 60_000),
            "standard_conforming_strings": "on",
            "jit": "off",  # the planner overrates a guarded query, and compiling takes long
            "DateStyle": "ISO",
            "extra_float_digits": 3,
            "bytea_output": "hex",
        }
        if self._schema:  # not among the connection's options, which a pooler would refuse
            settings["search_path"] = self.quote(self._schema)
        return "; ".join(f"SET LOCAL {name} = {value}" for name, value in settings.items())

    def stream(
        self, connection: Connection, sql: str, most: int
    ) -> AbstractContextManager[RowStream]:
        return streaming.stream(connection, sql, most, self.limits.read_row_bytes)

    def plan_command(self, connection: Connection, asked: PlanOptions) -> tuple[str, PlanOptions]:
        form = asked.format if asked.format in ("TEXT", "JSON", "YAML", "XML") else None
        options = [*["ANALYZE"] * asked.analyze, *asked.details, *([f"FORMAT {form}"] * bool(form))]
        command = f"EXPLAIN ({', '.join(options)})" if options else "EXPLAIN"
        return command, replace(asked, format=form)

    def stream_plan(
        self, connection: Connection, command: str, sql: str
    ) -> AbstractContextManager[RowStream]:
        row_bytes = self.limits.read_row_bytes
        return streaming.stream(connection, f"{command} {sql}", 1, row_bytes, is_query=False)

    def writes(self, connection: Connection) -> Writes:
        return PostgreSQLWrites(self, connection, connection.set_local, self._recent)

    def meter(self, writes: Writes, scope: Scope) -> Meter:
        assert isinstance(writes, PostgreSQLWrites)
        return PostgreSQLMeter(writes, scope)

    def undo_risks(self, writes: Writes) -> UndoRisks:
        return PostgreSQLUndoRisks(writes, self._write_login)

    def fault(self, error: Exception) -> Fault:
        if not isinstance(error, psycopg.Error) or not error.sqlstate:
            lost = isinstance(error, psycopg.OperationalError | psycopg.InterfaceError)
            kind = FaultKind.LOST if lost else FaultKind.REJECTED
            return Fault(kind, type(error).__name__, str(error), without_quoted(str(error)))
        code, report = error.sqlstate, error.diag
        if code == _INVALID_BYTES and self._keeps_any_bytes and "0x00" not in str(error):
            words = _(
                "The database's encoding is SQL_ASCII, and it holds text that is not valid in the"
                " connection's encoding. Put the encoding that your application writes in both"
                " database URLs, as in ?client_encoding=LATIN1."
            )
            return Fault(FaultKind.REJECTED, code, words, words)
        lost = code.startswith(("08", "57P"))
        primary = report.message_primary or str(error)
        message = " ".join(filter(None, [primary, report.message_detail, report.message_hint]))
        if report.source_function == "exec_stmt_execsql":  # an INTO STRICT's own words
            redacted: str | None = primary
        elif report.source_function == "exec_stmt_raise" or code.startswith(("P0", "38", "39")):
            redacted = None  # a trigger or a function wrote it
        elif code.startswith(("23", "42", "21", "25", "0A")) and not report.context:
            redacted = primary
        else:
            redacted = primary if code.startswith("23") else without_quoted(primary)
        kind = FaultKind.LOST if lost else _FAULT_KINDS.get(code, FaultKind.REJECTED)
        if report.source_function == "check_enable_rls":
            kind = FaultKind.FILTERED
        return Fault(kind, code, message, redacted)

    def simplified(self, outline: str) -> str:
        return re.sub(r"[-+*/<>=~!@#%^&|?]{2,}", _known_operator, outline)

    def check_text(self, sql: str, outline: str) -> None:
        for quoted in re.finditer(f"(?i)u&{OPENING}", outline):
            if sql[quoted.end() - 1] == '"':
                raise Refused(_("Write names as they are, without Unicode escapes."))
        # The server joins literals across lines, and reads the later ones in the first one's way.
        if re.search(f"(?i)\\be{OPENING}\x02*\\s+{OPENING}", outline):
            raise Refused(_("Join text values with ||, and not by writing them side by side."))

    def forbidden(
        self, connection: Connection, calls: Collection[FunctionCall], *, writes: bool
    ) -> list[FunctionCall]:
        return functions.forbidden(connection, calls, writes=writes)

    def fingerprint(self, connection: Connection) -> Sequence[object]:
        # A standby has its primary's identifier, so reading from one is fine.
        cluster = optional_value(connection, "(pg_control_system()).system_identifier")
        return cluster, rows(connection, "SELECT current_database()")[0][0]

    def privileges(self, connection: Connection) -> Privileges:
        return grants.privileges(connection)


def _options_for(first: Connection, url: URL) -> dict[str, str]:
    """Returns the connection options that depend on what a first connection finds."""
    options = {}
    first.autocommit = True
    # A pooler makes up the process id. PgBouncer would leave our name to a client that has none.
    direct = rows(first, "SELECT pg_backend_pid()") == [(first.info.backend_pid,)]
    if direct and "application_name" not in url.query:
        options["application_name"] = _APPLICATION
    # Any other database converts its text to UTF-8, which has every character.
    encoding = str(url.query.get("client_encoding", "auto"))
    if _has_no_encoding(first) and encoding.upper() not in _UNDECIDED:
        options["client_encoding"] = encoding
    return options


def _has_no_encoding(connection: Connection) -> bool:
    return bool(connection.info.parameter_status("server_encoding") == "SQL_ASCII")


def _known_operator(run: re.Match[str]) -> str:
    """Replaces an operator that the parser does not know, such as <<= or <%, with &."""
    operator = run[0] if re.search(r"[~!@#%^&|?]", run[0]) else run[0].rstrip("+-")
    if len(operator) < 2 or operator[0] == "!" or operator in Postgres.Tokenizer.KEYWORDS:
        return run[0]
    return "&".ljust(len(operator)) + run[0][len(operator) :]
