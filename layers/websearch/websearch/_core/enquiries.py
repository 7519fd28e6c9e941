"""What a tenant may ask about itself: what it can do, and what it has used.

Neither is a search, and a plain search does not load this.
"""

from collections import Counter
from collections.abc import Sequence

from websearch._contract.errors import Disabled
from websearch._contract.request import OPTIONS
from websearch._contract.tenant_info import Capabilities, DailyUsage, MonthlyUsage
from websearch._limits.limiter import Limiter
from websearch._store import counters, days, table
from websearch._store.profiles import Profile
from websearch.providers.interface import PageReader, Provider, traits_of, why_unable


def capabilities_of(profile: Profile, providers: Sequence[Provider]) -> Capabilities:
    """What a tenant with this profile can do through these providers."""
    restrictions = profile.restrictions
    usable = [
        traits for traits in map(traits_of, providers) if not why_unable(traits, restrictions)
    ]
    kinds = tuple(
        kind for kind in restrictions.kinds if any(kind in traits.kinds for traits in usable)
    )
    options = {option for traits in usable for option in traits.options}
    if "web" not in kinds or "news" not in restrictions.kinds:
        options.discard("with_news")
    if not any("strict" in traits.safesearch_levels for traits in usable):
        options.discard("safesearch")
    can_read = any(isinstance(provider, PageReader) for provider in providers)
    return Capabilities(
        kinds=kinds,
        options=tuple(option for option in OPTIONS if option in options),
        safesearch=restrictions.safesearch,
        reading=bool(profile.reading) and restrictions.allow_reading and can_read,
    )


def usage_of(limiter: Limiter, tenant: str, profile: Profile, month: str) -> MonthlyUsage:
    """The tenant's searches by day and provider, whoever paid for them and at whatever price."""
    own = limiter.read(table.item_key(tenant))
    if counters.state(own) == "removed":
        raise Disabled("The tenant has been removed.", cause="limits: removed")
    settled = limiter.read(days.item_key(tenant, month))
    by_day = Counter[tuple[str | None, str | None]]()
    for line in days.lines(own, settled, month):
        by_day[line.day, line.provider] += line.searches

    searches = counters.searches(own, month)
    budget = counters.limits(own, limiter.tenant(tenant, profile.limits).defaults).monthly_budget
    return MonthlyUsage(
        tenant=tenant,
        month=month,
        searches=searches,
        monthly_budget=budget or None,
        remaining=max(0, budget - searches) if budget else None,
        days=[
            DailyUsage(day=day, provider=provider, searches=by_day[day, provider])
            for day, provider in sorted(by_day, key=lambda key: [part or "" for part in key])
        ],
    )
