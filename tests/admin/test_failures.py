"""`tenant failures`, over lines that the real functions wrote."""

import json
import time
from datetime import timedelta

import boto3
import pytest

from tests.standins.events import http_api
from tests.standins.server import http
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

    def ship(hours_ago=0):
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
