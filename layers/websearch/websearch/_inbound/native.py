"""Serves a search over HTTP."""

from typing import NamedTuple

from websearch._contract.answer import to_json
from websearch._contract.call import Search
from websearch._contract.errors import InvalidRequest, SearchError
from websearch._contract.json_input import json_fields, repeated
from websearch._contract.request import TimedRequest, parse
from websearch._contract.values import is_blank
from websearch._inbound import http_event, identity
from websearch._inbound.http_event import HttpEvent, HttpReply
from websearch._inbound.routes import NoSuchRoute, Route
from websearch._settings import Settings

_MAY_BE_REPEATED = ("include_domains", "exclude_domains")


class WrongMethod(InvalidRequest):
    """The route does not take this method."""

    http_status = 405
    message = "The method must be GET or POST."


def handle(event: HttpEvent, route: Route | None, search: Search, settings: Settings) -> HttpReply:
    """Run the request's search, and reply with its answer or its failure."""
    try:
        answer = search(_HttpCall(event, route, settings.tenant_claim))
    except SearchError as error:
        return http_event.failure(error)
    return http_event.reply(200, to_json(answer.model_dump()))


class _HttpCall(NamedTuple):
    event: HttpEvent
    route: Route | None
    claim: str

    def tenant(self) -> str:
        identity.check_verified(self.event)  # A stranger learns nothing, not even the routes.
        if not self.route:
            raise NoSuchRoute
        if self.event.method not in ("GET", "POST"):
            raise WrongMethod
        return identity.tenant_of(self.event, self.route, self.claim)

    def request(self) -> TimedRequest:
        """Read the body and the query string together, so that neither is silently ignored."""
        body = self.event.body()
        fields = json_fields(body, "body") if body else {}
        for name, values in self.event.query_parameters().items():
            different = list(dict.fromkeys(value for value in values if not is_blank(value)))
            is_ambiguous = len(different) > 1 and name not in _MAY_BE_REPEATED
            if is_ambiguous or not is_blank(fields.get(name)):
                raise repeated(name)
            fields[name] = ",".join(different)
        return parse(fields, TimedRequest)
