"""Tenant limits against moto's DynamoDB."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.standins.aws import error, set_limits
from tests.standins.brave import Plan
from tests.standins.server import drip, hang_up, http, stall
from tests.support import EVENT, KEY, Clock, eventually, outcome
from websearch import SearchError
from websearch._aws import calls
from websearch._base.deadline import Deadline
from websearch._contract.attempt import Attempt, Charge
from websearch._contract.errors import published_class
from websearch._limits import quota, writes
from websearch._limits.limiter import Limiter, standing
from websearch._limits.reservation import Reservation
from websearch._settings import Limits
from websearch._store import counters, table
from websearch._store.profiles import PLAIN
from websearch._store.table import Table

CHARGE = Charge("brave", "tenant", "search", 5)
OFF = Limits(0, 0, 0, 0)
ADDRESS = {"TableName": "limits", "Key": {"pk": {"S": "acme"}}}


class Fleet:
    """Many instances on one table. Each reservation is made by a new one."""

    def __init__(self, dynamodb):
        self.dynamodb, self.clock = dynamodb, Clock()
        self.client = calls.client("dynamodb", attempts=1, seconds=2)
        self.defaults = OFF._replace(max_in_flight=100)

    def instance(self):
        return Limiter(Table(self.client, "limits"), self.defaults, wall_clock=self.clock)

    def take(self, tenant="acme", seconds=5, connect=lambda: None, instance=None):
        deadline = Deadline.after(seconds)
        reservation = Reservation(instance or self.instance(), tenant, PLAIN, deadline, deadline)
        reservation.hold(CHARGE, connect)
        return reservation

    def release(self, reservation, sent=True, status=200):
        billed = sent and status in (None, 200)
        return reservation.release([Attempt(CHARGE, None, sent, status, billed)])

    def tries(self, count, tenant="acme", release=True):
        outcomes = []
        for _ in range(count):
            try:
                reservation = self.take(tenant)
            except SearchError as refusal:
                outcomes.append(published_class(refusal).__name__)
            else:
                outcomes.append("ok")
                assert not release or self.release(reservation) is None
        return outcomes

    def configure(self, **changes):
        set_limits(self.dynamodb, "acme", **changes)

    def item(self):
        return self.dynamodb.get_item(**ADDRESS).get("Item", {})

    def used(self, now=None):
        usage = standing(self.item(), now or self.clock.now)
        return {"minute": usage.this_minute, "month": usage.this_month, "leases": usage.in_flight}


def counts(minute, month, leases):
    return {"minute": minute, "month": month, "leases": leases}


@pytest.fixture
def fleet(dynamodb):
    return Fleet(dynamodb)


LIMITED = pytest.mark.parametrize(
    ("limit", "refusal"),
    [
        ("rate_per_minute", "RateLimited"),
        ("max_in_flight", "Busy"),
        ("monthly_budget", "Busy"),  # None of the searches has ended, so some may yet be refunded.
    ],
)


@LIMITED
def test_a_default_admits_exactly_its_limit_and_a_refusal_uses_nothing(fleet, limit, refusal):
    fleet.defaults = fleet.defaults._replace(**{limit: 2})
    assert fleet.tries(4, release=False) == ["ok", "ok", refusal, refusal]
    assert fleet.used() == counts(minute=2, month=2, leases=2)
    assert fleet.tries(1, "other") == ["ok"]


@LIMITED
@pytest.mark.parametrize(
    ("default", "override", "admitted"), [(1, 3, 3), (3, 1, 1), (0, 2, 2), (1, 0, 4)]
)
def test_an_override_beats_the_default_in_one_write(
    fleet, aws, limit, refusal, default, override, admitted
):
    fleet.defaults = Limits(100, 100, 0, 100)._replace(**{limit: default})
    fleet.configure(**{limit: override})
    aws.seen.clear()
    assert fleet.tries(4, release=False) == ["ok"] * admitted + [refusal] * (4 - admitted)
    assert len(aws.seen) == 4


def test_the_switch_and_a_return_to_the_default(fleet):
    fleet.configure(disabled=1, monthly_budget=1)
    assert fleet.tries(1) == ["Disabled"]
    fleet.configure(disabled=None)
    assert fleet.tries(2) == ["ok", "QuotaExceeded"]
    fleet.configure(monthly_budget=None)
    assert fleet.tries(1) == ["ok"]


def test_windows_renew_and_old_minutes_are_swept_but_no_month_is(fleet):
    fleet.defaults = fleet.defaults._replace(rate_per_minute=1, monthly_budget=2)
    for seconds, expected in [
        (0, "ok"),
        (59, "RateLimited"),
        (1, "ok"),
        (60, "QuotaExceeded"),
        (17 * 86400, "ok"),
        (60, "ok"),
    ]:
        fleet.clock.now += seconds
        assert fleet.tries(1) == [expected]
    assert {name for name in fleet.item() if not name.startswith("day:")} == {
        *("pk", "format", "month:2027-01", "month:2027-02"),
        *("minute:2027-02-01T08:02", "minute:2027-02-01T08:03"),
    }
    fleet.clock.now += 366 * 86400
    fleet.tries(1)
    assert sorted(name for name in fleet.item() if "month" in name) == [
        "month:2027-01",
        "month:2027-02",
        "month:2028-02",
    ]


def test_a_lease_that_was_never_given_back_frees_itself(fleet):
    fleet.defaults = OFF._replace(max_in_flight=1)
    fleet.take(seconds=5)
    fleet.clock.now += 5.9
    assert fleet.tries(1) == ["Busy"]
    fleet.clock.now += 0.2
    assert fleet.tries(2, release=False) == ["ok", "Busy"]


def test_a_release_sweeps_dead_leases_and_keeps_live_ones(fleet):
    fleet.take(seconds=1)
    fleet.take(seconds=20)
    fleet.clock.now += 10
    fleet.tries(1)
    assert len(counters.leases(fleet.item())) == 1
    assert fleet.used() == counts(minute=3, month=3, leases=1)


@pytest.mark.parametrize(
    ("sent", "status", "left"),
    [
        (True, 200, (1, 1, 0)),
        (True, None, (1, 1, 0)),
        (True, 429, (1, 0, 0)),
        (False, None, (0, 0, 0)),
    ],
)
def test_a_release_refunds_once_what_was_not_used(fleet, sent, status, left):
    reservation, taken = fleet.take(), fleet.clock.now
    fleet.clock.now += 60
    for _ in range(2):
        fleet.release(reservation, sent, status)
    assert fleet.used(taken) == counts(*left)


def test_a_release_does_not_revive_a_removed_tenant(fleet):
    reservation = fleet.take()
    fleet.dynamodb.delete_item(**ADDRESS)
    fleet.release(reservation, status=500)
    assert fleet.item() == {}


def applied_then(aws, behaviour, delay=0):
    """The write lands, and then its reply goes wrong."""

    def behave(connection):
        seen = aws.seen[-1]
        time.sleep(delay)
        reply = aws.sound_answer(seen)
        behaviour(connection) if behaviour else connection.sendall(reply)

    return behave


def test_a_write_that_is_repeated_counts_once(fleet, aws):
    aws.script.append(applied_then(aws, hang_up()))
    fleet.take()
    assert len(aws.calls("UpdateItem")) == 2
    assert fleet.used() == counts(minute=1, month=1, leases=1)


def test_a_write_that_lands_too_late_is_undone(fleet, aws):
    aws.script.append(applied_then(aws, None, delay=0.3))
    with pytest.raises(SearchError, match="limits table"):
        fleet.take(seconds=0.1)
    assert eventually(lambda: fleet.item() and fleet.used() == counts(minute=0, month=0, leases=0))


def test_an_item_of_an_unknown_format_is_left_alone(fleet):
    stored = {"pk": {"S": "acme"}, "format": {"N": "2"}}
    fleet.dynamodb.put_item(TableName="limits", Item=stored)
    with pytest.raises(SearchError, match="format that this release does not know"):
        fleet.take()
    assert fleet.item() == stored


def test_turns_are_spaced_and_one_that_comes_too_late_uses_nothing(fleet):
    fleet.defaults = fleet.defaults._replace(rate_per_second=10)
    turns = []
    for _ in range(2):
        fleet.take(seconds=2.2)
        turns.append(int(fleet.item()["next_turn_ms"]["N"]) - int(fleet.clock.now * 1000))
    with pytest.raises(SearchError, match="no turn") as caught:
        fleet.take(seconds=2.2)
    assert turns == [115, 230]
    assert caught.value.retry_after == 1
    assert fleet.used() == counts(minute=2, month=2, leases=2)


@pytest.mark.parametrize(("write", "writes", "turn"), [(0.0625, 1, 0), (0.125, 2, 125 + 125)])
def test_a_turn_that_is_missed_is_taken_again_with_time_for_its_write(
    fleet, aws, write, writes, turn
):
    def slow(connection):
        fleet.clock.now += write
        connection.sendall(aws.answer(aws.seen[-1]))

    began = fleet.clock.now * 1000
    fleet.defaults = fleet.defaults._replace(rate_per_second=12)
    aws.script.append(slow)
    fleet.take()
    assert len(aws.calls("UpdateItem")) == writes
    assert counters.next_turn_ms(fleet.item()) == began + turn + quota.gap_ms(12)
    assert fleet.used() == counts(minute=1, month=1, leases=1)


def test_instances_in_a_queue_each_get_a_turn_with_one_write(fleet, aws):
    fleet.configure(rate_per_second=50)
    instances = [fleet.instance() for _ in range(3)]
    for instance in instances:
        fleet.take(instance=instance)
    aws.seen.clear()
    for instance in instances * 2:
        fleet.take(instance=instance)
    assert len(aws.calls("UpdateItem")) == 6
    assert counters.next_turn_ms(fleet.item()) == fleet.clock.now * 1000 + 9 * 23


def test_a_paced_tenant_that_searches_seldom_makes_one_write_too(fleet, aws):
    fleet.configure(rate_per_second=1)
    instance = fleet.instance()
    fleet.take(instance=instance)
    aws.seen.clear()
    for _ in range(3):
        fleet.clock.now += 2
        fleet.take(instance=instance)
    assert len(aws.calls("UpdateItem")) == 3


def test_an_override_of_zero_ends_pacing(fleet):
    fleet.defaults = fleet.defaults._replace(rate_per_second=1)
    fleet.configure(rate_per_second=0)
    assert fleet.tries(2) == ["ok"] * 2
    assert "next_turn_ms" not in fleet.item()


def test_parallel_searches_on_a_one_a_second_key_take_turns_or_are_refused_unbilled(
    start, brave, fleet
):
    instances = [start(limits_table="limits") for _ in range(5)]
    brave.plans[KEY] = Plan(per_second=1)
    fleet.configure(rate_per_second=1)
    with ThreadPoolExecutor(5) as pool:
        outcomes = list(pool.map(lambda search: outcome(search(EVENT)), instances))
    assert sorted(outcomes) == ["ok"] * 3 + ["rate_limited"] * 2
    assert len(brave.seen) == 3


def test_a_turn_is_claimed_only_once_the_connection_is_open(fleet):
    def connect():
        fleet.clock.now += 0.5

    fleet.configure(rate_per_second=1)
    fleet.take(connect=connect)
    assert counters.next_turn_ms(fleet.item()) == fleet.clock.now * 1000 + 1150


def test_a_search_that_needs_no_lease_and_no_refund_writes_once(start, aws, fleet):
    search = start(limits_table="limits", max_in_flight=0)
    assert [outcome(search(EVENT)) for _ in range(3)] == ["ok"] * 3
    assert len(aws.calls("UpdateItem")) == 3
    assert fleet.used(time.time())["month"] == 3
    assert "leases" not in fleet.item()


def test_an_instance_learns_that_a_tenant_needs_no_lease_and_that_it_does_again(start, aws, fleet):
    search = start(limits_table="limits")

    def writes_of_a_search():
        aws.seen.clear()
        assert search(EVENT)["ok"]
        return len(aws.calls("UpdateItem"))

    fleet.configure(max_in_flight=0)
    assert [writes_of_a_search() for _ in range(2)] == [2, 1]
    fleet.configure(monthly_budget=100)
    assert [writes_of_a_search() for _ in range(2)] == [3, 2]


def test_without_a_lease_a_failure_is_still_refunded(start, brave, fleet):
    brave.script.append(http(500))
    start(limits_table="limits", max_in_flight=0)(EVENT)
    assert fleet.used(time.time())["month"] == 0


def test_without_a_lease_a_write_is_never_repeated(fleet, aws):
    fleet.defaults = OFF
    aws.script.append(applied_then(aws, hang_up()))
    assert fleet.tries(1) == ["InternalError"]
    assert fleet.used() == counts(minute=1, month=1, leases=0)


def test_without_a_lease_old_minutes_are_still_swept(fleet):
    fleet.defaults = OFF
    for _ in range(25):
        fleet.clock.now += 60
        fleet.tries(1)
    assert len([name for name in fleet.item() if name.startswith("minute:")]) <= 12


@pytest.mark.parametrize("limit", Limits._fields)
@pytest.mark.parametrize("stored", [{"S": "2000"}, {"N": "-1"}])
def test_a_limit_that_is_no_whole_number_is_named(start, brave, fleet, log, limit, stored):
    item = {**ADDRESS["Key"], "format": {"N": "1"}, limit: stored}
    fleet.dynamodb.put_item(TableName="limits", Item=item)
    failure = start(limits_table="limits")(EVENT)["error"]
    assert f"{limit} of the tenant acme" in failure["message"]
    assert not failure["retryable"]
    assert log()[0]["cause"] == f"limits table: {limit} is not a whole number"
    assert not brave.seen


small = st.integers(0, 3)


def test_the_condition_in_dynamodb_and_the_rules_in_python_agree(fleet):
    now = fleet.clock.now
    names = [counters.minute_counter(now), counters.month_counter(now)]
    stored_numbers = st.fixed_dictionaries(
        {},
        optional=dict.fromkeys([*Limits._fields, *names], small)
        | {"disabled": st.just(1), "next_turn_ms": small.map(lambda n: int(now + n - 1) * 1000)},
    )

    @settings(max_examples=300)
    @given(st.builds(Limits, small, small, small, small), stored_numbers, st.integers(0, 2))
    def check(defaults, numbers, in_flight):
        item = {**ADDRESS["Key"], "format": {"N": "1"}}
        item |= {name: table.number(value) for name, value in numbers.items()}
        if in_flight:
            item["leases"] = {"SS": [counters.new_lease(now + 9) for _ in range(in_flight)]}
        fleet.dynamodb.put_item(TableName="limits", Item=item)
        limits = counters.limits(item, defaults)
        try:
            quota.check(limits, standing(item, now), now, now + 3)
            may_go = True
        except SearchError:
            may_go = False

        lease = counters.new_lease(now + 9) if quota.needs_lease(limits) else None
        pace = None
        if rate := limits.rate_per_second:
            earliest, latest = int(now * 1000), int(quota.latest_turn(now + 3) * 1000)
            pace = writes.Pace(rate, earliest, latest, counters.next_turn_ms(item) > earliest)
        update = writes.reserve(writes.Claim(now, CHARGE, lease, pace), defaults)
        try:
            applied = bool(fleet.dynamodb.update_item(**ADDRESS, **update))
        except fleet.dynamodb.exceptions.ConditionalCheckFailedException:
            applied = False
        assert applied == may_go

    check()


def test_a_search_writes_once_before_the_fetch_and_once_after(start, brave, aws, fleet):
    start(limits_table="limits")(EVENT)
    *_, before, after = aws.seen
    assert len(aws.calls("UpdateItem")) == 2
    assert before.at < brave.seen[0].at < after.at


def test_the_budget_counts_only_what_may_be_billed(start, brave, fleet):
    search = start(limits_table="limits", monthly_budget=2)
    brave.script += http(500), http(429), None, hang_up()
    outcomes = [outcome(search(EVENT)) for _ in range(4)]
    assert outcomes == ["provider_error", "rate_limited", "ok", "connection_failed"]
    refusal = search(EVENT)
    assert outcome(refusal) == "quota_exceeded"
    assert refusal["error"]["kind"] == "request"
    assert len(brave.seen) == 4


def test_a_call_refused_before_the_fetch_uses_nothing(start, fleet):
    search = start(limits_table="limits", allowed_networks="")
    assert outcome(search(EVENT)) == "destination_denied"
    assert fleet.used(time.time()) == counts(minute=0, month=0, leases=0)


@pytest.mark.parametrize("fault", [error("ResourceNotFoundException"), stall])
def test_without_the_table_nothing_is_fetched(start, brave, aws, fleet, fault):
    search = start(limits_table="limits")
    aws.next_replies("UpdateItem", fault)
    assert outcome(search(EVENT | {"timeout": 0.3})) == "internal_error"
    assert not brave.seen


@pytest.mark.parametrize("fault", [error("AccessDeniedException"), drip(b"HTTP/1.1 ", seconds=2)])
def test_a_failed_release_never_changes_the_answer(start, aws, fleet, log, fault):
    search = start(limits_table="limits")
    aws.next_replies("UpdateItem", None, fault)
    assert outcome(search(EVENT)) == "ok"
    (line,) = log()
    assert line["release_failure"].startswith("limits table: ")
    assert line["ms"]["release"] < 500


def test_a_release_that_stalls_past_the_deadline_keeps_the_answer(start, aws, fleet):
    search = start(limits_table="limits")
    search(EVENT)
    aws.next_replies("UpdateItem", None, stall)
    assert outcome(search(EVENT | {"timeout": 0.24})) == "ok"


def test_a_stalled_release_barely_outlasts_the_deadline(start, aws, brave, fleet, log):
    search = start(limits_table="limits")
    aws.next_replies("UpdateItem", None, stall)
    brave.script.append(stall)
    assert outcome(search(EVENT | {"timeout": 0.5})) == "timeout"
    (line,) = log()
    assert line["ms"]["release"] >= 50
    assert line["Latency"] < 600


def test_a_search_with_a_slow_connection_to_open_does_not_crowd_the_next_turn(start, brave, fleet):
    cold, warm = start(limits_table="limits"), start(limits_table="limits")
    assert warm(EVENT)["ok"]
    brave.plans[KEY], brave.connect_seconds = Plan(per_second=1), 0.6
    fleet.configure(rate_per_second=1)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(cold, EVENT)
        time.sleep(0.3)
        assert outcome(warm(EVENT)) == "ok"
        assert outcome(first.result()) == "ok"


def test_a_turn_allows_for_a_slow_table_but_never_lies_past_the_deadline(fleet, aws):
    def slowly(seen, usual=aws.answer):
        fleet.clock.now += 1
        return usual(seen)

    instance = fleet.instance()
    fleet.configure(rate_per_second=100)
    aws.answer = slowly
    with pytest.raises(SearchError, match="No turn could be kept"):
        fleet.take(instance=instance)
    del aws.answer
    fleet.clock.now += 5
    fleet.take(instance=instance, seconds=0.24)
    turn_ms = counters.next_turn_ms(fleet.item()) - quota.gap_ms(100)
    assert 0 < turn_ms - fleet.clock.now * 1000 <= 240
