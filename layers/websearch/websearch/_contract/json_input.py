"""Reads the JSON text that a caller sends: an HTTP body, an event file or a model's arguments."""

import json
from typing import Any

from websearch._contract.errors import InvalidRequest
from websearch._contract.hints import printable

MAX_INPUT_BYTES = 65536  # The longest valid request is about a fifth of this.


def json_value(data: bytes | str, what: str) -> object:
    """Parse JSON text. A refusal says what is wrong with `what`, and where."""
    try:
        return json.loads(data, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise InvalidRequest(
            f"The {what} is not valid JSON: see {where}.", cause=f"{what}: not JSON"
        ) from None
    except UnicodeDecodeError:
        raise InvalidRequest(
            f"The {what} must be JSON in UTF-8.", cause=f"{what}: not UTF-8"
        ) from None
    except (ValueError, RecursionError):
        raise InvalidRequest(
            f"The {what} nests too deeply, or has too long a number.",
            cause=f"{what}: too deep, or too long a number",
        ) from None


def json_fields(data: bytes | str, what: str) -> dict[str, object]:
    """Parse JSON text that must hold an object."""
    fields = json_value(data, what)
    if not isinstance(fields, dict):
        raise InvalidRequest(f"The {what} must be a JSON object.", cause=f"{what}: not an object")
    return fields


def as_object(value: object) -> dict[str, Any]:
    """The value if it is a JSON object, and otherwise an empty one."""
    return value if isinstance(value, dict) else {}


def repeated(name: str) -> InvalidRequest:
    """The refusal of a field that is given twice, with different values."""
    name = printable(name)
    return InvalidRequest(f"{name} must be given only once.", field=name, cause="field: repeated")


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Keeping only the last of two filters would silently widen the search."""
    fields: dict[str, object] = {}
    for name, value in pairs:
        if name in fields and fields[name] != value:
            raise repeated(name)
        fields[name] = value
    return fields
