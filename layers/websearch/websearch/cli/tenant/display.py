"""What holds for tenants: `list` and `show`, and the lines that other commands end with."""

import json
from argparse import Namespace
from datetime import datetime
from typing import Any

from websearch._contract.hosts import as_written
from websearch._contract.restrictions import UNRESTRICTED
from websearch._settings import Limits
from websearch.admin import Admin, Details, Origin, Restrictions, Status, Tenant, Token
from websearch.cli import common, output
from websearch.cli.common import option_for
from websearch.cli.registry import Commands, name

TOKEN_COLUMNS = ("id", "created", "expires", "label")

_STANDING = ("tenant", "month", "searches", "state")
_COLUMNS = (*_STANDING, *Limits._fields, "restricted", "keys", "plan", "providers", "missing_keys")
_ORIGINS = {"tenant": "", "plan": " (plan)", "stack": " (default)"}


def add_commands(commands: Commands) -> None:
    """Add this module's commands."""
    parser = commands.add("list", list_tenants, takes_tenant=False)
    parser.add_argument("--all", action="store_true", help="include removed tenants")
    parser.add_argument("--plan", type=name, help="only the tenants on this plan, or on none")
    output.add_format(parser)

    parser = commands.add("show", show)
    parser.add_argument(
        "--format", type=str.lower, choices=("table", "json"), help="default: table"
    )
    parser.add_argument(
        "--json", dest="format", action="store_const", const="json", help="short for --format json"
    )


def list_tenants(admin: Admin, arguments: Namespace) -> None:
    """list the tenants, with their state, limits, plan, providers and searches this month"""
    tenants = admin.tenants(removed=arguments.all, plan=arguments.plan)
    output.print_rows(arguments.format, _COLUMNS, map(_listed, tenants))
    for tenant in tenants:
        _note_unreadable_limits(tenant, arguments)
        if not tenant.providers:
            whom = common.with_stack_name(arguments, tenant.tenant)
            output.note(
                f"The stored settings of {tenant.tenant} cannot be read, so its searches fail. To "
                f"see why: websearch tenant show {whom}"
            )
    note_unused_table(admin)


def show(admin: Admin, arguments: Namespace) -> None:
    """show all that is set for a tenant, where each setting comes from, and this month's use"""
    details = admin.show(arguments.tenant)
    if arguments.format == "json":
        print(json.dumps(_as_json(details), indent=2, ensure_ascii=False))
    else:
        _print_details(details, arguments)
    note_unused_table(admin)


def print_status(status: Status, arguments: Namespace) -> None:
    """Print a tenant's state and plan, and each limit beside how much of it is used."""
    used = {
        "rate_per_minute": f"{status.this_minute} this minute",
        "max_in_flight": f"{status.in_flight} in flight",
        "monthly_budget": f"{status.searches} in {status.month}",
    }
    on_plan = f", on the plan {status.plan}" if status.plan else ""
    print(f"{status.tenant} is {status.state}{on_plan}")
    for limit, value in status.limits.items():
        print_setting(limit, f"{_marked(value, status.origin(limit)):15} {used.get(limit, '')}")
    _note_unreadable_limits(status, arguments)


def print_restrictions(restrictions: Restrictions, own: Restrictions | None = None) -> None:
    """Print each restriction as `restrict` takes it. With `own`, mark what a plan has added."""
    own_cells, unset = as_cells(own or restrictions), as_cells(UNRESTRICTED)
    for restriction, cell in as_cells(restrictions).items():
        text = ",".join(cell) if isinstance(cell, list) else cell
        text = text or ("(any)" if restriction == "include_domains" else "(none)")
        if own_cells[restriction] != cell:
            is_plans = own_cells[restriction] == unset[restriction]
            text += " (plan)" if is_plans else " (with the plan's)"
        print_setting(restriction, text)


def print_setting(setting: str, value: object) -> None:
    """Print one line of a list of settings."""
    print(f"{setting:17}{value}".rstrip())


def as_cells(restrictions: Restrictions) -> dict[str, str | list[str]]:
    """Each restriction by its name, as a table or JSON holds it."""
    return {
        "safesearch": restrictions.safesearch,
        "include_domains": list(map(as_written, restrictions.include_domains)),
        "exclude_domains": list(map(as_written, restrictions.exclude_domains)),
        "kinds": list(restrictions.kinds),
    }


def token_row(token: Token) -> list[output.Cell]:
    """A token's cells, under `TOKEN_COLUMNS`."""
    return [token.id, _moment(token.created), _moment(token.expires), token.label]


def note_unused_table(admin: Admin) -> None:
    """Say so if searches ignore what was just shown."""
    if not admin.uses_table:
        output.note(
            "Note: the stack has TenantLimits=false. Searches are not being counted, and no "
            "tenant's limits, restrictions, plan, list or switch apply."
        )


def _print_details(details: Details, arguments: Namespace) -> None:
    print_status(details, arguments)
    print_restrictions(details.restrictions, details.own_restrictions)
    print_setting("reading", _marked("on" if details.reading else "off", details.reading_from))
    print_setting("providers", _marked(",".join(details.providers), details.providers_from))
    print_setting("missing_keys", ",".join(details.missing_keys) or "(none)")
    print_setting("keys", " ".join(_keys(details)) or "(none)")
    print_setting("tokens", len(details.tokens))
    if details.tokens:
        print()
        output.print_rows("table", TOKEN_COLUMNS, map(token_row, details.tokens))


def _as_json(details: Details) -> dict[str, Any]:
    return {
        **{field: getattr(details, field) for field in ("tenant", "state", "plan")},
        "usage": {
            field: getattr(details, field)
            for field in ("month", "searches", "this_minute", "in_flight")
        },
        "limits": {
            limit: {"value": value, "from": details.origin(limit)}
            for limit, value in details.limits.items()
        },
        "restrictions": as_cells(details.restrictions),
        "own_restrictions": as_cells(details.own_restrictions),
        "reading": {"value": details.reading, "from": details.reading_from},
        "providers": {"value": details.providers, "from": details.providers_from},
        "missing_keys": details.missing_keys,
        "keys": _keys(details),
        "tokens": [dict(zip(TOKEN_COLUMNS, token_row(t), strict=True)) for t in details.tokens],
    }


def _listed(tenant: Tenant) -> list[output.Cell]:
    return [
        *(getattr(tenant, column) for column in _STANDING),
        *(tenant.limits[limit] for limit in Limits._fields),
        tenant.restricted,
        _keys(tenant),
        tenant.plan,
        list(tenant.providers),
        list(tenant.missing_keys),
    ]


def _keys(tenant: Tenant) -> list[str]:
    return [f"{key.stack}/{key.name}" if key.stack else key.name for key in tenant.keys]


def _marked(value: object, origin: Origin) -> str:
    return f"{value}{_ORIGINS[origin]}"


def _moment(moment: datetime | None) -> str | None:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ") if moment else None


def _note_unreadable_limits(status: Status, arguments: Namespace) -> None:
    whom = common.with_stack_name(arguments, status.tenant)
    for limit, value in status.limits.items():
        if value == "unreadable" and limit in status.own_limits:
            output.note(
                f"The stored {limit} of {status.tenant} is not a whole number, so its searches "
                f"fail. To mend it: websearch tenant limit {whom} {option_for(limit)} N"
            )
