"""Makes, lists and revokes tenants' bearer tokens."""

import time
from datetime import UTC, datetime

from websearch._contract.text import plain
from websearch._store import counters, table, tokens
from websearch._store.table import Item
from websearch.admin._stack import Stack
from websearch.admin._types import AdminError, NewToken, Token, was_removed

MAX_TOKENS = 100  # They share one item, which the authorizer reads whole.
_DAY_SECONDS = 24 * 60 * 60


def create(stack: Stack, tenant: str, label: str, days: int | None) -> NewToken:
    """Make a token, and store its hash."""
    if len(listed(stack, tenant)) >= MAX_TOKENS:
        raise AdminError(f"{tenant} has {MAX_TOKENS} tokens, expired ones included. Revoke some.")
    token, now = tokens.new_token(tenant), int(time.time())
    name = tokens.attribute_name(tokens.token_id(token))
    stored = tokens.to_attribute(token, label, now, now + days * _DAY_SECONDS if days else None)
    stack.table.update(tokens.item_key(tenant), {name: stored})

    # Checking only after the write catches a removal that runs beside it, as `_tenants` explains.
    if counters.state(stack.table.get(table.item_key(tenant))) == "removed":
        stack.table.update(tokens.item_key(tenant), {name: None})
        raise was_removed(tenant)
    (made,) = _in_item({name: stored})
    return NewToken(**vars(made), token=token)


def listed(stack: Stack, tenant: str) -> list[Token]:
    """A tenant's tokens, oldest first."""
    return _in_item(stack.table.get(tokens.item_key(tenant)))


def revoke(stack: Stack, tenant: str, token_id: str) -> None:
    """Delete one token."""
    if token_id not in [token.id for token in listed(stack, tenant)]:
        # The id is not repeated, because someone may have given the token itself.
        listing = stack.suggest("tenant", "token", "list", tenant)
        raise AdminError(f"{tenant} has no token with that id. To see the ids, run: {listing}")
    stack.table.update(tokens.item_key(tenant), {tokens.attribute_name(token_id): None})


def revoke_all(stack: Stack, tenant: str) -> int:
    """Delete all of a tenant's tokens, and return how many there were."""
    return len(_in_item(stack.table.delete(tokens.item_key(tenant))))


def _in_item(item: Item) -> list[Token]:
    found = [
        Token(
            id=token_id,
            label=plain(stored.label),
            created=datetime.fromtimestamp(stored.created, UTC),
            expires=None if stored.expires is None else datetime.fromtimestamp(stored.expires, UTC),
        )
        for token_id, stored in tokens.from_item(item).items()
    ]
    return sorted(found, key=lambda token: (token.created, token.id))
