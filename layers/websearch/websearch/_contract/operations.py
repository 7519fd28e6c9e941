"""The table of what a caller can ask for. The clients, the edges and the core all read it.

A new operation is a line here, a function in `_core/operations.py`, and a method of `BaseClient`.
"""

from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import BaseModel

from websearch._contract.answer import Answer
from websearch._contract.reading import DirectReadRequest, PageText, ReadRequest
from websearch._contract.request import Direct, DirectRequest, Fields, TimedRequest
from websearch._contract.tenant_info import (
    Capabilities,
    DirectUsageRequest,
    MonthlyUsage,
    UsageRequest,
)

A = TypeVar("A", bound=BaseModel)


class Operation(NamedTuple, Generic[A]):
    """One thing that a caller can ask for.

    Attributes:
        name: Its route in the HTTP API, and its `operation` in a direct invocation.
        request: The fields that the HTTP API takes.
        direct_request: The fields that a direct invocation takes.
        answer: What comes back.
        is_counted: Whether it goes to a provider, and so counts as a search.
    """

    name: str
    request: type[Fields]
    direct_request: type[Direct]
    answer: type[A]
    is_counted: bool


SEARCH = Operation("search", TimedRequest, DirectRequest, Answer, is_counted=True)
READ = Operation("read", ReadRequest, DirectReadRequest, PageText, is_counted=True)
CAPABILITIES = Operation("capabilities", Fields, Direct, Capabilities, is_counted=False)
USAGE = Operation("usage", UsageRequest, DirectUsageRequest, MonthlyUsage, is_counted=False)

OPERATIONS: tuple[Operation[Any], ...] = (SEARCH, READ, CAPABILITIES, USAGE)
