"""Lambda's way in. Each function's `app.py` imports `make_handler`, and nothing else.

CloudFormation changes a function's layer and its `app.py` in two steps, and calls arrive between
them. So every release keeps this module, this function, and the three names that it takes.
"""

import gc
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

__all__ = ["make_handler"]

Handler = Callable[[object, Any], dict[str, Any]]

_FUNCTIONS = {
    "search": "websearch._function.searcher:search_function",
    "api": "websearch._function.searcher:api_function",
    "authorizer": "websearch._function.authorizer:AuthorizerFunction",
}


def make_handler(function: str) -> Handler:
    """Start the function `search`, `api` or `authorizer`, and return its handler."""
    # What INIT builds stays for good, and searching it for garbage adds a tenth to a cold start.
    gc.disable()
    try:
        from websearch._function.lifecycle import start

        aws = start()
        handler: Handler = resolve_name(_FUNCTIONS[function])(aws).handle
        gc.freeze()
    finally:
        gc.enable()
    return handler
