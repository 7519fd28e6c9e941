"""Which providers a request goes to, and in what order."""

import time
from collections.abc import Callable, Sequence
from threading import Lock
from typing import Generic, NamedTuple, TypeVar

from websearch._contract.attempt import Attempt, Charge
from websearch._contract.errors import (
    ConnectionFailed,
    DnsFailed,
    InternalError,
    InvalidRequest,
    ProviderError,
    SettingsError,
    Timeout,
)
from websearch._core.operations import Operation
from websearch._net.endpoint import Endpoint
from websearch._settings import Settings
from websearch._store.profiles import Entry
from websearch.providers import Provider, open_provider
from websearch.providers.interface import rehearsal_keys, traits_of

OUTAGES_IN_A_ROW = 3  # After so many, a provider is tried last.
TRIED_LAST_SECONDS = 30

T = TypeVar("T")


class Upstream:
    """A provider, the connections to it, and how it has lately fared on this instance."""

    def __init__(self, provider: Provider, endpoint: Endpoint) -> None:
        self.provider = provider
        self.traits = traits_of(provider)
        self.endpoint = endpoint
        self._outages = 0
        self._last_outage = 0.0

    def is_down(self) -> bool:
        """Whether it is to be tried last."""
        is_recent = time.time() < self._last_outage + TRIED_LAST_SECONDS
        return is_recent and self._outages >= OUTAGES_IN_A_ROW

    def note(self, attempt: Attempt, *, was_hurried: bool) -> None:
        """Learn from an attempt.

        Nothing that one tenant can bring about counts, so that no tenant changes another's order.
        That rules out a refusal, a failure that the provider reports with a 200, and a timeout that
        was hurried by the caller's deadline or by a wait for a turn. It rules out a read that was
        sent, too, since the tenant chose a page that may be slow or broken.
        """
        if not attempt.error:
            self._outages = 0
            return
        if attempt.sent and attempt.charge.operation == "read":
            return
        match attempt.error:
            case ProviderError():
                is_outage = (attempt.status or 0) >= 500
            case Timeout():
                is_outage = not was_hurried
            case error:
                is_outage = isinstance(error, DnsFailed | ConnectionFailed)
        if is_outage:
            self._outages += 1
            self._last_outage = time.time()


class Source(NamedTuple, Generic[T]):
    """An entry of a tenant's list that can honour a request, with the request as it suits it."""

    entry: Entry
    upstream: Upstream
    operation: Operation[T]
    charge: Charge


class Sources:
    """The providers that this process has used. Each is loaded when a list first names it.

    Args:
        settings: The operator's settings.
        usual: The providers of a tenant that has no list.
        open_endpoint: Makes the endpoint for a provider's root URL. It dials nothing.
    """

    def __init__(
        self,
        settings: Settings,
        usual: Sequence[Provider],
        open_endpoint: Callable[[str], Endpoint],
    ) -> None:
        self._settings = settings
        self._open_endpoint = open_endpoint
        self._loading = Lock()
        self._upstreams = {provider.name: self._join(provider) for provider in usual}
        self.usual = tuple(map(Entry, self._upstreams))

    def upstream(self, name: str) -> Upstream:
        """The provider with this name. Raises `InternalError` if the stack cannot use it."""
        with self._loading:
            if name not in self._upstreams:
                try:
                    self._upstreams[name] = self._join(open_provider(name, self._settings))
                except SettingsError:
                    raise InternalError(
                        f"The provider {name} is not set up. Tell the operator.",
                        retryable=False,
                        cause=f"providers: {name} is not set up",
                    ) from None
            return self._upstreams[name]

    def choose(
        self,
        entries: Sequence[Entry],
        operation: Operation[T],
        on_unusable: Callable[[Attempt], object],
    ) -> list[Source[T]]:
        """The entries that can honour a request, in the order in which to try them.

        If none can, this raises the first one's reason. An entry that the stack cannot use at all
        is reported as a failed attempt, since the operator must hear of it.
        """
        if not operation.is_sequel:
            able = self._able(entries, operation, on_unusable)
            return sorted(able, key=lambda s: (s.upstream.is_down(), s.operation.is_second_best))
        # If the entry that gave the start cannot go on, another's sequel would not follow from it.
        able = self._able(entries, operation.from_the_start(), on_unusable)
        kept = able if operation.may_fall_over else able[:1]
        return [self._source(source.entry, operation, has_rivals=False) for source in kept]

    def close(self) -> None:
        """Close the idle connections to every provider."""
        for upstream in list(self._upstreams.values()):
            upstream.endpoint.close()

    def _able(
        self,
        entries: Sequence[Entry],
        operation: Operation[T],
        on_unusable: Callable[[Attempt], object],
    ) -> list[Source[T]]:
        sources = []
        reasons: list[InvalidRequest | InternalError] = []
        for entry in entries:
            try:
                sources.append(self._source(entry, operation, has_rivals=len(entries) > 1))
            except InvalidRequest as refusal:
                reasons.append(refusal)
            except InternalError as fault:
                reasons.append(fault)
                charge = Charge(entry.provider, entry.payer, operation.name, None)
                on_unusable(Attempt(charge, fault))
        if not sources:
            raise reasons[0]
        return sources

    def _source(self, entry: Entry, operation: Operation[T], *, has_rivals: bool) -> Source[T]:
        upstream = self.upstream(entry.provider)
        provider = upstream.provider
        suited = operation.suited_to(provider, upstream.traits)
        if has_rivals:  # A provider may have an option, and yet refuse this value of it.
            suited.prepare(provider, rehearsal_keys(provider))
        price = suited.list_price(provider, upstream.traits)
        price = self._settings.prices.get((provider.name.lower(), operation.name), price)
        charge = Charge(provider.name, entry.payer, operation.name, price)
        return Source(entry, upstream, suited, charge)

    def _join(self, provider: Provider) -> Upstream:
        return Upstream(provider, self._open_endpoint(provider.endpoint))
