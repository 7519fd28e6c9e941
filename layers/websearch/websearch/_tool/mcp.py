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
_CAPABILITIES: dict[str, Any] = {"capabilities": {"tools": {}}}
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
        self, message: str, cause: str | None, code: int = INVALID_REQUEST, status: int = 400
    ) -> None:
        super().__init__(message)
        self.status = status
        self.error: _Object = {"code": code, "message": message}
        self.refusal = InvalidRequest(message, cause=cause) if cause else None

    def reply(self) -> Reply:
        """The JSON-RPC error for a message that has no id, or that was not read."""
        return _reply(self.status, error=self.error)


class Message(NamedTuple):
    """A message. Only a sound request has an `id`, and any other message may have a `fault`."""

    method: Any
    params: _Object
    id: RequestId | None
    fault: ProtocolError | None

    @property
    def starts(self) -> RequestId | None:
        """The id of the tool call that it starts, if it starts one."""
        return self.id if self.method == "tools/call" else None

    @property
    def cancels(self) -> RequestId | None:
        """The id of the request that it cancels, if it cancels one."""
        if self.method == "notifications/cancelled" and self.id is None and not self.fault:
            target = self.params.get("requestId")
            return target if _is_id(target) else None
        return None


def read(data: bytes) -> Message:
    """Parse one message. A fault in it is kept, for `Server.handle` to answer."""
    value = request_id = fault = None
    try:
        value = _decode(data)
        request_id = _request_id(value)
    except ProtocolError as error:
        fault = error
    fields = as_object(value)
    return Message(fields.get("method"), as_object(fields.get("params")), request_id, fault)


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
        is_stateless = _is_stateless(message, headers)
        if fault := message.fault:
            on_fault(fault)
            if is_stateless:
                return fault.reply()  # JSON-RPC asks for a null id here, which 2026 forbids.
            return _reply(fault.status, id=None, error=fault.error)
        if message.id is None:
            return Reply(202, "")
        try:
            if is_stateless:
                _check_stateless(message, headers)
            result = self._result(message, backend, is_stateless)
        except ProtocolError as fault:
            on_fault(fault)
            # Before 2026, a sound request gets the status 200 even if its answer is an error.
            return _reply(fault.status if is_stateless else 200, id=message.id, error=fault.error)
        if is_stateless:
            result |= {"resultType": "complete", "_meta": {_META_SERVER: _SERVER}}
        return _reply(200, id=message.id, result=result)

    def _result(self, request: Message, backend: Backend, is_stateless: bool) -> _Object:
        match request.method:
            case "tools/call":
                return self._call(request.params, backend)
            case "tools/list":
                hints = _TOOLS_CACHE_HINTS if is_stateless else {}
                return {"tools": self._tools(backend), **hints}
            case "server/discover" if is_stateless:
                return {"supportedVersions": _VERSIONS, **_CAPABILITIES, **_CACHE_HINTS}
            case "initialize" if not is_stateless:
                asked = request.params.get("protocolVersion")
                version = asked if asked in _HANDSHAKE_VERSIONS else _HANDSHAKE_VERSIONS[0]
                return {"protocolVersion": version, **_CAPABILITIES, "serverInfo": _SERVER}
            case "ping" if not is_stateless:
                return {}
        name = "/".join(map(printable, request.method[:40].split("/")))
        raise ProtocolError(f"Unknown method '{name}'.", None, METHOD_NOT_FOUND, status=404)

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

    def _call(self, params: _Object, backend: Backend) -> _Object:
        # A tool that was not listed is still called, and the service refuses what is not allowed.
        for spec in (self._search_spec, self._read_spec):
            if params.get("name") == spec.name:
                return _tool_result(spec, params.get("arguments"), backend)
        message = f"Unknown tool. Use {self._search_spec.name}, or another that tools/list names."
        raise ProtocolError(message, "tool: unknown", INVALID_PARAMS)


def _tool_result(spec: Spec[Any], arguments: object, backend: Backend) -> _Object:
    if not isinstance(arguments, dict | None):
        message = "arguments must be an object."
        raise ProtocolError(message, "arguments: not an object", INVALID_PARAMS)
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
    return ProtocolError(message, "message: too large", status=413)


def _decode(data: bytes) -> object:
    if len(data) > MAX_INPUT_BYTES:
        raise too_large()
    try:
        return json_value(data, "message")
    except InvalidRequest as error:
        raise ProtocolError(error.message, error.cause, PARSE_ERROR) from None


def _request_id(value: object) -> RequestId | None:
    """A request's id. A notification, or a client's own response, needs no reply and has none."""
    if isinstance(value, list):
        message = "Batches are not served. Send one message at a time."
        raise ProtocolError(message, "message: a batch")
    if not isinstance(value, dict) or value.get("jsonrpc") != "2.0":
        message = 'A message must be an object with "jsonrpc": "2.0".'
        raise ProtocolError(message, "message: not JSON-RPC 2.0")
    if "method" not in value and ("result" in value or "error" in value):
        return None
    if not isinstance(value.get("method"), str):
        raise ProtocolError("method must be a string.", "method: not text")
    if "id" in value and not _is_id(value["id"]):
        message = "id must be a string or a whole number."
        raise ProtocolError(message, "id: not text or a whole number")
    return value.get("id")


def _is_id(value: object) -> bool:
    return type(value) in (str, int)  # isinstance would take true for a number.


def _version_header(headers: Headers) -> str | None:
    return (headers or {}).get("mcp-protocol-version") or None


def _is_stateless(message: Message, headers: Headers) -> bool:
    """Whether a message must keep to the rules of 2026. Older clients send `_meta` too."""
    if _META_VERSION in as_object(message.params.get("_meta")):
        return True
    is_handshake = message.method == "initialize"
    return not is_handshake and _version_header(headers) not in (None, *_HANDSHAKE_VERSIONS)


def _check_stateless(request: Message, headers: Headers) -> None:
    meta = as_object(request.params.get("_meta"))
    if _META_VERSION not in meta:
        # A client of a revision that we do not know may owe us no `_meta`.
        _check_version(_version_header(headers))
    version = meta.get(_META_VERSION)
    if not isinstance(version, str) or not isinstance(meta.get(_META_CAPABILITIES), dict):
        message = f"params._meta must hold {_META_VERSION} and {_META_CAPABILITIES}."
        raise ProtocolError(message, "_meta: incomplete", INVALID_PARAMS)
    if headers is not None:
        # A proxy may route or authorize by these headers, so they must say what the body does.
        expected = {"MCP-Protocol-Version": version, "Mcp-Method": request.method}
        if request.method == "tools/call":
            expected["Mcp-Name"] = str(request.params.get("name"))
        for name, value in expected.items():
            if _decoded_header(headers.get(name.lower(), "")) != value:
                message = f"The header {name} is missing, or differs from the body."
                cause = f"{name}: missing, or differs from the body"
                raise ProtocolError(message, cause, HEADER_MISMATCH)
    _check_version(version)


def _check_version(version: str | None) -> None:
    if version not in _VERSIONS:
        message = f"Unsupported protocol version. The supported ones are {', '.join(_VERSIONS)}."
        fault = ProtocolError(message, "protocol version: not served", UNSUPPORTED_VERSION)
        fault.error["data"] = {"supported": _VERSIONS, "requested": version}
        raise fault


def _decoded_header(value: str) -> str | None:
    """A header's value, which a client may have written as `=?base64?...?=`."""
    if not (value.startswith("=?base64?") and value.endswith("?=")):
        return value
    try:
        return b64decode(value.removeprefix("=?base64?").removesuffix("?="), validate=True).decode()
    except ValueError:
        return None


def _text(text: str) -> list[_Object]:
    return [{"type": "text", "text": text}]


def _reply(status: int, **body: object) -> Reply:
    # ASCII escapes let an id be echoed safely, even one that holds a lone surrogate.
    message = {"jsonrpc": "2.0", **body}
    return Reply(status, json.dumps(message, separators=(",", ":")))
