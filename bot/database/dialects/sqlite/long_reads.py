"""Ends long reads that keep a writer waiting.

Outside WAL mode a reader's lock blocks every COMMIT, the application's and an approved change's.
"""

import sqlite3
import threading
import time
from contextlib import closing
from weakref import WeakSet

from bot.database.dialects.sqlite.connection import WorkerConnection

_LONG_SECONDS = 2.0  # well within the 5 s for which drivers commonly wait
_POLL_SECONDS = 0.2


class LongReads:
    """Watches one file's read connections, on a thread that lives while any of them is open."""

    def __init__(self, location: str, lock_timeout: float) -> None:
        self._location = location
        self._long_seconds = min(_LONG_SECONDS, lock_timeout / 2)
        self._readers: WeakSet[WorkerConnection] = WeakSet()
        self._watching = False
        self._lock = threading.Lock()

    def watch(self, reader: WorkerConnection) -> None:
        with self._lock:
            self._readers.add(reader)
            if not self._watching:
                self._watching = True
                threading.Thread(target=self._run, name="long-reads", daemon=True).start()

    def _run(self) -> None:
        while readers := self._open_readers():
            long_ago = time.monotonic() - self._long_seconds
            long = [each for each in readers if (each.locked_at or long_ago) < long_ago]
            if long and self._writer_waits():
                for reader in long:
                    reader.yield_lock()
            time.sleep(_POLL_SECONDS)

    def _open_readers(self) -> list[WorkerConnection]:
        with self._lock:
            readers = [reader for reader in self._readers if reader.is_open]
            self._watching = bool(readers)
            return readers

    def _writer_waits(self) -> bool:
        """A writer that waits to commit holds the PENDING lock, which turns new readers away."""
        try:
            with closing(sqlite3.connect(self._location, timeout=0, uri=True)) as probe:
                probe.execute("PRAGMA schema_version")
        except sqlite3.Error as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        return False
