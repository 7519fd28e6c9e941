"""Serves MCP over HTTP, as the tenant that the gateway verified for each message."""

from typing import TYPE_CHECKING

from websearch._contract.answer import Answer
from websearch._contract.errors import InvalidRequest
from websearch._contract.json_input import repeated
from websearch._contract.tool_spec import DEFAULT_NAME, ToolSpec
from websearch._inbound import http_event, mcp, native, public
from websearch._inbound.http_event import BodyTooLarge, HttpEvent, HttpReply
from websearch._inbound.routes import Route
from websearch._settings import Settings

if TYPE_CHECKING:
    from websearch._call import Call


def _serve(event: HttpEvent, call: "Call") -> HttpReply:
    """Answer one message."""

    def log(fault: mcp.ProtocolError) -> None:
        if fault.refusal:
            call.failed(fault.refusal)

    try:
        _check(event, call.settings)
        spec = _spec(event)

        def search(arguments: object) -> Answer:
            return call.run("search", lambda: call.search(spec.request(arguments)))

        status, text = mcp.Server(spec).handle(_body(event), event.headers, search, log)
    except mcp.ProtocolError as error:
        log(error)
        status, text = error.reply()
    return http_event.reply(status, text, {"Allow": "POST"} if status == 405 else None)


def _check(event: HttpEvent, settings: Settings) -> None:
    if public.is_foreign(event, settings.allowed_origins):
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


# A caller who is refused before any message is read gets our own protocol's failure.
PROTOCOL = native.PROTOCOL._replace(routes={"": Route(_serve, methods=())})
