"""Recognises DESCRIBE, SHOW and EXPLAIN, in any engine's spelling on every engine."""

import re
from dataclasses import dataclass

from bot.database.dialects.interface.dialect import Dialect
from bot.database.dialects.interface.plans import PlanOptions
from bot.database.errors import Refused
from bot.database.sql.forms import QUOTED
from bot.i18n import _

Name = tuple[str, ...]  # its parts, without their quotes


@dataclass(frozen=True)
class ShowTables:
    schema: str | None = None
    like: str | None = None
    full: bool = False


@dataclass(frozen=True)
class ShowColumns:
    table: Name
    like: str | None = None


@dataclass(frozen=True)
class ShowCreate:
    table: Name


@dataclass(frozen=True)
class Explain:
    sql: str
    options: PlanOptions


Command = ShowTables | ShowColumns | ShowCreate | Explain

_LONGEST = 1_000  # characters of any command but EXPLAIN
_OPENERS = re.compile(
    r"(?i)\s*(show|desc|describe|explain|analy[sz]e|pragma\s+table_x?info"
    r"|(exec(ute)?\s+)?sp_(help|columns)|\\d[t+]?|\.tables|\.schema)\b"
)
_PART = rf"(?:[\w$]++|{QUOTED}|`[^`]++`|\[[^]]++\])"
_TABLE = rf"(?P<table>{_PART}(?:\.{_PART})?)"
_IN_SCHEMA = rf"(?:\s+(?:from|in)\s+(?P<schema>{_PART}))?"
_LIKE = rf"(?:\s+i?like\s*(?P<like>{QUOTED}))?"
_FORMS = {
    rf"show\s+(?P<full>full\s+)?tables{_IN_SCHEMA}{_LIKE}": ShowTables,
    r"\\dt?\+?|\.tables": ShowTables,
    rf"show\s+(?:full\s+)?(?:columns|fields)\s+(?:from|in)\s+{_TABLE}{_IN_SCHEMA}{_LIKE}": (
        ShowColumns
    ),
    rf"(?:desc|describe|explain)\s+(?:table\s+)?{_TABLE}(?:\s+(?P<like>{_PART}))?": ShowColumns,
    rf"(?:\\d\+?|(?:exec(?:ute)?\s+)?sp_(?:help|columns))\s+{_TABLE}": ShowColumns,
    rf"pragma\s+table_x?info\s*\(\s*{_TABLE}\s*\)": ShowColumns,
    rf"(?:show\s+create\s+(?:table|view)|\.schema)\s+{_TABLE}": ShowCreate,
}
_EXPLAIN = re.compile(
    r"(?i)\s*+(?:explain|describe|desc|(?=analy[sz]e))\b(?P<options>[\w\s,=()]*?)"
    r"(?P<sql>[(\s]*+\b(?:select|with|values|insert|update|delete|merge)\b)"
)
_SWITCHES = "verbose|costs|buffers|timing|summary|settings|wal|memory"
_OPTION = re.compile(
    r"(?i)[\s,()]+|query\s+plan\b|(?:extended|partitions|plan\s+for)\b"
    r"|format\s*=?\s*(?P<format>text|traditional|json|tree|yaml|xml)\b"
    rf"|(?P<switch>analy[sz]e|{_SWITCHES})\b(?:\s+(?:(?P<off>false|off|0)|true|on|1)\b)?"
)


def command_in(dialect: Dialect, sql: str) -> Command | None:
    """Returns None for other SQL. Refuses what only starts like one of these commands."""
    if len(sql) > dialect.limits.max_sql_bytes:
        return None  # vetting says why
    outline = dialect.lexicon.outline(sql)
    if not _OPENERS.match(outline):
        return None
    if explain := _EXPLAIN.match(outline, endpos=len(outline) - len(outline.lstrip()) + _LONGEST):
        return Explain(sql[explain.start("sql") :].strip(), _options(explain["options"]))
    start, end = len(outline) - len(outline.lstrip()), len(outline.rstrip("; \t\r\n"))
    for form, kind in _FORMS.items() if end - start < _LONGEST else ():
        if match := re.compile(form, re.IGNORECASE).fullmatch(outline, start, end):
            return _command(kind, match, sql)
    raise Refused(
        _(
            "That command is not known here. These are: SHOW TABLES, DESCRIBE or SHOW CREATE TABLE"
            " with a table, and EXPLAIN with a statement."
        )
    )


def _command(kind: type, match: re.Match[str], sql: str) -> Command:
    def parts(group: str) -> Name:
        if not match.groupdict().get(group):
            return ()
        found = re.compile(_PART).finditer(match.string, *match.span(group))
        return tuple(_unquoted(sql[part.start() : part.end()]) for part in found)

    schema, like = parts("schema"), next(iter(parts("like")), None)
    if kind is ShowTables:
        return ShowTables(next(iter(schema), None), like, bool(match.groupdict().get("full")))
    table = (*schema, *parts("table"))
    return ShowColumns(table, like) if kind is ShowColumns else ShowCreate(table)


def _unquoted(part: str) -> str:
    last = part[-1]
    return part[1:-1].replace(last * 2, last) if last in "\"'`]" else part


def _options(text: str) -> PlanOptions:
    analyze, form, details, position = False, None, [], 0
    while position < len(text):
        option = _OPTION.match(text, position)
        if not option:
            words = _("EXPLAIN does not take the option {option} here.")
            raise Refused(words.format(option=text[position:].split()[0].strip("(),")))
        position, switch = option.end(), (option["switch"] or "").upper()
        if option["format"]:
            form = option["format"].upper()
        elif switch.startswith("ANALY"):
            analyze = not option["off"]
        elif switch:
            details.append(f"{switch} OFF" if option["off"] else switch)
    return PlanOptions(analyze, form, tuple(details))
