"""Open WebUI's whole server, with the manual's settings, asked as its own web page asks it."""

import socket
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import urllib3

from tests.apps.programs import HERE, NOWHERE, OPEN_WEBUI, environment
from tests.support import QUERY

# No model, no embeddings and no check for updates.
OFFLINE = (
    {"RAG_EMBEDDING_ENGINE": "openai", "WEBUI_SECRET_KEY": "a-key-for-this-test-and-nothing-else"}
    | dict.fromkeys(["OPENAI_API_BASE_URL", "RAG_OPENAI_API_BASE_URL", "OLLAMA_BASE_URL"], NOWHERE)
    | dict.fromkeys(["FROM_INIT_PY", "OFFLINE_MODE", "BYPASS_EMBEDDING_AND_RETRIEVAL"], "true")
    | {"BYPASS_WEB_SEARCH_EMBEDDING_AND_RETRIEVAL": "true", "ANONYMIZED_TELEMETRY": "false"}
    | dict.fromkeys(
        ["ENABLE_VERSION_UPDATE_CHECK", "ENABLE_OLLAMA_API", "ENABLE_OPENAI_API"], "false"
    )
)
ONLY_SNIPPETS = {"BYPASS_WEB_SEARCH_WEB_LOADER": "true"}
# Before it asks us for a page, it would look the site up and shake hands with it. Here every lookup
# fails, which the second setting lets pass, and the third leaves out the handshake.
READING = {
    "WEB_LOADER_ENGINE": "tavily",
    "ENABLE_LOCAL_WEB_FETCH": "true",
    "ENABLE_WEB_LOADER_SSL_VERIFICATION": "false",
}


@pytest.fixture
def open_webui(stack, tmp_path):
    """Starts the server with some further settings, and signs its first user up."""
    output, strays = tmp_path / "output", tmp_path / "strays"
    strays.touch()
    ours = {
        "ENABLE_WEB_SEARCH": "true",
        "WEB_SEARCH_ENGINE": "tavily",
        "TAVILY_API_BASE_URL": f"{stack.url}/tavily",
        "TAVILY_API_KEY": stack.token,
    }

    def open_webui(settings):
        with socket.create_server(("127.0.0.1", 0)) as listener, output.open("w") as file:
            port, descriptor = listener.getsockname()[1], listener.fileno()
            server = subprocess.Popen(
                [OPEN_WEBUI / "bin/python", HERE / "open_webui_server.py", str(descriptor), strays],
                cwd=tmp_path,
                env=environment(tmp_path, DATA_DIR=str(tmp_path), **OFFLINE | ours | settings),
                pass_fds=[descriptor],
                stdout=file,
                stderr=file,
            )
        running.callback(server.wait)
        running.callback(server.kill)

        def post(path, body, headers=None):
            url = f"http://127.0.0.1:{port}/api/v1/{path}"
            try:  # The first request waits on the socket until the server has started.
                return urllib3.request(
                    "POST", url, json=body, headers=headers, timeout=300, retries=False
                )
            except urllib3.exceptions.HTTPError:
                pytest.fail(output.read_text())

        user = {"name": "Tester", "email": "tester@example.org", "password": "Only-for-this-1"}
        session = {"Authorization": f"Bearer {post('auths/signup', user).json()['token']}"}
        return SimpleNamespace(
            search=lambda: post("retrieval/process/web/search", {"queries": [QUERY]}, session),
            strays=lambda: set(strays.read_text().split()),
            output=output.read_text,
        )

    with ExitStack() as running:
        yield open_webui


def test_a_search_and_then_a_spent_budget(open_webui, stack, platform, brave):
    app = open_webui(ONLY_SNIPPETS)
    found = app.search().json()
    assert len(found["docs"]) == 3, found
    assert all(doc["content"] and doc["metadata"]["title"] for doc in found["docs"])
    assert [seen.params["q"] for seen in brave.seen] == [QUERY]

    platform.set("acme", monthly_budget=1)
    refused = app.search()
    assert (refused.status, brave.billed) == (400, 1)
    assert "432 Client Error" in app.output()
    assert stack.token not in refused.data.decode() + app.output()
    assert not app.strays()


def test_reading_and_then_a_budget_that_ends_in_the_batch(open_webui, stack, platform, exa):
    app = open_webui(READING | {"WEB_SEARCH_RESULT_COUNT": "20"})
    found = app.search().json()
    pages = {doc["metadata"]["source"]: doc["content"] for doc in found["docs"]}
    assert len(pages) == 20, app.output()
    assert pages == {item["link"]: exa.page(item["link"]).text for item in found["items"]}
    assert [seen.path for seen in stack.gateway.seen].count("/token/tavily/extract") == 1
    assert platform.searches() == 21

    platform.set("acme", monthly_budget=21 + 1 + 4)
    assert (len(app.search().json()["docs"]), exa.billed) == (4, 24)
    assert "budget is used up" in app.output()
    assert app.strays() <= {urlsplit(url).hostname for url in pages}
