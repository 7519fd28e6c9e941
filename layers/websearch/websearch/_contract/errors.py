"""Every way a search can fail, with the code, HTTP status and alarm that each one has by default.

A message tells the caller what the caller can do. It never holds a key, a query or the provider's
text, and never names an operator's command, because tenants and language models read it too.
"""

import math
import traceback
from pathlib import PurePath
from typing import ClassVar, Literal, Self

CODE_PREFIX = "txco_web_"  # Callers match on whole codes, so this can never change.
MAX_RETRY_AFTER = 86400  # A broken header must not put a caller to sleep for years.

# Where a search failed. On the wire this is called the error's `kind`.
Stage = Literal["request", "transport", "backend", "internal"]
Blame = Literal["tenant", "provider", "service"]


class SettingsError(ValueError):
    """A setting is wrong. The message names it."""


class SearchError(Exception):
    """A failed search. Step Functions matches on the names of the subclasses.

    Attributes:
        code: The failure's name on the wire, such as `txco_web_timeout`.
        message: What happened, and what the caller can do about it.
        retryable: Whether the same search can succeed later with no change of set-up.
        billed: Whether a provider may have billed the search, so that a repeat would pay again.
        field: The request's field that is at fault, if one is known to be.
        status: The provider's HTTP status, if it answered.
        retry_after: How many seconds to wait before another try, if that is known.
        request_id: The id that finds the search's log line, if it ran in Lambda.
        query: The query, once the request has been parsed.
        provider: The provider's name, if the search reached the service.
        cause: A detail for the log, such as `count: out of range` or an AWS error code. It never
            holds a value or a caller's own text, as the message may.
    """

    code: ClassVar[str] = "txco_web_provider_error"
    http_status: int = 502
    stage: Stage = "backend"
    blame: Blame | None = "provider"  # This chooses the alarm that the failure counts toward.
    is_about_a_shared_key: bool = False  # The service's faults of this sort have their own alarm.
    message: str = "The provider answered with a failure."
    retryable: bool = False
    billed: bool = False
    field: str | None = None
    status: int | None = None
    retry_after: int | None = None
    request_id: str | None = None
    query: str | None = None
    provider: str | None = None
    cause: str | None = None
    is_generic: bool = False  # whether it has only its class's message
    fact: str = ""  # the message without its `advice` to the caller, for an operator

    def __init__(
        self,
        message: str | None = None,
        *,
        retryable: bool | None = None,
        status: int | None = None,
        retry_after: int | None = None,
        request_id: str | None = None,
        cause: str | None = None,
        field: str | None = None,
        advice: str | None = None,
    ) -> None:
        self.is_generic = not message
        self.fact = message or self.message
        self.message = f"{self.fact} {advice}" if advice else self.fact
        self.field = field
        if retryable is not None:
            self.retryable = retryable
        self.status = status
        if retry_after is not None:
            self.retry_after = bounded_wait(retry_after)
        self.request_id = request_id
        self.cause = cause
        super().__init__(self.message)

    def __str__(self) -> str:
        return str(self.message)  # An edge may have reworded it for its caller.

    @property
    def kind(self) -> Stage:
        """Where the search failed. A refusal that has a status came from the provider."""
        return "backend" if self.stage == "request" and self.status else self.stage


def described(error: SearchError) -> str:
    """A failure in one line for an operator, with the id that finds its log line."""
    request_id = f" (request_id {error.request_id})" if error.request_id else ""
    return f"{error.code.removeprefix(CODE_PREFIX)}: {error.message}{request_id}"


def bounded_wait(seconds: object) -> int | None:
    """A wait in whole seconds, from 1 to a day, or `None` for anything that is not a number."""
    if not isinstance(seconds, int | float):
        return None
    return math.ceil(min(MAX_RETRY_AFTER, max(1, seconds)))


class InvalidRequest(SearchError):
    """A field is wrong, or the provider or the tenant's restrictions do not allow it."""

    code = "txco_web_invalid_request"
    http_status = 400
    stage = "request"
    blame: Blame = "tenant"
    message = "The provider refused a parameter. Check the request's options."

    @classmethod
    def about(cls, field: str, rule: str, *, cause: str) -> Self:
        """Refuse one field. The message is its name and then the rule, such as "must be 1"."""
        return cls(f"{field} {rule}", field=field, cause=f"{field}: {cause}")


class NoTenant(SearchError):
    """The tenant is missing or malformed, or the caller has not proved to be that tenant."""

    code = "txco_web_no_tenant"
    http_status = 403
    stage = "request"
    blame = "tenant"
    message = "Name a tenant: 1 to 64 of A-Z a-z 0-9 _ . -, starting with a letter or digit."


class Disabled(SearchError):
    """Search is switched off, for everyone or for this tenant."""

    code = "txco_web_disabled"
    http_status = 403
    stage = "request"
    blame = None  # The operator meant it.
    message = "Search is switched off. Ask the operator to switch it on."


class MissingSecret(SearchError):
    """The tenant has no usable key for the provider."""

    code = "txco_web_missing_secret"
    http_status = 424
    stage = "request"
    blame = "tenant"
    message = "The tenant has no usable key. Ask the operator to store one."


class ProviderAuth(SearchError):
    """The provider refused the tenant's key."""

    code = "txco_web_provider_auth"
    http_status = 424
    blame = "tenant"
    message = "The provider refused the tenant's key. Ask the operator to replace it."


class QuotaExceeded(SearchError):
    """A monthly budget is used up, or the credit of the account with the provider."""

    code = "txco_web_quota_exceeded"
    http_status = 402
    stage = "request"
    blame = "tenant"
    message = "The provider's quota or spend cap is used up. Raise it with the provider."


class RateLimited(SearchError):
    """Our rate limit or the provider's was reached. `retry_after` says how long to wait."""

    code = "txco_web_rate_limited"
    http_status = 429
    stage = "request"
    blame = "tenant"
    retryable = True
    retry_after = 1
    message = "The provider's rate limit was reached."

    @classmethod
    def wait(cls, seconds: int, reason: str = message) -> Self:
        """Make an error that says the wait in words too, since a model sees only the message."""
        return cls(f"{reason} Try again in {bounded_wait(seconds)} s.", retry_after=seconds)


class Busy(SearchError):
    """Too many of the tenant's searches are in flight."""

    code = "txco_web_busy"
    http_status = 429
    stage = "request"
    blame = "tenant"
    retryable = True
    message = "Too many of the tenant's searches are in flight. Try again when one ends."


class Timeout(SearchError):
    """The deadline passed before the answer came."""

    code = "txco_web_timeout"
    http_status = 504
    stage = "transport"
    retryable = True
    message = "The deadline passed before the answer came. Try again, or allow more time."


class DnsFailed(SearchError):
    """The provider's name did not resolve."""

    code = "txco_web_dns_failed"
    stage = "transport"
    retryable = True
    message = "The provider's name could not be resolved. Try again."


class ConnectionFailed(SearchError):
    """Connecting or TLS failed, or the reply was cut off."""

    code = "txco_web_connection_failed"
    stage = "transport"
    retryable = True
    message = "The connection to the provider failed or was cut off. Try again."


class DestinationDenied(SearchError):
    """The scheme, host or address of the provider's endpoint is not allowed."""

    code = "txco_web_destination_denied"
    stage = "transport"
    blame = "service"
    message = "The provider's endpoint is not allowed. Ask the operator to check its address."


class ProviderError(SearchError):
    """The provider answered with a redirect, or with a failure that has no class of its own."""

    code = "txco_web_provider_error"
    retryable = True
    message = "The provider answered with a failure. Try again later."


class ResponseTooLarge(SearchError):
    """The provider's reply is over the size limit, on the wire or decoded."""

    code = "txco_web_response_too_large"
    stage = "transport"
    message = "The provider's reply is over the size limit. Ask for fewer results."


class InvalidResponse(SearchError):
    """The reply is not JSON, or is not in the provider's shape."""

    code = "txco_web_invalid_response"
    message = "The provider's reply is not a search answer. Ask the operator to check its address."


class PageUnavailable(SearchError):
    """The provider could not fetch the page that was to be read, or found no text in it."""

    code = "txco_web_page_unavailable"
    http_status = 422
    blame = None  # The page's own site is none of the three.
    message = (
        "The page could not be fetched, or has no text. It may be gone, slow, or closed to robots. "
        "Check the URL, or choose another page."
    )


class InternalError(SearchError):
    """The key store or the limits table failed or stalled, or there is a bug."""

    code = "txco_web_internal_error"
    http_status = 500
    stage = "internal"
    blame = "service"
    retryable = True
    message = "The search failed on our side. Try again, or give the operator the request_id."


class NotInSubscription(InvalidRequest):
    """The key's subscription with the provider lacks an option of the request."""

    message = (
        "The tenant's subscription with the provider forbids this request, or one of its options. "
        "Leave that out, or change the subscription."
    )


class Restricted(InvalidRequest):
    """The tenant's restrictions forbid the value of a field."""


class AgainstPolicy(InvalidRequest):
    """The provider's content policy forbids the request, so no other provider is asked instead."""


class NoKey(MissingSecret):
    """No key is stored, as opposed to one that is stored and cannot be used."""


class AccountBlocked(ProviderError):
    """The provider has shut the key's account. Another key of that account would not help."""

    blame: Blame = "tenant"
    retryable = False
    message = "The provider has blocked the key's account. Take that up with the provider."


class EmptyPage(PageUnavailable):
    """The provider fetched the page, and so bills it, but the page has no text."""

    message = "The page has no text to read. Choose another page."


BY_CODE = {error.code: error for error in SearchError.__subclasses__()}


def published_class(error: SearchError) -> type[SearchError]:
    """The class in this table under which an error is reported.

    A user's provider may raise a subclass of its own, but callers know only the published codes.
    """
    published = (ancestor for ancestor in type(error).__mro__ if ancestor in BY_CODE.values())
    return next(published, ProviderError)


def as_search_error(caught: Exception) -> SearchError:
    """The error itself, or for a bug, an `InternalError` that gives its type and frames.

    The bug's text is left out, because that could hold a key or a query.
    """
    if isinstance(caught, SearchError):
        # A user's provider may have set these to anything.
        caught.retry_after = bounded_wait(caught.retry_after)
        if not isinstance(caught.cause, str | None):
            caught.cause = type(caught.cause).__name__
        if not isinstance(caught.field, str):
            caught.field = None
        return caught
    frames = (
        f"{PurePath(frame.f_code.co_filename).name}:{line} {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(caught.__traceback__)
    )
    return InternalError(cause=f"{type(caught).__name__} at {' > '.join(frames)}")
