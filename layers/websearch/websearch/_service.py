"""The search itself. `Service.search` is the whole of it, from top to bottom."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from websearch._aws import calls
from websearch._background import finished
from websearch._contract.answer import Answer
from websearch._contract.errors import (
    InternalError,
    InvalidRequest,
    ProviderAuth,
)
from websearch._contract.request import MAX_DOMAINS, DirectRequest, Request, TimedRequest
from websearch._contract.response import Response
from websearch._contract.restrictions import UNRESTRICTED, Restrictions
from websearch._deadline import Deadline
from websearch._net.endpoint import Endpoint
from websearch._net.fetch import Fetch
from websearch._report import Report
from websearch._results.normalize import normalize
from websearch._settings import Settings
from websearch._tenants import table
from websearch._tenants.keys import Key, KeyStore
from websearch._tenants.limiter import Limiter
from websearch._tenants.profiles import RestrictionStore
from websearch.providers import Page, Provider
from websearch.providers.interface import check_supported, traits_of

MIN_FETCH_SECONDS = 1.0  # Brave answers in 0.3 to 1 s.


def seconds_to_send(deadline_seconds: float) -> float:
    """How soon a search must be sent. Later, it would be billed and then most likely time out."""
    return deadline_seconds - min(MIN_FETCH_SECONDS, deadline_seconds / 2)


class Service:
    """Runs searches. Without a table there is neither a limiter nor a store of restrictions."""

    def __init__(
        self,
        settings: Settings,
        provider: Provider,
        keys: KeyStore,
        open_endpoint: Callable[[str], Endpoint],
        *,
        limiter: Limiter | None = None,
        restrictions: RestrictionStore | None = None,
    ) -> None:
        self.settings = settings
        self.default_provider = provider.name
        self._provider = provider
        self._traits = traits_of(provider)
        self._keys = keys
        self._limiter = limiter
        self._restrictions = restrictions
        self._endpoint = open_endpoint(provider.endpoint)

    def close(self) -> None:
        """Close the idle connections to the provider."""
        self._endpoint.close()

    def search(self, request: TimedRequest, report: Report, seconds: float) -> Answer:
        """Run one search for the report's tenant, in at most `seconds`."""
        provider, settings, tenant = self._provider, self.settings, report.tenant
        check_supported(provider.name, self._traits, request)

        seconds = min(seconds, settings.timeout, request.timeout or math.inf)
        deadline = Deadline.after(seconds)
        send_by = Deadline.after(seconds_to_send(seconds))
        deadline.check()

        # The connection, the restrictions and the key are all fetched at the same time.
        report.begin("key")
        with Fetch(self._endpoint, send_by, report.progress) as fetch:
            store = self._restrictions
            reading = store.start_reading(tenant) if store else finished(UNRESTRICTED)
            stack = request.stack if isinstance(request, DirectRequest) else None
            keys = {name: self._keys.get(tenant, stack, name, send_by) for name in provider.secrets}
            report.stale_key = any(key.stale for key in keys.values())
            restrictions = calls.wait(reading, send_by.remaining(), table.STORE)
            request = self._narrowed(request, restrictions)

            steered = _with_few_exclusions(request)
            outbound = provider.build(steered, {name: key.value for name, key in keys.items()})

            with self._reservation(tenant, fetch, deadline, send_by, report):
                if not send_by.remaining():
                    raise InternalError(
                        "Too little of the deadline was left, so the search was not sent. "
                        "Try again, or allow more time.",
                        cause="TooLateToSend",
                    )
                report.begin("fetch")
                response = fetch.send(outbound, deadline)

                report.begin("read")
                page = self._read(steered, response, keys)
                hits = list(page.hits)
                report.hits = len(hits)
                return normalize(
                    request,
                    page._replace(hits=hits),
                    provider.name,
                    settings.denied_domains,
                    suspicious=settings.suspicious,
                    on_broken_rule=report.broken_rules.append,
                )

    def _narrowed(self, request: TimedRequest, restrictions: Restrictions) -> TimedRequest:
        """A provider that knows no safesearch would silently drop the tenant's floor."""
        narrowed = restrictions.narrow(request)
        if narrowed.safesearch != request.safesearch and not self._traits.safesearch_levels:
            raise InvalidRequest(
                "safesearch is restricted for this tenant, but the provider cannot apply it. "
                "Tell the operator.",
                cause="restrictions: safesearch",
            )
        return narrowed

    @contextmanager
    def _reservation(
        self, tenant: str, fetch: Fetch, deadline: Deadline, send_by: Deadline, report: Report
    ) -> Iterator[None]:
        """Hold a reservation under the tenant's limits, and release it however the search ends."""
        if not self._limiter:
            yield
            return
        report.begin("limits")
        reservation = self._limiter.reserve(tenant, deadline, send_by, fetch.wait_until_connected)
        try:
            yield
        finally:
            report.begin("release")
            report.release_failure = self._limiter.release(
                reservation,
                sent=report.progress.sent,
                status=report.progress.status,
                deadline=deadline,
            )

    def _read(self, request: Request, response: Response, keys: dict[str, Key]) -> Page:
        try:
            if not 200 <= response.status < 300:
                raise self._provider.classify(request, response)
            return self._provider.read(request, response.body)
        except ProviderAuth:
            for key in keys.values():
                self._keys.refused(key)
            raise


def _with_few_exclusions(request: Request) -> Request:
    """A tenant may deny 1,000 domains. A provider hears of a few, and `normalize` enforces all."""
    if len(request.exclude_domains) <= MAX_DOMAINS:
        return request
    return request.model_copy(update={"exclude_domains": request.exclude_domains[:MAX_DOMAINS]})
