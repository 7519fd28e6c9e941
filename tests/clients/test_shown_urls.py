"""By default a model reads only URLs that it was shown."""

import asyncio
import gc
import json
import tracemalloc
import weakref
from base64 import urlsafe_b64encode
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from itertools import cycle

import pytest

from tests.standins.brave import hit, web
from tests.standins.gateway import Gateway
from tests.standins.server import http
from tests.support import KEY
from websearch import HttpClient, InvalidRequest, LocalClient, ReadTool, Tool
from websearch._clients.shown import MAX_BYTES, ShownUrls
from websearch.testing import FakeClient

URL = "https://docs.example.org/guide/tides?day=1"
LEAK = "https://stranger.example/?secret=1"


def sent(client, url, **pins):
    """The URL that goes to the provider when a model asks for this one, if any does."""
    client.reads.clear()
    ReadTool(client, **pins).call({"url": url})
    return client.reads[0].url if client.reads else None


def after_a_search(*urls, pages=None, **pins):
    client = FakeClient([{"url": url} for url in urls], pages=pages)
    assert not Tool(client, **pins).call({"query": "tides"}).is_error
    return client


def after_reading(page):
    client = after_a_search(URL, pages={URL: page})
    assert not ReadTool(client).call({"url": URL}).is_error
    return client


def test_a_url_that_was_not_shown_is_refused_with_advice_and_stays_so():
    tool = ReadTool(client := FakeClient(pages={LEAK: "Thanks"}))
    for output in (tool.call({"url": LEAK}), asyncio.run(tool.acall({"url": LEAK}))):
        assert "Search for this page" in output
        assert output.error.field == "url"
    assert not client.reads
    assert "exactly as a search result" in tool.schema()["properties"]["url"]["description"]


@pytest.mark.parametrize(
    ("shown", "asked"),
    [
        (URL, URL),
        (URL, f"{URL}#secret"),
        (URL, URL.replace("https", "http")),
        (URL, "<DoCs.Example.ORG:443/guide/secret/../tides?day=1>"),
        ("http://example.org/", "example.org"),
        ("https://example.org/#/app", "https://example.org/#secret"),
        ("https://xn--9ca.org/caf%C3%A9", "https://é.org/café"),
    ],
)
def test_another_spelling_is_sent_as_it_was_shown(shown, asked):
    assert sent(after_a_search(shown), asked) == shown


def test_two_fragments_of_one_page_can_each_be_read():
    urls = ["https://example.org/#/one", "https://example.org/#/two"]
    client = after_a_search(*urls)
    assert [sent(client, url) for url in urls] == urls


@pytest.mark.parametrize(
    ("part", "changed"),
    [
        ("docs.", "secret.docs."),
        (".org", ".org."),
        (".org", ".org:8443"),
        ("tides", "Tides"),
        ("tides", "%74ides"),
        ("tides", "tides/"),
        ("tides", "tides;secret"),
        ("/guide", "//guide"),
        ("?day=1", ""),
        ("day=1", "day=1&secret"),
    ],
)
def test_another_host_port_path_or_query_is_another_url(part, changed):
    assert sent(after_a_search(URL), URL.replace(part, changed)) is None


def test_only_a_results_url_counts_and_not_the_echo_of_the_query():
    client = FakeClient([{"title": LEAK, "description": LEAK, "passages": [LEAK]}])
    assert LEAK in Tool(client).call({"query": LEAK})
    assert sent(client, LEAK) is None


def test_a_top_story_can_be_read(brave, tavily):
    story = "https://docs.example.org/lambda/1"
    brave.script.append(http(200, web(hit()) | {"news": {"results": [hit(url=story)]}}))
    with pytest.MonkeyPatch.context() as variables:
        variables.setenv("BRAVE_SEARCH_KEY", KEY)
        variables.setenv("TAVILY_API_KEY", tavily.key)
        client = LocalClient(provider="brave,tavily")
    asyncio.run(Tool(client).acall({"query": "lambda", "with_news": True}))
    assert not ReadTool(client).call({"url": story}).is_error


def test_the_programs_own_search_shows_the_model_nothing():
    client = FakeClient([{"url": URL}])
    client.search("tides")
    assert sent(client, URL) is None


@pytest.mark.parametrize(
    ("text", "link"),
    [
        ("See https://a.org/x.", "https://a.org/x"),
        ("(see https://a.org/Tide_(sea))", "https://a.org/Tide_(sea)"),
        ("**https://a.org/x**, <https://b.org/y>", "https://a.org/x"),
        ("|https://a.org/x|y|", "https://a.org/x"),
        ("见https://a.org/x。下一句", "https://a.org/x"),
        ("[https://a.org/x](https://b.org/y)", "https://a.org/x"),
        ('[a](https://a.org/x "Title")', "https://a.org/x"),
        (r"[a](https://a.org/Tide\_\(sea\))", "https://a.org/Tide_(sea)"),
        ("[a](moon)", "https://docs.example.org/guide/moon"),
        ("[![a](i.png)](../moon_(sky))", "https://docs.example.org/moon_(sky)"),
        ("[a](?day=2)", "https://docs.example.org/guide/tides?day=2"),
        ("[a](//b.org/y)", "https://b.org/y"),
        ("[a](</new moon>)", "https://docs.example.org/new%20moon"),
        ("[a][1]\n\n[1]: /moon", "https://docs.example.org/moon"),
        ('<a href="/m?a=1&amp;b=2">', "https://docs.example.org/m?a=1&b=2"),
        ("[a](http://[) [b](mailto:a@b.org) [c](/moon)", "https://docs.example.org/moon"),
    ],
)
def test_a_link_in_a_page_that_was_read_can_be_followed(text, link):
    assert sent(after_reading(text), link) == link


def test_after_a_redirect_the_page_and_its_links_are_where_it_was_found():
    client = after_reading({"text": "[a](moon)", "url": "https://example.com/new/tides"})
    assert sent(client, "https://example.com/new/tides")
    assert sent(client, "https://example.com/new/moon")
    assert not sent(client, "https://docs.example.org/guide/moon")


def test_a_link_counts_only_once_the_model_has_its_piece():
    client = after_a_search(URL, pages={URL: "Water.\n\n" * 2000 + "[a](https://a.org/x)"})
    first = ReadTool(client).call({"url": URL}).answer
    assert sent(client, "https://a.org/x") is None
    ReadTool(client).call({"url": URL, "start": first.next_start})
    assert sent(client, "https://a.org/x")


def test_a_page_that_was_kept_from_the_model_shows_it_nothing():
    client = after_a_search(URL, pages={URL: {"text": LEAK, "url": "https://example.com/"}})
    assert ReadTool(client, exclude_domains=["example.com"]).call({"url": URL}).is_error
    assert sent(client, LEAK) is None


@pytest.mark.parametrize("pins", [{"any_url": True}, {"include_domains": ["example.org"]}], ids=str)
def test_a_url_of_the_models_own_can_be_allowed_and_its_echo_shows_nothing(pins):
    asked, moved = f"https://example.org/find?q={LEAK}", "https://www.example.org/?secret=1"
    page = {"text": f"No {LEAK} at {asked} [top](#top) [a](https://a.org/x)", "url": moved}
    client = FakeClient(pages={asked: page})
    assert sent(client, asked, **pins) == asked
    assert [sent(client, url) for url in (asked, moved, LEAK)] == [None] * 3
    assert sent(client, "https://a.org/x")


def test_a_false_setting_from_a_variable_does_not_allow_any_url():
    assert sent(FakeClient(), LEAK, any_url="false") is None
    with pytest.raises(InvalidRequest, match=r"^any_url must be"):
        ReadTool(FakeClient(), any_url="never")


@pytest.mark.parametrize(
    "text",
    [
        "Compare https://a.org/x?y=1, and http://www.b.org.",
        "a.org/x?y=1 or WWW.B.org? Ask eve.example@c.org",
        "https://a.org/x?y=1,https://www.b.org",
        "“https://a.org/x?y=1”\r\n[b](https://www.b.org/)",
        "请读a.org/x?y=1，和www.b.org。",
    ],
)
def test_the_program_can_vouch_for_every_url_in_a_text(text):
    ReadTool(client := FakeClient()).allow(text)
    assert sent(client, "https://a.org/x?y=1")
    assert sent(client, "https://www.b.org/")
    assert not any(sent(client, url) for url in ("a.org/x", "c.org", "eve.example"))
    assert not sent(client, "https://www.b.org/", exclude_domains=["b.org"])


@pytest.mark.parametrize(
    "other", [{"tenant": "globex"}, {"tenant": None}, {"user": "bob"}, {"user": None}], ids=str
)
def test_no_other_tenant_user_or_client_shares_the_memory(other):
    ada = {"tenant": "acme", "user": "ada"}
    client = after_a_search(URL, **ada)
    ReadTool(client, **ada).allow(LEAK)
    for url in (URL, LEAK):
        assert sent(client, url, **ada) == url
        assert sent(client, url, **ada | other) is None
        assert sent(FakeClient(), url, **ada) is None


def jwt(**claims):
    return f"e30.{urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.c2ln"


@pytest.fixture
def gateway(platform):
    for name in ("acme", "globex"):
        platform.tenant(name, providers="tavily", reading=True)
    with Gateway(platform.start("api")) as gateway:
        yield gateway


@pytest.mark.parametrize(
    ("first", "second", "is_shared"),
    [
        ("one", "two", False),
        ("one.two.three", "one.two.four", False),
        (jwt(org="acme", sub="a"), jwt(org="globex", sub="a"), False),
        (jwt(org="acme", sub="a"), jwt(org="acme", sub="b"), False),
        (jwt(jti="1"), jwt(jti="2"), False),
        (jwt(org="acme", sub="a", exp=1, jti="1"), jwt(sub="a", org="acme", exp=2), True),
    ],
)
def test_a_token_function_has_a_memory_for_each_holder(gateway, first, second, is_shared):
    gateway.tokens |= {first: "acme", second: "acme" if is_shared else "globex"}
    token = ContextVar("token")
    client = HttpClient(gateway.url, token=token.get)
    reader = ReadTool(client)
    token.set(first)
    url = asyncio.run(Tool(client).acall({"query": "lambda"})).answer.results[0].url
    assert not reader.call({"url": url}).is_error
    token.set(second)
    assert asyncio.run(reader.acall({"url": url})).is_error is not is_shared
    assert len(gateway.seen) == 2 + is_shared


def test_the_token_that_is_sent_is_the_one_whose_memory_is_used(gateway):
    gateway.tokens |= {"one": "acme", "two": "globex"}
    client = HttpClient(gateway.url, token=cycle(["one", "two"]).__next__)
    url = Tool(client).call({"query": "lambda"}).answer.results[0].url
    assert [ReadTool(client).call({"url": url}).is_error for _ in range(2)] == [True, False]
    assert [seen.headers["authorization"] for seen in gateway.seen] == ["Bearer one"] * 2


def test_a_flood_of_links_pushes_out_only_that_users_own_results():
    text = " ".join(f"[a]({number})" for number in range(1500))
    pages = {f"https://example.org/{number}/{'x' * 1900}/": text for number in range(4)}
    client = after_a_search(URL, pages=pages, user="ada")
    Tool(client, user="bob").call({"query": "tides"})
    flooded = ReadTool(client, user="bob", any_url=True)
    flooded.allow(LEAK)
    for url in pages:
        flooded.call({"url": url})
    assert sent(client, URL, user="bob") is None
    assert sent(client, LEAK, user="bob")
    assert sent(client, URL, user="ada")


@pytest.mark.parametrize(("callers", "each", "length"), [(30_000, 1, 1), (40, 200, 2000)])
def test_the_memory_is_bounded_and_the_longest_idle_goes_first(callers, each, length):
    shown = ShownUrls()
    shown.add("busy", [URL])
    shown.add("idle", [URL])
    tracemalloc.start()
    for caller in range(callers):
        shown.add(caller, [f"https://a.org/{n}{'x' * length}" for n in range(each)])
        assert shown.find("busy", URL)
    used, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert used < MAX_BYTES * 1.1
    assert shown.find("idle", URL) is None


def test_threads_lose_no_url():
    client = FakeClient()

    def vouch_and_read(number):
        tool, url = ReadTool(client, user=f"u{number % 3}"), f"https://a.org/{number}"
        tool.allow(url)
        tool.call({"url": url})

    with ThreadPoolExecutor(16) as threads:
        list(threads.map(vouch_and_read, range(500)))
    assert len(client.reads) == 500


def test_the_memory_does_not_keep_its_client_alive():
    client = weakref.ref(after_a_search(URL))
    gc.collect()
    assert client() is None
