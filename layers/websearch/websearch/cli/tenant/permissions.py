"""The commands that say what a tenant may do: its limits, restrictions, plan and providers."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from typing import Any

from websearch._contract.restrictions import KINDS, LEVELS
from websearch._settings import Limits
from websearch._store.profiles import CACHE_SECONDS
from websearch.admin import Admin
from websearch.cli import advice
from websearch.cli.common import option_for
from websearch.cli.registry import Commands, add_new, add_providers, name
from websearch.cli.tenant import display

_LIMIT_RULE = "a whole number, or off for no limit"


def add_commands(commands: Commands) -> None:
    """Add this module's commands."""
    parser = commands.add("limit", limit)
    add_new(parser)
    add_limits(parser, Limits._fields, or_default=True)

    parser = commands.add("plan", plan)
    parser.add_argument("plan", type=name, help="the plan's name, or none")
    add_new(parser)

    parser = commands.add("providers", providers)
    add_providers(parser, "providers")
    add_new(parser)

    parser = commands.add("restrict", restrict)
    add_new(parser)
    add_restrictions(parser)

    parser = commands.add("reading", reading)
    add_reading(parser, "reading")
    add_new(parser)

    add_new(commands.add("disable", disable))
    add_new(commands.add("enable", enable))


def add_limits(parser: ArgumentParser, names: Iterable[str], *, or_default: bool) -> None:
    """Add an option for each of these limits."""
    text = f"{_LIMIT_RULE}, or default" if or_default else _LIMIT_RULE
    for limit_name in names:
        option = option_for(limit_name)
        parser.add_argument(option, type=_limit, metavar="N", help=text)


def add_restrictions(parser: ArgumentParser) -> None:
    """Add the options that `restrictions_in` reads."""
    parser.add_argument("--safesearch", metavar="LEVEL", help=f"the floor: {', '.join(LEVELS)}")
    for option, metavar, text in (
        ("--include-domains", "HOSTS", "the only sites allowed, in place of the stored list"),
        ("--exclude-domains", "HOSTS", "the sites denied, in place of the stored list"),
        ("--kinds", "KINDS", f"the kinds allowed, of {', '.join(KINDS)}"),
        ("--lift", "NAMES", "the restrictions to do away with, such as include-domains"),
    ):
        parser.add_argument(option, action="append", metavar=metavar, help=text)
    parser.add_argument(
        "--clear", action="store_true", help="lift every restriction that is not given here"
    )


def add_reading(parser: ArgumentParser, spelling: str) -> None:
    """Add an argument or an option that says whether pages may be read."""
    choices, text = ("on", "off", "default"), "whether pages may be read"
    parser.add_argument(spelling, type=str.lower, choices=choices, help=text)


def restrictions_in(arguments: Namespace) -> dict[str, Any]:
    """The options for restrictions, as `Admin` takes them."""
    lift = _joined(arguments.lift)
    return {
        "safesearch": arguments.safesearch,
        "include_domains": _joined(arguments.include_domains),
        "exclude_domains": _joined(arguments.exclude_domains),
        "kinds": _joined(arguments.kinds),
        "lift": () if lift is None else list(map(str.strip, lift.replace("-", "_").split(","))),
        "clear": arguments.clear,
    }


def limit(admin: Admin, arguments: Namespace) -> None:
    """override the plan's or the stack's limits for one tenant"""
    limits = {name: getattr(arguments, name) for name in Limits._fields}
    display.print_status(admin.limit(arguments.tenant, new=arguments.new, **limits), arguments)


def disable(admin: Admin, arguments: Namespace) -> None:
    """refuse the tenant's searches, at once"""
    display.print_status(admin.disable(arguments.tenant, new=arguments.new), arguments)


def enable(admin: Admin, arguments: Namespace) -> None:
    """serve the tenant's searches again, even if it was removed"""
    display.print_status(admin.enable(arguments.tenant, new=arguments.new), arguments)


def restrict(admin: Admin, arguments: Namespace) -> None:
    """restrict what a tenant may search; the restrictions that are not named stay"""
    tenant = arguments.tenant
    admin.restrict(tenant, new=arguments.new, **restrictions_in(arguments))
    _announce(admin, arguments, f"every search of {tenant} is held to these:")
    display.print_restrictions(admin.restrictions(tenant))


def providers(admin: Admin, arguments: Namespace) -> None:
    """set the providers that a tenant's searches try"""
    tenant = arguments.tenant
    entries = admin.set_providers(tenant, arguments.providers, new=arguments.new)
    _announce(admin, arguments, f"the searches of {tenant} go to {', then '.join(entries)}.")
    advice.note_missing_keys(admin, arguments, tenant)


def plan(admin: Admin, arguments: Namespace) -> None:
    """put a tenant on a plan, or take it off; its counts stay"""
    status = admin.assign_plan(arguments.tenant, arguments.plan, new=arguments.new)
    _announce(admin, arguments, "this holds:")
    display.print_status(status, arguments)
    advice.note_missing_keys(admin, arguments, status.tenant)


def reading(admin: Admin, arguments: Namespace) -> None:
    """allow or forbid reading pages, which is off unless the tenant or its plan allows it"""
    may_read = admin.set_reading(arguments.tenant, arguments.reading, new=arguments.new)
    _announce(
        admin, arguments, f"{arguments.tenant} {'may' if may_read else 'may not'} read pages."
    )
    if may_read:
        advice.note_no_reader(admin.providers(arguments.tenant))


def _announce(admin: Admin, arguments: Namespace, news: str) -> None:
    """Say what a change will do. The state is read again, in case a removal ran beside it."""
    tenant = arguments.tenant
    if admin.status(tenant).state == "removed":
        print(f"{tenant} is removed. {advice.way_back(arguments, tenant)}")
    else:
        print(f"Within {CACHE_SECONDS} s, {news}")


def _joined(repeats: list[str] | None) -> str | None:
    """An option that is given twice counts both times."""
    return None if repeats is None else ",".join(repeats)


def _limit(text: str) -> int | str:
    text = text.strip().lower()
    if text in ("off", "default"):
        return text
    if not re.fullmatch(r"[0-9]{1,12}", text):
        raise ArgumentTypeError(f"must be {_LIMIT_RULE}")
    return int(text)
