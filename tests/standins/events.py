"""API Gateway's events, as each kind of API sends them."""

import json
from base64 import b64encode
from urllib.parse import parse_qs

IAM = {"userArn": "arn:aws:iam::111122223333:user/caller"}


def http_api(method="POST", path="/search", query="", body=None, tenant=None, authorizer=None):
    joined = {name: ",".join(values) for name, values in parse_qs(query, True).items()}
    return _common(body, tenant) | {
        "version": "2.0",
        "rawPath": path,
        "rawQueryString": query,
        "queryStringParameters": joined or None,
        "requestContext": {"http": {"method": method, "path": path}, "authorizer": authorizer},
    }


def rest_api(
    method="POST", path="/search", query="", body=None, tenant=None, authorizer=None, identity=None
):
    values = parse_qs(query, True)
    return _common(body, tenant) | {
        "httpMethod": method,
        "path": path,
        "queryStringParameters": {name: every[-1] for name, every in values.items()} or None,
        "multiValueQueryStringParameters": values or None,
        "requestContext": {"authorizer": authorizer, "identity": identity or {"userArn": None}},
    }


def with_jwt(tenant="acme", **parts):
    return http_api(authorizer={"jwt": {"claims": {"tenant": tenant}}}, **parts)


def with_cognito(tenant="acme", **parts):
    return rest_api(authorizer={"claims": {"tenant": tenant}}, **parts)


def to_authorize(headers, path="/token/search"):
    """What the gateway asks the authorizer, about the one header that the path's route names."""
    if path.startswith("/token/brave/"):
        route, header = "ANY /token/brave/{proxy+}", "x-subscription-token"
    else:
        route, header = "ANY /token/{proxy+}", "authorization"
    return {"routeKey": route, "headers": headers, "identitySource": [headers.get(header, "")]}


def _common(body, tenant):
    """Bytes travel as base64, text as it is, and anything else as JSON."""
    binary = isinstance(body, bytes)
    if binary:
        body = b64encode(body).decode()
    return {
        "headers": None,
        "body": body if isinstance(body, str | None) else json.dumps(body),
        "isBase64Encoded": binary,
        "pathParameters": tenant and {"tenant": tenant},
    }
