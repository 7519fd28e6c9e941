"""The commands that we suggest to an operator, after a failure or a change that needs another."""

from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress

from websearch._contract.errors import (
    Disabled,
    MissingSecret,
    ProviderAuth,
    QuotaExceeded,
    SearchError,
)
from websearch._settings import Settings
from websearch._store.profiles import CACHE_SECONDS
from websearch.admin import Admin, AdminError, Details, UnknownTenant
from websearch.admin._stack import DENIED, ignoring
from websearch.cli import output
from websearch.cli.common import open_admin, with_stack_name
from websearch.providers import BUILT_IN, PageReader, load_provider

NOT_SEEN_YET = f"The function may not have seen a change from the last {CACHE_SECONDS} s yet."


def advise_operator(
    error: SearchError,
    arguments: Namespace,
    tenant: str,
    stack: str | None,
    provider: str | None = None,
) -> None:
    """Add the command that mends a tenant's failure. `provider` is the one that was asked for."""
    whom = with_stack_name(arguments, tenant)
    is_about_a_key = isinstance(error, MissingSecret | ProviderAuth)
    is_about_a_budget = isinstance(error, QuotaExceeded) and not error.status
    is_about_the_list = error.field == "provider"
    if isinstance(error, Disabled):
        error.add_note(f"To see why, run: websearch tenant show {whom}")
    if not (is_about_a_key or is_about_a_budget or is_about_the_list):
        return
    try:
        with ignoring(DENIED):  # Searching needs no right to read the tenant's settings.
            admin = open_admin(arguments)
            details = admin.show(tenant)
            if details.state == "removed":
                error.message = f"{tenant} was removed."
                error.add_note(way_back(arguments, tenant))
            elif is_about_a_key:
                error.add_note(_about_keys(error, admin, arguments, details, stack, provider))
            elif is_about_a_budget:
                error.add_note(_about_budgets(arguments, details))
            elif provider and provider in map(provider_of, details.providers):
                error.add_note(f"{provider} is in the tenant's list now. {NOT_SEEN_YET}")
            elif provider in BUILT_IN:
                error.add_note(how_to_add(admin, arguments, tenant, provider))
            return
    except UnknownTenant as unknown:  # Under a mistyped name, storing a key would create a tenant.
        error.message = str(unknown)
        return
    except AdminError:
        pass
    if is_about_a_key:
        set_key = f"websearch tenant set-key {whom}{key_options(stack, provider)}"
        error.add_note(f"Check the tenant's name. Only if it is right, run: {set_key}")
    elif is_about_a_budget:
        error.add_note(_raise_budget(whom))


def note_missing_keys(admin: Admin, arguments: Namespace, tenant: str) -> None:
    """Say which entries of a tenant's list have no key, and how to store each."""
    with suppress(AdminError), ignoring(DENIED):
        details = admin.show(tenant)
        for entry in details.missing_keys if details.state != "removed" else ():
            command = _set_key(admin, arguments, tenant, None, entry)
            output.note(f"{tenant} has no key for {entry} yet. To store one, run: {command}")
            if other_way := _how_to_share(admin, arguments, details, entry):
                output.note(other_way)


def note_no_reader(entries: Iterable[str]) -> None:
    """Say so if no provider in a tenant's or a plan's list is known to read pages."""
    readers = [name for name in BUILT_IN if isinstance(load_provider(name, Settings()), PageReader)]
    listed = set(map(provider_of, entries))
    if listed <= BUILT_IN.keys() and listed.isdisjoint(readers):
        output.note(f"No provider in its list can read pages. Add {' or '.join(readers)}.")


def how_to_add(admin: Admin, arguments: Namespace, tenant: str, provider: str) -> str:
    """Advice about a provider that is not in a tenant's list."""
    if not admin.uses_table:
        return f"Searches use only {admin.provider}, because the stack has TenantLimits=false."
    entries = list(admin.providers(tenant))
    # The tenant's own key is to be spent before the operator's.
    place = next((n for n, entry in enumerate(entries) if _is_shared(entry)), len(entries))
    entries.insert(place, provider)
    words = with_stack_name(arguments, f"{tenant} {','.join(entries)}")
    return (
        f"{provider} is not in the list of {tenant}, so its own key for that is not used. "
        f"To add it, run: websearch tenant providers {words}"
    )


def way_back(arguments: Namespace, tenant: str) -> str:
    """Advice about a removed tenant."""
    return f"To bring it back, run: websearch tenant enable {with_stack_name(arguments, tenant)}"


def key_options(stack: str | None, provider: str | None) -> str:
    """The options that say which of a tenant's keys is meant, each after a space."""
    options = {"--key-stack": stack, "--provider": provider}
    return "".join(f" {option} {value}" for option, value in options.items() if value)


def _about_keys(
    error: SearchError,
    admin: Admin,
    arguments: Namespace,
    details: Details,
    stack: str | None,
    provider: str | None,
) -> str:
    """The error does not say which entry it is about, so name each that it could be."""
    tried = [
        entry
        for entry in details.providers
        if not provider or provider_of(entry).lower() == provider.strip().lower()
    ]
    is_missing = isinstance(error, MissingSecret)
    likely = [entry for entry in tried if (entry in details.missing_keys) == is_missing]
    commands = (_set_key(admin, arguments, details.tenant, stack, each) for each in likely or tried)
    advice = [f"To store a key, run: {' or '.join(commands)}"]
    if is_missing:
        advice += (_how_to_share(admin, arguments, details, entry) for entry in likely)
        if likely != tried:
            advice.insert(0, f"The tenant's list has a stored key now. {NOT_SEEN_YET}")
    return " ".join(filter(None, advice))


def _how_to_share(admin: Admin, arguments: Namespace, details: Details, entry: str) -> str:
    """How to use the shared key for an entry that has no key. It is empty if there is none."""
    on_shared_key = f"{entry}:shared"
    if not admin.uses_table or on_shared_key in details.providers:
        return ""
    with ignoring(DENIED):
        if any(key.provider == entry for key in admin.shared_keys()):
            entries = list(details.providers)
            entries.insert(entries.index(entry) + 1, on_shared_key)
            if not any(key.stack for key in details.keys):  # A key stack may still use the entry.
                entries.remove(entry)
            words = with_stack_name(arguments, f"{details.tenant} {','.join(entries)}")
            return f"Or, to use the shared key, run: websearch tenant providers {words}"
    return ""


def _about_budgets(arguments: Namespace, details: Details) -> str:
    budget = details.limits["monthly_budget"]
    is_spent = isinstance(budget, int) and details.searches >= budget
    if is_spent:
        return _raise_budget(with_stack_name(arguments, details.tenant))
    if not any(map(_is_shared, details.providers)):
        return f"The tenant's budget is not spent now. {NOT_SEEN_YET}"
    return (
        "A shared key's budget, or its credit with the provider, is spent. "
        f"To see its use, run: websearch shared {with_stack_name(arguments, 'list')}"
    )


def _raise_budget(whom: str) -> str:
    return f"To raise it, run: websearch tenant limit {whom} --monthly-budget N"


def _set_key(admin: Admin, arguments: Namespace, tenant: str, stack: str | None, entry: str) -> str:
    """The command that stores the key for an entry of a tenant's list."""
    if _is_shared(entry):
        return f"websearch shared set-key {with_stack_name(arguments, provider_of(entry))}"
    options = key_options(stack, None if entry == admin.provider else entry)
    return f"websearch tenant set-key {with_stack_name(arguments, tenant)}{options}"


def provider_of(entry: str) -> str:
    """The provider that an entry of a list names, whoever's key it uses."""
    return entry.removesuffix(":shared")


def _is_shared(entry: str) -> bool:
    return entry.endswith(":shared")
