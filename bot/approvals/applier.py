"""Runs an approved change exactly once.

Just before the user's database commits, the row images are stored as an *attempt*. Only one
worker can store it; any other rolls back. Whoever finds an attempt later asks the database what
became of it, and nothing else is applied until that is known.
"""

import time
import uuid
from dataclasses import dataclass, field, replace
from datetime import timedelta

from pydantic import TypeAdapter

from bot import logs, metrics
from bot.approvals import transaction
from bot.approvals.audit import now
from bot.approvals.change import Change, Outcome, State, unexpected
from bot.approvals.policy.checks import Rules
from bot.approvals.transaction import Ledger, loaded
from bot.database.effects import Receipt, Verdict
from bot.database.errors import Drifted, Failed, InDoubt, Overtaken, Refused, Unavailable
from bot.database.gate import Gate
from bot.i18n import _, speaking
from bot.store.engine import is_outage
from bot.store.image_rows import Attempt
from bot.store.store import Store

MAX_FRESH_CARDS = 2
# An approval is for now. A database that stays away for longer fails the change.
PATIENCE = timedelta(minutes=15)
_COMMIT_SECONDS = 3.0  # an attempt younger than this is most likely just committing


@dataclass(frozen=True)
class _Keys:
    new: tuple[str, ...] = ()
    touched: dict[str, list[str]] = field(default_factory=dict)


_KEYS = TypeAdapter(_Keys)


class Applier:
    def __init__(self, gate: Gate, store: Store, rules: Rules, keep_images: timedelta) -> None:
        self._gate = gate
        self._store = store
        self._rules = rules
        self._keep_images = keep_images
        # What this process saw for itself, by token, should the store be away just then.
        self._witnessed: dict[str, Verdict] = {}

    def finish(self, change: Change) -> Change:
        """Takes an approved change to its outcome. After Unavailable, call it again."""
        with speaking(change.request.person.locale):
            while change.state is State.APPROVED:
                try:
                    self.settle()
                    change = self._apply(change)
                except Unavailable as error:
                    if _since_approval(change) > PATIENCE:
                        change = self.abandon(change, str(error))
                    if change.state is State.APPROVED:
                        raise
                except Exception as error:
                    if is_outage(error):
                        raise
                    why = unexpected(error)
                    if (change := self.abandon(change, why)).state is State.APPROVED:
                        raise Unavailable(why) from error
        return change

    def abandon(self, change: Change, why: str) -> Change:
        """Fails an approved change, unless it may have been committed."""
        with transaction.writing(self._store) as book:
            if self._is_untouched(book, change):
                return book.close(change, State.FAILED, Outcome(now(), note=why))
            return book.get(change.id)

    def settle(self) -> None:
        """Finds out what became of every attempt that was left in doubt."""
        with self._store.reading() as books:
            attempts = books.images.attempts(self._gate.identity)
        for attempt in attempts:
            if verdict := self._witnessed.get(attempt.token) or self._judge(attempt):
                self._record(attempt, verdict)

    def _judge(self, attempt: Attempt) -> Verdict | None:
        """None once another worker has ended the attempt."""
        while True:
            with self._store.reading() as books:
                images = books.images.get(attempt.change, "images")
            age = time.time() - attempt.saved_at
            try:
                return None if images is None else self._gate.settle(images, age)
            except Unavailable:
                if age > _COMMIT_SECONDS:
                    raise
                time.sleep(0.02)
            except Exception as error:
                # Evidence that cannot be read must not hold up every later change.
                logs.report(error)
                return Verdict.UNKNOWN

    def _apply(self, change: Change) -> Change:
        with self._store.reading() as books:
            row, plan = books.changes.get(change.id), books.images.get(change.id, "plan")
        assert row, "changes are never deleted"
        change = loaded(row)
        if change.state is not State.APPROVED or plan is None:
            return change
        if _since_approval(change) > PATIENCE:
            return self.abandon(change, too_late())
        saved: list[Attempt] = []
        try:
            self._rules.check_still_allowed(change)
            self._gate.apply(plan, lambda receipt: self._save(change, receipt, saved))
        except (Overtaken, InDoubt):
            time.sleep(0.02)
            return change
        except Drifted as drift:
            return self._ask_again(change, plan, drift)
        except (Failed, Refused) as error:
            # COMMIT itself can be refused, as by a deferred constraint.
            if saved:
                self._record(saved[-1], Verdict.ROLLED_BACK)
            return self.abandon(change, str(error))
        return self._record(saved[-1], Verdict.COMMITTED)

    def _save(self, change: Change, receipt: Receipt, saved: list[Attempt]) -> bool:
        """Called with the rows locked, just before COMMIT. False makes the gate roll back."""
        keys = _KEYS.dump_json(_Keys(receipt.new_keys, receipt.touched)).decode()
        # A live worker ends its attempt within milliseconds; that beats starting over.
        for pause in (0, 0.01, 0.03, 0.1):
            if pause:
                time.sleep(pause)
            with transaction.writing(self._store) as book:
                images = book.books.images
                if book.get(change.id).state is not State.APPROVED:
                    return False
                if not images.attempts(self._gate.identity):
                    token = uuid.uuid4().hex
                    saved.append(Attempt(change.id, token, self._gate.identity, time.time(), keys))
                    images.begin_attempt(saved[-1])
                    images.put(change.id, "images", receipt.images)
                    return True
        return False

    def _record(self, attempt: Attempt, verdict: Verdict) -> Change:
        self._witnessed[attempt.token] = verdict
        change = self._end_attempt(attempt, verdict)
        self._witnessed.pop(attempt.token, None)
        return change

    def _end_attempt(self, attempt: Attempt, verdict: Verdict) -> Change:
        with transaction.writing(self._store) as book:
            change = book.get(attempt.change)
            if not book.books.images.end_attempt(attempt.token):
                return change
            if verdict is Verdict.ROLLED_BACK:
                book.books.images.drop(change.id, "images")
                return change
            keys = _KEYS.validate_json(attempt.body)
            book.books.changes.note_touched(change.id, keys.touched)
            if verdict is Verdict.UNKNOWN:
                return book.close(change, State.UNKNOWN, Outcome(now(), new_keys=keys.new))
            outcome = Outcome(now(), new_keys=keys.new, undo_until=now() + self._keep_images)
            mark_undone(book, change)
            metrics.APPROVAL_SECONDS.observe(_since_approval(change).total_seconds())
            return book.close(change, State.APPLIED, outcome)

    def _ask_again(self, change: Change, plan: bytes, drift: Drifted) -> Change:
        moved = str(drift)
        if change.drifts >= MAX_FRESH_CARDS:
            advice = _(
                "These rows keep changing, so nothing was done. "
                "Narrow the statement to rows that are at rest, or ask at a quieter time."
            )
            return self.abandon(change, f"{moved} {advice}")
        draft = None
        try:
            preview = self._gate.preview_again(plan, drift.observed)
            draft = self._rules.successor(change, preview.summary)
        except Refused as refusal:
            moved = f"{moved} {refusal}"
        with transaction.writing(self._store) as book:
            # What looks like drift may be this very change, committed by another worker.
            if not self._is_untouched(book, change):
                return book.get(change.id)
            successor = None
            if draft:
                draft = replace(draft, moved=moved, editor=change.editor, drifts=change.drifts + 1)
                key, asker = f"after {change.id}", change.request.person
                successor = book.add(draft, key, self._gate.identity, preview.plan, asker).id
            return book.close(change, State.STALE, Outcome(now(), note=moved, successor=successor))

    def _is_untouched(self, book: Ledger, change: Change) -> bool:
        attempts = book.books.images.attempts(self._gate.identity)
        in_doubt = any(attempt.change == change.id for attempt in attempts)
        return not in_doubt and book.get(change.id).state is State.APPROVED


def too_late() -> str:
    return _("It could not be run within 15 minutes of its approval.")


def mark_undone(book: Ledger, undo: Change) -> None:
    if undo.undoes is not None:
        book.save(replace(book.get(undo.undoes), undone_by=undo.id))


def _since_approval(change: Change) -> timedelta:
    return now() - (change.approvals[-1].at if change.approvals else change.created_at)
