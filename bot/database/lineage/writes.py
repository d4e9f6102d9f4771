"""Finds the one table that a write changes, and checks the rules that only writes have."""

from collections.abc import Iterator

from sqlglot import exp

from bot.database.errors import Refused
from bot.database.lineage import refusals
from bot.database.lineage.expressions import QUERIES
from bot.database.lineage.query import Lineage
from bot.database.lineage.scope import OutputColumn, Relation, Scope, Source
from bot.database.schema import Column, Table
from bot.i18n import _

Named = tuple[exp.Table, Table]


def follow_write(lineage: Lineage, tree: exp.Expr) -> Named:
    """Follows all the names of an INSERT, UPDATE or DELETE, and returns its target."""
    outer = lineage.enter(tree, None)
    scope = Scope(outer)
    if isinstance(tree, exp.Insert):
        target = _insert(lineage, tree, scope, outer)
    else:
        target = _update_or_delete(lineage, tree, scope)
    if target[1].view is not None:
        raise Refused(
            _("{table} is a view. Change the table under it instead.").format(table=target[1].label)
        )
    if returning := tree.args.get("returning"):
        if returning.args.get("into"):
            raise refusals.unsupported(returning)
        relation = lineage.table_relation(*target)
        scope.sources += [Source(name, relation) for name in ("inserted", "deleted")]
        lineage.projection(returning.expressions, scope)
    return target


def _insert(lineage: Lineage, tree: exp.Insert, scope: Scope, outer: Scope) -> Named:
    listed = isinstance(tree.this, exp.Schema)
    node = tree.this.this if listed else tree.this
    # A CTE never stands for the target.
    scope.parent = None
    lineage.add_sources([node], scope)
    scope.parent = outer
    target = _real(lineage, node)
    for name in tree.this.expressions if listed else []:
        _check_column(lineage, name, target[1])
    _follow_new_rows(lineage, tree, target[1], outer)
    _follow_rest(lineage, tree, outer, ("this", "conflict", "expression"))
    if conflict := tree.args.get("conflict"):
        _check_matching(tree, conflict, target[1])
        _upsert(lineage, conflict, tree.expression, target[1], scope)
    return target


def _follow_new_rows(lineage: Lineage, tree: exp.Insert, table: Table, scope: Scope) -> None:
    """Follows an INSERT's values to the columns that get them."""
    rows, columns = tree.expression, dict[int, Column | None]()
    # An upsert's SET can take the new row anywhere, so no column is sure to keep a value masked.
    if not tree.args.get("conflict"):
        names = tree.this.expressions if isinstance(tree.this, exp.Schema) else []
        listed = [lineage.dialect.column(table, name) for name in names]
        columns.update(enumerate(listed or [c for c in table.columns if not c.invisible]))
        if not listed and any(c.generated for c in table.columns):
            columns.clear()  # engines differ on whether a generated column takes a place
    if isinstance(rows, exp.Values) and not rows.args.get("with_"):
        for row in rows.expressions:
            for at, value in enumerate(row.expressions if isinstance(row, exp.Tuple) else [row]):
                if not isinstance(value, exp.Literal):
                    lineage.assign(columns.get(at), lineage.value(value, scope), value)
        _follow_rest(lineage, rows, scope, ("expressions",))
    elif isinstance(rows, QUERIES):
        result = lineage.query(rows, scope)
        for at in range(len(result.outputs)):
            lineage.assign(columns.get(at), result.at(at), rows)
    elif rows:
        lineage.assign(None, lineage.use([rows], scope), rows)


def _check_matching(tree: exp.Insert, conflict: exp.Expr, table: Table) -> None:
    """Refuses an upsert on a masked key, unless it has one row and the key is no secret.

    An upsert compares the key with each new row, which for many rows amounts to a join.
    """
    keys = {name.lower() for key in (table.primary_key, *table.unique_keys) for name in key}
    for listed in (tree.this.expressions, conflict.args.get("conflict_keys")):
        if listed:
            keys &= {name.name.lower() for part in listed for name in part.find_all(exp.Identifier)}
    one_row = isinstance(tree.expression, exp.Values) and len(tree.expression.expressions) == 1
    for column in table.columns:
        if column.masked and column.name.lower() in keys and (column.secret or not one_row):
            raise refusals.masked(conflict)


def _upsert(
    lineage: Lineage, conflict: exp.Expr, rows: exp.Expr | None, table: Table, scope: Scope
) -> None:
    # The proposed row comes from the statement, so nothing in it is masked.
    proposed = Relation(tuple(OutputColumn(lineage.dialect.key(c.name)) for c in table.columns))
    scope.sources.append(Source("excluded", proposed))
    if lineage.dialect.upsert_sees_source and rows:
        if rows.alias:
            scope.sources.append(Source(rows.alias.lower(), Relation(open=True)))
        elif isinstance(rows, exp.Select):
            lineage.add_from(rows, scope)
    for column in _assigned(conflict):
        _check_column(lineage, column.this, table)
    _follow_assignments(lineage, conflict, table, scope)
    for key in conflict.args.get("conflict_keys") or []:
        lineage.value(key.this if isinstance(key, exp.Ordered) else key, scope)
    _follow_rest(lineage, conflict, scope, ("expressions", "conflict_keys"))


def _update_or_delete(lineage: Lineage, tree: exp.Expr, scope: Scope) -> Named:
    more = [tree.args["from_"].this] if tree.args.get("from_") else tree.args.get("using") or []
    wanted = tree.args.get("tables") or [tree.this]
    if len(wanted) > 1:
        raise _several_targets()
    # In MySQL and T-SQL the target may only point at one of the FROM items.
    items = [tree.this, *more] if tree.this else list(more)
    pointer = wanted[0] if lineage.dialect.target_in_from else None
    if pointer is tree.this and pointer and _pointed_at(lineage, pointer, more):
        if pointer.args.get("joins"):
            raise _several_targets()
        items = more
    elif not tree.this:
        items = wanted
    conditions = lineage.add_sources(items, scope)
    if isinstance(tree, exp.Update) and lineage.dialect.updates_joined_table:
        target = _assigned_table(lineage, tree, items)
    else:
        target = _real(lineage, (pointer and _pointed_at(lineage, pointer, items)) or wanted[0])
    for column in _assigned(tree):
        _check_column(lineage, column.this, target[1])
    _follow_assignments(lineage, tree, target[1], scope)
    lineage.use(conditions, scope)
    _follow_where(lineage, tree, scope)
    _follow_rest(lineage, tree, scope, ("this", "tables", "from_", "using", "expressions", "where"))
    return target


def _follow_where(lineage: Lineage, tree: exp.Expr, scope: Scope) -> None:
    """Follows the WHERE, and refuses one that names no column of the statement's tables."""
    before = scope.mentions
    lineage.use(filter(None, [tree.args.get("where")]), scope)
    if scope.mentions == before:
        raise Refused(
            _("An UPDATE or a DELETE needs a WHERE of its own that names a column of its table.")
        )


def _follow_assignments(lineage: Lineage, node: exp.Expr, table: Table, scope: Scope) -> None:
    for assignment in node.expressions:
        subscripts = [part.expressions for part in assignment.this.find_all(exp.Bracket)]
        lineage.use([index for part in subscripts for index in part], scope)
        name, value = assignment.this, assignment.expression
        column = lineage.dialect.column(table, name.this) if isinstance(name, exp.Column) else None
        lineage.assign(column, lineage.value(value, scope), value)


def _follow_rest(lineage: Lineage, node: exp.Expr, scope: Scope, done: tuple[str, ...]) -> None:
    """Follows the node's clauses other than those in `done`."""
    skipped = (*done, "with_", "returning")
    lineage.use([part for part in node.iter_expressions() if part.arg_key not in skipped], scope)


def _assigned(node: exp.Expr) -> Iterator[exp.Column]:
    """Yields the columns that a SET list assigns."""
    for assignment in node.expressions:
        if not isinstance(assignment, exp.EQ):
            raise refusals.unsupported(assignment)
        left = assignment.this
        for column in left.expressions if isinstance(left, exp.Tuple) else [left]:
            while isinstance(column, exp.Bracket | exp.Paren):
                column = column.this
            if not isinstance(column, exp.Column):
                raise refusals.unsupported(assignment)
            yield column


def _assigned_table(lineage: Lineage, tree: exp.Update, items: list[exp.Expr]) -> Named:
    """Finds the target of a MySQL UPDATE: the joined table whose columns the SET names."""
    joined = [named for named in lineage.tables if any(named[0] is t for t in _joined(items))]
    owners = {}
    for column in _assigned(tree):
        found = [
            (node, table)
            for node, table in joined
            if column.table.lower() in ("", node.alias_or_name.lower())
            and lineage.dialect.column(table, column.this)
        ]
        if not found:
            raise refusals.no_column(column, [_source(table) for _node, table in joined])
        if len(found) > 1:
            raise Refused(_("Say which table's {column} is to be set.").format(column=column.name))
        owners[id(found[0][0])] = found[0]
    if len(owners) != 1:
        raise _several_targets()
    return next(iter(owners.values()))


def _pointed_at(lineage: Lineage, pointer: exp.Expr, items: list[exp.Expr]) -> exp.Table | None:
    """Finds the FROM item that the target refers to, as in `DELETE o FROM orders o`."""
    if pointer.alias:
        return None
    tables, name = list(_joined(items)), pointer.name.lower()
    matches = [table for table in tables if table.alias_or_name.lower() == name]
    if not matches and lineage.dialect.target_skips_alias:
        matches = [table for table in tables if table.name.lower() == name]
    if len(matches) > 1 or any(pointer.text("db") not in ("", table.db) for table in matches):
        raise refusals.unsupported(pointer)
    return matches[0] if matches else None


def _joined(items: list[exp.Expr]) -> Iterator[exp.Table]:
    """Yields the tables of a FROM clause, without those inside its subqueries."""
    for item in items:
        for node in item.walk(prune=lambda inner: isinstance(inner, exp.Select)):
            if isinstance(node, exp.Table):
                yield node


def _real(lineage: Lineage, node: exp.Expr) -> Named:
    """Returns the table that the node names, refusing any other kind of source."""
    for named in lineage.tables:
        if named[0] is node:
            return named
    raise Refused(_("Only a table can be changed, not a CTE, a subquery or a function."))


def _check_column(lineage: Lineage, name: exp.Expr, table: Table) -> None:
    if not isinstance(name, exp.Identifier) or not lineage.dialect.column(table, name):
        raise refusals.no_column(name, [_source(table)])


def _source(table: Table) -> Source:
    return Source(None, Relation(tuple(OutputColumn(column.name) for column in table.columns)))


def _several_targets() -> Refused:
    return Refused(_("A statement may change one table only. Use a transaction for several."))
