"""What each release stored still opens whole.

A data file is a record of one release, so it never changes. From 0.2.0 on, it holds what that
release's own command and function wrote to moto, and what its command then printed. It is checked
only through the handlers and the command, so no refactoring has a reason to touch this file either.
"""

import json
import os
import re
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

from tests.standins.brave import Plan
from tests.standins.events import to_authorize
from tests.support import QUERY, ROOT, outcome

COMMANDS = """
import sys
from websearch.cli import main
for line in sys.argv[1:]:
    assert main(line.split()) == 0
    print(end="\\0")
"""
HANDLER = """
import json, runpy, sys, types
handler = runpy.run_path(f"functions/{sys.argv[1]}/app.py")["handler"]
context = types.SimpleNamespace(aws_request_id="1", get_remaining_time_in_millis=lambda: 28000)
print(json.dumps([handler(event, context) for event in json.loads(sys.argv[2])]))
"""


class Stored:
    """Today's code on one release's data, at the moment when that was recorded."""

    def __init__(self, release):
        self.data = json.loads(Path(__file__).with_name(f"stored_by_{release}.json").read_text())

    def commands(self, *lines):
        return self._python(COMMANDS, *lines).split("\0")[:-1]

    def command(self, line):
        return self.commands(f"tenant {line}")[0]

    def invoke(self, function, events):
        return json.loads(self._python(HANDLER, function, json.dumps(events)).splitlines()[-1])

    def searches(self, *events):
        return list(map(outcome, self.invoke("search", [{"query": QUERY} | e for e in events])))

    def _python(self, program, *arguments):
        """The clock must be set before the package is imported, so this takes a new process."""
        now = datetime.fromisoformat(self.data["now"]).timestamp()
        variables = {"PYTHONPATH": "layers/websearch", "WEBSEARCH_LIMITS_TABLE": "limits"}
        return subprocess.check_output(
            [sys.executable, "-c", f"import time; time.time = lambda: {now}{program}", *arguments],
            cwd=ROOT,
            env=os.environ | variables,
            text=True,
        )


def stored_by(*releases):
    return pytest.mark.parametrize("stored", releases, indirect=True)


@pytest.fixture
def stored(request, deploy, secrets, dynamodb, brave):
    """The stack has been upgraded, which leaves its secrets and its table as they were."""
    stored = Stored(request.param)
    deploy(outputs=stored.data["stack"]["outputs"], **stored.data["stack"]["parameters"])
    for name, versions in stored.data["secrets"].items():
        first, *later = [versions] if isinstance(versions, str) else versions
        secrets.create_secret(Name=name, SecretString=first)
        for text in later:
            secrets.put_secret_value(SecretId=name, SecretString=text)
        for key in (f"key-of-{name.split('/')[-2]}", first, *later):
            brave.plans[key] = Plan()
    for item in stored.data["items"]:
        dynamodb.put_item(TableName="limits", Item=item)
    return stored


@stored_by("0.1.0")
def test_each_form_of_secret_gives_its_key(stored, brave):
    tenants = ["bare", "padded", "console", "only-string", "quoted", "dotenv"]
    stored.searches(
        *({"tenant": tenant} for tenant in tenants), {"tenant": "bare", "stack": "prod"}
    )
    sent = [seen.headers["x-subscription-token"] for seen in brave.seen]
    assert sent == [f"key-of-{owner}" for owner in [*tenants, "prod"]]


@stored_by("0.1.0")
def test_each_stored_limit_and_the_switch_still_hold(stored):
    expected = {
        "full": "ok",
        "off": "disabled",
        "spent": "quota_exceeded",
        "hasty": "rate_limited",
        "busy": "busy",
        "paced": "rate_limited",
        "keyless": "missing_secret",
    }
    outcomes = stored.searches(*({"tenant": tenant} for tenant in expected))
    assert dict(zip(expected, outcomes, strict=True)) == expected


@stored_by("0.1.0")
def test_a_search_adds_to_the_stored_counts_and_keeps_every_month(stored):
    stored.searches({"tenant": "full"})
    assert [" ".join(line.split()) for line in stored.command("show full").splitlines()[:5]] == [
        "full is enabled",
        "rate_per_minute 30 4 this minute",
        "max_in_flight 4 1 in flight",
        "rate_per_second 2",
        "monthly_budget 2000 42 in 2027-01",
    ]
    assert "full,2025-11,12,enabled" in stored.command("usage --month 2025-11 --format csv")


@stored_by("0.1.0")
def test_every_tenant_is_listed(stored):
    listed = {row["tenant"]: row for row in json.loads(stored.command("list --format json"))}
    with_keys = {name.split("/")[1] for name in stored.data["secrets"]}
    assert listed.keys() == with_keys | {"keyless"}
    assert listed["bare"]["keys"] == ["BRAVE_SEARCH_KEY", "prod/BRAVE_SEARCH_KEY"]
    assert listed["off"]["state"] == "disabled"
    assert listed["keyless"]["max_in_flight"] == "off"


@stored_by("0.2.0", "0.3.0")
def test_each_report_still_says_all_that_the_release_said(stored):
    """Today's rows may have more columns."""
    recorded = stored.data["printed"]
    for line, printed in zip(recorded, stored.commands(*recorded), strict=True):
        for then, now in zip(recorded[line], json.loads(printed), strict=True):
            assert {name: now[name] for name in then} == then, line


@stored_by("0.2.0", "0.3.0")
def test_keys_limits_and_restrictions_still_hold(stored, brave):
    cases = [
        ({"tenant": "full", "stack": "prod"}, "ok"),
        ({"tenant": "school", "safesearch": "off"}, "ok"),
        ({"tenant": "school", "kind": "news"}, "invalid_request"),
        ({"tenant": "spent"}, "quota_exceeded"),
        ({"tenant": "off"}, "disabled"),
        ({"tenant": "gone"}, "missing_secret"),
    ]
    events, expected = zip(*cases, strict=True)
    assert tuple(stored.searches(*events)) == expected
    prod, school = brave.seen
    assert prod.headers["x-subscription-token"] == "key-of-prod-0123456789"
    assert school.params["safesearch"] == "strict"
    assert {"edu", "example.org", "bad.example.org"} <= set(
        re.findall(r"site=([\w.]+)", school.params["goggles"])
    )


@stored_by("0.2.0", "0.3.0")
def test_a_replaced_key_can_still_be_restored(stored, brave):
    stored.command("restore-key full")
    assert stored.searches({"tenant": "full"}) == ["ok"]
    assert brave.seen[-1].headers["x-subscription-token"] == "key-of-full-before-0123456789"


@stored_by("0.2.0", "0.3.0")
def test_only_the_tokens_that_worked_still_work(stored):
    tokens = stored.data["tokens"]
    events = [to_authorize({"authorization": f"Bearer {token}"}) for token in tokens.values()]
    verdicts = zip(tokens, stored.invoke("authorizer", events), strict=True)
    owners = {name: each["context"]["tenant"] for name, each in verdicts if each["isAuthorized"]}
    assert owners == {"lasting": "full", "dated": "full"}


@stored_by("0.3.0")
def test_plans_provider_lists_and_shared_keys_still_hold(stored, brave, tavily):
    tavily.plans["tvly-key-of-listed-0123456789"] = Plan()
    events = [{"tenant": "planned"}, {"tenant": "planned", "kind": "news"}, {"tenant": "listed"}]
    assert stored.searches(*events) == ["ok", "invalid_request", "ok"]
    ((planned,), (listed,)) = brave.seen, tavily.seen
    assert planned.headers["x-subscription-token"] == "key-of-operator-0123456789"
    assert planned.params["safesearch"] == "strict"
    assert listed.headers["authorization"] == "Bearer tvly-key-of-listed-0123456789"
    (shared,) = json.loads(*stored.commands("shared list --format json"))
    assert shared["searches"] == 3
