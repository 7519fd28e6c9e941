"""Brave's protocol, whichever provider answers. See `dropin` for the rule that it keeps to."""

import html
from datetime import date

from pydantic_core import Url

from websearch._contract import values
from websearch._contract.answer import Answer, Result, day_of
from websearch._contract.errors import InvalidRequest, QuotaExceeded, SearchError
from websearch._contract.operations import SEARCH
from websearch._contract.request import BYTES_PER_TOKEN, MAX_COUNT, MAX_PAGE, Preference
from websearch._contract.restrictions import LEVELS
from websearch._core.call import Call
from websearch._edges import dropin
from websearch._edges.dropin import Fields
from websearch._edges.http_event import HttpEvent, HttpReply
from websearch._edges.routes import Protocol, Route

_CONTEXT_TOKENS = 8192  # Brave's default
_CODES = {
    403: "RESOURCE_NOT_ALLOWED",
    404: "NOT_FOUND",
    422: "VALIDATION",
    429: "RATE_LIMITED",
}
_SEARCHES = {"web": "A web search", "news": "A news search", "passages": "llm/context"}
_FRESHNESS_RULE = "pd, pw, pm, py, or two real dates in order such as 2026-01-01to2026-03-31"
_CRUMB = "\u203a"  # what Brave puts before each part of a path

# Brave always sends these, and clients that validate its replies need them. We have no such facts.
_BLANK_QUERY = dict.fromkeys(("postal_code", "city", "state", "header_country"), "") | {
    "show_strict_warning": False,
    "spellcheck_off": False,
    "is_navigational": False,
    "is_news_breaking": False,
    "bad_results": False,
    "should_fallback": False,
}
_BLANK_RESULT = {"is_source_local": False, "is_source_both": False, "is_live": False}


# The endpoints


def _web(event: HttpEvent, call: Call) -> HttpReply:
    fields = _given(event)
    sections = dropin.entries(fields, "result_filter") or ["web"]
    if "web" in sections:
        ours = _paging(fields) | {"kind": "web", "with_news": "news" in sections}
        answer = _search(call, fields, ours, "with_news", "extra_snippets")
        pages, stories = answer.results, answer.news or []
    elif "news" in sections:
        answer = _search(call, fields, _paging(fields) | {"kind": "news"}, "extra_snippets")
        pages, stories = [], answer.results
    else:
        raise InvalidRequest.about(
            "result_filter", "must include web or news here.", cause="no web or news"
        )
    rating = _rating(fields)
    order = [{"type": "web", "index": index, "all": False} for index in range(len(pages))]
    body = {
        "type": "search",
        "query": _query(answer, fields),
        "mixed": {"type": "mixed", "main": order, "top": [], "side": []},
        "web": {"type": "search", "results": [_page(page) | rating for page in pages]} | rating,
    }
    if stories:
        order.append({"type": "news", "all": True})
        results = [_story(story) | rating for story in stories]
        body["news"] = {"type": "news", "results": results, "mutated_by_goggles": False}
    return dropin.success(body)


def _news(event: HttpEvent, call: Call) -> HttpReply:
    fields = _given(event)
    # This endpoint's default is strict. Naming that level would rule out most providers.
    ours = _paging(fields) | {"kind": "news", "prefers_strict": "safesearch" not in fields}
    answer = _search(call, fields, ours, "extra_snippets")
    stories = [_story(result) for result in answer.results]
    return dropin.success({"type": "news", "query": _query(answer, fields), "results": stories})


def _context(event: HttpEvent, call: Call) -> HttpReply:
    fields = _given(event)
    count = min(
        dropin.count(fields, name, MAX_COUNT) for name in ("count", "maximum_number_of_urls")
    )
    tokens = dropin.whole_number(fields, "maximum_number_of_tokens", _CONTEXT_TOKENS)
    max_bytes = dropin.room_for(count, tokens * BYTES_PER_TOKEN)
    ours = {"kind": "passages", "count": count, "max_bytes": max_bytes}
    results = _search(call, fields, ours, "kind").results
    grounding = {"generic": [_document(result) for result in results], "map": []}
    sources = {
        result.url: {"title": result.title, "hostname": result.source, "age": _ages(result)}
        for result in results
    }
    return dropin.success({"grounding": grounding, "sources": sources})


# The request


def _given(event: HttpEvent) -> Fields:
    return dropin.given(event, "q", may_repeat=("result_filter", "goggles"))


def _paging(fields: Fields) -> Fields:
    # An offset counts pages, and not results.
    offset = dropin.whole_number(fields, "offset", 0, least=0, most=MAX_PAGE - 1)
    return {
        "count": dropin.count(fields, "count", MAX_COUNT),
        "page": offset + 1,
        "extra_snippets": dropin.is_on(fields.get("extra_snippets")),
    }


def _search(call: Call, fields: Fields, ours: Fields, *preferences: Preference) -> Answer:
    """Search with one endpoint's own fields and preferences, and those that all three have."""
    dropin.refuse_filters(fields, "goggles", "goggles_id")
    language = dropin.word(fields, "search_lang")
    if dropin.is_english(language):
        preferences += ("language",)
    level = dropin.choice(fields, "safesearch", {level: level for level in LEVELS})
    common = dropin.query_and_sites(fields.get("q")) | {
        "country": fields.get("country"),
        "language": "ja" if language == "jp" else language,
        "freshness": dropin.read(fields, "freshness", values.freshness, _FRESHNESS_RULE),
        "safesearch": level,
    }
    words = dropin.SITES_IN_Q | {
        "kind": _SEARCHES[ours["kind"]],
        "page": f"offset {ours.get('page', 1) - 1} with count {ours['count']}",
        "language": "search_lang",
        "freshness": f"freshness {dropin.word(fields, 'freshness')}",
        "max_bytes": "maximum_number_of_tokens",
    }
    if level not in (None, "off"):
        words["safesearch"] = f"safesearch {level}"
    return dropin.search(call, common | ours, (*preferences, "country"), words)


# The reply


def _query(answer: Answer, fields: Fields) -> Fields:
    query = _BLANK_QUERY | {
        "original": answer.query,
        "country": dropin.word(fields, "country", "us"),
        "more_results_available": answer.more,
    }
    return query | {"altered": answer.corrected_query} if answer.corrected_query else query


def _rating(fields: Fields) -> Fields:
    """Nobody rates the pages, so they are called family friendly only under a strict filter."""
    return {"family_friendly": dropin.word(fields, "safesearch") == "strict"}


def _page(result: Result) -> Fields:
    """A web result's description is the one field that holds HTML."""
    site = {"name": result.source, "long_name": result.source, "url": result.url}
    fields = _result(result)
    return fields | {
        "type": "search_result",
        "subtype": "generic",
        "description": html.escape(result.description),
        "language": "",
        "profile": site | {"img": fields["meta_url"]["favicon"]},
    }


def _story(result: Result) -> Fields:
    """A story always has an `age`."""
    return {"type": "news_result", "breaking": False, "age": ""} | _result(result)


def _result(result: Result) -> Fields:
    url = Url(result.url)
    fields: Fields = _BLANK_RESULT | {
        "title": result.title,
        "url": result.url,
        "description": result.description,
        "meta_url": {
            "scheme": url.scheme,
            "netloc": result.source.removeprefix("www."),
            "hostname": result.source,
            "favicon": f"{url.scheme}://{url.host}/favicon.ico",  # where a site keeps it by custom
            "path": "  ".join(f"{_CRUMB} {part}" for part in (url.path or "").split("/") if part),
        },
    }
    # The rest is left out where it is not known, because some clients break on a null.
    if result.page_date:
        fields["page_age"] = result.page_date.removesuffix("Z")
    if age := _in_words(result):
        fields["age"] = age
    if result.extra_snippets:
        fields["extra_snippets"] = result.extra_snippets
    return dropin.marked(result, fields)


def _document(result: Result) -> Fields:
    fields = {"url": result.url, "title": result.title, "snippets": dropin.passages(result)}
    return dropin.marked(result, fields)


def _ages(result: Result) -> list[str]:
    """One date in three forms. Clients pick a form by its position, so it is all or none."""
    if not (iso := day_of(result)):
        return []
    day = date.fromisoformat(iso)
    return [f"{day:%A, %B} {day.day}, {day.year}", iso, _in_words(result)]


def _in_words(result: Result) -> str:
    """A page's age in the provider's words, or else in days, or nothing if it has no date."""
    if result.age or not (iso := day_of(result)):
        return result.age or ""
    days = max((dropin.today() - date.fromisoformat(iso)).days, 0)
    return "1 day ago" if days == 1 else f"{days} days ago"


def _failure(error: SearchError) -> HttpReply:
    status = dropin.status(error, when_spent=429)
    status = 422 if status == 400 else status
    code = "QUOTA_LIMITED" if isinstance(error, QuotaExceeded) else _CODES.get(status, "INTERNAL")
    detail: Fields = {
        "id": error.request_id,
        "status": status,
        "code": code,
        "detail": dropin.message(error),
        "meta": {},
    }
    return dropin.failure(status, {"type": "ErrorResponse", "error": detail}, error)


PROTOCOL = Protocol(
    routes={
        "res/v1/web/search": Route(_web, SEARCH),
        "res/v1/news/search": Route(_news, SEARCH),
        "res/v1/llm/context": Route(_context, SEARCH),
    },
    failure=_failure,
    advice="Of Brave's API, this serves web/search, news/search and llm/context, "
    "under /brave/res/v1.",
)
