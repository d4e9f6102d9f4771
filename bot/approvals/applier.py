"""Runs an approved change exactly once.

Just before the user's database commits, the row images are stored with a *commit attempt*. Only
one worker can store it; any other rolls back. Whoever finds an attempt later asks the database
what became of it, and nothing else is applied until that is known.
"""

import time
import uuid
from dataclasses import dataclass, field
from datetime import timedelta

from pydantic import TypeAdapter

from bot import logs, metrics
from bot.approvals.change import Change, Outcome, State, no_such_change
from bot.approvals.drafts import Drafts
from bot.approvals.policy.checks import PolicyChecks
from bot.approvals.transaction import ChangeStore, ChangeTransaction, load_change
from bot.approvals.wording import unexpected
from bot.database.effects import Receipt, Verdict
from bot.database.errors import Drifted, Failed, InDoubt, Overtaken, Refused, Unavailable
from bot.database.gate import Gate
from bot.i18n import _, speaking
from bot.store.engine import is_outage
from bot.store.image_rows import CommitAttempt

MAX_FRESH_CARDS = 2
# A change that cannot run this soon after its approval fails, since the approver meant "now".
APPROVAL_LIFETIME = timedelta(minutes=15)
_COMMIT_SECONDS = 3.0  # an attempt younger than this is most likely still committing


@dataclass(frozen=True)
class _Keys:
    """The body of a commit attempt: the keys to record once it is known to have committed."""

    new: tuple[str, ...] = ()
    touched: dict[str, list[str]] = field(default_factory=dict)


_KEYS = TypeAdapter(_Keys)


class Applier:
    def __init__(
        self,
        gate: Gate,
        changes: ChangeStore,
        policy: PolicyChecks,
        drafts: Drafts,
        keep_images: timedelta,
    ) -> None:
        self._gate = gate
        self._changes = changes
        self._policy = policy
        self._drafts = drafts
        self._keep_images = keep_images
        # Verdicts that this process saw but could not store yet, by their attempt's token.
        self._unsaved: dict[str, Verdict] = {}

    def finish(self, change_id: int) -> Change:
        """Takes an approved change of this database to its outcome, and leaves any other alone.

        After Unavailable, call it again.
        """
        with self._changes.reading() as tables:
            row = tables.changes.get(change_id)
        if row is None:
            raise no_such_change(change_id)
        change = load_change(row)
        with speaking(change.request.person.locale):
            while change.state is State.APPROVED and row.database == self._gate.identity:
                change = self._try_to_finish(change)
        return change

    def abandon(self, change_id: int, why: str) -> Change:
        """Fails an approved change, unless it may have been committed."""
        with self._changes.writing() as transaction:
            change = transaction.get(change_id)
            if not self._has_not_run(transaction, change):
                return change
            return transaction.close(change, State.FAILED, Outcome(transaction.now, note=why))

    def settle(self) -> None:
        """Finds out what became of every attempt that was left in doubt."""
        with self._changes.reading() as tables:
            attempts = tables.images.attempts(self._gate.identity)
        for attempt in attempts:
            if verdict := self._unsaved.get(attempt.token) or self._find_verdict(attempt):
                self._record(attempt, verdict)

    def _try_to_finish(self, change: Change) -> Change:
        try:
            self.settle()
            return self._apply(change.id)
        except Unavailable as error:
            if self._since_approval(change) > APPROVAL_LIFETIME:
                change = self.abandon(change.id, str(error))
            if change.state is State.APPROVED:
                raise
        except Exception as error:
            if is_outage(error):
                raise
            why = unexpected(error)
            if (change := self.abandon(change.id, why)).state is State.APPROVED:
                raise Unavailable(why) from error
        return change

    def _find_verdict(self, attempt: CommitAttempt) -> Verdict | None:
        """Asks the database whether the attempt committed. None if another worker ended it."""
        while True:
            with self._changes.reading() as tables:
                images = tables.images.get(attempt.change, "images")
            age = self._changes.clock().timestamp() - attempt.saved_at
            try:
                return None if images is None else self._gate.settle(images, age)
            except Unavailable:
                if age > _COMMIT_SECONDS:
                    raise
                time.sleep(0.02)
            except Exception as error:
                # An attempt that cannot be checked is recorded as unknown, so later changes can
                # run.
                logs.report(error)
                return Verdict.UNKNOWN

    def _apply(self, change_id: int) -> Change:
        with self._changes.reading() as tables:
            row, plan = tables.changes.get(change_id), tables.images.get(change_id, "plan")
        assert row, "changes are never deleted"
        change = load_change(row)
        if change.state is not State.APPROVED or plan is None:
            return change
        if self._since_approval(change) > APPROVAL_LIFETIME:
            return self.abandon(change.id, too_late())
        saved: list[CommitAttempt] = []
        try:
            self._policy.check_still_allowed(change)
            self._gate.apply(plan, lambda receipt: self._save(change, receipt, saved))
        except (Overtaken, InDoubt):
            time.sleep(0.02)
            return change
        except Drifted as drift:
            return self._close_as_stale(change, plan, drift)
        except (Failed, Refused) as error:
            # COMMIT itself can be refused, as by a deferred constraint.
            if saved:
                self._record(saved[-1], Verdict.ROLLED_BACK)
            return self.abandon(change.id, str(error))
        return self._record(saved[-1], Verdict.COMMITTED)

    def _save(self, change: Change, receipt: Receipt, saved: list[CommitAttempt]) -> bool:
        """Stores the attempt, with the rows locked, just before COMMIT. False means roll back."""
        keys = _KEYS.dump_json(_Keys(receipt.new_keys, receipt.touched)).decode()
        database = self._gate.identity
        # A live worker ends its attempt within milliseconds, so waiting beats starting over.
        for pause in (0, 0.01, 0.03, 0.1):
            if pause:
                time.sleep(pause)
            with self._changes.writing() as transaction:
                images = transaction.tables.images
                if transaction.get(change.id).state is not State.APPROVED:
                    return False
                if not images.attempts(database):
                    at = transaction.now.timestamp()
                    saved.append(CommitAttempt(change.id, uuid.uuid4().hex, database, at, keys))
                    images.begin_attempt(saved[-1])
                    images.put(change.id, "images", receipt.images)
                    return True
        return False

    def _record(self, attempt: CommitAttempt, verdict: Verdict) -> Change:
        self._unsaved[attempt.token] = verdict
        change = self._end_attempt(attempt, verdict)
        self._unsaved.pop(attempt.token, None)
        return change

    def _end_attempt(self, attempt: CommitAttempt, verdict: Verdict) -> Change:
        with self._changes.writing() as transaction:
            change, tables, now = (
                transaction.get(attempt.change),
                transaction.tables,
                transaction.now,
            )
            if not tables.images.end_attempt(attempt.token):
                return change
            if verdict is Verdict.ROLLED_BACK:
                tables.images.drop(change.id, "images")
                return change
            keys = _KEYS.validate_json(attempt.body)
            tables.changes.note_touched(change.id, keys.touched)
            if verdict is Verdict.UNKNOWN:
                return transaction.close(change, State.UNKNOWN, Outcome(now, new_keys=keys.new))
            undo_until = now + self._keep_images if change.summary.undoable else None
            outcome = Outcome(now, new_keys=keys.new, undo_until=undo_until)
            metrics.APPROVAL_SECONDS.observe(self._since_approval(change).total_seconds())
            return transaction.close(change, State.APPLIED, outcome)

    def _close_as_stale(self, change: Change, plan: bytes, drift: Drifted) -> Change:
        """Closes a drifted change as stale, and adds a successor if it can be previewed again."""
        moved = str(drift)
        if change.drifts >= MAX_FRESH_CARDS:
            advice = _(
                "These rows keep changing, so nothing was done. "
                "Narrow the statement to rows that are at rest, or ask at a quieter time."
            )
            return self.abandon(change.id, f"{moved} {advice}")
        draft = None
        try:
            draft = self._drafts.of_stale(change, plan, drift.observed, moved)
        except Refused as refusal:
            moved = f"{moved} {refusal}"
        with self._changes.writing() as transaction:
            change = transaction.get(change.id)
            # What looks like drift may be this very change, committed by another worker.
            if not self._has_not_run(transaction, change):
                return change
            successor = None
            if draft:
                key, asker, database = (
                    f"after {change.id}",
                    change.request.person,
                    self._gate.identity,
                )
                successor = transaction.add(draft.change, key, database, draft.plan, asker).id
            outcome = Outcome(transaction.now, note=moved, successor=successor)
            return transaction.close(change, State.STALE, outcome)

    def _has_not_run(self, transaction: ChangeTransaction, change: Change) -> bool:
        attempts = transaction.tables.images.attempts(self._gate.identity)
        in_doubt = any(attempt.change == change.id for attempt in attempts)
        return change.state is State.APPROVED and not in_doubt

    def _since_approval(self, change: Change) -> timedelta:
        approved_at = change.approvals[-1].at if change.approvals else change.created_at
        return self._changes.clock() - approved_at


def too_late() -> str:
    return _("It could not be run within 15 minutes of its approval.")
