"""Turns a tenant's item into the values that `Admin` returns, and back. Nothing here calls AWS."""

from collections.abc import Mapping
from typing import Literal

from websearch._contract.names import NAME
from websearch._settings import Limits
from websearch._tenants import table
from websearch._tenants.table import Item
from websearch.admin._records import Changes, later_format
from websearch.admin._types import AdminError, State, Status, Usage

STATE_ATTRIBUTES = ("format", "disabled", "removed")

# The functions of every release refuse a tenant that is `disabled`, and none reads `removed`.
# Release 0.1.0 enables a tenant without clearing `removed`, so that counts only beside `disabled`.
IS_REMOVED = "attribute_exists(disabled) AND attribute_exists(removed)"
IS_NOT_REMOVED = "attribute_not_exists(disabled) OR attribute_not_exists(removed)"
ENABLE: Changes = {"disabled": None, "removed": None}
DISABLE: Changes = {"disabled": table.number(1), "removed": None}
REMOVE: Changes = {"disabled": table.number(1), "removed": table.number(1)}


def owner(item: Item) -> str | None:
    """The tenant whose own item this is, or `None` for any other item of the table."""
    name: str = item["pk"]["S"]
    return name if NAME.fullmatch(name) else None


def state(item: Item) -> State:
    """Whether the tenant is enabled, disabled or removed."""
    if "disabled" not in item:
        return "enabled"
    return "removed" if "removed" in item else "disabled"


def limit_changes(limits: Mapping[str, int | None]) -> Changes:
    """The changes that store these limits. `None` goes back to the stack's default."""
    return {name: None if value is None else table.number(value) for name, value in limits.items()}


def usage(tenant: str, item: Item, month: str) -> Usage:
    """The tenant's line of a month's bill. It does not depend on the limits being readable."""
    # An item without a format was made by hand. It is read, and the next change gives it one.
    if "format" in item and item["format"] != table.number(table.FORMAT):
        raise later_format(item)
    return Usage(tenant, month, _count(item, table.MONTH_PREFIX + month), state(item))


def status(tenant: str, item: Item, defaults: Limits, now: float) -> Status:
    """Where the tenant stands now."""
    month = table.month_of(now)
    return Status(
        **vars(usage(tenant, item, month)),
        limits={name: _limit(item, name, default) for name, default in defaults._asdict().items()},
        own_limits=frozenset(name for name in Limits._fields if name in item),
        this_minute=_count(item, table.minute_counter(now)),
        in_flight=table.in_flight(item, now),
    )


def _limit(item: Item, name: str, default: int) -> int | Literal["off", "unreadable"]:
    try:
        return (table.whole_number(item, name) if name in item else default) or "off"
    except table.UnreadableItem:
        return "unreadable"


def _count(item: Item, name: str) -> int:
    try:
        return table.whole_number(item, name)
    except table.UnreadableItem:
        raise AdminError(
            f"The count {name} of the tenant {item['pk']['S']} is not a whole number. "
            "Correct it in the table."
        ) from None
