"""`websearch plan`: named sets of limits, restrictions and providers, for many tenants."""

from argparse import ArgumentParser, Namespace

from websearch._contract.restrictions import RESTRICTION_NAMES
from websearch._settings import Limits
from websearch._store.profiles import CACHE_SECONDS
from websearch.admin import Admin, Plan
from websearch.cli import advice, output
from websearch.cli.registry import Commands, add_providers, name
from websearch.cli.tenant import display, permissions

_COLUMNS = ("plan", "tenants", *Limits._fields, "providers", "reading", *RESTRICTION_NAMES)


def add_commands(group: ArgumentParser) -> None:
    """Add every command for plans."""
    commands = Commands(group)
    parser = commands.add("set", set_plan, takes_tenant=False)
    parser.add_argument("plan", type=name)
    permissions.add_limits(parser, Limits._fields, or_default=True)
    permissions.add_restrictions(parser)
    add_providers(parser, "--providers")
    permissions.add_reading(parser, "--reading")
    parser.add_argument(
        "--force", action="store_true", help="go ahead even if tenants are left with no usable key"
    )

    output.add_format(commands.add("list", list_plans, takes_tenant=False))
    commands.add("remove", remove, takes_tenant=False).add_argument("plan", type=name)


def set_plan(admin: Admin, arguments: Namespace) -> None:
    """create a plan, or change what is given and keep the rest"""
    plan = admin.set_plan(
        arguments.plan,
        providers=arguments.providers,
        reading=arguments.reading,
        force=arguments.force,
        **{limit: getattr(arguments, limit) for limit in Limits._fields},
        **permissions.restrictions_in(arguments),
    )
    if plan.tenants:
        print(
            f"Within {CACHE_SECONDS} s, this holds for the tenants on {plan.name}: {plan.tenants}"
        )
    else:
        print(f"The plan {plan.name} is set. No tenant is on it yet.")
    for limit in Limits._fields:
        display.print_setting(limit, plan.limits.get(limit, "default"))
    display.print_setting("providers", ",".join(plan.providers) or "default")
    display.print_setting("reading", _reading(plan))
    display.print_restrictions(plan.restrictions)
    if plan.reading:
        advice.note_no_reader(plan.providers or [admin.provider])


def list_plans(admin: Admin, arguments: Namespace) -> None:
    """list the plans, with what each sets and how many tenants are on it"""
    output.print_rows(arguments.format, _COLUMNS, map(_listed, admin.plans()))


def remove(admin: Admin, arguments: Namespace) -> None:
    """remove a plan that no tenant is on"""
    admin.remove_plan(arguments.plan)
    print(f"Removed the plan {arguments.plan}.")


def _listed(plan: Plan) -> list[output.Cell]:
    return [
        plan.name,
        plan.tenants,
        *(plan.limits.get(limit, "default") for limit in Limits._fields),
        list(plan.providers),
        _reading(plan),
        *display.as_cells(plan.restrictions).values(),
    ]


def _reading(plan: Plan) -> str:
    return {True: "on", False: "off", None: "default"}[plan.reading]
