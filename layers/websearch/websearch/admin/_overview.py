"""Gathers what the usage page shows: a month's totals, and each budget beside its use."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from websearch._settings import Limits
from websearch._tenants import counters, days, profiles, shared, table, thresholds
from websearch._tenants.table import Item
from websearch.admin import _bill, _items
from websearch.admin._bill import Ledger, Total
from websearch.admin._records import Table

Budget = int | Literal["unreadable"]  # 0 is no budget.
Get = Callable[[Item], Item]  # from a key to its item, which is empty if there is none


@dataclass
class Spending:
    """Some searches, and the part of them that was on shared keys."""

    total: Total = field(default_factory=Total)
    shared: Total = field(default_factory=Total)

    def add(self, line: days.Line) -> None:
        """Count one more line."""
        self.total.add(line)
        if _bill.payer_of(line) == "operator":
            self.shared.add(line)


@dataclass(frozen=True)
class Allowance:
    """A tenant's or a shared key's searches in the month, and the budget that it has now."""

    name: str
    state: counters.State
    searches: int
    budget: Budget
    plan: str | None = None

    @property
    def share(self) -> float | None:
        """How much of the budget is used, where 1 is all of it."""
        return self.searches / self.budget if self.budget and self.budget != "unreadable" else None

    @property
    def is_near_its_budget(self) -> bool:
        """Whether it has reached the first warning."""
        return (self.share or 0) >= thresholds.PERCENTS[0] / 100


class Overview:
    """A month, added up in each way that the page shows. A provider of `None` was not recorded."""

    def __init__(self, month: str) -> None:
        self.month = month
        self.whole = Spending()
        self.by_provider = defaultdict[str | None, Spending](Spending)
        self.by_day = defaultdict[str, Total](Total)
        self.by_day_and_provider = defaultdict[tuple[str, str], Total](Total)
        self.tenants: list[tuple[Allowance, Spending]] = []
        self.shared_keys: list[Allowance] = []

    def add(self, ledger: Ledger, get: Get, defaults: Limits) -> None:
        """Count one more tenant."""
        spending = Spending()
        for line in ledger.lines:
            for each in (spending, self.whole, self.by_provider[_bill.provider_of(line)]):
                each.add(line)
            if line.day and line.charge:
                self.by_day[line.day].add(line)
                self.by_day_and_provider[line.day, line.charge.provider].add(line)
        self.tenants.append((_tenant(ledger, get, defaults), spending))


def of_tenant(store: Table, ledger: Ledger, defaults: Limits) -> Overview:
    """One tenant's month. It leaves out the shared keys, which count other tenants too."""
    overview = Overview(ledger.usage.month)
    overview.add(ledger, store.get, defaults)
    return overview


def of_all(store: Table, month: str, defaults: Limits) -> Overview:
    """Every tenant's month and every shared key's."""
    overview = Overview(month)
    others: dict[str, Item] = {}
    # Only what decides a budget is read of the other items, since a profile can be large.
    for item in store.scan(
        "plan", "monthly_budget", counters.MONTH_PREFIX + month, *counters.STATE_ATTRIBUTES
    ):
        name = item["pk"]["S"]
        if name.startswith(shared.KEY_PREFIX):
            overview.shared_keys.append(_shared_key(item, month))
        elif name.startswith((profiles.KEY_PREFIX, profiles.PLAN_PREFIX)):
            others[name] = item
    for ledger in _bill.of_tenants(store, store.scan(without="#"), month):
        overview.add(ledger, lambda key: others.get(key["pk"]["S"], {}), defaults)
    return overview


def _tenant(ledger: Ledger, get: Get, defaults: Limits) -> Allowance:
    """A tenant's own budget beats its plan's, which beats the stack's."""
    usage, plan = ledger.usage, None
    budget: Budget = defaults.monthly_budget
    try:
        if plan := profiles.from_item(get(profiles.item_key(usage.tenant))).plan:
            stored = get(profiles.plan_key(plan))
            budget = _budget(stored, budget) if stored else "unreadable"
    except table.UnreadableItem:
        budget = "unreadable"
    budget = 0 if usage.state == "removed" else _budget(ledger.item, budget)
    return Allowance(usage.tenant, usage.state, usage.searches, budget, plan)


def _shared_key(item: Item, month: str) -> Allowance:
    provider = item["pk"]["S"].removeprefix(shared.KEY_PREFIX)
    usage = _items.usage(provider, item, month)
    return Allowance(provider, usage.state, usage.searches, _budget(item, 0))


def _budget(item: Item, otherwise: Budget) -> Budget:
    """One budget that cannot be read must not keep the whole page from being written."""
    try:
        return table.whole_number(item, "monthly_budget") if "monthly_budget" in item else otherwise
    except table.UnreadableItem:
        return "unreadable"
