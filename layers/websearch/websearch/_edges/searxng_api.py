"""SearXNG's protocol, whichever provider answers. See `dropin` for the rule that it keeps to."""

from pydantic_core import Url

from websearch._contract.answer import Answer, Result
from websearch._contract.errors import InvalidRequest
from websearch._contract.operations import CAPABILITIES, SEARCH
from websearch._contract.request import MAX_PAGE
from websearch._core.call import Call
from websearch._edges import dropin, searxng_syntax
from websearch._edges.dropin import Fields
from websearch._edges.http_event import HttpEvent, HttpReply
from websearch._edges.routes import Protocol, Route

_CATEGORIES = {"web": "general", "news": "news"}
_OUR_ENGINES = {"web": "websearch", "news": "websearch news"}
# Clients send 1 unasked, and SearXNG applies it only where an engine can. So does our default.
_SAFESEARCH = {"0": "off", "1": None, "2": "strict"}


def _search(event: HttpEvent, call: Call) -> HttpReply:
    fields = dropin.given(event, "q", may_repeat=("categories", "engines"), may_be_form=True)
    dropin.choice(fields, "format", {"json": None})
    # As in SearXNG, a command in the query overrules the field that says the same.
    query = searxng_syntax.read_query(fields.get("q"))
    scope = searxng_syntax.scope(query, fields)
    language = query.language or dropin.word(fields, "language", "all")
    ours = dropin.query_and_sites(query.text) | {
        "kind": scope.kind,
        "language": None if language in searxng_syntax.ANY_LANGUAGE else language,
        "freshness": dropin.choice(fields, "time_range", dropin.PERIODS),
        "safesearch": dropin.choice(fields, "safesearch", _SAFESEARCH),
        "page": dropin.whole_number(fields, "pageno", 1, most=MAX_PAGE),
    }
    words = dropin.SITES_IN_Q | {
        "kind": f"{scope.kind_field} ({_CATEGORIES[scope.kind]})",
        "page": f"pageno {ours['page']}",
        "freshness": "time_range",
    }
    if query.language:
        words["language"] = "q (in its :language command)"
    if ours["safesearch"] == "strict":
        words["safesearch"] = "safesearch 2"
    if scope.sites:
        if ours.get("include_domains"):
            rule = "must not choose a site's engine if q has site: operators."
            raise InvalidRequest.about(
                scope.sites_field, rule, cause="a site, beside site: operators"
            )
        ours["include_domains"] = scope.sites
        words["include_domains"] = f"{scope.sites_field} (in its engines' sites)"
    is_unasked = not query.language and dropin.is_english(language)
    answer = dropin.search(call, ours, ("language",) if is_unasked else (), words)
    return dropin.success(_answer(answer))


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
    """A result, with every field that SearXNG always sends."""
    url = Url(result.url)
    fields = {
        "title": result.title,
        "url": result.url,
        "content": result.description,
        "publishedDate": result.page_date and result.page_date.removesuffix("Z"),
        "score": dropin.score(rank),
        "engine": _OUR_ENGINES[kind],
        "engines": [_OUR_ENGINES[kind]],
        "category": _CATEGORIES[kind],
        "positions": [rank + 1],
        "parsed_url": [url.scheme, url.host, url.path, "", url.query or "", url.fragment or ""],
        "template": "default.html",
        "thumbnail": "",
        "img_src": "",
        "priority": "",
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


PROTOCOL = Protocol(
    routes={
        "": Route(_search, SEARCH),  # for clients that take a whole URL
        "search": Route(_search, SEARCH),
        "config": Route(_config, methods=("GET",)),
    },
    failure=dropin.plain_failure,
    advice="Of SearXNG's API, this serves /searxng, /searxng/search and /searxng/config.",
)
