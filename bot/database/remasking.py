"""Masks what was stored of a change under an earlier policy, as the present one would."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.database.effects import Action, Effect, RowChange, Summary
from bot.database.schema import Column, Table, is_private
from bot.database.secret_names import names_a_secret
from bot.database.secret_text import without_secrets
from bot.database.values import MASK, Cell, Row


class Remasker:
    """Masks one change's stored rows and texts.

    `tables` are those of its tables that are still visible. `allowed` says whether its statements
    still pass vetting; if not, what they write may come from a column that is now masked.
    """

    def __init__(self, summary: Summary, tables: Sequence[Table], allowed: bool) -> None:
        self._summary = summary
        self._tables = {table.label: table for table in tables}
        self._allowed = allowed
        gone = any(effect.table not in self._tables for effect in summary.effects)
        self._private = gone or not allowed or any(map(is_private, tables))
        names = [c.name for table in tables for c in table.columns if c.masked or c.named_by]
        self._named = r"\w" if gone else "|".join(map(re.escape, names))

    def summary(self) -> Summary:
        summary = self._summary
        return replace(
            summary,
            effects=tuple(map(self._effect, summary.effects)),
            # Triggers may have copied any value into these rows.
            side_effects=tuple(
                replace(effect, sample=()) if self._private else self._effect(effect)
                for effect in summary.side_effects
            ),
            warnings=tuple(map(self.text, summary.warnings)),
        )

    def text(self, text: str) -> str:
        """Cuts one of the gate's sentences at its first masked value, given as `name = value`."""
        if self._named:
            text = re.sub(rf"(?s)((?:{self._named}) = ).*", rf"\1{MASK}", text)
        return without_secrets(text)

    def error(self, text: str) -> str:
        """Cuts a database's error where a value could start."""
        if self._private:
            text = re.sub(r"""(?s)(['"«„“(]|(?<=: )|(?<= = )).+""", MASK, text)
        return without_secrets(text)

    def _effect(self, effect: Effect) -> Effect:
        table = self._tables.get(effect.table)
        if table is None:
            return replace(effect, sample=())
        columns = {column.name: column for column in table.columns}
        written = effect.columns if effect.action is Action.INSERT else effect.set_columns
        clear = {n: c for n, c in columns.items() if self._allowed or n not in written}
        sample = (
            RowChange(_row(effect, row.before, columns), _row(effect, row.after, clear))
            for row in effect.sample
        )
        return replace(effect, sample=tuple(sample))


def _row(effect: Effect, row: Row | None, columns: dict[str, Column]) -> Row | None:
    if row is None:
        return None
    values = dict(zip(effect.columns, row, strict=True))
    return tuple(_cell(columns.get(name), value, values) for name, value in values.items())


def _cell(column: Column | None, value: Cell, row: dict[str, Cell]) -> Cell:
    if column is None or column.masked:
        return MASK
    if (key := column.named_by) and (key not in row or names_a_secret(row[key])):
        return MASK
    return without_secrets(value) if isinstance(value, str) else value
