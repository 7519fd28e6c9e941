"""A stack in moto's CloudFormation, Secrets Manager and DynamoDB, and the ways to manage it."""

import boto3
import pytest

from tests.support import EVENT, KEY, outcome


@pytest.fixture
def acme(admin):
    """The `Admin` of a stack where the tenant acme has a key that works."""
    admin.set_key("acme", KEY)
    return admin


@pytest.fixture
def secrets(aws):
    return boto3.client("secretsmanager")


@pytest.fixture
def search(start):
    """Searches through a new instance, which has nothing cached, and returns the outcome."""
    return lambda **fields: outcome(
        start(limits_table="limits", records_table="records")(EVENT | fields)
    )


@pytest.fixture
def run(cli):
    """Runs `websearch tenant`, or another group of commands."""

    def run(line, stdin="", terminal=False, group="tenant"):
        return cli(f"{group} {line}", stdin, terminal)

    return run


@pytest.fixture
def before(aws):
    """Runs an action once, just before AWS takes the first request that has all of these words."""

    def before(words, action):
        def answer(seen, usual=aws.answer):
            request = seen.headers.get("x-amz-target", "") + seen.body.decode()
            if all(word in request for word in words.split()):
                aws.answer = usual
                action()
            return usual(seen)

        aws.answer = answer

    return before


@pytest.fixture
def pauses(monkeypatch):
    """The pauses that were asked for, none of which is really taken."""
    asked = []
    monkeypatch.setattr("time.sleep", asked.append)
    return asked
