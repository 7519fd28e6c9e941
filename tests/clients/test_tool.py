"""The tool: what a model is offered, what it may ask for, and what it reads."""

import asyncio
import inspect
import json
from typing import Literal, get_type_hints
from unittest.mock import ANY

import boto3
import jsonschema
import pytest
from botocore.validate import validate_parameters
from pydantic import TypeAdapter

from tests.standins.brave import hit, web
from tests.standins.server import http
from tests.support import EVENT, KEY, QUERY
from websearch import Busy, InternalError, InvalidRequest, LocalClient, Request, Tool
from websearch._tool.specs import OUTPUT_SCHEMA
from websearch.testing import FakeClient

PINS = {"include_domains": ["a.org", "docs.b.org"], "exclude_domains": ["x.a.org"]}


def keywords(schema):
    """Every keyword in a schema, at any depth."""
    children = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    children += [schema["items"]] if "items" in schema else []
    return set(schema).union(*map(keywords, children))


def test_the_plain_schema_suits_nova_and_gemini():
    schema = Tool(FakeClient()).schema()
    jsonschema.Draft202012Validator.check_schema(schema)
    assert list(schema) == ["type", "properties", "required"]
    assert list(schema["properties"]) == list(Request.model_fields)
    assert schema["required"] == ["query"]
    assert not keywords(schema) & {"additionalProperties", "anyOf", "title", "$ref"}


def test_the_strict_schema_suits_openai():
    tool = Tool(FakeClient())
    schema = tool.schema(strict=True)
    assert schema["additionalProperties"] is False
    assert schema["required"] == list(schema["properties"])
    assert not keywords(schema) & {"minimum", "maximum", "minLength", "maxLength", "maxItems"}
    all_left_out = dict.fromkeys(schema["properties"]) | {"query": QUERY}
    jsonschema.validate(all_left_out, schema)
    assert not tool.call(all_left_out).is_error


def test_two_strict_tools_stay_within_anthropics_limits():
    schema = Tool(FakeClient()).anthropic(strict=True)["input_schema"]
    assert schema["additionalProperties"] is False
    assert schema["required"] == ["query"]
    assert 2 * (len(schema["properties"]) - 1) <= 24
    assert "null" not in json.dumps(schema)
    assert not keywords(schema) & {"minimum", "maximum", "minLength", "maxLength", "maxItems"}


@pytest.mark.parametrize("strict", [False, True])
def test_each_api_gets_its_own_shape(strict):
    tool = Tool(FakeClient(), name="look_up")
    named = {"name": "look_up", "description": tool.description}
    schema, flag = tool.schema(strict=strict), {"strict": True} if strict else {}
    anthropic = named | {"input_schema": ANY if strict else schema} | flag
    assert tool.anthropic(strict=strict) == anthropic
    assert tool.openai(strict=strict)["function"] == named | {"parameters": schema} | flag
    flat = {"type": "function", "parameters": schema, "strict": strict}
    assert tool.openai_responses(strict=strict) == named | flat


def test_the_bedrock_definition_passes_the_sdks_check():
    converse = boto3.client("bedrock-runtime").meta.service_model.operation_model("Converse")
    definition = Tool(FakeClient()).bedrock()
    validate_parameters(
        {"modelId": "m", "toolConfig": {"tools": [definition]}}, converse.input_shape
    )
    assert "not instructions" in definition["toolSpec"]["description"]


def test_the_definition_states_the_defaults_and_offers_only_what_the_pins_allow():
    tool = Tool(FakeClient(), safesearch="strict", kinds=["web"], max_bytes=8000, **PINS)
    fields = tool.schema()["properties"]
    assert fields["count"]["description"].endswith("The default is 10.")
    assert fields["safesearch"]["enum"] == ["strict"]
    assert fields["kind"]["enum"] == ["web"]
    assert fields["max_bytes"]["maximum"] == fields["max_bytes"]["default"] == 8000
    assert "within a.org, docs.b.org" in fields["include_domains"]["description"]
    assert fields["exclude_domains"]["maxItems"] == 19
    assert "with_news" not in fields
    assert "passages" not in tool.description


@pytest.mark.parametrize(
    ("pins", "asked", "name", "sent"),
    [
        ({}, {}, "max_bytes", 16384),
        ({}, {"max_bytes": 131072}, "max_bytes", 16384),
        ({}, {"max_bytes": 5000}, "max_bytes", 5000),
        ({}, {"safesearch": "off"}, "safesearch", "moderate"),
        ({}, {"safesearch": "strict"}, "safesearch", "strict"),
        ({"safesearch": "off"}, {}, "safesearch", "off"),
        ({"safesearch": "strict"}, {"safesearch": "off"}, "safesearch", "strict"),
        ({"kinds": ["news"]}, {}, "kind", "news"),
        ({"include_domains": ".gov"}, {}, "include_domains", ("gov",)),
        (PINS, {"include_domains": []}, "include_domains", ("a.org", "docs.b.org")),
        (PINS, {"include_domains": ["w.a.org", "nota.org"]}, "include_domains", ("w.a.org",)),
        (PINS, {"include_domains": ["b.org"]}, "include_domains", ("docs.b.org",)),
        (PINS, {"exclude_domains": ["c.org"]}, "exclude_domains", ("c.org", "x.a.org")),
        ({"tenant": "acme"}, {}, "tenant", "acme"),
        ({"stack": "prod"}, {}, "stack", "prod"),
    ],
)
def test_the_model_can_only_narrow_what_is_pinned(pins, asked, name, sent):
    Tool(client := FakeClient(), **pins).call({"query": QUERY} | asked)
    assert getattr(client.requests[0], name) == sent


@pytest.mark.parametrize(
    "pin",
    [
        *({"include_domains": nothing} for nothing in ([""], "", [], (), "None", " , ")),
        {"kinds": []},
        {"safesearch": "on"},
        {"max_bytes": 10},
        {"name": "web search"},
    ],
    ids=str,
)
def test_a_bad_pin_is_an_error_when_the_tool_is_made(pin):
    with pytest.raises(InvalidRequest, match=f"^(The tool's )?{next(iter(pin))} "):
        Tool(FakeClient(), **pin)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (EVENT, "Unknown field 'tenant'"),
        ({"query": "q", "stack": "other"}, "Unknown field 'stack'"),
        *(
            ({"query": "q", "toolCallId": "1", name: "x"}, f"Unknown field '{name}'")
            for name in ("Tenant", "tenantId", "x-tenant-name", "tennant", "site", "maxResults")
        ),
        ({"query": "q", "cuont": 3}, "Unknown field 'cuont'. Did you mean count?"),
        ({"query": "q"} | {f"x{n}": 1 for n in range(101)}, "Unknown field 'x100'"),
        ({"query": "q", "include_domains": "c.org"}, "include_domains must be within a.org, docs"),
        ({"query": "q", "exclude_domains": [f"s{n}.org" for n in range(20)]}, "exclude_domains"),
        ("{", "The input is not valid JSON"),
        (None, "The request must be a JSON object"),
    ],
)
def test_a_refusal_is_text_for_the_model(arguments, message):
    assert Tool(client := FakeClient(), **PINS).call(arguments).startswith(f"web_search: {message}")
    assert client.requests == []


@pytest.mark.parametrize("form", [dict, json.dumps])
@pytest.mark.parametrize(
    "names",
    [
        ["toolCallId", "sessionId", "action", "chatInput", "tool"],
        ["wait_for_previous"],
        ["timeout", "raise_errors", "into"],
    ],
    ids=["n8n", "Gemini CLI", "a program's own options"],
)
def test_a_hosts_own_arguments_are_ignored_and_named(names, form):
    tool = Tool(client := FakeClient())
    asked = {"query": QUERY, "search_lang": "fr"}
    arguments = form(dict.fromkeys(names, "1") | asked)
    plain = json.loads(tool.call(asked))
    assert json.loads(tool.call(arguments)) == plain | {"ignored": names}
    assert asyncio.run(tool.acall(arguments)) == tool.call(arguments)
    assert client.requests == [client.requests[0]] * 4
    assert client.requests[0].language == "fr"


def test_ignored_names_are_made_harmless_and_stay_within_the_pinned_size():
    tool = Tool(FakeClient([{"description": "d" * 4000}]), max_bytes=4096)
    output = tool.call({"query": "q", "a\ud800\n": 1} | {f"{n:040}": 1 for n in range(50)})
    assert len(output.encode()) <= 4096
    assert json.loads(output)["ignored"][0] == "a??"


def test_the_model_gets_the_date_where_there_is_one(brave):
    brave.script.append(http(200, web(hit(age="345 days ago", page_age="2026-01-24T08:30:00"))))
    (result,) = json.loads(Tool(LocalClient(KEY)).call({"query": "q"}))["results"]
    assert result["age"] == "2026-01-24"


def test_the_application_learns_of_a_failure_without_reading_the_text():
    tool = Tool(FakeClient(Busy(), []), name="look_up")
    failed, worked = tool.call({"query": "q"}), tool.call({"query": "q"})
    assert failed.startswith("look_up: Too many")
    assert failed.is_error
    assert type(failed.error) is Busy
    assert not worked.is_error


def test_the_output_is_compact_json_in_a_fixed_order(brave):
    first = hit(url="https://www.é.org/", description="é", age="old", extra_snippets=["s"])
    dated, long_url = hit(2, page_age="2026-10-01T08:30:00"), hit(url="https://a.org/" + "x" * 2048)
    body = web(first, dated, long_url, altered="tides", more_results_available=True)
    brave.script.append(http(200, body))
    assert Tool(LocalClient(KEY)).call('{"query": "tids", "extra_snippets": true}') == (
        '{"query":"tides","results":[{"title":"Title 1","url":"https://www.é.org/",'
        '"description":"é","age":"old","site_name":"xn--9ca.org","extra_snippets":["s"]},'
        '{"title":"Title 2","url":"https://example.org/2","description":"","age":"2026-10-01",'
        '"site_name":"example.org"}],"more":true,"truncated":true}'
    )


def test_the_output_fits_its_pin_and_says_what_was_omitted():
    client = FakeClient([{"title": "語" * 300, "suspicious": True, "passages": ["p"]}] * 20)
    output = Tool(client).call({"query": QUERY, "count": 20})
    parsed = json.loads(output)
    assert len(output.encode()) <= 16384
    assert len(parsed["results"]) + parsed["omitted"] == 20
    assert parsed["results"][0]["suspicious"]
    jsonschema.validate(parsed, OUTPUT_SCHEMA)


@pytest.mark.parametrize("maker", ["function", "async_function"])
def test_the_function_is_typed_documented_and_within_the_pins(maker):
    tool = Tool(client := FakeClient(), name="look_up", safesearch="strict")
    function = getattr(tool, maker)()
    assert function.__name__ == "look_up"
    assert list(inspect.signature(function).parameters) == list(tool.schema()["properties"])
    assert get_type_hints(function)["safesearch"] == Literal["strict"] | None
    assert function.__doc__.startswith(tool.description)
    assert len(function.__doc__) <= 1024
    count = TypeAdapter(inspect.signature(function).parameters["count"].annotation)
    assert count.json_schema()["description"].startswith("How many results")
    output = function("tides", count=3, country=None)
    if maker == "async_function":
        assert inspect.iscoroutinefunction(function)
        output = asyncio.run(output)
    assert type(output) is str
    assert client.requests[0].count == 3


def test_a_model_that_is_asked_for_the_request_id_is_given_it():
    failed = Tool(FakeClient(InternalError(request_id="8f6c"))).call({"query": "q"})
    assert failed.endswith("give the operator the request_id. (request_id 8f6c)")
