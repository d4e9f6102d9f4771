"""Table definitions as the database's catalog gives them, and helpers to look into them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from bot.database.effects import Action

Names = tuple[str, ...]

WRITING_RULES = ("CASCADE", "SET NULL", "SET DEFAULT")  # of a foreign key
_INTEGER = re.compile(r"(?i)(small|medium|big)?int(eger)?\b")
_TEXT = re.compile(r"(?i)char|text|clob|json|blob|binary|string|^$")


@dataclass(frozen=True)
class Column:
    """A column's definition, and whether it is masked."""

    name: str
    type: str  # as the database spells it, with length, scale and sign
    nullable: bool = True
    default: str | None = None  # SQL
    identity: bool = False  # serial, AUTO_INCREMENT, IDENTITY or SQLite's rowid alias
    generated: bool = False  # computed from other columns
    auto_updated: bool = False  # ON UPDATE CURRENT_TIMESTAMP, rowversion
    comment: str | None = None
    choices: tuple[str, ...] = ()  # an enum's values
    masked: bool = False
    secret: bool = False  # masked by its name alone: not even comparable with a literal
    expression: str | None = None  # a generated column's SQL
    invisible: bool = False  # left out of SELECT * and of an INSERT with no column list
    collation: str | None = None
    base_type: str | None = None  # under a PostgreSQL domain
    named_by: str | None = None  # in an option table: the column that tells if a value is a secret


@dataclass(frozen=True)
class TableName:
    """A table's schema and name, spelled as in the catalog."""

    schema: str | None  # None on SQLite
    name: str


@dataclass(frozen=True)
class TableEntry:
    """A table or view in the catalog's listing, before its definition is loaded."""

    id: TableName
    default: bool  # its name finds it without a schema
    view: str | None = None  # a view's SELECT; empty when the login may not see it
    parents: tuple[TableName, ...] = ()  # tables that it is a partition of, or inherits from
    granted: bool = True  # the login may read at least a column of it
    is_partition: bool = False

    @property
    def label(self) -> str:
        return self.id.name if self.default else f"{self.id.schema}.{self.id.name}"


@dataclass(frozen=True)
class Family:
    """The labels of the tables that share rows with some, by partitioning or inheritance."""

    below: frozenset[str] = frozenset()  # those tables themselves, and their descendants
    above: frozenset[str] = frozenset()  # their ancestors


@dataclass(frozen=True)
class ForeignKey:
    """A reference from a child table's columns to a parent table's."""

    child: TableName
    columns: tuple[str, ...]
    parent: TableName
    parent_columns: tuple[str, ...]
    on_delete: str = "NO ACTION"  # or RESTRICT, CASCADE, SET NULL, SET DEFAULT
    on_update: str = "NO ACTION"
    deferred: bool = False
    cleared: tuple[str, ...] = ()  # the only columns that ON DELETE SET NULL (...) sets, if named
    needs_equal_parent: bool = True  # False if NOT ENFORCED, or if a PERIOD need only be covered


@dataclass(frozen=True)
class IndexDefinition:
    """A unique index on expressions or on some rows only, in the database's own SQL."""

    terms: tuple[str, ...]
    where: str | None = None


@dataclass(frozen=True)
class Trigger:
    """An enabled trigger and the events that fire it."""

    name: str
    events: frozenset[str]  # of "insert", "update", "delete"
    # Its body with those of the routines that it calls; None if any cannot be read.
    source: str | None = field(default=None, compare=False)
    columns: Names = field(default=(), compare=False)  # those of UPDATE OF
    before_row: bool = field(default=False, compare=False)  # its result can skip the row
    per_statement: bool = field(default=False, compare=False)  # it fires even for no rows
    instead: bool = field(default=False, compare=False)  # a rewrite rule or INSTEAD OF trigger
    untrusted: bool = field(
        default=False, compare=False
    )  # its language can act outside the database


@dataclass(frozen=True)
class Table:
    """The definition of a table or view, and whether the policy hides it."""

    id: TableName
    label: str  # as people see it: the schema only when it is not the default one
    columns: tuple[Column, ...]
    primary_key: tuple[str, ...] = ()
    unique_keys: tuple[tuple[str, ...], ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()  # where this table is the child
    referenced_by: tuple[ForeignKey, ...] = ()  # where it is the parent, hidden children too
    sees_all_children: bool = True  # False if the login's grants may hide some of `referenced_by`
    referable: tuple[str, ...] = ()  # where children can go unseen: columns that they may refer to
    checks: tuple[str, ...] = ()
    triggers: tuple[Trigger, ...] = ()  # PostgreSQL's rules count as triggers
    comment: str | None = None
    view: str | None = None  # a view's SELECT
    hidden: bool = False
    readable: bool = True
    row_security: bool = False
    filtered: bool = False  # its row security applies to this login
    transactional: bool = True  # False for MyISAM and the like
    virtual: bool = False  # SQLite's; one that repeats another table's content has a `view` too
    replaces_on_conflict: bool = False  # SQLite's ON CONFLICT REPLACE
    ancestors: tuple[TableName, ...] = ()  # by partitioning or inheritance, nearest first
    inheritors: tuple[TableName, ...] = ()  # descendants that are tables in their own right
    is_partition: bool = False
    partition_columns: Names = ()  # those that decide a row's partition, at any level
    # Other tables' foreign keys to one of its partitions, which `referenced_by` leaves out.
    partitions_referenced_by: tuple[ForeignKey, ...] = ()

    @property
    def root(self) -> TableName:
        """The table as a whole, if this is a partition of one."""
        return self.ancestors[-1] if self.is_partition and self.ancestors else self.id


def names_of(table: Table) -> Names:
    return tuple(column.name for column in table.columns)


def columns_of(table: Table, names: Iterable[str]) -> list[Column]:
    by_name = {column.name: column for column in table.columns}
    return [by_name[name] for name in names]


def key_of(table: Table) -> Names:
    """Returns the columns that identify a row, or none if the table allows duplicate rows."""
    if table.primary_key:
        return table.primary_key
    required = {column.name for column in table.columns if not column.nullable}
    return next((key for key in table.unique_keys if required.issuperset(key)), ())


def identity(table: Table) -> Names:
    """Returns the table's key, or all its columns if it has no key."""
    return key_of(table) or names_of(table)


def unique_keys(table: Table) -> list[Names]:
    """Returns the primary key and every other unique key."""
    return [key for key in dict.fromkeys((table.primary_key, *table.unique_keys)) if key]


def triggers_on(table: Table, action: Action) -> list[str]:
    """Returns the names of the triggers that the action fires."""
    return [trigger.name for trigger in table.triggers if action.value in trigger.events]


def is_fully_visible(table: Table | None) -> bool:
    """Whether the bot can read and show every row of the table."""
    return table is not None and table.readable and not (table.hidden or table.row_security)


def is_readable_whole(table: Table | None) -> bool:
    """Like `is_fully_visible`, but row security counts only if it applies to this login."""
    return table is not None and table.readable and not (table.hidden or table.filtered)


def masked_names(table: Table) -> set[str]:
    return {column.name for column in table.columns if column.masked}


def naming_keys(table: Table, names: Iterable[str]) -> Names:
    """Returns the columns that tell whether the values of these columns are secrets."""
    wanted = set(names)
    return tuple(c.named_by for c in table.columns if c.named_by and c.name in wanted)


def is_private(table: Table) -> bool:
    """Whether a row of the table may hold a value that must not be shown."""
    return table.hidden or any(column.masked or column.named_by for column in table.columns)


def is_temporal(column: Column) -> bool:
    return column.type.lower().startswith(("date", "time", "smalldate"))


def is_integer(column: Column) -> bool:
    return bool(_INTEGER.match(column.type))


def holds_text(column: Column) -> bool:
    return bool(_TEXT.search(column.base_type or column.type))


def foreign_key_actions(
    table: Table, action: Action, assigned: Names | None = None
) -> Iterator[tuple[TableName, Action]]:
    """Yields each child table that the action may cascade to, with what happens to its rows.

    For an update, `assigned` narrows them down.
    """
    for key in (*table.referenced_by, *table.partitions_referenced_by):
        if action is Action.UPDATE and assigned and set(assigned).isdisjoint(key.parent_columns):
            continue
        rule = key.on_delete if action is Action.DELETE else key.on_update
        if action is not Action.INSERT and rule in WRITING_RULES:
            yield key.child, action if rule == "CASCADE" else Action.UPDATE
