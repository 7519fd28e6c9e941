"""The commands about changes as such: `history`, `undo`, `export` and `apply`."""

import json
import sys
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from websearch.admin import Admin, Record
from websearch.cli import options, output, review
from websearch.cli.options import CHANGE, FORCE, FORMAT, argument, command, flag, name

_COLUMNS = [field.name for field in fields(Record)]


@command(
    argument("--tenant", type=name, help="only this tenant's, with its users'"),
    argument("--plan", type=name, help="only this plan's"),
    argument("--shared", metavar="PROVIDER", help="only this shared key's"),
    argument("--since", help="such as 12h, 30d or 2w (default: all that is kept)"),
    FORMAT,
)
def history(admin: Admin, arguments: Namespace) -> None:
    """Print the records, newest first. Only a table shortens long lists."""
    records = admin.history(
        arguments.tenant, plan=arguments.plan, shared=arguments.shared, since=arguments.since
    )
    spell = _in_short if arguments.format == "table" else dict
    rows = (vars(r) | {"before": spell(r.before), "after": spell(r.after)} for r in records)
    output.print_fields(arguments.format, _COLUMNS, rows)


@command(argument("id", help="as `history` shows it"), FORCE, CHANGE)
def undo(admin: Admin, arguments: Namespace) -> None:
    """Undo one record's change."""
    admin.undo(arguments.id, force=arguments.force)
    print("Undid that change.")


@command(flag("--from-history", "print only what a restored table has lost, as it was recorded"))
def export(admin: Admin, arguments: Namespace) -> None:
    """Print the JSON that `apply` takes."""
    print(json.dumps(admin.export(from_history=arguments.from_history), indent=2))


@command(
    argument("file", help="JSON, as `export` prints it (- is standard input)"),
    flag("--new", "allow new plans and tenants"),
    FORCE,
    CHANGE,
)
def apply(admin: Admin, arguments: Namespace) -> None:
    """Apply a file. At a terminal, the question stands in for `--yes`."""
    with options.opened(arguments.file) as file:
        is_agreed = arguments.yes or sys.stdin.isatty()
        made = admin.apply(file, new=arguments.new, yes=is_agreed, force=arguments.force)
    print(f"Applied the file. Changes: {sum(not each.note for each in made)}.")


def _in_short(values: Mapping[str, Any]) -> str:
    held = {key: value for key, value in values.items() if value is not None}
    return "; ".join(f"{key}={review.as_text(key, value)}" for key, value in held.items())
