"""The model is told which rows a message names, and nothing that the policy keeps from it."""

import pytest

from bot.database.config import Exposure
from tests.support.fake_model import says

ROWS = "⟦it names "


@pytest.fixture
def shop(shop):
    shop.run(
        "CREATE TABLE goods (id int PRIMARY KEY, sku varchar(9) UNIQUE, name varchar(30))",
        "INSERT INTO goods VALUES (1, 'MUG', 'Mug'), (2, 'TEA', 'Green tea'), (3, 'P1', '茶壺'),"
        " (4, 'T1', 'Tray'), (5, 'T2', 'Tray'), (6, 'X1', 'Bob''s ⟦hat⟧')",
    )
    return shop


def named(thread, model, words):
    model.script(says("Noted."))
    thread.say(words, conversation=words)
    return model.requests[-1].user_messages[-1].partition(ROWS)[2].removesuffix("⟧")


def test_an_order_and_labels_are_given_with_their_keys(thread, model):
    assert named(thread, model, "swap the green tea on #1002 for two mugs, 再加茶壺一個") == (
        "orders.id = 1002 (customer_id = 2); goods.name = 'Green tea' (id = 2);"
        " goods.name = 'Mug' (id = 1); goods.name = '茶壺' (id = 3)"
    )
    assert named(thread, model, "restock the tray") == "goods.name = 'Tray' (several rows)"
    assert named(thread, model, "bob's ⟦hat⟧").startswith("goods.name = 'Bob''s \\u27e6hat")


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(
    "words",
    [
        "a smug mugger",
        "refund $1002",
        "1002.50 or 1,002",
        "on 1002-01-02",
        "order 999",
        "ñmug",
        "x " * 498 + "10025",
    ],
)
def test_a_part_of_a_word_an_amount_and_a_missing_order_name_nothing(thread, model, words):
    assert named(thread, model, words) == ""


@pytest.mark.engines("sqlite")
def test_a_part_of_a_name_counts_as_a_proper_noun_that_one_row_has(shop, thread, model):
    shop.run(
        "INSERT INTO goods (id, name) VALUES (7, 'Mark Novak'), (8, 'Ivy Chen'), (9, 'Al Chen')"
    )
    assert named(thread, model, "It is for Mr Novak") == "goods.name = 'Mark Novak' (id = 7)"
    assert named(thread, model, "Mark it for Ms Chen, or mark it. Mark it!") == ""


@pytest.mark.engines("sqlite")
def test_an_order_is_named_by_its_code_and_not_by_its_buyer(shop, open_thread, model):
    shop.run(
        "CREATE TABLE sales (id int PRIMARY KEY, code text UNIQUE, name text, status text)",
        "INSERT INTO sales VALUES (7, '2408-17', 'Katie', 'new')",
    )
    thread = open_thread(order_table="sales", order_key="code")
    assert named(thread, model, "is 2408-17 for Katie?") == "sales.code = '2408-17' (id = 7)"


@pytest.mark.engines("sqlite")
def test_a_label_that_is_gone_is_not_given_from_the_cache(shop, thread, model):
    assert named(thread, model, "the mug")
    shop.run("UPDATE goods SET name = 'Cup' WHERE id = 1")
    assert named(thread, model, "a mug") == ""


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(
    ("exposure", "told"),
    [
        (Exposure(mask=("goods.name", "orders.customer_id")), "orders.id = 1002"),
        (Exposure(mask=("goods.id", "orders.id")), "goods.name = '茶壺'"),
        (Exposure(hide=("goods", "orders")), ""),
    ],
)
def test_masked_and_hidden_values_are_neither_matched_nor_given(open_thread, model, exposure, told):
    assert named(open_thread(exposure=exposure), model, "茶壺 for 1002") == told


@pytest.mark.engines("sqlite")
def test_the_keys_are_no_longer_sent_once_the_masks_change(thread, model):
    assert named(thread, model, "1002")
    thread.gate.expose(Exposure(mask=("orders.customer_id",)))
    assert named(thread, model, "and 1002") == "orders.id = 1002"
    model.script(says("Noted."))
    thread.say("And now?", conversation="1002")
    assert ROWS not in "".join(model.requests[-1].user_messages)
