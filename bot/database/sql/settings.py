"""Decides what becomes of the settings in a script. None of them is ever run."""

import re
from collections.abc import Callable

from bot.database.dialects.interface.lexicon import FILLER, OPENING, listed_spans

# Returns the value that a setting has in the bot's sessions, or None if it cannot tell.
Current = Callable[[str], str | None]

# These stand for settings that are left out, although that may matter. The card names them.
KEYS_OFF = "SET foreign_key_checks = 0"
PRAGMA_KEYS_OFF = "PRAGMA foreign_keys = OFF"
ZERO_KEYS = "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO'"
KEYS_DEFERRED = "PRAGMA defer_foreign_keys = ON"  # this one is followed, and needs no note
NOTED = (KEYS_OFF, PRAGMA_KEYS_OFF, ZERO_KEYS, KEYS_DEFERRED)

# Without these, a statement writes the same rows or fails.
_NEEDLESS = frozenset(
    """application_name autocommit busy_timeout character_set_client character_set_results
    check_function_bodies client_encoding client_min_messages collation_connection
    group_concat_max_len idle_in_transaction_session_timeout
    innodb_lock_wait_timeout lock_timeout lock_wait_timeout max_execution_time max_statement_time
    nocount note_verbosity sql_notes sql_safe_updates statement_timeout transaction_timeout
    unique_checks work_mem xact_abort xmloption""".split()  # noqa: SIM905
)
_ON, _OFF = ("1", "on", "true"), ("0", "off", "false")
_UTC = ("utc", "etc/utc", "+00:00", "+0:00")
_WORD = rf"(?:[\w$]+|{OPENING}{FILLER}*)"
_START = re.compile(r"(?i)\s*(?:(set|pragma)\s|reset\s+(\w+)\s*\Z)")
_SETTING = re.compile(
    rf"""(?ix) \s* (?:session\s+|local\s+|@@(?:session\.)?)? (time\s+zone|\w+)
    (?:\s*:?=\s*|\s+to\s+|\s+) (@\w+|{_WORD}(?:\s*,\s*{_WORD})*) \s*"""
)
_SAVED = re.compile(r"(?i)\s*(@\w+)\s*:?=\s*@@(?:session\.)?(\w+)\s*")
_NEXT_SETTING = r",(?=\s*(?:session\s+)?[@\w.]+\s*:?=)"  # MySQL's SET takes several


class Settings:
    """Reads the statements of one script, in order."""

    def __init__(self, current: Current) -> None:
        self._current = current
        self._saved: dict[str, str] = {}  # the setting that each variable holds

    def stand_ins(self, sql: str, outline: str) -> list[str] | None:
        """Returns those of `NOTED` that the statement sets, or None if it cannot be left out."""
        if not (start := _START.match(outline)):
            return None
        if start[2]:  # no setting was changed, so there is none to reset
            return [] if start[2].lower() in (*_NEEDLESS, "all", "search_path") else None
        spans = listed_spans(outline, start.end(), len(outline), _NEXT_SETTING)
        found = [self._stand_ins(sql[a:b], outline[a:b]) for a, b in spans]
        return None if None in found else [each for some in found for each in some or ()]

    def _stand_ins(self, sql: str, outline: str) -> list[str] | None:
        if saved := _SAVED.fullmatch(outline):
            self._saved[saved[1].lower()] = saved[2].lower()
            return []
        if not (setting := _SETTING.fullmatch(outline)):
            return None
        name, value = "_".join(setting[1].lower().split()), _value(sql, outline, *setting.span(2))
        if name in _NEEDLESS or self._saved.get(setting[2].lower()) == name:
            return []
        match name:
            case "foreign_key_checks" | "foreign_keys" if value.lower() in _OFF:
                return [PRAGMA_KEYS_OFF if name == "foreign_keys" else KEYS_OFF]
            case "foreign_key_checks" | "foreign_keys" | "standard_conforming_strings":
                return [] if value.lower() in _ON else None
            case "defer_foreign_keys":
                return [KEYS_DEFERRED] if value.lower() in _ON else []
            case "sql_mode":
                return [ZERO_KEYS] if value.upper() == "NO_AUTO_VALUE_ON_ZERO" else None
            case "search_path":
                return [] if value == self._current(name) else None
            case "time_zone" | "timezone":
                zones = {value.lower(), (self._current("time_zone") or "?").lower()}
                return [] if len(zones) == 1 or zones.issubset(_UTC) else None
        return None


def _value(sql: str, outline: str, start: int, end: int) -> str:
    """Returns the value's words, one a line. Those that had no quotes are in lower case."""
    words = (sql[slice(*word.span())] for word in re.compile(_WORD).finditer(outline, start, end))
    return "\n".join(word[1:-1] if word[0] in "'\"" else word.lower() for word in words)
