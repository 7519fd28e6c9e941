"""What the service can do with a provider. Each operation is a few pure steps around one fetch.

The service does all the rest in the same way for each: the keys, the limits and falling over.
The two operations are in `_searches` and `_reads`.
"""

from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Protocol, Self, TypeVar

from pydantic import SecretStr

from websearch._contract.attempt import OperationName, Response
from websearch._core.report import Report
from websearch._store.profiles import Profile
from websearch.providers.interface import (
    Outbound,
    Provider,
    Traits,
)

T_co = TypeVar("T_co", covariant=True)
# Gives the request to send, when it is told how many seconds are left for the reply.
Prepared = Callable[[float], Outbound]


class Operation(Protocol[T_co]):
    """One request on its way to an answer."""

    @property
    def name(self) -> OperationName:
        """What the log and the bill call it."""

    @property
    def may_fall_over(self) -> bool:
        """Whether another provider's answer could take the place of the first one's."""

    @property
    def is_sequel(self) -> bool:
        """Whether it goes on from an earlier answer, and so should reach the same provider.

        It then keeps to the list's order, and falls over only from a lasting failure, which the
        earlier request will have met too.
        """

    def from_the_start(self) -> Self:
        """The first request of those that a sequel goes on from."""

    @property
    def is_second_best(self) -> bool:
        """Whether this provider would give another kind of answer than the one that is wanted."""

    def narrowed(self, profile: Profile) -> Self:
        """The part that the tenant may ask for. Raises `InvalidRequest` if there is none."""

    def suited_to(self, provider: Provider, traits: Traits) -> Self:
        """The same as this provider must be asked. Raises `InvalidRequest` if it cannot be."""

    def list_price(self, provider: Provider, traits: Traits) -> Decimal | None:
        """What the provider asks for 1,000 of these, in dollars."""

    def prepare(self, provider: Provider, keys: Mapping[str, SecretStr]) -> Prepared:
        """The request to send. Raises `InvalidRequest` for a value that the provider lacks."""

    def finish(self, provider: Provider, response: Response, report: Report) -> T_co:
        """Turn the provider's reply into our answer, or raise its failure."""
