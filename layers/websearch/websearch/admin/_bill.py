"""A month's bill, for one tenant or for all: reading its counters, and adding them up into rows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from typing import NamedTuple

from websearch._contract.attempt import Payer
from websearch._store import counters, days, table
from websearch._store.table import Item
from websearch.admin._aws import BATCH_SIZE, Table, readable
from websearch.admin._types import Usage

_CENT = Decimal("0.01")


@dataclass(frozen=True)
class UsageByMonth(Usage):
    """A tenant's total for a month.

    Attributes:
        cost: The estimate in dollars. It is `None` if any of the searches has no known price.
        reads: How many of the searches were reads of a page.
    """

    cost: Decimal | None
    reads: int


@dataclass(frozen=True)
class UsageByDay:
    """A tenant's searches on one day (UTC), through one provider and with one payer.

    What was counted before release 0.3.0 is one row with no day, provider or cost.

    Attributes:
        tenant: The tenant's name.
        day: The day, such as `2026-12-31`.
        provider: The provider that may have billed them.
        payer: `tenant` for the tenant's own key, and `operator` for a shared one.
        searches: How many were counted.
        cost: The estimate in dollars. It is `None` if any of the searches has no known price.
        reads: How many of the searches were reads of a page.
    """

    tenant: str
    day: str | None
    provider: str | None
    payer: Payer
    searches: int
    cost: Decimal | None
    reads: int


@dataclass(frozen=True)
class UsageByProvider:
    """Like `UsageByDay`, for the whole month.

    Attributes:
        tenant: The tenant's name.
        month: The calendar month in UTC, such as `2026-12`.
        provider: The provider that may have billed them.
        payer: `tenant` for the tenant's own key, and `operator` for a shared one.
        searches: How many were counted.
        cost: The estimate in dollars. It is `None` if any of the searches has no known price.
        reads: How many of the searches were reads of a page.
    """

    tenant: str
    month: str
    provider: str | None
    payer: Payer
    searches: int
    cost: Decimal | None
    reads: int


Row = UsageByMonth | UsageByDay | UsageByProvider


@dataclass
class Total:
    """Some lines, added up. `known_cost` leaves out the searches that are `unpriced`."""

    searches: int = 0
    reads: int = 0
    known_cost: Decimal = Decimal(0)
    unpriced: int = 0

    def add(self, line: days.Line) -> None:
        """Count one more line."""
        self.searches += line.searches
        if line.charge and line.charge.operation == "read":
            self.reads += line.searches
        if (cost := line.cost) is None:
            self.unpriced += line.searches
        else:
            self.known_cost += cost

    @property
    def cost(self) -> Decimal | None:
        """The whole cost, if it is known. It is never rounded, so that rows add up exactly."""
        if self.unpriced:
            return None
        in_cents = self.known_cost.quantize(_CENT)
        return in_cents if in_cents == self.known_cost else self.known_cost.normalize()


class Ledger(NamedTuple):
    """One tenant's month: its own item, the month's count, and the lines that add up to that."""

    item: Item
    usage: Usage
    lines: list[days.Line]


def of_tenant(store: Table, tenant: str, item: Item, month: str) -> Ledger:
    """The month of a tenant whose own item has just been read."""
    ledger = _ledger(tenant, item, {}, month)
    if _is_complete(ledger):
        return ledger
    return _ledger(tenant, item, store.get(days.item_key(tenant, month)), month)


def of_tenants(store: Table, month: str) -> Iterator[Ledger]:
    """The month of every tenant. One batch is in memory at a time."""
    items = store.scan(without="#")
    ledgers = (_ledger(name, item, {}, month) for item in items if (name := counters.owner(item)))
    while batch := list(islice(ledgers, BATCH_SIZE)):
        keys = [days.item_key(ledger.usage.tenant, month) for ledger in batch]
        found = store.get_many(
            [key for key, ledger in zip(keys, batch, strict=True) if not _is_complete(ledger)]
        )
        for key, ledger in zip(keys, batch, strict=True):
            settled = found.get(table.name_of(key))
            yield _ledger(ledger.usage.tenant, ledger.item, settled, month) if settled else ledger


def _ledger(tenant: str, item: Item, settled: Item, month: str) -> Ledger:
    with readable(item):  # It does not depend on the limits being readable.
        usage = Usage(tenant, month, counters.searches(item, month), counters.state(item))
    with readable(settled or item):
        return Ledger(item, usage, days.lines(item, settled, month))


def _is_complete(ledger: Ledger) -> bool:
    """Whether every search has its day already, so that no settled days need be read."""
    return all(line.day for line in ledger.lines)


def by_month(ledger: Ledger) -> list[UsageByMonth]:
    """The one row of a tenant's total."""
    total = Total()
    for line in ledger.lines:
        total.add(line)
    return [UsageByMonth(**vars(ledger.usage), cost=total.cost, reads=total.reads)]


def by_day(ledger: Ledger) -> list[UsageByDay]:
    """A tenant's rows for each day, provider and payer."""
    return [
        UsageByDay(ledger.usage.tenant, *group, total.searches, total.cost, total.reads)
        for group, total in _grouped(ledger.lines, lambda line: line.day)
    ]


def by_provider(ledger: Ledger) -> list[UsageByProvider]:
    """A tenant's rows for each provider and payer."""
    tenant, month = ledger.usage.tenant, ledger.usage.month
    return [
        UsageByProvider(tenant, month, provider, payer, total.searches, total.cost, total.reads)
        for (_, provider, payer), total in _grouped(ledger.lines, lambda _: None)
    ]


ROWS: Mapping[str | None, Callable[[Ledger], Iterable[Row]]] = {
    None: by_month,
    "day": by_day,
    "provider": by_provider,
}

_Group = tuple[str | None, str | None, Payer]  # a day, a provider and a payer


def _grouped(
    lines: Iterable[days.Line], day_of: Callable[[days.Line], str | None]
) -> list[tuple[_Group, Total]]:
    totals = defaultdict[_Group, Total](Total)
    for line in lines:
        totals[day_of(line), line.provider, line.payer].add(line)
    return sorted(totals.items(), key=lambda entry: [part or "" for part in entry[0]])
