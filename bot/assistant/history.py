"""The records of a turn, as they are stored and as the model is sent them."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from bot.approvals.change import Quote
from bot.assistant.models.messages import Call, Message, Output, Said, Step, to_json
from bot.assistant.tools import results


@dataclass(frozen=True)
class TurnInput:
    """What starts a turn: a message, typed SQL with its result, or a change's outcome."""

    turn: str
    text: str
    final: bool = False  # True: it is added to the history, but the model is not called
    gist: str = ""  # sent in place of the whole turn if that is withheld
    outcomes: tuple[str, ...] = ()  # as in Results
    quote: Quote | None = None  # of a message, unless it is typed SQL that only read
    masks: str = ""  # the digest of the policy's masks when the turn began
    # Typed SQL is told as the call that would have run it. A model imitates what it is shown.
    ran: tuple[Call, Output] | None = None
    cited: tuple[Quote, ...] = ()  # others' messages that came with it, oldest first
    overheard: bool = False  # it may be talk between people, so the model may stay silent
    sender: str = ""
    changes: tuple[int, ...] = ()  # as in Results
    goes_on_with: str = ""  # for an outcome: the id of the request that led to its change
    mentions: str = ""  # the rows that a message names; it is data, and is sent after `text`


@dataclass(frozen=True)
class Results:
    """One output for each call of the step before."""

    outputs: tuple[Output, ...]
    final: bool = False
    changes: tuple[int, ...] = ()  # the ids of the changes that the calls proposed
    outcomes: tuple[str, ...] = ()  # the `outcome_id` of each outcome that the outputs report


@dataclass(frozen=True)
class TurnEnd:
    """Ends a turn that has no final reply from the model, as after an error."""

    notice: str
    withheld: bool = False  # True: left out of later requests, which it would make fail too


Record = TurnInput | Step | Results | TurnEnd
Encode = Callable[[Message, bool], bytes]  # the flag: leave out the raw form

_SET_ASIDE = "(This was dealt with. Its results are left out, as the privacy policy has changed.)"

# The stored name of each kind of record.
_KINDS: dict[str, type[Record]] = {
    "opening": TurnInput,
    "step": Step,
    "results": Results,
    "closing": TurnEnd,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}
_ADAPTERS: dict[str, TypeAdapter[Any]] = {name: TypeAdapter(kind) for name, kind in _KINDS.items()}


def dump(record: Record) -> str:
    return f"{_NAMES[type(record)]} {to_json(record).decode()}"


def load(body: str) -> Record:
    name, _, fields = body.partition(" ")
    record: Record = _ADAPTERS[name].validate_json(fields)
    return record


class Turn:
    """One input, then the model's steps with their results."""

    def __init__(self, turn_input: TurnInput, position: int) -> None:
        self.id = turn_input.turn
        self.input = turn_input
        self.position = position
        self.records: list[Record] = []
        self.steps = 0
        self.characters = 0  # the length of its text in a request to the model
        self.stored_size = 0
        self.call_ids: set[str] = set()
        self.changes = set(turn_input.changes)
        self.outcomes = set(turn_input.outcomes)
        self.withheld = False
        self._without_raw = 0  # how many leading records are sent without their raw form
        self._wire = b""
        self._encoded = 0

    @property
    def last(self) -> Record:
        return self.records[-1]

    @property
    def finished(self) -> bool:
        last = self.last
        return not last.calls if isinstance(last, Step) else isinstance(last, TurnEnd) or last.final

    @property
    def answered(self) -> bool:
        """Whether the bot said or did anything."""
        return bool(
            self.steps or self.input.ran or (isinstance(self.last, TurnEnd) and self.last.notice)
        )

    @property
    def question(self) -> str:
        """The model's last words, if they ask something and the turn proposed no change."""
        last = self.last
        text = last.text if isinstance(last, Step) and not (last.calls or self.changes) else ""
        return text if "?" in text or "？" in text else ""

    def add(self, record: Record, stored_size: int) -> None:
        self.records.append(record)
        self.stored_size += stored_size
        self.characters += sum(len(message.text) for message in _messages(record))
        if isinstance(record, Step):
            self.steps += 1
            self.characters += sum(len(call.arguments) for call in record.calls)
            self.call_ids.update(call.id for call in record.calls)
        elif isinstance(record, Results):
            self.changes.update(record.changes)
            self.outcomes.update(record.outcomes)
        elif isinstance(record, TurnEnd) and record.withheld:
            self.withheld, self.characters = True, len(self.input.gist)

    def messages(self) -> Iterator[Message]:
        return (message for record in self.records for message in _messages(record))

    def supplied(self) -> Iterator[str]:
        """Yields what people, results and events have said. The model's own words are left out."""
        return (message.text for message in self.messages() if not isinstance(message, Step))

    def has_repeated(self, step: Step) -> bool:
        """Whether the step only makes calls that the turn has made, since a change last ran."""
        made: list[object] = []
        for record in self.records:
            if isinstance(record, Step):
                made += map(_asked, record.calls)
            elif isinstance(record, Results) and record.outcomes:
                made.clear()
        return bool(step.calls) and all(_asked(call) in made for call in step.calls)

    def interruption(self) -> Results | None:
        """Error results for the last step's unanswered calls, which no API accepts in a history."""
        if not isinstance(self.last, Step) or not self.last.calls:
            return None
        text = results.dump(results.error("Interrupted. Check what was done before repeating it."))
        return Results(tuple(Output(call.id, text) for call in self.last.calls), final=True)

    def drop_raw(self) -> None:
        self._without_raw, self._wire, self._encoded = len(self.records), b"", 0

    def without_data(self, encode: Encode) -> bytes:
        """The turn as it is sent once the masks have changed: what was asked, and no results.

        The model's own steps go too, since they may repeat a value.
        """
        turn_input = self.input
        is_event = turn_input.text.startswith(results.MARK) and not turn_input.quote
        asked = turn_input.gist if is_event else turn_input.text
        if self.withheld or not asked:
            return self.wire(encode) if self.withheld else b""
        proposed = "".join(f" I proposed change {number}." for number in sorted(self.changes))
        return b",".join([encode(Said(asked), True), encode(Step(_SET_ASIDE + proposed), True)])

    def wire(self, encode: Encode) -> bytes:
        if self.withheld:
            return encode(Said(self.input.gist), True) if self.input.gist else b""
        while self._encoded < len(self.records):
            neutral = self._encoded < self._without_raw
            pieces = [
                encode(message, neutral) for message in _messages(self.records[self._encoded])
            ]
            self._wire = b",".join(filter(None, [self._wire, *pieces]))
            self._encoded += 1
        return self._wire


def _asked(call: Call) -> object:
    arguments = json.loads(call.arguments)
    return call.name, {name: value for name, value in arguments.items() if name != "reason"}


def _messages(record: Record) -> tuple[Message, ...]:
    if isinstance(record, TurnInput):
        ran = (Step("", record.ran[:1]), record.ran[1]) if record.ran else ()
        return (Said(record.text + record.mentions), *ran)
    if isinstance(record, Results):
        return record.outputs
    return (record,) if isinstance(record, Step) else ()
