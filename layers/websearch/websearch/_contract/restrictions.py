"""The one rule that narrows a request: for a tenant's restrictions, and for a tool's pins."""

from dataclasses import dataclass, fields
from typing import Self, TypeVar, get_args

from websearch._contract import hosts, values
from websearch._contract.errors import InvalidRequest, Restricted
from websearch._contract.hints import first_few
from websearch._contract.request import Kind, Request, SafeSearch

MAX_ALLOWED_DOMAINS = 100  # Domain filters are sent in the provider's URL.
MAX_DENIED_DOMAINS = 1000  # These are stored in one table item, which holds 400 KB.

KINDS: tuple[Kind, ...] = get_args(Kind)
LEVELS: tuple[SafeSearch, ...] = get_args(SafeSearch)

_DOMAINS_IN_A_MESSAGE = 20

R = TypeVar("R", bound=Request)


@dataclass(frozen=True)
class Restrictions:
    """What may be searched. The defaults restrict nothing.

    Attributes:
        safesearch: The most permissive level allowed. A request below it is raised to it.
        include_domains: If there are any, results come only from them and their subdomains.
        exclude_domains: Results never come from these or their subdomains.
        kinds: The kinds of search allowed.
    """

    safesearch: SafeSearch = "off"
    include_domains: tuple[str, ...] = ()
    exclude_domains: tuple[str, ...] = ()
    kinds: tuple[Kind, ...] = KINDS

    @classmethod
    def parse(
        cls,
        *,
        safesearch: object = None,
        include_domains: object = None,
        exclude_domains: object = None,
        kinds: object = None,
    ) -> Self:
        """Read restrictions as people write them. `None` restricts nothing.

        A bad value raises `InvalidRequest`. So does an empty `include_domains` or `kinds`, so that
        an unset variable cannot allow everything.
        """
        allowed = _domains("include_domains", include_domains, MAX_ALLOWED_DOMAINS)
        if include_domains is not None and not allowed:
            raise InvalidRequest.about(
                "include_domains", "names no host. Leave it out to allow all sites.", cause="empty"
            )
        return cls(
            safesearch="off" if safesearch is None else _level(safesearch),
            include_domains=allowed,
            exclude_domains=_domains("exclude_domains", exclude_domains, MAX_DENIED_DOMAINS),
            kinds=KINDS if kinds is None else _kinds(kinds),
        )

    def and_also(self, other: "Restrictions") -> "Restrictions":
        """The restrictions that allow only what both these and the others allow."""
        if UNRESTRICTED in (self, other):
            return other if self == UNRESTRICTED else self
        allowed = self.include_domains or other.include_domains
        kinds = tuple(kind for kind in self.kinds if kind in other.kinds)
        if self.include_domains and other.include_domains:
            allowed = _in_common(self.include_domains, other.include_domains)
            if not allowed:  # An empty list would mean the whole web.
                allowed, kinds = self.include_domains, ()
        return Restrictions(
            safesearch=max(self.safesearch, other.safesearch, key=LEVELS.index),
            include_domains=allowed,
            exclude_domains=tuple(dict.fromkeys(self.exclude_domains + other.exclude_domains)),
            kinds=kinds,
        )

    @property
    def allow_reading(self) -> bool:
        """Whether any page may be read. No filter judges a page, so a floor needs chosen sites."""
        return bool(self.kinds) and (self.safesearch == "off" or bool(self.include_domains))

    def narrow(self, request: R) -> R:
        """Return the part of a request that is allowed, or raise `InvalidRequest` if none is.

        The request's own exclusions come first in the result, which may hold more domains than a
        caller could have sent.
        """
        if self == UNRESTRICTED:
            return request
        if not self.kinds:
            raise InvalidRequest(
                "The tenant's restrictions and its plan's leave nothing.",
                advice="Tell the operator.",
                cause="restrictions: nothing allowed",
            )
        if request.kind not in self.kinds:
            raise restricted(
                "kind", f"must be {' or '.join(self.kinds)} here. No other is allowed."
            )
        if request.with_news and "news" not in self.kinds:
            raise restricted("with_news", "must be left out here, where news is not allowed.")
        narrowed = {
            "safesearch": max(request.safesearch, self.safesearch, key=LEVELS.index),
            "include_domains": self._allowed_part(request.include_domains),
            "exclude_domains": tuple(dict.fromkeys(request.exclude_domains + self.exclude_domains)),
        }
        return request.model_copy(update=narrowed)

    def _allowed_part(self, asked: tuple[str, ...]) -> tuple[str, ...]:
        allowed = self.include_domains
        if not asked:
            return allowed
        if allowed:
            asked = _in_common(asked, allowed)
        # An empty filter would mean the whole web, and one that is all denied finds nothing.
        if not asked:
            raise restricted("include_domains", f"must be within {listed(allowed)}.")
        if all(hosts.within(domain, self.exclude_domains) for domain in asked):
            raise restricted("include_domains", "names only sites that are not allowed here.")
        return asked


UNRESTRICTED = Restrictions()
RESTRICTION_NAMES = tuple(field.name for field in fields(Restrictions))


def listed(domains: tuple[str, ...]) -> str:
    """Domains for a sentence, with only the first few of a long list."""
    return first_few(list(map(hosts.as_written, domains)), _DOMAINS_IN_A_MESSAGE)


def _in_common(some: tuple[str, ...], others: tuple[str, ...]) -> tuple[str, ...]:
    """Where one domain lies within another, the two have the narrower one in common."""
    common = [domain for domain in some if hosts.within(domain, others)]
    common += [domain for domain in others if hosts.within(domain, some)]
    return tuple(dict.fromkeys(common))


def restricted(field: str, reason: str) -> InvalidRequest:
    """The refusal of a field whose value the restrictions forbid."""
    return Restricted(f"{field} {reason}", field=field, cause=f"restrictions: {field}")


def _domains(name: str, value: object, most: int) -> tuple[str, ...]:
    rule = f"must be up to {most} hosts such as example.com."
    try:
        return values.domains(value, most)
    except hosts.BadDomain as cause:
        raise InvalidRequest.about(name, f"{rule} {cause}", cause="not a host") from None
    except ValueError:
        raise InvalidRequest.about(name, rule, cause="not valid") from None


def _kinds(value: object) -> tuple[Kind, ...]:
    try:
        named = set(map(values.word, values.entries(value)))
    except ValueError:
        named = set()
    if not named or not named.issubset(KINDS):
        raise InvalidRequest.about(
            "kinds", f"must be one or more of {', '.join(KINDS)}.", cause="not among the choices"
        )
    return tuple(kind for kind in KINDS if kind in named)


def _level(value: object) -> SafeSearch:
    for level in LEVELS:
        if isinstance(value, str) and values.word(value) == level:
            return level
    rule = "must be off, moderate or strict."
    raise InvalidRequest.about("safesearch", rule, cause="not among the choices")
