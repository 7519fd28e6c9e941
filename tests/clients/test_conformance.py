"""What every client must do. The real ones reach the real handlers, on loopback."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.standins.brave import hit, web
from tests.standins.gateway import Gateway
from tests.standins.server import http
from tests.support import KEY, QUERY
from websearch import (
    Answer,
    Client,
    HttpClient,
    InvalidRequest,
    LocalClient,
    NoTenant,
    ProviderError,
    RateLimited,
    Tool,
)
from websearch.testing import FakeClient

FOUND = [hit(1), hit(2), hit(3)]
REAL = ["invoke", "bearer", "iam", "local"]


@pytest.fixture(params=[*REAL, "fake"])
def connect(request, start, brave, aws):
    """Makes a client whose searches all end in one way: with `FOUND`, or with an error."""
    aws.function = start()
    with Gateway(start("api")) as gateway:

        def connect(error=None):
            failures = {
                RateLimited: http(429, headers={"Retry-After": 7}),
                ProviderError: http(503),
            }
            brave.always = failures[type(error)] if error else http(200, web(*FOUND))
            return {
                "invoke": lambda: Client("search"),
                "bearer": lambda: HttpClient(gateway.url, token="jwt"),
                "iam": lambda: HttpClient(gateway.url, tenant="acme"),
                "local": lambda: LocalClient(KEY),
                "fake": lambda: FakeClient(error or FOUND),
            }[request.param]()

        yield connect


def test_a_search_returns_an_answer(connect):
    with connect() as client:
        answer = client.search(f" {QUERY} ", tenant="acme", count="2", exclude_domains=".gov")
    assert type(answer) is Answer
    assert answer.query == QUERY
    assert [result.title for result in answer.results] == ["Title 1", "Title 2"]
    assert answer.results[0].source == "example.org"


def test_a_failure_is_raised_with_its_details_and_not_tried_again(connect, brave):
    with pytest.raises(RateLimited) as caught:
        connect(RateLimited(status=429, retry_after=7)).search(QUERY, tenant="acme")
    assert caught.value.retry_after == 7
    assert caught.value.status == 429
    assert caught.value.kind == "backend"
    assert caught.value.retryable
    assert len(brave.seen) <= 1


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"count": 0}, InvalidRequest, "count must be"),
        ({"max_results": 3}, InvalidRequest, "Did you mean count"),
        ({"tenant": "a/b"}, NoTenant, "Name a tenant"),
        ({"tenant": ""}, NoTenant, "Name a tenant"),
        ({"user": ""}, InvalidRequest, "user must be"),
    ],
)
def test_junk_is_refused_before_anything_is_sent(connect, brave, aws, options, error, message):
    with pytest.raises(error, match=message):
        connect().search(QUERY, **{"tenant": "acme"} | options)
    assert aws.connections == 0
    assert brave.connections == 0


def test_it_works_under_the_tool(connect):
    output = Tool(connect(), tenant="acme").call({"query": QUERY})
    assert len(json.loads(output)["results"]) == 3
    failed = asyncio.run(Tool(connect(ProviderError()), tenant="acme").acall({"query": QUERY}))
    assert failed.startswith("web_search: The provider answered with a failure")


def test_threads_each_get_their_own_answer(connect):
    queries = [f"query {number}" for number in range(40)]
    with connect() as client, ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda query: client.search(query, tenant="acme"), queries)
        assert [answer.query for answer in answers] == queries


@pytest.mark.parametrize("connect", REAL, indirect=True)
def test_sixteen_async_searches_are_in_flight_at_once_while_the_loop_runs(connect, brave):
    """The provider answers nobody until all sixteen and the event loop itself are waiting."""
    everyone = threading.Barrier(17, timeout=10)

    def once_all_have_arrived(connection):
        everyone.wait()
        connection.sendall(http(200, web(*FOUND)))

    async def search_together():
        async with client:
            searches = asyncio.gather(*(client.asearch(QUERY, tenant="acme") for _ in range(16)))
            while everyone.n_waiting < 16 and not searches.done():
                await asyncio.sleep(0.01)
            everyone.wait()
            return await searches

    client = connect()
    brave.always = once_all_have_arrived
    assert [answer.count for answer in asyncio.run(search_together())] == [3] * 16
