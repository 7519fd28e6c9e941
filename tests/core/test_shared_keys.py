"""Tenants that search on the operator's key, and tenants on plans."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from tests.standins.aws import error
from tests.standins.server import http
from tests.standins.standin import Plan
from tests.support import EVENT, Clock, outcome
from websearch import SettingsError
from websearch._contract.restrictions import Restrictions
from websearch._store import counters, profiles
from websearch._store.table import Table

SHARED = "shared#tavily"


@pytest.fixture
def shared(platform):
    platform.share("tavily", rate_per_second=0, monthly_budget=0)
    platform.tenant(providers="tavily:shared")
    return platform


def test_a_search_is_counted_for_its_tenant_and_against_the_key(shared, aws):
    search = shared.start()
    aws.seen.clear()
    assert search(EVENT)["provider"] == "tavily"
    assert len(aws.calls("UpdateItem")) == 3
    assert (shared.bill(), shared.searches(SHARED)) == ({"tavily operator": 1}, 1)


@pytest.mark.parametrize(
    "event", [{"tenant": "stranger"}, {"tenant": "own"}, {"tenant": "_shared"}]
)
def test_only_a_list_that_says_so_reaches_the_key(shared, aws, tavily, event):
    shared.tenant("own", providers="tavily")
    del aws.secrets["websearch/own/TAVILY_API_KEY"]
    assert outcome(shared.start(provider="tavily")(EVENT | event)) in (
        "missing_secret",
        "no_tenant",
    )
    assert not tavily.seen


def test_the_stacks_provider_cannot_be_shared_and_no_table_means_no_shared_key(shared, start):
    assert outcome(start(provider="tavily")(EVENT)) == "missing_secret"
    with pytest.raises(SettingsError, match="only a tenant's or a plan's list"):
        start(provider="tavily:shared")


def test_a_key_whose_limits_were_never_set_is_not_used(shared, dynamodb, tavily):
    dynamodb.delete_item(TableName="limits", Key={"pk": {"S": SHARED}})
    assert outcome(shared.start()(EVENT)) == "missing_secret"
    assert (list(tavily.seen), shared.item(SHARED), shared.searches()) == ([], {}, 0)


def test_the_budget_holds_across_tenants_and_instances_and_a_refusal_costs_nothing(shared, tavily):
    shared.set(SHARED, monthly_budget=5)
    names = [f"tenant{number}" for number in range(4)]
    for name in names:
        shared.tenant(name, providers="tavily:shared")
    instances = [shared.start() for _ in names]

    def three_searches(search, name):
        return [outcome(search(EVENT | {"tenant": name})) for _ in range(3)]

    with ThreadPoolExecutor() as pool:
        outcomes = [each for some in pool.map(three_searches, instances, names) for each in some]
    assert sorted(outcomes) == ["ok"] * 5 + ["quota_exceeded"] * 7
    assert tavily.billed == shared.searches(SHARED) == sum(map(shared.searches, names)) == 5


def test_the_pace_holds_across_tenants_and_a_refusal_costs_nothing(shared, tavily):
    shared.set(SHARED, rate_per_second=1)
    tavily.plans[tavily.key] = Plan(per_second=1)
    names = [f"tenant{number}" for number in range(5)]
    for name in names:
        shared.tenant(name, providers="tavily:shared")
    instances = [shared.start() for _ in names]
    with ThreadPoolExecutor(5) as pool:
        replies = list(pool.map(lambda go, name: go(EVENT | {"tenant": name}), instances, names))
    assert set(map(outcome, replies)) == {"ok", "rate_limited"}
    assert len(tavily.seen) == tavily.billed == sum(map(shared.searches, names)) > 1
    for name, reply in zip(names, replies, strict=True):
        minutes = [n for key, n in shared.item(name).items() if key.startswith("minute:")]
        assert minutes == [{"N": "1" if reply["ok"] else "0"}]


@pytest.mark.parametrize(
    ("fault", "failure"),
    [
        ("bad_key", "provider_auth"),
        ("no_credit", "quota_exceeded"),
        ("no secret", "missing_secret"),
        ("removed", "missing_secret"),
    ],
)
def test_its_failures_are_the_operators(shared, aws, tavily, log, fault, failure):
    if fault == "no secret":
        del aws.secrets["websearch/_shared/TAVILY_API_KEY"]
    elif fault == "removed":
        shared.set(SHARED, disabled=1, removed=1)
    else:
        tavily.fault = fault
    reply = shared.start()(EVENT)
    assert outcome(reply) == failure
    assert "platform's" in reply["error"]["message"]
    assert "tenant" not in reply["error"]["message"]
    (line,) = log()
    assert (line["blame"], line["Fault.service"], line["Fault.tenant"]) == ("service", 1, 0)
    assert (line["SharedKeyFault"], "StackFault" in line) == (1, False)
    assert shared.searches() == shared.searches(SHARED) == 0


def test_a_result_that_quotes_the_key_is_withheld(shared, tavily):
    quoting = {"title": "Echo", "url": "https://example.org/", "content": f"Bearer {tavily.key}"}
    tavily.script.append(http(200, {"results": [quoting]}))
    reply = shared.start()(EVENT)
    assert outcome(reply) == "invalid_response"
    assert tavily.key not in str(reply)


def test_an_outage_is_still_the_providers(shared, tavily, log):
    tavily.fault = "outage"
    shared.start()(EVENT)
    assert log()[0]["blame"] == "provider"


def test_falling_over_hides_neither_a_revoked_key_nor_a_spent_one(shared, tavily, log):
    shared.tenant(providers="tavily:shared,brave")
    shared.set(SHARED, monthly_budget=1)
    search = shared.start()
    tavily.script.append(tavily.refusal("bad_key"))
    assert [search(EVENT)["provider"] for _ in range(3)] == ["brave", "tavily", "brave"]
    assert [line["Fault.service"] for line in log()] == [1, 0, 1]
    assert shared.bill() == {"brave tenant": 2, "tavily operator": 1}
    assert shared.searches(SHARED) == 1


def test_a_tenants_own_key_can_come_before_the_shared_one(shared, aws, tavily):
    shared.tenant(providers="tavily,tavily:shared")
    aws.secrets["websearch/acme/TAVILY_API_KEY"] = "tvly-revoked-0123456789"
    assert shared.start()(EVENT | {"provider": "tavily"})["ok"]
    assert shared.bill() == {"tavily operator": 1}


def test_a_rotated_key_is_read_as_soon_as_the_old_one_is_refused(shared, aws, tavily):
    search = shared.start()
    search(EVENT)
    tavily.plans = {"tvly-rotated-0123456789": Plan()}
    aws.secrets["websearch/_shared/TAVILY_API_KEY"] = "tvly-rotated-0123456789"
    assert [outcome(search(EVENT)) for _ in range(2)] == ["provider_auth", "ok"]


# Plans


@pytest.mark.parametrize(
    ("stacks", "plans", "own", "admitted"),
    [(1, None, None, 1), (1, 2, None, 2), (3, 2, 1, 1), (1, 1, 3, 3), (1, 0, None, 4)],
)
def test_a_tenants_limit_beats_its_plans_which_beats_the_stacks(
    platform, stacks, plans, own, admitted
):
    platform.plan("free", limits={} if plans is None else {"monthly_budget": plans})
    platform.tenant(plan="free")
    platform.set("acme", monthly_budget=own)
    search = platform.start(monthly_budget=stacks)
    assert sum(search(EVENT)["ok"] for _ in range(4)) == admitted


def test_a_tenants_list_beats_its_plans(shared):
    shared.plan("free", providers="tavily:shared")
    shared.tenant(plan="free")
    shared.tenant("own", providers="exa", plan="free")
    search = shared.start()
    assert [search(EVENT | {"tenant": t})["provider"] for t in ("acme", "own")] == ["tavily", "exa"]


def test_the_plans_restrictions_and_the_tenants_both_hold(platform, brave):
    platform.plan("school", safesearch="strict", include_domains="example.com", kinds="web,news")
    platform.tenant(plan="school", include_domains="docs.example.com,a.org", kinds="web,passages")
    search = platform.start()
    assert search(EVENT)["ok"]
    assert brave.seen[0].params["safesearch"] == "strict"
    assert brave.seen[0].params["goggles"] == "$discard\n$boost,site=docs.example.com"
    for kind in ("news", "passages"):
        assert outcome(search(EVENT | {"kind": kind})) == "invalid_request"


@pytest.mark.parametrize(
    ("plans", "own"),
    [
        ({"include_domains": "a.org"}, {"include_domains": "b.org"}),
        ({"kinds": "web"}, {"kinds": "news"}),
    ],
)
def test_restrictions_with_nothing_in_common_allow_nothing(platform, brave, plans, own):
    platform.plan("narrow", **plans)
    platform.tenant(plan="narrow", **own)
    assert "leave nothing" in platform.start()(EVENT)["error"]["message"]
    assert not brave.seen


@pytest.mark.parametrize("fault", ["absent", "failing", "later format"])
def test_if_the_plan_cannot_be_read_the_search_fails(platform, aws, dynamodb, brave, fault):
    platform.tenant(plan="free")
    if fault == "failing":
        platform.plan("free")
        aws.next_replies("GetItem", None, *[error("InternalServerError", 500)] * 2)
    if fault == "later format":
        item = profiles.plan_key("free") | {"format": {"N": "9"}}
        dynamodb.put_item(TableName="limits", Item=item)
    assert outcome(platform.start()(EVENT)) == "internal_error"
    assert not brave.seen


def test_a_plan_is_read_once_for_all_its_tenants_and_again_after_a_minute(platform, aws, dynamodb):
    clock = Clock()
    store = profiles.ProfileStore(Table(dynamodb, "limits"), clock)
    platform.plan("free", limits={"monthly_budget": 1})
    for name in ("early", "late"):
        platform.tenant(name, plan="free")
    aws.seen.clear()
    store.read("early")
    platform.plan("free", limits={"monthly_budget": 2})
    clock.now += 59
    assert store.read("late").limits == {"monthly_budget": 1}
    assert len(aws.calls("GetItem")) == 3
    clock.now += 1
    assert store.cached("late") is None
    assert store.read("late").limits == {"monthly_budget": 2}


def test_a_tenant_with_its_own_key_and_no_plan_costs_one_read_of_each_and_two_writes(platform, aws):
    search = platform.start()
    aws.seen.clear()
    search(EVENT)
    search(EVENT)
    operations = ("GetItem", "GetSecretValue", "UpdateItem")
    assert [len(aws.calls(name)) for name in operations] == [1, 1, 4]
    assert counters.state(platform.item("acme")) == "enabled"


@pytest.mark.parametrize(
    ("profile", "expected"),
    [
        (profiles.Profile(Restrictions(safesearch="strict")), "1"),
        (profiles.Profile(plan="free"), "2"),
        (profiles.Profile(reading=False), "2"),
        (profiles.Profile(providers=(profiles.Entry("exa", True), profiles.Entry("brave"))), "2"),
    ],
)
def test_an_item_has_the_new_format_only_if_it_holds_something_new(profile, expected):
    item = profiles.to_item(profiles.item_key("acme"), profile)
    assert item["format"] == {"N": expected}
    assert profiles.from_item(item) == profile


# What one tenant cannot do to the others


@pytest.mark.parametrize("text", ["", "\u200b\u200b", "%PDF-1.4\n1 0 obj\n<<>>"])
def test_a_page_with_no_text_is_billed_so_it_is_counted_and_not_fetched_again(
    shared, tavily, exa, text
):
    shared.share("exa", monthly_budget=0)
    shared.tenant(providers="tavily:shared,exa:shared", reading=True)
    tavily.script.append(http(200, {"results": [{"raw_content": text}]}))
    reply = shared.start()({"operation": "read", "tenant": "acme", "url": "https://example.org/"})
    assert outcome(reply) == "page_unavailable"
    assert (shared.searches(), shared.searches(SHARED), exa.connections) == (1, 1, 0)


def test_a_reply_with_no_usable_hit_is_counted_and_not_asked_for_again(shared, tavily, exa):
    shared.share("exa", monthly_budget=0)
    shared.tenant(providers="tavily:shared,exa:shared")
    tavily.script.append(http(200, {"results": [{"title": "Tides", "url": "/tides"}] * 10}))
    reply = shared.start()(EVENT)
    assert (outcome(reply), reply["error"]["billed"]) == ("invalid_response", True)
    assert (shared.searches(), shared.searches(SHARED), exa.connections) == (1, 1, 0)


def test_an_option_that_the_operators_subscription_lacks_is_the_operators_fault(
    shared, tavily, log
):
    shared.tenant(providers="tavily:shared", safesearch="moderate")
    tavily.script.append(http(403, {"detail": {"error": "Forbidden"}}))
    assert "The platform's subscription" in shared.start()(EVENT)["error"]["message"]
    assert log()[0]["Fault.service"] == 1


def test_an_option_that_the_tenant_chose_and_the_subscription_lacks_is_not(shared, tavily, log):
    tavily.script.append(http(403, {"detail": {"error": "Forbidden"}}))
    assert shared.start()(EVENT | {"safesearch": "strict"})["error"]["field"] == "safesearch"
    assert log()[0]["blame"] == "tenant"


@pytest.mark.parametrize("providers", ["tavily:shared", "tavily:shared,brave"])
@pytest.mark.parametrize("whose", ["the provider's", "ours"])
def test_a_rate_that_one_tenant_can_reach_is_no_fault_of_the_service_or_the_provider(
    shared, tavily, log, providers, whose
):
    shared.tenant(providers=providers)
    if whose == "ours":
        shared.set(SHARED, rate_per_second=1, next_turn_ms=int(time.time() * 1000) + 9000)
    else:
        tavily.fault = "rate_limit"
    shared.start()(EVENT)
    (line,) = log()
    assert line["attempts"][0]["outcome"] == "rate_limited"
    assert (line["Fault.service"], line["Fault.provider"]) == (0, 0)


def busy_by(way):
    """What a tenant's item holds when it has been sending searches, with its limits off or on."""
    if way == "its minute":
        return {counters.minute_counter(time.time() + ahead): {"N": "400"} for ahead in (-60, 0)}
    return {"leases": {"SS": [counters.new_lease(time.time() + 60) for _ in range(3)]}}


@pytest.mark.parametrize("way", ["its minute", "its searches in flight"])
def test_a_busy_tenant_waits_outside_the_queue_while_another_goes_first(
    shared, dynamodb, tavily, aws, way
):
    shared.tenant("quiet", providers="tavily:shared")
    dynamodb.put_item(TableName="limits", Item={"pk": {"S": "acme"}} | busy_by(way))
    instances = {tenant: shared.start(timeout=8) for tenant in ("acme", "quiet")}
    next_turn = int(time.time() * 1000) + 3000
    shared.set(SHARED, rate_per_second=2, next_turn_ms=next_turn)
    aws.seen.clear()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(instances["acme"], {"tenant": "acme", "query": "busy"})
        while SHARED not in str(aws.calls("UpdateItem")) and not waiting.done():
            time.sleep(0.01)
        time.sleep(0.3)
        assert counters.next_turn_ms(shared.item(SHARED)) == next_turn
        assert instances["quiet"]({"tenant": "quiet", "query": "quiet"})["ok"]
        assert waiting.result()["ok"]
    assert [json.loads(seen.body)["query"] for seen in tavily.seen] == ["quiet", "busy"]


def test_a_read_that_will_be_refunded_does_not_make_the_budget_look_spent(shared, tavily, log):
    asked, answered = Event(), Event()

    def not_fetched(connection):
        asked.set()
        answered.wait(10)
        connection.sendall(http(200, {"results": []}))

    shared.set(SHARED, monthly_budget=1)
    shared.tenant("reader", providers="tavily:shared", reading=True)
    tavily.script.append(not_fetched)
    reader, search = shared.start(), shared.start()
    with ThreadPoolExecutor() as pool:
        read = {"operation": "read", "tenant": "reader", "url": "https://example.org/"}
        reading = pool.submit(reader, read)
        assert asked.wait(10)
        meanwhile = search(EVENT)
        answered.set()
    assert (outcome(meanwhile), outcome(reading.result())) == ("rate_limited", "page_unavailable")
    assert [outcome(search(EVENT)) for _ in range(2)] == ["ok", "quota_exceeded"]
    assert [line["Fault.service"] for line in log()] == [0, 0, 0, 1]


def test_a_function_that_dies_after_failing_over_has_recorded_who_pays(shared, tavily, brave):
    bills = []

    def look_at_the_bill(connection):
        bills.append(shared.bill())
        connection.sendall(http(200, {"results": []}))

    shared.tenant(providers="brave,tavily:shared")
    brave.fault = "no_credit"
    tavily.script.append(look_at_the_bill)
    assert shared.start()(EVENT)["ok"]
    assert bills == [shared.bill()] == [{"tavily operator": 1}]


@pytest.mark.parametrize("was_applied", [True, False])
def test_if_the_new_payer_may_not_be_recorded_the_search_is_still_counted_once(
    shared, aws, brave, was_applied
):
    def lose_the_reply(connection):
        if was_applied:
            aws.sound_answer(aws.seen[-1])
        connection.sendall(error("InternalServerError", 500))

    shared.tenant(providers="brave,tavily:shared")
    brave.fault = "no_credit"
    search = shared.start()
    aws.next_replies("UpdateItem", None, lose_the_reply)
    assert search(EVENT)["ok"]
    assert list(shared.bill().values()) == [shared.searches()] == [1]
    assert "leases" not in shared.item("acme")


def test_a_new_payer_that_the_table_turned_away_is_recorded_at_the_release(shared, aws, brave):
    shared.tenant(providers="brave,tavily:shared")
    brave.fault = "no_credit"
    search = shared.start()
    aws.next_replies("UpdateItem", None, error("ThrottlingException"))
    assert search(EVENT)["ok"]
    assert shared.bill() == {"tavily operator": 1}


def test_a_deadline_too_short_to_see_a_claim_through_claims_nothing(shared, aws, log):
    search = shared.start()
    search(EVENT)
    aws.seen.clear()
    assert not search(EVENT | {"timeout": 0.19})["ok"]
    assert SHARED not in str(aws.calls("UpdateItem"))
    assert log()[-1]["blame"] == "tenant"


def test_a_claim_that_comes_back_too_late_to_send_is_refunded_before_the_reply(shared, aws, tavily):
    def slowly(connection):
        reply = aws.sound_answer(aws.seen[-1])
        time.sleep(1.1)
        connection.sendall(reply)

    search = shared.start(timeout=2)
    aws.next_replies("UpdateItem", None, slowly)
    assert not search(EVENT)["ok"]
    assert (shared.searches(SHARED), list(tavily.seen)) == (0, [])
