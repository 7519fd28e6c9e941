"""The client that invokes the search function directly."""

import time
from typing import Any, NamedTuple

from websearch._aws import calls
from websearch._base.background import in_background
from websearch._base.pool import Pool
from websearch._clients import base
from websearch._contract.answer import Answer, to_json
from websearch._contract.errors import (
    ConnectionFailed,
    InternalError,
    RateLimited,
    SearchError,
    Timeout,
)
from websearch._contract.names import tenant_name
from websearch._contract.reading import DirectReadRequest, PageText
from websearch._contract.request import DirectRequest
from websearch._contract.tenant_info import Capabilities, MonthlyUsage


class _Reply(NamedTuple):
    body: bytes
    request_id: str | None
    crashed: bool


class Client(base.BaseClient):
    """Searches through the deployed search function, for the platform's own code.

    It needs `lambda:InvokeFunction`, with which it can search as any tenant.

    Args:
        function: The stack's `SearchFunction` output, or the function's ARN.
        session: A boto3 session. It takes no boto3 client, because the SDK's retries must be off.
    """

    def __init__(self, function: str, session: Any = None) -> None:
        self._function = function
        self._session = session
        # botocore's pool cannot tell how long a connection has been idle. So each search takes an
        # SDK client of its own, which holds one connection, from a pool that can.
        self._sdk_clients = Pool[Any]()
        self._sdk_clients.put(self._new_sdk_client(), time.time())

    def close(self) -> None:
        """Close the client's idle connections."""
        self._sdk_clients.close()

    def _send(self, request: DirectRequest) -> Answer:
        tenant_name(request.tenant)
        return self._call(base.encode(request), Answer, request.timeout)

    def _read(self, request: DirectReadRequest) -> PageText:
        tenant_name(request.tenant)
        return self._call(base.encode(request, operation="read"), PageText, request.timeout)

    def _capabilities(self, tenant: str | None) -> Capabilities:
        event = {"operation": "capabilities", "tenant": tenant_name(tenant)}
        return self._call(to_json(event).encode(), Capabilities, base.LOOKUP_SECONDS)

    def _usage(self, tenant: str | None, month: str | None) -> MonthlyUsage:
        event = {"operation": "usage", "tenant": tenant_name(tenant), "month": month}
        return self._call(to_json(event).encode(), MonthlyUsage)

    def _call(self, payload: bytes, model: type[base.M], timeout: float | None = None) -> base.M:
        """Invoke the function, and return its answer or raise its failure."""
        seconds = base.seconds_to_wait(timeout)
        try:
            reply = in_background(lambda: self._invoke(payload)).result(seconds)
        except Exception as error:
            raise _not_invoked(error) from error
        if reply.crashed:
            if b"Task timed out" in reply.body or b"Sandbox.Timedout" in reply.body:
                raise Timeout(request_id=reply.request_id)
            raise InternalError(
                "The search function crashed. Give the operator the request_id.",
                request_id=reply.request_id,
            )
        if answer := base.decode(reply.body, model):
            return answer
        raise InternalError(
            "The function's reply is not a search answer. Check that it is the search function.",
            retryable=False,
            request_id=reply.request_id,
        )

    def _invoke(self, payload: bytes) -> _Reply:
        started = time.time()
        sdk_client = self._sdk_clients.take() or self._new_sdk_client()
        try:
            reply = sdk_client.invoke(FunctionName=self._function, Payload=payload)
            body = reply["Payload"].read()
        finally:
            self._sdk_clients.put(sdk_client, started)
        return _Reply(body, reply["ResponseMetadata"].get("RequestId"), "FunctionError" in reply)

    def _new_sdk_client(self) -> Any:
        return calls.client("lambda", self._session, attempts=1, seconds=base.seconds_to_wait(None))


def _not_invoked(error: Exception) -> SearchError:
    if calls.is_untrusted(error):
        return ConnectionFailed(calls.UNTRUSTED, retryable=False)
    match code := calls.error_code(error):
        case "TooManyRequestsException" | "EC2ThrottledException":
            return RateLimited.wait(1, "Lambda is at its concurrency limit.")
        case "TimeoutError" | "ReadTimeoutError" | "ConnectTimeoutError":
            return Timeout()
        case (
            "EndpointConnectionError"
            | "ConnectionClosedError"
            | "ResponseStreamingError"
            | "IncompleteReadError"
            | "SSLError"
            | "ProxyConnectionError"
        ):
            return ConnectionFailed("The connection to Lambda failed or was cut off. Try again.")
    if calls.is_transient(error):
        return InternalError(f"The search function could not be invoked ({code}). Try again.")
    return InternalError(
        f"The search function could not be invoked ({code}). "
        "Check its name, the credentials and their lambda:InvokeFunction permission.",
        retryable=False,
    )
