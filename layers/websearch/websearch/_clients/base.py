"""What every client shares: checking a request, `asearch`, and the JSON on the wire."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextvars import copy_context
from typing import Self, TypedDict, Unpack

from pydantic_core import from_json

from websearch._background import in_background
from websearch._contract.answer import Answer, Failure
from websearch._contract.errors import Timeout
from websearch._contract.names import tenant_name
from websearch._contract.request import DirectRequest, Kind, SafeSearch, parse

LONGEST_DEADLINE = 25  # the most that the template lets an operator allow
COLD_START_SECONDS = 4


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
        import asyncio  # Only a caller that has loaded this already gets here.

        seconds = self._longest_wait(_checked(query, tenant, options))

        def search() -> Answer:
            try:
                return self.search(query, tenant=tenant, **options)
            except StopIteration as error:  # asyncio cannot pass this on, and would wait for ever.
                raise RuntimeError("The search raised StopIteration.") from error

        # asyncio.to_thread would queue searches behind its few threads.
        context = copy_context()  # A token's function may read the caller's context variables.
        searching = asyncio.wrap_future(in_background(lambda: context.run(search)))
        try:
            async with asyncio.timeout(seconds) as limit:
                return await searching
        except TimeoutError:
            if limit.expired():
                raise Timeout from None
            raise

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

    def _longest_wait(self, request: DirectRequest) -> float | None:
        """When `asearch` gives up. It is `None` where `_send` always keeps to its own deadline."""
        return None


def _checked(query: str, tenant: str | None, options: Options) -> DirectRequest:
    if tenant is not None:
        tenant_name(tenant)
    return parse({"query": query, "tenant": tenant, **options}, DirectRequest)


def seconds_to_wait(request: DirectRequest) -> float:
    """How long a remote search can take. Only the function knows the operator's own deadline."""
    return min(request.timeout or LONGEST_DEADLINE, LONGEST_DEADLINE) + COLD_START_SECONDS


def encode(request: DirectRequest, *, without: Sequence[str] = ()) -> bytes:
    """The fields that the caller gave, as JSON.

    `raise_errors` and `into` are never sent, so that `decode` sees only one shape of reply.
    """
    exclude = {"raise_errors", "into", *without}
    return request.model_dump_json(exclude_unset=True, exclude=exclude).encode()


def decode(body: bytes) -> Answer | None:
    """Return the service's answer, or raise its failure. Anything else gives `None`."""
    try:
        reply = from_json(body)
        if reply["ok"]:
            return Answer.model_validate(reply)
        failure = Failure.model_validate(reply)
    except (ValueError, LookupError, TypeError):
        return None
    raise failure.exception()
