"""The state machine in ministack."""

import io
import json
import time
import uuid
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.standins.brave import failure, hit, web
from tests.standins.server import http
from tests.support import KEY, ROOT, outcome


def answers_of(execution):
    answers = json.loads(execution["output"])["answers"]
    assert all(answer["ok"] or answer["error"]["billed"] in (True, False) for answer in answers)
    return answers


def outcomes(execution):
    return [outcome(answer) for answer in answers_of(execution)]


def test_the_sample_event(execute, provider):
    assert (
        outcomes(execute(**json.loads((ROOT / "events/state-machine.json").read_text())))
        == ["ok"] * 2
    )
    assert sorted((seen.path, seen.params["count"]) for seen in provider.seen) == [
        ("/res/v1/news/search", "5"),
        ("/res/v1/web/search", "5"),
    ]


def test_a_rate_limit_is_waited_out(execute, provider):
    provider.script.append(http(429, failure(429, "RATE_LIMITED"), {"Retry-After": 3}))
    assert outcomes(execute(queries=["class"])) == ["ok"]
    first, second = provider.seen
    assert second.at - first.at >= 3


def slowly(seconds):
    """A behaviour: answer with one result, after a wait."""

    def behave(connection):
        time.sleep(seconds)
        connection.sendall(http(200, web(hit())))

    return behave


def test_four_queries_take_turns_when_one_may_be_in_flight(cloud, execute, provider):
    cloud.tenant("websearch", "set-key", "one-at-a-time", stdin=KEY)
    cloud.tenant("websearch", "limit", "one-at-a-time", "--max-in-flight", "1")
    provider.always = slowly(1.5)
    assert outcomes(execute(tenant="one-at-a-time", queries=["class"] * 4)) == ["ok"] * 4
    assert len(provider.seen) == 4


def test_five_runs_of_forty_finish_on_the_default_limits(cloud, execute, provider):
    """Twenty searches at a time compete for the tenant's sixteen leases."""
    cloud.tenant("websearch", "set-key", "five-runs", stdin=KEY)
    provider.always = slowly(2)
    with ThreadPoolExecutor(5) as pool:
        runs = [pool.submit(execute, tenant="five-runs", queries=["q"] * 40) for _ in range(5)]
    assert [outcomes(run.result()) for run in runs] == [["ok"] * 40] * 5
    assert len(provider.seen) == 200


def test_a_slow_provider_is_paid_once_for_each_query(cloud, execute, provider):
    cloud.tenant("websearch", "set-key", "patient", stdin=KEY)
    cloud.tenant("websearch", "limit", "patient", "--monthly-budget", "7")
    provider.always = slowly(4)
    answers = answers_of(execute(tenant="patient", queries=["q"] * 6, options={"timeout": 3}))
    assert [(outcome(each), each["error"]["billed"]) for each in answers] == [("timeout", True)] * 6
    assert len(provider.seen) == 6

    provider.always = None
    last_of_the_budget = outcomes(execute(tenant="patient", queries=["q"] * 2))
    assert sorted(last_of_the_budget) == ["ok", "quota_exceeded"]


def test_lambdas_own_throttling_is_waited_out(cloud, deployed, execute, provider):
    functions, name = cloud.client("lambda"), deployed.SearchFunction
    functions.put_function_concurrency(FunctionName=name, ReservedConcurrentExecutions=1)
    provider.always = slowly(0.5)
    try:
        assert outcomes(execute(queries=["class"] * 3)) == ["ok"] * 3
    finally:
        functions.delete_function_concurrency(FunctionName=name)
    first, second, _ = provider.seen
    assert second.at - first.at >= 0.5


def test_refusals_do_not_use_up_the_tries_that_an_outage_gets(execute, provider):
    provider.script += http(429), http(429), http(503), http(503)
    assert outcomes(execute(queries=["class"])) == ["ok"]


def test_passages_and_top_stories_are_asked_for(execute, provider):
    queries = [{"query": "class", "kind": "passages"}, {"query": "class", "with_news": True}]
    passages, with_news = json.loads(execute(queries=queries)["output"])["answers"]
    assert passages["results"][0]["passages"]
    assert with_news["news"]


@pytest.mark.parametrize(
    ("reply", "code", "requests"),
    [
        (http(422, failure(422, "SUBSCRIPTION_TOKEN_INVALID")), "provider_auth", 1),
        (http(429, headers={"Retry-After": 3600}), "rate_limited", 1),
        (http(503), "provider_error", 3),
    ],
    ids=["bad key", "too long a wait", "outage"],
)
def test_only_what_is_retryable_is_retried_and_not_for_ever(
    execute, provider, reply, code, requests
):
    provider.always = reply
    assert outcomes(execute(queries=["class"])) == [code]
    assert len(provider.seen) == requests


def test_failures_stand_beside_answers_and_no_query_changes_the_tenant(execute, provider):
    escape = {"query": "class", "tenant": "initech", "raise_errors": True, "into": "x"}
    execution = execute(queries=["class", "", 7, escape, escape | {"count": 0}])
    assert outcomes(execution) == [
        "ok",
        "invalid_request",
        "invalid_request",
        "ok",
        "invalid_request",
    ]
    assert {seen.headers["x-subscription-token"] for seen in provider.seen} == {KEY}
    assert outcomes(execute(tenant=None, queries=[escape])) == ["no_tenant"]


def test_fifty_large_answers_stay_under_the_states_limit(execute, provider):
    provider.always = http(200, web(*(hit(n, description="語" * 150) for n in range(20))))
    output = json.loads(
        execute(queries=["q"] * 50, options={"count": 20, "max_bytes": 131072})["output"]
    )
    assert [answer["truncated"] for answer in output["answers"]] == [True] * 50
    assert 200_000 < len(json.dumps(output, ensure_ascii=False).encode()) < 256 * 1024


@pytest.mark.parametrize("queries", [None, "class", [], ["q"] * 51])
def test_a_bad_list_is_refused(execute, queries):
    execution = execute(queries=queries)
    assert execution["status"] == "FAILED"
    assert execution["error"] == "InvalidRequest"


def test_neither_the_machine_nor_the_access_log_keeps_a_callers_text(cloud, deployed):
    template = cloud.client("cloudformation").get_template(
        StackName="websearch", TemplateStage="Processed"
    )
    resources = {name: r["Properties"] for name, r in template["TemplateBody"]["Resources"].items()}
    machine = resources["StateMachine"]
    assert machine["StateMachineType"] == "EXPRESS"
    assert machine["LoggingConfiguration"]["IncludeExecutionData"] is False
    logged = json.loads(resources["ApiStage"]["AccessLogSettings"]["Format"]).values()
    assert not [value for value in logged if "path" in value.lower() or "query" in value.lower()]


def test_a_size_that_is_written_as_text_is_honoured(execute, provider):
    provider.always = http(200, web(hit(description="d" * 4000), hit(description="d" * 4000)))
    queries = [{"query": "q", "max_bytes": size} for size in (" 5000", "null")]
    answers = json.loads(execute(queries=queries)["output"])["answers"]
    assert [answer["truncated"] for answer in answers] == [True, False]


def machine_that_calls(function, cloud, deployed):
    """A copy of the stack's machine, with another function in place of the search function."""
    states = cloud.client("stepfunctions")
    original = states.describe_state_machine(stateMachineArn=deployed.StateMachineArn)
    return states.create_state_machine(
        name=f"calls-{function}",
        type="EXPRESS",
        roleArn=original["roleArn"],
        definition=original["definition"].replace(deployed.SearchFunction, function),
    )["stateMachineArn"]


def test_a_missing_function_is_neither_retryable_nor_billed(cloud, deployed, execute):
    (answer,) = answers_of(execute(machine_that_calls("missing", cloud, deployed), queries=["q"]))
    assert outcome(answer) == "internal_error"
    assert answer["error"]["retryable"] is False
    assert answer["error"]["billed"] is False


SENDS_A_SEARCH = """
import os, time, urllib.request

def handler(event, context):
    urllib.request.build_opener(urllib.request.ProxyHandler({{}})).open("{url}").read()
    {ending}
"""
OLD_FAILURE = {"ok": False, "error": {"code": "txco_web_timeout", "retryable": True}}


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        pytest.param("time.sleep(30)", "internal_error", id="times out"),
        pytest.param("os._exit(1)", "internal_error", id="crashes"),
        pytest.param("raise OSError('AccessDenied')", "internal_error", id="raises"),
        pytest.param(f"return {OLD_FAILURE}", "timeout", id="is an older release"),
    ],
)
def test_a_function_that_may_have_searched_is_not_called_again(
    cloud, deployed, execute, provider, ending, code
):
    provider.always = http(200, web(hit()))
    functions, name, archive = cloud.client("lambda"), uuid.uuid4().hex, io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("index.py", SENDS_A_SEARCH.format(url=provider.url, ending=ending))
    functions.create_function(
        FunctionName=name,
        Runtime="python3.13",
        Role=functions.get_function_configuration(FunctionName=deployed.SearchFunction)["Role"],
        Handler="index.handler",
        Code={"ZipFile": archive.getvalue()},
        Timeout=4,
    )
    functions.get_waiter("function_active").wait(FunctionName=name, WaiterConfig={"Delay": 0.2})

    (answer,) = answers_of(execute(machine_that_calls(name, cloud, deployed), queries=["q"]))
    assert outcome(answer) == code
    assert answer["error"]["billed"] is True
    assert len(provider.seen) == 1


def test_a_query_may_pick_its_provider_from_the_tenants_list(execute, provider):
    queries = ["class", {"query": "class", "provider": "exa"}]
    execution = execute(queries=queries, options={"provider": "brave"})
    assert outcomes(execution) == ["ok", "invalid_request"]
    assert len(provider.seen) == 1
