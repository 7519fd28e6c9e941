import json
from urllib.parse import quote

import pytest
from pydantic import SecretStr

import websearch
from tests.standins.brave import context, failure, hit, web
from websearch import InvalidResponse, Settings, parse
from websearch.providers import Response
from websearch.providers.brave import Brave

BRAVE = Brave(Settings())


def request(**fields):
    return parse({"query": "q", **fields})


def params(**fields):
    return BRAVE.build(request(**fields), {"BRAVE_SEARCH_KEY": SecretStr("k")}).params


def read(body, **fields):
    return BRAVE.read(request(**fields), json.dumps(body).encode())


def classify(status, body=None, headers=None, **fields):
    response = Response(status, headers or {}, json.dumps(body).encode())
    return BRAVE.classify(request(**fields), response)


def test_the_least_that_is_sent():
    assert params(kind="news") == {"q": "q", "count": 10, "safesearch": "moderate"}
    assert params() == params(kind="news") | {"result_filter": "web,query"}
    assert params(with_news=True)["result_filter"] == "web,query,news"


@pytest.mark.parametrize("kind", ["web", "news"])
def test_every_option_is_sent(kind):
    sent = params(
        kind=kind,
        count=5,
        country="uk",
        language="fr",
        freshness="week",
        safesearch="off",
        page=3,
        extra_snippets=True,
        include_domains="a.com,bücher.de",
        exclude_domains="x.a.com",
    )
    assert sent == params(kind=kind) | {
        "count": 5,
        "country": "GB",
        "search_lang": "fr",
        "freshness": "pw",
        "safesearch": "off",
        "offset": 2,
        "extra_snippets": "true",
        "goggles": "$discard\n$boost,site=a.com\n$boost,site=xn--bcher-kva.de\n"
        "$discard,site=x.a.com",
    }


def test_an_exclusion_alone_does_not_discard_the_rest():
    assert params(exclude_domains="a.com")["goggles"] == "$discard,site=a.com"


@pytest.mark.parametrize(
    "pair",
    [
        *("ja jp", "ja-JP jp", "zh zh-hans", "zh-CN zh-hans", "zh-TW zh-hant", "zh-HK zh-hant"),
        *("zh-Hant zh-hant", "zh-Hans-HK zh-hans", "pt pt-br", "pt_BR pt-br", "pt-PT pt-pt"),
        *("no nb", "en-GB en-gb", "en-US en", "fr-CA fr", "xx xx"),
    ],
)
def test_languages_take_braves_spelling(pair):
    ours, braves = pair.split()
    assert params(language=ours)["search_lang"] == braves


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("web", {"type": "search"}),
        ("web", {"query": {"original": "q"}}),
        ("web", {"web": None}),
        ("news", {"type": "news"}),
        ("news", {"results": None}),
    ],
)
def test_no_hits_is_a_success(kind, body):
    assert read(body, kind=kind).hits == []


@pytest.mark.parametrize(
    "body", [{}, [], {"ok": 1}, {"web": []}, {"web": {"results": {}}}, failure(422, "VALIDATION")]
)
def test_another_shape_is_not_mistaken_for_no_hits(body):
    with pytest.raises(InvalidResponse):
        read(body)


def test_a_lone_surrogate_or_a_byte_order_mark_does_not_cost_the_whole_body():
    body = '\ufeff{"results": [{"title": "a\\ud800b"}]}'.encode()
    assert BRAVE.read(request(kind="news"), body).hits[0].title == "a\ud800b"


def test_a_list_that_holds_no_hit_is_not_taken_for_nothing_found():
    with pytest.raises(websearch.InvalidResponse):
        BRAVE.read(websearch.parse({"query": "q"}), json.dumps(web(None, 5, "x")).encode())


def test_only_the_first_thousand_hits_are_read():
    assert len(read(web(*[{}] * 1001)).hits) == 1000


def test_only_web_descriptions_are_html():
    assert read(web(hit())).html == ("description",)
    assert read({"results": [hit()]}, kind="news").html == ()


def test_there_is_no_more_after_the_last_page():
    body = web(hit(), more_results_available=True)
    assert [read(body, page=page).more for page in (9, 10)] == [True, False]


def invalid(*loc):
    return failure(422, "VALIDATION", {"errors": [{"loc": list(loc), "input": "sesame"}]})


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (422, failure(422, "SUBSCRIPTION_TOKEN_INVALID"), "ProviderAuth"),
        (422, invalid("header", "x-subscription-token"), "ProviderAuth"),
        (422, invalid("header", "cache-control"), "InvalidRequest"),
        (404, failure(404, "SUBSCRIPTION_NOT_FOUND"), "ProviderAuth"),
        (401, None, "ProviderAuth"),
        (403, None, "ProviderError"),
        (422, failure(422, "VALIDATION"), "InvalidRequest"),
        (400, failure(400, "OPTION_NOT_IN_PLAN"), "InvalidRequest"),
        (403, failure(403, "OPTION_NOT_IN_PLAN"), "InvalidRequest"),
        (429, failure(429, "RATE_LIMITED"), "RateLimited"),
        (429, "<html>", "RateLimited"),
        (429, failure(429, "QUOTA_LIMITED"), "QuotaExceeded"),
        (429, failure(429, "USAGE_LIMIT_EXCEEDED"), "QuotaExceeded"),
        (402, None, "QuotaExceeded"),
        (422, {"error": {"code": ["x"]}}, "InvalidRequest"),
        (302, None, "ProviderError"),
        (503, "<html>", "ProviderError"),
    ],
)
def test_the_code_decides_before_the_status(status, body, expected):
    assert isinstance(classify(status, body), getattr(websearch, expected))


@pytest.mark.parametrize(
    ("name", "fields", "words"),
    [
        ("search_lang", {"language": "xx"}, "the language"),
        ("country", {"country": "IE"}, "known to work: AR, AT, AU"),
        ("q", {"kind": "passages"}, "the query. Change it"),
        ("offset", {"page": 2}, "the page"),
        ("goggles", {"include_domains": "a.com"}, "include_domains"),
        ("q", {}, "the query."),
        ("q", {"kind": "news"}, "400 characters and 50 words"),
        ("sesame", {}, "a parameter"),
    ],
)
def test_a_refused_parameter_is_named_in_our_words(name, fields, words):
    message = classify(422, invalid("query", name), **fields).message
    assert words in message
    assert "sesame" not in message


def windows(limit, remaining, reset):
    names = ("x-ratelimit-limit", "x-ratelimit-remaining", "x-ratelimit-reset")
    return dict(zip(names, (limit, remaining, reset), strict=True))


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        (windows("1, 2000", "0, 1871", "1, 165342"), 1),
        (windows("50, 0", "0, 0", "1, 704214"), 1),
        (windows("1, 2000", "0, 0", "1, 5342"), 5342),
        ({"retry-after": "999999999999"}, 86400),
        (windows("x", "", "9" * 5000), 1),
        (windows("1", "0", "1") | {"retry-after": "7"}, 7),
        ({"retry-after": "1.5"}, 2),
        ({"retry-after": "0"}, 1),
        ({"retry-after": "-3"}, 1),
        ({"retry-after": "Fri, 15 Jan 2027 08:00:30 GMT", "date": "15 Jan 2027 08:00 GMT"}, 30),
    ],
)
def test_the_wait_after_a_rate_limit(headers, seconds):
    assert classify(429, failure(429, "RATE_LIMITED"), headers).retry_after == seconds


def test_passages_are_asked_for_with_safesearch_and_a_budget():
    outbound = BRAVE.build(
        request(
            kind="passages", count=4, max_bytes=16384, freshness="day", include_domains="a.org"
        ),
        {"BRAVE_SEARCH_KEY": SecretStr("k")},
    )
    assert outbound.path == "/llm/context"
    assert outbound.params == {
        "q": "q",
        "safesearch": "moderate",
        "freshness": "pd",
        "goggles": "$discard\n$boost,site=a.org",
        "maximum_number_of_urls": 4,
        "maximum_number_of_tokens": 4096,
        "maximum_number_of_tokens_per_url": 2048,
    }


@pytest.mark.parametrize(
    ("ages", "page_date", "age"),
    [
        (["Friday, April 24, 2026", "2026-04-24", "2 days ago"], "2026-04-24", "2 days ago"),
        (["2026-04-24", "2026-04-24T08:00:00Z", 5], "2026-04-24T08:00:00Z", None),
        ([], None, None),
        (None, None, None),
    ],
)
def test_a_passage_takes_its_date_from_its_source(ages, page_date, age):
    page = {"url": "https://a.org/", "title": "T", "snippets": ["one"]}
    body = context(page, sources={"https://a.org/": {"age": ages}})
    (found,) = read(body, kind="passages").hits
    assert found.passages == ["one"]
    assert found.page_date == page_date
    assert found.age == age


def test_no_passages_is_a_success_and_another_shape_is_not():
    assert read({"grounding": {"generic": []}}, kind="passages").hits == []
    with pytest.raises(InvalidResponse):
        read({"other": 1}, kind="passages")


def test_a_plan_without_passages_is_told_so():
    error = classify(400, failure(400, "OPTION_NOT_IN_PLAN"), kind="passages")
    assert "subscription does not include passages" in error.message


def test_exclusions_that_would_not_fit_the_url_are_not_sent():
    long_hosts = [f"{n}.{'x' * 60}.{'y' * 60}.{'z' * 60}.org" for n in range(40)]
    rules = params(include_domains=long_hosts[:20], exclude_domains=long_hosts[20:])["goggles"]
    assert rules.count("$boost") == 20
    assert len(quote(rules)) <= 6000
