"""Serves an event from API Gateway: sends it to the code for its route, and returns the reply."""

from websearch._contract.call import Search
from websearch._inbound import cors, resource_metadata, native
from websearch._inbound.http_event import HttpEvent, HttpReply
from websearch._inbound.routes import route_of
from websearch._settings import Settings


def handle(event: object, search: Search, settings: Settings) -> HttpReply:
    """Answer one HTTP request."""
    request = HttpEvent(event)
    reply = _dispatch(request, search, settings)
    reply["headers"] |= cors.headers(request, settings.allowed_origins)
    return reply


def _dispatch(event: HttpEvent, search: Search, settings: Settings) -> HttpReply:
    # These two need no credentials. Neither reads anything or reaches the service.
    if event.method == "OPTIONS" and settings.allowed_origins:
        return cors.preflight(event, settings.allowed_origins)
    if settings.jwt_issuer and (document := resource_metadata.handle(event, settings.jwt_issuer)):
        return document

    route = route_of(event.path)
    if route and route.resource == "mcp":
        from websearch._inbound import mcp_http  # A plain search's cold start does not load this.

        return mcp_http.handle(event, route, search, settings)
    return native.handle(event, route, search, settings)
