"""`websearch tenant`: each command calls `Admin`, and prints what it returns.

They are in the order in which people come to need them, which is also that of the help.
"""

import sys
from argparse import ArgumentTypeError, Namespace
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields
from operator import attrgetter

from websearch._contract.errors import SearchError, described
from websearch._contract.hints import counted
from websearch._contract.text import plain
from websearch._store.keys import KEY_SECONDS
from websearch._store.profiles import CACHE_SECONDS
from websearch.admin import (
    Admin,
    AdminError,
    UsageByDay,
    UsageByMonth,
    UsageByProvider,
    UsageByUser,
    _advice,
    _probes,
)
from websearch.admin._aws import DENIED, ignoring
from websearch.admin._config import View
from websearch.admin._serving import Prospect
from websearch.cli import display, options, output
from websearch.cli.common import CommandError
from websearch.cli.options import CHANGE, FORMAT, KEY_NAME, YES, argument, flag, name

commands = options.Commands()

_TENANT = argument("tenant", type=name)
_NEW = flag("--new", "the tenant may be a new one")
_KEY_STACK = argument("--key-stack", type=name, help="the tenant's key for this key stack")
_WHICH_KEY = (
    _KEY_STACK,
    argument("--provider", type=str.lower, help="default: the stack's"),
    KEY_NAME,
)
_BILL_ROWS = {
    None: UsageByMonth,
    "day": UsageByDay,
    "provider": UsageByProvider,
    "user": UsageByUser,
}


# Getting a tenant searching


@commands.add(
    "create",
    _TENANT,
    argument("--plan", type=name, help="the plan to put it on"),
    options.provider_list("--providers"),
    *options.LIMITS,
    argument("--customer-id", metavar="ID", help="its id in your billing system"),
    CHANGE,
)
def create(admin: Admin, arguments: Namespace) -> None:
    """make a new tenant, under a name that nothing uses"""
    limits = options.limits_in(arguments)
    status = admin.create(
        arguments.tenant,
        arguments.plan,
        arguments.providers,
        customer_id=arguments.customer_id,
        **limits,
    )
    print(f"Created {status.tenant}.")
    if admin.uses_table:
        display.print_status(admin, status)
    if arguments.plan or arguments.providers:
        output.note(*_advice.for_missing_keys(admin.stack, status.tenant))


@commands.add("set-key", _TENANT, *_WHICH_KEY, flag("--yes", "replace a key without asking"))
def set_key(admin: Admin, arguments: Namespace) -> None:
    """store or replace a key, read from a prompt or standard input"""
    tenant, key_stack, suggest = arguments.tenant, arguments.key_stack, admin.stack.suggest
    provider, which = arguments.provider or admin.provider, _which_key(arguments)
    if output.may_ask(arguments) and admin.find_key(tenant, key_stack, **which):
        output.confirm(f"{tenant} already has a key for {provider}. Replace it?")
    change = admin.set_key(tenant, output.read_secret(f"Key for {tenant}: "), key_stack, **which)

    display.print_key_change(
        change,
        f"{tenant} had none{f' for {key_stack}' if key_stack else ''} before.",
        suggest("tenant", "restore-key", tenant, key_stack=key_stack, **which),
    )
    if change.state == "disabled":
        print(f"{tenant} is still disabled. To serve it: {suggest('tenant', 'enable', tenant)}")
    if change.is_unused:
        print(*_advice.for_an_unlisted_provider(View(admin.stack), tenant, provider), sep="\n")
    trying = suggest("tenant", "check", tenant, key_stack=key_stack, provider=arguments.provider)
    print(f"Try the stored key with: {trying}")
    if change.outcome == "created" and admin.uses_table and not admin.status(tenant).plan:
        capping = suggest("tenant", "limit", tenant, monthly_budget="2000", rate_per_second="1")
        print("To cap the tenant's spending, and to keep to its provider's rate per second:")
        print(f"  {capping}")


@commands.add(
    "check",
    _TENANT,
    _KEY_STACK,
    argument("--provider", type=str.lower, help="try only this one of its providers"),
)
def check(admin: Admin, arguments: Namespace) -> int:
    """run one real search with each entry of the tenant's list that has a key"""
    prospects = _probes.to_check(
        admin.stack, arguments.tenant, arguments.key_stack, arguments.provider
    )
    output.note(
        *(f"passed over: {each.entry}. {each.why_not}" for each in prospects if each.reason)
    )
    worked = [_check_one(admin, arguments, each) for each in prospects if each.kind]
    return 0 if all(worked or [_check_one(admin, arguments, None)]) else 1


def _check_one(admin: Admin, arguments: Namespace, tried: Prospect | None) -> bool:
    """Try one entry, or else the list as a caller would, and say what came of it."""
    stack, tenant, key_stack = admin.stack, arguments.tenant, arguments.key_stack
    asked = tried.entry.full_name if tried else arguments.provider
    payer = f" (payer: {tried.entry.payer})" if tried else ""
    try:
        if tried:
            answer = _probes.try_entry(stack, tenant, key_stack, tried)
        else:
            answer = _probes.try_list(stack, tenant, key_stack, asked)
    except SearchError as error:
        advice = _advice.explain(stack, error, tenant, key_stack, asked)
        what = f"failed: {tried.entry}{payer}" if tried else "failed"
        output.note(plain(f"{what}: {described(error)}"), *advice)
        return False
    print(f"ok: {tried.entry if tried else answer.provider} answered for {tenant}{payer}")
    if not answer.results:
        showing = stack.suggest("tenant", "show", tenant)
        output.note(f"Note: it found nothing. To see the tenant's restrictions, run: {showing}")
    with suppress(AdminError), ignoring(DENIED):  # A search needs no right to see secrets.
        if key_stack and not admin.find_key(tenant, key_stack, provider=answer.provider):
            output.note(f"Note: {tenant} has no key for {key_stack}, so this did not try one.")
    return True


def _days(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise ArgumentTypeError("must be a whole number")
    return int(text)


tokens = commands.group("token", "create, list and revoke a tenant's bearer tokens")


@tokens.add(
    "create",
    _TENANT,
    argument("--label", help="a note of what the token is for"),
    argument("--days", type=_days, metavar="N", help="default: it never expires"),
    argument("--user", help="the one user of the tenant that it searches as"),
    _NEW,
)
def create_token(admin: Admin, arguments: Namespace) -> None:
    """make a token, and print it this once"""
    made = admin.create_token(
        arguments.tenant, arguments.label, arguments.days, user=arguments.user, new=arguments.new
    )
    print(made.token)
    output.note(f"The token's id is {made.id}. The token itself cannot be shown again.")
    if admin.token_url:
        output.note(f"Send it as `Authorization: Bearer <token>` to {admin.token_url}/search")


@tokens.add("list", _TENANT, FORMAT)
def list_tokens(admin: Admin, arguments: Namespace) -> None:
    """list a tenant's tokens"""
    display.print_tokens(arguments.format, admin.tokens(arguments.tenant))


@tokens.add(
    "revoke",
    _TENANT,
    argument(
        "id", help="as `token list` shows it, or - to read the token itself from standard input"
    ),
)
def revoke_token(admin: Admin, arguments: Namespace) -> None:
    """revoke one token"""
    given = output.read_secret("The token: ") if arguments.id == "-" else arguments.id
    token = admin.revoke_token(arguments.tenant, given)
    whose = f" of the user {token.user}" if token.user else ""
    print(f"Revoked the token {token.id}{whose}. It stops working within 60 s.")


# Seeing what is set


@commands.add(
    "list",
    flag("--all", "include removed tenants"),
    argument("--plan", type=name, help="only the tenants on this plan, or on none"),
    FORMAT,
)
def list_tenants(admin: Admin, arguments: Namespace) -> None:
    """list the tenants, with their state, limits, plan, providers and searches this month"""
    tenants = admin.tenants(removed=arguments.all, plan=arguments.plan)
    display.print_tenants(arguments.format, tenants)
    for tenant in tenants:
        display.note_unreadable_limits(admin, tenant)
        if not tenant.providers:
            output.note(
                f"The stored settings of {tenant.tenant} cannot be read, so its searches fail. To "
                f"see why: {admin.stack.suggest('tenant', 'show', tenant.tenant)}"
            )
    display.note_unused_table(admin)


@commands.add("show", _TENANT, options.formats("json"))
def show(admin: Admin, arguments: Namespace) -> None:
    """show all that is set for a tenant, where each setting comes from, and this month's use"""
    details = admin.show(arguments.tenant)
    if arguments.format == "json":
        output.print_json(display.as_json(details))
    else:
        display.print_details(admin, details)
    display.note_unused_table(admin)


# What a tenant may do


@commands.add(
    "limit",
    _TENANT,
    _NEW,
    *options.LIMITS,
    argument("--user", help="set this one user's --monthly-budget, and not the tenant's"),
    CHANGE,
)
def limit(admin: Admin, arguments: Namespace) -> None:
    """override the plan's or the stack's limits for one tenant"""
    user = arguments.user
    status = admin.limit(
        arguments.tenant, user=user, new=arguments.new, **options.limits_in(arguments)
    )
    if user:
        budget = status.user_budgets.get(user.strip(), status.user_budget)
        _announce(admin, status.tenant, f"the monthly budget of {user.strip()} is {budget}.")
    else:
        display.print_status(admin, status)


@commands.add(
    "plan", _TENANT, argument("plan", type=name, help="the plan's name, or none"), _NEW, CHANGE
)
def plan(admin: Admin, arguments: Namespace) -> None:
    """put a tenant on a plan, or take it off; its counts stay"""
    status = admin.assign_plan(arguments.tenant, arguments.plan, new=arguments.new)
    _announce(admin, status.tenant, "this holds:")
    display.print_status(admin, status)
    output.note(*_advice.for_missing_keys(admin.stack, status.tenant))


@commands.add("providers", _TENANT, options.provider_list("providers"), _NEW, CHANGE)
def providers(admin: Admin, arguments: Namespace) -> None:
    """set the providers that a tenant's searches try"""
    tenant = arguments.tenant
    entries = admin.set_providers(tenant, arguments.providers, new=arguments.new)
    _announce(admin, tenant, f"the searches of {tenant} go to {', then '.join(entries)}.")
    output.note(*_advice.for_missing_keys(admin.stack, tenant))


@commands.add("restrict", _TENANT, _NEW, *options.RESTRICTIONS, CHANGE)
def restrict(admin: Admin, arguments: Namespace) -> None:
    """restrict what a tenant may search; the restrictions that are not named stay"""
    tenant = arguments.tenant
    held = admin.restrict(tenant, new=arguments.new, **options.restrictions_in(arguments))
    _announce(admin, tenant, f"every search of {tenant} is held to these:")
    display.print_restrictions(held)


@commands.add("reading", _TENANT, options.reading("reading"), _NEW, CHANGE)
def reading(admin: Admin, arguments: Namespace) -> None:
    """allow or forbid reading pages, which is off unless the tenant or its plan allows it"""
    tenant = arguments.tenant
    may_read = admin.set_reading(tenant, arguments.reading, new=arguments.new)
    _announce(admin, tenant, f"{tenant} {'may' if may_read else 'may not'} read pages.")
    if not may_read and (reason := admin.show(tenant).why_no_reading):
        output.note(f"Reading is on, but no page can be read. {reason}")


@commands.add("disable", _TENANT, _NEW, CHANGE)
def disable(admin: Admin, arguments: Namespace) -> None:
    """refuse the tenant's searches, at once"""
    display.print_status(admin, admin.disable(arguments.tenant, new=arguments.new))


@commands.add("enable", _TENANT, _NEW, CHANGE)
def enable(admin: Admin, arguments: Namespace) -> None:
    """serve the tenant's searches again, even if it was removed"""
    display.print_status(admin, admin.enable(arguments.tenant, new=arguments.new))


# Reports


@commands.add("customer-id", _TENANT, argument("id", help="any text, or none"), _NEW, CHANGE)
def customer_id(admin: Admin, arguments: Namespace) -> None:
    """keep the tenant's id in your billing system, which the bill then shows"""
    status = admin.set_customer_id(arguments.tenant, arguments.id, new=arguments.new)
    print(f"The customer id of {status.tenant} is {status.customer_id or '(none)'}")


@commands.add(
    "usage",
    argument("tenant", nargs="?", type=name, help="default: all, removed ones included"),
    argument("--month", metavar="YYYY-MM", help="default: the current one, in UTC"),
    argument("--from", metavar="YYYY-MM-DD", help="the first day of a range, in place of --month"),
    argument("--to", metavar="YYYY-MM-DD", help="its last day, which is included"),
    argument(
        "--by",
        type=str.lower,
        choices=("day", "provider", "user"),
        help="split each tenant's total",
    ),
    options.formats("csv", "json", "html"),
)
def usage(admin: Admin, arguments: Namespace) -> None:
    """show the bill: the searches of a month or a range of days, and their cost"""
    days = {"from_day": getattr(arguments, "from"), "to_day": arguments.to}
    if arguments.format != "html":
        found = admin.usage(arguments.tenant, arguments.month, by=arguments.by, **days)
        _print_bill([found] if isinstance(found, UsageByMonth) else found, arguments)
    elif arguments.by == "user" or set(days.values()) != {None}:
        raise CommandError("The page shows tenants in one month. For this, choose another format.")
    else:
        print(admin.usage_page(arguments.tenant, arguments.month), end="")
    display.note_unused_table(admin)


@commands.add("failures", _TENANT, options.since("1d"), FORMAT)
def failures(admin: Admin, arguments: Namespace) -> None:
    """group a tenant's failures in the log by outcome and cause"""
    display.print_failures(admin, arguments.tenant, arguments.since, arguments.format)


# What is needed less often


@commands.add(
    "import",
    argument(
        "file",
        help="a CSV with a header: tenant, and any of key, provider, stack, plan, providers, "
        "customer_id and the limits' names (- is standard input)",
    ),
    flag("--new", "allow new tenants that have no key"),
    options.change(has_own_dry_run=True),
    KEY_NAME,
)
def import_csv(admin: Admin, arguments: Namespace) -> None:
    """store many tenants' keys, limits, plans and lists from a CSV file"""
    if output.may_ask(arguments):
        admin.stack.before_replacing = _ask_before_replacing
    with options.opened(arguments.file) as file:
        summary = admin.import_csv(
            file,
            new=arguments.new,
            dry_run=arguments.dry_run,
            name=arguments.name,
            progress=_show_progress if sys.stderr.isatty() else None,
        )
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
            "Add it in the column providers, or with: "
            + admin.stack.suggest("tenant", "providers", "TENANT", "LIST")
        )


@commands.add(
    "remove",
    _TENANT,
    CHANGE,
    argument("--name", type=name, help="also delete its keys of this name"),
)
def remove(admin: Admin, arguments: Namespace) -> None:
    """switch a tenant off, and delete its keys and tokens"""
    tenant = arguments.tenant
    output.require_yes(arguments, f"Switch {tenant} off, and delete its keys and tokens for good?")
    removal = admin.remove(tenant, name=arguments.name)
    print(f"Removed {tenant}. Keys deleted: {removal.keys}. Tokens deleted: {removal.tokens}.")
    for secret in removal.deleted:
        print(f"Deleted {secret}")
    for secret in removal.left:
        print(f"Left    {plain(secret)}")
    if removal.left:
        print("No known provider uses what was left. To delete a key among it, give --name.")
    if admin.uses_table:
        print("It is switched off. Its usage is kept for the bill, and its settings for enable.")
    else:
        output.note(
            "Warning: with TenantLimits=false, no tenant can be switched off. A cached key may "
            f"work for {KEY_SECONDS} s, and a provider that needs no key still serves this tenant."
        )


@commands.add("restore-key", _TENANT, *_WHICH_KEY)
def restore_key(admin: Admin, arguments: Namespace) -> None:
    """go back to the key before the last set-key"""
    admin.restore_key(arguments.tenant, arguments.key_stack, **_which_key(arguments))
    print(f"Restored the earlier key. The other may be used for {KEY_SECONDS} s more.")


@commands.add("remove-key", _TENANT, *_WHICH_KEY, YES)
def remove_key(admin: Admin, arguments: Namespace) -> None:
    """delete one key, and leave the rest of the tenant as it is"""
    tenant, key_stack, which = arguments.tenant, arguments.key_stack, _which_key(arguments)
    if where := admin.find_key(tenant, key_stack, **which):
        owner = f"{tenant}/{key_stack}" if key_stack else tenant
        output.require_yes(arguments, f"Delete the key {owner}/{where.name} for good?")
    admin.remove_key(tenant, key_stack, **which)
    print(f"Deleted the key. It may be used for {KEY_SECONDS} s more.")
    output.note(*_advice.for_missing_keys(admin.stack, tenant))


@commands.add("policy", _TENANT)
def policy(admin: Admin, arguments: Namespace) -> None:
    """print the IAM policy that lets a caller search as this tenant alone"""
    output.print_json(admin.policy(arguments.tenant))


@commands.add("signup-policy")
def signup_policy(admin: Admin, _: Namespace) -> None:
    """print the least IAM policy for code that signs tenants up"""
    output.print_json(admin.signup_policy())


@commands.add("support-policy")
def support_policy(admin: Admin, _: Namespace) -> None:
    """print the IAM policy for staff who only look"""
    output.print_json(admin.support_policy())


def _which_key(arguments: Namespace) -> dict[str, str | None]:
    return {"provider": arguments.provider, "name": arguments.name}


def _announce(admin: Admin, tenant: str, news: str) -> None:
    """Say what a change will do. The state is read again, in case a removal ran beside it."""
    if admin.status(tenant).state == "removed":
        print(f"{tenant} is removed. {_advice.for_a_removed_tenant(admin.stack, tenant)}")
    else:
        print(f"Within {CACHE_SECONDS} s, {news}")


def _print_bill(lines: Iterable[object], arguments: Namespace) -> None:
    columns = [field.name for field in fields(_BILL_ROWS[arguments.by])]
    if arguments.format == "table" and arguments.by != "user":  # Users may be too many to hold.
        lines = sorted(lines, key=attrgetter("tenant"))
    output.print_rows(arguments.format, columns, map(attrgetter(*columns), lines))


def _ask_before_replacing(keys: int) -> None:
    output.confirm(f"That replaces {counted(keys, 'stored key', 'stored keys')}. Go ahead?")


def _show_progress(done: int, total: int) -> None:
    # The cursor goes back to the start of the line, so that the next message replaces this one.
    end = "\n" if done == total else "\r"
    print(f"{done} of {total} tenants", end=end, file=sys.stderr, flush=True)
