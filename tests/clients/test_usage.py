"""A tenant's own view of its usage: the route, the invocation, the clients and the command."""

import asyncio
import json
from datetime import UTC, datetime

import pytest

from tests.standins import events
from tests.standins.aws import error, set_limits
from tests.standins.gateway import Gateway
from tests.standins.usage import counted, item, store
from tests.support import EVENT, KEY, QUERY, outcome
from websearch import Client, HttpClient, InvalidRequest, LocalClient, NoTenant, RateLimited
from websearch.cli import main
from websearch.testing import FakeClient

DECEMBER = {
    "tenant": "acme",
    "month": "2026-12",
    "searches": 20,
    "monthly_budget": None,  # Today's budget says nothing about a past month.
    "remaining": None,
    "days": [
        {"day": None, "provider": None, "searches": 4},
        {"day": "2026-12-01", "provider": "brave", "searches": 10},
        {"day": "2026-12-31", "provider": "exa", "searches": 6},
    ],
}
ASK = {"operation": "usage", "tenant": "acme"}


@pytest.fixture
def started(start, dynamodb):
    """Starts a function whose table holds December, for acme and for another tenant."""
    settled = {"01:tenant:search:5:brave": 7, "01:operator:search:4:brave": 3}
    acme = counted("acme", settled, {"31:tenant:read:1:exa": 6}, earlier=4, monthly_budget=50)
    store(dynamodb, acme + counted("globex", {"02:tenant:search:5:brave": 900}))
    return lambda function="search", **settings: start(function, limits_table="limits", **settings)


@pytest.fixture
def gateway(started):
    with Gateway(started("api")) as gateway:
        yield gateway


@pytest.fixture(params=["invoke", "bearer", "iam"])
def client(request, started, gateway, aws):
    aws.function = started()
    with {
        "invoke": lambda: Client("search"),
        "bearer": lambda: HttpClient(gateway.url, token="jwt"),
        "iam": lambda: HttpClient(gateway.url, tenant="acme"),
    }[request.param]() as client:
        yield client


def get(api, query="", **parts):
    return api(events.with_jwt(**{"method": "GET", "path": "/usage", "query": query} | parts))


def test_a_client_gets_its_days_with_no_cost_or_payer(client):
    assert client.usage("2026-12", tenant="acme").model_dump() == DECEMBER
    assert asyncio.run(client.ausage("2026-12", tenant="acme")).model_dump() == DECEMBER


def test_a_search_shows_at_once_and_asking_counts_for_nothing(client):
    before = client.usage(tenant="acme")
    client.search(QUERY, tenant="acme")
    after = client.usage(tenant="acme")
    assert (after.searches, after.remaining) == (before.searches + 1, before.remaining - 1)


def test_the_reply_holds_nothing_else_and_is_not_logged_as_a_search(started, log, aws, brave):
    assert json.loads(get(started("api"), "month=2026-12")["body"]) == DECEMBER
    assert started()(ASK | {"month": "2026-12", "into": "used"}) == {"used": DECEMBER}
    assert "Searches" not in json.dumps(log())
    assert not brave.seen
    assert aws.calls("UpdateItem") == aws.calls("GetSecretValue") == []


def test_the_header_is_only_ever_about_the_current_month(started):
    api = started("api")
    reply = get(api)
    remaining = json.loads(reply["body"])["remaining"]
    assert reply["headers"]["Websearch-Budget-Remaining"] == str(remaining)
    assert "Websearch-Budget-Remaining" not in get(api, "month=2020-01")["headers"]


@pytest.mark.parametrize(
    ("own", "plan", "stack", "expected"),
    [(5, 20, 30, (5, 0)), (None, 20, 30, (20, 11)), (None, None, 30, (30, 21))]
    + [(own, plan, 30, (None, None)) for own, plan in [(0, 20), (None, 0)]],
)
def test_the_budget_is_the_tenants_or_its_plans_or_the_stacks(
    started, dynamodb, own, plan, stack, expected
):
    def budget(value):
        return {} if value is None else {"monthly_budget": value}

    profile = item("restrictions#hooli", format=2, plan="free")
    stored_plan = item("plan#free", format=2, **budget(plan))
    this_month = {f"month:{datetime.now(UTC):%Y-%m}": 9}
    store(dynamodb, [profile, stored_plan, item("hooli", **this_month, **budget(own))])
    usage = started(monthly_budget=stack)(ASK | {"tenant": "hooli"})
    assert (usage["monthly_budget"], usage["remaining"]) == expected


def test_no_caller_sees_another_tenant(gateway, started):
    with HttpClient(gateway.url, token="jwt") as client, pytest.raises(NoTenant):
        client.usage(tenant="globex")
    assert get(started("api"), "tenant=globex")["statusCode"] == 400
    assert outcome(started()(ASK | {"tenant": "globex"}, tenant_id="acme")) == "no_tenant"


@pytest.mark.parametrize(
    ("fields", "says"),
    [
        ({"month": "12/2026"}, "month must be"),
        ({"month": 202612}, "month must be"),
        ({"mnoth": "2026-12"}, "Did you mean month?"),
        ({"into": "a b"}, "into must be"),
        ({"operation": "bill"}, "operation must be search or"),
        ({"operation": ["usage"]}, "operation must be search or"),
    ],
)
def test_a_bad_invocation_is_told_why(started, fields, says):
    assert says in started()(ASK | fields)["error"]["message"]


@pytest.mark.parametrize("operation", ["search", " Search", "", None])
def test_an_invocation_may_say_that_it_is_a_search(start, operation):
    assert start()(EVENT | {"operation": operation})["results"]


def test_the_route_takes_only_get(started):
    reply = get(started("api"), method="POST")
    assert (reply["statusCode"], reply["headers"]["Allow"]) == (405, "GET")


def test_a_table_that_fails_is_an_error_and_not_an_empty_month(started, aws):
    function = started()
    aws.always = error("InternalServerError", 500)
    assert outcome(function(ASK)) == "internal_error"


def test_where_nothing_is_counted_the_error_says_so(start):
    assert "TenantLimits=true" in start()(ASK)["error"]["message"]
    with LocalClient(KEY) as client, pytest.raises(InvalidRequest, match="counts no searches"):
        client.usage()


def test_the_fake_counts_the_searches_that_it_answered():
    client = FakeClient(RateLimited, [], monthly_budget=10)
    with pytest.raises(RateLimited):
        client.search(QUERY, tenant="acme")
    for tenant in ("acme", "acme", "globex"):
        client.search(QUERY, tenant=tenant)
    usage = client.usage(tenant="acme")
    assert (usage.searches, usage.remaining, usage.days[0].searches) == (2, 8, 2)
    assert client.usage("2020-01", tenant="acme").days == []


def test_the_fake_gives_a_user_its_own_figures_and_a_past_month_no_budget():
    client = FakeClient(monthly_budget=10)
    for user in ("ada", "ada", "bob", None):
        client.search(QUERY, user=user)
    adas = client.usage(user="ada")
    assert (adas.user, adas.searches, adas.monthly_budget, adas.days) == ("ada", 2, None, [])
    assert client.usage().searches == 4
    assert client.usage("2020-01").monthly_budget is None


def test_the_command_in_each_format(gateway, monkeypatch, capsys):
    def printed(*options):
        assert main(["usage", "--url", gateway.url, "--month", "2026-12", *options]) == 0
        return capsys.readouterr().out.splitlines()

    monkeypatch.setenv("WEBSEARCH_TOKEN", "jwt")
    assert printed("--month", f"{datetime.now(UTC):%Y-%m}")[0].endswith("50 of its budget of 50.")
    assert printed()[:3] == [
        "acme made 20 searches in 2026-12.",
        "DAY         PROVIDER  SEARCHES",
        "-           -         4",
    ]
    assert printed("--format", "csv")[:3] == ["day,provider,searches", ",,4", "2026-12-01,brave,10"]
    assert json.loads(*printed("--json")) == DECEMBER
    assert main(["usage"]) == 1
    assert "websearch tenant usage" in capsys.readouterr().err


def test_a_tenant_that_is_switched_off_sees_its_usage_but_a_removed_one_does_not(started, dynamodb):
    set_limits(dynamodb, "acme", disabled=1)
    assert get(started("api"))["statusCode"] == 200
    set_limits(dynamodb, "acme", removed=1)
    assert get(started("api"))["statusCode"] == 403
