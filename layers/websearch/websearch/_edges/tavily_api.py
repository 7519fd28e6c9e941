"""Tavily's protocol, whichever provider answers. See `dropin` for the rule that it keeps to."""

from datetime import datetime, timedelta
from email.utils import format_datetime

from websearch._contract import values
from websearch._contract.answer import Result
from websearch._contract.errors import InvalidRequest, PageUnavailable, SearchError
from websearch._contract.operations import READ, SEARCH
from websearch._contract.reading import PageText
from websearch._contract.request import MAX_ANSWER_BYTES, Preference
from websearch._core import batch
from websearch._core.call import Call
from websearch._edges import dropin, languages
from websearch._edges.dropin import Fields
from websearch._edges.http_event import HttpEvent, HttpReply
from websearch._edges.routes import Protocol, Route
from websearch.providers import tavily_countries

_CHUNK_BYTES = 500  # Tavily quotes a page in chunks of about this size.
_DEFAULT_RESULTS = 10
_MOST_DAYS = 36500
_TOPICS = {"general": "web", "news": "news", "finance": "web"}
_TIME_RANGES = dropin.PERIODS | {period[0]: period for period in dropin.PERIODS}
_COUNTRY_RULE = "a name such as united states, or a code such as US"
_LANGUAGE_RULE = "a name such as english, or a code such as en"
_PERIODS_BY_DAYS = {1: "day", 7: "week", 30: "month", 31: "month", 365: "year"}


def _search(event: HttpEvent, call: Call) -> HttpReply:
    fields = dropin.given(event, "query", may_repeat=("include_domains", "exclude_domains"))
    is_deep = dropin.word(fields, "search_depth") == "advanced"
    wants_raw = dropin.is_on(fields.get("include_raw_content"))
    ours, preferences = _request(fields, is_deep=is_deep, wants_raw=wants_raw)
    answer = dropin.search(call, ours, preferences, _words(fields))
    results = [
        _result(result, rank, is_deep=is_deep, wants_raw=wants_raw)
        for rank, result in enumerate(answer.results)
    ]
    found: Fields = {
        "query": answer.query,
        "answer": None,
        "follow_up_questions": None,
        "images": [],
    }
    return _success(found | {"results": results}, call, fields, counted=1)


def _request(
    fields: Fields, *, is_deep: bool, wants_raw: bool
) -> tuple[Fields, tuple[Preference, ...]]:
    dropin.refuse_filters(fields, "exact_match")
    kind = dropin.choice(fields, "topic", _TOPICS) or "web"
    count = dropin.count(fields, "max_results", _DEFAULT_RESULTS)
    ours = {
        "query": dropin.only_one(fields, "query"),
        "kind": kind,
        "count": count,
        "country": dropin.read(fields, "country", _country, _COUNTRY_RULE),
        "language": dropin.read(fields, "language", _language, _LANGUAGE_RULE),
        "freshness": _freshness(fields, kind),
        "safesearch": "strict" if dropin.is_on(fields.get("safe_search")) else None,
        "exclude_domains": fields.get("exclude_domains"),
    }
    if fields.get("include_domains_mode") != "prefer":  # That only tunes the ranking.
        ours["include_domains"] = fields.get("include_domains")

    # At Tavily a country only boosts results, and so does a language unless it is made a filter.
    preferences: tuple[Preference, ...] = ("country",)
    if not dropin.is_on(fields.get("filter_by_language")):
        preferences = ("language", *preferences)
    if kind == "web" and (is_deep or wants_raw):
        ours["kind"], preferences = "passages", ("kind", *preferences)
        if not wants_raw:
            chunks = dropin.whole_number(fields, "chunks_per_source", 3)
            ours["max_bytes"] = dropin.room_for(count, count * chunks * _CHUNK_BYTES)
    return ours, preferences


def _words(fields: Fields) -> dict[str, str]:
    words = {
        "kind": f"topic {dropin.word(fields, 'topic', 'general')}",
        "count": "max_results",
        "freshness": dropin.first_given(fields, "time_range", "start_date", "end_date", "days"),
    }
    if dropin.is_on(fields.get("safe_search")):
        words["safesearch"] = "safe_search"
    return words


def _language(value: object) -> str:
    return languages.CODES.get(values.word(value)) or values.language(value)


def _country(value: object) -> str | None:
    """Tavily takes a country's name, but LiteLLM sends its code."""
    if values.word(value) == "congo":  # That names either of two.
        return None
    return tavily_countries.CODES.get(values.word(value)) or values.country(value)


def _freshness(fields: Fields, kind: str) -> str:
    asked = dropin.freshness(fields, "time_range", "start_date", "end_date", _TIME_RANGES)
    # `days` is only for news. Some clients send it unasked with every search.
    if asked != "any" or kind != "news" or "days" not in fields:
        return asked
    days, today = min(dropin.whole_number(fields, "days", 7), _MOST_DAYS), dropin.today()
    return _PERIODS_BY_DAYS.get(days) or f"{today - timedelta(days)}to{today + timedelta(1)}"


def _result(result: Result, rank: int, *, is_deep: bool, wants_raw: bool) -> Fields:
    passages = dropin.passages(result)
    summary = result.description or "".join(passages[:1])
    fields = {
        "title": result.title,
        "url": result.url,
        "content": " [...] ".join(passages) if is_deep else summary,
        "score": dropin.score(rank),
        "raw_content": "\n\n".join(passages) if wants_raw else None,
    }
    if result.page_date:
        moment = datetime.fromisoformat(result.page_date)
        fields["published_date"] = format_datetime(moment, usegmt=True)
    return dropin.marked(result, fields)


def _extract(event: HttpEvent, call: Call) -> HttpReply:
    fields = dropin.given(event, "query", may_repeat=())
    outcomes = batch.read_all(
        call, _urls(fields), max_bytes=MAX_ANSWER_BYTES, timeout=fields.get("timeout")
    )
    errors = {url: each for url, each in outcomes.items() if isinstance(each, SearchError)}
    for error in errors.values():
        error.message = dropin.reworded(error, {"url": "urls"}, call.report.provider)
    if len(errors) == len(outcomes) and _is_one_failure(list(errors.values())):
        return _failure(next(iter(errors.values())))
    body: Fields = {
        "results": [
            _page(url, each) for url, each in outcomes.items() if isinstance(each, PageText)
        ],
        "failed_results": [
            {"url": _echoed(url), "error": dropin.message(error)} for url, error in errors.items()
        ],
    }
    return _success(body, call, fields, counted=sum(read.is_billed for read in call.report.parts))


def _urls(fields: Fields) -> list[str]:
    match fields.get("urls"):
        case str(url):
            return [url]
        case [*urls] if 0 < len(urls) <= batch.MAX_URLS and all(type(url) is str for url in urls):
            return urls
    rule = f"must be a URL, or a list of 1 to {batch.MAX_URLS} URLs."
    raise InvalidRequest.about("urls", rule, cause="not a short list of URLs")


def _is_one_failure(errors: list[SearchError]) -> bool:
    """Whether a call that got no page fails as a whole, as it does when a budget is spent.

    Tavily lists a page's own failure within a 200. Here a bad URL is one too, unless it is alone.
    """
    return not any(
        error.billed
        or isinstance(error, PageUnavailable)
        or (error.field == "url" and len(errors) > 1)
        for error in errors
    )


def _page(url: str, page: PageText) -> Fields:
    """Clients find a page by the URL that they sent, and would drop one that was redirected."""
    result: Fields = {
        "url": _echoed(url),
        "title": page.title,
        "raw_content": page.text,
        "images": [],
    }
    if page.url != url:
        result["final_url"] = page.url
    if page.truncated:
        result["truncated"] = True
    return dropin.marked(page, result)


def _echoed(url: str) -> str:
    """A lone surrogate in a reply would kill Lambda's runtime."""
    return url.encode(errors="replace").decode()


def _success(body: Fields, call: Call, fields: Fields, *, counted: int) -> HttpReply:
    """A credit is one search of the tenant's budget."""
    if dropin.is_on(fields.get("include_usage")):
        body["usage"] = {"credits": counted}
    seconds = round(sum(call.report.seconds_by_phase().values()), 2)
    request_id = call.report.request_id or ""
    return dropin.success(body | {"response_time": seconds, "request_id": request_id})


def _failure(error: SearchError) -> HttpReply:
    body = {
        "detail": {"error": dropin.message(error)},
        "request_id": error.request_id,
    }
    return dropin.failure(dropin.status(error, when_spent=432), body, error)


PROTOCOL = Protocol(
    routes={"search": Route(_search, SEARCH), "extract": Route(_extract, READ)},
    failure=_failure,
    advice="Of Tavily's API, this serves /tavily/search and /tavily/extract.",
)
