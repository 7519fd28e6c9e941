"""How the limits table stores tenants' bearer tokens, and how one is checked.

A token counts only if its tenant's item holds the hash of the whole token. A plain SHA-256 is
enough, since 256 random bits cannot be guessed from it. All of a tenant's tokens are attributes of
that one item, each named `token:<id>`, so one read lists or checks them.

A user's token is named `user-token:<id>` instead. An older release does not see it, and so cannot
take it for a token of the whole tenant.
"""

import hashlib
import hmac
import os
import time
from typing import Any, NamedTuple

from websearch._aws import calls
from websearch._contract.names import RANDOM_BYTES, make_token, named_tenant
from websearch._store import table
from websearch._store.table import Item, Table

KEY_PREFIX = "tokens#"
_ATTRIBUTE_PREFIX = "token:"
_USERS_ATTRIBUTE_PREFIX = "user-token:"
READ_SECONDS = 5


class StoredToken(NamedTuple):
    """What the table holds about one token. The times are Unix seconds."""

    hash: str
    label: str
    created: int
    expires: int | None
    user: str | None = None


class TokenCheck(NamedTuple):
    """Whose a token is, or why it is nobody's. No field holds anything secret.

    `claimed_tenant` is the name in an unknown token, such as a revoked one. Anyone can write a name
    there, so it proves nothing, and it is given only if a tenant of that name has had tokens.
    """

    outcome: str  # ok, malformed, unknown or expired
    tenant: str | None = None
    token_id: str | None = None
    claimed_tenant: str | None = None
    user: str | None = None


def new_token(tenant: str) -> str:
    """A new token for a tenant."""
    return make_token(tenant, os.urandom(RANDOM_BYTES))


def token_id(token: str) -> str:
    """The short name by which a token is listed, logged and revoked. It reveals nothing."""
    return _hash(token)[:12]


def item_key(tenant: str) -> Item:
    """The key of the item that holds a tenant's tokens."""
    return table.item_key(KEY_PREFIX + tenant)


def attribute_name(token_id: str, user: str | None = None) -> str:
    """The name of the attribute that holds the token with this id."""
    return (_USERS_ATTRIBUTE_PREFIX if user else _ATTRIBUTE_PREFIX) + token_id


def to_attribute(
    token: str, label: str, created: int, expires: int | None, user: str | None = None
) -> dict[str, Any]:
    """The value to store under `attribute_name`. Both times are Unix seconds."""
    stored = {"hash": {"S": _hash(token)}, "label": {"S": label}, "created": table.number(created)}
    if expires is not None:
        stored["expires"] = table.number(expires)
    if user:
        stored["user"] = {"S": user}
    return {"M": stored}


def from_item(item: Item) -> dict[str, StoredToken]:
    """Each token in a tenant's item of tokens, by its id."""
    table.check_format(item)
    return {
        name.partition(":")[2]: _from_attribute(value["M"])
        for name, value in item.items()
        if name.startswith((_ATTRIBUTE_PREFIX, _USERS_ATTRIBUTE_PREFIX))
    }


def _from_attribute(stored: Item) -> StoredToken:
    expires = int(stored["expires"]["N"]) if "expires" in stored else None
    user = stored["user"]["S"] if "user" in stored else None
    return StoredToken(
        stored["hash"]["S"], stored["label"]["S"], int(stored["created"]["N"]), expires, user
    )


def check(limits_table: Table, token: str) -> TokenCheck:
    """Say whose a token is. Raises `InternalError` if the table cannot be read.

    Nothing is cached here, because the gateway keeps each verdict.
    """
    tenant = named_tenant(token)
    if not tenant:
        return TokenCheck("malformed")
    name = token_id(token)
    item = calls.within(READ_SECONDS, table.STORE, lambda: limits_table.read(item_key(tenant)))
    stored = from_item(item).get(name)
    if not stored or not hmac.compare_digest(stored.hash, _hash(token)):
        return TokenCheck("unknown", token_id=name, claimed_tenant=tenant if item else None)
    has_expired = stored.expires is not None and stored.expires <= time.time()
    return TokenCheck("expired" if has_expired else "ok", tenant, name, user=stored.user)


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
