"""`Client`, calling the real handler through a stand-in for Lambda."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import boto3
import pytest

import websearch
from tests.standins.aws import error
from tests.standins.server import hang_up, http, stall
from tests.support import EVENT, QUERY, Clock
from websearch import Client, MissingSecret, NoTenant, ProviderError, Timeout
from websearch._base.pool import Pool

CRASH = {"X-Amz-Function-Error": "Unhandled"}


@pytest.fixture
def client(start, aws):
    aws.function = start()
    return Client("search")


def test_every_option_reaches_the_function(client, aws):
    options = {"count": 2, "kind": "news", "extra_snippets": True, "exclude_domains": ("a.org",)}
    answer = client.search(QUERY, tenant="acme", stack="prod", timeout=3, **options)
    assert answer.model_dump() == aws.function(EVENT | options)
    assert aws.calls("GetSecretValue")[0] == {"SecretId": "websearch/acme/prod/BRAVE_SEARCH_KEY"}


def test_a_tenant_is_required(client, aws):
    with pytest.raises(NoTenant):
        client.search(QUERY)
    assert not aws.seen


def test_an_error_says_where_its_log_line_is(client):
    with pytest.raises(MissingSecret) as caught:
        client.search(QUERY, tenant="nobody")
    assert caught.value.request_id == "request-1"


def test_an_error_that_no_retry_can_help_stays_so(start, aws, searxng):
    aws.function = start(provider="searxng")
    searxng.always = http(403)
    with pytest.raises(ProviderError) as caught:
        Client("search").search(QUERY, tenant="acme")
    assert not caught.value.retryable


def test_no_connection_of_a_burst_is_used_after_a_quiet_minute(start, aws, monkeypatch):
    """One connection stays in use, so the client as a whole is never idle for long."""
    clock, together = Clock(), Barrier(4, timeout=10)
    monkeypatch.setattr(Pool.__init__, "__defaults__", (clock,))
    monkeypatch.setattr("websearch._clients.invoke.time.time", clock)
    answer = start()(EVENT)
    client = Client("search")

    def new_connections_for(searches):
        aws.function = lambda _: (searches == 1 or together.wait() >= 0) and answer
        before = aws.connections
        with ThreadPoolExecutor(searches) as pool:
            list(pool.map(lambda _: client.search(QUERY, tenant="acme"), range(searches)))
        return aws.connections - before

    assert new_connections_for(4) == 4
    for _ in range(2):
        clock.now += 30
        assert new_connections_for(1) == 0
    assert new_connections_for(4) == 3


def test_the_wait_follows_the_deadline(aws, monkeypatch):
    monkeypatch.setattr("websearch._clients.base.COLD_START_SECONDS", 0.2)
    aws.always = stall
    client, started = Client("search"), time.monotonic()
    with pytest.raises(Timeout):
        client.search(QUERY, tenant="acme", timeout=0.1)
    assert time.monotonic() - started < 5


def test_the_region_may_come_from_aws_region_alone(client, aws, monkeypatch):
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    monkeypatch.setenv("AWS_REGION", "eu-west-3")
    Client("search", boto3.Session()).search(QUERY, tenant="acme")
    assert "/eu-west-3/lambda/" in aws.seen[0].headers["authorization"]


@pytest.mark.parametrize(
    ("reply", "name", "retryable"),
    [
        (error("TooManyRequestsException", 429), "RateLimited", True),
        (error("ServiceException", 500), "InternalError", True),
        (error("ResourceNotFoundException", 404), "InternalError", False),
        (error("AccessDeniedException", 403), "InternalError", False),
        (hang_up(), "ConnectionFailed", True),
        (hang_up(http(200, b"{", {"Content-Length": 9})), "ConnectionFailed", True),
        (hang_up(b"HTTP/1.1 200 OK\r\nContent-Length:"), "ConnectionFailed", True),
        (hang_up(b'HTTP/1.1 200 OK\r\n\r\n{"ok": tr'), "ConnectionFailed", True),
        (http(200), "ConnectionFailed", True),
        (http(200, {"errorType": "Sandbox.Timedout"}, CRASH), "Timeout", True),
        (http(200, {"errorType": "Runtime.ExitError"}, CRASH), "InternalError", True),
        (http(200, {"statusCode": 403}), "InternalError", False),
        (http(200, b"null"), "InternalError", False),
    ],
)
def test_lambdas_own_failures_are_errors_too_and_are_never_repeated(
    aws, monkeypatch, reply, name, retryable
):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "5")
    aws.always = reply
    with pytest.raises(getattr(websearch, name)) as caught:
        Client("search", session=boto3.Session()).search(QUERY, tenant="acme")
    assert caught.value.retryable is retryable
    assert len(aws.seen) == 1
