"""Serves a direct invocation, from a Lambda or Step Functions. Its caller may name any tenant."""

from contextlib import suppress
from typing import Any, NamedTuple

from websearch._contract import values
from websearch._contract.answer import Answer, Failure
from websearch._contract.call import Search
from websearch._contract.errors import BY_CODE, InvalidRequest, NoTenant, SearchError
from websearch._contract.names import tenant_name
from websearch._contract.request import DirectRequest, parse, reply_path


def handle(event: object, search: Search, lambda_tenant_id: str | None) -> dict[str, Any]:
    """Run the event's search, and return or raise the outcome in the form that it asks for."""
    outcome: Answer | Failure
    try:
        outcome = search(_Invocation(event, lambda_tenant_id))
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


class _Invocation(NamedTuple):
    event: object
    lambda_tenant_id: str | None  # set when Lambda's own tenant isolation is in use

    def tenant(self) -> str:
        if not isinstance(self.event, dict):
            raise InvalidRequest("The event must be a JSON object.")
        named = self.event.get("tenant")
        if not self.lambda_tenant_id:
            return tenant_name(named)
        if not values.is_blank(named) and named != self.lambda_tenant_id:
            raise NoTenant("The event names another tenant than the invocation's tenant id.")
        return tenant_name(self.lambda_tenant_id)

    def request(self) -> DirectRequest:
        return parse(self.event, DirectRequest)
