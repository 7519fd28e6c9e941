"""Counts as the functions store them, for tests that read a bill without running its searches."""

import calendar
import random
from collections import Counter


def item(pk, **attributes):
    """An item of numbers and strings."""
    typed = {
        name: {"S": value} if isinstance(value, str) else {"N": str(value)}
        for name, value in ({"format": 1} | attributes).items()
    }
    return {"pk": {"S": pk}} | typed


def counted(tenant, settled=None, recent=None, earlier=0, month="2026-12", **attributes):
    """A tenant's items. A counter is named from its day on, as in `05:tenant:search:5:brave`."""
    settled, recent = settled or {}, recent or {}

    def named(counters):
        return {f"day:{month}-{name}": count for name, count in counters.items()}

    total = {f"month:{month}": earlier + sum((settled | recent).values())}
    own = item(tenant, **total, **named(recent), **attributes)
    return [own, item(f"days#{tenant}#{month}", **named(settled))] if settled else [own]


def users(tenant, counts, month="2026-12"):
    """The items of the records table that hold some users' counts."""
    return [
        item(f"users#{tenant}#{month}", sk=user, **{f"month:{month}": count})
        for user, count in counts.items()
    ]


def store(dynamodb, items, table="limits"):
    for first in range(0, len(items), 25):
        puts = [{"PutRequest": {"Item": each}} for each in items[first : first + 25]]
        dynamodb.batch_write_item(RequestItems={table: puts})


def made_up_month(month="2026-12"):
    """The items of a small platform in one month, with two plans and two shared keys."""
    _, length = calendar.monthrange(*map(int, month.split("-")))
    brave, tavily = "operator:search:5:brave", "operator:search:8:tavily"
    tenants = {
        "acme": ("team", {brave: 520, tavily: 150}),
        "bluefin": ("free", {brave: 48}),
        "copperleaf": (None, {"tenant:search:7:exa": 610, "tenant:read:1:exa": 90}),
        "driftwood": ("team", {tavily: 330}),
        "elmstead": (None, {"tenant:search:5:brave": 410}),
        "foxglove": ("free", {brave: 12}),
    }
    budgets = {"free": 1000, "team": 20_000}
    chance, on_shared_keys = random.Random(1), Counter()
    items = [item(f"plan#{name}", format=2, monthly_budget=n) for name, n in budgets.items()]
    for tenant, (plan, daily) in tenants.items():
        counters, left = {}, budgets.get(plan, 10**6)
        for day in range(1, length + 1):
            for charge, usual in daily.items():
                is_weekend = day % 7 in (5, 6)
                count = min(left, int(usual * chance.uniform(0.8, 1.2) / (3 if is_weekend else 1)))
                counters[f"{day:02}:{charge}"], left = count, left - count
                if charge.startswith("operator"):
                    on_shared_keys[charge.rpartition(":")[2]] += count
        charge = next(iter(daily))
        counters[f"09:{charge.replace('search', 'search-unanswered')}"] = daily[charge] // 50
        counters[f"09:{charge}"] -= daily[charge] // 50
        customer_id = f"C-{sum(tenant.encode()):05}"
        items += counted(tenant, counters, month=month, customer_id=customer_id)
        if plan:
            items.append(item(f"restrictions#{tenant}", format=2, plan=plan))
    for provider, budget in {"brave": 40_000, "tavily": 15_000}.items():
        count = {f"month:{month}": on_shared_keys[provider]}
        items.append(item(f"shared#{provider}", monthly_budget=budget, **count))
    return items
