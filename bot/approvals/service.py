"""Everything that a person can do to a change. Each call may safely be made again."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta

from bot.approvals import transaction
from bot.approvals.applier import Applier, mark_undone
from bot.approvals.audit import Kind, Trail, now
from bot.approvals.change import (
    Approval,
    Change,
    Denied,
    Outcome,
    Person,
    Request,
    State,
    no_such_change,
)
from bot.approvals.expiry import Clock, expire_if_due
from bot.approvals.policy import checks
from bot.approvals.policy.checks import Rules
from bot.approvals.policy.model import Policy
from bot.approvals.queries import Changes
from bot.approvals.reads import Reads
from bot.approvals.transaction import Ledger, loaded
from bot.approvals.wording import script
from bot.database.effects import Action
from bot.database.errors import Refused, Unavailable
from bot.database.gate import Gate
from bot.i18n import _
from bot.store.change_rows import ChangeRow
from bot.store.store import Store


class Desk:
    def __init__(
        self,
        gate: Gate,
        store: Store,
        policy: Policy,
        *,
        keep_images: timedelta = timedelta(days=30),
        reload_policy: Callable[[], Policy] | None = None,
    ) -> None:
        self.gate = gate
        self._store = store
        self._rules = Rules(gate, policy, reload_policy)
        self._applier = Applier(gate, store, self._rules, keep_images)
        self.trail = Trail(store)
        self.changes = Changes(store, gate.identity)
        self.reads = Reads(gate, store, self._rules, self.trail, self.changes)
        self.clock = Clock(store, self._applier, gate.identity, keep_images)

    @property
    def policy(self) -> Policy:
        return self._rules.refresh()

    def propose(
        self,
        request: Request,
        key: str,
        statements: Sequence[str],
        reason: str,
        action: Action | None = None,
    ) -> Change:
        """Previews the statements for a card. A change that needs no approval is also applied."""
        if known := self.changes.by_key(key):
            return self._run_if_automatic(known)
        with self.reads.recording_refusal(request, script(statements)):
            if twin := self._pending_twin(request, transaction.fingerprint(statements)):
                return twin
            self._rules.refresh()
            preview = self.gate.preview(statements, action)
            draft = self._rules.draft(request, preview.summary, reason)
        return self._run_if_automatic(self._add(draft, key, preview.plan))

    def mark_shown(self, change_id: int) -> None:
        # Every click says so again, and need not wait for a write.
        with self._store.reading() as books:
            row = books.changes.get(change_id)
        if row and not row.shown:
            with self._store.writing() as books:
                books.changes.update(change_id, shown=True)

    def give_up(self, change_id: int, why: str) -> Change:
        """Fails a change that its surface cannot see through, unless it may have run."""
        with transaction.writing(self._store) as book:
            change = book.get(change_id)
            if change.state is State.PENDING:
                return book.close(change, State.FAILED, Outcome(now(), note=why))
        return self._applier.abandon(change, why)

    def approve(self, change_id: int, person: Person, at: datetime | None = None) -> Change:
        """Counts one approval, given `at` or now, and applies the change once it has enough."""
        approval = Approval(person, at or now())
        with self._acting(change_id, person, approval.at) as (book, change):
            repeated = any(given.person.id == person.id for given in change.approvals)
            if change.state is State.PENDING or not repeated:
                change = self._count_approval(book, change, approval, repeated)
        return self._applier.finish(change)

    def finish(self, change_id: int) -> Change:
        """Applies a change that is already approved for this database, and leaves any other."""
        with self._store.reading() as books:
            row = books.changes.get(change_id)
        if row and row.database == self.gate.identity:
            return self._applier.finish(loaded(row))
        return self.changes.require(change_id)

    def reject(self, change_id: int, person: Person, reason: str) -> Change:
        with self._acting(change_id, person) as (book, change):
            if _closed_by(change, State.REJECTED, person):
                return change
            self._rules.check_may("reject", change, person)
            reason = reason.strip() or _("No reason was given.")
            return book.close(change, State.REJECTED, Outcome(now(), person, reason))

    def withdraw(self, change_id: int, person: Person) -> Change:
        with self._acting(change_id, person) as (book, change):
            if _closed_by(change, State.WITHDRAWN, person):
                return change
            checks.check_withdrawer(change, person)
            return book.close(change, State.WITHDRAWN, Outcome(now(), person))

    def edit(self, change_id: int, person: Person, sql: str, key: str) -> Change:
        """Gives the change that takes its place. After Refused, the old one still stands."""
        if known := self.changes.by_key(key):
            return known
        change = self.check_may("edit", change_id, person)
        with self.reads.recording_refusal(replace(change.request, person=person), sql):
            statements = [statement for _action, statement in self.gate.split(sql)]
            preview = self.gate.preview(statements)
            draft = self._rules.successor(change, preview.summary)
        authors = tuple(dict.fromkeys([*draft.authors, person.id]))
        draft = replace(draft, authors=authors, editor=person)
        with self._acting(change_id, person) as (book, change):
            self._rules.check_may("edit", change, person)
            edited = book.add(draft, key, self.gate.identity, preview.plan, person)
            book.close(change, State.SUPERSEDED, Outcome(now(), person, successor=edited.id))
        return edited

    def undo(self, change_id: int, request: Request) -> Change:
        """Proposes the change that reverses an applied one."""
        if known := self.changes.by_key(request.id):
            return self._run_if_automatic(known)
        self.check_may("undo", change_id, request.person)
        twin = self.changes.latest_twin(
            request.conversation, transaction.undo_fingerprint(change_id)
        )
        if twin and twin.state.open:
            message = _("The undo of change {id} is already waiting, as change {undo}.")
            raise Denied(message.format(id=change_id, undo=twin.id))
        with self._store.reading() as books:
            images = books.images.get(change_id, "images")
        with self.reads.recording_refusal(request, None):
            if images is None:
                raise Refused(_("The rows of change {id} are no longer kept.").format(id=change_id))
            preview = self.gate.preview_undo(images)
            draft = self._rules.draft(request, preview.summary, "")
        undo = self._add(replace(draft, undoes=change_id), request.id, preview.plan)
        return self._run_if_automatic(undo)

    def resolve(self, change_id: int, person: Person, committed: bool, note: str) -> Change:
        """Records what an approver found of a change whose outcome was unknown."""
        state = State.APPLIED if committed else State.FAILED
        with self._acting(change_id, person) as (book, change):
            if _closed_by(change, state, person):
                return change
            self._rules.check_may("resolve", change, person)
            finding = _("Found committed.") if committed else _("Found not committed.")
            outcome = Outcome(now(), person, f"{finding} {note}".strip())
            if committed and change.outcome:
                mark_undone(book, change)
                undo_until = outcome.at + self.clock.keep_images
                outcome = replace(outcome, new_keys=change.outcome.new_keys, undo_until=undo_until)
            return book.close(change, state, outcome, Kind.RESOLVED)

    def check_may(self, act: str, change_id: int, person: Person) -> Change:
        """For asking early, without waiting for other writers. The act itself checks again."""
        with self._store.reading() as books:
            row = books.changes.get(change_id)
        try:
            change = self._open_to(row, change_id, person)
            self._rules.check_may(act, change, person)
        except Denied as denial:
            self.record_denial(change_id, person, str(denial))
            raise
        return change

    def record_denial(self, change_id: int, person: Person, why: str) -> None:
        with transaction.writing(self._store) as book:
            if row := book.books.changes.get(change_id):
                book.note(loaded(row), Kind.REFUSED, person, reason=why)

    def _count_approval(
        self, book: Ledger, change: Change, approval: Approval, repeated: bool
    ) -> Change:
        person = approval.person
        self._rules.check_may("approve", change, person)
        row = book.books.changes.get(change.id)
        if not (row and row.shown):
            raise Denied(_("The card of change {id} has not been shown.").format(id=change.id))
        try:
            needed = self._rules.requirement(change.summary, change.request.person)
        except Refused as refusal:
            raise Denied(str(refusal)) from refusal
        change = replace(change, requirement=replace(needed, approvals=max(needed.approvals, 1)))
        if not repeated:
            own = person.id in change.authors
            change = replace(change, approvals=(*change.approvals, replace(approval, own=own)))
            book.note(change, Kind.APPROVED, person, self_approved=own)
        if checks.has_enough_approvals(change, change.requirement):
            change = replace(change, state=State.APPROVED)
        elif repeated:
            message = _("You have already approved change {id}. It needs another approver.")
            raise Denied(message.format(id=change.id))
        return book.save(change)

    @contextmanager
    def _acting(
        self, change_id: int, person: Person, at: datetime | None = None
    ) -> Iterator[tuple[Ledger, Change]]:
        """The change as it stands, with nobody else writing. A denial is kept in the trail."""
        with transaction.writing(self._store) as book:
            try:
                change = self._open_to(book.books.changes.get(change_id), change_id, person)
                yield book, expire_if_due(book, change, at or now())
                return
            except Denied as error:
                denial = error  # and commit, since the change may have just expired
        self.record_denial(change_id, person, str(denial))
        raise denial

    def _open_to(self, row: ChangeRow | None, change_id: int, person: Person) -> Change:
        if row is None:
            raise no_such_change(change_id)
        change = loaded(row)
        checks.check_same_database(change, row.database, self.gate.identity)
        checks.check_same_surface(change, person)
        return change

    def _pending_twin(self, request: Request, fingerprint: str) -> Change | None:
        twin = self.changes.latest_twin(request.conversation, fingerprint)
        if twin is None:
            return None
        if twin.state is State.REJECTED and twin.outcome and twin.outcome.at > request.sent_at:
            message = _("This was rejected as change {id}. Only a person can ask for it again.")
            raise Refused(message.format(id=twin.id))
        return twin if twin.state.open and now() < twin.expires_at else None

    def _add(self, draft: Change, key: str, plan: bytes) -> Change:
        with transaction.writing(self._store) as book:
            if known := book.books.changes.by_key(key):
                return loaded(known)
            return book.add(draft, key, self.gate.identity, plan, draft.request.person)

    def _run_if_automatic(self, change: Change) -> Change:
        """Gives the outcome of an automatic change, or of the one that took its place."""
        while change.requirement.approvals == 0:
            try:
                change = self.finish(change.id)
            except Unavailable as error:
                # Its asker hears an error now, so it must not run behind their back later.
                change = self._applier.abandon(change, str(error))
            successor = change.outcome and change.outcome.successor
            if not (successor and (following := self.changes.get(successor))):
                break
            change = following
        return change


def _closed_by(change: Change, state: State, person: Person) -> bool:
    by = change.outcome.by if change.outcome else None
    return change.state is state and by is not None and by.id == person.id
