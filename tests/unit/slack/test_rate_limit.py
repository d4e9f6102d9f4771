from collections import Counter

from bot.slack.inbound.rate_limit import RateLimiter


def test_one_persons_backlog_leaves_room_for_others():
    limiter = RateLimiter(per_minute=5, max_queued=8, count_waiting=lambda: Counter(heavy=5))
    assert limiter.take("heavy", "m") == "rate"
    assert [limiter.take("other", f"m{n}") for n in range(4)] == [None, None, None, "busy"]
    assert limiter.take("other", "m0") is None, "a second delivery is not a second request"


def test_refusals_are_bounded_and_fill_nothing():
    limiter = RateLimiter(per_minute=1, max_queued=2, count_waiting=Counter)
    assert sum(limiter.take_refusal("heavy", f"m{n}") for n in range(100)) == 20
    assert limiter.take("other", "m") is None


def test_a_refused_message_is_not_taken_on_its_second_delivery(monkeypatch):
    monkeypatch.setattr("bot.slack.inbound.rate_limit._RECOUNT_SECONDS", 0)
    waiting = Counter(other=1)
    limiter = RateLimiter(per_minute=5, max_queued=1, count_waiting=waiting.copy)
    assert limiter.take("asker", "m") == "busy"
    assert limiter.take_refusal("asker", "m")
    waiting.clear()
    assert limiter.take("asker", "m"), "they were told to send it again, so it would run twice"
    assert limiter.take("asker", "sent again") is None
