"""What all the calls of one process share: the settings, the stores, and the providers."""

import time
from collections.abc import Callable, Sequence
from threading import Lock

from websearch._base.cache import Cache
from websearch._base.deadline import Deadline
from websearch._contract.attempt import Attempt
from websearch._contract.errors import (
    ConnectionFailed,
    DnsFailed,
    ProviderError,
    SearchError,
    SettingsError,
    Timeout,
)
from websearch._limits.limiter import Limiter
from websearch._net.dialer import Dialer
from websearch._net.egress import Policy
from websearch._net.endpoint import Endpoint, Progress
from websearch._net.fetch import Fetch, Signer
from websearch._settings import Settings
from websearch._store.keys import KeyStore
from websearch._store.profiles import Entry, ProfileStore
from websearch.providers import Provider, open_provider
from websearch.providers.adapter import Adapter
from websearch.providers.interface import NeedsConfig

OUTAGES_IN_A_ROW = 3  # After so many, a provider is tried last.
TRIED_LAST_SECONDS = 30
CONFIG_SECONDS = 600  # how long a provider's account of its own set-up is kept


class Upstream:
    """A provider, the connections to it, and what this instance has lately learnt of it."""

    def __init__(self, provider: Provider, settings: Settings, dialer: type[Dialer]) -> None:
        url, policy = provider.endpoint, Policy(settings.allowed_networks, settings.denied_domains)
        self.endpoint = Endpoint(url, dialer(url, policy), settings.max_response_bytes)
        self.adapter = Adapter(provider)
        self._configured = Cache[Adapter](CONFIG_SECONDS)
        self._outages = 0
        self._last_outage = 0.0

    def configured(self, need: NeedsConfig, deadline: Deadline) -> Adapter:
        """The provider once it knows how it is set up. That takes a request, which is free."""
        if adapter := self._configured.get(need.outbound.path):
            return adapter
        try:
            with Fetch(self.endpoint, deadline, deadline, Progress()) as fetch:
                response = fetch.send(need.outbound, deadline)
            if response.status != 200:
                raise ProviderError(retryable=response.status >= 500)
            adapter = Adapter(need.configured(response.body))
        except SearchError as error:
            # An outage passes with no change of set-up.
            need.otherwise.retryable |= error.retryable
            raise need.otherwise from None
        self._configured.put(need.outbound.path, adapter)
        return adapter

    def is_down(self) -> bool:
        """Whether it is to be tried last."""
        is_recent = time.time() < self._last_outage + TRIED_LAST_SECONDS
        return is_recent and self._outages >= OUTAGES_IN_A_ROW

    def note(self, attempt: Attempt) -> None:
        """Learn from an attempt.

        Nothing that one tenant can bring about counts, so that no tenant changes another's order.
        That rules out a refusal, a failure that the provider reports with a 200, and a timeout for
        which it is not to blame. It rules out a read that was sent, too, since the tenant chose a
        page that may be slow or broken.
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
                is_outage = attempt.error.blame == "provider"
            case error:
                is_outage = isinstance(error, DnsFailed | ConnectionFailed)
        if is_outage:
            self._outages += 1
            self._last_outage = time.time()


class Service:
    """The parts that a call works with. Threads may share it.

    Args:
        settings: The operator's settings.
        usual: The providers of a tenant that has no list. Others are loaded when a list names them.
        keys: The store of keys.
        dialer: What opens the connections to providers.
        signer: Gives a signer for an AWS service, by a deadline. Without it, none can be called.
        is_personal: Whether the caller owns the keys and the AWS credentials, and so may read too.
        limiter: What counts searches. Without a table there is none.
        profiles: The store of profiles. Without it, nothing is set for any tenant.
    """

    def __init__(
        self,
        settings: Settings,
        usual: Sequence[Provider],
        keys: KeyStore,
        *,
        dialer: type[Dialer] = Dialer,
        signer: Callable[[str, Deadline], Signer] | None = None,
        is_personal: bool = False,
        limiter: Limiter | None = None,
        profiles: ProfileStore | None = None,
    ) -> None:
        self.settings = settings
        self.keys = keys
        self.signer = signer
        self.is_personal = is_personal
        self.limiter = limiter
        self.profiles = profiles
        self._dialer = dialer
        self._loading = Lock()
        self.cleaning_a_page = Lock()
        self.upstreams = {provider.name: Upstream(provider, settings, dialer) for provider in usual}
        self.usual = tuple(map(Entry, self.upstreams))

    def provider(self, name: str) -> Adapter | None:
        """The provider with this name, which is then among `upstreams`, unless it is not set up."""
        with self._loading:
            if name not in self.upstreams:
                try:
                    provider = open_provider(name, self.settings)
                    self.upstreams[name] = Upstream(provider, self.settings, self._dialer)
                except SettingsError:
                    return None
            return self.upstreams[name].adapter

    def close(self) -> None:
        """Close the idle connections to every provider."""
        for upstream in list(self.upstreams.values()):
            upstream.endpoint.close()
