"""`websearch plan`: named sets of limits, restrictions and providers, for many tenants."""

from argparse import Namespace

from websearch._contract.restrictions import RESTRICTION_NAMES
from websearch._settings import Limits
from websearch._store.profiles import CACHE_SECONDS
from websearch.admin import Admin, Plan, _plans
from websearch.cli import display, options, output
from websearch.cli.options import CHANGE, FORCE, FORMAT, argument, name

commands = options.Commands()

_PLAN = argument("plan", type=name)
_COLUMNS = (
    "plan",
    "tenants",
    *Limits._fields,
    "providers",
    "reading",
    *RESTRICTION_NAMES,
    "user_budget",
)


@commands.add(
    "set",
    _PLAN,
    *options.LIMITS,
    *options.RESTRICTIONS,
    options.provider_list("--providers"),
    options.reading("--reading"),
    FORCE,
    CHANGE,
)
def set_plan(admin: Admin, arguments: Namespace) -> None:
    """create a plan, or change what is given and keep the rest"""
    plan = admin.set_plan(
        arguments.plan,
        providers=arguments.providers,
        reading=arguments.reading,
        force=arguments.force,
        **options.limits_in(arguments),
        **options.restrictions_in(arguments),
    )
    if plan.tenants:
        print(
            f"Within {CACHE_SECONDS} s, this holds for the tenants on {plan.name}: {plan.tenants}"
        )
    else:
        print(f"The plan {plan.name} is set. No tenant is on it yet.")
    cells = _cells(plan) | {"providers": ",".join(plan.providers) or "default"}
    for setting in (*Limits._fields, "user_budget", "providers", "reading"):
        display.print_setting(setting, cells[setting])
    display.print_restrictions(plan.restrictions)
    if plan.reading and (reason := _plans.why_no_reading(admin.stack, plan.name)):
        output.note(f"Reading is on, but no page can be read. {reason}")


@commands.add("list", FORMAT)
def list_plans(admin: Admin, arguments: Namespace) -> None:
    """list the plans, with what each sets and how many tenants are on it"""
    output.print_fields(arguments.format, _COLUMNS, map(_cells, admin.plans()))


@commands.add("remove", _PLAN, CHANGE)
def remove(admin: Admin, arguments: Namespace) -> None:
    """remove a plan that no tenant is on"""
    admin.remove_plan(arguments.plan)
    print(f"Removed the plan {arguments.plan}.")


def _cells(plan: Plan) -> dict[str, output.Cell]:
    return {
        "plan": plan.name,
        "tenants": plan.tenants,
        **{limit: plan.limits.get(limit, "default") for limit in Limits._fields},
        "providers": plan.providers,
        "reading": {True: "on", False: "off", None: "default"}[plan.reading],
        **display.as_cells(plan.restrictions),
        "user_budget": plan.user_budget or "default",
    }
