"""Rehearsing a change in Slack, and what its card says of triggers."""

import pytest

from tests.support.fake_slack import COLLEAGUE, DBA, REQUESTER, SECOND_DBA

CANCEL = "DELETE FROM order_items WHERE order_id = 1002"
SHIP = "UPDATE orders SET status = 'Shipped' WHERE id = 1002"
RESTOCK = (
    "CREATE TABLE stock (id INT PRIMARY KEY, qty INT CHECK (qty < 9000))",
    "INSERT INTO stock VALUES (1, 770)",
    "CREATE TRIGGER restock AFTER DELETE ON order_items"
    " BEGIN UPDATE stock SET qty = qty + OLD.quantity; END",
)
HISTORY = (
    "CREATE TABLE history (id INTEGER PRIMARY KEY, status TEXT)",
    "CREATE TRIGGER log AFTER UPDATE ON orders"
    " BEGIN INSERT INTO history (status) VALUES (NEW.status); END",
)


def stock(site):
    return site.database.rows("SELECT qty FROM stock")[0][0]


def rehearse(site, card, user=DBA):
    site.slack.click(card, "rehearse", user=user)
    site.slack.wait_for_update(card, "rolling it back")


@pytest.fixture
def with_policy(deploy, fresh_database):
    """Starts a bot on the shop, with the restocking trigger and the given policy."""
    with fresh_database("sqlite") as shop:
        shop.load_shop()
        shop.run(*RESTOCK)

        def started(policy, **env):
            site = deploy(database=shop, **env)
            site.command.policy(policy)
            site.start()
            return site

        yield started


def test_the_same_card_shows_the_rows_and_then_takes_an_approval(site):
    slack = site.slack
    site.database.run(*RESTOCK)
    before = site.database.snapshot()
    ask, card = site.propose(CANCEL)
    assert "approve" not in card.buttons
    assert "Needs a rehearsal" in card.plain and "Triggers may update rows in stock" in card.plain
    forecast = card.buttons["rehearse"]["value"]
    for user, button, why in (
        (COLLEAGUE, "rehearse", "not one of them"),
        (REQUESTER, "rehearse", "another approver"),
        (DBA, "approve", "must be rehearsed"),
    ):
        slack.click(card, button, user=user, value=forecast)
        slack.wait_for_ephemeral(user, why)

    rehearse(site, card)
    assert "770 → " in card.plain and "rehearse" not in card.buttons
    assert (slack.bot_messages(ask), site.database.snapshot()) == ([card], before)
    slack.click(card, "approve", value=forecast)
    slack.wait_for_ephemeral(DBA, "has changed since you saw it")

    slack.click(card, "approve")
    line = slack.wait_for(ask, "Applied", after=card)
    assert "update 1 row in stock" in line.plain and stock(site) > 770
    number = forecast.partition(":")[0]
    kinds = [e["kind"] for e in site.command.events("--change", number) if e["kind"] != "refused"]
    assert kinds == ["proposed", "rehearsed", "revised", "approved", "applied"]

    slack.click(card, "undo", user=REQUESTER)
    undo = slack.wait_for(ask, "Needs a rehearsal", after=line)
    rehearse(site, undo)
    assert "Puts back what triggers did: update 1 row in stock" in undo.plain
    slack.click(undo, "approve")
    slack.wait_for_update(undo, "Applied")
    assert site.database.snapshot() == before


def test_the_databases_refusal_fails_a_change_that_needs_its_rehearsal(site):
    site.database.run(*RESTOCK, "UPDATE stock SET qty = 8999")
    ask, card = site.propose(CANCEL)
    site.slack.click(card, "rehearse")
    assert "CHECK" in site.slack.wait_for(ask, "Failed", after=card).plain
    assert stock(site) == 8999


def test_a_history_trigger_takes_one_click_and_carries_no_warning(site):
    site.database.run(*HISTORY)
    ask, card = site.propose(SHIP)
    assert "Triggers may insert rows into history" in card.plain and "⚠" not in card.plain
    site.slack.click(card, "approve")
    assert "insert 1 row into history" in site.slack.wait_for(ask, "Applied", after=card).plain


def test_a_refused_rehearsal_leaves_an_ordinary_card_standing(site):
    ask, card = site.propose(SHIP)
    site.database.run(*HISTORY, "DROP TABLE history")
    site.slack.click(card, "rehearse")
    assert "no such table" in site.slack.wait_for(ask, "stays as it was", after=card).plain
    assert "approve" in card.buttons


def test_a_rehearsal_voids_earlier_approvals_and_counts_against_the_rate(with_policy):
    site = with_policy("[[rule]]\napprovals = 2", ORDERGATE_REQUESTS_PER_MINUTE="1")
    slack = site.slack
    ask, card = site.propose(SHIP)
    slack.click(card, "approve")
    slack.wait_for_update(card, "Needs 1 more")
    rehearse(site, card, SECOND_DBA)
    assert "Needs 2 approvals" in slack.wait_for(ask, "no longer count").plain

    ask, card = site.propose(CANCEL, user=COLLEAGUE)
    slack.click(card, "rehearse", user=SECOND_DBA)
    slack.wait_for(ask, "too many requests")
    assert "approve" not in card.buttons


def test_always_rehearses_before_the_card_and_nothing_with_a_trigger_is_automatic(with_policy):
    site = with_policy('rehearse = "always"\n[[rule]]\napprovals = 0\nmax_rows = 99')
    _ask, card = site.propose(CANCEL)
    assert "770 → " in card.plain and "approve" in card.buttons and len(card.versions) == 1
    assert [event["kind"] for event in site.command.events()] == ["rehearsed", "proposed"]
    assert stock(site) == 770


def test_never_refuses_what_needs_it_and_offers_no_undo_that_would(with_policy):
    site = with_policy('rehearse = "never"')
    slack = site.slack
    refusal = slack.wait_for(slack.mention(f"```{CANCEL}```"), "allows no rehearsals")
    assert "restock" in refusal.plain
    _ask, card = site.propose("INSERT INTO order_items VALUES (1002, 9, 'CUP-4', 1)")
    assert "cannot be undone" in card.plain and "rehearse" not in card.buttons
    slack.click(card, "rehearse", value=card.buttons["approve"]["value"])
    slack.wait_for(_ask, "allows no rehearsals")
    slack.click(card, "approve")
    slack.wait_for_update(card, "Applied")
    assert "undo" not in card.buttons
    assert "rehearsed" not in [event["kind"] for event in site.command.events()]
