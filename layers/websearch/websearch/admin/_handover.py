"""Keeps a setting in force while it moves between a tenant and its plan.

An instance remembers each profile and each plan for a minute. If one side gave a setting up just as
the other took it on, an instance could find it in neither. So the change that takes it on is
stamped with the time, and whatever gives it up waits until that minute is over:

| What moves                             | Stamp         | What heeds it                          |
|----------------------------------------|---------------|----------------------------------------|
| A monthly budget, to the plan          | `changed`     | The clearing of the tenant's own waits |
| Anything in a profile, to its tenants  | `handed_over` | The change to the plan waits           |
| Anything in a profile, to the plan     | `handed_over` | Instances read the plan again          |

A tenant's own limits hold from the next search on, so a budget that moves to it needs no wait.
"""

import math
import time
from contextlib import suppress
from dataclasses import replace

from websearch._contract.restrictions import RESTRICTION_NAMES
from websearch._store import profiles, table
from websearch._store.profiles import CACHE_SECONDS, HANDED_OVER
from websearch._store.table import Attribute
from websearch.admin import _preview
from websearch.admin._budgets import BUDGET
from websearch.admin._config import Change, View
from websearch.admin._types import AdminError

CHANGED = "changed"

_PLANS_HAND_OVER = {*RESTRICTION_NAMES, "reading", "user_budget", "user_budgets"}


def stamps(view: View, change: Change) -> dict[str, Attribute]:
    """The attributes that go with a change to a profile."""
    is_due = {
        CHANGED: _needs_own_budget(view, change),
        HANDED_OVER: change.after.readable.plan and change.before.readable != profiles.PLAIN,
    }
    return {name: table.number(math.ceil(time.time())) for name in is_due if is_due[name]}


def first_step(view: View, change: Change) -> Change | None:
    """The change without the clearing of the tenant's own budget, if that must come later."""
    if not (_clears_own_budget(view, change) and _needs_own_budget(view, change)):
        return None
    settings = {**change.after.settings, BUDGET: change.before.settings[BUDGET]}
    return Change(change.before, replace(change.after, settings=settings))


def is_given_up_by_a_plan(view: View, change: Change) -> bool:
    """Whether a plan loosens a restriction, or gives up its users' budget."""
    if change.subject.kind != "plan":
        return False
    cleared = change.before.settings.keys() - change.after.settings.keys()
    return "user_budget" in cleared or bool(_preview.loosened(view, change))


def seconds_to_wait(view: View, change: Change) -> float:
    """How long it is until every instance has the profiles that a change relies on."""
    if _clears_own_budget(view, change):
        stamp, relied_on = CHANGED, [change.after, view.plan_of(change.after)]
    elif is_given_up_by_a_plan(view, change):
        view, stamp = view.whole, HANDED_OVER
        relied_on = [t for t in view.users(change.subject) if t.settings.keys() & _PLANS_HAND_OVER]
    else:
        return 0
    items = (view.item(config.subject.layouts[-1].key) for config in relied_on if config)
    latest = max((table.whole_number(item, stamp) for item in items), default=0)
    return min(max(0, latest + CACHE_SECONDS - time.time()), CACHE_SECONDS + 1)


def _needs_own_budget(view: View, change: Change) -> bool:
    """Whether instances may go on with a profile that needs its tenant's own budget."""
    if not change.before.state or not change.is_of_the_profile:
        return False
    with suppress(AdminError):  # Under a profile that cannot be read, no search is served.
        old, new = view.in_force(change.before), view.in_force(change.after)
        is_shared = any(entry.is_shared for entry in old.providers)
        return not old.limits.get(BUDGET) and bool(is_shared or new.limits.get(BUDGET))
    return False


def _clears_own_budget(view: View, change: Change) -> bool:
    """Under a stack's budget, no tenant is ever left with none."""
    if change.subject.kind != "tenant" or view.stack.default_limits.monthly_budget:
        return False
    return bool(change.before.settings.get(BUDGET)) and BUDGET not in change.after.settings
