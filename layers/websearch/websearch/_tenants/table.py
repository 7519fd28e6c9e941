"""The format of a tenant's item in the limits table, and how to read one. Nothing here calls AWS.

| Attribute                  | Holds                                                       |
|----------------------------|-------------------------------------------------------------|
| `pk`                       | the tenant                                                  |
| `format`                   | 1                                                           |
| `disabled`                 | anything, while the tenant is switched off                  |
| `removed`                  | anything, beside `disabled`, once the tenant is removed     |
| each field of `Limits`     | the tenant's own limit, in place of the default             |
| `minute:2027-01-15T08:00`  | that minute's count of searches                             |
| `month:2027-01`            | that month's count, which is the bill and is never deleted  |
| `leases`                   | `<expiry>/<random>` for each search in flight               |
| `next_turn_ms`             | when the next paced search may be sent                      |

Counters are named for their window, so none is ever reset, and instances whose clocks differ cannot
undo each other's counts. The table's other items have a "#" in their key, which no tenant has.
"""

import os
import time
from collections.abc import Mapping
from typing import Any

from websearch._aws import calls
from websearch._contract.errors import InternalError
from websearch._settings import Limits
from websearch._tenants.quota import Standing

FORMAT = 1
MINUTE_PREFIX = "minute:"
MONTH_PREFIX = "month:"
STORE = "limits table"  # the table's name in messages and in the log

Item = Mapping[str, Mapping[str, Any]]
Update = dict[str, Any]  # the arguments of one UpdateItem, without the table and the key


class UnreadableItem(InternalError):
    """An item holds something that this release cannot read. Only the operator can mend it."""

    retryable = False


def item_key(tenant: str) -> Item:
    """The key of a tenant's item."""
    return {"pk": {"S": tenant}}


def number(value: int) -> dict[str, Any]:
    """A number as DynamoDB's API spells it."""
    return {"N": str(value)}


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


def check_format(item: Item) -> None:
    """Raise `UnreadableItem` if a later release wrote this item in a format of its own."""
    if item and item.get("format") != number(FORMAT):
        raise UnreadableItem(
            "The tenant's limits are stored in a format that this release does not know.",
            cause=f"{STORE}: UnknownFormat",
        )


def whole_number(item: Item, name: str) -> int:
    """A count or a limit, which is 0 if absent. Anything else raises `UnreadableItem`."""
    text = item[name].get("N", "") if name in item else "0"
    if not text.isdigit():
        raise UnreadableItem(
            f"The stored {name} of the tenant {item['pk']['S']} is not a whole number. "
            "Ask the operator to set it again.",
            cause=f"{STORE}: {name} is not a whole number",
        )
    return int(text)


def limits(item: Item, defaults: Limits) -> Limits:
    """The limits in force: the tenant's own where it has them, and otherwise the defaults."""
    own = {name: whole_number(item, name) for name in Limits._fields if name in item}
    return defaults._replace(**own)


def usage(item: Item, now: float) -> Standing:
    """Where the tenant stands now."""
    check_format(item)
    return Standing(
        disabled="disabled" in item,
        this_minute=whole_number(item, minute_counter(now)),
        this_month=whole_number(item, month_counter(now)),
        in_flight=in_flight(item, now),
        next_turn=whole_number(item, "next_turn_ms") / 1000,
    )


def read_item(client: Any, table_name: str, key: Item) -> Item:
    """An item, which is empty if there is none.

    The read is consistent, so that a revoked token or a new restriction is never missed.
    """
    reply = calls.with_one_retry(
        lambda: client.get_item(TableName=table_name, Key=key, ConsistentRead=True)
    )
    return dict(reply.get("Item", {}))
