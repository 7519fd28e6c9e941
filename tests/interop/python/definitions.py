"""Checks the tool's definitions with the types and checkers in one vendor's SDK."""

import copy
import sys

from pydantic import TypeAdapter

from websearch import ReadTool, Tool
from websearch.testing import FakeClient

TOOLS = [
    Tool(FakeClient()),
    Tool(FakeClient(), safesearch="strict", kinds=["passages"], name="look_up"),
    Tool(FakeClient(), include_domains=["example.com"], exclude_domains=["ads.example.com"]),
    ReadTool(FakeClient()),
]


def check_type(typed_dict, definition):
    # Validation drops a key that the type does not have, and the comparison would show that.
    assert TypeAdapter(typed_dict).validate_python(definition, strict=True) == definition


def check_openai(tool):
    from agents.strict_schema import ensure_strict_json_schema
    from openai.types.chat import ChatCompletionFunctionToolParam
    from openai.types.responses import FunctionToolParam

    for strict in (False, True):
        check_type(ChatCompletionFunctionToolParam, tool.openai(strict=strict))
        check_type(FunctionToolParam, tool.openai_responses(strict=strict))

    # The checker mends what strict mode would refuse, so a strict schema comes back unchanged.
    for schema in (
        tool.openai(strict=True)["function"]["parameters"],
        tool.openai_responses(strict=True)["parameters"],
    ):
        assert ensure_strict_json_schema(copy.deepcopy(schema)) == schema
    assert ensure_strict_json_schema(tool.schema()) != tool.schema()


def check_anthropic(tool):
    from anthropic import transform_schema
    from anthropic.types import ToolParam

    for strict in (False, True):
        check_type(ToolParam, tool.anthropic(strict=strict))

    # This checker mends too. It also drops the type beside an enum, which says nothing more.
    def without_enum_types(value):
        if isinstance(value, list):
            return [without_enum_types(item) for item in value]
        if not isinstance(value, dict):
            return value
        dropped = "type" if "enum" in value else None
        return {key: without_enum_types(item) for key, item in value.items() if key != dropped}

    schema = tool.anthropic(strict=True)["input_schema"]
    assert transform_schema(schema) == without_enum_types(schema)
    assert transform_schema(tool.schema()) != without_enum_types(tool.schema())


def check_citations():
    from anthropic.types import SearchResultBlockParam, TextBlockParam

    results = [{"passages": ["One.", "Two."], "age": "old", "suspicious": True}, {}]
    client = FakeClient(results, pages={"https://example.org/1": "A paragraph.\n\n" * 2000})
    found = Tool(client).call({"query": "tides"})
    page = ReadTool(client).call({"url": "https://example.org/1"})
    for block in found.anthropic() + page.anthropic():
        adapter = TypeAdapter(SearchResultBlockParam)
        checked = adapter.validate_python(block, strict=True)
        # The content is an `Iterable`, which is checked only as it is read.
        assert checked | {"content": list(checked["content"])} == block
    (failure,) = Tool(client).call({}).anthropic()
    check_type(TextBlockParam, failure)


def check_google(tool):
    from google.genai import types

    # Both models refuse a keyword that they do not know, and the conversion one that Gemini lacks.
    declared = types.FunctionDeclaration(name=tool.name, parameters=tool.schema())
    assert declared.parameters.additional_properties is None
    for strict in (False, True):
        converted = types.Schema.from_json_schema(
            json_schema=types.JSONSchema.model_validate(tool.schema(strict=strict)),
            raise_error_on_unsupported_field=True,
        )
        assert list(converted.properties) == list(tool.schema()["properties"])

    derived = types.FunctionDeclaration.from_callable_with_api_option(
        callable=tool.function(), use_json_schema=True
    )
    assert list(derived.parameters_json_schema["properties"]) == list(tool.schema()["properties"])


if sys.argv[1] == "citations":
    check_citations()
else:
    checks = {"openai": check_openai, "anthropic": check_anthropic, "google": check_google}
    for tool in TOOLS:
        checks[sys.argv[1]](tool)
