"""What a tenant may ask about its own usage, and what it is told. No cost or payer is in it."""

import re
from collections.abc import Collection, Mapping

from pydantic import BaseModel

from websearch._contract.errors import InvalidRequest
from websearch._contract.hints import unknown_field
from websearch._contract.values import is_placeholder

MONTH_PATTERN = r"[1-9][0-9]{3}-(0[1-9]|1[0-2])"


class DailyUsage(BaseModel, defer_build=True):
    """One provider's searches on one day (UTC). Those counted before release 0.3.0 have neither."""

    day: str | None
    provider: str | None
    searches: int


class MonthlyUsage(BaseModel, defer_build=True):
    """A tenant's searches in a calendar month (UTC), which its `days` add up to.

    `monthly_budget` is the one in force now. Without one, it and `remaining` are null.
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
    known = ("month", *also_known)
    for name in fields:
        if name not in known:
            raise unknown_field(str(name), known)
    month = fields.get("month")
    return None if is_placeholder(month) else checked_month(month)
