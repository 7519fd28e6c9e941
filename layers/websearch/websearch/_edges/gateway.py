"""Serves an event from API Gateway: finds its route and its tenant, and renders any failure."""

from websearch._core.call import Call
from websearch._edges import identity, public, routes
from websearch._edges.http_event import HttpEvent, HttpReply


def handle(raw_event: object, call: Call) -> HttpReply:
    """Answer one HTTP request."""
    event = HttpEvent(raw_event)
    reply = public.answer(event, call.settings) or _serve(event, call)
    reply["headers"] |= public.cors_headers(event, call.settings.allowed_origins)
    if call.report.budget_remaining is not None:
        reply["headers"][public.BUDGET_HEADER] = str(call.report.budget_remaining)
    return reply


def _serve(event: HttpEvent, call: Call) -> HttpReply:
    settings = call.settings
    protocol, route, tenant_in_path = routes.find(event)
    call.expect(route.operation if route else None)
    call.report.token_id = identity.token_id_of(event, settings.tenant_claim)
    try:
        identity.check_verified(event)  # A stranger learns nothing, not even the routes.
        if not route:
            raise routes.NoSuchRoute(protocol)
        if route.methods and event.method not in route.methods:
            raise routes.WrongMethod(route)
        tenant = identity.tenant_of(event, tenant_in_path, settings.tenant_claim)
        call.admit(tenant, identity.user_of(event, settings.tenant_claim, settings.user_claim))
        return route.serve(event, call)
    except Exception as caught:  # noqa: BLE001 - a bug must be answered and logged too
        reply = protocol.failure(call.failed(caught))
        if route and isinstance(caught, routes.WrongMethod):
            reply["headers"]["Allow"] = ", ".join(route.methods)
        return reply
