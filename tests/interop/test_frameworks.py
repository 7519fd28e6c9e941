"""Each framework's sample in docs/agents.md runs as it is printed, against a scripted model."""

import json

import pytest
from jsonschema import Draft202012Validator

from tests.interop import models
from tests.interop.programs import FRAMEWORKS, HERE, run
from tests.support import KEY, samples
from websearch import Tool
from websearch.testing import FakeClient

# The model API that each sample calls, in the order of the page.
MODELS = {
    "langchain": models.Anthropic,
    "strands": models.Bedrock,
    "openai-agents": models.OpenAI,
    "pydantic-ai": models.Anthropic,
}
SAMPLES = dict(zip(MODELS, samples("docs/agents.md", "python")[:-1], strict=True))
TOOL = Tool(FakeClient(), safesearch="strict")  # as the samples pin it


def run_sample(framework, *calls):
    with MODELS[framework](*calls) as model:
        variables = model.environment() | {"BRAVE_SEARCH_KEY": KEY}
        printed = run(FRAMEWORKS / "python", "-c", SAMPLES[framework], **variables)
    assert printed.strip() == model.LAST_WORDS
    return model


@pytest.mark.parametrize("framework", MODELS)
def test_the_model_is_offered_the_pinned_tool(framework, brave):
    offered = run_sample(framework).offered()
    assert offered["name"] == "web_search"
    assert offered["description"] == TOOL.description
    assert list(offered["schema"]["properties"]) == list(TOOL.schema()["properties"])

    safesearch = Draft202012Validator(offered["schema"]["properties"]["safesearch"])
    assert safesearch.is_valid("strict")
    assert not safesearch.is_valid("moderate")

    for name, field in TOOL.schema()["properties"].items():
        assert offered["schema"]["properties"][name]["description"] == field["description"]

    if offered.get("strict"):  # Azure's OpenAI has refused this keyword in strict mode.
        assert [f for f in offered["schema"]["properties"].values() if "default" in f] == []


@pytest.mark.parametrize("framework", MODELS)
def test_the_model_reads_a_refusal_and_then_results(framework, brave):
    model = run_sample(
        framework,
        {"query": "lambda", "count": 99},
        {"query": "lambda", "count": 2},
        {"query": "lambda", "kind": "passages"},
    )
    assert model.result(0) == "web_search: count must be a whole number from 1 to 20."
    results = json.loads(model.result(1))["results"]
    assert len(results) == 2
    assert "lambda" in results[0]["description"].lower()
    assert json.loads(model.result(2))["results"][0]["passages"]
    assert brave.seen[0].params["safesearch"] == "strict"


@pytest.mark.parametrize("vendor", ["openai", "anthropic", "google"])
def test_a_vendors_sdk_accepts_the_definitions(vendor):
    run(FRAMEWORKS / "python", HERE / "python/definitions.py", vendor)


def test_anthropics_sdk_accepts_the_blocks_to_cite():
    run(FRAMEWORKS / "python", HERE / "python/definitions.py", "citations")
