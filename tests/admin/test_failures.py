"""`failures`, and the doctor's look at shared keys, over lines that the real functions wrote."""

import json
import time
from datetime import timedelta

import boto3
import pytest

from tests.standins.events import http_api
from tests.standins.server import hang_up, http
from tests.support import EVENT, KEY
from websearch.admin import AdminError, UnknownTenant


@pytest.fixture
def admin(deploy):
    admin = deploy(outputs={"LogGroup": "log"})
    admin.set_key("acme", KEY)
    return admin


@pytest.fixture
def ship(admin, capsys):
    """Puts what the functions have written into the log group, as Lambda does."""
    logs = boto3.client("logs")
    logs.create_log_group(logGroupName="log")
    logs.create_log_stream(logGroupName="log", logStreamName="stream")

    def ship(hours_ago=0.0):
        when = int((time.time() - hours_ago * 3600) * 1000)
        lines = ["START RequestId: 1", "7", *capsys.readouterr().out.splitlines()]
        events = [{"timestamp": when, "message": line} for line in lines]
        logs.put_log_events(logGroupName="log", logStreamName="stream", logEvents=events)

    return ship


def test_failures_are_grouped_with_the_commonest_first(admin, start, brave, ship, run):
    search = start(limits_table="limits")
    brave.script.append(http(503))
    for fields in ({}, {}, {"count": 0}, {"count": 99}, {"tenant": "acme2", "page": 0}):
        search(EVENT | fields)
    ship()
    rows = json.loads(run("failures acme --format json").out)
    assert [(row["count"], row["outcome"], row["cause"], row["request_id"]) for row in rows] == [
        (2, "invalid_request", "count: out of range", "request-1"),
        (1, "provider_error", "brave answered 503.", "request-1"),
    ]


def test_a_token_is_named_before_and_after_it_is_revoked(admin, start, ship):
    made = admin.create_token("acme")
    authorize = start("authorizer", limits_table="limits")
    asking = {"identitySource": [f"Bearer {made.token}"]}
    context = authorize(asking)["context"]
    start("api")(http_api(body={}, authorizer={"lambda": context}))
    admin.revoke_token("acme", made.id)
    authorize(asking)
    ship()
    found = {group.outcome: group for group in admin.failures("acme")}
    assert found["invalid_request"].token_id == found["unknown_token"].token_id == made.id
    assert "unproved" in found["unknown_token"].cause


def test_only_the_period_is_read(admin, start, ship, run):
    start()(EVENT | {"count": 0})
    ship(hours_ago=30)
    assert "no failures" in run("failures acme").err
    for since in ("2d", " 31 Hours", "1w", "99999w", timedelta(days=2)):
        assert len(admin.failures("acme", since)) == 1


@pytest.mark.parametrize("since", ["", "1", "0d", "-1d", "1month", "yesterday", 5])
def test_a_bad_period_is_refused(admin, since):
    with pytest.raises(AdminError, match="such as 30m"):
        admin.failures("acme", since)


def test_a_mistyped_name_does_not_pass_for_a_tenant_with_no_failures(admin):
    with pytest.raises(UnknownTenant, match="Did you mean acme"):
        admin.failures("acmee")


def test_attempts_that_a_later_provider_made_up_for_are_marked(admin, start, tavily, ship, run):
    admin.set_key("acme", tavily.key, provider="tavily")
    admin.set_providers("acme", "exa,tavily,brave")
    tavily.fault = "outage"
    search = start(limits_table="limits")
    for fields in ({}, {}, {"provider": "tavily"}, {"provider": "brave"}):
        search(EVENT | fields)
    ship()
    rows = json.loads(run("failures acme --json").out)
    assert {(row["count"], row["outcome"], row["cause"][:10], row["outlived"]) for row in rows} == {
        (2, "provider_error", "tavily ans", True),
        (1, "provider_error", "tavily ans", False),
    }


def test_a_provider_that_gives_no_reply_is_named_even_once_it_is_passed_over(
    admin, start, brave, tavily, ship
):
    admin.set_key("acme", tavily.key, provider="tavily")
    admin.set_providers("acme", "brave,tavily")
    brave.always = hang_up()
    search = start(limits_table="limits")
    assert [search(EVENT)["ok"] for _ in range(5)] == [False] * 3 + [True] * 2
    ship()
    assert [(each.count, each.cause.split(".")[0], each.outlived) for each in admin.failures()] == [
        (3, "brave did not answer", False),
        (2, "brave had been failing, and was not tried", True),
    ]


def test_each_user_whose_budget_is_spent_has_a_row(admin, start, ship):
    admin.limit("acme", user_budget=1)
    search = start(limits_table="limits", records_table="records")
    for user in ("ada", "ada", "ada", "bob", "bob"):
        search(EVENT | {"user": user})
    ship()
    assert [(each.user, each.count) for each in admin.failures()] == [("ada", 2), ("bob", 1)]


def test_all_tenants_failures_are_apart_with_the_tenant_and_the_user(admin, start, ship, run):
    search = start(limits_table="limits")
    for tenant in ("acme", "globex", "globex", f"doctor-{'0' * 16}"):
        search(EVENT | {"tenant": tenant, "count": 0})
    search(EVENT | {"tenant": "initech", "user": "ada"})
    ship()
    rows = json.loads(run("--since 1h --json", group="failures").out)
    assert [(row["tenant"], row["count"], row["outcome"], row["user"]) for row in rows] == [
        ("globex", 2, "invalid_request", None),
        ("acme", 1, "invalid_request", None),
        ("initech", 1, "missing_secret", "ada"),
    ]
    with pytest.raises(AdminError, match="tenant must be"):
        admin.failures("")


@pytest.fixture
def shared(admin, tavily):
    """acme tries the operator's key for Tavily, and then its own for Brave."""
    admin.set_shared_key("tavily", tavily.key, rate_per_second="off", monthly_budget="off")
    admin.limit("acme", monthly_budget="off")
    admin.set_providers("acme", "tavily:shared,brave")


def test_each_attempt_of_a_search_that_failed_is_shown_once(
    admin, shared, search, tavily, brave, ship
):
    tavily.fault, brave.fault = "no_credit", "outage"
    search()
    ship()
    found = {(each.outcome, each.cause.split()[0], each.outlived) for each in admin.failures()}
    assert found == {("provider_error", "brave", False), ("quota_exceeded", "tavily:shared", True)}


def shared_keys_check(admin):
    return next(check for check in admin.doctor().run() if check.name == "shared keys")


@pytest.mark.parametrize("fault", ["has no credit", "is refused"])
def test_the_doctor_fails_a_shared_key_until_it_answers_again(
    admin, shared, search, tavily, ship, fault
):
    assert search() == "ok"
    ship(hours_ago=0.6)
    assert shared_keys_check(admin).status == "ok"
    tavily.script.append(http(401 if fault == "is refused" else 432, {}))
    assert search() == "ok"  # It failed over.
    ship(hours_ago=0.5)
    sent = len(tavily.seen)

    check = shared_keys_check(admin)

    assert (check.status, fault in check.detail, len(tavily.seen)) == ("failed", True, sent)
    assert "websearch shared check tavily" in check.advice
    admin.check_shared_key("tavily")
    ship()
    assert shared_keys_check(admin).status == "ok"


def test_an_outage_a_raised_budget_and_a_tenants_own_key_fail_no_shared_key(
    admin, shared, search, tavily, ship
):
    admin.limit_shared_key("tavily", monthly_budget=1)
    assert [search(provider="tavily") for _ in range(2)] == ["ok", "quota_exceeded"]
    admin.limit_shared_key("tavily", monthly_budget=5)
    tavily.fault = "outage"
    assert search(provider="tavily") == "provider_error"
    admin.set_key("acme", tavily.key, provider="tavily")
    admin.set_providers("acme", "tavily")
    tavily.fault = "no_credit"
    assert search() == "quota_exceeded"
    ship()
    assert shared_keys_check(admin).status == "ok"
