"""What `Admin` takes, returns and raises. No message holds a key or a token."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from websearch._contract.restrictions import Restrictions
from websearch._store.counters import State as State

# A number above 0, "off" for no limit, or "default" for the plan's or the stack's.
Limit = int | Literal["off", "default"]
# Whose setting holds for a tenant.
Origin = Literal["tenant", "plan", "stack"]


@dataclass(frozen=True)
class KeyLocation:
    """Where a key is kept.

    Attributes:
        tenant: The tenant's name.
        stack: The key stack, or `None` for the tenant's general key.
        name: The key's name, such as `BRAVE_SEARCH_KEY`.
    """

    tenant: str
    stack: str | None
    name: str


@dataclass(frozen=True)
class KeyChange:
    """What `set_key` or `set_shared_key` did.

    Attributes:
        outcome: `unchanged` means that the same key was already stored.
        state: The tenant's state now. A disabled tenant stays disabled.
        is_unused: Whether the key's provider is missing from the tenant's list.
    """

    outcome: Literal["created", "replaced", "unchanged"]
    state: State
    is_unused: bool = False


@dataclass(frozen=True)
class Usage:
    """One line of the bill.

    Attributes:
        tenant: The tenant's name.
        month: The calendar month in UTC, such as `2026-12`.
        searches: How many were counted in that month.
        state: The tenant's state now.
    """

    tenant: str
    month: str
    searches: int
    state: State


@dataclass(frozen=True)
class Status(Usage):
    """Where a tenant stands now, in the current month.

    Attributes:
        limits: Each limit in force, by name. It is `unreadable` if what is stored is not a whole
            number. The tenant's searches then fail until that limit is set again.
        own_limits: The names of the limits that are the tenant's own.
        this_minute: The searches so far in this minute.
        in_flight: The searches that are running. Without a budget or a cap, they are not tracked.
        plan: The name of the tenant's plan, if it is on one.
        plan_limits: The names of the limits that come from the plan. The rest are the stack's.
        user_budget: The monthly budget of each of its users.
        user_budget_from: Where that comes from. The stack's is always `off`.
        user_budgets: The users that have a budget of their own instead.
        customer_id: The tenant's id in a billing system, if it was given one.
    """

    limits: Mapping[str, int | Literal["off", "unreadable"]]
    own_limits: frozenset[str]
    this_minute: int
    in_flight: int
    plan: str | None
    plan_limits: frozenset[str]
    user_budget: int | Literal["off", "unreadable"]
    user_budget_from: Origin
    user_budgets: Mapping[str, int | Literal["off"]]
    customer_id: str | None

    def origin(self, limit: str) -> Origin:
        """Where a limit comes from."""
        if limit in self.own_limits:
            return "tenant"
        return "plan" if limit in self.plan_limits else "stack"


@dataclass(frozen=True)
class Tenant(Status):
    """A tenant's status, with its providers and its keys.

    Attributes:
        keys: Where the tenant's own keys are.
        restricted: Whether it or its plan has any restriction.
        providers: The list in force, such as `("tavily", "brave:shared")`. It is empty if the
            tenant's settings cannot be read.
        missing_keys: The entries of that list whose general key, or shared key, is not stored.
    """

    keys: tuple[KeyLocation, ...]
    restricted: bool
    providers: tuple[str, ...]
    missing_keys: tuple[str, ...]


@dataclass(frozen=True)
class Token:
    """What is known of a bearer token once it has been handed out.

    Attributes:
        id: The id by which it is revoked and logged.
        label: The operator's note of what it is for.
        created: When it was made.
        expires: When it stops working, if it ever does.
        user: The user that it searches as, if it was made for one.
    """

    id: str
    label: str
    created: datetime
    expires: datetime | None
    user: str | None


@dataclass(frozen=True)
class NewToken(Token):
    """A token that was just made.

    Attributes:
        token: Its text, which is stored nowhere.
    """

    token: str = field(repr=False)


@dataclass(frozen=True)
class Reencryption:
    """What became of the secrets that were not on the stack's KMS key, by their names.

    Attributes:
        moved: Those that are on it now.
        left: Those that are no provider's key, or are scheduled for deletion.
        failed: Those that AWS did not move, as for want of a right on either KMS key.
    """

    moved: tuple[str, ...]
    left: tuple[str, ...]
    failed: tuple[str, ...]


@dataclass(frozen=True)
class Details(Tenant):
    """All that is known of a tenant.

    Attributes:
        restrictions: Those in force, which are its own and its plan's together.
        own_restrictions: Those that are its own.
        providers_from: Where its list comes from.
        reading: Whether it can read pages.
        reading_from: Where that setting comes from.
        tokens: Its tokens, oldest first, expired ones included.
        passed_over: Each entry of its list that its restrictions rule out, with the reason.
        why_no_reading: Why it cannot read pages, although reading is switched on.
    """

    restrictions: Restrictions
    own_restrictions: Restrictions
    providers_from: Origin
    reading: bool
    reading_from: Origin
    tokens: tuple[Token, ...]
    passed_over: Mapping[str, str]
    why_no_reading: str | None


@dataclass(frozen=True)
class Plan:
    """A named set of limits, restrictions and providers.

    Attributes:
        name: The plan's name.
        limits: The limits that it sets, by name. The others are the stack's.
        restrictions: The restrictions that hold for every tenant on it.
        providers: Its list, which is empty if it leaves that to the stack.
        reading: Whether its tenants may read pages, or `None` if it does not say.
        tenants: How many tenants are on it.
        user_budget: The monthly budget of each user of those tenants, or `None` if it does not say.
    """

    name: str
    limits: Mapping[str, int | Literal["off"]]
    restrictions: Restrictions
    providers: tuple[str, ...]
    reading: bool | None
    tenants: int
    user_budget: int | Literal["off"] | None


@dataclass(frozen=True)
class SharedKey:
    """The operator's key for a provider.

    Attributes:
        provider: The provider's name.
        month: The current month in UTC.
        searches: All tenants' searches with it in that month.
        limits: Its `rate_per_second` and `monthly_budget`.
    """

    provider: str
    month: str
    searches: int
    limits: Mapping[str, int | Literal["off", "unreadable"]]


@dataclass(frozen=True)
class Removal:
    """What `remove` did.

    Attributes:
        keys: How many keys it deleted.
        tokens: How many tokens it deleted.
        deleted: The names of the secrets that held those keys.
        left: The names of the other secrets under the tenant's name. No known provider uses them.
    """

    keys: int
    tokens: int
    deleted: tuple[str, ...]
    left: tuple[str, ...]


@dataclass(frozen=True)
class ImportSummary:
    """What an import wrote, or what a dry run would write.

    Attributes:
        tenants: The tenants in the file.
        new_tenants: Those of them for which nothing was stored.
        limits: The limits in the file.
        keys: The keys in the file.
        existing_keys: Those of them for which a key was already listed. If it differs, it is
            replaced.
        new_names: The names of the new tenants, in the file's order.
        plans: The tenants whose plan the file sets.
        lists: The tenants whose list of providers the file sets.
        unused_keys: The keys in the file whose provider is not in their tenant's list.
    """

    tenants: int
    new_tenants: int
    limits: int
    keys: int
    existing_keys: int
    new_names: tuple[str, ...]
    plans: int = 0
    lists: int = 0
    unused_keys: tuple[KeyLocation, ...] = ()


@dataclass(frozen=True)
class Preview:
    """What one change does in effect, once the tenant's plan and the stack's defaults count too.

    Attributes:
        subject: Such as `tenant:acme`, `plan:pro` or `shared:brave`.
        before: What held, of each setting that is touched. One user's budget is `user:<name>`.
        after: What holds instead.
        loosened: The restrictions that allow something new, and `reading` if it is switched on.
        kept: The tenant's own settings that outlive a change of plan.
        tenants: How many tenants it touches.
        note: Why something that a file asks for is not done. Such an entry is no change.
    """

    subject: str
    before: Mapping[str, Any]
    after: Mapping[str, Any]
    loosened: tuple[str, ...]
    kept: Mapping[str, Any]
    tenants: int
    note: str | None = None


class AdminError(Exception):
    """An operator's action cannot go on. The message says why, and what to do."""


def was_removed(tenant: str) -> AdminError:
    """The refusal to give a removed tenant a key or a token."""
    return AdminError(f"{tenant} was removed. Only enable brings it back.")


class UnknownTenant(AdminError):
    """Nothing is stored for a tenant of this name."""


class TenantExists(AdminError):
    """`create` was given a name that is in use, or was a removed tenant's."""


class BadRows(AdminError):
    """An import wrote nothing, because some of its rows are wrong.

    Attributes:
        problems: Each row's number, as a spreadsheet shows it, and what is wrong with the row.
    """

    def __init__(self, problems: Iterable[tuple[int, str]]) -> None:
        self.problems = sorted(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        lines = [f"Row {number}: {cause}" for number, cause in self.problems]
        return "\n".join(["Nothing was imported.", *lines])
