"""Hand-made changes and results, for testing how they are shown."""

from dataclasses import replace
from datetime import timedelta

from bot.approvals.audit import Event
from bot.approvals.change import Approval, Outcome, Person, State
from bot.approvals.reads import Reading
from bot.database.effects import Action, Effect, RowChange, Summary
from bot.database.values import Result, ResultColumn
from bot.doctor.sample_blocks import sample_change

PENDING = sample_change()
LATER = PENDING.created_at + timedelta(minutes=4)
DBA = Person("U0DBA", "dba")


def changing(*effects, sql="UPDATE orders SET status = 'Shipped' WHERE id = 1002", **fields):
    statements = (sql,) if isinstance(sql, str) else tuple(sql)
    return replace(PENDING, summary=Summary(statements, effects), **fields)


def update(*pairs, count=None, table="orders", **fields):
    """Of one column, with a row for each pair of values."""
    sample = tuple(RowChange((n, old), (n, new)) for n, (old, new) in enumerate(pairs, 1002))
    columns = ("id", "status"), ("status",)
    return Effect(table, Action.UPDATE, count or len(pairs), *columns, sample, **fields)


def closed(state, change=PENDING, **outcome):
    ran = state in (State.APPLIED, State.FAILED, State.STALE, State.UNKNOWN)
    approvals = (Approval(DBA, LATER),) if ran else ()
    return replace(change, state=state, approvals=approvals, outcome=Outcome(LATER, **outcome))


def event(kind, by=None, **fields):
    return Event(
        kind, LATER, by and by.id, by and by.name, hash="9f2c41d07be3" + "0" * 52, **fields
    )


def reading(names, rows, *, numeric=(), truncated=False, sql="SELECT * FROM orders"):
    columns = tuple(ResultColumn(name, name in numeric) for name in names)
    result = Result(sql, columns, tuple(map(tuple, rows)), truncated, 0.004, ())
    return Reading(7, result, LATER, "9f2c41d07be3")
