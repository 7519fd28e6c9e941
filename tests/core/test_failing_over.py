"""A tenant's list of providers: which is chosen, and when the next one is tried."""

import time

import pytest

from tests.standins.providers import OF_TENANTS, STAND_INS
from tests.standins.server import http
from tests.support import EVENT, QUERY, SECRET, outcome
from websearch import LocalClient, MissingSecret, SettingsError
from websearch._core import service
from websearch._store import profiles


def tried(line):
    return [(attempt["provider"], attempt["outcome"]) for attempt in line["attempts"]]


@pytest.mark.parametrize("name", [name for name in OF_TENANTS if name != "brave"])
def test_a_tenant_is_served_by_its_own_provider_and_no_other_is_dialled(platform, brave, name):
    platform.tenant(providers=name)
    assert platform.start()(EVENT)["provider"] == name
    assert brave.connections == 0
    assert platform.bill() == {f"{name} tenant": 1}


def test_the_second_provider_is_not_dialled_while_the_first_answers(platform, tavily):
    platform.tenant(providers="brave,tavily")
    assert platform.start()(EVENT)["provider"] == "brave"
    assert tavily.connections == 0


@pytest.mark.parametrize(
    ("first", "fault", "failure"),
    [
        (name, fault, failure)
        for name in OF_TENANTS
        for fault, failure in [
            ("bad_key", "provider_auth"),
            ("no_credit", "quota_exceeded"),
            ("rate_limit", "rate_limited"),
            ("outage", "provider_error"),
        ]
        if fault in STAND_INS[name].refusals
    ],
)
def test_a_free_failure_fails_over_and_is_counted_once_under_the_one_that_answered(
    platform, stand_in, aws, log, first, fault, failure
):
    second = "tavily" if first == "brave" else "brave"
    platform.tenant(providers=f"{first},{second}")
    stand_in(first).fault = fault
    search = platform.start()
    aws.seen.clear()
    assert search(EVENT)["provider"] == second
    assert len(aws.calls("UpdateItem")) == 3  # the claim, the change of provider, and the release
    assert platform.bill() == {f"{second} tenant": 1}
    (line,) = log()
    assert tried(line) == [(first, failure), (second, "ok")]
    assert (line["FellOver"], line["Searches"], line["Fault.service"]) == (1, 1, 0)
    assert line["Fault.provider"] == (fault == "outage")
    for sender, receiver in [(first, second), (second, first)]:
        key = stand_in(sender).key
        assert not key or key not in repr(list(stand_in(receiver).seen))


def test_no_key_fails_over(platform, aws, brave):
    platform.tenant(providers="brave,exa")
    del aws.secrets[SECRET]
    assert platform.start()(EVENT)["provider"] == "exa"
    assert not brave.seen


def test_no_connection_fails_over(platform):
    platform.tenant(providers="brave,exa")
    assert platform.start(brave_url="https://127.0.0.1:9")(EVENT)["provider"] == "exa"


def test_a_connection_that_hangs_is_given_up_in_time_for_the_next(platform, brave, log):
    platform.tenant(providers="brave,exa")
    brave.connect_seconds = 3
    assert platform.start(timeout=2)(EVENT)["provider"] == "exa"
    assert tried(log()[0]) == [("brave", "timeout"), ("exa", "ok")]


@pytest.mark.parametrize(("fault", "failure"), [("hang", "timeout"), ("cut", "connection_failed")])
def test_a_search_that_may_be_billed_is_never_sent_again(platform, brave, exa, fault, failure):
    platform.tenant(providers="brave,exa")
    brave.fault = fault
    assert outcome(platform.start(timeout=1)(EVENT)) == failure
    assert exa.connections == 0
    assert platform.bill() == {"brave tenant": 1}


@pytest.mark.parametrize(
    ("reply", "changes", "failure"),
    [
        (http(200, b"<html>"), {}, "invalid_response"),
        (http(500), {"page": 2}, "provider_error"),
    ],
)
def test_what_else_does_not_fail_over(platform, brave, searxng, reply, changes, failure):
    platform.tenant(providers="brave,searxng")
    brave.script.append(reply)
    assert outcome(platform.start()(EVENT | changes)) == failure
    assert searxng.connections == 0


@pytest.mark.parametrize("status", [400, 403, 422])
@pytest.mark.parametrize("first", [name for name in OF_TENANTS if name != "searxng"])
def test_what_a_provider_refuses_at_no_cost_fails_over(platform, stand_in, searxng, first, status):
    platform.tenant(providers=f"{first},searxng")
    stand_in(first).script.append(http(status, {"error": {"code": "VALIDATION"}}))
    assert platform.start()(EVENT)["provider"] == "searxng"
    assert platform.bill() == {"searxng tenant": 1}


def test_a_free_serper_account_leaves_included_domains_to_the_next(platform, serper):
    platform.tenant(providers="serper,brave")
    serper.always = http(400, {"message": "Query pattern not allowed for free accounts"})
    search, event = platform.start(), EVENT | {"include_domains": "python.org"}
    assert search(event)["provider"] == "brave"
    assert search(event | {"provider": "serper"})["error"]["field"] == "include_domains"


def test_a_query_outside_a_providers_known_limits_is_not_sent_to_it(platform, tavily):
    platform.tenant(providers="tavily,brave")
    search, event = platform.start(), EVENT | {"query": "猫"}
    assert search(event)["provider"] == "brave"
    assert search(event | {"provider": "tavily"})["error"]["field"] == "query"
    assert tavily.connections == 0


def test_a_refusal_under_a_content_policy_ends_the_search(platform, exa, brave):
    platform.tenant(providers="exa,brave")
    exa.script.append(http(403, {"tag": "PROHIBITED_CONTENT"}))
    error = platform.start()(EVENT)["error"]
    assert (error["code"], error["billed"]) == ("txco_web_invalid_request", False)
    assert not brave.seen


@pytest.mark.parametrize("name", [name for name in STAND_INS if name != "searxng"])
@pytest.mark.parametrize("body", [b"<html>Blocked</html>", b"error code: 1020", {"message": "No"}])
def test_a_firewalls_403_blames_neither_the_key_nor_the_operator(
    platform, stand_in, log, name, body
):
    platform.tenant(providers=f"{name}:shared")
    platform.share(name, monthly_budget=10)
    stand_in(name).script.append(http(403, body))
    assert outcome(platform.start(aws_search_region="us-east-1")(EVENT)) == "provider_error"
    assert log()[0]["Fault.service"] == 0


def test_a_site_that_exa_may_not_serve_is_named_before_a_refused_key(platform, exa, brave, log):
    platform.tenant(providers="brave,exa:shared")
    platform.share("exa", monthly_budget=10)
    brave.fault = "bad_key"
    exa.script.append(http(403, {"tag": "SOURCE_NOT_AVAILABLE"}))
    error = platform.start()(EVENT | {"include_domains": "reddit.com"})["error"]
    assert (error["code"], error["field"]) == ("txco_web_invalid_request", "include_domains")
    assert log()[0]["Fault.service"] == 0


@pytest.mark.parametrize(("fault", "billed"), [("outage", False), ("cut", True), ("hang", True)])
def test_a_failure_says_whether_it_may_have_been_billed(start, brave, fault, billed):
    brave.fault = fault
    assert start(timeout=1)(EVENT)["error"]["billed"] is billed
    assert brave.billed == billed


def test_the_tenants_own_limit_stops_every_provider(platform, brave, exa):
    platform.tenant(providers="brave,exa")
    platform.set("acme", monthly_budget=1)
    search = platform.start()
    assert [outcome(search(EVENT)) for _ in range(2)] == ["ok", "quota_exceeded"]
    assert (brave.billed, exa.connections) == (1, 0)


@pytest.mark.parametrize(
    ("faults", "provider", "failure", "counted"),
    [
        (("bad_key", "outage", "rate_limit"), "exa", "provider_error", {}),
        (("no_credit", "bad_key", "bad_key"), "brave", "quota_exceeded", {}),
        (("outage", "cut", None), "exa", "connection_failed", {"exa tenant": 1}),
    ],
)
def test_which_failure_the_caller_gets(platform, stand_in, faults, provider, failure, counted):
    names = ["brave", "exa", "serper"]
    platform.tenant(providers=",".join(names))
    for name, fault in zip(names, faults, strict=True):
        stand_in(name).fault = fault
    reply = platform.start()(EVENT)
    assert (reply["provider"], outcome(reply)) == (provider, failure)
    assert platform.bill() == counted


@pytest.mark.parametrize(
    "changes", [{"kind": "passages"}, {"safesearch": "strict"}, {"include_domains": ".org"}]
)
def test_an_entry_that_cannot_honour_the_request_is_passed_over(platform, serper, changes):
    platform.tenant(providers="serper,brave")
    search = platform.start()
    assert search(EVENT | changes)["provider"] == "brave"
    assert serper.connections == 0
    refusal = search(EVENT | changes | {"provider": "serper"})
    assert outcome(refusal) == "invalid_request"
    assert refusal["error"]["message"].startswith(next(iter(changes)))


def test_a_missing_key_does_not_hide_that_the_request_is_invalid(platform, aws, exa):
    platform.tenant(providers="brave,exa")
    del aws.secrets[SECRET]
    exa.script.append(http(400))
    assert outcome(platform.start()(EVENT)) == "invalid_request"


def test_a_later_page_comes_from_the_provider_of_the_first_or_is_refused(platform, brave):
    platform.tenant(providers="tavily,brave")
    search, second_page = platform.start(), EVENT | {"page": 2}
    assert search(second_page)["error"]["message"].startswith("page must be left out with tavily")
    assert not brave.seen
    assert search(second_page | {"provider": "brave"})["ok"]
    assert search(second_page | {"extra_snippets": True})["provider"] == "brave"


def test_a_safesearch_floor_needs_a_provider_that_is_known_to_keep_it(platform, serper, tavily):
    platform.tenant(providers="serper,tavily", safesearch="moderate")
    assert platform.start()(EVENT)["provider"] == "tavily"
    assert b'"safe_search":true' in tavily.seen[0].body
    assert serper.connections == 0


def test_a_request_picks_one_provider_of_its_tenants_list_and_no_other(platform, brave, exa):
    platform.tenant(providers="brave,exa")
    search = platform.start()
    assert search(EVENT | {"provider": " Exa"})["provider"] == "exa"
    exa.fault = "outage"
    assert outcome(search(EVENT | {"provider": "exa"})) == "provider_error"
    refusal = search(EVENT | {"provider": "tavily"})["error"]
    assert refusal["message"] == "provider must be brave or exa here."
    assert not brave.seen


def test_after_three_outages_a_provider_is_tried_last_for_a_while(platform, brave, monkeypatch):
    platform.tenant(providers="brave,exa")
    search = platform.start()
    brave.fault = "cut"
    assert [search(EVENT)["ok"] for _ in range(5)] == [False] * 3 + [True] * 2
    assert len(brave.seen) == 3
    brave.fault = None
    monkeypatch.setattr(service, "TRIED_LAST_SECONDS", 0.01)
    time.sleep(0.02)
    assert search(EVENT)["provider"] == "brave"


def test_a_provider_that_is_down_is_still_tried_by_those_who_have_no_other(platform, brave):
    search = platform.start()
    brave.script += [http(500)] * 3
    assert [search(EVENT)["ok"] for _ in range(4)] == [False] * 3 + [True]


@pytest.mark.parametrize(
    ("fault", "changes"),
    [("bad_key", {}), ("no_credit", {}), ("rate_limit", {}), ("hang", {"timeout": 0.2})],
)
def test_one_tenant_cannot_change_anothers_order(platform, brave, fault, changes):
    platform.tenant(providers="brave,exa")
    platform.tenant("other", providers="brave")
    search = platform.start()
    brave.fault = fault
    for _ in range(3):
        search(EVENT | {"tenant": "other"} | changes)
    brave.fault = None
    assert search(EVENT)["provider"] == "brave"


def test_a_query_that_searxng_fails_with_a_200_changes_no_order(platform, searxng):
    platform.tenant(providers="searxng,brave")
    search = platform.start()
    searxng.fault = "outage"
    assert [search(EVENT)["provider"] for _ in range(3)] == ["brave"] * 3
    searxng.fault = None
    assert search(EVENT)["provider"] == "searxng"


def test_timeouts_after_a_tenants_own_wait_change_no_order(platform, brave, monkeypatch):
    monkeypatch.setattr("websearch._limits.quota.MIN_SECONDS_AFTER_A_WAIT", 0.1)
    platform.tenant(providers="brave,exa")
    platform.tenant("paced", providers="brave")
    search = platform.start(timeout=1)
    brave.fault = "hang"
    for _ in range(3):
        platform.set("paced", rate_per_second=100, next_turn_ms=int(time.time() * 1000) + 300)
        search(EVENT | {"tenant": "paced"})
    brave.fault = None
    assert len(brave.seen) == 3
    assert search(EVENT)["provider"] == "brave"


def test_three_timeouts_with_the_whole_deadline_do(platform, brave):
    platform.tenant(providers="brave,exa")
    search = platform.start(timeout=1)
    search(EVENT)
    brave.fault = "hang"
    assert [outcome(search(EVENT)) for _ in range(4)] == ["timeout"] * 3 + ["ok"]


def test_a_provider_that_the_stack_lacks_is_outlived_and_sets_off_the_alarm(platform, log):
    platform.tenant(providers="searxng,brave")
    assert platform.start(searxng_url="")(EVENT)["provider"] == "brave"
    (line,) = log()
    assert line["Fault.service"] == 1
    assert line["attempts"][0]["cause"] == "providers: searxng is not set up"


@pytest.mark.parametrize("stored", [{"S": "os:system"}, {"S": ""}, {"SS": ["brave"]}])
def test_a_list_that_cannot_be_read_loads_no_code_and_fails(platform, dynamodb, brave, stored):
    item = profiles.item_key("acme") | {"format": {"N": "2"}, "providers": stored}
    dynamodb.put_item(TableName="limits", Item=item)
    assert "stored providers cannot be read" in platform.start()(EVENT)["error"]["message"]
    assert not brave.seen


@pytest.mark.parametrize("listed", [["tavily", "exa"], "Tavily, exa"])
def test_a_local_client_fails_over_too(monkeypatch, tavily, exa, listed):
    with pytest.raises(MissingSecret, match="Set TAVILY_API_KEY"):
        LocalClient(provider=listed).search(QUERY)
    monkeypatch.setenv("EXA_API_KEY", exa.key)
    assert LocalClient(provider=listed).search(QUERY).provider == "exa"
    with pytest.raises(SettingsError, match="A key is for one provider"):
        LocalClient(tavily.key, provider=listed)
