"""Tenants: finding, showing and listing them, and how one joins, is changed and leaves.

A removed tenant stays removed until `enable`, whatever runs beside the removal. `remove` marks the
tenant before it deletes anything, and whoever stores a key or a token looks for that mark after the
write. So one of the two always deletes what was stored during a removal.
"""

import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Literal

from websearch._contract.hints import near_miss
from websearch._contract.restrictions import UNRESTRICTED
from websearch._contract.text import plain
from websearch._limits import limiter
from websearch._store import counters, table, tokens
from websearch._store.counters import State
from websearch._store.profiles import Entry, Profile
from websearch._store.table import Item
from websearch.admin import _changes, _checks, _history, _inputs, _key_shapes, _serving, _tokens
from websearch.admin._aws import DENIED, ignoring, readable
from websearch.admin._config import ATTRIBUTES, Change, Config, Damage, Edits, Subject, View
from websearch.admin._serving import KeyRing
from websearch.admin._stack import Stack
from websearch.admin._types import (
    AdminError,
    Details,
    KeyLocation,
    Origin,
    Removal,
    Status,
    Tenant,
    TenantExists,
    UnknownTenant,
    was_removed,
)

# Finding


def look_up(stack: Stack, tenant: str, *, new: bool | None = None) -> View:
    """A view of a tenant that has an item, a profile or a secret. Any other name is refused.

    Where a caller may say that the tenant is `new`, the refusal tells it so.
    """
    _inputs.name("tenant", tenant)
    view = View(stack)
    if (new and not _key_shapes.looks_like_a_key(tenant)) or _is_known(view, tenant):
        return view
    _key_shapes.check_new_name("tenant", tenant)
    advice = "" if new is None else _inputs.NEW_ADVICE
    hint = did_you_mean(tenant, set(_all_names(stack)))
    raise UnknownTenant(f"No tenant is named {tenant}. {hint}{advice}")


def did_you_mean(tenant: str, names: Collection[str]) -> str:
    """A sentence that helps with an unknown name. It repeats only a name that is stored."""
    nearest = near_miss(tenant, names, cutoff=0.7)
    return f"Did you mean {nearest}?" if nearest else "Names are case-sensitive."


def _is_known(view: View, tenant: str) -> bool:
    return view.is_stored(Subject("tenant", tenant)) or _has_secret(view.stack, tenant)


def _has_secret(stack: Stack, tenant: str) -> bool:
    """Asking by name finds a key that is not yet listed, and needs no right to list."""
    if any(stack.secrets.exists(KeyLocation(tenant, None, name)) for name in stack.all_key_names):
        return True
    with ignoring(DENIED):
        return any(stack.secrets.listed(tenant, deleted=True))
    return False


def _all_names(stack: Stack) -> Iterator[str]:
    with ignoring(DENIED):  # A sign-up role may not list tenants.
        yield from (key.tenant for key in stack.secrets.listed(deleted=True))
        yield from View.scanned(stack, "pk").names("tenant")


# Showing


def show(view: View, tenant: str) -> Details:
    """All that is known of a tenant."""
    config, ring = view.tenant(tenant), KeyRing(view)
    profile, plan = view.in_force(config), view.plan_of(config)
    keys = ring.of_tenant(tenant)
    prospects = _serving.prospects(view.stack, profile)
    why_no_reading = _serving.why_no_reading(view.stack, profile, ring.has_key(keys))

    def origin(setting: str) -> Origin:
        return _origin(setting, config, plan) if view.stack.uses_table else "stack"

    return Details(
        **vars(_row(view, ring, tenant, keys, time.time())),
        restrictions=profile.restrictions,
        own_restrictions=config.profile.restrictions,
        providers_from=origin("providers"),
        reading=bool(profile.reading) and not why_no_reading,
        reading_from=origin("reading"),
        tokens=tuple(_tokens.listed(view.stack, tenant)),
        passed_over={str(each.entry): each.why_not for each in prospects if not each.kind},
        why_no_reading=why_no_reading if profile.reading else None,
    )


def listed(stack: Stack, plan: str | None) -> list[Tenant]:
    """Every tenant, or those on a plan, from one scan and one listing of the secrets."""
    now = time.time()
    view = View.scanned(stack, *ATTRIBUTES, *counters.current_counters(now))
    ring = KeyRing(view)
    names = sorted({*ring.listed, *view.names("tenant")})
    if plan is not None:
        wanted = _inputs.setting(stack, "plan", plan)
        names = [name for name in names if view.tenant(name).readable.plan == wanted]
        if wanted and not names:
            _checks.check_exists(stack, view.config(Subject("plan", plan)))
    return [_row(view, ring, name, ring.listed[name], now) for name in names]


def in_force(view: View, tenant: str) -> Profile:
    """What holds for a tenant, with its plan. Its list is never empty."""
    return view.in_force(view.tenant(tenant))


def status(view: View, tenant: str, now: float | None = None) -> Status:
    """Where a tenant stands now. A damaged profile does not stop it from being switched off."""
    item, config, now = view.item(table.item_key(tenant)), view.tenant(tenant), now or time.time()
    with readable(item):
        standing = limiter.standing(item, now)

    defaults = view.stack.default_limits._asdict()
    from_plan: dict[str, object] = {}
    if plan := view.plan_of(config):
        from_plan = dict.fromkeys(defaults, Damage.UNREADABLE)
        with suppress(AdminError):
            from_plan = dict(plan.profile.limits) if plan.state else from_plan
    holding = {**defaults, **from_plan, **config.settings}
    user_budget = {**(plan.settings if plan else {}), **config.settings}.get("user_budget", 0)
    return Status(
        tenant=tenant,
        month=counters.month_of(now),
        searches=standing.this_month,
        state=counters.state(item),
        limits={name: shown_limit(holding[name]) for name in defaults},
        own_limits=frozenset(defaults.keys() & config.settings),
        this_minute=standing.this_minute,
        in_flight=standing.in_flight,
        plan=config.readable.plan,
        plan_limits=frozenset(from_plan.keys() - config.settings),
        user_budget=shown_limit(user_budget),
        user_budget_from=_origin("user_budget", config, plan),
        user_budgets={
            plain(user): each or "off" for user, each in config.readable.user_budgets.items()
        },
        customer_id=customer_id(item),
    )


def customer_id(item: Item) -> str | None:
    """The id in a tenant's own item."""
    return plain(item.get("customer_id", {}).get("S", "")) or None


def _origin(setting: str, tenant: Config, plan: Config | None) -> Origin:
    if setting in tenant.settings:
        return "tenant"
    return "plan" if plan and setting in plan.settings else "stack"


def shown_limit(value: object) -> int | Literal["off", "unreadable"]:
    """A stored limit as `Admin` reports it."""
    return (value or "off") if isinstance(value, int) else "unreadable"


def _row(
    view: View, ring: KeyRing, tenant: str, keys: Collection[KeyLocation], now: float
) -> Tenant:
    entries: tuple[Entry, ...] = ()
    is_restricted, has_key = True, ring.has_key(keys)
    with suppress(AdminError):  # One damaged profile must not hide the other tenants.
        profile = in_force(view, tenant)
        entries, is_restricted = profile.providers, profile.restrictions != UNRESTRICTED
    return Tenant(
        **vars(status(view, tenant, now)),
        keys=tuple(sorted(keys, key=lambda key: (key.stack or "", key.name))),
        restricted=is_restricted,
        providers=tuple(map(str, entries)),
        missing_keys=tuple(str(entry) for entry in entries if not has_key(entry)),
    )


# Changing


def create(stack: Stack, tenant: str, edits: Edits) -> None:
    """Take a name that nothing uses. The write that takes it also stores the first settings."""
    _key_shapes.check_new_name("tenant", _inputs.name("tenant", tenant))
    if edits:
        stack.require_table()
    is_used = _has_secret(stack, tenant) or stack.table.get(tokens.item_key(tenant))

    def edit(config: Config) -> Config:
        if is_used or config.state:
            raise TenantExists(
                f"The name {tenant} is taken, by a tenant that exists or was removed. "
                "Choose another."
            )
        return config.edited(edits)

    _changes.make(stack, Subject("tenant", tenant), edit)


def change(
    stack: Stack, tenant: str, edits: Edits, *, new: bool, state: State | None = None
) -> None:
    """Change a tenant's settings or its switch."""

    def edit(config: Config) -> Config:
        if config.state != "removed":  # Any stack must be able to take a tenant back.
            stack.require_table()
        stays_removed = config.state == "removed" and state == "disabled"
        return config.edited(edits, None if stays_removed else state)

    _make(stack, tenant, edit, new=new)


def limit_user(stack: Stack, tenant: str, user: str, edits: Edits, *, new: bool) -> None:
    """Set or clear one user's budget, and keep those of the tenant's other users."""
    if edits.keys() != {"monthly_budget"}:
        raise AdminError(
            "A user has only a monthly budget. "
            "Give --monthly-budget alone (in Python, monthly_budget)."
        )
    stack.require_table()

    def edit(config: Config) -> Config:
        if config.settings.get("user_budgets") is Damage.UNREADABLE:
            raise AdminError(
                f"The stored user_budgets of {tenant} cannot be read. Correct it in the table."
            )
        budgets = {**config.profile.user_budgets, user: edits["monthly_budget"]}
        return config.edited({"user_budgets": _inputs.with_user_budgets(budgets)})

    _make(stack, tenant, edit, new=new)


def admitting(edits: Edits) -> _changes.Edit:
    """The edit that creates a tenant or changes it, and refuses a removed one.

    A new tenant's item makes it known at once, while the listing of secrets lags.
    """

    def edit(config: Config) -> Config:
        if config.state == "removed":
            raise was_removed(config.subject.name)
        return config.edited(edits)

    return edit


def admit(stack: Stack, tenant: str, *, new: bool = True) -> None:
    """Make sure that a tenant exists, before it is given a key or a token."""
    _make(stack, tenant, admitting({}), new=new)


def remove(stack: Stack, tenant: str, key_names: Collection[str]) -> Removal:
    """Switch a tenant off, and delete its tokens and its keys. Its settings stay, for `enable`."""
    deleted, revoked = set[str](), 0
    while True:
        made = _make(stack, tenant, lambda config: config.edited({}, "removed"))
        if made.before == made.after:  # Otherwise the removal's own record stands for its keys.
            _history.record_key(stack, made.subject, "remove key", None)
        revoked += _tokens.revoke_all(stack, tenant)
        unlisted = _history.keys_just_stored(stack, tenant)
        deleted_now, left = stack.secrets.delete_all(tenant, key_names, unlisted)
        deleted |= deleted_now
        if View(stack).tenant(tenant).state == "removed":  # It may have been enabled meanwhile.
            return Removal(len(deleted), revoked, tuple(sorted(deleted)), tuple(sorted(left)))


def _make(stack: Stack, tenant: str, edit: _changes.Edit, *, new: bool | None = None) -> Change:
    view = look_up(stack, tenant, new=new)
    is_known = not new or _is_known(view, tenant)
    return _changes.make(stack, Subject("tenant", tenant), edit, is_known=is_known)
