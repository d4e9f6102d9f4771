"""Renders a change in Slack: its one card, and an audit line for each of its events."""

import io
from dataclasses import replace
from typing import NamedTuple

from bot.approvals.audit import AuditTrail, Event, Kind
from bot.approvals.change import Change, State
from bot.approvals.masking import CurrentMasks
from bot.approvals.queries import ChangeQueries
from bot.approvals.tokens import identity_of
from bot.approvals.workflow import Delivery
from bot.i18n import speaking
from bot.slack.outbound.placement import Placement, asked_in, card_key
from bot.slack.outbound.poster import Poster
from bot.slack.outbound.shown_outcomes import ShownOutcomes
from bot.slack.outbound.uploads import upload
from bot.slack.people import SlackWorkspace
from bot.slack.views.audit_line import audit_line, card_link
from bot.slack.views.card import card, sql_attachment
from bot.slack.views.message import Message
from bot.store.jobs import TryAgain, current_job_id
from bot.store.posts import GIVEN_UP, Place, Post, Posts

_WITHOUT_A_LINE = (Kind.PROPOSED, Kind.DOWNLOADED, Kind.REFUSED, Kind.REHEARSED)


class PostedCard(NamedTuple):
    place: Place
    readable: bool  # the card is in Slack, and so is its SQL file if it has one


class Cards:
    def __init__(
        self,
        workspace: SlackWorkspace,
        placement: Placement,
        poster: Poster,
        posts: Posts,
        changes: ChangeQueries,
        trail: AuditTrail,
        masks: CurrentMasks,
    ) -> None:
        self._workspace = workspace
        self._placement = placement
        self._poster = poster
        self._posts = posts
        self._changes = changes
        self._trail = trail
        self._masks = masks
        self.shown_outcomes = ShownOutcomes(poster, posts)

    def show_card(self, change: Change) -> Delivery:
        post = self._posts.get(card_key(change.id))
        # The job that posted the card repeats the posting, as it may have crashed before the file.
        if post and post.message is not None and post.job != current_job_id():
            return Delivery.SHOWN if self._is_readable(change, post) else Delivery.UNDER_WAY
        with speaking(change.request.person.locale):
            place = post.place if post else self._poster.retry(lambda: self._placement.of(change))
            return self._post_card(self._masks.applied_to(change), place)

    def announce(self, change: Change) -> None:
        post = self._posts.get(card_key(change.id))
        if post is None or post.message is None:
            raise TryAgain(cause="the card's post")  # another job is still posting the card
        change = self._masks.applied_to(change)
        with speaking(change.request.person.locale):
            lines = self._reserve_lines(change)
            if post.message != GIVEN_UP:
                self._poster.update(post, self._card(change, post.place))
            self._send_lines(change, post, lines)

    def outcome_shown(self, change: Change) -> State | None:
        return self._poster.retry(lambda: self.shown_outcomes.of(change))

    def find(self, change_id: int) -> PostedCard | None:
        """The change's card, if any. Searches Slack for it if the response to its post was lost."""
        post = self._posts.get(card_key(change_id))
        if post is None:
            return None
        change = self._changes.require(change_id)
        post = self._poster.recover(post, identity_of(change))
        return PostedCard(post.place, self._is_readable(change, post))

    def thread_of(self, change: Change) -> Place:
        """Where to talk about a change so that those who see its card can read it."""
        post = self._posts.get(card_key(change.id))
        return _thread(post) if post and post.message else asked_in(change)

    def link_if_elsewhere(self, change: Change) -> str | None:
        post = self._posts.get(card_key(change.id))
        return self._link(post) if post and post.message and not post.place.thread else None

    def _post_card(self, change: Change, place: Place) -> Delivery:
        # In a thread the SQL's file goes first. Elsewhere the card starts the file's thread.
        readable = not place.thread or self._attach_sql(change, place)
        post = self._poster.reserve([card_key(change.id)], place, change.id)[0]
        if readable:
            post = self._poster.send(post, self._card(change, place))
        elif post.message is None:
            post = self._poster.once(post, lambda: GIVEN_UP, lambda _message: False)
        if post.message and not place.thread:
            readable = self._attach_sql(change, _thread(post))
            link = card_link(change, place.channel, self._link(post))
            self._poster.post(f"link {change.id}", asked_in(change), link, change.id)
        if post.message == GIVEN_UP or not readable:
            return Delivery.REFUSED
        return Delivery.SHOWN if post.message else Delivery.UNDER_WAY

    def _card(self, change: Change, place: Place) -> Message:
        if not self._poster.retry(lambda: self._placement.may_quote(change, place)):
            # The reason goes too, since the model writes it from those words.
            change = replace(change, request=change.request.without_words(), reason="")
        return card(change, asked_elsewhere=place != asked_in(change))

    def _is_readable(self, change: Change, post: Post) -> bool:
        if not post.message or sql_attachment(change) is None:
            return bool(post.message)
        file = self._posts.get(_sql_key(change.id))
        return bool(file and file.message)

    def _attach_sql(self, change: Change, place: Place) -> bool:
        if (sql := sql_attachment(change)) is None:
            return True
        post = self._poster.reserve([_sql_key(change.id)], place, change.id)[0]
        return upload(self._poster, post, f"change-{change.id}.sql", io.BytesIO(sql.encode()))

    def _reserve_lines(self, change: Change) -> list[tuple[Event, Post]]:
        events = _events_with_lines(change, self._trail.of_change(change.id))
        keys = [f"line {event.short_hash}" for event in events]
        posts = self._poster.reserve(keys, asked_in(change), change.id)
        return list(zip(events, posts, strict=True))

    def _send_lines(self, change: Change, card: Post, lines: list[tuple[Event, Post]]) -> None:
        for event, post in lines:
            if post.message is None:
                self._poster.send(post, audit_line(event, change, away=not card.place.thread))
        if card.message and not card.place.thread:
            for event, post in lines:
                key = f"{post.key} by the card"
                self._poster.post(key, _thread(card), audit_line(event, change), change.id)

    def _link(self, post: Post) -> str:
        return self._workspace.link(post.place.channel, post.message or "", post.place.thread)


def _sql_key(change_id: int) -> str:
    return f"sql {change_id}"


def _thread(post: Post) -> Place:
    return Place(post.place.channel, post.place.thread or post.message)


def _events_with_lines(change: Change, events: list[Event]) -> list[Event]:
    """The events that get an audit line. The last approval is left to the outcome's line."""
    approvals = [event for event in events if event.kind is Kind.APPROVED]
    silent = [] if change.approvals_missing else approvals[-1:]
    # A rehearsal shows on the card, and needs a line only if it cost someone their approval.
    silent += [event for event in events if event.kind is Kind.REVISED and not event.reason]
    return [event for event in events if event.kind not in _WITHOUT_A_LINE and event not in silent]
