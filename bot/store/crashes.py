"""Finds the job that keeps killing the process, without blaming those that ran beside it.

A job that was cut off twice is a suspect. Suspects run one at a time, each with a strike stored
beforehand. The strike is taken back if the job waits out an outage or the process stops in good
order, so only a death while it alone was at work counts.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy.exc import SQLAlchemyError

from bot.store.jobs import DECISIONS, JobQueue

SUSPECT_AFTER = 2  # interruptions
MAX_STRIKES = 2
MAX_INTERRUPTIONS = 50  # for a job that never gets to run alone

_RESTART_SECONDS = 1.0  # a younger job cannot have been cut off twice
# Seconds that a suspect waits to run alone. After that it runs anyway, without a strike.
_WAIT_SECONDS, _DECISION_WAIT_SECONDS = 60.0, 2.0


class KeepsCrashing(Exception):
    """The process has died too often while it ran this job."""


class Suspects:
    def __init__(self, queue: JobQueue) -> None:
        self._queue = queue
        self._stopping = False
        self._alone = threading.Lock()
        self._earlier_strikes: dict[str, int] = {}  # of the suspect that is running alone

    @contextmanager
    def alone(self, job: str, queue: str, strikes: int | None) -> Iterator[None]:
        """Runs the block as the job's work, and with one more strike if the job is a suspect."""
        wait = _DECISION_WAIT_SECONDS if queue == DECISIONS else _WAIT_SECONDS
        try:
            if strikes is not None and self._alone.acquire(timeout=wait):
                self._earlier_strikes[job] = strikes
                if not self._stopping:
                    self._queue.annotate(job, {"strikes": strikes + 1})
            yield
        finally:
            self.pardon(job)

    def pardon(self, job: str) -> None:
        """Takes back the strike of this run, if it has one, and lets the next suspect run."""
        if (strikes := self._earlier_strikes.pop(job, None)) is not None:
            self._alone.release()
            with suppress(SQLAlchemyError):  # the store may be what the job waits for
                self._queue.annotate(job, {"strikes": strikes})

    def stop(self) -> None:
        """Blames no job for the end of this process."""
        self._stopping = True
        for job in list(self._earlier_strikes):
            self.pardon(job)

    def strikes(self, job: str, stored_at: float) -> int | None:
        """Returns None for a job that is no suspect. Raises KeepsCrashing for one to give up."""
        if time.time() - stored_at < _RESTART_SECONDS:
            return None
        (record,) = self._queue.find(workflow_ids=[job])
        interruptions = record.recovery_attempts - 1  # DBOS counts the first run too
        strikes: int = (record.attributes or {}).get("strikes", 0)
        if strikes >= MAX_STRIKES or interruptions >= MAX_INTERRUPTIONS:
            raise KeepsCrashing
        return strikes if interruptions >= SUSPECT_AFTER else None
