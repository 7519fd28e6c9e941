"""Holds each tenant to its limits across all instances, with one DynamoDB item for each tenant.

Theory of operation
-------------------

A search makes a *reservation* before it is sent, and releases it afterwards.

To reserve, it sends a *claim*: one conditional write that counts the search in this minute and this
month, and succeeds only if every limit has room. DynamoDB applies the writes to an item one at a
time, so racing instances admit exactly the limit. Usually the first claim succeeds.

A claim that is refused changes nothing, and comes back with the item as it stood. `quota.turn`
applies the same rules to that item in Python. Either it raises the refusal for the caller, or the
claim had only assumed something wrong, and a corrected one is sent. A property test holds the
condition and the Python rules to the same verdicts.

A *lease* marks a search as in flight. It carries its own expiry, so a function that dies cannot
hold it for ever, as it would hold a plain counter. A tenant with neither a cap on searches in
flight nor a budget needs no lease, and its searches usually need no release either.

With *pacing*, each search claims a *turn*, a moment at which it may be sent, and moves the item's
next free turn past it. A condition cannot do arithmetic, so the turn is worked out here from a
refused claim. That is why a first claim always assumes no pacing.

The release gives back the lease, and refunds the counts of a search that was not sent or not
billed. If it fails, the lease expires and the refund is lost. So after a fault a tenant may be
counted for a search that never ran, but a search that ran is always counted.
"""

import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, NamedTuple

from websearch._aws import calls
from websearch._background import in_background
from websearch._contract.errors import Busy, InternalError
from websearch._deadline import Deadline
from websearch._settings import Limits
from websearch._tenants import counters, quota, table, writes
from websearch._tenants.cache import Cache
from websearch._tenants.table import Item, Update
from websearch._tenants.writes import Claim

LEASE_GRACE_SECONDS = 1  # past the deadline, for the release and for clocks that differ
RELEASE_SECONDS = 0.25
LATE_RELEASE_SECONDS = 0.05  # all that a release may add to a deadline
MAX_WRITE_ALLOWANCE_SECONDS = 0.25  # A turn allows for the last write's duration, up to this.
MAX_CLAIMS = 64  # Each claim that is lost means that another search got its turn.
MAX_OLD_MINUTES = 10  # Once an item has this many old counters, a write is spent on tidying it.
REMEMBER_SECONDS = 3600  # A wrong guess about a tenant's limits costs only one more write.


class Reservation(NamedTuple):
    """A claim that succeeded, and the tenant's item as that left it."""

    tenant: str
    claim: Claim
    item: Item


class _Written(NamedTuple):
    applied: bool
    item: Item


class Limiter:
    """Makes and releases reservations in one table."""

    def __init__(
        self,
        client: Any,
        table_name: str,
        defaults: Limits,
        wall_clock: Callable[[], float] = time.time,
    ) -> None:
        self._client = client
        self._table_name = table_name
        self._defaults = defaults
        self._wall_clock = wall_clock
        self._last_seen_limits = Cache[Limits](REMEMBER_SECONDS, wall_clock)

    def reserve(
        self,
        tenant: str,
        deadline: Deadline,
        send_by: Deadline,
        wait_until_connected: Callable[[], object],
    ) -> Reservation:
        """Reserve a search and wait for its turn, or raise the limit that was reached."""
        now = self._wall_clock()
        ends = now + deadline.remaining()
        lease = counters.new_lease(ends + LEASE_GRACE_SECONDS)
        limits = self._last_seen_limits.get(tenant) or self._defaults
        claim = Claim(
            now, lease if quota.needs_lease(limits) else None, rate_per_second=0, turn=now
        )

        for _ in range(MAX_CLAIMS):
            applied, item = self._submit(tenant, claim, send_by)
            if applied:
                with suppress(table.UnreadableItem):  # The next refusal will report it.
                    self._remember_limits(tenant, item)
                if claim.rate_per_second:
                    time.sleep(max(0, claim.turn - self._wall_clock()))
                return Reservation(tenant, claim, item)

            now = self._wall_clock()
            write_seconds = now - claim.now
            usage = counters.standing(item, now)
            limits = self._remember_limits(tenant, item)
            turn = quota.turn(limits, usage, now, ends)
            if expired := counters.expired_leases(item, now):
                dropping = self._write(tenant, writes.drop_leases(expired), repeatable=True)
                calls.wait(dropping, send_by.remaining(), table.STORE)
            if limits.rate_per_second:
                # A search that is sent after its turn crowds the next one. So the turn comes no
                # sooner than the connection is open and the claim has had time to return.
                wait_until_connected()
                now = self._wall_clock()
                turn = max(turn, now + min(write_seconds, MAX_WRITE_ALLOWANCE_SECONDS))
            claim = Claim(
                now, lease if quota.needs_lease(limits) else None, limits.rate_per_second, turn
            )
        raise Busy("Other searches kept taking the turn. Try again.", cause="limits: turns lost")

    def release(
        self, reservation: Reservation, *, sent: bool, status: int | None, deadline: Deadline
    ) -> str | None:
        """End a reservation. A failure must not cost the answer, so its cause is only returned."""
        _, claim, item = reservation
        refunds = _refunds(claim, sent=sent, status=status)
        is_untidy = len(counters.old_minutes(item, claim.now)) >= MAX_OLD_MINUTES
        if not (claim.lease or refunds or is_untidy):
            return None
        releasing = self._start_release(reservation, refunds)
        seconds = min(RELEASE_SECONDS, max(LATE_RELEASE_SECONDS, deadline.remaining()))
        try:
            calls.wait(releasing, seconds, table.STORE)
        except InternalError as error:
            return error.cause
        return None

    def _remember_limits(self, tenant: str, item: Item) -> Limits:
        limits = counters.limits(item, self._defaults)
        self._last_seen_limits.put(tenant, limits)
        return limits

    def _submit(self, tenant: str, claim: Claim, send_by: Deadline) -> _Written:
        """Send a claim, and wait for DynamoDB's verdict."""
        update = writes.reserve(claim, self._defaults)
        claiming = self._write(tenant, update, repeatable=bool(claim.lease))
        try:
            applied, item = calls.wait(claiming, send_by.remaining(), table.STORE)
        except InternalError:
            claiming.add_done_callback(lambda _: self._undo(tenant, claim, claiming))
            raise
        # A repeated write is refused because the first one worked, and then the lease is there.
        return _Written(applied or claim.lease in counters.leases(item), item)

    def _undo(self, tenant: str, claim: Claim, claiming: Future[_Written]) -> None:
        """Refund a claim that failed or came back too late, and so is followed by no search.

        Without a lease, only DynamoDB's reply can show that there is something to refund.
        """
        if claim.lease or (not claiming.exception() and claiming.result().applied):
            refunds = _refunds(claim, sent=False, status=None)
            self._start_release(Reservation(tenant, claim, {}), refunds)

    def _start_release(self, reservation: Reservation, refunds: list[str]) -> Future[_Written]:
        tenant, claim, item = reservation
        return self._write(
            tenant, writes.release(claim, item, refunds), repeatable=bool(claim.lease)
        )

    def _write(self, tenant: str, update: Update, *, repeatable: bool) -> Future[_Written]:
        """Start one conditional write. It is tried again only if a repeat cannot count twice."""

        def write() -> _Written:
            try:
                reply = self._client.update_item(
                    TableName=self._table_name, Key=table.item_key(tenant), **update
                )
            except self._client.exceptions.ConditionalCheckFailedException as refusal:
                return _Written(False, refusal.response.get("Item", {}))
            return _Written(True, reply.get("Attributes", {}))

        return in_background(lambda: calls.with_one_retry(write) if repeatable else write())


def _refunds(claim: Claim, *, sent: bool, status: int | None) -> list[str]:
    """The counters that hold a search which they should not."""
    refunds = []
    if not quota.may_be_billed(sent, status):
        refunds.append(counters.month_counter(claim.now))
    if not sent:
        refunds.append(counters.minute_counter(claim.now))
    return refunds
