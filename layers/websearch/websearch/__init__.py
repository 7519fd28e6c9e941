"""Web and news search for platforms with many tenants.

Each public name is imported on first use. So importing this package loads no AWS code, and a
function's cold start pays for no client.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from websearch._contract.names import VERSION

__version__ = VERSION

if TYPE_CHECKING:
    from websearch._clients.base import BaseClient
    from websearch._clients.http import HttpClient
    from websearch._clients.invoke import Client
    from websearch._clients.local import LocalClient
    from websearch._clients.tool import BaseTool, ReadTool, Tool, ToolOutput
    from websearch._contract.answer import Answer, Failure, Result
    from websearch._contract.errors import (
        Busy,
        ConnectionFailed,
        DestinationDenied,
        Disabled,
        DnsFailed,
        InternalError,
        InvalidRequest,
        InvalidResponse,
        MissingSecret,
        NoTenant,
        PageUnavailable,
        ProviderAuth,
        ProviderError,
        QuotaExceeded,
        RateLimited,
        ResponseTooLarge,
        SearchError,
        SettingsError,
        Timeout,
    )
    from websearch._contract.reading import PageText
    from websearch._contract.request import (
        MAX_ANSWER_BYTES,
        MAX_COUNT,
        MAX_DOMAINS,
        MAX_PAGE,
        MAX_QUERY_CHARS,
        MIN_ANSWER_BYTES,
        Request,
        parse,
    )
    from websearch._contract.tenant_info import Capabilities, DailyUsage, MonthlyUsage
    from websearch._contract.text import clean
    from websearch._contract.values import MAX_QUERY_WORDS
    from websearch._results.normalize import (
        MAX_TEXT_BYTES,
        MAX_TITLE_BYTES,
        MAX_URL_BYTES,
        normalize,
    )
    from websearch._settings import Settings
    from websearch.providers import Provider, open_provider, register, registered

__all__ = [
    "MAX_ANSWER_BYTES",
    "MAX_COUNT",
    "MAX_DOMAINS",
    "MAX_PAGE",
    "MAX_QUERY_CHARS",
    "MAX_QUERY_WORDS",
    "MAX_TEXT_BYTES",
    "MAX_TITLE_BYTES",
    "MAX_URL_BYTES",
    "MIN_ANSWER_BYTES",
    "Answer",
    "BaseClient",
    "BaseTool",
    "Busy",
    "Capabilities",
    "Client",
    "ConnectionFailed",
    "DailyUsage",
    "DestinationDenied",
    "Disabled",
    "DnsFailed",
    "Failure",
    "HttpClient",
    "InternalError",
    "InvalidRequest",
    "InvalidResponse",
    "LocalClient",
    "MissingSecret",
    "MonthlyUsage",
    "NoTenant",
    "PageText",
    "PageUnavailable",
    "Provider",
    "ProviderAuth",
    "ProviderError",
    "QuotaExceeded",
    "RateLimited",
    "ReadTool",
    "Request",
    "ResponseTooLarge",
    "Result",
    "SearchError",
    "Settings",
    "SettingsError",
    "Timeout",
    "Tool",
    "ToolOutput",
    "clean",
    "normalize",
    "open_provider",
    "parse",
    "register",
    "registered",
]

# The modules that hold those names. They are searched in this order, so the light ones come first.
_MODULES = (
    "_contract.errors",
    "_contract.text",
    "_contract.values",
    "_contract.request",
    "_contract.answer",
    "_contract.reading",
    "_contract.tenant_info",
    "_settings",
    "providers",
    "_results.normalize",
    "_clients.base",
    "_clients.tool",
    "_clients.invoke",
    "_clients.http",
    "_clients.local",
)

if not TYPE_CHECKING:  # A type checker that saw this function would accept any misspelt name.

    def __getattr__(name: str) -> object:
        if name in __all__:
            for path in _MODULES:
                module = import_module(f"websearch.{path}")
                if hasattr(module, name):
                    globals()[name] = getattr(module, name)
                    return globals()[name]
        raise AttributeError(f"module 'websearch' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
