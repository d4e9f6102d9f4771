"""Durable jobs, on DBOS. A job runs at least once, so whatever it does must be idempotent."""

import contextvars
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypeVar

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from bot import logs
from bot.store.engine import Backend, is_outage
from bot.store.heartbeat import Alone, Replica
from bot.store.sessions import PositionTaken

log = logging.getLogger(__name__)

_APP = "ordergate"
_SCHEMA = "ordergate_jobs"
# DBOS runs a job only on the version that stored it. Never change this.
_VERSION = "1"
_UNFINISHED = ["ENQUEUED", "PENDING"]

Handler = Callable[[str], None]
T = TypeVar("T")


class TryAgain(Exception):
    """Something that the job needs is away for now."""

    def __init__(self, seconds: float = 0, cause: str = "") -> None:
        super().__init__(cause)
        self.seconds = seconds
        self.cause = cause  # a code that is safe to log


class JobLost(BaseException):
    """Another replica has taken this job over. Not an Exception, so that nothing swallows it."""


@dataclass(frozen=True)
class Job:
    queue: str
    lane: str  # jobs of one lane run one at a time, in order
    id: str  # stored once; ids that begin with a time keep their order within one second
    kind: str
    payload: str
    owner: str = ""  # who is waiting for it, where that counts against a limit


@dataclass
class _Run:
    job: str
    owned_at: float


_run: contextvars.ContextVar[_Run] = contextvars.ContextVar("run")


class Jobs:
    """A process can start this only once."""

    def __init__(self, backend: Backend, queues: tuple[str, ...], workers: int) -> None:
        self._presence = Replica(backend) if backend.shared else Alone(backend)
        self._backend = backend
        self._queues = queues
        self._workers = workers
        self._handlers: Mapping[str, Handler] = {}
        self._running: dict[str, _Run] = {}
        self._finishing = threading.local()
        self._serializer = DBOSPortableJSONSerializer()

    def start(self, handlers: Mapping[str, Handler]) -> None:
        self._handlers = handlers
        self._launch()
        for queue in self._queues:
            DBOS.register_queue(
                queue,
                partition_concurrency=1,
                worker_concurrency=self._workers,
                # Our own jobs wake the queue at once; the poll finds those of other replicas.
                polling_interval_sec=0.25 if self._backend.shared else 1.0,
                on_conflict="always_update",
            )

    def add(self, job: Job) -> None:
        """Stores it, unless its id is known. Raises at once if the store is away."""
        options: EnqueueOptions = {
            "workflow_name": "job",
            "queue_name": job.queue,
            "queue_partition_key": job.lane,
            "workflow_id": job.id,
            "app_version": _VERSION,
            "authenticated_user": job.owner,
        }
        with self._backend.writing(urgent=True) as connection:
            self._client.enqueue_in_transaction(
                connection, options, job.queue, job.kind, job.payload
            )
        DBOS.wake_queue(job.queue)

    def current(self) -> str:
        return _run.get().job

    def known(self, job: str) -> bool:
        return bool(self._list(workflow_ids=[job]))

    def any_unfinished(self, jobs: tuple[str, ...]) -> bool:
        return bool(jobs and self._list(workflow_ids=list(jobs), status=_UNFINISHED))

    def unfinished(self) -> Counter[tuple[str, str]]:
        """By queue and owner."""
        jobs = self._list(status=_UNFINISHED, queues_only=True)
        return Counter((job.queue_name, job.authenticated_user or "") for job in jobs)

    def check_still_ours(self) -> None:
        """Call before acting on the world: a paused replica may have lost the job meanwhile."""
        run = _run.get()
        if self._running.get(run.job) is not run:
            raise JobLost
        if self._presence.unbroken_since(run.owned_at):
            return
        self._presence.beat()
        asked_at = time.monotonic()
        if not self._list(workflow_ids=[run.job], status="PENDING", executor_id=self._presence.id):
            raise JobLost
        run.owned_at = asked_at

    def insist(self, action: Callable[[], T]) -> T:
        """Tries until it gets through, for as long as the job is ours."""
        pause = 0.05
        while True:
            try:
                self.check_still_ours()
                return action()
            except Exception as error:
                if not passes(error):
                    raise
                if pause == 0.8:
                    cause = getattr(error, "cause", None) or type(error).__name__
                    log.warning("Job %s is waiting after %s", self.current(), cause)
                time.sleep(max(pause, getattr(error, "seconds", 0)))
            pause = min(pause * 2, 2.0)

    def keep_alive(self) -> None:
        """Call every second: renews our heartbeat and takes over the jobs of dead replicas."""
        if self._presence.beat() is None:
            return
        owners = {job.executor_id for job in self._list(status="PENDING")}
        # Judged by heartbeats read after the owners, lest a replica that just began seem dead.
        live = self._presence.beat() if owners - {self._presence.id} else None
        if live and (dead := sorted(owners - live)):
            log.warning("Taking over the jobs of %d silent replicas", len(dead))
            DBOS.recover_workflows(dead)

    def prune(self, finished_before: float) -> None:
        before = datetime.fromtimestamp(finished_before, UTC).isoformat()
        while old := self._list(completed_before=before, limit=500):
            self._client.delete_workflows([job.workflow_id for job in old])

    def stop(self, patience: float) -> bool:
        """Lets running jobs finish. False if some are left for the next process."""
        deadline = time.monotonic() + patience
        quiet_polls = 0
        while quiet_polls < 4 and time.monotonic() < deadline:
            time.sleep(0.05)
            quiet_polls = 0 if self._running else quiet_polls + 1
        try:
            self._list(limit=1)  # without the store, DBOS cannot stop
            DBOS.destroy()
            if not self._running:
                self._presence.leave()
        except sa.exc.SQLAlchemyError:
            return False
        return not self._running

    def _launch(self) -> None:
        # Left to see an outage, DBOS backs off for up to a minute, and a lane would wait as long.
        engine = self._backend.patient_engine()
        DBOS(
            config={
                "name": _APP,
                "application_version": _VERSION,
                "executor_id": self._presence.id,
                "system_database_url": engine.url.render_as_string(hide_password=True),
                "system_database_engine": engine,
                "dbos_system_schema": _SCHEMA,
                "serializer": self._serializer,
                "use_listen_notify": False,
                "log_level": "WARNING",
            }
        )

        @DBOS.workflow(name="job")
        def job(queue: str, kind: str, payload: str) -> None:
            # A context of its own: to DBOS, the whole job is one step with nothing to replay.
            contextvars.Context().run(self._work, str(DBOS.workflow_id), kind, payload)
            self._finishing.queue = queue

        self._client = DBOSClient(
            system_database_engine=self._backend.engine,
            dbos_system_schema=_SCHEMA,
            serializer=self._serializer,
            application_name=_APP,
            retry_connection_errors=False,
            lazy=True,
        )
        sa.event.listen(engine, "checkin", self._wake_for_next)
        DBOS.launch()

    def _wake_for_next(self, *_connection: object) -> None:
        """A lane is free once DBOS has recorded a job's end, which is its thread's next query."""
        if queue := self._finishing.__dict__.pop("queue", None):
            DBOS.wake_queue(queue)

    def _work(self, job: str, kind: str, payload: str) -> None:
        # It became ours a moment ago, and a pause may have fallen into that moment.
        run = self._running[job] = _Run(job, owned_at=time.monotonic() - 2)
        _run.set(run)
        try:
            self.insist(lambda: self._handlers[kind](payload))
        except JobLost:
            log.warning("Job %s went to another replica", job)
        except Exception as error:
            logs.report(error)
        finally:
            if self._running.get(job) is run:
                del self._running[job]

    def _list(self, **filters: Any) -> list[Any]:
        return self._client.list_workflows(load_input=False, load_output=False, **filters)


def passes(error: Exception) -> bool:
    """Whether a job that met this error should simply run again."""
    return isinstance(error, TryAgain | PositionTaken) or is_outage(error)
