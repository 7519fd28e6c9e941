"""Holds tenants, users and shared keys to their limits across all instances, each in one item.

Theory of operation
-------------------

Before a search is sent, it sends a *claim* to its tenant's item, and then to its user's and to the
shared key's, if it has those. A claim is one conditional write that counts the search, and succeeds
only if every limit has room. DynamoDB applies the writes to an item one at a time, so racing
instances admit exactly the limit. Usually the first claim succeeds.

A claim that is refused changes nothing, and comes back with the item as it stood. `quota.check`
applies the same rules to that item in Python. Either it raises the refusal for the caller, or the
claim had only assumed something wrong, and a corrected one is sent. A property test holds the
condition and the Python rules to the same verdicts.

A *lease* marks a tenant's search as in flight. It carries its own expiry, so a function that dies
cannot hold it for ever, as it would hold a plain counter. A tenant with no cap on searches in
flight, no budget and no shared key needs no lease, and then usually no release either. A claim on a
shared key has one only for a read, which is slow and often refunded, and so must not make the
budget look spent. A user's claim never has one, so that it costs a single write.

With *pacing*, the claim also takes a *turn*, a moment at which the search may be sent. While there
is a queue, it adds one gap to the item's next free turn, and learns from the reply which turn it
got. Any number of instances can do that at once, and none loses. With no queue, it sets the next
free turn to one gap from now. An instance guesses which is the case from what it last saw.

A shared key's queue is *fair*. A busy tenant takes a turn only when the queue is nearly empty, and
until then it waits outside. So however many searches it sends, another tenant finds a short queue.

The *release* gives back the lease, and refunds the counts of a search that was not sent or not
billed. If it fails, the lease expires and the refund is lost. So after a fault a tenant may be
counted for a search that never ran, but a search that ran is always counted.
"""

import random
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Literal, NamedTuple

from websearch._aws import calls
from websearch._base.background import in_background
from websearch._base.cache import Cache
from websearch._base.deadline import Deadline
from websearch._contract.attempt import Charge
from websearch._contract.errors import Busy, InternalError, MissingSecret, SearchError
from websearch._limits import quota, thresholds, writes
from websearch._limits.writes import Claim, Pace
from websearch._settings import Limits
from websearch._store import counters, days, shared, table, users
from websearch._store.table import Item, Table, Update, Written

LEASE_GRACE_SECONDS = 1  # past the deadline, for the release and for clocks that differ
MAX_WRITE_ALLOWANCE_SECONDS = 0.25  # A turn allows for the last write's duration, up to this.
MAX_CLAIMS = 8  # A second is needed after a wrong guess, and a third hardly ever.
MAX_OLD_MINUTES = 10  # Once an item has this many old counters, a write is spent on tidying it.
REMEMBER_SECONDS = 3600  # A wrong guess about an item costs only one more write.
QUEUE_LASTS_MS = 1000  # A queue that was seen is expected to last this long past its end.


class WriteInDoubt(InternalError):
    """A write failed in such a way that it may have been applied all the same."""


class Account(NamedTuple):
    """An item that searches are counted against, and the limits that hold where it has none.

    Attributes:
        table: The table that holds the item.
        name: The item's `pk`.
        defaults: The limits.
        user: The user whose count it is, which is then the item's `sk`.
    """

    table: Table
    name: str
    defaults: Limits
    user: str | None = None

    @property
    def key(self) -> Item:
        """The item's key."""
        key = table.item_key(self.name)
        return {**key, "sk": {"S": self.user}} if self.user else key

    def read(self) -> Item:
        """The item, as it stands now."""
        return self.table.read(self.key)


class Terms(NamedTuple):
    """How one search claims.

    Attributes:
        deadline: When the search must end, which decides how long it may wait for a turn.
        reply_by: When to stop waiting for the table.
        wait_until_connected: Returns once the search could be sent.
        charge: What a tenant's search is counted under. Any other claim has none.
        lease: When the claim takes a lease.
        counted_at: The moment whose month counts it, if that is not now.
        is_busy: Whether its tenant is busy, given the pace of a shared key.
    """

    deadline: Deadline
    reply_by: Deadline
    wait_until_connected: Callable[[], object]
    charge: Charge | None = None
    lease: Literal["never", "if the limits need one", "always"] = "never"
    counted_at: float | None = None
    is_busy: Callable[[int], bool] = lambda _: False


class Verdict(NamedTuple):
    """What came of claiming. The item is as the claim left it, or as it stood at a refusal."""

    account: Account
    claim: Claim
    item: Item
    limits: Limits
    refusal: SearchError | None = None
    is_in_doubt: bool = False  # whether a later write to its counts may or may not have arrived


class _Guess(NamedTuple):
    """What an instance expects of an item. The time is in Unix milliseconds."""

    limits: Limits
    queue_until: int = 0


class Limiter:
    """Makes and releases claims. Without a table of `records`, it cannot count users."""

    def __init__(
        self,
        limits_table: Table,
        defaults: Limits,
        announce: Callable[[Item, int, float], None] | None = None,
        wall_clock: Callable[[], float] = time.time,
        records: Table | None = None,
    ) -> None:
        self._table = limits_table
        self._records = records
        self._defaults = defaults
        self._announce = announce
        self.now = wall_clock
        self._guesses = Cache[_Guess](REMEMBER_SECONDS, wall_clock)
        self._spent_users = Cache[bool](REMEMBER_SECONDS, wall_clock)
        self._write_seconds = 0.0

    def tenant(self, name: str, plan_limits: Mapping[str, int]) -> Account:
        """A tenant's account. Its own limits beat its plan's, which beat the stack's."""
        return Account(self._table, name, self._defaults._replace(**plan_limits))

    def user(self, tenant: str, user: str, budget: int, month: str) -> Account | None:
        """A user's account for one month, if users are counted."""
        name = users.partition(tenant, month)
        return self._records and Account(self._records, name, Limits(0, 0, 0, budget), user)

    def shared_key(self, provider: str) -> Account:
        """The account of the operator's key for a provider."""
        return Account(self._table, shared.KEY_PREFIX + provider, Limits(0, 0, 0, 0))

    def recheck(self, account: Account, reply_by: Deadline) -> Verdict | None:
        """The refusal of a user that this instance saw spend its budget, if it is still spent.

        That takes one read. So an agent that goes on trying takes none of its tenant's turns.
        """
        if not self._spent_users.get(str(account.key)):
            return None
        item, now = calls.within(reply_by.remaining(), table.STORE, account.read), self.now()
        try:
            quota.check(account.defaults, standing(item, now), now, now)
        except SearchError as refusal:
            return Verdict(account, Claim(now, None), item, account.defaults, refusal)
        self._spent_users.drop(str(account.key))
        return None

    def claim(self, account: Account, terms: Terms) -> Verdict:
        """Count a search, or learn which limit forbids it."""
        charge, reply_by = terms.charge, terms.reply_by
        ends = self.now() + terms.deadline.remaining()
        lease = counters.new_lease(ends + LEASE_GRACE_SECONDS) if terms.lease != "never" else None
        limits, queue_until = self._guesses.get(account.name) or _Guess(account.defaults)

        for _ in range(MAX_CLAIMS):
            pace = None
            if limits.rate_per_second:
                terms.wait_until_connected()  # A search that is late for its turn crowds the next.
                pace = self._pace(limits.rate_per_second, queue_until, ends, terms)
            needs_lease = terms.lease == "always" or quota.needs_lease(limits)
            at = terms.counted_at or self.now()
            expires = int(at) + users.KEPT_SECONDS if account.user else None
            claim = Claim(at, charge, lease if needs_lease else None, pace, expires)
            applied, item = self._submit(account, claim, reply_by)
            if applied:
                with suppress(table.UnreadableItem):  # The next refusal will report it.
                    limits = self._learn(account, item, pace)
                return Verdict(account, claim, item, limits)

            if not charge and not item:
                raise MissingSecret(cause="limits: not set")
            now = terms.counted_at or self.now()
            usage = standing(item, now)
            limits, queue_until = self._learn(account, item, None), counters.next_turn_ms(item)
            try:
                quota.check(limits, usage, now, ends)
            except SearchError as refusal:
                if account.user:
                    self._spent_users.put(str(account.key), True)
                return Verdict(account, claim, item, limits, refusal)
            if expired := counters.expired_leases(item, now):
                dropping = _start(account, writes.drop_leases(expired), repeatable=True)
                self._wait_for(dropping, reply_by)
            self._wait_outside(limits.rate_per_second, usage.next_turn, terms)
        raise _turns_lost()

    def await_turn(self, verdict: Verdict, terms: Terms) -> None:
        """Wait until an admitted search may be sent. If its turn is missed, take another."""
        pace, written = verdict.claim.pace, Written(True, verdict.item)
        if not pace:
            return
        rate, ends = pace.rate_per_second, self.now() + terms.deadline.remaining()
        for _ in range(MAX_CLAIMS):
            next_turn = counters.next_turn_ms(written.item)
            if written.applied:
                turn = (next_turn - quota.gap_ms(rate)) / 1000
                time.sleep(max(0, turn - self.now()))
                if self.now() - turn <= quota.MAX_SECONDS_LATE:
                    return
            else:
                quota.check_turn(next_turn / 1000, self.now(), ends)
                self._wait_outside(rate, next_turn / 1000, terms)
            update = writes.take_turn(self._pace(rate, next_turn, ends, terms))
            taking = _start(verdict.account, update, repeatable=True)
            written = self._wait_for(taking, terms.reply_by)
        raise _turns_lost()

    def recharge(self, verdict: Verdict, charge: Charge, reply_by: Deadline) -> Verdict:
        """Count an admitted search under another charge, before it goes to the next provider.

        The release could do that too, but a function that dies makes none. If this write is in
        doubt, so is the charge that holds the search, and the release then corrects no count.
        """
        update = writes.recharge(verdict.claim, charge)
        try:
            moving = _start(verdict.account, update, repeatable=False)
            if self._wait_for(moving, reply_by).applied:
                return verdict._replace(claim=verdict.claim._replace(charge=charge))
        except SearchError as error:
            return verdict._replace(is_in_doubt=isinstance(error, WriteInDoubt))
        return verdict

    def start_release(
        self, verdict: Verdict, billed: Charge | None, *, sent: bool
    ) -> Future[None] | None:
        """Start to end a claim that succeeded, unless there is nothing to write."""
        account, claim, item = verdict.account, verdict.claim, verdict.item
        changes = {} if verdict.is_in_doubt else writes.corrections(claim, billed, sent=sent)
        to_move: Mapping[str, int] = {}
        with suppress(table.UnreadableItem):  # Whoever reads the bill will be told.
            to_move = days.to_move(item, claim.now)
        is_untidy = to_move or len(counters.old_minutes(item, claim.now)) >= MAX_OLD_MINUTES
        if not (claim.lease or changes or is_untidy):
            return None

        def release() -> None:
            moved: Mapping[str, int] = {}
            try:
                if to_move:
                    key = days.item_key(account.name, days.month_in(min(to_move)))
                    account.table.update(key, days.copy(to_move))
                    moved = to_move
            finally:  # If the copy failed, the days stay where they are, and the rest goes ahead.
                update = writes.release(claim, item, changes, moved)
                if "UpdateExpression" in update:
                    _write(account, update, repeatable=bool(claim.lease))

        return in_background(release)

    def start_warning(self, verdict: Verdict) -> Future[None] | None:
        """Start to announce each threshold of the budget that is due, unless none is."""
        item, budget, now = verdict.item, verdict.limits.monthly_budget, verdict.claim.now
        with suppress(table.UnreadableItem):
            if self._announce and thresholds.due(item, budget, now):
                return in_background(partial(self._announce, item, budget, now))
        return None

    def _pace(self, rate_per_second: int, queue_until: int, ends: float, terms: Terms) -> Pace:
        """Ask for a turn that is no sooner than the write can return, if the deadline allows."""
        allowance = min(
            self._write_seconds, MAX_WRITE_ALLOWANCE_SECONDS, terms.deadline.remaining()
        )
        earliest = round((self.now() + allowance) * 1000)
        latest = round(quota.latest_turn(ends) * 1000)
        if terms.is_busy(rate_per_second):
            latest = min(latest, earliest + round(quota.NEARLY_EMPTY_SECONDS * 1000))
        return Pace(rate_per_second, earliest, latest, joins_queue=queue_until > earliest)

    def _wait_outside(self, rate_per_second: int, next_turn: float, terms: Terms) -> None:
        """Let a busy tenant's search wait until the queue will be nearly empty.

        Each wakes at a moment of its own, so that they do not all write at once.
        """
        seconds = next_turn - self.now()
        if (
            rate_per_second
            and terms.is_busy(rate_per_second)
            and seconds > quota.NEARLY_EMPTY_SECONDS
        ):
            time.sleep(seconds - random.uniform(0, quota.NEARLY_EMPTY_SECONDS))  # noqa: S311

    def _learn(self, account: Account, item: Item, pace: Pace | None) -> Limits:
        """Note what to expect of an item next time, and return its limits."""
        if account.user:  # Its limits are in its tenant's profile, so there is nothing to guess.
            return account.defaults
        limits = counters.limits(item, account.defaults)
        queue_until = counters.next_turn_ms(item)
        if pace and pace.joins_queue:
            queue_until += QUEUE_LASTS_MS
        self._guesses.put(account.name, _Guess(limits, queue_until))
        return limits

    def _submit(self, account: Account, claim: Claim, reply_by: Deadline) -> Written:
        """Send a claim, and wait for DynamoDB's verdict."""
        update = writes.reserve(claim, account.defaults)
        claiming = _start(account, update, repeatable=bool(claim.lease))
        try:
            applied, item = self._wait_for(claiming, reply_by)
        except SearchError:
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

    def _wait_for(self, writing: Future[Written], reply_by: Deadline) -> Written:
        began = self.now()
        try:
            written = calls.wait(writing, reply_by.remaining(), table.STORE)
        except InternalError as error:
            failure = writing.exception() if writing.done() else None
            if _is_over_the_items_ceiling(failure):
                reason = "The tenant sends more searches a second than can be counted."
                raise quota.rate_limited("the item's ceiling", 1, reason) from None
            if failure and calls.was_turned_away(failure):
                raise
            raise WriteInDoubt(error.message, cause=error.cause) from None
        self._write_seconds = max(0, self.now() - began)
        return written


def _write(account: Account, update: Update, *, repeatable: bool) -> Written:
    """Make one conditional write. It is tried again only if a repeat cannot count twice."""
    write = partial(account.table.update, account.key, update)
    return calls.with_one_retry(write) if repeatable else write()


def _start(account: Account, update: Update, *, repeatable: bool) -> Future[Written]:
    return in_background(partial(_write, account, update, repeatable=repeatable))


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


def _is_over_the_items_ceiling(error: BaseException | None) -> bool:
    """Whether DynamoDB throttled a write because of this one item, and not of the whole table."""
    return "KeyRangeThroughputExceeded" in str(getattr(error, "response", None))


def _turns_lost() -> Busy:
    return Busy("No turn could be kept. Try again.", cause="limits: turns lost")
