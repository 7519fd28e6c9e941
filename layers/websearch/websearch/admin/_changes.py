"""Reads and changes the profiles of tenants and of plans.

A change reads the item, works out the whole new profile, and writes it only if the item is still
as it was read. So commands that race lose nothing, and the format follows what the item holds.

No profile may name a plan or a shared key that is removed. Whoever removes one marks it, and then
looks for profiles that name it. Whoever names one writes the profile, and then looks for the mark.
So at least one of the two sees the other, and takes its own write back.
"""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress

from websearch._store import counters, profiles, shared, table
from websearch._store.profiles import PLAIN, Profile
from websearch._store.table import Changes, Item
from websearch.admin._aws import Table, later_format
from websearch.admin._serving import Catalog
from websearch.admin._types import AdminError

REMOVED = "removed"  # the mark on a plan's item, which the functions ignore
ATTRIBUTES = (*profiles.ATTRIBUTES, REMOVED)
MAX_TRIES = 50  # Each one that fails means that another change got through.


def changed(item: Item, changes: Changes) -> Profile:
    """The profile that changes would leave. What they replace need not be readable."""
    return read({name: value for name, value in {**item, **changes}.items() if value is not None})


def read(item: Item) -> Profile:
    """The profile in an item. If it is damaged, the refusal says how to mend it."""
    try:
        return profiles.from_item(item)
    except table.UnknownFormat:
        raise later_format(item) from None
    except table.UnreadableItem as error:
        whose = table.name_of(item).removeprefix(profiles.KEY_PREFIX).replace("#", " ")
        raise AdminError(
            f"A stored setting of {whose} cannot be read ({error.cause}), so searches fail. "
            "Set it again. For restrictions, give --clear and every one that should hold."
        ) from None


def is_plan(item: Item) -> bool:
    """Whether an item that was read under a plan's key holds a plan that is not removed."""
    return bool(item) and REMOVED not in item


def is_shared_key(item: Item) -> bool:
    """Whether an item that was read under a shared key's key holds one that is not removed."""
    return bool(item) and counters.state(item) != "removed"


def no_such_plan(name: str) -> AdminError:
    """The refusal of a plan that is not there."""
    return AdminError(f"No plan is named {name}. `plan list` shows the plans.")


def no_shared_key(provider: str) -> AdminError:
    """The refusal of a shared key that is not there."""
    return AdminError(
        f"There is no shared key for {provider}. Store one with `shared set-key {provider}`."
    )


class View:
    """The profiles as `get` gives their items: from the table itself, or from one scan of it."""

    def __init__(self, catalog: Catalog, get: Callable[[Item], Item]) -> None:
        self.get = get
        self._catalog = catalog

    def in_force(self, own: Profile) -> Profile:
        """What holds for a tenant with this profile, once its plan is taken in."""
        if not own.plan:
            return own
        if item := self.get(profiles.plan_key(own.plan)):
            return own.on(read(item))
        raise AdminError(
            f"The tenant's plan, {own.plan}, is missing from the table, so its searches fail. "
            "Set that plan again, or give the tenant another."
        )

    def checked(self, item: Item, changes: Changes) -> Profile:
        """The profile that changes would leave, unless they would leave no search possible."""
        self.check_names(changes)
        profile = changed(item, changes)
        fault = self._catalog.fault(self.in_force(profile))
        with suppress(AdminError):  # A fault that was there before must not hold up other changes.
            if fault and fault == self._catalog.fault(self.in_force(read(item))):
                return profile
        if fault:
            raise AdminError(fault)
        return profile

    def check_names(self, changes: Changes) -> None:
        """Refuse changes that name a plan or a shared key that is not there."""
        named = changed({}, changes)
        if named.plan and not is_plan(self.get(profiles.plan_key(named.plan))):
            raise no_such_plan(named.plan)
        for entry in named.providers:
            if entry.is_shared and not is_shared_key(self.get(shared.item_key(entry.provider))):
                raise no_shared_key(entry.provider)


def owner(item: Item) -> str | None:
    """The tenant that an item makes known: by being its own item, or by holding its profile."""
    return counters.owner(item) or profiles.owner(item)


def scanned(catalog: Catalog, scan: Iterable[Item]) -> tuple[View, Collection[Item]]:
    """A view that needs no more reads, and its items. Those of tokens and of days are left out."""
    items = {
        table.name_of(item): item
        for item in scan
        if owner(item) or profiles.plan_name(item) or shared.provider_of(item)
    }
    return View(catalog, lambda key: items.get(table.name_of(key), {})), items.values()


class Editor:
    """Changes the profiles in one table, with no more than GetItem and UpdateItem."""

    def __init__(self, catalog: Catalog, store: Table) -> None:
        self.view = View(catalog, store.get)
        self._table = store

    def change_tenant(self, tenant: str, changes: Changes) -> Profile:
        """Change a tenant's own profile, and return it."""
        return self.change(
            profiles.item_key(tenant), changes, lambda item: self.view.checked(item, changes)
        )

    def change(self, key: Item, changes: Changes, work_out: Callable[[Item], Profile]) -> Profile:
        """Store the profile that `work_out` makes of an item by these changes, and return it."""
        for _ in range(MAX_TRIES):
            old = self._table.get(key)
            profile = work_out(old)
            new = profiles.to_item(key, profile)
            if self._table.swap(key, old, new, ATTRIBUTES):
                try:
                    self.view.check_names(changes)
                except AdminError:
                    self._table.swap(key, new, old or _as_if_absent(new), ATTRIBUTES)
                    raise
                return profile
        raise AdminError("Others keep changing the same settings. Try again.")

    def start_tenant(self, tenant: str, profile: Profile) -> bool:
        """Store a tenant's first profile, and return whether it was the first."""
        key = profiles.item_key(tenant)
        return self._table.swap(key, {}, profiles.to_item(key, profile), ATTRIBUTES)


def _as_if_absent(item: Item) -> Item:
    """What takes back a new item without deleting it: a removed plan, or an empty profile."""
    if profiles.plan_name(item):
        return {**item, REMOVED: table.number(1)}
    return profiles.to_item({"pk": item["pk"]}, PLAIN)
