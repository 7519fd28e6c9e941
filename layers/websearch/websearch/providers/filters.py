"""A request's dates, domains, country and language, in the forms that several providers need."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from websearch._contract.hosts import host_of
from websearch._contract.request import Request
from websearch.providers.interface import Hit
from websearch.providers.replies import in_utc

PERIOD_DAYS = {"day": 1, "week": 7, "month": 31, "year": 365}


class Days(NamedTuple):
    """The first and the last day that a search asks for, in UTC. Both are included."""

    first: date
    last: date

    @property
    def end(self) -> date:
        """The day after the last, for a provider that may stop where its end date begins."""
        return self.last if self.last == date.max else self.last + timedelta(days=1)


def days_of(request: Request) -> Days | None:
    """The days that `freshness` allows, or `None` if it allows any.

    A period is counted in whole days, because many pages are dated only to the day. It runs until
    tomorrow, which has already begun in some time zones. This is the providers' one use of a clock.
    """
    if request.freshness == "any":
        return None
    if request.freshness in PERIOD_DAYS:
        today = datetime.now(UTC).date()
        return Days(today - timedelta(PERIOD_DAYS[request.freshness]), today + timedelta(days=1))
    first, _, last = request.freshness.partition("to")
    return Days(date.fromisoformat(first), date.fromisoformat(last))


def fresh(request: Request, hits: Iterable[Hit], *, keep_undated: bool) -> list[Hit]:
    """The hits that are dated within the request's `freshness`.

    Some providers filter by dates that they do not show, so their undated hits are worth keeping.
    Others let a page through merely because they know no date for it.
    """
    days = days_of(request)
    if days is None:
        return list(hits)

    def is_fresh(hit: Hit) -> bool:
        moment = in_utc(hit.page_date)
        return days.first <= moment.date() <= days.last if moment else keep_undated

    # A page of unusable hits is an error, and must not be confused with one of old hits.
    hits = list(hits)
    usable = [hit for hit in hits if host_of(hit.link)]
    return [hit for hit in usable if is_fresh(hit)] if usable else hits


def is_suffix(domain: str) -> bool:
    """Whether a domain is a bare suffix, such as `gov`."""
    return "." not in domain


def excluded_hosts(request: Request) -> list[str]:
    """The excluded domains, without the suffixes that few providers understand."""
    return [domain for domain in request.exclude_domains if not is_suffix(domain)]


def with_sites(query: str, domains: Iterable[str]) -> str:
    """The query, with the operators that keep a search engine to these sites."""
    sites = " OR ".join(f"site:{domain}" for domain in domains)
    return f"{query} {sites}" if sites else query


def field_with_sites(request: Request) -> str:
    """The field to blame when a provider refuses a site. A query can name one too, with `site:`."""
    return "include_domains" if request.include_domains else "query"


def country_of(request: Request) -> str | None:
    """The country's code, or `None` if the search is from no country in particular."""
    return None if request.country == "ALL" else request.country


def language_of(request: Request) -> str:
    """The language's code without its script and region, or "" if the search has no language."""
    return (request.language or "").partition("-")[0]


def is_traditional_chinese(request: Request) -> bool:
    """Whether the search's language is Chinese in its traditional script."""
    return (request.language or "").startswith(("zh-hant", "zh-tw", "zh-hk", "zh-mo"))
