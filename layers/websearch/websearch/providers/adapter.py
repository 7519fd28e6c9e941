"""A provider as the service uses it, with a default for all that the provider leaves out."""

from decimal import Decimal

from pydantic import SecretStr

from websearch._contract.errors import (
    AgainstPolicy,
    EmptyPage,
    InvalidRequest,
    PageUnavailable,
    SearchError,
)
from websearch._contract.reading import ReadRequest
from websearch._contract.request import OPTIONS, Request
from websearch.providers.filters import PERIOD_DAYS, is_suffix
from websearch.providers.interface import PageReader, Provider, Traits

DEFAULTS = {name: field.default for name, field in Request.model_fields.items()}


class Adapter:
    """All that is known of one provider. No other code asks what a provider has.

    Attributes:
        provider: Its steps for a search.
        reader: Its steps for a read, if it has them.
        traits: What it can do.
        doubts: Names the fields of a request whose values it may refuse once they are sent.
    """

    def __init__(self, provider: Provider) -> None:
        self.name = provider.name
        self.secrets = provider.secrets
        self.provider = provider
        self.reader = provider if isinstance(provider, PageReader) else None
        self.traits = Traits._make(
            getattr(provider, name, default) for name, default in Traits._field_defaults.items()
        )
        if "safesearch" not in self.traits.options:
            self.traits = self.traits._replace(safesearch_levels=())
        supported = {"safesearch", *self.traits.options}  # That one is judged by its level.
        self._lacks = [option for option in OPTIONS if option not in supported]

        self.doubts = getattr(provider, "doubts", lambda _: ())
        self._check = getattr(provider, "check", self._check_by_building)
        self._price_of = getattr(provider, "price_of", lambda _: self.traits.price)
        self._bills = getattr(provider, "bills", lambda status, _: status < 300)

    def check(self, request: Request) -> None:
        """Raise `InvalidRequest`, naming the field, unless the provider can be sent this search."""
        self._check_options(request)
        self._check_limits(request)
        self._check(self.steered(request))

    def steered(self, request: Request) -> Request:
        """The request as the provider hears it. A tenant may exclude more sites than it takes."""
        excluded, most = request.exclude_domains, self.traits.most_excluded
        if len(excluded) <= most:
            return request
        return request.model_copy(update={"exclude_domains": excluded[:most]})

    def price(self, request: Request | ReadRequest, base: Decimal | None) -> Decimal | None:
        """The price of 1,000 such requests. The operator's `base` replaces the list price.

        What the provider adds to its list price for a larger search is added to that too.
        """
        if isinstance(request, ReadRequest):
            return self.traits.page_price if base is None else base
        listed: Decimal | None = self._price_of(request)
        if base is None:
            return listed
        if listed is None or self.traits.price is None:
            return base
        return base + max(Decimal(listed) - Decimal(self.traits.price), Decimal(0))

    def bills(self, status: int, error: SearchError) -> bool:
        """Whether the provider bills a failure that came with a reply."""
        # A page that was not fetched is free, even though that is reported within a 200.
        if isinstance(error, PageUnavailable | AgainstPolicy):
            return isinstance(error, EmptyPage)
        try:
            return bool(self._bills(status, error))
        except Exception:  # noqa: BLE001 - a bug in a user's provider must not make a search free
            return True

    def _check_options(self, request: Request) -> None:
        name, traits = self.name, self.traits
        if request.kind not in traits.kinds:
            rule = f"must be {' or '.join(traits.kinds)} with {name}, which has no {request.kind}."
            raise InvalidRequest.about("kind", rule, cause="the provider lacks it")
        # The other levels get a provider's usual filtering, unless the lineup asks for more.
        if request.safesearch == "strict" and "strict" not in traits.safesearch_levels:
            rule = f"must not be strict with {name}, which is not known to apply it."
            raise InvalidRequest.about("safesearch", rule, cause="the provider lacks strict")
        for option in self._lacks:
            if getattr(request, option) != DEFAULTS[option]:
                rule = f"must be left out with {name}, which lacks it."
                raise InvalidRequest.about(option, rule, cause="the provider lacks it")

    def _check_limits(self, request: Request) -> None:
        name, traits = self.name, self.traits
        fewest, most = traits.query_chars
        if not fewest <= len(request.query) <= most:
            rule = f"must have {fewest} to {most} characters with {name}."
            raise InvalidRequest.about("query", rule, cause="a length that the provider refuses")
        if request.query.count(" ") >= traits.query_words:
            rule = f"must have at most {traits.query_words} words with {name}."
            raise InvalidRequest.about("query", rule, cause="too many words for the provider")
        if not traits.takes_dates and request.freshness not in ("any", *PERIOD_DAYS):
            rule = f"must be any, day, week, month or year with {name}."
            raise InvalidRequest.about("freshness", rule, cause="the provider takes no dates")
        # A provider that is not told of every included site would search the whole web instead,
        # and bill for results that are nearly all dropped.
        if len(request.include_domains) > traits.most_included:
            rule = f"must name at most {traits.most_included} hosts with {name}."
            raise InvalidRequest.about("include_domains", rule, cause="too many for the provider")
        if not traits.takes_suffixes and any(map(is_suffix, request.include_domains)):
            rule = f"must name whole hosts with {name}, and no suffix such as .gov."
            raise InvalidRequest.about(
                "include_domains", rule, cause="the provider takes no suffix"
            )

    def _check_by_building(self, request: Request) -> None:
        """A provider that has no `check` refuses a value only when it builds the request."""
        try:
            self.provider.build(request, dict.fromkeys(self.secrets, SecretStr("placeholder")))
        except InvalidRequest:
            raise
        except Exception:  # noqa: BLE001 - it may need a real key, and a bug will show again then
            return
