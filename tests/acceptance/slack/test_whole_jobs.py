"""Jobs of several statements, pasted scripts and dry runs in Slack."""

from tests.support.fake_slack import DBA

JOB = (
    "INSERT INTO order_items VALUES (1002, 7, 'NEW', 3);"
    " UPDATE orders SET amount = (SELECT sum(quantity) * 100 FROM order_items"
    " WHERE order_id = orders.id) WHERE id = 1002"
)
SHIP = "UPDATE orders SET status = 'Shipped' WHERE id = 1002"


def rehearse(site, card):
    site.slack.click(card, "rehearse")
    site.slack.wait_for_update(card, "rolling it back")


def test_a_line_and_then_its_total_are_one_card(site):
    before = site.database.snapshot()
    ask, card = site.propose(f"BEGIN; {JOB}; SELECT * FROM orders; COMMIT;")
    assert "approve" not in card.buttons and "rows of statement 2 are not known" in card.plain
    assert "earlier statement" in card.plain and "script is left out" in card.plain
    rehearse(site, card)
    assert site.database.snapshot() == before
    site.slack.click(card, "approve")
    site.slack.wait_for(ask, "Applied", after=card)
    ((amount,),) = site.database.rows("SELECT amount FROM orders WHERE id = 1002")
    assert amount > 300 and f"→ {amount}" in card.plain


def test_a_dry_run_is_never_approved_until_its_rollback_is_edited_out(site):
    slack, before = site.slack, site.database.snapshot()
    ask, card = site.propose(f"BEGIN; {SHIP}; ROLLBACK;")
    assert "dry run" in card.plain and "approve" not in card.buttons
    rehearse(site, card)
    assert "approve" not in card.buttons
    slack.click(card, "approve", value=card.buttons["reject"]["value"])
    slack.wait_for_ephemeral(DBA, "dry run")
    assert site.database.snapshot() == before
    assert slack.bot_messages(ask) == [card]
