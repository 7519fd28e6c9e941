"""A SearXNG instance. It needs no key."""

import re
from collections.abc import Mapping
from decimal import Decimal

from pydantic import SecretStr

from websearch._contract.attempt import Response
from websearch._contract.errors import (
    InvalidRequest,
    ProviderError,
    RateLimited,
    SearchError,
)
from websearch._contract.request import MAX_DOMAINS, Request
from websearch.providers.filters import PERIOD_DAYS, country_of, fresh, with_sites
from websearch.providers.interface import BuiltIn, Hit, Outbound, Page
from websearch.providers.replies import by_status, json_object, results_of, retry_after

_CATEGORIES = {"web": "general", "news": "news"}
_SAFESEARCH = {"off": 0, "moderate": 1, "strict": 2}
_SCRIPT_REGIONS = {"hans": "CN", "hant": "TW"}

# SearXNG answers these queries itself, and asks no engine.
_NUMBER = r"[-+]?(?:[\d_.]+(?:e[-+]?\d+)?|inf|infinity|nan)"
_ANSWERED_ITSELF = re.compile(
    rf"(?:min|max|avg|sum|prod)(?: {_NUMBER})+|random (?:string|int|float|sha256|uuid|color)",
    re.IGNORECASE,
)


class Searxng(BuiltIn):
    """A self-hosted engine that serves any well-formed tenant."""

    name = "searxng"
    default_url = ""  # Everyone runs their own.
    secrets = ()
    kinds = tuple(_CATEGORIES)
    # It has no `page`, because its pages are not of `count` results.
    options = ("country", "language", "freshness", "safesearch")
    price = Decimal(0)

    def build(self, request: Request, keys: Mapping[str, SecretStr]) -> Outbound:
        """Build the request."""
        params: dict[str, str | int] = {
            "q": with_sites(_as_search_terms(request.query), _sites(request)),
            "format": "json",
            "categories": _CATEGORIES[request.kind],
            "safesearch": _SAFESEARCH[request.safesearch],
        }
        if locale := _locale(request):
            params["language"] = locale
        if request.freshness in PERIOD_DAYS:
            params["time_range"] = request.freshness
        elif request.freshness != "any":
            raise InvalidRequest.about(
                "freshness",
                "must be any, day, week, month or year with SearXNG.",
                cause="the provider takes no dates",
            )
        # People often give the address of the search page in place of the root.
        path = "" if re.search(r"[^/]/search\Z", self.endpoint) else "/search"
        return Outbound(path, params, {})

    def read(self, request: Request, body: bytes) -> Page:
        """Read an answer's raw results, all of whose fields are plain text."""
        reply = json_object(body)
        hits = [
            Hit(hit.get("title"), hit.get("url"), hit.get("content"), hit.get("publishedDate"))
            for hit in results_of(reply)
        ]
        if not hits and reply.get("unresponsive_engines"):
            raise ProviderError("SearXNG's engines did not answer. Try again later.")
        return Page(fresh(request, hits, keep_undated=True))

    def bills(self, status: int, error: SearchError) -> bool:
        """A 200 which says that all the engines are down was no search, and so is not counted."""
        return status < 300 and not isinstance(error, ProviderError)

    def classify(self, request: Request, response: Response) -> SearchError:
        """Return our error for one of SearXNG's. Most mean that the instance is set up wrongly."""
        match response.status:
            case 400:
                return InvalidRequest(
                    "SearXNG refused a parameter. Check language and country.",
                    cause="request: refused by the provider",
                )
            case 403:
                return ProviderError(
                    "SearXNG refused to answer in JSON. Ask the operator to add json to "
                    "search.formats in its settings.",
                    retryable=False,
                )
            case 404:
                return ProviderError(
                    "SearXNG is not at the configured address. Ask the operator to check it.",
                    retryable=False,
                )
            case 429:
                return RateLimited.wait(
                    retry_after(response) or 1,
                    "SearXNG's limiter refused the search. If it refuses them all, ask the "
                    "operator to list this service's address under pass_ip in its settings.",
                )
        return by_status(response)


def _as_search_terms(query: str) -> str:
    """Keep a query from being run as a command, or answered without a search."""
    if _ANSWERED_ITSELF.fullmatch(query):
        return f'"{query}"'
    # Quotes would stop a command too, but would break a quoted phrase around it.
    return " ".join(f"\\{word}" if _is_command(word) else word for word in query.split(" "))


def _is_command(word: str) -> bool:
    """Whether SearXNG would take a word to choose an engine, a language or a timeout."""
    if word in ("!", ":", "!="):
        return False
    return word.startswith(("!", ":")) or (word.startswith("<") and word[1:2].isdigit())


def _sites(request: Request) -> tuple[str, ...]:
    """The sites to steer the engines toward. Most obey, and the service filters what comes back.

    Engines cut a long query short, which would hide the later sites, so a long list is not sent.
    """
    return request.include_domains if len(request.include_domains) <= MAX_DOMAINS else ()


def _locale(request: Request) -> str:
    """`xx`, `xx-YY`, or nothing. SearXNG knows a country only as the region of a language."""
    language, *subtags = (request.language or "").split("-")
    region = subtags[-1].upper() if subtags and len(subtags[-1]) == 2 else None
    if country := country_of(request):
        if not language or region not in (None, country):
            raise InvalidRequest.about(
                "country",
                "needs a language of the same region with SearXNG.",
                cause="no language of its region",
            )
        region = country
    if language == "zh" and subtags and not region:
        region = _SCRIPT_REGIONS.get(subtags[0])
    return f"{language}-{region}" if region else language
