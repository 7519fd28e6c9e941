"""Who would serve a tenant, for the reports and the checks. The lineup decides all of it.

This only gives the lineup what an operator can see of a stack, and puts its answers into words.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import cache, cached_property, lru_cache, partial
from typing import NamedTuple

from websearch._contract.errors import InvalidRequest, NoKey, SearchError
from websearch._contract.restrictions import Restrictions
from websearch._core.lineup import Lineup, refusal
from websearch._store import shared
from websearch._store.profiles import Entry, Profile
from websearch.admin._aws import DENIED, ignoring
from websearch.admin._config import Subject, View
from websearch.admin._stack import Stack
from websearch.admin._types import KeyLocation

HasKey = Callable[[Entry], bool]


class Prospect(NamedTuple):
    """An entry of a list, with a kind of search that it would serve, or else why there is none."""

    entry: Entry
    kind: str | None
    reason: SearchError | None = None

    @property
    def why_not(self) -> str:
        """The reason, in words for the operator."""
        if isinstance(self.reason, NoKey):
            if self.entry.provider == "aws":
                return f"{self.entry} is not set up."
            return f"No key is stored for {self.entry}."
        return self.reason.fact if self.reason else ""


class KeyRing:
    """Which keys are stored, as one piece of work finds them."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._stack = view.stack
        self._shared = cache(self._has_shared_key)

    @cached_property
    def listed(self) -> defaultdict[str, set[KeyLocation]]:
        """Every tenant's keys, from one listing. A new key can take five minutes to be in it."""
        keys = defaultdict[str, set[KeyLocation]](set)
        for key in self._stack.secrets.listed():
            keys[key.tenant].add(key)
        return keys

    def of_tenant(self, tenant: str, key_stack: str | None = None) -> set[KeyLocation]:
        """One tenant's keys. General ones, and a key stack's, are found without any listing."""
        secrets, names = self._stack.secrets, self._stack.all_key_names
        keys = secrets.current(tenant, names)
        if key_stack:
            keys |= secrets.current(tenant, names, key_stack)
        with ignoring(DENIED):
            keys.update(secrets.listed(tenant))
        return keys

    def has_key(self, keys: Collection[KeyLocation], key_stack: str | None = None) -> HasKey:
        """Tells whether a search would find an entry's key, if its tenant has these keys."""
        return partial(self._has_key, {key.name for key in keys if key.stack in (None, key_stack)})

    def _has_key(self, key_names: set[str], entry: Entry) -> bool:
        if entry.is_shared:
            return self._shared(entry.provider)
        return key_names.issuperset(self._stack.key_names(entry.provider))

    def _has_shared_key(self, provider: str) -> bool:
        if not self._view.config(Subject("shared key", provider)).exists:
            return False
        if self._stack.is_signed(provider):
            return bool(self._stack.aws_search_region)
        with ignoring(DENIED):  # A sign-up role cannot see the secret, and trusts the item.
            names = self._stack.key_names(provider)
            return len(self._stack.secrets.current(shared.OWNER, names)) == len(names)
        return True


def prospects(stack: Stack, profile: Profile, has_key: HasKey = lambda _: True) -> list[Prospect]:
    """Each entry of a profile's list, in order. By default, all are taken to have their keys."""
    lineup = Lineup(profile, stack.adapter, has_key)
    found: dict[Entry, Prospect] = {}
    for kind in profile.restrictions.kinds or ["web"]:
        try:
            reasons = {place.entry: place.reason for place in lineup.for_kind(kind)}
        except InvalidRequest as refused:
            reasons = dict.fromkeys(profile.providers, refused)
        for entry, reason in reasons.items():
            # Only the function knows what a provider can do if it cannot be loaded here.
            is_served = not reason or not stack.adapter(entry.provider)
            if is_served and not (entry in found and found[entry].kind):
                found[entry] = Prospect(entry, kind)
            found.setdefault(entry, Prospect(entry, None, reason))
    return [found[entry] for entry in profile.providers]


@lru_cache(maxsize=64)  # A change to many tenants asks about the same few settings.
def _with_every_key(
    stack: Stack, restrictions: Restrictions, providers: tuple[Entry, ...]
) -> Sequence[Prospect]:
    return prospects(stack, Profile(restrictions, providers))


def able(stack: Stack, profile: Profile) -> set[Entry]:
    """The entries that would serve some search, if they had their keys."""
    found = _with_every_key(stack, profile.restrictions, profile.providers)
    return {each.entry for each in found if each.kind}


def fault(stack: Stack, profile: Profile) -> str | None:
    """Why no search could succeed under a profile, whatever keys were stored."""
    if not profile.restrictions.kinds:
        return "The tenant's restrictions and its plan's would leave nothing to search."
    found = _with_every_key(stack, profile.restrictions, profile.providers)
    if any(each.kind for each in found):
        return None
    reasons = dict.fromkeys(each.why_not for each in found)
    return " ".join(["No provider in the list could serve a search.", *reasons])


def why_no_reading(stack: Stack, profile: Profile, has_key: HasKey = lambda _: True) -> str | None:
    """Why no page can be read under a profile, or `None` if one can."""
    lineup = Lineup(profile, stack.adapter, has_key)
    if lineup.capabilities().reading:
        return None
    try:
        place = refusal(list(lineup.for_any_page()))
    except InvalidRequest as refused:
        return refused.fact
    if not stack.adapter(place.entry.provider):
        return None
    return Prospect(place.entry, None, place.reason).why_not


def is_unused(stack: Stack, profile: Profile, key_name: str) -> bool:
    """Whether a known provider needs this key, and a profile's list has no entry that reads it."""
    own = (entry for entry in profile.providers if not entry.is_shared)
    is_read = any(key_name in stack.key_names(entry.provider) for entry in own)
    return key_name in stack.all_key_names and not is_read
