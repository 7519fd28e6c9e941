"""Reads a tenant's own view of a month. No search uses this, so it is imported on first use."""

from collections import Counter

from websearch._contract.usage import DailyUsage, MonthlyUsage
from websearch._tenants import counters, days, table
from websearch._tenants.limiter import Limiter
from websearch._tenants.profiles import Profile


def read(limiter: Limiter, tenant: str, profile: Profile, month: str) -> MonthlyUsage:
    """The tenant's searches by day and provider, whoever paid for them and at whatever price."""
    own = limiter.read(table.item_key(tenant))
    settled = limiter.read(days.item_key(tenant, month))
    by_day = Counter[tuple[str | None, str | None]]()
    for line in days.lines(own, settled, month):
        by_day[line.day, line.charge.provider if line.charge else None] += line.searches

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
