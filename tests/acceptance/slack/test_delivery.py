"""Slack misbehaves, and each message still arrives once, in order."""

import pytest

from tests.support.fake_model import says
from tests.support.fake_slack import DBA
from tests.support.fake_slack.rendering import walk

RAISE = "UPDATE orders SET amount = amount + 1 WHERE id = {}"


def test_lost_answers_do_not_double_anything(site):
    slack = site.slack
    slack.faults.lose_answer("chat.postMessage", times=None)
    slack.faults.lose_answer("chat.update")
    ask, card = site.propose(RAISE.format(1002))
    slack.click(card, "approve")
    slack.wait_for(ask, "Applied", after=card)
    slack.wait_for(ask, "SELECT 1", after=slack.reply(ask, "SELECT 1"))
    assert len(slack.bot_messages(ask)) == 3


def test_retry_after_is_honoured(site):
    throttled = site.slack.faults.rate_limit("chat.postMessage", retry_after=1)
    ask = site.slack.mention("SELECT 1")
    assert site.slack.wait_for(ask).received_at - throttled.wait().received_at >= 1
    assert site.slack.calls["chat.postMessage"][-2] is throttled.call


def test_lines_keep_their_order_while_posting_is_down(site):
    slack = site.slack
    ask = slack.mention("SELECT 1")
    ids = (1001, 1002, 1003, 1004)
    cards = [slack.wait_for_card(ask, after=slack.reply(ask, RAISE.format(id))) for id in ids]
    down = slack.faults.refuse("chat.postMessage", "service_unavailable")
    for card in reversed(cards):
        slack.click(card, "approve")
        slack.wait_for_update(card, "Applied")
    slack.reply(ask, "SELECT 2")
    down.release()
    slack.wait_for(ask, "SELECT 2")
    *_, first, second, third, fourth, last = slack.bot_messages(ask)
    for line, card in zip((first, second, third, fourth), reversed(cards), strict=True):
        number = card.buttons["undo"]["value"].partition(":")[0]
        assert f"Change {number} " in line.plain
    assert "SELECT 2" in last.plain


def test_a_refused_table_degrades_to_text(site):
    slack = site.slack
    tables = {"table", "data_table"}
    slack.faults.refuse("chat.postMessage", "invalid_blocks", when=lambda c: c.block_types & tables)
    assert "1006" in slack.wait_for(slack.mention("SELECT * FROM orders")).plain
    _ask, card = site.propose("DELETE FROM orders WHERE status = 'Cancelled'")
    assert card.table is None
    assert "1005" in card.plain


def test_a_card_that_cannot_be_shown_cannot_be_approved(site):
    slack = site.slack
    refused = slack.faults.refuse(
        "chat.postMessage", "invalid_blocks", when=lambda call: "'approve'" in str(call.args)
    )
    ask = slack.mention(RAISE.format(1002))
    line = slack.wait_for(ask, "nobody could review it")
    number = refused.call.args["metadata"]["event_payload"]["outbox_id"].split()[-1]
    value = next(n["value"] for n in walk(refused.call.args["blocks"]) if "action_id" in n)
    slack.click(line, "approve", value=value)
    slack.wait_for_ephemeral(DBA, f"change {number} is: Failed")
    assert site.database.rows("SELECT amount FROM orders WHERE id = 1002") == [(850,)]


def test_a_click_that_overtakes_the_cards_own_answer_counts(site):
    held = site.slack.faults.hold("chat.postMessage", stored=True)
    ask, card = site.propose(RAISE.format(1002))
    site.slack.click(card, "approve")
    site.slack.wait_for_update(card, "Applied")
    held.release()
    site.slack.wait_for(ask, "Applied", after=card)


@pytest.mark.parametrize("fault", ["refused", "lost start", "dead stream", "too long"])
def test_text_arrives_whole_when_streaming_fails(site, fault):
    slack, text = site.slack, "One two three four five six."
    if fault == "refused":
        slack.faults.refuse("chat.startStream", "channel_type_not_supported")
    elif fault == "lost start":
        slack.faults.lose_answer("chat.startStream")
    elif fault == "dead stream":
        slack.stream_seconds = 0
    else:
        text = "\n\n".join(["Many words. " * 100] * 12) + text
    site.model.script(says(text))
    try:
        ask = slack.mention("say something")
        slack.wait_for(ask, "five six.")
    finally:
        slack.stream_seconds = 300
    shown = "".join(message.plain for message in slack.bot_messages(ask))
    assert "".join(shown.split()) == "".join(text.split())


def test_work_goes_on_after_an_outage_and_a_socket_refresh(site):
    slack = site.slack
    ask, card = site.propose(RAISE.format(1002))
    with slack.faults.outage(503) as outage:
        slack.click(card, "approve")
        question = slack.mention("SELECT 7 AS n")
        slack.wait_until(lambda: outage.hits > 3)
    slack.wait_for(ask, "Applied", after=card)
    slack.wait_for(question)
    slack.sockets.refresh()
    slack.wait_until_connected()
    slack.wait_for(slack.mention("SELECT 8 AS n"))


def test_a_card_cannot_be_approved_before_its_sql_file_is_there(site):
    slack, ids = site.slack, ", ".join(map(str, range(2000, 4000)))
    held = slack.faults.hold("upload")
    slack.dm(f"UPDATE orders SET note = 'long' WHERE id IN (1002, {ids})")
    held.wait()
    card = slack.bot_messages("C0ORDERS")[-1]
    slack.click(card, "approve")
    slack.wait_for_ephemeral(DBA, "has not been shown")
    held.release()
    slack.wait_for_file(card, "3999")
    assert site.database.rows("SELECT id FROM orders WHERE note = 'long'") == []


def test_a_form_that_slack_will_not_open_is_explained(site):
    _ask, card = site.propose(RAISE.format(1002))
    site.slack.faults.refuse("views.open", "expired_trigger_id")
    site.slack.click(card, "reject")
    site.slack.wait_for_ephemeral(DBA, "click again")


def test_a_socket_retired_during_an_outage_is_replaced_after_it(site):
    slack = site.slack
    with slack.faults.outage(503) as outage:
        slack.sockets.refresh()
        outage.wait()
    slack.wait_until_connected(timeout=40)
    slack.wait_for(slack.mention("SELECT 9 AS n"))
