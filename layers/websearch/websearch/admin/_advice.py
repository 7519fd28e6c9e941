"""What an operator can run after a failure, or after a change that needs another.

The command and the doctor both give this advice, a line at a time. None of it copies a plan's
settings to a tenant, which would then keep them after it had left the plan.
"""

from collections.abc import Iterator
from contextlib import suppress

from websearch._contract.errors import (
    Disabled,
    MissingSecret,
    ProviderAuth,
    QuotaExceeded,
    SearchError,
)
from websearch._store.profiles import CACHE_SECONDS, Entry
from websearch.admin import _budgets, _tenants
from websearch.admin._aws import DENIED, ignoring
from websearch.admin._config import Subject, View
from websearch.admin._serving import KeyRing
from websearch.admin._stack import Stack
from websearch.admin._types import AdminError, UnknownTenant
from websearch.providers.aws import ACTION

NOT_SEEN_YET = f"The function may not have seen a change from the last {CACHE_SECONDS} s yet."


def explain(
    stack: Stack, error: SearchError, tenant: str, key_stack: str | None, provider: str | None
) -> list[str]:
    """How to mend the failure of a search that asked for `provider`, or for any.

    If the tenant is unknown or removed, the error's message is corrected to say so.
    """
    is_about_a_key = isinstance(error, MissingSecret | ProviderAuth)
    is_about_settings = isinstance(error, Disabled | QuotaExceeded) or error.field == "provider"
    if not (is_about_a_key or is_about_settings):
        return []
    provider = (provider or "").strip().lower()
    try:
        with ignoring(DENIED):  # Searching needs no right to read the tenant's settings.
            view = _tenants.look_up(stack, tenant)
            return list(_explained(view, error, tenant, key_stack, provider))
    except UnknownTenant as unknown:  # Under a mistyped name, storing a key would create a tenant.
        error.message = str(unknown)
        return []
    except AdminError:
        pass
    if is_about_a_key:
        provider = provider.partition(":")[0]
        storing = stack.suggest("tenant", "set-key", tenant, key_stack=key_stack, provider=provider)
        return [f"Check the tenant's name. Only if it is right, run: {storing}"]
    return [f"To see the tenant's settings, run: {stack.suggest('tenant', 'show', tenant)}"]


def for_missing_keys(stack: Stack, tenant: str) -> Iterator[str]:
    """Which entries of a tenant's list have no key, and what to do about each."""
    with suppress(AdminError), ignoring(DENIED):
        view = View(stack)
        for entry in _without_keys(view, tenant, None) if view.tenant(tenant).exists else ():
            if stack.is_signed(entry.provider):
                yield f"{entry} is not set up. {stack.how_to_share(entry.provider)}"
                continue
            storing = _set_key(stack, tenant, None, entry)
            yield f"{tenant} has no key for {entry} yet. To store one, run: {storing}"
            yield from _to_share(view, tenant, entry)


def for_an_unlisted_provider(view: View, tenant: str, provider: str) -> Iterator[str]:
    """How to use a tenant's own key for a provider that is not in its list."""
    stack, owner = view.stack, _owner_of_list(view, tenant)
    if not stack.uses_table:
        yield f"Searches use only {stack.usual}, because the stack has TenantLimits=false."
        return
    yield f"{provider} is not in the list of {tenant}, so its own key for that is not used."
    entries = [*_tenants.in_force(view, tenant).providers, Entry(provider)]
    entries.sort(key=lambda entry: entry.is_shared)  # Its own keys are spent before the operator's.
    adding = _set_list(stack, owner, entries)
    if owner.kind == "plan":
        yield f"To add it for every tenant on {owner.name}, run: {adding}"
        alone = stack.suggest("tenant", "providers", tenant, provider)
        yield f"Or, to use it in place of the plan's list, run: {alone}"
    else:
        yield f"To add it, run: {adding}"


def for_a_shared_key(stack: Stack, error: SearchError, provider: str) -> Iterator[str]:
    """How to mend the failure of a search with a shared key."""
    if isinstance(error, ProviderAuth) and stack.is_signed(provider):
        yield (
            "AWS refused the functions' role. Check that no service control policy, permissions "
            f"boundary or VPC endpoint policy denies {ACTION} in {stack.aws_search_region}."
        )
    elif isinstance(error, MissingSecret) and stack.is_signed(provider):
        yield stack.how_to_share(provider)
    elif isinstance(error, MissingSecret | ProviderAuth):
        yield f"To store a key, run: {stack.suggest('shared', 'set-key', provider)}"
    elif isinstance(error, QuotaExceeded) and error.status:
        yield f"The shared key has no credit left. Add some with {provider}."
    elif isinstance(error, QuotaExceeded):
        raising = _budgets.command(stack, Subject("shared key", provider))
        yield f"The shared key's monthly budget is spent. To raise it, run: {raising}"


def for_a_removed_tenant(stack: Stack, tenant: str) -> str:
    """How a removed tenant comes back."""
    return f"To bring it back, run: {stack.suggest('tenant', 'enable', tenant)}"


def _explained(
    view: View, error: SearchError, tenant: str, key_stack: str | None, provider: str
) -> Iterator[str]:
    stack = view.stack
    if view.tenant(tenant).state == "removed":
        error.message = f"{tenant} was removed."
        yield for_a_removed_tenant(stack, tenant)
        return
    entries = _tenants.in_force(view, tenant).providers
    tried = [entry for entry in entries if not provider or entry.is_named(provider)]
    match error:
        case Disabled():
            yield f"To see why, run: {stack.suggest('tenant', 'show', tenant)}"
        case QuotaExceeded():
            yield from _about_budgets(view, error, tenant, tried)
        case MissingSecret() | ProviderAuth():
            # The error does not say which entry it is about, so name each that it could be.
            is_missing = isinstance(error, MissingSecret)
            missing = _without_keys(view, tenant, key_stack)
            likely = [entry for entry in tried if (entry in missing) == is_missing]
            if is_missing and likely != tried:
                yield f"The tenant's list has a stored key now. {NOT_SEEN_YET}"
            for entry in likely or tried:
                if stack.is_signed(entry.provider):
                    yield from for_a_shared_key(stack, error, entry.provider)
                    continue
                yield f"To store a key, run: {_set_key(stack, tenant, key_stack, entry)}"
                yield from _to_share(view, tenant, entry) if entry in missing else ()
        case _ if provider and tried:
            yield f"{provider} is in the tenant's list now. {NOT_SEEN_YET}"
        case _ if stack.is_signed(provider):
            yield f"To use it, put {provider}:shared in the list of {tenant}, or of its plan."
        case _ if provider in stack.providers:
            yield from for_an_unlisted_provider(view, tenant, provider)


def _about_budgets(
    view: View, error: SearchError, tenant: str, tried: list[Entry]
) -> Iterator[str]:
    status = _tenants.status(view, tenant)
    budget = status.limits["monthly_budget"]
    if error.status:
        yield "Add credit with the provider."
    elif isinstance(budget, int) and status.searches >= budget:
        yield f"To raise it, run: {_budgets.command(view.stack, Subject('tenant', tenant))}"
    elif on_shared_keys := [entry for entry in tried if entry.is_shared]:
        yield from for_a_shared_key(view.stack, error, on_shared_keys[0].provider)
    else:
        yield f"The tenant's budget is not spent now. {NOT_SEEN_YET}"


def _to_share(view: View, tenant: str, entry: Entry) -> Iterator[str]:
    """How to use the shared key for an entry that has no key, if there is a shared key."""
    stack, on_shared_key = view.stack, Entry(entry.provider, is_shared=True)
    entries = list(_tenants.in_force(view, tenant).providers)
    is_stored = view.config(Subject("shared key", entry.provider)).exists
    if not (stack.uses_table and is_stored) or on_shared_key in entries:
        return
    entries.insert(entries.index(entry) + 1, on_shared_key)  # Its own key, if stored, comes first.
    owner = view.config(_owner_of_list(view, tenant))
    sharing = _set_list(stack, owner.subject, entries)
    if not _budgets.is_chosen(stack, owner, view.plan_of(owner)):
        sharing = f"{_budgets.command(stack, owner.subject)} && {sharing}"
    yield f"Or, to let {owner.subject} use the shared key, run: {sharing}"


def _set_key(stack: Stack, tenant: str, key_stack: str | None, entry: Entry) -> str:
    """The command that stores the key for an entry of a tenant's list."""
    if entry.is_shared:
        return stack.suggest("shared", "set-key", entry.provider)
    return stack.suggest(
        *("tenant", "set-key", tenant),
        key_stack=key_stack,
        provider=None if entry == stack.usual else entry.provider,
        name=None if stack.adapter(entry.provider) else "NAME",
    )


def _without_keys(view: View, tenant: str, key_stack: str | None) -> list[Entry]:
    ring = KeyRing(view)
    has_key = ring.has_key(ring.of_tenant(tenant, key_stack), key_stack)
    return [entry for entry in _tenants.in_force(view, tenant).providers if not has_key(entry)]


def _owner_of_list(view: View, tenant: str) -> Subject:
    """The tenant's plan, if that is where its list comes from, and otherwise the tenant."""
    config = view.tenant(tenant)
    plan = view.plan_of(config)
    if plan and "providers" in plan.settings and "providers" not in config.settings:
        return plan.subject
    return config.subject


def _set_list(stack: Stack, owner: Subject, entries: list[Entry]) -> str:
    text = ",".join(map(str, entries))
    if owner.kind == "plan":
        return stack.suggest("plan", "set", owner.name, providers=text)
    return stack.suggest("tenant", "providers", owner.name, text)
