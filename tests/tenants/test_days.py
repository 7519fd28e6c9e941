"""Counts by day: they always add up to the month's, and the item that holds them stays small."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from tests.standins.aws import error, set_limits
from tests.support import EVENT, Clock
from websearch import SettingsError
from websearch._aws import calls
from websearch._base.deadline import Deadline
from websearch._contract.attempt import Attempt, Charge
from websearch._limits.limiter import Limiter
from websearch._limits.reservation import Reservation
from websearch._settings import Limits
from websearch._store import counters, days, table
from websearch._store.profiles import PLAIN
from websearch._store.table import Table
from websearch.providers.brave import Brave

DAY = 86400
BRAVE = Charge("brave", "tenant", "search", Decimal(5))
CHARGES = [
    BRAVE,
    Charge("tavily", "tenant", "read", Decimal("1.6")),
    Charge("mine:v2", "tenant", "search", None),
]


class Books:
    def __init__(self, dynamodb, max_in_flight=100):
        self.dynamodb, self.clock = dynamodb, Clock()
        client = calls.client("dynamodb", attempts=1, seconds=5)
        self.limiter = Limiter(
            Table(client, "limits"), Limits(0, max_in_flight, 0, 0), None, self.clock
        )

    def begin(self, charge=BRAVE):
        deadline = Deadline.after(20)
        reservation = Reservation(self.limiter, "acme", PLAIN, deadline, deadline)
        reservation.hold(charge, lambda: None)
        return reservation

    def search(self):
        return self.begin().release([Attempt(BRAVE, None, True, 200, True)])

    def own(self):
        return table.Table(self.dynamodb, "limits").read(table.item_key("acme"))

    def lines(self, month):
        own = self.own()
        settled = table.Table(self.dynamodb, "limits").read(days.item_key("acme", month))
        return days.lines(own, settled, month)


@pytest.fixture(autouse=True)
def patient_releases(monkeypatch):
    monkeypatch.setattr("websearch._limits.reservation.RELEASE_SECONDS", 20)


@pytest.mark.parametrize(("seed", "max_in_flight"), [(1, 100), (2, 100), (3, 0)])
def test_the_days_add_up_whatever_happens(dynamodb, aws, seed, max_in_flight):
    """Searches race, fail over, are refunded or die, days and months turn, and moves fail."""
    books, dice = Books(dynamodb, max_in_flight), random.Random(seed)
    expected = Counter()

    def one_search(claimed, ending, billed):
        reservation, day = books.begin(claimed), days.counter(books.clock.now, claimed)[4:14]
        if ending == "dies":
            return lambda: [(day, claimed)]

        def end():
            is_billed = ending == "billed"
            reservation.release([Attempt(billed, None, ending != "unsent", None, is_billed)])
            return [(day, billed)] if is_billed else []

        return end

    def lose_the_next_copy(connection):
        seen = aws.seen[-1]
        is_copy = b"days#acme" in seen.body and b"UpdateExpression" in seen.body
        connection.sendall(error("InternalServerError", 500) if is_copy else aws.answer(seen))

    with ThreadPoolExecutor(3) as pool:
        for _ in range(25):
            endings = dice.choices(["billed", "refused", "unsent", "dies"], [5, 1, 1, 1], k=3)
            claimed, billed = dice.choices(CHARGES, k=3), dice.choices(CHARGES, k=3)
            books.clock.now += dice.choice([0, 1, 2]) * DAY
            books.clock.now += DAY - books.clock.now % DAY - 1  # a second before midnight
            ends = list(pool.map(one_search, claimed, endings, billed))
            books.clock.now += 2
            if dice.random() < 0.3:
                aws.script.append(lose_the_next_copy)
                expected.update(ends.pop()())
            for counted in pool.map(lambda end: end(), ends):
                expected.update(counted)
            aws.script.clear()

    months = sorted({day[:7] for day, _ in expected})
    assert len(months) > 1
    found = {(line.day, line.charge): line.searches for m in months for line in books.lines(m)}
    assert found == expected
    assert sum(counters.searches(books.own(), month) for month in months) == expected.total()
    assert len([name for name in books.own() if name.startswith("day:")]) < len(expected) / 2


def test_the_item_does_not_grow_and_nearly_every_search_makes_two_writes(dynamodb, aws):
    books, sizes = Books(dynamodb), []
    for _ in range(60):
        books.clock.now += DAY
        books.search()
        sizes.append(len([name for name in books.own() if name.startswith("day:")]))
    assert max(sizes) <= days.MOVE_AT + 1
    assert len(aws.calls("UpdateItem")) <= 2 * 60 + 60 // days.MOVE_AT + 2
    assert [line.searches for line in books.lines("2027-02")] == [1] * 28


def test_a_day_that_was_copied_and_not_removed_counts_once(dynamodb, aws):
    books = Books(dynamodb, max_in_flight=0)
    for _ in range(days.MOVE_AT + 1):
        books.search()
        books.clock.now += DAY
    aws.next_replies("UpdateItem", None, None, error("AccessDeniedException"))
    assert books.search() == "limits table: AccessDeniedException"
    assert [line.searches for line in books.lines("2027-01")] == [1] * (days.MOVE_AT + 2)


def test_what_an_earlier_release_counted_is_one_line_with_no_day(dynamodb):
    set_limits(dynamodb, "acme", **{"month:2027-01": 4321})
    books = Books(dynamodb)
    books.search()
    assert [(line.day, line.searches, line.cost) for line in books.lines("2027-01")] == [
        (None, 4321, None),
        ("2027-01-15", 1, Decimal("0.005")),
    ]
    assert books.own()["format"] == {"N": "1"}


def test_a_price_replaces_only_the_base_and_a_larger_search_still_adds_to_it(platform):
    platform.tenant(providers="exa")
    for prices in ("exa=7", "exa=4"):
        assert platform.start(prices=prices)(EVENT | {"count": 20})["ok"]
    lines = days.lines(platform.item("acme"), {}, counters.month_of(time.time()))
    assert sorted(str(line.cost) for line in lines) == ["0.014", "0.017"]


def test_a_new_price_does_not_change_the_past(start, dynamodb):
    for prices in ("", "Brave = $6.50, tavily=1,", "brave=0"):
        assert start(limits_table="limits", prices=prices)(EVENT)["ok"]
    own = Books(dynamodb).own()
    month = next(name for name in own if name.startswith("month:")).removeprefix("month:")
    costs = {line.cost for line in days.lines(own, {}, month)}
    assert costs == {Decimal("0.005"), Decimal("0.0065"), 0}


class Capitalized(Brave):
    name = "OurEngine"

    def __init__(self, settings):
        self.endpoint = settings.brave_url


def test_a_price_holds_for_a_provider_with_capitals_in_its_name(start, dynamodb):
    search = start(limits_table="limits", provider=f"{__name__}:Capitalized", prices="OurEngine=2")
    assert search(EVENT)["ok"]
    (counter,) = (name for name in Books(dynamodb).own() if name.startswith("day:"))
    assert counter.endswith(":2:OurEngine")


@pytest.mark.parametrize("prices", ["brave", "brave=-1", "brave=1e3", "brave=6,5", "brvae=5"])
def test_a_bad_price_stops_the_start(start, prices):
    with pytest.raises(SettingsError, match="WEBSEARCH_PRICES"):
        start(prices=prices)
