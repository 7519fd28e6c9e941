"""The table of the protocols that the HTTP API speaks, and how a path finds its route in one.

A new protocol is a module with a `PROTOCOL`, and a line in `PROTOCOLS` below.
"""

from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from websearch._contract.errors import SearchError
from websearch._contract.operations import Operation
from websearch._core.call import Call
from websearch._edges.http_event import HttpEvent, HttpReply

NATIVE = ""

# Each protocol by the first part of its paths. Its module is imported when it is first called.
PROTOCOLS = {
    NATIVE: "websearch._edges.native",
    "mcp": "websearch._edges.mcp_http",
    "tavily": "websearch._edges.tavily_api",
    "searxng": "websearch._edges.searxng_api",
    "brave": "websearch._edges.brave_api",
    "perplexity": "websearch._edges.perplexity_api",
    "claude": "websearch._edges.claude_api",
}


class Route(NamedTuple):
    """What one path does.

    Attributes:
        serve: Answers a request whose tenant has been admitted. It raises any failure.
        operation: What a request asks for, if the path alone says.
        methods: The methods that it takes. With none, `serve` checks the method itself.
    """

    serve: Callable[[HttpEvent, Call], HttpReply]
    operation: Operation[Any] | None = None
    methods: tuple[str, ...] = ("GET", "POST")


class Protocol(NamedTuple):
    """A protocol's routes, by the rest of their paths, and its own way to report a failure."""

    routes: Mapping[str, Route]
    failure: Callable[[SearchError], HttpReply]
    advice: str  # what to tell a caller whose path is none of the routes


def find(event: HttpEvent) -> tuple[Protocol, Route | None, str | None]:
    """The protocol, the route and the tenant that a request's path names. That proves no tenant.

    A stage, a base path or /token may stand in front of a route. Only the part of the path that the
    operator's own route spells out can be one, so that no mistyped path passes for a route.
    """
    parts, fixed = event.path_parts()
    while fixed and len(parts) > 1 and parts[0] != "tenants" and parts[0] not in PROTOCOLS:
        parts, fixed = parts[1:], fixed - 1
    tenant = None
    if len(parts) > 1 and parts[0] == "tenants":
        _, tenant, *parts = parts
    name = parts.pop(0) if parts and parts[0] in PROTOCOLS else NATIVE
    protocol = load(name)
    return protocol, protocol.routes.get("/".join(parts)), tenant


@cache
def load(name: str) -> Protocol:
    """The protocol with this name."""
    protocol: Protocol = import_module(PROTOCOLS[name]).PROTOCOL
    return protocol
