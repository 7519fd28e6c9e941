"""Each kind of route on the emulated gateway: browsers' preflights, and MCP."""

import json

import pytest

from tests.stack.conftest import KEYS, ORIGIN, keys_used
from tests.support import KEY

PATHS = [
    "/search",
    "/mcp",
    "/tenants/acme/search",
    "/tenants/acme/mcp",
    "/token/search",
    "/token/mcp",
    "/token/brave/res/v1/web/search",
    "/.well-known/oauth-protected-resource/mcp",
    "/mistyped",
]
SENT_BY_PAGES = {
    "authorization",
    "content-type",
    "x-amz-date",
    "x-amz-security-token",
    "x-amz-content-sha256",
    "mcp-protocol-version",
    "mcp-method",
    "mcp-name",
    "x-subscription-token",
}
PARAMS = {"name": "web_search", "arguments": {"query": "class"}}
CALL = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": PARAMS})


def preflight(cloud, url, origin=ORIGIN):
    headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
    return cloud.request("OPTIONS", url, headers=headers)


def listed(header):
    return {name.strip().lower() for name in header.split(",")}


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("stack", ["with_tokens", "second"], ids=["iam", "jwt"])
def test_a_preflight_needs_no_credentials(cloud, request, stack, path):
    reply = preflight(cloud, request.getfixturevalue(stack).ApiUrl + path)
    assert reply.status == 204
    assert reply.headers["Access-Control-Allow-Origin"] == ORIGIN
    assert listed(reply.headers["Access-Control-Allow-Headers"]) == SENT_BY_PAGES


def test_another_origin_is_not_allowed(cloud, with_tokens):
    reply = preflight(cloud, with_tokens.TokenApiUrl + "/search", "https://other.example.com")
    assert "Access-Control-Allow-Origin" not in reply.headers


def test_an_open_route_cannot_search(cloud, with_tokens, second, provider):
    body = json.dumps({"query": "class"})
    for path in PATHS:
        cloud.request("OPTIONS", f"{with_tokens.ApiUrl}{path}?query=class", body)
    document = "/.well-known/oauth-protected-resource/tenants/acme/mcp"
    cloud.request("GET", second.ApiUrl + document + "?query=class", CALL)
    assert cloud.request("POST", second.ApiUrl + document, CALL).status == 401
    assert list(provider.seen) == []


def test_without_origins_or_tokens_every_route_needs_iam(cloud, deployed):
    routes = cloud.routes("websearch")
    assert {route["AuthorizationType"] for route in routes.values()} == {"AWS_IAM"}
    assert [key for key in routes if "token" in key] == []
    assert [name for name in cloud.resources("websearch") if "Authorizer" in name] == []
    reply = preflight(cloud, deployed.ApiUrl + "/search")
    assert reply.status == 403
    assert "Access-Control-Allow-Origin" not in reply.headers


def test_a_page_can_read_how_long_to_wait(cloud, with_tokens, provider):
    provider.plans[KEY].per_second = 0
    url = with_tokens.ApiUrl + "/tenants/acme/search?query=class"
    reply = cloud.request("GET", url, session=cloud.session, headers={"Origin": ORIGIN})
    assert reply.headers["Retry-After"] == "1"
    assert reply.headers["Access-Control-Allow-Origin"] == ORIGIN
    assert "retry-after" in listed(reply.headers["Access-Control-Expose-Headers"])


def found(reply):
    status, message = reply
    assert status == 200, message
    return message["result"]["structuredContent"]["results"]


def test_an_iam_caller_calls_the_tool_as_its_own_tenant_alone(cloud, deployed, caller, provider):
    assert found(cloud.http("POST", deployed.ApiUrl + "/tenants/acme/mcp", CALL, caller))
    for path in ("/tenants/initech/mcp", "/mcp"):
        assert cloud.http("POST", deployed.ApiUrl + path, CALL, caller)[0] == 403
    assert keys_used(provider) == [KEY]


def test_a_jwt_calls_the_tool_as_its_own_tenant_alone(cloud, second, issuer, provider):
    token = issuer.token(tenant="acme")
    for path in ("/mcp", "/tenants/acme/mcp"):
        assert found(cloud.http("POST", second.ApiUrl + path, CALL, token=token))
        assert cloud.http("POST", second.ApiUrl + path, CALL)[0] == 401
    other = issuer.token(tenant="initech")
    assert cloud.http("POST", second.ApiUrl + "/tenants/acme/mcp", CALL, token=other)[0] == 403
    assert keys_used(provider) == [KEY, KEY]


def test_a_token_calls_the_tool_as_its_own_tenant(cloud, with_tokens, provider):
    token = cloud.tenant("tokens", "token", "create", "initech").strip()
    assert found(cloud.http("POST", with_tokens.TokenApiUrl + "/mcp", CALL, token=token))
    assert cloud.http("POST", with_tokens.TokenApiUrl + "/mcp", CALL)[0] == 401
    assert keys_used(provider) == [KEYS["initech"]]


@pytest.mark.parametrize("path", ["/mcp", "/tenants/acme/mcp"])
def test_a_client_with_no_jwt_yet_learns_where_to_sign_in(cloud, second, issuer, path):
    url = f"{second.ApiUrl}/.well-known/oauth-protected-resource{path}"
    status, document = cloud.http("GET", url)
    assert status == 200
    assert document["authorization_servers"] == [issuer.url]
    assert document["resource"].endswith(path)


def test_the_callers_policy_covers_reading_and_capabilities_for_its_own_tenant(
    deployed, cloud, caller
):
    def status(method, path, body=None):
        url = f"{deployed.ApiUrl}/tenants/{path}"
        return cloud.request(method, url, body and json.dumps(body), caller).status

    page = {"url": "https://example.org/"}
    assert status("GET", "acme/capabilities") == 200
    assert status("POST", "acme/read", page) == 400  # The function says that reading is off.
    assert status("GET", "globex/capabilities") == status("POST", "globex/read", page) == 403
