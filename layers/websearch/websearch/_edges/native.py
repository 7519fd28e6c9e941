"""Our own HTTP protocol, in which requests and answers have the shapes that the manual gives."""

from typing import TYPE_CHECKING

from pydantic import BaseModel

from websearch._contract.answer import Failure, to_json
from websearch._contract.errors import SearchError
from websearch._contract.request import TimedRequest, parse
from websearch._edges.http_event import HttpEvent, HttpReply, error_reply, reply
from websearch._edges.routes import Protocol, Route

if TYPE_CHECKING:
    from websearch._core.call import Call


def _search(event: HttpEvent, call: "Call") -> HttpReply:
    fields = event.fields(may_repeat=("include_domains", "exclude_domains"))
    return _success(call.search(parse(fields, TimedRequest)))


def _read(event: HttpEvent, call: "Call") -> HttpReply:
    from websearch._contract.reading import ReadRequest, parse_read

    return _success(call.read(parse_read(event.fields(), ReadRequest)))


def _capabilities(event: HttpEvent, call: "Call") -> HttpReply:
    return _success(call.capabilities())


def _usage(event: HttpEvent, call: "Call") -> HttpReply:
    from websearch._contract.tenant_info import (
        asked_month,  # A search's cold start does without it.
    )

    return _success(call.usage(asked_month(event.fields())))


def _success(answer: BaseModel) -> HttpReply:
    return reply(200, to_json(answer.model_dump()))


def _failure(error: SearchError, call: "Call") -> HttpReply:
    return error_reply(error.http_status, Failure.of(error).model_dump(), error)


PROTOCOL = Protocol(
    routes={
        "search": Route(_search, "search"),
        "read": Route(_read, "read"),
        "capabilities": Route(_capabilities, methods=("GET",)),
        "usage": Route(_usage, methods=("GET",)),
    },
    failure=_failure,
    advice="Use /search or /tenants/{tenant}/search, "
    "or /read, /capabilities, /usage or /mcp in place of /search.",
)
