"""The rules of a tenant's or a shared key's limits. Time and usage come in as values."""

import math
from typing import NamedTuple

from websearch._contract.errors import Busy, Disabled, QuotaExceeded, RateLimited
from websearch._settings import Limits

# A second's worth of turns is spread over this long, because a provider counts requests as they
# arrive, and one may be held up on its way while the next is not.
PACED_SECOND_MS = 1150
# A search that is later than this for its turn would use up that margin, so it takes another.
MAX_SECONDS_LATE = 0.1
# A search waits for its turn only if this will be left. Providers are slower when a key is busy.
MIN_SECONDS_AFTER_A_WAIT = 2.0
# A busy tenant joins a shared key's queue only when the wait is this short, so that the queue stays
# open to the others. It is busy once it has more searches running than `FEW_SEARCHES`, or has made
# that many more in the last minute than a `BUSY_SHARE` of the key's turns.
NEARLY_EMPTY_SECONDS = 0.25
FEW_SEARCHES = 3
BUSY_SHARE = 0.1


class Standing(NamedTuple):
    """Where one tenant stands at one moment. The counts include the searches in flight."""

    disabled: bool
    this_minute: int
    this_month: int
    in_flight: int
    next_turn: float


def check(limits: Limits, usage: Standing, now: float, ends_at: float) -> None:
    """If a search may not be sent, raise the refusal that would last longest."""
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
        raise rate_limited("rate_per_minute", seconds, "The tenant's rate per minute is used up.")
    if _reached(limits.monthly_budget, usage.this_month):
        raise Busy(
            "Searches in flight hold the rest of the tenant's monthly budget. "
            "Try again when they end.",
            cause="limits: monthly_budget",
        )
    if _reached(limits.max_in_flight, usage.in_flight):
        raise Busy(cause="limits: max_in_flight")
    if limits.rate_per_second:
        check_turn(usage.next_turn, now, ends_at)


def check_turn(next_turn: float, now: float, ends_at: float) -> None:
    """Raise `RateLimited` if a search would have to wait too long for the next free turn."""
    if next_turn > max(now, latest_turn(ends_at)):
        reason = "The tenant's rate per second leaves no turn in time."
        raise rate_limited("rate_per_second", math.ceil(next_turn - now), reason)


def is_busy(in_flight: int, in_the_last_minute: float, rate_per_second: int) -> bool:
    """Whether a tenant must leave the queue of a shared key with this pace to the others."""
    turns_in_a_minute = 60_000 / gap_ms(rate_per_second)
    return (
        in_flight > FEW_SEARCHES
        or in_the_last_minute > FEW_SEARCHES + BUSY_SHARE * turns_in_a_minute
    )


def latest_turn(ends_at: float) -> float:
    """The last turn that a search with this deadline may wait for."""
    return ends_at - MIN_SECONDS_AFTER_A_WAIT


def gap_ms(rate_per_second: int) -> int:
    """The milliseconds from one turn to the next."""
    return math.ceil(PACED_SECOND_MS / rate_per_second)


def needs_lease(limits: Limits) -> bool:
    """Whether any of the rules above asks how many searches are in flight."""
    return bool(limits.max_in_flight or limits.monthly_budget)


def rate_limited(limit: str, seconds: int, reason: str) -> RateLimited:
    """The refusal under one of our own rates, which the log names."""
    error = RateLimited.wait(seconds, reason)
    error.cause = f"limits: {limit}"
    return error


def _reached(limit: int, used: int) -> bool:
    return limit > 0 and used >= limit
