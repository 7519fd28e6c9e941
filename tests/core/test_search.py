"""The search function, from event to reply."""

import json
import time

import pytest

import websearch
from tests.standins.brave import Plan, hit, web
from tests.standins.corpus import SMALL_SITE
from tests.standins.server import drip, hang_up, http, stall
from tests.support import EVENT, KEY, QUERY, ROOT, Clock, eventually, outcome
from websearch import SettingsError
from websearch._contract.errors import BY_CODE
from websearch._net.endpoint import Endpoint


def test_a_search(start, brave):
    reply = start()(EVENT | {"count": 3})
    assert list(reply)[:7] == ["ok", "query", "kind", "provider", "count", "truncated", "results"]
    assert reply["query"] == QUERY
    assert reply["count"] == 3
    assert reply["more"] is True
    for result in reply["results"]:
        assert "attribute" in result["description"]
        assert "<strong>" not in result["description"]
    (seen,) = brave.seen
    assert [name for name, value in seen.headers.items() if KEY in value] == [
        "x-subscription-token"
    ]
    assert KEY not in seen.target


@pytest.mark.parametrize("name", ["search", "news", "step"])
def test_the_sample_events(start, name):
    reply = start()(json.loads((ROOT / f"events/{name}.json").read_text()))
    assert (reply["research"]["web"] if name == "step" else reply)["count"] > 0


def test_no_results_is_a_success(start):
    reply = start()(EVENT | {"query": "zzzqqq"})
    assert reply["ok"] is True
    assert reply["results"] == []
    assert "more" not in reply


@pytest.mark.parametrize("kind", ["web", "news"])
def test_a_small_site_fills_the_page_and_pages_follow_on(start, kind):
    search = start()

    def urls(**fields):
        event = EVENT | {"query": "the", "kind": kind, "include_domains": SMALL_SITE} | fields
        return [result["url"] for result in search(event)["results"]]

    assert [SMALL_SITE in url for url in urls(count=6)] == [True] * 6
    assert urls(count=3) + urls(count=3, page=2) == urls(count=6)


def test_a_corrected_query_is_reported(start):
    assert start()(EVENT | {"query": "atribute"})["corrected_query"] == "attribute"


def test_denied_domains_hold_whatever_the_request_says(start, brave):
    search = start(denied_domains="example.com")
    reply = search(EVENT | {"include_domains": "example.com,example.net"})
    assert [each for each in reply["results"] if each["source"].endswith("example.com")] == []
    assert outcome(start(denied_domains="127.0.0.1")(EVENT)) == "destination_denied"
    assert len(brave.seen) == 1


@pytest.mark.parametrize(
    ("denied", "excluded"), [("a.org,b.org", ""), ("", ".org"), ("a.org", "b.org")]
)
def test_a_search_that_could_find_nothing_is_not_sent(start, brave, denied, excluded):
    filters = {"include_domains": "a.org,www.b.org", "exclude_domains": excluded}
    reply = start(denied_domains=denied)(EVENT | filters)
    assert outcome(reply) == "invalid_request"
    assert "include_domains names only sites that are excluded" in reply["error"]["message"]
    assert brave.connections == 0


def test_a_private_endpoint_is_denied_by_default(start, brave):
    assert outcome(start(allowed_networks="")(EVENT)) == "destination_denied"
    assert brave.connections == 0


@pytest.mark.parametrize(
    ("event", "code"),
    [
        (None, "invalid_request"),
        ([EVENT], "invalid_request"),
        ({"count": 0}, "no_tenant"),
        *(
            (EVENT | {"tenant": tenant}, "no_tenant")
            for tenant in ("", "a/b", "../acme", "acme\n", " acme", "é", "x" * 65, 7, ["acme"])
        ),
        ({"tenant": "acme"}, "invalid_request"),
        (EVENT | {"stack": "../other"}, "invalid_request"),
        (EVENT | {"into": "$.a"}, "invalid_request"),
    ],
)
def test_junk_costs_no_call(start, brave, aws, event, code):
    reply = start(limits_table="limits")(event)
    assert outcome(reply) == code
    assert reply["error"]["kind"] == "request"
    assert "query" not in reply
    assert brave.connections == 0
    assert not aws.seen


def test_the_switch_comes_after_the_tenant_and_before_the_request(start):
    search = start(enabled="false")
    assert [outcome(search(event)) for event in ({}, {"tenant": "a"})] == ["no_tenant", "disabled"]


def test_lambdas_own_tenant_id_decides(start):
    search = start()
    assert outcome(search({"query": QUERY}, tenant_id="acme")) == "ok"
    assert outcome(search(EVENT, tenant_id="acme")) == "ok"
    assert outcome(search(EVENT, tenant_id="other")) == "no_tenant"
    assert outcome(search({"query": QUERY}, tenant_id="a/b")) == "no_tenant"


def test_the_shape_of_a_failure(start, brave):
    brave.plans[KEY] = Plan(per_second=0)
    assert start()(EVENT) == {
        "ok": False,
        "query": QUERY,
        "provider": "brave",
        "request_id": "request-1",
        "error": {
            "code": "txco_web_rate_limited",
            "message": "The provider's rate limit was reached. Try again in 1 s.",
            "kind": "backend",
            "retryable": True,
            "billed": False,
            "status": 429,
            "retry_after": 1,
        },
    }


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (http(402), ("quota_exceeded", "backend", False, 402)),
        (http(401), ("provider_auth", "backend", False, 401)),
        (http(300, web(hit())), ("provider_error", "backend", True, 300)),
        (http(503, b"x", {"Content-Encoding": "br"}), ("provider_error", "backend", True, 503)),
        (http(103), ("provider_error", "backend", True, 103)),
        (http(200, b"<html>"), ("invalid_response", "backend", False, 200)),
        (http(200, b"[" * 500_000), ("invalid_response", "backend", False, 200)),
        (http(200, b" " * 1048577), ("response_too_large", "transport", False, 200)),
        (hang_up(), ("connection_failed", "transport", True, None)),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else "",
)
def test_a_providers_failure_is_an_answer_and_the_next_call_works(start, brave, reply, expected):
    search = start()
    brave.script.append(reply)
    failure = search(EVENT)
    error = failure["error"]
    code, kind, retryable, status = expected
    assert outcome(failure) == code
    assert error["kind"] == kind
    assert error["retryable"] is retryable
    assert error.get("status") == status
    assert outcome(search(EVENT)) == "ok"
    assert len(brave.seen) == 2


def test_lone_surrogates_and_nan_from_the_provider_spoil_nothing(start, brave):
    brave.script.append(http(200, web(hit(title="a\ud800b", age=float("nan")), altered="\udc00x")))
    reply = start()(EVENT)
    assert reply["results"][0]["title"] == "ab"
    assert reply["corrected_query"] == "x"


@pytest.mark.parametrize(
    ("settings", "fields", "context"),
    [
        ({"timeout": 0.3}, {"timeout": 60}, {}),
        ({}, {"timeout": 0.3}, {}),
        ({}, {}, {"seconds": 0.45}),
    ],
)
def test_the_shortest_deadline_holds(start, brave, settings, fields, context):
    search = start(**settings)
    brave.script.append(drip(b"HTTP/1.1 200 OK\r\nX: "))
    started = time.monotonic()
    assert outcome(search(EVENT | fields, **context)) == "timeout"
    assert 0.29 < time.monotonic() - started < 0.4


def test_the_deadline_covers_the_key_and_the_fetch_together(start, brave, aws):
    def slow_secret(connection):
        time.sleep(0.3)
        connection.sendall(http(200, {"SecretString": KEY}))

    search = start()
    aws.script.append(slow_secret)
    brave.script.append(stall)
    started = time.monotonic()
    assert outcome(search(EVENT | {"timeout": 1})) == "timeout"
    assert time.monotonic() - started < 1.25


def test_a_search_that_our_own_steps_made_late_is_not_sent(start, brave, aws, log):
    def slow_secret(connection):
        time.sleep(1.1)
        connection.sendall(http(200, {"SecretString": KEY}))

    aws.script.append(slow_secret)
    assert outcome(start()(EVENT | {"timeout": 2})) == "internal_error"
    assert not brave.seen
    assert log()[0]["blame"] == "service"


def test_the_key_the_restrictions_and_the_connection_are_fetched_together(
    start, brave, aws, dynamodb
):
    def once_the_others_have_begun(connection):
        assert eventually(lambda: aws.calls("GetItem") and brave.connections)
        connection.sendall(http(200, {"SecretString": KEY}))

    aws.next_replies("GetSecretValue", once_the_others_have_begun)
    assert outcome(start(limits_table="limits")(EVENT)) == "ok"


def test_starting_sends_nothing(start, brave, aws):
    start(limits_table="limits")
    assert brave.connections == 0
    assert not aws.seen


def test_connections_that_idled_through_a_freeze_are_not_used(
    start, brave, aws, dynamodb, monkeypatch
):
    clock = Clock(time.time())
    monkeypatch.setattr(Endpoint.__init__, "__defaults__", (clock,))
    search = start(limits_table="limits")
    assert search(EVENT)["ok"]
    aws.forget_connections()
    brave.forget_connections()
    clock.now += 62
    assert search(EVENT | {"stack": "prod", "timeout": 1.5})["ok"]


def test_passages_and_top_stories(start, brave):
    search = start()
    passages = search(EVENT | {"kind": "passages", "count": 3})
    assert passages["kind"] == "passages"
    assert [bool(result["passages"]) for result in passages["results"]] == [True] * 3
    assert len(search(EVENT | {"with_news": True})["news"]) == 5
    assert len(brave.seen) == 2


def test_small_answers_lose_no_result_from_page_to_page(start):
    search = start()

    def urls(**fields):
        pages = [search(EVENT | {"query": "the", "page": page} | fields) for page in (1, 2, 3, 4)]
        return [result["url"] for page in pages for result in page["results"]]

    assert urls(max_bytes=4096) == urls()


def test_no_message_tells_a_tenant_to_run_a_command():
    for error in BY_CODE.values():
        assert "websearch " not in error.message


@pytest.mark.parametrize(("into", "path"), [(True, ["_websearch"]), ("a.b", ["a", "b"])])
@pytest.mark.parametrize("tenant", ["acme", None])
def test_into_holds_answers_and_failures(start, into, path, tenant):
    reply = start()(EVENT | {"into": into, "tenant": tenant})
    for name in path:
        assert list(reply) == [name]
        reply = reply[name]
    assert reply["ok"] is bool(tenant)


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"tenant": ""}, "NoTenant"),
        ({"country": "IE"}, "InvalidRequest"),
        ({"x": 1}, "InvalidRequest"),
    ],
)
def test_raise_errors_raises_the_class_with_the_error_as_json(start, fields, name):
    search = start()
    with pytest.raises(getattr(websearch, name)) as caught:
        search(EVENT | fields | {"raise_errors": "true", "into": "a"})
    assert json.loads(str(caught.value)) == search(EVENT | fields)["error"]
    assert caught.value.__context__ is None
    assert search(EVENT | {"raise_errors": True})["ok"]


def test_every_code_is_its_class_name():
    assert len(BY_CODE) == 17
    for error in BY_CODE.values():
        assert error.code.removeprefix("txco_web_").title().replace("_", "") == error.__name__
        assert getattr(websearch, error.__name__) is error


def test_a_bad_setting_stops_the_start(start):
    with pytest.raises(SettingsError, match="WEBSEARCH_TIMEOUT"):
        start(timeout="soon")


def test_warm_calls_share_one_connection_and_one_read(start, brave, aws):
    search = start()
    assert all(search(EVENT)["ok"] for _ in range(20))
    assert brave.connections == 1
    assert len(aws.seen) == 1


def test_quick_refusals_do_not_each_open_a_connection(start, brave):
    search = start()
    brave.connect_seconds = 2
    for _ in range(20):
        assert outcome(search(EVENT | {"tenant": "keyless"})) == "missing_secret"
    assert brave.connections <= 2


@pytest.mark.parametrize("operation", ["GetSecretValue", "GetItem", "UpdateItem"])
@pytest.mark.parametrize("cut_short", [b"X-Amzn-Requ", b'\r\n{"Item": {"pk": {"S": "a"}'])
def test_a_reply_from_aws_that_was_cut_short_is_not_taken_for_an_empty_one(
    start, brave, aws, dynamodb, operation, cut_short
):
    """An empty one would mean no restrictions, or a reservation that succeeded."""
    aws.next_replies(operation, *[hang_up(b"HTTP/1.1 200 OK\r\n" + cut_short)] * 2)
    assert outcome(start(limits_table="limits")(EVENT)) == "internal_error"
    assert not brave.seen
