"""Chooses the columns of a table that people know its rows by."""

import re
from collections.abc import Iterator
from itertools import islice

from bot.database.catalog.catalog import Schema
from bot.database.schema import Column, Names, Table, key_of, unique_keys
from bot.database.secret_names import snake_case

_MOST_NAMES = 2  # of one table; a first and a last name count as one
# The kinds of name, best first. A kind gives one column, its first pattern's if there are several.
# `_` in front stands for the table's own name, as in orders.order_number and wp_posts.post_title.
# A `code` names a row only if it is unique: some shops keep a password reset's token in one.
_KINDS = [
    [re.compile(pattern) for pattern in kind]
    for kind in (
        ["_?(number|no|num|nr|increment_id|reference|ref|sku)|(訂單|订单)?(編號|编号)", "model"],
        [
            "_?(full_?name|name|title|subject)|姓名|名稱|名称",
            "(display_?|company_?)name|company",
            "(customer|client|buyer|product|item)(s?_?name)?|客戶|客户",
        ],
        ["(_|customers?_|billing_|user_)?e_?mail(_address)?", "_?(user_?name|login)"],
    )
]
_PERSON = re.compile(r"(customer_)?(first|last|given|family|sur)_?name")
_OPAQUE = re.compile(r"(^|_)(uu?id|guid|hash|digest|checksum|fingerprint|key|salt|nonce)$")
_READABLE = re.compile(
    r"(?i)((tiny|small|medium|big)?int(eger|\d)?\b|n?(var)?char|\w*text|$)[^\[]*$"
)


def own_label(schema: Schema, table: Table) -> Names:
    """Returns the columns in the policy, or unique and name-like ones, unless masked."""
    clear = [column for column in table.columns if not (column.masked or column.named_by)]
    listed = schema.label_of(table)
    if listed is not None:
        by_name = {column.name.casefold(): column.name for column in clear}
        return tuple(filter(None, (by_name.get(name.casefold()) for name in listed)))
    links = {name for key in table.foreign_keys for name in key.columns}
    usable = [
        column
        for column in clear
        if _READABLE.match(column.base_type or column.type)
        and column.name not in links
        and (column.name,) != key_of(table)
    ]
    names = dict.fromkeys(filter(None, _names(table, usable)))
    return tuple(name for group in islice(names, _MOST_NAMES) for name in group)


def short_label(schema: Schema, table: Table) -> Names:
    """Returns only the best name of the label, unless the policy chose it."""
    columns = own_label(schema, table)
    if schema.label_of(table) is not None:
        return columns
    person = tuple(name for name in columns if _PERSON.search(snake_case(name)))
    return person if columns[:1] == person[:1] else columns[:1]


def is_told_apart(schema: Schema, table: Table) -> bool:
    """Whether a row's label is its own, unlike a buyer's name, which other orders share."""
    label = own_label(schema, table)
    if not label or schema.label_of(table) is not None:
        return bool(label)
    plain = _without_table(table, snake_case(label[0]))
    return label[:1] in unique_keys(table) or any(each.fullmatch(plain) for each in _KINDS[0])


def _names(table: Table, columns: list[Column]) -> Iterator[Names]:
    plain = {column.name: _without_table(table, snake_case(column.name)) for column in columns}
    number, name, contact = (
        tuple(islice((c for each in kind for c in plain if each.fullmatch(plain[c])), 1))
        for kind in _KINDS
    )
    person = tuple(column for column in plain if _PERSON.fullmatch(plain[column].lstrip("_")))
    # Beside a person's name, a title is their job, and a company their employer.
    is_own = name and plain[name[0]].lstrip("_") in ("name", "full_name", "fullname")
    yield from (number, name if is_own else person[:2] or name, contact)
    for key in unique_keys(table):
        if len(key) == 1 and key[0] in plain and not _OPAQUE.search(plain[key[0]]):
            yield key


def _without_table(table: Table, name: str) -> str:
    """Drops a column's first word if it repeats the table's last."""
    first, underscore, rest = name.partition("_")
    noun = snake_case(table.id.name).rpartition("_")[2]
    return underscore + rest if rest and noun.startswith(first.removesuffix("y")) else name
