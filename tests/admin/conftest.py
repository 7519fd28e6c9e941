"""A stack in moto's CloudFormation, Secrets Manager and DynamoDB, and the ways to manage it."""

import io
import shlex
import sys
from types import SimpleNamespace

import boto3
import pytest

from tests.standins.aws import create_records_table, stack_template
from tests.support import EVENT, KEY, outcome
from websearch.admin import Admin
from websearch.cli import main


class Input(io.TextIOWrapper):
    """Standard input, which may claim to be a terminal."""

    def __init__(self, data, is_terminal):
        super().__init__(io.BytesIO(data))
        self.is_terminal = is_terminal

    def isatty(self):
        return self.is_terminal


@pytest.fixture
def deploy(aws, dynamodb, start):
    """Makes a stack, and returns its `Admin`."""
    create_records_table(dynamodb)
    aws.seen.clear()
    aws.secrets = None
    aws.function = lambda event: start(limits_table="limits", records_table="records")(event)

    def deploy(name="websearch", outputs=None, **parameters):
        template = stack_template(outputs, **parameters)
        boto3.client("cloudformation").create_stack(StackName=name, TemplateBody=template)
        return Admin(name)

    return deploy


@pytest.fixture
def admin(deploy):
    return deploy()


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
def run(capsys, monkeypatch):
    """Runs `websearch tenant`, or another group, and checks that it never shows the key."""

    def run(line, stdin="", terminal=False, group="tenant"):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", Input(data, terminal))
        capsys.readouterr()
        try:
            code = main([group, *shlex.split(line)])
        except SystemExit as exit:
            code = exit.code
        out, err = capsys.readouterr()
        assert KEY not in out + err
        shown = "".join(row for row in out.splitlines(True) if not row.startswith('{"'))
        return SimpleNamespace(code=code, out=shown, err=err)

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
