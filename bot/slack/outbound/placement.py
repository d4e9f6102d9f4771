"""Chooses where a card goes: the asker's thread, unless too few approvers could see it there."""

from bot.approvals.change import Change
from bot.slack.access import Access, is_direct
from bot.slack.config import SlackConfig
from bot.slack.people import SlackDirectory
from bot.store.posts import Place


def asked_in(change: Change) -> Place:
    return Place.of(change.request.conversation)


class Placement:
    def __init__(self, config: SlackConfig, directory: SlackDirectory, access: Access) -> None:
        self._for_review = (config.review_channel,) if config.review_channel else config.channels
        self._directory = directory
        self._access = access

    def of(self, change: Change) -> Place:
        thread, needed = asked_in(change), change.requirement.approvals
        if change.automatic:
            return thread
        approvers = self._directory.people(change.approvers_left)
        if not change.requirement.self_approval:
            approvers -= set(change.authors)  # a group may have brought them in

        def present(channel: str) -> int:
            return min(needed, len(approvers & self._directory.members(channel)))

        here = -1 if is_direct(thread.channel) else present(thread.channel)
        if here == needed:
            return thread
        others = [c for c in self._for_review if self._access.may_hold_cards(c)]
        best = max(others, key=present, default=None)
        return Place(best, None) if best and present(best) > here else thread
