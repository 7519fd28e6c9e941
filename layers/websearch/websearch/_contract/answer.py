"""What a caller gets back. `model_dump()` is the form on the wire."""

import json
import operator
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
    return Field(default=default, exclude_if=operator.not_)


class Result(BaseModel):
    """One page that was found. Its text is plain, and was written by strangers.

    Attributes:
        title: The page's title.
        url: The page's URL, as the provider gave it.
        description: A sentence or two from the page. It may be empty.
        page_date: The page's date and time in UTC, if the provider knows it.
        source: The URL's host, in lower case and in ASCII.
        age: The provider's own words for the page's age, such as `2 days ago`.
        extra_snippets: Further excerpts, if the request asked for them.
        passages: For the kind `passages`, the parts of the page that bear on the query.
        suspicious: Whether its text openly tries to give a model orders.
    """

    title: str
    url: str
    description: str
    page_date: str | None
    source: str
    age: str | None = optional()
    extra_snippets: list[str] | None = optional()
    passages: list[str] | None = optional()
    suspicious: bool = optional(False)


def day_of(result: Result) -> str | None:
    """The day in a result's date, such as `2026-04-24`, if it has a date."""
    return result.page_date and result.page_date.partition("T")[0]


class Answer(BaseModel):
    """A search that succeeded, with or without results.

    Attributes:
        ok: Always true.
        query: The query, after cleaning.
        kind: The kind of search that was made.
        provider: The provider that answered.
        count: How many results there are.
        truncated: Whether anything was cut or left out for its size.
        results: The results, in the provider's order.
        corrected_query: What the provider searched for, if that is not the query.
        more: Whether there is a next page of results.
        omitted: How many results did not fit `max_bytes`.
        news: The top stories, if the request had `with_news`.
        request_id: The id that finds the search's log line, if it ran in Lambda.
    """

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
    request_id: str | None = optional()


class Error(BaseModel, defer_build=True):
    """What went wrong, and whether another try can help."""

    code: str
    message: str
    kind: Stage
    retryable: bool
    billed: bool = True  # A stack of an earlier release does not say, and so it may have been.
    field: str | None = optional()
    status: int | None = optional()
    retry_after: int | None = optional()


class Failure(BaseModel, defer_build=True):
    """A search that failed.

    Attributes:
        ok: Always false.
        query: The query, if the request could be parsed.
        provider: The provider whose failure this is, or that would have been tried first.
        request_id: The id that finds the search's log line.
        error: The `code`, `message`, `kind`, `retryable`, `billed`, `field`, `status` and
            `retry_after`.
    """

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
            billed=error.billed,
            field=error.field and plain(error.field),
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
            field=self.error.field,
        )
        error.billed = self.error.billed
        error.stage = self.error.kind
        error.query = self.query
        error.provider = self.provider
        return error
