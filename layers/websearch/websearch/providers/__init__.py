"""The search engines that can answer, and what is needed to write another.

A new provider is a module beside `brave`, and its name in `PROVIDERS`, in `_contract/names.py`.
"""

from collections.abc import Callable
from pkgutil import resolve_name

from websearch._contract.attempt import Response
from websearch._contract.errors import SettingsError
from websearch._contract.names import PROVIDERS
from websearch._settings import Settings
from websearch.providers.adapter import Adapter
from websearch.providers.interface import Fetched, Hit, Outbound, Page, PageReader, Provider, Traits
from websearch.providers.replies import by_status, json_object, objects

__all__ = [
    "Fetched",
    "Hit",
    "Outbound",
    "Page",
    "PageReader",
    "Provider",
    "Response",
    "Traits",
    "by_status",
    "json_object",
    "objects",
    "open_provider",
    "register",
    "registered",
]

# Each module is imported only when its provider is used.
BUILT_IN = {name: f"websearch.providers.{name}:{name.title()}" for name in PROVIDERS}

Factory = Callable[[Settings], Provider]

_registered: dict[str, Factory] = {}


def register(name: str, factory: Factory) -> None:
    """Make a provider available by name. The factory, usually its class, takes the settings."""
    if _factory(name) not in (None, factory):
        raise ValueError(f"A provider named {name} is already registered.")
    _registered[name] = factory


def registered() -> list[str]:
    """The names of the registered providers, sorted."""
    return sorted({*BUILT_IN, *_registered})


def open_provider(name: str, settings: Settings) -> Provider:
    """Open a registered provider, or the factory at `module:name`."""
    provider = load_provider(name, settings)
    if not provider.endpoint:
        setting = "aws_search_region" if is_signed(provider) else f"{provider.name}_url"
        raise SettingsError(f"WEBSEARCH_{setting.upper()}: the provider {provider.name} needs it")
    return provider


def is_signed(provider: Provider) -> bool:
    """Whether it is paid for by whoever's AWS credentials sign its requests."""
    return bool(Adapter(provider).traits.aws_service)


def check_may_be_usual(provider: Provider) -> None:
    """Refuse to let a stack's every caller spend the operator's AWS account, under no budget."""
    if is_signed(provider):
        raise SettingsError(
            f"WEBSEARCH_PROVIDER: must not be {provider.name}, because you would pay for every "
            f"tenant's searches. Put {provider.name}:shared in a plan's or a tenant's list."
        )


def usual_providers(settings: Settings) -> list[Provider]:
    """Open what the setting `provider` names: one provider, or several with commas between."""
    names = settings.provider_names
    if any(name.lower().endswith(":shared") for name in names):
        raise SettingsError("WEBSEARCH_PROVIDER: only a tenant's or a plan's list can say :shared")
    providers = [open_provider(name, settings) for name in names]
    known = {*registered(), *(provider.name.lower() for provider in providers)}
    if unknown := {name for name, _ in settings.prices} - known:
        raise SettingsError(f"WEBSEARCH_PRICES: no provider is named {min(unknown)}")
    return providers or [open_provider("", settings)]


def load_provider(name: str, settings: Settings) -> Provider:
    """A provider, to learn what it needs and what it can do. It may have no endpoint."""
    if ":" in name:
        try:
            factory: Factory = resolve_name(name)
            return factory(settings)
        except Exception as error:
            raise SettingsError(f"WEBSEARCH_PROVIDER: cannot load {name}: {error!r}") from error
    if found := _factory(name) or _factory(name.lower()):
        return found(settings)
    raise SettingsError(f"WEBSEARCH_PROVIDER: must be {', '.join(registered())} or module:name")


def _factory(name: str) -> Factory | None:
    return resolve_name(BUILT_IN[name]) if name in BUILT_IN else _registered.get(name)
