"""Finds the tables that a statement writes, and checks the rules that only writes have."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from sqlglot import exp

from bot.database.effects import Action
from bot.database.errors import Refused
from bot.database.lineage import refusals
from bot.database.lineage.allowed import unwrap
from bot.database.lineage.expressions import QUERIES
from bot.database.lineage.query import WRITES, Lineage
from bot.database.lineage.scope import OutputColumn, Relation, Scope, Source
from bot.database.schema import Column, Names, Table, columns_of, names_of
from bot.i18n import _

Named = tuple[exp.Table, Table]

_INEQUALITIES = (exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_OR_ZERO = ("coalesce", "ifnull")


@dataclass(frozen=True)
class Target:
    """One action of a statement on one table or view."""

    node: exp.Table  # where the statement names it, with its alias
    table: Table
    action: Action
    columns: Names = ()  # those that an update sets, or that an insert gives values
    settings: Sequence[exp.Expr] = ()  # an update's assignments to them
    steps: Names = ()  # the columns that it sets to their own value plus or minus another
    listed: bool = False  # whether an insert names its columns
    widths: frozenset[int] = frozenset()  # the numbers of values in an insert's rows, where known


def follow_change(lineage: Lineage, tree: exp.Expr) -> tuple[list[Target], Relation]:
    """Follows all the names of a statement that may write. Returns its targets and its result."""
    targets: list[Target] = []
    lineage.write = partial(_write, lineage, targets)
    result = lineage.write(tree, Scope()) if isinstance(tree, WRITES) else lineage.query(tree)
    return targets, result


def _write(lineage: Lineage, targets: list[Target], tree: exp.Expr, around: Scope) -> Relation:
    """Adds the write's targets to the list, and returns the columns of its RETURNING."""
    outer = lineage.enter(tree, around)
    scope = Scope(outer)
    if isinstance(tree, exp.Insert):
        own = _insert(lineage, tree, scope, outer)
    elif isinstance(tree, exp.Merge):
        own = _merge(lineage, tree, scope)
    else:
        own = _update_or_delete(lineage, tree, scope)
    targets += own
    returning = tree.args.get("returning")
    if not returning:
        return Relation()
    if returning.args.get("into"):
        raise refusals.unsupported(returning)
    if own and not tree.parent:  # T-SQL's OUTPUT has these names for the target
        relation = lineage.table_relation(own[0].node, own[0].table)
        scope.sources += [Source(name, relation) for name in ("inserted", "deleted")]
    result = lineage.projection(returning.expressions, scope)
    # The columns of a MERGE's star do not come in the order of its scope.
    return replace(result, ordered=result.ordered and not isinstance(tree, exp.Merge))


def _add_target(lineage: Lineage, node: exp.Expr, scope: Scope) -> Named:
    """Brings a target into scope. A CTE never stands for it."""
    outer, scope.parent = scope.parent, None
    lineage.add_sources([node], scope)
    scope.parent = outer
    return _real(lineage, node)


def _insert(lineage: Lineage, tree: exp.Insert, scope: Scope, outer: Scope) -> list[Target]:
    listed = isinstance(tree.this, exp.Schema)
    node, table = _add_target(lineage, tree.this.this if listed else tree.this, scope)
    names = tuple(_column(lineage, name, table) for name in tree.this.expressions if listed)
    widths = _follow_new_rows(lineage, tree, table, outer)
    _follow_rest(lineage, tree, outer, ("this", "conflict", "expression"))
    given = names or names_of(table)
    targets = [Target(node, table, Action.INSERT, given, listed=bool(names), widths=widths)]
    conflict, alternative = tree.args.get("conflict"), str(tree.args.get("alternative")).upper()
    if conflict or tree.args.get("ignore") or alternative in ("IGNORE", "REPLACE"):
        _check_matching(tree, conflict or tree, table)
    if conflict:
        inner = replace(scope, sources=[*scope.sources])  # its names are not for RETURNING
        update = _upsert(lineage, conflict, tree.expression, (node, table), inner)
        targets += [update] if update.columns else []
    return targets


def _merge(lineage: Lineage, tree: exp.Merge, scope: Scope) -> list[Target]:
    node, table = named = _add_target(lineage, tree.this, scope)
    lineage.use([*lineage.add_sources([tree.args["using"]], scope), tree.args["on"]], scope)
    _follow_rest(lineage, tree, scope, ("this", "using", "on", "whens"))
    targets = []
    for when in tree.args["whens"].expressions:
        _follow_rest(lineage, when, scope, ("then",))
        then = when.args["then"]
        if isinstance(then, exp.Update):
            targets.append(_updated(lineage, named, then.expressions, scope))
            _follow_rest(lineage, then, scope, ("expressions",))
        elif isinstance(then, exp.Insert):
            values = then.expression.expressions if then.expression else []
            listed = then.this.expressions if then.this and values else []
            names = tuple(_column(lineage, name.this, table) for name in listed)
            columns = dict(enumerate(columns_of(table, names)))
            for at, value in enumerate(values):
                lineage.assign(columns.get(at), lineage.value(value, scope), value)
            _follow_rest(lineage, then, scope, ("this", "expression"))
            given = names or names_of(table)[: len(values)]
            insert = Target(node, table, Action.INSERT, given)
            targets.append(replace(insert, listed=bool(names), widths=_widths([then.expression])))
        elif then.name.upper() == "DELETE":
            targets.append(Target(node, table, Action.DELETE))
        elif then.name.upper() != "DO NOTHING":
            raise refusals.unsupported(when)
    return targets


def _follow_new_rows(
    lineage: Lineage, tree: exp.Insert, table: Table, scope: Scope
) -> frozenset[int]:
    """Follows an INSERT's values to the columns that get them. Returns its rows' widths."""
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
        return _widths(rows.expressions)
    if isinstance(rows, QUERIES):
        result = lineage.query(rows, scope)
        for at in range(len(result.outputs)):
            lineage.assign(columns.get(at), result.at(at), rows)
        return frozenset(() if result.open else (len(result.outputs),))
    if rows:
        lineage.assign(None, lineage.use([rows], scope), rows)
    return frozenset()


def _widths(rows: Sequence[exp.Expr | None]) -> frozenset[int]:
    """Counts each row's values. A star, or MySQL's ROW(), stands for an unknown number."""
    lists = (row.expressions for row in rows if isinstance(row, exp.Tuple) and row.expressions)
    return frozenset(
        len(values)
        for values in lists
        if not any(value.is_star or value.name.lower() == "row" for value in values)
    )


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
    lineage: Lineage, conflict: exp.Expr, rows: exp.Expr | None, named: Named, scope: Scope
) -> Target:
    table = named[1]
    # The proposed row comes from the statement, so nothing in it is masked.
    proposed = Relation(tuple(OutputColumn(lineage.dialect.key(c.name)) for c in table.columns))
    scope.sources.append(Source("excluded", proposed))
    if lineage.dialect.upsert_sees_source and rows:
        if rows.alias:
            scope.sources.append(Source(rows.alias.lower(), Relation(open=True)))
        elif isinstance(rows, exp.Select):
            lineage.add_from(rows, scope)
    update = _updated(lineage, named, conflict.expressions, scope)
    for key in conflict.args.get("conflict_keys") or []:
        lineage.value(key.this if isinstance(key, exp.Ordered) else key, scope)
    _follow_rest(lineage, conflict, scope, ("expressions", "conflict_keys"))
    return update


def _update_or_delete(lineage: Lineage, tree: exp.Expr, scope: Scope) -> list[Target]:
    more = [tree.args["from_"].this] if tree.args.get("from_") else tree.args.get("using") or []
    wanted = tree.args.get("tables") or [tree.this]
    # In MySQL and T-SQL a target may only point at one of the FROM items.
    points = lineage.dialect.target_in_from
    items = [tree.this, *more] if tree.this else list(more)
    if points and wanted[0] is tree.this and _pointed_at(lineage, tree.this, more):
        wanted, items = list(_joined(wanted)), more
    elif not tree.this:
        items = wanted
    conditions = lineage.add_sources(items, scope)
    if isinstance(tree, exp.Update) and lineage.dialect.updates_joined_table:
        owned = _assigned_tables(lineage, tree, items)
    else:
        nodes = ((points and _pointed_at(lineage, node, items)) or node for node in wanted)
        owned = [(_real(lineage, node), tree.expressions) for node in nodes]
    targets = [
        _updated(lineage, named, settings, scope)
        if isinstance(tree, exp.Update)
        else Target(*named, Action.DELETE)
        for named, settings in owned
    ]
    _follow_choice(lineage, tree, conditions, scope)
    _follow_rest(lineage, tree, scope, ("this", "tables", "from_", "using", "expressions", "where"))
    return targets


def _follow_choice(lineage: Lineage, tree: exp.Expr, joins: list[exp.Expr], scope: Scope) -> None:
    """Follows the conditions, and notes a write whose rows none of them narrows down."""
    inner = [on for on in joins if _narrows(lineage, on)]
    lineage.use([on for on in joins if not any(on is each for each in inner)], scope)
    before = scope.mentions
    lineage.use(filter(None, [*inner, tree.args.get("where")]), scope)
    by_names = (join for join in tree.find_all(exp.Join) if join.parent_select is None)
    if scope.mentions == before and not any(_is_list(lineage, join) for join in by_names):
        lineage.unfiltered.append(tree)


def _narrows(lineage: Lineage, on: exp.Expr) -> bool:
    """Whether a join picks rows as a WHERE would: by a value, an inequality, a list or a query."""
    join = on.parent
    if not isinstance(join, exp.Join) or join.side:
        return False
    is_table = any(node is join.this for node, _table in lineage.tables)
    return bool(on.find(exp.Literal, *_INEQUALITIES)) or not is_table


def _is_list(lineage: Lineage, join: exp.Join) -> bool:
    """Whether it is an inner join by USING to anything but a table."""
    is_table = any(node is join.this for node, _table in lineage.tables)
    return bool(join.args.get("using")) and not (join.side or is_table)


def _updated(lineage: Lineage, named: Named, settings: Sequence[exp.Expr], scope: Scope) -> Target:
    """Follows a SET list, and returns the update that it makes."""
    table = named[1]
    names = [_column(lineage, _name(lineage, c), table) for s in settings for c in _assigned(s)]
    steps = []
    for assignment in settings:
        subscripts = [part.expressions for part in assignment.this.find_all(exp.Bracket)]
        lineage.use([index for part in subscripts for index in part], scope)
        name, value = assignment.this, assignment.expression
        whole = isinstance(name, exp.Column)
        column = lineage.dialect.column(table, _name(lineage, name)) if whole else None
        lineage.assign(column, lineage.value(value, scope), value)
        if column and _is_step(lineage, named, column, value):
            steps.append(column.name)
    return Target(*named, Action.UPDATE, tuple(dict.fromkeys(names)), settings, tuple(steps))


def _is_step(lineage: Lineage, named: Named, column: Column, value: exp.Expr) -> bool:
    """Whether the value is a sum with the column itself among its positive terms."""
    terms = [unwrap(value)] if isinstance(unwrap(value), exp.Add | exp.Sub) else []
    while terms:
        term = unwrap(terms.pop())
        if isinstance(term, exp.Add | exp.Sub):
            terms += [term.this, term.expression] if isinstance(term, exp.Add) else [term.this]
        elif isinstance(term, exp.Anonymous) and term.name.lower() in _OR_ZERO:
            terms += term.expressions[:1]
        elif isinstance(term, exp.Column) and not term.is_star:
            own = term.table.lower() in ("", named[0].alias_or_name.lower())
            if own and lineage.dialect.column(named[1], term.this) == column:
                return True
    return False


def _name(lineage: Lineage, column: exp.Column) -> exp.Identifier:
    """Returns the name of the column that is set. On PostgreSQL, `a.b` is a field of column a."""
    parts = column.parts
    return parts[0] if lineage.dialect.calls_by_dot else parts[-1]  # type: ignore[return-value]


def _follow_rest(lineage: Lineage, node: exp.Expr, scope: Scope, done: tuple[str, ...]) -> None:
    """Follows the node's clauses other than those in `done`."""
    skipped = (*done, "with_", "returning")
    lineage.use([part for part in node.iter_expressions() if part.arg_key not in skipped], scope)


def _assigned(assignment: exp.Expr) -> Iterator[exp.Column]:
    """Yields the columns that an item of a SET list assigns."""
    if not isinstance(assignment, exp.EQ):
        raise refusals.unsupported(assignment)
    left = assignment.this
    for column in left.expressions if isinstance(left, exp.Tuple) else [left]:
        while isinstance(column, exp.Bracket | exp.Paren):
            column = column.this
        if not isinstance(column, exp.Column):
            raise refusals.unsupported(assignment)
        yield column


def _assigned_tables(
    lineage: Lineage, tree: exp.Update, items: list[exp.Expr]
) -> list[tuple[Named, list[exp.Expr]]]:
    """Finds the targets of a MySQL UPDATE: the joined tables whose columns the SET names."""
    joined = [named for named in lineage.tables if any(named[0] is t for t in _joined(items))]
    owners: dict[int, tuple[Named, list[exp.Expr]]] = {}
    for assignment in tree.expressions:
        column = next(_assigned(assignment))
        found = [
            (node, table)
            for node, table in joined
            if column.table.lower() in ("", node.alias_or_name.lower())
            and lineage.dialect.column(table, column.this)
        ]
        if not found:
            if not joined:
                _real(lineage, items[0])  # says what kind of source it is
            raise refusals.no_column(column, [_source(table) for _node, table in joined])
        if len(found) > 1:
            raise Refused(_("Say which table's {column} is to be set.").format(column=column.name))
        owners.setdefault(id(found[0][0]), (found[0], []))[1].append(assignment)
    return list(owners.values())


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
    if any(each is node for each in lineage.temporary_names):
        raise Refused(
            _(
                "A temporary table cannot be changed. Give it all its rows by its SELECT, or list"
                " its columns and fill it by plain INSERTs."
            )
        )
    raise Refused(_("Only a table can be changed, not a CTE, a subquery or a function."))


def _column(lineage: Lineage, name: exp.Expr, table: Table) -> str:
    column = lineage.dialect.column(table, name) if isinstance(name, exp.Identifier) else None
    if column is None:
        raise refusals.no_column(name, [_source(table)])
    return column.name


def _source(table: Table) -> Source:
    return Source(None, Relation(tuple(OutputColumn(column.name) for column in table.columns)))
