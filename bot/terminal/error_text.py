"""What the operator is told of an unexpected error."""

from bot import logs
from bot.approvals.wording import unexpected
from bot.i18n import _


def error_text(error: Exception) -> str:
    words, file = unexpected(error), logs.file()
    return words + " " + _("The log is {file}").format(file=file) if file else words
