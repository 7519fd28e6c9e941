"""The API function, with both kinds of gateway event."""

import json

import pytest

from tests.standins.brave import Plan, hit, web
from tests.standins.events import IAM, http_api, rest_api, with_cognito, with_jwt
from tests.standins.server import http
from tests.support import EVENT, KEY, QUERY, ROOT, outcome

BODY = {"query": QUERY}
ACME = {"tenant": "acme"}
OWN_PATH = {"path": "/tenants/acme/search", "tenant": "acme"}
both = pytest.mark.parametrize("event", [with_jwt, with_cognito])


@pytest.fixture
def api(start):
    handler = start("api")

    def call(event):
        reply = handler(event)
        assert reply["headers"]["Cache-Control"] == "no-store"
        assert reply["headers"]["Content-Type"].startswith("application/json")
        call.headers = reply["headers"]
        return reply["statusCode"], json.loads(reply["body"])

    return call


@pytest.mark.parametrize("name", ["http-api", "rest-api"])
def test_the_sample_events(api, name):
    status, answer = api(json.loads((ROOT / f"events/{name}.json").read_text()))
    assert status == 200
    assert answer["count"] == 3


@pytest.mark.parametrize(
    "event",
    [
        http_api(authorizer={"jwt": {"claims": ACME}}),
        http_api(authorizer={"lambda": ACME}, **OWN_PATH),
        http_api(authorizer={"iam": IAM}, **OWN_PATH),
        http_api(authorizer={"iam": IAM}, path="/prod/tenants/acme/search/", tenant="acme"),
        rest_api(authorizer={"claims": ACME}, path="/v1/search"),
        rest_api(authorizer={"principalId": "user", **ACME}),
        with_jwt(path="/tenants/%61cme/search", tenant="acme"),
        rest_api(identity=IAM, **OWN_PATH),
        rest_api(identity=IAM, authorizer={"claims": None, "scopes": None}, **OWN_PATH),
    ],
)
def test_every_verified_identity_is_served(api, event):
    assert api(event | {"body": json.dumps(BODY)})[0] == 200


@pytest.mark.parametrize(
    "event",
    [
        None,
        EVENT,
        http_api(**OWN_PATH),
        rest_api(**OWN_PATH),
        rest_api(identity={"apiKey": "k", "userArn": None}, **OWN_PATH),
        http_api(authorizer=ACME),
        http_api(authorizer={"iam": {}}, **OWN_PATH),
        http_api(authorizer={"iam": IAM}),
        http_api(authorizer={"iam": IAM}, tenant="acme"),
        http_api(authorizer={"iam": IAM}, path="/tenants/acme/search"),
        http_api(authorizer={"iam": IAM}, path="/tenants/x%2Facme/search", tenant="x/acme"),
        http_api(authorizer={"jwt": {"claims": {"sub": "acme"}}}, **OWN_PATH),
        http_api(authorizer={"lambda": {"sub": "acme"}, "iam": IAM}, **OWN_PATH),
        rest_api(authorizer={"principalId": "user"}, identity=IAM, **OWN_PATH),
        rest_api(authorizer={"claims": {"sub": "user"}, **ACME}),
        with_jwt(["acme"]),
        with_jwt("acme/prod"),
        with_jwt("other", path="/tenants/acme/search"),
        with_cognito("other", path="/tenants/acme/search"),
        with_jwt() | {"pathParameters": {"tenant": "other"}},
        with_jwt(None, query="tenant=acme") | {"headers": {"tenant": "acme", "x-tenant": "acme"}},
    ],
)
def test_no_caller_reaches_a_key_that_it_has_not_proved(api, aws, event):
    status, failure = api(event)
    assert status == 403
    assert outcome(failure) == "no_tenant"
    assert aws.connections == 0


def test_a_refusal_says_what_identity_is_missing(api):
    for event, advice in [
        (with_jwt(7), "a string claim named tenant"),
        (http_api(authorizer={"iam": IAM}, path="/tenants/acme/search"), "With IAM auth"),
    ]:
        assert advice in api(event)[1]["error"]["message"]


@both
def test_an_event_written_by_hand_may_have_only_the_plain_parameters(api, event):
    assert api(event(method="GET") | {"queryStringParameters": BODY})[0] == 200


def test_the_claim_is_a_setting(start):
    event = http_api(authorizer={"jwt": {"claims": {"org": "acme", "tenant": "x"}}}, body=BODY)
    assert start("api", tenant_claim="org")(event)["statusCode"] == 200


@both
@pytest.mark.parametrize("name", ["tenant", "stack", "raise_errors", "into"])
def test_the_fields_of_a_direct_invocation_are_unknown_here(api, event, name):
    status, failure = api(event(body=BODY | {name: "acme"}))
    assert status == 400
    assert f"Unknown field '{name}'" in failure["error"]["message"]


TEXT = '{"query": "café + 1", "count": 2, "exclude_domains": ["a.org", "b.org"], "timeout": 3}'
QUERY_STRING = "query=caf%C3%A9+%2B%201&count=2&timeout=3&exclude_domains=a.org"


@both
@pytest.mark.parametrize(
    "parts",
    [
        {"body": TEXT},
        {"body": f"\ufeff{TEXT}\r\n"},
        {"body": TEXT.encode()},
        {"body": TEXT.encode("utf-8-sig")},
        {"body": TEXT.encode("utf-16")},
        {"body": TEXT.encode().ljust(65536)},
        {
            "body": '{"exclude_domains": ["a.org", "b.org"]}',
            "query": QUERY_STRING.rpartition("&")[0],
        },
        {"method": "GET", "query": f"{QUERY_STRING},b.org&page=&"},
        {"method": "GET", "query": f"{QUERY_STRING}&exclude_domains=b.org&count=2&count="},
    ],
    ids=lambda parts: ascii(parts)[:30],
)
def test_requests_as_real_clients_send_them(api, brave, event, parts):
    assert api(event(**parts))[0] == 200
    sent = brave.seen[0].params
    assert sent["q"] == "café + 1"
    assert sent["count"] == "2"
    assert sent["goggles"] == "$discard,site=a.org\n$discard,site=b.org"


@both
@pytest.mark.parametrize(
    ("parts", "status", "cause"),
    [
        ({"path": "/"}, 404, "No such route"),
        ({"path": "/research"}, 404, "No such route"),
        ({"path": "/tenants/acme/x/search"}, 404, "No such route"),
        ({"method": "DELETE"}, 405, "GET or POST"),
        ({"body": " " * 65537}, 413, "65536 bytes"),
        ({"body": "é" * 32769}, 413, "65536 bytes"),
        ({"body": b" " * 65537}, 413, "65536 bytes"),
        ({"body": "query=x"}, 400, "not valid JSON"),
        ({"body": "[]"}, 400, "JSON object"),
        ({"body": "\ud800"}, 400, "UTF-8"),
        ({}, 400, "query must be"),
        ({"method": "GET", "query": "query=a&query=b"}, 400, "query must be given only once"),
        ({"body": BODY, "query": "query=b"}, 400, "query must be given only once"),
        (
            {"body": {"include_domains": "a.org"}, "query": "include_domains=b.org"},
            400,
            "only once",
        ),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_mistakes_get_a_json_error_that_names_the_cause(api, event, parts, status, cause):
    answered, failure = api(event(**parts))
    assert answered == status
    assert outcome(failure) == "invalid_request"
    assert cause in failure["error"]["message"]
    assert api.headers.get("Allow") == ("GET, POST" if status == 405 else None)


def test_an_escape_that_is_not_utf8_is_refused_and_not_guessed(api):
    assert "UTF-8" in api(with_jwt(method="GET", query="query=caf%E9"))[1]["error"]["message"]


@pytest.mark.parametrize(
    ("reply", "status"),
    [(http(401), 424), (http(402), 402), (http(500), 502), (http(200, b"x"), 502)],
)
def test_the_status_follows_the_code(api, brave, reply, status):
    brave.script.append(reply)
    assert api(with_jwt(body=BODY))[0] == status
    assert api.headers.get("Retry-After") is None


def test_a_rate_limit_has_retry_after(api, brave):
    brave.plans[KEY] = Plan(per_second=0)
    assert api(with_jwt(body=BODY))[0] == 429
    assert api.headers["Retry-After"] == "1"


def test_the_body_fits_max_bytes(start, brave):
    brave.script.append(http(200, web(hit(description="語" * 1300))))
    body = start("api")(with_jwt(body=BODY | {"max_bytes": 4096}))["body"]
    assert 4092 < len(body.encode()) <= 4096


def by_route(route, path, **parameters):
    """An event of each kind of API, which says by which of the operator's routes it came."""
    common = {"pathParameters": parameters, "body": json.dumps(BODY)}
    return [
        with_jwt(path=path) | {"routeKey": f"ANY {route}"} | common,
        with_cognito(path=path) | {"resource": route} | common,
    ]


@pytest.mark.parametrize(
    "event",
    [
        *by_route("/{proxy+}", "/base/path/search", proxy="search"),
        *by_route("/search", "/mcp/search"),
        *by_route("/v1/search", "/v1/search"),
        *by_route("/token/{proxy+}", "/token//search/", proxy="/search/"),
        *by_route("/tenants/{tenant}/{rest+}", "/tenants/acme/search", **ACME, rest="search"),
    ],
)
def test_a_base_path_is_whatever_the_operator_put_before_the_route(api, event):
    assert api(event)[0] == 200


@pytest.mark.parametrize(
    "event",
    [
        *by_route("/{proxy+}", "/exa/search", proxy="exa/search"),
        *by_route("/token/{proxy+}", "/token/v1/search", proxy="v1/search"),
        *by_route("/tenants/{tenant}/{p+}", "/tenants/acme/x/search", **ACME, p="x/search"),
        with_jwt(path="/exa/search", body=BODY) | {"routeKey": "$default"},
    ],
)
def test_a_path_that_only_ends_like_a_route_is_no_route_and_no_search(start, log, brave, event):
    assert start("api")(event)["statusCode"] == 404
    (line,) = log()
    assert (line["message"], line["cause"]) == ("request", "route: unknown")
    assert "Searches" not in line
    assert not brave.seen
