"""Puts together what holds for a tenant, from its own settings, its plan's and the stack's."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import cache, partial

from websearch._contract.restrictions import UNRESTRICTED
from websearch._settings import Limits
from websearch._store import profiles, shared, table
from websearch._store.profiles import Entry, Profile
from websearch._store.table import Item
from websearch.admin import _changes, _inputs, _items, _tokens
from websearch.admin._aws import Table
from websearch.admin._changes import View, owner, scanned
from websearch.admin._plans import plan_of
from websearch.admin._secrets import Keys
from websearch.admin._serving import Catalog
from websearch.admin._stack import DENIED, Deployment, ignoring
from websearch.admin._types import AdminError, Details, KeyLocation, Origin, Status, Tenant


class Standings:
    """Reports on the tenants of one stack. It only reads."""

    def __init__(self, deployment: Deployment, catalog: Catalog, keys: Keys, store: Table) -> None:
        self._deployment = deployment
        self._catalog = catalog
        self._keys = keys
        self._table = store
        self._view = View(catalog, store.get)

    def in_force(self, tenant: str) -> Profile:
        """What holds for a tenant. Its list is never empty."""
        return self._in_force(self._view, tenant)

    def status(self, tenant: str, item: Item) -> Status:
        """Where the tenant with this item stands now."""
        return self._status(self._view, tenant, item)

    def status_among(self, items: Iterable[Item]) -> Callable[[str, Item], Status]:
        """Like `status`, with every profile and plan taken from these items of a scan."""
        return partial(self._status, scanned(self._catalog, items)[0])

    def tenants(self) -> list[Tenant]:
        """Every tenant, sorted by name, from one scan and one listing of the secrets."""
        keys = defaultdict(list)
        for key in self._keys.listed():
            keys[key.tenant].append(key)
        view, items = scanned(self._catalog, self._table.scan())
        names = {*keys, *filter(None, map(owner, items))}
        has_shared_key = cache(partial(self._has_shared_key, view))
        return [self._tenant(view, name, keys[name], has_shared_key) for name in sorted(names)]

    def on_plan(self, plan: str) -> list[Tenant]:
        """The tenants on a plan, or with `none` those on no plan. An unknown plan is refused."""
        changes = _inputs.plan_changes(plan)
        name = _changes.changed({}, changes).plan
        tenants = [tenant for tenant in self.tenants() if tenant.plan == name]
        if not tenants:
            self._view.check_names(changes)
        return tenants

    def details(self, tenant: str) -> Details:
        """All that is known of a tenant."""
        own = _changes.read(self._table.get(profiles.item_key(tenant)))
        with_plan, profile = self._view.in_force(own), self.in_force(tenant)
        # Asking by name finds a key that is not yet listed, and needs no right to list.
        general = (KeyLocation(tenant, None, name) for name in self._deployment.known_key_names)
        keys = set(filter(self._keys.is_current, general))
        with ignoring(DENIED):
            keys.update(self._keys.listed(tenant))
        has_shared_key = partial(self._has_shared_key, self._view)
        return Details(
            **vars(self._tenant(self._view, tenant, keys, has_shared_key)),
            restrictions=profile.restrictions,
            own_restrictions=own.restrictions,
            providers_from=self._origin(own.providers or None, with_plan.providers or None),
            reading=bool(profile.reading),
            reading_from=self._origin(own.reading, with_plan.reading),
            tokens=tuple(_tokens.listed(self._table, tenant)),
        )

    def _in_force(self, view: View, tenant: str) -> Profile:
        profile = view.in_force(_changes.read(view.get(profiles.item_key(tenant))))
        if not self._deployment.uses_table:
            profile = profile._replace(providers=(), reading=None)
        return profile._replace(providers=profile.providers or (self._catalog.usual,))

    def _origin(self, own: object, with_plan: object) -> Origin:
        if with_plan is None or not self._deployment.uses_table:
            return "stack"
        return "plan" if own is None else "tenant"

    def _status(self, view: View, tenant: str, item: Item) -> Status:
        """It never fails for a damaged profile, so that such a tenant can still be switched off."""
        plan = plan_of(view.get(profiles.item_key(tenant)))
        plan_limits: Mapping[str, int | None] = {}
        try:
            plan_limits = view.in_force(Profile(plan=plan)).limits
        except AdminError:
            plan_limits = dict.fromkeys(Limits._fields)
        defaults = self._deployment.default_limits
        return _items.status(tenant, item, plan, plan_limits, defaults, time.time())

    def _has_shared_key(self, view: View, provider: str) -> bool:
        if not _changes.is_shared_key(view.get(shared.item_key(provider))):
            return False
        with ignoring(DENIED):  # A sign-up role cannot see the secret, and trusts the item.
            return self._keys.has_all(shared.OWNER, self._catalog.key_names(provider))
        return True

    def _tenant(
        self,
        view: View,
        tenant: str,
        keys: Collection[KeyLocation],
        has_shared_key: Callable[[str], bool],
    ) -> Tenant:
        entries: tuple[Entry, ...] = ()
        is_restricted = True
        with suppress(AdminError):  # One damaged profile must not hide the other tenants.
            profile = self._in_force(view, tenant)
            entries, is_restricted = profile.providers, profile.restrictions != UNRESTRICTED

        def has_key(entry: Entry) -> bool:
            if entry.is_shared:
                return has_shared_key(entry.provider)
            names = self._catalog.key_names(entry.provider)
            return all(KeyLocation(tenant, None, name) in keys for name in names)

        return Tenant(
            **vars(self._status(view, tenant, view.get(table.item_key(tenant)))),
            keys=tuple(sorted(keys, key=lambda key: (key.stack or "", key.name))),
            restricted=is_restricted,
            providers=tuple(map(str, entries)),
            missing_keys=tuple(str(entry) for entry in entries if not has_key(entry)),
        )
