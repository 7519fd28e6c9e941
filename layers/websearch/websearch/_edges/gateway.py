"""Serves an event from API Gateway: finds its route and its tenant, and renders any failure."""

from websearch._contract.errors import InvalidRequest
from websearch._core.call import Call
from websearch._edges import identity, public, routes
from websearch._edges.http_event import HttpEvent, HttpReply


class _NoSuchRoute(InvalidRequest):
    http_status = 404


class _WrongMethod(InvalidRequest):
    http_status = 405


def handle(raw_event: object, call: Call) -> HttpReply:
    """Answer one HTTP request."""
    event = HttpEvent(raw_event)
    reply = public.answer(event, call.settings) or _serve(event, call)
    if allowed := call.settings.allowed_origins:
        reply["headers"] |= public.cors_headers(event, allowed)
    if rests := call.report.budget_rests:
        reply["headers"][public.BUDGET_HEADER] = str(min(rests.values()))
    return reply


def _serve(event: HttpEvent, call: Call) -> HttpReply:
    settings = call.settings
    protocol, route, tenant_in_path = routes.find(event)
    call.expect(route.operation if route else None)
    call.report.token_id = identity.token_id_of(event, settings.tenant_claim)
    try:
        claims = identity.verified_claims(event)  # A stranger learns nothing, not even the routes.
        if not route:
            raise _NoSuchRoute(f"No such route. {protocol.advice}", cause="route: unknown")
        if route.methods and event.method not in route.methods:
            message = f"The method must be {' or '.join(route.methods)}."
            raise _WrongMethod(message, cause="route: method")
        tenant = identity.tenant_of(event, claims, tenant_in_path, settings.tenant_claim)
        user = identity.user_of(event, claims, settings.tenant_claim, settings.user_claim)
        call.admit(tenant, user)
        return route.serve(event, call)
    except Exception as caught:  # noqa: BLE001 - a bug must be answered and logged too
        reply = protocol.failure(call.failed(caught))
        if route and isinstance(caught, _WrongMethod):
            reply["headers"]["Allow"] = ", ".join(route.methods)
        return reply
