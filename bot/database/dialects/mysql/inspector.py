"""Reads the catalog of MySQL and MariaDB.

Constraints come from SHOW CREATE TABLE, since information_schema hides some from a login that can
only read.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

import pymysql
from pymysql.constants import ER

from bot.database.dialects.interface.dialect import Inspector, current_minute
from bot.database.dialects.interface.driver import Connection, rows
from bot.database.dialects.interface.lexicon import BACKTICKED, Lexicon
from bot.database.schema import Column, ForeignKey, Table, TableEntry, TableName, Trigger

_STRING = r"'(?:[^'\\]++|\\.|'')*+'"
LEXICON = Lexicon(
    quoted=(_STRING, r'"(?:[^"\\]++|\\.|"")*+"', BACKTICKED),
    line_comment=r"(?:#|--(?=[\x00-\x20\x7f]|\Z))[^\n]*",
    openers=r"""['"`]""",
)
SYSTEM_SCHEMAS = frozenset(["information_schema", "mysql", "performance_schema", "sys"])

_COUNTERS = """
SHOW GLOBAL STATUS WHERE variable_name IN ('Com_alter_table', 'Com_create_table', 'Com_drop_table',
  'Com_rename_table', 'Com_create_index', 'Com_drop_index', 'Com_create_view', 'Com_drop_view',
  'Com_create_trigger', 'Com_drop_trigger', 'Com_drop_db', 'Com_grant', 'Com_revoke')"""
_NAMES = """
SELECT table_schema, table_name, table_schema = database() FROM information_schema.tables
WHERE table_schema = %s AND table_type <> 'SEQUENCE' ORDER BY table_name"""
_VIEWS = "SELECT table_name, view_definition FROM information_schema.views WHERE table_schema = %s"
_THIS_TABLE = "table_schema = %s AND table_name = %s"
_TABLE = f"""
SELECT table_name, table_type, table_comment,
  (SELECT transactions FROM information_schema.engines e WHERE e.engine = t.engine)
FROM information_schema.tables t WHERE {_THIS_TABLE}"""
_COLUMNS = f"""
SELECT column_name, column_type, is_nullable, column_default, extra, column_comment,
  generation_expression, collation_name, privileges
FROM information_schema.columns WHERE {_THIS_TABLE} ORDER BY ordinal_position"""
_KEYS = f"""
SELECT index_name, column_name FROM information_schema.statistics
WHERE {_THIS_TABLE} AND non_unique = 0 ORDER BY index_name, seq_in_index"""
_TRIGGERS = """
SELECT trigger_name, lower(event_manipulation), action_statement FROM information_schema.triggers
WHERE event_object_schema = %s AND event_object_table = %s ORDER BY 1"""
_ROUTINES = """
SELECT lower(routine_name), routine_definition FROM information_schema.routines
WHERE routine_schema = database()"""
_CHILDREN = f"""
SELECT DISTINCT referenced_table_schema, referenced_table_name, table_schema, table_name
FROM information_schema.key_column_usage
WHERE referenced_table_name IS NOT NULL AND table_schema NOT IN {tuple(sorted(SYSTEM_SCHEMAS))}
ORDER BY 3, 4"""

_LIST = rf"{BACKTICKED}(?:, ?{BACKTICKED})*"
_RULE = "RESTRICT|CASCADE|SET NULL|SET DEFAULT|NO ACTION"
_FOREIGN_KEY = re.compile(
    rf"(?m)^  CONSTRAINT {BACKTICKED} FOREIGN KEY \(({_LIST})\)"
    rf" REFERENCES (?:({BACKTICKED})\.)?({BACKTICKED}) \(({_LIST})\)"
    rf"(?: ON DELETE ({_RULE}))?(?: ON UPDATE ({_RULE}))?"
)
_CHECK = re.compile(r"(?m)^  (?:CONSTRAINT|`).* CHECK \((.*)\),?$")


class MySQLInspector(Inspector):
    """Reads the catalog. Its stamp is the server's counters of DDL statements."""

    def __init__(self) -> None:
        # For each login: a stamp, and each table's children as of then.
        self._children: dict[object, tuple[object, dict[TableName, list[TableName]]]] = {}

    def login(self, connection: Connection) -> object:
        return connection.user

    def stamp(self, connection: Connection) -> object:
        # A counter moves when a statement starts, so a slow ALTER could end unnoticed.
        return rows(connection, _COUNTERS), current_minute()

    def listing(self, connection: Connection, schemas: Collection[str]) -> list[TableEntry]:
        """Lists the login's own database, and those others that `expose` names."""
        ((own,),) = rows(connection, "SELECT database()")
        listing = []
        for schema in sorted({own, *schemas} - SYSTEM_SCHEMAS - {None}):
            views = dict(rows(connection, _VIEWS, [schema]))
            listing += [
                TableEntry(TableName(place, name), bool(default), views.get(name))
                for place, name, default in rows(connection, _NAMES, [schema])
            ]
        return listing

    def table(self, connection: Connection, name: TableName) -> Table | None:
        where = [name.schema, name.name]
        found = [row for row in rows(connection, _TABLE, where) if row[0] == name.name]
        if not found:
            return None
        _name, kind, comment, transactions = found[0]
        is_view = kind == "VIEW"
        definition = "" if is_view else _definition(connection, name)
        columns = rows(connection, _COLUMNS, where)
        keys: dict[str, tuple[str, ...]] = {}
        for index, column in rows(connection, _KEYS, where):
            keys[index] = (*keys.get(index, ()), column)
        mariadb = "MariaDB" in connection.get_server_info()
        return Table(
            id=name,
            label=name.name,
            columns=tuple(_column(row, mariadb) for row in columns),
            primary_key=keys.pop("PRIMARY", ()),
            unique_keys=tuple(key for key in keys.values() if all(key)),
            foreign_keys=tuple(_foreign_keys(name, definition)),
            referenced_by=tuple(self._referenced_by(connection, name)),
            checks=tuple(_CHECK.findall(definition)),
            triggers=tuple(
                Trigger(trigger, frozenset(events.split(",")), _with_routines(connection, body))
                for trigger, events, body in rows(connection, _TRIGGERS, where)
            ),
            comment=None if is_view else comment or None,
            readable=bool(is_view or definition) and all("select" in row[-1] for row in columns),
            transactional=is_view or transactions == "YES",
        )

    def _referenced_by(self, connection: Connection, name: TableName) -> Iterator[ForeignKey]:
        # Finding children opens every table on the server, so it is done once for them all.
        stamp = self.stamp(connection)
        known, children = self._children.get(connection.user, (None, {}))
        if known != stamp:
            children = {}
            for row in rows(connection, _CHILDREN):
                children.setdefault(TableName(*row[:2]), []).append(TableName(*row[2:]))
            self._children[connection.user] = stamp, children
        for child in children.get(name, []):
            definition = _definition(connection, child)
            if not definition:  # the key's rule is unknown, so assume that it cascades
                yield ForeignKey(child, (), name, (), "CASCADE", "CASCADE")
            yield from (key for key in _foreign_keys(child, definition) if key.parent == name)


def _with_routines(connection: Connection, body: str | None) -> str | None:
    """Appends the bodies of the routines that a trigger calls. None if one cannot be read."""
    routines = dict(rows(connection, _ROUTINES)) if body else {}
    bodies = [body]
    for text in bodies:
        called = {name.lower() for name in re.findall(r"([\w$]+)`?\s*\(", text or "")}
        bodies += [routines.pop(name) for name in sorted(called & routines.keys())]
    return None if None in bodies else ";\n".join(map(str, bodies))


def _definition(connection: Connection, name: TableName) -> str:
    """Returns the table's CREATE TABLE, or "" if the login may not see it."""
    quoted = ".".join(
        "`" + part.replace("`", "``") + "`" for part in (name.schema or "", name.name)
    )
    try:
        return str(rows(connection, f"SHOW CREATE TABLE {quoted}")[0][1])
    except pymysql.OperationalError as error:
        if error.args[0] != ER.TABLEACCESS_DENIED_ERROR:
            raise
        return ""


def _foreign_keys(child: TableName, definition: str) -> Iterator[ForeignKey]:
    for columns, schema, parent, targets, on_delete, on_update in _FOREIGN_KEY.findall(definition):
        yield ForeignKey(
            child=child,
            columns=_names(columns),
            parent=TableName(_names(schema)[0] if schema else child.schema, _names(parent)[0]),
            parent_columns=_names(targets),
            on_delete=on_delete or "RESTRICT",
            on_update=on_update or "RESTRICT",
        )


def _names(text: str) -> tuple[str, ...]:
    return tuple(name[1:-1].replace("``", "`") for name in re.findall(BACKTICKED, text))


def _column(row: tuple[Any, ...], mariadb: bool) -> Column:
    name, kind, nullable, default, extra, comment, expression, collation, _privileges = row
    extra = extra.lower()
    if mariadb:
        default = None if default == "NULL" else default
    elif default is not None and "default_generated" not in extra and not kind.startswith("bit"):
        default = (
            "'" + default.replace("\\", "\\\\").replace("'", "''") + "'"
        )  # MySQL gives a literal default without quotes
    choices = re.findall(_STRING, kind) if kind.startswith(("enum(", "set(")) else []
    return Column(
        name=name,
        type=kind,
        nullable=nullable == "YES",
        default=default,
        identity="auto_increment" in extra,
        generated=bool(expression),
        auto_updated="on update" in extra,
        comment=comment or None,
        choices=tuple(choice[1:-1].replace("''", "'").replace("\\\\", "\\") for choice in choices),
        expression=expression or None,
        invisible="invisible" in extra,
        collation=collation,
    )
