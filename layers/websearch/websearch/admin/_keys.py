"""Stores, limits, lists and removes the operator's shared keys.

A shared key exists while its item does and is not marked as removed. The secret is stored before
the item and deleted after the mark, so that an interruption never leaves a key with no limits.
"""

from collections.abc import Mapping

from pydantic import SecretStr

from websearch._store import counters, profiles, shared
from websearch._store.profiles import Entry
from websearch._store.table import Changes, Item
from websearch.admin import _changes, _inputs, _items
from websearch.admin._aws import Table
from websearch.admin._secrets import Keys
from websearch.admin._serving import Catalog
from websearch.admin._types import AdminError, KeyChange, KeyLocation, SharedKey

_EXISTS = f"attribute_exists(pk) AND ({counters.IS_NOT_REMOVED})"


class SharedKeys:
    """The shared keys of one stack. Each is known by its provider's name."""

    def __init__(self, catalog: Catalog, keys: Keys, store: Table) -> None:
        self._catalog = catalog
        self._keys = keys
        self._table = store

    def store(
        self, provider: str, name: str, key: SecretStr, limits: Mapping[str, int | None]
    ) -> KeyChange:
        """Store or replace a key, with the limits that are given. A new one needs both."""
        item_key, changes = shared.item_key(provider), _limit_changes(limits)
        exists = _changes.is_shared_key(self._table.get(item_key))
        if not exists and len(changes) < len(shared.LIMITS):
            raise AdminError(
                "A new shared key needs both --rate-per-second and --monthly-budget, "
                "each a number or off. Nothing was stored."
            )
        where = KeyLocation(shared.OWNER, None, name)
        outcome = self._keys.put(where, key)
        if not exists:
            item = self._table.update(item_key, {**counters.ENABLE, **changes})
        elif not (item := self._table.update_if(_EXISTS, item_key, changes) or {}):
            self._table.update(item_key, {})  # This raises if the cause was a later format.
            self._keys.delete(where)
            raise AdminError(
                f"The shared key for {provider} was removed just now, so the new one was not kept."
            )
        return KeyChange(outcome, counters.state(item))

    def limit(self, provider: str, limits: Mapping[str, int | None]) -> SharedKey:
        """Set the limits that are given, and keep the other."""
        item = self._table.update_if(_EXISTS, shared.item_key(provider), _limit_changes(limits))
        if not item:
            raise _changes.no_shared_key(provider)
        return _items.shared_key(provider, item)

    def listed(self) -> list[SharedKey]:
        """Every shared key, sorted by provider."""
        items = {name: self._table.get(shared.item_key(name)) for name in self._catalog.names}
        return [
            _items.shared_key(name, item)
            for name, item in sorted(items.items())
            if _changes.is_shared_key(item)
        ]

    def remove(self, provider: str) -> None:
        """Delete a key that no list names, and keep its counts. It is safe to run again."""
        item_key = shared.item_key(provider)
        item = self._table.get(item_key)
        exists = _changes.is_shared_key(item)
        if exists:
            if not (users := self._users(provider)):
                self._table.update(item_key, counters.REMOVE)
                if users := self._users(provider):
                    self._table.update(item_key, {name: item.get(name) for name in counters.REMOVE})
            if users:
                raise AdminError(
                    f"{provider}:shared is still in the list of {_inputs.some_of(users)}. "
                    "Take it out of each first."
                )
        names = self._catalog.key_names(provider)
        deleted = [self._keys.delete(KeyLocation(shared.OWNER, None, name)) for name in names]
        if not exists and not any(deleted):
            raise AdminError(f"There is no shared key for {provider}.")

    def _users(self, provider: str) -> list[str]:
        """The tenants and the plans whose own lists name a shared key."""
        entry = str(Entry(provider, is_shared=True))
        return [
            profiles.owner(item) or f"the plan {profiles.plan_name(item)}"
            for item in self._table.scan("providers", _changes.REMOVED)
            if _changes.REMOVED not in item and entry in _list_in(item)
        ]


def _list_in(item: Item) -> list[str]:
    text: str = item.get("providers", {}).get("S", "")
    return text.split(",")


def _limit_changes(limits: Mapping[str, int | None]) -> Changes:
    if None in limits.values():
        raise AdminError("A shared key has no default limits. Give a number, or off.")
    return counters.limit_changes(limits)
