"""Buttons and modals: opens a form, or stores the click as a job before it is acked."""

import time
from typing import Any

from slack_bolt import Ack

from bot.approvals.change import Denied
from bot.approvals.service import ChangeService
from bot.i18n import _, speaking
from bot.slack.access import Access, SlackUser
from bot.slack.api import SlackApi
from bot.slack.handlers import tasks
from bot.slack.views.modals import edit_modal, reject_modal, resolve_modal
from bot.store.jobs import JobQueue, TryAgain
from bot.store.posts import Place

Payload = dict[str, Any]

FORMS = {"reject": reject_modal, "edit": edit_modal, "resolve": resolve_modal}
DECISIONS = ("approve", "withdraw", "undo")


class ClickListener:
    def __init__(
        self, api: SlackApi, access: Access, service: ChangeService, jobs: JobQueue
    ) -> None:
        self._api = api
        self._access = access
        self._service = service
        self._jobs = jobs

    def on_button(self, ack: Ack, body: Payload) -> None:
        button = body["actions"][0]
        act, value = button["action_id"], button.get("value", "")
        if act in FORMS:
            self._open_form(body, act, int(value))
        elif act in DECISIONS:
            task = tasks.Decide(int(value), act, _sender(body), time.time(), _place(body))
            self._jobs.add(task.job())
        elif act == "download":
            place = _place(body)
            thread = Place(place.channel, place.thread or body["container"]["message_ts"])
            self._jobs.add(tasks.Download(value, _sender(body), thread).job())
        ack()

    def on_submit(self, ack: Ack, body: Payload) -> None:
        view = body["view"]
        inputs = {name: block[name] for name, block in view["state"]["values"].items()}
        found = (inputs.pop("found", {}).get("selected_option") or {}).get("value")
        text = next((field.get("value") or "" for field in inputs.values()), "")
        change, act = int(view["private_metadata"]), view["callback_id"]
        task = tasks.Decide(
            change, act, _sender(body), time.time(), text=text, committed=found == "committed"
        )
        self._jobs.add(task.job())
        ack()

    def _open_form(self, body: Payload, act: str, change_id: int) -> None:
        try:
            refusal = self._try_form(body, act, change_id)
        except TryAgain:  # Slack has not said who clicked, nor in which language to answer
            refusal = _not_opened()
        if refusal:
            task = tasks.PostEphemeral(body["user"]["id"], _place(body), refusal)
            self._jobs.add(task.job())

    def _try_form(self, body: Payload, act: str, change_id: int) -> str | None:
        # A trigger_id expires in 3 s, so this check uses the cache. The submit checks afresh.
        person, refusal = self._access.check(_sender(body))
        if refusal:
            self._service.record_denial(change_id, person, refusal)
            return refusal
        with speaking(person.locale):
            try:
                form = FORMS[act](self._service.check_may(act, change_id, person))
            except Denied as denial:
                return str(denial)
            opened = self._api.try_call("views.open", trigger_id=body["trigger_id"], view=form)
            return None if opened else _not_opened()


def _not_opened() -> str:
    return _("Slack did not open the form. Please click again.")


def _sender(body: Payload) -> SlackUser:
    channel = (body.get("channel") or {}).get("id")
    return SlackUser(body["user"]["id"], body["user"].get("team_id"), channel, clicking=True)


def _place(body: Payload) -> Place:
    return Place(body["channel"]["id"], (body.get("message") or {}).get("thread_ts"))
