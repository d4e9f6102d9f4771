"""Recognises values that are known only at run time: the time, random numbers and new keys."""

import re

from sqlglot.tokenizer_core import TokenType

from bot.database.errors import Refused
from bot.database.schema import Column
from bot.database.sql.calls import VOLATILE_FUNCTIONS
from bot.database.sql.fragment import SqlFragment
from bot.i18n import _

_KEYWORDS = frozenset(
    """CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP UTC_DATE UTC_TIME
    UTC_TIMESTAMP CURRENT_USER SESSION_USER SYSTEM_USER CURRENT_ROLE""".split()  # noqa: SIM905
)
_FUNCTIONS = frozenset(map(str.upper, VOLATILE_FUNCTIONS))
# These read the clock when given no more than so many arguments.
_CLOCK_BY_DEFAULT = {
    **dict.fromkeys(("DATE", "TIME", "DATETIME", "JULIANDAY", "UNIXEPOCH", "UNIX_TIMESTAMP"), 0),
    "STRFTIME": 1,
    "AGE": 1,
}
_RELATIVE_TIMES = frozenset(("'NOW'", "'TODAY'", "'TOMORROW'", "'YESTERDAY'"))
_TIME_TYPES = frozenset(("DATE", "TIME", "TIMESTAMP", "TIMESTAMPTZ"))
_EARLIER_KEYS = frozenset(
    ("LAST_INSERT_ID", "LAST_INSERT_ROWID", "LASTVAL", "CURRVAL", "SCOPE_IDENTITY", "IDENT_CURRENT")
)
_CLOCK = re.compile(
    r"(current_(date|time|timestamp)|now|curdate|getdate|date|datetime)(\((\d|'now')?\))?", re.I
)
_CONSTANT = re.compile(
    r"""\(*(?:[-+]?[\d.]+(?:e[-+]?\d+)?|[nbx]?'(?:[^']|'')*'|true|false|null)\)*
    (?:::[\w\s."]+(?:\([\d,]+\))?[\w\s]*(?:\[\])*\)*)*""",
    re.IGNORECASE | re.VERBOSE,
)


def first_volatile(fragment: SqlFragment) -> str | None:
    """Returns the first name in the fragment whose value is known only at run time."""
    for place, token in enumerate(fragment.tokens):
        if token.start in fragment.unknown:
            return token.text
        if token.token_type not in (TokenType.NUMBER, TokenType.COMMA) and _varies(fragment, place):
            return token.text + "()" * (fragment.word(place + 1) == "(")
    return None


def is_only_clock(items: SqlFragment) -> bool:
    """Whether every volatile item is the statement's time and nothing else."""
    return all(
        _CLOCK.fullmatch("".join(str(item.cut("AS")[0]).split()))
        for item in items.split()
        if first_volatile(item)
    )


def is_runtime_value(fragment: SqlFragment, column: Column) -> bool:
    """Whether the value that the fragment gives the column is known only at run time."""
    if len(fragment) == 1 and fragment.word(0) in _RELATIVE_TIMES:
        return is_temporal(column)
    return first_volatile(fragment) is not None


def is_constant(default: str) -> bool:
    """Whether a column's default is a literal, with or without a cast."""
    return _CONSTANT.fullmatch(default) is not None


def is_temporal(column: Column) -> bool:
    return column.type.lower().startswith(("date", "time", "smalldate"))


def require_deterministic(*fragments: SqlFragment) -> None:
    """Refuses clauses whose choice of rows could differ by the time of the approval."""
    for fragment in fragments:
        if name := first_volatile(fragment):
            raise Refused(
                _(
                    "Which rows this changes depends on {name}, so it could differ once approved. "
                    "Write literal values, such as a cut-off date."
                ).format(name=name)
            )


def _varies(fragment: SqlFragment, place: int) -> bool:
    word = fragment.word(place)
    if word in _RELATIVE_TIMES:
        return _is_read_as_time(fragment, place)
    if word in _KEYWORDS or (word == "NEXT" and fragment.word(place + 1) == "VALUE"):
        return True
    if word.startswith("NEXT VALUE"):
        return True
    if fragment.word(place + 1) != "(":
        return False
    name = fragment.tokens[place].text.upper()
    if name in _EARLIER_KEYS:
        raise Refused(
            _(
                "A key that an earlier statement generates cannot be previewed. "
                "Insert that row first, or give it a key."
            )
        )
    if name in _CLOCK_BY_DEFAULT:
        return len(fragment[place + 1 :].group()[0].split()) <= _CLOCK_BY_DEFAULT[name]
    return name in _FUNCTIONS


def _is_read_as_time(fragment: SqlFragment, place: int) -> bool:
    """Whether a literal is used as a time, as in `date('now')`, `'now'::date` or `DATE 'today'`."""
    cast = fragment.word(place + 1) in ("::", "AS") and fragment.word(place + 2) in _TIME_TYPES
    call = fragment.word(place - 1) == "(" and fragment.word(place - 2) in _CLOCK_BY_DEFAULT
    formatted = fragment.word(place - 4) == "STRFTIME"
    return cast or call or formatted or fragment.word(place - 1) in _TIME_TYPES
