"""Serves a direct invocation, from a Lambda or Step Functions. Its caller may name any tenant."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from websearch._contract import values
from websearch._contract.answer import Answer, Failure
from websearch._contract.errors import BY_CODE, InvalidRequest, NoTenant, SearchError
from websearch._contract.names import tenant_name
from websearch._contract.request import DirectRequest, parse, reply_path

if TYPE_CHECKING:
    from websearch._call import Call


def handle(event: object, call: "Call", lambda_tenant_id: str | None) -> dict[str, Any]:
    """Run the event's search, and return or raise the outcome in the form that it asks for."""

    def search() -> Answer:
        call.admit(_tenant(event, lambda_tenant_id))
        return call.search(parse(event, DirectRequest))

    outcome: Answer | Failure
    try:
        outcome = call.run("search", search)
    except SearchError as error:
        outcome = Failure.of(error)

    # The reply's form comes from the raw event, because one that did not parse gets a reply too.
    fields = event if isinstance(event, dict) else {}
    if isinstance(outcome, Failure) and values.flag(fields.get("raise_errors")) is True:
        raise BY_CODE[outcome.error.code](outcome.error.model_dump_json())
    reply = outcome.model_dump()
    with suppress(ValueError):  # The failure is about the bad path, and is returned bare.
        if path := reply_path(fields.get("into")):
            for name in reversed(path.split(".")):
                reply = {name: reply}
    return reply


def _tenant(event: object, lambda_tenant_id: str | None) -> str:
    """Lambda gives a tenant id only when its own tenant isolation is in use."""
    if not isinstance(event, dict):
        raise InvalidRequest("The event must be a JSON object.")
    named = event.get("tenant")
    if not lambda_tenant_id:
        return tenant_name(named)
    if not values.is_blank(named) and named != lambda_tenant_id:
        raise NoTenant("The event names another tenant than the invocation's tenant id.")
    return tenant_name(lambda_tenant_id)
