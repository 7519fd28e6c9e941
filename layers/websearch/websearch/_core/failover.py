"""Tries a lineup's entries in turn until one answers or may have billed, and counts that once."""

from collections.abc import Callable, Iterable, Mapping
from typing import Generic, NamedTuple, TypeVar

from pydantic import SecretStr

from websearch._base.deadline import Deadline
from websearch._contract.answer import Answer
from websearch._contract.attempt import Attempt, Charge, OperationName, Response, decisive
from websearch._contract.errors import (
    InternalError,
    InvalidResponse,
    ProviderAuth,
    SearchError,
    as_search_error,
)
from websearch._contract.reading import PageText
from websearch._core import blame
from websearch._core.job import Job, Keys
from websearch._core.lineup import Place, R, refusal
from websearch._core.service import Upstream
from websearch._limits.reservation import Reservation
from websearch._net.endpoint import Progress
from websearch._net.fetch import Fetch, Signer
from websearch._store.profiles import Profile
from websearch.providers.adapter import Adapter
from websearch.providers.interface import NeedsConfig, Outbound

MIN_KEY_BYTES = 16  # A shorter one could stand in a reply by chance.

T = TypeVar("T")
A = TypeVar("A", bound=Answer | PageText)


class Steps(NamedTuple, Generic[R, A]):
    """What one operation does around a fetch.

    Attributes:
        name: What the log and the bill call it.
        build: Makes what to send from the request, the keys and the seconds left for the reply.
        finish: Turns the provider's reply into our answer, or raises its failure.
    """

    name: OperationName
    build: Callable[[Adapter, R, Mapping[str, SecretStr], float], Outbound]
    finish: Callable[[Adapter, R, Response], A]


def fail_over(job: Job, profile: Profile, places: Iterable[Place[R]], steps: Steps[R, A]) -> A:
    """The first answer that one of a lineup's places gives, or the failure that matters most."""
    report, limiter = job.report, job.service.limiter
    reservation = answer = None
    if limiter:
        reservation = Reservation(
            limiter, report.tenant, profile, job.deadline, job.send_by, report.user
        )
    passed_over = []
    try:
        for place in places:
            if place.reason:
                passed_over.append(place)
                _report_if_the_operators(job, place, place.reason, steps.name)
                continue
            attempt, answer = _attempt(job, place, steps, reservation)
            report.attempts.append(attempt)
            if not attempt.may_fail_over or not job.send_by.remaining():
                break
    finally:
        if reservation and reservation.has_claims:
            report.begin("release")
            report.release_failure = reservation.release(report.attempts)
            report.budget_rests = reservation.budget_rests(report.attempts)

    if not report.attempts:
        entry, _, reason, _ = refusal(passed_over)
        report.provider = entry.provider
        raise reason or InternalError
    report.decisive = decisive(report.attempts)
    report.provider = report.decisive.charge.provider
    if answer is None:
        raise report.decisive.error or InternalError
    report.answer = answer
    return answer


def _report_if_the_operators(
    job: Job, place: Place[R], reason: SearchError, operation: OperationName
) -> None:
    """An entry that the operator has yet to set up is a failed attempt, for the log to show."""
    entry, made = place.entry, job.report.request
    error = blame.on_a_shared_key(reason, made, place.request) if entry.is_shared else reason
    if error.blame == "service":
        charge = Charge(entry.provider, entry.payer, operation, None)
        job.report.attempts.append(Attempt(charge, error))


def _attempt(
    job: Job, place: Place[R], steps: Steps[R, A], reservation: Reservation | None
) -> tuple[Attempt, A | None]:
    """Try one entry. Only a refusal under the tenant's own limits is raised."""
    entry, request, _, followers = place
    service, settings, report = job.service, job.service.settings, job.report
    upstream = service.upstreams[entry.provider]
    provider = upstream.adapter
    report.provider = provider.name
    base_price = settings.prices.get((provider.name.lower(), steps.name))
    charge = Charge(provider.name, entry.payer, steps.name, provider.price(request, base_price))

    keys: Keys = {}
    progress = Progress()
    answer = error = None
    seconds_given = job.deadline.remaining()  # to the provider
    # A connection that hangs is given up in time for the entries that follow to have their turn.
    connect_by = Deadline.after(job.send_by.remaining() / (1 + followers))
    try:
        # The connection is opened while the key is read and the search is counted.
        with Fetch(upstream.endpoint, connect_by, job.send_by, progress) as fetch:
            report.begin("key")
            keys, signer = job.keys(entry), job.signer(provider)
            if reservation:
                report.begin("limits")
                reservation.hold(charge, fetch.wait_until_connected)
            report.begin("fetch")
            values = {name: key.value for name, key in keys.items()}
            outbound = _step(
                job, upstream, lambda p: steps.build(p, request, values, job.deadline.remaining())
            )
            if not job.send_by.remaining():
                raise _too_late()
            seconds_given = job.deadline.remaining()
            response = fetch.send(outbound, job.deadline, signer)
        report.begin("read")
        _check_no_key_in(response, keys, signer)
        answer = _step(job, upstream, lambda p: steps.finish(p, request, response))
    except Exception as caught:
        if reservation and reservation.is_refused:
            raise
        error = as_search_error(caught)

    if isinstance(error, ProviderAuth):
        for key in keys.values():
            service.keys.refused(key)
    if error:
        made, was_hurried = report.request, blame.is_hurried(seconds_given, settings.timeout)
        ran_out = bool(report.attempts) and not progress.sent and not job.send_by.remaining()
        error.blame = blame.party(error, made, was_hurried=was_hurried, ran_out_of_time=ran_out)
        error = blame.on_a_shared_key(error, made, request) if entry.is_shared else error
    attempt = Attempt(
        charge,
        error,
        progress.sent,
        progress.status,
        may_be_billed=_may_be_billed(provider, progress, error),
        stale_key=any(key.stale for key in keys.values()),
    )
    upstream.note(attempt)
    return attempt, answer


def _step(job: Job, upstream: Upstream, step: Callable[[Adapter], T]) -> T:
    """Take one of a provider's steps, and take it again if it first needs to learn its set-up."""
    try:
        return step(upstream.adapter)
    except NeedsConfig as need:
        # Half of the time is kept for the search itself, or for the next entry.
        return step(upstream.configured(need, Deadline.after(job.send_by.remaining() / 2)))


def _check_no_key_in(response: Response, keys: Keys, signer: Signer | None) -> None:
    """Nothing of a failure's body is passed on, but a result that quoted the key would be."""
    secrets = [key.value.get_secret_value() for key in keys.values()]
    values = map(str.encode, [*secrets, *(signer.secrets if signer else ())])
    if response.status < 300 and any(
        len(v) >= MIN_KEY_BYTES and v in response.body for v in values
    ):
        raise InvalidResponse(
            "The provider's reply quotes the key, so it was withheld. Tell the operator.",
            cause="KeyInReply",
        )


def _may_be_billed(provider: Adapter, progress: Progress, error: SearchError | None) -> bool:
    """A request that was sent and got no reply may have succeeded."""
    if not error or progress.status is None:
        return progress.sent
    return provider.bills(progress.status, error)


def _too_late() -> InternalError:
    return InternalError(
        "Too little of the deadline was left, so the search was not sent. "
        "Try again, or allow more time.",
        cause="TooLateToSend",
    )
