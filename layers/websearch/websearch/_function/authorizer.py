"""The authorizer function: it turns a tenant's bearer token into an identity for the gateway."""

import os
from contextlib import ExitStack
from typing import Any

from websearch._aws.function_clients import FunctionClients
from websearch._contract.errors import InternalError
from websearch._contract.names import token_id_key
from websearch._function.lifecycle import Context, Restorable
from websearch._function.log import Log, count
from websearch._tenants.tokens import TokenStore


class AuthorizerFunction:
    """An HTTP API authorizer with simple responses.

    It reads its two variables itself. Loading `Settings` would add pydantic to its cold start,
    which comes before that of the API function.
    """

    def __init__(self) -> None:
        self._log = Log()
        self._table_name = os.environ["WEBSEARCH_LIMITS_TABLE"]
        self._claim = os.environ.get("WEBSEARCH_TENANT_CLAIM", "").strip() or "tenant"
        self._store = Restorable(self._build_store)

    def handle(self, event: object, context: Context | None) -> dict[str, Any]:
        """Allow or deny one request.

        If the table cannot be read, this raises. The gateway then answers 500, whereas a denial
        would be cached, and would tell the tenant that a good token is bad.
        """
        fields = {"request_id": context.aws_request_id if context else None}
        try:
            verdict = self._store.value.check(bearer_token(event))
        except InternalError as error:
            fields |= {"outcome": "internal_error", "cause": error.cause}
            self._log.write("authorize", fields, {"Fault.service": count(1)}, is_our_fault=True)
            raise
        self._log.write("authorize", fields | verdict._asdict(), {}, is_our_fault=False)
        if verdict.outcome != "ok":
            return {"isAuthorized": False}
        identity = {self._claim: verdict.tenant, token_id_key(self._claim): verdict.token_id}
        return {"isAuthorized": True, "context": identity}

    def _build_store(self, aws: FunctionClients, _: ExitStack) -> TokenStore:
        return TokenStore(aws.client("dynamodb"), self._table_name)


def bearer_token(event: object) -> str:
    """The token in the `Authorization` header, or "" if there is none."""
    match event:
        case {"headers": {"authorization": str(header)}} | {"identitySource": [str(header)]}:
            scheme, _, token = header.strip().partition(" ")
            if scheme.lower() == "bearer":
                return token.strip()
    return ""
