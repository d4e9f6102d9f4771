"""A read and an approved change through a real model server. See docs/choose-a-model.md.

It asserts on the protocol and on the database, never on wording.
"""

import os
from contextlib import closing

import pytest

from bot.approvals.change import State
from bot.assistant.models.config import ModelConfig
from tests.support.thread import Thread

URL = os.environ.get("ORDERGATE_TEST_MODEL_URL")
READ = "What is the status of order 1002?"
# Spelled out, so that a very small model can do it: the client is on trial, not the model.
CHANGE = "Call execute_update with this sql: UPDATE orders SET status = 'Shipped' WHERE id = 1002"


@pytest.mark.skipif(not URL, reason="set ORDERGATE_TEST_MODEL_URL and ORDERGATE_TEST_MODEL")
@pytest.mark.engines("sqlite")
@pytest.mark.timeout(1800)
def test_a_read_and_an_approved_change(database, tmp_path):
    database.run(
        "CREATE TABLE orders (id INTEGER PRIMARY KEY, amount INTEGER, status TEXT)",
        "INSERT INTO orders VALUES (1001, 1200, 'Paid'), (1002, 850, 'Pending')",
    )
    config = ModelConfig(
        "compatible",
        os.environ.get("ORDERGATE_TEST_MODEL_API", "chat"),
        URL,
        os.environ.get("ORDERGATE_TEST_MODEL_KEY", ""),
        os.environ["ORDERGATE_TEST_MODEL"],
        timeout=float(os.environ.get("ORDERGATE_TEST_MODEL_TIMEOUT", "120")),
    )
    with closing(Thread(database, tmp_path, config)) as thread:
        thread.say(CHANGE, conversation="change")
        cards = [card for card in thread.cards.values() if card.request.conversation == "change"]
        assert len(cards) == 1, thread.shown
        assert database.rows("SELECT status FROM orders WHERE id = 1002") == [("Pending",)]

        assert thread.approve(cards[0].id).state is State.APPLIED
        assert database.rows("SELECT status FROM orders ORDER BY id") == [("Paid",), ("Shipped",)]

        thread.say(READ, conversation="read")
        assert any("Shipped" in row for r in thread.seen("rows") for row in r.rows), thread.shown
        assert not thread.seen("notice"), thread.shown
        print(thread.shown, cards[0].summary.statements)
