"""The conditional writes that a search makes to a tenant's, a user's or a shared key's item.

Nothing here calls AWS.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from websearch._contract.attempt import Charge
from websearch._limits import quota
from websearch._settings import Limits
from websearch._store import counters, days, table
from websearch._store.table import Condition, Item, Update, number

# A turn that has only just passed will do, so fewer guesses that there is a queue are wrong.
_LEEWAY_MS = round(quota.MAX_SECONDS_LATE * 1000 / 2)
_SHOW_THE_ITEM = {"ReturnValues": "ALL_NEW", "ReturnValuesOnConditionCheckFailure": "ALL_OLD"}


class Pace(NamedTuple):
    """How a write asks for a turn. The times are Unix milliseconds.

    Attributes:
        rate_per_second: The pace that it assumes.
        earliest: The soonest that the search can be sent.
        latest: The last turn that is worth waiting for.
        joins_queue: Whether it assumes that the next free turn is later than `earliest`.
    """

    rate_per_second: int
    earliest: int
    latest: int
    joins_queue: bool


class Claim(NamedTuple):
    """What one search asks of an item, and what it assumes about the item's limits.

    Attributes:
        now: When the claim was made, which chooses the minute, the day and the month that count it.
        charge: What a tenant's search is counted under. It is `None` on any other item.
        lease: The search's lease. `None` assumes that the limits need none.
        pace: How it asks for a turn. `None` assumes that there is no pacing.
        expires: When a user's item may be deleted. A shared key's has none, and must exist already.
    """

    now: float
    charge: Charge | None
    lease: str | None = None
    pace: Pace | None = None
    expires: int | None = None


def reserve(claim: Claim, defaults: Limits) -> Update:
    """Count the search, but only if the claim's assumptions hold and every limit has room.

    This is `quota.check` in DynamoDB's language. The item's own limits are compared inside
    DynamoDB, so that no read has to come first.
    """
    names = {"#format": "format", "#month": counters.month_counter(claim.now)}
    values = {":format": number(table.FORMAT), ":zero": number(0), ":one": number(1)}
    values[":number"] = {"S": "N"}  # DynamoDB's name for the type
    additions = ["#month :one"]
    assignments = ["#format = :format"]
    conditions = [
        "(attribute_not_exists(#format) OR #format = :format)",
        "attribute_not_exists(disabled)",
    ]

    def require_room(limit: str, attribute: str, used: str) -> None:
        by_default = f"attribute_not_exists({limit})"
        if default := getattr(defaults, limit):
            values[f":{limit}"] = number(default)
            by_default += f" AND (attribute_not_exists({attribute}) OR {used} < :{limit})"
        # A limit that is not a number refuses the claim, and the rules then name it.
        by_own_limit = (
            f"attribute_type({limit}, :number) AND {limit} >= :zero"
            f" AND ({limit} = :zero OR attribute_not_exists({attribute}) OR {used} < {limit})"
        )
        conditions.append(f"({by_default} OR {by_own_limit})")

    def require_value(limit: str, assumed: int) -> None:
        values[f":{limit}"] = number(assumed)
        condition = f"{limit} = :{limit}"
        if assumed == getattr(defaults, limit):
            condition = f"(attribute_not_exists({limit}) OR {condition})"
        conditions.append(condition)

    if claim.charge:
        names["#minute"] = counters.minute_counter(claim.now)
        names["#day"] = days.counter(claim.now, claim.charge)
        additions += ["#minute :one", "#day :one"]
        require_room("rate_per_minute", "#minute", used="#minute")
    elif claim.expires:
        assignments.append("expires = :expires")
        values[":expires"] = number(claim.expires)
    else:
        conditions.append("attribute_exists(pk)")

    if claim.lease or not claim.charge:
        require_room("monthly_budget", "#month", used="#month")
    else:
        require_value("monthly_budget", 0)
        require_value("max_in_flight", 0)

    if claim.lease:
        require_room("max_in_flight", "leases", used="size(leases)")
        # A repeat of this write finds its own lease, and so does not count the search twice.
        conditions.append("NOT contains(leases, :lease)")
        additions.append("leases :leases")
        values |= {":lease": {"S": claim.lease}, ":leases": {"SS": [claim.lease]}}

    require_value("rate_per_second", claim.pace.rate_per_second if claim.pace else 0)
    if claim.pace:
        assignment, condition, times = _turn(claim.pace)
        assignments.append(assignment)
        conditions.append(condition)
        values |= times

    return {
        "UpdateExpression": f"ADD {', '.join(additions)} SET {', '.join(assignments)}",
        "ConditionExpression": " AND ".join(conditions),
        "ExpressionAttributeNames": names,
        "ExpressionAttributeValues": values,
        **_SHOW_THE_ITEM,
    }


def take_turn(pace: Pace) -> Update:
    """Take another turn for a search that is counted already."""
    assignment, condition, times = _turn(pace)
    return {
        "UpdateExpression": f"SET {assignment}",
        "ConditionExpression": f"attribute_exists(pk) AND {condition}",
        "ExpressionAttributeValues": times,
        **_SHOW_THE_ITEM,
    }


def _turn(pace: Pace) -> tuple[str, str, dict[str, Any]]:
    """The assignment that takes a turn, its condition, and the values that they name."""
    gap = quota.gap_ms(pace.rate_per_second)
    if pace.joins_queue:
        return (
            "next_turn_ms = next_turn_ms + :gap",
            "next_turn_ms > :oldest AND next_turn_ms <= :latest",
            {
                ":gap": number(gap),
                ":oldest": number(pace.earliest - _LEEWAY_MS),
                ":latest": number(pace.latest),
            },
        )
    return (
        "next_turn_ms = :next_turn",
        "(attribute_not_exists(next_turn_ms) OR next_turn_ms <= :earliest)",
        {":earliest": number(pace.earliest), ":next_turn": number(pace.earliest + gap)},
    )


def corrections(claim: Claim, billed: Charge | None, *, sent: bool) -> dict[str, int]:
    """What must be added to each counter, for it to hold the search only if it should."""
    changes = {} if billed else {counters.month_counter(claim.now): -1}
    if not claim.charge:
        return changes
    if not sent:
        changes[counters.minute_counter(claim.now)] = -1
    if billed != claim.charge:
        changes[days.counter(claim.now, claim.charge)] = -1
        if billed:
            changes[days.counter(claim.now, billed)] = 1
    return changes


def recharge(claim: Claim, charge: Charge) -> Update:
    """Move a search from the day counter of its claim to that of another charge."""
    changes = corrections(claim, charge, sent=True)
    return table.build_update({}, *_refundable(changes), add=changes)


def _refundable(changes: Mapping[str, int]) -> list[Condition]:
    """A refund that is days late must not bring a counter back, below zero."""
    return [Condition("attribute_exists({})", name) for name in changes if changes[name] < 0]


def release(claim: Claim, item: Item, changes: Mapping[str, int], moved: Iterable[str]) -> Update:
    """Give back the lease, correct the counters, and remove what `item` no longer needs.

    A claim with a lease is released only while the lease is there, so it is never refunded twice.
    """
    leases = set(counters.expired_leases(item, claim.now))
    is_held = table.EXISTS
    if claim.lease:
        leases.add(claim.lease)
        is_held = Condition("contains(leases, {})", {"S": claim.lease})
    old = [*moved, *counters.old_minutes(item, claim.now)[: table.MAX_REMOVED]]
    return table.build_update(
        dict.fromkeys(old),
        is_held,
        *_refundable(changes),
        add=changes,
        take_from_sets={"leases": leases},
    )


def drop_leases(expired: list[str]) -> Update:
    """Remove the leases of functions that died, which the condition of `reserve` would count."""
    return table.build_update({}, table.EXISTS, take_from_sets={"leases": expired})
