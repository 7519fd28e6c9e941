"""MCP over HTTP, through the real API handler."""

import json
from base64 import b64encode
from functools import cache
from types import SimpleNamespace

import jsonschema
import pytest

from tests.standins.events import IAM, http_api, with_jwt
from tests.standins.server import http
from tests.support import KEY, QUERY, outcome
from websearch import LocalClient, Tool

NEW = "2026-07-28"
META = {
    "io.modelcontextprotocol/protocolVersion": NEW,
    "io.modelcontextprotocol/clientCapabilities": {},
}
CALL = {"name": "web_search", "arguments": {"query": QUERY, "count": 2}}


def message(method, params=None, **fields):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}} | fields


def stateless(method, params=None, **headers):
    """A request of 2026, and the headers that must come with it."""
    standard = {"MCP-Protocol-Version": NEW, "Mcp-Method": method, "Mcp-Name": "web_search"}
    return message(method, {"_meta": META} | (params or {})), standard | headers


@pytest.fixture
def post(start):
    settings = {"allowed_origins": "https://app.example.com", "jwt_issuer": "https://id.example"}
    api = cache(lambda: start("api", **settings))

    def post(body, headers=None, event=None):
        event = event or with_jwt(path="/mcp")
        if not isinstance(body, str):
            body = json.dumps(body)
        reply = api()(event | {"body": body, "headers": headers})
        parsed = json.loads(reply["body"].encode()) if reply["body"] else None
        return SimpleNamespace(status=reply["statusCode"], json=parsed, headers=reply["headers"])

    return post


@pytest.mark.parametrize(
    ("asked", "agreed"),
    [*((old, old) for old in ("2024-11-05", "2025-03-26", "2025-06-18")), ("1.0", "2025-11-25")],
)
def test_the_handshake_agrees_on_a_version_and_opens_no_session(post, asked, agreed):
    reply = post(message("initialize", {"protocolVersion": asked}))
    assert reply.json["result"]["protocolVersion"] == agreed
    assert "Mcp-Session-Id" not in reply.headers


@pytest.mark.parametrize("version", ["2024-11-05", ""])
def test_the_oldest_clients_can_search(post, version):
    reply = post(message("tools/call", CALL), {"MCP-Protocol-Version": version})
    assert not reply.json["result"]["isError"]


@pytest.mark.parametrize("version", ["2024-10-07", "2099-01-01", "latest"])
def test_an_unknown_version_header_is_told_the_supported_versions(post, version):
    reply = post(message("tools/list"), {"MCP-Protocol-Version": version})
    supported = post(*stateless("server/discover")).json["result"]["supportedVersions"]
    assert (reply.status, reply.json["error"]["code"]) == (400, -32022)
    assert reply.json["error"]["data"] == {"supported": supported, "requested": version}
    assert ", ".join(supported) in reply.json["error"]["message"]


@pytest.mark.parametrize("body", ["{", [], message("ping", id=None), {"jsonrpc": "2.0"}], ids=str)
def test_an_error_without_an_id_has_none_in_2026_and_a_null_before(post, body):
    assert post(body, {"MCP-Protocol-Version": NEW}).json.keys() == {"jsonrpc", "error"}
    assert post(body, {"MCP-Protocol-Version": "2025-06-18"}).json["id"] is None


def test_an_error_has_no_id_if_only_the_body_says_2026_or_the_body_is_not_read(post):
    assert "id" not in post(message("ping", {"_meta": META}, id=None)).json
    assert "id" not in post(message("ping"), {"Origin": "https://other.example"}).json


def test_discovery_needs_no_handshake(post):
    result = post(*stateless("server/discover")).json["result"]
    assert NEW in result["supportedVersions"]
    assert result["resultType"] == "complete"
    assert result["ttlMs"] > 0


@pytest.mark.parametrize("build", [lambda *parts: [message(*parts)], stateless])
def test_the_tool_and_its_output_are_the_python_tools(post, build):
    tool = Tool(LocalClient(KEY))
    (listed,) = post(*build("tools/list")).json["result"]["tools"]
    result = post(*build("tools/call", CALL)).json["result"]
    assert listed["inputSchema"] == tool.schema()
    assert listed["description"] == tool.description
    assert result["content"] == [{"type": "text", "text": tool.call(CALL["arguments"])}]
    assert result["structuredContent"] == json.loads(result["content"][0]["text"])
    jsonschema.validate(result["structuredContent"], listed["outputSchema"])


def test_a_hosts_own_arguments_are_ignored_and_named(post):
    arguments = CALL["arguments"] | {"toolCallId": "call_1", "wait_for_previous": True}
    result = post(message("tools/call", CALL | {"arguments": arguments})).json["result"]
    assert len(result["structuredContent"]["results"]) == 2
    assert result["structuredContent"]["ignored"] == ["toolCallId", "wait_for_previous"]


def test_a_model_cannot_name_a_user(post, log):
    arguments = CALL["arguments"] | {"user": "bob"}
    result = post(message("tools/call", CALL | {"arguments": arguments})).json["result"]
    assert result["structuredContent"]["ignored"] == ["user"]
    assert "user" not in log()[0]


def test_the_url_can_rename_the_tool(post):
    event = with_jwt(path="/mcp", query="tool_name=look_up")
    assert post(message("tools/list"), event=event).json["result"]["tools"][0]["name"] == "look_up"
    assert "result" in post(message("tools/call", CALL | {"name": "look_up"}), event=event).json


def test_only_a_call_is_billed_counted_or_logged(post, brave, aws, log):
    for method in ("initialize", "ping", "tools/list"):
        assert "result" in post(message(method)).json
    notification = {"jsonrpc": "2.0", "method": "tools/call", "params": CALL}
    assert post(notification).status == 202
    assert aws.connections == brave.connections == 0
    assert log() == []
    post(message("tools/call", CALL))
    assert [line["tenant"] for line in log()] == ["acme"]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({"query": QUERY}, "Try again in 3 s"),
        ({"query": QUERY, "max_results": 3}, "Did you mean count?"),
        ({"query": QUERY, "tenant": "other"}, "Unknown field 'tenant'"),
        (None, "query must be"),
    ],
)
def test_a_failed_search_is_a_tool_error_that_the_model_can_act_on(post, brave, arguments, advice):
    brave.always = http(429, headers={"Retry-After": 3})
    reply = post(message("tools/call", CALL | {"arguments": arguments}))
    assert reply.status == 200
    assert reply.json["result"]["isError"]
    assert advice in reply.json["result"]["content"][0]["text"]
    assert "structuredContent" not in reply.json["result"]


UNKNOWN_VERSION = {"_meta": META | {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}}
FAULTS = {
    "broken JSON": (["{"], 400, -32700),
    "no body": ([""], 400, -32700),
    "deep nesting": (["[" * 60_000], 400, -32700),
    "a batch": ([[message("tools/call", CALL)] * 2], 400, -32600),
    "oversized": ([message("ping", {"x": "x" * 70_000})], 413, -32600),
    "no jsonrpc": ([{"id": 1, "method": "ping"}], 400, -32600),
    "no method": ([{"jsonrpc": "2.0", "id": 1}], 400, -32600),
    **{
        f"id {odd}": ([message("tools/call", CALL, id=odd)], 400, -32600)
        for odd in (None, True, 1.5, float("nan"), [1], {})
    },
    "unknown method": ([message("resources/list")], 200, -32601),
    "unknown tool": ([message("tools/call", {"name": "other"})], 200, -32602),
    "arguments as a list": ([message("tools/call", CALL | {"arguments": [1]})], 200, -32602),
    "2026 without _meta": ([message("tools/list"), {"MCP-Protocol-Version": NEW}], 400, -32602),
    "2026 without headers": ([stateless("tools/list")[0]], 400, -32020),
    "another method": (stateless("tools/call", CALL, **{"Mcp-Method": "ping"}), 400, -32020),
    "another name": (stateless("tools/call", CALL, **{"Mcp-Name": "other"}), 400, -32020),
    "unknown version": (
        stateless("tools/list", UNKNOWN_VERSION, **{"MCP-Protocol-Version": "2099-01-01"}),
        400,
        -32022,
    ),
    "2026 handshake": (stateless("initialize"), 404, -32601),
}


@pytest.mark.parametrize("name", FAULTS)
def test_bad_input_gets_the_protocols_error_and_the_next_message_works(post, brave, name):
    parts, status, code = FAULTS[name]
    reply = post(*parts)
    assert reply.status == status
    assert reply.json["error"]["code"] == code
    assert not brave.seen
    assert post(message("ping")).json == {"jsonrpc": "2.0", "id": 1, "result": {}}


@pytest.mark.parametrize("odd", [0, "", "\ud800", 10**30])
def test_any_string_or_whole_number_comes_back_as_the_id(post, odd):
    assert post(message("ping", id=odd)).json["id"] == odd


def test_a_name_may_be_encoded_in_its_header(post):
    encoded = f"=?base64?{b64encode(b'web_search').decode()}?="
    assert "result" in post(*stateless("tools/call", CALL, **{"Mcp-Name": encoded})).json


@pytest.mark.parametrize(
    ("event", "allowed"),
    [
        (http_api(path="/tenants/acme/mcp", tenant="acme", authorizer={"iam": IAM}), True),
        (http_api(path="/token/mcp", authorizer={"lambda": {"tenant": "acme"}}), True),
        (http_api(path="/mcp"), False),
        (http_api(path="/mcp", authorizer={"iam": IAM}), False),
        (with_jwt("other", path="/tenants/acme/mcp"), False),
    ],
)
@pytest.mark.parametrize("body", [message("tools/list"), message("tools/call", CALL)])
def test_every_message_needs_a_tenant_that_the_gateway_verified(post, event, allowed, body):
    reply = post(body, event=event)
    if allowed:
        assert not reply.json["result"].get("isError")
    else:
        assert reply.status == 403
        assert outcome(reply.json) == "no_tenant"


def test_a_page_that_is_not_allowed_gets_403(post, brave):
    assert post(message("tools/call", CALL), {"Origin": "https://other.example"}).status == 403
    assert not brave.seen
    assert post(message("ping"), {"Origin": "https://app.example.com"}).status == 200


@pytest.mark.parametrize("method", ["GET", "DELETE"])
def test_there_is_no_stream_and_no_session_to_end(post, method):
    reply = post("", event=with_jwt(path="/mcp", method=method))
    assert reply.status == 405
    assert reply.headers["Allow"] == "POST"


@pytest.mark.parametrize("route", ["/mcp", "/tenants/acme/mcp"])
def test_the_sign_in_document_needs_no_credentials_and_reads_nothing(post, aws, route):
    event = http_api("GET", f"/.well-known/oauth-protected-resource{route}")
    event["requestContext"]["domainName"] = "api.example.com"
    document = post("", event=event).json
    assert document["resource"] == f"https://api.example.com{route}"
    assert document["authorization_servers"] == ["https://id.example"]
    assert aws.connections == 0


def test_without_an_issuer_there_is_no_sign_in_document(start):
    event = http_api("GET", "/.well-known/oauth-protected-resource/mcp")
    assert start("api")(event)["statusCode"] == 403


@pytest.mark.parametrize(
    ("scopes", "listed"),
    [("", None), ("openid, api://search/use", ["openid", "api://search/use"]), ("a b", ["a", "b"])],
)
def test_the_sign_in_document_lists_the_scopes_to_ask_for(start, scopes, listed):
    api = start("api", jwt_issuer="https://id.example", mcp_scopes=scopes)
    reply = api(http_api("GET", "/.well-known/oauth-protected-resource/mcp"))
    assert json.loads(reply["body"]).get("scopes_supported") == listed


def ask(api, method, params=None, query=""):
    event = with_jwt(path="/mcp", query=query, body=message(method, params))
    return json.loads(api(event)["body"])["result"]


@pytest.mark.parametrize(
    ("profile", "names"),
    [
        ({"providers": "tavily"}, ["web_search"]),
        ({"providers": "brave", "reading": True}, ["web_search"]),
        ({"providers": "brave,tavily", "reading": True}, ["web_search", "web_read"]),
        ({"providers": "serper", "safesearch": "strict"}, []),
    ],
)
def test_a_tenant_is_offered_only_the_tools_that_it_can_use(platform, profile, names):
    platform.tenant(**profile)
    assert [tool["name"] for tool in ask(platform.start("api"), "tools/list")["tools"]] == names


def test_a_tenant_restricted_to_web_is_offered_no_other_kind(platform):
    platform.tenant(kinds="web")
    (tool,) = ask(platform.start("api"), "tools/list")["tools"]
    assert tool["inputSchema"]["properties"]["kind"]["enum"] == ["web"]


def test_the_list_of_tools_may_be_kept_for_only_a_minute(post):
    result = post(*stateless("tools/list")).json["result"]
    assert (result["ttlMs"], result["cacheScope"]) == (60_000, "private")


def test_a_profile_that_cannot_be_read_leaves_the_search_listed_and_is_logged(platform, log):
    platform.tenant(plan="missing", reading=True)
    assert [tool["name"] for tool in ask(platform.start("api"), "tools/list")["tools"]] == [
        "web_search"
    ]
    assert log()[0]["blame"] == "service"


@pytest.mark.parametrize("reading", [True, False])
def test_the_tool_that_reads_can_be_renamed_and_obeys_the_switch(platform, exa, log, reading):
    platform.tenant(providers="exa", reading=reading)
    call = {"name": "open", "arguments": {"url": "docs.example.org/lambda/1"}}
    result = ask(platform.start("api"), "tools/call", call, "read_tool_name=open")
    assert result["isError"] != reading
    assert ("Lambda" if reading else "not switched on") in result["content"][0]["text"]
    assert (log()[0]["operation"], exa.billed) == ("read", reading)
