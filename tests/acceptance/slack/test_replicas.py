"""Several `serve` processes on one PostgreSQL store."""

import threading

import pytest

from tests.support.fake_model import FakeModel, says

RAISE = "UPDATE orders SET amount = amount + 1 WHERE id = 1002"


def amount(shop):
    return shop.rows("SELECT amount FROM orders WHERE id = 1002")[0][0]


@pytest.mark.engines("postgresql")
def test_replicas_start_together_share_work_and_keep_order(deploy, shop):
    site = deploy(database=shop, store=shop, http=True)
    for bot in [site.start(wait=False), site.start(wait=False)]:
        site.wait_until_ready(bot)
    slack = site.slack
    ask, card = site.propose(RAISE)
    for _ in range(6):
        slack.click(card, "approve", value="1")
    for number in range(10):
        slack.reply(ask, f"SELECT {number} AS n")
    slack.wait_for(ask, "SELECT 9")
    slack.wait_for(ask, "Applied", after=card)
    answers = [message.table[1][0] for message in slack.bot_messages(ask, "AS n")]
    assert answers == [str(number) for number in range(10)]
    assert (len(slack.bot_messages(ask)), amount(shop)) == (12, 851)
    site.command.run("audit", "verify")


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("fate", ["killed", "paused"])
def test_a_survivor_takes_over_and_nothing_runs_twice(deploy, shop, fate):
    thinking = threading.Event()
    with FakeModel() as model:
        site = deploy(database=shop, store=shop, model=model, http=True)
        first, slack = site.start(), site.slack
        ask, card = site.propose(RAISE)
        held = slack.faults.hold("users.info")
        slack.click(card, "approve")
        held.wait()
        model.script(says("From the first.", wait_for=thinking), says("From the second."))
        question = slack.mention("who answers?")
        slack.wait_until(lambda: model.requests)
        first.kill() if fate == "killed" else first.pause()
        site.route_to(site.start())
        slack.wait_for(ask, "Applied", after=card, timeout=40)
        slack.wait_for(question, "From the second.")
        held.release()
        thinking.set()
        if fate == "paused":
            first.resume()
            assert first.terminate() == 0
        assert [message.plain for message in slack.bot_messages(question)] == ["From the second."]
        assert (len(slack.bot_messages(ask)), amount(shop)) == (2, 851)
