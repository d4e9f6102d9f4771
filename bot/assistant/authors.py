"""Which earlier messages of a thread led to a change. Their writers are its authors too.

Otherwise an approver could ask for a change, have a colleague say "ok", and then approve it.
"""

import re
from collections.abc import Sequence

from bot.approvals.change import Quote
from bot.assistant.history import Turn
from bot.assistant.models.messages import Step

_LITERAL = re.compile(r"'((?:[^']|'')*)'|\b(\d+)\b")


def earlier_messages(turns: Sequence[Turn], statements: Sequence[str]) -> tuple[Quote, ...]:
    """Returns the messages before the last turn's that the change rests on, oldest first.

    Going back, a message counts if the assistant answered it with a question, or if no later one
    names any value of the SQL.
    """
    *before, last = turns
    if last.input.quote is None:
        return ()
    values = {
        (text or number).strip("%").casefold()
        for sql in statements
        for text, number in _LITERAL.findall(sql)
    } - {""}
    named = _names_any(last.input.quote.words, values)
    found: list[Quote] = []
    for turn in reversed(before):
        if (quote := turn.input.quote) is None:
            continue
        if named and not _ends_in_question(turn):
            break
        found.append(quote)
        if turn.changes:  # what came before it led to those
            break
        named = named or not values or _names_any(quote.words, values)
    return tuple(reversed(found))


def _names_any(words: str, values: set[str]) -> bool:
    words = words.casefold()
    return any(re.search(rf"(?a)(?<!\w){re.escape(value)}(?!\w)", words) for value in values)


def _ends_in_question(turn: Turn) -> bool:
    last = turn.last
    return not turn.changes and isinstance(last, Step) and bool(re.search("[?？]", last.text))
