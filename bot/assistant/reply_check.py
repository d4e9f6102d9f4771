"""Keeps a reply from being shown if it states figures, statuses or names that nobody gave."""

import json
import re
from calendar import month_name
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import ROUND_HALF_UP, Decimal, DecimalException
from functools import cached_property
from itertools import chain
from typing import Any

from bot.assistant import claims
from bot.assistant.briefing import Briefing
from bot.assistant.doubts import Doubts
from bot.assistant.history import Turn
from bot.assistant.models.messages import Output, Step
from bot.assistant.printed_calls import meant_call
from bot.assistant.tools import definitions, results

_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?")
_DIGITS = re.compile(r"\d+")
_MOST_PLACES = 4  # to which a reply may round a figure
_TOOL = "|".join(definitions.TOOLS)
_PRINTED_CALL = re.compile(
    rf"""(?ix) </?(?:tool_calls?|function(?:_calls?)?|invoke)\b | \[tool_calls\] | <[|｜]tool
    | ["']?\b(?:{_TOOL})\b["']?\s*(?:with\s*{{|[({{:,])
    | ^\W*(?:{_TOOL})\b | ["'](?:arguments|sql)["']\s*:""",
    re.MULTILINE,
)
_BARE_SQL = re.compile(
    r"```\w*\s*(?i:select|with|insert|update|delete)\s"
    r"|^(?:SELECT\s.{1,2000}?\sFROM|INSERT\sINTO|UPDATE\s.{1,200}?\sSET|DELETE\sFROM)\s",
    re.DOTALL | re.MULTILINE,
)
_ABOUT_SQL = re.compile(r"(?i)sql|quer(y|ies)|statement|select\b|語法|语法|語句|语句")
_REPORT = re.compile(
    rf"""{results.MARK}|⟧|\\u27e6|</?tool_response|["'](?:event|columns|rows|would_change)["']\s*:"""
    r"""|["']status["']\s*:\s*["'](?:ok|pending|error)["']"""
)
_LIST_MARK = re.compile(r"(?m)^\s*(?:[#>*]+\s*)?\d{1,2}[.)、]\s")
# A question or an example states nothing, as in "Older than 90 days?" or "such as 1001".
_NO_CLAIM = re.compile(
    r"(?i)(?<![^.!?:。！？：\n])(?:[^.!?:。！？：\n]|\.(?=\d))*+[?？]"
    r"|(?:\be\.g\.|\bfor (?:example|instance)|\bsuch as|例如|比如)(?:[^.)。）\n]|\.(?=\d))*"
)
# Rows that are not drawn as a table: JSON's values, addresses, and names in a list.
_ROW_VALUE = re.compile(
    r"""(?mx) "\w+"\s*:\s*"([^"\n]*)" | (?<![\w.+-])([\w.+-]+@[\w-]+\.[\w.-]*\w)
    | ^[ \t]*(?:[-*•]|\d+[.)])[ \t]+(?:[\w ]{1,20}:[ ])?([A-Z][a-z]+[ ][A-Z][a-z]+)
      (?![\w:*]|[ ]\w)"""
)
_TABLE_RULE = re.compile(r"[\s|:-]*-[\s|:-]*")
# From any of these on, a draft could still turn into something that may not be shown.
_UNSETTLED = re.compile(
    rf"[{{<|`\[\"⟦\\]|\b(?:{_TOOL}|SELECT|INSERT|UPDATE|DELETE)"
    r"|(?m:^[ \t]*(?:[-*•]|\d+[.)])\s)|[\w.+-]+@|(?:\b[A-Z][a-z]+\** ){0,3}[\w.,+*-]*\Z"
)
_NOT_LATIN = re.compile(r"[^\W\x00-\u024f]")


class ReplyCheck:
    """Judges the replies of one step, by what the thread's people and results have supplied."""

    def __init__(self, turns: Sequence[Turn], briefing: Briefing) -> None:
        self._turns = turns
        self._briefing = briefing

    def fault(self, reply: str) -> str | None:
        """Returns what to tell the model if the reply may not be shown."""
        asked_for_sql = _ABOUT_SQL.search(self._turns[-1].input.text)
        if _PRINTED_CALL.search(reply) or (_BARE_SQL.search(reply) and not asked_for_sql):
            return f"Nothing ran. {self._next_move(reply)}"
        if _REPORT.search(reply):
            return "Only the system writes results. Call a tool to get the data."
        stated = _NO_CLAIM.sub(" ", _LIST_MARK.sub("", reply))
        figures = (figure for figure in _NUMBER.findall(stated) if not self._has_figure(figure))
        values = (*_table_cells(reply), *map("".join, _ROW_VALUE.findall(stated)))
        cells = (cell for cell in values if not self._has_text(cell))
        words = (word for _at, word in self._invented_words(stated))
        if invented := next(chain(figures, cells, words), None):
            return f'No result holds "{invented[:40]}". Get it with a tool, or leave it out.'
        return None

    def _next_move(self, reply: str) -> str:
        """A call that rests on a guess was only an example, so it is not asked for."""
        if not (meant := meant_call(reply)):
            return "Call the tool for the request above."
        return Doubts(self._turns, self._briefing).about([meant.call]) or f"Call {meant.words}."

    def settled(self, draft: str) -> str:
        """Returns the start of an unfinished reply that may be shown, whatever follows it."""
        text = draft[: next(_UNSETTLED.finditer(draft)).start()]
        text = text[: min((at for at, _word in self._invented_words(text)), default=None)]
        for figure in _NUMBER.finditer(_LIST_MARK.sub(lambda m: " " * len(m[0]), text)):
            if not self._has_figure(figure[0]):
                return text[: figure.start()].rstrip()
        return text.rstrip()

    def _invented_words(self, text: str) -> Iterator[tuple[int, str]]:
        """Yields the statuses and names that sentences state and nothing supplied, with places.

        A result's value may be translated or transliterated, so a status that the schema does not
        list counts only before any result, and a name only if all results are in Latin letters.
        """
        told, listed = self._briefing.text, self._briefing.statuses.values()
        # A shorter value is a code, such as A, that would be taken for a word.
        known = {value for values in listed for value in values if len(value.encode()) > 3}
        for at, status in claims.statuses(text, known, any_word=not self._outputs):
            if status.casefold() not in self._asserted and (status in known or status not in told):
                yield at, status
        for at, name in claims.names(text):
            is_known = any(word in told or self._has_text(word) for word in name.split())
            if not (is_known or any(map(_NOT_LATIN.search, self._outputs))):
                yield at, name

    def _has_figure(self, figure: str) -> bool:
        # The latest turn nearly always has it, which spares reading a long thread.
        if any(_stands_in(figure, text) for text in self._turns[-1].supplied()):
            return True
        return Decimal(figure.replace(",", "")) in self._figures

    def _has_text(self, cell: str) -> bool:
        words = re.findall(r"[^\W\d_]+", cell.casefold())
        return all(any(word in text for text in self._folded) for word in words)

    @cached_property
    def _texts(self) -> list[str]:
        return [self._briefing.notes, *(text for turn in self._turns for text in turn.supplied())]

    @cached_property
    def _outputs(self) -> list[str]:
        messages = (message for turn in self._turns for message in turn.messages())
        return [message.text for message in messages if isinstance(message, Output)]

    @cached_property
    def _asserted(self) -> str:
        """All that was supplied, less people's questions, and the SQL that picked the rows."""
        said = (_NO_CLAIM.sub(" ", text) for text in self._texts)
        steps = (each for turn in self._turns for each in turn.messages() if isinstance(each, Step))
        asked = (call.arguments for step in steps for call in step.calls)
        return "\n".join([*said, *self._outputs, *asked, *month_name]).casefold()

    @cached_property
    def _folded(self) -> list[str]:
        return [text.casefold() for text in ("null none total", *self._texts)]

    @cached_property
    def _figures(self) -> set[Decimal]:
        """Each supplied number, also rounded or as a percentage, and what results add up to."""
        written = {
            n for text in self._texts for n in (*_NUMBER.findall(text), *_DIGITS.findall(text))
        }
        written.update(n for text in self._texts for n in re.findall(r"\d+\.\d+", text))
        numbers = {Decimal(number.replace(",", "")) for number in written}
        numbers.update(figure for text in self._texts for figure in _derived(text))
        fractions = [number for number in numbers if number != number.to_integral_value()]
        for number in (*fractions, *(100 * each for each in fractions if each < 1)):
            with suppress(DecimalException):  # it has more digits than anyone would round
                numbers.update(
                    number.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)
                    for places in range(_MOST_PLACES + 1)
                )
        return numbers


def _stands_in(figure: str, text: str) -> bool:
    return bool(re.search(rf"(?<![\d.]){re.escape(figure)}(?!\d)", text))


def _derived(output: str) -> Iterator[Decimal]:
    """Yields the counts and sums that anyone can read off a result."""
    with suppress(ValueError):  # a person's words
        for rows in _lists(json.loads(output[output.index("{") :])):
            yield Decimal(len(rows))
            table = all(isinstance(row, list) for row in rows)
            for column in zip(*rows, strict=False) if table else ():
                yield from map(Decimal, Counter(map(str, column)).values())
                with suppress(DecimalException):  # it holds text
                    total = sum(Decimal(str(value or 0)) for value in column)
                    yield from [abs(Decimal(total))] * Decimal(total).is_finite()


def _lists(value: Any) -> Iterator[list[Any]]:
    """Yields the lists in a result that are no row of another."""
    if isinstance(value, list):
        yield value
    inner: Iterable[Any] = value.values() if isinstance(value, dict) else ()
    if isinstance(value, list):
        inner = (each for each in value if isinstance(each, dict))
    for each in inner:
        yield from _lists(each)


def _table_cells(reply: str) -> Iterator[str]:
    """Yields the cells of Markdown tables, less their headers."""
    in_body = False
    for line in reply.splitlines():
        if in_body and "|" in line:
            yield from (cell.strip() for cell in line.split("|"))
        in_body = "|" in line and (in_body or bool(_TABLE_RULE.fullmatch(line)))
