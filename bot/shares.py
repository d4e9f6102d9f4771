"""Divides a number of places among people, so that nobody can take them all."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

_KEPT_FOR_OTHERS = 8


class NoShare(Exception):
    """No place came free in time."""


class Shares:
    """Lends up to `total` places and `each` to a person. The last few go to those with none."""

    def __init__(self, total: int, each: int) -> None:
        self._total = total
        self._each = each
        self._open_to_all = total - min(_KEPT_FOR_OTHERS, total // 2)
        self._held: Counter[str] = Counter()
        self._changed = threading.Condition()

    @contextmanager
    def hold(self, person: str, timeout: float | None = None) -> Iterator[None]:
        with self._changed:
            if not self._changed.wait_for(lambda: self._has_room(person), timeout):
                raise NoShare
            self._held[person] += 1
        try:
            yield
        finally:
            with self._changed:
                self._held[person] -= 1
                if not self._held[person]:
                    del self._held[person]
                self._changed.notify_all()

    def _has_room(self, person: str) -> bool:
        own = self._held[person]
        return own < self._each and self._held.total() < (self._open_to_all if own else self._total)
