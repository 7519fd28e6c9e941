"""The commands that only read: `usage` and `failures`."""

from argparse import Namespace
from dataclasses import fields
from operator import attrgetter

from websearch.admin import (
    Admin,
    UsageByDay,
    UsageByMonth,
    UsageByProvider,
)
from websearch.cli import output
from websearch.cli.registry import Commands, name
from websearch.cli.tenant import display

_BILL_ROWS = {None: UsageByMonth, "day": UsageByDay, "provider": UsageByProvider}


def add_commands(commands: Commands) -> None:
    """Add this module's commands."""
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
    columns = ["count", "outcome", "last_seen", "request_id", "token_id", "cause", "outlived"]
    rows = (vars(group) | {"last_seen": group.last_seen.isoformat()} for group in groups)
    output.print_rows(arguments.format, columns, ([row[name] for name in columns] for row in rows))
    if any(group.outlived for group in groups):
        output.note("A failure is outlived if the search went on, and a later provider answered.")
    if not groups:
        output.note(f"The log has no failures of {arguments.tenant} in that time.")


def usage(admin: Admin, arguments: Namespace) -> None:
    """show the bill: a month's searches and their cost"""
    if arguments.format == "html":
        print(admin.usage_page(arguments.tenant, arguments.month), end="")
    else:
        _print_bill(admin, arguments)
    display.note_unused_table(admin)


def _print_bill(admin: Admin, arguments: Namespace) -> None:
    found = admin.usage(arguments.tenant, arguments.month, by=arguments.by)
    lines = [found] if isinstance(found, UsageByMonth) else found
    columns = [field.name for field in fields(_BILL_ROWS[arguments.by])]
    if arguments.format == "table":
        lines = sorted(lines, key=attrgetter("tenant"))
    output.print_rows(arguments.format, columns, map(attrgetter(*columns), lines))
