"""What a provider is: a description of itself, and three pure steps around one fetch."""

import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple, Protocol, runtime_checkable

from pydantic import SecretStr
from pydantic_core import to_json

from websearch._contract.attempt import Response
from websearch._contract.errors import SearchError
from websearch._contract.hosts import escaped
from websearch._contract.request import MAX_DOMAINS, MAX_QUERY_CHARS, Request, SafeSearch
from websearch._contract.restrictions import LEVELS, MAX_ALLOWED_DOMAINS
from websearch._contract.values import MAX_QUERY_WORDS
from websearch._settings import Settings

# What a provider supports if it does not say. These never grow, so that a kind or an option that
# is added later is refused by name, and not silently dropped by a provider that never heard of it.
DEFAULT_KINDS = ("web", "news")
DEFAULT_OPTIONS = ("country", "language", "freshness", "safesearch", "page", "extra_snippets")


class Outbound(NamedTuple):
    """The one request to the provider.

    Attributes:
        path: What follows the endpoint in the URL.
        params: The query string's parameters.
        headers: The headers, which are the only place for a key.
        body: The body, which makes the request a POST.
    """

    path: str
    params: Mapping[str, str | int]
    headers: Mapping[str, str | SecretStr]
    body: bytes | None = None


def filled(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields to send. Leaving out one that is null, false, zero or empty means the same."""
    return {name: value for name, value in fields.items() if value}


def post_json(
    path: str, fields: Mapping[str, object], headers: Mapping[str, str | SecretStr]
) -> Outbound:
    """A POST whose JSON body has those of these fields that are `filled`."""
    body = to_json(filled(fields))
    return Outbound(path, {}, {"Content-Type": "application/json", **headers}, body)


def bearer(key: SecretStr) -> SecretStr:
    """The value of an `Authorization` header that carries this key. It too never prints."""
    return SecretStr(f"Bearer {key.get_secret_value()}")


class Hit(NamedTuple):
    """One raw result. Pass values on as they came: the service checks their types.

    Attributes:
        title: The page's title. A hit without one has its URL for a title.
        url: The page's URL.
        description: A short excerpt.
        page_date: The page's date, as ISO 8601 text.
        age: The provider's words for the page's age.
        extra_snippets: A list of further excerpts.
        passages: A list of texts from the page.
    """

    title: object
    url: object
    description: object = None
    page_date: object = None
    age: object = None
    extra_snippets: object = None
    passages: object = None

    @property
    def link(self) -> str:
        """The URL as a result would have it, which is empty if it is not even text."""
        return escaped(self.url) if isinstance(self.url, str) else ""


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

    A provider may also describe itself with any of the attributes of `Traits`, and may have four
    more methods. `check(request)` raises `InvalidRequest` for a value that it cannot send. Without
    it, `build` is asked, with a placeholder for each key. `price_of(request)` is the price of 1,000
    such searches, where that varies. `bills(status, error)` says whether a failure that came with a
    reply is billed. Without it, only one with a 2xx status is. `doubts(request)` names the fields
    whose values it may refuse once they are sent, so that they are left out if they are mere
    preferences.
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


class Fetched(NamedTuple):
    """One raw page. Pass values on as they came: the service checks their types.

    Attributes:
        text: The whole page, as Markdown or plain text.
        title: Its title, if the provider knows one.
        url: Where the page was found in the end, if the provider says.
    """

    text: object
    title: object = None
    url: object = None


@runtime_checkable
class PageReader(Protocol):
    """The three further steps of a provider that can fetch a page."""

    def build_page(self, url: str, seconds: float, keys: Mapping[str, SecretStr]) -> Outbound:
        """Build the request for one page, on which the provider should give up after `seconds`."""

    def read_page(self, body: bytes) -> Fetched:
        """Read a 2xx body. Raise `PageUnavailable` if it says that the page was not fetched."""

    def classify_page(self, response: Response) -> SearchError:
        """Return the error for any other status, in fixed words."""


class Traits(NamedTuple):
    """What a provider says about itself, in attributes of these names. It may leave any out.

    Attributes:
        kinds: The kinds of search that it supports. The service refuses any other by name.
        options: The names of the request's options that it supports, in the same way.
        safesearch_levels: The levels that it is known to apply, if `safesearch` is an option.
        price: The list price of 1,000 searches in dollars, or `None` if it is not known.
        page_price: The same for 1,000 pages, if it can read them.
        query_chars: The fewest and the most characters that a query may have.
        query_words: The most words that a query may have.
        most_included: The most `include_domains` that it can be told of. More are refused.
        most_excluded: The most `exclude_domains` that it is told of. The service applies them all.
        takes_suffixes: Whether an included domain may be a suffix, such as `.gov`.
        takes_dates: Whether `freshness` may be two dates, as well as a period.
        aws_service: The AWS service for which its requests are signed, in `aws_search_region`. On a
            stack the functions' role signs them, so it serves only as a shared key.
    """

    kinds: Collection[str] = DEFAULT_KINDS
    options: Collection[str] = DEFAULT_OPTIONS
    safesearch_levels: Collection[SafeSearch] = LEVELS
    price: Decimal | None = None
    page_price: Decimal | None = None
    query_chars: tuple[int, int] = (1, MAX_QUERY_CHARS)
    query_words: int = MAX_QUERY_WORDS
    most_included: int = MAX_ALLOWED_DOMAINS
    most_excluded: int = MAX_DOMAINS
    takes_suffixes: bool = True
    takes_dates: bool = True
    aws_service: str | None = None


class NeedsConfig(Exception):
    """A step cannot go on until the provider has told how it is set up.

    The service sends `outbound`, and takes the step again with the provider that `configured` makes
    of the reply's body. If there is no such reply, the attempt fails with `otherwise`.
    """

    def __init__(
        self, outbound: Outbound, configured: Callable[[bytes], Provider], otherwise: SearchError
    ) -> None:
        self.outbound = outbound
        self.configured = configured
        self.otherwise = otherwise


class BuiltIn:
    """What the providers that come with websearch share. The operator may set another root URL."""

    name: str
    default_url: str
    secrets: tuple[str, ...]
    # Where a provider's limit is not known, the query is sent. Its refusal is free, and fails over.
    query_chars = (1, sys.maxsize)
    query_words = sys.maxsize

    def __init__(self, settings: Settings) -> None:
        self.endpoint: str = getattr(settings, f"{self.name}_url") or self.default_url

    def check(self, request: Request) -> None:
        """Refuse a value that cannot be sent, beyond what the provider's traits rule out."""
