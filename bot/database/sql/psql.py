"""Reads the commands of psql that people leave in a pasted script."""

import re
from dataclasses import dataclass
from itertools import chain

from bot.database.dialects.interface.dialect import Dialect
from bot.database.dialects.interface.lexicon import FILLER, OPENING, top_level
from bot.database.effects import Action
from bot.database.errors import Refused
from bot.database.sql.parsing import claimed_action, outline_of
from bot.i18n import _

_QUOTED = f"{OPENING}{FILLER}*"
_COMMAND_OR_VARIABLE = re.compile(rf"(?P<command>\\[^\\\n]*)|(?<![:\w]):(?P<name>\w+|{_QUOTED})")
_SET = re.compile(rf"\\set[ \t]+(\w+)[ \t]+([\w.+-]+|{_QUOTED})\s*")
_OUTPUT = re.compile(r"\\(?:echo|qecho|pset|timing|x)\b")  # these only concern what psql prints
# psql reads escapes in a value, and runs one in backticks. The length bounds the script's growth.
_PLAIN_VALUE = re.compile(r"[\w.+-]{1,200}|'((?:[^'\\]|''){0,200})'")
_GSET = re.compile(r"\\gset(?:[ \t]+(\w+))?\s*;?\s*")
_RECORD = "psql_row"
_INTO = re.compile(rf"INTO STRICT ({_RECORD}\d+)\Z")


@dataclass(frozen=True)
class _Result:
    """The row of a `\\gset`. Each of its columns is a variable, after the prefix."""

    record: str
    prefix: str
    query: str  # its outline, in lower case

    def has(self, name: str) -> bool:
        """Whether the variable's column ends an item of the select list or the RETURNING."""
        column = re.escape(name.removeprefix(self.prefix))
        items = self.query.rpartition("returning")[2]
        ends = top_level(items, rf"(?<![\w:]){column}\s*(?:,|\bfrom\b|\Z)")
        return name.startswith(self.prefix) and name.isidentifier() and any(ends)

    def may_have(self, name: str) -> bool:
        is_starred = any(top_level(self.query, r"\*\s*(?:,|\bfrom\b|\Z)"))
        return name.startswith(self.prefix) and name.isidentifier() and is_starred


def without_commands(dialect: Dialect, script: str) -> str:
    """Writes out the variables that `\\set` gives a constant, and drops the harmless commands.

    A `\\gset` becomes an INTO of a record, for `with_block` to complete.
    """
    if "\\" not in script:
        return script
    outline = outline_of(dialect, script)
    values: dict[str, str] = {}
    results: list[_Result] = []
    parts, at, ended = [], 0, 0
    for found in _COMMAND_OR_VARIABLE.finditer(outline) if "\\" in outline else ():
        typed, text = script[slice(*found.span())], ""
        if found["name"]:
            text = _written_out(dialect, typed, values, results)
        elif gset := _GSET.fullmatch(found[0]):
            query = outline[ended : found.start()].rpartition(";")[2].lower()
            results.append(_Result(f"{_RECORD}{len(results) + 1}", gset[1] or "", query))
            values = {name: held for name, held in values.items() if not results[-1].has(name)}
            text, ended = f"INTO STRICT {results[-1].record};", found.end()
        elif (setting := _SET.fullmatch(found[0])) and (
            value := _PLAIN_VALUE.fullmatch(typed[slice(*setting.span(2))])
        ):
            values[setting[1]] = value[0] if value[1] is None else value[1].replace("''", "'")
        elif not _OUTPUT.match(found[0]):
            words = _(
                "{command} is a command of psql, which is not SQL. Only \\gset, and \\set with a"
                " short constant, are taken."
            )
            raise Refused(words.format(command=typed.split()[0][:40]))
        parts += [script[at : found.start()], text]
        at = found.end()
    return "".join(parts) + script[at:]


def with_block(dialect: Dialect, statements: list[str]) -> list[str]:
    """Joins the writes from the first `\\gset` on into a DO block, which holds the records.

    What stood among them without writing comes after it, to be left out or refused as usual.
    """
    records = [_INTO.search(sql) for sql in statements]
    if not any(records):
        return statements
    first = next(place for place, record in enumerate(records) if record)
    inside, after = [], []
    for sql, record in zip(statements[first:], records[first:], strict=True):
        writes = claimed_action(dialect, sql) not in (None, Action.SELECT)
        end = len(outline_of(dialect, sql).rstrip())  # the semicolon goes before a comment
        inside += [f"{sql[:end]};{sql[end:]}"] if record or writes else []
        after += [] if record or writes else [re.sub(rf"\b{_RECORD}\d+\.\w+", "NULL", sql)]
    declared = " ".join(f"{record[1]} record;" for record in records if record)
    block = "\n".join([f"DO $psql$ DECLARE {declared} BEGIN", *inside, "END $psql$"])
    return [*statements[:first], block, *after]


def _written_out(dialect: Dialect, use: str, values: dict[str, str], results: list[_Result]) -> str:
    """Replaces :name, :'name' or :"name". An unknown name stays, as it does in psql."""
    name = use.strip(":'\"")
    if (value := values.get(name)) is None:
        named = (each for each in reversed(results) if each.has(name))
        starred = (each for each in reversed(results) if each.may_have(name))
        result = next(chain(named, starred), None) if use[1] != '"' else None
        return f"{result.record}.{name.removeprefix(result.prefix)}" if result else use
    return {"'": dialect.literal, '"': dialect.quote}.get(use[1], str)(value)
