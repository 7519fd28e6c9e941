"""The manual says what the code does. The samples that need a deployment run in tests/stack."""

import json
import os
import re
import runpy
import subprocess
import sys
import tomllib

import jsonschema
import pytest
import urllib3
from openapi_spec_validator import validate

from tests.standins.gateway import Gateway
from tests.standins.server import Server, http
from tests.support import KEY, LAST_RELEASE, ROOT, samples
from websearch import Answer, Failure, PageText, Settings
from websearch._contract.errors import BY_CODE, CODE_PREFIX
from websearch._contract.request import DirectRequest
from websearch._tool.specs import OUTPUT_SCHEMA, ReadSpec

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def test_the_openapi_document_is_valid_and_has_not_drifted():
    generated = runpy.run_path(str(ROOT / "docs/openapi.py"))["document"]()
    validate(generated)
    assert json.loads(read("docs/openapi.json")) == json.loads(json.dumps(generated)), "make docs"


def test_the_table_of_errors_is_the_codes():
    rows = re.findall(r"^\| `(\w+)` \|.*\| (\d+) \| (yes|no) \|$", read("docs/reference.md"), re.M)
    documented = {CODE_PREFIX + code: (int(status), again == "yes") for code, status, again in rows}
    assert documented == {code: (e.http_status, e.retryable) for code, e in BY_CODE.items()}


def test_the_generated_pages_have_not_drifted():
    for name, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]().items():
        assert read(f"docs/{name}") == text, "make docs"


def test_every_setting_alarm_and_field_is_documented():
    for page, names in {
        "docs/parameters.md": [f"WEBSEARCH_{name.upper()}" for name in Settings.model_fields],
        "docs/operating.md": re.findall(r"^  (\w+Alarm):$", read("template.yaml"), re.M),
        "docs/reference.md": [*DirectRequest.model_fields, "corrected_query", "omitted", "news"],
    }.items():
        assert [name for name in names if f"`{name}`" not in read(page)] == []


def test_the_map_of_the_code_is_the_import_rules():
    rules = tomllib.loads(read("pyproject.toml"))["tool"]["importlinter"]["contracts"][0]["layers"]
    groups = samples("docs/development.md", "text")[0].split("\n\n")
    drawn = [" | ".join(re.findall(r"^(\w+)(?:/|\.py) ", group, re.M)) for group in groups]
    assert drawn == rules


def test_every_page_is_linked_from_the_readme():
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in read("README.md")] == []


def test_the_readmes_search_from_another_lambda(start, aws, monkeypatch, capsys):
    aws.function = start()
    monkeypatch.setenv("SEARCH_FUNCTION", "search")
    exec(samples("README.md", "python")[0], {})
    assert capsys.readouterr().out.count("https://") == 3


def test_the_sample_of_testing_your_own_code():
    exec(samples("docs/calling.md", "python")[-1], sample := {})
    assert len(sample["client"].requests) == 3


def test_the_tools_sample_output_fits_its_schema():
    found, page = map(json.loads, samples("docs/agents.md", "json"))
    jsonschema.validate(found, OUTPUT_SCHEMA)
    jsonschema.validate(page, ReadSpec.output_schema)


@pytest.mark.parametrize("sample", samples("docs/mcp.md", "json")[:-1])
def test_each_mcp_setting_reaches_a_server_that_searches(start, sample):
    """The last setting is for AWS's proxy, and runs in tests/interop."""
    call = {"name": "web_search", "arguments": {"query": "lambda"}}
    message = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    with Gateway(start("api")) as gateway:
        gateway.tokens["token"] = "acme"
        sample = re.sub(r"\$\{(env:)?WEBSEARCH_TOKEN\}|YOUR_TOKEN", "token", sample)
        for asked in json.loads(sample).get("inputs", ()):  # VS Code asks its user for these.
            sample = sample.replace(f"${{input:{asked['id']}}}", "token")
        setting = json.loads(sample.replace("API_URL", gateway.url).replace("YOUR_KEY", KEY))
        servers = setting.get("servers") or setting["mcpServers"]
        server = servers["websearch"]
        if "url" in server:
            reply = urllib3.request(
                "POST", server["url"], body=message, headers=server["headers"]
            ).data
        else:
            arguments = server["args"][server["args"].index("websearch") + 1 :]
            reply = subprocess.check_output(
                [sys.executable, "-c", "import websearch.cli; websearch.cli.main()", *arguments],
                cwd=ROOT / "layers/websearch",
                env=os.environ | server["env"],
                input=message.encode(),
            )
    assert json.loads(reply)["result"]["structuredContent"]["results"]


def test_the_agentcore_sample_is_a_call_that_the_sdk_accepts(aws, monkeypatch):
    monkeypatch.setenv("GATEWAY_ID", "gateway-0123456789")
    monkeypatch.setenv("API_URL", "https://api.example.com")
    aws.always = http(202, {})
    exec(samples("docs/mcp.md", "python")[0], {})
    assert b"https://api.example.com/tenants/acme/mcp" in aws.seen[0].body


def test_sample_replies_have_the_real_shape():
    event, *replies = map(json.loads, samples("docs/reference.md", "json"))
    assert DirectRequest.model_validate(event).tenant == "acme"
    for reply in replies:
        model = PageText if "text" in reply else Answer if reply["ok"] else Failure
        assert model.model_validate(reply).model_dump() == reply


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", read(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings
            ]


class Bedrock(Server):
    """A model that opens the first result of its search, and then quotes that page."""

    def answer(self, seen):
        content = self.reply_to(json.loads(seen.body)["messages"][-1]["content"][0])
        return http(200, {"output": {"message": {"role": "assistant", "content": content}}})

    def reply_to(self, last):
        def calls(name, **arguments):
            return [{"toolUse": {"toolUseId": name, "name": name, "input": arguments}}]

        if "toolResult" not in last:
            return calls("web_search", query="lambda", safesearch="off")
        block = last["toolResult"]["content"][0]
        if "text" in block:
            output = json.loads(block["text"])
            if "results" in output:
                return calls("web_read", url=output["results"][0]["url"])
            return [{"text": f"It says: {output['text']} ({output['url']})."}]
        page = block["searchResult"]
        if last["toolResult"]["toolUseId"] == "web_search":
            return calls("web_read", url=page["source"])
        cited = {"content": page["content"][-1:], "citations": [{"source": page["source"]}]}
        return [{"text": "It says: "}, {"citationsContent": cited}, {"text": "."}]


@pytest.mark.parametrize("commit", [None, LAST_RELEASE])
def test_the_agent_loop_searches_reads_and_cites(platform, aws, brave, exa, monkeypatch, commit):
    platform.tenant(providers="brave,exa", reading=True)
    aws.function = platform.start()
    with Bedrock() as bedrock:
        monkeypatch.setenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", bedrock.url)
        monkeypatch.setenv("SEARCH_FUNCTION", "search")
        exec(samples("docs/agents.md", "python", commit)[-1], loop := {})
        said = loop["ask"]("model", "What is a lambda?")
    assert re.fullmatch(r"(?is)It says: .*lambda.* \(https://\S+\)\.", said)
    assert brave.seen[0].params["safesearch"] == "strict"
    assert platform.bill() == {"brave tenant": 1, "exa tenant": 1}


@pytest.mark.parametrize(("key", "says"), [("", "stand-ins"), (KEY, "Asking Brave")])
def test_the_demo(brave, key, says):
    variables = {"BRAVE_SEARCH_KEY": key, "DEMO_QUERY": "lambda", "PYTHONPATH": "layers/websearch"}
    demo = subprocess.run(
        [sys.executable, "-m", "tests.demo"],
        cwd=ROOT,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert "lambda" in json.loads(demo.stdout)["results"][0]["description"].lower()
    assert says in demo.stderr
    assert len(brave.seen) == (1 if key else 0)


@pytest.mark.parametrize(
    ("variable", "value", "key"),
    [
        ("KIND", "passages", '"passages": ['),
        ("WITH_NEWS", "true", '"news"'),
        ("FAIL_OVER", "true", '"provider": "tavily"'),
    ],
)
def test_the_demo_shows_the_richer_answers(variable, value, key):
    variables = {f"DEMO_{variable}": value, "PYTHONPATH": "layers/websearch"}
    command = [sys.executable, "-m", "tests.demo"]
    assert key in subprocess.check_output(command, cwd=ROOT, env=os.environ | variables, text=True)
