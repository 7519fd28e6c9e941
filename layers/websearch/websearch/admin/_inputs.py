"""Checks what an operator gives. No refusal repeats the value, which could be a misplaced key."""

import time
from collections.abc import Collection, Mapping

from websearch._contract import values
from websearch._contract.errors import InvalidRequest
from websearch._contract.hints import first_few
from websearch._contract.names import NAME, NAME_RULE
from websearch._contract.restrictions import RESTRICTION_NAMES, Restrictions
from websearch._contract.tenant_info import checked_month
from websearch._contract.text import plain
from websearch._store import counters, profiles
from websearch._store.profiles import Profile
from websearch._store.table import Changes
from websearch.admin._key_shapes import check_new_name
from websearch.admin._types import AdminError

MAX_LIMIT = 10**12 - 1
MAX_LABEL_CHARS = 100
MAX_DAYS = 36500
NEW_ADVICE = " If a new tenant is meant, give --new (in Python, new=True)."
_NAMES_IN_A_MESSAGE = 5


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
            f"{what} of 0 is ambiguous. Write off for no limit, or disable a tenant to stop it."
        )
    return value


def limits(**given: object) -> dict[str, int | None]:
    """Each limit that is not `None`, as `limit` gives it."""
    return {what: limit(what, value) for what, value in given.items() if value is not None}


def plan(value: object) -> str:
    """The name of a plan."""
    text = name("plan", value)
    check_new_name("plan", text)
    if text.lower() in ("none", "default"):
        raise AdminError("No plan can be named none or default. A tenant with no plan has none.")
    return text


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


def restriction_changes(
    given: Mapping[str, object], lift: str | Collection[str], *, clear: bool
) -> Changes:
    """The changes that set the restrictions that are not `None`, and lift others."""
    named = {what: value for what, value in given.items() if value is not None}
    lifted = {lift} if isinstance(lift, str) else set(lift)
    parsed = restrictions(named)
    if not lifted <= set(RESTRICTION_NAMES):
        raise AdminError(f"lift takes only {', '.join(RESTRICTION_NAMES)}.")
    if both := lifted & named.keys():
        raise AdminError(f"{min(both)} cannot be both set and lifted.")
    return setting(Profile(parsed), *(RESTRICTION_NAMES if clear else named.keys() | lifted))


def plan_changes(value: object) -> Changes:
    """The changes that put a tenant on a plan, or with `none` take it off."""
    is_none = isinstance(value, str) and value.lower() == "none"
    return setting(Profile(plan=None if is_none else plan(value)), "plan")


def reading_changes(value: object) -> Changes:
    """The changes that allow reading pages, forbid it, or leave it to the next setting."""
    choices = {"on": True, "off": False, "default": None}
    if isinstance(value, str) and value in choices:
        return setting(Profile(reading=choices[value]), "reading")
    if not isinstance(value, bool):
        raise AdminError("reading must be on, off or default.")
    return setting(Profile(reading=value), "reading")


def setting(profile: Profile, *names: str) -> Changes:
    """The changes that give the named attributes the values that they have in a profile."""
    item = profiles.to_item({}, profile)
    return {what: item.get(what) for what in names}


def some_of(names: Collection[str]) -> str:
    """Stored names for a sentence, with only the first few of many."""
    return first_few(sorted(names), _NAMES_IN_A_MESSAGE)


def _empty(what: str) -> AdminError:
    return AdminError(f"{what} is empty, or has an empty entry. To do without it, use --lift.")
