"""The bill, for one tenant or for all: reading its counters, and adding them up into rows."""

import calendar
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple, Self

from websearch._contract.attempt import Payer
from websearch._contract.text import plain
from websearch._store import counters, days, profiles, table, users
from websearch._store.table import Item
from websearch.admin import _inputs, _tenants
from websearch.admin._aws import BATCH_SIZE, Table, readable
from websearch.admin._stack import Stack
from websearch.admin._types import AdminError, Usage

CENT = Decimal("0.01")
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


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


class Period(NamedTuple):
    """The days in UTC from `first` to `last`, both included, as text like the counters' names.

    Its name is the month, such as `2026-12`, or else both days, as in `2026-12-15/2027-01-14`.
    """

    name: str
    first: str
    last: str

    @classmethod
    def chosen(cls, month: object, from_day: object = None, to_day: object = None) -> Self:
        """The period that an operator gives. By default it is the current month."""
        if from_day is None and to_day is None:
            name = _inputs.month(month)
            return cls(name, f"{name}-01", _last_day(name))
        if month is not None or from_day is None or to_day is None:
            raise AdminError(
                "Give either --month, or both --from and --to (in Python, from_day and to_day)."
            )
        first, last = _day("The first day", from_day), _day("The last day", to_day)
        if last < first:
            raise AdminError(f"The last day, {last}, is before the first, {first}.")
        return cls(f"{first}/{last}", first, last)

    def touches(self, month: str) -> bool:
        """Whether any day of a month is in it."""
        return self.first[: len(month)] <= month <= self.last[: len(month)]

    def covers(self, month: str) -> bool:
        """Whether it has every day of a month, up to today."""
        today = datetime.now(UTC).date().isoformat()
        return self.first <= f"{month}-01" and min(_last_day(month), today) <= self.last


def _last_day(month: str) -> str:
    _, length = calendar.monthrange(*map(int, month.split("-")))
    return f"{month}-{length}"


def _day(what: str, value: object) -> str:
    if _DAY.fullmatch(text := str(value).strip()):  # A `date` has this form, and a `datetime` not.
        with suppress(ValueError):
            return date.fromisoformat(text).isoformat()
    raise AdminError(f"{what} must be a day of the calendar, written as in 2026-12-31.")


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
        in_cents = self.known_cost.quantize(CENT)
        return in_cents if in_cents == self.known_cost else self.known_cost.normalize()


class Ledger(NamedTuple):
    """Where a tenant stands now, and the lines that add up to its count in a period."""

    tenant: str
    state: counters.State
    plan: str | None
    customer_id: str | None
    lines: list[days.Line]


def rows(stack: Stack, tenant: str | None, period: Period, by: str | None) -> Iterator[Row]:
    """The bill of one tenant or of all. A slip is refused before any row is asked for."""
    if by not in (None, "day", "provider", "user"):
        raise AdminError("by must be day, provider or user.")
    if by != "user":
        return (row for each in ledgers(stack, tenant, period) for row in _rows(each, period, by))
    if "/" in period.name:
        raise AdminError("Users are counted by the month, and not by the day. Give --month.")
    if tenant is not None:
        _tenants.look_up(stack, tenant)
    names = [tenant] if tenant else map(counters.owner, stack.table.scan("pk", without="#"))
    return (row for name in names if name for row in _by_user(stack, name, period.name))


def ledgers(stack: Stack, tenant: str | None, period: Period) -> Iterator[Ledger]:
    """The ledger of one tenant, or of each."""
    if tenant is None:
        return _all_ledgers(stack.table, period)
    item = _tenants.look_up(stack, tenant).item(table.item_key(tenant))
    keys = [profiles.item_key(tenant), *_day_keys(tenant, item, period)]
    # A sign-up role may not read in batches.
    found = {table.name_of(key): stack.table.get(key) for key in keys}
    return iter([_ledger(tenant, item, found, period)])


def _all_ledgers(store: Table, period: Period) -> Iterator[Ledger]:
    """One batch of tenants is in memory at a time."""
    owned = ((name, item) for item in store.scan(without="#") if (name := counters.owner(item)))
    while batch := list(islice(owned, BATCH_SIZE)):
        keys = [key for name, item in batch for key in _day_keys(name, item, period)]
        found = store.get_many(keys)
        found |= store.get_many([profiles.item_key(name) for name, _ in batch], "plan")
        for name, item in batch:
            yield _ledger(name, item, found, period)


def _day_keys(tenant: str, item: Item, period: Period) -> list[Item]:
    """The keys of the settled days of each month whose days are not all in the tenant's item."""
    with readable(item):  # The bill does not depend on the limits being readable.
        return [
            days.item_key(tenant, month)
            for month in filter(period.touches, counters.months(item))
            if not all(line.day for line in days.lines(item, {}, month))
        ]


def _ledger(tenant: str, item: Item, found: Mapping[str, Item], period: Period) -> Ledger:
    """`found` has the tenant's profile and the items of `_day_keys`, by their `pk`."""
    lines = []
    for month in filter(period.touches, counters.months(item)):
        settled = found.get(table.name_of(days.item_key(tenant, month)), {})
        with readable(settled or item):
            of_month = days.lines(item, settled, month)
        for line in of_month:
            if not line.day and not period.covers(month):
                raise _cannot_be_split(tenant, month, line.searches)
            if not line.day or period.first <= line.day <= period.last:
                lines.append(line)
    profile = found.get(profiles.KEY_PREFIX + tenant, {})
    plan = plain(profile.get("plan", {}).get("S", "")) or None
    return Ledger(tenant, counters.state(item), plan, _tenants.customer_id(item), lines)


def _cannot_be_split(tenant: str, month: str, searches: int) -> AdminError:
    """Leaving such searches out could make an invoice short, and taking them could bill twice."""
    return AdminError(
        f"{searches} of the searches of {tenant} in {month} have no day, because a release before "
        f"0.3.0 counted them. So a range must take all of {month} or none of it. To see that "
        f"month's days beside them, give --month {month} --by day."
    )


def _rows(ledger: Ledger, period: Period, by: str | None) -> Iterator[Row]:
    """A tenant's one total, or else a row for each provider and payer, on each day or in all."""
    if by is None:
        figures = _figures(ledger, ledger.lines)
        yield UsageByMonth(ledger.tenant, period.name, state=ledger.state, **figures)
        return
    groups = defaultdict[tuple[Any, ...], list[days.Line]](list)
    for line in ledger.lines:
        groups[line.day if by == "day" else period.name, line.provider, line.payer].append(line)
    row = UsageByDay if by == "day" else UsageByProvider
    for group in sorted(groups, key=lambda group: [part or "" for part in group]):
        yield row(ledger.tenant, *group, **_figures(ledger, groups[group]))


def _figures(ledger: Ledger, lines: list[days.Line]) -> dict[str, Any]:
    total = Total()
    for line in lines:
        total.add(line)
    return {
        "searches": total.searches,
        "cost": total.cost,
        "reads": total.reads,
        "unanswered": total.unanswered,
        "current_plan": ledger.plan,
        "customer_id": ledger.customer_id,
    }


def _by_user(stack: Stack, tenant: str, month: str) -> Iterator[UsageByUser]:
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
