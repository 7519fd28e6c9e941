"""The conditional writes that a search makes to its tenant's item. Nothing here calls AWS."""

from typing import Any, NamedTuple

from websearch._settings import Limits
from websearch._tenants import counters, quota, table
from websearch._tenants.table import Item, Update, number

_MAX_REMOVED = 50  # An expression holds at most 4 KB.


class Claim(NamedTuple):
    """What one search asks of its tenant's item, and what it assumes about the tenant's limits.

    Attributes:
        now: When the claim was made, which chooses the minute and the month that count it.
        lease: The search's lease. `None` assumes that the limits need none.
        rate_per_second: The pace that the claim assumes. 0 assumes that there is no pacing.
        turn: When the search will be sent.
    """

    now: float
    lease: str | None
    rate_per_second: int
    turn: float


def reserve(claim: Claim, defaults: Limits) -> Update:
    """Count the search, but only if the claim's assumptions hold and every limit has room.

    This is `quota.turn` in DynamoDB's language. The tenant's own limits are compared inside
    DynamoDB, so that no read has to come first.
    """
    values = {":format": number(table.FORMAT), ":zero": number(0), ":one": number(1)}
    values[":number"] = {"S": "N"}  # DynamoDB's name for the type
    additions = ["#minute :one", "#month :one"]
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

    require_room("rate_per_minute", "#minute", used="#minute")
    if claim.lease:
        require_room("monthly_budget", "#month", used="#month")
        require_room("max_in_flight", "leases", used="size(leases)")
        # A repeat of this write finds its own lease, and so does not count the search twice.
        conditions.append("NOT contains(leases, :lease)")
        additions.append("leases :leases")
        values |= {":lease": {"S": claim.lease}, ":leases": {"SS": [claim.lease]}}
    else:
        require_value("monthly_budget", 0)
        require_value("max_in_flight", 0)

    require_value("rate_per_second", claim.rate_per_second)
    if claim.rate_per_second:
        next_turn = claim.turn + quota.PACED_SECOND / claim.rate_per_second
        conditions.append("(attribute_not_exists(next_turn_ms) OR next_turn_ms <= :turn)")
        assignments.append("next_turn_ms = :next_turn")
        values[":turn"] = number(round(claim.turn * 1000))
        values[":next_turn"] = number(round(next_turn * 1000))

    return {
        "UpdateExpression": f"ADD {', '.join(additions)} SET {', '.join(assignments)}",
        "ConditionExpression": " AND ".join(conditions),
        "ExpressionAttributeNames": {
            "#format": "format",
            "#minute": counters.minute_counter(claim.now),
            "#month": counters.month_counter(claim.now),
        },
        "ExpressionAttributeValues": values,
        "ReturnValues": "ALL_NEW",
        "ReturnValuesOnConditionCheckFailure": "ALL_OLD",
    }


def release(claim: Claim, item: Item, refunds: list[str]) -> Update:
    """Give back the lease, take 1 off each counter in `refunds`, and tidy what `item` shows.

    A claim with a lease is released only while the lease is there, so it is never refunded twice.
    """
    clauses = []
    names: dict[str, str] = {}
    values: dict[str, Any] = {}

    leases = set(counters.expired_leases(item, claim.now))
    if claim.lease:
        leases.add(claim.lease)
        values[":lease"] = {"S": claim.lease}
    if leases:
        clauses.append("DELETE leases :leases")
        values[":leases"] = {"SS": sorted(leases)}
    if refunds:
        aliases = {f"#refund{index}": name for index, name in enumerate(refunds)}
        clauses.append("ADD " + ", ".join(f"{alias} :minus_one" for alias in aliases))
        names |= aliases
        values[":minus_one"] = number(-1)
    if old := counters.old_minutes(item, claim.now)[:_MAX_REMOVED]:
        aliases = {f"#old{index}": name for index, name in enumerate(old)}
        clauses.append("REMOVE " + ", ".join(aliases))
        names |= aliases

    update = {
        "UpdateExpression": " ".join(clauses),
        "ConditionExpression": "contains(leases, :lease)"
        if claim.lease
        else "attribute_exists(pk)",
        "ExpressionAttributeNames": names,
        "ExpressionAttributeValues": values,
    }
    return {name: value for name, value in update.items() if value}  # DynamoDB refuses empty maps.


def drop_leases(expired: list[str]) -> Update:
    """Remove the leases of functions that died, which the condition of `reserve` would count."""
    return {
        "UpdateExpression": "DELETE leases :expired",
        "ConditionExpression": "attribute_exists(pk)",
        "ExpressionAttributeValues": {":expired": {"SS": expired}},
    }
