"""How a button or a form names its change: `<number>:<token>`. Release 0.1.0 gave no token."""

from typing import NamedTuple

from bot.approvals.change import Change
from bot.approvals.tokens import token_of


class Reference(NamedTuple):
    number: int
    token: str  # empty on a message of release 0.1.0

    @classmethod
    def parse(cls, value: str) -> "Reference":
        number, _colon, token = value.partition(":")
        return cls(int(number), token)

    def __str__(self) -> str:
        return f"{self.number}:{self.token}"


def reference_to(change: Change) -> str:
    return str(Reference(change.id, token_of(change)))
