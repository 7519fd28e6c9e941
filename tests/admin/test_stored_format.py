"""What release 0.1.0 stored still opens whole.

The data is a record of that release, so it never changes. It is checked only through the search
handler and the command, so no refactoring has a reason to touch this file either.
"""

import json
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

from tests.standins.brave import Plan
from tests.support import QUERY, ROOT, outcome

STORED = json.loads(Path(__file__).with_name("stored_by_0.1.0.json").read_text())

# The clock must be set before the package is imported, so each step runs in a process of its own.
SET_CLOCK = f"import time; time.time = lambda: {datetime.fromisoformat(STORED['now']).timestamp()}"
COMMAND = "import sys; from websearch.cli import main; sys.exit(main())"
HANDLER = """
import json, runpy, sys, types
handler = runpy.run_path("functions/search/app.py")["handler"]
context = types.SimpleNamespace(aws_request_id="1", get_remaining_time_in_millis=lambda: 28000)
print(json.dumps([handler(event, context) for event in json.loads(sys.argv[1])]))
"""


def python(program, *arguments):
    variables = {"PYTHONPATH": "layers/websearch", "WEBSEARCH_LIMITS_TABLE": "limits"}
    return subprocess.check_output(
        [sys.executable, "-c", f"{SET_CLOCK}\n{program}", *arguments],
        cwd=ROOT,
        env=os.environ | variables,
        text=True,
    )


def command(line):
    return python(COMMAND, "tenant", *line.split())


def searches(*events):
    printed = python(HANDLER, json.dumps([{"query": QUERY} | event for event in events]))
    return [outcome(reply) for reply in json.loads(printed.splitlines()[-1])]


@pytest.fixture(autouse=True)
def _stored(only_loopback, deploy, secrets, dynamodb, brave):
    """The stack has been upgraded, which leaves its secrets and its table as they were."""
    deploy(outputs=STORED["stack"]["outputs"], **STORED["stack"]["parameters"])
    for name, text in STORED["secrets"].items():
        secrets.create_secret(Name=name, SecretString=text)
        brave.plans[f"key-of-{name.split('/')[-2]}"] = Plan()
    for item in STORED["items"]:
        dynamodb.put_item(TableName="limits", Item=item)


def test_each_form_of_secret_gives_its_key(brave):
    tenants = ["bare", "padded", "console", "only-string", "quoted", "dotenv"]
    searches(*({"tenant": tenant} for tenant in tenants), {"tenant": "bare", "stack": "prod"})
    sent = [seen.headers["x-subscription-token"] for seen in brave.seen]
    assert sent == [f"key-of-{owner}" for owner in [*tenants, "prod"]]


def test_each_stored_limit_and_the_switch_still_hold():
    expected = {
        "full": "ok",
        "off": "disabled",
        "spent": "quota_exceeded",
        "hasty": "rate_limited",
        "busy": "busy",
        "paced": "rate_limited",
        "keyless": "missing_secret",
    }
    outcomes = searches(*({"tenant": tenant} for tenant in expected))
    assert dict(zip(expected, outcomes, strict=True)) == expected


def test_a_search_adds_to_the_stored_counts_and_keeps_every_month():
    searches({"tenant": "full"})
    assert [" ".join(line.split()) for line in command("show full").splitlines()[:5]] == [
        "full is enabled",
        "rate_per_minute 30 4 this minute",
        "max_in_flight 4 1 in flight",
        "rate_per_second 2",
        "monthly_budget 2000 42 in 2027-01",
    ]
    assert "full,2025-11,12,enabled" in command("usage --month 2025-11 --format csv")


def test_every_tenant_is_listed():
    listed = {row["tenant"]: row for row in json.loads(command("list --format json"))}
    with_keys = {name.split("/")[1] for name in STORED["secrets"]}
    assert listed.keys() == with_keys | {"keyless"}
    assert listed["bare"]["keys"] == ["BRAVE_SEARCH_KEY", "prod/BRAVE_SEARCH_KEY"]
    assert listed["off"]["state"] == "disabled"
    assert listed["keyless"]["max_in_flight"] == "off"
