"""What happens to changes with time: the reminder, expiry, and letting go of row images."""

from datetime import datetime, timedelta

from bot.approvals import transaction
from bot.approvals.applier import Applier, too_late
from bot.approvals.audit import Kind, now
from bot.approvals.change import Change, Outcome, State
from bot.approvals.queries import without_rows
from bot.approvals.transaction import Ledger, loaded
from bot.store.store import Store


def expire_if_due(book: Ledger, change: Change, at: datetime) -> Change:
    if change.state is State.PENDING and change.expires_at <= at:
        return book.close(change, State.EXPIRED, Outcome(now()))
    return change


class Clock:
    def __init__(
        self, store: Store, applier: Applier, database: str, keep_images: timedelta
    ) -> None:
        self._store = store
        self._applier = applier
        self._database = database
        self.keep_images = keep_images

    def due(self) -> list[tuple[int, float]]:
        """Changes that `tick` has something to do for, each with the time it fell due."""
        with self._store.reading() as books:
            return list(books.changes.due(self._database, now().timestamp()))

    def tick(self, change_id: int) -> Change:
        with transaction.writing(self._store) as book:
            change = expire_if_due(book, book.get(change_id), now())
            if change.state.open and now() < change.expires_at:
                self._remind_once(book, change)
        if change.state is State.APPROVED and change.expires_at <= now():
            # Only a terminal that was killed leaves one behind. It is too late to run it.
            self._applier.settle()
            return self._applier.abandon(change, too_late())
        return change

    def prune(self) -> None:
        closed_before = (now() - self.keep_images).timestamp()
        while True:
            with transaction.writing(self._store) as book:
                old = book.books.changes.with_images(closed_before, limit=50)
                for row in old:
                    book.books.images.drop(row.id, "plan")
                    book.books.images.drop(row.id, "images")
                    book.save(without_rows(loaded(row)))
            if not old:
                return

    def _remind_once(self, book: Ledger, change: Change) -> None:
        first_time = book.books.changes.put_off(change.id, until=change.expires_at.timestamp())
        if first_time and change.state is State.PENDING:
            book.note(change, Kind.REMINDED, None)
