"""Each alarm hears of its own cause, and of nothing that a single tenant can bring about."""

import pytest

from tests.standins.aws import error
from tests.standins.server import http
from tests.standins.standin import WebPage
from tests.support import EVENT, outcome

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
    assert platform.start()(EVENT)["ok"]
    (line,) = log()
    assert (line["blame"], alarms(line)) == ("provider", ["Fault.provider"])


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
