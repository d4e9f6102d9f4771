"""Value encoding on SQL Server: the exact form is text that converts back to the same value."""

import re
from typing import Any

from bot.database.dialects.interface.encoding import Encoding, require_fit
from bot.database.errors import Refused
from bot.database.schema import Column
from bot.i18n import _

_INTEGERS = ("tinyint", "smallint", "int", "bigint")
_STRINGS = ("char", "varchar", "nchar", "nvarchar", "text", "ntext")
_BINARY = ("binary", "varbinary", "image", "timestamp", "geometry", "geography", "hierarchyid")
# CONVERT's styles: all 17 digits, all four decimals, and ISO 8601 whatever the language.
_STYLES = {
    **dict.fromkeys(("float", "real"), 3),
    **dict.fromkeys(("money", "smallmoney"), 2),
    **dict.fromkeys(("date", "time", "datetime", "smalldatetime", "datetime2"), 126),
    "datetimeoffset": 126,
}


class SQLServerEncoding(Encoding):
    """Converts integers to bigint, binary values to hex, and all others to text."""

    def exact(self, column: Column, sql: str) -> str:
        kind = _kind(column)
        if kind == "sql_variant":
            raise Refused(_("A table with a sql_variant column cannot be changed exactly."))
        if kind in _INTEGERS or kind == "bit":
            return f"CAST({sql} AS bigint)"
        if kind in _BINARY:
            return f"CONVERT(varchar(max), CAST({sql} AS varbinary(max)), 2)"
        if kind in _STYLES:
            return f"CONVERT(varchar(60), {sql}, {_STYLES[kind]})"
        return f"CAST({sql} AS nvarchar(max))"

    def assigned(self, column: Column, sql: str) -> str:
        # A CAST to the declared length would cut a string that assignment refuses.
        kind = _kind(column)
        if kind in _STRINGS:
            return f"CAST(({sql}) AS nvarchar(max))"
        return f"CAST(({sql}) AS {'varbinary(max)' if kind == 'varbinary' else column.type})"

    def length(self, column: Column, sql: str) -> str:
        return f"DATALENGTH({sql})"

    def conform(self, column: Column, values: list[Any]) -> list[Any]:
        size = re.fullmatch(r"n?(var)?char\((\d+)\)", column.type)
        if not size:
            return values
        values = require_fit(column, values, int(size[2]))
        return values if size[1] else [v if v is None else v.ljust(int(size[2])) for v in values]

    def shown(self, column: Column, value: Any) -> object:
        kind = _kind(column)
        if kind in ("float", "real"):
            return float(value)
        return bytes.fromhex(value) if kind in _BINARY else value


def from_exact(column: Column, sql: str) -> str:
    """Returns SQL that converts an exact form back to the column's type."""
    kind = _kind(column)
    if kind in _BINARY:
        value = f"CONVERT(varbinary(max), {sql}, 2)"
        return value if kind in ("image", "timestamp") else f"CAST({value} AS {column.type})"
    if column.collation:  # before the CAST, which takes its code page from it
        return f"CAST({sql} COLLATE {column.collation} AS {column.type})"
    return f"CAST({sql} AS {column.type})"


def _kind(column: Column) -> str:
    return column.type.partition("(")[0]
