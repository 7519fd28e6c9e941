"""The commands that only read: `list`, `usage` and `failures`."""

from argparse import Namespace
from dataclasses import fields
from operator import attrgetter

from websearch._contract.hosts import as_written
from websearch._contract.restrictions import UNRESTRICTED
from websearch._settings import Limits
from websearch.admin import (
    Admin,
    Restrictions,
    Status,
    Tenant,
    Usage,
    UsageByDay,
    UsageByMonth,
    UsageByProvider,
)
from websearch.cli import common, output
from websearch.cli.registry import Commands, name

_USAGE_COLUMNS = [field.name for field in fields(Usage)]
_BILL_ROWS = {None: UsageByMonth, "day": UsageByDay, "provider": UsageByProvider}


def add_commands(commands: Commands) -> None:
    """Add this module's commands."""
    parser = commands.add("list", list_tenants, takes_tenant=False)
    parser.add_argument("--all", action="store_true", help="include removed tenants")
    output.add_format(parser)

    parser = commands.add("usage", usage, takes_tenant=False)
    parser.add_argument("tenant", nargs="?", type=name, help="default: all, removed ones included")
    parser.add_argument("--month", metavar="YYYY-MM", help="default: the current one, in UTC")
    parser.add_argument(
        "--by", type=str.lower, choices=("day", "provider"), help="split each tenant's total"
    )
    output.add_format(parser, "html")

    parser = commands.add("failures", failures)
    parser.add_argument("--since", default="1d", help="such as 30m, 12h or 2w (default: 1d)")
    output.add_format(parser)


def failures(admin: Admin, arguments: Namespace) -> None:
    """group a tenant's failures in the log by outcome and cause"""
    groups = admin.failures(arguments.tenant, arguments.since)
    columns = ["count", "outcome", "last_seen", "request_id", "token_id", "cause"]
    rows = (vars(group) | {"last_seen": group.last_seen.isoformat()} for group in groups)
    output.print_rows(arguments.format, columns, ([row[name] for name in columns] for row in rows))
    if not groups:
        output.note(f"The log has no failures of {arguments.tenant} in that time.")


def list_tenants(admin: Admin, arguments: Namespace) -> None:
    """list the tenants, with their state, limits and searches this month"""
    tenants = admin.tenants(removed=arguments.all)
    columns = [*_USAGE_COLUMNS, *Limits._fields, "restricted", "keys"]
    output.print_rows(arguments.format, columns, map(_listed, tenants))
    for tenant in tenants:
        _note_unreadable_limits(tenant, arguments)
    _note_unused_table(admin)


def usage(admin: Admin, arguments: Namespace) -> None:
    """show a month's searches and their cost, or one tenant's limits and restrictions"""
    tenant, is_table = arguments.tenant, arguments.format == "table"
    if arguments.format == "html":
        print(admin.usage_page(tenant, arguments.month), end="")
    elif tenant and is_table and arguments.month is None and arguments.by is None:
        print_status(admin.status(tenant), arguments)
        if (restrictions := admin.restrictions(tenant)) != UNRESTRICTED:
            print_restrictions(restrictions)
    else:
        _print_bill(admin, arguments)
    _note_unused_table(admin)


def print_status(status: Status, arguments: Namespace) -> None:
    """Print a tenant's state, and each limit beside how much of it is used."""
    used = {
        "rate_per_minute": f"{status.this_minute} this minute",
        "max_in_flight": f"{status.in_flight} in flight",
        "monthly_budget": f"{status.searches} in {status.month}",
    }
    print(f"{status.tenant} is {status.state}")
    for limit, value in status.limits.items():
        setting = f"{value}" if limit in status.own_limits else f"{value} (default)"
        print(f"{limit:17}{setting:15} {used.get(limit, '')}".rstrip())
    _note_unreadable_limits(status, arguments)


def print_restrictions(restrictions: Restrictions) -> None:
    """Print each restriction, with lists in the form that `restrict` takes."""
    settings = {
        "safesearch": restrictions.safesearch,
        "include_domains": ",".join(map(as_written, restrictions.include_domains)) or "(any)",
        "exclude_domains": ",".join(map(as_written, restrictions.exclude_domains)) or "(none)",
        "kinds": ",".join(restrictions.kinds),
    }
    for restriction, setting in settings.items():
        print(f"{restriction:17}{setting}")


def _print_bill(admin: Admin, arguments: Namespace) -> None:
    found = admin.usage(arguments.tenant, arguments.month, by=arguments.by)
    lines = [found] if isinstance(found, UsageByMonth) else found
    columns = [field.name for field in fields(_BILL_ROWS[arguments.by])]
    if arguments.format == "table":
        lines = sorted(lines, key=attrgetter("tenant"))
    output.print_rows(arguments.format, columns, map(attrgetter(*columns), lines))


def _listed(tenant: Tenant) -> list[output.Cell]:
    return [
        *(getattr(tenant, column) for column in _USAGE_COLUMNS),
        *(tenant.limits[limit] for limit in Limits._fields),
        tenant.restricted,
        [f"{key.stack}/{key.name}" if key.stack else key.name for key in tenant.keys],
    ]


def _note_unreadable_limits(status: Status, arguments: Namespace) -> None:
    whom = common.tenant_arguments(arguments, status.tenant)
    for limit, value in status.limits.items():
        if value == "unreadable":
            output.note(
                f"The stored {limit} of {status.tenant} is not a whole number, so its searches "
                f"fail. To mend it: websearch tenant limit {whom} --{limit.replace('_', '-')} N"
            )


def _note_unused_table(admin: Admin) -> None:
    if not admin.uses_table:
        output.note(
            "Note: the stack has TenantLimits=false. Searches are not being counted, and no "
            "tenant's limits, restrictions or switch apply."
        )
