"""Which tenants there are, and how one joins, gets a key and leaves.

A removed tenant stays removed until `enable`, whatever runs beside the removal. `remove` marks the
tenant before it deletes anything, and whoever stores a key or a token looks for that mark after the
write. So one of the two always deletes what was stored during a removal.
"""

from collections.abc import Collection, Iterator

from pydantic import SecretStr

from websearch._contract.hints import near_miss
from websearch._store import counters, profiles, table, tokens
from websearch._store.table import Changes, Item
from websearch.admin import _inputs, _key_shapes, _tokens
from websearch.admin._aws import Table, was_removed
from websearch.admin._changes import Editor, owner
from websearch.admin._secrets import Keys
from websearch.admin._stack import DENIED, Deployment, ignoring
from websearch.admin._types import (
    AdminError,
    KeyChange,
    KeyLocation,
    Removal,
    TenantExists,
    UnknownTenant,
)


class Roster:
    """The tenants of one stack. Each has at least one of an item, a profile and a secret."""

    def __init__(self, deployment: Deployment, keys: Keys, store: Table, editor: Editor) -> None:
        self._deployment = deployment
        self._keys = keys
        self._table = store
        self._editor = editor

    def look_up(self, tenant: str, *, new: bool = False, advice: str = "") -> Item:
        """A known tenant's item. It is empty if the tenant is new, or has not needed one."""
        item = self._table.get(table.item_key(_inputs.name("tenant", tenant)))
        if item or (new and not _key_shapes.looks_like_a_key(tenant)):
            return item
        if self._has_secret(tenant) or self._table.get(profiles.item_key(tenant)):
            return item
        _key_shapes.check_new_name("tenant", tenant)
        hint = did_you_mean(tenant, set(self._names()))
        raise UnknownTenant(f"No tenant is named {tenant}. {hint}{advice}")

    def create(self, tenant: str, changes: Changes) -> Item:
        """Take a name that nothing uses, with its first settings, and return the tenant's item.

        The one write that takes the name also stores the plan. So of two calls one wins, and
        however a call ends, the tenant never exists without its plan.
        """
        _key_shapes.check_new_name("tenant", _inputs.name("tenant", tenant))
        profile = self._editor.view.checked({}, changes)
        other_items = (table.item_key(tenant), tokens.item_key(tenant))
        is_used = self._has_secret(tenant) or any(map(self._table.get, other_items))
        if is_used or not self._editor.start_tenant(tenant, profile):
            raise TenantExists(
                f"The name {tenant} is taken, by a tenant that exists or was removed. "
                "Choose another."
            )
        item = self.admit(tenant, {})
        try:
            self._editor.view.check_names(changes)
        except AdminError as error:  # Taking the plan back would free the tenant from its limits.
            raise AdminError(
                f"{tenant} was created, but what it was given was removed just now. {error}"
            ) from None
        return item

    def store_key(self, where: KeyLocation, key: SecretStr) -> KeyChange:
        """Store a key for a tenant that `admit` has let in, unless it is removed meanwhile."""
        outcome = self._keys.put(where, key)
        state = counters.state(self._table.get(table.item_key(where.tenant)))
        if state != "removed":
            return KeyChange(outcome, state)
        fate = "Its new key could not be deleted, so run remove again."
        with ignoring(DENIED):  # A sign-up role may not delete secrets.
            self._keys.delete(where)
            fate = "Its new key was not kept."
        raise AdminError(f"{where.tenant} was removed just now. {fate}")

    def admit(self, tenant: str, changes: Changes) -> Item:
        """Change a tenant's item, creating it if need be, unless the tenant was removed.

        The item makes a new tenant known at once, while the listing of secrets lags.
        """
        key = table.item_key(tenant)
        if item := self._table.update_if(counters.IS_NOT_REMOVED, key, changes):
            return item
        self._table.ensure_tenant(tenant)  # This raises if the cause was a later format.
        raise was_removed(tenant)

    def remove(self, tenant: str, key_names: Collection[str]) -> Removal:
        """Switch a tenant off, and delete all that it has but its usage and others' secrets."""
        key = table.item_key(tenant)
        deleted: set[str] = set()
        revoked = 0
        while True:
            # The switch goes first, so that no search is served with less than held before.
            self._table.update(key, counters.REMOVE)
            self._table.delete(profiles.item_key(tenant))
            revoked += _tokens.revoke_all(self._table, tenant)
            deleted_now, left = self._keys.delete_all(tenant, key_names)
            deleted |= deleted_now
            # If it was enabled meanwhile, it would now be served without its restrictions.
            if counters.state(self._table.get(key)) == "removed":
                return Removal(len(deleted), revoked, tuple(sorted(deleted)), tuple(sorted(left)))

    def _has_secret(self, tenant: str) -> bool:
        """Asking by name finds a key that is not yet listed, and needs no right to list."""
        names = self._deployment.known_key_names
        if any(self._keys.exists(KeyLocation(tenant, None, name)) for name in names):
            return True
        with ignoring(DENIED):
            return any(self._keys.listed(tenant, deleted=True))
        return False

    def _names(self) -> Iterator[str]:
        with ignoring(DENIED):  # A sign-up role may not list tenants.
            yield from (key.tenant for key in self._keys.listed(deleted=True))
            yield from filter(None, map(owner, self._table.scan("pk")))


def did_you_mean(tenant: str, names: Collection[str]) -> str:
    """A sentence that helps with an unknown name. It repeats only a name that is stored."""
    nearest = near_miss(tenant, names, cutoff=0.7)
    return f"Did you mean {nearest}?" if nearest else "Names are case-sensitive."
