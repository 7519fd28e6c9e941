"""The client that invokes the search function directly."""

import time
from typing import Any

from pydantic_core import to_json

from websearch._aws import calls
from websearch._base.background import in_background
from websearch._base.pool import Pool
from websearch._clients import base
from websearch._contract.errors import (
    ConnectionFailed,
    InternalError,
    RateLimited,
    SearchError,
    Timeout,
)
from websearch._contract.names import tenant_name
from websearch._contract.operations import A, Operation
from websearch._contract.request import Direct

_NEVER_CONNECTED = ("ConnectTimeoutError", "EndpointConnectionError", "ProxyConnectionError")
_CUT_OFF = ("ConnectionClosedError", "ResponseStreamingError", "IncompleteReadError", "SSLError")
_NOT_THE_FUNCTION = (
    "The function's reply is not a search answer. Check that it is the search function."
)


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

    def _ask(self, operation: Operation[A], request: Direct) -> A:
        tenant_name(request.tenant)
        payload = to_json({"operation": operation.name} | base.given_fields(request))
        invoking = in_background(lambda: self._invoke(payload))
        try:
            reply, body = invoking.result(base.seconds_to_wait(request))
        except Exception as caught:
            error = _not_invoked(caught)
            error.billed = operation.is_counted and _may_have_run(caught)
            raise error from caught
        crashed = "FunctionError" in reply
        if not crashed and (answer := base.decode(body, operation.answer)):
            return answer
        error = _crash(body) if crashed else InternalError(_NOT_THE_FUNCTION, retryable=False)
        error.billed = operation.is_counted
        error.request_id = reply["ResponseMetadata"].get("RequestId")
        raise error

    def _invoke(self, payload: bytes) -> tuple[dict[str, Any], bytes]:
        started = time.time()
        sdk_client = self._sdk_clients.take() or self._new_sdk_client()
        try:
            reply = sdk_client.invoke(FunctionName=self._function, Payload=payload)
            return reply, reply["Payload"].read()
        finally:
            self._sdk_clients.put(sdk_client, started)

    def _new_sdk_client(self) -> Any:
        seconds = base.LONGEST_DEADLINE + base.COLD_START_SECONDS
        return calls.client("lambda", self._session, attempts=1, seconds=seconds)


def _crash(body: bytes) -> SearchError:
    if b"Task timed out" in body or b"Sandbox.Timedout" in body:
        return Timeout()
    return InternalError("The search function crashed. Give the operator the request_id.")


def _may_have_run(error: Exception) -> bool:
    """Whether the function may have got the request. Lambda's own 4xx says that it did not."""
    match getattr(error, "response", None):
        case {"ResponseMetadata": {"HTTPStatusCode": int(status)}} if 400 <= status < 500:
            return False
    return calls.is_transient(error) and calls.error_code(error) not in _NEVER_CONNECTED


def _not_invoked(error: Exception) -> SearchError:
    if calls.is_untrusted(error):
        return ConnectionFailed(calls.UNTRUSTED, retryable=False)
    code = calls.error_code(error)
    if code in ("TooManyRequestsException", "EC2ThrottledException"):
        return RateLimited.wait(1, "Lambda is at its concurrency limit.")
    if code in ("TimeoutError", "ReadTimeoutError", "ConnectTimeoutError"):
        return Timeout()
    if code in (*_NEVER_CONNECTED, *_CUT_OFF):
        return ConnectionFailed("The connection to Lambda failed or was cut off. Try again.")
    if calls.is_transient(error):
        return InternalError(f"The search function could not be invoked ({code}). Try again.")
    return InternalError(
        f"The search function could not be invoked ({code}). "
        "Check its name, the credentials and their lambda:InvokeFunction permission.",
        retryable=False,
    )
