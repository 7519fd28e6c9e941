"""Holds tenants and shared keys to their limits across all instances, with one item for each.

Theory of operation
-------------------

Before a search is sent, it sends a *claim* to its tenant's item, and another to that of the shared
key if it uses one. A claim is one conditional write that counts the search, and succeeds only if
every limit has room. DynamoDB applies the writes to an item one at a time, so racing instances
admit exactly the limit. Usually the first claim succeeds.

A claim that is refused changes nothing, and comes back with the item as it stood. `quota.check`
applies the same rules to that item in Python. Either it raises the refusal for the caller, or the
claim had only assumed something wrong, and a corrected one is sent. A property test holds the
condition and the Python rules to the same verdicts.

A *lease* marks a tenant's search as in flight. It carries its own expiry, so a function that dies
cannot hold it for ever, as it would hold a plain counter. A shared key needs no lease, nor does a
tenant with neither a cap on searches in flight nor a budget. Those usually need no release either.

With *pacing*, the claim also takes a *turn*, a moment at which the search may be sent. While there
is a queue, it adds one gap to the item's next free turn, and learns from the reply which turn it
got. Any number of instances can do that at once, and none loses. With no queue, it sets the next
free turn to one gap from now. An instance guesses which is the case from what it last saw.

The *release* gives back the lease, and refunds the counts of a search that was not sent or not
billed. If it fails, the lease expires and the refund is lost. So after a fault a tenant may be
counted for a search that never ran, but a search that ran is always counted.
"""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, NamedTuple

from websearch._aws import calls
from websearch._base.background import in_background
from websearch._base.cache import Cache
from websearch._base.deadline import Deadline
from websearch._contract.attempt import Charge
from websearch._contract.errors import Busy, InternalError, MissingSecret, SearchError
from websearch._limits import quota, thresholds, writes
from websearch._limits.writes import Claim, Pace
from websearch._settings import Limits
from websearch._store import counters, days, shared, table
from websearch._store.table import Item, Update, Written

LEASE_GRACE_SECONDS = 1  # past the deadline, for the release and for clocks that differ
MAX_WRITE_ALLOWANCE_SECONDS = 0.25  # A turn allows for the last write's duration, up to this.
MAX_CLAIMS = 8  # A second is needed after a wrong guess, and a third hardly ever.
MAX_OLD_MINUTES = 10  # Once an item has this many old counters, a write is spent on tidying it.
REMEMBER_SECONDS = 3600  # A wrong guess about an item costs only one more write.
QUEUE_LASTS_MS = 1000  # A queue that was seen is expected to last this long past its end.


class Account(NamedTuple):
    """An item that searches are counted against, and the limits that hold where it has none."""

    name: str
    defaults: Limits


class Verdict(NamedTuple):
    """What came of claiming. The item is as the claim left it, or as it stood at a refusal."""

    account: Account
    claim: Claim
    item: Item
    limits: Limits
    refusal: SearchError | None = None


class _Guess(NamedTuple):
    """What an instance expects of an item. The time is in Unix milliseconds."""

    limits: Limits
    queue_until: int = 0


class Limiter:
    """Makes and releases claims in one table."""

    def __init__(
        self,
        client: Any,
        table_name: str,
        defaults: Limits,
        announcer: thresholds.Announcer | None = None,
        wall_clock: Callable[[], float] = time.time,
    ) -> None:
        self._client = client
        self._table_name = table_name
        self._defaults = defaults
        self._announcer = announcer
        self._wall_clock = wall_clock
        self._guesses = Cache[_Guess](REMEMBER_SECONDS, wall_clock)
        self._write_seconds = 0.0

    def tenant(self, name: str, plan_limits: Mapping[str, int]) -> Account:
        """A tenant's account. Its own limits beat its plan's, which beat the stack's."""
        return Account(name, self._defaults._replace(**plan_limits))

    def shared_key(self, provider: str) -> Account:
        """The account of the operator's key for a provider."""
        return Account(shared.KEY_PREFIX + provider, Limits(0, 0, 0, 0))

    def read(self, key: Item) -> Item:
        """An item that holds counts, as it stands now."""
        return table.read_item(self._client, self._table_name, key)

    def claim(
        self,
        account: Account,
        charge: Charge | None,
        deadline: Deadline,
        reply_by: Deadline,
        wait_until_connected: Callable[[], object],
    ) -> Verdict:
        """Count a search, or learn which limit forbids it. A shared key's claim has no charge."""
        ends = self._wall_clock() + deadline.remaining()
        lease = counters.new_lease(ends + LEASE_GRACE_SECONDS) if charge else None
        limits, queue_until = self._guesses.get(account.name) or _Guess(account.defaults)

        for _ in range(MAX_CLAIMS):
            pace = None
            if limits.rate_per_second:
                wait_until_connected()  # A search that is late for its turn crowds the next one.
                pace = self._pace(limits.rate_per_second, queue_until, ends)
            claim = Claim(
                self._wall_clock(), charge, lease if quota.needs_lease(limits) else None, pace
            )
            applied, item = self._submit(account, claim, reply_by)
            if applied:
                with suppress(table.UnreadableItem):  # The next refusal will report it.
                    limits = self._learn(account, item, pace)
                return Verdict(account, claim, item, limits)

            if not charge and not item:
                raise MissingSecret(cause="limits: not set")
            now = self._wall_clock()
            usage = standing(item, now)
            limits, queue_until = self._learn(account, item, None), counters.next_turn_ms(item)
            try:
                quota.check(limits, usage, now, ends)
            except SearchError as refusal:
                return Verdict(account, claim, item, limits, refusal)
            if expired := counters.expired_leases(item, now):
                dropping = self._start(account, writes.drop_leases(expired), repeatable=True)
                calls.wait(dropping, reply_by.remaining(), table.STORE)
        raise _turns_lost()

    def await_turn(self, verdict: Verdict, deadline: Deadline, reply_by: Deadline) -> None:
        """Wait until an admitted search may be sent. If its turn is missed, take another."""
        pace, written = verdict.claim.pace, Written(True, verdict.item)
        if not pace:
            return
        rate, ends = pace.rate_per_second, self._wall_clock() + deadline.remaining()
        for _ in range(MAX_CLAIMS):
            next_turn = counters.next_turn_ms(written.item)
            if written.applied:
                turn = (next_turn - quota.gap_ms(rate)) / 1000
                time.sleep(max(0, turn - self._wall_clock()))
                if self._wall_clock() - turn <= quota.MAX_SECONDS_LATE:
                    return
            else:
                quota.check_turn(next_turn / 1000, self._wall_clock(), ends)
            update = writes.take_turn(self._pace(rate, next_turn, ends))
            written = self._wait_for(
                self._start(verdict.account, update, repeatable=True), reply_by
            )
        raise _turns_lost()

    def start_release(
        self, verdict: Verdict, billed: Charge | None, *, sent: bool
    ) -> Future[None] | None:
        """Start to end a claim that succeeded, unless there is nothing to write."""
        account, claim, item = verdict.account, verdict.claim, verdict.item
        changes = writes.corrections(claim, billed, sent=sent)
        to_move: Mapping[str, int] = {}
        with suppress(table.UnreadableItem):  # Whoever reads the bill will be told.
            to_move = days.to_move(item, claim.now)
        is_untidy = to_move or len(counters.old_minutes(item, claim.now)) >= MAX_OLD_MINUTES
        if not (claim.lease or changes or is_untidy):
            return None

        def release() -> None:
            moved: Mapping[str, int] = {}
            try:
                moved = self._copy_days(account.name, to_move)
            finally:  # If the copy failed, the days stay where they are, and the rest goes ahead.
                update = writes.release(claim, item, changes, moved)
                if "UpdateExpression" in update:
                    self._write(account, update, repeatable=bool(claim.lease))

        return in_background(release)

    def start_warning(self, verdict: Verdict) -> Future[None] | None:
        """Start to announce each threshold of the budget that is due, unless none is."""
        announcer, budget = self._announcer, verdict.limits.monthly_budget
        with suppress(table.UnreadableItem):
            if announcer and thresholds.due(verdict.item, budget, verdict.claim.now):
                return in_background(
                    lambda: announcer.announce(verdict.item, budget, verdict.claim.now)
                )
        return None

    def _pace(self, rate_per_second: int, queue_until: int, ends: float) -> Pace:
        """Ask for a turn that is no sooner than the write can return."""
        allowance = min(self._write_seconds, MAX_WRITE_ALLOWANCE_SECONDS)
        earliest = round((self._wall_clock() + allowance) * 1000)
        latest = round(quota.latest_turn(ends) * 1000)
        return Pace(rate_per_second, earliest, latest, joins_queue=queue_until > earliest)

    def _learn(self, account: Account, item: Item, pace: Pace | None) -> Limits:
        """Note what to expect of an item next time, and return its limits."""
        limits = counters.limits(item, account.defaults)
        queue_until = counters.next_turn_ms(item)
        if pace and pace.joins_queue:
            queue_until += QUEUE_LASTS_MS
        self._guesses.put(account.name, _Guess(limits, queue_until))
        return limits

    def _submit(self, account: Account, claim: Claim, reply_by: Deadline) -> Written:
        """Send a claim, and wait for DynamoDB's verdict."""
        update = writes.reserve(claim, account.defaults)
        claiming = self._start(account, update, repeatable=bool(claim.lease))
        try:
            applied, item = self._wait_for(claiming, reply_by)
        except InternalError:
            claiming.add_done_callback(lambda _: self._undo(account, claim, claiming))
            raise
        # A repeated write is refused because the first one worked, and then the lease is there.
        return Written(applied or claim.lease in counters.leases(item), item)

    def _undo(self, account: Account, claim: Claim, claiming: Future[Written]) -> None:
        """Refund a claim that failed or came back too late, and so is followed by no search.

        Without a lease, only DynamoDB's reply can show that there is something to refund.
        """
        if claim.lease or (not claiming.exception() and claiming.result().applied):
            self.start_release(Verdict(account, claim, {}, account.defaults), None, sent=False)

    def _copy_days(self, tenant: str, settled: Mapping[str, int]) -> Mapping[str, int]:
        if settled:
            key = days.item_key(tenant, days.month_of(min(settled)))
            table.update_item(self._client, self._table_name, key, days.copy(settled))
        return settled

    def _wait_for(self, writing: Future[Written], reply_by: Deadline) -> Written:
        began = self._wall_clock()
        written = calls.wait(writing, reply_by.remaining(), table.STORE)
        self._write_seconds = max(0, self._wall_clock() - began)
        return written

    def _start(self, account: Account, update: Update, *, repeatable: bool) -> Future[Written]:
        return in_background(lambda: self._write(account, update, repeatable=repeatable))

    def _write(self, account: Account, update: Update, *, repeatable: bool) -> Written:
        """Make one conditional write. It is tried again only if a repeat cannot count twice."""

        def write() -> Written:
            key = table.item_key(account.name)
            return table.update_item(self._client, self._table_name, key, update)

        return calls.with_one_retry(write) if repeatable else write()


def standing(item: Item, now: float) -> quota.Standing:
    """Where the tenant or the shared key with this item stands now."""
    table.check_format(item)
    return quota.Standing(
        disabled=counters.state(item) != "enabled",
        this_minute=counters.this_minute(item, now),
        this_month=counters.searches(item, counters.month_of(now)),
        in_flight=counters.in_flight(item, now),
        next_turn=counters.next_turn_ms(item) / 1000,
    )


def _turns_lost() -> Busy:
    return Busy("No turn could be kept. Try again.", cause="limits: turns lost")
