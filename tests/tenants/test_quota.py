import pytest

from websearch import Busy, Disabled, QuotaExceeded, RateLimited
from websearch._limits.quota import Standing, check
from websearch._settings import Limits
from websearch._store.counters import month_counter

NOW = 1_800_000_012.5  # 12.5 s into a minute
LIMITS = Limits(rate_per_minute=10, max_in_flight=2, rate_per_second=1, monthly_budget=100)
ROOM = Standing(disabled=False, this_minute=9, this_month=99, in_flight=1, next_turn=0)


def ask(limits=LIMITS, seconds=5, **usage):
    return check(limits, ROOM._replace(**usage), NOW, NOW + seconds)


def test_the_last_of_each_limit_is_granted():
    assert ask() is None


@pytest.mark.parametrize(
    ("usage", "refusal"),
    [
        ({"disabled": True, "this_month": 100}, Disabled),
        ({"this_month": 100, "in_flight": 0, "this_minute": 10}, QuotaExceeded),
        ({"this_month": 100, "in_flight": 1}, Busy),
        ({"this_minute": 10, "in_flight": 2}, RateLimited),
        ({"in_flight": 2, "next_turn": NOW + 9}, Busy),
    ],
)
def test_the_longest_lasting_refusal_is_given(usage, refusal):
    with pytest.raises(refusal):
        ask(**usage)


def test_zero_is_no_limit():
    assert ask(Limits(0, 0, 0, 0), this_minute=999, in_flight=999, next_turn=NOW + 9) is None


def test_a_search_waits_only_if_two_seconds_will_be_left():
    assert ask(next_turn=NOW + 3) is None
    with pytest.raises(RateLimited):
        ask(next_turn=NOW + 3.1)
    assert (
        ask(seconds=0.5, next_turn=NOW) is None
    )  # There is no wait, so the haste is the caller's.


@pytest.mark.parametrize(
    ("usage", "seconds"), [({"this_minute": 10}, 48), ({"next_turn": NOW + 4.1}, 5)]
)
def test_retry_after_is_true(usage, seconds):
    with pytest.raises(RateLimited) as caught:
        ask(**usage)
    assert caught.value.retry_after == seconds


def test_months_are_calendar_months_in_utc():
    assert month_counter(1_801_439_999.9) == "month:2027-01"
    assert month_counter(1_801_440_000) == "month:2027-02"
