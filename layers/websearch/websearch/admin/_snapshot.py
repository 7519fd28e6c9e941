"""Settings as JSON, under the names of `Admin`'s arguments. Records, previews and files hold this.

A subject's *snapshot* is flat, so that each field can be compared and undone by itself. The fields
are `state`, each setting, and `user:<name>` for each user that has a budget of its own.
"""

import re
from collections.abc import Mapping
from typing import Any

from websearch._contract.hosts import as_written
from websearch._contract.restrictions import RESTRICTION_NAMES
from websearch._store.profiles import Setting
from websearch.admin import _inputs
from websearch.admin._config import Config, Damage
from websearch.admin._stack import Stack
from websearch.admin._types import AdminError

Snapshot = dict[str, Any]

USERS = "user_budgets"
USER_PREFIX = "user:"

_DIGITS = re.compile(r"[0-9]{1,12}")


def of(config: Config) -> Snapshot:
    """A subject's state, and all that is set for it."""
    fields: Snapshot = {"state": config.state} if config.state else {}
    for name, value in sorted(config.settings.items()):
        if isinstance(value, Mapping):
            fields |= {USER_PREFIX + user: budget or "off" for user, budget in value.items()}
        else:
            fields[name] = _as_json(name, value)
    return fields


def differing(old: Snapshot, new: Snapshot) -> list[str]:
    """The names of the fields that differ."""
    return [name for name in old | new if old.get(name) != new.get(name)]


def as_settings(fields: Snapshot) -> dict[str, Any]:
    """The fields as a file has them: sorted, with no state, and with the users' budgets in one."""
    settings: dict[str, Any] = {}
    for name, value in sorted(fields.items()):
        if value is not None and name.startswith(USER_PREFIX):
            settings.setdefault(USERS, {})[name.removeprefix(USER_PREFIX)] = value
        elif value is not None and name != "state":
            settings[name] = value
    return settings


def read(stack: Stack, name: str, value: object) -> Setting | None:
    """One setting from its JSON, under the rules for `Admin`'s argument. `None` clears it."""
    if value is None or (value == [] and name == "exclude_domains"):
        return None
    if name in RESTRICTION_NAMES and not value:
        raise AdminError(f"{name} is empty. To do without it, leave it out.")
    if name == "customer_id" and type(value) is int:
        value = str(value)
    is_text = name in ("plan", "providers", "customer_id", *RESTRICTION_NAMES)
    return _inputs.setting(stack, name, value if is_text else _as_typed(value))


def _as_typed(value: object) -> object:
    """People put numbers in quotes and words in capitals, and some programs write 5 as 5.0."""
    if isinstance(value, Mapping):
        return {name: _as_typed(each) for name, each in value.items() if each is not None}
    if isinstance(value, str):
        word = value.strip().lower()
        return int(word) if _DIGITS.fullmatch(word) else word
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_json(name: str, value: Setting | Damage) -> object:
    if isinstance(value, Damage):
        return f"({value.value})"
    if isinstance(value, tuple):
        words = map(str, value)
        return list(map(as_written, words) if name.endswith("_domains") else words)
    return "off" if type(value) is int and not value else value
