"""What may keep an undo from restoring rows on MySQL and MariaDB."""

from collections.abc import Iterator

from bot.database.dialects.interface.undo_risks import Risk, UndoRisks, broken_check
from bot.database.dialects.mysql.sessions import is_mariadb
from bot.database.effects import Action
from bot.database.schema import Names, Table
from bot.i18n import _

# MySQL's JSON holds typed values that its text cannot spell. Its parser also rounds a few doubles.
_ALTERED_JSON = """({0} <> CAST(CAST({0} AS CHAR) AS JSON) OR (
  SELECT count(*) FROM JSON_TABLE(JSON_EXTRACT(JSON_ARRAY({0}), '$**.*', '$**[*]'),
    '$[*]' COLUMNS (og_value JSON PATH '$')) og_values
  WHERE JSON_TYPE(og_value) = 'DECIMAL') > 0)"""


class MySQLUndoRisks(UndoRisks):
    """Suspects every foreign key, and on MariaDB every CHECK: a session can turn them off."""

    def risks(self, table: Table, action: Action, assigned: Names) -> Iterator[Risk]:
        if action is Action.INSERT:
            return
        if is_mariadb(self.writes.connection):
            yield from map(broken_check, table.checks)
        for column in table.columns:
            if column.type == "json" and not column.generated:  # MariaDB's is a longtext
                sentence = _(
                    "An undo cannot restore {columns} exactly in rows of {table} ({rows}): their "
                    "JSON holds decimals, dates or other values that would come back as plain "
                    "numbers and strings."
                )
                condition = _ALTERED_JSON.format(self.writes.ref("", column.name))
                yield Risk(sentence, condition, certain=False, columns=(column.name,))
