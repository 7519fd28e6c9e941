"""A search, as an operation that the service runs."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import compress, product
from typing import ClassVar, Self

from pydantic import SecretStr

from websearch._contract import hosts
from websearch._contract.answer import Answer
from websearch._contract.attempt import OperationName, Response
from websearch._contract.errors import InvalidRequest
from websearch._contract.request import (
    MAX_DOMAINS,
    Kind,
    Preference,
    Request,
    SafeSearch,
    TimedRequest,
)
from websearch._core.operations import Prepared
from websearch._core.report import Report
from websearch._results.normalize import normalize
from websearch._settings import Settings
from websearch._store.profiles import Profile
from websearch.providers.interface import (
    Provider,
    Traits,
    check_supported,
    level_to_keep,
    rehearse,
)

_DEFAULTS = {name: field.default for name, field in Request.model_fields.items()}


@dataclass(frozen=True)
class Searching:
    """A search.

    `preferences` names the fields that are given up where they cannot be honoured, with the most
    wanted first. `floor` is the most permissive safesearch that the tenant may have.
    """

    name: ClassVar[OperationName] = "search"

    request: TimedRequest
    settings: Settings
    preferences: tuple[Preference, ...] = ()
    floor: SafeSearch = "off"
    is_second_best: bool = False

    @property
    def may_fall_over(self) -> bool:
        """A later page of another provider's ranking would repeat some results and lose others."""
        return not self.is_sequel

    @property
    def is_sequel(self) -> bool:
        return self.request.page > 1

    def from_the_start(self) -> Self:
        return replace(self, request=self.request.model_copy(update={"page": 1}))

    def narrowed(self, profile: Profile) -> Self:
        allowed = self._preferring_only(profile.restrictions.kinds) if self.preferences else self
        request = profile.restrictions.narrow(allowed.request)
        if request.include_domains:
            barred = self.settings.denied_domains.union(request.exclude_domains)
            if all(hosts.within(domain, barred) for domain in request.include_domains):
                raise InvalidRequest.about(
                    "include_domains",
                    "names only sites that are excluded or not allowed here, "
                    "so nothing could be found.",
                    cause="all excluded",
                )
        if request is allowed.request:
            return allowed
        return replace(allowed, request=request, floor=profile.restrictions.safesearch)

    def suited_to(self, provider: Provider, traits: Traits) -> Self:
        """Give up as few preferences as the provider needs, starting with the least wanted."""
        held = [name for name in self.preferences if getattr(self.request, name) != _DEFAULTS[name]]
        if not held:
            return self._suited_as_it_is(provider, traits)
        doubts = provider.doubts(self.request) if hasattr(provider, "doubts") else ()
        if doubted := [name for name in held if name in doubts]:
            return self._without(doubted).suited_to(provider, traits)
        for given_up in _ways_to_keep_some(held):
            with suppress(InvalidRequest):
                suited = self._without(given_up)._suited_as_it_is(provider, traits)
                rehearse(provider, suited._steered())  # It may refuse a value, or two together.
                return suited
        return self._without(held)._suited_as_it_is(provider, traits)

    def _preferring_only(self, kinds: Collection[Kind]) -> Self:
        """Give up the preferences for kinds of result that the tenant may not have."""
        barred: list[Preference] = []
        if "with_news" in self.preferences and "news" not in kinds:
            barred.append("with_news")
        if "kind" in self.preferences and self.request.kind not in kinds:
            barred.append("kind")
        allowed = self._without(barred)
        if "web" in kinds:
            return allowed
        # The tenant's kind must not be given up later, since the default is not allowed.
        return replace(allowed, preferences=tuple(p for p in self.preferences if p != "kind"))

    def _without(self, preferences: Collection[Preference]) -> Self:
        if not preferences:
            return self
        request = self.request.model_copy(update={name: _DEFAULTS[name] for name in preferences})
        is_second_best = self.is_second_best or "kind" in preferences
        return replace(self, request=request, is_second_best=is_second_best)

    def _suited_as_it_is(self, provider: Provider, traits: Traits) -> Self:
        request = self.request
        if self.floor != "off" and request.safesearch not in traits.safesearch_levels:
            level = level_to_keep(request.safesearch, traits)
            if not level:
                raise InvalidRequest(
                    "safesearch is restricted for this tenant, but the provider cannot apply it. "
                    "Tell the operator.",
                    cause="restrictions: safesearch",
                )
            request = request.model_copy(update={"safesearch": level})
        check_supported(provider.name, traits, request)
        return self if request is self.request else replace(self, request=request)

    def list_price(self, provider: Provider, traits: Traits) -> Decimal | None:
        price_of = getattr(provider, "price_of", None)
        return price_of(self.request) if price_of else traits.price

    def prepare(self, provider: Provider, keys: Mapping[str, SecretStr]) -> Prepared:
        outbound = provider.build(self._steered(), keys)
        return lambda _seconds: outbound

    def finish(self, provider: Provider, response: Response, report: Report) -> Answer:
        if not 200 <= response.status < 300:
            raise provider.classify(self._steered(), response)
        page = provider.read(self._steered(), response.body)
        hits = list(page.hits)
        report.hits = len(hits)
        return normalize(
            self.request,
            page._replace(hits=hits),
            provider.name,
            self.settings.denied_domains,
            suspicious=self.settings.suspicious,
            on_broken_rule=report.broken_rules.append,
        )

    def _steered(self) -> Request:
        """A tenant may deny 1,000 domains. A provider hears of a few, and we enforce them all."""
        excluded = self.request.exclude_domains
        if len(excluded) <= MAX_DOMAINS:
            return self.request
        return self.request.model_copy(update={"exclude_domains": excluded[:MAX_DOMAINS]})


def _ways_to_keep_some(preferences: Sequence[Preference]) -> list[list[Preference]]:
    """Each choice of preferences to give up, short of all of them, from the best to the worst.

    For a, b and c, of which a is the most wanted, that is: none, c, b, b c, a, a c, and a b.
    """
    choices = product((False, True), repeat=len(preferences))
    return [list(compress(preferences, chosen)) for chosen in choices if not all(chosen)]
