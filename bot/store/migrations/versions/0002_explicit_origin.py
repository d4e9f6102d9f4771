"""Stores where a change came from in fields of its own, and adds the table of restores.

Version 1 marked typed SQL by an empty reason, and let one flag, `operator`, mean both "at the
terminal" and "may approve their own change".
"""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_CHANGES = sa.table("changes", sa.column("id"), sa.column("body"))
_PAGE = _CHANGES.select().where(_CHANGES.c.id > sa.bindparam("last")).order_by("id").limit(500)
_UPDATE = _CHANGES.update().where(_CHANGES.c.id == sa.bindparam("wanted"))


def upgrade() -> None:
    op.create_table("restores", sa.Column("at", sa.Double, primary_key=True))
    connection, last = op.get_bind(), 0
    while page := connection.execute(_PAGE, {"last": last}).all():
        connection.execute(_UPDATE, [{"wanted": id, "body": _upgraded(body)} for id, body in page])
        last = page[-1].id


def _upgraded(body: str) -> str:
    change = json.loads(body, object_hook=_person)
    change["from_model"] = bool(change["reason"])
    asker = change["request"]["person"]
    if asker["in_terminal"]:
        change["requirement"] |= {"approvers": [asker["id"]], "self_approval": True}
    return json.dumps(change, ensure_ascii=False, separators=(",", ":"))


def _person(fields: dict[str, Any]) -> dict[str, Any]:
    if "operator" in fields:
        fields["in_terminal"] = fields.pop("operator")
    return fields
