"""`websearch usage`: a tenant's own view of a month, through the API or the search function."""

from argparse import ArgumentParser, Namespace

from websearch._contract.answer import to_json
from websearch._contract.text import plain
from websearch._contract.usage import DailyUsage, MonthlyUsage
from websearch.cli import common, output
from websearch.cli.common import CommandError


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.set_defaults(run=run)
    parser.description = "Show one tenant its searches in a month, and what is left of its budget."
    parser.epilog = (
        "It signs in as `websearch search` does. For the bill, with costs, "
        "see `websearch tenant usage`."
    )
    parser.add_argument("--url", help="the stack's TokenApiUrl or ApiUrl")
    parser.add_argument("--tenant", help="the tenant, unless the token says which it is")
    parser.add_argument("--month", metavar="YYYY-MM", help="default: the current one, in UTC")
    common.add_deployment_options(parser)
    output.add_format(parser)


def run(arguments: Namespace) -> None:
    """Ask for the usage, and print it."""
    if arguments.url is None and arguments.tenant is None:
        raise CommandError("Give --url or --tenant. For every tenant, run: websearch tenant usage")
    if arguments.month == "":  # An unset variable in a script must not choose the current month.
        raise CommandError("--month is empty. Name a month, or leave the option out.")
    with common.choose_client(arguments, arguments.tenant) as client:
        usage = client.usage(arguments.month, tenant=arguments.tenant)

    if arguments.format == "json":
        print(to_json(usage.model_dump()))
        return
    if arguments.format == "table":
        print(plain(_summary(usage)))
    if usage.days or arguments.format == "csv":
        rows = (
            (plain(day.day or ""), plain(day.provider or ""), day.searches) for day in usage.days
        )
        output.print_rows(arguments.format, list(DailyUsage.model_fields), rows)


def _summary(usage: MonthlyUsage) -> str:
    searches = "1 search" if usage.searches == 1 else f"{usage.searches} searches"
    used = f"{usage.tenant} made {searches} in {usage.month}"
    if usage.monthly_budget is None:
        return f"{used}, and has no budget."
    return f"{used}, which leaves {usage.remaining} of its budget of {usage.monthly_budget}."
