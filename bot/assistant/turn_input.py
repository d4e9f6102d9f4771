"""How a person's message, typed SQL or a decision enters the session.

Only an event starts with the marker. What a person types is quoted line by line, and no text from
a person or a row can hold the marker's first character.
"""

from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from bot.approvals.change import Change, Person, Quote, Request, State
from bot.assistant.history import TurnInput
from bot.assistant.models.messages import Json
from bot.assistant.tools import results

MARKER = f"{results.MARK}OrderGate⟧"

_QUOTED = 1_000  # characters
_ADVICE = {
    State.APPLIED: "Confirm in a few words, and carry on only if more was asked for.",
    State.FAILED: "Nothing was changed. Say why.",
    State.REJECTED: "Nothing was changed. Pass on the reason and stop.",
    State.UNKNOWN: "It may or may not have been saved. An approver must check. Do not retry it.",
}


def of_message(request: Request) -> TurnInput:
    head = f"{_name(request.person)} wrote at {_local(request.sent_at, request.person)}:"
    text = results.unmarked("\n> ".join([head, *request.words.splitlines()]))
    quote = Quote(request.person.id, request.person.name, request.words[:_QUOTED])
    return TurnInput(request.id, text, quote=quote)


def of_typed_sql(request: Request, result: Json, outcomes: list[str]) -> TurnInput:
    event = {
        "event": "typed_sql",
        "by": request.person.name,
        "time": _local(request.sent_at, request.person),
        "sql": results.clip(request.words, 4_000),
        **result,
    }
    gist = _marked({name: event[name] for name in ("event", "by", "time", "sql")})
    return TurnInput(request.id, _marked(event), final=True, gist=gist, outcomes=tuple(outcomes))


def of_outcome(change: Change, follow_up: bool) -> TurnInput:
    event = {"event": "outcome", **results.facts(change)}
    if follow_up:
        event |= {"request": results.clip(change.request.words, 500), "next": _ADVICE[change.state]}
    gist = _marked({"event": "outcome", "change": change.id, "state": change.state})
    return TurnInput(results.outcome_id(change), _marked(event), final=not follow_up, gist=gist)


def wants_follow_up(change: Change) -> bool:
    """Whether the model is asked to speak after this outcome, and is not only told of it."""
    return change.state in _ADVICE and change.from_model and change.undoes is None


def _marked(event: Json) -> str:
    return f"{MARKER} {results.dump(event)}"


def _name(person: Person) -> str:
    return '"{}"'.format(" ".join(person.name.replace('"', "'").split())[:80])


def _local(moment: datetime, person: Person) -> str:
    zone = _zone(person.time_zone)
    local = moment.astimezone(zone)
    return f"{local.isoformat(' ', 'minutes')} ({local:%A}, {zone})"


def _zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError):
        return UTC
