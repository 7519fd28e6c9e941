"""What every client shares: checking a request, the async methods, and the JSON on the wire."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextvars import copy_context
from typing import Self, TypedDict, TypeVar, Unpack

from pydantic import BaseModel
from pydantic_core import from_json, to_json

from websearch._base.background import in_background
from websearch._contract.answer import Answer, Failure
from websearch._contract.errors import InvalidRequest, Timeout
from websearch._contract.names import optional_tenant_name
from websearch._contract.reading import DirectReadRequest, PageText, parse_read
from websearch._contract.request import DirectRequest, Kind, SafeSearch, parse
from websearch._contract.tenant_info import Capabilities, MonthlyUsage, asked_month

LONGEST_DEADLINE = 25  # the most that the template lets an operator allow
COLD_START_SECONDS = 4
LOOKUP_SECONDS = 2  # for capabilities, which take one read of the table at most

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)


class Options(TypedDict, total=False):
    """The options of a search. The manual's page on requests gives each one's rule."""

    kind: Kind
    count: int
    country: str | None
    language: str | None
    freshness: str
    safesearch: SafeSearch
    include_domains: Sequence[str]
    exclude_domains: Sequence[str]
    page: int
    extra_snippets: bool
    with_news: bool
    max_bytes: int
    timeout: float | None
    provider: str | None
    stack: str | None


class ReadOptions(TypedDict, total=False):
    """The options of a read. The manual's page on requests gives each one's rule."""

    start: int
    max_bytes: int
    timeout: float | None
    provider: str | None
    stack: str | None


class BaseClient(ABC):
    """The type of every client. Make a client once and keep it: threads and tasks may share it.

    No client ever repeats a search, because each one is billed.
    """

    def search(
        self, /, query: str, *, tenant: str | None = None, **options: Unpack[Options]
    ) -> Answer:
        """Run one search. Every failure is raised as a `SearchError`.

        Leave `tenant` out where the client's credential or key decides it.
        """
        return self._send(_checked(query, tenant, options))

    async def asearch(
        self, /, query: str, *, tenant: str | None = None, **options: Unpack[Options]
    ) -> Answer:
        """Run one search without blocking the event loop. Any number can run at once."""
        seconds = self._longest_wait(_checked(query, tenant, options).timeout)
        return await _in_a_thread(lambda: self.search(query, tenant=tenant, **options), seconds)

    def read(
        self, /, url: str, *, tenant: str | None = None, **options: Unpack[ReadOptions]
    ) -> PageText:
        """Read one page, which counts as one search. Every failure is raised as a `SearchError`.

        A long page comes in pieces. For the next one, pass this one's `next_start` as `start`, and
        its `provider`.
        """
        return self._read(_checked_read(url, tenant, options))

    async def aread(
        self, /, url: str, *, tenant: str | None = None, **options: Unpack[ReadOptions]
    ) -> PageText:
        """Like `read`, without blocking the event loop."""
        seconds = self._longest_wait(_checked_read(url, tenant, options).timeout)
        return await _in_a_thread(lambda: self.read(url, tenant=tenant, **options), seconds)

    def capabilities(self, *, tenant: str | None = None) -> Capabilities:
        """What the tenant's restrictions allow and its providers can do.

        Asking is not a search, and counts toward no limit. `tenant` is as for `search`.
        """
        return self._capabilities(optional_tenant_name(tenant))

    def usage(self, month: str | None = None, *, tenant: str | None = None) -> MonthlyUsage:
        """The tenant's searches in a month such as `"2026-12"`, by default the current one (UTC).

        Asking is not a search, and counts toward no limit. `tenant` is as for `search`.
        """
        return self._usage(optional_tenant_name(tenant), asked_month({"month": month}))

    async def ausage(self, month: str | None = None, *, tenant: str | None = None) -> MonthlyUsage:
        """Like `usage`, without blocking the event loop."""
        seconds = self._longest_wait(None)
        return await _in_a_thread(lambda: self.usage(month, tenant=tenant), seconds)

    def close(self) -> None:  # noqa: B027 - a client need not have anything to close
        """Close the client's idle connections."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _send(self, request: DirectRequest) -> Answer:
        """Get the answer to a request that has been checked, or raise a `SearchError`."""

    def _read(self, request: DirectReadRequest) -> PageText:
        """Get the page for a request that has been checked, or raise a `SearchError`."""
        raise InvalidRequest(f"{type(self).__name__} cannot read pages.")

    def _capabilities(self, tenant: str | None) -> Capabilities:
        """Learn what a tenant can do, or raise a `SearchError`."""
        raise InvalidRequest(f"{type(self).__name__} cannot say what a tenant can do.")

    def _usage(self, tenant: str | None, month: str | None) -> MonthlyUsage:
        """Get the usage, for arguments that have been checked. Only a deployment counts any."""
        raise InvalidRequest(
            f"{type(self).__name__} counts no searches, so there is no usage to show."
        )

    def _longest_wait(self, timeout: float | None) -> float | None:
        """When an async method gives up. It is `None` where a call keeps to its own deadline."""
        return None


async def _in_a_thread(work: Callable[[], T], seconds: float | None) -> T:
    """Await blocking work. `asyncio.to_thread` would queue calls behind its few threads."""
    import asyncio  # Only a caller that has loaded this already gets here.

    def run() -> T:
        try:
            return work()
        except StopIteration as error:  # asyncio cannot pass this on, and would wait for ever.
            raise RuntimeError("The call raised StopIteration.") from error

    context = copy_context()  # A token's function may read the caller's context variables.
    running = asyncio.wrap_future(in_background(lambda: context.run(run)))
    try:
        async with asyncio.timeout(seconds) as limit:
            return await running
    except TimeoutError:
        if limit.expired():
            raise Timeout from None
        raise


def _checked(query: str, tenant: str | None, options: Options) -> DirectRequest:
    return parse({"query": query, "tenant": optional_tenant_name(tenant), **options}, DirectRequest)


def _checked_read(url: str, tenant: str | None, options: ReadOptions) -> DirectReadRequest:
    return parse_read(
        {"url": url, "tenant": optional_tenant_name(tenant), **options}, DirectReadRequest
    )


def seconds_to_wait(timeout: float | None) -> float:
    """How long a remote call can take. Only the function knows the operator's own deadline."""
    return min(timeout or LONGEST_DEADLINE, LONGEST_DEADLINE) + COLD_START_SECONDS


def encode(request: BaseModel, *, without: Sequence[str] = (), **more: str) -> bytes:
    """The fields that the caller gave, and any `more`, as JSON.

    `raise_errors` and `into` are never sent, so that `decode` sees only one shape of reply.
    """
    exclude = {"raise_errors", "into", *without}
    return to_json(more | request.model_dump(exclude_unset=True, exclude=exclude))


def decode(body: bytes, model: type[M]) -> M | None:
    """Return the service's answer, or raise its failure. Anything else gives `None`."""
    try:
        reply = from_json(body)
        if "error" not in reply:
            return model.model_validate(reply)
        failure = Failure.model_validate(reply)
    except (ValueError, TypeError):
        return None
    raise failure.exception()
