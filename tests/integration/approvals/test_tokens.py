"""A click counts only for the content that its card showed."""

from dataclasses import replace
from datetime import timedelta

import pytest

from bot.approvals.change import Denied, Person, Request, State
from bot.approvals.tokens import identity_of, token_of, with_content
from bot.approvals.transaction import ChangeStore
from bot.clock import utc_now

pytestmark = pytest.mark.engines("sqlite")

ASKER, DBA = Person("U1", "asker"), Person("U2", "dba")


def proposed(process):
    request = Request("request", "thread", ASKER, "words", utc_now())
    return process.propose(request, "UPDATE orders SET amount = 1 WHERE id = 1002")


def revised(process, change):
    summary = replace(change.summary, warnings=("Something new.",))
    with ChangeStore(process.store, process.jobs, utc_now).writing() as transaction:
        return transaction.save(with_content(change, summary))


def test_a_click_on_earlier_content_does_not_count(start):
    process = start()
    first = proposed(process)
    second = revised(process, first)
    for token in (token_of(first), identity_of(first)):
        with pytest.raises(Denied, match="has changed since you saw it"):
            process.service.approve(first.id, DBA, token=token)
    assert process.service.approve(first.id, DBA, token=token_of(second)).state is State.APPROVED


def test_a_link_to_the_card_can_still_withdraw_it(start):
    process = start()
    change = revised(process, proposed(process))
    withdrawn = process.service.withdraw(change.id, ASKER, token=identity_of(change))
    assert withdrawn.state is State.WITHDRAWN


def test_pruning_keeps_the_token(start, clock):
    process = start()
    change = process.approve(proposed(process).id, DBA)
    clock.offset = timedelta(days=31)
    process.jobs.delayed = set
    process.jobs.delete = process.jobs.prune = lambda _which: None
    process.housekeeping.run()
    pruned = process.queries.require(change.id)
    assert (pruned.summary.effects[0].sample, token_of(pruned)) == ((), token_of(change))
