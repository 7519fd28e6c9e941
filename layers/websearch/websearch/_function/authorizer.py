"""The authorizer function: it turns a tenant's token into an identity for the gateway."""

import os
from base64 import b64decode
from contextlib import suppress
from typing import Any

from websearch._aws.function_clients import FunctionClients
from websearch._contract.errors import InternalError
from websearch._contract.names import token_id_key, token_user_key
from websearch._function.lifecycle import Context, Restorable
from websearch._function.log import STACK_FAULT, Log
from websearch._store import tokens
from websearch._store.table import Table

# Brave's clients send the token alone, in X-Subscription-Token. All others use Authorization.
BARE_TOKEN_ROUTE = "ANY /token/brave/{proxy+}"  # noqa: S105 - a route, and no secret


class AuthorizerFunction:
    """An HTTP API authorizer with simple responses.

    It reads its two variables itself. Loading `Settings` would add pydantic to its cold start,
    which comes before that of the API function.
    """

    def __init__(self, aws: FunctionClients) -> None:
        self._log = Log()
        table_name = os.environ["WEBSEARCH_LIMITS_TABLE"]
        self._claim = os.environ.get("WEBSEARCH_TENANT_CLAIM", "").strip() or "tenant"
        self._table = Restorable(aws, lambda aws, _: Table(aws.client("dynamodb"), table_name))

    def handle(self, event: object, context: Context | None) -> dict[str, Any]:
        """Allow or deny one request.

        If the table cannot be read, this raises. The gateway then answers 500, whereas a denial
        would be cached, and would tell the tenant that a good token is bad.
        """
        fields = {"request_id": context.aws_request_id if context else None}
        try:
            verdict = tokens.check(self._table.value, _token(event))
        except InternalError as error:
            fields |= {"outcome": "internal_error", "cause": error.cause}
            self._log.write("authorize", fields, STACK_FAULT, is_our_fault=True)
            raise
        self._log.write("authorize", fields | verdict._asdict(), {}, is_our_fault=False)
        if verdict.outcome != "ok":
            return {"isAuthorized": False}
        identity = {self._claim: verdict.tenant, token_id_key(self._claim): verdict.token_id}
        if verdict.user:
            identity[token_user_key(self._claim)] = verdict.user
        return {"isAuthorized": True, "context": identity}


def _token(event: object) -> str:
    """The token that a request carries, or "" if there is none.

    The gateway caches each verdict under the identity source, which is the value of the one header
    that the route's authorizer names. So nothing else is read. If another header could decide, a
    good token there would let in everyone who later sent the same identity source.
    """
    match event:
        case {"identitySource": [str(header)], "routeKey": route} if route == BARE_TOKEN_ROUTE:
            return header.strip()
        case {"identitySource": [str(header)]}:
            return _token_in_authorization(header)
    return ""


def _token_in_authorization(header: str) -> str:
    """A bearer token, or the password of Basic credentials, whatever their user's name."""
    scheme, _, credentials = header.strip().partition(" ")
    match scheme.lower():
        case "bearer":
            return credentials.strip()
        case "basic":
            with suppress(ValueError):
                _, _, password = b64decode(credentials.strip(), validate=True).partition(b":")
                return password.decode().strip()
    return ""
