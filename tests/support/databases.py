"""Throwaway databases on real servers, for tests, benchmarks and the soak.

with Servers() as servers, servers.fresh("postgresql") as database:
    database.load_shop()

`ORDERGATE_TEST_POSTGRESQL_BIN` and `ORDERGATE_TEST_MYSQL_BIN` each name a folder of server programs
to use in place of the installed ones.
"""

import getpass
import itertools
import os
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from sqlalchemy import make_url

from tests.support.ports import Port

CASES = Path(__file__).parent.parent / "cases"
MSSQL_URL = os.environ.get("ORDERGATE_TEST_MSSQL_URL")
ENGINES = ("sqlite", "postgresql", "mysql", *(["mssql"] if MSSQL_URL else []))

_TABLES = {
    "sqlite": "SELECT NULL, name FROM sqlite_master WHERE type = 'table'"
    " AND name NOT LIKE 'sqlite%'",
    "postgresql": "SELECT nullif(schemaname, 'public'), tablename FROM pg_tables"
    " WHERE schemaname NOT IN ('pg_catalog', 'information_schema')",
    "mysql": "SELECT NULL, table_name FROM information_schema.tables"
    " WHERE table_schema = database() AND table_type = 'BASE TABLE'",
    "mssql": "SELECT nullif(schema_name(schema_id), 'dbo'), name FROM sys.tables",
}


class NotInstalled(Exception):
    """The server's programs are not on this machine."""


class Database:
    def __init__(self, engine, url):
        self.engine = engine
        self.url = url
        self._open = ExitStack()
        self._own = None

    def connect(self):
        """A new driver connection in autocommit mode, which the caller closes."""
        return connect(self.engine, self.url)

    def run(self, *statements):
        for sql in statements:
            self.rows(sql)

    def cursor(self):
        """A cursor on the connection that `run` and `rows` use."""
        if self._own is None:
            self._own = self._open.enter_context(closing(self.connect()))
        return self._own.cursor()

    def rows(self, sql):
        with closing(self.cursor()) as cursor:
            cursor.execute(sql)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else []

    def snapshot(self):
        """Every table's rows, in a fixed order."""
        mark = "`" if self.engine == "mysql" else '"'
        tables = {}
        for schema, name in self.rows(_TABLES[self.engine]):
            parts = [schema, name] if schema else [name]
            quoted = ".".join(mark + part.replace(mark, mark * 2) + mark for part in parts)
            tables[".".join(parts)] = sorted(self.rows(f"SELECT * FROM {quoted}"), key=repr)
        return tables

    def load_shop(self):
        for name in (f"shop.{self.engine}.sql", "shop.rows.sql"):
            script = (CASES / name).read_text(encoding="utf-8")
            self.run(*filter(None, script.splitlines()))

    def add_trigger(self, when, table, body):
        """A row trigger of one statement. `when` is, for example, "AFTER INSERT"."""
        name = f"{table}_{when.lower().replace(' ', '_')}"
        action = f"BEGIN {body}; END"
        if self.engine == "postgresql":
            code = f"$$ BEGIN {body}; RETURN coalesce(NEW, OLD); END $$"
            self.run(f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS {code}")
            action = f"EXECUTE FUNCTION {name}()"
        self.run(f"CREATE TRIGGER {name} {when} ON {table} FOR EACH ROW {action}")

    def gate(self, **options):
        """A gate on this database, closed with it."""
        from tests.support.vetting import VettingGate

        return self._open.enter_context(closing(VettingGate(self.url, **options)))

    def close(self):
        with suppress(Exception):  # a test may have had the server end these connections
            self._open.close()
        self._own = None


def connect(engine, url):
    url = make_url(url)
    if engine == "sqlite":
        connection = sqlite3.connect(url.database, isolation_level=None, check_same_thread=False)
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = OFF")
        return connection
    login = {"host": url.host, "port": url.port, "user": url.username, "autocommit": True}
    if engine == "postgresql":
        import psycopg

        return psycopg.connect(**login, password=url.password, dbname=url.database)
    if engine == "mysql":
        import pymysql

        return pymysql.connect(
            **login, password=url.password or "", database=url.database, ssl_disabled=True
        )
    import pymssql

    login["port"] = str(url.port or 1433)
    return pymssql.connect(**login, password=url.password, database=url.database)


class Server:
    """A server process of our own. `stop` and `start` make an outage."""

    engine = account = url_pattern = ""
    stop_signal, kill_signal = signal.SIGTERM, signal.SIGKILL

    def __init__(self, durable=False):
        self.durable = durable
        self.folder = Path(tempfile.mkdtemp(prefix=f"ordergate-{self.engine}-"))
        self._port = Port()
        self.port = self._port.number
        self.url = self.url_pattern.format(port=self.port)
        self.process = None
        self.admin = Database(self.engine, self.url)  # stays connected, since a login is slow
        # Neither server will run as root.
        self.user = self.account if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)

    def install(self):
        if self._spawn(self.install_command()).wait():
            raise RuntimeError((self.folder / "log").read_text())

    def start(self):
        self.process = self._spawn(self.start_command())
        deadline = time.monotonic() + 90
        while True:
            try:
                return connect(self.engine, self.url).close()
            except Exception:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError((self.folder / "log").read_text()) from None
                time.sleep(0.05)

    def stop(self):
        self._end(self.stop_signal)

    def close(self):
        self._end(self.kill_signal)
        self._port.close()
        shutil.rmtree(self.folder)

    def _end(self, how):
        self.admin.close()
        if self.process:
            self.process.send_signal(how)
            self.process.wait()

    def _spawn(self, command):
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(
                command, user=self.user, cwd=self.folder, stdout=log, stderr=log
            )


class PostgreSQL(Server):
    engine, account = "postgresql", "postgres"
    url_pattern = "postgresql+psycopg://postgres@127.0.0.1:{port}/postgres"
    stop_signal, kill_signal = signal.SIGINT, signal.SIGQUIT

    def install_command(self):
        options = "-D data -U postgres -A trust -E UTF8 --locale=C --no-sync"
        return [server_program("initdb"), *options.split()]

    def start_command(self):
        options = f"-D data -h 127.0.0.1 -p {self.port} -k {self.folder} -N 300"
        if not self.durable:
            options += " -c fsync=off -c full_page_writes=off -c autovacuum=off"
            options += " -c shared_buffers=32MB"  # each DROP DATABASE goes through them all
        return [server_program("postgres"), *options.split()]


class MySQL(Server):
    engine, account = "mysql", "mysql"
    url_pattern = "mysql+pymysql://root@127.0.0.1:{port}/mysql"
    program = "mysqld"
    # Without TLS, so that a relay can read the traffic.
    options = "--mysqlx=OFF --tls-version= --log-bin-trust-function-creators"
    storage = "--innodb-redo-log-capacity=32M"
    without_sync = "--sync-binlog=0"

    def install_command(self):
        return [self._program(self.program), *self._storage(), "--initialize-insecure"]

    def start_command(self):
        options = (
            f"--bind-address=127.0.0.1 --port={self.port} --socket={self.folder}/socket"
            f" --character-set-server=utf8mb4 --max-connections=300 {self.options}"
        )
        return [self._program(self.program), *self._storage(), *options.split()]

    def _program(self, name):
        return server_program(name, self.engine)

    def _storage(self):
        options = (
            f"--no-defaults --datadir={self.folder}/data --tmpdir={self.folder}"
            f" --user={self.user or getpass.getuser()} {self.storage}"
        )
        if not self.durable:
            options += (
                " --innodb-flush-log-at-trx-commit=2 --innodb-flush-method=nosync"
                f" --innodb-doublewrite=0 --innodb-file-per-table=0 {self.without_sync}"
            )
        return options.split()


class MariaDB(MySQL):
    program = "mariadbd"
    options = "--skip-name-resolve"
    storage = "--innodb-log-file-size=32M"
    without_sync = "--debug-no-sync --skip-sync-frm"

    def install_command(self):
        options = "--auth-root-authentication-method=normal --skip-test-db"
        return [self._program("mariadb-install-db"), *self._storage(), *options.split()]


def _server_kind(engine):
    """The `mysql` engine is MariaDB, unless the folder named for it lacks MariaDB's server."""
    if engine == "postgresql":
        return PostgreSQL
    folder = _named_folder(engine)
    return MySQL if folder and not shutil.which(MariaDB.program, path=folder) else MariaDB


def names_of(engine):
    """The names by which a test can ask for an engine: its own, and that of its server."""
    if engine != "mysql":
        return {engine}
    return {engine, "mariadb" if _server_kind(engine) is MariaDB else "mysql-itself"}


class Servers(ExitStack):
    """Starts each server when it is first needed. `durable` keeps fsync on."""

    def __init__(self, durable=False):
        super().__init__()
        self._durable = durable
        self._running = {}
        self._numbers = itertools.count(1)
        self._mssql = self.enter_context(closing(Database("mssql", MSSQL_URL)))

    def server(self, engine):
        if engine not in self._running:
            server = _server_kind(engine)(self._durable)
            self.callback(server.close)
            server.install()
            server.start()
            if engine == "postgresql":  # a login leaves a catalog cache, which each copy inherits
                connect(engine, make_url(server.url).set(database="template1")).close()
            self._running[engine] = server
        return self._running[engine]

    @contextmanager
    def fresh(self, engine):
        """An empty database, dropped afterwards."""
        place = _sqlite_file() if engine == "sqlite" else self._server_database(engine)
        with place as url, closing(Database(engine, url)) as database:
            database.run("SELECT 1")
            yield database

    @contextmanager
    def _server_database(self, engine):
        admin = self._mssql if engine == "mssql" else self.server(engine).admin
        name = f"shop_{os.getpid()}_{next(self._numbers)}"
        _create(admin, name)
        try:
            yield make_url(admin.url).set(database=name).render_as_string(hide_password=False)
        finally:
            _drop(admin, name)


def _create(admin, name):
    options = ""
    if admin.engine == "mssql":
        options = "COLLATE Latin1_General_100_CI_AS_SC_UTF8"
    if admin.engine == "postgresql" and admin.cursor().connection.info.server_version >= 150_000:
        options = "STRATEGY FILE_COPY"  # which writes no WAL for the template's pages
    admin.run(f"CREATE DATABASE {name} {options}")


def _drop(admin, name):
    if admin.engine == "mysql":
        sessions = f"SELECT id FROM information_schema.processlist WHERE db = '{name}'"
        for (session,) in admin.rows(sessions):
            with suppress(Exception):  # it may have just ended
                admin.run(f"KILL {session}")
        admin.run("SET foreign_key_checks = 0")
    if admin.engine == "mssql":
        admin.run(f"ALTER DATABASE {name} SET SINGLE_USER WITH ROLLBACK IMMEDIATE")
    admin.run(f"DROP DATABASE {name}" + (" (FORCE)" if admin.engine == "postgresql" else ""))


@contextmanager
def _sqlite_file():
    with tempfile.TemporaryDirectory(prefix="ordergate-sqlite-") as folder:
        yield f"sqlite:///{folder}/shop.db"


def _named_folder(engine):
    folder = os.environ.get(f"ORDERGATE_TEST_{engine.upper()}_BIN")
    return folder and Path(folder).resolve()


def server_program(name, engine="postgresql"):
    """The path of one of an engine's programs. A folder named for the engine must hold it."""
    if folder := _named_folder(engine):
        return str(folder / name)
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    found = shutil.which(name, path=os.pathsep.join([*debian, os.environ["PATH"], "/usr/sbin"]))
    if not found:
        raise NotInstalled(f"{name} is not installed")
    return found
