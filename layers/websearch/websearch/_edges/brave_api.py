"""Brave's protocol, whichever provider answers. See `dropin` for the rule that it keeps to."""

import html

from websearch._contract.answer import Answer, Result, day_of
from websearch._contract.errors import InvalidRequest, QuotaExceeded, SearchError
from websearch._contract.operations import SEARCH
from websearch._contract.request import BYTES_PER_TOKEN, MAX_COUNT, MAX_PAGE, Preference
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
_THEIR_NAMES = {"query": "q", "page": "offset", "language": "search_lang"}


def _web(event: HttpEvent, call: Call) -> HttpReply:
    fields = _given(event)
    sections = dropin.entries(fields, "result_filter") or ["web"]
    if "web" in sections:
        ours = _paging(fields) | {"with_news": "news" in sections}
        answer = _search(call, fields, ours, "with_news", "extra_snippets")
        pages, stories = answer.results, answer.news
    elif "news" in sections:
        answer = _search(call, fields, _paging(fields) | {"kind": "news"}, "extra_snippets")
        pages, stories = [], answer.results
    else:
        raise InvalidRequest.about(
            "result_filter", "must include web or news here.", cause="no web or news"
        )
    body = {
        "type": "search",
        "query": _query(answer),
        "web": {"type": "search", "results": [_page(result) for result in pages]},
    }
    if stories:
        body["news"] = {"type": "news", "results": [_story(result) for result in stories]}
    return dropin.success(body)


def _news(event: HttpEvent, call: Call) -> HttpReply:
    fields = _given(event)
    answer = _search(call, fields, _paging(fields) | {"kind": "news"}, "extra_snippets")
    stories = [_story(result) for result in answer.results]
    return dropin.success({"type": "news", "query": _query(answer), "results": stories})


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
    sources = {result.url: _source(result) for result in results}
    return dropin.success({"grounding": grounding, "sources": sources})


def _given(event: HttpEvent) -> Fields:
    return dropin.given(event, "q", may_repeat=("result_filter", "goggles"))


def _paging(fields: Fields) -> Fields:
    offset = dropin.whole_number(fields, "offset", 0, least=0)  # It counts pages, and not results.
    if offset >= MAX_PAGE:
        raise InvalidRequest.about(
            "offset", f"must be at most {MAX_PAGE - 1}.", cause="out of range"
        )
    return {
        "count": dropin.count(fields, "count", MAX_COUNT),
        "page": offset + 1,
        "extra_snippets": dropin.is_on(fields.get("extra_snippets")),
    }


def _search(call: Call, fields: Fields, ours: Fields, *preferences: Preference) -> Answer:
    """Search with one endpoint's own fields and preferences, and those that all three have."""
    dropin.refuse_filters(fields, "goggles", "goggles_id")
    language = dropin.word(fields, "search_lang")
    if language == "en":  # This is Brave's default, which some clients spell out.
        preferences += ("language",)
    common = dropin.query_and_sites(fields.get("q")) | {
        "country": fields.get("country"),
        "language": "ja" if language == "jp" else language,
        "freshness": fields.get("freshness"),
        "safesearch": fields.get("safesearch"),
    }
    return dropin.search(call, common | ours, (*preferences, "country"))


def _query(answer: Answer) -> Fields:
    query = {"original": answer.query, "more_results_available": answer.more}
    return query | {"altered": answer.corrected_query} if answer.corrected_query else query


def _page(result: Result) -> Fields:
    """A web result's description is the one field that holds HTML."""
    return _result(result, "search_result", html.escape(result.description))


def _story(result: Result) -> Fields:
    return _result(result, "news_result", result.description)


def _result(result: Result, type_name: str, description: str) -> Fields:
    fields: Fields = {
        "type": type_name,
        "title": result.title,
        "url": result.url,
        "description": description,
        "meta_url": {"hostname": result.source},
    }
    # What is not known is left out, because some clients break on a null.
    if result.page_date:
        fields["page_age"] = result.page_date.removesuffix("Z")
    if result.age:
        fields["age"] = result.age
    if result.extra_snippets:
        fields["extra_snippets"] = result.extra_snippets
    return dropin.marked(result, fields)


def _document(result: Result) -> Fields:
    fields = {"url": result.url, "title": result.title, "snippets": dropin.passages(result)}
    return dropin.marked(result, fields)


def _source(result: Result) -> Fields:
    """Brave's `age` lists one date in several forms."""
    forms = [form for form in (day_of(result), result.age) if form]
    return {"title": result.title, "hostname": result.source, "age": forms}


def _failure(error: SearchError, call: Call) -> HttpReply:
    status = dropin.status(error, call, when_spent=429)
    status = 422 if status == 400 else status
    code = "QUOTA_LIMITED" if isinstance(error, QuotaExceeded) else _CODES.get(status, "INTERNAL")
    detail: Fields = {
        "id": error.request_id,
        "status": status,
        "code": code,
        "detail": dropin.message(error, _THEIR_NAMES),
        "meta": {},
    }
    return dropin.failure(status, {"type": "ErrorResponse", "error": detail}, error, call)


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
