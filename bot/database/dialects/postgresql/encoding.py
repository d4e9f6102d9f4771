"""Value encoding on PostgreSQL: the exact form is a value's text, or an integer as it is."""

import re
from typing import Any

from bot.database.dialects.interface.encoding import Encoding
from bot.database.schema import Column

_ALREADY_EXACT = re.compile(r"smallint|integer|bigint|text|character varying(\(\d+\))?")
_LIMITED = re.compile(r"(character varying|character|bit varying|bit)\((\d+)\)(\[\])?")
# Each type's length check, and the bytes that its modifier adds. A CAST would cut instead.
_LENGTH_CHECKS = {
    "character varying": ("varchar", 4),
    "character": ("bpchar", 4),
    "bit varying": ("varbit", 0),
    "bit": ("bit", 0),
}


class PostgreSQLEncoding(Encoding):
    """Casts values to text and back."""

    def exact(self, column: Column, sql: str) -> str:
        if base_type(column) == "bpchar":  # a cast drops trailing spaces, and no length pads them
            return f"textin(bpcharout({sql}))"
        return sql if _ALREADY_EXACT.fullmatch(base_type(column)) else f"({sql})::text"

    def assigned(self, column: Column, sql: str) -> str:
        limited = _LIMITED.fullmatch(base_type(column))
        if not limited:
            return f"CAST(({sql}) AS {base_type(column)})"
        check, overhead = _LENGTH_CHECKS[limited[1]]
        if limited[3]:  # an array's input function checks each element
            record = f"json_to_record(json_build_object('v', CAST(({sql}) AS text[])::text))"
            return f"(SELECT og_value.v FROM {record} AS og_value(v {limited[0]}))"
        value = f'CAST(({sql}) AS pg_catalog."{check}")'
        return f'pg_catalog."{check}"({value}, {int(limited[2]) + overhead}, false)'

    def length(self, column: Column, sql: str) -> str:
        return f"octet_length(({sql})::text)::bigint"

    def shown(self, column: Column, value: Any) -> object:
        return "0x" + value[2:] if base_type(column) == "bytea" else value


def base_type(column: Column) -> str:
    """Returns the column's type, or for a domain the type under it."""
    return column.base_type or column.type
