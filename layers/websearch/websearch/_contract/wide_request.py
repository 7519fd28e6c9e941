"""A search as other APIs' protocols take it, which may be larger than our own API allows.

The limits are Tavily's, the widest that any of those APIs states. Whether a provider can serve so
large a search is for the lineup to say.
"""

from typing import Annotated

from pydantic import BeforeValidator, Field

from websearch._contract import values
from websearch._contract.request import Doc, TimedRequest, doc_of

MAX_QUERY_CHARS = 1500
MAX_INCLUDED = 300
MAX_EXCLUDED = 150


def _doc(name: str, rule: str) -> Doc:
    return Doc(doc_of(TimedRequest, name).purpose, rule)


_HOSTS = "hosts such as example.com, with no path, port or space"


class WideRequest(TimedRequest):
    """One search through another API's protocol."""

    query: Annotated[
        str,
        Field(min_length=1, max_length=MAX_QUERY_CHARS),
        BeforeValidator(values.prose),
        _doc("query", f"text of 1 to {MAX_QUERY_CHARS} characters"),
    ]
    include_domains: Annotated[
        tuple[str, ...],
        BeforeValidator(lambda value: values.domains(value, MAX_INCLUDED)),
        _doc("include_domains", f"up to {MAX_INCLUDED} {_HOSTS}"),
    ] = ()
    exclude_domains: Annotated[
        tuple[str, ...],
        BeforeValidator(lambda value: values.domains(value, MAX_EXCLUDED)),
        _doc("exclude_domains", f"up to {MAX_EXCLUDED} {_HOSTS}"),
    ] = ()
    prefers_strict: Annotated[
        bool, Doc("Whether safesearch is strict at a provider with every level", "true or false")
    ] = False
