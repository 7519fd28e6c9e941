"""The search engines that can answer, and what is needed to write another.

A new provider is a module beside `brave` and `searxng`, and an entry in `_factories` below.
"""

from collections.abc import Callable
from pkgutil import resolve_name

from websearch._contract.response import Response
from websearch._settings import Settings, SettingsError
from websearch.providers.brave import Brave
from websearch.providers.interface import Hit, Outbound, Page, Provider
from websearch.providers.reading import by_status, json_object, objects
from websearch.providers.searxng import Searxng

__all__ = [
    "Hit",
    "Outbound",
    "Page",
    "Provider",
    "Response",
    "by_status",
    "json_object",
    "objects",
    "open_provider",
    "register",
    "registered",
]

Factory = Callable[[Settings], Provider]

_factories: dict[str, Factory] = {"brave": Brave, "searxng": Searxng}


def register(name: str, factory: Factory) -> None:
    """Make a provider available by name. The factory, usually its class, takes the settings."""
    if name in _factories and _factories[name] is not factory:
        raise ValueError(f"A provider named {name} is already registered.")
    _factories[name] = factory


def registered() -> list[str]:
    """The names of the registered providers, sorted."""
    return sorted(_factories)


def open_provider(name: str, settings: Settings) -> Provider:
    """Open a registered provider, or the factory at `module:name`."""
    if ":" in name:
        try:
            factory: Factory = resolve_name(name)
            return factory(settings)
        except Exception as error:
            raise SettingsError(f"WEBSEARCH_PROVIDER: cannot load {name}: {error!r}") from error
    if found := _factories.get(name) or _factories.get(name.lower()):
        return found(settings)
    raise SettingsError(f"WEBSEARCH_PROVIDER: must be {', '.join(registered())} or module:name")
