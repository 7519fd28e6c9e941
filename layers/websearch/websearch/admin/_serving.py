"""The providers that one stack can use: their names, their keys, and what they can serve.

Nothing here calls AWS. No refusal repeats a name that is unknown, since it could be a key.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from websearch._contract.errors import InvalidRequest
from websearch._contract.hints import near_miss
from websearch._contract.names import NAME
from websearch._contract.request import parse
from websearch._contract.restrictions import Restrictions
from websearch._contract.text import plain
from websearch._settings import Settings
from websearch._store.profiles import Entry, Profile
from websearch._store.table import Changes
from websearch.admin import _inputs
from websearch.admin._stack import Deployment
from websearch.admin._types import AdminError
from websearch.providers import BUILT_IN, Provider, load_provider
from websearch.providers.adapter import Adapter

_BETWEEN_ENTRIES = re.compile(r" ?[,;] ?| ")


class Catalog:
    """The built-in providers, and the stack's own if it can be loaded here."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment

    @cached_property
    def usual(self) -> Entry:
        """The stack's provider, which serves every tenant that has no list."""
        provider = self._deployment.provider
        return Entry(provider.name if provider else self._deployment.parameters["Provider"])

    @property
    def names(self) -> Sequence[str]:
        """The names of all the providers."""
        return list(self._providers)

    def provider(self, text: object) -> Provider:
        """The provider with this name, in any letter case."""
        name = plain(text).lower() if isinstance(text, str) else ""
        by_name = {known.lower(): provider for known, provider in self._providers.items()}
        if name in by_name:
            return by_name[name]
        message = f"provider must be one of {', '.join(self._providers)}."
        if name.endswith(":shared"):
            message += " Leave out :shared here."
        elif nearest := near_miss(name, by_name):
            message += f" Did you mean {nearest}?"
        elif not self._deployment.provider:
            message += f" The stack's own, {self.usual}, cannot be loaded here."
        raise AdminError(message)

    def entries(self, value: object) -> tuple[Entry, ...]:
        """A list of providers, as text or as a sequence. `default` gives the empty list."""
        if isinstance(value, Sequence) and not isinstance(value, str):
            value = ",".join(map(str, value))
        words = _BETWEEN_ENTRIES.split(plain(value).lower()) if isinstance(value, str) else [""]
        if words == ["default"]:
            return ()
        if not all(words):
            raise AdminError(
                "providers is empty, or has an empty entry. "
                "Write a list such as tavily,brave:shared, or default."
            )
        entries = tuple(map(self._entry, words))
        if twice := [entry for entry in entries if entries.count(entry) > 1]:
            raise AdminError(f"providers names {twice[0]} twice.")
        return entries

    def list_changes(self, value: object) -> Changes:
        """The changes that store a list, which is given as `entries` takes it."""
        return _inputs.setting(Profile(providers=self.entries(value)), "providers")

    def key_names(self, provider: str) -> Sequence[str]:
        """The names of the keys that a provider is known to need."""
        return self._providers[provider].secrets if provider in self._providers else ()

    def key_name(self, provider: object, name: object) -> str:
        """The name of the key that is meant. Without a provider, it is the stack's provider's."""
        if provider is None:
            return self._deployment.key_name() if name is None else _inputs.name("name", name)
        found = self.provider(provider)
        if not found.secrets:
            raise AdminError(f"{found.name} needs no key.")
        if name is None and len(found.secrets) == 1:
            return found.secrets[0]
        if name not in found.secrets:
            raise AdminError(f"With {found.name}, --name must be {' or '.join(found.secrets)}.")
        return str(name)

    def is_unused(self, key_name: str, entries: Iterable[Entry]) -> bool:
        """Whether a known provider needs this key, and a list has no entry that would read it."""
        users = {name for name in self._providers if key_name in self.key_names(name)}
        return bool(users) and users.isdisjoint(
            entry.provider for entry in entries if not entry.is_shared
        )

    def fault(self, profile: Profile) -> str | None:
        """Why no search could succeed under a profile, or `None` if one could."""
        if not profile.restrictions.kinds:
            return "The tenant's restrictions and its plan's would leave nothing to search."
        names = dict.fromkeys(entry.provider for entry in profile.providers or [self.usual])
        reasons = [self._cannot_serve(name, profile.restrictions) for name in names]
        if not all(reasons):
            return None
        return " ".join(["No provider in the list could serve a search.", *filter(None, reasons)])

    def able(self, profile: Profile) -> list[Entry]:
        """The entries of a profile's list that could serve a search under its restrictions."""
        entries = profile.providers or [self.usual]
        return [entry for entry in entries if not self.fault(profile._replace(providers=(entry,)))]

    @cached_property
    def _providers(self) -> dict[str, Provider]:
        providers = {name: load_provider(name, Settings()) for name in BUILT_IN}
        if (own := self._deployment.provider) and NAME.fullmatch(own.name):
            providers[own.name] = own
        return providers

    def _entry(self, word: str) -> Entry:
        provider = self.provider(word.removesuffix(":shared"))
        entry = Entry(provider.name, is_shared=word.endswith(":shared"))
        if entry.is_shared and not provider.secrets:
            raise AdminError(f"{provider.name} needs no key, so leave out :shared.")
        url = f"{provider.name.title()}Url"
        has_url = provider.endpoint or self._deployment.parameters.get(url)
        if not has_url and provider.name != self.usual.provider:
            raise AdminError(f"The stack has no address for {provider.name}. Deploy it with {url}.")
        return entry

    def _cannot_serve(self, name: str, restrictions: Restrictions) -> str | None:
        provider = self._providers.get(name)
        if not provider:
            return None
        adapter, floor = Adapter(provider), restrictions.safesearch
        levels = adapter.traits.safesearch_levels
        if floor != "off" and floor not in levels and "strict" not in levels:
            return f"{name} is not known to apply safesearch {floor}."
        if set(restrictions.kinds).isdisjoint(adapter.traits.kinds):
            return f"{name} has no {' or '.join(restrictions.kinds)}."
        if restrictions.include_domains and name in BUILT_IN:
            allowed = Restrictions(include_domains=restrictions.include_domains)
            try:
                adapter.check(allowed.narrow(parse({"query": "rehearsal"})))
            except InvalidRequest as error:
                return f"For {name}, {error.message}"
        return None
