"""A SearXNG instance. It needs no key.

It passes a search on to many engines, and those differ. One that has no safesearch still answers a
strict search, and one that has no time range is left out of a search with one. Its `/config` says
which is which, so that is asked for when it matters.
"""

import re
from collections.abc import Mapping
from copy import copy
from decimal import Decimal
from typing import Any, NamedTuple, Self

from pydantic import SecretStr

from websearch._contract.attempt import Response
from websearch._contract.errors import (
    Blame,
    InvalidRequest,
    InvalidResponse,
    ProviderError,
    RateLimited,
    SearchError,
)
from websearch._contract.request import MAX_DOMAINS, Request
from websearch._settings import Settings
from websearch.providers.filters import country_of, fresh, with_sites
from websearch.providers.interface import BuiltIn, Hit, NeedsConfig, Outbound, Page
from websearch.providers.replies import (
    by_status,
    dig,
    json_object,
    list_at,
    objects,
    results_of,
    retry_after,
)

_CATEGORIES = {"web": "general", "news": "news"}
_SAFESEARCH = {"off": 0, "moderate": 1, "strict": 2}
_SCRIPT_REGIONS = {"hans": "CN", "hant": "TW"}

# SearXNG answers these queries itself, and asks no engine.
_NUMBER = r"[-+]?(?:[\d_.,]+(?:e[-+]?\d+)?|inf|infinity|s?nan)"
_ANSWERED_ITSELF = re.compile(
    rf"(?:min|max|avg|sum|range|prod)(?: {_NUMBER})+"
    r"|random (?:string|int|float|sha256|uuid|color)",
    re.IGNORECASE,
)


class _Engine(NamedTuple):
    name: str
    categories: list[str]
    has_safesearch: bool
    has_time_range: bool


class _UnknownEngines(InvalidRequest):
    """The request needs engines that have a feature, and the instance does not say which do."""

    blame: Blame = "provider"


class Searxng(BuiltIn):
    """A self-hosted engine that serves any well-formed tenant."""

    name = "searxng"
    default_url = ""  # Everyone runs their own.
    secrets = ()
    kinds = tuple(_CATEGORIES)
    # It has no `page`, because its pages are not of `count` results.
    options = ("country", "language", "freshness", "safesearch")
    safesearch_levels = ("strict",)  # The others are passed on, to engines that may ignore them.
    price = Decimal(0)
    most_included = 300  # A long list is only applied to the results, which costs nothing.
    takes_dates = False

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        # People often give the address of the search page in place of the root.
        self.endpoint = re.sub(r"(?<!/)/search\Z", "", self.endpoint)
        self._engines: list[_Engine] | None = None  # those that are enabled, once that is known

    def check(self, request: Request) -> None:
        """Refuse a country that is not the region of the request's language."""
        _locale(request)

    def build(self, request: Request, keys: Mapping[str, SecretStr]) -> Outbound:
        """Build the request. A strict one names its engines, since a category would add others."""
        params: dict[str, str | int] = {
            "q": with_sites(_as_search_terms(request.query), _sites(request)),
            "format": "json",
            "safesearch": _SAFESEARCH[request.safesearch],
        }
        if request.safesearch == "strict":
            params["engines"] = ",".join(self._able_engines(request))
        else:
            params["categories"] = _CATEGORIES[request.kind]
        if request.freshness != "any":
            self._able_engines(request)  # With none, SearXNG would just find nothing.
            params["time_range"] = request.freshness
        if locale := _locale(request):
            params["language"] = locale
        return Outbound("/search", params, {})

    def read(self, request: Request, body: bytes) -> Page:
        """Read an answer's raw results, all of whose fields are plain text."""
        reply = json_object(body)
        results = results_of(reply)
        if request.safesearch == "strict":  # An instance may have asked other engines all the same.
            safe = self._able_engines(request)
            results = [each for each in results if any(e in safe for e in list_at(each, "engines"))]
        if not results:
            self._check_was_searched(request, reply)
        hits = [
            Hit(each.get("title"), each.get("url"), each.get("content"), each.get("publishedDate"))
            for each in results
        ]
        return Page(fresh(request, hits, keep_undated=True))

    def bills(self, status: int, error: SearchError) -> bool:
        """A 200 for which no engine searched is not counted."""
        return status < 300 and not isinstance(error, ProviderError | InvalidRequest)

    def classify(self, request: Request, response: Response) -> SearchError:
        """Most failures mean that the instance is set up wrongly."""
        match response.status:
            case 400 | 413 | 414 | 422:
                return InvalidRequest(
                    "SearXNG refused a parameter. Check the query, language and country.",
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

    def _check_was_searched(self, request: Request, reply: dict[str, Any]) -> None:
        """An empty reply means "nothing found" only if some engine answered.

        An engine that was suspended is listed on every reply for minutes or days, so one engine in
        that list is no outage. But `general` also has engines such as a currency converter, which
        skip most queries and so never fail. Where some are in the category `web`, only those count.
        """
        answers = list_at(reply, "answers")
        if any(str(dig(each, "engine")).startswith("answerer") for each in answers):
            rule = "is one that SearXNG answers itself, with no search. Add a word to it."
            raise InvalidRequest.about("query", rule, cause="answered by the provider itself")
        failures = list_at(reply, "unresponsive_engines")  # each a name, and then a reason
        down = [each[0] for each in failures if isinstance(each, list) and each]
        outage = ProviderError("SearXNG's engines did not answer. Try again later.")
        if not down:
            return
        asked = self._asked(request, otherwise=outage)
        searching = [engine for engine in asked if "web" in engine.categories] or asked
        if all(engine.name in down for engine in searching):
            raise outage

    def _able_engines(self, request: Request) -> list[str]:
        """The engines that can honour the request's safesearch and freshness, or a refusal."""
        field = "safesearch" if request.freshness == "any" else "freshness"
        unknown = _UnknownEngines.about(
            field,
            "cannot be applied now, because SearXNG did not say which of its engines have it. "
            "Ask the operator to check its /config.",
            cause="the provider's config cannot be read",
        )
        if engines := self._asked(request, otherwise=unknown):
            return [engine.name for engine in engines]
        rule = f"cannot be applied, because no engine of this SearXNG has it for {request.kind}."
        raise InvalidRequest.about(field, rule, cause="no engine has it")

    def _asked(self, request: Request, *, otherwise: SearchError) -> list[_Engine]:
        """The engines that this request goes to."""
        if self._engines is None:
            raise NeedsConfig(Outbound("/config", {}, {}), self._configured, otherwise)
        return [
            engine
            for engine in self._engines
            if _CATEGORIES[request.kind] in engine.categories
            if engine.has_safesearch or request.safesearch != "strict"
            if engine.has_time_range or request.freshness == "any"
        ]

    def _configured(self, body: bytes) -> Self:
        """A copy that knows the instance's engines."""
        listed = objects(json_object(body).get("engines"))
        if not listed:
            raise InvalidResponse
        configured = copy(self)
        configured._engines = [
            _Engine(
                str(engine.get("name")),
                list_at(engine, "categories"),
                has_safesearch=engine.get("safesearch") is True,
                has_time_range=engine.get("time_range_support") is True,
            )
            for engine in listed
            if engine.get("enabled") is True
        ]
        return configured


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
                "needs a language of the same region with searxng.",
                cause="no language of its region",
            )
        region = country
    if language == "zh" and subtags and not region:
        region = _SCRIPT_REGIONS.get(subtags[0])
    return f"{language}-{region}" if region else language
