"""Limits how many messages are taken in. Each process keeps its own count."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Literal

_REFUSALS_PER_MINUTE = 20
_RECOUNT_SECONDS = 1.0


class _LastMinute:
    def __init__(self) -> None:
        self._times: dict[str, dict[str, float]] = defaultdict(dict)

    def of(self, user: str) -> dict[str, float]:
        """When each of the user's messages came, oldest first."""
        times, since = self._times[user], time.monotonic() - 60
        while times and times[oldest := next(iter(times))] < since:
            del times[oldest]
        return times


class RateLimiter:
    """Limits each person's messages per minute, and the total that wait for an answer.

    It also caps each person's backlog at a minute's worth, so that nobody can fill the queue.
    """

    def __init__(
        self, per_minute: int, max_queued: int, count_waiting: Callable[[], Counter[str]]
    ) -> None:
        """`count_waiting` gives each user's unanswered messages, on all replicas."""
        self._per_minute = per_minute
        self._max_queued = max_queued
        self._count_waiting = count_waiting
        self._waiting: Counter[str] = Counter()  # as last counted, plus those taken since
        self._counted_at = float("-inf")
        self._taken, self._refused = _LastMinute(), _LastMinute()
        self._lock = threading.Lock()

    def take(self, user: str, message: str) -> Literal["rate", "busy"] | None:
        """Why the message is refused, if it is. A redelivery gets the same answer as the first."""
        with self._lock:
            taken = self._taken.of(user)
            if message in taken:
                return None
            # The sender of a refused message was told to send it again, so it must stay refused.
            if message in self._refused.of(user) or len(taken) >= self._per_minute:
                return "rate"
            self._recount_if_old()
            if self._waiting[user] >= self._per_minute:
                return "rate"
            if self._is_full():
                return "busy"
            taken[message] = time.monotonic()
            self._waiting[user] += 1
        return None

    def take_refusal(self, user: str, message: str) -> bool:
        """Whether to tell the user of this refusal. Such notices have a rate limit of their own."""
        with self._lock:
            refused = self._refused.of(user)
            if len(refused) < _REFUSALS_PER_MINUTE:
                refused.setdefault(message, time.monotonic())
            return message in refused

    def _is_full(self) -> bool:
        return self._waiting.total() >= self._max_queued

    def _recount_if_old(self) -> None:
        age = time.monotonic() - self._counted_at
        if age >= _RECOUNT_SECONDS * (1 if self._is_full() else 5):
            self._waiting, self._counted_at = self._count_waiting(), time.monotonic()
