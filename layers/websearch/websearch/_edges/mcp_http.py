"""Serves MCP over HTTP, as the tenant that the gateway verified for each message."""

from typing import Any

from websearch._contract.errors import InvalidRequest
from websearch._contract.json_input import repeated
from websearch._contract.operations import CAPABILITIES
from websearch._contract.tenant_info import Capabilities
from websearch._core.call import Call
from websearch._edges import http_event, native, public
from websearch._edges.http_event import BodyTooLarge, HttpEvent, HttpReply
from websearch._edges.routes import Route
from websearch._settings import Settings
from websearch._tool import mcp
from websearch._tool.specs import DEFAULT_NAME, DEFAULT_READ_NAME, Spec


class _Backend:
    """The tools' work, as part of one call. The arguments are checked within it, to be logged."""

    def __init__(self, call: Call) -> None:
        self._call = call

    def call(self, spec: Spec[Any], arguments: object) -> dict[str, Any]:
        call, operation = self._call, spec.operation
        answer = call.run(operation, lambda: call.ask(operation, spec.request(arguments)))
        return spec.output(answer, arguments)

    def capabilities(self) -> Capabilities:
        call = self._call
        return call.run(CAPABILITIES, lambda: call.ask(CAPABILITIES, CAPABILITIES.request()))


def _serve(event: HttpEvent, call: Call) -> HttpReply:
    """Answer one message."""

    def log(fault: mcp.ProtocolError) -> None:
        if fault.refusal:
            call.failed(fault.refusal)

    try:
        _check(event, call.settings)
        server, message = _server(event), mcp.read(_body(event))
        status, text = server.handle(message, event.headers, _Backend(call), log)
    except mcp.ProtocolError as error:
        log(error)
        status, text = error.reply()
    return http_event.reply(status, text, {"Allow": "POST"} if status == 405 else None)


def _check(event: HttpEvent, settings: Settings) -> None:
    if public.is_foreign(event, settings.allowed_origins):
        raise mcp.ProtocolError("This origin is not allowed.", "origin: not allowed", status=403)
    if event.method != "POST":
        raise mcp.ProtocolError("The method must be POST.", cause=None, status=405)


def _server(event: HttpEvent) -> mcp.Server:
    """The server, with the names that the URL gives its tools."""

    def named(parameter: str, default: str) -> str:
        name, *others = set(event.query_parameters().get(parameter) or [default])
        if others:
            raise repeated(parameter)
        return name

    try:
        return mcp.Server(
            named("tool_name", DEFAULT_NAME), named("read_tool_name", DEFAULT_READ_NAME)
        )
    except InvalidRequest as error:
        raise mcp.ProtocolError(error.message, error.cause) from None


def _body(event: HttpEvent) -> bytes:
    try:
        return event.body()
    except BodyTooLarge:
        raise mcp.too_large() from None
    except InvalidRequest as error:
        raise mcp.ProtocolError(error.message, error.cause, mcp.PARSE_ERROR) from None


# A caller who is refused before any message is read gets our own protocol's failure.
PROTOCOL = native.PROTOCOL._replace(routes={"": Route(_serve, methods=())})
