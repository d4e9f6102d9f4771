"""Counts what a change reads against its limits on size."""

from collections.abc import Sequence
from itertools import chain
from operator import itemgetter
from sys import getsizeof

from bot.database.config import Limits
from bot.database.dialects.interface.sizes import result_too_large, row_too_large
from bot.database.errors import TooLarge
from bot.database.frame import Values, estimate_bytes
from bot.i18n import _

_LARGE_ROW_BYTES = 10_000


class Budget:
    """Refuses rows as they arrive, once they take too many bytes or have too many values."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._bytes = self._cells = 0

    def charge(
        self, rows: Sequence[Values], copies: int = 1, unread: int = 0, slack: bool = False
    ) -> None:
        """Counts rows of which `copies` will be kept.

        With `unread`, each row leaves out that many columns and ends with their bytes. `slack` is
        for rows that a preview has already passed, and that may have grown a little since.
        """
        limits, size = self._limits, _bytes_of(rows)
        if unread:
            sizes = list(map(itemgetter(-1), rows))
            if max(sizes) > limits.change_row_bytes:
                raise row_too_large(limits.change_row_bytes)
            size += sum(sizes)
        self._bytes += copies * size
        self._cells += len(rows) * (len(rows[0]) + max(unread - 1, 0))
        if self._bytes > (limits.held_bytes if slack else limits.max_image_bytes):
            raise result_too_large(limits)
        if self._cells > limits.max_cells:
            raise TooLarge(
                _(
                    "The rows of this change hold more than {limit:,} values, the limit for one "
                    "change. Split it into batches, for example by ranges of the key."
                ).format(limit=limits.max_cells)
            )


def _bytes_of(rows: Sequence[Values]) -> int:
    """Returns the stored size, or the size in memory where one emoji makes a long text wider."""
    size = estimate_bytes(rows)
    if size < _LARGE_ROW_BYTES * len(rows):
        return size
    texts = (value for value in chain.from_iterable(rows) if type(value) is str)
    return max(size, sum(getsizeof(text) for text in texts if not text.isascii()))
