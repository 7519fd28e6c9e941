"""Perplexity's protocol, whichever provider answers. See `dropin` for the rule that it keeps to."""

from websearch._contract.answer import Result, day_of
from websearch._contract.errors import InvalidRequest, QuotaExceeded, SearchError
from websearch._contract.operations import SEARCH
from websearch._contract.request import BYTES_PER_TOKEN
from websearch._core.call import Call
from websearch._edges import dropin
from websearch._edges.dropin import Fields
from websearch._edges.http_event import HttpEvent, HttpReply
from websearch._edges.routes import Protocol, Route

# The tokens of each page for each `search_context_size`. With none, a page has its description.
_PAGE_TOKENS = {"low": 0, "medium": 512, "high": 2048}
_ERROR_TYPES = {400: "invalid_request", 403: "forbidden", 404: "not_found", 429: "rate_limit"}
_DATE_FILTERS = ("search_recency_filter", "search_after_date_filter", "search_before_date_filter")
_WORDS = {
    "kind": "A web search",
    "count": "max_results",
    "language": "search_language_filter",
    "include_domains": "search_domain_filter",
    "exclude_domains": "search_domain_filter",
}


def _search(event: HttpEvent, call: Call) -> HttpReply:
    lists = ("search_domain_filter", "search_language_filter")
    fields = dropin.given(event, "query", may_repeat=lists)
    words = _WORDS | {"freshness": dropin.first_given(fields, *_DATE_FILTERS)}
    answer = dropin.search(call, _request(fields), ("kind", "country"), words)
    results = [_result(result) for result in answer.results]
    return dropin.success({"id": call.report.request_id or "", "results": results})


def _request(fields: Fields) -> Fields:
    dropin.refuse_filters(fields, "last_updated_after_filter", "last_updated_before_filter")
    dropin.choice(fields, "search_mode", {"web": None})
    dropin.choice(fields, "search_type", {"web": None, "fast": None})
    languages = dropin.entries(fields, "search_language_filter")
    if len(set(languages)) > 1:
        raise InvalidRequest.about(
            "search_language_filter", "must name at most one language here.", cause="more than one"
        )
    domains = dropin.entries(fields, "search_domain_filter")
    count = dropin.count(fields, "max_results", 10)
    ours = {
        "query": dropin.only_one(fields, "query"),
        "count": count,
        "country": fields.get("country"),
        "language": languages[0] if languages else None,
        "freshness": dropin.freshness(fields, *_DATE_FILTERS, dropin.PERIODS),
        "include_domains": [domain for domain in domains if not domain.startswith("-")],
        "exclude_domains": [domain[1:] for domain in domains if domain.startswith("-")],
    }
    if tokens := _tokens_wanted(fields, count):
        max_bytes = dropin.room_for(count, tokens * BYTES_PER_TOKEN)
        ours |= {"kind": "passages", "max_bytes": max_bytes}
    return ours


def _tokens_wanted(fields: Fields, count: int) -> int:
    """How much of the pages' text the client asks for, in all.

    One that does not ask gets descriptions, since some of Brave's plans refuse passages.
    """
    for_the_size = _PAGE_TOKENS.get(dropin.word(fields, "search_context_size"), 0)
    each = dropin.whole_number(fields, "max_tokens_per_page", for_the_size, least=0)
    in_all = dropin.whole_number(fields, "max_tokens", 0, least=0)
    return min((limit for limit in (count * each, in_all) if limit), default=0)


def _result(result: Result) -> Fields:
    fields = {
        "title": result.title,
        "url": result.url,
        "snippet": "\n...\n".join(dropin.passages(result)),
        "date": day_of(result),
        "last_updated": None,
    }
    return dropin.marked(result, fields)


def _failure(error: SearchError) -> HttpReply:
    status = dropin.status(error, when_spent=401)
    is_spent = isinstance(error, QuotaExceeded)
    detail = {
        "message": dropin.message(error),
        "type": "insufficient_quota" if is_spent else _ERROR_TYPES.get(status, "api_error"),
        "code": status,
    }
    return dropin.failure(status, {"error": detail, "id": error.request_id}, error)


PROTOCOL = Protocol(
    routes={"search": Route(_search, SEARCH)},
    failure=_failure,
    advice="Of Perplexity's API, this serves /perplexity/search.",
)
