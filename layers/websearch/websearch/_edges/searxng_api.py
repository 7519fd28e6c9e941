"""SearXNG's protocol, whichever provider answers. See `dropin` for the rule that it keeps to."""

from websearch._contract.answer import Answer, Result
from websearch._contract.errors import InvalidRequest, SearchError
from websearch._contract.operations import CAPABILITIES, SEARCH
from websearch._contract.request import Preference
from websearch._core.call import Call
from websearch._edges import dropin
from websearch._edges.dropin import Fields
from websearch._edges.http_event import HttpEvent, HttpReply
from websearch._edges.routes import Protocol, Route

_CATEGORIES = {"web": "general", "news": "news"}
_OUR_ENGINES = {"web": "websearch", "news": "websearch news"}
# Any of these means the whole web. With " news" after it, it means the news.
_WEB_ENGINES = frozenset(
    [
        "websearch",
        "baidu",
        "bing",
        "brave",
        "duckduckgo",
        "google",
        "mojeek",
        "naver",
        "presearch",
        "qwant",
        "seznam",
        "sogou",
        "startpage",
        "yahoo",
        "yandex",
    ]
)
_SITE_ENGINES = {
    "arxiv": "arxiv.org",
    "github": "github.com",
    "pubmed": "pubmed.ncbi.nlm.nih.gov",
    "reddit": "reddit.com",
    "stackoverflow": "stackoverflow.com",
    "wikipedia": "wikipedia.org",
}
_SAFESEARCH = {"0": "off", "1": "moderate", "2": "strict"}
_THEIR_NAMES = {"query": "q", "kind": "categories", "page": "pageno", "freshness": "time_range"}


def _search(event: HttpEvent, call: Call) -> HttpReply:
    fields = dropin.given(event, "q", may_repeat=("categories", "engines"), may_be_form=True)
    return dropin.success(_answer(dropin.search(call, *_request(fields))))


def _request(fields: Fields) -> tuple[Fields, tuple[Preference, ...]]:
    dropin.choice(fields, "format", {"json": None}, None)
    language = dropin.word(fields, "language", "all")
    kind, sites = _scope(dropin.entries(fields, "categories"), dropin.entries(fields, "engines"))
    ours = dropin.query_and_sites(fields.get("q")) | {
        "kind": kind,
        "language": None if language in ("all", "auto") else language,
        "freshness": dropin.choice(fields, "time_range", dropin.PERIODS, None),
        "safesearch": dropin.choice(fields, "safesearch", _SAFESEARCH, None),
        "page": fields.get("pageno"),
    }
    if sites and not ours.get("include_domains"):
        ours["include_domains"] = sites
    elif sites:
        raise InvalidRequest.about(
            "engines",
            "must not name a site if q has site: operators.",
            cause="a site, beside site: operators",
        )
    # LangChain sends en with every search, so it is no sign that anyone chose it.
    return ours, ("language",) if language == "en" else ()


def _scope(categories: list[str], engines: list[str]) -> tuple[str, list[str]]:
    """The kind of search, and the sites to keep to.

    SearXNG merges the results of all that a request names. So it is enough to serve one of them.
    """
    if categories and not {"general", "web", "news"}.intersection(categories):
        raise InvalidRequest.about(
            "categories", "must include general or news here.", cause="no general or news"
        )
    kind = "news" if categories and not {"general", "web"}.intersection(categories) else "web"
    if not engines or _WEB_ENGINES.intersection(engines):
        return kind, []
    if any(engine.removesuffix(" news") in _WEB_ENGINES for engine in engines):
        return "news", []
    if sites := [_SITE_ENGINES[engine] for engine in engines if engine in _SITE_ENGINES]:
        return kind, sites
    raise InvalidRequest.about(
        "engines",
        "must include one for the web or the news, such as google or bing news, "
        f"or one of {', '.join(_SITE_ENGINES)}.",
        cause="none is served",
    )


def _answer(answer: Answer) -> Fields:
    return {
        "query": answer.query,
        "number_of_results": answer.count,
        "results": [_result(each, rank, answer.kind) for rank, each in enumerate(answer.results)],
        "answers": [],
        "corrections": [answer.corrected_query] if answer.corrected_query else [],
        "infoboxes": [],
        "suggestions": [],
        "unresponsive_engines": [],
    }


def _result(result: Result, rank: int, kind: str) -> Fields:
    fields = {
        "title": result.title,
        "url": result.url,
        "content": result.description,
        "publishedDate": result.page_date and result.page_date.removesuffix("Z"),
        "score": dropin.score(rank),
        "engine": _OUR_ENGINES[kind],
        "engines": [_OUR_ENGINES[kind]],
        "category": _CATEGORIES[kind],
    }
    return dropin.marked(result, fields)


def _config(event: HttpEvent, call: Call) -> HttpReply:
    """One engine for each kind of search that the tenant can make. Clients choose among them."""
    can = call.ask(CAPABILITIES, CAPABILITIES.request())
    kinds = [kind for kind in _CATEGORIES if kind in can.kinds]
    engines = [
        {
            "name": _OUR_ENGINES[kind],
            "categories": [_CATEGORIES[kind], *(["web"] if kind == "web" else [])],
            "enabled": True,
            "paging": "page" in can.options,
            "language_support": "language" in can.options,
            "safesearch": "safesearch" in can.options,
            "time_range_support": "freshness" in can.options,
        }
        for kind in kinds
    ]
    categories = [_CATEGORIES[kind] for kind in kinds]
    return dropin.success(
        {"instance_name": "websearch", "categories": categories, "engines": engines, "plugins": []}
    )


def _failure(error: SearchError, call: Call) -> HttpReply:
    body = {"error": dropin.message(error, _THEIR_NAMES), "request_id": error.request_id}
    return dropin.failure(dropin.status(error, call, when_spent=402), body, error, call)


PROTOCOL = Protocol(
    routes={
        "": Route(_search, SEARCH),  # for clients that take a whole URL
        "search": Route(_search, SEARCH),
        "config": Route(_config, methods=("GET",)),
    },
    failure=_failure,
    advice="Of SearXNG's API, this serves /searxng, /searxng/search and /searxng/config.",
)
