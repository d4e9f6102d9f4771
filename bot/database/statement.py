"""A statement that has passed vetting."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.tokenizer_core import Token

from bot.database.effects import Action
from bot.database.lineage.scope import Relation
from bot.database.schema import Table


@dataclass(frozen=True)
class Statement:
    sql: str  # as given
    body: str  # up to the end of its last token, so with no trailing semicolon or comment
    tokens: Sequence[Token]  # their offsets are into `sql`
    tree: exp.Expr
    action: Action
    target: Table | None  # the table that a write changes
    target_node: exp.Table | None  # where the statement names it, with its alias
    tables: tuple[Table, ...]  # every table and view named, the target too
    sources: tuple[Table, ...]  # those named anywhere but as the target, and those under views
    result: Relation  # the columns of a read, and which of them are masked
