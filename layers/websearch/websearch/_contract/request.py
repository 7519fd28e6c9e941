"""What a caller may ask for. Each rule is worded once, for the schemas and for refusals."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar, overload

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    PlainSerializer,
    ValidationError,
    model_validator,
)
from pydantic_core import CoreSchema

from websearch._contract import hosts, values
from websearch._contract.errors import InvalidRequest
from websearch._contract.hints import check_names
from websearch._contract.names import NAME, NAME_RULE, USER_RULE
from websearch._contract.values import MAX_QUERY_WORDS

MAX_QUERY_CHARS = 500  # within Brave's 600
MAX_COUNT = 20  # Brave's limit
MAX_PAGE = 10  # Brave's limit
MAX_DOMAINS = 20  # Domain filters are sent in the provider's URL.
MIN_ANSWER_BYTES = 4096  # room for one result with the longest URL
MAX_ANSWER_BYTES = 131072  # half of what a Step Functions state holds
BYTES_PER_TOKEN = 4  # about right for English prose
# These are Tavily's, the widest that any of the other APIs whose protocols we serve states.
MAX_WIDE_QUERY_CHARS = 1500
MAX_WIDE_INCLUDED = 300
MAX_WIDE_EXCLUDED = 150

Kind = Literal["web", "news", "passages"]
SafeSearch = Literal["off", "moderate", "strict"]  # from the most permissive to the least

# The fields that only some providers have. The service can apply the others to the results itself.
OPTIONS = ("country", "language", "freshness", "safesearch", "page", "extra_snippets", "with_news")

# The fields that an edge may mark as mere preferences. Where one cannot be honoured, it goes back
# to its default and the search goes on. No field that keeps results safe may ever be among them.
Preference = Literal["kind", "country", "language", "extra_snippets", "with_news"]

# In these a word such as "None" is a value like any other. Elsewhere it means "not given".
_FREE_TEXT = ("query", "url", "tenant", "user")

# What the log calls each of pydantic's types of error.
_RULES = {
    "missing": "missing",
    "greater_than": "out of range",
    "greater_than_equal": "out of range",
    "less_than_equal": "out of range",
    "string_too_short": "empty",
    "string_too_long": "too long",
    "literal_error": "not among the choices",
    "int_type": "not a whole number",
    "float_type": "not a number",
    "bool_type": "not true or false",
}


@dataclass(frozen=True)
class Doc:
    """What a field is for, and what it allows. A refusal quotes the rule."""

    purpose: str
    rule: str

    def __str__(self) -> str:
        return f"{self.purpose}: {self.rule}."

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        return handler(schema) | {"description": str(self)}


# Each of these gives the annotations for one sort of field: its checks, and its rule in words.


def _whole_number(purpose: str, least: int, most: int) -> tuple[object, ...]:
    """A number within bounds, which may be written as text."""
    doc = Doc(purpose, f"a whole number from {least} to {most}")
    return Field(ge=least, le=most), BeforeValidator(values.number), doc


def flag(purpose: str) -> tuple[object, ...]:
    """A boolean, which may be written as text."""
    return BeforeValidator(values.flag), Doc(purpose, "true or false")


def _sites(verb: str, most: int) -> tuple[object, ...]:
    rule = f"up to {most} hosts such as example.com, with no path, port or space"
    return (
        Field(max_length=most),
        BeforeValidator(lambda value: values.domains(value, most)),
        PlainSerializer(lambda domains: tuple(map(hosts.as_written, domains))),
        Doc(f"{verb} results from these sites and their subdomains", rule),
    )


# The fields that a read, or a tool's pins, have too.
SafeSearchField = Annotated[
    SafeSearch,
    BeforeValidator(values.word),
    Doc("The filter for adult content", "off, moderate or strict"),
]
IncludeDomainsField = Annotated[tuple[str, ...], *_sites("Keep only", MAX_DOMAINS)]
ExcludeDomainsField = Annotated[tuple[str, ...], *_sites("Drop", MAX_DOMAINS)]
MaxBytesField = Annotated[
    int,
    *_whole_number(
        "The size in bytes that the answer must fit", MIN_ANSWER_BYTES, MAX_ANSWER_BYTES
    ),
]
TimeoutField = Annotated[
    Annotated[float, Field(gt=0, allow_inf_nan=False)] | None,
    BeforeValidator(values.number),
    Doc("A deadline shorter than the operator's", "a number of seconds above 0"),
]
ProviderField = Annotated[
    Annotated[str, Field(pattern=r"^[a-z0-9_.-]{1,64}$")] | None,
    BeforeValidator(values.word),
    Doc("The one provider to use, from the tenant's list", "a name such as brave"),
]
UserField = Annotated[
    str | None, BeforeValidator(values.user), Doc("The user within the tenant", USER_RULE)
]
EntryField = Annotated[
    Annotated[str, Field(pattern=r"^[a-z0-9_.-]{1,64}(:own|:shared)?$")] | None,
    BeforeValidator(values.word),
    Doc(
        "The one provider to use, or the one entry, from the tenant's list",
        "a name such as brave, brave:own or brave:shared",
    ),
]


class Fields(BaseModel):
    """The fields of any request. One whose value means "not given" is left out."""

    # A function uses only a few models of this family, so each is built on first use.
    model_config = ConfigDict(
        frozen=True, strict=True, extra="forbid", hide_input_in_errors=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _given_fields(cls, fields: Mapping[str, object]) -> dict[str, object]:
        given = {name: value for name, value in fields.items() if _is_given(name, value)}
        _merge_search_lang(given)
        return given


class Request(Fields):
    """One search. Build it with `parse`, which refuses a bad one with `InvalidRequest`."""

    query: Annotated[
        str,
        Field(min_length=1, max_length=MAX_QUERY_CHARS),
        BeforeValidator(values.query),
        Doc(
            "What to search for",
            f"text of 1 to {MAX_QUERY_CHARS} characters and at most {MAX_QUERY_WORDS} words",
        ),
    ]
    kind: Annotated[
        Kind, BeforeValidator(values.word), Doc("What to return", "web, news or passages")
    ] = "web"
    count: Annotated[int, *_whole_number("How many results to return at most", 1, MAX_COUNT)] = 10
    country: Annotated[
        str | None,
        BeforeValidator(values.country),
        Doc("The country to search from", "two letters, such as US, or ALL"),
    ] = None
    language: Annotated[
        str | None,
        BeforeValidator(values.language),
        Doc("The language of the results", "a code or tag such as fr or pt-BR"),
    ] = None
    freshness: Annotated[
        str,
        BeforeValidator(values.freshness),
        Doc(
            "How recent the results are",
            "any, day, week, month, year, or two real dates in order such as "
            "2026-01-01to2026-03-31",
        ),
    ] = "any"
    safesearch: SafeSearchField = "moderate"
    include_domains: IncludeDomainsField = ()
    exclude_domains: ExcludeDomainsField = ()
    page: Annotated[int, *_whole_number("Which page of count results to return", 1, MAX_PAGE)] = 1
    extra_snippets: Annotated[bool, *flag("Whether to add further excerpts of each page")] = False
    with_news: Annotated[bool, *flag("Whether to add the top news stories to a web search")] = False
    max_bytes: MaxBytesField = MAX_ANSWER_BYTES


class TimedRequest(Request):
    """A search as the HTTP API takes it, with the fields that a model may not set."""

    timeout: TimeoutField = None
    provider: ProviderField = None
    user: UserField = None


class WideRequest(TimedRequest):
    """A search through another API's protocol, which may be larger than our own API allows.

    Whether a provider can serve so large a search is for the lineup to say.
    """

    query: Annotated[
        str,
        Field(min_length=1, max_length=MAX_WIDE_QUERY_CHARS),
        BeforeValidator(values.prose),
        Doc("What to search for", f"text of 1 to {MAX_WIDE_QUERY_CHARS} characters"),
    ]
    include_domains: Annotated[tuple[str, ...], *_sites("Keep only", MAX_WIDE_INCLUDED)] = ()
    exclude_domains: Annotated[tuple[str, ...], *_sites("Drop", MAX_WIDE_EXCLUDED)] = ()
    prefers_strict: Annotated[
        bool, *flag("Whether safesearch is strict at a provider with every level")
    ] = False


def doc_of(model: type[BaseModel], name: str) -> Doc:
    """The purpose and the rule of one of the model's fields."""
    return next(item for item in model.model_fields[name].metadata if isinstance(item, Doc))


F = TypeVar("F", bound=Fields)


@overload
def parse(fields: object) -> Request: ...
@overload
def parse(fields: object, model: type[F]) -> F: ...
def parse(fields: object, model: type[Fields] = Request) -> Fields:
    """Check a request's fields. `InvalidRequest` names the first one at fault, never its value."""
    if not isinstance(fields, Mapping):
        raise InvalidRequest("The request must be a JSON object.", cause="request: not an object")
    aliases = ("search_lang",) if issubclass(model, Request) else ()
    check_names((name for name in fields if name not in aliases), model.model_fields)
    request = _validated(fields, model)
    if isinstance(request, Request):
        _check_options_suit_the_kind(request)
    return request


def _is_given(name: str, value: object) -> bool:
    return not (values.is_blank(value) if name in _FREE_TEXT else values.is_placeholder(value))


def _merge_search_lang(given: dict[str, object]) -> None:
    """`search_lang` is Brave's spelling of `language`."""
    if "search_lang" not in given:
        return
    search_lang = given.pop("search_lang")
    if "language" not in given:
        given["language"] = search_lang
    elif not _same_language(given["language"], search_lang):
        raise InvalidRequest.about(
            "language",
            "and search_lang disagree. Give only one of them.",
            cause="differs from search_lang",
        )


def _same_language(one: object, other: object) -> bool:
    try:
        return values.language(one) == values.language(other)
    except ValueError:
        return False


def _validated(fields: Mapping[str, object], model: type[F]) -> F:
    """The model with these fields. A refusal quotes the rule of the first one at fault."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
    # This is raised outside the except block, because pydantic's error holds the caller's input.
    name = str(fault["loc"][0])
    rule = f"must be {doc_of(model, name).rule}."
    detail = fault.get("ctx", {}).get("error")
    if isinstance(detail, hosts.BadDomain):
        raise InvalidRequest.about(name, f"{rule} {detail}", cause="not a host")
    if isinstance(detail, values.BrokenRule):
        raise InvalidRequest.about(name, detail.rule or rule, cause=str(detail))
    raise InvalidRequest.about(name, rule, cause=_RULES.get(fault["type"], "not valid"))


def _check_options_suit_the_kind(request: Request) -> None:
    if request.kind == "passages" and request.page > 1:
        raise InvalidRequest.about(
            "page",
            "must be left out with kind passages, which has only one page.",
            cause="not with passages",
        )
    if request.kind == "passages" and request.extra_snippets:
        raise InvalidRequest.about(
            "extra_snippets", "must be left out with kind passages.", cause="not with passages"
        )
    if request.kind != "web" and request.with_news:
        raise InvalidRequest.about(
            "with_news", "must be left out unless kind is web.", cause="only with web"
        )


DEFAULT_PATH = "_websearch"

_PATH = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}(?:\.[A-Za-z_][A-Za-z0-9_-]{0,63}){0,15}")


def reply_path(into: object) -> str:
    """The dotted path that `into` names, or "" for a bare reply. Raises `ValueError` if bad."""
    into = False if values.is_placeholder(into) else values.flag(into)
    if isinstance(into, bool):
        return DEFAULT_PATH if into else ""
    if not isinstance(into, str) or not _PATH.fullmatch(into.strip()):
        raise values.BrokenRule("not a path")
    return into.strip()


StackField = Annotated[
    Annotated[str, Field(pattern=f"^{NAME.pattern}$")] | None,
    Doc("Which of the tenant's keys to prefer", NAME_RULE),
]


class Direct(Fields):
    """The fields that only the platform's own code may set, whatever the operation."""

    tenant: Annotated[str | None, Doc("Whose key to use", NAME_RULE)] = None
    stack: StackField = None
    raise_errors: Annotated[bool, *flag("Whether a failure is raised")] = False
    into: Annotated[
        str,
        BeforeValidator(reply_path),
        Doc("Where the reply holds the answer", "true, or up to 16 plain names joined by dots"),
    ] = ""


class DirectRequest(Direct, TimedRequest):
    """A search, as a direct invocation takes it."""

    provider: EntryField = None
