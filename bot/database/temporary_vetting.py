"""Vets the statements that make or fill a script's temporary tables, each as the query in it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from sqlglot import exp

from bot.database.catalog.catalog import Schema
from bot.database.dialects.interface.dialect import Dialect
from bot.database.errors import Refused
from bot.database.lineage.scope import Relation
from bot.database.sql import forms
from bot.database.sql.declarations import (
    Declaration,
    identifier_of,
    names_in,
    not_declarable,
    own_names,
    read_declaration,
)
from bot.database.statement import Filling, Statement
from bot.i18n import _

VetQuery = Callable[[str, Mapping[str, Relation]], Statement]


class TemporaryVetter:
    """Reads the statements of one script, in order."""

    def __init__(self, dialect: Dialect, schema: Schema, vet_query: VetQuery) -> None:
        self._dialect, self._schema, self._vet_query = dialect, schema, vet_query
        self.relations: dict[str, Relation] = {}  # by each table's key
        self._declared: dict[str, Declaration] = {}

    def vet(self, sql: str, outline: str) -> Statement | None:
        """Returns None if the statement neither makes nor fills a temporary table."""
        if head := forms.temporary_table(outline):
            return self._create(sql, head)
        head = forms.plain_insert(outline) if self._declared else None
        return self._insert(sql, head) if head else None

    def _create(self, sql: str, head: re.Match[str]) -> Statement:
        name = identifier_of(sql[slice(*head.span(1))])
        key = self._dialect.key_of(name)
        if key in self.relations or self._schema.find(exp.Table(this=name)):
            words = _("Another table has that name. Give the temporary table one of its own.")
            raise Refused(words)
        if "columns" in head.groupdict():
            statement = self._declare(sql, key, head)
        else:
            statement = self._query(sql, Filling(key, head.end()))
        self.relations[key] = statement.result
        return statement

    def _declare(self, sql: str, key: str, head: re.Match[str]) -> Statement:
        """The statement has no tokens or tree, since it holds no query."""
        if head.string[head.end() :].strip("; \t\r\n"):
            raise not_declarable(sql[head.end() :])
        listed = sql[slice(*head.span("columns"))]
        self._declared[key] = declared = read_declaration(self._dialect, listed, head["columns"])
        columns = self._vet_query(self._columns_query(declared), {})
        filling = Filling(key, len(sql), declared)
        return replace(columns, sql=sql, body=sql, tokens=(), tree=exp.Null(), filling=filling)

    def _insert(self, sql: str, head: re.Match[str]) -> Statement | None:
        key = self._dialect.key_of(identifier_of(sql[slice(*head.span(1))]))
        if not (declared := self._declared.get(key)):
            return None
        names = tuple(column.name for column in declared.columns)
        if head[2]:
            listed = names_in(self._dialect, sql, head.string, *head.span(2))
            names = own_names(self._dialect, declared.columns, listed)
        statement = self._query(sql, Filling(key, head.end(), declared, names))
        if _widths(statement, head) != {len(names)} or len(set(names)) < len(names):
            words = _("Give each row one value for each of these columns: {columns}.")
            raise Refused(words.format(columns=", ".join(dict.fromkeys(names))))
        return statement

    def _query(self, sql: str, filling: Filling) -> Statement:
        """The head is blanked out, so that the query keeps its offsets and its lines."""
        head, rest = sql[: filling.query_at], sql[filling.query_at :]
        query = self._vet_query(re.sub(r"[^\n]", " ", head) + rest, self.relations)
        if query.targets or query.procedures or query.sets_variables:
            raise Refused(_("The statement has another change inside it. Send each by itself."))
        if query.result.privacy:
            raise Refused(
                _(
                    "A temporary table cannot take a masked column. Select only the others that you"
                    " need."
                )
            )
        return replace(query, sql=sql, filling=filling)

    def _columns_query(self, declared: Declaration) -> str:
        """Returns a query with the table's columns. Where a type can be code, it casts to them."""
        cast = "CAST({0} AS {1})" if self._dialect.has_routines else "{0}"
        items = (
            f"{cast.format(c.default or 'NULL', c.type)} AS {self._dialect.quote(c.name)}"
            for c in declared.columns
        )
        return f"SELECT {', '.join(items)}"


def _widths(statement: Statement, head: re.Match[str]) -> set[int]:
    """Returns the numbers of values in an INSERT's rows."""
    if rows := forms.values_rows(head.string[head.end() : len(statement.body)]):
        return set(map(len, rows))
    return set() if statement.result.open else {len(statement.result.outputs)}
