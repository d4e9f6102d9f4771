"""What one statement does to one table, in values that the engine can store again exactly."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from bot.database.effects import Action
from bot.database.frame import Frame, Values, distinct, same_rows
from bot.database.schema import Names, Table, TableName, identity


@dataclass(frozen=True)
class Delta:
    """`before` and `after` pair up row by row. An insert has no before, a delete no after.

    In a forecast `after` holds the values known in advance; in a loaded image, whole rows.
    """

    table: TableName
    action: Action
    before: Frame = field(default_factory=Frame)
    after: Frame = field(default_factory=Frame)
    assigned: Names = ()  # the columns that an update sets
    runtime_values: Mapping[str, str] = field(
        default_factory=dict
    )  # known only at run time: their SQL
    trigger_owned: Names = ()  # written too, but the database may have the last word
    via: str | None = None  # the foreign key action that led here, e.g. "CASCADE"
    observed: Frame | None = None  # what an earlier attempt found in place of `after`
    inputs: Names = ()  # the row's columns that late values are computed from

    def __len__(self) -> int:
        return len(self.after.rows if self.action is Action.INSERT else self.before.rows)

    @property
    def outcome(self) -> Frame:
        return self.observed or self.after

    def result(self, names: Names) -> Sequence[Values]:
        """The values that the rows will have in these columns, none of which may be late."""
        if set(names).issubset(self.after.columns):
            return self.after.pick(names)
        if set(names).isdisjoint(self.after.columns):
            return self.before.pick(names)
        return self.before.beside(self.after).pick(names)

    def knows(self, names: Names) -> bool:
        known = {*self.before.columns, *self.after.columns}.difference(self.runtime_values)
        return known.issuperset(names)

    def at(self, places: Sequence[int]) -> Self:
        before = self.before.at(places) if self.before.rows else self.before
        after = self.after.at(places) if self.after.rows else self.after
        return replace(self, before=before, after=after)

    def narrowed(self, table: Table) -> Self:
        """Without the columns of updated rows that a card does not stand for."""
        if self.action is not Action.UPDATE:
            return self
        kept = distinct(identity(table), self.assigned, self.inputs)
        return replace(self, before=self.before.only(kept))

    def pairs(self) -> Sequence[Values]:
        if self.action is Action.UPDATE:
            return self.before.beside(self.after).rows
        return self.before.rows or self.after.rows

    def agrees_with(self, other: Self) -> bool:
        return self.signature == other.signature and (
            (self.before.rows, self.after.rows) == (other.before.rows, other.after.rows)
            or same_rows(self.pairs(), other.pairs())
        )

    @property
    def signature(self) -> tuple[object, ...]:
        return self.table, self.action, self.via, self.before.columns, self.after.columns
