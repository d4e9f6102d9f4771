"""Chooses the parents whose labels help people to know a table's rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from bot.database.catalog.implied_keys import implied_keys
from bot.database.catalog.own_labels import is_told_apart, short_label
from bot.database.changes.workspace import Workspace
from bot.database.extras import may_read
from bot.database.schema import (
    ForeignKey,
    Names,
    Table,
    columns_of,
    key_of,
    masked_names,
    names_of,
    unique_keys,
)
from bot.database.secret_names import snake_case

_MOST_PARENTS_TRIED = 4
# The parents that a row belongs to, as opposed to those that only classify it. Best first.
_OWNERS = (
    "order",
    "invoice",
    "customer",
    "client",
    "account",
    "member",
    "user",
    "product",
    "variant",
    "post",
    "entity",
)
_KEY_WORDS = {"id", "number", "no", "code"}  # as in order_id and orderNumber


@dataclass(frozen=True)
class Parent:
    """A table whose row names a child's row, with the columns that do so."""

    key: ForeignKey
    table: Table
    columns: Names


def order_reference(workspace: Workspace, table: Table) -> Names:
    """Returns the columns that refer to a row's order, if only its key tells that order apart."""
    if workspace.schema.label_of(table) is not None:
        return ()
    for key in _clear_keys(workspace, table):
        parent = workspace.schema.table(key.parent) if _rank(table, key) == 0 else None
        if parent and not parent.hidden and not is_told_apart(workspace.schema, parent):
            return tuple(name for name in key.columns if name not in key_of(table))
    return ()


def parents_of(
    workspace: Workspace, table: Table, has_label: bool, assigned: Names
) -> list[Parent]:
    """Returns up to two parents that name a row, and any that an update replaces.

    A row with a label of its own takes one at most. A parent that only classifies a row, such as
    its currency, is the last resort.
    """
    keys = _clear_keys(workspace, table)
    keys.sort(key=lambda key: (_rank(table, key), names_of(table).index(key.columns[0])))
    moved = [key for key in keys if not set(assigned).isdisjoint(key.columns)]
    owning = [key for key in keys if _rank(table, key) <= len(_OWNERS)]
    most = 0 if workspace.schema.label_of(table) is not None else 1 if has_label else 2
    found = list(_first(workspace, owning, most))
    if most and not (found or has_label):
        found += _first(workspace, keys[len(owning) :], 1)
    found += _first(workspace, moved, 2)
    return list({parent.key.columns: parent for parent in found}.values())


def _clear_keys(workspace: Workspace, table: Table) -> list[ForeignKey]:
    """Returns the table's references, declared or implied, that no mask covers."""
    clear = set(names_of(table)) - masked_names(table)
    keys = [*table.foreign_keys, *implied_keys(workspace.schema, table, _OWNERS)]
    return [key for key in keys if clear.issuperset(key.columns)]


def _first(workspace: Workspace, keys: list[ForeignKey], most: int) -> Iterator[Parent]:
    parents = (_parent(workspace, key) for key in keys[:_MOST_PARENTS_TRIED])
    return islice(filter(None, parents), most)


def _rank(table: Table, key: ForeignKey) -> int:
    words = set(snake_case(key.columns[0]).split("_")) - _KEY_WORDS
    if owners := [rank for rank, owner in enumerate(_OWNERS) if words == {owner}]:
        return owners[0]
    if key.on_delete == "CASCADE" or set(key.columns).issubset(key_of(table)):
        return len(_OWNERS)
    return len(_OWNERS) + 1 + any(column.nullable for column in columns_of(table, key.columns))


def _parent(workspace: Workspace, key: ForeignKey) -> Parent | None:
    table = workspace.schema.table(key.parent)
    if not (table and may_read(workspace.schema, table)) or masked_names(table) & {
        *key.parent_columns
    }:
        return None
    finds_one_row = set(key.parent_columns) in map(set, unique_keys(table))
    columns = short_label(workspace.schema, table) if finds_one_row else ()
    return Parent(key, table, columns) if columns else None
