"""What a change would do in effect, once the tenant's plan and the stack's defaults count too."""

from dataclasses import replace

from websearch._contract.hosts import within
from websearch._contract.restrictions import LEVELS, RESTRICTION_NAMES
from websearch._store import profiles
from websearch._store.profiles import Entry
from websearch.admin import _snapshot
from websearch.admin._config import Change, Config, Damage, View
from websearch.admin._snapshot import USER_PREFIX, Snapshot
from websearch.admin._types import Preview


def of(view: View, change: Change) -> Preview:
    """The preview of a change that has passed its checks. A damaged setting does not stop it."""
    before, after, subject = change.before, change.after, change.subject
    old, new = (_in_effect(view, config) for config in (before, after))
    own_before, own_after = _snapshot.of(before), _snapshot.of(after)
    touched = _snapshot.differing(own_before, own_after)
    names = dict.fromkeys([*touched, *_snapshot.differing(old, new)])
    tenants = 1 if subject.kind == "tenant" else _tenants_under(view.whole, change)
    kept = own_after.keys() - {"state", *touched} if "plan" in touched else set()
    return Preview(
        subject=subject.label,
        before={name: _value(old, name) for name in names},
        after={name: _value(new, name) for name in names},
        loosened=loosened(view, change) if tenants else (),
        kept=_snapshot.as_settings({name: own_after[name] for name in kept}),
        tenants=tenants,
    )


def loosened(view: View, change: Change) -> tuple[str, ...]:
    """The restrictions that would allow something new, and `reading` if it is switched on."""
    if not change.before.state:
        return ()
    before, after = map(view.readable_in_force, (change.before, change.after))
    old, new = before.restrictions, after.restrictions
    has_new_sites = not new.include_domains or not _covers(old.include_domains, new.include_domains)
    is_looser = {
        "safesearch": LEVELS.index(new.safesearch) < LEVELS.index(old.safesearch),
        "include_domains": bool(old.include_domains) and has_new_sites,
        "exclude_domains": not _covers(new.exclude_domains, old.exclude_domains),
        "kinds": not set(new.kinds) <= set(old.kinds),
        "reading": bool(after.reading) and not before.reading,
    }
    for name in change.settings.intersection(RESTRICTION_NAMES) - change.after.settings.keys():
        is_looser[name] |= isinstance(change.before.settings[name], Damage)  # It allowed nothing.
    return tuple(name for name, is_so in is_looser.items() if is_so)


def _tenants_under(view: View, change: Change) -> int:
    """How many tenants a plan's change reaches, or have a shared key in the list that holds.

    A tenant's own setting wins over its plan's, unless it is a restriction.
    """
    tenants, subject = view.existing("tenant"), change.subject
    if subject.kind == "plan":
        members = (tenant for tenant in tenants if subject in tenant.named)
        reaches_all = change.is_a_start or not change.settings.isdisjoint(RESTRICTION_NAMES)
        return sum(reaches_all or not change.settings <= each.settings.keys() for each in members)
    entry = Entry(subject.name, is_shared=True)
    return sum(entry in view.readable_in_force(tenant).providers for tenant in tenants)


def _covers(domains: tuple[str, ...], others: tuple[str, ...]) -> bool:
    wider = set(domains)
    return all(within(other, wider) for other in others)


def _in_effect(view: View, config: Config) -> Snapshot:
    if config.subject.kind == "shared key":
        return _snapshot.of(config)
    plan, merged = view.plan_of(config), profiles.settings_of(view.readable_in_force(config))
    settings = {
        **view.stack.default_limits._asdict(),
        "user_budget": 0,
        "safesearch": "off",
        "reading": False,
        **(plan.settings if plan else {}),
        **config.settings,
        **{name: merged[name] for name in (*RESTRICTION_NAMES, "providers") if name in merged},
    }
    return _snapshot.of(replace(config, settings=settings))


def _value(fields: Snapshot, name: str) -> object:
    """A user with no budget of its own has that of all users."""
    return fields.get(name, fields.get("user_budget") if name.startswith(USER_PREFIX) else None)
