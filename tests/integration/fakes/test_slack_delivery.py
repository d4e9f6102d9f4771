"""A real Bolt app hears the fake's people, in Socket Mode and over signed HTTP."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from slack_bolt import App, BoltRequest
from slack_bolt.adapter.socket_mode import SocketModeHandler
from slack_sdk import WebClient
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from bot.doctor.sample_blocks import sample_change
from bot.slack.views.card import card
from bot.slack.views.home import outsider_home
from bot.slack.views.modals import resolve_modal
from tests.support.fake_slack import APP_TOKEN, BOT, BOT_TOKEN, DBA, SIGNING_SECRET, FakeSlack


@pytest.fixture
def slack():
    with FakeSlack() as fake:
        yield fake


@pytest.fixture
def heard():
    return []


@pytest.fixture
def app(slack, heard):
    client = WebClient(BOT_TOKEN, base_url=slack.api_url)
    app = App(client=client, signing_secret=SIGNING_SECRET, process_before_response=True)

    @app.event("app_mention")
    @app.event("message")
    def listen(event, request, say):
        heard.append((event, request.headers.get("x-slack-retry-num", ["0"])[0]))
        if "slow" in event.get("text", ""):
            time.sleep(0.3)
        if "crash" in event.get("text", "") and len(heard) == 1:
            raise RuntimeError("the first delivery is lost")
        if "card" in event.get("text", "") and event["type"] == "app_mention":
            view, quiet = card(sample_change()), {"unfurl_links": False, "unfurl_media": False}
            say(view.text, blocks=view.blocks, thread_ts=event["ts"], **quiet)

    @app.event("app_home_opened")
    def publish(event):
        client.views_publish(user_id=event["user"], view=outsider_home())

    @app.action("reject")
    def open_modal(ack, body):
        ack()
        client.views_open(trigger_id=body["trigger_id"], view=resolve_modal(sample_change()))

    @app.action("approve")
    def refuse(ack, respond, action):
        ack()
        respond(f"Not change {action['value']}", replace_original=False)

    @app.view("resolve")
    def submit(ack, view):
        values = view["state"]["values"]
        heard.append(values)
        note = values["note"]["note"]["value"]
        ack(response_action="errors", errors={note: "No"}) if note else ack()

    return app


@pytest.fixture
def url(app):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            answer = app.dispatch(BoltRequest(body=body, headers=dict(self.headers)))
            with suppress(ConnectionError):  # too late for the fake
                self.send_response_only(answer.status)
                self.end_headers()
                self.wfile.write(answer.body.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/slack/events"
        server.shutdown()


@pytest.fixture
def socket(slack, app):
    handler = SocketModeHandler(app, APP_TOKEN)
    handler.connect()
    slack.wait_until_connected()
    yield
    # The client would otherwise sit out a read timeout before it closes.
    handler.client.auto_reconnect_enabled = False
    slack.sockets.close()
    handler.close()


@pytest.fixture(params=["socket", "url"])
def bot(request, slack):
    if url := request.getfixturevalue(request.param):
        slack.deliver_to(url)


def test_a_whole_exchange(slack, bot, heard):
    ask = slack.mention("a card for a < b")
    assert [event["type"] for event, _ in heard] == ["app_mention", "message"]
    assert heard[0][0]["text"] == f"<@{BOT}> a card for a &lt; b"
    shown = slack.wait_for_card(ask, "delete 2 rows")
    assert shown.table[1][0] == "1003"
    assert ask.received_at < shown.received_at

    slack.click(shown, "approve")
    assert slack.wait_for_ephemeral(DBA).plain == f"Not change {shown.buttons['approve']['value']}"

    slack.click(shown, "reject")
    modal = slack.wait_for_modal(DBA)
    assert slack.submit(modal, found="committed", note="note")["errors"] == {"note": "No"}
    assert modal.open
    assert slack.submit(modal, found="committed") == {}
    assert not modal.open
    assert heard[-1]["found"]["found"]["selected_option"]["value"] == "committed"

    slack.submit(modal, found="committed", note="elsewhere")
    assert "no input block" in slack.violations.pop()

    slack.open_home(DBA)
    assert "members" in slack.wait_for_home(DBA).plain


def test_events_are_retried_edited_and_missed(slack, bot, heard):
    slack.ack_seconds = 0.25
    slack.dm("crash", ack="retry")
    assert [retry for _, retry in heard[:2]] == ["0", "1"]
    slack.dm("slow")
    assert "no ack in time" in slack.violations.pop()

    slack.ack_seconds = 3
    heard.clear()
    ask = slack.mention("hello", events=())
    assert heard == []
    slack.redeliver(ask)
    slack.edit(ask, f"<@{BOT}> goodbye")
    assert [retry for _, retry in heard] == ["1", "1", "0", "0"]
    assert heard[2][0]["previous_message"]["text"].endswith("hello")
    assert heard[3][0]["edited"]


def test_a_wrong_signature_is_not_acked(slack, url, heard):
    slack.deliver_to(url, secret="another")
    slack.dm("hello")
    assert "401" in slack.violations.pop()
    assert heard == []


def test_a_retry_reaches_the_next_url(slack, url, heard):
    slack.deliver_to(slack.api_url + "auth.test", url)
    with slack.faults.outage():
        slack.dm("hello", ack="retry")
    assert [retry for _, retry in heard] == ["1"]


def test_a_refreshed_socket_comes_back(slack, socket, heard):
    slack.sockets.refresh()
    slack.dm("hello", ack="retry")
    assert heard[0][0]["text"] == "hello"
    assert len(slack.calls["apps.connections.open"]) == 2


def test_a_socket_url_works_once(slack):
    url = WebClient(base_url=slack.api_url).apps_connections_open(app_token=APP_TOKEN)["url"]
    with connect(url, proxy=None) as connection:
        assert '"hello"' in connection.recv()
    with pytest.raises(InvalidStatus), connect(url, proxy=None):
        pass
    assert "reused" in slack.violations.pop()


def test_an_event_outside_the_manifest_cannot_be_sent(slack):
    with pytest.raises(AssertionError, match="does not subscribe"):
        slack.send_event({"type": "reaction_added"})


def test_a_violation_fails_the_test():
    with pytest.raises(AssertionError, match="no ack"), FakeSlack() as slack:
        slack.mention("nobody is listening")
