"""Checks what an operator gives. No refusal repeats the value, which could be a misplaced key."""

import re
import time
from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta

from websearch._contract import values
from websearch._contract.errors import InvalidRequest
from websearch._contract.hints import near_miss
from websearch._contract.names import NAME, NAME_RULE, USER, USER_RULE, tokens_in
from websearch._contract.restrictions import RESTRICTION_NAMES, Restrictions
from websearch._contract.tenant_info import checked_month
from websearch._contract.text import plain
from websearch._store import counters, profiles
from websearch._store.profiles import Entry, Profile, Setting
from websearch.admin._config import Edits
from websearch.admin._key_shapes import check_new_name
from websearch.admin._stack import Stack
from websearch.admin._types import AdminError
from websearch.providers import Provider

MAX_LIMIT = 10**12 - 1
MAX_LABEL_CHARS = 100
MAX_DAYS = 36500
MAX_ACTOR_CHARS = 256
MAX_CUSTOMER_ID_CHARS = 100  # It is on the item that every search writes.
MAX_USER_BUDGETS = 1000  # They share the tenant's profile, which each instance reads whole.
NEW_ADVICE = " If a new tenant is meant, give --new (in Python, new=True)."

_BETWEEN_ENTRIES = re.compile(r" ?[,;] ?| ")
_WORD = re.compile(r"[\w-]+")
_PERIOD = re.compile(
    r"(?P<count>[0-9]{1,5}) *(?P<unit>m(in(ute)?s?)?|h(ours?)?|d(ays?)?|w(eeks?)?)"
)
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


# Settings


def setting(stack: Stack, what: str, value: object) -> Setting | None:
    """One of `profiles.SETTINGS` as the table stores it, or `None` for a value that clears it."""
    if what in RESTRICTION_NAMES:
        return _restriction(what, value)
    match what:
        case "plan":
            return None if isinstance(value, str) and value.lower() == "none" else plan_name(value)
        case "providers":
            return _providers(stack, value)
        case "reading":
            return _reading(value)
        case "customer_id":
            return _customer_id(value)
        case "user_budgets":
            return _user_budgets(value)
        case _:
            return _limit(what, value)


def edits(
    stack: Stack, *, lift: str | Collection[str] = (), clear: bool = False, **given: object
) -> Edits:
    """The edits that set all that is not `None`, and lift some restrictions or `clear` the rest."""
    found = {what: setting(stack, what, each) for what, each in given.items() if each is not None}
    lifted = {lift} if isinstance(lift, str) else set(lift)
    if not lifted <= set(RESTRICTION_NAMES):
        raise AdminError(f"lift takes only {', '.join(RESTRICTION_NAMES)}.")
    if both := lifted & found.keys():
        raise AdminError(f"{min(both)} cannot be both set and lifted.")
    return dict.fromkeys(RESTRICTION_NAMES if clear else lifted) | found


def with_user_budgets(budgets: Mapping[str, object]) -> Setting | None:
    """The setting that holds those of single users' budgets that are numbers."""
    kept = {name: each for name, each in sorted(budgets.items()) if isinstance(each, int)}
    if len(kept) > MAX_USER_BUDGETS:
        raise AdminError(
            f"At most {MAX_USER_BUDGETS} users of a tenant can have a budget of their own. Set "
            "some back to default, and give the commonest budget to all with --user-budget."
        )
    return kept or None


def _user_budgets(value: object) -> Setting | None:
    if not isinstance(value, Mapping):
        raise AdminError("user_budgets must have a monthly budget for each user's name.")
    return with_user_budgets(
        {user(name): _limit("A user's monthly_budget", each) for name, each in value.items()}
    )


def _limit(what: str, value: object) -> int | None:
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


def _restriction(what: str, value: object) -> Setting | None:
    """An empty value, as an unset variable gives, is refused and never lifts a restriction."""
    empty = AdminError(f"{what} is empty, or has an empty entry. To do without it, use --lift.")
    entries = value.split(",") if isinstance(value, str) else value
    if isinstance(entries, Collection) and (
        not entries or any(map(values.is_placeholder, entries))
    ):
        raise empty
    try:
        parsed = Restrictions.parse(**{what: value})
    except InvalidRequest as error:
        raise AdminError(error.message) from None
    if not getattr(parsed, what):
        raise empty
    return profiles.settings_of(Profile(parsed)).get(what)


def _reading(value: object) -> bool | None:
    if isinstance(value, bool):
        return value
    if value not in ("on", "off", "default"):
        raise AdminError("reading must be on, off or default.")
    return None if value == "default" else value == "on"


def _customer_id(value: object) -> str | None:
    text = plain(value) if isinstance(value, str) else ""
    if not 1 <= len(text) <= MAX_CUSTOMER_ID_CHARS:
        raise AdminError(
            f"customer_id must be text of 1 to {MAX_CUSTOMER_ID_CHARS} characters, or none."
        )
    return None if text.lower() == "none" else _no_secret("customer_id", text)


def _providers(stack: Stack, value: object) -> tuple[Entry, ...] | None:
    if isinstance(value, Sequence) and not isinstance(value, str):
        value = ",".join(map(str, value))
    words = _BETWEEN_ENTRIES.split(plain(value).lower()) if isinstance(value, str) else [""]
    if words == ["default"]:
        return None
    if not all(words):
        raise AdminError(
            "providers is empty, or has an empty entry. "
            "Write a list such as tavily,brave:shared, or default."
        )
    entries = tuple(_entry(stack, word) for word in words)
    if twice := [entry for entry in entries if entries.count(entry) > 1]:
        raise AdminError(f"providers names {twice[0]} twice.")
    return entries


def _entry(stack: Stack, word: str) -> Entry:
    found = provider(stack, word.removesuffix(":shared"))
    entry = Entry(found.name, is_shared=word.endswith(":shared"))
    if stack.is_signed(found.name):
        if not entry.is_shared:
            raise AdminError(f"You pay for the searches of {entry}, so write {entry}:shared.")
        return entry
    if entry.is_shared and not found.secrets:
        raise AdminError(f"{found.name} needs no key, so leave out :shared.")
    url = f"{found.name.title()}Url"
    if not (found.endpoint or stack.parameters.get(url)) and found.name != stack.usual.provider:
        raise AdminError(f"The stack has no address for {found.name}. Deploy it with {url}.")
    return entry


# Names, and other arguments


def name(what: str, value: object) -> str:
    """The name of a tenant, of one of its stacks, or of a key."""
    if not isinstance(value, str) or not NAME.fullmatch(value):
        raise AdminError(f"{what} must be {NAME_RULE}.")
    return value


def user(value: object) -> str:
    """The name of a user. A whole number stands for its digits, as it does in a request."""
    text = str(value).strip() if isinstance(value, str) or type(value) is int else ""
    if not USER.fullmatch(text):
        raise AdminError(f"user must be {USER_RULE}.")
    return _no_secret("user", text)


def plan_name(value: object) -> str:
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


def period(since: str | timedelta) -> timedelta:
    """How far back to look."""
    if isinstance(since, str) and (match := _PERIOD.fullmatch(since.strip().lower())):
        since = timedelta(**{_UNITS[match["unit"][0]]: int(match["count"])})
    if not isinstance(since, timedelta) or since <= timedelta():
        raise AdminError("since must be a period such as 30m, 12h, 1d or 2w.")
    return since


def note(what: str, value: object, most_chars: int) -> str:
    """A token's label or a record's actor, as one line of visible text. `None` gives no text."""
    if value is None:
        return ""
    if not isinstance(value, str) or len(value) > most_chars:
        raise AdminError(f"{what} must be text of at most {most_chars} characters.")
    return _no_secret(what, plain(value))


def days(value: object) -> int:
    """How long a token lasts."""
    if type(value) is not int or not 1 <= value <= MAX_DAYS:
        raise AdminError(f"days must be a whole number from 1 to {MAX_DAYS}.")
    return value


def provider(stack: Stack, text: object) -> Provider:
    """The provider with this name, in any letter case."""
    typed = plain(text).lower() if isinstance(text, str) else ""
    by_name = {known.lower(): each for known, each in stack.providers.items()}
    if typed in by_name:
        return by_name[typed]
    message = f"provider must be one of {', '.join(stack.providers)}."
    if typed.endswith(":shared"):
        message += " Leave out :shared here."
    elif nearest := near_miss(typed, by_name):
        message += f" Did you mean {nearest}?"
    elif not stack.own_provider:
        message += f" The stack's own, {stack.usual}, cannot be loaded here."
    raise AdminError(message)


def key_name(stack: Stack, provider_name: object, given: object) -> str:
    """The name of the key that is meant. Without a provider, it is the stack's provider's."""
    if provider_name is None and given is not None:
        return name("name", given)
    if provider_name is None:
        found, whose = stack.own_provider, f"The stack's provider, {stack.usual},"
    else:
        found = provider(stack, provider_name)
        whose = found.name
    if not found:
        raise AdminError(f"{whose} cannot be loaded here. Give the key's name with --name.")
    if stack.is_signed(found.name):
        raise AdminError(f"{whose} needs no key. {stack.how_to_share(found.name)}")
    if not found.secrets:
        raise AdminError(f"{whose} needs no key.")
    if given is None and len(found.secrets) == 1:
        return found.secrets[0]
    if given not in found.secrets:
        raise AdminError(f"With {found.name}, --name must be {' or '.join(found.secrets)}.")
    return str(given)


def _no_secret(what: str, text: str) -> str:
    """Text that is to be stored and shown, unless a key or a token was pasted into it."""
    if tokens_in(text):
        raise AdminError(f"{what} looks like a token. Are two values in each other's place?")
    for word in _WORD.findall(text):
        check_new_name(what, word)
    return text
