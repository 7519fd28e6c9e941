"""The operator's own keys, which many tenants share: where each is kept, and whose fault it is.

The key is a secret like a tenant's, under an owner that no tenant can be named. Its limits and its
counts are in the item `shared#<provider>`, which `counters` reads as it does a tenant's own. That
item has only `rate_per_second`, `monthly_budget`, and a count for each month. It must exist, so
that no shared key is ever used before the operator has chosen its limits.
"""

from websearch._contract.errors import (
    AccountBlocked,
    Busy,
    Disabled,
    MissingSecret,
    NotInSubscription,
    ProviderAuth,
    QuotaExceeded,
    RateLimited,
    SearchError,
)
from websearch._store import table
from websearch._store.table import Item

OWNER = "_shared"
KEY_PREFIX = "shared#"
LIMITS = ("rate_per_second", "monthly_budget")


def item_key(provider: str) -> Item:
    """The key of the item that holds a shared key's limits and counts."""
    return table.item_key(KEY_PREFIX + provider)


def provider_of(item: Item) -> str | None:
    """The provider whose shared key an item counts, or `None` for any other item of the table."""
    return table.name_after(KEY_PREFIX, item)


def as_the_operators(error: SearchError) -> SearchError:
    """The failure of a shared key, in words for a tenant, who has nothing to mend."""
    ours = _reworded(error)
    if not ours:
        return error
    ours.blame = "service"
    ours.cause = f"shared key: {error.cause or type(error).__name__}"
    return ours


def _reworded(error: SearchError) -> SearchError | None:
    match error:
        case MissingSecret() | Disabled():
            return MissingSecret("The platform's own key is not set up. Tell the operator.")
        case ProviderAuth():
            return ProviderAuth("The provider refused the platform's own key. Tell the operator.")
        case AccountBlocked():
            return AccountBlocked(
                "The provider has blocked the platform's account. Tell the operator."
            )
        case NotInSubscription():
            return NotInSubscription(
                "The platform's subscription with the provider lacks an option of this request, "
                "such as passages, a domain filter or safesearch. Tell the operator.",
                cause=error.cause,
                field=error.field,
            )
        case QuotaExceeded():
            return QuotaExceeded("The platform's own allowance is used up. Tell the operator.")
        case RateLimited() | Busy():
            return RateLimited.wait(error.retry_after or 1, "The platform's search is busy.")
    return None
