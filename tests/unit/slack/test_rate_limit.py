from collections import Counter

from bot.slack.inbound.rate_limit import Allowance


def test_one_persons_backlog_leaves_room_for_others():
    allowance = Allowance(per_minute=5, max_queued=8)
    allowance.waiting = Counter(heavy=5)
    assert allowance.take("heavy", "m") == "rate"
    assert [allowance.take("other", f"m{n}") for n in range(4)] == [None, None, None, "busy"]
    assert allowance.take("other", "m0") is None, "a second delivery is not a second request"


def test_refusals_are_bounded_and_fill_nothing():
    allowance = Allowance(per_minute=1, max_queued=2)
    assert sum(allowance.take_refusal("heavy", f"m{n}") for n in range(100)) == 20
    assert allowance.take("other", "m") is None


def test_a_refused_message_is_not_taken_on_its_second_delivery():
    allowance = Allowance(per_minute=5, max_queued=1)
    allowance.waiting = Counter(other=1)
    assert allowance.take("asker", "m") == "busy"
    assert allowance.take_refusal("asker", "m")
    allowance.waiting = Counter()
    assert allowance.take("asker", "m"), "they were told to send it again, so it would run twice"
    assert allowance.take("asker", "sent again") is None
