"""The operator's own keys, which many tenants share, and where each is kept.

The key is a secret like a tenant's, under an owner that no tenant can be named. Its limits and its
counts are in the item `shared#<provider>`, which `counters` reads as it does a tenant's own. That
item has only `rate_per_second`, `monthly_budget`, and a count for each month. It must exist, so
that no shared key is ever used before the operator has chosen its limits.
"""

from websearch._store import table
from websearch._store.table import Item

OWNER = "_shared"
KEY_PREFIX = "shared#"
CAUSE_PREFIX = "shared key: "  # in the log, before the cause of a failure of the key itself
LIMITS = ("rate_per_second", "monthly_budget")


def item_key(provider: str) -> Item:
    """The key of the item that holds a shared key's limits and counts."""
    return table.item_key(KEY_PREFIX + provider)


def provider_of(item: Item) -> str | None:
    """The provider whose shared key an item counts, or `None` for any other item of the table."""
    return table.name_after(KEY_PREFIX, item)
