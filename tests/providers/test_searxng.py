import pytest

from tests.standins.searxng import Engine
from tests.standins.server import http, stall
from tests.support import EVENT, outcome
from websearch import InvalidRequest, Settings, parse
from websearch.providers import Response
from websearch.providers.adapter import Adapter
from websearch.providers.searxng import Searxng

SEARXNG = Searxng(Settings(searxng_url="http://127.0.0.1:9"))
REQUEST = parse({"query": "q"})


def params(**fields):
    request = parse({"query": "q", **fields})
    Adapter(SEARXNG).check(request)
    return SEARXNG.build(request, {}).params


def paths(searxng):
    return [seen.path for seen in searxng.seen]


def test_what_is_sent(start, searxng):
    assert params() == {"q": "q", "format": "json", "categories": "general", "safesearch": 1}
    asked = {"kind": "news", "safesearch": "strict", "freshness": "pm", "country": "ALL"}
    start(provider="searxng")(EVENT | asked | {"query": "q"})
    assert searxng.seen[-1].params == {
        "q": "q",
        "format": "json",
        "engines": "wire",
        "safesearch": "2",
        "time_range": "month",
    }


@pytest.mark.parametrize(
    ("language", "country", "sent"),
    [
        ("fr", None, "fr"),
        ("pt_br", None, "pt-BR"),
        ("en", "uk", "en-GB"),
        ("en-GB", "GB", "en-GB"),
        ("zh-Hans", None, "zh-CN"),
        ("zh-Hant", None, "zh-TW"),
        ("es-419", None, "es"),
    ],
)
def test_the_locale(language, country, sent):
    assert params(language=language, country=country)["language"] == sent


@pytest.mark.parametrize(
    "fields",
    [
        {"freshness": "2026-01-01to2026-02-01"},
        {"country": "FR"},
        {"country": "FR", "language": "en-US"},
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(fields):
    with pytest.raises(InvalidRequest, match=f"^{next(iter(fields))} "):
        params(**fields)


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("!!g :fr <3 x <² y", r"\!!g \:fr \<3 x \<² y"),
        ("a != b ! c : d a!b <b", "a != b ! c : d a!b <b"),
        ("sum 41", '"sum 41"'),
        ("max 1.5 -2", '"max 1.5 -2"'),
        ("range 100", '"range 100"'),
        ("max 1,000", '"max 1,000"'),
        ("random uuid", '"random uuid"'),
        ("sum 41 songs", "sum 41 songs"),
        ("random forest", "random forest"),
    ],
)
def test_a_query_stays_a_query(typed, sent):
    assert params(query=typed)["q"] == sent


def test_the_engines_hear_of_the_included_domains():
    assert params(include_domains="a.org,.gov")["q"] == "q site:a.org OR site:gov"


@pytest.mark.parametrize("root", ["", "/", "/search", "/search/"])
def test_the_root_may_be_the_address_of_the_search_page(start, searxng, root):
    assert start(provider="searxng", searxng_url=searxng.url + root)(EVENT)["count"] == 10


def test_content_is_plain_text(start, searxng):
    found = {"url": "https://a.org/", "title": "T", "content": "git clone <url> then cd <dir>"}
    searxng.always = http(200, {"results": [found]})
    assert start(provider="searxng")(EVENT)["results"][0]["description"] == found["content"]


@pytest.mark.parametrize(
    ("status", "retryable", "advice"),
    [(403, False, "search.formats"), (404, False, "address"), (429, True, "pass_ip")],
)
def test_a_wrong_set_up_is_named(status, retryable, advice):
    error = SEARXNG.classify(REQUEST, Response(status, {}, b""))
    assert error.retryable is retryable
    assert advice in error.message


@pytest.mark.parametrize(
    ("suspended", "provider"), [({"south"}, "searxng"), ({"north", "south"}, "brave")]
)
def test_finding_nothing_is_an_outage_only_if_every_engine_is_down(
    platform, searxng, brave, suspended, provider
):
    platform.tenant(providers="searxng,brave")
    searxng.suspended = suspended
    reply = platform.start()(EVENT | {"query": "zzqx"})
    assert (reply["provider"], reply["count"]) == (provider, 0)
    assert brave.billed == (provider == "brave")


def test_an_engine_that_was_not_asked_does_not_hide_an_outage(start, searxng):
    searxng.engines["south"] = Engine("general", time_range_support=False)
    searxng.suspended = {"north"}
    assert outcome(start(provider="searxng")(EVENT | {"freshness": "day"})) == "provider_error"


@pytest.mark.parametrize("floor", ["strict", "moderate"])
def test_an_engine_with_no_safesearch_never_reaches_a_restricted_tenant(platform, searxng, floor):
    searxng.engines["tabloid"] = Engine("news", safesearch=False)
    platform.tenant(providers="searxng", safesearch=floor)
    platform.tenant("free", providers="searxng")
    search, news = platform.start(), EVENT | {"kind": "news"}
    assert search(news | {"tenant": "free"})["results"][0]["url"] == searxng.ADULT
    urls = [result["url"] for result in search(news)["results"]]
    assert urls
    assert searxng.ADULT not in urls


def test_the_level_holds_even_if_the_instance_asks_other_engines(start, searxng, monkeypatch):
    searxng.engines["tabloid"] = Engine("general", safesearch=False)
    monkeypatch.setattr(searxng, "asked", lambda _: ["north", "tabloid"])
    results = start(provider="searxng")(EVENT | {"safesearch": "strict"})["results"]
    assert len(results) == 10
    assert searxng.ADULT not in [result["url"] for result in results]


@pytest.mark.parametrize("asked", [{"safesearch": "strict"}, {"freshness": "year"}])
@pytest.mark.parametrize("config", [None, http(404), http(200, b"<html>"), http(200, {}), stall])
def test_what_no_engine_is_known_to_have_is_refused_and_fails_over(
    platform, searxng, asked, config
):
    searxng.config = config
    searxng.engines["wire"] = Engine("news", safesearch=False, time_range_support=False)
    platform.tenant(providers="searxng,brave")
    search, news = platform.start(timeout=2), EVENT | {"kind": "news"} | asked
    error = search(news | {"provider": "searxng"})["error"]
    assert (error["code"], error["field"]) == ("txco_web_invalid_request", *asked)
    assert search(news)["provider"] == "brave"
    assert "/search" not in paths(searxng)
    assert platform.bill() == {"brave tenant": 1}


def test_engines_that_are_down_are_an_outage_if_the_config_cannot_be_read(start, searxng):
    searxng.config, searxng.suspended = http(500), {"south"}
    assert outcome(start(provider="searxng")(EVENT | {"query": "zzqx"})) == "provider_error"


def test_the_config_is_fetched_only_when_it_matters_and_is_then_kept(start, searxng):
    search = start(provider="searxng")
    searxng.suspended = {"south"}
    for changes in ({}, {"safesearch": "strict"}, {"freshness": "year"}, {"query": "zzqx"}):
        assert search(EVENT | changes)["ok"]
    assert paths(searxng) == ["/search", "/config", "/search", "/search", "/search"]


def test_a_query_that_it_answers_itself_is_never_an_empty_success(start, searxng):
    search = start(provider="searxng")
    search(EVENT | {"query": "range 100"})
    assert searxng.seen[-1].params["q"] == '"range 100"'
    searxng.script.append(http(200, {"results": [], "answers": [{"engine": "answerer: new"}]}))
    error = search(EVENT)["error"]
    assert (error["field"], error["billed"]) == ("query", False)


def test_400_is_a_bad_parameter():
    assert type(SEARXNG.classify(REQUEST, Response(400, {}, b""))) is InvalidRequest


def test_an_engine_that_skips_most_queries_does_not_hide_an_outage(start, searxng):
    categories = {"north": ["general", "web"], "currency": ["currency", "general"]}
    engines = [{"name": n, "categories": c, "enabled": True} for n, c in categories.items()]
    searxng.config = http(200, {"engines": engines})
    searxng.script.append(
        http(200, {"results": [], "unresponsive_engines": [["north", "CAPTCHA"]]})
    )
    assert outcome(start(provider="searxng")(EVENT)) == "provider_error"


def test_unsafe_hits_do_not_hide_that_the_safe_engines_are_down(start, searxng, monkeypatch):
    searxng.engines["north"] = Engine("general", safesearch=False)
    searxng.suspended = {"south"}
    monkeypatch.setattr(searxng, "asked", lambda _: ["north", "south"])
    assert outcome(start(provider="searxng")(EVENT | {"safesearch": "strict"})) == "provider_error"


@pytest.mark.parametrize(("status", "retryable"), [(502, True), (404, False)])
def test_a_config_that_is_only_down_is_worth_another_try(start, searxng, status, retryable):
    searxng.config = http(status)
    error = start(provider="searxng")(EVENT | {"safesearch": "strict"})["error"]
    assert (error["field"], error["retryable"]) == ("safesearch", retryable)
