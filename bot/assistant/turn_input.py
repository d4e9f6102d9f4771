"""How a person's message, typed SQL or a decision enters the session.

Only the bot writes the marker: no text from a person or a row can hold its first character.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from bot.approvals.change import Change, Quote, Request, State
from bot.assistant.context import Cited
from bot.assistant.history import TurnInput
from bot.assistant.models.messages import Call, Json, Message, Output, Said, Step, to_json
from bot.assistant.tools import results

MARKER = f"{results.MARK}OrderGate⟧"
SILENCE = "NO_REPLY"

_QUOTED, _SQL_LENGTH = 1_000, 4_000  # characters
_ADVICE = {
    State.APPLIED: f"People have been told. Carry on if more was asked for, or reply {SILENCE}.",
    State.FAILED: "Nothing was changed. Say why.",
    State.REJECTED: "Nothing was changed. Pass on the reason and stop.",
    State.UNKNOWN: "It may or may not have been saved. An approver must check. Do not retry it.",
}
# A model that has printed its call makes a real one once it has seen one.
EXAMPLE: tuple[Message, ...] = (
    Said(f"{MARKER} Test the connection."),
    Step("", (Call("call_example", "execute_select", '{"sql": "SELECT 1"}'),)),
    Output("call_example", '{"status":"ok","columns":["1"],"rows":[[1]]}'),
    Step("It works."),
)


def of_message(
    request: Request, cited: Sequence[Cited], overheard: bool, mentions: str
) -> TurnInput:
    text = _signed(request, request.words, cited)
    if overheard:
        text += (
            f"\n{MARKER} If this is talk between people and asks nothing of you, reply {SILENCE}."
        )
    return TurnInput(
        request.id,
        text,
        quote=_quote(request),
        cited=_quotes(cited),
        overheard=overheard,
        sender=request.person.id,
        mentions=mentions,
    )


def call_of_sql(typed: str, result: Json) -> tuple[str, Json]:
    """Returns the tool and the arguments by which the model would have run this SQL."""
    sql = results.clip(typed, _SQL_LENGTH)
    if "change" in result:
        return "execute_transaction", {"statements": [sql]}
    return "execute_select", {"sql": sql}


def of_typed(
    request: Request,
    cited: Sequence[Cited],
    as_call: tuple[str, Json],
    result: Json,
    outcomes: list[str],
) -> TurnInput:
    text = _signed(request, results.clip(request.words, _SQL_LENGTH), cited)
    name, arguments = as_call[0], results.unmarked(to_json(as_call[1]).decode())
    call = Call(f"call_{hashlib.sha256(request.id.encode()).hexdigest()[:24]}", name, arguments)
    changes = (result["change"],) if "change" in result else ()
    ran = call, Output(call.id, results.dump(result))
    return TurnInput(
        request.id,
        text,
        final=True,
        gist=text,
        outcomes=tuple(outcomes),
        quote=_quote(request) if changes or result["status"] != "ok" else None,
        cited=_quotes(cited),
        ran=ran,
        changes=changes,
        sender=request.person.id,
    )


def correction(fault: str) -> Said:
    """Tells the model why its reply was not shown."""
    return Said(f"{MARKER} Your reply was not shown. {results.unmarked(fault)}")


def plain_advice(advice: str, asked: Quote | None) -> Said:
    """It claims no authority, so it goes without the marker, which a small model would imitate.

    The request comes again, or that model would answer only the advice.
    """
    return Said(results.unmarked(f"{advice}\nThe request: {asked.words}" if asked else advice))


def of_outcome(change: Change, follow_up: bool) -> TurnInput:
    event = {"event": "outcome", **results.facts(change)}
    if change.from_model and not change.replaces:
        event.pop("would_change", None)  # the result of its call said so
    if follow_up:
        event |= {"request": results.clip(change.request.words, 500), "next": _ADVICE[change.state]}
    gist = _marked({"event": "outcome", "change": change.id, "state": change.state})
    return TurnInput(
        results.outcome_id(change),
        _marked(event),
        final=not follow_up,
        gist=gist,
        goes_on_with=change.request.id,
    )


def wants_follow_up(change: Change) -> bool:
    """Whether the model is asked to speak after this outcome, and is not only told of it."""
    return change.state in _ADVICE and change.from_model and change.undoes is None


def _quote(request: Request) -> Quote:
    return Quote(request.person.id, request.person.name, request.words[:_QUOTED])


def _quotes(cited: Sequence[Cited]) -> tuple[Quote, ...]:
    return tuple(replace(c.quote, words=c.quote.words[:_QUOTED]) for c in cited if c.quote.user)


def _marked(event: Json) -> str:
    return f"{MARKER} {results.dump(event)}"


def _signed(request: Request, words: str, cited: Sequence[Cited]) -> str:
    """The words come first and as they are, since a small model loses a request that is quoted."""
    lines = [results.unmarked(words), f"{results.MARK}from {_name(request.person.name)}⟧"]
    for each in cited:
        by = f" from {_name(each.quote.name)}" if each.quote.name else ""
        lines += [f"{results.MARK}{each.kind}{by}, as data:⟧", results.unmarked(each.quote.words)]
    return "\n".join(lines)


def _name(name: str) -> str:
    return '"{}"'.format(results.unmarked(" ".join(name.replace('"', "'").split())[:80]))
