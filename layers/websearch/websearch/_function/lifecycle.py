"""Starts a function, and keeps connections, credentials and keys out of a SnapStart snapshot.

With SnapStart, Lambda runs INIT once, saves the process, and restores many instances from it, maybe
days later. So the parts that talk to AWS are built twice: once in INIT without credentials, only to
load their code, and again in each restored instance.
"""

import logging
import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Generic, Protocol, TypeVar

from websearch._aws.function_clients import FunctionClients
from websearch._aws.signing import container_provider, function_credentials

T = TypeVar("T")


class Context(Protocol):
    """The part of Lambda's context that the functions use."""

    aws_request_id: str

    def get_remaining_time_in_millis(self) -> int: ...


def start() -> FunctionClients:
    """Take the first steps of INIT, before most of a function's code is imported.

    So the table's connection opens while that code loads. A first search learns from the table
    which provider to dial, and would otherwise wait for one connection after the other.
    """
    # At DEBUG botocore logs secrets, and urllib3 logs URLs even in its warnings.
    for library in ("botocore", "urllib3"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
        logging.getLogger(library).propagate = False
    if os.environ.get("AWS_LAMBDA_INITIALIZATION_TYPE") == "snap-start":
        container_provider()  # This puts its code in the snapshot, and fetches nothing.
        return FunctionClients(credentials=None)
    return _connected_clients()


class Restorable(Generic[T]):
    """Holds a value that is built at start, dropped before a snapshot, and built again after it.

    `build` registers whatever must be closed with the `ExitStack` that it is given.
    """

    value: T

    def __init__(
        self, aws: FunctionClients, build: Callable[[FunctionClients, ExitStack], T]
    ) -> None:
        self._build = build
        self._to_close = ExitStack()
        self._open(aws)
        with suppress(ImportError):  # Only Lambda's runtime has this module.
            import snapshot_restore_py

            snapshot_restore_py.register_before_snapshot(self._close)
            snapshot_restore_py.register_after_restore(self._restore)

    def _open(self, aws: FunctionClients) -> None:
        self._to_close.callback(aws.close)
        self.value = self._build(aws, self._to_close)
        aws.wait_until_connected()

    def _close(self) -> None:
        self._to_close.close()
        del self.value

    def _restore(self) -> None:
        self._open(_connected_clients())


def _connected_clients() -> FunctionClients:
    aws = FunctionClients(function_credentials())
    if os.environ.get("WEBSEARCH_LIMITS_TABLE", "").strip():
        aws.connect_ahead("dynamodb")
    return aws
