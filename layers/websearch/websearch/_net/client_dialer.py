"""The dialer for a user's own machine, where there may be a proxy and there is no operator.

A proxy is only ever asked for a tunnel, inside which TLS runs from end to end. So it learns the
server's name and port, and nothing else. No message quotes its URL, which can hold a password.

A function uses this only for AWS. A proxy to a provider would take it past its address rules.
"""

import re
import socket
import ssl
from base64 import b64encode
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.parse import unquote_to_bytes
from urllib.request import getproxies_environment

from urllib3.connection import HTTPConnection

from websearch._base.deadline import Deadline
from websearch._contract.errors import ConnectionFailed, SettingsError, Timeout
from websearch._contract.hosts import host_of, within
from websearch._net.dialer import Dialer
from websearch._net.egress import ANYWHERE, Policy
from websearch._net.sockets import GuardedSocket

MAX_REPLY_BYTES = 65536  # The reply to CONNECT is only a status and headers.

# Credentials run to the last @, since people seldom escape a password's @, / or #.
_URL = re.compile(r"(?:(?P<scheme>\w+)://)?(?:(?P<credentials>.*)@)?(?P<address>[^/@]*)/?")
_REFUSAL = re.compile(r"Tunnel connection failed: (\d{3})")  # http.client gives it only as text.
_THIS_MACHINE = ("localhost", "127.0.0.0/8", "::1")  # To a proxy, these would mean its own machine.

_VPN_RANGE = ip_network("198.18.0.0/15")  # Some VPNs answer every lookup with one of these.
# OpenSSL's codes for the faults of a certificate that trusting its authority would not cure.
_OUT_OF_DATE = (9, 10)
_FOR_ANOTHER_HOST = (62, 64)


class ClientDialer(Dialer):
    """Obeys the proxy variables, and words each refusal for someone who can change the settings."""

    def __init__(self, endpoint: str, policy: Policy, **options: Any) -> None:
        super().__init__(endpoint, policy, **options)
        # Plain HTTP never takes a proxy, which could read the key.
        self._proxy = proxy_for(self.host, self._port) if self._tls else None

    def _reach(self, deadline: Deadline) -> socket.socket:
        if not self._proxy:
            return super()._reach(deadline)
        # Only the proxy knows where a name leads. The certificate proves who answers there.
        if _is_address(self.host):
            self._check_address(self.host)
        return self._proxy.tunnel(self.host, self._port, deadline)

    def _about_denied_host(self) -> str:
        return (
            f"The host {self.host} is not allowed. It must not be in WEBSEARCH_DENIED_DOMAINS, and "
            "its URL must start with https unless its address is in WEBSEARCH_ALLOWED_NETWORKS."
        )

    def _about_denied_address(self, address: str) -> str:
        if ip_address(address) in _VPN_RANGE:
            return (
                f"{self.host} resolves to {address}, a stand-in address that some VPNs give out. "
                f"To search through the VPN, set WEBSEARCH_ALLOWED_NETWORKS={_VPN_RANGE}."
            )
        reason = "is not a public address" if self._tls else "would be reached without TLS"
        return (
            f"{self.host} is at {address}, which {reason}. "
            "If you trust it, add it to WEBSEARCH_ALLOWED_NETWORKS."
        )

    def _about_certificate(self, error: ssl.SSLCertVerificationError) -> str:
        if error.verify_code in _FOR_ANOTHER_HOST:
            return f"The certificate that {self.host} sent is for another host. Check the URL."
        if error.verify_code in _OUT_OF_DATE:
            return (
                f"The certificate of {self.host} has expired or is not valid yet. "
                "Check this machine's clock, or have the certificate renewed."
            )
        return (
            f"The certificate of {self.host} is not trusted ({error.verify_message}). If your "
            "proxy or your own authority signed it, set SSL_CERT_FILE to a file of authorities "
            "that includes that one."
        )


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


class Proxy:
    """An HTTP proxy, at a URL as people write it in `HTTPS_PROXY`."""

    def __init__(self, url: str) -> None:
        parts = _URL.fullmatch(url)
        if not parts or not host_of(root := f"http://{parts['address']}"):
            raise SettingsError("HTTPS_PROXY must have the form http://user:password@host:port.")
        if (parts["scheme"] or "http").lower() != "http":
            raise SettingsError(
                "HTTPS_PROXY must start with http://, as SOCKS and TLS to the proxy are not "
                "supported. To go without the proxy, list the host in NO_PROXY."
            )
        self._dialer = Dialer(root, ANYWHERE)
        self._headers = {}
        if parts["credentials"]:
            user, _, password = parts["credentials"].partition(":")
            encoded = b64encode(unquote_to_bytes(f"{user}:{password}")).decode()
            self._headers["Proxy-Authorization"] = f"Basic {encoded}"

    def tunnel(self, host: str, port: int, deadline: Deadline) -> GuardedSocket:
        """A socket that leads to the host. The proxy resolves the name."""
        connection = _ToProxy(self._dialer, deadline)
        connection.set_tunnel(host, port, dict(self._headers))
        try:
            connection.connect()
        except Exception as error:
            connection.close()
            if isinstance(error, TimeoutError | Timeout):
                raise
            raise _no_tunnel(error, host) from None
        return connection.sock


class _ToProxy(HTTPConnection):
    """urllib3 asks for the tunnel, over a socket that keeps to the deadline and to a cap."""

    sock: GuardedSocket

    def __init__(self, dialer: Dialer, deadline: Deadline) -> None:
        super().__init__(dialer.host)
        self._dialer = dialer
        self._deadline = deadline

    def _new_conn(self) -> GuardedSocket:
        sock = self._dialer.dial(self._deadline)
        sock.deadline, sock.bytes_left = self._deadline, MAX_REPLY_BYTES
        return sock


def proxy_for(host: str, port: int) -> Proxy | None:
    """The proxy in `HTTPS_PROXY`, unless the host is this machine or is listed in `NO_PROXY`."""
    variables = getproxies_environment()
    url = variables.get("https", "").strip()
    exempt = [*_THIS_MACHINE, *variables.get("no", "").lower().replace(",", " ").split()]
    if not url or any(_covers(entry, host, port) for entry in exempt):
        return None
    return Proxy(url)


def _covers(entry: str, host: str, port: int) -> bool:
    """Match an entry of `NO_PROXY`. urllib's own rule knows neither CIDRs nor `*.example.com`."""
    name = entry.removesuffix(f":{port}")
    try:
        return ip_address(host) in ip_network(name.strip("[]"), strict=False)
    except ValueError:
        return name == "*" or within(host, [name.lstrip("*").strip(".")])


def _no_tunnel(error: Exception, host: str) -> ConnectionFailed:
    """Keep only the status of a refusal, because the proxy's own words can echo the password."""
    refusal = _REFUSAL.match(str(error))
    if not refusal:
        return ConnectionFailed(
            "The connection to the proxy failed. Check HTTPS_PROXY, or try again.",
            cause=f"proxy: {type(error).__name__}",
        )
    status = int(refusal[1])
    retryable = status >= 500 or status in (408, 429)
    if status == 407:
        message = "The proxy needs a valid user name and password. Give them in HTTPS_PROXY."
    elif retryable:
        message = f"The proxy could not reach {host} (status {status}). Try again."
    else:
        message = (
            f"The proxy in HTTPS_PROXY refused a tunnel to {host} (status {status}). "
            "Have the host allowed there, or list it in NO_PROXY."
        )
    return ConnectionFailed(message, retryable=retryable, cause=f"proxy: {status}")
