"""Restrictions, from `Admin` to both functions."""

import json
from functools import cache

import pytest

from tests.standins.aws import error
from tests.standins.brave import hit, web
from tests.standins.events import with_jwt
from tests.standins.server import http
from tests.support import EVENT, KEY, QUERY, Clock, outcome
from websearch._store.profiles import ProfileStore
from websearch._store.table import Table
from websearch.admin import AdminError, Restrictions

ITEM_KEY = {"pk": {"S": "restrictions#acme"}}


@pytest.fixture(params=["search", "api"])
def ask(request, acme, start):
    """Searches as acme through one instance of each function in turn, and returns the answer."""
    instance = cache(lambda: start(request.param, limits_table="limits"))

    def ask(**fields):
        if request.param == "search":
            return instance()(EVENT | fields)
        return json.loads(instance()(with_jwt(body={"query": QUERY} | fields))["body"])

    return ask


def test_safesearch_is_raised_to_the_floor(acme, ask, brave):
    acme.restrict("acme", safesearch="strict")
    ask(safesearch="off")
    assert brave.seen[0].params["safesearch"] == "strict"


def test_results_come_only_from_allowed_domains_that_are_not_denied(acme, ask, brave):
    acme.restrict("acme", include_domains=".gov", exclude_domains=["b.gov"])
    hosts = ("a.gov", "www.b.gov", "a.com")
    brave.script.append(http(200, web(*(hit(url=f"https://{host}/") for host in hosts))))
    assert [result["source"] for result in ask()["results"]] == ["a.gov"]
    assert "$boost,site=gov" in brave.seen[0].params["goggles"]


def test_the_last_of_a_thousand_denied_domains_holds(acme, ask, brave):
    acme.restrict("acme", exclude_domains=[f"site{number:03}.com" for number in range(1000)])
    brave.script.append(http(200, web(hit(url="https://site999.com/"))))
    assert ask()["results"] == []


@pytest.mark.parametrize("fields", [{"kind": "news"}, {"include_domains": ["a.com"]}])
def test_a_request_outside_them_is_refused_unsent_and_its_reason_logged(
    acme, ask, brave, log, fields
):
    acme.restrict("acme", kinds="web", include_domains=".gov")
    assert outcome(ask(**fields)) == "invalid_request"
    assert not brave.seen
    assert log()[-1]["cause"] == f"restrictions: {next(iter(fields))}"


def test_another_tenant_is_not_restricted(acme, search):
    acme.set_key("globex", KEY)
    acme.restrict("acme", kinds="web")
    assert search(tenant="globex", kind="news") == "ok"


@pytest.mark.parametrize("is_restricted", [True, False])
def test_many_searches_cost_one_read(acme, ask, aws, is_restricted):
    if is_restricted:
        acme.restrict("acme", safesearch="strict")
    aws.seen.clear()
    assert [outcome(ask()) for _ in range(3)] == ["ok"] * 3
    assert [call["Key"] for call in aws.calls("GetItem")] == [ITEM_KEY]


def test_a_change_is_read_after_a_minute_and_not_before(acme, dynamodb):
    clock = Clock()
    store = ProfileStore(Table(dynamodb, "limits"), clock)
    store.read("acme")
    acme.restrict("acme", safesearch="strict")
    clock.now += 59
    assert store.read("acme").restrictions.safesearch == "off"
    clock.now += 1
    assert store.read("acme").restrictions.safesearch == "strict"


def test_a_search_fails_unsent_when_they_cannot_be_read(acme, ask, aws, brave, log):
    aws.next_replies("GetItem", *[error("InternalServerError", 500)] * 2)
    assert outcome(ask()) == "internal_error"
    assert not brave.seen
    assert log()[-1]["cause"] == "limits table: InternalServerError"


def test_a_damaged_one_fails_searches_until_it_is_set_again(acme, ask, dynamodb):
    item = ITEM_KEY | {"format": {"N": "1"}, "include_domains": {"S": "a.com"}}
    dynamodb.put_item(TableName="limits", Item=item)
    assert outcome(ask()) == "internal_error"
    with pytest.raises(AdminError, match="--clear"):
        acme.restrictions("acme")
    acme.restrict("acme", include_domains="a.com")
    assert outcome(ask()) == "ok"


def test_they_stay_off_the_item_that_every_search_writes(acme, dynamodb):
    acme.restrict("acme", exclude_domains="a.com")
    item = dynamodb.get_item(TableName="limits", Key={"pk": {"S": "acme"}})["Item"]
    assert item.keys() == {"pk", "format"}


def test_only_the_ones_that_are_named_change(acme):
    acme.restrict("acme", safesearch="strict", include_domains="a.com", kinds=["web"])
    assert acme.restrict("acme", include_domains="b.com", lift="kinds") == Restrictions(
        safesearch="strict", include_domains=("b.com",)
    )


def test_clear_lifts_all_that_are_not_named(acme):
    acme.restrict("acme", safesearch="strict", include_domains="a.com")
    assert acme.restrict("acme", kinds="web", clear=True) == Restrictions(kinds=("web",))


def test_two_writers_at_once_keep_each_others_change(acme, aws):
    def let_another_in_first(seen, answer=aws.answer):
        if b"restrictions#acme" in seen.body and b"strict" in seen.body:
            aws.answer = answer
            acme.restrict("acme", kinds="web")
        return answer(seen)

    aws.answer = let_another_in_first
    acme.restrict("acme", safesearch="strict")
    assert acme.restrictions("acme") == Restrictions(safesearch="strict", kinds=("web",))


@pytest.mark.parametrize("name", ["include_domains", "exclude_domains", "kinds", "safesearch"])
@pytest.mark.parametrize("value", ["", " ", ",", "None", "[]", [], [""], "a.com,"])
def test_an_empty_value_is_refused(acme, name, value):
    with pytest.raises(AdminError, match=name):
        acme.restrict("acme", **{name: value})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "Name a restriction"),
        ({"lift": "domains"}, "lift takes only"),
        ({"kinds": "web", "lift": ["kinds"]}, "both set and lifted"),
        ({"kinds": "images"}, "kinds must be"),
        ({"include_domains": "wikipedia"}, "single word"),
        ({"include_domains": [f"s{n}.com" for n in range(101)]}, "up to 100"),
        (
            {"include_domains": [f"{'x' * 50}{n}.com" for n in range(100)]},
            "fit in the provider's URL",
        ),
    ],
)
def test_a_bad_restriction_is_refused_with_its_cause(acme, arguments, cause):
    with pytest.raises(AdminError, match=cause):
        acme.restrict("acme", **arguments)
    assert acme.restrictions("acme") == Restrictions()
