"""Search and MCP for API Gateway."""

import gc
from typing import Any

# What INIT builds stays for good, and searching it for garbage would add a tenth to a cold start.
gc.disable()

from websearch._contract.request import TimedRequest
from websearch._function.lifecycle import Context
from websearch._function.searcher import SearchFunction
from websearch._inbound import gateway

function = SearchFunction(TimedRequest)
gc.freeze()
gc.enable()


def handler(event: object, context: Context) -> dict[str, Any]:
    """Answer one HTTP request."""
    return gateway.handle(event, function.search_for(context), function.settings)
