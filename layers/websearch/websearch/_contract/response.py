"""An HTTP reply as a plain value, so that pure code can read one."""

from collections.abc import Mapping
from typing import NamedTuple


class Response(NamedTuple):
    """A provider's whole reply.

    Attributes:
        status: The HTTP status.
        headers: The headers, with their names in lower case.
        body: The body, decompressed.
    """

    status: int
    headers: Mapping[str, str]
    body: bytes
