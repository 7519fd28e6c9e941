"""Puts an event on EventBridge when 80% of a budget is used, and again when all of it is.

Every search that finds a threshold reached and not yet announced tries to take a marker in the item
that holds the count. The one that wins sends the event, and then marks it as sent. A marker that is
taken lapses like a lease, so if its sender fails or dies, a later search sends the event.

The marker is `warned:<month>:<percent>:<budget>`, so a budget that is raised warns anew. It holds
the time at which it lapses, or 0 once the event is sent.
"""

import json
import time
from typing import Any

from websearch._contract.errors import InternalError
from websearch._store import counters, shared, table
from websearch._store.table import Item, Table, Update, number

SOURCE = "websearch"
DETAIL_TYPE = "Budget threshold reached"
PERCENTS = (80, 100)
PREFIX = "warned:"
LAPSE_SECONDS = 30
# After a failure that is slower than this, the marker is left to lapse, so that few searches wait.
QUICK_SECONDS = 0.5

_SENT = 0


def due(item: Item, budget: int, now: float) -> list[int]:
    """The percentages that have been reached, and that nobody has announced or is announcing."""
    searches = counters.searches(item, counters.month_of(now)) if budget else 0
    return [
        percent
        for percent in PERCENTS
        if searches and searches * 100 >= budget * percent
        if _is_free(item, _marker(now, percent, budget), now)
    ]


def announce(
    limits_table: Table, events: Any, stack: str, item: Item, budget: int, now: float
) -> None:
    """Send whatever is due for a tenant's or a shared key's item, as a search saw it."""
    key, month, tenant = {"pk": item["pk"]}, counters.month_of(now), counters.owner(item)
    for percent in due(item, budget, now):
        marker = _marker(now, percent, budget)
        if not limits_table.update(key, _take(item, marker, now)).applied:
            continue
        detail = {
            "stack": stack,
            **({"tenant": tenant} if tenant else {"shared_key": shared.provider_of(item)}),
            "month": month,
            "percent": percent,
            "searches": counters.searches(item, month),
            "monthly_budget": budget,
        }
        began = time.monotonic()
        try:
            _send(events, detail)
        except Exception:
            if time.monotonic() - began < QUICK_SECONDS:
                limits_table.update(key, _set(marker, lapses=1))
            raise
        limits_table.update(key, _set(marker, lapses=_SENT))


def _send(events: Any, detail: object) -> None:
    event = {"Source": SOURCE, "DetailType": DETAIL_TYPE, "Detail": json.dumps(detail)}
    if events.put_events(Entries=[event]).get("FailedEntryCount"):
        raise InternalError(cause="event bus: FailedEntry")


def _marker(now: float, percent: int, budget: int) -> str:
    return f"{PREFIX}{counters.month_of(now)}:{percent}:{budget}"


def _is_free(item: Item, marker: str, now: float) -> bool:
    return marker not in item or _SENT < table.whole_number(item, marker) <= now


def _take(item: Item, marker: str, now: float) -> Update:
    """Take a marker if it is free, and remove those of months that are well over."""
    recent = PREFIX + counters.month_of(now - 86400)
    old = [name for name in item if PREFIX < name < recent][: table.MAX_REMOVED]
    is_free = table.Condition(
        "attribute_not_exists({0}) OR ({0} > {1} AND {0} <= {2})",
        marker,
        number(_SENT),
        number(int(now)),
    )
    taken = {marker: number(int(now) + LAPSE_SECONDS)}
    return table.build_update({**taken, **dict.fromkeys(old)}, table.EXISTS, is_free)


def _set(marker: str, lapses: int) -> Update:
    return table.build_update({marker: number(lapses)}, table.EXISTS)
