"""A statement that has passed vetting."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.tokenizer_core import Token

from bot.database.effects import Action
from bot.database.lineage.scope import Relation
from bot.database.lineage.writes import Target
from bot.database.schema import Names, Table
from bot.database.secret_flow import SecretFlow
from bot.database.sql.declarations import Declaration
from bot.database.sql.fragment import Edits, SqlFragment


@dataclass(frozen=True)
class Filling:
    """How a statement makes a temporary table, or adds rows to one."""

    table: str  # its key
    query_at: int  # the offset in the SQL of the query or the VALUES that give the rows
    declared: Declaration | None = None  # None if the table takes the query's columns
    names: Names = ()  # the declared columns that an INSERT gives


@dataclass(frozen=True)
class Statement:
    """Vetted SQL, with the tables that it names and what it does to them."""

    sql: str  # as given
    body: str  # up to the end of its last token, so with no trailing semicolon or comment
    tokens: Sequence[Token]  # their offsets are into `sql`
    tree: exp.Expr
    action: Action
    targets: tuple[Target, ...]  # what it writes; a plain write's own action comes first
    tables: tuple[Table, ...]  # every table and view named, the targets too
    sources: tuple[Table, ...]  # those named anywhere but as a target, and those under views
    result: Relation  # the columns of a read, and which of them are masked
    secrets: Sequence[SecretFlow] = ()  # what it takes from unmasked columns that may be secret
    functions: Names = ()  # those that it calls of the policy's `functions`
    procedures: Names = ()  # and of its `procedures`, which write
    sets_variables: Names = ()
    uses_variables: Names = ()
    filling: Filling | None = None  # of the temporary table that takes its result
    temporary: Sequence[exp.Table] = ()  # where it names such tables
    replaces: bool = False  # it deletes the rows that its own collide with
    skips_rows: bool = False  # an UPDATE IGNORE
    # Those of a DO block, each with its offset in `sql`. The block itself has no tokens or tree.
    parts: Sequence[tuple[int, "Statement"]] = ()
    key_function: str | None = None  # by which it asks for a key that an earlier INSERT generated

    @property
    def target(self) -> Target:
        return self.targets[0]

    @property
    def only_stores(self) -> bool:
        """Whether it only keeps values for later statements."""
        return bool(self.sets_variables or self.filling)

    @property
    def calls_routines(self) -> bool:
        return bool(self.functions or self.procedures)

    @property
    def quoted_tables(self) -> tuple[Table, ...] | None:
        """The tables whose values its errors may quote, or None if that cannot be told."""
        tables = (*self.tables, *self.sources)
        has_views = any(table.view is not None for table in tables)
        return None if self.calls_routines or self.secrets or has_views else tables

    def fragment(self, edits: Edits | None = None) -> SqlFragment:
        """The whole statement as a fragment, with `edits` applied to its text."""
        return SqlFragment(self.body, self.tokens, edits or {})
