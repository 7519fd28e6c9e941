"""The rules of the tenant limits. Time and usage come in as values."""

import math
from typing import NamedTuple

from websearch._contract.errors import Busy, Disabled, QuotaExceeded, RateLimited
from websearch._settings import Limits

# A second's worth of turns is spread over this long, because Brave counts requests as they arrive,
# and one may be held up on its way while the next is not.
PACED_SECOND = 1.15
# A search waits for its turn only if this will be left. Brave is slower when a key is busy.
MIN_SECONDS_AFTER_A_WAIT = 2.0


class Standing(NamedTuple):
    """Where one tenant stands at one moment. The counts include the searches in flight."""

    disabled: bool
    this_minute: int
    this_month: int
    in_flight: int
    next_turn: float


def turn(limits: Limits, usage: Standing, now: float, ends_at: float) -> float:
    """When a search may be sent. If it may not, this raises the refusal that would last longest."""
    if usage.disabled:
        raise Disabled(
            "Search is switched off for this tenant. Ask the operator to enable it.",
            cause="limits: disabled",
        )
    if _reached(limits.monthly_budget, usage.this_month - usage.in_flight):
        raise QuotaExceeded(
            "The tenant's monthly budget is used up. It renews on the 1st (UTC), "
            "or the operator can raise it.",
            cause="limits: monthly_budget",
        )
    if _reached(limits.rate_per_minute, usage.this_minute):
        seconds = math.ceil(60 - now % 60)
        raise _rate_limited("rate_per_minute", seconds, "The tenant's rate per minute is used up.")
    if _reached(limits.monthly_budget, usage.this_month):
        raise Busy(
            "Searches in flight hold the rest of the tenant's monthly budget. "
            "Try again when they end.",
            cause="limits: monthly_budget",
        )
    if _reached(limits.max_in_flight, usage.in_flight):
        raise Busy(cause="limits: max_in_flight")
    if not limits.rate_per_second or usage.next_turn <= now:
        return now
    if ends_at - usage.next_turn < MIN_SECONDS_AFTER_A_WAIT:
        seconds = math.ceil(usage.next_turn - now)
        reason = "The tenant's rate per second leaves no turn in time."
        raise _rate_limited("rate_per_second", seconds, reason)
    return usage.next_turn


def needs_lease(limits: Limits) -> bool:
    """Whether any of the rules above asks how many searches are in flight."""
    return bool(limits.max_in_flight or limits.monthly_budget)


def may_be_billed(sent: bool, status: int | None) -> bool:
    """Brave bills what it answers with success, and a reply that was lost may have been one."""
    return sent and (status is None or status < 300)


def _reached(limit: int, used: int) -> bool:
    return limit > 0 and used >= limit


def _rate_limited(limit: str, seconds: int, reason: str) -> RateLimited:
    error = RateLimited.wait(seconds, reason)
    error.cause = f"limits: {limit}"
    return error
