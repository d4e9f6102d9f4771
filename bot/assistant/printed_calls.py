"""Reads the call that a model printed, to ask for it in words. Starting afresh often goes worse.

What is read here is never run.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from bot.assistant.models.messages import Call
from bot.assistant.tools import definitions

_MOST_CALLS = 10
_MOST_CHARACTERS = 2_000
_CALL = re.compile(r'{\s*"(?:name|arguments)"')
_SQL = re.compile(r"(?ms)^(?:SELECT|INSERT|UPDATE|DELETE)\s.+?(?=```|\n\n|\Z)")


@dataclass(frozen=True)
class Meant:
    call: Call
    words: str


def meant_call(reply: str) -> Meant | None:
    """Several writes are one job, whether they were printed as calls or as SQL."""
    if calls := list(_calls(reply)):
        writes = list(dict.fromkeys(sql for call in calls for sql in definitions.writes_in(call)))
        call = _call_of(writes) if writes[1:] else calls[0]
        return Meant(call, f"{call.name} with {call.arguments}"[:_MOST_CHARACTERS])
    scripts = (found.split(";") for found in _SQL.findall(reply))
    printed = list(dict.fromkeys(sql.strip() for each in scripts for sql in each if sql.strip()))
    if not printed:
        return None
    printed = [sql for sql in printed if not sql.upper().startswith("SELECT")] or printed[:1]
    call = _call_of(printed)
    return Meant(call, f"{call.name} with this SQL: {'; '.join(printed)}"[:_MOST_CHARACTERS])


def _calls(reply: str) -> Iterator[Call]:
    for start in islice(_CALL.finditer(reply), _MOST_CALLS):
        with suppress(ValueError, LookupError, RecursionError):
            call = json.JSONDecoder().raw_decode(reply, start.start())[0]
            yield _call(str(call["name"]), call["arguments"])


def _call_of(statements: list[str]) -> Call:
    if statements[1:]:
        return _call("execute_transaction", {"statements": statements})
    return _call(f"execute_{statements[0].split()[0].lower()}", {"sql": statements[0]})


def _call(name: str, arguments: object) -> Call:
    return Call("", name, json.dumps(arguments, ensure_ascii=False))
