"""Calls from web pages."""

import pytest

from tests.standins.events import http_api, rest_api, with_jwt
from tests.standins.server import http
from tests.support import QUERY

PAGE = "https://app.example.com"


def from_page(event, origin=PAGE):
    return event | {"headers": {"Origin": origin}}


@pytest.mark.parametrize("build", [http_api, rest_api])
@pytest.mark.parametrize("path", ["/search", "/tenants/acme/search", "/token/search", "/mcp"])
def test_a_preflight_needs_no_credentials_and_calls_nothing(start, aws, log, build, path):
    reply = start("api", allowed_origins=PAGE)(from_page(build("OPTIONS", path)))
    assert reply["statusCode"] == 204
    assert reply["headers"]["Access-Control-Allow-Origin"] == PAGE
    assert "authorization" in reply["headers"]["Access-Control-Allow-Headers"]
    assert aws.connections == 0
    assert log() == []


def test_a_page_can_read_a_failure_and_its_retry_after(start, brave):
    brave.always = http(429)
    reply = start("api", allowed_origins=PAGE)(from_page(with_jwt(body={"query": QUERY})))
    assert reply["headers"]["Access-Control-Allow-Origin"] == PAGE
    assert (
        reply["headers"]["Access-Control-Expose-Headers"]
        == "Retry-After, Websearch-Budget-Remaining"
    )


@pytest.mark.parametrize(
    ("allowed", "origin"),
    [("", PAGE), (PAGE, "null"), (PAGE, f"{PAGE}.example.net"), (PAGE, "http://app.example.com")],
)
@pytest.mark.parametrize("event", [http_api("OPTIONS"), with_jwt(body={"query": QUERY})])
def test_no_other_page_is_told_that_it_may_call(start, allowed, origin, event):
    reply = start("api", allowed_origins=allowed)(from_page(event, origin))
    assert [name for name in reply["headers"] if name.startswith("Access-Control")] == []
