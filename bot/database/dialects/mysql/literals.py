"""SQL that has the server write a value as a literal of the same kind, or of a declared one."""

import re

from pymysql.constants import FIELD_TYPE as TYPE

from bot.database.dialects.interface.encoding import Encoding
from bot.database.frame import Values
from bot.database.schema import Column

_EXACT = (TYPE.TINY, TYPE.SHORT, TYPE.INT24, TYPE.LONG, TYPE.LONGLONG, TYPE.YEAR, TYPE.NEWDECIMAL)
_TIMES = {
    TYPE.DATE: "DATE",
    TYPE.TIME: "TIME",
    TYPE.DATETIME: "TIMESTAMP",
    TYPE.TIMESTAMP: "TIMESTAMP",
}
# Types as people write them, and as the catalog spells them.
_SPELLINGS = {
    r"^integer": "int",
    r"^bool(ean)?$": "tinyint",
    r"^(numeric|dec)\b": "decimal",
    r"^decimal(?!\()": "decimal(10)",
    r"^(real|double precision)": "double",
}
_TEXT = re.compile(r"(?:var)?char(?:acter)?(?: varying)?(?:\((\d+)\))?|\w*text|json")


def literal_of(value: str, type_code: object) -> str:
    """`type_code` is the driver's, since SQL cannot ask for an expression's type."""
    text = f"CONCAT({value})"
    data = f"'X''', HEX({text}), ''''"
    if type_code in _EXACT:
        parts = value
    elif type_code == TYPE.BIT:
        parts = f"{value} + 0"
    elif type_code in (TYPE.FLOAT, TYPE.DOUBLE):  # a FLOAT prints only six digits of itself
        parts = f"'(''', {value} + 0e0, ''' + 0e0)'"
    elif type_code in _TIMES:
        parts = f"'{_TIMES[type_code]} ''', {value}, ''''"
    elif type_code == TYPE.JSON:
        parts = f"'CAST(CONVERT(', {data}, ' USING utf8mb4) AS JSON)'"
    else:
        words = f"'CONVERT(', {data}, ' USING ', CHARSET({text}), ') COLLATE ', COLLATION({text})"
        parts = f"IF(CHARSET({text}) = 'binary', CONCAT({data}), CONCAT({words}))"
    return f"COALESCE(CAST(CONCAT({parts}) AS CHAR), 'NULL')"


def stored_as(encoding: Encoding, kind: str, value: str, text_defaults: Values) -> str:
    """Text with no collation takes the database's, as a new table's column does."""
    kind, _, collation = kind.partition(" collate ")
    if _TEXT.fullmatch(kind):
        charset = (collation.partition("_")[0], collation) if collation else text_defaults
        return "CONVERT({} USING {}) COLLATE {}".format(value, *charset)
    for typed, spelled in _SPELLINGS.items():
        kind = re.sub(typed, spelled, kind)
    return encoding.assigned(Column("", kind or "missing"), value)


def too_long(kind: str, value: str) -> str:
    """Returns the condition that a text does not fit the type, if that has a length."""
    text = _TEXT.match(kind)
    return f"CHAR_LENGTH(RTRIM({value})) > {text[1]}" if text and text[1] else ""
