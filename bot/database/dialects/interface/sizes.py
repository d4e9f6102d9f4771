"""The refusals of rows and results that are too large to hold."""

from bot.database.config import Limits
from bot.database.errors import TooLarge
from bot.i18n import _


def row_too_large(limit: int) -> TooLarge:
    return TooLarge(
        _(
            "A row is too large: it takes more than {limit:,} bytes, the limit for one row. "
            "To read it, select fewer columns or a part of each long value."
        ).format(limit=limit)
    )


def result_too_large(limits: Limits) -> TooLarge:
    return TooLarge(
        _(
            "The rows of this change take more than {limit:,} bytes, the limit for one "
            "change. Split it into batches, for example by ranges of the key."
        ).format(limit=limits.max_image_bytes)
    )
