"""A tenant's counts by day, provider and payer: where they are kept, and how they add up.

The write that counts a search in its month also counts it in its day, so the two cannot part. The
day's counter is an attribute of the tenant's own item, and its name says all that the bill needs:

    day:2027-01-15:operator:search:5:brave      (the day, payer, operation, price and provider)

A search that gave its caller no answer has an operation such as `search-unanswered`.
An older release takes that for any other operation, so its bill adds up too.

So that this item does not grow, counters that can no longer change are moved, a few at a time, to
the item `days#<tenant>#<month>`. They are copied there first and removed afterwards. Either step
may be lost or repeated, since a reader takes a counter that is in both items only once.
"""

import time
from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple, cast

from websearch._contract.attempt import Charge, OperationName, Payer
from websearch._store import counters, table
from websearch._store.table import Item, Update

KEY_PREFIX = "days#"
PREFIX = "day:"
_UNANSWERED = "-unanswered"
SETTLED_SECONDS = 86400  # No refund comes for a day that ended this long ago.
MOVE_AT = 7  # Once so many counters are settled, a write is spent on moving them.
_MAX_MOVED = 30  # An expression holds at most 4 KB.


class Line(NamedTuple):
    """One counter. The line with no day holds what an earlier release counted in the month."""

    day: str | None
    charge: Charge | None
    searches: int

    @property
    def provider(self) -> str | None:
        """Who answered the searches, if that was recorded."""
        return self.charge.provider if self.charge else None

    @property
    def payer(self) -> Payer:
        """Whose key the searches used. The releases that recorded no payer had no shared keys."""
        return self.charge.payer if self.charge else "tenant"

    @property
    def cost(self) -> Decimal | None:
        """The estimate in dollars, at the price of the time, if there was one."""
        if not self.charge or self.charge.price is None:
            return None
        return self.charge.price * self.searches / 1000


def item_key(tenant: str, month: str) -> Item:
    """The key of the item that holds a tenant's settled days of one month."""
    return table.item_key(f"{KEY_PREFIX}{tenant}#{month}")


def counter(now: float, charge: Charge) -> str:
    """The name of the attribute that counts today's searches with this charge."""
    price = "" if charge.price is None else f"{Decimal(str(charge.price)).normalize():f}"
    operation = charge.operation + ("" if charge.is_answered else _UNANSWERED)
    return f"{PREFIX}{_day_of(now)}:{charge.payer}:{operation}:{price}:{charge.provider}"


def to_move(item: Item, now: float) -> Mapping[str, int]:
    """The counters that a search should move now, all of one month. Usually there are none."""
    unsettled = PREFIX + _day_of(now - SETTLED_SECONDS)
    settled = sorted(name for name in item if PREFIX < name < unsettled)
    if len(settled) < MOVE_AT:
        return {}
    oldest = [name for name in settled if month_in(name) == month_in(settled[0])]
    return {name: table.whole_number(item, name) for name in oldest[:_MAX_MOVED]}


def copy(moved: Mapping[str, int]) -> Update:
    """The write that copies counters to their month's item."""
    counts = {name: table.number(count) for name, count in moved.items()}
    return table.build_update({"format": table.number(table.FORMAT), **counts})


def month_in(counter_name: str) -> str:
    """The month that a counter belongs to."""
    return counter_name.removeprefix(PREFIX)[: len("2027-01")]


def lines(own: Item, settled: Item, month: str) -> list[Line]:
    """A month's lines in order, which add up to its count.

    Read the tenant's `own` item first, and the item of `settled` days after it. In the other order,
    a counter that is moved between the two reads would be in neither.
    """
    table.check_format(settled)
    both = {**settled, **own}
    found = [
        _line(name, table.whole_number(both, name))
        for name in sorted(both)
        if name.startswith(f"{PREFIX}{month}-")
    ]
    earlier = counters.searches(own, month) - sum(line.searches for line in found)
    return [line for line in (Line(None, None, earlier), *found) if line.searches]


def _line(name: str, searches: int) -> Line:
    day, payer, operation, price, provider = name.removeprefix(PREFIX).split(":", 4)
    dollars = Decimal(price) if price else None
    plain = cast(OperationName, operation.removesuffix(_UNANSWERED))
    charge = Charge(provider, cast(Payer, payer), plain, dollars, is_answered=plain == operation)
    return Line(day, charge, searches)


def _day_of(now: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(now))
