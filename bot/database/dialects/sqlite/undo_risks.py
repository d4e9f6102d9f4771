"""What may keep an undo from restoring rows on SQLite."""

import re
from collections.abc import Iterator

from bot.database.dialects.interface.undo_risks import Risk, UndoRisks, broken_check
from bot.database.effects import Action
from bot.database.schema import Names, Table
from bot.i18n import _

# The table's own definition, and those of the objects that may rely on its rowids.
_DEFINITIONS = """
SELECT name, sql FROM sqlite_master WHERE name = {0} OR instr(lower(sql), lower({0})) AND (
  type IN ('view', 'trigger') AND sql LIKE '%rowid%' OR sql LIKE 'CREATE VIRTUAL%content%')"""


class SQLiteUndoRisks(UndoRisks):
    """Suspects every constraint, since any connection can turn them off."""

    def risks(self, table: Table, action: Action, assigned: Names) -> Iterator[Risk]:
        if action is not Action.INSERT:
            yield from map(broken_check, table.checks)
        if action is Action.DELETE and self._relies_on_hidden_rowids(table):
            sentence = _(
                "An undo cannot restore the rowids of {table}, which has no INTEGER PRIMARY KEY: "
                "its rows would come back under new ones."
            )
            yield Risk(sentence, certain=False)

    def _relies_on_hidden_rowids(self, table: Table) -> bool:
        """Whether no column holds the rowid, and yet the schema gives it a meaning."""
        if any(column.identity for column in table.columns):
            return False
        name = table.id.name
        rows = self.writes.run(_DEFINITIONS.format(self.writes.bind(name)))[1]
        found = {row[0]: row[1] for row in rows}
        own = found.pop(name)
        if re.search(r"(?i)\bWITHOUT\s+ROWID\b[^)]*\Z", own):
            return False
        named = re.compile(rf"(?i)(?<!\w){re.escape(name)}(?!\w)")
        return own.startswith("CREATE VIRTUAL") or any(map(named.search, found.values()))
