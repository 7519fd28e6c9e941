"""`HttpClient`, against servers on loopback."""

import asyncio
import json
import logging
import multiprocessing
import threading
import time
import traceback
from contextvars import ContextVar

import boto3
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest

import websearch
from tests.standins.server import Server, drip, hang_up, http
from tests.support import QUERY
from websearch import HttpClient, InvalidRequest, NoTenant, SearchError, SettingsError, Timeout
from websearch.testing import FakeClient

TOKEN = f"wst_acme_{'5e' * 32}"
ANSWER = http(200, FakeClient().search(QUERY).model_dump())


@pytest.fixture
def api(trust):
    with Server(trust.context) as server:
        server.always = ANSWER
        yield server


@pytest.mark.parametrize("path", ["/token", "/token/", "/token/search"])
def test_a_token_goes_in_its_header_and_the_request_in_the_body(api, path):
    HttpClient(api.url + path, token=f"{TOKEN}\n").search(QUERY, count=3)
    (seen,) = api.seen
    assert seen.method == "POST"
    assert seen.target == "/token/search"
    assert seen.headers["authorization"] == f"Bearer {TOKEN}"
    assert json.loads(seen.body) == {"query": QUERY, "count": 3}


def test_a_function_is_asked_for_the_token_before_each_search(api):
    client = HttpClient(api.url, token=iter(["first", "second"]).__next__)
    client.search(QUERY)
    client.search(QUERY)
    assert [seen.headers["authorization"] for seen in api.seen] == ["Bearer first", "Bearer second"]
    assert api.connections == 1


def test_naming_a_tenant_never_searches_as_another(api):
    with pytest.raises(NoTenant, match="another tenant"):
        HttpClient(api.url, token=TOKEN).search(QUERY, tenant="globex")
    HttpClient(api.url, token=TOKEN).search(QUERY, tenant="acme")
    HttpClient(api.url, token="a.jwt.token").search(QUERY, tenant="globex")
    assert [seen.path for seen in api.seen] == ["/search", "/tenants/globex/search"]


def test_a_stack_is_refused_and_not_dropped(api):
    with pytest.raises(InvalidRequest, match="stack"):
        HttpClient(api.url, token=TOKEN).search(QUERY, stack="prod")


def test_the_iam_signature_covers_what_arrives(api):
    session = boto3.Session("id", "secret", "session-token", region_name="eu-west-3")
    HttpClient(api.url, tenant="acme", session=session).search("café")
    (seen,) = api.seen
    scope, signed, signature = seen.headers["authorization"].split(", ")
    names = signed.removeprefix("SignedHeaders=").split(";")
    request = AWSRequest(
        "POST", api.url + seen.path, {n: seen.headers[n] for n in names}, seen.body
    )
    request.context["timestamp"] = seen.headers["x-amz-date"]
    signer = SigV4Auth(session.get_credentials(), "execute-api", "eu-west-3")
    to_sign = signer.string_to_sign(request, signer.canonical_request(request))
    assert seen.path == "/tenants/acme/search"
    assert scope.endswith("/eu-west-3/execute-api/aws4_request")
    assert signature == f"Signature={signer.signature(to_sign, request)}"


@pytest.mark.parametrize(
    ("url", "options"),
    [
        ("http://api.example.com", {"token": TOKEN}),
        ("http://10.0.0.1", {"token": TOKEN}),
        ("http://localhost.example.com", {"token": TOKEN}),
        ("https://user:password@api.example.com", {"token": TOKEN}),
        ("", {"token": TOKEN}),
        ("https://api.example.com", {}),
    ],
)
def test_a_bad_set_up_is_refused_when_the_client_is_made(url, options):
    with pytest.raises(SettingsError):
        HttpClient(url, **options)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "api.localhost"])
def test_plain_http_reaches_this_machine(host):
    with Server() as server:
        server.always = ANSWER
        assert HttpClient(f"http://{host}:{server.port}", token=TOKEN).search(QUERY).ok


ECHO = {"message": TOKEN}


@pytest.mark.parametrize(
    ("reply", "name", "retryable"),
    [
        (http(401, ECHO), "NoTenant", False),
        (http(403, ECHO), "NoTenant", False),
        (http(429, ECHO, {"Retry-After": 3}), "RateLimited", True),
        (http(500, ECHO), "InternalError", True),
        (http(503, b"<html>"), "InternalError", True),
        (http(504, ECHO), "Timeout", True),
        (http(404, ECHO), "InternalError", False),
        (http(307, headers={"Location": "/elsewhere"}), "InternalError", False),
        (http(200, ECHO), "InternalError", False),
        (http(200, b" " * 300_000), "ResponseTooLarge", False),
        (hang_up(TOKEN.encode()), "ConnectionFailed", True),
        (drip(b"HTTP/1.1 200 OK\r\nX: "), "Timeout", True),
        (f"HTTP/1.1 502 X\r\nContent-Length: 0\r\n{TOKEN}\r\n\r\n".encode(), "InternalError", True),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_gateways_own_failures_become_ours_and_never_show_the_token(
    api, caplog, monkeypatch, reply, name, retryable
):
    monkeypatch.setattr("websearch._clients.base.COLD_START_SECONDS", 0)
    caplog.set_level(logging.DEBUG)
    api.always = reply
    client = HttpClient(api.url, token=TOKEN)
    with pytest.raises(getattr(websearch, name)) as caught:
        client.search(QUERY, timeout=1)
    assert caught.value.retryable is retryable
    assert len(api.seen) == 1
    shown = [
        repr(client),
        repr(vars(client)),
        caplog.text,
        *traceback.format_exception(caught.value),
    ]
    assert TOKEN not in "".join(shown)


@pytest.mark.parametrize("token", ["", f"{TOKEN}\r\nX-Other: 1", f"{TOKEN}é", lambda: None])
def test_a_token_that_no_header_can_carry_is_refused_without_being_quoted(api, token):
    with pytest.raises(SearchError, match="one word") as caught:
        HttpClient(api.url, token=token).search(QUERY)
    assert TOKEN not in str(caught.value)
    assert api.connections == 0


def test_a_tokens_function_sees_the_callers_context_in_an_async_search(api):
    current = ContextVar("token", default="the-default")

    async def search_as(token):
        current.set(token)
        await HttpClient(api.url, token=current.get).asearch(QUERY)

    asyncio.run(search_as("the-callers"))
    assert api.seen[0].headers["authorization"] == "Bearer the-callers"


@pytest.mark.parametrize(
    ("raised", "seen"),
    [
        (SystemExit, SystemExit),
        (KeyboardInterrupt, KeyboardInterrupt),
        (StopIteration, RuntimeError),
        (TimeoutError, TimeoutError),
    ],
)
def test_whatever_a_tokens_function_raises_ends_an_async_search(api, raised, seen):
    def token():
        raise raised

    async def search():
        with pytest.raises(seen):
            async with asyncio.timeout(5):
                await HttpClient(api.url, token=token).asearch(QUERY)

    asyncio.run(search())


def test_an_async_search_does_not_wait_for_a_token_past_its_deadline(api, monkeypatch):
    monkeypatch.setattr("websearch._clients.base.COLD_START_SECONDS", 0)
    released = threading.Event()
    client = HttpClient(api.url, token=lambda: released.wait(5) and TOKEN)
    with pytest.raises(Timeout):
        asyncio.run(asyncio.wait_for(client.asearch(QUERY, timeout=0.1), 4))
    released.set()


def test_a_token_that_comes_after_the_deadline_buys_no_search(api, monkeypatch):
    monkeypatch.setattr("websearch._clients.base.COLD_START_SECONDS", 0)
    with pytest.raises(Timeout):
        HttpClient(api.url, token=lambda: time.sleep(0.2) or TOKEN).search(QUERY, timeout=0.1)
    assert not api.seen


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_never_uses_its_parents_connection(api):
    client = HttpClient(api.url, token=TOKEN)
    client.search(QUERY)
    child = multiprocessing.get_context("fork").Process(target=client.search, args=[QUERY])
    child.start()
    child.join(10)
    client.search(QUERY)
    assert child.exitcode == 0
    assert api.connections == 2


def test_one_of_our_tokens_at_the_wrong_url_is_explained(api):
    api.always = http(403, {"message": "Forbidden"})
    with pytest.raises(NoTenant, match="ends in /token"):
        HttpClient(api.url, token=TOKEN).search(QUERY)
    with pytest.raises(NoTenant, match="wrong, expired or revoked"):
        HttpClient(f"{api.url}/token", token=TOKEN).search(QUERY)
