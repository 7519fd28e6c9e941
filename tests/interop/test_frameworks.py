"""Each framework's sample in docs/agents.md runs as it is printed, against a scripted model."""

import json
import re

import pytest
from jsonschema import Draft202012Validator

from tests.interop import models
from tests.interop.programs import FRAMEWORKS, HERE, run
from tests.support import KEY, LAST_RELEASE, samples
from websearch import LocalClient, ReadTool, Tool

# The model API that each sample calls, in the order of the page.
MODELS = {
    "langchain": models.Anthropic,
    "strands": models.Bedrock,
    "openai-agents": models.OpenAI,
    "pydantic-ai": models.Anthropic,
    "smolagents": models.OpenAIChat,
}
SAMPLES = dict(zip(MODELS, samples("docs/agents.md", "python")[:-1], strict=True))
# The later samples take their tools from the first.
MAKE_TOOLS = re.search(r"(?ms)^from websearch .*^tools = .*?\n", SAMPLES["langchain"])[0]


def run_sample(framework, tavily, *calls, maker="function"):
    program = SAMPLES[framework] if framework == "langchain" else MAKE_TOOLS + SAMPLES[framework]
    program = program.replace(".function()", f".{maker}()")
    with MODELS[framework](*calls) as model:
        variables = model.environment() | {"TAVILY_API_KEY": tavily.key}
        printed = run(FRAMEWORKS / "python", "-c", program, **variables)
    assert printed.strip().splitlines()[-1] == model.LAST_WORDS
    return model


@pytest.mark.parametrize("framework", MODELS)
def test_the_model_is_offered_the_pinned_tools(framework, tavily):
    offers = run_sample(framework, tavily).offered()
    client = LocalClient(tavily.key, provider="tavily")
    search = Tool(client, kinds=["web", "passages"], exclude_domains=["ads.example"])
    for tool in (search, ReadTool(client)):
        offered = offers[tool.name]
        assert offered["description"].startswith(tool.description)
        assert len(offered["description"]) <= 1024
        fields = offered["schema"]["properties"]
        assert list(fields) == list(tool.schema()["properties"])

        for name, field in tool.schema()["properties"].items():
            if framework == "smolagents":  # It reads only the docstring.
                assert f"{name}: {fields[name]['description']}" in tool.function().__doc__.split(
                    "\n"
                )
            else:
                assert fields[name]["description"] == field["description"]

        if offered.get("strict"):  # Azure's OpenAI has refused this keyword in strict mode.
            assert [field for field in fields.values() if "default" in field] == []

    kind = Draft202012Validator(offers["web_search"]["schema"]["properties"]["kind"])
    assert kind.is_valid("passages")
    assert not kind.is_valid("news")


@pytest.mark.parametrize(
    ("framework", "maker"),
    [
        *((framework, "function") for framework in MODELS),
        *((framework, "async_function") for framework in ("openai-agents", "pydantic-ai")),
    ],
)
def test_the_model_searches_and_reads_only_what_it_found(framework, maker, tavily):
    def first_result(model):
        return json.loads(model.result(1))["results"][0]["url"]

    model = run_sample(
        framework,
        tavily,
        {"query": "lambda", "count": 99},
        {"query": "lambda", "count": 2},
        {"query": "lambda", "kind": "passages"},
        lambda model: {"url": f"{first_result(model)}?secret=1"},
        lambda model: {"url": first_result(model)},
        maker=maker,
    )
    assert model.result(0) == "web_search: count must be a whole number from 1 to 20."
    results = json.loads(model.result(1))["results"]
    assert len(results) == 2
    assert "lambda" in results[0]["description"].lower()
    assert json.loads(model.result(2))["results"][0]["passages"]
    assert model.result(3).startswith("web_read: url must be one that a search returned")
    assert "lambda" in json.loads(model.result(4))["text"].lower()
    search, _, read = (json.loads(seen.body) for seen in tavily.seen)
    assert search["exclude_domains"] == ["ads.example"]
    assert read["urls"] == [results[0]["url"]]


@pytest.mark.parametrize(("place", "framework"), list(enumerate(MODELS))[:4])
def test_the_samples_of_the_last_manual_run(place, framework, brave):
    program = samples("docs/agents.md", "python", LAST_RELEASE)[place]
    with MODELS[framework]({"query": "lambda", "count": 2}) as model:
        variables = model.environment() | {"BRAVE_SEARCH_KEY": KEY}
        printed = run(FRAMEWORKS / "python", "-c", program, **variables)
    assert printed.strip() == model.LAST_WORDS
    assert len(json.loads(model.result(0))["results"]) == 2
    assert brave.seen[0].params["safesearch"] == "strict"


@pytest.mark.parametrize("vendor", ["openai", "anthropic", "google"])
def test_a_vendors_sdk_accepts_the_definitions(vendor):
    run(FRAMEWORKS / "python", HERE / "python/definitions.py", vendor)


def test_anthropics_sdk_accepts_the_blocks_to_cite():
    run(FRAMEWORKS / "python", HERE / "python/definitions.py", "citations")
