"""The events at 80% and 100% of a budget, and the header that says what is left."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.standins.aws import error
from tests.standins.events import with_jwt
from tests.standins.server import http
from tests.support import EVENT, QUERY, outcome
from websearch._limits import thresholds
from websearch._store import counters

ACCEPTED = http(200, {"FailedEntryCount": 0, "Entries": [{"EventId": "1"}]})
REJECTED = http(200, {"FailedEntryCount": 1, "Entries": [{"ErrorCode": "InternalFailure"}]})


@pytest.fixture
def sent(aws):
    """Returns the detail of each event that was put on the bus."""

    def sent():
        entries = [entry for call in aws.calls("PutEvents") for entry in call["Entries"]]
        kinds = {(entry["Source"], entry["DetailType"]) for entry in entries}
        assert kinds <= {("websearch", "Budget threshold reached")}
        return [json.loads(entry["Detail"]) for entry in entries]

    return sent


def percents(events):
    return [(event["percent"], event["searches"]) for event in events]


def test_the_search_that_reaches_a_threshold_announces_it_once(platform, sent, log):
    search = platform.start(monthly_budget=10)
    counts = [search(EVENT) and len(sent()) for _ in range(12)]
    assert counts == [0] * 7 + [1, 1, 2, 2, 2]
    assert sent()[0] == {
        "stack": log()[0]["service"],
        "tenant": "acme",
        "month": next(n for n in platform.item("acme") if n.startswith("month:"))[6:],
        "percent": 80,
        "searches": 8,
        "monthly_budget": 10,
    }


def test_racing_instances_announce_each_once(platform, sent):
    instances = [platform.start(monthly_budget=10) for _ in range(4)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda search: [search(EVENT) for _ in range(4)], instances))
    assert sorted(event["percent"] for event in sent()) == [80, 100]


def test_a_shared_key_is_announced_by_its_provider(platform, sent):
    platform.share("exa", monthly_budget=1)
    platform.tenant(providers="exa:shared")
    platform.start()(EVENT)
    assert [(e["shared_key"], "tenant" in e) for e in sent()] == [("exa", False)] * 2


def test_a_search_that_is_refunded_announces_nothing(platform, brave, sent):
    brave.fault = "outage"
    platform.start(monthly_budget=1)(EVENT)
    assert sent() == []


@pytest.mark.parametrize("fault", [error("InternalException", 500), REJECTED])
def test_if_sending_fails_the_search_does_not_and_a_later_one_sends(
    platform, aws, sent, log, fault
):
    search = platform.start(monthly_budget=5)
    aws.next_replies("PutEvents", fault, ACCEPTED, fault, ACCEPTED)
    assert [outcome(search(EVENT)) for _ in range(7)] == ["ok"] * 5 + ["quota_exceeded"] * 2
    assert percents(sent()) == [(80, 4), (80, 5), (100, 5), (100, 5)]
    assert ["release_failure" in line for line in log()] == [False] * 3 + [True] * 2 + [False] * 2


def test_a_sender_that_died_is_replaced_once_its_marker_lapses():
    now = 1_800_000_000
    item = {counters.month_counter(now): {"N": "8"}, "warned:2027-01:80:10": {"N": str(now + 1)}}
    assert thresholds.due(item, 10, now) == []
    assert thresholds.due(item, 10, now + 1) == [80]


def test_a_budget_that_is_raised_warns_anew_and_old_markers_go(platform, sent):
    platform.set("acme", monthly_budget=1, **{"warned:2020-01:80:1": 0})
    search = platform.start()
    search(EVENT)
    platform.set("acme", monthly_budget=2)
    search(EVENT)
    assert percents(sent()) == [(80, 1), (100, 1), (80, 2), (100, 2)]
    assert "warned:2020-01:80:1" not in platform.item("acme")


def test_an_http_answer_says_what_is_left_of_a_budget_if_there_is_one(platform, brave):
    api = platform.start("api")

    def remaining():
        return api(with_jwt(body={"query": QUERY}))["headers"].get("Websearch-Budget-Remaining")

    assert remaining() is None
    platform.set("acme", monthly_budget=3)
    brave.script += None, http(500)
    assert [remaining() for _ in range(4)] == ["1", "1", "0", "0"]
