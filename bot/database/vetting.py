"""Vets a statement by parsing it. The database's own restrictions are the second guard."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import TypeGuard

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from bot.database.catalog.catalog import Schema
from bot.database.config import Exposure
from bot.database.dialects.interface.dialect import Dialect, FunctionCall
from bot.database.effects import Action
from bot.database.errors import Refused
from bot.database.lineage import refusals
from bot.database.lineage.query import Lineage
from bot.database.lineage.scope import Relation
from bot.database.lineage.writes import follow_write
from bot.database.schema import Table
from bot.database.secret_flow import SecretFlow, exposing, may_carry_secrets, secret_flows
from bot.database.sql.calls import RANDOM_FUNCTIONS, calls_in, forbidden_calls
from bot.database.sql.fragment import Edits, SqlFragment
from bot.database.sql.parsing import Parsed, claimed_action, parse, too_deep
from bot.i18n import _

_ROOTS: dict[Action, tuple[type[exp.Expr], ...]] = {
    Action.SELECT: (exp.Select, exp.SetOperation, exp.Subquery, exp.Values),
    Action.INSERT: (exp.Insert,),
    Action.UPDATE: (exp.Update,),
    Action.DELETE: (exp.Delete,),
}
_WRITES = (exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Create, exp.Drop, exp.Command)
_VARIABLES = (exp.Parameter, exp.SessionParameter, exp.Placeholder)
_ROW_FILTERS = (
    *(exp.Where, exp.Having, exp.Group, exp.Order, exp.Limit, exp.Offset, exp.Distinct),
    *(exp.From, exp.Join, exp.Table, exp.CTE),
)
_NAMED = (exp.Identifier, exp.Anonymous)
# PostgreSQL's types that are a catalog's row, or look a name up in one; _ marks an array.
_CATALOG_TYPE = re.compile(
    r"(?i)_?(pg_.*|reg(class|collation|namespace|oper|operator|proc|procedure|role|type))"
)


@dataclass(frozen=True)
class Statement:
    """A statement that has passed vetting, with the tables that it names."""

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
    secrets: Sequence[SecretFlow] = ()  # what it takes from unmasked columns that may be secret
    calls_routines: bool = False  # it calls a function that the policy lists

    @property
    def quoted_tables(self) -> tuple[Table, ...] | None:
        """The tables whose values its errors may quote, or None if that cannot be told."""
        tables = (*self.tables, *self.sources)
        has_views = any(table.view is not None for table in tables)
        return None if self.calls_routines or self.secrets or has_views else tables

    def fragment(self, edits: Edits | None = None) -> SqlFragment:
        """The whole statement as a fragment, with `edits` applied to its text."""
        return SqlFragment(self.body, self.tokens, edits or {})


class Vetter:
    """Checks a statement's kind, constructs, function calls, names and use of masked columns."""

    def __init__(self, dialect: Dialect, exposure: Exposure) -> None:
        self._dialect = dialect
        self._exposure = exposure
        # Parses are cached, as a change is vetted when typed, previewed and applied. The trees are
        # shared, so they must not be modified.
        self._parse_short = lru_cache(maxsize=64)(partial(parse, dialect))
        self._parse_long = lru_cache(maxsize=1)(partial(parse, dialect))

    def vet(self, schema: Schema, sql: str, action: Action | None = None) -> Statement:
        """Vets one statement, or raises `Refused`. With `action`, it must be of that kind."""
        claimed = _check_kind(claimed_action(self._dialect, sql), action)
        parsed = self._parse_short(sql) if len(sql) < 2_000 else self._parse_long(sql)
        _check_constructs(parsed, claimed)
        calls = calls_in(self._dialect, parsed)
        self._check_calls(schema, calls, claimed)
        lineage = Lineage(self._dialect, schema.find)
        try:
            statement = _follow(schema, lineage, sql, parsed, claimed)
        except RecursionError:
            raise too_deep() from None
        if self._dialect.calls_by_dot:
            self._check_calls(
                schema, {FunctionCall(None, name) for name in lineage.fields}, claimed
            )
            self._check_row_types(schema, parsed.tree)
        self._check_nothing_missed(lineage, parsed)
        secrets = secret_flows(self._dialect, schema, parsed.tree, lineage.tables)
        listed = {name.rpartition(".")[2].lower() for name in self._exposure.functions}
        called = {name.lower() for name in (*(call.name for call in calls), *lineage.fields)}
        return replace(statement, secrets=secrets, calls_routines=bool(listed & called))

    def check_secrets(self, schema: Schema, statement: Statement) -> Statement:
        """Drops the flows that carry no secret, and refuses a write that would copy one out.

        It may scan a table, so it is for the read connection only.
        """
        carries = partial(may_carry_secrets, self._dialect, schema)
        if not (statement.target and statement.target_node):
            flows = [flow for flow in statement.secrets if flow.keys or carries(flow)]
            return replace(statement, secrets=flows)
        if any(map(carries, exposing(statement.secrets, statement.target_node, statement.target))):
            raise Refused(
                _(
                    "This could copy a secret to where it is not masked. Name the keys whose"
                    " values it is to copy."
                )
            )
        return statement

    def _check_calls(self, schema: Schema, calls: set[FunctionCall], action: Action) -> None:
        writes, permitted = action != Action.SELECT, self._exposure.functions
        found = forbidden_calls(self._dialect, schema.connection, calls, permitted, writes=writes)
        if found:
            raise Refused(
                _(
                    "The function {name} is not allowed. Only built-in functions that just compute"
                    " a value are, and those that the policy lists."
                ).format(name=found[0].name[:200])
            )

    def _check_row_types(self, schema: Schema, tree: exp.Expr) -> None:
        """Refuses a hidden table used as a type, since NULL::t would reveal its columns."""
        for node in tree.find_all(exp.DataType):
            kind = node.args.get("kind")
            if node.this == exp.DataType.Type.USERDEFINED and kind:
                name = kind if isinstance(kind, str) else kind.name
                if _CATALOG_TYPE.fullmatch(name) or schema.hides(name.lstrip("_")):
                    # This is the server's message for a missing type, so it reveals nothing.
                    written = node.parent.sql("postgres") if _is_array(node.parent) else node.sql()
                    raise Refused(f'type "{written}" does not exist')

    def _check_nothing_missed(self, lineage: Lineage, parsed: Parsed) -> None:
        """Refuses a subquery or a masked name that the lineage walk did not reach."""
        selects = sum(token.token_type == TokenType.SELECT for token in parsed.tokens)
        if selects > len(lineage.selects):
            raise refusals.unsupported(parsed.tree)
        private = lineage.private_names
        if not private:
            return
        for name in lineage.guessed & private:
            raise refusals.masked(exp.column(name))
        starts = {node.meta.get("start") for node in parsed.tree.find_all(*_NAMED)}
        for token in parsed.tokens:
            quoted = token.token_type == TokenType.IDENTIFIER
            if (quoted or token.token_type == TokenType.VAR) and token.start not in starts:
                key = self._dialect.key(self._dialect.spelling(token.text, quoted))
                if key in private:
                    raise refusals.masked(exp.column(token.text))


def _is_array(node: exp.Expr | None) -> TypeGuard[exp.DataType]:
    return isinstance(node, exp.DataType) and node.is_type("array")


def _follow(
    schema: Schema, lineage: Lineage, sql: str, parsed: Parsed, action: Action
) -> Statement:
    """Resolves the statement's names, and builds the `Statement` from what they refer to."""
    node, target, result = None, None, Relation()
    if action == Action.SELECT:
        result = lineage.query(parsed.tree)
    else:
        node, target = follow_write(lineage, parsed.tree)
        _check_choice_of_rows(parsed.tree)
    tables = {table.id: table for _node, table in lineage.tables}
    read = [table for named, table in lineage.tables if named is not node]
    sources = {under.id: under for table in read for under in (table, *schema.under(table))}
    return Statement(
        sql=sql,
        body=parsed.body,
        tokens=parsed.tokens,
        tree=parsed.tree,
        action=action,
        target=target,
        target_node=node,
        tables=tuple(tables.values()),
        sources=tuple(sources.values()),
        result=result,
    )


def _check_kind(claimed: Action | None, wanted: Action | None) -> Action:
    if claimed is None:
        raise Refused(_("Only a SELECT, an INSERT, an UPDATE or a DELETE can be run here."))
    if wanted and claimed != wanted:
        raise Refused(
            _("This statement is of the kind {found}, but only {wanted} is taken here.").format(
                found=claimed.upper(), wanted=wanted.upper()
            )
        )
    return claimed


def _check_constructs(parsed: Parsed, action: Action) -> None:
    """Refuses syntax that writes, locks or reads state beyond the statement's own kind."""
    tree = parsed.tree
    if not isinstance(tree, _ROOTS[action]):
        raise refusals.unsupported(tree)
    if str(tree.args.get("alternative")).upper() == "REPLACE":
        raise Refused(_("OR REPLACE deletes rows unseen. Use an UPDATE, or ON CONFLICT DO UPDATE."))
    if any(token.token_type == TokenType.TABLE for token in parsed.tokens):
        raise Refused(_("Write SELECT * FROM in place of TABLE."))
    for node in tree.walk():
        if isinstance(node, exp.Literal):
            continue
        if isinstance(node, _WRITES) and node is not tree:
            raise Refused(_("The statement has another change inside it. Send each by itself."))
        if isinstance(node, exp.Into):
            raise Refused(_("SELECT INTO writes its result somewhere. Leave out the INTO."))
        if isinstance(node, exp.Lock):
            raise Refused(_("A statement may not ask for locks. Leave out the locking clause."))
        if isinstance(node, _VARIABLES):
            raise Refused(_("Variables and parameters cannot be used. Write the values out."))
        sequence = isinstance(node, exp.NextValueFor) and action == Action.SELECT
        looks_up = isinstance(node, exp.ObjectIdentifier) and _CATALOG_TYPE.fullmatch(node.name)
        if sequence or looks_up:
            raise refusals.unsupported(node)


def _check_choice_of_rows(tree: exp.Expr) -> None:
    """Refuses a write whose rows are chosen at random. Storing a random value is allowed."""
    for clause in tree.walk(prune=_chooses_rows):
        if _chooses_rows(clause) and any(map(_is_random, clause.walk())):
            raise Refused(
                _("Rows chosen at random cannot be previewed. Select them, then name their keys.")
            )


def _chooses_rows(node: exp.Expr) -> bool:
    return isinstance(node, _ROW_FILTERS) or node.arg_key == "using"


def _is_random(node: exp.Expr) -> bool:
    called = isinstance(node, exp.Anonymous) and node.name.lower() in RANDOM_FUNCTIONS
    return called or isinstance(node, exp.TableSample)
