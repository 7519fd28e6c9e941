"""Puts an event on EventBridge when 80% of a budget is used, and again when all of it is.

Every search that finds a threshold reached and not yet announced tries to take a marker in the item
that holds the count. The one that wins sends the event, and then marks it as sent. A marker that is
taken lapses like a lease, so if its sender fails or dies, a later search sends the event.

The marker is `warned:<month>:<percent>:<budget>`, so a budget that is raised warns anew. It holds
the time at which it lapses, or 0 once the event is sent.
"""

import json
import time
from collections.abc import Callable
from typing import Any

from websearch._contract.errors import InternalError
from websearch._store import counters, shared, table
from websearch._store.table import Item, Update, number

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


class Announcer:
    """Sends one stack's events. `open_events` gives the client, which most instances never need."""

    def __init__(
        self, dynamodb: Any, table_name: str, open_events: Callable[[], Any], stack: str
    ) -> None:
        self._dynamodb = dynamodb
        self._table_name = table_name
        self._events = open_events
        self._stack = stack

    def announce(self, item: Item, budget: int, now: float) -> None:
        """Send whatever is due for a tenant's or a shared key's item, as a search saw it."""
        for percent in due(item, budget, now):
            marker = _marker(now, percent, budget)
            if not self._write(item, _take(item, marker, now)):
                continue
            events = self._events()
            began = time.monotonic()
            try:
                self._send(events, item, percent, budget, now)
            except Exception:
                if time.monotonic() - began < QUICK_SECONDS:
                    self._write(item, _set(marker, lapses=1))
                raise
            self._write(item, _set(marker, lapses=_SENT))

    def _send(self, events: Any, item: Item, percent: int, budget: int, now: float) -> None:
        month, tenant = counters.month_of(now), counters.owner(item)
        detail = {
            "stack": self._stack,
            **({"tenant": tenant} if tenant else {"shared_key": shared.provider_of(item)}),
            "month": month,
            "percent": percent,
            "searches": counters.searches(item, month),
            "monthly_budget": budget,
        }
        event = {"Source": SOURCE, "DetailType": DETAIL_TYPE, "Detail": json.dumps(detail)}
        if events.put_events(Entries=[event]).get("FailedEntryCount"):
            raise InternalError(cause="event bus: FailedEntry")

    def _write(self, item: Item, update: Update) -> bool:
        key = {"pk": item["pk"]}
        return table.update_item(self._dynamodb, self._table_name, key, update).applied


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
