"""What anyone may ask without credentials: a browser's preflight, and where to sign in for MCP.

Neither reads anything or reaches the service. The operator's web pages may call the API, and no
others may.
"""

import json
import re
from collections.abc import Collection

from websearch._contract.names import NAME
from websearch._edges.http_event import HttpEvent, HttpReply, reply
from websearch._settings import Settings

BUDGET_HEADER = "Websearch-Budget-Remaining"

_PREFLIGHT_HEADERS = {
    "Access-Control-Allow-Methods": "GET, POST",
    "Access-Control-Allow-Headers": "authorization, content-type, x-amz-date, "
    "x-amz-security-token, x-amz-content-sha256, mcp-protocol-version, mcp-method, mcp-name, "
    "x-subscription-token",
    "Access-Control-Max-Age": "600",
}
_SIGN_IN_PREFIX = "/.well-known/oauth-protected-resource"


def answer(event: HttpEvent, settings: Settings) -> HttpReply | None:
    """The reply to one of the two public requests, or `None` for any other request."""
    if event.method == "OPTIONS" and settings.allowed_origins:
        if is_foreign(event, settings.allowed_origins):
            return reply(403)
        return reply(204, headers=_PREFLIGHT_HEADERS)
    if event.method == "GET" and settings.jwt_issuer and event.path.startswith(_SIGN_IN_PREFIX):
        return _sign_in_document(event, settings)
    return None


def is_foreign(event: HttpEvent, allowed: Collection[str]) -> bool:
    """Whether the request comes from a web page that is not allowed."""
    return "origin" in event.headers and event.headers["origin"] not in allowed


def cors_headers(event: HttpEvent, allowed: Collection[str]) -> dict[str, str]:
    """The headers that let an allowed page read a reply."""
    origin = event.headers.get("origin", "")
    if origin not in allowed:
        return {}
    return {
        "Access-Control-Allow-Origin": origin,
        "Access-Control-Expose-Headers": f"Retry-After, {BUDGET_HEADER}",
        "Vary": "Origin",
    }


def _sign_in_document(event: HttpEvent, settings: Settings) -> HttpReply:
    """The document of RFC 9728 for one of the MCP routes."""
    path = event.path.removeprefix(_SIGN_IN_PREFIX)
    if not re.fullmatch(rf"(/tenants/{NAME.pattern})?/mcp", path):
        return reply(404)
    # The gateway gives the name under which it was reached, which may be a custom domain.
    domain = event.context.get("domainName")
    document = {
        "resource": f"https://{domain}{path}",
        "authorization_servers": [settings.jwt_issuer],
        "bearer_methods_supported": ["header"],
    }
    # A client asks for the scopes that are listed, and some issuers refuse a request with none.
    if scopes := settings.mcp_scopes.replace(",", " ").split():
        document["scopes_supported"] = scopes
    return reply(200, json.dumps(document))
