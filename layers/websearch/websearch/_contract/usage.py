"""What a tenant may ask about its own usage, and what it is told. No cost or payer is in it."""

import re
from collections.abc import Collection, Mapping

from pydantic import BaseModel

from websearch._contract.errors import InvalidRequest
from websearch._contract.request import check_names
from websearch._contract.values import is_placeholder

MONTH_PATTERN = r"[1-9][0-9]{3}-(0[1-9]|1[0-2])"


class DailyUsage(BaseModel, defer_build=True):
    """One provider's searches on one day.

    Attributes:
        day: The day in UTC. It is null for what was counted before release 0.3.0.
        provider: The provider, which is null in the same case.
        searches: How many were counted.
    """

    day: str | None
    provider: str | None
    searches: int


class MonthlyUsage(BaseModel, defer_build=True):
    """A tenant's own view of its searches in a month.

    Attributes:
        tenant: The tenant's name.
        month: The calendar month in UTC, such as `2026-12`.
        searches: How many were counted.
        monthly_budget: The budget in force now, if there is one.
        remaining: That budget less the month's searches, and at least 0.
        days: The searches by day and provider, which add up to the month's.
    """

    tenant: str
    month: str
    searches: int
    monthly_budget: int | None
    remaining: int | None
    days: list[DailyUsage]


def checked_month(value: object) -> str:
    """A calendar month such as `2026-12`. Anything else raises `InvalidRequest`."""
    if not isinstance(value, str) or not re.fullmatch(MONTH_PATTERN, value.strip()):
        raise InvalidRequest(
            "month must be a year and a month, such as 2026-12.", cause="month: not a month"
        )
    return value.strip()


def asked_month(fields: Mapping[str, object], also_known: Collection[str] = ()) -> str | None:
    """The month that a request for usage names, or `None` for the current one."""
    check_names(fields, ("month", *also_known))
    month = fields.get("month")
    return None if is_placeholder(month) else checked_month(month)
