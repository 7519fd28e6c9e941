"""Tavily, Exa, Serper and Perplexity: what they are sent, and how their replies are read."""

import json

import pytest
from pydantic import SecretStr

from websearch import (
    InvalidRequest,
    InvalidResponse,
    ProviderAuth,
    ProviderError,
    Settings,
    normalize,
    parse,
)
from websearch._contract.errors import published_class
from websearch.providers import Response, load_provider, tavily_countries
from websearch.providers.adapter import Adapter

RANGE = "2026-01-05to2026-03-31"


def request(**fields):
    return parse({"query": "qq", **fields})


def build(name, search):
    provider = load_provider(name, Settings())
    Adapter(provider).check(search)
    return provider.build(search, dict.fromkeys(provider.secrets, SecretStr("sesame")))


def results(name, reply, **fields):
    page = load_provider(name, Settings()).read(request(**fields), json.dumps(reply).encode())
    return normalize(request(**fields), page, name).results


def found(**fields):
    return {"title": "T", "url": "https://a.org/", "link": "https://a.org/"} | fields


@pytest.mark.parametrize(
    ("name", "fields", "expected"),
    [
        ("tavily", {}, {"max_results": 10, "search_depth": "basic", "safe_search": None}),
        ("tavily", {"country": "uk"}, {"country": "united kingdom"}),
        ("tavily", {"language": "pt-BR"}, {"language": "pt", "filter_by_language": True}),
        ("tavily", {"language": "zh-Hant"}, {"language": "zh-tw"}),
        ("tavily", {"freshness": "pw"}, {"time_range": "week", "filter_by_published_date": True}),
        ("tavily", {"freshness": RANGE}, {"start_date": "2026-01-05", "end_date": "2026-04-01"}),
        ("tavily", {"freshness": "0001-01-01to9999-12-31"}, {"end_date": "9999-12-31"}),
        ("tavily", {"include_domains": ".gov,a.org"}, {"include_domains": ["*.gov", "a.org"]}),
        ("exa", {"kind": "news"}, {"category": "news", "moderation": None}),
        ("exa", {"freshness": RANGE}, {"endPublishedDate": "2026-03-31T23:59:59.999Z"}),
        ("exa", {"exclude_domains": ".zip,a.org"}, {"excludeDomains": ["a.org"]}),
        (
            "exa",
            {"kind": "passages", "count": 4, "max_bytes": 8000},
            {"contents": {"highlights": {"maxCharacters": 2000}, "maxAgeHours": -1}},
        ),
        ("serper", {"count": 3, "country": "FR"}, {"num": 10, "gl": "fr"}),
        ("serper", {"include_domains": "a.org,b.org"}, {"q": "qq site:a.org OR site:b.org"}),
        ("perplexity", {"language": "pt-BR"}, {"search_language_filter": ["pt"]}),
        ("perplexity", {"freshness": RANGE}, {"search_after_date_filter": "01/05/2026"}),
        ("perplexity", {"exclude_domains": "a.org,.zip"}, {"search_domain_filter": ["-a.org"]}),
        (
            "perplexity",
            {"include_domains": "a.org", "exclude_domains": "x.a.org"},
            {"search_domain_filter": ["a.org"]},
        ),
    ],
)
def test_what_is_sent(name, fields, expected):
    outbound = build(name, request(**fields))
    sent = json.loads(outbound.body)
    assert {field: sent.get(field) for field in expected} == expected
    assert "sesame" not in repr(outbound)


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("tavily", {"country": "AQ"}),
        ("tavily", {"country": "FR", "kind": "news"}),
        ("tavily", {"query": "site:a.org site:b.org"}),
        ("exa", {"include_domains": ".gov"}),
        ("serper", {"include_domains": ".gov"}),
        ("serper", {"freshness": RANGE}),
        ("serper", {"page": 2, "count": 5}),
        ("serper", {"page": 2, "count": 20}),
        ("tavily", {"query": "猫"}),
        ("perplexity", {"language": "fil"}),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(name, fields):
    with pytest.raises(InvalidRequest, match=f"^{next(iter(fields))} "):
        build(name, request(**fields))


@pytest.mark.parametrize(
    ("name", "most"), [("tavily", 300), ("exa", 1200), ("serper", 20), ("perplexity", 20)]
)
def test_a_tenants_list_of_sites_is_sent_whole_or_refused(name, most):
    def including(count):
        sites = tuple(f"site{number}.org" for number in range(count))
        return request().model_copy(update={"include_domains": sites})

    assert build(name, including(most)).body.count(b".org") == most
    with pytest.raises(InvalidRequest, match=f"^include_domains .* {most} "):
        build(name, including(most + 1))


def test_perplexity_is_sent_a_suffix_with_its_dot():
    sent = json.loads(build("perplexity", request(include_domains=".gov,a.org")).body)
    assert sent["search_domain_filter"] == [".gov", "a.org"]


def test_tavilys_countries_can_be_read_both_ways():
    assert tavily_countries.CODES["south korea"] == "KR"
    assert len(tavily_countries.CODES) == len(tavily_countries.NAMES)


def test_exa_costs_more_above_ten_results():
    exa = load_provider("exa", Settings())
    assert [exa.price_of(request(count=count)) for count in (1, 10, 11, 20)] == [7, 7, 8, 17]


@pytest.mark.parametrize(
    ("markdown", "description"),
    [
        ("# Tides\n\nThe **moon** pulls *twice*. ## Why", "Tides The moon pulls twice. Why"),
        ("![logo](/a.png) See [tides](https://a.org/T_(sea)).", "See tides."),
        ("- Run `ls`\n```sh\nls -l\n```", "Run ls ls -l"),
        ("| a | b |\n| --- | --- |\n| 1 | 2 |", "| a | b | | 1 | 2 |"),
        ("One. [...] Two.", "One. … Two."),
        (
            "C# f(*args, **kwargs) 2**8 a[i](x) __init__",
            "C# f(*args, **kwargs) 2**8 a[i](x) __init__",
        ),
        ("Tide comes in. " * 50, ("Tide comes in. " * 20).strip()),
        ("tides " * 100, ("tides " * 50).strip() + "…"),
        ("潮" * 1000, "潮" * 299 + "…"),
        (["not", "text"], ""),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_description_is_short_plain_text(markdown, description):
    (result,) = results("tavily", {"results": [found(content=markdown)]})
    assert result.description == description


@pytest.mark.parametrize(
    ("name", "hit"),
    [
        ("tavily", found(content="if a:\n    b [...]   c")),
        ("exa", found(highlights=["if a:\n    b\n...\n  c", None])),
        ("perplexity", found(snippet="if a:\n    b\n...\n  c\n")),
    ],
)
def test_passages_are_split_where_text_was_left_out(name, hit):
    (result,) = results(name, {"results": [hit]}, kind="passages")
    assert result.passages == ["if a:\n    b", "  c"]


@pytest.mark.parametrize(
    ("name", "hit", "page_date"),
    [
        ("tavily", found(published_date="Sun, 04 Oct 2026 17:00:00 GMT"), "2026-10-04T17:00:00Z"),
        ("tavily", found(published_date="Mon, 31 Feb 2026 17:00:00 GMT"), None),
        ("exa", found(publishedDate="2025-09-05T00:00:00.000Z"), "2025-09-05T00:00:00Z"),
        ("serper", found(date="May 3, 2024"), "2024-05-03T00:00:00Z"),
        ("serper", found(date="2 months ago"), None),
        ("perplexity", found(date="2026-07-29"), "2026-07-29T00:00:00Z"),
        ("perplexity", found(date=None, last_updated="2026-08-18"), None),
    ],
)
def test_a_date_is_real_or_null(name, hit, page_date):
    (result,) = results(name, {"results": [hit], "organic": [hit]})
    assert result.page_date == page_date


@pytest.mark.parametrize(
    ("name", "field", "undated"),
    [
        ("brave", "page_age", [None]),
        ("tavily", "published_date", []),
        ("exa", "publishedDate", []),
        ("perplexity", "date", [None]),
    ],
)
def test_a_result_dated_outside_the_range_is_dropped(name, field, undated):
    dates = ["2026-01-04", "2026-01-05", "2026-03-31T23:59:59Z", "2026-03-31T23:00:00-05:00", None]
    reply = {"results": [found(**{field: date}) for date in dates]}
    kept = results(name, reply, freshness=RANGE, kind="web" if name == "perplexity" else "news")
    expected = ["2026-01-05T00:00:00Z", "2026-03-31T23:59:59Z", *undated]
    assert [result.page_date for result in kept] == expected


def test_a_page_that_exa_has_no_title_for_is_kept():
    assert results("exa", {"results": [found(title=None)]})[0].title == "https://a.org/"


@pytest.mark.parametrize("fields", [{}, {"freshness": "day"}])
@pytest.mark.parametrize("hits", [["a", 7], [{"url": "/relative", "title": "T"}]])
def test_hits_that_are_all_unusable_are_an_error(hits, fields):
    with pytest.raises(InvalidResponse):
        results("exa", {"results": hits}, **fields)


def test_an_unusable_hit_beside_old_ones_is_no_error():
    hits = [found(date="2001-01-01"), found(url="/relative")]
    assert results("perplexity", {"results": hits}, freshness="day") == []


def test_serper_may_leave_out_an_empty_section():
    assert results("serper", {"searchParameters": {"q": "q"}}) == []


@pytest.mark.parametrize(
    ("name", "status", "body", "expected"),
    [
        ("tavily", 422, {"detail": [{"loc": ["body"]}]}, InvalidRequest),
        ("tavily", 401, {}, ProviderAuth),
        ("tavily", 403, {}, ProviderError),
        ("tavily", 403, {"detail": {"error": "Forbidden"}}, InvalidRequest),
        ("exa", 403, {"tag": "SOME_NEW_TAG"}, InvalidRequest),
        ("exa", 403, {"tag": "ACCESS_DENIED"}, InvalidRequest),
        ("exa", 403, {"tag": "TEAM_BLOCKED"}, ProviderError),
        ("exa", 403, {"tag": "INVALID_API_KEY"}, ProviderAuth),
        ("serper", 403, {"message": "Unauthorized.", "statusCode": 403}, ProviderAuth),
        ("serper", 403, {"message": "Forbidden"}, ProviderError),
        ("perplexity", 403, {"error": {"type": "forbidden"}}, InvalidRequest),
        ("tavily", 434, {}, ProviderError),
        ("exa", 402, {"tag": "X402_PAYMENT_REQUIRED"}, ProviderAuth),
        ("exa", 403, {"tag": "PROHIBITED_CONTENT"}, InvalidRequest),
        ("serper", 400, {"message": ["other"]}, InvalidRequest),
        ("perplexity", 400, {"error": {"type": "invalid_request", "code": 400}}, InvalidRequest),
    ],
)
def test_the_rarer_failures(name, status, body, expected):
    response = Response(status, {}, json.dumps(body).encode())
    error = load_provider(name, Settings()).classify(request(), response)
    assert published_class(error) is expected
