"""Real servers on loopback, and the real handlers joined to them."""

import gc
import io
import json
import logging
import os
import runpy
import shlex
import signal
import sys
import time
import uuid
from contextlib import ExitStack
from functools import cache
from types import SimpleNamespace

import boto3
import pytest
from hypothesis import HealthCheck, settings

from tests import shortcuts
from tests.standins import tls
from tests.standins.aws import Aws, create_records_table, create_table, environment, stack_template
from tests.standins.providers import STAND_INS
from tests.standins.standin import Plan
from tests.standins.tenancy import Platform
from tests.support import KEY, ROOT
from websearch._store import tokens
from websearch.admin import Admin
from websearch.cli import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """The modules and the tests last for the whole run, so the collector need not scan them."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol():
    """Collect garbage between tests, and not while one of them is watching a deadline.

    A fixture would switch the collector on while pytest still held the test's objects.
    """
    gc.disable()
    try:
        return (yield)
    finally:
        gc.enable()


@pytest.fixture(scope="session")
def trust(tmp_path_factory):
    bundle = tmp_path_factory.mktemp("tls") / "bundle.pem"
    context = tls.authority(bundle, "127.0.0.1", "provider.test")
    return SimpleNamespace(bundle=str(bundle), context=context)


@pytest.fixture(scope="session", autouse=True)
def libraries_take_shortcuts():
    with pytest.MonkeyPatch.context() as patch:
        shortcuts.take(patch)
        yield


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_interrupts():
    """A shell starts a background job with SIGINT ignored, and some tests press Ctrl-C."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch, trust):
    """No test inherits a key, a credential, a proxy or a default endpoint."""
    for name in list(os.environ):
        if name.startswith(
            ("AWS_", "WEBSEARCH_", "POWERTOOLS_", "BRAVE_")
        ) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    nowhere = "http://127.0.0.1:9"
    for name, value in environment(nowhere).items():
        monkeypatch.setenv(name, value)
    for name, provider in STAND_INS.items():
        if provider.key_name:  # SearXNG has no default endpoint, and aws got its URL above.
            monkeypatch.delenv(provider.key_name, raising=False)
            monkeypatch.setenv(f"WEBSEARCH_{name.upper()}_URL", nowhere)
    monkeypatch.setenv("WEBSEARCH_ALLOWED_NETWORKS", "127.0.0.1")
    monkeypatch.setenv("SSL_CERT_FILE", trust.bundle)
    monkeypatch.setattr(boto3, "DEFAULT_SESSION", None)


@pytest.fixture(autouse=True)
def libraries_log_as_usual():
    """A function silences these for its whole process, which would hide a later test's leak."""
    for library in ("boto3", "botocore", "urllib3"):
        logging.getLogger(library).setLevel(logging.NOTSET)
        logging.getLogger(library).propagate = True


@pytest.fixture
def stand_in(monkeypatch, trust):
    """Returns the running stand-in for a provider's name. It knows one key, its own `key`."""
    with ExitStack() as servers:

        @cache
        def stand_in(name):
            provider = STAND_INS[name]
            server = servers.enter_context(provider(trust.context if provider.key else None))
            server.plans[server.key] = Plan()
            monkeypatch.setenv(f"WEBSEARCH_{name.upper()}_URL", server.url)
            return server

        yield stand_in


@pytest.fixture
def brave(stand_in):
    return stand_in("brave")


@pytest.fixture
def tavily(stand_in):
    return stand_in("tavily")


@pytest.fixture
def exa(stand_in):
    return stand_in("exa")


@pytest.fixture
def serper(stand_in):
    return stand_in("serper")


@pytest.fixture
def perplexity(stand_in):
    return stand_in("perplexity")


@pytest.fixture
def searxng(stand_in):
    return stand_in("searxng")


@pytest.fixture
def aws(monkeypatch):
    with Aws() as server:
        server.secrets["websearch/acme/BRAVE_SEARCH_KEY"] = KEY
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        yield server


@pytest.fixture
def dynamodb(aws):
    """A client, with the table `limits` in place."""
    client = boto3.client("dynamodb")
    create_table(client)
    aws.seen.clear()
    return client


@pytest.fixture
def issue(dynamodb, aws):
    """Stores a token for a tenant, in place of any that it had, and returns it."""

    def issue(tenant="acme", expires=None):
        token = tokens.new_token(tenant)
        attribute = {f"token:{tokens.token_id(token)}": tokens.to_attribute(token, "", 0, expires)}
        dynamodb.put_item(TableName="limits", Item=tokens.item_key(tenant) | attribute)
        aws.seen.clear()
        return token

    return issue


@pytest.fixture
def start(request, monkeypatch, brave, aws):
    """Cold-starts a function. Keyword arguments are settings."""
    monkeypatch.setattr(gc, "freeze", lambda: None)  # It would keep each test's garbage for ever.

    def start(function="search", **settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"WEBSEARCH_{name.upper()}", str(value))
        # Powertools sets a logger up once per name, and would keep an earlier test's stream.
        service = f"test-{uuid.uuid4()}"
        monkeypatch.setenv("POWERTOOLS_SERVICE_NAME", service)
        # pytest goes through all loggers in every test, so they must not pile up.
        request.addfinalizer(lambda: logging.root.manager.loggerDict.pop(service, None))
        try:
            handler = runpy.run_path(str(ROOT / "functions" / function / "app.py"))["handler"]
        finally:
            gc.disable()

        def invoke(event, seconds=28, **context):
            ends = time.monotonic() + seconds
            context["get_remaining_time_in_millis"] = lambda: (ends - time.monotonic()) * 1000
            return handler(event, SimpleNamespace(aws_request_id="request-1", **context))

        return invoke

    return start


@pytest.fixture
def platform(start, aws, dynamodb, stand_in):
    return Platform(start, aws, dynamodb, stand_in)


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


class Input(io.TextIOWrapper):
    """Standard input, which may claim to be a terminal."""

    def __init__(self, data, is_terminal):
        super().__init__(io.BytesIO(data))
        self.is_terminal = is_terminal

    def isatty(self):
        return self.is_terminal


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs `websearch` in this process, and checks that it never shows the key."""

    def cli(line, stdin="", terminal=False):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", Input(data, terminal))
        capsys.readouterr()
        try:
            code = main(shlex.split(line))
        except SystemExit as exit:
            code = exit.code
        out, err = capsys.readouterr()
        assert KEY not in out + err
        shown = "".join(row for row in out.splitlines(True) if not row.startswith('{"level"'))
        return SimpleNamespace(code=code, out=shown, err=err)

    return cli


@pytest.fixture
def log(capsys):
    """Returns the JSON lines that functions started in the test wrote since it was last called."""
    return lambda: [json.loads(line) for line in capsys.readouterr().out.splitlines()]
