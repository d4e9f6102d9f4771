"""What may keep an undo from restoring rows on SQL Server."""

from collections.abc import Callable, Iterator, Sequence

from bot.database.dialects.interface.undo_risks import (
    Risk,
    UndoRisks,
    broken_check,
    missing_privilege,
)
from bot.database.dialects.interface.writes import Writes
from bot.database.effects import Action
from bot.database.schema import ForeignKey, Names, Table

_UNTRUSTED = "parent_object_id = OBJECT_ID({}) AND is_not_trusted = 1 AND is_disabled = 0"
_CHECKS = f"""
SELECT definition FROM sys.check_constraints WHERE {_UNTRUSTED} AND definition IS NOT NULL"""
_KEYS = f"""
SELECT OBJECT_SCHEMA_NAME(referenced_object_id), OBJECT_NAME(referenced_object_id)
FROM sys.foreign_keys WHERE {_UNTRUSTED}"""


class SQLServerUndoRisks(UndoRisks):
    """Suspects only the constraints that were added or enabled WITH NOCHECK."""

    def __init__(self, writes: Writes, writer_lacks: Callable[[Table, str], bool]) -> None:
        super().__init__(writes)
        self._writer_lacks = writer_lacks

    def risks(self, table: Table, action: Action, assigned: Names) -> Iterator[Risk]:
        needs = {Action.INSERT: ["DELETE"], Action.DELETE: ["INSERT"]}.get(action, [])
        if action is Action.DELETE and any(column.identity for column in table.columns):
            needs.append("ALTER")  # for SET IDENTITY_INSERT
        yield from (missing_privilege(name) for name in needs if self._writer_lacks(table, name))
        if action is not Action.INSERT and table.checks:
            yield from (broken_check(sql) for (sql,) in self._ask(_CHECKS, table))

    def unchecked_keys(self, table: Table) -> Sequence[ForeignKey]:
        parents = self._ask(_KEYS, table) if table.foreign_keys else []
        return [k for k in table.foreign_keys if (k.parent.schema, k.parent.name) in parents]

    def _ask(self, sql: str, table: Table) -> Sequence[tuple[str, ...]]:
        return self.writes.run(sql.format(self.writes.bind(self.writes.name(table))))[1]
