"""API Gateway's event, and the reply that it takes from a function.

REST APIs and HTTP APIs put the same things in different fields of the event.
"""

from base64 import b64decode
from typing import Any
from urllib.parse import parse_qs

from websearch._contract.answer import Failure, to_json
from websearch._contract.errors import InvalidRequest, SearchError
from websearch._contract.json_input import MAX_INPUT_BYTES


class BodyTooLarge(InvalidRequest):
    """The body is over the limit."""

    http_status = 413
    message = f"The body must be at most {MAX_INPUT_BYTES} bytes."


class HttpEvent:
    """One HTTP request. Any part of the event may be missing, null or of the wrong type."""

    def __init__(self, event: object) -> None:
        self._event = as_object(event)
        self.context = as_object(self._event.get("requestContext"))
        self.path_parameters = as_object(self._event.get("pathParameters"))
        self.is_http_api = self._event.get("version") == "2.0"
        if self.is_http_api:
            self.method = _text(as_object(self.context.get("http")).get("method"))
            self.path = _text(self._event.get("rawPath"))
        else:
            self.method = _text(self._event.get("httpMethod"))
            self.path = _text(self._event.get("path"))
        headers = as_object(self._event.get("headers"))
        self.headers = {name.lower(): _text(value).strip() for name, value in headers.items()}

    def query_parameters(self) -> dict[str, list[str]]:
        """Every value of each query parameter."""
        # An HTTP API joins repeats with commas, so only the raw string tells them from a comma.
        if raw := _text(self._event.get("rawQueryString")):
            try:
                return parse_qs(raw, keep_blank_values=True, errors="strict")
            except ValueError:
                raise InvalidRequest("The query string's percent escapes must be UTF-8.") from None
        decoded = as_object(
            self._event.get("multiValueQueryStringParameters")
            or self._event.get("queryStringParameters")
        )
        return {name: _texts(value) for name, value in decoded.items()}

    def body(self) -> bytes:
        """The body, which is empty if there is none."""
        text = self._event.get("body") or ""
        try:
            body = b64decode(text) if self._event.get("isBase64Encoded") else bytes(text, "utf-8")
        except (TypeError, ValueError):
            raise InvalidRequest("The body must be UTF-8 text, or base64 if marked so.") from None
        if len(body) > MAX_INPUT_BYTES:
            raise BodyTooLarge
        return body


def as_object(value: object) -> dict[str, Any]:
    """The value if it is a JSON object, and otherwise an empty one."""
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _texts(value: object) -> list[str]:
    entries = value if isinstance(value, list) else [value]
    return [str(entry) for entry in entries if entry is not None]


HttpReply = dict[str, Any]


def reply(status: int, body: str = "", headers: dict[str, str] | None = None) -> HttpReply:
    """A reply that nothing may cache. Its body is JSON text, or is empty."""
    common = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    if body:
        common["Content-Type"] = "application/json; charset=utf-8"
    return {"statusCode": status, "headers": common | (headers or {}), "body": body}


def failure(error: SearchError) -> HttpReply:
    """The reply for a failed search."""
    headers = {}
    if error.retry_after:
        headers["Retry-After"] = str(error.retry_after)
    if error.http_status == 405:
        headers["Allow"] = "GET, POST"
    return reply(error.http_status, to_json(Failure.of(error).model_dump()), headers)
