"""API Gateway's event, and the reply that it takes from a function.

REST APIs and HTTP APIs put the same things in different fields of the event.
"""

from base64 import b64decode
from collections.abc import Collection
from functools import cached_property
from typing import Any
from urllib.parse import parse_qs, unquote

from websearch._contract.answer import to_json
from websearch._contract.errors import InvalidRequest, SearchError
from websearch._contract.json_input import MAX_INPUT_BYTES, as_object, json_fields, repeated
from websearch._contract.values import is_blank

_FORM = "application/x-www-form-urlencoded"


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

    @cached_property
    def headers(self) -> dict[str, str]:
        """The headers, with their names in lower case. A plain search needs none of them."""
        headers = as_object(self._event.get("headers"))
        return {name.lower(): _text(value).strip() for name, value in headers.items()}

    def path_parts(self) -> tuple[list[str], int]:
        """The parts of the path, and how many of the first ones the operator's route spells out.

        The rest were the caller's choice. An event that does not say which route it came by, such
        as one written by hand, is taken to have come by a route that spells out all of them.
        """
        route = _text(self._event.get("routeKey" if self.is_http_api else "resource"))
        if "/" not in route:
            parts = list(map(unquote, _split(self.path)))
            has_stage = parts[:1] == [self.context.get("stage")]
            return parts, int(has_stage) if route == "$default" else len(parts)
        parts = []
        for part in _split(route.partition("/")[2]):
            if not part.startswith("{"):
                parts.append(part)
            elif part.endswith("+}"):
                return parts + _split(_text(self.path_parameters.get(part[1:-2]))), len(parts)
            else:
                parts.append(_text(self.path_parameters.get(part[1:-1])))
        return parts, len(parts)

    def fields(
        self, may_repeat: Collection[str] = (), *, may_be_form: bool = False
    ) -> dict[str, Any]:
        """The body and the query string together, so that neither is silently ignored.

        The body is JSON, unless it may be a form and says that it is one.
        """
        body, parameters = self.body(), self.query_parameters()
        if may_be_form and self.headers.get("content-type", "").lower().startswith(_FORM):
            for name, values in _form_fields(body, "form").items():
                parameters.setdefault(name, []).extend(values)
            body = b""
        fields = json_fields(body, "body") if body else {}
        for name, values in parameters.items():
            different = list(dict.fromkeys(value for value in values if not is_blank(value)))
            is_ambiguous = len(different) > 1 and name not in may_repeat
            if is_ambiguous or not is_blank(fields.get(name)):
                raise repeated(name)
            fields[name] = ",".join(different)
        return fields

    def query_parameters(self) -> dict[str, list[str]]:
        """Every value of each query parameter."""
        # An HTTP API joins repeats with commas, so only the raw string tells them from a comma.
        if raw := _text(self._event.get("rawQueryString")):
            return _form_fields(raw, "query string")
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
            raise InvalidRequest(
                "The body must be UTF-8 text, or base64 if marked so.",
                cause="body: not UTF-8 or base64",
            ) from None
        if len(body) > MAX_INPUT_BYTES:
            raise BodyTooLarge(cause="body: too large")
        return body


def _form_fields(data: bytes | str, what: str) -> dict[str, list[str]]:
    try:
        text = data if isinstance(data, str) else data.decode()
        return parse_qs(text, keep_blank_values=True, errors="strict")
    except ValueError:
        raise InvalidRequest(
            f"The {what}'s percent escapes must be UTF-8.", cause=f"{what}: not UTF-8"
        ) from None


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _split(path: str) -> list[str]:
    """A final or a doubled slash, which comes of joining a base URL and a path, means nothing."""
    return [part for part in path.split("/") if part]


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


def error_reply(status: int, body: object, error: SearchError) -> HttpReply:
    """The reply for a failure, with the body that its protocol gives it."""
    headers = {"Retry-After": str(error.retry_after)} if error.retry_after else None
    return reply(status, to_json(body), headers)
