"""Tavily's search, and its extraction of pages, both at the basic depth."""

from collections.abc import Mapping
from decimal import Decimal
from email.utils import parsedate_to_datetime

from pydantic import SecretStr

from websearch._contract.attempt import Response
from websearch._contract.errors import (
    InvalidRequest,
    NotInSubscription,
    PageUnavailable,
    QuotaExceeded,
    SearchError,
)
from websearch._contract.request import Request
from websearch.providers import filters, tavily_countries
from websearch.providers.excerpts import quoting
from websearch.providers.interface import BuiltIn, Fetched, Outbound, Page, bearer, post_json
from websearch.providers.replies import by_usual_status, fields_of, json_object, results_of

KEY = "TAVILY_API_KEY"
GAP = " [...] "  # what stands between two passages
MAX_CHUNKS = 3  # the most passages that it gives of one page
MIN_PAGE_SECONDS, MAX_PAGE_SECONDS = 1, 60


class Tavily(BuiltIn):
    """A search engine for language models, which quotes each page that it finds."""

    name = "tavily"
    default_url = "https://api.tavily.com"
    secrets = (KEY,)
    kinds = ("web", "news", "passages")
    options = ("country", "language", "freshness", "safesearch")
    safesearch_levels = ("strict",)
    price = Decimal(8)
    page_price = Decimal("1.6")
    query_chars = (2, 1500)
    most_included = 300
    most_excluded = 150

    def check(self, request: Request) -> None:
        if all(word.lower().startswith("site:") for word in request.query.split(" ")):
            rule = "must hold more than site: operators with tavily."
            raise InvalidRequest.about("query", rule, cause="only site: operators")
        country = filters.country_of(request)
        if country and request.kind == "news":
            rule = "must be left out of a news search with tavily."
            raise InvalidRequest.about("country", rule, cause="not with news")
        if country and country not in tavily_countries.NAMES:
            rule = "is not one that tavily knows. Change it, or leave it out."
            raise InvalidRequest.about("country", rule, cause="unknown to the provider")

    def build(self, request: Request, keys: Mapping[str, SecretStr]) -> Outbound:
        country, days = filters.country_of(request), filters.days_of(request)
        fields = {
            "query": request.query,
            "topic": "news" if request.kind == "news" else "general",
            "search_depth": "basic",
            "max_results": request.count,
            "include_published_date": True,
            "chunks_per_source": MAX_CHUNKS if request.kind == "passages" else None,
            "safe_search": request.safesearch == "strict",  # Some accounts may lack the field.
            "country": country and tavily_countries.NAMES[country],
            "language": _language(request),
            "filter_by_language": bool(request.language),  # Alone, a language only boosts.
            "filter_by_published_date": bool(days),  # Otherwise undated pages pass.
            "include_domains": _patterns(request.include_domains),
            # Otherwise other sites may fill the page.
            "include_domains_mode": "restrict" if request.include_domains else None,
            "exclude_domains": _patterns(request.exclude_domains),
        }
        if request.freshness in filters.PERIOD_DAYS:
            fields["time_range"] = request.freshness
        elif days:
            fields |= {"start_date": days.first.isoformat(), "end_date": days.end.isoformat()}
        return post_json("/search", fields, {"Authorization": bearer(keys[KEY])})

    def read(self, request: Request, body: bytes) -> Page:
        hits = [
            quoting(request, each, [each.get("content")], _iso(each.get("published_date")), GAP)
            for each in results_of(json_object(body))
        ]
        return Page(filters.fresh(request, hits, keep_undated=False))

    def classify(self, request: Request, response: Response) -> SearchError:
        error = _error(response)
        if isinstance(error, NotInSubscription) and request.safesearch == "strict":
            return NotInSubscription(
                "Tavily forbade a search with safesearch strict, which some subscriptions lack. "
                "Check the tenant's.",
                field="safesearch",
                cause="safesearch: not in the subscription",
            )
        return error

    def build_page(self, url: str, seconds: float, keys: Mapping[str, SecretStr]) -> Outbound:
        fields = {
            "urls": [url],
            "format": "markdown",
            "extract_depth": "basic",
            "timeout": round(min(max(seconds, MIN_PAGE_SECONDS), MAX_PAGE_SECONDS), 1),
        }
        return post_json("/extract", fields, {"Authorization": bearer(keys[KEY])})

    def read_page(self, body: bytes) -> Fetched:
        """Read the page. Tavily says why one failed only in prose, which can quote the URL."""
        if not (results := results_of(json_object(body))):
            raise PageUnavailable(cause="not fetched")
        page = results[0]
        return Fetched(page.get("raw_content"), page.get("title"), page.get("url"))

    def classify_page(self, response: Response) -> SearchError:
        """Only the URL can make this request a bad one."""
        if response.status in (400, 422):
            return PageUnavailable(cause="url refused")
        return _error(response)


def _error(response: Response) -> SearchError:
    """Tavily has two statuses of its own for no credit."""
    if response.status in (432, 433):
        return QuotaExceeded()
    return by_usual_status(response, is_own="detail" in fields_of(response))


def _language(request: Request) -> str:
    if (code := filters.language_of(request)) != "zh":
        return code
    return "zh-tw" if filters.is_traditional_chinese(request) else "zh-cn"


def _patterns(domains: tuple[str, ...]) -> list[str]:
    return [f"*.{domain}" if filters.is_suffix(domain) else domain for domain in domains]


def _iso(published: object) -> object:
    """Tavily writes dates as HTTP does. Any other form is left for the service to judge."""
    if not isinstance(published, str):
        return None
    try:
        return parsedate_to_datetime(published).isoformat()
    except (ValueError, OverflowError):
        return published
