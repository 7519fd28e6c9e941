"""What `Admin` takes, returns and raises. No message holds a key or a token."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from websearch._tenants.counters import State as State

# A number above 0, "off" for no limit, or "default" for the stack's.
Limit = int | Literal["off", "default"]


@dataclass(frozen=True)
class KeyLocation:
    """Where a key is kept. `stack` is `None` for the tenant's general key."""

    tenant: str
    stack: str | None
    name: str


@dataclass(frozen=True)
class KeyChange:
    """What `set_key` did.

    Attributes:
        outcome: `unchanged` means that the same key was already stored.
        state: The tenant's state now. A disabled tenant stays disabled.
    """

    outcome: Literal["created", "replaced", "unchanged"]
    state: State


@dataclass(frozen=True)
class Usage:
    """One line of the bill: a tenant's searches in a calendar month (UTC), and its state now."""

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
        own_limits: The names of the limits that the tenant has in place of the stack's.
        this_minute: The searches so far in this minute.
        in_flight: The searches that are running. Without a budget or a cap, they are not tracked.
    """

    limits: Mapping[str, int | Literal["off", "unreadable"]]
    own_limits: frozenset[str]
    this_minute: int
    in_flight: int


@dataclass(frozen=True)
class Tenant(Status):
    """A tenant's status, with where its keys are and whether it has any restriction."""

    keys: tuple[KeyLocation, ...]
    restricted: bool


@dataclass(frozen=True)
class Token:
    """What is known of a bearer token once it has been handed out."""

    id: str
    label: str
    created: datetime
    expires: datetime | None


@dataclass(frozen=True)
class NewToken(Token):
    """A token that was just made. `token` is its text, which is stored nowhere."""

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
    """

    tenants: int
    new_tenants: int
    limits: int
    keys: int
    existing_keys: int
    new_names: tuple[str, ...]


class AdminError(Exception):
    """An operator's action cannot go on. The message says why, and what to do."""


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
