"""Stands in for a script's temporary tables, so that no login needs to create one.

A table's query runs in its place in the transaction. Later statements get its rows as literals.
"""

from collections import defaultdict
from contextlib import closing

from bot.database.changes.workspace import Workspace
from bot.database.errors import Refused
from bot.database.schema import Names
from bot.database.sql.declarations import Declaration
from bot.database.sql.forms import values_rows
from bot.database.sql.parsing import outline_of
from bot.database.statement import Filling, Statement
from bot.i18n import _


class TemporaryTables:
    def __init__(self, workspace: Workspace) -> None:
        self._dialect, self._writes = workspace.dialect, workspace.writes
        self._rows: dict[str, list[str]] = defaultdict(list)  # as literals, by the table's key
        self._queries: dict[str, str] = {}  # each gives a table's rows
        # Constraints are checked when a table is next read, or each INSERT would send all rows.
        self._unchecked: dict[str, Declaration] = {}

    def fill(self, statement: Statement, filling: Filling) -> None:
        writes, declared = self._writes, filling.declared
        query = self.written_out(statement)[filling.query_at :]
        query = f"({self._as_declared(query, declared, filling.names) if declared else query}\n) s"
        columns = writes.literal_columns(query)
        items = ", ".join(columns.values())
        # A first row, which is never returned, gives the columns their names and types.
        (nulls,) = writes.run(f"SELECT {items} FROM (SELECT 1) o LEFT JOIN {query} ON 1 = 0")[1]
        named = (
            f"{null} AS {self._dialect.quote(name)}"
            for null, name in zip(nulls, columns, strict=True)
        )
        text = f"SELECT {', '.join(named)} FROM (SELECT 1) o WHERE 1 = 0"
        if rows := self._add_rows(self._rows[filling.table], f"SELECT {items} FROM {query}"):
            text += f" UNION ALL {writes.constants(rows)}"
        self._queries[filling.table] = text
        if declared and rows:
            self._unchecked[filling.table] = declared

    def written_out(self, statement: Statement) -> str:
        """Returns the statement with the rows of each temporary table in the place of its name."""
        sql = statement.body
        for node in sorted(statement.temporary, key=lambda node: -node.this.meta["start"]):
            start, end = node.this.meta["start"], node.this.meta["end"] + 1
            alias = "" if node.alias else f" {sql[start:end]}"
            rows = self._queries[key := self._dialect.key_of(node.this)]
            if declared := self._unchecked.pop(key, None):
                self._require_constraints(declared, rows)
            sql = f"{sql[:start]}({rows}){alias}{sql[end:]}"
            self._require_room(len(sql.encode(errors="replace")))
        return sql

    def _as_declared(self, query: str, declared: Declaration, names: Names) -> str:
        """Returns a query for the rows as the declared columns would hold them."""
        given = {name: f"c{place}" for place, name in enumerate(names)}
        items = ", ".join(
            self._writes.stored_as(column.type, given.get(column.name, column.default or "NULL"))
            + f" AS {self._dialect.quote(column.name)}"
            for column in declared.columns
        )
        if not names:
            return f"SELECT {items} FROM (SELECT 1) o WHERE 1 = 0"
        kinds = {column.name: column.type for column in declared.columns}
        query = self._as_query(query, [kinds[name] for name in names])
        rows = f"og_rows ({', '.join(given.values())}) AS ({query}\n)"
        return f"WITH {rows} SELECT {items} FROM og_rows"

    def _as_query(self, source: str, kinds: list[str]) -> str:
        """Converts each value of a VALUES by itself, or its column's others would give its type."""
        if not (rows := values_rows(outline_of(self._dialect, source))):
            return source
        cells = ([f"({source[start:end]}\n)" for start, end in row] for row in rows)
        stored = [", ".join(map(self._writes.stored_as, kinds, row)) for row in cells]
        return self._writes.constants(stored)

    def _require_constraints(self, declared: Declaration, rows: str) -> None:
        quote, writes = self._dialect.quote, self._writes
        tests = [
            (f"WHERE {misfit}", _("A value of {column} is missing or too long."), column.name)
            for column in declared.columns
            if (misfit := writes.misfit(column, quote(column.name)))
        ]
        for key in declared.keys:
            present = " AND ".join(f"{quote(name)} IS NOT NULL" for name in key)
            twice = f"WHERE {present} GROUP BY {', '.join(map(quote, key))} HAVING count(*) > 1"
            tests.append((twice, _("Two rows have the same {column}."), ", ".join(key)))
        for test, words, name in tests:
            if writes.run(f"SELECT 1 FROM ({rows}) s {test} LIMIT 1")[1]:
                raise Refused(words.format(column=name))

    def _add_rows(self, rows: list[str], query: str) -> list[str]:
        size = sum(map(len, rows))
        with closing(self._writes.fetch(query)) as batches:
            for row in (row for batch in batches for row in batch):
                rows.append(", ".join(map(str, row)))
                size += len(rows[-1])
                self._require_room(size)
        return rows

    def _require_room(self, size: int) -> None:
        if size > (limit := self._dialect.limits.max_sql_bytes):
            words = _(
                "The rows of temporary tables may take {limit:,} bytes of SQL in a statement."
                " Select fewer rows or columns."
            )
            raise Refused(words.format(limit=limit))
