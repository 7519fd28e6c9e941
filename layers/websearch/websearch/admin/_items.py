"""Turns a tenant's item into the values that `Admin` returns. Nothing here calls AWS."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from websearch._settings import Limits
from websearch._tenants import counters, table
from websearch._tenants.table import Item
from websearch.admin._records import later_format
from websearch.admin._types import AdminError, Status, Usage


def usage(tenant: str, item: Item, month: str) -> Usage:
    """The tenant's line of a month's bill. It does not depend on the limits being readable."""
    with readable(item):
        return Usage(tenant, month, counters.searches(item, month), counters.state(item))


def status(tenant: str, item: Item, defaults: Limits, now: float) -> Status:
    """Where the tenant stands now."""
    month = counters.month_of(now)
    with readable(item):
        standing = counters.standing(item, now)
    return Status(
        **vars(usage(tenant, item, month)),
        limits={name: _limit(item, name, default) for name, default in defaults._asdict().items()},
        own_limits=frozenset(name for name in Limits._fields if name in item),
        this_minute=standing.this_minute,
        in_flight=standing.in_flight,
    )


def _limit(item: Item, name: str, default: int) -> int | Literal["off", "unreadable"]:
    try:
        return (table.whole_number(item, name) if name in item else default) or "off"
    except table.UnreadableItem:
        return "unreadable"


@contextmanager
def readable(item: Item) -> Iterator[None]:
    """Tell the operator what to do about an item that cannot be read."""
    try:
        yield
    except table.UnknownFormat:
        raise later_format(item) from None
    except table.UnreadableItem as error:
        raise AdminError(f"{error.message.partition('. ')[0]}. Correct it in the table.") from None
