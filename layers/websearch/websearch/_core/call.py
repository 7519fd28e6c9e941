"""One caller's use of the service, from the edge that parses its request to its log line."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from websearch._contract.errors import Disabled, NoTenant, SearchError, as_search_error
from websearch._contract.operations import A, Operation
from websearch._contract.reading import ReadRequest
from websearch._contract.request import Direct, Fields, Preference, TimedRequest
from websearch._core.job import Job
from websearch._core.operations import WORK
from websearch._core.report import Report
from websearch._core.service import Service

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
        self.report = Report(service.usual[0].provider, request_id)
        self.report.begin("parse")

    def expect(self, operation: Operation[Any] | None) -> None:
        """Say what the caller wants, so that a refusal is logged as that operation's."""
        self.report.operation = operation.name if operation and operation.is_counted else None

    def admit(self, tenant: str, user: str | None = None) -> None:
        """Say which tenant the caller is entitled to be, and which user if its credential says."""
        self.report.tenant, self.report.user = tenant, user
        self._check_enabled()

    def part(self, operation: Operation[Any], seconds: float) -> "Call":
        """A further call by the same caller, for one part of this one's work."""
        part = Call(self._service, self.report.request_id, seconds)
        part.expect(operation)
        part.admit(self.report.tenant, self.report.user)
        part.report.token_id = self.report.token_id
        return part

    def seconds_for(self, request: Fields) -> float:
        """The most time that a request may take."""
        asked = getattr(request, "timeout", None) or math.inf
        return min(self._seconds, self.settings.timeout, asked)

    def run(self, operation: Operation[Any] | None, work: Callable[[], T]) -> T:
        """Expect an operation, do its work, and raise whatever fails as the caller's error."""
        self.expect(operation)
        try:
            self._check_enabled()
            return work()
        except Exception as caught:  # noqa: BLE001 - a bug must be answered and logged too
            error = self.failed(caught)
        raise error  # Within the except block, Python would chain what was caught to it.

    def ask(
        self, operation: Operation[A], request: Fields, preferences: Sequence[Preference] = ()
    ) -> A:
        """Do an operation for the admitted tenant.

        The fields of a search that are named in `preferences`, the most wanted first, are honoured
        where they can be.
        """
        if named := getattr(request, "user", None):
            if self.report.user not in (None, named):
                raise NoTenant(
                    "user must be left out, or be the one that the credential names.",
                    field="user",
                    cause="user: differs from the credential's",
                )
            self.report.user = named
            request = request.model_copy(update={"user": None})  # No provider is told the name.
        if isinstance(request, TimedRequest | ReadRequest):
            self.report.request = request
        key_stack = request.stack if isinstance(request, Direct) else None
        job = Job(self._service, self.report, self.seconds_for(request), key_stack, preferences)
        job.deadline.remaining_or_raise()
        self.report.begin("key")
        answer: A = WORK[operation](job, request)
        return answer

    def failed(self, caught: Exception) -> SearchError:
        """The error that the caller gets. It says which call failed, and holds no other values."""
        report = self.report
        error = as_search_error(caught)
        error.status = report.decisive.status if report.decisive else None
        error.billed = report.is_billed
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
