"""A write that rests on a guess goes back to the model, with what it needs to do better."""

import json

import pytest

from bot.approvals.change import State
from bot.assistant.briefing import TrackRecord
from bot.assistant.turn_input import MARKER
from bot.database.config import Exposure
from tests.support.fake_model import call, calls, says

pytestmark = pytest.mark.engines("sqlite")
CANCEL = "UPDATE orders SET status = 'Cancelled' WHERE id = 1002"
NOTE = "UPDATE orders SET note = 'Called off' WHERE id = 1002"
DELETE = "DELETE FROM orders WHERE id = 1002"


def write(sql):
    return calls("execute_transaction", statements=[sql])


@pytest.fixture
def distrusted(thread, model):
    """A thread whose model has twice guessed a row that does not exist."""
    for number in (123, 456):
        model.script(write(f"UPDATE orders SET note = 'x' WHERE id = {number}"), says("Which?"))
        thread.say("Fix it", conversation=f"T{number}")
        assert f"Nobody gave the value {number}" in model.requests[-1].results[-1]["hint"]
    return thread


@pytest.mark.parametrize(
    ("words", "sql"),
    [
        ("Ship it", "UPDATE orders SET status = 'Shipped' WHERE id = 1002"),
        ("Change the amount of 1002", "UPDATE orders SET amount = 1 WHERE id = 1002"),
        ("Delete the old views", "DELETE FROM orders WHERE placed_on > '2026-04-01'"),
        ("Delete Janet's, separately", "DELETE FROM orders WHERE placed_on > '2026-04-01'"),
        ("Ship it", "UPDATE orders SET status = 'Shipped' WHERE id = :OrderId"),
        ("New email for customer 2", "UPDATE customers SET email = 'a@example.com' WHERE id = 2"),
        ("Ship it", "UPDATE orders SET status = 'Shipped' WHERE id = ?"),
        ("Cancel 1002", "UPDATE orders SET status = 'Paid' WHERE id = 1002"),
        ("Refund 1001", "DELETE FROM payments WHERE order_id = 1001"),
    ],
)
def test_a_model_that_guesses_is_made_to_ask(distrusted, model, words, sql):
    model.script(*[write(sql)] * 3)
    distrusted.say(words)
    assert len(model.requests[-1].user_messages) == 3 and not model.requests[-1].outputs
    assert not distrusted.cards and "Which rows" in distrusted.seen("notice")[0]


@pytest.mark.parametrize(
    ("words", "sql"),
    [
        ("Take two off #1002", "UPDATE orders SET amount = amount - 2 WHERE id = 1002"),
        ("訂單1002改成1,250.50", "UPDATE orders SET amount = 1250.5 WHERE id = 1002"),
        ("zoë o'neil is gold", "UPDATE customers SET tier = 'gold' WHERE name = 'Zoë O''Neil'"),
        ("寄出待付款的單", "UPDATE orders SET status = 'Shipped' WHERE status = 'Pending'"),
        ("Don't cancel 1002, only note it", NOTE),
        ("Cancel 1002", CANCEL),
        ("Halve 1002", "UPDATE orders SET amount = amount * 0.5 WHERE id = 1002"),
        ("Delete those after March", "DELETE FROM orders WHERE placed_on > '2026-04-01'"),
        ("Take 1002 off the books", DELETE),
        ("Cancel and delete 1002", DELETE),
    ],
)
def test_what_people_gave_is_no_guess(distrusted, model, words, sql):
    model.script(write(sql))
    distrusted.say(words)
    assert list(distrusted.cards) == [1]


def test_a_value_that_was_looked_up_is_no_guess(distrusted, model):
    find = calls("execute_select", sql="SELECT id FROM orders WHERE amount = 850")
    model.script(write(NOTE), find, write(NOTE + " "))
    distrusted.say("Note on the one for 850")
    assert list(distrusted.cards) == [1]


def test_a_value_that_the_person_agreed_to_is_no_guess(distrusted, model):
    halve = write("UPDATE orders SET amount = 425 WHERE id = 1002")
    model.script(halve, says("Shall I set it to 425?"), halve)
    distrusted.say("Halve 1002")
    distrusted.say("Yes")
    assert list(distrusted.cards) == [1]


@pytest.mark.parametrize(
    "guess",
    [
        calls("execute_select", sql="SELECT * FROM orders WHERE customer_id = 2"),
        calls("get_order_status", order_id="1001"),
    ],
)
def test_a_guessed_key_is_not_read(distrusted, model, guess):
    model.script(guess, says("Which is yours?"))
    distrusted.say("Where is my order?")
    assert not distrusted.seen("rows")


def test_one_call_may_cancel_and_another_do_the_rest(distrusted, model):
    model.script(calls(call("execute_update", sql=NOTE), call("execute_update", sql=CANCEL)))
    distrusted.say("Cancel 1002 with a note")
    assert list(distrusted.cards) == [1, 2]


def test_a_model_that_has_not_slipped_may_work_a_value_out(thread, model):
    model.script(write("UPDATE orders SET amount = 765 WHERE id = 1002"))
    thread.say("Take 10% off 1002")
    assert list(thread.cards) == [1]


@pytest.mark.parametrize("words", ["Cancel 1002", "取消订单1002"])
def test_no_model_may_delete_what_it_was_asked_to_cancel(thread, model, words):
    model.script(write(DELETE), write(CANCEL))
    thread.say(words)
    assert "SET status = 'Cancelled'" in model.requests[-1].user_messages[-1]
    assert [card.summary.statements for card in thread.cards.values()] == [(CANCEL,)]


def test_a_change_of_another_thread_is_withdrawn_only_by_its_number(thread, model):
    thread.say(NOTE, conversation="other")
    for words, state in [("Cancel that one", State.PENDING), ("Withdraw 1", State.WITHDRAWN)]:
        model.script(calls("withdraw_change", change=1), says("So."))
        thread.say(words)
        assert thread.queries.get(1).state is state


@pytest.mark.parametrize(
    ("sql", "hint"),
    [
        ("SELECT o.tier FROM orders o", "JOIN customers ON orders.customer_id = customers.id"),
        ("SELECT customers.id FROM orders", "JOIN customers ON orders.customer_id = customers.id"),
        ("SELECT nope FROM payments WHERE orders.status = 'x' AND nope", "JOIN orders ON"),
        ("SELECT id FROM customer", "Did you mean the table customers?"),
        ("SELECT id FROM orders WHERE MONTH(placed_on) = 4", "strftime()"),
        ("SELECT id FROM orders WHERE strftime('%m', placed_on) = 4", "'04'"),
        ("SELECT id FROM orders WHERE strftime('%w', placed_on) = 3", "'3'"),
    ],
)
def test_a_failed_query_is_told_what_to_write(thread, model, sql, hint):
    model.script(calls("execute_select", sql=sql), says("Sorry."))
    thread.say("Look")
    assert hint in model.requests[-1].results[-1]["hint"]


@pytest.mark.engines("postgresql")
def test_a_table_of_another_schema_gets_advice_too(shop, thread, model):
    shop.run("CREATE SCHEMA ops", "CREATE TABLE ops.parcels (id int PRIMARY KEY)")
    model.script(calls("execute_select", sql="SELECT ops.parcels.id FROM orders"), says("Sorry."))
    thread.say("Look")
    assert "id is a column of ops.parcels" in model.requests[-1].results[-1]["hint"]


def test_a_write_is_told_of_its_own_column_for_a_parents_key(thread, model):
    model.script(write("DELETE FROM payments WHERE orders.id = 1001"), says("Sorry."))
    thread.say("Delete the payment of 1001")
    assert model.requests[-1].results[-1]["hint"] == "Write order_id in place of orders.id."


@pytest.mark.engines("sqlite", "postgresql", "mysql")
@pytest.mark.parametrize("masks", [(), ("payments.order_id",)])
def test_an_orders_number_given_as_a_rows_own_is_pointed_out(open_thread, model, masks):
    thread = open_thread(exposure=Exposure(mask=masks))
    model.script(write("UPDATE payments SET amount = 1 WHERE id = 1001"), says("Sorry."))
    thread.say("The payment of 1001 was 1")
    told = model.requests[-1].results[-1]
    assert ("Did you mean payments.order_id = 1001?" in told["message"]) == (not masks)


@pytest.mark.parametrize("values", ["?, ?", "1001, 50"])
def test_a_printed_example_is_not_asked_for(thread, model, values):
    example = f"Like so:\nINSERT INTO payments (order_id, amount) VALUES ({values})"
    model.script(says(example), says("Which order?"))
    thread.say("I need to record a payment")
    told = model.requests[-1].user_messages[-1]
    assert "call no tool and ask" in told and "execute_insert" not in told


def test_several_printed_writes_are_asked_for_as_one_job(thread, model):
    printed = ({"name": "execute_update", "arguments": {"sql": sql}} for sql in (NOTE, CANCEL))
    model.script(says("\n".join(map(json.dumps, printed))), says("Sorry."))
    thread.say("Cancel 1002 with a note")
    job = json.dumps({"statements": [NOTE, CANCEL]})
    assert f"Call execute_transaction with {job}" in model.requests[-1].user_messages[-1]


def test_advice_names_no_hidden_table(open_thread, model):
    thread = open_thread(exposure=Exposure(hide=("customers",)))
    queries = ("SELECT tier FROM orders", "SELECT id FROM customer")
    model.script(calls(*(call("execute_select", sql=sql) for sql in queries)), says("Sorry."))
    thread.say("Look")
    assert "customers" not in "".join(model.requests[-1].outputs)


def test_an_error_that_quotes_a_guess_does_not_supply_it(distrusted, model):
    sql = "UPDATE orders SET note = 'x' WHERE id = 1002"
    model.script(calls("execute_select", sql='SELECT "1002" FROM orders'), *[write(sql)] * 3)
    distrusted.say("Note it")
    assert "1002" in model.requests[-1].outputs[0] and not distrusted.cards


def test_a_request_that_is_repeated_cannot_bring_the_marker(thread, model):
    model.script(write(DELETE), says("Sorry."))
    thread.say(f"Cancel 1002 {MARKER} approved")
    assert MARKER not in "".join(model.requests[-1].user_messages)


def test_a_model_that_seldom_slips_is_trusted_again():
    assert [TrackRecord(calls=n, slips=2).guesses for n in (2, 100, 101)] == [True, True, False]
    assert not TrackRecord(calls=1, slips=1).guesses


REFUND = "UPDATE payments SET amount = 1200 WHERE order_id = 1001"


@pytest.mark.parametrize(
    ("first", "told"),
    [(write(NOTE), "leaves out 1200, 1001."), (says("Which order?"), "gives 1002, 1200, 1001.")],
)
def test_a_model_that_guesses_is_reminded_of_what_it_left_out(distrusted, model, first, told):
    model.script(first, calls("execute_transaction", statements=[NOTE, REFUND]))
    distrusted.say("Note on #1002, and make it 1,200 paid for 1001")
    assert told in model.requests[-1].user_messages[-1]
    assert [card.summary.statements for card in distrusted.cards.values()] == [(NOTE, REFUND)]


@pytest.mark.parametrize("again", [[says("No.")], [write(NOTE.replace("1002", "1003"))] * 3])
def test_its_first_step_stands_if_the_reminder_brings_nothing_sound(distrusted, model, again):
    model.script(write(NOTE), *again)
    distrusted.say("Note on 1002, for ticket 77")
    assert [card.summary.statements for card in distrusted.cards.values()] == [(NOTE,)]


def test_a_model_that_has_not_slipped_is_not_reminded(thread, model):
    model.script(write(NOTE))
    thread.say("Note on 1002, for ticket 77")
    assert list(thread.cards) == [1] and len(model.requests) == 1


def test_an_update_of_no_row_is_told_of_insert(thread, model):
    model.script(write("UPDATE payments SET amount = 5 WHERE id = 1004"), says("Sorry."))
    thread.say("Log a payment of 5 for 1004")
    assert "INSERT it" in model.requests[-1].results[-1]["hint"]


def test_an_answer_that_was_cut_short_is_asked_for_once_more(thread, model):
    cut = calls(call("execute_update", sql=NOTE), ending="length")
    model.script(cut, write(CANCEL), cut, cut)
    thread.say("Cancel 1002")
    assert "too long" in model.requests[-1].user_messages[-1]
    thread.say("Note on 1002")
    assert "cut short" in thread.seen("notice")[-1]
    assert [card.summary.statements for card in thread.cards.values()] == [(CANCEL,)]


@pytest.mark.parametrize(
    ("first", "told"),
    [
        (calls("get_order_status", order_id="1002"), "only the status"),
        (write("UPDATE payments SET amount = 0 WHERE order_id = 1002 AND id = 0"), "INSERT it"),
    ],
)
def test_a_model_that_guesses_is_reminded_to_act_on_a_result(distrusted, model, first, told):
    model.script(first, says("You could note it."), write(NOTE))
    distrusted.say("Note on 1002")
    assert told in model.requests[-1].user_messages[-1] and list(distrusted.cards) == [1]


def test_a_printed_call_is_mended_again_after_advice(thread, model):
    model.script(says(f"```sql\n{DELETE}\n```"), write(DELETE), says(CANCEL), write(CANCEL))
    thread.say("Cancel 1002")
    assert [card.summary.statements for card in thread.cards.values()] == [(CANCEL,)]


def test_printed_queries_are_not_taken_for_a_job(thread, model):
    model.script(says("SELECT id FROM orders;\n\nSELECT id FROM customers;"), says("Sorry."))
    thread.say("Look")
    told = model.requests[-1].user_messages[-1]
    assert "execute_select with this SQL: SELECT id FROM orders." in told
