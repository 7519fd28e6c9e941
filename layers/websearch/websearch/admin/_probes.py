"""Real searches through the deployed function, which show whether each key works."""

import re
import secrets
import time
from contextlib import suppress
from typing import Any

from websearch._clients.invoke import Client
from websearch._contract.answer import Answer
from websearch._contract.errors import RateLimited
from websearch._store import profiles, table
from websearch._store.profiles import Entry, Profile
from websearch.admin import _checks, _inputs, _serving, _tenants
from websearch.admin._aws import DENIED, ignoring
from websearch.admin._config import Subject, View
from websearch.admin._serving import KeyRing, Prospect
from websearch.admin._stack import Stack
from websearch.admin._types import AdminError

LONGEST_PAUSE = 5  # Some keys allow one search a second.
_NOBODYS_BUDGET = 5  # One search of so many sends no warning.
_QUERY = "python"


def prospects(view: View, tenant: str, key_stack: str | None = None) -> list[Prospect]:
    """Each entry of a tenant's list, with how to try it or why a search would pass it over."""
    ring = KeyRing(view)
    has_key = ring.has_key(ring.of_tenant(tenant, key_stack), key_stack)
    return _serving.prospects(view.stack, _tenants.in_force(view, tenant), has_key)


def to_check(
    stack: Stack, tenant: str, key_stack: str | None, provider: str | None
) -> list[Prospect]:
    """The prospects that `provider` picks, or all. There are none if they cannot be read."""
    _inputs.name("tenant", tenant)
    if key_stack is not None:
        _inputs.name("stack", key_stack)
    if provider is not None:
        _inputs.name("provider", re.sub(":(own|shared)$", "", str(provider)))
    with suppress(AdminError), ignoring(DENIED):  # A search needs only the right to invoke.
        found = prospects(View(stack), tenant, key_stack)
        return [each for each in found if not provider or each.entry.is_named(provider.lower())]
    return []


def try_entry(
    stack: Stack,
    tenant: str,
    key_stack: str | None,
    prospect: Prospect,
    query: str = _QUERY,
    **options: Any,
) -> Answer:
    """Search with one entry alone, so that no other can make up for its failure."""
    entry = prospect.entry
    name = entry.full_name if entry.provider in stack.providers else None
    options = {"kind": prospect.kind, **(options or {"count": 1})}
    return _search(stack, query, tenant=tenant, stack=key_stack, provider=name, **options)


def try_list(stack: Stack, tenant: str, key_stack: str | None, provider: str | None) -> Answer:
    """Search as a caller would. When no entry seems fit to try, the function says why."""
    return _search(stack, _QUERY, tenant=tenant, stack=key_stack, provider=provider, count=1)


def check(stack: Stack, tenant: str, key_stack: str | None, provider: str | None) -> Answer:
    """Try each entry that a search could use, and return the first answer."""
    found = to_check(stack, tenant, key_stack, provider)
    answers = [try_entry(stack, tenant, key_stack, each) for each in found if each.kind]
    return answers[0] if answers else try_list(stack, tenant, key_stack, provider)


def check_shared(stack: Stack, subject: Subject) -> Answer:
    """Search with a shared key, as a tenant that exists only for that, so that none is charged."""
    _checks.check_exists(stack, View(stack).config(subject))
    if stack.is_signed(subject.name) and not stack.aws_search_region:
        raise AdminError(f"The stack cannot use {subject.name}. Deploy it with AwsSearchRegion.")
    tenant, entry = nobody(), Entry(subject.name, is_shared=True)
    own, profile = table.item_key(tenant), profiles.item_key(tenant)
    listed = profiles.to_item({}, Profile(providers=(entry,)))
    try:
        stack.table.update(own, {"monthly_budget": table.number(_NOBODYS_BUDGET)})
        stack.table.update(profile, listed)
        return try_list(stack, tenant, None, None)
    finally:
        stack.table.delete(profile)
        stack.table.delete(own)


def nobody() -> str:
    """A name that no tenant has. It has no key, so a call in this name costs nothing."""
    return f"doctor-{secrets.token_hex(8)}"


def is_nobody(name: str | None) -> bool:
    """Whether a name came from `nobody`."""
    return bool(re.fullmatch("doctor-[0-9a-f]{16}", name or ""))


def _search(stack: Stack, query: str, /, **options: Any) -> Answer:
    with Client(stack.outputs["SearchFunction"], stack.session) as client:
        try:
            return client.search(query, **options)
        except RateLimited as error:  # It was not billed, so it can be sent again.
            time.sleep(min(error.retry_after or 1, LONGEST_PAUSE))
        return client.search(query, **options)
