"""The names of the release, providers, tenants, users and key stacks, and the shape of a token.

A key stack is a label, such as `staging`, under which a tenant keeps a separate key. Requests call
it `stack`. It has nothing to do with a CloudFormation stack.

A token is `wst_<tenant>_<64 hex digits>`. The prefix is for secret scanners. The tenant's name only
says where to look the token up, and proves nothing. The digits are 256 random bits.
"""

import re

from websearch._contract.errors import NoTenant

VERSION = "0.4.0"

# The built-in providers, of which the first is the default. Each is a module of `providers`.
PROVIDERS = ("brave", "tavily", "exa", "serper", "perplexity", "searxng", "aws")

# A name has no "/" or "#", so it cannot reach into another tenant's secrets or table items.
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
NAME_RULE = "1 to 64 of A-Z a-z 0-9 _ . -, starting with a letter or digit"
# A user is a person, an agent or an application within a tenant. Subjects of JWTs fit this.
USER = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@+|:=-]{0,127}")
USER_RULE = "1 to 128 of A-Z a-z 0-9 _ . @ + | : = -, starting with a letter or digit"


def tenant_name(value: object) -> str:
    """Return the value if it is a well-formed tenant's name, and raise `NoTenant` if not."""
    if not isinstance(value, str) or not NAME.fullmatch(value):
        raise NoTenant(cause="tenant: missing or not a name")
    return value


def optional_tenant_name(value: object) -> str | None:
    """Like `tenant_name`, where `None` leaves the tenant to a credential or a key."""
    return None if value is None else tenant_name(value)


RANDOM_BYTES = 32

_TOKEN = re.compile(rf"wst_(?P<tenant>{NAME.pattern})_[0-9a-f]{{64}}")


def make_token(tenant: str, random: bytes) -> str:
    """A tenant's token with these random bytes."""
    return f"wst_{tenant}_{random.hex()}"


def token_id_key(tenant_claim: str) -> str:
    """Where the authorizer's context holds a token's id. No claim can be its own name and more."""
    return f"{tenant_claim}_token_id"


def token_user_key(tenant_claim: str) -> str:
    """Where the authorizer's context holds the user that a token was made for."""
    return f"{tenant_claim}_token_user"


def named_tenant(token: str) -> str | None:
    """The tenant that a token claims to be, or `None` if it is not shaped like one of ours."""
    match = _TOKEN.fullmatch(token)
    return match["tenant"] if match else None


def tokens_in(text: str) -> set[str]:
    """All that is shaped like a token in some text, even if its lines were wrapped."""
    return {match[0] for match in _TOKEN.finditer("".join(text.split()))}
