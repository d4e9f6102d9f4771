"""Buttons and modals: opens a form, or stores the click as a job before it is acked."""

import time
import uuid
from typing import Any

from slack_bolt import Ack

from bot.approvals.change import Denied
from bot.approvals.service import Desk
from bot.i18n import _, speaking
from bot.slack.access import Access, Visitor
from bot.slack.api import SlackApi
from bot.slack.handlers import tasks
from bot.slack.views.modals import edit_modal, reject_modal, resolve_modal
from bot.store.jobs import Jobs, TryAgain
from bot.store.posts import Place

Payload = dict[str, Any]

FORMS = {"reject": reject_modal, "edit": edit_modal, "resolve": resolve_modal}
DECISIONS = ("approve", "withdraw", "undo")


class ClickListener:
    def __init__(self, api: SlackApi, access: Access, desk: Desk, jobs: Jobs) -> None:
        self._api = api
        self._access = access
        self._desk = desk
        self._jobs = jobs

    def on_button(self, ack: Ack, body: Payload) -> None:
        button = body["actions"][0]
        act, value = button["action_id"], button.get("value", "")
        if act in FORMS:
            self._open_form(body, act, int(value))
        elif act in DECISIONS:
            task = tasks.Decide(int(value), act, _visitor(body), time.time(), _place(body))
            self._jobs.add(tasks.job(task, lane=task.change, id=_new_id()))
        elif act == "download":
            place = _place(body)
            thread = Place(place.channel, place.thread or body["container"]["message_ts"])
            download = tasks.Download(value, _visitor(body), thread)
            # A double click is one download.
            id = f"{time.time() // 3 * 3:.6f}:{download.visitor.user}:{value}"
            self._jobs.add(tasks.job(download, lane=f"download {download.visitor.user}", id=id))
        ack()

    def on_submit(self, ack: Ack, body: Payload) -> None:
        view = body["view"]
        inputs = {name: block[name] for name, block in view["state"]["values"].items()}
        found = (inputs.pop("found", {}).get("selected_option") or {}).get("value")
        text = next((field.get("value") or "" for field in inputs.values()), "")
        change, act = int(view["private_metadata"]), view["callback_id"]
        task = tasks.Decide(
            change, act, _visitor(body), time.time(), text=text, committed=found == "committed"
        )
        self._jobs.add(tasks.job(task, lane=change, id=_new_id()))
        ack()

    def _open_form(self, body: Payload, act: str, change_id: int) -> None:
        try:
            refusal = self._try_form(body, act, change_id)
        except TryAgain:  # Slack has not said who clicked, nor in which language to answer
            refusal = _not_opened()
        if refusal:
            task = tasks.Whisper(body["user"]["id"], _place(body), refusal)
            self._jobs.add(tasks.job(task, lane=f"explain {task.user}", id=_new_id()))

    def _try_form(self, body: Payload, act: str, change_id: int) -> str | None:
        # The trigger lasts three seconds, so this goes by what we remember. The submit does not.
        person, refusal = self._access.check(_visitor(body))
        if refusal:
            self._desk.record_denial(change_id, person, refusal)
            return refusal
        with speaking(person.locale):
            try:
                form = FORMS[act](self._desk.check_may(act, change_id, person))
            except Denied as denial:
                return str(denial)
            opened = self._api.try_call("views.open", trigger_id=body["trigger_id"], view=form)
            return None if opened else _not_opened()


def _not_opened() -> str:
    return _("Slack did not open the form. Please click again.")


def _new_id() -> str:
    return f"{time.time():.6f}:{uuid.uuid4().hex[:12]}"


def _visitor(body: Payload) -> Visitor:
    channel = (body.get("channel") or {}).get("id")
    return Visitor(body["user"]["id"], body["user"].get("team_id"), channel, clicking=True)


def _place(body: Payload) -> Place:
    return Place(body["channel"]["id"], (body.get("message") or {}).get("thread_ts"))
