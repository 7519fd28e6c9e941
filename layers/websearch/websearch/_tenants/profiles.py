"""Tenants' restrictions: how the limits table stores them, and how a search reads them.

They have an item of their own. DynamoDB charges each write by the size of the whole item, so on the
item that holds the counters, every KB of domains would cost every search.
"""

import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from websearch._background import finished, in_background
from websearch._contract.restrictions import KINDS, LEVELS, UNRESTRICTED, Restrictions
from websearch._tenants import table
from websearch._tenants.cache import Cache
from websearch._tenants.table import Item, read_item

KEY_PREFIX = "restrictions#"
CACHE_SECONDS = 60

_LISTS = ("include_domains", "exclude_domains", "kinds")


def item_key(tenant: str) -> Item:
    """The key of the item that holds a tenant's restrictions."""
    return table.item_key(KEY_PREFIX + tenant)


def to_item(tenant: str, restrictions: Restrictions) -> Item:
    """The whole item that stores these restrictions. What restricts nothing is left out."""
    item = {**item_key(tenant), "format": table.number(table.FORMAT)}
    if restrictions.safesearch != UNRESTRICTED.safesearch:
        item["safesearch"] = {"S": restrictions.safesearch}
    for name in _LISTS:
        if getattr(restrictions, name) != getattr(UNRESTRICTED, name):
            item[name] = {"SS": list(getattr(restrictions, name))}
    return item


def from_item(item: Item) -> Restrictions:
    """Read stored restrictions. One that cannot be read raises, so that it never lapses unseen."""
    if not item:
        return UNRESTRICTED
    table.check_format(item)

    level = item.get("safesearch", {"S": UNRESTRICTED.safesearch}).get("S")
    lists = {name: item[name].get("SS") for name in _LISTS if name in item}
    if level not in LEVELS or not all(lists.values()):
        raise table.UnreadableItem(
            "The tenant's stored restrictions cannot be read. Ask the operator to set them again.",
            cause=f"{table.STORE}: unreadable restrictions",
        )
    return Restrictions(
        safesearch=level,
        include_domains=tuple(sorted(lists.get("include_domains") or ())),
        exclude_domains=tuple(sorted(lists.get("exclude_domains") or ())),
        kinds=tuple(kind for kind in KINDS if kind in (lists.get("kinds") or KINDS)),
    )


class RestrictionStore:
    """Reads each tenant's restrictions at most once a minute."""

    def __init__(
        self, client: Any, table_name: str, wall_clock: Callable[[], float] = time.time
    ) -> None:
        self._client = client
        self._table_name = table_name
        self._cache = Cache[Restrictions](CACHE_SECONDS, wall_clock)

    def start_reading(self, tenant: str) -> Future[Restrictions]:
        """Start to read a tenant's restrictions, so that the read can overlap that of its key."""
        if cached := self._cache.get(tenant):
            return finished(cached)
        return in_background(lambda: self._read_and_cache(tenant))

    def _read_and_cache(self, tenant: str) -> Restrictions:
        read_at = self._cache.now()
        restrictions = from_item(read_item(self._client, self._table_name, item_key(tenant)))
        self._cache.put(tenant, restrictions, read_at)
        return restrictions
