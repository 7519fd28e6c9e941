"""The operator's settings, checked once at start."""

import re
from collections.abc import Mapping
from decimal import Decimal
from ipaddress import ip_network
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    create_model,
)

from websearch._contract import hosts, values
from websearch._contract.errors import SettingsError
from websearch._contract.hints import printable
from websearch._contract.names import PROVIDERS


class Limits(NamedTuple):
    """What one tenant may use, across all instances. 0 means no limit."""

    rate_per_minute: int
    max_in_flight: int
    rate_per_second: int
    monthly_budget: int


OnSuspicious = Literal["flag", "withhold", "off"]


def root_url(url: str) -> str:
    """Check a URL to which paths will be added, and return it without a final slash."""
    if not hosts.host_of(url) or not url.isascii() or "?" in url or "#" in url:
        raise ValueError("must be an http(s) URL in ASCII, with no credentials or query")
    return url.rstrip("/")


def _networks(value: object) -> tuple[object, ...]:
    try:
        return tuple(map(ip_network, values.entries(value)))
    except ValueError:
        raise ValueError("must be comma-separated CIDRs, such as 10.0.0.0/16") from None


def _domains(value: object) -> frozenset[str]:
    # Denying a single word, such as localhost, does no harm and costs no search.
    return frozenset(hosts.domain(entry, single_word=True) for entry in values.entries(value))


Prices = Mapping[tuple[str, str], Decimal]  # dollars for 1,000, by provider and operation

_DOLLARS = r"[0-9]{1,6}(\.[0-9]{1,6})?|\.[0-9]{1,6}"
_PRICE = re.compile(rf"(?P<provider>[\w.-]+)(?P<read>:read)? *= *\$?(?P<dollars>{_DOLLARS})")


def _prices(value: object) -> Prices:
    prices = {}
    for entry in filter(None, map(str.strip, str(value).lower().split(","))):
        if not (match := _PRICE.fullmatch(entry)):
            raise ValueError("must be dollars for 1,000 searches, such as brave=5,tavily=6.5")
        operation = "read" if match["read"] else "search"
        prices[match["provider"], operation] = Decimal(match["dollars"])
    return prices


def _provider_names(value: object) -> object:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else value


def _origins(value: object) -> frozenset[str]:
    try:
        return frozenset(map(hosts.origin, values.entries(value)))
    except ValueError:
        raise ValueError(
            "must be comma-separated origins, such as https://app.example.com, with no path or *"
        ) from None


# Each built-in provider has a setting such as `brave_url`. Empty means the provider's usual root.
_url_fields: dict[str, Any] = {
    f"{name}_url": (Annotated[str, AfterValidator(root_url)], "") for name in PROVIDERS
}
if TYPE_CHECKING:
    _ProviderUrls = BaseModel
else:
    _ProviderUrls = create_model("_ProviderUrls", __config__={"defer_build": True}, **_url_fields)


class Settings(_ProviderUrls):
    """The service's settings. A bad or unknown one raises `SettingsError`.

    Each field is read from the variable of the same name, in capitals, after `WEBSEARCH_`.

    Attributes:
        provider: A provider's name, or `module:name`. `LocalClient` also takes a list.
        aws_search_region: Where the provider `aws` searches. `LocalClient` defaults to your region.
        secret_prefix: The first part of every secret's name.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    enabled: bool = True
    provider: Annotated[str, BeforeValidator(_provider_names)] = PROVIDERS[0]
    aws_search_region: str = Field(default="", pattern=r"^([a-z]+(-[a-z]+)+-[0-9]+)?$")
    secret_prefix: str = Field(default="websearch", pattern=r"^[A-Za-z0-9_+=.@-]{1,128}$")
    env_fallback: bool = False
    timeout: float = Field(default=5, gt=0, le=900)
    max_response_bytes: int = Field(default=1048576, gt=0, le=2**30)
    allowed_networks: Annotated[tuple[Any, ...], BeforeValidator(_networks)] = ()
    denied_domains: Annotated[frozenset[str], BeforeValidator(_domains)] = frozenset()
    suspicious: Annotated[OnSuspicious, BeforeValidator(values.word)] = "flag"
    tenant_claim: str = "tenant"
    user_claim: str = ""
    jwt_issuer: str = ""
    mcp_scopes: str = ""
    allowed_origins: Annotated[frozenset[str], BeforeValidator(_origins)] = frozenset()
    limits_table: str = Field(default="", pattern=r"^[A-Za-z0-9_.:/-]{3,1024}$")
    records_table: str = Field(default="", pattern=r"^[A-Za-z0-9_.:/-]{3,1024}$")
    rate_per_minute: int = Field(default=600, ge=0)
    max_in_flight: int = Field(default=16, ge=0)
    rate_per_second: int = Field(default=0, ge=0)
    monthly_budget: int = Field(default=0, ge=0)
    prices: Annotated[Any, BeforeValidator(_prices)] = Field(default_factory=dict)

    def __init__(self, **settings: object) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise SettingsError(_explained(error)) from None
        for name in ("monthly_budget", "rate_per_second"):
            if getattr(self, name) and not self.limits_table:
                raise SettingsError(
                    f"{_variable(name)}: needs {_variable('limits_table')}, which holds the counts"
                )

    @classmethod
    def load(cls, environ: Mapping[str, str], **overrides: object) -> Self:
        """Read the variables. An empty one is unset, since a template cannot leave one out."""
        texts = {name: environ.get(_variable(name), "").strip() for name in cls.model_fields}
        return cls(**{name: text for name, text in texts.items() if text} | overrides)

    @property
    def provider_names(self) -> list[str]:
        """The names in `provider`."""
        return [name.strip() for name in self.provider.split(",") if name.strip()]

    @property
    def limits(self) -> Limits:
        """The limits of every tenant that has none of its own."""
        return Limits(
            self.rate_per_minute, self.max_in_flight, self.rate_per_second, self.monthly_budget
        )


def _variable(name: str) -> str:
    return f"WEBSEARCH_{name.upper()}"


def _explained(error: ValidationError) -> str:
    """Name the first bad setting without quoting its value, which could hold a password."""
    fault = error.errors()[0]
    name = str(fault["loc"][0])
    if name not in Settings.model_fields:
        known = ", ".join(Settings.model_fields)
        return f"Unknown setting '{printable(name)}'. The settings are {known}."
    return f"{_variable(name)}: {fault['msg'].removeprefix('Value error, ')}"
