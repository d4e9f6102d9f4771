"""Finds what a step may have left undone. It only earns a weak model one more try."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal

from bot.assistant.doubts import WHOLE_JOB, Doubts
from bot.assistant.history import Results, Turn
from bot.assistant.models.messages import Call, Step
from bot.assistant.tools import definitions

_VALUE = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w.-]*\w|(?<![\w.])\d+(?:\.\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_MOST_VALUES = 10
_ONLY_STATUS = "That gave only the status. If more was asked, call an execute_ tool for it now."


def reminder(turn: Turn, calls: Sequence[Call], doubts: Doubts) -> str | None:
    """Returns advice on a step that writes or replies. One that reads may be the first of many."""
    asked = turn.input.quote
    writes = [sql for call in calls for sql in definitions.writes_in(call)]
    if not asked or turn.input.overheard or turn.changes or (calls and not writes):
        return None
    earlier = [call for step in turn.records if isinstance(step, Step) for call in step.calls]
    if writes:
        reads = (call.arguments for call in earlier if not definitions.writes_in(call))
        unused = _unused(asked.words, [*writes, *reads])
        return unused and f"Your SQL leaves out {unused}. Call {WHOLE_JOB}."
    if doubts.about(earlier[-1:]):
        return None  # it was told to ask
    if hint := _hint(turn):
        return f"{hint} If you can act on that, call the tool now."
    if earlier and isinstance(definitions.arguments_of(earlier[-1]), definitions.OrderStatus):
        return _ONLY_STATUS
    unused = _unused(asked.words, [call.arguments for call in earlier])
    return unused and f"The request gives {unused}. If that is enough to go on, call the tool now."


def _hint(turn: Turn) -> str:
    """Returns the hint of the result that the model has just answered in words."""
    last = turn.last
    return json.loads(last.outputs[-1].text).get("hint", "") if isinstance(last, Results) else ""


def _unused(words: str, used: Sequence[str]) -> str:
    """Lists the numbers and addresses of a request that are in none of the texts."""
    known = {_comparable(value) for text in used for value in _VALUE.findall(text)}
    given = dict.fromkeys(_VALUE.findall(_THOUSANDS.sub("", words)))
    return ", ".join([value for value in given if _comparable(value) not in known][:_MOST_VALUES])


def _comparable(value: str) -> object:
    return value.casefold() if "@" in value else Decimal(value)
