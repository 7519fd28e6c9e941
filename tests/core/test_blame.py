"""Each alarm hears of its own cause, and of nothing that a single tenant can bring about."""

import time

import pytest

from tests.standins.aws import error
from tests.standins.server import http, stall
from tests.standins.standin import WebPage
from tests.support import EVENT, outcome
from websearch._store import counters

READ = {"operation": "read", "tenant": "acme", "url": "https://example.org/"}
ALARMING = ("Fault.provider", "StackFault", "SharedKeyFault")


def alarms(line):
    return [metric for metric in ALARMING if line.get(metric)]


def throttled(reason):
    kind = "com.amazonaws.dynamodb.v20120810#ThrottlingException"
    return http(400, {"__type": kind, "throttlingReasons": [{"reason": reason}]})


def test_an_outage_that_fails_over_is_still_the_providers(platform, brave, log):
    platform.tenant(providers="brave,exa")
    brave.fault = "outage"
    search = platform.start()
    assert all(search(EVENT)["ok"] for _ in range(6))
    assert len(brave.seen) == 3  # Then it is tried last, and the alarm must still hear of it.
    assert [(line["blame"], alarms(line)) for line in log()] == [
        ("provider", ["Fault.provider"])
    ] * 6


def test_a_table_that_fails_is_the_stacks_fault(platform, aws, log):
    search = platform.start()
    aws.next_replies("UpdateItem", *[error("InternalServerError", 500)] * 2)
    assert outcome(search(EVENT)) == "internal_error"
    assert alarms(log()[0]) == ["StackFault"]


@pytest.mark.parametrize(
    ("reason", "failure", "expected"),
    [
        ("TableWriteKeyRangeThroughputExceeded", "rate_limited", []),
        ("TableWriteAccountLimitExceeded", "internal_error", ["StackFault"]),
    ],
)
def test_a_burst_past_one_items_ceiling_is_the_tenants(
    platform, aws, log, reason, failure, expected
):
    search = platform.start()
    aws.next_replies("UpdateItem", *[throttled(reason)] * 2)
    assert outcome(search(EVENT)) == failure
    assert alarms(log()[0]) == expected


@pytest.mark.parametrize(("asked", "expected"), [({"timeout": 1.1}, []), ({}, ["Fault.provider"])])
def test_a_timeout_is_the_providers_only_if_it_had_a_fair_time(start, brave, log, asked, expected):
    brave.fault = "hang"
    assert outcome(start(timeout=1.6)(EVENT | asked)) == "timeout"
    assert alarms(log()[0]) == expected


def test_a_page_that_is_slow_or_too_large_is_not_the_providers_fault(platform, tavily, log):
    platform.tenant(providers="tavily", reading=True)
    tavily.pages[READ["url"]] = WebPage("tide " * 220_000)
    read = platform.start(timeout=1.5)
    assert outcome(read(READ)) == "response_too_large"
    tavily.fault = "hang"
    assert outcome(read(READ)) == "timeout"
    assert list(map(alarms, log())) == [[], []]


def test_a_hang_is_the_providers_fault_for_a_caller_that_allows_three_seconds(start, brave, log):
    search = start()
    search(EVENT)
    brave.fault = "hang"
    assert outcome(search(EVENT | {"timeout": 3})) == "timeout"
    assert alarms(log()[-1]) == ["Fault.provider"]


def test_the_ceiling_is_the_tenants_for_any_write_to_its_item(platform, aws, dynamodb, log):
    leases = [counters.new_lease(time.time() - 5) for _ in range(16)]
    dynamodb.put_item(TableName="limits", Item={"pk": {"S": "acme"}, "leases": {"SS": leases}})
    search = platform.start()
    aws.next_replies("UpdateItem", None, *[throttled("TableWriteKeyRangeThroughputExceeded")] * 2)
    assert (outcome(search(EVENT)), alarms(log()[0])) == ("rate_limited", [])


@pytest.mark.parametrize(("asked", "expected"), [({}, ["SharedKeyFault"]), ({"kind": "news"}, [])])
def test_a_shared_key_that_is_forbidden_a_plain_search_is_the_operators(
    platform, exa, log, asked, expected
):
    platform.tenant(providers="exa:shared")
    platform.share("exa", monthly_budget=100)
    exa.always = http(403, {"tag": "ACCESS_DENIED"})
    platform.start()(EVENT | asked)
    assert alarms(log()[0]) == expected


@pytest.mark.parametrize("status", [400, 413, 414, 422])
@pytest.mark.parametrize("name", ["brave", "searxng", "tavily"])
def test_a_refused_request_is_not_the_providers_fault(platform, stand_in, log, name, status):
    platform.tenant(providers=name)
    stand_in(name).always = http(status, b"<html>Refused</html>")
    assert (outcome(platform.start()(EVENT)), alarms(log()[0])) == ("invalid_request", [])


def test_a_next_entry_that_has_no_time_left_is_no_fault_of_the_stack(platform, aws, brave, log):
    def refuse_and_stall_the_next_key(connection):
        aws.next_replies("GetSecretValue", stall)
        connection.sendall(brave.refusal("rate_limit"))

    platform.tenant(providers="brave,exa")
    search = platform.start(timeout=2)
    search(EVENT)
    brave.script.append(refuse_and_stall_the_next_key)
    assert outcome(search(EVENT)) == "rate_limited"
    line = log()[-1]
    assert [each["outcome"] for each in line["attempts"]] == ["rate_limited", "internal_error"]
    assert (alarms(line), platform.searches()) == ([], 1)
