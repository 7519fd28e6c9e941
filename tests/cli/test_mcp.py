"""`websearch mcp`, as a real process on standard input and output."""

import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

from tests.standins.brave import hit, web
from tests.standins.gateway import Gateway
from tests.standins.server import http
from tests.support import KEY, QUERY, ROOT


@contextmanager
def server(*arguments, **variables):
    script = "import sys, websearch.cli; sys.exit(websearch.cli.main())"
    with subprocess.Popen(
        [sys.executable, "-c", script, "mcp", *arguments],
        cwd=ROOT / "layers/websearch",
        env=os.environ | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
    ) as process:
        yield process


def line(number, method="tools/call", name="web_search"):
    params = {"name": name, "arguments": {"query": QUERY}}
    message = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
    return f"{json.dumps(message)}\r\n".encode()


def cancel(number):
    params = {"requestId": number}
    message = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}
    return f"{json.dumps(message)}\n".encode()


@contextmanager
def full_pool(process, brave):
    """Within the block, the calls 0 to 7 are at the provider, which does not answer yet."""
    arrived, released = threading.Semaphore(0), threading.Event()

    def held(connection):
        arrived.release()
        released.wait(10)
        connection.sendall(http(200, web(hit())))

    brave.script += [held] * 8
    process.stdin.write(b"".join(map(line, range(8))))
    assert all(arrived.acquire(timeout=10) for _ in range(8))
    yield
    released.set()


def ping(process):
    """Once this returns, the server has read every earlier line."""
    process.stdin.write(line("ping", "ping"))
    assert json.loads(process.stdout.readline())["id"] == "ping"


def answered(process):
    printed, complaints = process.communicate()
    assert (process.returncode, complaints) == (0, b"")
    return sorted(json.loads(reply)["id"] for reply in printed.splitlines())


def test_a_burst_of_calls_runs_eight_at_a_time_and_holds_up_no_ping(brave):
    with server(BRAVE_SEARCH_KEY=KEY) as process:
        with full_pool(process, brave):
            process.stdin.write(b"".join(map(line, range(8, 200))))
            ping(process)
            assert len(brave.seen) == 8
        assert answered(process) == list(range(200))
    assert brave.connections == 8


def test_a_cancelled_call_gets_no_reply_and_is_not_sent_if_it_was_waiting(brave):
    with server(BRAVE_SEARCH_KEY=KEY) as process:
        with full_pool(process, brave):
            process.stdin.write(line("waiting") + line(8) + cancel(0) + cancel("waiting"))
            process.stdin.write(b"".join(map(cancel, ["2", True, None, [3], 99])))  # These miss.
            ping(process)
        assert answered(process) == list(range(1, 9))
    assert len(brave.seen) == 9


def test_calls_that_wait_are_not_sent_once_the_client_has_left(brave):
    with server(BRAVE_SEARCH_KEY=KEY) as process:
        with full_pool(process, brave):
            process.stdin.write(b"".join(map(line, range(8, 50))))
            process.stdin.close()
            process.stdout.close()
        assert process.wait(10) == 141
        assert process.stderr.read() == b""
    assert len(brave.seen) == 8


def test_the_tool_can_be_renamed(brave):
    lines = [line(0, "tools/list"), line(1, name="look_up"), line(2)]
    with server("--tool-name", "look_up", BRAVE_SEARCH_KEY=KEY) as process:
        printed, _ = process.communicate(b"".join(lines))
    listed, found, refused = sorted(map(json.loads, printed.splitlines()), key=lambda r: r["id"])
    assert listed["result"]["tools"][0]["name"] == "look_up"
    assert found["result"]["structuredContent"]["results"]
    assert (
        refused["error"]["message"]
        == "Unknown tool. Use look_up, or another that tools/list names."
    )


def test_a_slow_search_holds_up_no_other_and_is_answered_even_after_input_ends(brave):
    arrived, released = threading.Event(), threading.Event()

    def slow(connection):
        arrived.set()
        released.wait(10)
        connection.sendall(http(200, web(hit())))

    brave.script.append(slow)
    with server(BRAVE_SEARCH_KEY=KEY) as process:
        process.stdin.write(line(1))
        assert arrived.wait(10)
        process.stdin.write(line(2))
        process.stdin.close()
        assert json.loads(process.stdout.readline())["id"] == 2
        released.set()
        assert json.loads(process.stdout.readline())["result"]["structuredContent"]["results"]
        assert process.wait(10) == 0


def test_bad_lines_get_errors_and_the_next_one_works(brave):
    lines = [b"{\n", b"\n", b"\xff\xfe\xfd\n", b"[]\n", b"x" * 1_000_000 + b"\n", line(7, "ping")]
    with server(BRAVE_SEARCH_KEY=KEY) as process:
        printed, complaints = process.communicate(b"".join(lines))
    replies = [json.loads(reply) for reply in printed.splitlines()]
    codes = [reply["error"]["code"] for reply in replies if "error" in reply]
    assert sorted(codes) == [-32700, -32700, -32600, -32600]
    assert {"jsonrpc": "2.0", "id": 7, "result": {}} in replies
    assert complaints == b""


def test_it_searches_through_the_api_with_a_token(start):
    with (
        Gateway(start("api")) as gateway,
        server("--url", gateway.url, WEBSEARCH_TOKEN="jwt") as process,
    ):
        printed, _ = process.communicate(line(1))
    assert len(json.loads(printed)["result"]["structuredContent"]["results"]) == 10


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Set BRAVE_SEARCH_KEY"),
        (["--url", "http://127.0.0.1:9"], "set WEBSEARCH_TOKEN"),
        (["--tenant", "acme"], "No stack named websearch"),
        (["--tool-name", "web search"], "The tool's name must be"),
        (["--tenant", ""], "Name a tenant"),
    ],
)
def test_a_bad_set_up_is_one_line_on_standard_error(aws, arguments, cause):
    with server(*arguments) as process:
        printed, complaint = process.communicate(line(1))
    assert process.returncode == 1
    assert printed == b""
    assert complaint.count(b"\n") == 1
    assert cause in complaint.decode()


@pytest.mark.parametrize("arguments", [[], ["--provider", "tavily"], ["--provider", "exa,tavily"]])
def test_with_tavilys_key_alone_it_lists_what_tavily_can_do_and_reads(tavily, arguments):
    read = json.loads(line(2, name="web_read"))
    read["params"]["arguments"] = {"url": "https://docs.example.org/lambda/1"}
    with server(*arguments, "--read-any-url", TAVILY_API_KEY=tavily.key) as process:
        printed, _ = process.communicate(line(1, "tools/list") + json.dumps(read).encode())
    results = {reply["id"]: reply["result"] for reply in map(json.loads, printed.splitlines())}
    search, reader = results[1]["tools"]
    assert "page" not in search["inputSchema"]["properties"]
    assert reader["name"] == "web_read"
    assert "lambda" in results[2]["structuredContent"]["text"].lower()


def call(process, name, **arguments):
    message = json.loads(line(1)) | {"params": {"name": name, "arguments": arguments}}
    process.stdin.write(f"{json.dumps(message)}\n".encode())
    return json.loads(process.stdout.readline())["result"]


def test_the_model_reads_only_what_it_was_shown(tavily):
    with server(TAVILY_API_KEY=tavily.key) as process:
        found = call(process, "web_search", query="lambda")
        url = found["structuredContent"]["results"][0]["url"]
        refused = call(process, "web_read", url=f"{url}?secret=1")
        page = call(process, "web_read", url=f"{url}#secret")
    assert refused["isError"]
    assert "Search for this page" in refused["content"][0]["text"]
    assert page["structuredContent"]["url"] == url
    assert [json.loads(seen.body)["urls"] for seen in list(tavily.seen)[1:]] == [[url]]


def test_the_provider_is_the_options_and_the_model_names_no_user(platform, brave):
    platform.tenant(providers="brave,exa")
    with (
        Gateway(platform.start("api")) as gateway,
        server("--url", gateway.url, "--provider", "exa", WEBSEARCH_TOKEN="jwt") as process,
    ):
        found = call(process, "web_search", query="lambda", user="bob")
    assert found["structuredContent"]["ignored"] == ["user"]
    assert b"bob" not in gateway.seen[0].body
    assert platform.bill() == {"exa tenant": 1}
