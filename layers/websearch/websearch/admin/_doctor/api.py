"""The doctor's checks of the HTTP API: each route with a good credential and a bad one, and MCP.

No request here holds a query or a URL, so none can be billed. One that the function refuses for
that has passed the gateway, the authorizer and the check of its tenant.
"""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from typing import NamedTuple

from websearch._base.deadline import Deadline
from websearch._clients.http import Bearer, Iam, Outgoing, api_endpoint
from websearch._contract.attempt import Response
from websearch._contract.errors import SearchError
from websearch._edges import routes
from websearch._net.endpoint import Endpoint
from websearch._store import tokens
from websearch.admin import _probes
from websearch.admin._doctor.steps import REPAIR, Problem, Skip, Step, require_enabled
from websearch.admin._stack import Stack
from websearch.providers.replies import dig, fields_of

WAIT_SECONDS = 30  # the gateway's own limit
TOKEN_SECONDS = 900  # If the doctor is killed, its token expires by itself.

_MCP = "mcp"
_LIST_TOOLS = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).encode()
_SIGN_IN = "/.well-known/oauth-protected-resource/mcp"

Headers = dict[str, str]


class _Door(NamedTuple):
    """One way into the API. `good` and `bad` give a request's headers."""

    credential: str
    prefix: str
    protocols: tuple[str, ...]
    good: Callable[[Outgoing], Headers]
    bad: Callable[[Outgoing], Headers]
    advice: str  # for a good credential that is refused


def steps(stack: Stack, jwt: str | None, cleanup: ExitStack) -> Iterator[Step]:
    """A check for each route in the function's own table, behind each kind of credential."""
    api = _Api(stack, jwt, cleanup)
    for door in api.doors():
        for protocol in door.protocols:
            for rest, route in routes.load(protocol).routes.items():
                path = "/" + "/".join(filter(None, (protocol, rest)))
                name = f"{door.prefix.replace(api.nobody, '{tenant}')}{path}"
                if protocol == _MCP:
                    yield Step(name, partial(api.check_mcp, door))
                else:
                    outgoing = Outgoing(route.methods[0] if route.methods else "GET", path)
                    yield Step(name, partial(api.check_route, door, outgoing))
    if stack.parameters.get("JwtIssuer"):
        yield Step("MCP sign-in", api.check_sign_in)


class _Api:
    def __init__(self, stack: Stack, jwt: str | None, cleanup: ExitStack) -> None:
        self._stack = stack
        self._jwt = jwt
        self._cleanup = cleanup
        self.nobody = _probes.nobody()

    def doors(self) -> Iterator[_Door]:
        parameters, nobody = self._stack.parameters, self.nobody
        own = (routes.NATIVE, _MCP)
        if parameters.get("JwtIssuer"):
            advice = "Check the JWT's expiry, and JwtIssuer, JwtAudience and TenantClaim."
            yield _Door("JWT", "", own, self._with_jwt, partial(_carrying, "not.a.jwt"), advice)
        else:
            advice = "Your own credentials need execute-api:Invoke on this API."
            yield _Door("signature", f"/tenants/{nobody}", own, self._signed, lambda _: {}, advice)
        if self._stack.takes_tokens:
            bad = partial(_carrying, tokens.new_token(nobody))
            yield _Door("token", "/token", tuple(routes.PROTOCOLS), self._with_token, bad, REPAIR)

    def check_route(self, door: _Door, outgoing: Outgoing) -> str:
        self._enter(door, outgoing)
        return f"It takes a good {door.credential}, and refuses a bad one."

    def check_mcp(self, door: _Door) -> str:
        reply = self._enter(door, Outgoing("POST", f"/{_MCP}", _LIST_TOOLS))
        if not dig(fields_of(reply), "result", "tools"):
            raise Problem("It lists no tool.", "Read the end of the stack's LogGroup.")
        return f"It lists its tools for a good {door.credential}, and refuses a bad one."

    def check_sign_in(self) -> str:
        document = fields_of(self._send(Outgoing("GET", _SIGN_IN), "", {}))
        issuer = self._stack.parameters["JwtIssuer"]
        if document.get("authorization_servers") != [issuer]:
            raise Problem("No public document names JwtIssuer.", REPAIR)
        return "A public document names JwtIssuer."

    def _enter(self, door: _Door, outgoing: Outgoing) -> Response:
        """Try both credentials, and return the reply to the good one."""
        refusal = self._send(outgoing, door.prefix, door.bad(outgoing))
        if _is_the_functions(refusal):
            raise Problem(f"The gateway lets a bad {door.credential} through.", REPAIR)
        if refusal.status not in (401, 403):
            raise _unexpected(refusal)
        require_enabled(self._stack)
        reply = self._send(outgoing, door.prefix, door.good(outgoing))
        if reply.status in (401, 403):
            raise Problem(f"A good {door.credential} got {reply.status}.", door.advice)
        if not _is_the_functions(reply) or reply.status not in (200, 400, 422):
            raise _unexpected(reply)
        return reply

    def _send(self, outgoing: Outgoing, prefix: str, headers: Headers) -> Response:
        target = self._endpoint.root + prefix + outgoing.route
        deadline = Deadline.after(WAIT_SECONDS)
        try:
            return self._endpoint.request(outgoing.method, target, headers, outgoing.body, deadline)
        except SearchError as error:
            raise Problem(
                f"The API cannot be reached: {type(error).__name__}.",
                "Check this machine's network, and that the API still exists.",
            ) from None

    def _signed(self, outgoing: Outgoing) -> Headers:
        iam = Iam(self._stack.output("ApiUrl"), self._stack.session)
        return iam.authorize(self.nobody, outgoing)[1]

    def _with_jwt(self, outgoing: Outgoing) -> Headers:
        if not self._jwt:
            raise Skip("It refuses a bad JWT. To try a good one, put it in WEBSEARCH_TOKEN.")
        return Bearer(self._jwt).authorize(None, outgoing)[1]

    def _with_token(self, outgoing: Outgoing) -> Headers:
        return _carrying(self._token, outgoing)

    @cached_property
    def _endpoint(self) -> Endpoint:
        endpoint = api_endpoint(self._stack.output("ApiUrl"))
        self._cleanup.callback(endpoint.close)
        return endpoint

    @cached_property
    def _token(self) -> str:
        """A token for nobody, so that no tenant's own tokens are touched."""
        table, now = self._stack.table, int(time.time())
        token, key = tokens.new_token(self.nobody), tokens.item_key(self.nobody)
        stored = tokens.to_attribute(token, "doctor", now, now + TOKEN_SECONDS)
        try:
            table.update(key, {tokens.attribute_name(tokens.token_id(token)): stored})
        except KeyboardInterrupt:  # The write may have arrived.
            table.delete(key)
            raise
        self._cleanup.callback(table.delete, key)
        return token


def _carrying(token: str, outgoing: Outgoing) -> Headers:
    """The header in which this route's clients send a token."""
    if outgoing.route.startswith("/brave/"):
        return {"X-Subscription-Token": token}
    return {"Authorization": f"Bearer {token}"}


def _is_the_functions(reply: Response) -> bool:
    """The gateway's own replies lack this header."""
    return "x-content-type-options" in reply.headers


def _unexpected(reply: Response) -> Problem:
    if _is_the_functions(reply):
        return Problem(f"The function answered {reply.status}.", "Read the stack's LogGroup.")
    return Problem(
        f"The gateway answered {reply.status}.",
        "Mend any function that failed above. Then check the API's routes, its throttling, and "
        "its permission to invoke the functions.",
    )
