"""Bounds on how much work we take in. Each process keeps its own count."""

import threading
import time
from collections import Counter, defaultdict
from typing import Literal

_REFUSALS_PER_MINUTE = 20


class _LastMinute:
    def __init__(self) -> None:
        self._times: dict[str, dict[str, float]] = defaultdict(dict)

    def of(self, user: str) -> dict[str, float]:
        """When each of their messages came, oldest first."""
        times, since = self._times[user], time.monotonic() - 60
        while times and times[oldest := next(iter(times))] < since:
            del times[oldest]
        return times


class Allowance:
    """Nobody has more messages waiting than they may send in a minute, so nobody fills us up."""

    def __init__(self, per_minute: int, max_queued: int) -> None:
        self.waiting: Counter[str] = Counter()  # by user; corrected from the store now and then
        self._per_minute = per_minute
        self._max_queued = max_queued
        self._taken, self._refused = _LastMinute(), _LastMinute()
        self._lock = threading.Lock()

    @property
    def full(self) -> bool:
        return self.waiting.total() >= self._max_queued

    def take(self, user: str, message: str) -> Literal["rate", "busy"] | None:
        """Why the message is refused, if it is. A second delivery fares as the first did."""
        with self._lock:
            taken = self._taken.of(user)
            if message in taken:
                return None
            told_no = message in self._refused.of(user)  # and so will be sent again
            if told_no or max(len(taken), self.waiting[user]) >= self._per_minute:
                return "rate"
            if self.full:
                return "busy"
            taken[message] = time.monotonic()
            self.waiting[user] += 1
        return None

    def take_refusal(self, user: str, message: str) -> bool:
        """Saying no is work too. After so many times, the person knows."""
        with self._lock:
            refused = self._refused.of(user)
            if len(refused) < _REFUSALS_PER_MINUTE:
                refused.setdefault(message, time.monotonic())
            return message in refused
