"""Names and addresses. The resolver and dialer are fakes, so only loopback is ever dialled."""

import socket
import threading
import time
from ipaddress import ip_network

import pytest

from tests.standins import tls
from tests.standins.server import Server
from websearch import ConnectionFailed, DestinationDenied, DnsFailed
from websearch._base.deadline import Deadline
from websearch._net.client_dialer import ClientDialer
from websearch._net.dialer import Dialer
from websearch._net.egress import Policy

PUBLIC, OTHER_PUBLIC = "8.8.8.8", "2606:4700::1111"


class Network:
    """Resolves to the given answers in turn, and connects whatever is dialled to one port."""

    def __init__(self, *answers, port=None, silent=()):
        self.answers, self.port, self.silent = list(answers), port, silent
        self.dialled = []

    def resolve(self, host, port):
        answer = self.answers.pop(0)
        return answer() if callable(answer) else answer

    def connect(self, address, seconds):
        self.dialled.append((*address, round(seconds)))
        if address[0] in self.silent:
            raise TimeoutError
        return socket.create_connection(("127.0.0.1", self.port), seconds)

    def dial(self, url="https://provider.test", allowed=(), denied=(), seconds=6, kind=Dialer):
        dialer = kind(url, Policy(allowed, denied), resolve=self.resolve, connect=self.connect)
        dialer.dial(Deadline(time.monotonic() + seconds)).close()


@pytest.fixture
def port(trust):
    with Server(trust.context) as server:
        yield server.port


def test_the_checked_address_is_dialled_and_the_name_verified(port):
    network = Network([PUBLIC], ["10.0.0.1"], port=port)
    network.dial()
    assert network.dialled == [(PUBLIC, 443, 6)]
    assert len(network.answers) == 1


def test_a_certificate_for_another_name_is_refused(port):
    with pytest.raises(ConnectionFailed, match="certificate"):
        Network([PUBLIC], port=port).dial("https://other.test")


def test_a_certificate_from_an_unknown_authority_is_refused(tmp_path):
    with (
        Server(tls.authority(tmp_path / "stranger.pem", "provider.test")) as server,
        pytest.raises(ConnectionFailed, match="certificate"),
    ):
        Network([PUBLIC], port=server.port).dial()


@pytest.mark.parametrize(
    ("addresses", "options"),
    [
        ([PUBLIC, "10.0.0.1"], {}),
        (["10.0.0.1", PUBLIC], {}),
        ([PUBLIC], {"url": "http://provider.test", "allowed": [ip_network("10.0.0.0/8")]}),
        (None, {"url": "http://provider.test"}),
        (None, {"url": "ftp://provider.test", "allowed": [ip_network("10.0.0.0/8")]}),
        (None, {"url": "https://API.provider.test.", "denied": {"provider.test"}}),
    ],
)
def test_a_denied_destination_is_never_dialled(addresses, options):
    network = Network(addresses)
    with pytest.raises(DestinationDenied):
        network.dial(**options)
    assert network.dialled == []


def test_a_vpns_address_is_explained_and_the_named_setting_cures_it(port):
    network = Network(["198.19.0.7"], ["198.19.0.7"], port=port)
    with pytest.raises(DestinationDenied, match=r"VPN.*WEBSEARCH_ALLOWED_NETWORKS=") as caught:
        network.dial(kind=ClientDialer)
    assert not caught.value.retryable
    assert network.dialled == []
    cure = caught.value.message.partition("=")[2].removesuffix(".")
    network.dial(kind=ClientDialer, allowed=[ip_network(cure)])
    assert len(network.dialled) == 1


@pytest.mark.parametrize("options", [{}, {"url": "http://provider.test"}, {"denied": {"test"}}])
def test_a_user_is_told_the_setting_and_not_to_ask_an_operator(options):
    with pytest.raises(DestinationDenied, match="WEBSEARCH_ALLOWED_NETWORKS") as caught:
        Network(["10.0.0.1"]).dial(kind=ClientDialer, **options)
    assert "operator" not in caught.value.message


def test_a_tenant_is_sent_to_the_operator_and_learns_no_address():
    with pytest.raises(DestinationDenied, match=r"operator.*AllowedNetworks") as caught:
        Network(["198.18.0.7"]).dial()
    assert "198" not in caught.value.message


def test_silent_addresses_share_the_time(port):
    network = Network(
        [OTHER_PUBLIC, "8.8.4.4", PUBLIC], port=port, silent=(OTHER_PUBLIC, "8.8.4.4")
    )
    network.dial()
    assert [seconds for *_, seconds in network.dialled] == [2, 3, 6]


def no_such_name():
    raise socket.gaierror


@pytest.mark.parametrize("answer", [no_such_name, []])
def test_a_name_that_does_not_resolve(answer):
    with pytest.raises(DnsFailed):
        Network(answer).dial()


def test_a_stalled_resolver_is_left_behind():
    released = threading.Event()
    with pytest.raises(TimeoutError):
        Network(lambda: released.wait(10)).dial(seconds=0.1)
    released.set()


def test_a_stalled_handshake_gets_only_the_time_left():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        network = Network([PUBLIC], port=silent.getsockname()[1])
        network.connect = lambda *_: socket.create_connection(silent.getsockname(), 5)
        started = time.monotonic()
        with pytest.raises(TimeoutError):
            network.dial(seconds=0.1)
        assert time.monotonic() - started < 2


def test_the_authorities_are_loaded_once_and_not_for_each_connection(port, monkeypatch):
    network = Network([PUBLIC], [PUBLIC], port=port)
    dialer = Dialer(
        "https://provider.test", Policy(), resolve=network.resolve, connect=network.connect
    )
    monkeypatch.delenv("SSL_CERT_FILE")
    for _ in range(2):
        with dialer.dial(Deadline(time.monotonic() + 5)) as connection:
            assert connection.getpeercert()
