"""The fake refuses what Slack refuses, and more, when the real client calls it."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.webhook import WebhookClient

from bot.doctor.sample_blocks import sample_change
from bot.slack.views.modals import reject_modal
from tests.support.fake_slack import APP_TOKEN, BOT_TOKEN, CHANNEL, DBA, TEAM, FakeSlack


@pytest.fixture
def slack():
    with FakeSlack() as fake:
        yield fake


@pytest.fixture
def client(slack):
    return WebClient(BOT_TOKEN, base_url=slack.api_url, retry_handlers=[])


@pytest.fixture
def ask(slack):
    return slack.mention("hello", events=())


@pytest.fixture
def post(client, ask):
    quiet = {"unfurl_links": False, "unfurl_media": False}
    return partial(client.chat_postMessage, channel=CHANNEL, thread_ts=ask.ts, text="hi", **quiet)


@pytest.fixture
def refused(slack):
    """Makes a call that must fail, and gives its error."""

    def call(method, *args, violation=True, **kwargs):
        with pytest.raises(SlackApiError) as caught:
            method(*args, **kwargs)
        assert len(slack.violations) == violation
        slack.violations.clear()
        return caught.value.response["error"]

    return call


def plain(text):
    return {"type": "plain_text", "text": text}


def section(text, **more):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}, **more}


def rich(*elements):
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]}


def buttons(*changes):
    button = {"type": "button", "text": plain("Go"), "action_id": "go", "value": "1"}
    return {"type": "actions", "elements": [button | change for change in changes]}


def table(*rows, kind="table", **more):
    cells = [[{"type": "raw_text", "text": cell} for cell in row] for row in rows]
    return {"type": kind, "rows": cells, **more}


def chart(value=1, categories=("a",), kind="bar"):
    points = [{"label": "a", "value": value}]
    plot = {"series": [{"name": "n", "data": points}], "axis_config": {"categories": categories}}
    drawing = {"type": kind, **({"segments": points} if kind == "pie" else plot)}
    return {"type": "data_visualization", "title": "t", "chart": drawing}


BAD_BLOCKS = {
    "51 blocks": [{"type": "divider"}] * 51,
    "unknown type": [{"type": "marquee"}],
    "long section": [section("x" * 3_001)],
    "long header": [{"type": "header", "text": plain("x" * 151)}],
    "empty text": [rich({"type": "text", "text": ""})],
    "long context": [{"type": "context", "elements": [plain("x")] * 11}],
    "repeated block_id": [section("x", block_id="a")] * 2,
    "repeated action_id": [buttons({}, {})],
    "button style": [buttons({"style": "default"})],
    "button value": [buttons({"value": "x" * 2_001})],
    "two tables": [table("a"), table("a", "b", kind="data_table", caption="c")],
    "empty cell": [table([""])],
    "101 rows": [table(*"x" * 101)],
    "21 columns": [table("x" * 21)],
    "full table": [table(["x" * 10_001])],
    "null setting": [table("a", column_settings=[None])],
    "ragged": [table("ab", "c", kind="data_table", caption="c")],
    "no caption": [table("a", "b", kind="data_table")],
    "three charts": [chart()] * 3,
    "gap": [chart(categories=("a", "b"))],
    "NaN": [chart(float("nan"))],
    "empty slice": [chart(0, kind="pie")],
}


@pytest.mark.parametrize("name", BAD_BLOCKS)
def test_bad_blocks(post, refused, name):
    assert refused(post, blocks=BAD_BLOCKS[name]) == "invalid_blocks"


def test_good_blocks_pass_until_the_message_is_too_long(post, refused):
    post(blocks=[section("x" * 3_000), buttons({}), table("ab", "cd"), chart(), chart(kind="pie")])
    assert refused(post, blocks=[section("x" * 3_000)] * 4) == "msg_blocks_too_long"


def test_the_validator_is_as_lenient_as_slacks(client, refused):
    assert client.blocks_validate(blocks=BAD_BLOCKS["two tables"])["ok"]
    assert refused(client.blocks_validate, blocks=BAD_BLOCKS["gap"], violation=False)


def test_tokens_scopes_and_methods(slack, client, refused):
    assert "chat:write" in client.auth_test().headers["x-oauth-scopes"]
    assert refused(client.api_call, "chat.shout") == "unknown_method"
    assert refused(client.conversations_open, users=DBA) == "missing_scope"
    assert refused(WebClient(base_url=slack.api_url).auth_test) == "not_authed"
    assert refused(client.auth_test, token="xoxb-other", violation=False) == "invalid_auth"
    assert refused(client.auth_test, token=APP_TOKEN, violation=False) == "not_allowed_token_type"
    slack.scopes.discard("users:read")
    assert refused(client.users_info, user=DBA, violation=False) == "missing_scope"


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_where_and_what_to_post(slack, post, refused):
    slack.add_channel("C0OLD", members=(), archived=True)
    slack.add_channel("C0AWAY", members=(), with_bot=False)
    assert refused(post, channel="C0NONE", violation=False) == "channel_not_found"
    assert refused(post, channel="C0OLD", violation=False) == "is_archived"
    assert refused(post, channel="C0AWAY", violation=False) == "not_in_channel"
    assert refused(post, text="") == "no_text"
    assert refused(post, markdown_text="x") == "markdown_text_conflict"


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "mistake",
    [
        {"thread_ts": "1.000001"},
        {"text": None, "blocks": [section("x")]},
        {"unfurl_media": None},
        {"metadata": {"event_type": "a.b", "event_payload": {}}},
        {"text": "<!channel>"},
        {"text": "see x.example"},
        {"blocks": [section("<@U0NOBODY>")]},
        {"blocks": [rich({"type": "link", "url": "https://x.example"})]},
    ],
    ids=str,
)
def test_what_slack_lets_pass_is_still_a_violation(slack, post, mistake):
    assert post(**mistake)["ok"]
    assert len(slack.violations) == 1
    slack.violations.clear()


def test_a_known_mention_and_literal_text_are_no_violation(post):
    post(text=f"<@{DBA}>", blocks=[rich({"type": "text", "text": "<!channel> x.example"})])


def test_updates(slack, client, post, ask, refused):
    ts = post(blocks=[rich({"type": "text", "text": "first"})])["ts"]
    whisper = client.chat_postEphemeral(channel=CHANNEL, user=DBA, text="psst")["message_ts"]
    update = partial(client.chat_update, channel=CHANNEL, ts=ts, text="x")
    assert refused(update, ts=whisper) == "message_not_found"
    assert refused(update, ts=ask.ts) == "cant_update_message"
    assert refused(update, text="訂" * 1_334) == "msg_too_long"
    assert refused(update, blocks=[section("x")]) == "block_mismatch"
    update(text="second")
    assert "wiped" in slack.violations.pop()
    assert [text for _, text in slack.wait_for(ask).versions] == ["first", "second"]


def test_streams(slack, client, ask, refused):
    start = partial(client.chat_startStream, channel=CHANNEL, thread_ts=ask.ts)
    assert refused(start) == "missing_recipient_user_id"
    start = partial(start, recipient_user_id=DBA, recipient_team_id=TEAM)
    stream = {"channel": CHANNEL, "ts": start(markdown_text="a <")["ts"]}
    append = partial(client.chat_appendStream, **stream)
    chunks = [{"type": "markdown_text", "text": "b"}]
    assert refused(append, chunks=chunks) == "streaming_mode_mismatch"
    assert refused(client.chat_update, **stream, text="x") == "streaming_state_conflict"
    append(markdown_text="!here>")
    assert "!here" in slack.violations.pop()
    slack.stream_seconds = 0
    assert refused(append, markdown_text="x", violation=False) == "message_not_in_streaming_state"

    slack.stream_seconds = 300
    stream["ts"] = start()["ts"]
    client.chat_stopStream(**stream, chunks=chunks)
    assert slack.wait_for(ask).plain == "b"
    assert refused(client.chat_stopStream, **stream, violation=False)
    status = partial(client.agents_sessions_setStatus, channel_id=CHANNEL, thread_ts=ask.ts)
    assert status(status="processing")["ok"]
    assert refused(status, status="is thinking") == "invalid_arguments"


def test_triggers_and_response_urls(slack, client, post, ask, refused):
    post(blocks=[buttons({})])
    for _ in range(2):
        slack.click(slack.wait_for(ask), "go", ack="optional")
    first, second = slack.triggers
    modal = reject_modal(sample_change())
    unsubmittable = {key: value for key, value in modal.items() if key != "submit"}
    assert refused(client.views_open, trigger_id=first, view=unsubmittable) == "invalid_arguments"
    client.views_open(trigger_id=first, view=modal)
    assert refused(client.views_open, trigger_id=first, view=modal) == "exchanged_trigger_id"
    slack.trigger_seconds = 0
    assert refused(client.views_open, trigger_id=second, view=modal) == "expired_trigger_id"

    hook = WebhookClient(f"{slack.url}/response_url/{next(iter(slack.response_urls))}")
    answers = [hook.send(text="no", replace_original=False).status_code for _ in range(6)]
    assert answers == [200] * 5 + [400]
    assert "used_url" in slack.violations.pop()


def test_uploads(slack, client, ask, refused):
    place = {"channel": CHANNEL, "thread_ts": ask.ts}
    done = client.files_upload_v2(filename="a.csv", content="訂單".encode(), **place)
    assert slack.wait_for_file(ask).plain == "訂單"
    assert refused(client.files_completeUploadExternal, files=done["files"]) == "file_not_found"
    slot = client.files_getUploadURLExternal(filename="a.csv", length=1)
    assert refused(client.files_completeUploadExternal, files=[{"id": slot["file_id"]}])
    assert WebhookClient(slot["upload_url"]).send(text="too long").status_code == 400
    assert "length_mismatch" in slack.violations.pop()


def test_replies_are_paged_and_metadata_must_be_asked_for(slack, client, post, ask):
    slack.page_size = 2
    stamps = [post(metadata={"event_type": "t", "event_payload": {"n": n}})["ts"] for n in range(4)]
    replies = partial(client.conversations_replies, channel=CHANNEL, ts=ask.ts)
    found = [m for page in replies(include_all_metadata=True) for m in page["messages"]]
    assert [m["metadata"]["event_payload"]["n"] for m in found[1:]] == [0, 1, 2, 3]
    last = replies(oldest=stamps[2])["messages"][1]
    assert (last["ts"], last["metadata"]) == (stamps[3], {"event_type": "t"})


def test_people(slack, client):
    slack.add_user("U0GUEST", guest=True, external=True, locale="zh-TW")
    user = client.users_info(user="U0GUEST", include_locale=True)["user"]
    assert (user["is_restricted"], user["locale"], user["team_id"] == TEAM) == (
        True,
        "zh-TW",
        False,
    )
    assert "locale" not in client.users_info(user="U0GUEST")["user"]
    assert "U0GUEST" in client.conversations_members(channel=CHANNEL)["members"]


def test_faults(slack, post, ask, refused):
    slack.faults.rate_limit("chat.postMessage", retry_after=7)
    with pytest.raises(SlackApiError) as caught:
        post()
    assert caught.value.response.headers["Retry-After"] == "7"
    slack.faults.refuse("*", "invalid_blocks", when=lambda call: "table" in call.block_types)
    assert refused(post, blocks=[table("a")], violation=False) == "invalid_blocks"
    with slack.faults.outage(), pytest.raises(ConnectionError):
        post()
    assert slack.bot_messages(ask) == []
    slack.faults.lose_answer("chat.postMessage")
    with pytest.raises(ConnectionError):
        post()
    assert len(slack.bot_messages(ask)) == 1


@pytest.mark.parametrize("stored", [False, True])
def test_a_call_can_be_held_open(slack, post, ask, stored):
    hold = slack.faults.hold("chat.postMessage", stored=stored)
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(post)
        assert hold.wait().plain == "hi"
        time.sleep(0.05)
        assert (len(slack.bot_messages(ask)), answer.done()) == (stored, False)
        hold.release()
        assert answer.result()["ts"] == slack.wait_for(ask).ts
