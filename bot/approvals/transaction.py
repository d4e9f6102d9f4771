"""Writes a change and the event that explains it, together or not at all."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from pydantic import TypeAdapter

from bot import metrics
from bot.approvals import audit
from bot.approvals.audit import Kind
from bot.approvals.change import Change, Outcome, Person, State
from bot.approvals.wording import script
from bot.store.change_rows import ChangeRow
from bot.store.store import Books, Store

_CHANGE = TypeAdapter(Change)


def loaded(row: ChangeRow) -> Change:
    change = _CHANGE.validate_json(row.body)
    return change if change.id == row.id else replace(change, id=row.id)


def fingerprint(statements: Sequence[str]) -> str:
    """The same for statements that differ only in what surrounds them."""
    bare = "\0".join(statement.strip().rstrip(";").rstrip() for statement in statements)
    return hashlib.sha256(bare.encode(errors="replace")).hexdigest()


def reminder_time(change: Change) -> datetime:
    life = change.expires_at - change.created_at
    return change.expires_at - min(life / 2, timedelta(hours=4))


@contextmanager
def writing(store: Store) -> Iterator["Ledger"]:
    with store.writing() as books:
        ledger = Ledger(books)
        yield ledger
    for outcome in ledger.outcomes:
        metrics.OUTCOMES.labels(outcome.value).inc()


class Ledger:
    """No other writer runs while this is open, so a check and its write are one step."""

    def __init__(self, books: Books) -> None:
        self.books = books
        self.outcomes: list[State] = []

    def get(self, change: int) -> Change:
        row = self.books.changes.get(change)
        assert row, "changes are never deleted"
        return loaded(row)

    def add(self, draft: Change, key: str, database: str, plan: bytes, by: Person) -> Change:
        """Gives the draft its number. One that needs no approval is approved at once."""
        if draft.requirement.approvals == 0:
            draft = replace(draft, state=State.APPROVED)
        number = self.books.changes.insert(
            key=key,
            database=database,
            conversation=draft.request.conversation,
            requester=draft.request.person.id,
            fingerprint=_fingerprint_of(draft),
            state=draft.state.value,
            shown=False,
            due_at=reminder_time(draft).timestamp(),
            body=_CHANGE.dump_json(draft).decode(),
        )
        change = replace(draft, id=number)
        self.books.images.put(number, "plan", plan)
        self.note(change, Kind.PROPOSED, by, reason=change.reason)
        if change.state is State.APPROVED:
            self.note(change, Kind.APPROVED, None, reason=change.requirement.rule)
        return change

    def save(self, change: Change, **columns: object) -> Change:
        body = _CHANGE.dump_json(change).decode()
        self.books.changes.update(change.id, state=change.state.value, body=body, **columns)
        return change

    def close(
        self, change: Change, state: State, outcome: Outcome, kind: Kind | None = None
    ) -> Change:
        closed = replace(change, state=state, outcome=outcome)
        # An unknown change is not done with: its images stay until someone has looked.
        closed_at = None if state is State.UNKNOWN else outcome.at.timestamp()
        self.save(closed, due_at=None, closed_at=closed_at)
        last_approver = change.approvals[-1].person if change.approvals else None
        by = outcome.by or (last_approver if change.state is State.APPROVED else None)
        own = state is State.APPLIED and any(approval.own for approval in change.approvals)
        self.note(closed, kind or Kind(state.value), by, reason=outcome.note, self_approved=own)
        self.outcomes.append(state)
        return closed

    def note(self, change: Change, kind: Kind, person: Person | None, **details: Any) -> None:
        counts: Counter[str] = Counter()
        for effect in change.summary.effects:
            counts[effect.table] += effect.count
        sql = script(change.summary.statements)
        details |= {"change": change.id, "sql": sql, "counts": dict(counts)}
        audit.append(self.books, audit.event_about(kind, person, change.request, **details))


def undo_fingerprint(change: int) -> str:
    return f"undo {change}"


def _fingerprint_of(change: Change) -> str:
    if change.undoes is not None:
        return undo_fingerprint(change.undoes)
    return fingerprint(change.summary.statements)
