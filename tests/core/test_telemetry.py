"""What the log holds, and what it must never hold."""

import json
import os
import subprocess
import sys

import pytest

from tests.standins.aws import error
from tests.standins.brave import failure, hit, web
from tests.standins.events import with_jwt
from tests.standins.server import hang_up, http, stall
from tests.support import EVENT, KEY, ROOT, outcome
from websearch.providers.brave import Brave


def metrics(line):
    (directive,) = line["_aws"]["CloudWatchMetrics"]
    assert directive["Namespace"] == "websearch"
    assert directive["Dimensions"] == [["service"]]
    return {metric["Name"]: line[metric["Name"]] for metric in directive["Metrics"]}


def test_one_line_per_search(start, brave, log, dynamodb):
    brave.script.append(http(200, web(hit(1), hit(2, url=""))))
    start(limits_table="limits")(EVENT)
    (line,) = log()
    expected = {"request_id": "request-1", "tenant": "acme", "provider": "brave", "kind": "web"}
    expected |= {"outcome": "ok", "provider_status": 200, "hits": 2, "results": 1, "level": "INFO"}
    assert line.items() >= expected.items()
    assert list(line["ms"]) == ["parse", "key", "limits", "fetch", "read", "release"]
    assert metrics(line) == {
        "Searches": 1,
        "Outcome.ok": 1,
        "Latency": pytest.approx(sum(line["ms"].values())),
        "ProviderLatency": line["ms"]["fetch"],
        **dict.fromkeys(["Fault.tenant", "Fault.provider", "Fault.service"], 0),
    }


def test_a_line_keeps_nothing_of_the_call_before(start, log):
    search = start()
    search(EVENT)
    search({"tenant": "bad\nname"})
    _, line = log()
    assert not {"tenant", "kind", "provider_status", "results"} & set(line)
    assert not {"Outcome.ok", "ProviderLatency"} & set(metrics(line))


def test_faults_are_told_apart(start, brave, aws, log):
    search = start(timeout=0.3)
    aws.script.append(error("AccessDeniedException"))
    brave.script += http(503), stall, http(429), stall
    for fields in ({}, {}, {"timeout": 0.9}, {}, {"timeout": 0.05}):
        search(EVENT | fields)
    lines = log()
    assert [(line["outcome"], line["blame"], line["level"]) for line in lines] == [
        ("internal_error", "service", "ERROR"),
        ("provider_error", "provider", "INFO"),
        ("timeout", "provider", "INFO"),
        ("rate_limited", "tenant", "INFO"),
        ("timeout", "tenant", "INFO"),
    ]
    assert lines[0]["cause"] == "key store: AccessDeniedException"
    assert all(metrics(line)[f"Fault.{line['blame']}"] == 1 for line in lines)


def test_a_bug_is_logged_by_type_and_frames_without_its_text(start, log, monkeypatch):
    def broken(self, request, keys):
        raise KeyError(KEY)

    monkeypatch.setattr(Brave, "build", broken)
    reply = start()(EVENT)
    (line,) = log()
    assert outcome(reply) == "internal_error"
    assert line["cause"].startswith("KeyError at failover.py:")
    assert line["cause"].endswith(" broken")
    assert KEY not in json.dumps([reply, line])


# Runs events through a handler with every logger wide open, and prints the replies last.
NOISY = """
import json, logging, runpy, sys, traceback
logging.basicConfig(level=logging.DEBUG, stream=sys.stdout)
handler = runpy.run_path(sys.argv[1])["handler"]
replies = []
for event in json.load(sys.stdin):
    try:
        replies.append(handler(event, None))
    except Exception:
        traceback.print_exc()
print("REPLIES", json.dumps(replies))
"""


@pytest.mark.parametrize("caller", ["search", "raising", "api"])
def test_no_failure_leaks_the_key_or_logs_the_query(brave, aws, dynamodb, caller):
    query = "privatequery"
    echo = f"{KEY} {query}"
    meta = {"errors": [{"loc": ["query", echo], "input": echo}]}
    faults = [
        *(http(status, failure(status, echo, meta)) for status in (200, 401, 402, 429, 500)),
        http(422, failure(422, "VALIDATION", meta)),
        http(302, headers={"Location": f"{brave.url}/{KEY}"}),
        http(200, echo.encode(), {"Content-Encoding": echo}),
        http(200, echo.encode(), {"Content-Length": 9**9}),
        f"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n{echo}\r\n\r\n".encode(),
        hang_up(echo.encode()),
        stall,
        None,
    ]
    brave.script += faults
    aws.secrets["websearch/folded/BRAVE_SEARCH_KEY"] = f"{KEY}\n{KEY}"
    aws.secrets["websearch/broken/BRAVE_SEARCH_KEY"] = f'{{"a": "{KEY}'
    aws.next_replies("GetSecretValue", error("DecryptionFailure", message=KEY))
    tenants = ["folded", "folded", "broken", "unknown"] + ["acme"] * len(faults)
    fields = {"query": query, "timeout": 1}
    events = [
        with_jwt(tenant, body=fields)
        if caller == "api"
        else fields | {"tenant": tenant, "raise_errors": caller == "raising"}
        for tenant in tenants
    ]
    noisy = ("DEV", "DEBUG", "LOGGER_LOG_EVENT")
    output = subprocess.run(
        [
            sys.executable,
            "-c",
            NOISY,
            ROOT / f"functions/{caller.replace('raising', 'search')}/app.py",
        ],
        input=json.dumps(events),
        env=os.environ
        | {f"POWERTOOLS_{name}": "true" for name in noisy}
        | {"POWERTOOLS_LOG_LEVEL": "DEBUG", "AWS_LAMBDA_LOG_LEVEL": "DEBUG"}
        | {"WEBSEARCH_LIMITS_TABLE": "limits", "PYTHONPATH": str(ROOT / "layers/websearch")},
        capture_output=True,
        text=True,
        check=True,
    )
    logs, _, replies = output.stdout.partition("REPLIES")
    assert [seen.headers["x-subscription-token"] for seen in brave.seen] == [KEY] * len(faults)
    assert logs.count('"Searches":1') == len(events)
    assert query in replies
    assert KEY not in output.stdout + output.stderr
    assert query not in logs + output.stderr


@pytest.mark.parametrize("variable", ["AWS_LAMBDA_LOG_LEVEL", "POWERTOOLS_LOG_LEVEL"])
@pytest.mark.parametrize("level", ["WARN", "ERROR", "FATAL"])
def test_the_metrics_are_written_at_every_log_level(start, log, monkeypatch, variable, level):
    monkeypatch.setenv(variable, level)
    start()(EVENT)
    assert metrics(log()[0])["Searches"] == 1


@pytest.mark.parametrize("timeout", [0.00001, 0.2])
def test_a_caller_who_allows_no_time_sets_off_no_alarm_of_ours(start, aws, log, timeout):
    aws.always = stall
    start()(EVENT | {"timeout": timeout})
    assert log()[0]["blame"] == "tenant"
