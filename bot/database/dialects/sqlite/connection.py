"""A DB-API connection to SQLite whose work is done by `worker.py`, in another process."""

import marshal
import os
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, count
from typing import Any, Self

from bot.database.config import Limits
from bot.database.dialects.interface.sizes import result_too_large, row_too_large
from bot.database.dialects.sqlite import raw_text, worker
from bot.database.errors import TooLarge
from bot.database.frame import Values
from bot.i18n import _

_CLOSED = "Cannot operate on a closed database."  # SQLAlchemy reconnects after these words
_CLOSE_SECONDS = 5
# Has glibc return a large value's memory once it is freed, so that it no longer counts.
_MALLOC = {"MALLOC_MMAP_THRESHOLD_": "4000000", "MALLOC_ARENA_MAX": "1"}


class WorkerConnection:
    """Offers what the gate uses of `sqlite3.Connection`. Callbacks cannot answer SQLite."""

    isolation_level = None

    def __init__(self, location: str, limits: Limits) -> None:
        self.limits = limits
        self.deadline: float | None = None  # on the monotonic clock
        self.row_bytes = limits.change_row_bytes
        self.total_changes = 0
        self.locked_at: float | None = None  # when this transaction first returned a result
        self.numbers = count()  # of results
        self._callbacks: dict[str, Callable[..., object]] = {}
        self._yielded = False
        self._awaited: list[Any] | None = None  # takes the answer that the worker still owes
        self._process: Any = subprocess.Popen(
            [sys.executable, "-I", "-S", worker.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | _MALLOC,
            start_new_session=True,  # a terminal's Ctrl-C is for the bot
        )
        try:
            self.ask("open", location, limits.lock_timeout, self._memory)
        except sqlite3.Error:
            self.close()
            raise

    def cursor(self) -> "Cursor":
        return Cursor(self)

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> "Cursor":
        return self.cursor().execute(sql, parameters)

    def create_function(
        self, name: str, arguments: int, callback: Callable[..., object], **_options: object
    ) -> None:
        if name not in worker.FUNCTIONS:
            if name not in self._callbacks:
                self.ask("report_function", name, arguments)
            self._callbacks[name] = callback

    def set_authorizer(self, callback: Callable[..., object] | None) -> None:
        if callback:
            self._callbacks[worker.AUTHORIZER] = callback
        if self.is_open:
            self.ask("report_authorizer", bool(callback))

    def rollback(self) -> None:
        self.deadline = self.locked_at = None
        self.ask("rollback")

    def yield_lock(self) -> None:
        """Ends the connection at once, so that it fails as locked. Any thread may call it."""
        self._yielded = True
        self._process.kill()

    def close(self) -> None:
        self.locked_at = None
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                pipe.close()
        try:
            self._process.wait(_CLOSE_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    @property
    def is_open(self) -> bool:
        return not self._process.stdin.closed

    def ask(self, method: str, *arguments: object) -> Any:
        """Calls a method of the worker, and raises its errors here."""
        return self.begin_asking(method, *arguments)()

    def begin_asking(self, method: str, *arguments: object) -> Callable[[], Any]:
        """Sets the worker going, and returns a function that waits for its answer."""
        self._await_answer()
        seconds = None if self.deadline is None else self.deadline - time.monotonic()
        with self._using_pipes():
            request = method, arguments, seconds, self.row_bytes, self._memory
            worker.send(self._process.stdin, request)
        self._awaited = answer = list[Any]()

        def wait() -> Any:
            if not answer:
                self._await_answer()
            return self._opened(*answer)

        return wait

    def _await_answer(self) -> None:
        while self._awaited is not None:
            with self._using_pipes():
                message: Values = worker.receive(self._process.stdout)
                if message[0] == worker.CALL:
                    self._callbacks[message[1]](*message[2])
                else:
                    self._awaited += message
                    self._awaited = None

    @contextmanager
    def _using_pipes(self) -> Iterator[None]:
        if not self.is_open:
            raise self._why_ended()
        try:
            yield
        except (EOFError, OSError):
            self.close()
            raise self._why_ended() from None
        except BaseException:  # also Ctrl-C: the pipes are out of step from here on
            self._process.kill()
            self.close()
            raise

    def _opened(self, kind: int, *content: Any) -> Any:
        if kind == worker.ANSWER:
            answer, self.total_changes = content
            return answer
        if kind == worker.ERROR:
            raise _error(*content)
        raise row_too_large(self.row_bytes) if kind == worker.ROW_TOO_LARGE else self._no_memory()

    @property
    def _memory(self) -> int:
        """The worker's own needs, and room for the copies that are made of a row."""
        return 40_000_000 + 4 * self.row_bytes

    def _why_ended(self) -> Exception:
        if self.deadline is None:  # nobody has borrowed it, or it is being returned
            return _error("ProgrammingError", _CLOSED, sqlite3.SQLITE_IOERR)
        if self._process.returncode == worker.EXIT_NO_MEMORY:
            return self._no_memory()
        if self._yielded:
            return _error("OperationalError", "database is locked", sqlite3.SQLITE_BUSY)
        if time.monotonic() > self.deadline:
            return _error("OperationalError", "interrupted", sqlite3.SQLITE_INTERRUPT)
        return _error("ProgrammingError", _CLOSED, sqlite3.SQLITE_IOERR)

    def _no_memory(self) -> TooLarge:
        return TooLarge(
            _(
                "The statement needs more than {limit:,} bytes of memory, so it was stopped. "
                "Leave out its largest values."
            ).format(limit=self._memory)
        )


class Cursor:
    """A result that arrives in batches of bounded size."""

    def __init__(self, connection: WorkerConnection) -> None:
        self.description: Sequence[Values] | None = None
        self.rowcount = -1
        self.decode = raw_text.decode  # for text that is not valid UTF-8
        self._connection = connection
        self._more = False
        self._bytes = 0
        self.batches: Iterator[list[Values]] = iter(())

    def execute(self, sql: str, parameters: Sequence[object] = (), most: int = sys.maxsize) -> Self:
        """Runs a statement, of which at most `most` rows are read."""
        connection = self._connection
        self._number = next(connection.numbers)
        self.description, self.rowcount, first = connection.ask(
            "execute", self._number, sql, tuple(parameters), most
        )
        if self.description and connection.deadline and not connection.locked_at:
            connection.locked_at = time.monotonic()
        self.batches = self._batches(self._loaded(*first), most)
        return self

    def __iter__(self) -> Iterator[Values]:
        return chain.from_iterable(self.batches)

    def fetchone(self) -> Values | None:
        """Returns the first row, and discards the rest."""
        row = next(iter(self), None)
        self.close()
        return row

    def fetchall(self) -> list[Values]:
        rows = []
        for batch in self.batches:
            rows += batch
            if self._bytes > self._connection.limits.held_bytes:
                raise result_too_large(self._connection.limits)
        return rows

    def close(self) -> None:
        if self._more and self._connection.is_open:
            self._more = False
            self._connection.ask("close", self._number)

    def _batches(self, rows: list[Values], most: int) -> Iterator[list[Values]]:
        while rows:
            most -= len(rows)
            if not (self._more and most):
                yield rows
                return
            # The worker reads the next batch while the caller works on this one.
            following = self._connection.begin_asking("fetch", self._number, len(rows[0]), most)
            yield rows
            rows = self._loaded(*following())

    def _loaded(self, packed: list[bytes], has_raw_text: bool, more: bool) -> list[Values]:
        self._more = more
        self._bytes += sum(map(len, packed))
        rows = list(map(marshal.loads, packed))
        if has_raw_text:
            return [tuple(self.decode(*v) if type(v) is tuple else v for v in row) for row in rows]
        return rows


def _error(name: str, message: str, code: int) -> Exception:
    error: sqlite3.Error = getattr(sqlite3, name, sqlite3.DataError)(message)
    error.sqlite_errorcode = code
    return error
