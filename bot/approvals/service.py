"""What a person can do to a change. Each call stores one step, and may safely be made again.

`Workflow` carries out what follows the step, such as applying an approved change.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta

from bot.approvals.audit import Kind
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
from bot.approvals.drafts import Draft, Drafts
from bot.approvals.expiry import expire_if_due
from bot.approvals.policy import checks
from bot.approvals.policy.checks import PolicyChecks
from bot.approvals.queries import ChangeQueries
from bot.approvals.reads import Reads
from bot.approvals.restore import check_not_restored_since
from bot.approvals.tokens import check_token
from bot.approvals.transaction import (
    ChangeStore,
    ChangeTransaction,
    fingerprint,
    load_change,
    undo_fingerprint,
)
from bot.approvals.undos import why_not_undo_again
from bot.approvals.wording import script
from bot.database.effects import Action
from bot.database.errors import Refused
from bot.database.gate import Gate
from bot.i18n import _
from bot.store.change_rows import ChangeRow


class ChangeService:
    """Its methods raise Denied if the person may not act, and Refused if the SQL may not run.

    `token` is that of the card which the person acted on; see `tokens.py`.
    """

    def __init__(
        self,
        gate: Gate,
        changes: ChangeStore,
        queries: ChangeQueries,
        reads: Reads,
        policy: PolicyChecks,
        drafts: Drafts,
        keep_images: timedelta,
    ) -> None:
        self._database = gate.identity
        self._changes = changes
        self._queries = queries
        self._reads = reads
        self._policy = policy
        self._drafts = drafts
        self._keep_images = keep_images

    def propose(
        self,
        request: Request,
        key: str,
        statements: Sequence[str],
        action: Action | None = None,
        *,
        model_reason: str | None = None,
    ) -> Change:
        """Previews the statements for a card. `model_reason` is None for typed SQL."""
        if known := self._queries.by_key(key):
            return known
        with self._reads.recording_refusal(request, script(statements)):
            if waiting := self._same_request_waiting(request, fingerprint(statements)):
                return waiting
            draft = self._drafts.of_statements(request, statements, action)
        from_model = model_reason is not None
        return self._add(draft.with_fields(reason=model_reason or "", from_model=from_model), key)

    def mark_shown(self, change_id: int) -> None:
        # Every click calls this again, so it reads first and seldom has to wait for a write.
        with self._changes.reading() as tables:
            row = tables.changes.get(change_id)
        if row and not row.shown:
            with self._changes.writing() as transaction:
                transaction.tables.changes.update(change_id, shown=True)

    def approve(
        self,
        change_id: int,
        person: Person,
        at: datetime | None = None,
        *,
        token: str | None = None,
        lapsed: Collection[str] = (),
    ) -> Change:
        """Counts one approval, given `at` or now. With enough of them the change is approved.

        `lapsed` are earlier approvers who may no longer approve, and whose approvals are dropped.
        """
        approval = Approval(person, at or self._changes.clock())
        with self._acting(change_id, person, token, at=approval.at) as (transaction, change):
            repeated = any(given.person.id == person.id for given in change.approvals)
            if change.state is State.PENDING or not repeated:
                self._policy.check_may("approve", change, person)
                change = _without_approvals(transaction, change, lapsed)
                change = self._count_approval(transaction, change, approval, repeated)
        return change

    def reject(
        self, change_id: int, person: Person, reason: str, *, token: str | None = None
    ) -> Change:
        with self._acting(change_id, person, token) as (transaction, change):
            if _closed_by(change, State.REJECTED, person):
                return change
            self._policy.check_may("reject", change, person)
            outcome = Outcome(transaction.now, person, reason.strip() or _("No reason was given."))
            return transaction.close(change, State.REJECTED, outcome)

    def withdraw(self, change_id: int, person: Person, *, token: str | None = None) -> Change:
        with self._acting(change_id, person, token, any_content=True) as (transaction, change):
            if _closed_by(change, State.WITHDRAWN, person):
                return change
            checks.check_withdrawer(change, person)
            return transaction.close(change, State.WITHDRAWN, Outcome(transaction.now, person))

    def edit(
        self, change_id: int, person: Person, sql: str, key: str, *, token: str | None = None
    ) -> Change:
        """Gives a successor with the new SQL. After Refused, the old change still stands."""
        if known := self._queries.by_key(key):
            return known
        change = self.check_may("edit", change_id, person, token)
        with self._reads.recording_refusal(replace(change.request, person=person), sql):
            draft = self._drafts.of_edit(change, person, sql)
        with self._acting(change_id, person, token) as (transaction, change):
            self._policy.check_may("edit", change, person)
            edited = transaction.add(draft.change, key, self._database, draft.plan, person)
            outcome = Outcome(transaction.now, person, successor=edited.id)
            transaction.close(change, State.SUPERSEDED, outcome)
        return edited

    def rehearse(self, change_id: int, person: Person, *, token: str | None = None) -> Change:
        """Replaces a pending change's forecast with its true rows.

        If it is refused, a change that cannot be approved without it fails. Any other still stands.
        """
        change = self.check_may("rehearse", change_id, person, token)
        with self._changes.reading() as tables:
            plan = tables.images.get(change_id, "plan")
        assert plan, "a pending change keeps its plan"
        try:
            with self._reads.recording_refusal(replace(change.request, person=person), None):
                draft = self._drafts.of_rehearsal(change, plan, person)
        except Refused as refusal:
            if not change.summary.needs_rehearsal:
                raise
            with self._acting(change_id, person, token) as (transaction, change):
                checks.check_state(change, State.PENDING)
                outcome = Outcome(transaction.now, note=str(refusal))
                return transaction.close(change, State.FAILED, outcome)
        with self._acting(change_id, person, token) as (transaction, change):
            checks.check_state(change, State.PENDING)
            transaction.tables.images.drop(change_id, "plan")
            transaction.tables.images.put(change_id, "plan", draft.plan)
            lost = _("Earlier approvals no longer count.") if change.approvals else None
            transaction.record(draft.change, Kind.REVISED, person, reason=lost)
            return transaction.save(draft.change)

    def undo(self, change_id: int, request: Request, *, token: str | None = None) -> Change:
        """Proposes the change that reverses an applied one."""
        if known := self._queries.by_key(request.id):
            return known
        self.check_may("undo", change_id, request.person, token)
        earlier = self._queries.same_request(request.conversation, undo_fingerprint(change_id))
        if earlier and earlier.state.open:
            message = _("The undo of change {id} is already waiting, as change {undo}.")
            raise Denied(message.format(id=change_id, undo=earlier.id))
        with self._changes.reading() as tables:
            images = tables.images.get(change_id, "images")
            undone = why_not_undo_again(tables, change_id)
        with self._reads.recording_refusal(request, None):
            if undone:
                raise Refused(undone)
            if images is None:
                raise Refused(_("The rows of change {id} are no longer kept.").format(id=change_id))
            draft = self._drafts.of_undo(request, change_id, images)
        return self._add(draft, request.id)

    def resolve(
        self,
        change_id: int,
        person: Person,
        committed: bool,
        note: str,
        *,
        token: str | None = None,
    ) -> Change:
        """Records what an approver found of a change whose outcome was unknown."""
        state = State.APPLIED if committed else State.FAILED
        with self._acting(change_id, person, token) as (transaction, change):
            if _closed_by(change, state, person):
                return change
            self._policy.check_may("resolve", change, person)
            finding = _("Found committed.") if committed else _("Found not committed.")
            outcome = Outcome(transaction.now, person, f"{finding} {note}".strip())
            # A restored store may lack the row images, without which there is no undo.
            if committed and change.outcome and transaction.tables.images.get(change_id, "images"):
                undo_until = outcome.at + self._keep_images if change.summary.undoable else None
                outcome = replace(
                    change.outcome,
                    at=outcome.at,
                    by=person,
                    note=outcome.note,
                    undo_until=undo_until,
                    restored=False,
                )
            return transaction.close(change, state, outcome, Kind.RESOLVED)

    def check_may(
        self, act: str, change_id: int, person: Person, token: str | None = None
    ) -> Change:
        """Checks permission early, without the write lock. The action itself checks again."""
        self._policy.reload()
        with self._changes.reading() as tables:
            row = tables.changes.get(change_id)
        try:
            change = self._accessible(row, change_id, person, token)
            self._policy.check_may(act, change, person)
        except Denied as denial:
            self.record_denial(change_id, person, str(denial))
            raise
        return change

    def approvers_of(self, change: Change) -> tuple[str, ...]:
        return self._policy.current_or_stored_requirement(change).approvers

    def record_denial(self, change_id: int, person: Person, why: str) -> None:
        with self._changes.writing() as transaction:
            if row := transaction.tables.changes.get(change_id):
                transaction.record(load_change(row), Kind.REFUSED, person, reason=why)

    def _count_approval(
        self, transaction: ChangeTransaction, change: Change, approval: Approval, repeated: bool
    ) -> Change:
        person = approval.person
        row = transaction.tables.changes.get(change.id)
        if not (row and row.shown):
            raise Denied(_("The card of change {id} has not been shown.").format(id=change.id))
        try:
            needed = self._policy.requirement_of(change)
        except Refused as refusal:
            raise Denied(str(refusal)) from refusal
        change = replace(change, requirement=needed.by_people())
        # A repeated approval takes the place of the first, so that its time is that of this click.
        own = person.id in change.authors
        others = tuple(given for given in change.approvals if given.person.id != person.id)
        change = replace(change, approvals=(*others, replace(approval, own=own)))
        if checks.has_enough_approvals(change, change.requirement):
            change = replace(change, state=State.APPROVED)
        elif repeated:
            message = _("You have already approved change {id}. It needs another approver.")
            raise Denied(message.format(id=change.id))
        transaction.record(change, Kind.APPROVED, person, self_approved=own)
        return transaction.save(change)

    @contextmanager
    def _acting(
        self,
        change_id: int,
        person: Person,
        token: str | None,
        *,
        at: datetime | None = None,
        any_content: bool = False,
    ) -> Iterator[tuple[ChangeTransaction, Change]]:
        """Yields the change as it stands, with no other writer running. A denial is audited."""
        self._policy.reload()
        with self._changes.writing() as transaction:
            try:
                row = transaction.tables.changes.get(change_id)
                change = self._accessible(row, change_id, person, token, any_content)
                yield transaction, expire_if_due(transaction, change, at or transaction.now)
                return
            except Denied as error:
                denial = error  # the transaction commits, since the change may have just expired
        self.record_denial(change_id, person, str(denial))
        raise denial

    def _accessible(
        self,
        row: ChangeRow | None,
        change_id: int,
        person: Person,
        token: str | None,
        any_content: bool = False,
    ) -> Change:
        if row is None:
            raise no_such_change(change_id)
        change = load_change(row)
        check_token(change, token, any_content=any_content)
        checks.check_same_database(change, row.database, self._database)
        checks.check_same_surface(change, person)
        return change

    def _same_request_waiting(self, request: Request, fingerprint: str) -> Change | None:
        same = self._queries.same_request(request.conversation, fingerprint)
        if same is None:
            return None
        if same.state is State.REJECTED and same.outcome and same.outcome.at > request.sent_at:
            message = _("This was rejected as change {id}. Only a person can ask for it again.")
            raise Refused(message.format(id=same.id))
        return same if same.state.open and self._changes.clock() < same.expires_at else None

    def _add(self, draft: Draft, key: str) -> Change:
        request, sql = draft.change.request, script(draft.change.summary.statements)
        with self._reads.recording_refusal(request, sql), self._changes.writing() as transaction:
            if known := transaction.tables.changes.by_key(key):
                return load_change(known)
            check_not_restored_since(transaction.tables, request)
            return transaction.add(draft.change, key, self._database, draft.plan, request.person)


def _without_approvals(
    transaction: ChangeTransaction, change: Change, lapsed: Collection[str]
) -> Change:
    for approval in change.approvals:
        if approval.person.id in lapsed:
            kept = tuple(other for other in change.approvals if other is not approval)
            change = transaction.save(replace(change, approvals=kept))
            transaction.record(change, Kind.LAPSED, approval.person)
    return change


def _closed_by(change: Change, state: State, person: Person) -> bool:
    by = change.outcome.by if change.outcome else None
    return change.state is state and by is not None and by.id == person.id
