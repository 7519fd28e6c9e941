"""Searching and reading as tools for a language model, through any client."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from inspect import Parameter, Signature
from typing import Annotated, Any, Literal, TypeVar

from pydantic import GetJsonSchemaHandler
from pydantic_core import CoreSchema

from websearch._clients.base import BaseClient
from websearch._contract import request
from websearch._contract.answer import Answer
from websearch._contract.errors import SearchError
from websearch._contract.names import optional_tenant_name
from websearch._contract.reading import PageText
from websearch._contract.request import MAX_ANSWER_BYTES, Kind, SafeSearch, parse
from websearch._contract.restrictions import Restrictions
from websearch._tool import citations
from websearch._tool.specs import (
    DEFAULT_MAX_BYTES,
    DEFAULT_NAME,
    DEFAULT_READ_NAME,
    ReadSpec,
    Spec,
    ToolSpec,
    as_text,
)

Arguments = Mapping[str, object] | str


class _Pins(request.Fields):
    """The pins that travel in every request, and so must keep to a request's own limits."""

    stack: request.StackField = None
    safesearch: request.SafeSearchField = "moderate"
    include_domains: request.IncludeDomainsField = ()
    exclude_domains: request.ExcludeDomainsField = ()
    max_bytes: request.MaxBytesField = MAX_ANSWER_BYTES


class ToolOutput(str):
    """The text to give back to the model.

    Attributes:
        answer: The whole `Answer` or `PageText`, unless the call failed.
        error: The `SearchError`, if the call failed.
    """

    answer: Answer | PageText | None = None
    error: SearchError | None = None
    _max_bytes = DEFAULT_MAX_BYTES

    @property
    def is_error(self) -> bool:
        """Whether the call failed."""
        return self.error is not None

    def anthropic(self) -> list[dict[str, Any]]:
        """The `content` of a `tool_result` in Anthropic's Messages, as blocks that Claude can cite.

        A failure, or a search that found nothing, is one block of text.
        """
        blocks = [source.anthropic() for source in self._sources()]
        return blocks or [{"type": "text", "text": str(self)}]

    def bedrock(self) -> list[dict[str, Any]]:
        """The same, as the `content` of a `toolResult` in Bedrock's Converse."""
        return [source.bedrock() for source in self._sources()] or [{"text": str(self)}]

    def _sources(self) -> list[citations.Source]:
        if self.answer is None:
            return []
        is_corrected = isinstance(self.answer, Answer) and bool(self.answer.corrected_query)
        return citations.sources(json.loads(self), self._max_bytes, is_corrected=is_corrected)


class BaseTool:
    """What `Tool` and `ReadTool` share: running a model's call, and each vendor's definition."""

    def __init__(
        self, client: BaseClient, spec: Spec[Any], tenant: str | None, stack: str | None
    ) -> None:
        self._client = client
        self._spec = spec
        self._tenant = optional_tenant_name(tenant)
        self._stack = stack

    @property
    def name(self) -> str:
        """The name by which the model calls the tool."""
        return self._spec.name

    @property
    def description(self) -> str:
        """What the model is told about the tool."""
        return self._offered.description

    def call(self, arguments: Arguments) -> ToolOutput:
        """Run the model's call, given as an object or as JSON text.

        It returns compact JSON. A failure is returned too, as text that the model can act on.
        """
        ask = getattr(self._client, self._spec.operation.name)
        try:
            return self._succeeded(ask(**self._options(arguments)), arguments)
        except SearchError as error:
            return self._failed(error)

    async def acall(self, arguments: Arguments) -> ToolOutput:
        """Do what `call` does, without blocking the event loop."""
        ask = getattr(self._client, f"a{self._spec.operation.name}")
        try:
            return self._succeeded(await ask(**self._options(arguments)), arguments)
        except SearchError as error:
            return self._failed(error)

    def function(self) -> Callable[..., str]:
        """The tool as a plain typed function with a docstring, which agent frameworks take."""

        def run(*first: str, **named: object) -> str:
            return str(self.call(self._named(first, named)))

        return described(run, self._offered)

    def async_function(self) -> Callable[..., Awaitable[str]]:
        """The same as `function`, but a coroutine function."""

        async def run(*first: str, **named: object) -> str:
            return str(await self.acall(self._named(first, named)))

        return described(run, self._offered)

    def schema(self, *, strict: bool = False) -> dict[str, Any]:
        """The JSON Schema of the arguments. `strict` gives the form for OpenAI's strict mode."""
        return self._offered.input_schema(strict="openai" if strict else None)

    def bedrock(self) -> dict[str, Any]:
        """An entry for `toolConfig.tools` in Bedrock's Converse."""
        return {"toolSpec": self._definition(inputSchema={"json": self.schema()})}

    def anthropic(self, *, strict: bool = False) -> dict[str, Any]:
        """An entry for `tools` in Anthropic's Messages."""
        schema = self._offered.input_schema(strict="anthropic" if strict else None)
        definition = self._definition(input_schema=schema)
        return definition | {"strict": True} if strict else definition

    def openai(self, *, strict: bool = False) -> dict[str, Any]:
        """An entry for `tools` in OpenAI's Chat Completions."""
        definition = self._definition(parameters=self.schema(strict=strict))
        return {
            "type": "function",
            "function": definition | {"strict": True} if strict else definition,
        }

    def openai_responses(self, *, strict: bool = False) -> dict[str, Any]:
        """An entry for `tools` in OpenAI's Responses, which is strict unless told otherwise."""
        return self._definition(
            type="function", parameters=self.schema(strict=strict), strict=strict
        )

    @property
    def _offered(self) -> Spec[Any]:
        """The tool as the model is told of it."""
        return self._spec

    def _named(self, first: Sequence[str], named: dict[str, object]) -> dict[str, object]:
        """A function's arguments by name. Only the query or the URL may come without one."""
        if len(first) > 1:
            raise TypeError(f"{self.name}() takes one positional argument.")
        return dict(**dict(zip(self._spec.fields, first, strict=False)), **named)

    def _definition(self, **fields: object) -> dict[str, Any]:
        return {"name": self.name, "description": self.description, **fields}

    def _options(self, arguments: Arguments) -> dict[str, Any]:
        return self._spec.options(arguments) | {"tenant": self._tenant, "stack": self._stack}

    def _succeeded(self, answer: Answer | PageText, arguments: Arguments) -> ToolOutput:
        output = ToolOutput(as_text(self._spec.output(answer, arguments)))
        output.answer, output._max_bytes = answer, self._options(arguments)["max_bytes"]
        return output

    def _failed(self, error: SearchError) -> ToolOutput:
        output = ToolOutput(self._spec.error_text(error))
        output.error = error
        return output


class Tool(BaseTool):
    """A search tool. Your code chooses the tenant and pins bounds, which a model can only narrow.

    A bad pin raises `InvalidRequest`. So does an empty `include_domains` or `kinds`, so that an
    unset variable cannot allow everything.

    When its definition is first needed, the tool asks the client what the tenant can do, and offers
    the model only that. If it cannot learn, it offers all that the pins allow.

    Args:
        client: Any client.
        tenant: The tenant to search as. Leave it out where the client decides it.
        stack: Which of the tenant's keys to prefer.
        safesearch: The most permissive level that the model may choose, and the level when it
            chooses none. The default is moderate.
        include_domains: If given, results come only from these sites and their subdomains.
        exclude_domains: Results never come from these sites or their subdomains.
        kinds: The kinds of search that the model may use. The default is all of them.
        max_bytes: The most that one answer may add to the model's context.
        name: The name by which the model calls the tool.
    """

    def __init__(
        self,
        client: BaseClient,
        *,
        tenant: str | None = None,
        stack: str | None = None,
        safesearch: SafeSearch | None = None,
        include_domains: Sequence[str] | None = None,
        exclude_domains: Sequence[str] | None = None,
        kinds: Sequence[Kind] | None = None,
        max_bytes: int = DEFAULT_MAX_BYTES,
        name: str = DEFAULT_NAME,
    ) -> None:
        given = {
            "stack": stack,
            "safesearch": safesearch,
            "include_domains": include_domains,
            "exclude_domains": exclude_domains,
            "max_bytes": max_bytes,
        }
        checked = parse(given, _Pins)
        pins = Restrictions.parse(
            safesearch=checked.safesearch,
            include_domains=include_domains,
            exclude_domains=exclude_domains,
            kinds=kinds,
        )
        is_level_pinned = "safesearch" in checked.model_fields_set
        self._pinned = ToolSpec(name, pins, checked.max_bytes, is_level_pinned=is_level_pinned)
        super().__init__(client, self._pinned, tenant, checked.stack)

    @cached_property
    def _offered(self) -> ToolSpec:
        try:
            capabilities = self._client.capabilities(tenant=self._tenant, stack=self._stack)
        except Exception:  # noqa: BLE001 - even a token's function may fail until a search is due
            return self._pinned
        return replace(self._pinned, capabilities=capabilities)


class ReadTool(BaseTool):
    """A tool that reads a page. Each call counts as one search.

    A model that can read any URL can carry data out in one. If it sees anything private, pin
    `include_domains`. The pins hold for the URL, and for where the page is found in the end.

    Args:
        client: Any client.
        tenant: The tenant to read as. Leave it out where the client decides it.
        stack: Which of the tenant's keys to prefer.
        include_domains: If given, only pages on these sites and their subdomains are read.
        exclude_domains: Pages on these sites and their subdomains are never read.
        max_bytes: The most that one piece of a page may add to the model's context.
        name: The name by which the model calls the tool.
    """

    def __init__(
        self,
        client: BaseClient,
        *,
        tenant: str | None = None,
        stack: str | None = None,
        include_domains: Sequence[str] | None = None,
        exclude_domains: Sequence[str] | None = None,
        max_bytes: int = DEFAULT_MAX_BYTES,
        name: str = DEFAULT_READ_NAME,
    ) -> None:
        checked = parse({"stack": stack, "max_bytes": max_bytes}, _Pins)
        pins = Restrictions.parse(include_domains=include_domains, exclude_domains=exclude_domains)
        super().__init__(client, ReadSpec(name, pins, checked.max_bytes), tenant, checked.stack)


F = TypeVar("F", bound=Callable[..., object])

_PYTHON_TYPES = {"string": str, "integer": int, "boolean": bool, "array": list[str]}


def described(function: F, spec: Spec[Any]) -> F:
    """Describe a function that takes the tool's first field, and then the others by name."""
    properties = spec.input_schema()["properties"]
    parameters = [_parameter(name, schema, spec) for name, schema in properties.items()]

    function.__name__ = function.__qualname__ = spec.name
    # Some frameworks send the whole docstring, and Azure's OpenAI takes only 1,024 characters. So
    # each parameter is described in its annotation.
    function.__doc__ = spec.description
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
