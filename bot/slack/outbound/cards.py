"""Keeps Slack in step with a change: its one card, and an audit line for each event."""

import io

from bot.approvals.audit import Event, Kind
from bot.approvals.change import Change, State
from bot.approvals.service import Desk
from bot.i18n import _, speaking
from bot.slack.access import Access, is_direct
from bot.slack.config import SlackConfig
from bot.slack.handlers import tasks
from bot.slack.outbound.poster import Poster
from bot.slack.outbound.uploads import upload
from bot.slack.people import Directory, Workspace
from bot.slack.views.audit_line import audit_line, card_link
from bot.slack.views.card import card, sql_attachment
from bot.slack.views.message import Message
from bot.store.jobs import Jobs, TryAgain
from bot.store.posts import GIVEN_UP, Place, Post

_WITHOUT_A_LINE = (Kind.PROPOSED, Kind.DOWNLOADED, Kind.REFUSED)


class Cards:
    def __init__(
        self,
        config: SlackConfig,
        workspace: Workspace,
        directory: Directory,
        access: Access,
        poster: Poster,
        desk: Desk,
        jobs: Jobs,
    ) -> None:
        self._for_review = (config.review_channel,) if config.review_channel else config.channels
        self._workspace = workspace
        self._directory = directory
        self._access = access
        self._poster = poster
        self._desk = desk
        self._jobs = jobs

    def show(self, change: Change) -> None:
        """For a turn. It never updates a card, so it cannot overwrite what a click has done."""
        with speaking(change.request.person.locale):
            post, shown = self._present(change)
            if shown.state is not change.state or change.state is State.APPROVED:
                task = tasks.Advance(change.id, finish=change.state is State.APPROVED)
                self._queue(task, f"{change.id}:shown")
            elif change.requirement.approvals == 0:
                self._send_lines(change, post, self._reserve_lines(change))

    def announce(self, change_id: int) -> None:
        """For the change's own lane of jobs. Goes on to the change that took its place."""
        change = self._desk.changes.get(change_id)
        if change is None or change.request.person.operator:
            return
        with speaking(change.request.person.locale):
            post = self._poster.posts.get(_card_key(change.id))
            # A job that posted the card may have died before its file, its link or `mark_shown`.
            if post is None or post.message is None or post.job == self._jobs.current():
                post, change = self._present(change)
            if post.message is None:
                raise TryAgain  # the turn that proposed it is still posting the card
            lines = self._reserve_lines(change)
            if post.message != GIVEN_UP:
                self._poster.update(post, _card(change, post.place))
            if change.outcome and lines and lines[-1][1].message is None:
                self._tell_session(change)
            self._send_lines(change, post, lines)
        if change.outcome and change.outcome.successor:
            self.introduce(change.outcome.successor)
        if change.undoes and change.state is State.APPLIED:
            self._queue(tasks.Advance(change.undoes), f"{change.id}:undid")

    def introduce(self, change_id: int) -> None:
        """Has a change that no turn proposed announced, in its own lane."""
        self._queue(tasks.Advance(change_id, finish=True), f"{change_id}:new")

    def confirm_shown(self, change_id: int) -> Place | None:
        """A click can come before the post's own answer does. Gives the card's place."""
        post = self._poster.posts.get(_card_key(change_id))
        if post and self._poster.recover(post).message and self._sql_is_readable(change_id):
            self._desk.mark_shown(change_id)
        return post.place if post else None

    def thread_of(self, change: Change) -> Place:
        """Where to talk about a change so that those who see its card can read it."""
        post = self._poster.posts.get(_card_key(change.id))
        return _thread(post) if post and post.message else _asked_in(change)

    def link_if_elsewhere(self, change: Change) -> str | None:
        post = self._poster.posts.get(_card_key(change.id))
        return self._link(post) if post and post.message and not post.place.thread else None

    def _queue(self, task: tasks.Advance, name: str) -> None:
        # With 0 in place of a time, the id is the same whenever this runs again.
        self._jobs.add(tasks.job(task, lane=task.change, id=f"0:{name}"))

    def _present(self, change: Change) -> tuple[Post, Change]:
        key = _card_key(change.id)
        known = self._poster.posts.get(key)
        place = known.place if known else self._poster.insist(lambda: self._place_for(change))
        # In a thread the SQL's file goes first; elsewhere, the card is the start of its thread.
        readable = not place.thread or self._attach_sql(change, place)
        post = self._poster.reserve([key], place, change.id)[0]
        if readable:
            post = self._poster.send(post, _card(change, place))
        elif post.message is None:
            post = self._poster.once(post, lambda: GIVEN_UP, lambda _message: False)
        if post.message and not place.thread:
            readable = self._attach_sql(change, _thread(post))
            link = card_link(change, place.channel, self._link(post))
            self._poster.post(f"link {change.id}", _asked_in(change), link, change.id)
        if post.message == GIVEN_UP or not readable:
            why = _("Slack would not take its card or its SQL, so nobody could review it.")
            return post, self._desk.give_up(change.id, why)
        if post.message and change.state is State.PENDING:
            self._desk.mark_shown(change.id)
        return post, change

    def _place_for(self, change: Change) -> Place:
        asked_in = _asked_in(change)
        needed = change.requirement.approvals
        if not needed:
            return asked_in
        approvers = self._directory.people(change.approvers_left)
        if not change.requirement.self_approval:
            approvers -= set(change.authors)  # as members of a group

        def present(channel: str) -> int:
            return min(needed, len(approvers & self._directory.members(channel)))

        here = -1 if is_direct(asked_in.channel) else present(asked_in.channel)
        if here == needed:
            return asked_in
        others = [c for c in self._for_review if self._access.may_hold_cards(c)]
        best = max(others, key=present, default=None)
        return Place(best, None) if best and present(best) > here else asked_in

    def _sql_is_readable(self, change_id: int) -> bool:
        if sql_attachment(self._desk.changes.require(change_id)) is None:
            return True
        file = self._poster.posts.get(_sql_key(change_id))
        return bool(file and file.message)

    def _attach_sql(self, change: Change, place: Place) -> bool:
        if (sql := sql_attachment(change)) is None:
            return True
        post = self._poster.reserve([_sql_key(change.id)], place, change.id)[0]
        return upload(self._poster, post, f"change-{change.id}.sql", io.BytesIO(sql.encode()))

    def _reserve_lines(self, change: Change) -> list[tuple[Event, Post]]:
        events = _events_with_lines(change, self._desk.trail.of_change(change.id))
        keys = [f"line {event.short_hash}" for event in events]
        posts = self._poster.reserve(keys, _asked_in(change), change.id)
        return list(zip(events, posts, strict=True))

    def _send_lines(self, change: Change, card: Post, lines: list[tuple[Event, Post]]) -> None:
        for event, post in lines:
            if post.message is None:
                self._poster.send(post, audit_line(event, change, away=not card.place.thread))
        if card.message and not card.place.thread:
            for event, post in lines:
                key = f"{post.key} by the card"
                self._poster.post(key, _thread(card), audit_line(event, change), change.id)

    def _tell_session(self, change: Change) -> None:
        assert change.outcome
        id = f"{change.outcome.at.timestamp():.6f}:{change.id}:{change.state.value}"
        self._jobs.add(tasks.job(tasks.Hear(change.id), lane=change.request.conversation, id=id))

    def _link(self, post: Post) -> str:
        return self._workspace.link(post.place.channel, post.message or "", post.place.thread)


def _card_key(change_id: int) -> str:
    return f"card {change_id}"


def _sql_key(change_id: int) -> str:
    return f"sql {change_id}"


def _asked_in(change: Change) -> Place:
    return tasks.place_of(change.request.conversation)


def _thread(post: Post) -> Place:
    return Place(post.place.channel, post.place.thread or post.message)


def _card(change: Change, place: Place) -> Message:
    return card(change, asked_elsewhere=place != _asked_in(change))


def _events_with_lines(change: Change, events: list[Event]) -> list[Event]:
    """The last approval has no line of its own: the outcome's names every approver."""
    approvals = [event for event in events if event.kind is Kind.APPROVED]
    last = approvals[max(change.requirement.approvals - 1, 0) :]
    return [event for event in events if event.kind not in _WITHOUT_A_LINE and event not in last]
