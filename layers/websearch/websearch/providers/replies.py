"""Helpers for reading a provider's reply, which may be anything at all."""

import json
import math
import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from pydantic_core import from_json

from websearch._contract.attempt import Response
from websearch._contract.errors import (
    InvalidRequest,
    InvalidResponse,
    NotInSubscription,
    ProviderAuth,
    ProviderError,
    RateLimited,
    SearchError,
)

MAX_HITS = 1000  # No provider's page is near this, but a body of 1 MiB can hold 250,000.


def json_object(body: bytes) -> dict[str, Any]:
    """Parse a body that must be a JSON object, or raise `InvalidResponse`."""
    try:
        value = _parsed(body)
    except (ValueError, RecursionError):
        raise InvalidResponse from None
    if not isinstance(value, dict):
        raise InvalidResponse
    return value


def _parsed(body: bytes) -> object:
    try:
        return from_json(body)
    except ValueError:
        # pydantic's parser is twice as fast, but refuses a whole body for one lone surrogate.
        return json.loads(body)


def objects(value: object) -> list[dict[str, Any]]:
    """The objects in a JSON list, or none for null.

    Anything else raises `InvalidResponse`, and so does a list that holds only other values.
    """
    if value is None:
        return []
    if not isinstance(value, list):
        raise InvalidResponse
    found = [item for item in value[:MAX_HITS] if isinstance(item, dict)]
    if value and not found:
        raise InvalidResponse
    return found


def results_of(reply: dict[str, Any]) -> list[dict[str, Any]]:
    """The objects in a reply's `results`. A reply that lacks the key raises `InvalidResponse`."""
    if "results" not in reply:
        raise InvalidResponse
    return objects(reply["results"])


def fields_of(response: Response) -> dict[str, Any]:
    """A reply's JSON object, or an empty one if a proxy or an outage sent something else."""
    try:
        return json_object(response.body)
    except InvalidResponse:
        return {}


def by_status(response: Response) -> SearchError:
    """The error for a status that means what HTTP says it means."""
    wait = retry_after(response)
    if response.status == 429:
        return RateLimited.wait(wait or 1)
    return ProviderError(retry_after=wait)


def by_usual_status(response: Response, *, is_own: bool) -> SearchError:
    """Like `by_status`, for an API whose 400 and its kin blame the request, and whose 401 the key.

    A 403 says nothing of the key. If its body `is_own`, which means in the shape of the provider's
    errors, the subscription forbids the request. Any other comes from a firewall in front of it.
    """
    match response.status:
        case 400 | 413 | 414 | 422:
            return InvalidRequest(cause="request: refused by the provider")
        case 401:
            return ProviderAuth()
        case 403 if is_own:
            return NotInSubscription(cause="request: forbidden by the provider")
        case 403:
            return ProviderError(
                "A firewall in front of the provider refused the request. The key is not at fault.",
                cause="firewall",
            )
    return by_status(response)


def retry_after(response: Response) -> int | None:
    """The `Retry-After` header in whole seconds. A date counts from the reply's own `Date`."""
    value = response.headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]{1,20}(\.[0-9]{1,9})?", value):
        return max(1, math.ceil(float(value)))
    try:
        wait = parsedate_to_datetime(value) - parsedate_to_datetime(response.headers["date"])
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    return max(1, int(wait.total_seconds()))


def dig(value: object, *path: str) -> object:
    """What lies at a path of keys in nested objects, or `None` if any step is missing."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def list_at(value: object, *path: str) -> list[Any]:
    """The list at a path of keys, or an empty one if anything else is there."""
    found = dig(value, *path)
    return found if isinstance(found, list) else []


def in_utc(value: object) -> datetime | None:
    """An ISO 8601 date or time in UTC, which is also what one without a zone means."""
    if not isinstance(value, str):
        return None
    try:
        moment = datetime.fromisoformat(value)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
