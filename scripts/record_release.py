"""Records the data that tests/acceptance/upgrade/ opens, by running a released version.

    python -m scripts.record_release CHECKOUT_OF_THE_RELEASE

The release serves the fake Slack, on SQLite and then on PostgreSQL, and is killed with work in
hand. It runs in this environment, so install the release's `constraints.txt` first. Each thread
changes rows of its own, which lets the tests run in any order.
"""

import sys
import tempfile
import threading
import tomllib
from pathlib import Path

from tests.support import release_data
from tests.support.databases import Servers
from tests.support.fake_model import FakeModel, calls, says
from tests.support.fake_slack import DBA, SECOND_DBA
from tests.support.serving import Deployment

POLICY = f"""expire_after = "{release_data.CENTURY}"

[[rule]]
tables = ["payments"]
approvals = 2
"""
NEVER = threading.Event()


def main(checkout: Path) -> None:
    version = tomllib.loads((checkout / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    with Servers() as servers:
        for engine in ("sqlite", "postgresql"):
            folder = release_data.RELEASES / version / engine
            record(checkout, servers, engine, folder)
            print(f"Recorded {folder}")


def record(checkout: Path, servers: Servers, engine: str, folder: Path) -> None:
    env = {"PYTHONPATH": str(checkout), **release_data.KEEP_EVERYTHING}
    with (
        tempfile.TemporaryDirectory() as scratch,
        servers.fresh(engine) as shop,
        servers.fresh(engine) as store,
        FakeModel() as model,
        Deployment(Path(scratch), database=shop, store=store, model=model, **env) as site,
    ):
        shop.load_shop()
        site.command.policy(POLICY)
        site.command.chat("UPDATE customers SET tier = 'gold' WHERE id = 2", "y")
        terminal_change = site.command.events()[-1]["change"]
        bot = site.start()
        threads = settled_threads(site) | interrupted_threads(site)
        bot.kill()
        release_data.save(folder, site, store, threads, terminal_change)


def settled_threads(site: Deployment) -> dict:
    slack, threads = site.slack, {}
    for name, sql in {
        "pending": "UPDATE orders SET amount = amount + 1 WHERE id = 1002",
        "to remind": "UPDATE orders SET note = 'reminded' WHERE id = 1001",
        "to expire": "UPDATE orders SET note = 'expired' WHERE id = 1004",
    }.items():
        threads[name], _card = site.propose(sql)

    ask, card = site.propose("UPDATE payments SET amount = amount + 1 WHERE id = 1")
    slack.click(card, "approve", user=DBA)
    slack.wait_for(ask, "Approved by", after=card)
    threads["half approved"] = ask

    ask, card = site.propose("DELETE FROM orders WHERE id = 1003")
    slack.click(card, "approve")
    slack.wait_for(ask, "Applied", after=card)
    threads["applied"] = ask

    read = "SELECT name FROM customers WHERE id = 1"
    site.model.script(calls("execute_select", sql=read), says("That is 王小明."))
    threads["history"] = slack.mention("who is customer 1?")
    slack.wait_for(threads["history"], "That is 王小明.")
    return threads


def interrupted_threads(site: Deployment) -> dict:
    """Each has a job that is running, and most have another queued behind it."""
    return {
        "message": interrupt_a_message(site),
        "outcome": interrupt_an_outcome(site),
        "committed": interrupt_a_card_update(site),
        "click": interrupt_a_click(site),
    }


def interrupt_a_message(site: Deployment):
    read = "SELECT count(*) AS n FROM page_views"
    site.model.script(calls("execute_select", sql=read), says("Never said.", wait_for=NEVER))
    ask = site.slack.mention("how many page views are there?")
    site.slack.wait_until(lambda: not site.model.steps)
    site.slack.mention("and which page leads?", thread=ask)
    return ask


def interrupt_an_outcome(site: Deployment):
    sql = "UPDATE orders SET amount = amount + 1 WHERE id = 1005"
    site.model.script(calls("execute_update", sql=sql, reason="Asked for."))
    ask = site.slack.mention("raise order 1005 by one")
    card = site.slack.wait_for_card(ask)
    site.model.script(says("Never said.", wait_for=NEVER))
    site.slack.click(card, "approve")
    site.slack.wait_for(ask, "Applied", after=card)
    site.slack.wait_until(lambda: not site.model.steps)
    return ask


def interrupt_a_card_update(site: Deployment):
    ask, card = site.propose("UPDATE order_items SET quantity = quantity + 1 WHERE order_id = 1006")
    held = site.slack.faults.hold("chat.update")
    site.slack.click(card, "approve")
    held.wait()
    return ask


def interrupt_a_click(site: Deployment):
    ask, card = site.propose("UPDATE payments SET amount = amount + 1 WHERE id = 2")
    held = site.slack.faults.hold("users.info", when=lambda call: call.args["user"] == DBA)
    site.slack.click(card, "approve", user=DBA)
    held.wait()
    site.slack.click(card, "approve", user=SECOND_DBA)
    return ask


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
