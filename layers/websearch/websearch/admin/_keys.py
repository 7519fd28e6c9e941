"""Stores and removes providers' keys: tenants' own, and the operator's shared ones.

A shared key exists while its item does and is not marked as removed. The secret is stored before
the item and deleted after the mark, so that an interruption never leaves a key with no limits.
"""

import time
from contextlib import suppress
from dataclasses import replace

from pydantic import SecretStr

from websearch._store import counters, shared, table
from websearch.admin import _changes, _checks, _history, _inputs, _key_shapes, _serving, _tenants
from websearch.admin._aws import DENIED, ignoring, readable
from websearch.admin._config import Config, Edits, Subject, View
from websearch.admin._stack import Stack
from websearch.admin._types import AdminError, KeyChange, KeyLocation, SharedKey

# A tenant's keys


def locate(
    stack: Stack, tenant: object, key_stack: object, provider: object, name: object
) -> KeyLocation:
    """Where the key that an operator means is kept."""
    return KeyLocation(
        _inputs.name("tenant", tenant),
        None if key_stack is None else _inputs.name("stack", key_stack),
        _inputs.key_name(stack, provider, name),
    )


def checked(stack: Stack, where: KeyLocation, key: object, *, is_named: bool) -> SecretStr:
    """A key that may be stored there. `is_named` says that its provider or its name was given."""
    secret = _key_shapes.key(key, where.name)
    if not is_named:
        _key_shapes.check_is_for(stack.usual.provider, secret)
    if where.stack:
        _key_shapes.check_new_name("stack", where.stack)
    return secret


def set_key(stack: Stack, where: KeyLocation, key: SecretStr) -> KeyChange:
    """Store a tenant's key, and create the tenant if it is new."""
    view = _tenants.look_up(stack, where.tenant, new=True)
    _tenants.admit(stack, where.tenant)
    is_unused = False
    with suppress(AdminError):  # A damaged profile is no reason to refuse a key.
        is_unused = _serving.is_unused(stack, _tenants.in_force(view, where.tenant), where.name)
    return replace(store(stack, where, key), is_unused=is_unused)


def store(stack: Stack, where: KeyLocation, key: SecretStr) -> KeyChange:
    """Store a key for a tenant that has been admitted, unless it is removed meanwhile."""
    _history.record_key(stack, Subject("tenant", where.tenant), "store key", where)
    outcome = stack.secrets.put(where, key)
    state = counters.state(stack.table.get(table.item_key(where.tenant)))
    if state != "removed":
        return KeyChange(outcome, state)
    fate = "Its new key could not be deleted, so run remove again."
    with ignoring(DENIED):  # A sign-up role may not delete secrets.
        stack.secrets.delete(where)
        fate = "Its new key was not kept."
    raise AdminError(f"{where.tenant} was removed just now. {fate}")


def restore_key(stack: Stack, where: KeyLocation) -> None:
    """Swap a tenant's key with the one that it replaced."""
    _tenants.look_up(stack, where.tenant)
    _history.record_key(stack, Subject("tenant", where.tenant), "restore key", where)
    stack.secrets.restore(where)


def remove_key(stack: Stack, where: KeyLocation) -> None:
    """Delete one of a tenant's keys."""
    if not _tenants.look_up(stack, where.tenant).tenant(where.tenant).state:
        _tenants.admit(stack, where.tenant)  # Its key may be all that keeps its name taken.
    if stack.secrets.exists(where):
        _history.record_key(stack, Subject("tenant", where.tenant), "remove key", where)
    if not stack.secrets.delete(where):
        key = f"{where.stack}/{where.name}" if where.stack else where.name
        listing = stack.suggest("tenant", "show", where.tenant)
        raise AdminError(f"{where.tenant} has no key {key}. To see its keys, run: {listing}")


# Shared keys


def shared_subject(stack: Stack, provider: object) -> Subject:
    """The shared key that an operator means, whether or not it is stored."""
    stack.require_table()
    return Subject("shared key", _inputs.provider(stack, provider).name)


def shared_location(stack: Stack, subject: Subject, name: object) -> KeyLocation:
    """Where a shared key is kept."""
    return KeyLocation(shared.OWNER, None, _inputs.key_name(stack, subject.name, name))


def set_shared(
    stack: Stack, subject: Subject, key: object, name: object, limits: Edits
) -> KeyChange:
    """Store or replace a shared key, with the limits that are given. A new one needs both."""
    where = shared_location(stack, subject, name)
    secret = _key_shapes.key(key, where.name)
    view = View(stack)
    is_new = not view.config(subject).exists
    if len(_without_defaults(limits)) < len(shared.LIMITS) and is_new:
        raise AdminError(
            "A new shared key needs both --rate-per-second and --monthly-budget, "
            "each a number or off. Nothing was stored."
        )
    planned = _changes.plan(view, subject, lambda config: config.edited(limits, "enabled"))
    _changes.review(view, [planned])
    _history.record_key(stack, subject, "store key", where)
    outcome = stack.secrets.put(where, secret)

    def edit(config: Config) -> Config:
        if is_new or config.exists:
            return config.edited(limits, "enabled" if is_new else None)
        stack.secrets.delete(where)
        raise AdminError(
            f"The shared key for {subject.name} was removed just now, so the new one was not kept."
        )

    made = _changes.make(stack, subject, edit, is_reviewed=True)
    return KeyChange(outcome, made.after.state or "enabled")


def restore_shared(stack: Stack, subject: Subject, name: object) -> None:
    """Swap a shared key with the one that it replaced."""
    _checks.check_exists(stack, View(stack).config(subject))
    where = shared_location(stack, subject, name)
    _history.record_key(stack, subject, "restore key", where)
    stack.secrets.restore(where)


def limit_shared(stack: Stack, subject: Subject, limits: Edits) -> SharedKey:
    """Set the limits that are given, and keep the other. Giving both sets `aws` up."""
    can_start = stack.is_signed(subject.name) and stack.aws_search_region

    def edit(config: Config) -> Config:
        if can_start and not config.exists and len(limits) == len(shared.LIMITS):
            return config.edited(_without_defaults(limits), "enabled")
        _checks.check_exists(stack, config)
        return config.edited(_without_defaults(limits))

    _changes.make(stack, subject, edit)
    return shared_key(View(stack), subject.name)


def shared_keys(view: View) -> list[SharedKey]:
    """Every shared key, sorted by provider."""
    names = sorted(view.stack.providers)
    return [
        shared_key(view, name) for name in names if view.config(Subject("shared key", name)).exists
    ]


def shared_key(view: View, provider: str, month: str | None = None) -> SharedKey:
    """A shared key's limits, and its use in a month, by default the current one."""
    month, item = month or counters.month_of(time.time()), view.item(shared.item_key(provider))
    with readable(item):
        searches = counters.searches(item, month)
    settings = view.config(Subject("shared key", provider)).settings
    limits = {name: _tenants.shown_limit(settings.get(name, 0)) for name in shared.LIMITS}
    return SharedKey(provider, month, searches, limits)


def remove_shared(stack: Stack, subject: Subject) -> None:
    """Delete a key that no list names, and keep its counts. It is safe to run again."""
    change = _changes.make(
        stack, subject, lambda config: Config(subject, "removed") if config.exists else config
    )
    names = stack.key_names(subject.name)
    places = [KeyLocation(shared.OWNER, None, name) for name in names]
    if not change.before.exists and any(map(stack.secrets.exists, places)):
        _history.record_key(stack, subject, "remove key", None)
    deleted = list(map(stack.secrets.delete, places))
    if not change.before.exists and not any(deleted):
        raise AdminError(f"There is no shared key for {subject.name}.")


def _without_defaults(limits: Edits) -> Edits:
    if None in limits.values():
        raise AdminError("A shared key has no default limits. Give a number, or off.")
    return limits
