"""Real servers on loopback, and the real handlers joined to them."""

import gc
import json
import logging
import os
import runpy
import time
import uuid
from types import SimpleNamespace

import boto3
import pytest
from hypothesis import HealthCheck, settings

from tests.standins import tls
from tests.standins.aws import Aws, create_table, environment
from tests.standins.brave import Brave, Plan
from tests.standins.searxng import Searxng
from tests.support import KEY, ROOT

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def trust(tmp_path_factory):
    bundle = tmp_path_factory.mktemp("tls") / "bundle.pem"
    context = tls.authority(bundle, "127.0.0.1", "provider.test")
    return SimpleNamespace(bundle=str(bundle), context=context)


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
    monkeypatch.setenv("WEBSEARCH_BRAVE_URL", nowhere)
    monkeypatch.setenv("WEBSEARCH_ALLOWED_NETWORKS", "127.0.0.1")
    monkeypatch.setenv("SSL_CERT_FILE", trust.bundle)
    monkeypatch.setattr(boto3, "DEFAULT_SESSION", None)


@pytest.fixture(autouse=True)
def no_pauses():
    """Collect garbage between tests, and not while one of them is watching a deadline."""
    gc.disable()
    yield
    gc.enable()


@pytest.fixture(autouse=True)
def libraries_log_as_usual():
    """A function silences these for its whole process, which would hide a later test's leak."""
    for library in ("boto3", "botocore", "urllib3"):
        logging.getLogger(library).setLevel(logging.NOTSET)
        logging.getLogger(library).propagate = True


@pytest.fixture
def brave(monkeypatch, trust):
    with Brave(trust.context) as server:
        server.plans[KEY] = Plan()
        monkeypatch.setenv("WEBSEARCH_BRAVE_URL", server.url)
        yield server


@pytest.fixture
def searxng(monkeypatch):
    with Searxng() as server:
        monkeypatch.setenv("WEBSEARCH_SEARXNG_URL", server.url)
        yield server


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
def start(monkeypatch, brave, aws):
    """Cold-starts a function. Keyword arguments are settings."""

    def start(function="search", **settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"WEBSEARCH_{name.upper()}", str(value))
        # Powertools sets a logger up once per name, and would keep an earlier test's stream.
        monkeypatch.setenv("POWERTOOLS_SERVICE_NAME", f"test-{uuid.uuid4()}")
        try:
            handler = runpy.run_path(str(ROOT / "functions" / function / "app.py"))["handler"]
        finally:
            gc.unfreeze()
            gc.disable()

        def invoke(event, seconds=28, **context):
            ends = time.monotonic() + seconds
            context["get_remaining_time_in_millis"] = lambda: (ends - time.monotonic()) * 1000
            return handler(event, SimpleNamespace(aws_request_id="request-1", **context))

        return invoke

    return start


@pytest.fixture
def log(capsys):
    """Returns the JSON lines that functions started in the test wrote since it was last called."""
    return lambda: [json.loads(line) for line in capsys.readouterr().out.splitlines()]
