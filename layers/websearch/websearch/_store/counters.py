"""A tenant's own item: its switch, its limits and its counts. Nothing here calls AWS.

| Attribute                  | Holds                                                       |
|----------------------------|-------------------------------------------------------------|
| `pk`                       | the tenant                                                  |
| `format`                   | 1                                                           |
| `disabled`                 | anything, while the tenant is switched off                  |
| `removed`                  | anything, beside `disabled`, once the tenant is removed     |
| each field of `Limits`     | the tenant's own limit, in place of the default             |
| `customer_id`              | its id in the operator's billing system. Searches ignore it |
| `minute:2027-01-15T08:00`  | that minute's count of searches                             |
| `month:2027-01`            | that month's count, which is the bill and is never deleted  |
| `day:…`                    | a recent day's count, as `days` explains                    |
| `warned:…`                 | a warning of the budget's end, as `thresholds` explains     |
| `leases`                   | `<expiry>/<random>` for each search in flight               |
| `next_turn_ms`             | when the next paced search may be sent                      |

Counters are named for their window, so none is ever reset, and instances whose clocks differ cannot
undo each other's counts. The table's other items have a "#" in their key, which no tenant has.
"""

import os
import time
from typing import Literal

from websearch._contract.names import NAME
from websearch._settings import Limits
from websearch._store.table import Item, check_format, name_of, number, whole_number

MINUTE_PREFIX = "minute:"
MONTH_PREFIX = "month:"

State = Literal["enabled", "disabled", "removed"]
STATE_ATTRIBUTES = ("format", "disabled", "removed")

# The functions of every release refuse a tenant that is `disabled`, and none reads `removed`.
# Releases up to 0.3.0 deleted a removed tenant's settings, and marked it with 1.
REMOVED_WITH_SETTINGS = number(2)


def owner(item: Item) -> str | None:
    """The tenant whose own item this is, or `None` for any other item of the table."""
    name = name_of(item)
    return name if NAME.fullmatch(name) else None


def state(item: Item) -> State:
    """Whether the tenant is enabled, disabled or removed.

    Release 0.1.0 enabled a tenant without clearing `removed`, so it counts only with `disabled`.
    """
    if "disabled" not in item:
        return "enabled"
    return "removed" if "removed" in item else "disabled"


def limits(item: Item, defaults: Limits) -> Limits:
    """The limits in force: the item's own where it has them, and otherwise the defaults."""
    own = {name: whole_number(item, name) for name in Limits._fields if name in item}
    return defaults._replace(**own)


def this_minute(item: Item, now: float) -> int:
    """How many searches were sent in the current minute."""
    return whole_number(item, minute_counter(now))


def in_the_last_minute(item: Item, now: float) -> float:
    """About how many searches were sent in the last 60 seconds, or are waiting to be."""
    part_of_the_minute_before = 1 - now % 60 / 60
    return this_minute(item, now) + part_of_the_minute_before * this_minute(item, now - 60)


def next_turn_ms(item: Item) -> int:
    """When the next paced search may be sent."""
    return whole_number(item, "next_turn_ms")


def searches(item: Item, month: str) -> int:
    """A month's count. It does not depend on the limits being readable."""
    check_format(item)
    return whole_number(item, MONTH_PREFIX + month)


def months(item: Item) -> list[str]:
    """The months that have a count, in order."""
    check_format(item)
    return sorted(name.removeprefix(MONTH_PREFIX) for name in item if name.startswith(MONTH_PREFIX))


def current_counters(now: float) -> tuple[str, ...]:
    """The names of the attributes that say where a tenant stands now."""
    return month_counter(now), minute_counter(now), "leases", "next_turn_ms"


def minute_counter(now: float) -> str:
    """The name of the attribute that counts this minute."""
    return MINUTE_PREFIX + time.strftime("%Y-%m-%dT%H:%M", time.gmtime(now))


def month_of(now: float) -> str:
    """The calendar month in UTC, such as `2027-01`."""
    return time.strftime("%Y-%m", time.gmtime(now))


def month_counter(now: float) -> str:
    """The name of the attribute that counts this month."""
    return MONTH_PREFIX + month_of(now)


def new_lease(expiry: float) -> str:
    """A lease that no other search has, and that lapses at this time."""
    return f"{expiry:.1f}/{os.urandom(6).hex()}"


def leases(item: Item) -> list[str]:
    """Every lease in the item, expired or not."""
    return list(item.get("leases", {}).get("SS", ()))


def expired_leases(item: Item, now: float) -> list[str]:
    """The leases of searches that can no longer be running."""
    return [lease for lease in leases(item) if float(lease.partition("/")[0]) <= now]


def in_flight(item: Item, now: float) -> int:
    """How many searches hold a lease that has not expired."""
    return len(leases(item)) - len(expired_leases(item, now))


def old_minutes(item: Item, now: float) -> list[str]:
    """The minute counters that are of no more use. The last one stays, for clocks that are slow."""
    last_minute = minute_counter(now - 60)
    return [name for name in item if name.startswith(MINUTE_PREFIX) and name < last_minute]
