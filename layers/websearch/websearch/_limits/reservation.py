"""One search's claims: on its tenant and its user, once, and on each shared key that it tries.

A tenant's count is never less than the sum of its users'. So a search is counted for its user only
after its tenant, and in the same month. Its tenant is refunded only once its user surely has been.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial

from websearch._aws import calls
from websearch._base.background import in_background
from websearch._base.deadline import Deadline
from websearch._contract.attempt import Attempt, Charge
from websearch._contract.errors import InternalError, QuotaExceeded, SearchError, Timeout
from websearch._limits import quota
from websearch._limits.limiter import Account, Limiter, Terms, Verdict, WriteInDoubt
from websearch._store import counters, table
from websearch._store.profiles import Profile

RELEASE_SECONDS = 0.25
WARNING_SECONDS = 1.5  # It takes a new client and a new connection, and comes twice a month.
# A shared key's claim has no lease, so it is made only if there is time to learn what came of it.
MIN_SHARED_SECONDS = 0.2
LATE_SECONDS = 0.05  # all that a release or a warning may add to a deadline


class Reservation:
    """Counts a search once, however many providers it tries.

    Attributes:
        is_refused: Whether the tenant's or the user's claim failed. No provider can help with that.
    """

    def __init__(
        self,
        limiter: Limiter,
        tenant: str,
        profile: Profile,
        deadline: Deadline,
        send_by: Deadline,
        user: str | None = None,
    ) -> None:
        self._limiter = limiter
        self._tenant = limiter.tenant(tenant, profile.limits)
        self._user, self._user_budget = user, profile.budget_of(user) if user else 0
        self._has_shared_entry = any(entry.is_shared for entry in profile.providers)
        self._deadline = deadline
        self._send_by = send_by
        self._own: Verdict | None = None
        self._users: Verdict | None = None
        self._may_count_for_user = False
        self._shared: dict[str, Verdict] = {}  # by provider
        self.is_refused = False

    @property
    def has_claims(self) -> bool:
        """Whether the search got as far as a verdict."""
        return bool(self._own or self._users)

    def hold(self, charge: Charge, wait_until_connected: Callable[[], object]) -> None:
        """Count the search and wait for its turn, or raise the limit that was reached."""
        terms = Terms(self._deadline, self._send_by, wait_until_connected)
        if not self._own:
            try:
                self._own = self._claim_tenant_and_user(charge, terms)
            except SearchError as error:
                # Waiting for the connection can fail too, and that is the provider's failure.
                self.is_refused = error.stage != "transport"
                raise
        elif self._own.claim.charge != charge and not self._own.is_in_doubt:
            # It may not take all the time, and yet needs enough to learn what came of it.
            seconds = max(self._send_by.remaining() / 2, RELEASE_SECONDS)
            reply_by = min(Deadline.after(seconds), self._deadline)
            self._own = self._limiter.recharge(self._own, charge, reply_by)
        if charge.payer == "operator":
            self._claim_shared_key(self._own, charge, terms)

    def release(self, attempts: Sequence[Attempt]) -> str | None:
        """End every claim, and send any warning that is due.

        A failure must not cost the answer, so its cause is only returned.
        """
        billed, sent = _billed(attempts), any(attempt.sent for attempt in attempts)
        paid_by = billed.provider if billed and billed.payer == "operator" else None
        ends = [(each, billed if name == paid_by else None) for name, each in self._shared.items()]
        releases: list[Future[None] | None] = []
        warnings = []
        if self._own and self._may_count_for_user and not billed:
            releases.append(in_background(partial(self._refund_user_first, self._own, sent=sent)))
        elif self._own:
            ends.append((self._own, billed))
        for verdict, counted in ends:
            if not verdict.refusal:
                releases.append(self._limiter.start_release(verdict, counted, sent=sent))
            # Once a budget is spent, only refused searches are left to send a warning that failed.
            if counted or isinstance(verdict.refusal, QuotaExceeded):
                warnings.append(self._limiter.start_warning(verdict))
        last_moment = Deadline.after(max(LATE_SECONDS, self._deadline.remaining()))
        release_failure = _wait(releases, RELEASE_SECONDS, last_moment, table.STORE)
        warning_failure = _wait(warnings, WARNING_SECONDS, last_moment, "budget warning")
        return release_failure or warning_failure

    def budget_rests(self, attempts: Sequence[Attempt]) -> dict[str | None, int]:
        """What this search leaves of the user's budget, and under `None` of the tenant's."""
        rests = {}
        for verdict in filter(None, (self._own, self._users)):
            if budget := verdict.limits.monthly_budget:
                searches = counters.searches(verdict.item, counters.month_of(verdict.claim.now))
                is_refunded = not verdict.refusal and not _billed(attempts)
                rests[verdict.account.user] = max(0, budget - searches + is_refunded)
        if self._user_budget and not self._users and any(rests.values()):
            return {}  # The tenant was refused first, so the user's rest is not known.
        return rests

    def _claim_tenant_and_user(self, charge: Charge, terms: Terms) -> Verdict:
        if account := self._users_account(self._limiter.now()):
            self._users = self._limiter.recheck(account, terms.reply_by)
            _check_user(self._users)
        # Its leases show at once when a tenant floods a shared key, whatever its own limits are.
        shares = self._has_shared_entry or charge.payer == "operator"
        own_terms = terms._replace(
            charge=charge, lease="always" if shares else "if the limits need one"
        )
        own = self._own = self._limiter.claim(self._tenant, own_terms)
        if own.refusal:
            raise own.refusal
        if account := self._users_account(own.claim.now):
            self._claim_user(account, terms._replace(counted_at=own.claim.now))
        self._limiter.await_turn(own, own_terms)
        return own

    def _users_account(self, at: float) -> Account | None:
        if not self._user:
            return None
        month = counters.month_of(at)
        account = self._limiter.user(self._tenant.name, self._user, self._user_budget, month)
        if self._user_budget and not account:
            raise InternalError(
                "Users have budgets here, but no table to count them in. Tell the operator.",
                retryable=False,
                cause="records table: not set",
            )
        return account

    def _claim_user(self, account: Account, terms: Terms) -> None:
        try:
            self._users = self._limiter.claim(account, terms)
        except WriteInDoubt:
            self._may_count_for_user = True
            raise
        _check_user(self._users)
        self._may_count_for_user = True

    def _claim_shared_key(self, own: Verdict, charge: Charge, terms: Terms) -> None:
        """Claim in such a way that no tenant can use up, at no cost, what all the others share."""
        if self._deadline.remaining() < MIN_SHARED_SECONDS:
            too_late = Timeout(cause="shared key: too little time to claim")
            too_late.blame = "tenant"
            raise too_late
        item, now = own.item, own.claim.now
        use = counters.in_flight(item, now), counters.in_the_last_minute(item, now)
        terms = terms._replace(
            reply_by=self._deadline,
            lease="always" if charge.operation == "read" else "never",
            is_busy=partial(quota.is_busy, *use),
        )
        account = self._limiter.shared_key(charge.provider)
        verdict = self._shared[charge.provider] = self._limiter.claim(account, terms)
        if verdict.refusal:
            raise verdict.refusal
        self._limiter.await_turn(verdict, terms)

    def _refund_user_first(self, own: Verdict, *, sent: bool) -> None:
        """If the user's count may still hold the search, the tenant's keeps it, as unanswered."""
        kept = own.claim.charge and own.claim.charge._replace(is_answered=False)
        try:
            if self._users and (
                refund := self._limiter.start_release(self._users, None, sent=sent)
            ):
                refund.result()
                kept = None
        finally:
            if release := self._limiter.start_release(own, kept, sent=sent):
                release.result()


def _check_user(verdict: Verdict | None) -> None:
    """A budget is the only limit that a user has."""
    if verdict and verdict.refusal:
        raise QuotaExceeded(
            "This user's monthly budget is used up. It renews on the 1st (UTC), "
            "or the operator can raise it.",
            cause="limits: user_budget",
        )


def _billed(attempts: Sequence[Attempt]) -> Charge | None:
    """What the search is to be counted under, if it is to be counted at all."""
    for attempt in attempts:
        if attempt.may_be_billed:
            return attempt.charge._replace(is_answered=not attempt.error)
    return None


def _wait(
    tasks: Sequence[Future[None] | None], seconds: float, last_moment: Deadline, what: str
) -> str | None:
    """Wait for some work, and return the cause of a failure. Work that is late goes on unseen."""
    until = Deadline.after(min(seconds, last_moment.remaining()))
    cause = None
    for task in filter(None, tasks):
        try:
            calls.wait(task, until.remaining(), what)
        except InternalError as error:
            cause = error.cause
    return cause
