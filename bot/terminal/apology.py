"""What the operator is told of an unexpected error."""

from bot import logs
from bot.approvals.change import unexpected
from bot.i18n import _


def apology(error: Exception) -> str:
    words, file = unexpected(error), logs.file()
    return words + " " + _("The log is {file}").format(file=file) if file else words
