"""Checks what an operator gives. No refusal repeats the value, which could be a misplaced key."""

import time
from collections.abc import Collection, Mapping

from websearch._contract import values
from websearch._contract.errors import InvalidRequest
from websearch._contract.names import NAME, NAME_RULE
from websearch._contract.request import parse
from websearch._contract.restrictions import Restrictions
from websearch._contract.text import plain
from websearch._contract.usage import checked_month
from websearch._tenants import counters
from websearch.admin._types import AdminError
from websearch.providers import BUILT_IN, Provider
from websearch.providers.interface import rehearse

MAX_LIMIT = 10**12 - 1
MAX_LABEL_CHARS = 100
MAX_DAYS = 36500
RESTRICTION_NAMES = ("safesearch", "include_domains", "exclude_domains", "kinds")
NEW_ADVICE = " If a new tenant is meant, give --new (in Python, new=True)."


def name(what: str, value: object) -> str:
    """The name of a tenant, of one of its stacks, or of a key."""
    if not isinstance(value, str) or not NAME.fullmatch(value):
        raise AdminError(f"{what} must be {NAME_RULE}.")
    return value


def limit(what: str, value: object) -> int | None:
    """A limit as the table stores it: 0 for `off`, and `None` for `default`."""
    if value == "off":
        return 0
    if value == "default":
        return None
    if type(value) is not int or not 0 <= value <= MAX_LIMIT:
        raise AdminError(f"{what} must be a whole number in plain digits, off or default.")
    if value == 0:
        raise AdminError(
            f"{what} of 0 is ambiguous. Write off for no limit, or disable the tenant to stop it."
        )
    return value


def month(value: object) -> str:
    """A calendar month such as `2026-12`. `None` is the current one."""
    if value is None:
        return counters.month_of(time.time())
    try:
        return checked_month(value)
    except InvalidRequest as error:
        raise AdminError(error.message) from None


def label(value: object) -> str:
    """A token's label, as one line of visible text."""
    if not isinstance(value, str) or len(value) > MAX_LABEL_CHARS:
        raise AdminError(f"label must be text of at most {MAX_LABEL_CHARS} characters.")
    return plain(value)


def days(value: object) -> int:
    """How long a token lasts."""
    if type(value) is not int or not 1 <= value <= MAX_DAYS:
        raise AdminError(f"days must be a whole number from 1 to {MAX_DAYS}.")
    return value


def restrictions(named: Mapping[str, object]) -> Restrictions:
    """The restrictions that are named. An empty value, as an unset variable gives, is refused."""
    for what, value in named.items():
        entries = value.split(",") if isinstance(value, str) else value
        if isinstance(entries, Collection) and (
            not entries or any(map(values.is_placeholder, entries))
        ):
            raise _empty(what)
    try:
        parsed = Restrictions.parse(**named)
    except InvalidRequest as error:
        raise AdminError(error.message) from None
    if "exclude_domains" in named and not parsed.exclude_domains:
        raise _empty("exclude_domains")
    return parsed


def check_servable(parsed: Restrictions, provider: Provider | None) -> None:
    """Refuse included domains that the provider could not be told of."""
    if provider and provider.name in BUILT_IN:
        allowed = Restrictions(include_domains=parsed.include_domains)
        try:
            rehearse(provider, allowed.narrow(parse({"query": "rehearsal"})))
        except InvalidRequest as error:
            raise AdminError(error.message) from None


def lifted(names: str | Collection[str]) -> set[str]:
    """The names of restrictions to lift."""
    found = {names} if isinstance(names, str) else set(names)
    if not found <= set(RESTRICTION_NAMES):
        raise AdminError(f"lift takes only {', '.join(RESTRICTION_NAMES)}.")
    return found


def _empty(what: str) -> AdminError:
    return AdminError(f"{what} is empty, or has an empty entry. To do without it, use --lift.")
