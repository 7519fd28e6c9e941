"""Search for Lambdas and Step Functions."""

import gc
from typing import Any

# What INIT builds stays for good, and searching it for garbage would add a tenth to a cold start.
gc.disable()

from websearch._contract.request import DirectRequest
from websearch._function.lifecycle import Context
from websearch._function.searcher import SearchFunction
from websearch._inbound import invocation

function = SearchFunction(DirectRequest)
gc.freeze()
gc.enable()


def handler(event: object, context: Context) -> dict[str, Any]:
    """Answer one direct invocation."""
    tenant_id = getattr(context, "tenant_id", None)
    return invocation.handle(event, function.search_for(context), tenant_id)
