"""Perplexity's Search API, which returns pages and writes no answer."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import Any

from pydantic import SecretStr

from websearch._contract.attempt import Response
from websearch._contract.errors import InvalidRequest, QuotaExceeded, SearchError
from websearch._contract.request import Request
from websearch.providers import filters
from websearch.providers.excerpts import GAP_LINE, with_excerpts
from websearch.providers.interface import BuiltIn, Hit, Outbound, Page, bearer, post_json
from websearch.providers.replies import (
    by_usual_status,
    dig,
    fields_of,
    json_object,
    results_of,
)

KEY = "PERPLEXITY_API_KEY"
MAX_FILTERED = 20


class Perplexity(BuiltIn):
    """The index behind Perplexity's answers."""

    name = "perplexity"
    default_url = "https://api.perplexity.ai"
    secrets = (KEY,)
    kinds = ("web", "passages")
    options = ("country", "language", "freshness")
    price = Decimal(5)

    def build(self, request: Request, keys: Mapping[str, SecretStr]) -> Outbound:
        """Build the request, with the key in its one header."""
        fields: dict[str, object] = {
            "query": request.query,
            "max_results": request.count,
            "search_context_size": "high" if request.kind == "passages" else "low",
        }
        if country := filters.country_of(request):
            fields["country"] = country
        if request.language:
            fields["search_language_filter"] = [_language(request.language)]
        if request.freshness in filters.PERIOD_DAYS:
            fields["search_recency_filter"] = request.freshness
        elif days := filters.days_of(request):
            fields["search_after_date_filter"] = _month_first(days.first)
            fields["search_before_date_filter"] = _month_first(days.end)
        if domains := _domains(request):
            fields["search_domain_filter"] = domains
        return post_json("/search", fields, {"Authorization": bearer(keys[KEY])})

    def read(self, request: Request, body: bytes) -> Page:
        """Read an answer's raw results."""
        hits = [_hit(request, result) for result in results_of(json_object(body))]
        return Page(filters.fresh(request, hits, keep_undated=True))

    def classify(self, request: Request, response: Response) -> SearchError:
        """Decide by the error's type before the status: an account with no credit gets a 401."""
        error = fields_of(response).get("error")
        if "insufficient_quota" in (dig(error, "type"), dig(error, "code")):
            return QuotaExceeded()
        return by_usual_status(response)


def _language(tag: str) -> str:
    code = tag.partition("-")[0]
    if len(code) != 2:
        raise InvalidRequest.about(
            "language", "must have a code of two letters with Perplexity.", cause="not two letters"
        )
    return code


def _month_first(day: date) -> str:
    return f"{day.month:02}/{day.day:02}/{day.year:04}"


def _domains(request: Request) -> list[str]:
    """One list may include or exclude, but not both. The service enforces what is left out."""
    filters.check_included(request, "Perplexity", most=MAX_FILTERED, suffixes=False)
    if request.include_domains:
        return list(request.include_domains)
    return [f"-{host}" for host in filters.excluded_hosts(request)[:MAX_FILTERED]]


def _hit(request: Request, result: dict[str, Any]) -> Hit:
    # `last_updated` is not used, since it may say only when Perplexity last read the page.
    hit = Hit(result.get("title"), result.get("url"), page_date=result.get("date"))
    return with_excerpts(request, hit, [result.get("snippet")], GAP_LINE)
