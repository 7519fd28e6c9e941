"""Sets, lists and removes plans.

A removed plan's item stays, with a mark. An instance may go on for a minute with the plan that a
tenant had before, and its searches would fail if that item were gone.
"""

from collections import Counter
from collections.abc import Mapping

from websearch._store import profiles, table
from websearch._store.profiles import PLAIN, Profile
from websearch._store.table import Changes, Item
from websearch.admin import _changes, _inputs
from websearch.admin._aws import Table
from websearch.admin._changes import ATTRIBUTES, REMOVED, Editor
from websearch.admin._checks import Cutoffs
from websearch.admin._serving import Catalog
from websearch.admin._types import AdminError, Plan


class Plans:
    """The plans of one stack."""

    def __init__(self, catalog: Catalog, store: Table, editor: Editor, cutoffs: Cutoffs) -> None:
        self._catalog = catalog
        self._table = store
        self._editor = editor
        self._cutoffs = cutoffs

    def set(self, name: str, changes: Changes, *, force: bool) -> Plan:
        """Create or change a plan, unless that would stop all the searches of a tenant on it.

        With `force`, they may stop for want of a key.
        """
        key = profiles.plan_key(name)
        members = {tenant: _or_plain(item) for tenant, item in self._members(name).items()}

        def work_out(item: Item) -> Profile:
            # A removed plan begins afresh, unless that would free a tenant that is still on it.
            kept = item if _changes.is_plan(item) or members else {}
            plan = self._editor.view.checked(kept, changes)
            self._check_members(members, _or_plain(kept), plan)
            if kept and not force:  # While a plan is missing, none of its tenants can search.
                self._cutoffs.check(members, _or_plain(kept), plan)
            return plan

        return _plan(name, self._editor.change(key, changes, work_out), len(members))

    def exists(self, name: str) -> bool:
        """Whether a plan has this name."""
        return _changes.is_plan(self._table.get(profiles.plan_key(name)))

    def listed(self) -> list[Plan]:
        """Every plan, sorted by name."""
        plans: dict[str, Profile] = {}
        members = Counter[str | None]()
        for item in self._table.scan(*ATTRIBUTES):
            if profiles.owner(item):
                members[plan_of(item)] += 1
            elif (name := profiles.plan_name(item)) and _changes.is_plan(item):
                plans[name] = _changes.read(item)
        return [_plan(name, plans[name], members[name]) for name in sorted(plans)]

    def remove(self, name: str) -> None:
        """Remove a plan that no tenant is on."""
        key = profiles.plan_key(name)
        item = self._table.get(key)
        if not _changes.is_plan(item):
            raise _changes.no_such_plan(name)
        members = self._members(name)
        if not members:
            marked = {**item, REMOVED: table.number(1)}
            if not self._table.swap(key, item, marked, ATTRIBUTES):
                raise AdminError(f"The plan {name} was changed just now, so it was not removed.")
            if members := self._members(name):
                self._table.swap(key, marked, item, ATTRIBUTES)
        if members:
            raise AdminError(
                f"The plan {name} still has tenants: {_inputs.some_of(members)}. "
                "Give each another plan, or none, first."
            )

    def _members(self, name: str) -> dict[str, Item]:
        """The item that holds the profile of each tenant on a plan."""
        return {
            tenant: item
            for item in self._table.scan(*ATTRIBUTES)
            if (tenant := profiles.owner(item)) and plan_of(item) == name
        }

    def _check_members(self, members: Mapping[str, Profile], old: Profile, new: Profile) -> None:
        faults = {}
        for tenant, own in members.items():
            if own._replace(plan=None) == PLAIN:  # The plan alone has been checked.
                continue
            fault = self._catalog.fault(own.on(new))
            if fault and not self._catalog.fault(own.on(old)):
                faults[tenant] = fault
        if faults:
            raise AdminError(
                f"That would stop every search of {_inputs.some_of(faults)}. {faults[min(faults)]}"
            )


def plan_of(item: Item) -> str | None:
    """The plan that a tenant's profile names, even if the rest of it cannot be read."""
    name: str | None = item.get("plan", {}).get("S")
    return name


def _or_plain(item: Item) -> Profile:
    """One damaged item must not hold up a change to a whole plan."""
    try:
        return profiles.from_item(item)
    except table.UnreadableItem:
        return PLAIN


def _plan(name: str, profile: Profile, tenants: int) -> Plan:
    return Plan(
        name=name,
        limits={limit: value or "off" for limit, value in profile.limits.items()},
        restrictions=profile.restrictions,
        providers=tuple(map(str, profile.providers)),
        reading=profile.reading,
        tenants=tenants,
    )
