"""What one fetch came to: its reply, and the attempt that the limiter and the log both read."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import chain
from typing import Literal, NamedTuple

from websearch._contract.errors import AgainstPolicy, SearchError

OperationName = Literal["search", "read"]
Payer = Literal["tenant", "operator"]


class Response(NamedTuple):
    """A provider's whole reply.

    Attributes:
        status: The HTTP status.
        headers: The headers, with their names in lower case.
        body: The body, decompressed.
    """

    status: int
    headers: Mapping[str, str]
    body: bytes


class Charge(NamedTuple):
    """What a fetch is counted under. The price is in dollars for 1,000, if it is known."""

    provider: str
    payer: Payer
    operation: OperationName
    price: Decimal | None
    is_answered: bool = True  # A search can be billed, and still give its caller no answer.


class Attempt(NamedTuple):
    """One try at one entry of a tenant's list of providers.

    Attributes:
        charge: What it is counted under, if it may be billed.
        error: Why it failed, or `None` if it answered.
        sent: Whether any of the request was written to the provider.
        status: The provider's HTTP status, if it replied.
        may_be_billed: Whether it succeeded, or failed in a way that the provider may bill.
        stale_key: Whether its key could not be read again in time, so that an older one was used.
    """

    charge: Charge
    error: SearchError | None
    sent: bool = False
    status: int | None = None
    may_be_billed: bool = False
    stale_key: bool = False

    @property
    def may_fail_over(self) -> bool:
        """Whether the next entry may be tried: this one cost nothing, and forbade nothing."""
        return not self.may_be_billed and not isinstance(self.error, AgainstPolicy)


def decisive(attempts: Sequence[Attempt]) -> Attempt:
    """The attempt whose outcome the caller gets.

    An attempt that ended the search is that one, so that a counted search never looks free.
    Otherwise it is the first failure that is worth retrying, or else the first that names a field
    to change, or else the first.
    """
    if not attempts[-1].may_fail_over:
        return attempts[-1]
    retryable = (each for each in attempts if each.error and each.error.retryable)
    about_a_field = (each for each in attempts if each.error and each.error.field)
    return next(chain(retryable, about_a_field, attempts))
