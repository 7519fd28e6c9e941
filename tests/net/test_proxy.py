"""The clients behind a proxy on loopback, which alone knows where `provider.test` is."""

import json
import logging
import select
import socket
import subprocess
import sys
import traceback
from base64 import b64encode
from contextlib import suppress

import pytest

from tests.standins import tls
from tests.standins.aws import Aws
from tests.standins.server import Server, drip, hang_up, http, stall
from tests.support import EVENT, KEY, QUERY, ROOT
from websearch import (
    Client,
    ConnectionFailed,
    DestinationDenied,
    HttpClient,
    InternalError,
    LocalClient,
    ProviderError,
    ResponseTooLarge,
    SettingsError,
    Timeout,
)
from websearch._net.client_dialer import proxy_for
from websearch.cli import main
from websearch.testing import FakeClient

PASSWORD = "s3same"
URL = "https://provider.test"


class Proxy(Server):
    """Leads every tunnel to one port on loopback, and records what it carries there."""

    def __init__(self, to_port):
        super().__init__()
        self.to_port, self.carried = to_port, b""

    def answer(self, seen):
        return self.relay

    def relay(self, client):
        with socket.create_connection(("127.0.0.1", self.to_port)) as server, suppress(OSError):
            client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            other = {client: server, server: client}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                self.carried += data
                other[source].sendall(data)
            client.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def proxy(brave, monkeypatch):
    with Proxy(brave.port) as server:
        monkeypatch.setenv("HTTPS_PROXY", f"http://ann:{PASSWORD}@127.0.0.1:{server.port}")
        monkeypatch.setenv(
            "WEBSEARCH_BRAVE_URL", brave.url.replace(f"127.0.0.1:{brave.port}", "provider.test")
        )
        yield server


@pytest.fixture(params=["local", "http"])
def make_client(request, brave):
    if request.param == "local":
        return lambda: LocalClient(KEY)
    brave.always = http(200, FakeClient().search(QUERY).model_dump())
    return lambda: HttpClient(URL, token=KEY)


def test_searches_share_one_tunnel_that_shows_the_proxy_no_secret(proxy, brave, make_client):
    with make_client() as client:
        assert client.search(QUERY).ok
        assert client.search(QUERY).ok
    (seen,) = proxy.seen
    assert (seen.method, seen.target) == ("CONNECT", "provider.test:443")
    assert proxy.carried
    assert KEY.encode() not in proxy.carried + repr(seen).encode()
    assert KEY in repr(brave.seen[0].headers)
    assert "proxy-authorization" not in brave.seen[0].headers


@pytest.mark.parametrize(
    ("url", "credentials"),
    [
        ("{}", None),
        (" HTTP://{}/\n", None),
        ("ann:pw@{}", "ann:pw"),
        ("http://ann@{}", "ann:"),
        ("http://corp%5Cann:p%40ss%C3%A9@{}", "corp\\ann:p@ssé"),
        ("http://ann:1#p@s/s:@{}", "ann:1#p@s/s:"),
    ],
)
def test_the_proxys_url_is_read_as_people_write_it(proxy, monkeypatch, url, credentials):
    monkeypatch.setenv("https_proxy", url.format(f"127.0.0.1:{proxy.port}"))
    LocalClient(KEY).search(QUERY)
    expected = credentials and f"Basic {b64encode(credentials.encode()).decode()}"
    assert proxy.seen[0].headers.get("proxy-authorization") == expected


@pytest.mark.parametrize(
    "url", ["socks5://a:{}@localhost:9", "https://a:{}@localhost:9", "a:{}", "http://a:{}@"]
)
def test_an_unusable_proxy_is_refused_without_being_quoted(proxy, monkeypatch, make_client, url):
    monkeypatch.setenv("HTTPS_PROXY", url.format(PASSWORD))
    with pytest.raises(SettingsError, match="HTTPS_PROXY") as caught:
        make_client()
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("no_proxy", "host", "direct"),
    [
        ("*", "provider.test", True),
        ("a.test, Provider.Test", "api.provider.test", True),
        (".provider.test", "provider.test", True),
        ("*.provider.test", "api.provider.test", True),
        ("provider.test:443", "provider.test", True),
        ("10.0.0.0/8", "10.1.2.3", True),
        ("[fd00::1]:443", "fd00::1", True),
        ("", "localhost", True),
        ("", "::1", True),
        ("provider.test:8443", "provider.test", False),
        ("vider.test,.,", "provider.test", False),
        ("10.0.0.0/8", "11.1.2.3", False),
    ],
)
def test_no_proxy_exempts_the_hosts_that_it_lists(monkeypatch, no_proxy, host, direct):
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:9")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert (proxy_for(host, 443) is None) is direct


def test_a_function_keeps_its_address_rules_and_takes_no_proxy(start, proxy, monkeypatch):
    resolve = socket.getaddrinfo

    def resolve_as_a_vpn(host, *args, **kwargs):
        return resolve("198.18.0.7" if host == "provider.test" else host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_as_a_vpn)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")  # The stand-in for AWS is there.
    error = start(brave_url=URL)(EVENT)["error"]
    assert "AllowedNetworks" in error["message"]
    assert error["retryable"] is False
    assert proxy.connections == 0


def test_a_function_reaches_aws_through_the_proxy(start, aws, brave, proxy, trust, monkeypatch):
    with Aws(trust.context) as distant:
        distant.secrets, proxy.to_port = aws.secrets, distant.port
        monkeypatch.setenv("AWS_ENDPOINT_URL", URL)
        monkeypatch.setenv("AWS_CA_BUNDLE", trust.bundle)
        assert start(brave_url=brave.url)(EVENT)["ok"]
    assert {(seen.method, seen.target) for seen in proxy.seen} == {("CONNECT", "provider.test:443")}
    assert KEY.encode() not in proxy.carried


def test_the_search_command_takes_the_proxy(proxy, monkeypatch):
    monkeypatch.setenv("BRAVE_SEARCH_KEY", KEY)
    assert main(["search", QUERY]) == 0
    assert [seen.method for seen in proxy.seen] == ["CONNECT"]


def test_the_mcp_command_takes_the_proxy(proxy, brave, monkeypatch):
    monkeypatch.setenv("BRAVE_SEARCH_KEY", KEY)
    call = {"name": "web_search", "arguments": {"query": QUERY}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    printed = subprocess.check_output(
        [sys.executable, "-c", "from websearch.cli import main; main(['mcp'])"],
        input=json.dumps(message) + "\n",
        cwd=ROOT / "layers/websearch",
        text=True,
    )
    assert not json.loads(printed)["result"].get("isError")
    assert (len(proxy.seen), len(brave.seen)) == (1, 1)


def test_plain_http_and_denied_hosts_never_reach_the_proxy(proxy):
    for settings in ({"brave_url": "http://provider.test"}, {"denied_domains": ["provider.test"]}):
        with pytest.raises(DestinationDenied):
            LocalClient(KEY, allowed_networks=[], **settings).search(QUERY)
    assert proxy.connections == 0


@pytest.mark.parametrize(
    ("reply", "words", "retryable"),
    [
        (f"HTTP/1.1 407 Not {PASSWORD}\r\n\r\n".encode(), "password", False),
        (http(403), "refused a tunnel", False),
        (http(502), "could not reach", True),
        (hang_up(PASSWORD.encode()), "Check HTTPS_PROXY", True),
        (b"HTTP/1.1 200 OK\r\n" + b"X: %b\r\n" % (b"x" * 40_000) * 2, "Check HTTPS_PROXY", True),
    ],
    ids=["407", "403", "502", "not http", "huge headers"],
)
def test_a_proxys_failure_is_named_and_never_shows_the_password(
    proxy, make_client, caplog, reply, words, retryable
):
    caplog.set_level(logging.DEBUG)
    proxy.always = reply
    with pytest.raises(ConnectionFailed, match=words) as caught:
        make_client().search(QUERY)
    assert caught.value.retryable is retryable
    assert PASSWORD not in "".join([caplog.text, *traceback.format_exception(caught.value)])


@pytest.mark.parametrize("behaviour", [stall, drip(b"HTTP/1.1 200 OK\r\nX: ", seconds=3)])
def test_a_slow_proxy_gets_only_the_deadline(proxy, make_client, monkeypatch, behaviour):
    monkeypatch.setattr("websearch._clients.base.COLD_START_SECONDS", 0)
    proxy.always = behaviour
    with pytest.raises(Timeout):
        make_client().search(QUERY, timeout=0.3)


def test_the_cap_holds_inside_the_tunnel(proxy, brave, make_client):
    brave.always = http(200, b"", {f"X-{n}": "x" * 60_000 for n in range(30)})
    with pytest.raises(ResponseTooLarge):
        make_client().search(QUERY)


def test_an_untrusted_certificate_names_the_setting_that_cures_it(
    proxy, make_client, tmp_path, monkeypatch
):
    bundle = tmp_path / "stranger.pem"
    with Server(tls.authority(bundle, "provider.test")) as stranger:
        stranger.always = http(503)
        proxy.to_port = stranger.port
        with pytest.raises(ConnectionFailed, match=r"not trusted.*set SSL_CERT_FILE") as caught:
            make_client().search(QUERY)
        assert not caught.value.retryable
        assert not stranger.seen
        monkeypatch.setenv("SSL_CERT_FILE", str(bundle))
        with pytest.raises((InternalError, ProviderError)):
            make_client().search(QUERY)
        assert len(stranger.seen) == 1


def test_a_certificate_for_another_host_is_refused_inside_the_tunnel(proxy, brave):
    with pytest.raises(ConnectionFailed, match="another host"):
        HttpClient("https://other.test", token=KEY).search(QUERY)
    assert not brave.seen


def test_an_untrusted_certificate_is_final_for_lambda_and_for_a_tenant(
    start, tmp_path, monkeypatch
):
    with Server(tls.authority(tmp_path / "stranger.pem", "127.0.0.1")) as stranger:
        error = start(brave_url=stranger.url)(EVENT)["error"]
        assert "certificate is not trusted. Ask the operator" in error["message"]
        assert error["retryable"] is False
        monkeypatch.setenv("AWS_ENDPOINT_URL", stranger.url)
        with pytest.raises(ConnectionFailed, match="AWS_CA_BUNDLE") as caught:
            Client("search").search(QUERY, tenant="acme")
        assert not caught.value.retryable


def test_an_untrusted_certificate_from_aws_names_its_own_setting(
    start, tmp_path, monkeypatch, capsys
):
    with Server(tls.authority(tmp_path / "stranger.pem", "127.0.0.1")) as stranger:
        monkeypatch.setenv("AWS_ENDPOINT_URL", stranger.url)
        error = start()(EVENT)["error"]
        assert "Ask the operator to check AWS_CA_BUNDLE" in error["message"]
        assert error["retryable"] is False
        monkeypatch.setattr("botocore.endpoint.time.sleep", lambda _: None)
        assert main(["tenant", "list"]) == 1
        assert "set AWS_CA_BUNDLE" in capsys.readouterr().err
