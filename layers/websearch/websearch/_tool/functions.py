"""Describes a tool as a typed function, in the way that every agent framework can read."""

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Annotated, Any, Literal, TypeVar

from pydantic import GetJsonSchemaHandler
from pydantic_core import CoreSchema

from websearch._contract.request import MAX_COUNT, MAX_PAGE
from websearch._tool.specs import Spec

F = TypeVar("F", bound=Callable[..., object])

_PYTHON_TYPES = {"string": str, "integer": int, "boolean": bool, "array": list[str]}

# smolagents reads a parameter's description only from the docstring. Other frameworks send the
# whole docstring, and Azure's OpenAI takes only 1,024 characters. So these few words go there, and
# the full description goes in the annotation.
_IN_BRIEF = {
    "query": "What to search for.",
    "kind": "What to return.",
    "count": f"Results, 1 to {MAX_COUNT}.",
    "country": "Such as US.",
    "language": "Such as fr.",
    "freshness": "day, week, month or year.",
    "safesearch": "Adult filter.",
    "include_domains": "Only these hosts.",
    "exclude_domains": "Not these hosts.",
    "page": f"1 to {MAX_PAGE}.",
    "extra_snippets": "More excerpts.",
    "with_news": "Add top stories.",
    "max_bytes": "Size limit.",
    "url": "The page's URL, exactly as you were given it.",
    "start": "The next_start of the piece before.",
    "provider": "The provider of the piece before.",
}


def described(function: F, spec: Spec[Any]) -> F:
    """Describe a function that takes the tool's first field, and then the others by name."""
    properties = spec.input_schema()["properties"]
    parameters = [_parameter(name, schema, spec) for name, schema in properties.items()]

    function.__name__ = function.__qualname__ = spec.name
    # OpenAI Agents and Pydantic AI would prefer these lines to the annotations, if indented.
    in_brief = "\n".join(f"{name}: {_IN_BRIEF[name]}" for name in properties)
    function.__doc__ = f"{spec.description}\n\nArgs:\n{in_brief}"
    function.__annotations__ = {item.name: item.annotation for item in parameters} | {"return": str}
    function.__signature__ = Signature(parameters, return_annotation=str)  # type: ignore[attr-defined]
    return function


class _Description(str):
    """A parameter's description in `Annotated`, for every framework.

    Most look for a string there, and some leave it to pydantic. Strands refuses pydantic's `Field`.
    """

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        return handler(schema) | {"description": str(self)}


def _parameter(name: str, schema: dict[str, Any], spec: Spec[Any]) -> Parameter:
    description = _Description(schema["description"])
    if name == spec.fields[0]:
        annotation: Any = Annotated[str, description]
        return Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, annotation=annotation)
    value: Any = Literal[*schema["enum"]] if "enum" in schema else _PYTHON_TYPES[schema["type"]]
    if name in spec.required:
        return Parameter(name, Parameter.KEYWORD_ONLY, annotation=Annotated[value, description])
    # Every option may be None, because a model in strict mode sends null for what it leaves out.
    # None is the default too, and the description gives the real one. OpenAI Agents would copy any
    # other into its strict schema, where some of the servers that speak OpenAI's API refuse it.
    annotation = Annotated[value | None, description]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
