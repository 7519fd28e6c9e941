"""Who serves a request: which entries of a tenant's list are tried, and why the others are not.

This is the one place that decides it. A search follows the lineup, and whatever reports on a tenant
asks for the lineup of a typical request, so the two cannot disagree. A new rule for choosing
providers goes in `Lineup`. What one provider can do by itself is for its `Adapter` to say.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, compress, product
from typing import Generic, NamedTuple, TypeVar

from websearch._contract import hosts
from websearch._contract.errors import InternalError, InvalidRequest, NoKey, SearchError
from websearch._contract.reading import ReadRequest, check_allowed
from websearch._contract.request import Preference, SafeSearch, TimedRequest, WideRequest, parse
from websearch._contract.restrictions import LEVELS
from websearch._contract.tenant_info import Capabilities
from websearch._store.profiles import Entry, Profile
from websearch.providers.adapter import DEFAULTS, Adapter

R = TypeVar("R", bound=TimedRequest | ReadRequest)

# For each option, a value that every provider with that option takes.
_TYPICAL_OPTIONS = {
    "country": "ALL",
    "language": "en",
    "freshness": "week",
    "safesearch": "strict",
    "page": 2,
    "extra_snippets": True,
    "with_news": True,
}


class Place(NamedTuple, Generic[R]):
    """One entry's place in a lineup.

    Attributes:
        entry: The entry of the tenant's list.
        request: The request as this entry is to be asked it.
        reason: Why the entry is passed over, or `None` if it is tried.
        followers: How many entries may be tried after it.
    """

    entry: Entry
    request: R
    reason: SearchError | None = None
    followers: int = 0


class Lineup(NamedTuple):
    """One tenant's entries, lined up for any request. Nothing here does any I/O of its own.

    A lineup starts with the entries that cannot serve the request, and goes on with the others in
    the order in which to try them. What the tenant may ask of no provider raises `InvalidRequest`.

    Attributes:
        profile: What holds for the tenant. Its list must not be empty.
        provider: Gives the provider with a name, or `None` if the stack has not set it up.
        has_key: Whether an entry's key is stored, or it needs none. That can take time to learn,
            so it is asked only when the entry's turn comes, or when another's depends on it.
        denied: The domains that the operator denies to every tenant.
        is_down: Whether an entry's provider has been failing, and so is tried last.
        is_personal: Whether the AWS credentials that sign are the tenant's own, as on a laptop.
            On a stack they are the operator's, so only a shared entry may spend them.
    """

    profile: Profile
    provider: Callable[[str], Adapter | None]
    has_key: Callable[[Entry], bool]
    denied: Collection[str] = ()
    is_down: Callable[[Entry], bool] = lambda _: False
    is_personal: bool = False

    def for_search(
        self, request: TimedRequest, preferences: Sequence[Preference] = ()
    ) -> Iterator[Place[TimedRequest]]:
        """The lineup for a search.

        `preferences` names the fields that are given up where they cannot be honoured, with the
        most wanted first.
        """
        entries = self._picked(request.provider)
        must_filter = _names_moderate(request) and any(map(self._filters, self.profile.providers))
        allowed, preferences = self._allowed(request, preferences)
        floor = self.profile.restrictions.safesearch

        def suited(asked: TimedRequest, provider: Adapter) -> TimedRequest:
            asked = _at_a_level_that_holds(asked, provider, floor, must_filter=must_filter)
            return _with_the_most_preferences(asked, preferences, provider)

        if allowed.page > 1:
            # A later page of another provider's ranking would repeat some results and lose others.
            first_page = self._places(entries, allowed.model_copy(update={"page": 1}), suited)
            if first := next(self._tried(first_page), None):
                entries = [entry for entry in entries if entry.provider == first.provider]
        places = self._places(entries, allowed, suited)
        places.sort(key=lambda place: place.request.kind != allowed.kind)  # That is second best.
        return self._in_turn(places)

    def for_read(self, request: ReadRequest) -> Iterator[Place[ReadRequest]]:
        """The lineup for a read."""
        entries = self._picked(request.provider)
        self._check_may_read()
        check_allowed(request.url, self.profile.restrictions, self.denied)
        places = self._places(entries, request, _if_it_reads)
        # Each provider makes its own text of a page, so a position holds only in the same one's.
        if request.start > 0 and len({entry.provider for entry in self._tried(places)}) > 1:
            raise InvalidRequest.about(
                "provider",
                "must be given with start. Use the provider that gave the piece before.",
                cause="missing beside start",
            )
        return self._in_turn(places)

    def for_kind(self, kind: str, /, **options: object) -> Iterator[Place[TimedRequest]]:
        """The lineup for a typical search of one kind, which is what reports go by."""
        fields = {"query": "a typical query", "kind": kind, **options}
        return self.for_search(parse(fields, TimedRequest))

    def for_any_page(self) -> Iterator[Place[ReadRequest]]:
        """The lineup for a read of any page that the tenant's restrictions allow."""
        self._check_may_read()
        typical = ReadRequest.model_construct(url="")
        return self._in_turn(self._places(self.profile.providers, typical, _if_it_reads))

    def capabilities(self) -> Capabilities:
        """What the tenant can do. One that has no key at all is told what it could do with them."""
        restrictions = self.profile.restrictions
        has_any_key = any(map(self.has_key, self.profile.providers))
        lineup = self if has_any_key else self._replace(has_key=lambda _: True)
        kinds = tuple(
            kind for kind in restrictions.kinds if _serves(partial(lineup.for_kind, kind))
        )
        options = tuple(
            option
            for option, value in _TYPICAL_OPTIONS.items()
            if kinds and _serves(partial(lineup.for_kind, kinds[0], **{option: value}))
        )
        reading = _serves(lineup.for_any_page)
        return Capabilities(
            kinds=kinds, options=options, safesearch=restrictions.safesearch, reading=reading
        )

    def _picked(self, named: str | None) -> Sequence[Entry]:
        """The tenant's list, or the part of it that a request's `provider` picks."""
        entries = self.profile.providers
        if not named:
            return entries
        if picked := [entry for entry in entries if entry.is_named(named)]:
            return picked
        names = (entry.full_name if ":" in named else entry.provider for entry in entries)
        rule = f"must be {' or '.join(dict.fromkeys(names))} here."
        raise InvalidRequest.about("provider", rule, cause="not in the list")

    def _allowed(
        self, request: TimedRequest, preferences: Sequence[Preference]
    ) -> tuple[TimedRequest, Sequence[Preference]]:
        """The part of a search that the tenant may ask for, and the preferences that remain."""
        kinds = self.profile.restrictions.kinds
        if "with_news" in preferences and "news" not in kinds:
            request = _without(["with_news"], request)
        if "kind" in preferences and request.kind not in kinds:
            request = _without(["kind"], request)
        if "web" not in kinds:  # Its kind must not be given up later, for a default that is barred.
            preferences = [name for name in preferences if name != "kind"]
        request = self.profile.restrictions.narrow(request)
        if request.include_domains:
            barred = {*self.denied, *request.exclude_domains}
            if all(hosts.within(domain, barred) for domain in request.include_domains):
                raise InvalidRequest.about(
                    "include_domains",
                    "names only sites that are excluded or not allowed here, "
                    "so nothing could be found.",
                    cause="all excluded",
                )
        return request, preferences

    def _check_may_read(self) -> None:
        if not self.profile.reading:
            raise InvalidRequest(
                "Reading pages is not switched on for this tenant.",
                advice="Ask the operator to allow it.",
                cause="reading: off",
            )
        if not self.profile.restrictions.allow_reading:
            raise InvalidRequest(
                "The tenant's restrictions allow no page to be read. Under safesearch, only "
                "the sites that the operator has included can be.",
                cause="restrictions: reading",
            )

    def _filters(self, entry: Entry) -> bool:
        """Whether the tenant has this entry's key, and its provider applies `moderate`."""
        provider = self.provider(entry.provider)
        levels = provider.traits.safesearch_levels if provider else ()
        return "moderate" in levels and self.has_key(entry)

    def _places(
        self, entries: Iterable[Entry], request: R, suited: Callable[[R, Adapter], R]
    ) -> list[Place[R]]:
        """Each entry with the request as it suits it, or with why it cannot. Keys come later."""
        places = []
        for entry in entries:
            provider = self.provider(entry.provider)
            try:
                if not provider:
                    raise _unusable(entry, "is not set up", cause="is not set up")
                if provider.traits.aws_service and not (entry.is_shared or self.is_personal):
                    rule = f"serves only as {entry.provider}:shared"
                    raise _unusable(entry, rule, cause="is not shared")
                places.append(Place(entry, suited(request, provider)))
            except (InvalidRequest, InternalError) as reason:
                places.append(Place(entry, request, reason))
        return places

    def _in_turn(self, places: Sequence[Place[R]]) -> Iterator[Place[R]]:
        yield from (place for place in places if place.reason)
        able = [place for place in places if not place.reason]
        able.sort(key=lambda place: self.is_down(place.entry))
        for number, (entry, request, _, _) in enumerate(able, 1):
            reason = None if self.has_key(entry) else _no_key()
            yield Place(entry, request, reason, followers=len(able) - number)

    def _tried(self, places: Iterable[Place[R]]) -> Iterator[Entry]:
        """The entries that would be tried, in the list's own order, which every instance shares."""
        return (place.entry for place in places if not place.reason and self.has_key(place.entry))


def refusal(passed_over: Sequence[Place[R]]) -> Place[R]:
    """The place whose reason the caller is given when no entry is tried.

    An entry that lacks only its key comes first, since the request itself would then be served.
    """
    lacking_a_key = (place for place in passed_over if isinstance(place.reason, NoKey))
    about_a_field = (place for place in passed_over if place.reason and place.reason.field)
    return next(chain(lacking_a_key, about_a_field, passed_over))


def _serves(line_up: Callable[[], Iterator[Place[R]]]) -> bool:
    try:
        return any(not place.reason for place in line_up())
    except InvalidRequest:
        return False


def _names_moderate(request: TimedRequest) -> bool:
    """As the default, `moderate` is only a preference. A caller who names it relies on it."""
    return request.safesearch == "moderate" and "safesearch" in request.model_fields_set


def _at_a_level_that_holds(
    request: TimedRequest, provider: Adapter, floor: SafeSearch, *, must_filter: bool
) -> TimedRequest:
    """Under a floor, a provider that lacks the request's level is asked for a stricter one."""
    levels = provider.traits.safesearch_levels
    # A provider that has only `strict` may refuse it, and nobody asked for it.
    if isinstance(request, WideRequest) and request.prefers_strict and set(levels) == set(LEVELS):
        return request.model_copy(update={"safesearch": "strict"})
    if request.safesearch in levels:
        return request
    if floor != "off":
        stricter = [
            level for level in LEVELS[LEVELS.index(request.safesearch) :] if level in levels
        ]
        if not stricter:
            raise InvalidRequest(
                f"safesearch is restricted for this tenant, but {provider.name} cannot apply it.",
                advice="Tell the operator.",
                field="safesearch",
                cause="restrictions: safesearch",
            )
        return request.model_copy(update={"safesearch": stricter[0]})
    if must_filter:
        rule = f"must not be moderate with {provider.name}, which is not known to apply it."
        raise InvalidRequest.about("safesearch", rule, cause="the provider lacks moderate")
    return request


def _with_the_most_preferences(
    request: TimedRequest, preferences: Sequence[Preference], provider: Adapter
) -> TimedRequest:
    """Give up as few preferences as the provider needs, starting with the least wanted."""
    held = [name for name in preferences if getattr(request, name) != DEFAULTS[name]]
    if not held:
        provider.check(request)
        return request
    doubts = provider.doubts(request)
    request = _without([name for name in held if name in doubts], request)
    held = [name for name in held if name not in doubts]
    # For a, b and c, those given up are: none, c, b, b c, a, a c, a b, and at last all.
    *choices, last = (
        _without(list(compress(held, chosen)), request)
        for chosen in product((False, True), repeat=len(held))
    )
    for choice in choices:
        with suppress(InvalidRequest):
            provider.check(choice)
            return choice
    provider.check(last)
    return last


def _without(names: Collection[Preference], request: TimedRequest) -> TimedRequest:
    return request.model_copy(update={name: DEFAULTS[name] for name in names}) if names else request


def _if_it_reads(request: ReadRequest, provider: Adapter) -> ReadRequest:
    if not provider.reader:
        raise InvalidRequest(
            f"Reading needs a provider that can fetch pages, and {provider.name} cannot. "
            "Tavily and Exa can.",
            cause="reading: no provider",
        )
    return request


def _no_key() -> NoKey:
    return NoKey("The tenant has no key.", advice="Ask the operator to store one.", cause="ABSENT")


def _unusable(entry: Entry, fact: str, *, cause: str) -> InternalError:
    return InternalError(
        f"The provider {entry.provider} {fact}.",
        advice="Tell the operator.",
        retryable=False,
        cause=f"providers: {entry.provider} {cause}",
    )
