"""Finds the values that a filter which matched nothing may have meant."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from sqlglot import exp

from bot.database.catalog.catalog import Schema
from bot.database.dialects.interface.dialect import Dialect
from bot.database.dialects.interface.writes import Writes
from bot.database.extras import may_read, unless_refused
from bot.database.schema import Column, Table, columns_of, is_integer
from bot.database.secret_text import without_secrets
from bot.database.spelling import closest
from bot.database.statement import Statement
from bot.database.statuses import is_plain_text, is_status_like, sampled_rows, values_in_use
from bot.i18n import _

_ROWS = 20_000  # the most that one query reads
_MOST_FILTERS = 4
_MOST_NAMES = 3  # other columns that are searched for one value
_NAMING = re.compile(r"(?i)(name|title|sku|email|number)$")
_LONGEST = 100
_DIGITS = {"%w": 1, "%j": 3}  # of strftime's other parts, each has at least two

Filter = tuple[Table, Column, str]
_Sources = list[tuple[str, Table]]  # the readable tables of a statement, each with its alias


def filter_hints(dialect: Dialect, schema: Schema, statements: Sequence[Statement]) -> list[str]:
    """Returns a sentence for each filter that may have missed only by how its value is written."""
    trees = [(statement.tree, _sources(schema, statement)) for statement in statements]
    found = (each for tree, sources in trees for each in _filters(dialect, sources, tree))
    hints = [hint for statement in statements for hint in _text_against_number(statement)]
    for table, column, value in islice(found, _MOST_FILTERS):
        writes = dialect.writes(schema.connection)
        with unless_refused(dialect, writes):
            # If the column has the value, another condition ruled its rows out.
            if _first(writes, table, column, f"= {writes.bind(value)}", exact=True) is None:
                hints += islice(_hints(dialect, writes, table, column, value), 1)
    keys = (each for tree, sources in trees for each in _own_keys(dialect, sources, tree))
    for table, column, value in islice(keys, _MOST_FILTERS):
        writes = dialect.writes(schema.connection)
        with unless_refused(dialect, writes):
            hints += islice(_orders_keys(writes, table, column, int(value)), 1)
    return list(dict.fromkeys(hints))


def _own_keys(dialect: Dialect, sources: _Sources, tree: exp.Expr) -> Iterator[Filter]:
    """Yields each test of a table's own key against a number."""
    for test in tree.find_all(exp.EQ):
        node, number = test.this, test.expression
        if isinstance(node, exp.Column) and re.fullmatch(r"\d{1,18}", number.sql()):
            for table, column in _columns(dialect, sources, node):
                if (column.name,) == table.primary_key and _is_clear_number(column):
                    yield table, column, number.name


def _orders_keys(writes: Writes, table: Table, key: Column, number: int) -> Iterator[str]:
    """A number that is no row's own may be its order's, by which people know a refund."""
    names = (name for each in table.foreign_keys for name in each.columns)
    orders = columns_of(table, (name for name in names if "order" in name.lower()))
    own = f"{writes.name(table)} t WHERE {writes.ref('t', key.name)} = {number}"
    if not orders or writes.run(writes.query("1 AS one", own, 1))[1]:
        return
    for column in islice(filter(_is_clear_number, orders), _MOST_NAMES):
        if _first(writes, table, column, f"= {number}", exact=True) is not None:
            words = _("Did you mean {column} = {meant}? The value is in that column.")
            yield words.format(column=f"{table.label}.{column.name}", meant=number)


def _text_against_number(statement: Statement) -> Iterator[str]:
    """SQLite's strftime gives text, which without any error equals no number."""
    for test in statement.tree.find_all(exp.Predicate):
        sides = list(test.iter_expressions())
        calls = {side.name.lower(): side for side in sides if isinstance(side, exp.Anonymous)}
        number = next((side.name for side in sides if side.is_int), None)
        if number and "strftime" in calls:
            words = _("strftime gives text, so compare it with '{text}' and not with {number}.")
            part = "".join(each.name for each in calls["strftime"].expressions[:1])
            yield words.format(text=number.zfill(_DIGITS.get(part, 2)), number=number)


def _filters(dialect: Dialect, sources: _Sources, tree: exp.Expr) -> Iterator[Filter]:
    """Yields each comparison of a readable text column with a literal."""
    for test in tree.find_all(exp.EQ, exp.In, exp.Like):
        if not test.find_ancestor(exp.Where, exp.Join, exp.Having, exp.Case):
            continue  # an assignment
        sides = list(test.iter_expressions())
        nodes = [side for side in sides if isinstance(side, exp.Column)]
        texts = [side.name for side in sides if side.is_string or isinstance(side, exp.National)]
        texts = [text for text in texts if len(text) <= _LONGEST and "%" not in text]
        for table, column in _columns(dialect, sources, nodes[0]) if nodes and texts else ():
            if _is_clear_text(column):
                yield from ((table, column, text) for text in texts)


def _sources(schema: Schema, statement: Statement) -> _Sources:
    named = {(n.alias_or_name.lower(), n.db, n.name): n for n in statement.tree.find_all(exp.Table)}
    found = ((key[0], schema.find(node)) for key, node in named.items() if node.name)
    return [(alias, table) for alias, table in found if table and may_read(schema, table)]


def _columns(
    dialect: Dialect, sources: _Sources, node: exp.Column
) -> Iterator[tuple[Table, Column]]:
    """Yields the columns of the statement's tables that a reference may mean."""
    if isinstance(node.this, exp.Identifier):
        for alias, table in sources:
            if node.table.lower() in ("", alias) and (column := dialect.column(table, node.this)):
                yield table, column


def _hints(
    dialect: Dialect, writes: Writes, table: Table, column: Column, value: str
) -> Iterator[str]:
    """Yields what the column may hold in the value's place, and then what the table's names do."""
    if meant := _meant(writes, table, column, value):
        words = _("Did you mean {meant}? {column} has that value, which differs from {value}.")
        name, meant = f"{table.label}.{column.name}", dialect.literal(meant)
        yield words.format(meant=meant, column=name, value=dialect.literal(value))
    names = (c for c in table.columns if _NAMING.search(c.name) and _is_clear_text(c))
    for other in islice((each for each in names if each is not column), _MOST_NAMES):
        if meant := _in_any_case(writes, table, other, value):
            words = _("Did you mean {column} = {meant}? The value is in that column.")
            yield words.format(column=f"{table.label}.{other.name}", meant=dialect.literal(meant))


def _meant(writes: Writes, table: Table, column: Column, value: str) -> str | None:
    """A status may differ in spelling. Other text may differ only in form, so none leaks."""
    used = values_in_use(writes, table, column, _ROWS) if is_status_like(table, column) else None
    return closest(value, used.values) if used else _in_any_case(writes, table, column, value)


def _in_any_case(writes: Writes, table: Table, column: Column, value: str) -> str | None:
    """Also finds the singular of an English plural."""
    forms = (f"lower({writes.bind(each)})" for each in (value, value.removesuffix("s")))
    found = _first(writes, table, column, f"IN ({', '.join(forms)})", exact=False)
    return found if isinstance(found, str) and without_secrets(found) == found else None


def _first(writes: Writes, table: Table, column: Column, test: str, exact: bool) -> object:
    """Returns a sampled value that passes the test, as it is or else in lower case."""
    own = writes.ref("t", column.name)
    item, tested = writes.encoding.exact(column, own), own if exact else f"lower({own})"
    for part in sampled_rows(writes, table, column, _ROWS):
        if found := writes.run(writes.query(item, f"{part} t WHERE {tested} {test}", 1))[1]:
            return writes.encoding.shown(column, found[0][0])
    return None


def _is_clear_text(column: Column) -> bool:
    return is_plain_text(column) and not (column.masked or column.named_by)


def _is_clear_number(column: Column) -> bool:
    return is_integer(column) and not column.masked
