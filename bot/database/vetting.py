"""Vets a statement by parsing it. The database's own restrictions are the second guard."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import TypeGuard

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from bot.database.catalog.catalog import Schema
from bot.database.config import Exposure
from bot.database.dialects.interface.dialect import Dialect, FunctionCall
from bot.database.effects import Action
from bot.database.errors import Refused
from bot.database.frame import distinct
from bot.database.lineage import refusals
from bot.database.lineage.constructs import (
    CATALOG_TYPE,
    check_choice_of_rows,
    check_constructs,
    select_into,
)
from bot.database.lineage.query import WRITES, Lineage
from bot.database.lineage.scope import Relation, add_variables
from bot.database.lineage.writes import Target, follow_change
from bot.database.secret_flow import exposing, may_carry_secrets, secret_flows
from bot.database.sql import forms
from bot.database.sql.block import Block, Part, read_block
from bot.database.sql.calls import NEW_KEY_FUNCTIONS, calls_in, forbidden_calls, is_listed
from bot.database.sql.kinds import not_supported, wrong_kind
from bot.database.sql.parsing import Parsed, claimed_action, first_word, outline_of, parse, too_deep
from bot.database.sql.quoted_text import may_be_a_column, with_single_quotes
from bot.database.sql.script import naming
from bot.database.statement import Statement
from bot.database.temporary_vetting import TemporaryVetter
from bot.i18n import _

# A SELECT may call these just to look at what the script has done.
_ONLY_REPORT = NEW_KEY_FUNCTIONS | {"row_count", "found_rows", "changes", "total_changes"}
_NAMED = (exp.Identifier, exp.Anonymous)


class Vetter:
    """Checks a statement's kind, constructs, function calls, names and use of masked columns."""

    def __init__(self, dialect: Dialect, exposure: Exposure) -> None:
        self._dialect = dialect
        self._exposure = exposure
        self._procedures = exposure.procedures if dialect.has_routines else ()
        # Parses are cached, as a change is vetted when typed, previewed and applied. The trees are
        # shared, so they must not be modified.
        self._parse_short = lru_cache(maxsize=64)(partial(parse, dialect))
        self._parse_long = lru_cache(maxsize=1)(partial(parse, dialect))

    def kind_of(self, sql: str) -> Action | None:
        """Returns the kind that a statement claims. One that calls a procedure is an update."""
        claimed = claimed_action(self._dialect, sql)
        if claimed is Action.SELECT and self._procedures:
            with suppress(Refused):
                if self._procedures_among(calls_in(self._dialect, self._parse(sql))):
                    return Action.UPDATE
        return claimed

    def vet(self, schema: Schema, sql: str, action: Action | None = None) -> Statement:
        """Vets one statement, or raises `Refused`. With `action`, it must be of that kind."""
        return self._vet(schema, sql, action, self._temporary(schema))

    def vet_all(
        self, schema: Schema, statements: Sequence[str], action: Action | None = None
    ) -> list[Statement]:
        """Vets a change's statements, each of which may read earlier ones' temporary tables."""
        vetted: list[Statement] = []
        temporary = self._temporary(schema)
        for sql in statements:
            with naming(self._dialect, sql, statements):
                vetted.append(self._vet(schema, sql, action, temporary))
        return vetted

    def _temporary(self, schema: Schema) -> TemporaryVetter:
        def vet_query(sql: str, tables: Mapping[str, Relation]) -> Statement:
            return self._vet_parsed(schema, sql, self._parse(sql), Action.UPDATE, tables)

        return TemporaryVetter(self._dialect, schema, vet_query)

    def _vet(
        self, schema: Schema, sql: str, action: Action | None, temporary: TemporaryVetter
    ) -> Statement:
        claimed, outline = self.kind_of(sql), outline_of(self._dialect, sql)
        if claimed is None:
            raise not_supported(first_word(outline))
        if action and (claimed is Action.SELECT) != (action is Action.SELECT):
            raise wrong_kind(claimed, action)
        if block := read_block(self._dialect, sql, outline):
            if action:
                raise not_supported("do")
            return _joined(sql, [(p.offset, self._vet_part(schema, p, block)) for p in block.parts])
        if statement := temporary.vet(sql, outline):
            return statement
        parsed = self._parse(sql)
        if action and claimed != action and _is_plain(parsed.tree):
            raise wrong_kind(claimed, action)
        return self._vet_parsed(schema, sql, parsed, claimed, temporary.relations)

    def with_plain_text(self, schema: Schema, sql: str) -> str:
        """Puts a typed write's text in single quotes, on an engine that also takes double ones."""
        if self._dialect.unknown_names_are_text and '"' in sql:
            with suppress(Refused):  # `vet` says what is wrong with it
                return with_single_quotes(self._dialect, schema.find, sql, self._parse(sql))
        return sql

    def _vet_part(self, schema: Schema, part: Part, block: Block) -> Statement:
        """Vets it as a write, since it runs as one. No masked value may get into a variable."""
        with naming(self._dialect, part.sql, block.parts):
            parsed = parse(self._dialect, part.sql)
            add_variables(parsed.tree, block.variables)
            claimed = claimed_action(self._dialect, part.sql)
            action = claimed if claimed in (Action.INSERT, Action.DELETE) else Action.UPDATE
            statement = self._vet_parsed(schema, part.sql, parsed, action, {})
            if statement.result.privacy:
                raise _masked_variable()
            return statement

    def _vet_parsed(
        self,
        schema: Schema,
        sql: str,
        parsed: Parsed,
        claimed: Action,
        temporary: Mapping[str, Relation],
    ) -> Statement:
        dialect = self._dialect
        uses = tuple(use[1].lower() for use in forms.used_variables(dialect, parsed.outline))
        check_constructs(dialect, parsed, claimed, len(uses))
        calls = calls_in(dialect, parsed)
        procedures = self._procedures_among(calls)
        if forms.is_call(parsed.outline):
            self._check_called(parsed.tree, procedures)
        self._check_calls(schema, calls - procedures, claimed)
        lineage = Lineage(dialect, schema.find)
        lineage.temporary = temporary
        try:
            statement = _follow(schema, lineage, sql, parsed, claimed)
        except RecursionError:
            raise too_deep() from None
        if dialect.calls_by_dot:
            self._check_calls(
                schema, {FunctionCall(None, name) for name in lineage.fields}, claimed
            )
            self._check_row_types(schema, parsed.tree)
        self._check_nothing_missed(lineage, parsed)
        for node, sources in lineage.unlikely if dialect.unknown_names_are_text else ():
            tables = (table for _node, table in lineage.tables)
            if not may_be_a_column(node.name, parsed.tree, tables):  # it would be taken for text
                raise refusals.no_column(node, sources)
        if not all(_updates_only_row(dialect, schema, statement, w) for w in lineage.unfiltered):
            raise Refused(
                _(
                    "An UPDATE or a DELETE needs a WHERE of its own that names a column of its"
                    " table. To write every row, say so with WHERE and its key IS NOT NULL."
                )
            )
        sets = forms.assigned_variables(dialect, parsed.outline)
        if sets and statement.result.privacy:
            raise _masked_variable()
        listed = {name.rpartition(".")[2].lower() for name in self._exposure.functions}
        called = {name.lower() for name in (*(call.name for call in calls), *lineage.fields)}
        key_calls = filter(_asks_for_new_key, parsed.tree.find_all(exp.Anonymous))
        return replace(
            statement,
            secrets=secret_flows(dialect, schema, parsed.tree, lineage.tables),
            functions=tuple(sorted(listed & called)),
            procedures=tuple(sorted({call.name for call in procedures})),
            replaces=forms.replaces(dialect, parsed.outline),
            skips_rows=forms.is_update_ignore(parsed.outline),
            sets_variables=sets,
            uses_variables=uses,
            temporary=lineage.temporary_names,
            key_function=next((call.name for call in key_calls), None),
        )

    def check_only_looks(self, schema: Schema, sql: str) -> None:
        """Refuses a script's SELECT if leaving it out could leave some of the work undone."""
        parsed = self._parse(sql)
        if parsed.tree.find(exp.Into):
            raise select_into()
        if parsed.tree.find(*WRITES):
            raise refusals.unsupported(parsed.tree)
        acting = {c.name.lower() for c in parsed.tree.find_all(exp.Anonymous) if _sets_new_key(c)}
        harmless = _ONLY_REPORT - acting
        calls = {call for call in calls_in(self._dialect, parsed) if call.name not in harmless}
        self._check_calls(schema, calls, Action.SELECT)

    def check_secrets(self, schema: Schema, statement: Statement) -> Statement:
        """Drops the flows that carry no secret, and refuses a write that would copy one out.

        It may scan a table, so it is for the read connection only.
        """
        for _offset, part in statement.parts:
            self.check_secrets(schema, part)
        if statement.parts:
            return statement
        carries, flows = partial(may_carry_secrets, self._dialect, schema), statement.secrets
        if statement.action is Action.SELECT:
            return replace(statement, secrets=[f for f in flows if f.keys or carries(f)])
        copied = [flow for t in statement.targets for flow in exposing(flows, t.node, t.table)]
        passed_on = (flow for flow in flows if flow.values.privacy)
        if any(map(carries, copied if statement.targets else passed_on)):
            raise Refused(
                _(
                    "This could copy a secret to where it is not masked. Name the keys whose"
                    " values it is to copy."
                )
            )
        return statement

    def _parse(self, sql: str) -> Parsed:
        return self._parse_short(sql) if len(sql) < 2_000 else self._parse_long(sql)

    def _procedures_among(self, calls: set[FunctionCall]) -> set[FunctionCall]:
        return {call for call in calls if is_listed(call, self._procedures)}

    def _check_called(self, tree: exp.Expr, procedures: set[FunctionCall]) -> None:
        """Refuses a CALL of anything but a listed procedure."""
        if not self._dialect.has_routines:
            raise Refused(
                _(
                    "Procedures can be called on PostgreSQL only, since elsewhere one may commit by"
                    " itself. Write out its statements."
                )
            )
        (call,) = tree.expressions
        name = (call.expression if isinstance(call, exp.Dot) else call).name
        if name.lower() not in {each.name.lower() for each in procedures}:
            words = _("To call {name}, list it under `procedures` in the policy.")
            raise Refused(words.format(name=name[:200]))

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
                if CATALOG_TYPE.fullmatch(name) or schema.hides(name.lstrip("_")):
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
    targets: list[Target] = []
    if action == Action.SELECT:
        result = lineage.query(parsed.tree)
    else:
        targets, result = follow_change(lineage, parsed.tree)
        check_choice_of_rows(parsed.tree)
    tables = {table.id: table for _node, table in lineage.tables}
    written = {id(target.node) for target in targets if target.table.view is None}
    read = [table for node, table in lineage.tables if id(node) not in written]
    sources = {under.id: under for table in read for under in (table, *schema.under(table))}
    return Statement(
        sql=sql,
        body=parsed.body,
        tokens=parsed.tokens,
        tree=parsed.tree,
        action=action,
        targets=tuple(targets),
        tables=tuple(tables.values()),
        sources=tuple(sources.values()),
        result=result,
    )


def _updates_only_row(
    dialect: Dialect, schema: Schema, statement: Statement, write: exp.Expr
) -> bool:
    """Whether it updates a table of one row, such as a counter, which needs no WHERE."""
    if not isinstance(write, exp.Update) or write.args.get("from_") or write.find(exp.Join):
        return False
    table = next((each.table for each in statement.targets if each.node is write.this), None)
    if not table or table.view is not None or table.row_security or not table.readable:
        return False
    writes = dialect.writes(schema.connection)
    return len(writes.run(writes.query("1 AS one", dialect.sql_name(table.id), 2))[1]) == 1


def _joined(sql: str, parts: list[tuple[int, Statement]]) -> Statement:
    """Returns a block as one statement, which does all that its parts may do."""
    every = [part for _offset, part in parts]
    return Statement(
        sql=sql,
        body=sql,
        tokens=(),
        tree=exp.Null(),
        action=Action.UPDATE,
        targets=tuple(target for part in every for target in part.targets),
        tables=tuple({table.id: table for part in every for table in part.tables}.values()),
        sources=tuple({table.id: table for part in every for table in part.sources}.values()),
        result=Relation(),
        secrets=[flow for part in every for flow in part.secrets],
        functions=distinct(*(part.functions for part in every)),
        procedures=distinct(*(part.procedures for part in every)),
        parts=parts,
    )


def _masked_variable() -> Refused:
    return Refused(
        _("A variable cannot take a masked column. Select only the others that you need.")
    )


def _is_plain(tree: exp.Expr) -> bool:
    return isinstance(tree, exp.Insert | exp.Update | exp.Delete)


def _asks_for_new_key(call: exp.Anonymous) -> bool:
    return call.name.lower() in NEW_KEY_FUNCTIONS and not _sets_new_key(call)


def _sets_new_key(call: exp.Anonymous) -> bool:
    """With an argument, MySQL's function sets the key that it gives later."""
    return call.name.lower() == "last_insert_id" and bool(call.expressions)
