"""Makes, lists and revokes tenants' bearer tokens."""

import time
from datetime import UTC, datetime

from websearch._contract.names import named_tenant, tokens_in
from websearch._contract.text import plain
from websearch._store import counters, table, tokens
from websearch._store.table import Item
from websearch.admin import _history
from websearch.admin._stack import Stack
from websearch.admin._types import AdminError, NewToken, Token, was_removed

MAX_TOKENS = 100  # They share one item, which the authorizer reads whole.
_DAY_SECONDS = 24 * 60 * 60


def create(stack: Stack, tenant: str, label: str, days: int | None, user: str | None) -> NewToken:
    """Make a token, and store its hash."""
    if len(listed(stack, tenant)) >= MAX_TOKENS:
        raise AdminError(f"{tenant} has {MAX_TOKENS} tokens, expired ones included. Revoke some.")
    token, now = tokens.new_token(tenant), int(time.time())
    name = tokens.attribute_name(tokens.token_id(token), user)
    expires = now + days * _DAY_SECONDS if days else None
    stored = tokens.to_attribute(token, label, now, expires, user)
    record = _history.of_token(stack, tenant, "create token", tokens.token_id(token))
    stack.table.update(tokens.item_key(tenant), {name: stored}, record)

    # Checking only after the write catches a removal that runs beside it, as `_tenants` explains.
    if counters.state(stack.table.get(table.item_key(tenant))) == "removed":
        _delete(stack, tenant, tokens.token_id(token), user)
        raise was_removed(tenant)
    (made,) = _in_item({name: stored})
    return NewToken(**vars(made), token=token)


def listed(stack: Stack, tenant: str) -> list[Token]:
    """A tenant's tokens, oldest first."""
    return _in_item(stack.table.get(tokens.item_key(tenant)))


def revoke(stack: Stack, tenant: str, id_or_text: str) -> Token:
    """Delete one token. No refusal repeats what was given, which may be the token itself."""
    token_id = _id_in(plain(str(id_or_text)), tenant)
    token = next((each for each in listed(stack, tenant) if each.id == token_id), None)
    if not token:
        listing = stack.suggest("tenant", "token", "list", tenant)
        raise AdminError(
            f"{tenant} has no token with that id or that text. It may be cut short, or have been "
            f"revoked already. To see the ids, run: {listing}"
        )
    _delete(stack, tenant, token.id, token.user)
    return token


def _delete(stack: Stack, tenant: str, token_id: str, user: str | None) -> None:
    record = _history.of_token(stack, tenant, "revoke token", token_id)
    attributes = {tokens.attribute_name(token_id, user): None}
    stack.table.update(tokens.item_key(tenant), attributes, record)


def _id_in(text: str, tenant: str) -> str:
    """The id of the token in some text. Text that has none is taken for an id."""
    found = tokens_in(text)
    if len(found) > 1:
        raise AdminError(f"That has {len(found)} tokens. Nothing was revoked. Give one at a time.")
    if not found:
        return text
    (token,) = found
    if (owner := named_tenant(token)) != tenant:
        raise AdminError(f"That token is for {owner}, and not for {tenant}. Nothing was revoked.")
    return tokens.token_id(token)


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
            user=stored.user and plain(stored.user),
        )
        for token_id, stored in tokens.from_item(item).items()
    ]
    return sorted(found, key=lambda token: (token.created, token.id))
