"""The fetcher against real sockets, with TLS and without."""

import gzip
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_network

import pytest
from pydantic import SecretStr

from tests.standins.server import Server, drip, hang_up, http, stall
from tests.support import Clock
from websearch import ConnectionFailed, InvalidResponse, ResponseTooLarge, Timeout
from websearch._base.deadline import Deadline
from websearch._net.dialer import Dialer
from websearch._net.egress import Policy
from websearch._net.endpoint import Endpoint, Progress
from websearch._net.fetch import Fetch
from websearch.providers import Outbound

CAP = 1 << 20
GZIP = {"Content-Encoding": "gzip"}
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
GET = Outbound("/find", {}, {})


@pytest.fixture(params=["https", "http"])
def server(request, trust):
    with Server(trust.context if request.param == "https" else None) as server:
        server.always = http(200, b"own answer")
        yield server


@pytest.fixture
def fetch(server):
    dialer = Dialer(server.url, Policy([ip_network("127.0.0.1")]))
    endpoint = Endpoint(f"{server.url}/root/", dialer, CAP, clock := Clock())

    def fetch(*script, outbound=GET, seconds=5):
        server.script.extend(script)
        fetch.progress, deadline = Progress(), Deadline.after(seconds)
        with Fetch(endpoint, deadline, deadline, fetch.progress) as one:
            return one.send(outbound, deadline)

    fetch.clock, fetch.endpoint = clock, endpoint
    return fetch


def test_text_stays_text_in_the_request(fetch, server):
    fetch(outbound=Outbound("/find", {"q": "a&b=c #+é\r\n"}, {"X-Key": SecretStr("sesame")}))
    (seen,) = server.seen
    assert seen.method == "GET"
    assert seen.path == "/root/find"
    assert seen.params == {"q": "a&b=c #+é\r\n"}
    assert seen.headers["x-key"] == "sesame"
    assert seen.headers["accept-encoding"] == "gzip"
    assert seen.headers["host"] == f"127.0.0.1:{server.port}"


def test_a_body_makes_a_post(fetch, server):
    fetch(outbound=Outbound("/find", {}, {}, b"{}"))
    assert server.seen[0].method == "POST"
    assert server.seen[0].body == b"{}"


@pytest.mark.parametrize(
    "reply",
    [
        http(200, gzip.compress(b"body"), {"Content-Encoding": "GZIP"}),
        http(429, gzip.compress(b"body"), GZIP),
        http(200, b"body", {"Content-Encoding": "identity"}),
        CHUNKED + b"2\r\nbo\r\n2\r\ndy\r\n0\r\n\r\n",
        hang_up(b"HTTP/1.0 200 OK\r\n\r\nbody"),
        b"HTTP/1.1 100 Continue\r\n\r\n" + http(200, b"body"),
    ],
    ids=["gzip", "gzipped error", "identity", "chunked", "until close", "after 100"],
)
def test_every_framing_is_read_and_the_next_call_works(fetch, reply):
    assert fetch(reply).body == b"body"
    assert fetch().body == b"own answer"


@pytest.mark.parametrize("status", [301, 307, 429, 503])
def test_nothing_is_followed_or_repeated(fetch, server, status):
    headers = {"Location": f"{server.url}/elsewhere", "Retry-After": "0"}
    assert fetch(http(status, headers=headers)).status == status
    assert len(server.seen) == 1


@pytest.mark.parametrize(
    "behaviour",
    [
        stall,
        drip(b"HTTP/1.1 200 OK\r\nX-Slow: "),
        drip(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n"),
        drip(b"HTTP/1.1 200 OK\r\n\r\n{}", b" "),
        drip(CHUNKED + b"2\r\n{}\r\n0\r\n", b"X: y\r\n"),
        drip(b"", b"HTTP/1.1 100 Continue\r\n\r\n"),
    ],
    ids=["silence", "headers", "body", "unframed body", "trailers", "endless 100s"],
)
def test_a_slow_server_times_out_at_the_deadline(fetch, behaviour):
    fetch()
    started = time.monotonic()
    with pytest.raises(Timeout):
        fetch(behaviour, seconds=0.2)
    assert 0.2 <= time.monotonic() - started < 0.3
    assert fetch.progress.sent
    assert fetch().body == b"own answer"


def test_the_deadline_holds_off_the_main_thread(fetch):
    with ThreadPoolExecutor() as pool, pytest.raises(Timeout):
        pool.submit(fetch, drip(b"HTTP/1.1 200 OK\r\nX: "), seconds=0.1).result(5)


def test_nothing_is_sent_after_the_deadline(fetch, server):
    fetch()
    with pytest.raises(Timeout):
        fetch(seconds=0)
    assert fetch.progress.sent is False
    assert len(server.seen) == 1


def test_a_body_of_exactly_the_cap_passes(fetch):
    assert len(fetch(http(200, b"x" * CAP)).body) == CAP
    assert len(fetch(http(200, gzip.compress(b"x" * CAP), GZIP)).body) == CAP


FAILURES = {
    "declared": (http(200, b"", {"Content-Length": CAP + 1}), ResponseTooLarge),
    "undeclared": (hang_up(b"HTTP/1.1 200 OK\r\n\r\n" + b"x" * (CAP + 1)), ResponseTooLarge),
    "decoded": (http(200, gzip.compress(b"x" * (CAP + 1)), GZIP), ResponseTooLarge),
    "tiny chunks": (CHUNKED + (b"1;" + b"e" * 99 + b"\r\nx\r\n") * 20_000, ResponseTooLarge),
    "huge headers": (http(200, b"", {f"X-{n}": "x" * 60_000 for n in range(30)}), ResponseTooLarge),
    "chunk of -1": (CHUNKED + b"-1\r\n" + b"x" * 2 * CAP, (ResponseTooLarge, ConnectionFailed)),
    "short body": (hang_up(http(200, b"{}", {"Content-Length": 9})), ConnectionFailed),
    "cut chunks": (hang_up(CHUNKED + b"2\r\n{}\r\n"), ConnectionFailed),
    "cut gzip": (http(200, gzip.compress(b"{}")[:-4], GZIP), ConnectionFailed),
    "hang-up": (hang_up(), ConnectionFailed),
    "not http": (b"SSH-2.0\r\n", ConnectionFailed),
    "not gzip": (http(200, b"{}", GZIP), InvalidResponse),
    "brotli": (http(200, gzip.compress(b"{}"), {"Content-Encoding": "br"}), InvalidResponse),
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_bad_reply_fails_once_and_does_not_spoil_the_next_call(fetch, server, name):
    reply, error = FAILURES[name]
    fetch()
    with pytest.raises(error):
        fetch(reply)
    assert len(server.seen) == 2
    assert fetch().body == b"own answer"


def test_a_gzip_bomb_costs_little_memory(fetch):
    bomb = http(200, gzip.compress(bytes(64 << 20), 1), GZIP)
    tracemalloc.start()
    try:
        with pytest.raises(ResponseTooLarge):
            fetch(bomb)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_after_a_103_the_next_caller_does_not_get_the_previous_answer(fetch):
    def hints_then_answer(connection):
        connection.sendall(b"HTTP/1.1 103 Early Hints\r\n\r\n")
        time.sleep(0.2)
        connection.sendall(http(200, b"previous answer"))

    assert fetch(hints_then_answer).status == 103
    assert fetch().body == b"own answer"


@pytest.mark.parametrize("copies", [1, 500])
def test_bytes_after_a_response_are_never_the_next_answer(fetch, copies):
    head = len(http(200, b"x" * 8000)) - 8000
    first = http(200, b"x" * (8192 - head))  # fills the read buffer, so the rest waits inside TLS
    fetch(first + http(200, b"smuggled") * copies)
    assert fetch().body == b"own answer"


def test_an_empty_body_needs_no_decoding(fetch):
    assert fetch(http(503, b"", GZIP)).status == 503


def test_a_server_that_does_not_read_cannot_hold_the_sender(fetch, server, monkeypatch):
    monkeypatch.setattr("tests.standins.server._Handler.do_POST", lambda _: time.sleep(1))
    with pytest.raises(Timeout):
        fetch(outbound=Outbound("/find", {}, {}, bytes(32 << 20)), seconds=0.2)


def test_the_wire_may_carry_the_cap_and_its_framing_and_no_more(fetch):
    def reply(size):
        headers = {"A": "a" * 40_000, "B": ""}
        headers["B"] = "b" * (size - len(http(200, bytes(CAP), headers)))
        return http(200, bytes(CAP), headers)

    assert fetch(reply(CAP + 65536)).status == 200
    with pytest.raises(ResponseTooLarge):
        fetch(reply(CAP + 65537))


def test_a_connection_is_reused_until_it_has_idled_too_long(fetch, server):
    for idle, connections in ((0, 1), (44, 1), (44, 1), (45, 2)):
        fetch.clock.now += idle
        fetch()
        assert server.connections == connections


def test_a_connection_that_the_server_closed_is_replaced(fetch, server):
    fetch()
    server.drop_connections()
    time.sleep(0.05)
    assert fetch().body == b"own answer"
    assert len(server.seen) == 2


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("headers", [{}, {"Content-Length": 9**9}, GZIP])
def test_a_failure_keeps_its_status_when_its_body_is_too_large(fetch, status, headers):
    body = bytes(2 * CAP)
    reply = http(status, gzip.compress(body) if headers == GZIP else body, headers)
    assert fetch(reply).status == status
    assert fetch().body == b"own answer"


def test_a_connection_that_was_opened_ahead_sends_nothing_and_serves_the_next_search(fetch, server):
    with Fetch(fetch.endpoint, *[Deadline.after(5)] * 2, Progress()) as unused:
        unused.wait_until_connected()
    time.sleep(0.05)  # TLS's session tickets arrive now, and must not look like a hang-up.
    assert not server.seen
    assert fetch().body == b"own answer"
    assert server.connections == 1


def test_a_connection_that_closes_while_the_search_awaits_its_turn_is_replaced(fetch, server):
    fetch()
    with Fetch(fetch.endpoint, *[Deadline.after(5)] * 2, Progress()) as waiting:
        server.drop_connections()
        time.sleep(0.05)
        assert waiting.send(GET, Deadline.after(5)).body == b"own answer"


def test_a_freeze_in_the_middle_of_a_request_counts_as_idle_time(fetch, server):
    def frozen(connection):
        fetch.clock.now += 62
        connection.sendall(http(200))

    fetch(frozen)
    fetch()
    assert server.connections == 2
