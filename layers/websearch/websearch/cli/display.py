"""Prints what several commands show: what holds for a tenant or a plan, and failures."""

from collections.abc import Iterable
from typing import Any

from websearch._contract.hosts import as_written
from websearch._contract.restrictions import UNRESTRICTED
from websearch._settings import Limits
from websearch._store.keys import KEY_SECONDS
from websearch.admin import Admin, Details, KeyChange, Origin, Restrictions, Status, Tenant, Token
from websearch.cli import output

_TOKEN_COLUMNS = ("id", "created", "expires", "label", "user")
_TENANT_COLUMNS = (
    "tenant",
    "month",
    "searches",
    "state",
    *Limits._fields,
    "restricted",
    "keys",
    "plan",
    "providers",
    "missing_keys",
)
_FAILURE_COLUMNS = (
    "count",
    "outcome",
    "last_seen",
    "request_id",
    "token_id",
    "cause",
    "outlived",
    "user",
)
_ORIGINS = {"tenant": "", "plan": " (plan)", "stack": " (default)"}


def print_status(admin: Admin, status: Status) -> None:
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
    if status.user_budget_from != "stack":
        print_setting("user_budget", _marked(status.user_budget, status.user_budget_from))
    if status.customer_id:
        print_setting("customer_id", status.customer_id)
    note_unreadable_limits(admin, status)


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


def print_tokens(format_name: str, tokens: Iterable[Token]) -> None:
    """Print a row for each token."""
    output.print_fields(format_name, _TOKEN_COLUMNS, map(vars, tokens))


def print_key_change(change: KeyChange, created: str, restore_command: str) -> None:
    """Say what became of a key. `created` is what to add if there was none before."""
    if change.outcome == "replaced":
        print(f"Replaced the key. The old one may be used for {KEY_SECONDS} s, so wait that long.")
        print(f"To go back to it: {restore_command}")
    elif change.outcome == "created":
        print(f"Stored the key. {created}")
    else:
        print("That key was already stored.")


def note_unreadable_limits(admin: Admin, status: Status) -> None:
    """Say how to mend each of a tenant's own limits that is damaged."""
    for limit, value in status.limits.items():
        if value == "unreadable" and limit in status.own_limits:
            mend = admin.stack.suggest("tenant", "limit", status.tenant, **{limit: "N"})
            output.note(
                f"The stored {limit} of {status.tenant} is not a whole number, so its searches "
                f"fail. To mend it: {mend}"
            )


def note_unused_table(admin: Admin) -> None:
    """Say so if searches ignore what was just shown."""
    if not admin.uses_table:
        output.note(
            "Note: the stack has TenantLimits=false. Searches are not being counted, and no "
            "tenant's limits, restrictions, plan, list or switch apply."
        )


def print_details(admin: Admin, details: Details) -> None:
    """Print all that is known of a tenant."""
    print_status(admin, details)
    print_restrictions(details.restrictions, details.own_restrictions)
    is_on = details.reading or details.why_no_reading
    reading = _marked("on" if is_on else "off", details.reading_from)
    if details.why_no_reading:
        reading += f", but no page can be read. {details.why_no_reading}"
    print_setting("reading", reading)
    print_setting("providers", _marked(",".join(details.providers), details.providers_from))
    for entry, reason in details.passed_over.items():
        print_setting("passed_over", f"{entry}: {reason}")
    print_setting("missing_keys", ",".join(details.missing_keys) or "(none)")
    print_setting("keys", " ".join(_keys(details)) or "(none)")
    print_setting("tokens", len(details.tokens))
    if details.tokens:
        print()
        print_tokens("table", details.tokens)
    if details.user_budgets:
        print()
        output.print_rows("table", ("user", "monthly_budget"), details.user_budgets.items())


def as_json(details: Details) -> dict[str, Any]:
    """All that is known of a tenant, for JSON."""
    return {
        **_fields_of(details, "tenant", "state", "plan", "customer_id"),
        "usage": _fields_of(details, "month", "searches", "this_minute", "in_flight"),
        "limits": {
            limit: {"value": value, "from": details.origin(limit)}
            for limit, value in details.limits.items()
        },
        "user_budget": {"value": details.user_budget, "from": details.user_budget_from},
        "user_budgets": details.user_budgets,
        "restrictions": as_cells(details.restrictions),
        "own_restrictions": as_cells(details.own_restrictions),
        "reading": {"value": details.reading, "from": details.reading_from},
        "providers": {"value": details.providers, "from": details.providers_from},
        **_fields_of(details, "why_no_reading", "passed_over", "missing_keys"),
        "keys": _keys(details),
        "tokens": [_fields_of(token, *_TOKEN_COLUMNS) for token in details.tokens],
    }


def print_tenants(format_name: str, tenants: Iterable[Tenant]) -> None:
    """Print a row for each tenant."""
    rows = ({**vars(tenant), **tenant.limits, "keys": _keys(tenant)} for tenant in tenants)
    output.print_fields(format_name, _TENANT_COLUMNS, rows)


def print_failures(admin: Admin, tenant: str | None, since: str, format_name: str) -> None:
    """Print one tenant's failures, or all tenants' with the tenant in each row."""
    groups = admin.failures(tenant, since)
    columns = _FAILURE_COLUMNS if tenant else ("tenant", *_FAILURE_COLUMNS)
    rows = (vars(group) | {"last_seen": group.last_seen.isoformat()} for group in groups)
    output.print_fields(format_name, columns, rows)
    if any(group.outlived for group in groups):
        output.note("A failure is outlived if its caller got another attempt's answer or error.")
    if not groups:
        output.note(f"The log has no failures of {tenant or 'any tenant'} in that time.")


def _keys(tenant: Tenant) -> list[str]:
    return [f"{key.stack}/{key.name}" if key.stack else key.name for key in tenant.keys]


def _marked(value: object, origin: Origin) -> str:
    return f"{value}{_ORIGINS[origin]}"


def _fields_of(value: object, *names: str) -> dict[str, Any]:
    return {name: getattr(value, name) for name in names}
