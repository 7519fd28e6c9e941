"""One caller's use of the service, from the edge that parses its request to its log line."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from websearch._contract.answer import Answer
from websearch._contract.attempt import OperationName
from websearch._contract.errors import Disabled, SearchError, as_search_error
from websearch._contract.request import Preference, TimedRequest
from websearch._core.report import Report
from websearch._core.service import Service

if TYPE_CHECKING:
    from websearch._contract.reading import PageText, ReadRequest
    from websearch._contract.tenant_info import Capabilities, MonthlyUsage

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
        self.report = Report(service.usual_provider, request_id)
        self.report.begin("parse")

    def expect(self, operation: OperationName | None) -> None:
        """Say what the caller wants, so that a refusal is logged as that operation's."""
        self.report.operation = operation

    def admit(self, tenant: str) -> None:
        """Say which tenant the caller is entitled to be."""
        self.report.tenant = tenant
        self._check_enabled()

    def run(self, operation: OperationName | None, work: Callable[[], T]) -> T:
        """Expect an operation, do its work, and raise whatever fails as the caller's error."""
        self.expect(operation)
        try:
            self._check_enabled()
            return work()
        except Exception as caught:  # noqa: BLE001 - a bug must be answered and logged too
            error = self.failed(caught)
        raise error  # Within the except block, Python would chain what was caught to it.

    def search(self, request: TimedRequest, preferences: tuple[Preference, ...] = ()) -> Answer:
        """Run the admitted tenant's search.

        The fields named in `preferences`, the most wanted first, are honoured where they can be.
        """
        self.report.request = request
        answer = self._service.search(request, self.report, self._seconds, preferences)
        self.report.answer = answer
        return answer

    def read(self, request: "ReadRequest") -> "PageText":
        """Read a page for the admitted tenant. It counts as one search."""
        self.report.request = request
        self.report.answer = page = self._service.read(request, self.report, self._seconds)
        return page

    def capabilities(self) -> "Capabilities":
        """What the admitted tenant can do. It is not a search, and counts toward no limit."""
        return self._service.capabilities(self.report.tenant, self._seconds)

    def usage(self, month: str | None) -> "MonthlyUsage":
        """The admitted tenant's usage in a month, by default the current one."""
        return self._service.usage(month, self.report, self._seconds)

    def failed(self, caught: Exception) -> SearchError:
        """The error that the caller gets. It says which call failed, and holds no other values."""
        report = self.report
        error = as_search_error(caught)
        error.status = report.decisive.status if report.decisive else None
        error.billed = any(attempt.may_be_billed for attempt in report.attempts)
        error.request_id = report.request_id
        error.query = report.request.query if isinstance(report.request, TimedRequest) else None
        error.provider = report.provider
        # The frames and the errors that led to this one can hold the key and the provider's reply.
        error.__context__ = error.__cause__ = None
        report.error = error.with_traceback(None)
        return report.error

    def _check_enabled(self) -> None:
        if self.report.operation and self.report.tenant and not self.settings.enabled:
            raise Disabled(cause="settings: switched off for everyone")
