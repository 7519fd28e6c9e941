"""The commands that say what a tenant may do: `limit`, `disable`, `enable` and `restrict`."""

import re
from argparse import ArgumentTypeError, Namespace

from websearch._contract.restrictions import KINDS, LEVELS
from websearch._settings import Limits
from websearch._tenants.profiles import CACHE_SECONDS
from websearch.admin import Admin
from websearch.cli import common
from websearch.cli.registry import Commands, add_new
from websearch.cli.tenant import reports

_LIMIT_RULE = "a whole number, off for no limit, or default"


def add_commands(commands: Commands) -> None:
    """Add this module's commands."""
    parser = commands.add("limit", limit)
    add_new(parser)
    for name in Limits._fields:
        option = f"--{name.replace('_', '-')}"
        parser.add_argument(option, type=_limit, metavar="N", help=_LIMIT_RULE)
    add_new(commands.add("disable", disable))
    add_new(commands.add("enable", enable))

    parser = commands.add("restrict", restrict)
    add_new(parser)
    parser.add_argument("--safesearch", metavar="LEVEL", help=f"the floor: {', '.join(LEVELS)}")
    for option, metavar, text in (
        ("--include-domains", "HOSTS", "the only sites allowed, in place of the stored list"),
        ("--exclude-domains", "HOSTS", "the sites denied, in place of the stored list"),
        ("--kinds", "KINDS", f"the kinds allowed, of {', '.join(KINDS)}"),
        ("--lift", "NAMES", "the restrictions to do away with, such as include-domains"),
    ):
        parser.add_argument(option, action="append", metavar=metavar, help=text)
    parser.add_argument("--clear", action="store_true", help="lift all that are not given here")


def limit(admin: Admin, arguments: Namespace) -> None:
    """override the stack's limits for one tenant"""
    limits = {name: getattr(arguments, name) for name in Limits._fields}
    reports.print_status(admin.limit(arguments.tenant, new=arguments.new, **limits), arguments)


def disable(admin: Admin, arguments: Namespace) -> None:
    """refuse the tenant's searches, at once"""
    reports.print_status(admin.disable(arguments.tenant, new=arguments.new), arguments)


def enable(admin: Admin, arguments: Namespace) -> None:
    """serve the tenant's searches again, even if it was removed"""
    reports.print_status(admin.enable(arguments.tenant, new=arguments.new), arguments)


def restrict(admin: Admin, arguments: Namespace) -> None:
    """restrict what a tenant may search; the restrictions that are not named stay"""
    lift = _joined(arguments.lift)
    admin.restrict(
        arguments.tenant,
        safesearch=arguments.safesearch,
        include_domains=_joined(arguments.include_domains),
        exclude_domains=_joined(arguments.exclude_domains),
        kinds=_joined(arguments.kinds),
        lift=() if lift is None else [name.strip() for name in lift.replace("-", "_").split(",")],
        clear=arguments.clear,
        new=arguments.new,
    )
    tenant = arguments.tenant  # It is read again, in case a removal ran beside the change.
    if admin.usage(tenant).state == "removed":
        print(f"{tenant} is removed. {common.way_back(arguments, tenant)}")
    else:
        print(f"Within {CACHE_SECONDS} s, every search of {tenant} is held to these:")
    reports.print_restrictions(admin.restrictions(tenant))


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
