"""Reads the stored routines that a trigger calls on MySQL and MariaDB.

The counters name no table, so a routine that this login cannot read must count as one that may
write anywhere.
"""

import re
from collections.abc import Iterator

import pymysql
from pymysql.constants import ER

from bot.database.dialects.interface.driver import Connection, rows
from bot.database.dialects.interface.lexicon import FILLER, OPENING, Lexicon
from bot.database.dialects.mysql.functions import is_built_in
from bot.database.errors import Refused

_ROUTINES = """
SELECT lower(routine_name), routine_definition FROM information_schema.routines
WHERE routine_schema = database()"""
_KEYWORDS = "SELECT lower(word) FROM information_schema.keywords"
_OF_THE_SESSION = {"connection_id", "current_role", "found_rows", "last_insert_id", "row_count"}
_WORD = rf"(?:[\w$]+|{OPENING}{FILLER}*)"
# A bracket after the table of an INSERT holds its columns.
_CALL = re.compile(
    rf"(?i)(?P<table>\b(?:into|insert(?:\s+ignore)?|replace)\s+(?!into\b))?"
    rf"(?P<name>{_WORD}(?:\s*\.\s*{_WORD})?)\s*\("
)
_UNKNOWN_ROUTINE = "CALL unknown()"


def with_routines(connection: Connection, lexicon: Lexicon, body: str | None) -> str | None:
    """Appends to a trigger's body those of the routines that it calls, at any depth."""
    if body is None:
        return None
    routines = dict(rows(connection, _ROUTINES))
    seen = _OF_THE_SESSION | (_keywords(connection) - routines.keys())
    bodies = [body]
    for text in bodies:
        for name in _called(lexicon, text) if text != _UNKNOWN_ROUTINE else ():
            if name not in seen and (name in routines or not is_built_in(name)):
                bodies.append(routines.get(name) or _UNKNOWN_ROUTINE)
            seen.add(name)
    return ";\n".join(bodies)


def _keywords(connection: Connection) -> set[str]:
    """Empty on a server too old to list them, where more triggers then need a rehearsal."""
    try:
        return {word for (word,) in rows(connection, _KEYWORDS)}
    except pymysql.OperationalError as error:
        if error.args[0] != ER.UNKNOWN_TABLE:
            raise
        return set()


def _called(lexicon: Lexicon, source: str) -> Iterator[str]:
    try:
        outline = lexicon.outline(source)
    except Refused:  # the reader of triggers takes such a source for one that may do anything
        return
    for call in _CALL.finditer(outline):
        if not call["table"]:
            yield source[slice(*call.span("name"))].replace("`", "").lower()
