"""What every provider must do. To add one, say how it writes its hits."""

import json
import sys
from datetime import datetime
from types import ModuleType

import pytest

from tests.standins.events import with_jwt
from tests.standins.server import Server, http
from tests.support import EVENT, KEY, outcome, samples
from websearch import ProviderAuth, Request, SearchError, registered
from websearch._store import profiles
from websearch.admin import Restrictions

FINDER = "finder:Finder"  # the one in the docs


def in_prose(moment):
    return moment and f"{datetime.fromisoformat(moment):%b %d, %Y}"


# For each provider: the variable for its URL, its secret, its body, and its names in a hit.
PROVIDERS = {
    "brave": (
        "WEBSEARCH_BRAVE_URL",
        "BRAVE_SEARCH_KEY",
        lambda hits: {"type": "search", "web": {"results": hits}},
        ("title", "url", "description", "page_age"),
    ),
    "tavily": (
        "WEBSEARCH_TAVILY_URL",
        "TAVILY_API_KEY",
        lambda hits: {"results": hits},
        ("title", "url", "content", "published_date"),
    ),
    "exa": (
        "WEBSEARCH_EXA_URL",
        "EXA_API_KEY",
        lambda hits: {"results": [hit | {"highlights": [hit.get("highlights")]} for hit in hits]},
        ("title", "url", "highlights", "publishedDate"),
    ),
    "serper": (
        "WEBSEARCH_SERPER_URL",
        "SERPER_API_KEY",
        lambda hits: {"organic": [hit | {"date": in_prose(hit.get("date"))} for hit in hits]},
        ("title", "link", "snippet", "date"),
    ),
    "perplexity": (
        "WEBSEARCH_PERPLEXITY_URL",
        "PERPLEXITY_API_KEY",
        lambda hits: {"results": hits},
        ("title", "url", "snippet", "date"),
    ),
    "searxng": (
        "WEBSEARCH_SEARXNG_URL",
        None,
        lambda hits: {"results": hits},
        ("title", "url", "content", "publishedDate"),
    ),
    "aws": (
        "WEBSEARCH_AWS_URL",
        None,
        lambda hits: {"results": hits},
        ("title", "url", "text", "publishedAt"),
    ),
    FINDER: (
        "FINDER_URL",
        "FINDER_KEY",
        lambda hits: {"items": hits},
        ("name", "link", "summary", "updated"),
    ),
}
OPTIONS = {
    "query": "another",
    "kind": "news",
    "country": "FR",
    "language": "fr",
    "freshness": "week",
    "safesearch": "strict",
    "page": 2,
    "extra_snippets": True,
    "with_news": True,
}
NORMALIZERS = {"count", "include_domains", "exclude_domains", "max_bytes"}


class Subject:
    def __init__(self, name, server, search, secret, body, names):
        self.name = name
        self.server, self.secret, self._search = server, secret, search
        self._body, self._names = body, names
        self.finds()

    def finds(self, *hits):
        rows = [dict(zip(self._names, hit, strict=False)) for hit in hits]
        self.server.always = http(200, self._body(rows))

    def search(self, **fields):
        return self._search(EVENT | fields)


@pytest.fixture(params=PROVIDERS)
def provider(request, start, aws, monkeypatch):
    variable, secret, body, names = PROVIDERS[request.param]
    monkeypatch.setitem(sys.modules, "finder", ModuleType("finder"))
    exec(samples("docs/providers.md", "python")[0], vars(sys.modules["finder"]))
    aws.secrets = {f"websearch/acme/{secret}": KEY}
    with Server() as server:
        monkeypatch.setenv(variable, server.url)
        if request.param == "aws":  # It serves only as a shared key.
            platform = request.getfixturevalue("platform")
            platform.tenant(providers="aws:shared")
            platform.set("shared#aws", monthly_budget=100)
            search = platform.start(aws_search_region="us-east-1")
        else:
            search = start(provider=request.param)
        yield Subject(request.param, server, search, secret, body, names)


def test_no_provider_and_no_option_is_left_out():
    assert set(registered()) | {FINDER} == set(PROVIDERS)
    assert set(OPTIONS) | NORMALIZERS == set(Request.model_fields)


def test_hits_become_results(provider):
    provider.finds(
        ("Script", "javascript:alert(1)"),
        (None, None, None, None),
        ("A<int> &amp; B", "https://A.org/", "<b>One</b> two", "2026-10-01T00:00:00"),
        ("Bare", "https://b.org/"),
    )
    fields = ("title", "url", "description", "page_date", "source")
    assert [tuple(map(result.get, fields)) for result in provider.search()["results"]] == [
        ("A<int> & B", "https://A.org/", "One two", "2026-10-01T00:00:00Z", "a.org"),
        ("Bare", "https://b.org/", "", None, "b.org"),
    ]


def test_no_hits_is_a_success(provider):
    assert provider.search()["results"] == []


def test_one_request_carries_the_query_as_text_and_the_key_in_one_header(provider, aws):
    query = "a&b=c #d é+%20"
    provider.search(query=query)
    (seen,) = provider.server.seen
    assert query in (json.loads(seen.body) if seen.body else seen.params).values()
    assert KEY not in seen.target + seen.body.decode()
    expected = 1 if provider.secret else 0
    assert sum(KEY in value for value in seen.headers.values()) == expected
    if provider.name != "aws":  # A shared key is counted in the table.
        assert len(aws.seen) == expected


@pytest.mark.parametrize(
    ("name", "value"),
    [*OPTIONS.items(), ("kind", "passages"), ("freshness", "2026-01-01to2026-02-01")],
)
def test_an_option_is_sent_or_refused_by_name(provider, name, value):
    provider.search()
    reply = provider.search(**{name: value})
    sent = [(seen.target, seen.body) for seen in provider.server.seen]
    if (provider.name, value) == ("aws", "passages"):  # Its every reply has them.
        assert reply["kind"] == "passages"
    elif len(sent) == 2:
        assert sent[0] != sent[1]
    else:
        assert outcome(reply) == "invalid_request"
        assert reply["error"]["message"].startswith(name)


def test_count_and_filters_hold_whatever_comes_back(provider):
    provider.finds(
        *((host, f"https://{host}") for host in ("b.org", "x.a.org", "a.org", "y.a.org"))
    )
    reply = provider.search(count=1, include_domains="a.org", exclude_domains="x.a.org")
    assert [result["source"] for result in reply["results"]] == ["a.org"]


@pytest.mark.parametrize("body", [b"", b"<html>", b"[]", b"null", b'{"other": 1}', b"\xff"])
def test_something_else_is_an_invalid_response(provider, body):
    provider.server.always = http(200, body)
    assert outcome(provider.search()) == "invalid_response"


@pytest.mark.parametrize("status", [302, 400, 401, 403, 404, 422, 429, 500, 503])
def test_a_failure_is_classified_in_fixed_words(provider, status):
    provider.server.always = http(status, {"error": "sesame"}, {"Retry-After": 7})
    reply = provider.search()
    error = reply["error"]
    assert error["kind"] == "backend"
    assert error["status"] == status
    assert "sesame" not in str(reply)
    if status == 429:
        assert outcome(reply) == "rate_limited"
        assert error["retry_after"] == 7
    elif not 400 <= status < 500:
        assert outcome(reply) == "provider_error"


def test_searxng_searches_and_a_command_stays_a_query(start, searxng):
    reply = start(provider="searxng")({"tenant": "anyone", "query": "!!class", "count": 3})
    assert reply["provider"] == "searxng"
    assert reply["count"] == 3


class OwnError(SearchError):
    code = "finder_is_sad"
    retry_after = 1e12


class OwnKindOfAuth(ProviderAuth):
    def __init__(self):
        pass


@pytest.mark.parametrize("provider", [FINDER], indirect=True)
@pytest.mark.parametrize(
    ("error", "code"),
    [
        (SearchError(), "provider_error"),
        (SearchError("Its own words \ud800"), "provider_error"),
        (OwnError("Its own words"), "provider_error"),
        (OwnKindOfAuth(), "provider_auth"),
        (SearchError(cause=KeyError(), retry_after=1.5), "provider_error"),
    ],
)
def test_a_providers_own_error_is_answered_under_a_published_code(provider, start, error, code):
    sys.modules["finder"].Finder.classify = lambda *_: error
    provider.server.always = http(418)
    assert outcome(provider.search()) == code
    assert provider.search()["error"].get("retry_after", 1) in (1, 2, 86400)
    with pytest.raises(SearchError, match=code):
        provider.search(raise_errors=True)
    body = start("api")(with_jwt(body={"query": "q"}))["body"]
    assert outcome(json.loads(body.encode())) == code


@pytest.mark.parametrize("provider", [FINDER], indirect=True)
def test_a_floor_that_the_provider_cannot_apply_is_not_silently_dropped(provider, start, dynamodb):
    sys.modules["finder"].Finder.options = ("page",)
    strict = profiles.to_item(
        profiles.item_key("acme"), profiles.Profile(Restrictions(safesearch="strict"))
    )
    dynamodb.put_item(TableName="limits", Item=strict)
    assert "cannot apply" in start(limits_table="limits")(EVENT)["error"]["message"]
    assert not provider.server.seen
