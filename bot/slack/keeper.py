"""Once a second: the heartbeat, and a job for whatever has fallen due."""

import itertools
import logging
import threading
import time
from collections import Counter

from bot import logs, metrics
from bot.approvals.service import Desk
from bot.slack.config import SlackConfig
from bot.slack.handlers import tasks
from bot.slack.inbound.rate_limit import Allowance
from bot.store.engine import is_outage
from bot.store.jobs import Jobs
from bot.store.store import Store

log = logging.getLogger(__name__)


class Keeper:
    def __init__(
        self, config: SlackConfig, store: Store, desk: Desk, jobs: Jobs, allowance: Allowance
    ) -> None:
        self._config = config
        self._store = store
        self._desk = desk
        self._jobs = jobs
        self._allowance = allowance
        shortest = min(config.keep_jobs, config.keep_sessions, desk.clock.keep_images)
        self._tidy_every = min(max(shortest.total_seconds(), 1), 3600)
        self._tidied = 0.0
        self._stored: set[tuple[int, str]] = set()

    def run(self, stopped: threading.Event) -> None:
        for second in itertools.count():
            try:
                self._jobs.keep_alive()
                self._store_what_is_due()
                if second % 5 == 0 or self._allowance.full:
                    self._count_queues()
            except Exception as error:
                if is_outage(error):
                    log.warning("The store cannot be reached")
                else:
                    logs.report(error)
            if stopped.wait(1):
                return

    def tidy(self, _task: tasks.Tidy) -> None:
        now = time.time()
        sessions_before = now - self._config.keep_sessions.total_seconds()
        self._store.sessions.prune(sessions_before)
        self._desk.clock.prune()
        self._store.posts.prune(sessions_before)
        self._jobs.prune(now - self._config.keep_jobs.total_seconds())

    def _store_what_is_due(self) -> None:
        # Every replica does this, and the ids make it one job. What stays due gets another.
        round_ = int(time.time() // 30)
        due = {(change, f"{at:.6f}:{change}:due:{round_}") for change, at in self._desk.clock.due()}
        for change, id in due - self._stored:
            self._jobs.add(tasks.job(tasks.Advance(change), lane=change, id=id))
        self._stored = due
        period = time.time() // self._tidy_every * self._tidy_every
        if period > self._tidied:
            self._jobs.add(tasks.job(tasks.Tidy(), lane="tidy", id=f"{period:.6f}:tidy"))
            self._tidied = period

    def _count_queues(self) -> None:
        unfinished = self._jobs.unfinished().items()
        self._allowance.waiting = Counter({owner: n for (_queue, owner), n in unfinished if owner})
        for queue in tasks.QUEUES:
            depth = sum(count for (name, _owner), count in unfinished if name == queue)
            metrics.QUEUE_DEPTH.labels(queue).set(depth)
