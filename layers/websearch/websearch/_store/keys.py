"""Gets tenants' keys from Secrets Manager, and caches them so that few searches have to wait.

| Cache          | Kept for | Holds                                                              |
|----------------|----------|--------------------------------------------------------------------|
| `_keys`        | 60 s     | keys in good standing                                              |
| `_to_recheck`  | 5 s      | misses, stale keys, and keys that the provider keeps refusing      |
| `_refused`     | 60 s     | each refused key, to tell whether the next read brings a new one   |
| `_last_keys`   | 15 min   | the keys last read, for use while Secrets Manager is failing       |
| `_last_misses` | 15 min   | the misses last read, for the same                                 |

Keys and misses are kept apart, so that a flood of unknown tenants cannot push out keys in use.
"""

import json
import re
import time
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any, NamedTuple

from pydantic import SecretStr

from websearch._aws import calls
from websearch._base.cache import MAX_ENTRIES, Cache
from websearch._base.deadline import Deadline
from websearch._contract.errors import InternalError, MissingSecret, NoKey

KEY_SECONDS = 60
RECHECK_SECONDS = 5
OUTAGE_SECONDS = 15 * 60
OUTAGE_WAIT_SECONDS = 0.5  # how long to wait for a fresh key when an older one is at hand


class Key(NamedTuple):
    """A key, and the secret that it came from. A stale one could not be read again in time."""

    secret_id: str
    value: SecretStr
    stale: bool = False


class _Miss(Enum):
    """Why a secret gave no key, in words for the caller."""

    ABSENT = "The tenant has no key"
    UNUSABLE = "The tenant's stored key is empty, ambiguous or unfit for a header"
    DELETED = "The tenant's key is scheduled for deletion"


class KeyStore:
    """Looks for a key in Secrets Manager, if it has a client, and then among `fallback`."""

    def __init__(
        self,
        client: Any,
        prefix: str,
        fallback: Mapping[str, str],
        wall_clock: Callable[[], float] = time.time,
        cache_size: int = MAX_ENTRIES,
    ) -> None:
        self._client = client
        self._prefix = prefix
        self._fallback = fallback
        self._keys = Cache[Key](KEY_SECONDS, wall_clock, cache_size)
        self._to_recheck = Cache[Key | _Miss](RECHECK_SECONDS, wall_clock, cache_size)
        self._refused = Cache[SecretStr](KEY_SECONDS, wall_clock, cache_size)
        self._last_keys = Cache[Key](OUTAGE_SECONDS, wall_clock, cache_size)
        self._last_misses = Cache[_Miss](OUTAGE_SECONDS, wall_clock, cache_size)

    def get(self, tenant: str, stack: str | None, key_name: str, send_by: Deadline) -> Key:
        """The key stack's key, or else the tenant's. Only a secret that is absent is skipped."""
        found: Key | _Miss = _Miss.ABSENT
        if stack:
            secret_id = secret_name(self._prefix, tenant, stack, key_name)
            found = self._look_up(secret_id, key_name, send_by, may_be_skipped=True)
        if found is _Miss.ABSENT:
            secret_id = secret_name(self._prefix, tenant, None, key_name)
            found = self._look_up(secret_id, key_name, send_by, may_be_skipped=False)
        if found is _Miss.ABSENT:
            value = read_key(self._fallback.get(key_name, ""), key_name)
            found = Key(secret_id, value) if value else found
        if isinstance(found, _Miss):
            error = MissingSecret if found is _Miss.UNUSABLE else NoKey
            raise error(f"{found.value}. Ask the operator to store one.", cause=found.name)
        return found

    def refused(self, key: Key) -> None:
        """Note that the provider refused a key. The next search reads it again, for a rotation."""
        self._refused.put(key.secret_id, key.value)
        self._keys.drop(key.secret_id)
        self._last_keys.drop(key.secret_id)

    def _look_up(
        self, secret_id: str, key_name: str, send_by: Deadline, *, may_be_skipped: bool
    ) -> Key | _Miss:
        if not self._client:
            return _Miss.ABSENT
        if cached := self._keys.get(secret_id) or self._to_recheck.get(secret_id):
            return cached

        # In an outage, a key stack gets the general key only if it was last known to have none.
        last_read: Key | _Miss | None = None
        if last_key := self._last_keys.get(secret_id):
            last_read = last_key._replace(stale=True)
        elif may_be_skipped:
            last_read = self._last_misses.get(secret_id)

        seconds = send_by.remaining()
        if last_read:
            seconds = min(seconds / 3, OUTAGE_WAIT_SECONDS)
        try:
            return calls.within(
                seconds, "key store", lambda: self._read_and_cache(secret_id, key_name)
            )
        except InternalError as error:
            if not last_read or not error.retryable:
                raise
        self._to_recheck.put(secret_id, last_read)
        return last_read

    def _read_and_cache(self, secret_id: str, key_name: str) -> Key | _Miss:
        read_at = self._keys.now()
        try:
            found = calls.with_one_retry(lambda: self._read(secret_id, key_name))
        except Exception as error:
            # Denied access is no outage. It is how an operator may have meant to withdraw the key.
            if not calls.is_transient(error):
                self._last_keys.drop(secret_id)
                self._to_recheck.drop(secret_id)
            raise
        if isinstance(found, _Miss):
            self._to_recheck.put(secret_id, found, read_at)
            self._last_misses.put(secret_id, found, read_at)
            self._last_keys.drop(secret_id)
        elif found.value == self._refused.get(secret_id):
            self._to_recheck.put(secret_id, found, read_at)
        else:
            self._keys.put(secret_id, found, read_at)
            self._last_keys.put(secret_id, found, read_at)
        if isinstance(found, Key):
            self._last_misses.drop(secret_id)
        return found

    def _read(self, secret_id: str, key_name: str) -> Key | _Miss:
        try:
            text = self._client.get_secret_value(SecretId=secret_id).get("SecretString", "")
        except Exception as error:
            match calls.error_code(error):
                case "ResourceNotFoundException":
                    # AWS gives this same code for a secret that exists but has no value yet.
                    return _Miss.UNUSABLE if "staging label" in str(error) else _Miss.ABSENT
                case "InvalidRequestException":
                    return _Miss.DELETED
            raise
        value = read_key(text, key_name)
        return Key(secret_id, value) if value else _Miss.UNUSABLE


_FIT_FOR_A_HEADER = re.compile(r"[!-~]{1,4096}")
_INVISIBLE_PADDING = "\ufeff\u200b"  # Editors and web pages add these to text that is copied.


def secret_name(prefix: str, tenant: str, stack: str | None, key_name: str) -> str:
    """The name of the secret that holds a tenant's general key, or its key for one stack."""
    owner = f"{tenant}/{stack}" if stack else tenant
    return f"{prefix}/{owner}/{key_name}"


def read_key(text: str, key_name: str) -> SecretStr | None:
    """The key in a secret's text, or `None` if it holds no key that a header can carry.

    The text may be the bare key, a line of a .env file, or the JSON that AWS's console saves.
    """
    text = text.strip().strip(_INVISIBLE_PADDING).strip()
    text = text.removeprefix(f"{key_name}=")
    is_json = text.startswith(("{", "[", '"'))
    key = _key_in_json(text, key_name) if is_json else text.strip("'")
    if isinstance(key, str) and _FIT_FOR_A_HEADER.fullmatch(key.strip()):
        return SecretStr(key.strip())
    return None


def _key_in_json(text: str, key_name: str) -> object:
    """A JSON string is the key. An object holds it under its name, or as its only string."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if not isinstance(value, dict):
        return value
    if key_name in value:
        return value[key_name]
    strings = [item for item in value.values() if isinstance(item, str)]
    return strings[0] if len(strings) == 1 else None
