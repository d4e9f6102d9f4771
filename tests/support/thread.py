"""A conversation with a real Assistant, Desk, gate and store, on a surface that records."""

import itertools
from datetime import UTC, datetime

from bot.approvals.change import Person, Request
from bot.approvals.policy.model import Policy
from bot.approvals.service import Desk
from bot.assistant.assistant import Assistant
from bot.assistant.models import open_model
from bot.store.store import Store

ASKER = Person("U1", "Asker", time_zone="Asia/Taipei")
COLLEAGUE = Person("U2", "Colleague")
DBA = Person("U9", "Dba")
POLICY = Policy(approvers=(DBA.id, "U8"))


class Thread:
    """It is its own surface, and shows each key once."""

    def __init__(self, database, folder, config, policy=POLICY):
        self.store = Store(f"sqlite:///{folder}/state.db")
        self.desk = Desk(database.gate(exposure=policy.exposure), self.store, policy)
        self.model = config and open_model(config)
        self.assistant = self.replica()
        self.shown = {}
        self.cards = {}
        self.drafted = set()
        self._numbers = itertools.count(1)

    def replica(self):
        return Assistant(self.desk, self.store.sessions, self.model)

    def request(self, words, person=ASKER, conversation="T1", **fields):
        number = next(self._numbers)
        return Request(f"R{number}", conversation, person, words, datetime.now(UTC), **fields)

    def say(self, words, **fields):
        self.assistant.answer(self.request(words, **fields), self)

    def hear(self, change):
        self.assistant.hear(change, self)
        return change

    def approve(self, number, person=DBA):
        return self.hear(self.desk.approve(number, person))

    def reject(self, number, reason=""):
        return self.hear(self.desk.reject(number, DBA, reason))

    def seen(self, kind):
        return [value for shown, value in self.shown.values() if shown == kind]

    def close(self):
        self.store.close()
        if self.model:
            self.model.close()

    def draft_text(self, key, text_so_far):
        self.drafted.add(key)

    def show_text(self, key, text):
        self.shown.setdefault(key, ("text", text))

    def show_notice(self, key, text):
        self.shown.setdefault(key, ("notice", text))

    def show_rows(self, key, reading, chart=None):
        self.shown.setdefault(key, ("chart", chart) if chart else ("rows", reading.result))

    def names_of(self, approver):
        return [approver.lower()]

    def show_change(self, change):
        self.cards.setdefault(change.id, change)
        self.desk.mark_shown(change.id)
