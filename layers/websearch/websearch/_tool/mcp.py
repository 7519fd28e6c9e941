"""The Model Context Protocol: one JSON-RPC message in, and at most one out. It keeps no state.

Two generations of the protocol are served. The revisions up to 2025 open with an `initialize`
handshake, which is answered and not remembered. Revision 2026-07-28 has no handshake, and each of
its requests says in `_meta` which revision it speaks.

This is written by hand, because importing the official SDK would double the function's cold start.
"""

import json
from base64 import b64decode
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from websearch._contract.errors import InvalidRequest, SearchError
from websearch._contract.hints import printable
from websearch._contract.json_input import MAX_INPUT_BYTES, as_object, json_value
from websearch._contract.names import VERSION
from websearch._contract.tenant_info import Capabilities
from websearch._tool.specs import ReadSpec, Spec, ToolSpec, as_text

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
HEADER_MISMATCH = -32020
UNSUPPORTED_VERSION = -32022

_HANDSHAKE_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")  # newest first
_VERSIONS = ("2026-07-28", *_HANDSHAKE_VERSIONS)
_META_VERSION = "io.modelcontextprotocol/protocolVersion"
_META_CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
_META_SERVER = "io.modelcontextprotocol/serverInfo"

_SERVER = {"name": "websearch", "version": VERSION}
_CAPABILITIES: dict[str, Any] = {"tools": {}}
_CACHE_HINTS = {"ttlMs": 3_600_000, "cacheScope": "private"}
# A tenant's tools follow its restrictions and providers, which can change within a minute.
_TOOLS_CACHE_HINTS = _CACHE_HINTS | {"ttlMs": 60_000}

_Object = dict[str, Any]
RequestId = str | int
# The request's HTTP headers, with their names in lower case. Standard input has none.
Headers = Mapping[str, str] | None


class Backend(Protocol):
    """Does the tools' work for one tenant. Each method raises a `SearchError` if it fails."""

    def call(self, spec: Spec[Any], arguments: _Object) -> _Object:
        """Run a model's call of a tool, and return the `output` that the model reads."""

    def capabilities(self) -> Capabilities:
        """What the tenant can do."""


class Reply(NamedTuple):
    """An HTTP status, and a message as one line of JSON, which is "" if none is due."""

    status: int
    text: str


class ProtocolError(Exception):
    """A message that the protocol does not allow.

    `cause` is for the log. It is `None` for what is no failure: clients try other methods, of HTTP
    and of MCP, as a matter of course.
    """

    def __init__(
        self, code: int, message: str, status: int = 400, data: object = None, *, cause: str | None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.error = {"code": code, "message": message} | ({"data": data} if data else {})
        self.refusal = InvalidRequest(message, cause=cause) if cause else None

    def reply(self) -> Reply:
        """The JSON-RPC error for a message that has no id, or that was not read."""
        return _reply(self.status, error=self.error)


class _Request(NamedTuple):
    id: RequestId
    method: str
    params: _Object


class Message(NamedTuple):
    """A message as JSON, and the request in it or its fault. A notification has neither."""

    value: object
    request: _Request | None = None
    fault: ProtocolError | None = None

    @property
    def starts(self) -> RequestId | None:
        """The id of the tool call that it starts, if it starts one."""
        return self.request.id if self.request and self.request.method == "tools/call" else None

    @property
    def cancels(self) -> RequestId | None:
        """The id of the request that it cancels, if it cancels one."""
        is_notification = not (self.request or self.fault)
        if is_notification and as_object(self.value).get("method") == "notifications/cancelled":
            target = _member(self.value, "params").get("requestId")
            return target if _is_id(target) else None
        return None


def read(data: bytes) -> Message:
    """Parse one message. A fault in it is kept, for `Server.handle` to answer."""
    value = None
    try:
        value = _decode(data)
        return Message(value, _parse(value))
    except ProtocolError as fault:
        return Message(value, fault=fault)


class Server:
    """Offers the tools under these names. Threads may share it, and it costs nothing to make.

    `only_shown` says that the backend reads only URLs that the model was shown.
    """

    def __init__(self, search_name: str, read_name: str, *, only_shown: bool = False) -> None:
        if search_name == read_name:
            raise InvalidRequest(
                "The tools that search and read must have different names.",
                cause="tool name: used twice",
            )
        self._search_spec = ToolSpec(search_name)
        self._read_spec = ReadSpec(read_name, only_shown=only_shown)

    def handle(
        self,
        message: Message,
        headers: Headers,
        backend: Backend,
        on_fault: Callable[[ProtocolError], None] = lambda _: None,
    ) -> Reply:
        """Answer one message. It makes one search or read at most, and only for `tools/call`."""
        request, is_stateless = message.request, _is_stateless(message.value, headers)
        try:
            if message.fault:
                raise message.fault
            if request is None:
                return Reply(202, "")
            if is_stateless:
                _check_stateless(request, headers)
                result = self._stateless_result(request, backend)
            else:
                result = self._handshake_result(request, backend)
        except ProtocolError as fault:
            on_fault(fault)
            if request is None and is_stateless:
                return fault.reply()  # JSON-RPC asks for a null id here, which 2026 forbids.
            return _reply(fault.status, id=request.id if request else None, error=fault.error)
        return _reply(200, id=request.id, result=result)

    def _handshake_result(self, request: _Request, backend: Backend) -> _Object:
        match request.method:
            case "initialize":
                asked = request.params.get("protocolVersion")
                version = asked if asked in _HANDSHAKE_VERSIONS else _HANDSHAKE_VERSIONS[0]
                return {
                    "protocolVersion": version,
                    "capabilities": _CAPABILITIES,
                    "serverInfo": _SERVER,
                }
            case "ping":
                return {}
            case "tools/list":
                return {"tools": self._tools(backend)}
            case "tools/call":
                return self._call(request.params, backend, error_status=200)
        raise _unknown_method(request, status=200)

    def _stateless_result(self, request: _Request, backend: Backend) -> _Object:
        result: _Object
        match request.method:
            case "server/discover":
                result = {"supportedVersions": _VERSIONS, "capabilities": _CAPABILITIES}
                result |= _CACHE_HINTS
            case "tools/list":
                result = {"tools": self._tools(backend), **_TOOLS_CACHE_HINTS}
            case "tools/call":
                result = self._call(request.params, backend, error_status=400)
            case _:
                raise _unknown_method(request, status=404)
        return result | {"resultType": "complete", "_meta": {_META_SERVER: _SERVER}}

    def _tools(self, backend: Backend) -> list[_Object]:
        """The tools that the tenant can use. If that is not known, it is offered every search."""
        try:
            capabilities = backend.capabilities()
        except SearchError:
            return [_tool(self._search_spec)]
        tools = []
        if capabilities.kinds:
            tools.append(_tool(replace(self._search_spec, capabilities=capabilities)))
        if capabilities.reading:
            tools.append(_tool(self._read_spec))
        return tools

    def _call(self, params: _Object, backend: Backend, error_status: int) -> _Object:
        # A tool that was not listed is still called, and the service refuses what is not allowed.
        for spec in (self._search_spec, self._read_spec):
            if params.get("name") == spec.name:
                return _result(spec, backend, params, error_status)
        message = f"Unknown tool. Use {self._search_spec.name}, or another that tools/list names."
        raise ProtocolError(INVALID_PARAMS, message, error_status, cause="tool: unknown")


def _result(spec: Spec[Any], backend: Backend, params: _Object, error_status: int) -> _Object:
    """Call a tool."""
    arguments = params.get("arguments")
    if not isinstance(arguments, dict | None):
        raise ProtocolError(
            INVALID_PARAMS,
            "arguments must be an object.",
            error_status,
            cause="arguments: not an object",
        )
    try:
        output = backend.call(spec, arguments or {})
    except SearchError as error:
        # This is a result and not a protocol error, so that the model reads it and can act.
        return {"content": _text(spec.error_text(error)), "isError": True}
    return {"content": _text(as_text(output)), "structuredContent": output, "isError": False}


@lru_cache(maxsize=64)
def _tool(spec: Spec[Any]) -> _Object:
    """A tool's entry in `tools/list`. It is cached because a JSON Schema is slow to build."""
    return {
        "name": spec.name,
        "description": spec.description,
        "inputSchema": spec.input_schema(),
        "outputSchema": spec.output_schema,
        "annotations": {"readOnlyHint": True, "openWorldHint": True},
    }


def too_large() -> ProtocolError:
    """The error for a message that is over the limit."""
    message = f"A message must be at most {MAX_INPUT_BYTES} bytes."
    return ProtocolError(INVALID_REQUEST, message, status=413, cause="message: too large")


def _decode(data: bytes) -> object:
    if len(data) > MAX_INPUT_BYTES:
        raise too_large()
    try:
        return json_value(data, "message")
    except InvalidRequest as error:
        raise ProtocolError(PARSE_ERROR, error.message, cause=error.cause) from None


def _parse(message: object) -> _Request | None:
    """Read a request. A notification, or a client's own response, needs no reply and is `None`."""
    if isinstance(message, list):
        raise ProtocolError(
            INVALID_REQUEST,
            "Batches are not served. Send one message at a time.",
            cause="message: a batch",
        )
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
        raise ProtocolError(
            INVALID_REQUEST,
            'A message must be an object with "jsonrpc": "2.0".',
            cause="message: not JSON-RPC 2.0",
        )
    if "method" not in message and ("result" in message or "error" in message):
        return None
    if not isinstance(message.get("method"), str):
        raise ProtocolError(INVALID_REQUEST, "method must be a string.", cause="method: not text")
    if "id" not in message:
        return None
    if not _is_id(message["id"]):
        raise ProtocolError(
            INVALID_REQUEST,
            "id must be a string or a whole number.",
            cause="id: not text or a whole number",
        )
    return _Request(message["id"], message["method"], _member(message, "params"))


def _is_id(value: object) -> bool:
    return type(value) in (str, int)  # isinstance would take true for a number.


def _member(value: object, name: str) -> _Object:
    """The object under a name, which is empty if the message has something else there."""
    return as_object(as_object(value).get(name))


def _version_header(headers: Headers) -> str | None:
    return (headers or {}).get("mcp-protocol-version") or None


def _is_stateless(message: object, headers: Headers) -> bool:
    """Whether a message must keep to the rules of 2026. Older clients send `_meta` too."""
    if _META_VERSION in _member(_member(message, "params"), "_meta"):
        return True
    is_handshake = as_object(message).get("method") == "initialize"
    return not is_handshake and _version_header(headers) not in (None, *_HANDSHAKE_VERSIONS)


def _check_stateless(request: _Request, headers: Headers) -> None:
    meta = _member(request.params, "_meta")
    if _META_VERSION not in meta:
        # A client of a revision that we do not know may owe us no `_meta`.
        _check_version(_version_header(headers))
    version = meta.get(_META_VERSION)
    if not isinstance(version, str) or not isinstance(meta.get(_META_CAPABILITIES), dict):
        message = f"params._meta must hold {_META_VERSION} and {_META_CAPABILITIES}."
        raise ProtocolError(INVALID_PARAMS, message, cause="_meta: incomplete")
    if headers is not None:
        # A proxy may route or authorize by these headers, so they must say what the body does.
        expected = {"MCP-Protocol-Version": version, "Mcp-Method": request.method}
        if request.method == "tools/call":
            expected["Mcp-Name"] = str(request.params.get("name"))
        for name, value in expected.items():
            if _decoded_header(headers.get(name.lower(), "")) != value:
                message = f"The header {name} is missing, or differs from the body."
                raise ProtocolError(
                    HEADER_MISMATCH, message, cause=f"{name}: missing, or differs from the body"
                )
    _check_version(version)


def _check_version(version: str | None) -> None:
    if version not in _VERSIONS:
        message = f"Unsupported protocol version. The supported ones are {', '.join(_VERSIONS)}."
        data = {"supported": _VERSIONS, "requested": version}
        raise ProtocolError(
            UNSUPPORTED_VERSION, message, data=data, cause="protocol version: not served"
        )


def _decoded_header(value: str) -> str | None:
    """A header's value, which a client may have written as `=?base64?...?=`."""
    if not (value.startswith("=?base64?") and value.endswith("?=")):
        return value
    try:
        return b64decode(value.removeprefix("=?base64?").removesuffix("?="), validate=True).decode()
    except ValueError:
        return None


def _unknown_method(request: _Request, status: int) -> ProtocolError:
    name = "/".join(map(printable, request.method[:40].split("/")))
    return ProtocolError(METHOD_NOT_FOUND, f"Unknown method '{name}'.", status, cause=None)


def _text(text: str) -> list[_Object]:
    return [{"type": "text", "text": text}]


def _reply(status: int, **body: object) -> Reply:
    # ASCII escapes let an id be echoed safely, even one that holds a lone surrogate.
    message = {"jsonrpc": "2.0", **body}
    return Reply(status, json.dumps(message, separators=(",", ":")))
