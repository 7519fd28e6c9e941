"""Opens connections to one endpoint, and only to addresses that were checked."""

import socket
import ssl
from collections.abc import Callable
from typing import cast
from urllib.parse import urlsplit

from websearch._base.background import in_background
from websearch._base.deadline import Deadline
from websearch._contract.errors import ConnectionFailed, DestinationDenied, DnsFailed
from websearch._contract.hosts import host_of
from websearch._net.egress import Policy
from websearch._net.sockets import GuardedSocket, tls_context


def resolve(host: str, port: int) -> list[str]:
    """Every address of a host, by the system's resolver."""
    if host.endswith(".localhost"):  # RFC 6761 reserves these, but not every resolver knows it.
        host = "localhost"
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


class Dialer:
    """Resolves a name once and dials what it checked, so that DNS cannot change in between."""

    def __init__(
        self,
        endpoint: str,
        policy: Policy,
        *,
        bundle: str | None = None,
        resolve: Callable[[str, int], list[str]] = resolve,
        connect: Callable[[tuple[str, int], float], socket.socket] = socket.create_connection,
    ) -> None:
        """`bundle` is a file of the authorities to trust, or `None` for the system's."""
        url = urlsplit(endpoint)
        self.host = host_of(endpoint) or ""
        self._tls = tls_context(bundle) if url.scheme == "https" else None
        self._port = url.port or (443 if self._tls else 80)
        self._policy = policy
        self._resolve = resolve
        self._connect = connect

    def dial(self, deadline: Deadline) -> GuardedSocket:
        """Open a connection, with the certificate verified for the endpoint's name."""
        if not self.host or not self._policy.allows_host(self.host, tls=bool(self._tls)):
            raise DestinationDenied(self._about_denied_host())
        with self._reach(deadline) as raw:
            raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if not self._tls:
                return GuardedSocket(fileno=raw.detach())
            raw.settimeout(deadline.remaining_or_raise())  # This bounds the handshake as a whole.
            try:
                return cast(GuardedSocket, self._tls.wrap_socket(raw, server_hostname=self.host))
            except ssl.SSLCertVerificationError as error:
                raise ConnectionFailed(
                    self._about_certificate(error), retryable=False, cause=type(error).__name__
                ) from None

    def _reach(self, deadline: Deadline) -> socket.socket:
        """A socket that leads to the endpoint, with no TLS yet."""
        return self._first_to_answer(self._checked_addresses(deadline), deadline)

    def _checked_addresses(self, deadline: Deadline) -> list[str]:
        # The resolver has no timeout of its own.
        lookup = in_background(lambda: self._resolve(self.host, self._port))
        if failure := lookup.exception(deadline.remaining()):
            raise DnsFailed(cause=type(failure).__name__)
        addresses = lookup.result()
        if not addresses:
            raise DnsFailed
        for address in addresses:
            self._check_address(address)
        return addresses

    def _check_address(self, address: str) -> None:
        if not self._policy.allows_address(address, tls=bool(self._tls)):
            raise DestinationDenied(self._about_denied_address(address))

    def _first_to_answer(self, addresses: list[str], deadline: Deadline) -> socket.socket:
        """Share the time left among the addresses, so that a silent one cannot take it all."""
        *earlier, last = addresses
        for tried, address in enumerate(earlier):
            share = deadline.remaining_or_raise() / (len(addresses) - tried)
            try:
                return self._connect((address, self._port), share)
            except OSError:
                continue
        return self._connect((last, self._port), deadline.remaining_or_raise())

    # Tenants and models read these three messages, so they give away no host and no address.

    def _about_denied_host(self) -> str:
        return DestinationDenied.message

    def _about_denied_address(self, address: str) -> str:
        return (
            "The provider's address is outside the allowed networks. "
            "Ask the operator to check its URL and AllowedNetworks."
        )

    def _about_certificate(self, error: ssl.SSLCertVerificationError) -> str:
        return (
            "The provider's certificate is not trusted. "
            "Ask the operator to check its URL, its certificate and SSL_CERT_FILE."
        )
