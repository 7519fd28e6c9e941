"""What a provider is: a description of itself, and three pure steps around one fetch."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple, Protocol, runtime_checkable

from pydantic import SecretStr
from pydantic_core import to_json

from websearch._contract.attempt import Response
from websearch._contract.errors import EmptyPage, InvalidRequest, PageUnavailable, SearchError
from websearch._contract.request import OPTIONS, Request, SafeSearch
from websearch._contract.restrictions import LEVELS, Restrictions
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


def post_json(
    path: str, fields: Mapping[str, object], headers: Mapping[str, str | SecretStr]
) -> Outbound:
    """A POST whose body is these fields, as JSON."""
    return Outbound(path, {}, {"Content-Type": "application/json", **headers}, to_json(fields))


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

    A provider may also describe itself with any of the attributes of `Traits`, and may have three
    more methods. `price_of(request)` is the price of 1,000 such searches, where that varies.
    `bills(status, error)` says whether a failure that came with a reply is billed. Without it, only
    one with a 2xx status is. `doubts(request)` names the fields whose values it may refuse once
    they are sent, so that they are left out if they are mere preferences.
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
    """The three further steps of a provider that can fetch a page.

    It may also have `page_price`, the list price of 1,000 pages in dollars.
    """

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
    """

    kinds: Collection[str] = DEFAULT_KINDS
    options: Collection[str] = DEFAULT_OPTIONS
    safesearch_levels: Collection[SafeSearch] = LEVELS
    price: Decimal | None = None


class BuiltIn:
    """What the providers that come with websearch share. The operator may set another root URL."""

    name: str
    default_url: str
    secrets: tuple[str, ...]

    def __init__(self, settings: Settings) -> None:
        self.endpoint: str = getattr(settings, f"{self.name}_url") or self.default_url


def traits_of(provider: Provider) -> Traits:
    """A provider's description of itself, with the default for whatever it leaves out."""
    declared = {name: getattr(provider, name) for name in Traits._fields if hasattr(provider, name)}
    traits = Traits(**declared)
    return traits if "safesearch" in traits.options else traits._replace(safesearch_levels=())


def bills(provider: Provider, status: int, error: SearchError) -> bool:
    """Whether the provider bills a failure that came with a reply."""
    if isinstance(error, PageUnavailable):  # A page that was not fetched gets a 200, but is free.
        return isinstance(error, EmptyPage)
    if hasattr(provider, "bills"):
        return bool(provider.bills(status, error))
    return status < 300


def check_supported(name: str, traits: Traits, request: Request) -> None:
    """Raise `InvalidRequest` for a kind or an option that a provider has not declared."""
    if request.kind not in traits.kinds:
        kinds = " or ".join(traits.kinds)
        raise InvalidRequest.about(
            "kind",
            f"must be {kinds} with {name}, which has no {request.kind}.",
            cause="the provider lacks it",
        )
    # The other levels get a provider's usual filtering, so only `strict` can be refused.
    if request.safesearch == "strict" and "strict" not in traits.safesearch_levels:
        raise InvalidRequest.about(
            "safesearch",
            f"must not be strict with {name}, which is not known to apply it.",
            cause="the provider lacks strict",
        )
    for option in OPTIONS:
        is_supported = option == "safesearch" or option in traits.options
        if not is_supported and getattr(request, option) != Request.model_fields[option].default:
            raise InvalidRequest.about(
                option,
                f"must be left out with {name}, which lacks it.",
                cause="the provider lacks it",
            )


def level_to_keep(floor: SafeSearch, traits: Traits) -> SafeSearch | None:
    """The most permissive level that a provider is known to apply, and that keeps to a floor."""
    strict_enough = LEVELS[LEVELS.index(floor) :]
    return next((level for level in strict_enough if level in traits.safesearch_levels), None)


def why_unable(traits: Traits, restrictions: Restrictions) -> str | None:
    """Why a provider can serve no search under these restrictions, in words to follow its name."""
    floor = restrictions.safesearch
    if floor != "off" and not level_to_keep(floor, traits):
        return f"is not known to apply safesearch {floor}"
    if set(restrictions.kinds).isdisjoint(traits.kinds):
        return f"has no {' or '.join(restrictions.kinds)}"
    return None


def rehearsal_keys(provider: Provider) -> dict[str, SecretStr]:
    """Keys with which to build a request that is never sent, to learn whether it can be built."""
    return dict.fromkeys(provider.secrets, SecretStr("rehearsal"))


def rehearse(provider: Provider, request: Request) -> None:
    """Raise the `InvalidRequest` that building this request would, with no need of a key."""
    provider.build(request, rehearsal_keys(provider))
