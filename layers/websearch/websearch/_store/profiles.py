"""What is set for a tenant or for a plan: how the table stores it, and how a search reads it.

| Attribute                  | Holds                                                    | Format |
|----------------------------|----------------------------------------------------------|--------|
| `pk`                       | `restrictions#<tenant>` or `plan#<name>`                 |        |
| each field of restrictions | what it restricts to, if it restricts anything           | 1      |
| `providers`                | the list, such as `tavily,brave:shared`                  | 2      |
| `plan`, `reading`          | the field of `Profile` that has its name                 | 2      |
| each field of `Limits`     | a plan's limit. A tenant's own are beside its counters   | 2      |
| `changed`                  | the time of a change that a tenant's budget must outlast |        |
| `handed_over`              | the time of a change that may rely on the tenant's plan  |        |
| `user_budget`              | each user's monthly budget                               | 3      |
| `user_budgets`             | a map of the budgets that single users have instead      | 3      |
| `removed`                  | anything, once a plan is removed. Searches ignore it     |        |

An item has a format only while it needs it. An older release cannot read the newer settings. It
refuses such a tenant after a rollback, so that no plan or budget is ignored.

A profile is not on the item that holds the counters, because DynamoDB charges each write by the
size of the whole item, and every KB of domains would cost every search.
"""

import re
import time
from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from websearch._base.cache import Cache
from websearch._contract.attempt import Payer
from websearch._contract.restrictions import (
    KINDS,
    LEVELS,
    RESTRICTION_NAMES,
    UNRESTRICTED,
    Restrictions,
)
from websearch._settings import Limits
from websearch._store import table
from websearch._store.table import Attribute, Item, Table

KEY_PREFIX = "restrictions#"
PLAN_PREFIX = "plan#"
FORMATS = (1, 2, 3)
CACHE_SECONDS = 60
HANDED_OVER = "handed_over"
REMEMBER_SECONDS = 24 * 3600  # A wrong guess at a tenant's providers costs one read of a key.

# Each setting's type in DynamoDB.
_STORED_TYPES = {
    "safesearch": "S",
    "include_domains": "SS",
    "exclude_domains": "SS",
    "kinds": "SS",
    "providers": "S",
    "reading": "BOOL",
    "plan": "S",
    **dict.fromkeys(Limits._fields, "N"),
    "user_budget": "N",
    "user_budgets": "M",
    "customer_id": "S",
}
_OF_USERS = ("user_budget", "user_budgets")
_FIELDS = ("providers", "reading", "plan", *_OF_USERS)  # of `Profile`, under the same names
_SITES = ("include_domains", "exclude_domains")  # Their order means nothing, so they are sorted.
SETTINGS = tuple(_STORED_TYPES)
# These are on a tenant's own item, where even an older release's `remove` leaves the id.
BESIDE_COUNTERS = (*Limits._fields, "customer_id")
ATTRIBUTES = ("format", *SETTINGS)
# A name has no colon, so that no stored list can pass for `module:name` and load code.
_ENTRY = re.compile(r"(?P<provider>[^\s,:]+)(?P<shared>:shared)?")


class Entry(NamedTuple):
    """One entry of a list of providers. `str` spells it as the operator does."""

    provider: str
    is_shared: bool = False

    @property
    def payer(self) -> Payer:
        """Whose key it uses."""
        return "operator" if self.is_shared else "tenant"

    @property
    def full_name(self) -> str:
        """The name that picks this entry alone, such as `brave:own` or `brave:shared`."""
        return f"{self.provider}:{'shared' if self.is_shared else 'own'}"

    def is_named(self, name: str) -> bool:
        """Whether a request's `provider`, which is in lower case, picks this entry."""
        return name in (self.provider.lower(), self.full_name.lower())

    def __str__(self) -> str:
        return f"{self.provider}:shared" if self.is_shared else self.provider


# The value of one of `SETTINGS`.
Setting = bool | int | str | tuple[str, ...] | tuple[Entry, ...] | Mapping[str, int]


class Profile(NamedTuple):
    """What is set for a tenant or for a plan. Whatever is empty or `None` is left to the next.

    Attributes:
        restrictions: What may be searched.
        providers: The providers to try, in order.
        reading: Whether pages may be read.
        plan: The name of a tenant's plan.
        limits: A plan's limits, by the names of the fields of `Limits`. 0 is no limit.
        user_budget: The monthly budget of each user. 0 is none.
        user_budgets: The users of a tenant that have another budget than that.
    """

    restrictions: Restrictions = UNRESTRICTED
    providers: tuple[Entry, ...] = ()
    reading: bool | None = None
    plan: str | None = None
    limits: Mapping[str, int] = MappingProxyType({})
    user_budget: int | None = None
    user_budgets: Mapping[str, int] = MappingProxyType({})

    def budget_of(self, user: str) -> int:
        """A user's monthly budget, which is 0 if it has none."""
        return self.user_budgets.get(user, self.user_budget or 0)

    def on(self, plan: "Profile") -> "Profile":
        """What holds for this tenant on a plan. Its own settings win, and all restrictions hold."""
        return self._replace(
            restrictions=self.restrictions.and_also(plan.restrictions),
            providers=self.providers or plan.providers,
            reading=plan.reading if self.reading is None else self.reading,
            limits=plan.limits,
            user_budget=plan.user_budget if self.user_budget is None else self.user_budget,
        )


PLAIN = Profile()


def item_key(tenant: str) -> Item:
    """The key of the item that holds a tenant's profile."""
    return table.item_key(KEY_PREFIX + tenant)


def plan_key(name: str) -> Item:
    """The key of the item that holds a plan."""
    return table.item_key(PLAN_PREFIX + name)


def owner(item: Item) -> str | None:
    """The tenant whose profile an item holds, or `None` for any other item of the table."""
    return table.name_after(KEY_PREFIX, item)


def plan_name(item: Item) -> str | None:
    """The plan that an item holds, or `None` for any other item of the table."""
    return table.name_after(PLAN_PREFIX, item)


def settings_of(profile: Profile) -> dict[str, Setting]:
    """Each setting of a profile, by its name. What sets nothing is left out."""

    def flat(of: Profile) -> dict[str, Any]:
        others = {name: getattr(of, name) for name in _FIELDS}
        sites = {name: tuple(sorted(getattr(of.restrictions, name))) for name in _SITES}
        return {**vars(of.restrictions), **sites, **others, **of.limits}

    unset = flat(PLAIN)
    return {name: value for name, value in flat(profile).items() if value != unset.get(name)}


def from_settings(settings: Mapping[str, Any]) -> Profile:
    """The profile that has these settings."""

    def among(*names: str) -> dict[str, Any]:
        return {name: settings[name] for name in names if name in settings}

    return Profile(
        restrictions=Restrictions(**among(*RESTRICTION_NAMES)),
        limits=among(*Limits._fields),
        **among(*_FIELDS),
    )


def to_item(key: Item, profile: Profile) -> Item:
    """The whole item that stores a profile under a key."""
    settings = settings_of(profile)
    attributes = {name: to_attribute(name, value) for name, value in settings.items()}
    return {**key, "format": format_for(settings), **attributes}


def from_item(item: Item) -> Profile:
    """Read a stored profile. Whatever cannot be read raises, so that nothing lapses unseen."""
    if not item:
        return PLAIN
    table.check_format(item, FORMATS)
    return from_settings({name: read_setting(item, name) for name in SETTINGS if name in item})


def format_for(settings: Iterable[str]) -> Attribute:
    """The oldest format that has all of these settings."""
    names = set(settings)
    if names.intersection(_OF_USERS):
        return table.number(3)
    return table.number(1 if names <= set(RESTRICTION_NAMES) else 2)


def to_attribute(name: str, value: Any) -> Attribute:
    """A setting as the table stores it."""
    if name == "providers":
        return {"S": ",".join(map(str, value))}
    match _STORED_TYPES[name]:
        case "N":
            return table.number(value)
        case "SS":
            return {"SS": list(value)}
        case "M":
            return {"M": {user: table.number(budget) for user, budget in value.items()}}
        case stored_type:
            return {stored_type: value}


def read_setting(item: Item, name: str) -> Setting:
    """A setting that an item has. If it is damaged, this raises `UnreadableItem`."""
    stored_type = _STORED_TYPES[name]
    if stored_type == "N":
        return table.whole_number(item, name)
    value: Any = item[name].get(stored_type)
    if value in (None, []) or (name == "safesearch" and value not in LEVELS):
        raise _unreadable("restrictions" if name in RESTRICTION_NAMES else name)
    if name == "providers":
        return tuple(map(_entry, value.split(",")))
    if name == "user_budgets":
        if not all(budget.get("N", "").isdigit() for budget in value.values()):
            raise _unreadable(name)
        return {user: int(value[user]["N"]) for user in sorted(value)}
    if name == "kinds":
        return tuple(kind for kind in KINDS if kind in value)
    return tuple(sorted(value)) if name in _SITES else value


def _entry(text: str) -> Entry:
    if not (match := _ENTRY.fullmatch(text)):
        raise _unreadable("providers")
    return Entry(match["provider"], bool(match["shared"]))


def _unreadable(what: str) -> table.UnreadableItem:
    return table.UnreadableItem(
        f"The tenant's stored {what} cannot be read. Ask the operator to set that again.",
        cause=f"{table.STORE}: unreadable {what}",
    )


class ProfileStore:
    """Reads each tenant's profile, and each plan, once a minute.

    A setting may have moved from a tenant to its plan. The new profile with the old plan would have
    it in neither, so a profile that has just changed has its plan read again.
    """

    def __init__(self, limits_table: Table, wall_clock: Callable[[], float] = time.time) -> None:
        self._table = limits_table
        self._tenants = Cache[Profile](CACHE_SECONDS, wall_clock)
        self._plans = Cache[Profile](CACHE_SECONDS, wall_clock)
        self._last_providers = Cache[tuple[Entry, ...]](REMEMBER_SECONDS, wall_clock)

    def cached(self, tenant: str) -> Profile | None:
        """What holds for a tenant, with its plan, if nothing has to be read for that."""
        own = self._tenants.get(tenant)
        if not own or not own.plan:
            return own
        plan = self._plans.get(own.plan)
        return own.on(plan) if plan else None

    def last_providers(self, tenant: str) -> tuple[Entry, ...]:
        """The list that a tenant had when it was last read. It is only good for a guess."""
        return self._last_providers.get(tenant) or ()

    def read(self, tenant: str) -> Profile:
        """What holds for a tenant, with its plan. Whatever is not cached is read."""
        profile = self._tenants.get(tenant)
        if not profile:
            read_at = self._tenants.now()
            item = self._table.read(item_key(tenant))
            profile = from_item(item)
            if profile.plan and read_at < table.whole_number(item, HANDED_OVER) + CACHE_SECONDS:
                self._plans.drop(profile.plan)
            self._tenants.put(tenant, profile, read_at)
        if profile.plan:
            profile = profile.on(self._plans.get(profile.plan) or self._read_plan(profile.plan))
        if profile.providers:
            self._last_providers.put(tenant, profile.providers)
        else:
            self._last_providers.drop(tenant)
        return profile

    def _read_plan(self, name: str) -> Profile:
        read_at = self._plans.now()
        item = self._table.read(plan_key(name))
        if not item:  # Going on without it would free the tenant from the plan's limits.
            raise _unreadable("plan")
        plan = from_item(item)
        self._plans.put(name, plan, read_at)
        return plan
