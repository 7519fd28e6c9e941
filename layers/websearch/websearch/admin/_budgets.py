"""The rule that a tenant reaches a shared key only under a monthly budget, or an explicit `off`.

The budget may be the tenant's own, its plan's or the stack's.
"""

from websearch._store.profiles import Entry
from websearch.admin._config import Config, Subject, View
from websearch.admin._stack import Stack

BUDGET = "monthly_budget"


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
