"""Works out what a tenant can do, from its profile and from what its providers say they can."""

from collections.abc import Sequence

from websearch._contract.capabilities import Capabilities
from websearch._contract.request import OPTIONS
from websearch._tenants.profiles import Profile
from websearch.providers.interface import PageReader, Provider, level_to_keep, traits_of


def capabilities_of(profile: Profile, providers: Sequence[Provider]) -> Capabilities:
    """What a tenant with this profile can do through these providers."""
    restrictions = profile.restrictions
    floor = restrictions.safesearch
    usable = [
        traits
        for traits in map(traits_of, providers)
        if (floor == "off" or level_to_keep(floor, traits))
        and any(kind in traits.kinds for kind in restrictions.kinds)
    ]
    kinds = tuple(
        kind for kind in restrictions.kinds if any(kind in traits.kinds for traits in usable)
    )
    options = {option for traits in usable for option in traits.options}
    if "web" not in kinds or "news" not in restrictions.kinds:
        options.discard("with_news")
    if not any("strict" in traits.safesearch_levels for traits in usable):
        options.discard("safesearch")
    can_read = any(isinstance(provider, PageReader) for provider in providers)
    return Capabilities(
        kinds=kinds,
        options=tuple(option for option in OPTIONS if option in options),
        safesearch=floor,
        reading=bool(profile.reading) and restrictions.allow_reading and can_read,
    )
