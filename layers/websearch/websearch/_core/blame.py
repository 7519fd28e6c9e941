"""Whose fault a failure is, which decides the alarm that it counts toward.

Each class of error has a usual party. It is changed here where the attempt shows better, by one
rule: nothing that a single tenant can bring about is the service's or the provider's fault.
"""

from websearch._contract.errors import (
    AccountBlocked,
    Blame,
    Busy,
    Disabled,
    InternalError,
    MissingSecret,
    NotInSubscription,
    ProviderAuth,
    QuotaExceeded,
    RateLimited,
    ResponseTooLarge,
    SearchError,
    Timeout,
)
from websearch._contract.reading import ReadRequest
from websearch._contract.request import OPTIONS, Fields
from websearch._core.job import MIN_FETCH_SECONDS, seconds_to_send
from websearch._core.report import Report
from websearch._store import shared
from websearch.providers.adapter import DEFAULTS

# A provider answers well within this. One that had less is not blamed for a timeout.
FAIR_SECONDS = 2.5
FAIR_SHARE = 0.8  # of the operator's deadline, if that is less


def is_hurried(seconds_given: float, operators_deadline: float) -> bool:
    """Whether a short deadline or a wait for a turn left a provider too little time."""
    return seconds_given < min(FAIR_SECONDS, FAIR_SHARE * operators_deadline)


def party(
    error: SearchError, made: Fields | None, *, was_hurried: bool, ran_out_of_time: bool
) -> Blame | None:
    """Who is to blame for an attempt on any key, at the request that the caller `made`.

    It `ran_out_of_time` if earlier attempts left it too little time to be sent.
    """
    if ran_out_of_time and isinstance(error, InternalError) and error.retryable:
        return None
    if error.blame != "provider":
        return error.blame
    if isinstance(error, Timeout) and was_hurried:
        return "tenant" if getattr(made, "timeout", None) else None
    if isinstance(made, ReadRequest) and isinstance(error, Timeout | ResponseTooLarge):
        return None  # The tenant chose a page that is slow or large.
    return "provider"


def on_a_shared_key(error: SearchError, made: Fields | None, asked: Fields) -> SearchError:
    """A shared key's failure, in words for a tenant, who has no key to mend.

    A key that is missing, refused or spent is the service's fault. A rate that one tenant's burst
    can reach is not, and nor is an option that the tenant chose and the subscription lacks.
    """
    ours: SearchError
    blame: Blame = "service"
    match error:
        case MissingSecret() | Disabled():
            ours = MissingSecret("The platform's own key is not set up. Tell the operator.")
        case ProviderAuth():
            ours = ProviderAuth("The provider refused the platform's own key. Tell the operator.")
        case AccountBlocked():
            ours = AccountBlocked("The platform's own account is blocked. Tell the operator.")
        case QuotaExceeded():
            ours = QuotaExceeded("The platform's own allowance is used up. Tell the operator.")
        case RateLimited() | Busy():
            ours = RateLimited.wait(error.retry_after or 1, "The platform's search is busy.")
            blame = "tenant"
        case NotInSubscription():
            ours = NotInSubscription(
                "The platform's subscription with the provider lacks an option of this request, "
                "such as passages, a domain filter or safesearch. Tell the operator.",
                field=error.field,
                cause=error.cause,
            )
            blame = "tenant" if _was_chosen(error.field, made, asked) else "service"
        case _:
            return error
    ours.blame = blame
    ours.is_about_a_shared_key = True
    ours.cause = shared.CAUSE_PREFIX + (error.cause or type(error).__name__)
    return ours


def _was_chosen(field: str | None, made: Fields | None, asked: Fields) -> bool:
    """Whether the caller may have chosen what was refused, in what the provider was `asked`.

    It did not if the operator's restrictions gave the field its value, or if the search was plain.
    """
    if field:
        return getattr(asked, field, None) == getattr(made, field, None)
    choices = (*OPTIONS, "kind", "include_domains", "exclude_domains")
    return isinstance(made, ReadRequest) or any(getattr(made, n) != DEFAULTS[n] for n in choices)


def faults_of(report: Report, elapsed: float) -> dict[SearchError, Blame | None]:
    """The caller's failure and whose it is, and then those that failing over hid from the caller.

    A tenant's own key that failed over harmed nobody, so only the other two parties' are added.
    """
    faults = {report.error: _callers_party(report.error, report, elapsed)} if report.error else {}
    for error in (attempt.error for attempt in report.attempts):
        if error and error not in faults and error.blame in ("service", "provider"):
            faults[error] = error.blame
    return faults


def parties_of(report: Report, faults: dict[SearchError, Blame | None]) -> list[Blame | None]:
    """All who are at fault in a call, including a provider that was put last as failing.

    The service comes first, so that failing over cannot hide what only the operator can mend.
    """
    parties = list(faults.values())
    if report.down - {report.provider}:
        parties.append("provider")
    return sorted(parties, key=lambda each: each != "service")


def _callers_party(error: SearchError, report: Report, elapsed: float) -> Blame | None:
    """A caller who allows less time than any search needs must not set off the other alarms."""
    allowed = report.request.timeout if report.request else None
    if allowed and allowed < MIN_FETCH_SECONDS:
        was_sent = report.decisive and report.decisive.sent
        if elapsed >= (allowed if was_sent else seconds_to_send(allowed)):
            return "tenant"
    return error.blame
