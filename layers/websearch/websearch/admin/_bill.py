"""The bill, for one tenant or for all: reading its counters, and adding them up into rows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple

from websearch._contract.attempt import Payer
from websearch._contract.text import plain
from websearch._store import counters, days, profiles, table, users
from websearch._store.table import Item
from websearch.admin import _tenants
from websearch.admin._aws import BATCH_SIZE, Table, readable
from websearch.admin._period import Period
from websearch.admin._stack import Stack
from websearch.admin._types import AdminError, Usage

_CENT = Decimal("0.01")


@dataclass(frozen=True)
class UsageByMonth(Usage):
    """A tenant's total for a month, or for a range of days.

    For a range, `month` has its first and last days, as in `2026-12-15/2027-01-14`.

    Attributes:
        cost: The estimate in dollars. It is `None` if any of the searches has no known price.
        reads: How many of the searches were reads of a page.
        unanswered: How many of them gave their caller no answer, as after a timeout.
        current_plan: The plan that the tenant is on now, if any.
        customer_id: The tenant's id in a billing system, if it was given one.
    """

    cost: Decimal | None
    reads: int
    unanswered: int
    current_plan: str | None
    customer_id: str | None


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
        unanswered: How many of them gave their caller no answer, as after a timeout.
        current_plan: The plan that the tenant is on now, if any.
        customer_id: The tenant's id in a billing system, if it was given one.
    """

    tenant: str
    day: str | None
    provider: str | None
    payer: Payer
    searches: int
    cost: Decimal | None
    reads: int
    unanswered: int
    current_plan: str | None
    customer_id: str | None


@dataclass(frozen=True)
class UsageByProvider:
    """Like `UsageByDay`, for the whole month or range of days.

    Attributes:
        tenant: The tenant's name.
        month: The month or the range, as in `UsageByMonth`.
        provider: The provider that may have billed them.
        payer: `tenant` for the tenant's own key, and `operator` for a shared one.
        searches: How many were counted.
        cost: The estimate in dollars. It is `None` if any of the searches has no known price.
        reads: How many of the searches were reads of a page.
        unanswered: How many of them gave their caller no answer, as after a timeout.
        current_plan: The plan that the tenant is on now, if any.
        customer_id: The tenant's id in a billing system, if it was given one.
    """

    tenant: str
    month: str
    provider: str | None
    payer: Payer
    searches: int
    cost: Decimal | None
    reads: int
    unanswered: int
    current_plan: str | None
    customer_id: str | None


@dataclass(frozen=True)
class UsageByUser:
    """One user's searches in a month.

    Attributes:
        tenant: The tenant's name.
        month: The calendar month in UTC, such as `2026-12`.
        user: The user. It is `None` in the tenant's last row, which holds the rest of its month.
        searches: How many were counted.
    """

    tenant: str
    month: str
    user: str | None
    searches: int


Row = UsageByMonth | UsageByDay | UsageByProvider | UsageByUser


@dataclass
class Total:
    """Some lines, added up. `known_cost` leaves out the searches that are `unpriced`."""

    searches: int = 0
    reads: int = 0
    unanswered: int = 0
    known_cost: Decimal = Decimal(0)
    unpriced: int = 0

    def add(self, line: days.Line) -> None:
        """Count one more line."""
        self.searches += line.searches
        if line.charge and line.charge.operation == "read":
            self.reads += line.searches
        if line.charge and not line.charge.is_answered:
            self.unanswered += line.searches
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
    """One tenant's period: its own item, its plan now, and the lines that add up to its count."""

    tenant: str
    period: Period
    item: Item
    plan: str | None
    lines: list[days.Line]


def of_tenant(store: Table, tenant: str, item: Item, period: Period) -> Ledger:
    """The period of a tenant whose own item has just been read."""
    keys = _days_needed(tenant, item, period)
    settled = {table.name_of(key): store.get(key) for key in keys}
    return _ledger(tenant, item, store.get(profiles.item_key(tenant)), settled, period)


def of_tenants(store: Table, period: Period) -> Iterator[Ledger]:
    """The period of every tenant. One batch is in memory at a time."""
    owned = ((name, item) for item in store.scan(without="#") if (name := counters.owner(item)))
    while batch := dict(islice(owned, BATCH_SIZE)):
        keys = [key for name, item in batch.items() for key in _days_needed(name, item, period)]
        settled = store.get_many(keys)
        plans = store.get_many(list(map(profiles.item_key, batch)), "plan")
        for name, item in batch.items():
            profile = plans.get(profiles.KEY_PREFIX + name, {})
            yield _ledger(name, item, profile, settled, period)


def _months(item: Item, period: Period) -> list[str]:
    with readable(item):  # The bill does not depend on the limits being readable.
        return list(filter(period.touches, counters.months(item)))


def _days_needed(tenant: str, item: Item, period: Period) -> list[Item]:
    """The keys of the settled days of each month whose days are not all in the tenant's item."""
    with readable(item):
        return [
            days.item_key(tenant, month)
            for month in _months(item, period)
            if not all(line.day for line in days.lines(item, {}, month))
        ]


def _ledger(
    tenant: str, item: Item, profile: Item, settled: Mapping[str, Item], period: Period
) -> Ledger:
    lines = []
    for month in _months(item, period):
        moved = settled.get(table.name_of(days.item_key(tenant, month)), {})
        with readable(moved or item):
            of_month = days.lines(item, moved, month)
        for line in of_month:
            if not line.day and not period.covers(month):
                raise _cannot_be_split(tenant, month, line.searches)
            if not line.day or period.first <= line.day <= period.last:
                lines.append(line)
    return Ledger(tenant, period, item, plain(profile.get("plan", {}).get("S", "")) or None, lines)


def _cannot_be_split(tenant: str, month: str, searches: int) -> AdminError:
    """Leaving such searches out could make an invoice short, and taking them could bill twice."""
    return AdminError(
        f"{searches} of the searches of {tenant} in {month} have no day, because a release before "
        f"0.3.0 counted them. So a range must take all of {month} or none of it. To see that "
        f"month's days beside them, give --month {month} --by day."
    )


def by_month(ledger: Ledger) -> list[UsageByMonth]:
    """The one row of a tenant's total."""
    total = Total()
    for line in ledger.lines:
        total.add(line)
    state = counters.state(ledger.item)
    return [UsageByMonth(month=ledger.period.name, state=state, **_in_every_row(ledger, total))]


def by_day(ledger: Ledger) -> list[UsageByDay]:
    """A tenant's rows for each day, provider and payer."""
    return [
        UsageByDay(day=day, provider=provider, payer=payer, **_in_every_row(ledger, total))
        for (day, provider, payer), total in _grouped(ledger.lines, lambda line: line.day)
    ]


def by_provider(ledger: Ledger) -> list[UsageByProvider]:
    """A tenant's rows for each provider and payer."""
    month = ledger.period.name
    return [
        UsageByProvider(month=month, provider=provider, payer=payer, **_in_every_row(ledger, total))
        for (_, provider, payer), total in _grouped(ledger.lines, lambda _: None)
    ]


def by_user(stack: Stack, tenant: str, month: str) -> Iterator[UsageByUser]:
    """A row for each of a tenant's users, a page at a time, and then one for the rest.

    A search is counted for its tenant before its user, so the tenant is read last, and its count
    holds every search that was listed. Only one that is refunded meanwhile is missing from it.
    """
    listed = 0
    for item in stack.records.query(users.partition(tenant, month)):
        if searches := _searches(item, month):
            listed += searches
            yield UsageByUser(tenant, month, plain(item["sk"]["S"]), searches)
    whole = _searches(stack.table.get(table.item_key(tenant)), month)
    yield UsageByUser(tenant, month, None, max(0, whole - listed))


def _searches(item: Item, month: str) -> int:
    with readable(item):
        return counters.searches(item, month)


def _in_every_row(ledger: Ledger, total: Total) -> dict[str, Any]:
    return {
        "tenant": ledger.tenant,
        "searches": total.searches,
        "cost": total.cost,
        "reads": total.reads,
        "unanswered": total.unanswered,
        "current_plan": ledger.plan,
        "customer_id": _tenants.customer_id(ledger.item),
    }


def rows(stack: Stack, tenant: str | None, period: Period, by: str | None) -> Iterator[Row]:
    """The bill of one tenant or of all. A slip is refused before any row is asked for."""
    if by != "user" and by not in _ROWS:
        raise AdminError("by must be day, provider or user.")
    if by == "user" and period.is_a_range:
        raise AdminError("Users are counted by the month, and not by the day. Give --month.")
    view = None if tenant is None else _tenants.look_up(stack, tenant)
    if by == "user":
        names = [tenant] if tenant else map(counters.owner, stack.table.scan("pk", without="#"))
        return (row for name in names if name for row in by_user(stack, name, period.name))
    if view and tenant:
        ledger = of_tenant(stack.table, tenant, view.item(table.item_key(tenant)), period)
        return iter(_ROWS[by](ledger))
    return (row for ledger in of_tenants(stack.table, period) for row in _ROWS[by](ledger))


_ROWS: Mapping[str | None, Callable[[Ledger], Iterable[Row]]] = {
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
