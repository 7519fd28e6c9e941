"""Perplexity's Search API, which returns pages and writes no answer."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal

from pydantic import SecretStr

from websearch._contract.attempt import Response
from websearch._contract.errors import InvalidRequest, ProviderAuth, QuotaExceeded, SearchError
from websearch._contract.hosts import as_written
from websearch._contract.request import Request
from websearch.providers import filters
from websearch.providers.excerpts import quoting
from websearch.providers.interface import BuiltIn, Outbound, Page, bearer, post_json
from websearch.providers.replies import by_usual_status, dig, fields_of, json_object, results_of

KEY = "PERPLEXITY_API_KEY"


class Perplexity(BuiltIn):
    """The index behind Perplexity's answers."""

    name = "perplexity"
    default_url = "https://api.perplexity.ai"
    secrets = (KEY,)
    kinds = ("web", "passages")
    options = ("country", "language", "freshness")
    price = Decimal(5)
    most_included = most_excluded = 20

    def check(self, request: Request) -> None:
        """Refuse a language that Perplexity has no code for."""
        if len(filters.language_of(request)) > 2:
            rule = "must have a code of two letters with perplexity."
            raise InvalidRequest.about("language", rule, cause="not two letters")

    def build(self, request: Request, keys: Mapping[str, SecretStr]) -> Outbound:
        language = filters.language_of(request)
        fields = {
            "query": request.query,
            "max_results": request.count,
            "search_context_size": "high" if request.kind == "passages" else "low",
            "country": filters.country_of(request),
            "search_language_filter": [language] if language else None,
            "search_domain_filter": _domains(request),
        }
        if request.freshness in filters.PERIOD_DAYS:
            fields["search_recency_filter"] = request.freshness
        elif days := filters.days_of(request):
            fields["search_after_date_filter"] = _month_first(days.first)
            fields["search_before_date_filter"] = _month_first(days.end)
        return post_json("/search", fields, {"Authorization": bearer(keys[KEY])})

    def read(self, request: Request, body: bytes) -> Page:
        """`last_updated` is not used, since it may say only when Perplexity last read the page."""
        hits = [
            quoting(request, result, [result.get("snippet")], result.get("date"))
            for result in results_of(json_object(body))
        ]
        return Page(filters.fresh(request, hits, keep_undated=True))

    def classify(self, request: Request, response: Response) -> SearchError:
        """Decide by the error's type before the status: an account with no credit gets a 401."""
        error = fields_of(response).get("error")
        if "insufficient_quota" in (dig(error, "type"), dig(error, "code")):
            return QuotaExceeded()
        if "invalid_api_key" in (dig(error, "type"), dig(error, "code")):
            return ProviderAuth()
        return by_usual_status(response, is_own=isinstance(error, dict))


def _month_first(day: date) -> str:
    return f"{day.month:02}/{day.day:02}/{day.year:04}"


def _domains(request: Request) -> list[str]:
    """One list may include or exclude, but not both. The service enforces what is left out."""
    if request.include_domains:
        return list(map(as_written, request.include_domains))
    return [f"-{host}" for host in filters.excluded_hosts(request)]
