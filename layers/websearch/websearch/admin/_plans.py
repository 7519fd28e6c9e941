"""Sets, lists and removes plans.

A removed plan's item stays, with a mark. An instance may go on for a minute with the plan that a
tenant had before, and its searches would fail if that item were gone.
"""

from collections import Counter

from websearch.admin import _changes, _checks, _serving
from websearch.admin._config import ATTRIBUTES, Config, Edits, Subject, View
from websearch.admin._stack import Stack
from websearch.admin._types import Plan


def set_plan(stack: Stack, name: str, edits: Edits, *, force: bool) -> Plan:
    """Create a plan, or change it."""
    subject = Subject("plan", name)
    members = View(stack).users(subject)

    def edit(config: Config) -> Config:
        # A removed plan begins afresh, unless that would free a tenant that is still on it.
        return (config if config.exists or members else Config(subject)).edited(edits, "enabled")

    return _plan(_changes.make(stack, subject, edit, force=force).after, len(members))


def listed(stack: Stack) -> list[Plan]:
    """Every plan, sorted by name."""
    view = View.scanned(stack, *ATTRIBUTES)
    members = Counter(used for tenant in view.existing("tenant") for used in tenant.named)
    return [_plan(plan, members[plan.subject]) for plan in view.existing("plan")]


def exists(stack: Stack, name: str) -> bool:
    """Whether a plan has this name."""
    return View(stack).config(Subject("plan", name)).exists


def look_up(stack: Stack, name: str) -> None:
    """Refuse a name that no plan has ever had."""
    config = View(stack).config(Subject("plan", name))
    if not config.state:
        _checks.check_exists(stack, config)


def why_no_reading(stack: Stack, name: str) -> str | None:
    """Why a tenant with only this plan's settings could read no page, whatever keys it had."""
    view = View(stack)
    return _serving.why_no_reading(stack, view.in_force(view.config(Subject("plan", name))))


def remove(stack: Stack, name: str) -> None:
    """Remove a plan that no tenant is on."""

    def edit(config: Config) -> Config:
        _checks.check_exists(stack, config)
        return config.edited({}, "removed")

    _changes.make(stack, Subject("plan", name), edit)


def _plan(config: Config, tenants: int) -> Plan:
    profile = config.profile
    return Plan(
        name=config.subject.name,
        limits={limit: value or "off" for limit, value in profile.limits.items()},
        restrictions=profile.restrictions,
        providers=tuple(map(str, profile.providers)),
        reading=profile.reading,
        tenants=tenants,
        user_budget="off" if profile.user_budget == 0 else profile.user_budget,
    )
