"""Turns an item that holds counts into the values that `Admin` returns. Nothing here calls AWS."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Literal

from websearch._limits import limiter
from websearch._settings import Limits
from websearch._store import counters, shared, table
from websearch._store.table import Item
from websearch.admin._aws import later_format
from websearch.admin._types import AdminError, SharedKey, Status, Usage


def usage(tenant: str, item: Item, month: str) -> Usage:
    """The tenant's line of a month's bill. It does not depend on the limits being readable."""
    with readable(item):
        return Usage(tenant, month, counters.searches(item, month), counters.state(item))


def status(
    tenant: str,
    item: Item,
    plan: str | None,
    plan_limits: Mapping[str, int | None],
    defaults: Limits,
    now: float,
) -> Status:
    """Where the tenant stands now. A limit of its plan is `None` if it cannot be read."""
    month = counters.month_of(now)
    with readable(item):
        standing = limiter.standing(item, now)
    inherited: dict[str, int | None] = {**defaults._asdict(), **plan_limits}
    return Status(
        **vars(usage(tenant, item, month)),
        limits={name: _limit(item, name, default) for name, default in inherited.items()},
        own_limits=frozenset(name for name in Limits._fields if name in item),
        this_minute=standing.this_minute,
        in_flight=standing.in_flight,
        plan=plan,
        plan_limits=frozenset(name for name in plan_limits if name not in item),
    )


def shared_key(provider: str, item: Item) -> SharedKey:
    """A shared key's limits, and its use in the current month."""
    month = counters.month_of(time.time())
    with readable(item):
        searches = counters.searches(item, month)
    limits = {name: _limit(item, name, 0) for name in shared.LIMITS}
    return SharedKey(provider, month, searches, limits)


def _limit(item: Item, name: str, default: int | None) -> int | Literal["off", "unreadable"]:
    try:
        value = table.whole_number(item, name) if name in item else default
    except table.UnreadableItem:
        value = None
    return "unreadable" if value is None else value or "off"


@contextmanager
def readable(item: Item) -> Iterator[None]:
    """Tell the operator what to do about an item that cannot be read."""
    try:
        yield
    except table.UnknownFormat:
        raise later_format(item) from None
    except table.UnreadableItem as error:
        raise AdminError(f"{error.message.partition('. ')[0]}. Correct it in the table.") from None
