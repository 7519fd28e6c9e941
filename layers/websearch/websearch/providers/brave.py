"""Brave's web search, news search and LLM Context."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from pydantic import SecretStr

from websearch._contract.attempt import Response
from websearch._contract.errors import (
    Blame,
    InvalidRequest,
    InvalidResponse,
    NotInSubscription,
    ProviderAuth,
    QuotaExceeded,
    RateLimited,
    SearchError,
)
from websearch._contract.request import BYTES_PER_TOKEN, MAX_PAGE, Request
from websearch.providers.filters import fresh, is_traditional_chinese, language_of
from websearch.providers.interface import DEFAULT_OPTIONS, BuiltIn, Hit, Outbound, Page, filled
from websearch.providers.replies import (
    by_usual_status,
    dig,
    fields_of,
    json_object,
    list_at,
    objects,
    retry_after,
)

KEY = "BRAVE_SEARCH_KEY"


class Brave(BuiltIn):
    """The default provider. Each tenant has a key of its own."""

    name = "brave"
    default_url = "https://api.search.brave.com/res/v1"
    secrets = (KEY,)
    kinds = ("web", "news", "passages")
    options = (*DEFAULT_OPTIONS, "with_news")
    price = Decimal(5)
    query_chars = (1, 600)
    query_words = 75
    most_included = 300  # Their rules must also fit the URL, which `check` sees to.
    most_excluded = 150

    def check(self, request: Request) -> None:
        if request.include_domains and _size_in_url(_including(request)) > MAX_RULES_BYTES:
            raise InvalidRequest.about(
                "include_domains",
                "is too long: its rules would not fit in the provider's URL. "
                "Name fewer hosts, or their parent domains.",
                cause="too long for the provider",
            )

    def build(self, request: Request, keys: Mapping[str, SecretStr]) -> Outbound:
        return Outbound(_PATHS[request.kind], _params(request), {"X-Subscription-Token": keys[KEY]})

    def read(self, request: Request, body: bytes) -> Page:
        reply = json_object(body)
        if request.kind == "passages":
            documents = objects(_section(reply, "grounding", dict).get("generic"))
            hits = [_passages_hit(each, reply.get("sources")) for each in documents]
            return Page(fresh(request, hits, keep_undated=True))
        if request.kind == "web":
            results = _section(reply, "web", dict).get("results")
        else:
            results = _section(reply, "results", list)
        return Page(
            _hits(request, results),
            html=("description",) if request.kind == "web" else (),
            corrected_query=dig(reply, "query", "altered"),
            more=dig(reply, "query", "more_results_available") is True and request.page < MAX_PAGE,
            news=_hits(request, list_at(reply, "news", "results")) if request.with_news else (),
        )

    def classify(self, request: Request, response: Response) -> SearchError:
        """Decide by Brave's error code before the status: a wrong key is 422, a spent quota 429."""
        error = fields_of(response).get("error")
        match dig(error, "code"), response.status:
            case "SUBSCRIPTION_TOKEN_INVALID", _:
                return ProviderAuth()
            case "SUBSCRIPTION_NOT_FOUND", _:
                return ProviderAuth("Brave has no subscription for the tenant's key. Renew it.")
            case "VALIDATION", _:
                return _refused_input(request, list_at(error, "meta", "errors"))
            case "OPTION_NOT_IN_PLAN", _:
                return _not_in_subscription(request)
            case ("QUOTA_LIMITED" | "USAGE_LIMIT_EXCEEDED", _) | (_, 402):
                return QuotaExceeded()
            case ("RATE_LIMITED", _) | (_, 429):
                return RateLimited.wait(retry_after(response) or _seconds_until_reset(response))
            case _, 414:
                return InvalidRequest(
                    "The query and the domains are too long together. Shorten them.",
                    cause="query and domains: too long for the provider",
                )
        return by_usual_status(response, is_own=isinstance(error, dict))

    def doubts(self, request: Request) -> list[str]:
        """The fields whose values Brave is not known to take."""
        language = _language(request).replace("jp", "ja")
        return [
            field
            for field, value in (("country", request.country), ("language", language))
            if value and value.lower() not in _KNOWN_VALUES[field].lower().split(", ")
        ]


# The request

# Servers commonly refuse a URL over 8 KiB. This leaves a quarter of that for everything else.
MAX_RULES_BYTES = 6000

_PATHS = {"web": "/web/search", "news": "/news/search", "passages": "/llm/context"}
_FRESHNESS = {"any": None, "day": "pd", "week": "pw", "month": "pm", "year": "py"}
_LANGUAGES = {"ja": "jp", "no": "nb", "pt": "pt-br"}


def _params(request: Request) -> dict[str, str | int]:
    params: dict[str, object] = {
        "q": request.query,
        "safesearch": request.safesearch,  # Each endpoint has its own default, from strict to none.
        "country": request.country,
        "search_lang": _language(request),
        "freshness": _FRESHNESS.get(request.freshness, request.freshness),
        "goggles": _goggle(request),
        "offset": request.page - 1,  # Brave's offset counts pages, and not results.
        "extra_snippets": "true" if request.extra_snippets else None,
    }
    params |= _budget(request) if request.kind == "passages" else {"count": request.count}
    if request.kind == "web":
        # The other sections are most of the bytes. `query` holds the spelling and `more`.
        params["result_filter"] = "web,query,news" if request.with_news else "web,query"
    return filled(params)


def _budget(request: Request) -> dict[str, int]:
    """Ask for as much text as `max_bytes` holds, within the ranges that Brave takes.

    A page may have twice its even share. Without that cap, one page can take a small budget whole.
    """
    tokens = min(max(request.max_bytes // BYTES_PER_TOKEN, 1024), 32768)
    return {
        "maximum_number_of_urls": request.count,
        "maximum_number_of_tokens": tokens,
        "maximum_number_of_tokens_per_url": min(max(2 * tokens // request.count, 512), 8192),
    }


def _language(request: Request) -> str:
    if request.language in ("en-gb", "pt-pt"):
        return request.language
    if (code := language_of(request)) == "zh":
        return "zh-hant" if is_traditional_chinese(request) else "zh-hans"
    return _LANGUAGES.get(code, code)


def _goggle(request: Request) -> str:
    """Write a goggle, which is Brave's name for rules that steer its ranking.

    With one, a small site can fill the page. `site:` in the query lets other sites through. An
    exclusion that does not fit the URL is left out here, and still enforced on the results.
    """
    rules = _including(request)
    room = MAX_RULES_BYTES - _size_in_url(rules)
    for host in request.exclude_domains:
        rule = f"$discard,site={host}"
        room -= _size_in_url([rule])
        if room >= 0:
            rules.append(rule)
    return "\n".join(rules)


def _including(request: Request) -> list[str]:
    boosts = [f"$boost,site={host}" for host in request.include_domains]
    return ["$discard", *boosts] if boosts else []


def _size_in_url(rules: list[str]) -> int:
    """A host needs no escapes. A rule's escaped "$", "," and "=" and line break add 9 bytes."""
    return sum(len(rule) + 9 for rule in rules)


# The answer

_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


def _section(reply: dict[str, Any], name: str, expected: type) -> Any:
    """The part of the reply that holds the hits.

    Brave leaves it out when nothing was found, so something else must then show that the reply is
    Brave's. Otherwise any JSON object would pass for "no results".
    """
    from_brave = reply.get("type") in ("search", "news") or isinstance(reply.get("query"), dict)
    if name not in reply and not from_brave:
        raise InvalidResponse
    section = reply.get(name)
    if section is None:
        return expected()
    if not isinstance(section, expected):
        raise InvalidResponse
    return section


def _hits(request: Request, results: object) -> list[Hit]:
    hits = [
        Hit(
            title=result.get("title"),
            url=result.get("url"),
            description=result.get("description"),
            page_date=result.get("page_age"),
            age=result.get("age"),
            extra_snippets=result.get("extra_snippets"),
        )
        for result in objects(results)
    ]
    return fresh(request, hits, keep_undated=True)  # Brave's own filter lets older pages through.


def _passages_hit(document: dict[str, Any], sources: object) -> Hit:
    """Join a page's passages with what `sources` says about its URL."""
    url = document.get("url")
    source = dig(sources, url) if isinstance(url, str) else None
    # `age` lists one date in several forms, such as "2026-04-24" and "2 days ago".
    texts = [form for form in list_at(source, "age") if isinstance(form, str)]
    return Hit(
        title=document.get("title") or dig(source, "title"),
        url=url,
        description=dig(source, "snippet"),
        page_date=max(filter(_ISO_DATE.match, texts), key=len, default=None),
        age=next((text for text in texts if text.endswith(" ago")), None),
        passages=document.get("snippets"),
    )


# Failures. Brave's own words echo the request, so none is passed on.

# Our fields for the parameters that Brave names otherwise.
_OUR_FIELDS = {
    "q": "query",
    "offset": "page",
    "search_lang": "language",
    "goggles": "include_domains or exclude_domains",
    "maximum_number_of_urls": "count",
    "maximum_number_of_tokens": "max_bytes",
    "maximum_number_of_tokens_per_url": "max_bytes",
}
# Brave's lists grow, so these refuse nothing. They advise a caller whom Brave has refused, and
# keep a mere preference from failing a search.
_KNOWN_VALUES = {
    "country": "AR, AT, AU, BE, BR, CA, CH, CL, CN, DE, DK, ES, FI, FR, GB, GR, HK, ID, IN, IT, "
    "JP, KR, MX, MY, NL, NO, NZ, PH, PL, PT, RU, SA, SE, TR, TW, US, ZA, ALL",
    "language": "ar, bg, bn, ca, cs, da, de, el, en, en-GB, es, et, eu, fi, fr, gl, gu, he, hi, "
    "hr, hu, is, it, ja, kn, ko, lt, lv, ml, mr, ms, nb, nl, pa, pl, pt-BR, pt-PT, ro, ru, sk, "
    "sl, sr, sv, ta, te, th, tr, uk, vi, zh-Hans, zh-Hant",
}


class _RefusedHeader(InvalidRequest):
    blame: Blame = "service"
    message = (
        "Brave refused a header that this service sends. The key and the request are not at fault. "
        "Tell the operator."
    )


def _not_in_subscription(request: Request) -> InvalidRequest:
    if request.kind == "passages":
        return NotInSubscription(
            "The tenant's Brave subscription does not include passages (Brave's LLM Context). "
            "Use kind web, or change the subscription.",
            field="kind",
            cause="kind: not in the subscription",
        )
    return NotInSubscription(
        "The tenant's Brave subscription lacks an option of this request, such as news, "
        "extra_snippets or a domain filter. Leave it out, or change the subscription.",
        cause="option: not in the subscription",
    )


def _refused_input(request: Request, faults: list[object]) -> SearchError:
    """Name the field that Brave refused, if it is a parameter that we sent."""
    for fault in faults:
        match dig(fault, "loc"):
            case ["header", str(name), *_] if name.lower() == "x-subscription-token":
                return ProviderAuth()
            case ["header", *_]:
                return _RefusedHeader(cause="header: refused by the provider")
            case ["query", "q"] if request.kind == "news":
                return InvalidRequest(
                    "Brave refused the query. For news it allows 400 characters and 50 words.",
                    field="query",
                    cause="query: refused by the provider",
                )
            case ["query", str(name), *_] if name in _params(request):
                return _refused_field(_OUR_FIELDS.get(name, name))
    return InvalidRequest(cause="request: refused by the provider")


def _refused_field(field: str) -> InvalidRequest:
    message = f"Brave refused the {field}. Change it, or leave it out."
    if field in _KNOWN_VALUES:
        message += f" These are known to work: {_KNOWN_VALUES[field]}."
    return InvalidRequest(
        message, field=field.partition(" or ")[0], cause=f"{field}: refused by the provider"
    )


def _seconds_until_reset(response: Response) -> int:
    """How long until every spent window reopens.

    Each of the three headers lists one number for each window: the second, then the month.
    """
    limits, remainders, resets = (
        map(int, re.findall(r"[0-9]{1,9}", response.headers.get(f"x-ratelimit-{name}", "")))
        for name in ("limit", "remaining", "reset")
    )
    windows = zip(limits, remainders, resets, strict=False)
    # A window whose limit is 0 is uncapped, although it always shows nothing remaining.
    waits = [reset for limit, remaining, reset in windows if limit > 0 and remaining == 0]
    return max([1, *waits])
