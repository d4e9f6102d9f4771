"""What `doctor` finds."""

from dataclasses import dataclass
from enum import Enum, auto


class Level(Enum):
    OK = auto()
    WARNING = auto()
    FAILURE = auto()


@dataclass(frozen=True)
class Finding:
    level: Level
    subject: str
    words: str  # for a warning or a failure, also what to do


def ok(subject: str, words: str) -> Finding:
    return Finding(Level.OK, subject, words)


def warning(subject: str, words: str) -> Finding:
    return Finding(Level.WARNING, subject, words)


def failure(subject: str, words: str) -> Finding:
    return Finding(Level.FAILURE, subject, words)
