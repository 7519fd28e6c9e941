"""The rules that every change must pass, wherever it comes from. A new rule goes in `check`.

A fault that was there before a change never holds it up, so that a subject can always be mended.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial

from websearch._contract.hints import counted, first_few
from websearch._contract.restrictions import RESTRICTION_NAMES
from websearch._store.profiles import Entry, Profile
from websearch.admin import _budgets, _serving
from websearch.admin._config import Change, Config, Subject, View, with_a_list
from websearch.admin._stack import Stack
from websearch.admin._types import AdminError, KeyLocation

MOST_ASKED_BY_NAME = 50  # tenants, each of which takes a call for each key
_NAMES_IN_A_MESSAGE = 5


def check(view: View, change: Change, *, force: bool) -> None:
    """Raise `AdminError` if a change may not be made."""
    before, after, subject = change.before, change.after, change.subject
    if before.exists and not after.exists:
        check_unused(view, subject)
    if change.is_a_start and subject.kind == "tenant" and before.state:
        _check_can_come_back(view, after)
    if change.is_a_start and subject.kind == "plan":
        _check_is_no_twin(view, subject.name)
    for needed in change.needs:
        check_exists(view.stack, view.config(needed))
    if subject.kind == "shared key":
        return
    if change.is_of_the_profile or change.is_a_start:
        _check_can_search(view, change)
    _check_budget(view, change)
    if subject.kind == "plan":
        _check_members(view, change, force=force)
        _check_members_budgets(view, change)


def check_exists(stack: Stack, config: Config) -> None:
    """Refuse a plan or a shared key that is not there."""
    kind, name = config.subject
    if config.exists:
        return
    if kind == "plan":
        listing = stack.suggest("plan", "list")
        raise AdminError(f"No plan is named {name}. To see the plans, run: {listing}")
    raise AdminError(f"There is no shared key for {name}. {stack.how_to_share(name)}")


def check_unused(view: View, subject: Subject) -> None:
    """Refuse to do without a plan or a shared key that something still names."""
    if subject.kind == "tenant" or not (users := view.users(subject)):
        return
    names = some_of([str(user.subject) for user in users])
    if subject.kind == "plan":
        raise AdminError(
            f"The plan {subject.name} still has tenants: {names}. "
            "Give each another plan, or none, first."
        )
    raise AdminError(
        f"{subject.name}:shared is still in the list of {names}. Take it out of each first."
    )


def some_of(names: Collection[str]) -> str:
    """Stored names for a sentence, with only the first few of many."""
    return first_few(sorted(names), _NAMES_IN_A_MESSAGE)


def _check_is_no_twin(view: View, name: str) -> None:
    """A change that is meant for a plan must not make a second one instead."""
    for plan in view.existing("plan"):
        if plan.subject.name != name and plan.subject.name.lower() == name.lower():
            raise AdminError(f"Names are case-sensitive. Did you mean {plan.subject}?")


def _check_can_come_back(view: View, tenant: Config) -> None:
    """Refuse to enable a removed tenant with less than once held for it."""
    name, plan = tenant.subject.name, view.plan_of(tenant)
    if tenant.is_wiped:
        cause = f"An earlier release removed {name}, and deleted its limits and restrictions."
    elif plan and not plan.exists:
        cause = f"{name} was on {plan.subject}, which has been removed."
    else:
        return
    raise AdminError(
        f"{cause} Set any that it should have, and give it a plan or none, before you enable it: "
        f"{view.stack.suggest('tenant', 'plan', name, 'PLAN')}"
    )


def _check_budget(view: View, change: Change) -> None:
    """Refuse to let a tenant or a plan reach a shared key with no budget."""
    if not (change.settings or change.is_a_start):
        return
    was, now = (
        _budgets.unbudgeted(view.stack, config, view.plan_of(config))
        for config in (change.before, change.after)
    )
    if not now - was:
        return
    advice = f"First run: {_budgets.command(view.stack, change.subject)}"
    if _budgets.BUDGET in change.settings:
        advice = "Keep its budget, or write off for no limit."
    elif change.subject.kind == "plan" or not change.before.state:
        advice = "Add --monthly-budget (in Python or in a file, monthly_budget)."
    raise AdminError(
        f"That would let {change.subject} spend {min(now - was)} without limit. It needs a "
        f"monthly budget, as a number or off. {advice}"
    )


def _check_members_budgets(view: View, change: Change) -> None:
    """Refuse to take a plan's budget from tenants that have shared keys in their own lists."""
    if _budgets.BUDGET not in change.settings or _budgets.BUDGET in change.after.settings:
        return
    outside = partial(_budgets.unbudgeted, view.stack)
    freed = [
        member.subject.name
        for member in view.users(change.subject)
        if outside(member, change.after) - outside(member, change.before)
    ]
    if freed:
        raise AdminError(
            f"That would let {some_of(freed)} spend a shared key without limit. Keep the plan's "
            "monthly budget, write off for no limit, or first give each tenant its own."
        )


def _check_can_search(view: View, change: Change) -> None:
    """Refuse settings under which no provider could serve a search, even with a key."""
    if not (fault := _serving.fault(view.stack, view.in_force(change.after))):
        return
    with suppress(AdminError):
        was = _serving.fault(view.stack, view.in_force(change.before))
        if fault == was and not change.is_a_start:
            return
    raise AdminError(fault)


def _check_members(view: View, change: Change, *, force: bool) -> None:
    """Refuse a change to a plan that would stop all the searches of a tenant on it."""
    if change.settings.isdisjoint(("providers", *RESTRICTION_NAMES)):
        return
    stack = view.stack
    faults: dict[str, str] = {}
    lists: dict[str, tuple[Profile, Profile]] = {}
    for member in view.users(change.subject):
        old, new = (with_a_list(stack, member.on(plan)) for plan in (change.before, change.after))
        if (fault := _serving.fault(stack, new)) and not _serving.fault(stack, old):
            faults[member.subject.name] = fault
        lists[member.subject.name] = old, new
    if faults:
        raise AdminError(
            f"That would stop every search of {some_of(faults)}. {faults[min(faults)]}"
        )
    # While a plan is missing, none of its tenants can search.
    if change.before.state and not force:
        check_keys_remain(view, lists)


def check_keys_remain(view: View, lists: Mapping[str, tuple[Profile, Profile]]) -> None:
    """Refuse to leave tenants with no usable key. Each is given with what held, and what will."""
    stack = view.stack
    at_risk = {
        tenant: (old, new)
        for tenant, (old, new) in lists.items()
        if _serving.able(stack, old) - _serving.able(stack, new)
    }
    if cut_off := _left_with_no_key(view, at_risk):
        raise _about_keys(view, at_risk[min(cut_off)][1], cut_off)


def _left_with_no_key(view: View, at_risk: Mapping[str, tuple[Profile, Profile]]) -> list[str]:
    """One listing of the secrets serves for any number of tenants.

    A listing can lack a new key, so a few tenants in doubt are also asked for by name.
    """
    stack, ring = view.stack, _serving.KeyRing(view)

    def can_search(profile: Profile, keys: Collection[KeyLocation], key_stack: str | None) -> bool:
        return any(map(ring.has_key(keys, key_stack), _serving.able(stack, profile)))

    def is_cut_off(tenant: str) -> bool:
        """Whether searches would stop, either in general or for one of the tenant's key stacks."""
        (before, after), keys = at_risk[tenant], ring.listed[tenant]
        return any(
            can_search(before, keys, key_stack) and not can_search(after, keys, key_stack)
            for key_stack in {None, *(key.stack for key in keys)}
        )

    in_doubt = [
        tenant
        for tenant, (_, after) in at_risk.items()
        if not can_search(after, (), None) and not can_search(after, ring.listed[tenant], None)
    ]
    if len(in_doubt) <= MOST_ASKED_BY_NAME:
        for tenant in in_doubt:
            entries = {entry for profile in at_risk[tenant] for entry in profile.providers}
            names = {name for entry in entries for name in stack.key_names(entry.provider)}
            ring.listed[tenant] |= stack.secrets.current(tenant, names)
    return list(filter(is_cut_off, in_doubt))


def _about_keys(view: View, profile: Profile, cut_off: Collection[str]) -> AdminError:
    tenants = counted(len(cut_off), "tenant", "tenants")
    message = f"That would leave {tenants} with no usable key: {some_of(cut_off)}."
    for provider, _ in profile.providers:
        entry = Entry(provider, is_shared=True)
        if entry not in profile.providers and view.config(Subject("shared key", provider)).exists:
            message += f" To use the shared key, put {entry} in the list."
    return AdminError(f"{message} To go ahead anyway, give --force (in Python, force=True).")
