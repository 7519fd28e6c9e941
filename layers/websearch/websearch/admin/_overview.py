"""Gathers what the usage page shows: a month's totals, and each budget beside its use."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from websearch._limits import thresholds
from websearch._store import counters, days, shared
from websearch._store.table import Item
from websearch.admin import _bill, _items
from websearch.admin._aws import Table
from websearch.admin._bill import Ledger, Total
from websearch.admin._standings import Standings
from websearch.admin._types import Status


@dataclass
class Spending:
    """Some searches, and the part of them that was on shared keys."""

    total: Total = field(default_factory=Total)
    shared: Total = field(default_factory=Total)

    def add(self, line: days.Line) -> None:
        """Count one more line."""
        self.total.add(line)
        if line.payer == "operator":
            self.shared.add(line)


@dataclass(frozen=True)
class Allowance:
    """A tenant's or a shared key's searches in the month, and the budget that it has now."""

    name: str
    state: counters.State
    searches: int
    budget: int | Literal["off", "unreadable"]
    plan: str | None = None

    @property
    def share(self) -> float | None:
        """How much of the budget is used, where 1 is all of it."""
        return self.searches / self.budget if isinstance(self.budget, int) else None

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

    def add(self, ledger: Ledger, status: Status) -> None:
        """Count one more tenant."""
        spending = Spending()
        for line in ledger.lines:
            for each in (spending, self.whole, self.by_provider[line.provider]):
                each.add(line)
            if line.day and line.charge:
                self.by_day[line.day].add(line)
                self.by_day_and_provider[line.day, line.charge.provider].add(line)
        budget = "off" if status.state == "removed" else status.limits["monthly_budget"]
        tenant = Allowance(status.tenant, status.state, ledger.usage.searches, budget, status.plan)
        self.tenants.append((tenant, spending))


def of_tenant(ledger: Ledger, status: Status) -> Overview:
    """One tenant's month. It leaves out the shared keys, which count other tenants too."""
    overview = Overview(ledger.usage.month)
    overview.add(ledger, status)
    return overview


def of_all(store: Table, standings: Standings, month: str) -> Overview:
    """Every tenant's month and every shared key's."""
    # Only what bears on a budget is read here, since a profile can be large.
    attributes = ("plan", "monthly_budget", counters.MONTH_PREFIX + month)
    settings = list(store.scan(*attributes, *counters.STATE_ATTRIBUTES, without=days.KEY_PREFIX))
    status_of = standings.status_among(settings)

    overview = Overview(month)
    for ledger in _bill.of_tenants(store, store.scan(without="#"), month):
        overview.add(ledger, status_of(ledger.usage.tenant, ledger.item))
    for item in settings:
        if provider := shared.provider_of(item):
            key = _shared_key(provider, item, month)
            if key.searches or key.state != "removed":
                overview.shared_keys.append(key)
    return overview


def _shared_key(provider: str, item: Item, month: str) -> Allowance:
    usage = _items.usage(provider, item, month)
    budget = _items.shared_key(provider, item).limits["monthly_budget"]
    return Allowance(provider, usage.state, usage.searches, budget)
