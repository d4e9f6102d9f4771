"""Reads the statements that the parser does not know as ones that it does.

Only the outline is rewritten, at the same length. The server always gets the original text.
"""

import re

from bot.database.dialects.interface.dialect import Dialect
from bot.database.dialects.interface.lexicon import FILLER, OPENING, listed_spans, top_level

VARIABLE = r"(?<![\w@$])@(\w+)(?![\w.$@])"
QUOTED = f"{OPENING}{FILLER}*+"
NAME = rf"(?:\w++|{QUOTED})"
NAME_LIST = rf"\s*+{NAME}(?:\s*+,\s*+{NAME})*+\s*+"
TEMPORARY_SCHEMA = r"(?:(?:pg_)?temp\.)?"

_LANGUAGE = r"(?:language\s++plpgsql\s*+)?"
_DO = re.compile(rf"(?i)\s*+do\s++{_LANGUAGE}({OPENING}{FILLER}*+)\s*+{_LANGUAGE}[\s;]*+")
_REPLACE = r"\A\s*replace\b(?!\s*\()|(?<=\))\s*replace(?=\s+into\b)"
_OR_REPLACE = r"\b(?:insert|update)\s+or\s+replace\b"
_UPDATE_IGNORE = r"\bupdate\s+(?:low_priority\s+|or\s+)?ignore\b"
_VALUES = re.compile(r"(?i)\s*+values\s*+(?=\()")
_CALL = re.compile(r"(?i)\A\s*call(?=\s)")
_SET = re.compile(rf"(?i)\A(\s*)set\s+{VARIABLE}\s*:?=")
_SELECT = re.compile(r"(?i)\s*select\b")
_LATER_SET = rf"(?<=,)\s*{VARIABLE}\s*:?="
_SELECTED = rf"(?:(?<=,)|(?<=\bselect))\s*{VARIABLE}\s*:="
_INTO = rf"\binto\s+{VARIABLE}(?:\s*,\s*{VARIABLE})*"
_CREATE = rf"""(?ix) \s*+ create\s++(?:local\s++)?temp(?:orary)?\s++table\s++
    (?:if\s++not\s++exists\s++)? {TEMPORARY_SCHEMA}({NAME}) \s*+"""
_OPTIONS = r"""(?: (?: on\s++commit\s++(?:drop|preserve\s++rows) | without\s++rowid
    | (?:engine|(?:default\s++)?charset)\s*+=\s*+\w++ ) \s*+ )*+"""
_QUERY = r"(?=[\s(]*+(?:select|with|values)\b)"
_TEMPORARY = re.compile(rf"{_CREATE} {_OPTIONS} (?:as\b)? {_QUERY}")
_DECLARED = re.compile(rf"{_CREATE} \((?P<columns>(?:[^()]|\([^()]*+\))*+)\) \s*+ {_OPTIONS}")
_INSERT = re.compile(rf"(?ix) \s*+ insert\s++into\s++({NAME}) \s*+ (?:\(({NAME_LIST})\))? {_QUERY}")


def is_call(outline: str) -> bool:
    return bool(_CALL.match(outline))


def block_in(dialect: Dialect, outline: str) -> tuple[int, int] | None:
    """Returns the span of a DO's quoted block."""
    found = _DO.fullmatch(outline) if dialect.has_routines else None
    return found.span(1) if found else None


def temporary_table(outline: str) -> re.Match[str] | None:
    """Matches a CREATE TEMPORARY TABLE up to its query, or past its `columns` and options.

    The first group is the table's name.
    """
    return _TEMPORARY.match(outline) or _DECLARED.match(outline)


def plain_insert(outline: str) -> re.Match[str] | None:
    """Matches an INSERT up to its rows. The groups are the table's name and any list of columns."""
    return _INSERT.match(outline)


def values_rows(outline: str) -> list[list[tuple[int, int]]] | None:
    """Returns the span of each value in each row of a VALUES, or None if it is another query.

    A row that has anything outside its parentheses, such as a LIMIT, is given no values.
    """
    if not (start := _VALUES.match(outline)):
        return None
    outline = outline.replace("[", "(").replace("]", ")")
    return [_row(outline, *span) for span in listed_spans(outline, start.end(), len(outline))]


def _row(outline: str, start: int, end: int) -> list[tuple[int, int]]:
    row = outline[start:end].strip()
    if not row or any(top_level(row, r"[^()]")):
        return []
    return listed_spans(outline, outline.index("(", start) + 1, outline.rindex(")", start, end))


def replaces(dialect: Dialect, outline: str) -> bool:
    """Whether it is a REPLACE, or SQLite's INSERT or UPDATE OR REPLACE."""
    may = dialect.has_replace and "replace" in outline.lower()
    return may and any(top_level(outline, f"{_REPLACE}|{_OR_REPLACE}"))


def is_update_ignore(outline: str) -> bool:
    return "ignore" in outline.lower() and any(top_level(outline, _UPDATE_IGNORE))


def assigned_variables(dialect: Dialect, outline: str) -> tuple[str, ...]:
    """Returns, in lower case, the variables that a SET or a SELECT gives a value."""
    parts = (part[0] for part in _assignments(dialect, outline))
    return tuple(name.lower() for part in parts for name in re.findall(VARIABLE, part))


def used_variables(dialect: Dialect, outline: str) -> list[re.Match[str]]:
    """Finds where the statement reads a variable."""
    known = as_known_form(dialect, outline) if dialect.has_variables else ""
    return list(re.finditer(VARIABLE, known))


def as_known_form(dialect: Dialect, outline: str) -> str:
    """Makes a CALL an expression, a REPLACE an INSERT, and an assignment a SELECT of its values."""
    if replaces(dialect, outline) and (word := next(top_level(outline, _REPLACE), None)):
        outline = outline[: word.end() - len("replace")] + "INSERT " + outline[word.end() :]
    for part in _assignments(dialect, outline):
        text = f"{part[1]}SELECT" if part.re is _SET else ""
        outline = outline[: part.start()] + text.ljust(len(part[0])) + outline[part.end() :]
    return _CALL.sub(lambda call: " " * len(call[0]), outline)


def _assignments(dialect: Dialect, outline: str) -> list[re.Match[str]]:
    if not (dialect.has_variables and "@" in outline):
        return []
    if first := _SET.match(outline):
        return [first, *top_level(outline, _LATER_SET)]
    return list(top_level(outline, f"{_SELECTED}|{_INTO}")) if _SELECT.match(outline) else []
