"""Searching and reading as tools for a language model, through any client."""

import json
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from websearch._clients.base import LONGEST_DEADLINE, BaseClient, in_a_thread, parse_arguments
from websearch._clients.shown import memory_of
from websearch._contract import request
from websearch._contract.answer import Answer
from websearch._contract.errors import InvalidRequest, SearchError
from websearch._contract.names import optional_tenant_name
from websearch._contract.reading import PageText
from websearch._contract.request import MAX_ANSWER_BYTES, Kind, SafeSearch
from websearch._contract.restrictions import Restrictions
from websearch._tool import citations, links
from websearch._tool.functions import described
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

    user: request.UserField = None
    stack: request.StackField = None
    safesearch: request.SafeSearchField = "moderate"
    include_domains: request.IncludeDomainsField = ()
    exclude_domains: request.ExcludeDomainsField = ()
    max_bytes: request.MaxBytesField = MAX_ANSWER_BYTES
    any_url: Annotated[bool, *request.flag("Whether any URL is read")] = False


class _Call(NamedTuple):
    """A model's call that is ready to send.

    Attributes:
        client: A client that acts for no one but the caller.
        caller: Whose memory of URLs the call uses.
        options: The keyword arguments for the client.
    """

    client: BaseClient
    caller: Hashable
    options: dict[str, Any]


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


class BaseTool(ABC):
    """What `Tool` and `ReadTool` share: running a model's call, and each vendor's definition."""

    def __init__(
        self, client: BaseClient, spec: Spec[Any], tenant: str | None, pins: _Pins
    ) -> None:
        self._client = client
        self._spec = spec
        self._memory = memory_of(client)
        # The options that every request has, whatever the model asks.
        self._fixed = {
            "tenant": optional_tenant_name(tenant),
            "user": pins.user,
            "stack": pins.stack,
        }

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
        try:
            call = self._prepared(arguments)
            ask = getattr(call.client, self._spec.operation.name)
            return self._succeeded(call, ask(**call.options), arguments)
        except SearchError as error:
            return self._failed(error)

    async def acall(self, arguments: Arguments) -> ToolOutput:
        """Do what `call` does, without blocking the event loop."""
        try:
            # This may ask a function for a token, which can be slow.
            call = await in_a_thread(lambda: self._prepared(arguments), LONGEST_DEADLINE)
            ask = getattr(call.client, f"a{self._spec.operation.name}")
            return self._succeeded(call, await ask(**call.options), arguments)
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

    def _caller(self) -> tuple[BaseClient, Hashable]:
        client, holder = self._client._for_one_caller(self._fixed["tenant"])
        return client, (holder, self._fixed["user"])

    def _prepared(self, arguments: Arguments) -> _Call:
        options = self._spec.request(arguments).model_dump(exclude_unset=True) | self._fixed
        return _Call(*self._caller(), options)

    def _succeeded(self, call: _Call, answer: Any, arguments: Arguments) -> ToolOutput:
        output = ToolOutput(as_text(self._spec.output(answer, arguments)))
        output.answer, output._max_bytes = answer, call.options["max_bytes"]
        self._memory.found.add(call.caller, self._urls_shown(call, answer))
        return output

    @abstractmethod
    def _urls_shown(self, call: _Call, answer: Any) -> list[str]:
        """The URLs that the model may read once it has this answer."""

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
        user: The user within the tenant, whose budget each search counts toward.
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
        user: str | None = None,
        stack: str | None = None,
        safesearch: SafeSearch | None = None,
        include_domains: Sequence[str] | None = None,
        exclude_domains: Sequence[str] | None = None,
        kinds: Sequence[Kind] | None = None,
        max_bytes: int = DEFAULT_MAX_BYTES,
        name: str = DEFAULT_NAME,
    ) -> None:
        checked = parse_arguments(
            _Pins,
            user=user,
            stack=stack,
            safesearch=safesearch,
            include_domains=include_domains,
            exclude_domains=exclude_domains,
            max_bytes=max_bytes,
        )
        pins = Restrictions.parse(
            safesearch=checked.safesearch,
            include_domains=include_domains,
            exclude_domains=exclude_domains,
            kinds=kinds,
        )
        is_level_pinned = "safesearch" in checked.model_fields_set
        self._pinned = ToolSpec(name, pins, checked.max_bytes, is_level_pinned=is_level_pinned)
        super().__init__(client, self._pinned, tenant, checked)

    @cached_property
    def _offered(self) -> ToolSpec:
        tenant, stack = self._fixed["tenant"], self._fixed["stack"]
        try:
            capabilities = self._client.capabilities(tenant=tenant, stack=stack)
        except Exception:  # noqa: BLE001 - even a token's function may fail until a search is due
            return self._pinned
        return replace(self._pinned, capabilities=capabilities)

    def _urls_shown(self, call: _Call, answer: Answer) -> list[str]:
        return links.readable(result.url for result in (*answer.results, *(answer.news or ())))


class ReadTool(BaseTool):
    """A tool that reads a page. Each call counts as one search.

    A model could carry data out in a URL that it wrote itself. So it may read only a result of a
    `Tool` with the same client, tenant and user, a link in a page that it read, or a URL that was
    given to `allow`. The pins hold for the URL, and for where the page is found in the end.

    Args:
        client: Any client.
        tenant: The tenant to read as. Leave it out where the client decides it.
        user: The user within the tenant, whose budget each read counts toward.
        stack: Which of the tenant's keys to prefer.
        include_domains: If given, only pages on these sites and their subdomains are read, whether
            or not the model was shown them.
        exclude_domains: Pages on these sites and their subdomains are never read.
        any_url: Whether the model may read a URL that it was not shown.
        max_bytes: The most that one piece of a page may add to the model's context.
        name: The name by which the model calls the tool.
    """

    def __init__(
        self,
        client: BaseClient,
        *,
        tenant: str | None = None,
        user: str | None = None,
        stack: str | None = None,
        include_domains: Sequence[str] | None = None,
        exclude_domains: Sequence[str] | None = None,
        any_url: bool = False,
        max_bytes: int = DEFAULT_MAX_BYTES,
        name: str = DEFAULT_READ_NAME,
    ) -> None:
        checked = parse_arguments(
            _Pins, user=user, stack=stack, any_url=any_url, max_bytes=max_bytes
        )
        pins = Restrictions.parse(include_domains=include_domains, exclude_domains=exclude_domains)
        self._only_shown = not (checked.any_url or pins.include_domains)
        spec = ReadSpec(name, pins, checked.max_bytes, only_shown=self._only_shown)
        super().__init__(client, spec, tenant, checked)

    def allow(self, text: str) -> None:
        """Let the model read every URL in a text, such as its user's message, within the pins.

        Never pass what a model wrote. With a token's function, this is for the current token.
        """
        _, caller = self._caller()
        self._memory.vouched.add(caller, links.typed_urls(text))

    def _prepared(self, arguments: Arguments) -> _Call:
        call = super()._prepared(arguments)
        if self._only_shown:
            call.options["url"] = self._as_shown(call.caller, call.options["url"])
        return call

    def _as_shown(self, caller: Hashable, url: str) -> str:
        if shown := self._memory.vouched.find(caller, url) or self._memory.found.find(caller, url):
            return shown
        raise InvalidRequest.about(
            "url",
            "must be one that a search returned or that a page you read links to, with nothing "
            "changed. Search for this page, and then read the url of a result.",
            cause="not shown",
        )

    def _urls_shown(self, call: _Call, answer: PageText) -> list[str]:
        asked, found_at = call.options["url"], links.readable([answer.url])
        linked = links.page_links(answer.text, answer.url)
        if self._only_shown:
            return linked + found_at  # The model may ask for the next piece at either URL.
        # The model may have written this URL. An echo of it, or of one in its query, is its own.
        in_query = " ".join(value for _, value in parse_qsl(urlsplit(asked).query))
        own = set(map(links.page_of, [asked, *found_at, *links.typed_urls(in_query)]))
        return [url for url in linked if links.page_of(url) not in own]


def keep_to_provider(tool: BaseTool, provider: str) -> None:
    """Send all of a tool's calls to one provider, as `websearch mcp --provider` does."""
    tool._fixed["provider"] = provider
