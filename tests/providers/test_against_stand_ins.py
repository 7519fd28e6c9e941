"""Every built-in provider, from `LocalClient` to the stand-in that checks what it sends."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.standins.providers import STAND_INS
from tests.standins.standin import Plan
from tests.support import QUERY
from websearch import (
    ConnectionFailed,
    InvalidRequest,
    LocalClient,
    MissingSecret,
    ProviderAuth,
    ProviderError,
    QuotaExceeded,
    RateLimited,
    Timeout,
)
from websearch.providers import BUILT_IN

WITH_KEYS = [name for name, provider in STAND_INS.items() if provider.key_name]
QUOTING = ["tavily", "exa", "perplexity"]


def only(names):
    return pytest.mark.parametrize("server", names, indirect=True)


@pytest.fixture(params=STAND_INS)
def server(request, stand_in):
    return stand_in(request.param)


@pytest.fixture
def search(server, monkeypatch):
    if server.key_name:
        monkeypatch.setenv(server.key_name, server.key)
    with LocalClient(provider=server.name) as client:
        yield lambda query=QUERY, **fields: client.search(query, **fields)


def days_ago(days):
    return f"{datetime.now(UTC) - timedelta(days):%Y-%m-%d}"


def test_every_provider_has_a_stand_in():
    assert list(STAND_INS) == list(BUILT_IN)


def test_a_search_with_the_key_in_the_usual_variable_is_billed_once(server, search):
    answer = search(count=5)
    assert (answer.provider, answer.count, server.billed) == (server.name, 5, 1)
    assert all(result.description and not result.passages for result in answer.results)
    assert any(result.page_date for result in answer.results)


@only(WITH_KEYS)
def test_a_missing_key_is_named(server):
    with pytest.raises(MissingSecret, match=server.key_name):
        LocalClient(provider=server.name).search(QUERY)


@only(QUOTING)
def test_passages_keep_their_lines_and_descriptions_are_plain(search):
    quoted, described = search(kind="passages").results[0], search().results[0]
    assert quoted.passages[0].startswith(f"## {quoted.title}\n\n")
    assert len(quoted.passages) > 1
    assert described.description.startswith(f"{described.title} ")


@only(["brave", "tavily", "exa", "serper"])
def test_news(search):
    assert search(kind="news", count=3).count == 3


@only([*WITH_KEYS, "aws"])
def test_a_small_site_can_fill_the_page(search):
    answer = search("the", count=5, include_domains="tiny.example", exclude_domains="a.org,.zip")
    assert [result.source for result in answer.results] == ["tiny.example"] * 5


@only(WITH_KEYS)
def test_a_country_is_sent_in_a_form_that_the_provider_takes(search):
    assert search(country="uk").results
    assert search(country="all").results


def test_no_result_is_older_than_the_period(search):
    results = search("the", freshness="month").results
    assert results
    assert all(result.page_date >= days_ago(31) for result in results if result.page_date)


@only(["brave", "aws", *QUOTING])
def test_a_range_may_be_one_day(search):
    day = next(result.page_date[:10] for result in search().results if result.page_date)
    results = search(freshness=f"{day}to{day}", count=20).results
    assert {result.page_date[:10] for result in results if result.page_date} == {day}


@only(["tavily", "exa", "aws"])
def test_an_undated_page_does_not_slip_through_a_date_filter(search):
    assert not all(result.page_date for result in search(count=20).results)
    assert all(result.page_date for result in search(count=20, freshness="year").results)


@only(["serper"])
def test_pages_neither_skip_nor_repeat(search, stand_in):
    paged = [result.url for page in (1, 2) for result in search(page=page).results]
    with LocalClient(stand_in("brave").key, provider="brave") as brave:
        assert paged == [result.url for result in brave.search(QUERY, count=20).results]


@only(["brave"])
def test_a_passages_query_may_be_as_long_as_any(search):
    assert search(" ".join(["class"] * 75), kind="passages").results


def test_only_strict_safesearch_is_ever_refused(server, search):
    assert search(safesearch="off").results
    if server.name in ("serper", "perplexity", "aws"):
        with pytest.raises(InvalidRequest, match=r"^safesearch "):
            search(safesearch="strict")
        assert len(server.seen) == 1
    else:
        assert search(safesearch="strict").results


@pytest.mark.parametrize(
    ("server", "fault", "expected"),
    [
        *((name, "bad_key", ProviderAuth) for name in WITH_KEYS),
        *((name, "no_credit", QuotaExceeded) for name in WITH_KEYS),
        *((name, "rate_limit", RateLimited) for name in STAND_INS),
        *((name, "outage", ProviderError) for name in STAND_INS),
    ],
    indirect=["server"],
)
def test_a_refusal_is_understood_and_is_free(server, search, fault, expected):
    server.fault = fault
    with pytest.raises(expected) as raised:
        search()
    assert server.billed == 0
    assert not raised.value.billed


@only(WITH_KEYS)
def test_a_spend_cap_is_no_credit(server, search):
    server.plans[server.key].spend_cap_reached = True
    with pytest.raises(QuotaExceeded):
        search()


@only(["tavily"])
@pytest.mark.parametrize(("fault", "expected"), [("hang", Timeout), ("cut", ConnectionFailed)])
def test_a_lost_answer_is_billed(server, search, fault, expected):
    server.fault = fault
    with pytest.raises(expected):
        search(timeout=1)
    assert server.billed == 1


@pytest.mark.parametrize(
    ("server", "lacking", "fields"),
    [
        ("tavily", "safe_search", {"safesearch": "strict"}),
        ("exa", "moderation", {"safesearch": "strict"}),
        ("serper", "operators", {"include_domains": "example.com"}),
    ],
    indirect=["server"],
)
def test_what_a_plan_lacks_is_not_blamed_on_the_key(server, search, lacking, fields):
    server.plans[server.key] = Plan(lacks=(lacking,))
    assert search(exclude_domains="example.com").results
    with pytest.raises(InvalidRequest, match="subscription"):
        search(**fields)
