"""Exa's search, with highlights from the pages that it has stored, and its pages' contents."""

import re
from collections.abc import Mapping
from decimal import Decimal

from pydantic import SecretStr

from websearch._contract.attempt import Response
from websearch._contract.errors import (
    AccountBlocked,
    AgainstPolicy,
    InvalidRequest,
    PageUnavailable,
    ProviderAuth,
    QuotaExceeded,
    SearchError,
)
from websearch._contract.request import Request
from websearch.providers import filters
from websearch.providers.excerpts import MAX_DESCRIPTION_CHARS, quoting
from websearch.providers.interface import BuiltIn, Fetched, Outbound, Page, post_json
from websearch.providers.replies import (
    by_usual_status,
    dig,
    fields_of,
    json_object,
    list_at,
    objects,
    results_of,
)

KEY = "EXA_API_KEY"
RESULTS_IN_PRICE = 10

_MIN_HIGHLIGHT_CHARS = 2 * MAX_DESCRIPTION_CHARS  # Some of it is markup.
_MAX_HIGHLIGHT_CHARS = 4000  # about the most that Exa sends unasked
# The tags that blame a page or its site, and not the key, the request or Exa.
_ABOUT_THE_PAGE = re.compile(
    r"CRAWL_[A-Z_]{1,30}|SOURCE_NOT_AVAILABLE|UNSUPPORTED_URL|INVALID_URLS|NO_CONTENT_FOUND"
    r"|ROBOTS_FILTER_FAILED|CONTENT_FILTER_ERROR|ACCESS_DENIED|FETCH_DOCUMENT_ERROR"
)


class Exa(BuiltIn):
    """A search engine that matches a query's meaning."""

    name = "exa"
    default_url = "https://api.exa.ai"
    secrets = (KEY,)
    kinds = ("web", "news", "passages")
    options = ("country", "freshness", "safesearch")
    safesearch_levels = ("strict",)
    price = Decimal(7)
    page_price = Decimal(1)
    most_included = 1200
    most_excluded = 150  # It takes 1,200, but a tenant's long list would weigh on every search.
    takes_suffixes = False

    def price_of(self, request: Request) -> Decimal:
        """The price of 1,000 such searches. Each result above ten adds a dollar."""
        return self.price + max(0, request.count - RESULTS_IN_PRICE)

    def build(self, request: Request, keys: Mapping[str, SecretStr]) -> Outbound:
        days = filters.days_of(request)
        fields = {
            "query": request.query,
            "type": "auto",
            "numResults": request.count,
            # An age of -1 forbids fetching a page live, which can outlast the whole deadline.
            "contents": {"highlights": {"maxCharacters": _share(request)}, "maxAgeHours": -1},
            "category": "news" if request.kind == "news" else None,
            "userLocation": filters.country_of(request),
            "startPublishedDate": days and f"{days.first}T00:00:00.000Z",
            "endPublishedDate": days and f"{days.last}T23:59:59.999Z",
            "moderation": request.safesearch == "strict",
            "includeDomains": request.include_domains,
            "excludeDomains": filters.excluded_hosts(request),
        }
        return post_json("/search", fields, {"x-api-key": keys[KEY]})

    def read(self, request: Request, body: bytes) -> Page:
        """Exa's own date filter lets undated pages through."""
        hits = [
            quoting(request, result, list_at(result, "highlights"), result.get("publishedDate"))
            for result in results_of(json_object(body))
        ]
        return Page(filters.fresh(request, hits, keep_undated=False))

    def classify(self, request: Request, response: Response) -> SearchError:
        if fields_of(response).get("tag") == "SOURCE_NOT_AVAILABLE":
            return InvalidRequest.about(
                filters.field_with_sites(request),
                "names a site that Exa may not serve, as it may not serve reddit.com or x.com.",
                cause="a site that the provider may not serve",
            )
        return _error(response)

    def build_page(self, url: str, seconds: float, keys: Mapping[str, SecretStr]) -> Outbound:
        """Build the request for one page. Exa fetches it live only if it has no copy."""
        fields = {"urls": [url], "text": True, "livecrawlTimeout": max(1, int(seconds * 1000))}
        return post_json("/contents", fields, {"x-api-key": keys[KEY]})

    def read_page(self, body: bytes) -> Fetched:
        reply = json_object(body)
        for status in objects(reply.get("statuses")):
            if status.get("status") == "error":
                error = _page_error(dig(status, "error", "tag"))
                raise error or PageUnavailable(cause="not fetched")
        page = next(iter(results_of(reply)), {})
        return Fetched(page.get("text"), page.get("title"), page.get("url"))

    def classify_page(self, response: Response) -> SearchError:
        return _page_error(fields_of(response).get("tag")) or _error(response)


def _against_policy() -> AgainstPolicy:
    return AgainstPolicy(
        "Exa's content policy forbids the query or the page.",
        cause="request: against the provider's content policy",
    )


def _page_error(tag: object) -> SearchError | None:
    if tag == "PROHIBITED_CONTENT":
        return _against_policy()
    is_about_the_page = isinstance(tag, str) and _ABOUT_THE_PAGE.fullmatch(tag)
    return PageUnavailable(cause=str(tag)) if is_about_the_page else None


def _error(response: Response) -> SearchError:
    """Decide by Exa's tag before the status: a 402 may mean no key, and a 403 a good one."""
    fields = fields_of(response)
    match fields.get("tag"):
        case "INVALID_API_KEY" | "X402_PAYMENT_REQUIRED":
            return ProviderAuth()
        case "TEAM_BLOCKED":
            return AccountBlocked(cause="account blocked")
        case "PROHIBITED_CONTENT":
            return _against_policy()
    if response.status == 402:
        return QuotaExceeded()
    return by_usual_status(response, is_own="tag" in fields or "requestId" in fields)


def _share(request: Request) -> int:
    """How many characters to ask for from each page."""
    if request.kind != "passages":
        return _MIN_HIGHLIGHT_CHARS
    return min(max(request.max_bytes // request.count, _MIN_HIGHLIGHT_CHARS), _MAX_HIGHLIGHT_CHARS)
