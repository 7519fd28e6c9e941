"""Serves MCP over HTTP, as the tenant that the gateway verified for each message."""

from dataclasses import dataclass

from websearch._contract.call import Search
from websearch._contract.errors import InvalidRequest, NoTenant
from websearch._contract.json_input import repeated
from websearch._contract.request import TimedRequest
from websearch._contract.tool_spec import DEFAULT_NAME, ToolSpec
from websearch._inbound import cors, http_event, identity, mcp, native
from websearch._inbound.http_event import BodyTooLarge, HttpEvent, HttpReply
from websearch._inbound.routes import Route
from websearch._settings import Settings


def handle(event: HttpEvent, route: Route, search: Search, settings: Settings) -> HttpReply:
    """Answer one message."""
    try:
        tenant = identity.tenant_of(event, route, settings.tenant_claim)
    except NoTenant:
        # The search route refuses this caller for the same reason, and logs the refusal.
        return native.handle(event, route, search, settings)
    try:
        _check(event, settings)
        spec = _spec(event)
        status, text = mcp.Server(spec).handle(
            _body(event), event.headers, lambda given: search(_ToolCall(tenant, spec, given))
        )
    except mcp.ProtocolError as error:
        status, text = error.reply()
    return http_event.reply(status, text, {"Allow": "POST"} if status == 405 else None)


def _check(event: HttpEvent, settings: Settings) -> None:
    if cors.is_foreign(event, settings.allowed_origins):
        raise mcp.ProtocolError(mcp.INVALID_REQUEST, "This origin is not allowed.", status=403)
    if event.method != "POST":
        raise mcp.ProtocolError(mcp.INVALID_REQUEST, "The method must be POST.", status=405)


def _spec(event: HttpEvent) -> ToolSpec:
    """The tool, under the name that the URL's `tool_name` gives it."""
    try:
        name, *others = set(event.query_parameters().get("tool_name") or [DEFAULT_NAME])
        if others:
            raise repeated("tool_name")
        return ToolSpec(name)
    except InvalidRequest as error:
        raise mcp.ProtocolError(mcp.INVALID_REQUEST, error.message) from None


def _body(event: HttpEvent) -> bytes:
    try:
        return event.body()
    except BodyTooLarge:
        raise mcp.too_large() from None
    except InvalidRequest as error:
        raise mcp.ProtocolError(mcp.PARSE_ERROR, error.message) from None


@dataclass(frozen=True)
class _ToolCall:
    verified_tenant: str
    spec: ToolSpec
    arguments: object

    def tenant(self) -> str:
        return self.verified_tenant

    def request(self) -> TimedRequest:
        return self.spec.request(self.arguments)
