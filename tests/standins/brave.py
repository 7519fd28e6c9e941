"""A stand-in for Brave's API. It searches the corpus, and checks and fails as Brave does."""

import html
import re
from datetime import timedelta

from tests.standins.corpus import corpus
from tests.standins.standin import BAD_GATEWAY, Reply, StandIn, now, on_any
from tests.standins.standin import Plan as Plan
from tests.support import KEY

COUNTRIES = (
    "AR|AU|AT|BE|BR|CA|CL|DK|FI|FR|DE|GR|HK|IN|ID|IT|JP|KR|MY|MX|NL|NZ|NO|CN|PL|PT|PH|RU|SA|ZA|ES"
    "|SE|CH|TW|TR|GB|US|ALL"
)
LANGUAGES = (
    "ar|eu|bn|bg|ca|zh-hans|zh-hant|hr|cs|da|nl|en|en-gb|et|fi|fr|gl|de|el|gu|he|hi|hu|is|it|ja|jp"
    "|kn|ko|lv|lt|ms|ml|mr|nb|pl|pt-br|pt-pt|pa|ro|ru|sr|sk|sl|es|sv|ta|te|th|tr|uk|vi"
)
PATTERNS = {
    "country": COUNTRIES,
    "search_lang": LANGUAGES,
    "offset": "[0-9]",
    "count": "[1-9][0-9]?",
    "safesearch": "off|moderate|strict",
    "freshness": r"p[dwmy]|\d{4}-\d\d-\d\dto\d{4}-\d\d-\d\d",
    "extra_snippets": "true|false",
    "goggles": r"(\$(discard|(boost|discard),site=[a-z0-9_.-]+)(\n|$))+",
}
KINDS = {
    "/web/search": "web",
    "/news/search": "news",
    "/llm/context": "context",
}
# The most characters, words and results that each endpoint takes.
LIMITS = {"web": (600, 75, 20), "news": (400, 50, 50), "context": (600, 75, 50)}
BUDGETS = {
    "maximum_number_of_urls": range(1, 51),
    "maximum_number_of_tokens": range(1024, 32769),
    "maximum_number_of_tokens_per_url": range(512, 8193),
}
DAYS = {"pd": 1, "pw": 7, "pm": 31, "py": 365}


def failure(status, code, meta=None):
    error = {"status": status, "code": code, "detail": "Words for a person.", "meta": meta or {}}
    return {"type": "ErrorResponse", "error": error}


def web(*hits, **query):
    """The body of a web answer with these hits."""
    return {"type": "search", "query": query, "web": {"type": "search", "results": list(hits)}}


def context(*pages, sources=None):
    """The body of an LLM Context answer with these pages."""
    return {"grounding": {"generic": list(pages), "map": []}, "sources": sources or {}}


def hit(number=1, **fields):
    return {"title": f"Title {number}", "url": f"https://example.org/{number}"} | fields


def _refusal(status, code, meta=None):
    return Reply(status, failure(status, code, meta))


def _invalid(where, name, value):
    return _refusal(422, "VALIDATION", {"errors": [{"loc": [where, name], "input": value}]})


class Brave(StandIn):
    """A plan may lack any parameter, or the kind `context`."""

    name = "brave"
    key_name = "BRAVE_SEARCH_KEY"
    key = KEY
    key_header = "x-subscription-token"
    method = "GET"
    root = "/res/v1"
    paths = tuple(KINDS)
    refusals = {
        "no_key": _invalid("header", "x-subscription-token", None),
        "bad_key": _refusal(422, "SUBSCRIPTION_TOKEN_INVALID"),
        "no_credit": _refusal(429, "QUOTA_LIMITED"),
        "spend_cap": _refusal(402, "USAGE_LIMIT_EXCEEDED"),
        "rate_limit": _refusal(429, "RATE_LIMITED"),
        "outage": BAD_GATEWAY,
    }

    def check(self, seen, plan):
        kind = KINDS[seen.path.removeprefix(self.root)]
        if name := _bad_parameter(kind, seen.params):
            return _invalid("query", name, seen.params.get(name))
        if any(name == kind or name in seen.params for name in plan.lacks):
            return _refusal(400, "OPTION_NOT_IN_PLAN")
        return None

    def search(self, seen):
        return _search(KINDS[seen.path.removeprefix(self.root)], seen.params)

    def headers(self, plan):
        this_second = max(0, plan.per_second - len(plan.arrivals))
        return {
            "X-RateLimit-Limit": f"{plan.per_second}, {plan.per_month}",
            "X-RateLimit-Remaining": f"{this_second}, {max(0, plan.per_month - plan.billed)}",
            "X-RateLimit-Reset": "1, 704214",
        }


def _bad_parameter(kind, params):
    characters, words, count = LIMITS[kind]
    if not 0 < len(params.get("q", "")) <= characters or len(params["q"].split()) > words:
        return "q"
    for name, pattern in PATTERNS.items():
        if name in params and not re.fullmatch(pattern, params[name]):
            return name
    for name, allowed in BUDGETS.items():
        if name in params and int(params[name]) not in allowed:
            return name
    return "count" if int(params.get("count", 20)) > count else None


def _search(kind, params):
    query = {"original": params["q"]}
    if (searched := corpus().corrected(params["q"])) != params["q"]:
        query["altered"] = searched
    found = [d for d in corpus().search(searched) if _fresh(d, params) and _kept(d, params)]
    if kind == "context":
        return _context(found[: int(params.get("maximum_number_of_urls", 20))])
    count = int(params.get("count", 20))
    start = int(params.get("offset", 0)) * count
    hits = [_hit(document, kind, params) for document in found[start : start + count]]
    if kind == "news":
        return {"type": "news", "query": query, "results": hits}
    body = web(*hits, **query, more_results_available=len(found) > start + count)
    if not hits:
        del body["web"]
    sections = params.get("result_filter", "web,query,news").split(",")
    if "news" in sections and found:
        newest = sorted(found, key=lambda document: document.published, reverse=True)
        body["news"] = {"results": [_hit(document, "news", params) for document in newest[:7]]}
    if "query" not in sections:
        del body["query"]
    return body


def _context(documents):
    body = context(*({"url": d.url, "title": d.title, "snippets": d.sentences} for d in documents))
    for document in documents:
        day, days = document.published, (now() - document.published).days
        ages = [f"{day:%A, %B %d, %Y}", f"{day:%Y-%m-%d}", f"{days} days ago"]
        body["sources"][document.url] = {"hostname": document.host, "age": ages}
    return body


def _fresh(document, params):
    period = params.get("freshness")
    if period in DAYS:
        return document.published > now() - timedelta(days=DAYS[period])
    return not period or period[:10] <= f"{document.published:%Y-%m-%d}" <= period[12:]


def _kept(document, params):
    rules = params.get("goggles", "").split("\n")

    def named(action):
        sites = [rule.partition("site=")[2] for rule in rules if rule.startswith(f"${action},")]
        return on_any(document, sites)

    return not named("discard") and (named("boost") or "$discard" not in rules)


def _hit(document, kind, params):
    text = html.unescape(re.sub("</?strong>", "", document.html))
    result = {
        "type": "search_result" if kind == "web" else "news_result",
        "title": document.title,
        "url": document.url,
        "description": document.html if kind == "web" else text,
        "age": f"{(now() - document.published).days} days ago",
        "page_age": document.published.isoformat(),
        "meta_url": {"scheme": "https", "hostname": document.host},
    }
    if params.get("extra_snippets") == "true":
        result["extra_snippets"] = document.sentences[:5]
    return result
