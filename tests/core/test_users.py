"""Users within a tenant: who the user is, its budget, and its count."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.standins import events
from tests.standins.aws import create_records_table, error
from tests.standins.standin import WebPage
from tests.support import EVENT, QUERY, Clock, outcome
from websearch._base.deadline import Deadline
from websearch._contract.attempt import Attempt, Charge
from websearch._limits.limiter import Limiter
from websearch._limits.reservation import Reservation
from websearch._settings import Limits
from websearch._store import counters, days, profiles, tokens, users
from websearch._store.table import Table

ADA = EVENT | {"user": "ada"}
MONTH = counters.month_of(time.time())


class Users:
    def __init__(self, platform, dynamodb):
        self._platform, self._dynamodb = platform, dynamodb
        create_records_table(dynamodb)

    def start(self, function="search", **more):
        return self._platform.start(function, records_table="records", **more)

    def set(self, key=None, **fields):
        item = profiles.to_item(key or profiles.item_key("acme"), profiles.Profile(**fields))
        self._dynamodb.put_item(TableName="limits", Item=item)

    def items(self, month=MONTH, tenant="acme"):
        return self._dynamodb.query(
            TableName="records",
            KeyConditionExpression="pk = :pk",
            ExpressionAttributeValues={":pk": {"S": users.partition(tenant, month)}},
        )["Items"]

    def counts(self, month=MONTH, tenant="acme"):
        return {i["sk"]["S"]: counters.searches(i, month) for i in self.items(month, tenant)}


@pytest.fixture
def acme(platform, dynamodb):
    return Users(platform, dynamodb)


def body(reply):
    return json.loads(reply["body"])


def with_token(user, path="/token/search", **parts):
    context = {"tenant": "acme", "tenant_token_id": "0123456789ab"}
    context |= {"tenant_token_user": user} if user else {}
    return events.http_api(path=path, authorizer={"lambda": context}, **parts)


def test_a_user_spends_its_own_budget_and_its_tenants(acme, platform, log):
    acme.set(user_budget=2)
    search = acme.start()
    replies = [search(ADA) for _ in range(3)]
    assert list(map(outcome, replies)) == ["ok", "ok", "quota_exceeded"]
    assert replies[-1]["error"]["message"].startswith("This user's monthly budget")
    assert search(EVENT | {"user": "bob"})["ok"]
    assert all(search(EVENT)["ok"] for _ in range(3))
    assert (acme.counts(), platform.searches()) == ({"ada": 2, "bob": 1}, 6)
    assert [line.get("user") for line in log()] == ["ada"] * 3 + ["bob"] + [None] * 3


def test_the_tenants_budget_binds_its_users_and_is_named_as_the_tenants(acme, platform):
    platform.set("acme", monthly_budget=1)
    search = acme.start()
    assert search(ADA)["ok"]
    assert search(ADA)["error"]["message"].startswith("The tenant's monthly budget")
    assert acme.counts() == {"ada": 1}


@pytest.mark.parametrize(
    ("plans", "tenants", "own", "admitted"),
    [(1, None, {}, 1), (1, 2, {}, 2), (1, 0, {}, 4), (1, 1, {"ada": 3}, 3), (1, 1, {"ada": 0}, 4)],
)
def test_one_users_budget_beats_its_tenants_which_beats_the_plans(
    acme, plans, tenants, own, admitted
):
    acme.set(profiles.plan_key("team"), user_budget=plans)
    acme.set(plan="team", user_budget=tenants, user_budgets=own)
    search = acme.start()
    assert sum(search(ADA)["ok"] for _ in range(4)) == admitted


def test_a_budget_is_exact_when_twelve_instances_race(acme, platform, brave):
    acme.set(user_budget=7)
    instances = [acme.start(timeout=20) for _ in range(12)]
    with ThreadPoolExecutor(12) as pool:
        replies = list(pool.map(lambda search: [search(ADA), search(ADA)], instances))
    outcomes = sorted(outcome(reply) for pair in replies for reply in pair)
    assert outcomes == ["ok"] * 7 + ["quota_exceeded"] * 17
    assert (brave.billed, acme.counts()) == (7, {"ada": 7})


def test_a_user_costs_one_write_and_one_more_for_a_refund(acme, platform, aws, brave):
    search = acme.start()
    writes = []
    for event, fault in [(EVENT, None), (ADA, None), (ADA, "outage")]:
        brave.fault = fault
        aws.seen.clear()
        search(event)
        writes.append(len(aws.calls("UpdateItem")))
    assert writes == [2, 3, 4]
    assert (acme.counts(), platform.searches()) == ({"ada": 1}, 2)
    assert "ada" not in repr(list(brave.seen)) + repr(platform.item("acme"))


def test_a_user_that_goes_on_after_its_budget_writes_nothing_until_it_has_room(acme, aws, dynamodb):
    acme.set(user_budget=1)
    search = acme.start()
    assert [outcome(search(ADA)) for _ in range(2)] == ["ok", "quota_exceeded"]
    aws.seen.clear()
    assert outcome(search(ADA)) == "quota_exceeded"
    assert aws.calls("UpdateItem") == []
    dynamodb.put_item(TableName="records", Item=acme.items()[0] | {f"month:{MONTH}": {"N": "0"}})
    assert search(ADA)["ok"]


def test_a_search_that_fails_over_is_counted_once_for_its_user(acme, platform, brave):
    platform.tenant(providers="brave,exa")
    brave.fault = "outage"
    assert acme.start()(ADA)["provider"] == "exa"
    assert (acme.counts(), platform.bill()) == ({"ada": 1}, {"exa tenant": 1})


def test_a_read_counts_for_its_user(acme, platform, tavily):
    platform.tenant(providers="tavily", reading=True)
    tavily.pages["https://example.org/"] = WebPage("Tides")
    read = {"operation": "read", "tenant": "acme", "url": "example.org", "user": 42}
    assert acme.start()(read)["request_id"] == "request-1"
    assert acme.counts() == {"42": 1}


def test_a_count_expires_after_400_days(acme):
    acme.start()(ADA)
    days_kept = (int(acme.items()[0]["expires"]["N"]) - time.time()) / 86400
    assert round(days_kept) == 400


@pytest.mark.parametrize("code", ["AccessDeniedException", "ThrottlingException"])
def test_a_search_that_cannot_be_counted_for_its_user_is_not_sent(acme, platform, aws, brave, code):
    search = acme.start()
    aws.next_replies("UpdateItem", None, error(code))
    assert outcome(search(ADA)) == "internal_error"
    assert (list(brave.seen), platform.searches()) == ([], 0)


def test_a_budget_is_not_ignored_for_want_of_a_table(acme, platform, brave):
    acme.set(user_budget=1)
    assert outcome(platform.start()(ADA)) == "internal_error"
    assert not brave.seen


@pytest.mark.parametrize("lost", ["the claim's reply", "the refund"])
def test_after_a_fault_the_users_never_hold_more_than_their_tenant(
    acme, platform, aws, brave, lost
):
    def apply_and_fail(connection):
        aws.sound_answer(aws.seen[-1])
        connection.sendall(error("InternalServerError", 500))

    search = acme.start()
    brave.fault = "outage"
    faults = [apply_and_fail] if lost != "the refund" else [None, error("InternalServerError", 500)]
    aws.next_replies("UpdateItem", None, *faults)
    assert not search(ADA)["ok"]
    (line,) = days.lines(platform.item("acme"), {}, MONTH)
    assert (acme.counts(), line.searches, line.charge.is_answered) == ({"ada": 1}, 1, False)


def test_users_and_tenant_agree_on_the_month_whenever_it_turns(acme, platform, dynamodb):
    midnight = datetime(2027, 2, 1, tzinfo=UTC).timestamp()
    charge, names = Charge("brave", "tenant", "search", None), iter(range(10**6))

    class Ticking(Clock):
        def __call__(self):
            self.now += 0.01
            return self.now

    @settings(max_examples=15)
    @given(ticks_before=st.integers(0, 14), billed=st.booleans())
    def check(ticks_before, billed):
        tenant, clock = f"t{next(names)}", Ticking()
        clock.now = midnight - ticks_before / 100
        limiter = Limiter(
            Table(dynamodb, "limits"), Limits(0, 16, 0, 0), None, clock, Table(dynamodb, "records")
        )
        deadline = Deadline.after(20)
        reservation = Reservation(limiter, tenant, profiles.PLAIN, deadline, deadline, "ada")
        reservation.hold(charge, lambda: None)
        assert reservation.release([Attempt(charge, None, True, 200, billed)]) is None
        item = platform.item(tenant)
        by_month = {m: counters.searches(item, m) for m in ("2027-01", "2027-02")}
        assert by_month == {m: sum(acme.counts(m, tenant).values()) for m in by_month}
        assert sum(by_month.values()) == billed

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("websearch._limits.reservation.RELEASE_SECONDS", 20)
        check()


@pytest.mark.parametrize(("fault", "is_answered"), [(None, True), ("cut", False)])
def test_a_search_that_gave_no_answer_is_counted_apart(platform, brave, fault, is_answered):
    brave.fault = fault
    platform.start()(EVENT)
    (line,) = days.lines(platform.item("acme"), {}, MONTH)
    assert (line.searches, line.charge.operation) == (1, "search")
    assert line.charge.is_answered is is_answered


# Who the user is


@pytest.mark.parametrize("name", ["-ada", "ada lovelace", "a" * 129, "a#b", "é", ["ada"], True])
def test_a_bad_name_is_refused_by_its_field(acme, name):
    assert acme.start()(EVENT | {"user": name})["error"]["field"] == "user"


def test_a_users_token_is_that_user_and_is_unknown_to_an_older_release(start, dynamodb):
    token = tokens.new_token("acme")
    name = tokens.attribute_name(tokens.token_id(token), "ada")
    stored = {name: tokens.to_attribute(token, "", 0, None, "ada")}
    dynamodb.put_item(TableName="limits", Item=tokens.item_key("acme") | stored)
    authorize = start("authorizer", limits_table="limits")
    context = authorize(events.to_authorize({"authorization": f"Bearer {token}"}))["context"]
    assert context["tenant_token_user"] == "ada"
    assert not name.startswith("token:")


@pytest.mark.parametrize(
    ("fixed", "named", "status", "counted"),
    [
        ("ada", None, 200, {"ada": 1}),
        ("ada", "ada", 200, {"ada": 1}),
        ("ada", "bob", 403, {}),
        (None, "bob", 200, {"bob": 1}),
    ],
)
def test_a_token_that_fixes_its_user_can_name_no_other(acme, fixed, named, status, counted):
    reply = acme.start("api", user_claim="sub")(
        with_token(fixed, body={"query": QUERY, "user": named})
    )
    assert (reply["statusCode"], acme.counts()) == (status, counted)


@pytest.mark.parametrize(
    ("claim", "named", "status"),
    [("auth0|ada", None, 200), ("auth0|ada", "bob", 403), (None, "ada", 403), ("a b", None, 403)],
)
def test_with_a_user_claim_a_jwt_must_have_it(acme, claim, named, status):
    claims = {"tenant": "acme"} | ({"sub": claim} if claim else {})
    event = events.http_api(
        authorizer={"jwt": {"claims": claims}}, body={"query": QUERY, "user": named}
    )
    assert acme.start("api", user_claim="sub")(event)["statusCode"] == status
    assert acme.counts() == ({claim: 1} if status == 200 else {})


@pytest.mark.parametrize("fixed", ["ada", None])
def test_over_mcp_and_other_protocols_only_the_credential_gives_a_user(acme, fixed):
    asked = {"query": QUERY, "user": "bob"}
    params = {"name": "web_search", "arguments": asked}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    api = acme.start("api")
    assert not body(api(with_token(fixed, "/token/mcp", body=message)))["result"]["isError"]
    assert api(with_token(fixed, "/token/tavily/search", body=asked))["statusCode"] == 200
    assert acme.counts() == ({"ada": 2} if fixed else {})


@pytest.mark.parametrize(("tenants_budget", "remaining"), [(100, "4"), (4, "2")])
def test_a_user_sees_only_its_own_figures_and_the_lesser_rest(
    acme, platform, tenants_budget, remaining
):
    acme.set(user_budget=5)
    platform.set("acme", monthly_budget=tenants_budget)
    api = acme.start("api")
    api(with_token("bob", body={"query": QUERY}))
    searched = api(with_token("ada", body={"query": QUERY}))
    asked = api(with_token("ada", "/token/usage", method="GET"))
    for reply in (searched, asked):
        assert reply["headers"]["Websearch-Budget-Remaining"] == remaining
    figures = {"searches": 1, "monthly_budget": 5, "remaining": 4, "days": []}
    assert body(asked) == {"tenant": "acme", "user": "ada", "month": MONTH} | figures
    prying = api(with_token("ada", "/token/usage", method="GET", query="user=bob"))
    assert prying["statusCode"] == 403


def test_the_tenants_rest_is_not_passed_off_as_a_users(acme, platform):
    acme.set(user_budget=2)
    platform.set("acme", monthly_budget=1000, rate_per_second=1, next_turn_ms=10**13)
    reply = acme.start("api")(with_token("ada", body={"query": QUERY}))
    assert reply["statusCode"] == 429
    assert "Websearch-Budget-Remaining" not in reply["headers"]


@pytest.mark.parametrize(("budget", "read"), [(3, 2), (1, 1)])
def test_a_batch_is_held_only_to_what_its_user_really_spends(acme, platform, tavily, budget, read):
    platform.tenant(providers="tavily")
    acme.set(providers=(profiles.Entry("tavily"),), reading=True, user_budget=budget)
    gone, good = ([f"https://example.org/{name}{n}" for n in range(2)] for name in ("gone", "good"))
    tavily.pages |= dict.fromkeys(good, WebPage("Tide tables"))
    answer = tavily.answer
    tavily.answer = lambda seen: time.sleep(0.2) or answer(seen)
    event = with_token("ada", "/token/tavily/extract", body={"urls": gone + good})
    assert len(body(acme.start("api", timeout=20)(event))["results"]) == read
    assert acme.counts() == {"ada": read}
