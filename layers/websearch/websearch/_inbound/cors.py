"""Lets the operator's web pages call the API from a browser, and no others."""

from collections.abc import Collection

from websearch._inbound.http_event import HttpEvent, HttpReply, reply

_PREFLIGHT_HEADERS = {
    "Access-Control-Allow-Methods": "GET, POST",
    "Access-Control-Allow-Headers": "authorization, content-type, x-amz-date, "
    "x-amz-security-token, x-amz-content-sha256, mcp-protocol-version, mcp-method, mcp-name",
    "Access-Control-Max-Age": "600",
}


def is_foreign(event: HttpEvent, allowed: Collection[str]) -> bool:
    """Whether the request comes from a web page that is not allowed."""
    return "origin" in event.headers and event.headers["origin"] not in allowed


def preflight(event: HttpEvent, allowed: Collection[str]) -> HttpReply:
    """Answer a browser's question, which comes without credentials, about what it may send."""
    return reply(403) if is_foreign(event, allowed) else reply(204, headers=_PREFLIGHT_HEADERS)


def headers(event: HttpEvent, allowed: Collection[str]) -> dict[str, str]:
    """The headers that let an allowed page read a reply."""
    origin = event.headers.get("origin", "")
    if origin not in allowed:
        return {}
    return {
        "Access-Control-Allow-Origin": origin,
        "Access-Control-Expose-Headers": "Retry-After",
        "Vary": "Origin",
    }
