"""Reads the commands of psql that people leave in a pasted script."""

import re

from bot.database.dialects.interface.dialect import Dialect
from bot.database.errors import Refused
from bot.database.sql.forms import QUOTED
from bot.database.sql.gset import KeptRow, kept_row
from bot.database.sql.parsing import outline_of
from bot.i18n import _

_COMMAND_OR_VARIABLE = re.compile(rf"(?P<command>\\[^\\\n]*)|(?<![:\w]):(?P<name>\w+|{QUOTED})")
_SET = re.compile(rf"\\set[ \t]+(\w+)[ \t]+([\w.+-]+|{QUOTED})\s*")
_OUTPUT = re.compile(r"\\(?:echo|qecho|pset|timing|x)\b")  # these only concern what psql prints
# psql reads escapes in a value, and runs one in backticks. The length bounds the script's growth.
_PLAIN_VALUE = re.compile(r"[\w.+-]{1,200}|'((?:[^'\\]|''){0,200})'")
_GSET = re.compile(r"\\gset(?:[ \t]+(\w+))?\s*;?\s*")


def without_commands(dialect: Dialect, script: str) -> str:
    """Writes out the variables that `\\set` gives a constant, and drops the harmless commands.

    A `\\gset` becomes an INTO of a record, for `gset.with_block` to complete.
    """
    if "\\" not in script:
        return script
    outline = outline_of(dialect, script)
    variables = _Variables(dialect)
    parts: list[str] = []
    at = since = 0  # in the script, and the first part after the last `\\gset`
    for found in _COMMAND_OR_VARIABLE.finditer(outline) if "\\" in outline else ():
        typed, text = script[slice(*found.span())], ""
        parts.append(script[at : found.start()])
        if found["name"]:
            text = variables.written_out(typed)
        elif gset := _GSET.fullmatch(found[0]):
            text, since = variables.keep("".join(parts[since:]), gset[1] or ""), len(parts) + 1
        elif (setting := _SET.fullmatch(found[0])) and (
            value := _PLAIN_VALUE.fullmatch(typed[slice(*setting.span(2))])
        ):
            variables.set(setting[1], value[0] if value[1] is None else value[1].replace("''", "'"))
        elif not _OUTPUT.match(found[0]):
            words = _(
                "{command} is a command of psql, which is not SQL. Only \\gset, and \\set with a"
                " short constant, are taken."
            )
            raise Refused(words.format(command=typed.split()[0][:40]))
        parts.append(text)
        at = found.end()
    return "".join(parts) + script[at:]


class _Variables:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._constants: dict[str, tuple[str, int]] = {}  # with the number of rows kept before
        self._rows: list[KeptRow] = []

    def set(self, name: str, value: str) -> None:
        self._constants[name] = value, len(self._rows)

    def keep(self, text: str, prefix: str) -> str:
        self._rows.append(kept_row(self._dialect, text, len(self._rows) + 1, prefix))
        return self._rows[-1].into

    def written_out(self, use: str) -> str:
        """Replaces :name, :'name' or :"name". An unknown name stays, as it does in psql."""
        name, dialect = use.strip(":'\""), self._dialect
        value, since = self._constants.get(name, (None, 0))
        rows = [row for row in self._rows[since:] if row.has(name) or row.may_have(name)]
        if not rows:
            write = {"'": dialect.literal, '"': dialect.quote}.get(use[1], str)
            return use if value is None else write(value)
        if use[1] == '"' or not (rows[-1].has(name) or (value is None and len(rows) == 1)):
            words = _(
                "The value of {variable} is unclear. Give it by AS, in the query of a \\gset."
            )
            raise Refused(words.format(variable=use[:80]))
        return rows[-1].field(name)
