"""Which `serve` processes are alive. One holds a SQLite store alone; replicas keep a heartbeat."""

import sqlite3
import time
import uuid
from pathlib import Path

import sqlalchemy as sa

from bot.store.engine import SCHEMA, Backend
from bot.store.tables import replicas

DEAD_AFTER = 8.0  # seconds without a heartbeat
_SURE_FOR = DEAD_AFTER / 2
# Seconds that other replicas get to renew their heartbeats after an outage of the store.
_GRACE = 3.0

_STORE_CLOCK = sa.cast(sa.func.extract("epoch", sa.func.clock_timestamp()), sa.Double)


class AlreadyServing(Exception):
    """Another process serves from this SQLite store."""


class SoleProcess:
    id = "alone"  # the same after a restart, which is how its jobs are found again

    def __init__(self, backend: Backend) -> None:
        # A second database as the lock: it works on every system, and dies with the process.
        path = Path(f"{Path(backend.engine.url.database or '').resolve()}.lock")
        path.touch(mode=0o600)
        self._lock = sqlite3.connect(path, timeout=1, check_same_thread=False)
        try:
            self._lock.execute("PRAGMA journal_mode = OFF")
            self._lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            raise AlreadyServing from error

    def beat(self) -> set[str] | None:
        return None

    def alive_since(self, moment: float) -> bool:
        return True

    def leave(self) -> None:
        self._lock.close()


class Replica:
    def __init__(self, backend: Backend) -> None:
        self.id = uuid.uuid4().hex
        self._backend = backend
        self._last_beat = self._steady_since = float("-inf")
        self.beat()

    def beat(self) -> set[str] | None:
        """Renews our heartbeat. Gives the live replicas, or None while it is too soon to judge."""
        began = time.monotonic()
        insert = self._backend.insert(replicas).values(id=self.id, beat_at=_STORE_CLOCK)
        renew = insert.on_conflict_do_update(index_elements=["id"], set_={"beat_at": _STORE_CLOCK})
        alive = sa.select(replicas.c.id).where(replicas.c.beat_at > _STORE_CLOCK - DEAD_AFTER)
        with self._backend.engine.connect() as connection:
            connection.execution_options(
                isolation_level="AUTOCOMMIT", schema_translate_map={None: SCHEMA}
            ).execute(renew)
            live = set(connection.scalars(alive))
        if time.monotonic() - self._last_beat > _SURE_FOR:
            self._steady_since = time.monotonic()
        self._last_beat = began
        return live if began - self._steady_since >= _GRACE else None

    def alive_since(self, moment: float) -> bool:
        """Whether our heartbeat has been unbroken since `moment`, so no replica took our jobs."""
        return self._steady_since <= moment and time.monotonic() - self._last_beat < _SURE_FOR

    def leave(self) -> None:
        long_dead = replicas.c.beat_at < _STORE_CLOCK - 3600
        with self._backend.writing() as connection:
            connection.execute(replicas.delete().where((replicas.c.id == self.id) | long_dead))
