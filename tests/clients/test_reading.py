"""Reading through every client and as a tool, and what the tools offer a tenant."""

import asyncio
import inspect
import json

import jsonschema
import pytest

from tests.standins.gateway import Gateway
from tests.standins.server import http
from tests.standins.standin import WebPage
from websearch import (
    Client,
    HttpClient,
    InvalidRequest,
    LocalClient,
    PageText,
    PageUnavailable,
    ReadTool,
    Tool,
)
from websearch._tool.specs import ReadSpec
from websearch.testing import FakeClient

URL = "https://docs.example.org/tides"
LONG = "\n\n".join(f"Paragraph {number} is about the tides." for number in range(1200))


@pytest.fixture(params=["invoke", "bearer", "iam", "local", "fake"])
def client(request, platform, aws, tavily):
    platform.tenant(providers="tavily", reading=True)
    tavily.pages[URL] = WebPage(LONG, "Tides")
    aws.function = platform.start()
    with Gateway(platform.start("api")) as gateway:
        clients = {
            "invoke": lambda: Client("search"),
            "bearer": lambda: HttpClient(gateway.url, token="jwt"),
            "iam": lambda: HttpClient(gateway.url, tenant="acme"),
            "local": lambda: LocalClient(tavily.key, provider="tavily"),
            "fake": lambda: FakeClient(pages={URL: {"text": LONG, "title": "Tides"}}),
        }
        with clients[request.param]() as client:
            yield client


def test_every_client_reads_in_pieces_and_raises_what_fails(client):
    first = client.read(URL, tenant="acme")
    rest = asyncio.run(client.aread(URL, tenant="acme", start=first.next_start))
    assert type(first) is PageText
    assert (first.title, first.truncated, rest.next_start) == ("Tides", True, None)
    assert first.text + rest.text == LONG
    with pytest.raises(PageUnavailable):
        client.read(URL + "/gone", tenant="acme")
    with pytest.raises(InvalidRequest, match="url must be"):
        client.read("ftp://example.org/", tenant="acme")


def test_every_client_works_under_the_tools(client):
    assert client.capabilities(tenant="acme").reading
    offered = Tool(client, tenant="acme").schema()["properties"]
    assert ("page" in offered) == isinstance(client, FakeClient)  # Tavily has no pages of results.
    reader = ReadTool(client, tenant="acme")
    reader.allow(URL)
    output = asyncio.run(reader.acall({"url": URL, "max_bytes": 99999}))
    jsonschema.validate(json.loads(output), ReadSpec.output_schema)
    assert 8000 < len(output.encode()) <= 16384


def test_a_model_cannot_read_outside_the_pins_even_by_a_redirect():
    client = FakeClient(pages={URL: {"text": "Moved here", "url": "https://example.com/"}})
    tool = ReadTool(client, include_domains=["example.org"], exclude_domains=["x.example.org"])
    assert "within example.org" in tool.schema()["properties"]["url"]["description"]
    assert tool.call({"url": "EXAMPLE.com."}) == "web_read: url must be within example.org."
    assert tool.call({"url": "https://a.X.example.org:8/"}).is_error
    assert not client.reads
    redirected = tool.call({"url": URL})
    assert redirected.startswith("web_read: url leads to a page on a site that is not")
    assert redirected.error.billed


def test_an_empty_pin_is_refused_and_does_not_allow_everything():
    with pytest.raises(InvalidRequest, match="names no host"):
        ReadTool(FakeClient(), include_domains=[])


@pytest.mark.parametrize(("make", "first"), [(Tool, {"query": "tides"}), (ReadTool, {"url": URL})])
def test_a_model_cannot_choose_the_provider_or_the_tenant(make, first):
    client = FakeClient(pages={URL: "Tides"})
    tool = make(client, tenant="acme", include_domains=["example.org"])
    assert not {"timeout", "tenant"} & tool.schema()["properties"].keys()
    assert not tool.call(first | {"provider": "exa"}).is_error
    refusal = tool.call(first | {"tenant": "other"})
    assert refusal.is_error
    assert ("provider" in refusal) == (make is ReadTool)
    (sent,) = client.requests + client.reads
    assert (sent.provider, sent.tenant) == (None, "acme")


@pytest.mark.parametrize("user", [None, "ada"])
@pytest.mark.parametrize(("make", "first"), [(Tool, {"query": "tides"}), (ReadTool, {"url": URL})])
def test_the_user_is_the_pinned_one_whomever_the_model_names(make, first, user):
    client = FakeClient(pages={URL: "Tides"})
    tool = make(client, user=user, include_domains=["example.org"])
    assert "user" not in tool.schema()["properties"]
    assert json.loads(tool.call(first | {"user": "bob"}))["ignored"] == ["user"]
    (sent,) = client.requests + client.reads
    assert sent.user == user


@pytest.mark.parametrize("user", ["", " ", "a b"])
@pytest.mark.parametrize("make", [Tool, ReadTool])
def test_a_user_that_is_no_name_is_an_error_when_the_tool_is_made(make, user):
    with pytest.raises(InvalidRequest, match=r"^user must be"):
        make(FakeClient(), user=user)


def test_the_reading_tool_has_each_vendors_form_and_is_a_function():
    tool = ReadTool(FakeClient(pages={URL: "Tides"}), any_url=True)
    strict = tool.openai(strict=True)["function"]["parameters"]
    assert strict["required"] == ["url", "start", "provider", "max_bytes"]
    assert tool.anthropic(strict=True)["input_schema"]["required"] == ["url"]
    assert tool.bedrock()["toolSpec"]["name"] == "web_read"
    assert len(tool.function().__doc__) <= 1024
    assert list(inspect.signature(tool.function()).parameters) == strict["required"]
    assert json.loads(tool.function()(URL, start=None))["text"] == "Tides"
    assert json.loads(asyncio.run(tool.async_function()(url=URL, start=1)))["text"] == "ides"


@pytest.fixture
def remote(platform):
    with Gateway(platform.start("api")) as gateway:
        gateway.client = HttpClient(gateway.url, token="jwt")
        yield gateway


def test_the_tool_asks_once_and_only_when_its_definition_is_needed(platform, remote):
    platform.tenant(kinds="web", safesearch="strict")
    tool = Tool(remote.client)
    assert not tool.call({"query": "lambda"}).is_error
    offered = tool.schema()["properties"]
    assert (offered["kind"]["enum"], offered["safesearch"]["enum"]) == (["web"], ["strict"])
    assert "with_news" not in offered
    assert "news" not in tool.description
    assert "passages" not in tool.function().__doc__
    assert [seen.path for seen in remote.seen] == ["/search", "/capabilities"]


def test_a_tenant_that_lacks_the_default_kind_must_name_one(platform, remote):
    platform.tenant(kinds="news")
    tool = Tool(remote.client)
    assert tool.schema()["required"] == ["query", "kind"]
    assert "default" not in tool.schema()["properties"]["kind"]
    assert inspect.signature(tool.function()).parameters["kind"].default is inspect.Parameter.empty
    assert json.loads(tool.function()("lambda", kind="news"))["results"]


def test_a_tool_that_cannot_learn_offers_everything_and_still_searches(platform, remote):
    everything = Tool(FakeClient()).schema()
    remote.script.append(http(403, {"message": "Forbidden"}))  # as for an older IAM policy
    tool = Tool(remote.client)
    assert tool.schema() == tool.schema() == everything
    assert not tool.call({"query": "lambda"}).is_error
    assert len(remote.seen) == 2
    assert Tool(HttpClient(remote.url, token=lambda: {}["no user yet"])).schema() == everything


def test_a_user_is_sent_only_where_one_is_named(platform, remote):
    platform.tenant()
    Tool(remote.client).call({"query": "lambda"})
    Tool(remote.client, user="ada@example.org").call({"query": "lambda"})
    remote.client.usage()
    with pytest.raises(InvalidRequest, match="not counted here"):  # It has no table for users.
        asyncio.run(remote.client.ausage(user="ada+1"))
    nobodys, adas, *usages = remote.seen
    assert "user" not in json.loads(nobodys.body)
    assert json.loads(adas.body)["user"] == "ada@example.org"
    assert [seen.target for seen in usages] == ["/usage", "/usage?user=ada%2B1"]
