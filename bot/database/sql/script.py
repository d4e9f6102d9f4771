"""Reads a script as people paste it, and keeps the statements that do the work."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

from bot.database.dialects.interface.dialect import Dialect
from bot.database.errors import Refused
from bot.database.sql.forms import (
    QUOTED,
    TEMPORARY_SCHEMA,
    VARIABLE,
    assigned_variables,
    temporary_table,
    used_variables,
)
from bot.database.sql.gset import KindOf, with_block
from bot.database.sql.parsing import outline_of
from bot.database.sql.psql import without_commands
from bot.database.sql.settings import NOTED, Current, Settings
from bot.i18n import _

ROLLBACK = "ROLLBACK"  # as the last statement, it makes a change a dry run
MARKS = (ROLLBACK, *NOTED)  # these say something about the other statements, and are never run

_NAME = rf"(?:[\w$]+|{QUOTED})"
_TABLES = rf"{_NAME}(?:\.{_NAME})?(?:\s*,\s*{_NAME}(?:\.{_NAME})?)*"
_KIND = r"(?:\s+(?:tran|transaction|work))?"
_MODES = r"(?:[\s,]+(?:isolation\s+level|read|write|(?:un)?committed|repeatable|serializable))*"
# These say how to run the script. A change is one transaction, with the bot's own settings.
_NEEDLESS = re.compile(
    rf"""(?ix) begin(?:\s+(?:deferred|immediate|exclusive))?{_KIND}{_MODES}
    | start\s+transaction{_MODES} | set\s+(?:session\s+)?transaction{_MODES}
    | (?:commit|end){_KIND}(?:\s+and\s+(?:no\s+)?chain)?
    | (?:release(?:\s+savepoint)?|savepoint)\s+{_NAME}
    | set\s+(?:names|character\s+set)\s+{_NAME}(?:\s+collate\s+{_NAME})?
    | set\s+constraints\s[^;]*\sdeferred | lock\s[^;]* | unlock\s+tables"""
)
_END = re.compile(r";|\\[gG]\b")  # the mysql client takes \G for a semicolon
_ROLLBACK = re.compile(rf"(?i)(?:rollback|abort){_KIND}")
_DROPPED = re.compile(rf"(?i){TEMPORARY_SCHEMA}({_NAME})")
_DROP = re.compile(
    rf"""(?ix) \s* drop\s+(?:temporary\s+)?table\s+(?:if\s+exists\s+)?
    ({TEMPORARY_SCHEMA}{_NAME} (?:\s*,\s*{TEMPORARY_SCHEMA}{_NAME})*) \s*"""
)
_USE = re.compile(rf"(?i)\s*use\s+({_NAME})\s*")
# These only look, like a SELECT, or tidy up. An EXPLAIN with options may run a write.
_LOOKS = re.compile(
    rf"""(?ix) \s* (?: show\s[^;]* | (?:describe|desc)\s+{_NAME}(?:\.{_NAME})?
    | explain\s+(?:query\s+plan\s+)?(?:select|with|insert|update|delete)\s[^;]*
    | (?:vacuum|analyze|optimize)(?:\s+(?:analyze|verbose|table)\b)*+(?:\s+{_TABLES})?
    | pragma\s+(?:foreign_key_check|integrity_check|quick_check|table_info)(?:\s*\({_NAME}\))?
    ) \s*"""
)
_CONSTANT = re.compile(rf"(?i)\s*set\s+{VARIABLE}\s*:?=\s*(\d+(?:\.\d+)?|{QUOTED})\s*")
# mysqldump puts these in comments that the server runs. DISABLE KEYS only concerns speed.
_DUMPED = re.compile(
    r"(?is)(?:\s|--[^\n]*+)*+/\*M?!\d*+\s*+(?:(set\s[^;*]*+)|alter\s+table\s\S+\s\w+\skeys\s*)\*/\s*"
)
_QUOTED_LENGTH = 60


def split(dialect: Dialect, script: str, kind_of: KindOf) -> list[str]:
    """Splits a script at its semicolons, and makes its curly quotes straight."""
    script = dialect.lexicon.straighten(script)
    if dialect.has_psql:
        script = without_commands(dialect, script)
    outline = outline_of(dialect, script)
    cuts = [(0, 0), *(end.span() for end in _END.finditer(outline)), (len(script), 0)]
    statements = []
    for part in (slice(before[1], after[0]) for before, after in pairwise(cuts)):
        if outline[part].strip():
            statements.append(script[part].strip())
        elif dumped := _DUMPED.fullmatch(script[part]):
            statements += [dumped[1].strip()] if dumped[1] else []
        else:
            dialect.check_text(script[part], outline[part])  # a comment that the server would run
    return with_block(dialect, statements, kind_of) if dialect.has_psql else statements


def working_statements(
    dialect: Dialect, statements: Sequence[str], database: str, current: Current
) -> list[str]:
    """Drops what only sets up a session or a transaction, and writes out constant variables.

    A ROLLBACK, and the settings that a card must name, are kept as `MARKS`.
    """
    kept: list[str] = []
    constants: dict[str, str] = {}
    settings = Settings(current)
    outlines = [_bare_outline(dialect, sql, statements) for sql in statements]
    # A variable is written out only if the script never gives it anything but a constant.
    others = (each for each in outlines if dialect.has_variables and not _CONSTANT.fullmatch(each))
    varying = {name for each in others for name in _variables_set(dialect, each)}
    heads = zip(statements, map(temporary_table, outlines), strict=True)
    temporary = {_plain(sql[slice(*head.span(1))]) for sql, head in heads if head}
    for sql, outline in zip(statements, outlines, strict=True):
        constant = _CONSTANT.fullmatch(outline) if dialect.has_variables else None
        if constant and constant[1].lower() not in varying:
            constants[constant[1].lower()] = sql[slice(*constant.span(2))]
        elif use := _USE.fullmatch(outline):
            with naming(dialect, sql, statements):
                _require_database(sql[slice(*use.span(1))], database)
        elif _ROLLBACK.fullmatch(outline.strip()):
            kept.append(ROLLBACK)
        elif (stand_ins := settings.stand_ins(sql, outline)) is not None:
            kept += stand_ins
        elif not (_NEEDLESS.fullmatch(outline.strip()) or _drops_only(temporary, sql, outline)):
            kept.append(_with_constants(dialect, sql, outline, constants))
    return kept


def only_looks(dialect: Dialect, sql: str) -> bool:
    """Whether it is a SHOW, a VACUUM or the like, which a change can do without."""
    return bool(_LOOKS.fullmatch(outline_of(dialect, sql).rstrip().rstrip(";")))


@contextmanager
def naming(dialect: Dialect, sql: str, statements: Sequence[object]) -> Iterator[None]:
    """Makes a refusal in the block say which statement it is about, if there are several."""
    try:
        yield
    except Refused as refusal:
        if len(statements) > 1:
            refusal.args = (about(dialect, sql, str(refusal)),)
        raise


def about(dialect: Dialect, sql: str, message: str) -> str:
    """Puts the start of the statement, less its leading comments, before a message."""
    start = sql.lstrip()
    for comment in dialect.lexicon.comments(sql):
        start = start.removeprefix(comment).lstrip()
    start = " ".join(start[: 10 * _QUOTED_LENGTH].split())
    start = start if len(start) <= _QUOTED_LENGTH else f"{start[:_QUOTED_LENGTH]}…"
    return _("In “{statement}”: {message}").format(statement=start, message=message)


def _bare_outline(dialect: Dialect, sql: str, statements: Sequence[str]) -> str:
    with naming(dialect, sql, statements):
        return outline_of(dialect, sql).rstrip().rstrip(";")


def _drops_only(tables: set[str], sql: str, outline: str) -> bool:
    drop = _DROP.fullmatch(outline)
    names = _DROPPED.finditer(outline, *drop.span(1)) if drop else ()
    return bool(drop) and {_plain(sql[slice(*name.span(1))]) for name in names} <= tables


def _plain(name: str) -> str:
    return name.strip('`"[]').casefold()


def _variables_set(dialect: Dialect, outline: str) -> set[str]:
    inside = re.findall(rf"{VARIABLE}\s*:=", outline)
    return {*assigned_variables(dialect, outline), *map(str.lower, inside)}


def _with_constants(dialect: Dialect, sql: str, outline: str, constants: dict[str, str]) -> str:
    parts, at = [], 0
    for use in used_variables(dialect, outline) if constants else ():
        if value := constants.get(use[1].lower()):
            parts += [sql[at : use.start()], value]
            at = use.end()
    return "".join(parts) + sql[at:]


def _require_database(name: str, database: str) -> None:
    if _plain(name) != database.casefold():
        raise Refused(_("That is not the database that the bot works on."))
