"""What a provider is: three pure steps around a fetch that it does not make."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from pydantic import SecretStr

from websearch._contract.errors import InvalidRequest, SearchError
from websearch._contract.request import Request
from websearch._contract.response import Response

# What a provider supports if it does not say. These never grow, so that a kind or an option that
# is added later is refused by name, and not silently dropped by a provider that never heard of it.
DEFAULT_KINDS = ("web", "news")
DEFAULT_OPTIONS = ("country", "language", "freshness", "safesearch", "page", "extra_snippets")

# The service applies these to the results itself, so they work with every provider.
_ALWAYS_SUPPORTED = ("query", "kind", "count", "include_domains", "exclude_domains", "max_bytes")


class Outbound(NamedTuple):
    """The one request. `path` follows the endpoint, and a body makes it a POST."""

    path: str
    params: Mapping[str, str | int]
    headers: Mapping[str, str | SecretStr]
    body: bytes | None = None


class Hit(NamedTuple):
    """One raw result. Pass values on as they came: the service checks their types."""

    title: object
    url: object
    description: object = None
    page_date: object = None
    age: object = None
    extra_snippets: object = None
    passages: object = None


class Page(NamedTuple):
    """The raw results of one search.

    Attributes:
        hits: The results, in the provider's order.
        html: The names of the fields of a hit that hold HTML. The others are plain text.
        corrected_query: What the provider searched for, if that is not what was asked.
        more: Whether there is a next page.
        news: The top stories that came with a web search. Their fields are plain text.
    """

    hits: Iterable[Hit]
    html: Collection[str] = ()
    corrected_query: object = None
    more: bool = False
    news: Iterable[Hit] = ()


class Provider(Protocol):
    """A search engine's API. It never opens a connection: the service makes the request.

    A provider may also declare `kinds` and `options`, the kinds of search and the names of the
    request's options that it supports. The service refuses any other by name. Without them it
    supports web and news, and every option but `with_news`.
    """

    @property
    def name(self) -> str:
        """The name that answers and log lines carry."""

    @property
    def endpoint(self) -> str:
        """The root URL, and the only destination to which a key is ever sent."""

    @property
    def secrets(self) -> Sequence[str]:
        """The names of the keys that `build` needs. With none, no secret is read."""

    def build(self, request: Request, keys: Mapping[str, SecretStr]) -> Outbound:
        """Build the request. Raise `InvalidRequest`, naming the field, for an unusable value."""

    def read(self, request: Request, body: bytes) -> Page:
        """Read a 2xx body. Raise `InvalidResponse` if it is not this provider's answer."""

    def classify(self, request: Request, response: Response) -> SearchError:
        """Return the error for any other status, in fixed words."""


def supports(provider: Provider, option: str) -> bool:
    """Whether a request's option works with this provider."""
    return option in _ALWAYS_SUPPORTED or option in getattr(provider, "options", DEFAULT_OPTIONS)


def check_supported(provider: Provider, request: Request) -> None:
    """Raise `InvalidRequest` for a kind or an option that the provider has not declared."""
    kinds = getattr(provider, "kinds", DEFAULT_KINDS)
    if request.kind not in kinds:
        raise InvalidRequest(
            f"kind must be {' or '.join(kinds)} with {provider.name}, which has no {request.kind}."
        )
    for name, field in Request.model_fields.items():
        if not supports(provider, name) and getattr(request, name) != field.default:
            raise InvalidRequest(f"{name} must be left out with {provider.name}, which lacks it.")
