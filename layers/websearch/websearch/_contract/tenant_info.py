"""What a tenant may ask about itself: what it can do, and what it has used.

A tool or a protocol asks the first so as to offer nothing that would be refused. No key, cost or
payer is in either answer.
"""

import re
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator

from websearch._contract.answer import optional
from websearch._contract.errors import InvalidRequest
from websearch._contract.request import Direct, Doc, Fields, Kind, SafeSearch, UserField

MONTH_PATTERN = r"[1-9][0-9]{3}-(0[1-9]|1[0-2])"


class Capabilities(BaseModel, frozen=True, defer_build=True):
    """What a tenant can do, given its restrictions and the providers for which it has a key.

    If it has no key at all, this says what it could do with one for each.

    Attributes:
        ok: Always true.
        kinds: The kinds of search that it can make.
        options: Which of `country`, `language`, `freshness`, `safesearch`, `page`, `extra_snippets`
            and `with_news` it can use. Other fields always work.
        safesearch: The most permissive level that it gets. A request below that is raised to it.
        reading: Whether it may read pages, and has a provider that can.
    """

    ok: Literal[True] = True
    kinds: tuple[Kind, ...]
    options: tuple[str, ...]
    safesearch: SafeSearch
    reading: bool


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
    """A tenant's own view of its searches in a month, or a user's.

    Attributes:
        tenant: The tenant's name.
        month: The calendar month in UTC, such as `2026-12`.
        searches: How many were counted.
        monthly_budget: The budget in force, if there is one. A past month has none.
        remaining: That budget less the month's searches, and at least 0.
        days: The searches by day and provider, which add up to the month's. A user has none.
        user: The user, if the figures are one user's.
    """

    tenant: str
    month: str
    searches: int
    monthly_budget: int | None
    remaining: int | None
    days: list[DailyUsage]
    user: str | None = optional()


def checked_month(value: object) -> str:
    """A calendar month such as `2026-12`. Anything else raises `InvalidRequest`."""
    if not isinstance(value, str) or not re.fullmatch(MONTH_PATTERN, value.strip()):
        raise InvalidRequest.about(
            "month", "must be a year and a month, such as 2026-12.", cause="not a month"
        )
    return value.strip()


class UsageRequest(Fields):
    """A request for a month's usage, as the HTTP API takes it."""

    month: Annotated[
        str | None,
        BeforeValidator(checked_month),
        Doc("The month in UTC, by default the current one", "a year and a month, such as 2026-12"),
    ] = None
    user: UserField = None


class DirectUsageRequest(Direct, UsageRequest):
    """The same, as a direct invocation takes it."""
