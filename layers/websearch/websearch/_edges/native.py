"""Our own HTTP protocol, in which requests and answers have the shapes that the manual gives."""

from functools import partial
from typing import Any

from websearch._contract.answer import Failure, to_json
from websearch._contract.errors import SearchError
from websearch._contract.operations import OPERATIONS, Operation
from websearch._contract.request import parse
from websearch._core.call import Call
from websearch._edges.http_event import HttpEvent, HttpReply, error_reply, reply
from websearch._edges.routes import Protocol, Route


def _serve(operation: Operation[Any], event: HttpEvent, call: Call) -> HttpReply:
    lists = ("include_domains", "exclude_domains")
    fields = event.fields(may_repeat=lists) if operation.request.model_fields else {}
    answer = call.ask(operation, parse(fields, operation.request))
    return reply(200, to_json(answer.model_dump()))


def _route(operation: Operation[Any]) -> Route:
    methods = ("GET", "POST") if operation.is_counted else ("GET",)
    return Route(partial(_serve, operation), operation, methods)


def _failure(error: SearchError) -> HttpReply:
    return error_reply(error.http_status, Failure.of(error).model_dump(), error)


PROTOCOL = Protocol(
    routes={operation.name: _route(operation) for operation in OPERATIONS},
    failure=_failure,
    advice="Use /search or /tenants/{tenant}/search, "
    "or /read, /capabilities, /usage or /mcp in place of /search.",
)
