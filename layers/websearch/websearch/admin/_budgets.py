"""The rule that a tenant reaches a shared key only under a monthly budget, or an explicit `off`.

The budget may be the tenant's own, its plan's or the stack's. A tenant's own limits hold from the
next search on, while an instance keeps its profile and its plan for a minute. So if its own budget
were cleared just as it got a plan's, it would have neither for that minute. A profile that changes
in such a way is stamped with the time, and the tenant's own budget stays until the minute is over.
"""

import time
from contextlib import suppress
from dataclasses import replace

from websearch._store import profiles, table
from websearch._store.profiles import CACHE_SECONDS, Entry
from websearch.admin._config import Change, Config, Subject, View
from websearch.admin._stack import Stack
from websearch.admin._types import AdminError

BUDGET = "monthly_budget"
STAMP = "changed"


def is_chosen(stack: Stack, config: Config, plan: Config | None) -> bool:
    """Whether a tenant on a plan, or a plan by itself, has a budget or was given `off`."""
    is_given = BUDGET in config.settings or (plan and BUDGET in plan.settings)
    return bool(is_given or stack.default_limits.monthly_budget)


def unbudgeted(stack: Stack, config: Config, plan: Config | None) -> set[Entry]:
    """The shared keys that a tenant on a plan, or a plan by itself, reaches outside the rule."""
    if not config.exists or is_chosen(stack, config, plan):
        return set()
    return {entry for entry in config.on(plan).providers if entry.is_shared}


def outside_the_rule(view: View) -> list[Subject]:
    """The plans and tenants that an earlier release, or a deploy, has left with no budget."""
    configs = view.existing("plan", "tenant")
    return [each.subject for each in configs if unbudgeted(view.stack, each, view.plan_of(each))]


def command(stack: Stack, subject: Subject) -> str:
    """The command that gives a tenant, a plan or a shared key a monthly budget."""
    verb = "set" if subject.kind == "plan" else "limit"
    return stack.suggest(subject.word, verb, subject.name, monthly_budget="N")


def needs_a_stamp(view: View, change: Change) -> bool:
    """Whether instances may go on with a profile that needs its tenant's own budget."""
    if not change.before.state or not change.is_of_the_profile:
        return False
    with suppress(AdminError):  # Under a profile that cannot be read, no search is served.
        old, new = view.in_force(change.before), view.in_force(change.after)
        is_shared = any(entry.is_shared for entry in old.providers)
        return not old.limits.get(BUDGET) and bool(is_shared or new.limits.get(BUDGET))
    return False


def first_step(view: View, change: Change) -> Change | None:
    """The change without the clearing of the tenant's own budget, if that must come later."""
    if not (_clears_own_budget(view, change) and needs_a_stamp(view, change)):
        return None
    settings = {**change.after.settings, BUDGET: change.before.settings[BUDGET]}
    return Change(change.before, replace(change.after, settings=settings))


def seconds_to_wait(view: View, change: Change) -> float:
    """How long it is until every instance has the profile that a change relies on."""
    if not _clears_own_budget(view, change):
        return 0
    keys = [profiles.item_key(change.subject.name)]
    if plan := change.after.readable.plan:
        keys.append(profiles.plan_key(plan))
    changed = max(table.whole_number(view.item(key), STAMP) for key in keys)
    return min(max(0, changed + CACHE_SECONDS - time.time()), CACHE_SECONDS + 1)


def _clears_own_budget(view: View, change: Change) -> bool:
    """Under a stack's budget, no tenant is ever left with none."""
    if change.subject.kind != "tenant" or view.stack.default_limits.monthly_budget:
        return False
    return bool(change.before.settings.get(BUDGET)) and BUDGET not in change.after.settings
