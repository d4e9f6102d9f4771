"""Parses the operator's answer to an approval prompt. Only a plain yes approves."""

import unicodedata
from enum import Enum, auto


class Choice(Enum):
    APPROVE = auto()
    REJECT = auto()
    EDIT = auto()
    REHEARSE = auto()
    WITHDRAW = auto()
    DOWNLOAD = auto()
    LATER = auto()
    EXIT = auto()
    UNCLEAR = auto()


_WORDS = {
    Choice.APPROVE: ("y", "yes", "是"),
    Choice.REJECT: ("n", "no", "否"),
    Choice.EDIT: ("e", "edit"),
    Choice.REHEARSE: ("rehearse",),
    Choice.WITHDRAW: ("w", "withdraw"),
    Choice.DOWNLOAD: ("d", "download"),
    Choice.LATER: ("l", "later"),
    Choice.EXIT: ("exit", "quit"),
}


def understand(line: str | None) -> Choice:
    if line is None:
        return Choice.EXIT
    # A Chinese input method types ｙ for y.
    word = unicodedata.normalize("NFKC", line).strip().lower()
    return next((answer for answer, words in _WORDS.items() if word in words), Choice.UNCLEAR)
