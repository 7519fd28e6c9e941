"""Finds the tenants whom a change to their plan would leave with no key to search with.

One listing of the secrets serves for any number of tenants, and a change that takes no entry away
needs none. A listing can lack a new key, so a few tenants in doubt are also asked for by name.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cache

from websearch._contract.restrictions import Restrictions
from websearch._store import shared
from websearch._store.profiles import Entry, Profile
from websearch.admin import _changes, _inputs
from websearch.admin._aws import Table
from websearch.admin._secrets import Keys
from websearch.admin._serving import Catalog
from websearch.admin._types import AdminError, KeyLocation

MOST_ASKED_BY_NAME = 50  # tenants, each of which takes a call for each key


class Cutoffs:
    """Checks changes to the plans of one stack. It only reads."""

    def __init__(self, catalog: Catalog, keys: Keys, store: Table) -> None:
        self._catalog = catalog
        self._keys = keys
        self._table = store

    def check(self, members: Mapping[str, Profile], old: Profile, new: Profile) -> None:
        """Refuse a change to a plan that leaves no usable key to a member that has one now."""
        if (old.providers, old.restrictions) == (new.providers, new.restrictions):
            return
        cut_off = self._find(members, old, new)
        if not cut_off:
            return
        tenants = "1 tenant" if len(cut_off) == 1 else f"{len(cut_off)} tenants"
        message = f"That would leave {tenants} with no usable key: {_inputs.some_of(cut_off)}."
        for entry in new.providers or [self._catalog.usual]:
            on_shared_key = Entry(entry.provider, is_shared=True)
            if on_shared_key not in new.providers and self._is_shared(entry.provider):
                message += f" To use the shared key, put {on_shared_key} in the list."
        raise AdminError(f"{message} To go ahead anyway, give --force (in Python, force=True).")

    def _find(self, members: Mapping[str, Profile], old: Profile, new: Profile) -> list[str]:
        is_shared = cache(self._is_shared)

        def usable(profile: Profile) -> set[Entry]:
            able = self._catalog.able(profile)
            return {entry for entry in able if not entry.is_shared or is_shared(entry.provider)}

        @cache  # Most members have the same settings.
        def lists(restrictions: Restrictions, own: tuple[Entry, ...]) -> tuple[set[Entry], ...]:
            return tuple(usable(Profile(restrictions, own).on(plan)) for plan in (old, new))

        at_risk = {}
        for tenant, profile in members.items():
            before, after = lists(profile.restrictions, profile.providers)
            if before - after and not self._has_key(after, ()):
                at_risk[tenant] = (before, after)
        if not at_risk:
            return []

        keys = defaultdict[str, set[KeyLocation]](set)
        for key in self._keys.listed():
            keys[key.tenant].add(key)
        in_doubt = [t for t, (_, after) in at_risk.items() if not self._has_key(after, keys[t])]
        if len(in_doubt) <= MOST_ASKED_BY_NAME:
            for tenant in in_doubt:
                keys[tenant] |= self._general_keys(tenant, set.union(*at_risk[tenant]))
        return [tenant for tenant in in_doubt if self._loses(*at_risk[tenant], keys[tenant])]

    def _loses(self, before: set[Entry], after: set[Entry], keys: set[KeyLocation]) -> bool:
        """Whether searches would stop, either in general or for one of the tenant's key stacks."""
        return any(
            self._has_key(before, keys, stack) and not self._has_key(after, keys, stack)
            for stack in {None, *(key.stack for key in keys)}
        )

    def _has_key(
        self, entries: set[Entry], keys: Collection[KeyLocation], stack: str | None = None
    ) -> bool:
        names = {key.name for key in keys if key.stack in (None, stack)}
        return any(
            entry.is_shared or names.issuperset(self._catalog.key_names(entry.provider))
            for entry in entries
        )

    def _general_keys(self, tenant: str, entries: set[Entry]) -> set[KeyLocation]:
        names = {name for entry in entries for name in self._catalog.key_names(entry.provider)}
        places = (KeyLocation(tenant, None, name) for name in names)
        return set(filter(self._keys.is_current, places))

    def _is_shared(self, provider: str) -> bool:
        return _changes.is_shared_key(self._table.get(shared.item_key(provider)))
