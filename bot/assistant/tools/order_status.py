"""Where an order's status is kept, and the query that finds it."""

import re
from dataclasses import dataclass

from bot.approvals.policy.model import Policy
from bot.database.gate import Gate
from bot.database.schema import Column, Table

_NUMERIC = re.compile(r"(tiny|small|medium|big)?(int(eger|\d)?|serial)\b|numeric|decimal", re.I)


@dataclass(frozen=True)
class Orders:
    table: Table
    key: Column
    status: Column

    def status_query(self, order_id: str, gate: Gate) -> str | None:
        """The query for an order's status, or None if no order can have that id.

        The id is checked here because MySQL would read '1002x' as order 1002.
        """
        if _NUMERIC.match(self.key.type):
            value = order_id.removeprefix("#")
            if not re.fullmatch(r"-?[0-9]{1,38}", value):
                return None
        else:
            value = gate.literal(order_id)
        key, status = gate.quote(self.key.name), gate.quote(self.status.name)
        return f"SELECT {key}, {status} FROM {gate.sql_name(self.table)} WHERE {key} = {value}"


def find_orders(gate: Gate, policy: Policy) -> Orders | None:
    for table in gate.describe([policy.order_table]):
        columns = {column.name.lower(): column for column in table.columns}
        usual = ("order_id",) if "order_id" in columns else ("id",)
        keys = (policy.order_key,) if policy.order_key else table.primary_key or usual
        key = columns.get(keys[0].lower()) if len(keys) == 1 else None
        if key and (status := columns.get(policy.order_status.lower())):
            return Orders(table, key, status)
    return None
