"""Reading a page, as an operation that the service runs. A plain search does not load this."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import ClassVar, Self, cast

from pydantic import SecretStr

from websearch._contract.attempt import OperationName, Response
from websearch._contract.errors import InvalidRequest
from websearch._contract.reading import PageText, ReadRequest, check_allowed, final_url
from websearch._contract.restrictions import UNRESTRICTED, Restrictions
from websearch._core.operations import Prepared
from websearch._core.report import Report
from websearch._results.pieces import piece_of, title_of, whole_text
from websearch._settings import Settings
from websearch._store.profiles import Profile
from websearch.providers.interface import PageReader, Provider, Traits

# The share of the time left that the provider may spend on the page. A page that it gives up on is
# free, but one that we give up on may be billed.
PROVIDERS_SHARE = 0.8


@dataclass(frozen=True)
class Reading:
    """A read. The `restrictions` are its tenant's."""

    name: ClassVar[OperationName] = "read"
    may_fall_over: ClassVar[bool] = True
    is_second_best: ClassVar[bool] = False

    request: ReadRequest
    settings: Settings
    restrictions: Restrictions = UNRESTRICTED

    @property
    def is_sequel(self) -> bool:
        """Each provider makes its own text of a page, so `start` holds only for the same one."""
        return self.request.start > 0

    def from_the_start(self) -> Self:
        return replace(self, request=self.request.model_copy(update={"start": 0}))

    def narrowed(self, profile: Profile) -> Self:
        if not profile.reading:
            raise InvalidRequest(
                "Reading pages is not switched on for this tenant. Ask the operator to allow it.",
                cause="reading: off",
            )
        if not profile.restrictions.allow_reading:
            raise InvalidRequest(
                "The tenant's restrictions allow no page to be read. Under safesearch, only "
                "the sites that the operator has included can be.",
                cause="restrictions: reading",
            )
        check_allowed(self.request.url, profile.restrictions, self.settings.denied_domains)
        return replace(self, restrictions=profile.restrictions)

    def suited_to(self, provider: Provider, traits: Traits) -> Self:
        if not isinstance(provider, PageReader):
            raise InvalidRequest(
                f"Reading needs a provider that can fetch pages, and {provider.name} cannot. "
                "Tavily and Exa can.",
                cause="reading: no provider",
            )
        return self

    def list_price(self, provider: Provider, traits: Traits) -> Decimal | None:
        return getattr(provider, "page_price", None)

    def prepare(self, provider: Provider, keys: Mapping[str, SecretStr]) -> Prepared:
        reader = cast(PageReader, provider)
        return lambda seconds: reader.build_page(self.request.url, seconds * PROVIDERS_SHARE, keys)

    def finish(self, provider: Provider, response: Response, report: Report) -> PageText:
        reader = cast(PageReader, provider)
        if not 200 <= response.status < 300:
            raise reader.classify_page(response)
        fetched = reader.read_page(response.body)
        denied = self.settings.denied_domains
        page = PageText(
            url=final_url(fetched.url, self.request.url, self.restrictions, denied),
            title=title_of(fetched),
            text=whole_text(fetched),
            provider=provider.name,
            truncated=False,
        )
        return piece_of(
            self.request,
            page,
            suspicious=self.settings.suspicious,
            on_broken_rule=report.broken_rules.append,
        )
