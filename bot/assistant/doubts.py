"""Finds what a call of the model's rests on that nobody asked for.

These checks read words, so they only spare people a wrong card. The approval is the guard.
"""

import re
from calendar import month_abbr, month_name
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from bot.assistant.briefing import Briefing
from bot.assistant.history import Turn
from bot.assistant.models.messages import Call
from bot.assistant.tools import definitions, results, runbook_tools

_LITERAL = re.compile(r"'((?:[^']|'')*)'")
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:T[\d:+]+)?")
_MONTHS = "|".join((*month_name[1:], *month_abbr[1:], "sept"))
_TIME = re.compile(rf"(?i)\b(?:20\d\d|\w*day|week|month|year|(?:{_MONTHS})\b)|[年月週周天日]")
_NUMBER = re.compile(r"(?<![A-Za-z_\d.])\d+(?:\.\d+)?")
_FACTOR = re.compile(r"[*/]\s*[\d.]+")  # worked out, as from "10% off"
_KEY = re.compile(r"""(?:\b(?i:id)|_(?i:id)|[a-z]Id)["`\]]?\s*=\s*(\d+)\b""")
_PLACEHOLDER = re.compile(r"[=(,]\s*(\?|<\w[\w ]*>|:\w+)")
_WHERE = re.compile(r"(?i)\bWHERE\b")
_SPELLED = (
    "one|一 two|both|二|兩|两 three|三 four|四 five|五 six|六 seven|七 eight|八 nine|九 ten|十"
    " eleven twelve|dozen"
)
_NUMBER_WORDS = [re.compile(rf"(?i)(?<![a-z])(?:{w})(?![a-z下])") for w in _SPELLED.split()]
_DELETED = re.compile(r"""(?i)\s*DELETE\s+FROM\s+(?:\S+\.)?["`\[]?(\w+)""")
_CANCEL = re.compile(r"(?i)cancel|取消")
_SETS_CANCELLED = re.compile(r"(?is)\bSET\b.*?=\s*N?'[^']*(?:cancel|取消)")
_NOT_TO_CANCEL = re.compile(r"(?i)(?:not|n['’]t|never)\s+(?:\w+\s+){0,2}cancel|[不別别]\w?取消")
_ASKS_TO_CANCEL = re.compile(r"(?i)\bcancel\b|(?<![已被])取消(?!的)")
_ASKS_TO_DELETE = re.compile(
    r"(?i)\b(?:delet|remov|eras|purg|drop|wip|rid\b|tak(?:e|ing)\b.{0,80}?\b(?:off|out)\b)"
    r"|[刪删]|[移清]除|[拿去]掉"
)

WHOLE_JOB = "execute_transaction, with one statement for each thing that was asked"


@dataclass(frozen=True)
class Doubt:
    advice: str  # for the model
    sure: bool = False  # False: a capable model may have had a reason, as for a computed value


class Doubts:
    def __init__(self, turns: Sequence[Turn], briefing: Briefing) -> None:
        self._turns, self._turn, self._briefing = turns, turns[-1], briefing

    def about(self, calls: Sequence[Call], only_sure: bool = False) -> str | None:
        """Returns advice for the model. Calls are judged together, since each may do a part."""
        writes = [sql for call in calls for sql in definitions.writes_in(call)]
        found = [self._withdrawing(calls), None if only_sure else self._guessing(calls)]
        found += [self._not_cancelling(writes), self._deleting(writes)]
        return next((each.advice for each in found if each and (each.sure or not only_sure)), None)

    def _withdrawing(self, calls: Sequence[Call]) -> Doubt | None:
        """A change's number must come from a result of the thread, or from its last message."""
        for call in calls:
            if isinstance(asked := definitions.arguments_of(call), definitions.Withdraw):
                told = re.compile(rf'change":{asked.change}\b')
                named = asked.change in _numbers(self._turn.input.text)
                if not (named or any(map(told.search, self._supplied))):
                    advice = f"There is no proposal {asked.change} here, so use another tool."
                    return Doubt(advice, sure=True)
        return None

    def _not_cancelling(self, writes: Sequence[str]) -> Doubt | None:
        asked = _NOT_TO_CANCEL.sub("", self._turn.input.text) if self._turn.input.quote else ""
        if not (writes and _ASKS_TO_CANCEL.search(asked)) or _ASKS_TO_DELETE.search(asked):
            return None
        deleted = [found[1].lower() for sql in writes if (found := _DELETED.match(sql))]
        cancels = self._turn.changes or any(map(_SETS_CANCELLED.search, writes))
        for (table, column), values in self._briefing.statuses.items():
            sure = table.rpartition(".")[2].lower() in deleted
            if (value := next(filter(_CANCEL.search, values), None)) and (sure or not cancels):
                how = f"UPDATE {table} SET {column} = '{value}', with a WHERE for just those rows"
                return Doubt(f"To cancel, use {how}. Delete nothing. Now call {WHOLE_JOB}.", sure)
        return None

    def _deleting(self, writes: Sequence[str]) -> Doubt | None:
        asked = (turn.input.text for turn in self._turns)
        if any(map(_DELETED.match, writes)) and not any(map(_ASKS_TO_DELETE.search, asked)):
            return Doubt(
                "Nobody asked to delete. UPDATE changes a row, and INSERT records something new."
                " If you are not sure what is meant, ask."
            )
        return None

    def _guessing(self, calls: Sequence[Call]) -> Doubt | None:
        if guess := next((each for call in calls for each in self._guesses(call)), None):
            return Doubt(
                f"Nobody gave the value {guess[:40]}. Use only the request's own names and numbers."
                " If it lacks one, call no tool and ask for it."
            )
        return None

    def _guesses(self, call: Call) -> Iterator[str]:
        """Yields the unsupplied values of a write, and the unsupplied keys of a read."""
        for sql in definitions.writes_in(call):
            yield from _PLACEHOLDER.findall(_without_texts(sql))
            yield from self._unsupplied(_NUMBER.findall(_FACTOR.sub("", _without_texts(sql))))
            yield from self._unsupplied_texts(sql)
        arguments = definitions.arguments_of(call)
        if isinstance(arguments, definitions.Select):
            query = _without_texts(arguments.sql)
            yield from (*_PLACEHOLDER.findall(query), *self._unsupplied(_KEY.findall(query)))
        elif isinstance(arguments, definitions.OrderStatus) or call.name.startswith(
            runbook_tools.PREFIX
        ):
            values = runbook_tools.values_in(call).values()
            yield from self._unsupplied(filter(_NUMBER.fullmatch, values))

    def _unsupplied(self, numbers: Iterable[str]) -> Iterator[str]:
        return (number for number in numbers if Decimal(number) not in self._numbers)

    def _unsupplied_texts(self, sql: str) -> Iterator[str]:
        """Only addresses and texts that pick rows count. A model may word a note itself."""
        where = _WHERE.search(_without_texts(sql))
        for literal in _LITERAL.finditer(sql):
            text = literal[1].replace("''", "'").strip("%").casefold()
            is_worked_out = _DATE.match(text) and _TIME.search(self._turn.input.text)
            picks_rows = where and literal.start() > where.start() and not is_worked_out
            matters = "@" in text or picks_rows
            if matters and not any(text in each.casefold() for each in self._supplied):
                yield literal[0]

    @cached_property
    def _supplied(self) -> list[str]:
        """Errors quote the guesses, so they do not count. A question that was answered does."""
        texts = (text for turn in self._turns for text in turn.supplied())
        given = (text for text in texts if not results.is_error(text))
        return [self._briefing.text, *given, *(turn.question for turn in self._turns)]

    @cached_property
    def _numbers(self) -> set[Decimal]:
        words = "\n".join(turn.input.text for turn in self._turns)
        spelled = (Decimal(n) for n, word in enumerate(_NUMBER_WORDS, 1) if word.search(words))
        return {Decimal(0), *spelled, *(n for text in self._supplied for n in _numbers(text))}


def _without_texts(sql: str) -> str:
    return _LITERAL.sub(lambda literal: " " * len(literal[0]), sql)


def _numbers(text: str) -> set[Decimal]:
    text = _DATE.sub(" ", text)
    return set(map(Decimal, _NUMBER.findall(f"{text} {text.replace(',', '')}")))
