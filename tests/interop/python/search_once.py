"""Searches once with each client of another search API, and prints what came of each as JSON.

The arguments are the stack's `TokenApiUrl`, a token, and how many clients search at once. Each
client adds its name to the query, so that a provider's bill can be told apart.
"""

import asyncio
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

URL, TOKEN, AT_ONCE = sys.argv[1:]
strays = []


@sys.addaudithook
def allow_only_loopback(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        host = arguments[1][0] if event == "socket.connect" else arguments[0]
        if host not in ("127.0.0.1", b"127.0.0.1"):
            strays.append(str(host))
            raise OSError("Only loopback may be dialled.")


# Some of these would dial out as they are imported, so the hook comes first.
import brave_search_python_client as brave  # noqa: E402
import litellm  # noqa: E402
from langchain_community.utilities import BraveSearchWrapper, SearxSearchWrapper  # noqa: E402
from langchain_tavily import TavilySearch  # noqa: E402
from perplexity import Perplexity  # noqa: E402
from tavily import AsyncTavilyClient, TavilyClient  # noqa: E402

litellm.telemetry = False
litellm.suppress_debug_info = True

BRAVE_URL = f"{URL}/brave/res/v1/web/search"


def rows(results, url, text):
    return [[result["title"], result[url], result[text]] for result in results]


def tavily_python(query):
    client = TavilyClient(TOKEN, api_base_url=f"{URL}/tavily/")
    return rows(client.search(query)["results"], "url", "content")


def tavily_python_async(query):
    async def search():
        async with AsyncTavilyClient(TOKEN, api_base_url=f"{URL}/tavily") as client:
            return await client.search(query, search_depth="advanced")

    return rows(asyncio.run(search())["results"], "url", "content")


def langchain_tavily(query):
    answer = TavilySearch(tavily_api_key=TOKEN, api_base_url=f"{URL}/tavily").invoke(query)
    if "error" in answer:  # It returns its errors.
        raise answer["error"]
    return rows(answer["results"], "url", "content")


def langchain_brave(query):
    wrapper = BraveSearchWrapper(api_key=TOKEN, base_url=BRAVE_URL)
    return rows(json.loads(wrapper.run(query)), "link", "snippet")


def langchain_searxng(query):
    host = f"{URL}/searxng".replace("://", f"://x:{TOKEN}@")
    return rows(SearxSearchWrapper(searx_host=host).results(query, 5), "link", "snippet")


def brave_client(endpoint, query):
    client = brave.BraveSearch(TOKEN)
    client._base_url = f"{URL}/brave/res/v1/"  # It has no public setting for this.
    if endpoint == "news":
        found = asyncio.run(client.news(brave.NewsSearchRequest(q=query))).results
    else:
        answer = asyncio.run(client.web(brave.WebSearchRequest(q=query, result_filter="web,news")))
        found = answer.web.results + answer.news.results
    return [[result.title, str(result.url), result.description] for result in found]


def perplexityai(query):
    answer = Perplexity(api_key=TOKEN, base_url=f"{URL}/perplexity").search.create(query=query)
    return rows(answer.model_dump()["results"], "url", "snippet")


def through_litellm(protocol, query):
    base = BRAVE_URL if protocol == "brave" else f"{URL}/{protocol}"
    answer = litellm.search(query, protocol, api_key=TOKEN, api_base=base, country="US")
    return rows(answer.model_dump()["results"], "url", "snippet")


CLIENTS = {
    "tavily-python": tavily_python,
    "tavily-python-async": tavily_python_async,
    "langchain-tavily": langchain_tavily,
    "langchain-brave": langchain_brave,
    "langchain-searxng": langchain_searxng,
    "brave-client-web": partial(brave_client, "web"),
    "brave-client-news": partial(brave_client, "news"),
    "perplexityai": perplexityai,
} | {
    f"litellm-{protocol}": partial(through_litellm, protocol)
    for protocol in ("tavily", "searxng", "brave", "perplexity")
}


def outcome(name):
    try:
        return {"results": CLIENTS[name](f"class {name}")}
    except Exception as error:  # noqa: BLE001 - the test judges it
        return {"error": type(error).__name__, "message": str(error)}


with ThreadPoolExecutor(int(AT_ONCE)) as pool:
    outcomes = dict(zip(CLIENTS, pool.map(outcome, CLIENTS), strict=True))
assert not strays, strays
print(json.dumps(outcomes))
