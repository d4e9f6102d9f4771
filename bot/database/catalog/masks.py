"""Decides which columns are masked: by the policy, by their names, or by their sources."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.database.catalog.names import spellings
from bot.database.config import Exposure
from bot.database.lineage.scope import Privacy
from bot.database.schema import Column, TableName

_SECRET = re.compile(
    r"""pass_?(word|wd|phrase)|(^|_)pass_?(code|hash)|(token|secret)$|密[碼码]|卡[號号]
    |(^|_)(pwd|pw|secrets?|token|cvv2?|cvc2?|credentials?|totp|otp)(_|\d|$)
    |(access|refresh|auth|api|session|reset)_?tokens?
    |(^|_)(api|private|access|secret|signing|encryption)_?keys?(_|$)
    |(^|_)(credit_?|debit_?)?(card|cc)_?(numbers?|num|no|nr|pan)(_|$)
    |(^|_)(credit_?card|pass)$|^(pan|pin|tokens)$""",
    re.VERBOSE,
)
# Names such as password_changed_at and token_count describe a secret but hold none.
_ABOUT_A_SECRET = re.compile(r"_(at|on|date|time|count|type|expiry|expires|required|last_?4)$")


def looks_secret(name: str) -> bool:
    """Whether a column's name suggests a password, a token or a card number."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|\W+", "_", name).lower()
    return bool(_SECRET.search(words)) and not _ABOUT_A_SECRET.search(words)


def apply_masks(
    exposure: Exposure,
    family: Iterable[TableName],
    columns: Sequence[Column],
    inherited: Sequence[Privacy],
) -> tuple[Column, ...]:
    """Returns the columns with `masked` and `secret` set.

    `family` is the table and those that share its rows. `inherited` is the privacy that a view's
    columns get from the tables under it.
    """
    tables = {spelling for name in family for spelling in spellings(name)}
    masked, unmasked = _names(exposure.mask, tables), _names(exposure.unmask, tables)
    privacy: dict[str, Privacy] = {}
    for column, floor in zip(columns, inherited, strict=True):
        name = column.name.lower()
        if name not in unmasked and looks_secret(column.name):
            floor = max(floor, Privacy.SECRET)
        privacy[column.name] = max(floor, Privacy(name in masked))
    generated = [c for c in columns if c.expression and c.name.lower() not in unmasked]
    for column in generated * len(generated):  # repeated, as one may depend on a later one
        if any(level and mentions(column.expression, name) for name, level in privacy.items()):
            privacy[column.name] = Privacy.SECRET
    return tuple(_with(column, privacy[column.name]) for column in columns)


def _names(written: Iterable[str], tables: set[str]) -> set[str]:
    parts = (name.lower().rpartition(".") for name in written)
    return {column for table, _dot, column in parts if table in tables}


def mentions(sql: str | None, name: str) -> bool:
    """Whether the SQL contains the name as a whole word."""
    return bool(re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", sql or ""))


def _with(column: Column, privacy: Privacy) -> Column:
    return replace(column, masked=True, secret=privacy > Privacy.MASKED) if privacy else column
