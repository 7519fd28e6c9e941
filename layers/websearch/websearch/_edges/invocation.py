"""Serves a direct invocation, from a Lambda or Step Functions. Its caller may name any tenant."""

from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from websearch._contract import values
from websearch._contract.answer import Failure
from websearch._contract.errors import BY_CODE, InvalidRequest, NoTenant, SearchError
from websearch._contract.names import tenant_name
from websearch._contract.operations import OPERATIONS, SEARCH, Operation
from websearch._contract.request import parse, reply_path
from websearch._core.call import Call

_BY_NAME = {operation.name: operation for operation in OPERATIONS}


def handle(event: object, call: Call, lambda_tenant_id: str | None) -> dict[str, Any]:
    """Run the event's operation, and return or raise the outcome in the form that it asks for."""
    fields = dict(event) if isinstance(event, dict) else {}
    operation = _operation(fields.pop("operation", None))

    def serve() -> BaseModel:
        call.admit(_tenant(event, lambda_tenant_id))
        if not operation:
            rule = f"must be {' or '.join(_BY_NAME)}."
            raise InvalidRequest.about("operation", rule, cause="unknown")
        answer: BaseModel = call.ask(operation, parse(fields, operation.direct_request))
        return answer

    try:
        outcome = call.run(operation, serve)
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


def _operation(name: object) -> Operation[Any] | None:
    if values.is_placeholder(name):
        return SEARCH
    return _BY_NAME.get(values.word(name)) if isinstance(name, str) else None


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
