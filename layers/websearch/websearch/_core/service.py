"""The search itself. `Service._run` is the whole of it, from top to bottom."""

import math
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from websearch._aws import calls
from websearch._base.background import in_background
from websearch._base.deadline import Deadline
from websearch._contract.answer import Answer
from websearch._contract.attempt import Attempt, Response, decisive
from websearch._contract.errors import (
    InternalError,
    InvalidRequest,
    InvalidResponse,
    ProviderAuth,
    ResponseTooLarge,
    SearchError,
    as_search_error,
)
from websearch._contract.request import Preference, TimedRequest
from websearch._core.operations import Operation
from websearch._core.report import Report
from websearch._core.search import Searching
from websearch._core.sources import Source, Sources
from websearch._limits.limiter import Limiter
from websearch._limits.reservation import Reservation
from websearch._net.endpoint import Progress
from websearch._net.fetch import Fetch
from websearch._settings import Settings
from websearch._store import counters, shared, table
from websearch._store.keys import Key, KeyStore
from websearch._store.profiles import PLAIN, Entry, Profile, ProfileStore
from websearch.providers.interface import Provider, bills

if TYPE_CHECKING:
    from websearch._contract.reading import PageText, ReadRequest
    from websearch._contract.tenant_info import Capabilities, MonthlyUsage
    from websearch._core.report import AnyRequest

MIN_FETCH_SECONDS = 1.0  # Providers answer in 0.3 to 1 s.
# A provider that had less than this share of the operator's deadline is not blamed for a timeout.
FAIR_SHARE = 0.8
MIN_KEY_BYTES = 16  # A shorter one could stand in a reply by chance.

T = TypeVar("T")
Keys = dict[str, Key]


def seconds_to_send(deadline_seconds: float) -> float:
    """How soon a search must be sent. Later, it would be billed and then most likely time out."""
    return deadline_seconds - min(MIN_FETCH_SECONDS, deadline_seconds / 2)


@dataclass
class _Job:
    """What all the attempts of one search share."""

    report: Report
    key_stack: str | None
    deadline: Deadline
    send_by: Deadline
    reservation: Reservation | None = None
    keys_read_ahead: dict[Entry, Future[Keys]] = field(default_factory=dict)


class Service:
    """Runs searches and reads.

    Without a table there is no limiter and no store of profiles, and all have the `common_profile`.
    """

    def __init__(
        self,
        settings: Settings,
        sources: Sources,
        keys: KeyStore,
        *,
        limiter: Limiter | None = None,
        profiles: ProfileStore | None = None,
        common_profile: Profile = PLAIN,
    ) -> None:
        self.settings = settings
        self.usual_provider = sources.usual[0].provider
        self._sources = sources
        self._keys = keys
        self._limiter = limiter
        self._profiles = profiles
        self._common_profile = common_profile

    def search(
        self,
        request: TimedRequest,
        report: Report,
        seconds: float,
        preferences: tuple[Preference, ...],
    ) -> Answer:
        """Run one search for the report's tenant, in at most `seconds`."""
        return self._run(Searching(request, self.settings, preferences), request, report, seconds)

    def read(self, request: "ReadRequest", report: Report, seconds: float) -> "PageText":
        """Read one page for the report's tenant, in at most `seconds`."""
        from websearch._core.read import Reading

        try:
            return self._run(Reading(request, self.settings), request, report, seconds)
        except ResponseTooLarge:
            most = self.settings.max_response_bytes
            raise ResponseTooLarge(
                f"The page is over the limit of {most} bytes, so no part of it can be read. "
                "Choose another page, or ask the operator to raise the limit."
            ) from None

    def capabilities(self, tenant: str, seconds: float) -> "Capabilities":
        """What a tenant can do. This reads its profile at most, and counts nothing."""
        from websearch._core.enquiries import capabilities_of

        profile = self._profile(tenant, Deadline.after(min(seconds, self.settings.timeout)))
        providers = []
        for entry in profile.providers or self._sources.usual:
            with suppress(InternalError):  # A provider that is not set up can do nothing.
                providers.append(self._sources.upstream(entry.provider).provider)
        return capabilities_of(profile, providers)

    def usage(self, month: str | None, report: Report, seconds: float) -> "MonthlyUsage":
        """The report's tenant's usage in a month, by default the current one."""
        from websearch._core.enquiries import usage_of

        tenant, limiter = report.tenant, self._limiter
        if not limiter:
            raise InvalidRequest(
                "Searches are not counted here, so there is no usage to show. "
                "The operator can deploy with TenantLimits=true.",
                cause="usage: no table",
            )
        this_month = counters.month_of(time.time())
        deadline = Deadline.after(min(seconds, self.settings.timeout))
        profile = self._profile(tenant, deadline)
        reading = in_background(lambda: usage_of(limiter, tenant, profile, month or this_month))
        usage = calls.wait(reading, deadline.remaining(), table.STORE)
        if usage.month == this_month:
            report.budget_remaining = usage.remaining
        return usage

    def close(self) -> None:
        """Close the idle connections to the providers."""
        self._sources.close()

    def _run(
        self, operation: Operation[T], request: "AnyRequest", report: Report, seconds: float
    ) -> T:
        job = self._start(request, report, seconds)
        profile = self._profile(report.tenant, job.send_by, job)
        entries = _picked(profile.providers or self._sources.usual, request.provider)
        report.provider = entries[0].provider
        sources = self._sources.choose(entries, operation.narrowed(profile), report.attempts.append)

        with self._reservation(job, profile):
            for number, source in enumerate(sources):
                attempt, answer = self._attempt(job, source, sources_left=len(sources) - number)
                report.attempts.append(attempt)
                if not attempt.may_fall_over or not job.send_by.remaining():
                    break
                if operation.is_sequel and attempt.error and attempt.error.retryable:
                    break

        report.decisive = decisive(report.attempts)
        report.provider = report.decisive.charge.provider
        if answer is None:
            raise report.decisive.error or InternalError
        return answer

    def _start(self, request: "AnyRequest", report: Report, seconds: float) -> _Job:
        seconds = min(seconds, self.settings.timeout, request.timeout or math.inf)
        job = _Job(
            report,
            key_stack=getattr(request, "stack", None),  # Only a direct invocation has one.
            deadline=Deadline.after(seconds),
            send_by=Deadline.after(seconds_to_send(seconds)),
        )
        job.deadline.check()
        report.begin("key")
        return job

    def _profile(self, tenant: str, deadline: Deadline, job: _Job | None = None) -> Profile:
        """A tenant's profile. If it has to be read, the key that a job likely needs is read too."""
        if not self._profiles:
            return self._common_profile
        if profile := self._profiles.cached(tenant):
            return profile
        if job:
            likely = (self._profiles.last_providers(tenant) or self._sources.usual)[0]
            self._read_key_ahead(job, likely)
        return calls.wait(self._profiles.start_reading(tenant), deadline.remaining(), table.STORE)

    def _read_key_ahead(self, job: _Job, likely: Entry) -> None:
        with suppress(InternalError):  # It is reported if the list still names that provider.
            provider = self._sources.upstream(likely.provider).provider
            job.keys_read_ahead[likely] = in_background(
                lambda: self._keys_of(job, likely, provider)
            )

    def _keys_of(self, job: _Job, entry: Entry, provider: Provider) -> Keys:
        owner, stack = (
            (shared.OWNER, None) if entry.is_shared else (job.report.tenant, job.key_stack)
        )
        return {name: self._keys.get(owner, stack, name, job.send_by) for name in provider.secrets}

    @contextmanager
    def _reservation(self, job: _Job, profile: Profile) -> Iterator[None]:
        """Make room for one reservation, and release it however the search ends."""
        if not self._limiter:
            yield
            return
        report = job.report
        reservation = job.reservation = Reservation(
            self._limiter, report.tenant, profile.limits, job.deadline, job.send_by
        )
        try:
            yield
        finally:
            if reservation.has_claims:
                report.begin("release")
                report.release_failure = reservation.release(report.attempts)
                report.budget_remaining = reservation.budget_remaining(report.attempts)

    def _attempt(self, job: _Job, source: Source[T], sources_left: int) -> tuple[Attempt, T | None]:
        """Try one source. Only a refusal under the tenant's own limits is raised."""
        entry, upstream, operation, charge = source
        provider, report = upstream.provider, job.report
        keys: Keys = {}
        progress = Progress()
        answer = error = None
        seconds_given = job.deadline.remaining()  # to the provider
        # A connection that hangs is given up in time for the other sources to have their turn.
        connect_by = Deadline.after(job.send_by.remaining() / sources_left)
        try:
            # The connection is opened while the key is read and the search is counted.
            with Fetch(upstream.endpoint, connect_by, job.send_by, progress) as fetch:
                report.begin("key")
                read_ahead = job.keys_read_ahead.get(entry)
                keys = read_ahead.result() if read_ahead else self._keys_of(job, entry, provider)
                prepared = operation.prepare(provider, {name: k.value for name, k in keys.items()})
                if job.reservation:
                    report.begin("limits")
                    job.reservation.hold(charge, fetch.wait_until_connected)
                if not job.send_by.remaining():
                    raise _too_late()
                report.begin("fetch")
                seconds_given = job.deadline.remaining()
                response = fetch.send(prepared(seconds_given), job.deadline)
            report.begin("read")
            _check_no_key_in(response, keys)
            answer = operation.finish(provider, response, report)
        except Exception as caught:
            if job.reservation and job.reservation.is_refused:
                raise
            error = as_search_error(caught)

        if isinstance(error, ProviderAuth):
            for key in keys.values():
                self._keys.refused(key)
        attempt = Attempt(
            charge,
            shared.as_the_operators(error) if error and entry.is_shared else error,
            progress.sent,
            progress.status,
            may_be_billed=_may_be_billed(provider, progress, error),
            stale_key=any(key.stale for key in keys.values()),
        )
        upstream.note(attempt, was_hurried=seconds_given < FAIR_SHARE * self.settings.timeout)
        return attempt, answer


def _picked(entries: Sequence[Entry], provider: str | None) -> Sequence[Entry]:
    """The tenant's list, or the part of it that the request's `provider` picks."""
    if not provider:
        return entries
    if picked := [entry for entry in entries if entry.provider.lower() == provider]:
        return picked
    names = " or ".join(dict.fromkeys(entry.provider for entry in entries))
    raise InvalidRequest.about("provider", f"must be {names} here.", cause="not in the list")


def _check_no_key_in(response: Response, keys: Keys) -> None:
    """Nothing of a failure's body is passed on, but a result that quoted the key would be."""
    values = (key.value.get_secret_value().encode() for key in keys.values())
    if response.status < 300 and any(
        len(v) >= MIN_KEY_BYTES and v in response.body for v in values
    ):
        raise InvalidResponse(
            "The provider's reply quotes the key, so it was withheld. Tell the operator.",
            cause="KeyInReply",
        )


def _may_be_billed(provider: Provider, progress: Progress, error: SearchError | None) -> bool:
    """A request that was sent and got no reply may have succeeded."""
    if not error or progress.status is None:
        return progress.sent
    try:
        return bills(provider, progress.status, error)
    except Exception:  # noqa: BLE001 - a bug in a user's provider must not make a search free
        return True


def _too_late() -> InternalError:
    return InternalError(
        "Too little of the deadline was left, so the search was not sent. "
        "Try again, or allow more time.",
        cause="TooLateToSend",
    )
