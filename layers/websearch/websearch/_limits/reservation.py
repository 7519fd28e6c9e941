"""One search's claims: on its tenant, once, and on each shared key that it tries."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial

from websearch._aws import calls
from websearch._base.deadline import Deadline
from websearch._contract.attempt import Attempt, Charge
from websearch._contract.errors import InternalError, QuotaExceeded, SearchError, Timeout
from websearch._limits import quota
from websearch._limits.limiter import Account, Limiter, Terms, Verdict
from websearch._store import counters, table

RELEASE_SECONDS = 0.25
WARNING_SECONDS = 1.5  # It takes a new client and a new connection, and comes twice a month.
# A shared key's claim has no lease, so it is made only if there is time to learn what came of it.
MIN_SHARED_SECONDS = 0.2
LATE_SECONDS = 0.05  # all that a release or a warning may add to a deadline


class Reservation:
    """Counts a search once, however many providers it tries.

    Attributes:
        is_refused: Whether the tenant's own claim failed. No other provider can help with that.
    """

    def __init__(
        self,
        limiter: Limiter,
        tenant: str,
        plan_limits: Mapping[str, int],
        deadline: Deadline,
        send_by: Deadline,
    ) -> None:
        self._limiter = limiter
        self._tenant = limiter.tenant(tenant, plan_limits)
        self._deadline = deadline
        self._send_by = send_by
        self._verdicts: dict[str, Verdict] = {}  # by the account's name
        self.is_refused = False

    @property
    def has_claims(self) -> bool:
        """Whether the search got as far as a verdict."""
        return bool(self._verdicts)

    def hold(self, charge: Charge, wait_until_connected: Callable[[], object]) -> None:
        """Count the search and wait for its turn, or raise the limit that was reached."""
        terms = Terms(self._deadline, self._send_by, wait_until_connected)
        if own := self._verdicts.get(self._tenant.name):
            if own.claim.charge != charge and not own.is_in_doubt:
                self._verdicts[own.account.name] = self._limiter.recharge(
                    own, charge, self._send_by
                )
        else:
            try:
                self._claim(self._tenant, terms._replace(charge=charge, may_lease=True))
            except SearchError as error:
                # Waiting for the connection can fail too, and that is the provider's failure.
                self.is_refused = error.stage != "transport"
                raise
        if charge.payer == "operator":
            self._claim_shared_key(charge, terms)

    def release(self, attempts: Sequence[Attempt]) -> str | None:
        """End every claim, and send any warning that is due.

        A failure must not cost the answer, so its cause is only returned.
        """
        releases, warnings = [], []
        for verdict in self._verdicts.values():
            billed = self._billed(verdict.account, attempts)
            if not verdict.refusal:
                sent = any(attempt.sent for attempt in attempts)
                releases.append(self._limiter.start_release(verdict, billed, sent=sent))
            # Once a budget is spent, only refused searches are left to send a warning that failed.
            if billed or isinstance(verdict.refusal, QuotaExceeded):
                warnings.append(self._limiter.start_warning(verdict))
        last_moment = Deadline.after(max(LATE_SECONDS, self._deadline.remaining()))
        release_failure = _wait(releases, RELEASE_SECONDS, last_moment, table.STORE)
        warning_failure = _wait(warnings, WARNING_SECONDS, last_moment, "budget warning")
        return release_failure or warning_failure

    def budget_remaining(self, attempts: Sequence[Attempt]) -> int | None:
        """What this search leaves of the tenant's budget, if it has one."""
        verdict = self._verdicts.get(self._tenant.name)
        if not verdict or not verdict.limits.monthly_budget:
            return None
        searches = counters.searches(verdict.item, counters.month_of(verdict.claim.now))
        if not verdict.refusal and not self._billed(self._tenant, attempts):
            searches -= 1
        return max(0, verdict.limits.monthly_budget - searches)

    def _claim_shared_key(self, charge: Charge, terms: Terms) -> None:
        """Claim in such a way that no tenant can use up, at no cost, what all the others share."""
        if self._deadline.remaining() < MIN_SHARED_SECONDS:
            too_late = Timeout(cause="shared key: too little time to claim")
            too_late.blame = "tenant"
            raise too_late
        _, claim, item, *_ = self._verdicts[self._tenant.name]
        use = counters.in_flight(item, claim.now), counters.in_the_last_minute(item, claim.now)
        terms = terms._replace(
            reply_by=self._deadline,
            may_lease=charge.operation == "read",
            is_busy=partial(quota.is_busy, *use),
        )
        self._claim(self._limiter.shared_key(charge.provider), terms)

    def _claim(self, account: Account, terms: Terms) -> None:
        verdict = self._verdicts[account.name] = self._limiter.claim(account, terms)
        if verdict.refusal:
            raise verdict.refusal
        self._limiter.await_turn(verdict, terms)

    def _billed(self, account: Account, attempts: Sequence[Attempt]) -> Charge | None:
        """What an account is to count the search under, if it is to count it at all."""
        charge = next((attempt.charge for attempt in attempts if attempt.may_be_billed), None)
        if not charge or account == self._tenant:
            return charge
        paid = charge.payer == "operator" and account == self._limiter.shared_key(charge.provider)
        return charge if paid else None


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
