"""What a tenant can do, so that a tool or a protocol offers nothing that would be refused."""

from typing import Literal

from pydantic import BaseModel

from websearch._contract.request import Kind, SafeSearch


class Capabilities(BaseModel, frozen=True):
    """What a tenant's restrictions allow and its providers can serve. It says nothing of keys.

    Attributes:
        ok: Always true.
        kinds: The kinds of search that it can make.
        options: Which of `country`, `language`, `freshness`, `safesearch`, `page`, `extra_snippets`
            and `with_news` one of its providers has. Other fields always work.
        safesearch: The most permissive level that it gets. A request below that is raised to it.
        reading: Whether it may read pages, and has a provider that can.
    """

    ok: Literal[True] = True
    kinds: tuple[Kind, ...]
    options: tuple[str, ...]
    safesearch: SafeSearch
    reading: bool
