"""Tells a key from what gets pasted in its place, and from a tenant's name.

These rules are for what an operator gives. What is stored already is read by `read_key` alone.
"""

import json
import re
from contextlib import suppress
from functools import cache

from pydantic import SecretStr

from websearch._contract import values
from websearch._contract.names import named_tenant
from websearch._settings import Settings
from websearch._store.keys import read_key
from websearch.admin._types import AdminError
from websearch.providers import BUILT_IN, load_provider

MIN_CHARS = 20  # of a built-in provider's key

_MASK = re.compile(r"\*{3}|\.{3}|#{3}|x{8}", re.IGNORECASE)
_PLACEHOLDER = re.compile(
    r"""
      [<\[{(].*[>\]})]                                  # <your-key>, [REDACTED], {{key}}
    | \$[{(].* | \$[a-z_]+ | %\w+%                      # a variable that was not expanded
    | (.*[-_])?(your|my)[-_](.*[-_])?key | .*[-_]key[-_](goes[-_])?here
    | (.*[-_])?(unchanged|redacted|placeholder|(change|replace)[-_]?me)([-_].*)?
    | same | n/?a | nan | tbd | todo | [-?*]+
    """,
    re.IGNORECASE | re.VERBOSE,
)
# HTTP's own syntax for a credential. It rules out a URL, an ARN, an address and a row of cells.
_CREDENTIAL = re.compile(r"[A-Za-z0-9][A-Za-z0-9._~+/-]*=*")
_FIELD_FOR_A_KEY = re.compile(r".*(key|token|secret|value)", re.IGNORECASE)

# No key needs one of these prefixes, but a name that has one is far more likely a key.
_PREFIXES = {"BSA": "brave", "tvly-": "tavily", "pplx-": "perplexity"}
_PREFIXED = re.compile(rf"({'|'.join(_PREFIXES)})[\w-]{{17,}}")
_WORD = r"([A-Z]?[a-z]+|[A-Z]{1,4}|[0-9]{1,4})"
_WORDS = re.compile(rf"{_WORD}([-_.]{_WORD})*")


@cache
def built_in_key_names() -> frozenset[str]:
    """The names of the built-in providers' keys."""
    return frozenset(key for name in BUILT_IN for key in load_provider(name, Settings()).secrets)


def key(value: object, key_name: str) -> SecretStr:
    """The key in any of the forms that a secret may hold. No refusal repeats the value."""
    text = value.get_secret_value() if isinstance(value, SecretStr) else value
    if not isinstance(text, str):
        raise _refusal("a key is one word of visible ASCII characters")
    if _is_other_json(text, key_name):
        raise _refusal(f"it is JSON with no {key_name}, such as an error")
    found = read_key(text, key_name)
    if not found or values.is_placeholder(found.get_secret_value()):
        raise _refusal("a key is one word of visible ASCII characters, and not a word like null")
    if fault := _fault(found.get_secret_value(), key_name):
        raise _refusal(fault)
    return found


def check_is_for(provider: str, key: SecretStr) -> None:
    """Refuse a key for a provider that nobody named, if it is plainly another's.

    It would replace a working key, and then be sent to the wrong company.
    """
    match = _PREFIXED.fullmatch(key.get_secret_value())
    if match and provider in BUILT_IN and (other := _PREFIXES[match[1]]) != provider:
        raise AdminError(
            f"That looks like a key for {other}, and the stack's provider is {provider}. "
            "Name the key's provider. Nothing was stored."
        )


def looks_like_a_key(name: str) -> bool:
    """Whether a well-formed name is plainly a provider's key."""
    return bool(_PREFIXED.fullmatch(name)) and not _WORDS.fullmatch(name)


def check_new_name(what: str, name: str) -> None:
    """Refuse a key as a name. Names are shown in logs and on the bill, for good."""
    if looks_like_a_key(name):
        raise AdminError(f"{what} looks like a key. Are two values in each other's place?")


def seem_swapped(tenant: str, key: SecretStr) -> bool:
    """Whether the key is made of words, as names are, while the name is as random as a key."""
    is_random = len(tenant) >= MIN_CHARS and not _WORDS.fullmatch(tenant)
    return is_random and bool(_WORDS.fullmatch(key.get_secret_value()))


def _fault(word: str, key_name: str) -> str | None:
    if _MASK.search(word):
        return "part of it is masked"
    if _PLACEHOLDER.fullmatch(word):
        return "it is a placeholder"
    if named_tenant(word):
        return "it is a tenant's token"
    if key_name not in built_in_key_names():
        return None
    if len(word) < MIN_CHARS:
        return f"this provider's keys have at least {MIN_CHARS} characters"
    if not _CREDENTIAL.fullmatch(word):
        return "it has punctuation that this provider's keys do not"
    return None


def _is_other_json(text: str, key_name: str) -> bool:
    """Whether this is an object whose only string `read_key` would take, though it is no key."""
    _, brace, rest = text.partition("{")
    with suppress(ValueError, RecursionError):
        fields, _ = json.JSONDecoder().raw_decode(brace + rest)
        strings = [name for name, value in fields.items() if isinstance(value, str)]
        return key_name not in fields and not any(map(_FIELD_FOR_A_KEY.fullmatch, strings))
    return False


def _refusal(reason: str) -> AdminError:
    return AdminError(f"That is not a key: {reason}. Nothing was stored.")
