"""What a caller gets back. `model_dump()` is the form on the wire."""

import json
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from websearch._contract.errors import BY_CODE, InternalError, SearchError, Stage, published_class
from websearch._contract.request import Kind
from websearch._contract.text import plain

# This is how Lambda's runtime writes a reply. HTTP replies are written the same way, so that one
# measure of an answer's size holds for every caller.
to_json = json.JSONEncoder(ensure_ascii=False).encode


def optional(default: object = None) -> Any:
    """A field that appears on the wire only when it has something to say."""
    return Field(default=default, exclude_if=lambda value: not value)


class Result(BaseModel):
    """One page that was found. Its text is plain, and was written by strangers."""

    title: str
    url: str
    description: str
    page_date: str | None
    source: str
    age: str | None = optional()
    extra_snippets: list[str] | None = optional()
    passages: list[str] | None = optional()
    suspicious: bool = optional(False)


class Answer(BaseModel):
    """A search that succeeded, with or without results."""

    ok: Literal[True] = True
    query: str
    kind: Kind
    provider: str
    count: int
    truncated: bool
    results: list[Result]
    corrected_query: str | None = optional()
    more: bool = optional(False)
    omitted: int = optional(0)
    news: list[Result] | None = optional()


class Error(BaseModel, defer_build=True):
    """What went wrong, and whether another try can help."""

    code: str
    message: str
    kind: Stage
    retryable: bool
    status: int | None = optional()
    retry_after: int | None = optional()


class Failure(BaseModel, defer_build=True):
    """A search that failed."""

    ok: Literal[False] = False
    query: str | None = optional()
    provider: str
    request_id: str | None = optional()
    error: Error

    @classmethod
    def of(cls, error: SearchError) -> Self:
        """Describe an error for the wire."""
        detail = Error(
            code=published_class(error).code,
            message=plain(str(error.message)),  # A user's provider may have written it.
            kind=error.kind,
            retryable=error.retryable,
            status=error.status,
            retry_after=error.retry_after,
        )
        provider = error.provider or "unknown"  # A client may fail before it reaches the service.
        return cls(query=error.query, provider=provider, request_id=error.request_id, error=detail)

    def exception(self) -> SearchError:
        """The error that this failure describes, ready to raise."""
        error = BY_CODE.get(self.error.code, InternalError)(
            self.error.message,
            retryable=self.error.retryable,
            status=self.error.status,
            retry_after=self.error.retry_after,
            request_id=self.request_id,
        )
        error.stage = self.error.kind
        error.query = self.query
        error.provider = self.provider
        return error
