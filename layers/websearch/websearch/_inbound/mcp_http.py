"""Serves MCP over HTTP, as the tenant that the gateway verified for each message."""

from dataclasses import dataclass

from websearch._contract.call import Search
from websearch._contract.errors import InvalidRequest, NoTenant
from websearch._contract.request import TimedRequest
from websearch._contract.tool_spec import ToolSpec
from websearch._inbound import cors, http_event, identity, mcp, search_http
from websearch._inbound.http_event import BodyTooLarge, HttpEvent, HttpReply
from websearch._inbound.routes import Route
from websearch._settings import Settings

_SPEC = ToolSpec()
_SERVER = mcp.Server(_SPEC)


def handle(event: HttpEvent, route: Route, search: Search, settings: Settings) -> HttpReply:
    """Answer one message."""
    try:
        tenant = identity.tenant_of(event, route, settings.tenant_claim)
    except NoTenant:
        # The search route refuses this caller for the same reason, and logs the refusal.
        return search_http.handle(event, route, search, settings)
    try:
        _check(event, settings)
        status, text = _SERVER.handle(
            _body(event), event.headers, lambda arguments: search(_ToolCall(tenant, arguments))
        )
    except mcp.ProtocolError as error:
        status, text = error.reply()
    return http_event.reply(status, text, {"Allow": "POST"} if status == 405 else None)


def _check(event: HttpEvent, settings: Settings) -> None:
    if cors.is_foreign(event, settings.allowed_origins):
        raise mcp.ProtocolError(mcp.INVALID_REQUEST, "This origin is not allowed.", status=403)
    if event.method != "POST":
        raise mcp.ProtocolError(mcp.INVALID_REQUEST, "The method must be POST.", status=405)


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
    arguments: object

    def tenant(self) -> str:
        return self.verified_tenant

    def request(self) -> TimedRequest:
        return _SPEC.request(self.arguments)
