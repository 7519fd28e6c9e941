"""What every client shares: checking a request, the async methods, and the JSON on the wire."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from contextvars import copy_context
from typing import Any, Self, TypedDict, TypeVar, Unpack

from pydantic_core import from_json

from websearch._base.background import in_background
from websearch._contract.answer import Answer, Failure
from websearch._contract.errors import InvalidRequest, Timeout
from websearch._contract.names import USER_RULE, optional_tenant_name
from websearch._contract.operations import CAPABILITIES, READ, SEARCH, USAGE, A, Operation
from websearch._contract.reading import PageText
from websearch._contract.request import Direct, F, Kind, SafeSearch, parse
from websearch._contract.tenant_info import Capabilities, MonthlyUsage
from websearch._contract.values import is_blank

LONGEST_DEADLINE = 25  # the most that the template lets an operator allow
COLD_START_SECONDS = 4
LOOKUP_SECONDS = 2  # A tool waits for its capabilities before it can be offered to a model.

T = TypeVar("T")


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
    user: str | None


class ReadOptions(TypedDict, total=False):
    """The options of a read. The manual's page on requests gives each one's rule."""

    start: int
    max_bytes: int
    timeout: float | None
    provider: str | None
    stack: str | None
    user: str | None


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
        return self._ask(SEARCH, _checked(SEARCH, tenant, query=query, **options))

    async def asearch(
        self, /, query: str, *, tenant: str | None = None, **options: Unpack[Options]
    ) -> Answer:
        """Run one search without blocking the event loop. Any number can run at once."""
        seconds = self._longest_wait(_checked(SEARCH, tenant, query=query, **options))
        return await in_a_thread(
            lambda: self.search(query, tenant=tenant, **options), seconds, bills=True
        )

    def read(
        self, /, url: str, *, tenant: str | None = None, **options: Unpack[ReadOptions]
    ) -> PageText:
        """Read one page, which counts as one search. Every failure is raised as a `SearchError`.

        A long page comes in pieces. For the next one, pass this one's `next_start` as `start`, and
        its `provider`.
        """
        return self._ask(READ, _checked(READ, tenant, url=url, **options))

    async def aread(
        self, /, url: str, *, tenant: str | None = None, **options: Unpack[ReadOptions]
    ) -> PageText:
        """Like `read`, without blocking the event loop."""
        seconds = self._longest_wait(_checked(READ, tenant, url=url, **options))
        return await in_a_thread(
            lambda: self.read(url, tenant=tenant, **options), seconds, bills=True
        )

    def capabilities(self, *, tenant: str | None = None, stack: str | None = None) -> Capabilities:
        """What the tenant can do, given its restrictions, its providers and its keys.

        Asking is not a search, and counts toward no limit. The arguments are as for `search`.
        """
        return self._ask(CAPABILITIES, _checked(CAPABILITIES, tenant, stack=stack))

    def usage(
        self, month: str | None = None, *, tenant: str | None = None, user: str | None = None
    ) -> MonthlyUsage:
        """The tenant's searches in a month such as `"2026-12"`, by default the current one (UTC).

        Asking is not a search, and counts toward no limit. `tenant` is as for `search`. With
        `user`, the figures are that user's.
        """
        return self._ask(USAGE, _checked(USAGE, tenant, month=month, user=user))

    async def ausage(
        self, month: str | None = None, *, tenant: str | None = None, user: str | None = None
    ) -> MonthlyUsage:
        """Like `usage`, without blocking the event loop."""
        seconds = self._longest_wait(_checked(USAGE, tenant, month=month, user=user))
        return await in_a_thread(lambda: self.usage(month, tenant=tenant, user=user), seconds)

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
    def _ask(self, operation: Operation[A], request: Direct) -> A:
        """Get the answer to an operation's `direct_request`, or raise a `SearchError`."""

    def _for_one_caller(self, tenant: str | None) -> tuple[Self, Hashable]:
        """A client that acts only for whoever is calling now, and what tells them from others."""
        return self, tenant

    def _longest_wait(self, request: Direct) -> float | None:
        """When an async method gives up. It is `None` where a call keeps to its own deadline."""
        return None


async def in_a_thread(work: Callable[[], T], seconds: float | None, *, bills: bool = False) -> T:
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
            timeout = Timeout()
            timeout.billed = bills  # The thread goes on, and its search may be sent yet.
            raise timeout from None
        raise


def _checked(operation: Operation[Any], tenant: str | None, /, **fields: object) -> Direct:
    return parse_arguments(operation.direct_request, tenant=optional_tenant_name(tenant), **fields)


def parse_arguments(model: type[F], /, **fields: object) -> F:
    """Check a program's arguments. An empty `user`, as from an unset variable, is not "no user"."""
    if fields.get("user") is not None and is_blank(fields["user"]):
        raise InvalidRequest.about("user", f"must be {USER_RULE}.", cause="blank")
    return parse(fields, model)


def seconds_to_wait(request: Direct) -> float:
    """How long a remote call can take. Only the function knows the operator's own deadline."""
    timeout = getattr(request, "timeout", None) or LONGEST_DEADLINE
    if type(request) is CAPABILITIES.direct_request:
        timeout = LOOKUP_SECONDS
    return min(timeout, LONGEST_DEADLINE) + COLD_START_SECONDS


def given_fields(request: Direct, *, without: Sequence[str] = ()) -> dict[str, Any]:
    """The fields that the caller gave.

    `raise_errors` and `into` are never sent, so that `decode` sees only one shape of reply.
    """
    return request.model_dump(exclude_unset=True, exclude={"raise_errors", "into", *without})


def decode(body: bytes, model: type[A]) -> A | None:
    """Return the service's answer, or raise its failure. Anything else gives `None`."""
    try:
        reply = from_json(body)
        if "error" not in reply:
            return model.model_validate(reply)
        failure = Failure.model_validate(reply)
    except (ValueError, TypeError):
        return None
    raise failure.exception()
