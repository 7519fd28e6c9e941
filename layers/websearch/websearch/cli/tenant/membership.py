"""The commands by which tenants join and leave: `create`, `import` and `remove`."""

import sys
from argparse import Namespace

from websearch._contract.text import plain
from websearch._store.keys import KEY_SECONDS
from websearch.admin import Admin
from websearch.cli import advice, output
from websearch.cli.common import CommandError
from websearch.cli.registry import Commands, add_key_name, add_providers, name
from websearch.cli.tenant import display


def add_create(commands: Commands) -> None:
    """Add `create`."""
    parser = commands.add("create", create)
    parser.add_argument("--plan", type=name, help="the plan to put it on")
    add_providers(parser, "--providers")


def add_commands(commands: Commands) -> None:
    """Add the rest of this module's commands."""
    parser = commands.add("import", import_csv, takes_tenant=False)
    parser.add_argument(
        "file",
        help="a CSV with a header: tenant, and any of key, provider, stack, plan, providers and "
        "the limits' names (- is standard input)",
    )
    parser.add_argument("--new", action="store_true", help="allow new tenants that have no key")
    parser.add_argument("--dry-run", action="store_true", help="check the file, and write nothing")
    add_key_name(parser)

    parser = commands.add("remove", remove)
    parser.add_argument("--yes", action="store_true", help="do not ask")
    parser.add_argument("--name", type=name, help="also delete its keys of this name")


def create(admin: Admin, arguments: Namespace) -> None:
    """make a new tenant, under a name that nothing uses"""
    status = admin.create(arguments.tenant, arguments.plan, arguments.providers)
    print(f"Created {status.tenant}.")
    if admin.uses_table:
        display.print_status(status, arguments)
    if arguments.plan or arguments.providers:
        advice.note_missing_keys(admin, arguments, status.tenant)


def import_csv(admin: Admin, arguments: Namespace) -> None:
    """store many tenants' keys, limits, plans and lists from a CSV file"""
    try:
        summary = admin.import_csv(
            sys.stdin.buffer if arguments.file == "-" else arguments.file,
            new=arguments.new,
            dry_run=arguments.dry_run,
            name=arguments.name,
            progress=_show_progress if sys.stderr.isatty() else None,
        )
    except OSError as error:
        if error.filename is None:  # Some of botocore's errors are OSErrors too.
            raise
        raise CommandError(f"Cannot read {plain(arguments.file)}: {error.strerror}.") from None
    print("Every row is good. Nothing was written." if arguments.dry_run else "Imported every row.")
    print(f"Tenants: {summary.tenants} ({summary.new_tenants} new)")
    print(f"Limits:  {summary.limits}")
    print(f"Keys:    {summary.keys} ({summary.existing_keys} in place of a stored key)")
    if summary.plans or summary.lists:
        print(f"Plans:   {summary.plans}")
        print(f"Lists:   {summary.lists}")
    if summary.new_names:
        print(f"New:     {', '.join(summary.new_names)}")
    if tenants := dict.fromkeys(key.tenant for key in summary.unused_keys):
        output.note(
            f"These tenants have a key whose provider is not in their list: {', '.join(tenants)}. "
            "Add it in the column providers, or with `websearch tenant providers`."
        )


def remove(admin: Admin, arguments: Namespace) -> None:
    """switch a tenant off, and delete all that it has but its usage"""
    tenant = arguments.tenant
    if not arguments.yes:
        if not sys.stdin.isatty():
            raise CommandError("Nothing was removed. Without a terminal, give --yes.")
        output.confirm(f"Delete the keys, tokens and settings of {tenant} for good?")
    removal = admin.remove(tenant, name=arguments.name)
    print(f"Removed {tenant}. Keys deleted: {removal.keys}. Tokens deleted: {removal.tokens}.")
    for secret in removal.deleted:
        print(f"Deleted {secret}")
    for secret in removal.left:
        print(f"Left    {plain(secret)}")
    if removal.left:
        print("No known provider uses what was left. To delete a key among it, give --name.")
    if admin.uses_table:
        print("It is switched off, and its usage is kept for the bill.")
    else:
        output.note(
            "Warning: with TenantLimits=false, no tenant can be switched off. A cached key may "
            f"work for {KEY_SECONDS} s, and a provider that needs no key still serves this tenant."
        )
    print("AWS can take five minutes to list a new key. If one was just stored, run this again.")


def _show_progress(done: int, total: int) -> None:
    # The cursor goes back to the start of the line, so that the next message replaces this one.
    end = "\n" if done == total else "\r"
    print(f"{done} of {total} tenants", end=end, file=sys.stderr, flush=True)
