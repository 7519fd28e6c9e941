"""Serves a direct invocation, from a Lambda or Step Functions. Its caller may name any tenant."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel

from websearch._contract import values
from websearch._contract.answer import Answer, Failure
from websearch._contract.attempt import OperationName
from websearch._contract.errors import BY_CODE, InvalidRequest, NoTenant, SearchError
from websearch._contract.names import tenant_name
from websearch._contract.request import DirectRequest, check_names, parse, reply_path

if TYPE_CHECKING:
    from websearch._core.call import Call

_COMMON_FIELDS = ("tenant", "raise_errors", "into")


class _Operation(NamedTuple):
    """What an event's `operation` does with its other fields, once the tenant is admitted."""

    serve: Callable[[dict[str, Any], "Call"], BaseModel]
    logged_as: OperationName | None  # One with no name here does not count as a search.


def _search(fields: dict[str, Any], call: "Call") -> Answer:
    return call.search(parse(fields, DirectRequest))


def _read(fields: dict[str, Any], call: "Call") -> BaseModel:
    from websearch._contract.reading import DirectReadRequest, parse_read

    return call.read(parse_read(fields, DirectReadRequest))


def _capabilities(fields: dict[str, Any], call: "Call") -> BaseModel:
    check_names(fields, _COMMON_FIELDS)
    _check_common_fields(fields)
    return call.capabilities()


def _usage(fields: dict[str, Any], call: "Call") -> BaseModel:
    from websearch._contract.tenant_info import (
        asked_month,  # A search's cold start does without it.
    )

    month = asked_month(fields, also_known=_COMMON_FIELDS)
    _check_common_fields(_without("month", fields))
    return call.usage(month)


def _check_common_fields(fields: dict[str, Any]) -> None:
    """Their rules are those of a search's fields, so they are checked as one with a dummy query."""
    parse({"query": "dummy"} | fields, DirectRequest)


def _unknown(fields: dict[str, Any], call: "Call") -> BaseModel:
    raise InvalidRequest.about("operation", f"must be {' or '.join(_OPERATIONS)}.", cause="unknown")


_OPERATIONS = {
    "search": _Operation(_search, "search"),
    "read": _Operation(_read, "read"),
    "capabilities": _Operation(_capabilities, None),
    "usage": _Operation(_usage, None),
}


def handle(event: object, call: "Call", lambda_tenant_id: str | None) -> dict[str, Any]:
    """Run the event's operation, and return or raise the outcome in the form that it asks for."""
    fields = event if isinstance(event, dict) else {}
    operation = _operation(fields.get("operation"))

    def serve() -> BaseModel:
        call.admit(_tenant(event, lambda_tenant_id))
        return operation.serve(_without("operation", fields), call)

    try:
        outcome = call.run(operation.logged_as, serve)
    except SearchError as error:
        outcome = Failure.of(error)

    # The reply's form comes from the raw event, because one that did not parse gets a reply too.
    if isinstance(outcome, Failure) and values.flag(fields.get("raise_errors")) is True:
        raise BY_CODE[outcome.error.code](outcome.error.model_dump_json())
    reply = outcome.model_dump()
    with suppress(ValueError):  # The failure is about the bad path, and is returned bare.
        if path := reply_path(fields.get("into")):
            for name in reversed(path.split(".")):
                reply = {name: reply}
    return reply


def _operation(name: object) -> _Operation:
    if values.is_placeholder(name):
        return _OPERATIONS["search"]
    known = _OPERATIONS.get(values.word(name)) if isinstance(name, str) else None
    return known or _Operation(_unknown, None)


def _without(name: str, fields: dict[str, Any]) -> dict[str, Any]:
    return {other: value for other, value in fields.items() if other != name}


def _tenant(event: object, lambda_tenant_id: str | None) -> str:
    """Lambda gives a tenant id only when its own tenant isolation is in use."""
    if not isinstance(event, dict):
        raise InvalidRequest("The event must be a JSON object.", cause="event: not an object")
    named = event.get("tenant")
    if not lambda_tenant_id:
        return tenant_name(named)
    if not values.is_blank(named) and named != lambda_tenant_id:
        raise NoTenant(
            "The event names another tenant than the invocation's tenant id.",
            cause="tenant: differs from the invocation's",
        )
    return tenant_name(lambda_tenant_id)
