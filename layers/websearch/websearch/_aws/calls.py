"""Makes boto3 clients, waits for their calls, and tells an outage from a mistake in the set-up.

boto3 is imported only when a client is made, so that code without AWS never loads it.
"""

import json
import os
from collections.abc import Callable
from concurrent.futures import Future
from io import BytesIO
from threading import Lock
from typing import Any, TypeVar

from websearch._base.background import in_background
from websearch._contract.errors import ConnectionFailed, Disabled, InternalError

T = TypeVar("T")

# No retry helps with these: somebody must change a permission, a name or a credential.
_SET_UP_ERRORS = (
    "AccessDenied",
    "DecryptionFailure",
    "ExpiredToken",
    "InvalidClientTokenId",
    "InvalidParameter",
    "InvalidSignature",
    "KMS",
    "NoCredentials",
    "PartialCredentials",
    "ResourceNotFound",
    "SSOTokenLoad",
    "TokenRetrieval",
    "UnauthorizedSSOToken",
    "UnrecognizedClient",
    "ValidationException",
)
_OVER_CAPACITY = ("ProvisionedThroughput", "RequestLimit", "Throttling", "TransactionConflict")

UNTRUSTED = (
    "AWS's certificate is not trusted. If your proxy signed it, set AWS_CA_BUNDLE to a file of "
    "authorities that includes the proxy's."
)


def error_code(error: BaseException) -> str:
    """AWS's name for the error, or else its type. The error's own text can hold request values."""
    match getattr(error, "response", None):
        case {"Error": {"Code": str(code)}} if code:
            return code
    return type(error).__name__


def is_from_botocore(error: BaseException) -> bool:
    """Whether botocore raised an error. Catching its classes would load it."""
    return type(error).__module__.startswith("botocore")


def is_untrusted(error: BaseException) -> bool:
    """Whether AWS's certificate failed its check, on our own connection or on one of botocore's."""
    if isinstance(error, ConnectionFailed):
        return error.cause == "SSLCertVerificationError"
    return error_code(error) == "SSLError" and "CERTIFICATE_VERIFY_FAILED" in str(error)


def is_transient(error: BaseException) -> bool:
    """Whether the same call could succeed later, with nothing changed."""
    return not error_code(error).startswith(_SET_UP_ERRORS) and not is_untrusted(error)


def was_turned_away(error: BaseException) -> bool:
    """Whether a call is known to have had no effect. One that got a 5xx or no reply may have."""
    return error_code(error).startswith(_OVER_CAPACITY) or not is_transient(error)


def with_one_retry(call: Callable[[], T]) -> T:
    """Make a call that is safe to repeat. botocore's own retry would first sleep for up to 1 s."""
    try:
        return call()
    except Exception as error:
        if not is_transient(error):
            raise
    return call()


def wait(call: Future[T], seconds: float, store: str) -> T:
    """The result of a call that runs in the background, or an `InternalError` naming the store."""
    try:
        return call.result(seconds)
    except (InternalError, Disabled):  # These are verdicts on what was read, and no failed call.
        raise
    except Exception as error:  # noqa: BLE001 - botocore lets parsing errors of any type through
        cause = f"{store}: {error_code(error)}"
        if is_transient(error):
            message = (
                f"The {store} failed or stalled. Try again, or give the operator the request_id."
            )
        elif is_untrusted(error):
            message = "AWS's certificate is not trusted. Ask the operator to check AWS_CA_BUNDLE."
        else:
            message = f"The {store} is not set up correctly. Give the operator the request_id."
        raise InternalError(message, retryable=is_transient(error), cause=cause) from None


def within(seconds: float, store: str, call: Callable[[], T]) -> T:
    """Make a call, and `wait` for it. One that is late goes on unseen."""
    return wait(in_background(call), seconds, store)


_creating = Lock()  # Threads may share a client, but not the session that is creating one.


def _new_lock() -> None:
    global _creating
    _creating = Lock()


if hasattr(os, "register_at_fork"):  # Windows cannot fork.
    os.register_at_fork(after_in_child=_new_lock)  # The thread that held it is not in the child.


def client(service: str, session: Any = None, *, attempts: int, seconds: float) -> Any:
    """A client from a boto3 session, or else from boto3's default one.

    It takes no broken reply for an answer, and it gives up early. botocore's defaults would wait a
    minute, several times over.
    """
    import boto3
    from botocore.config import Config

    config = Config(
        connect_timeout=min(seconds, 5),
        read_timeout=seconds,
        # AWS validates parameters anyway. Skipping the local check saves 10% of a call's CPU.
        parameter_validation=False,
        retries={"mode": "standard", "total_max_attempts": attempts},
    )
    with _creating:
        made = (session or boto3).client(service, region_name=region(session), config=config)
    made.meta.events.register("before-parse", _require_whole_reply)
    return made


def json_object(body: bytes | str) -> dict[str, Any] | None:
    """What a reply's body says, or `None` if it is not a whole JSON object."""
    try:
        value = json.loads(body)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def broken_reply(service: str, operation: str) -> Exception:
    """The error for a successful reply that is empty, cut off, or not from AWS at all.

    botocore reads a body that is not JSON as an answer with no fields. That would pass for "this
    tenant has no restrictions", for a month without searches, or for a reservation that succeeded.
    """
    from botocore.exceptions import ResponseStreamingError

    reason = f"{service}'s reply to {operation} was empty, cut off or garbled. Try again."
    error: Exception = ResponseStreamingError(error=reason)
    return error


def _require_whole_reply(operation_model: Any, response_dict: dict[str, Any], **_: object) -> None:
    # botocore raises for a failure anyway, and an operation without output may send no body.
    if response_dict["status_code"] >= 300 or operation_model.output_shape is None:
        return
    if not _is_whole(operation_model, response_dict):
        raise broken_reply(operation_model.service_model.service_id, operation_model.name)


def _is_whole(operation: Any, response: dict[str, Any]) -> bool:
    body = response["body"]
    if operation.service_model.resolved_protocol == "query":  # CloudFormation answers in XML.
        return bool(body.rstrip().endswith(f"</{operation.name}Response>".encode()))
    if not operation.has_streaming_output:
        return json_object(body) is not None
    try:
        # botocore checks a function's payload against its length, if the reply gives one.
        if not int(response["headers"].get("content-length", 0)):
            payload = body.read()
            json.loads(payload)
            response["body"] = BytesIO(payload)
    except ValueError:
        return False
    return True


def region(session: Any = None) -> str | None:
    """The session's region, or else `AWS_REGION`, which boto3 does not read by itself."""
    return (session and session.region_name) or os.environ.get("AWS_REGION") or None
