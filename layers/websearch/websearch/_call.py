"""One caller's use of the service, from the edge that parses its request to its log line."""

import math
import traceback
from collections.abc import Callable
from pathlib import PurePath
from typing import TypeVar

from websearch._contract.answer import Answer
from websearch._contract.errors import Disabled, InternalError, SearchError, bounded_wait
from websearch._contract.request import TimedRequest
from websearch._report import Operation, Report
from websearch._service import Service

T = TypeVar("T")


class Call:
    """What an edge may ask of the service. All that happens is noted in `report`.

    An edge says what it expects, admits the tenant, parses the request and asks for the answer.
    Whatever fails on the way goes through `failed` before the caller sees it.

    Args:
        service: The service, which many calls share.
        request_id: The id that finds the call's log line.
        seconds: The most that the call may take, if that is less than the operator's deadline.
    """

    def __init__(
        self, service: Service, request_id: str | None = None, seconds: float = math.inf
    ) -> None:
        self._service = service
        self._seconds = seconds
        self.settings = service.settings
        self.report = Report(service.default_provider, request_id)
        self.report.begin("parse")

    def expect(self, operation: Operation | None) -> None:
        """Say what the caller wants, so that a refusal is logged as that operation's."""
        self.report.operation = operation

    def admit(self, tenant: str) -> None:
        """Say which tenant the caller is entitled to be."""
        self.report.tenant = tenant
        self._check_enabled()

    def run(self, operation: Operation, work: Callable[[], T]) -> T:
        """Expect an operation, do its work, and raise whatever fails as the caller's error."""
        self.expect(operation)
        try:
            self._check_enabled()
            return work()
        except Exception as caught:  # noqa: BLE001 - a bug must be answered and logged too
            error = self.failed(caught)
        raise error  # Within the except block, Python would chain what was caught to it.

    def search(self, request: TimedRequest) -> Answer:
        """Run the admitted tenant's search."""
        self.report.request = request
        self.report.answer = self._service.search(request, self.report, self._seconds)
        return self.report.answer

    def failed(self, caught: Exception) -> SearchError:
        """The error that the caller gets. It says which call failed, and holds no other values."""
        report = self.report
        error = caught if isinstance(caught, SearchError) else InternalError(cause=_where(caught))
        error.status = report.progress.status
        error.request_id = report.request_id
        error.query = report.request.query if report.request else None
        error.provider = report.provider
        # A user's provider may have set these to anything.
        error.retry_after = bounded_wait(error.retry_after)
        if not isinstance(error.cause, str | None):
            error.cause = type(error.cause).__name__
        # The frames and the errors that led to this one can hold the key and the provider's reply.
        error.__context__ = error.__cause__ = None
        report.error = error.with_traceback(None)
        return report.error

    def _check_enabled(self) -> None:
        if self.report.operation and self.report.tenant and not self.settings.enabled:
            raise Disabled


def _where(bug: Exception) -> str:
    """A bug's type and frames. Its text is left out, because that could hold a key or a query."""
    frames = (
        f"{PurePath(frame.f_code.co_filename).name}:{line} {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(bug.__traceback__)
    )
    return f"{type(bug).__name__} at {' > '.join(frames)}"
