"""Sockets that keep to a deadline and to a count of bytes, with TLS or without."""

import os
import socket
import ssl
from functools import cache
from typing import Any

from websearch._base.deadline import Deadline
from websearch._contract.errors import ResponseTooLarge


class GuardedSocket(socket.socket):
    """Applies the time left before every read and write, and counts what it receives.

    A plain socket's timeout starts again with each byte, so a server that sent a byte every second
    would never time out. A cap on the body alone would miss headers, chunk sizes and trailers.
    """

    deadline: Deadline
    bytes_left: int

    def recv_into(self, *args: Any, **kwargs: Any) -> int:
        self.settimeout(self.deadline.remaining_or_raise())
        received = super().recv_into(*args, **kwargs)
        self.bytes_left -= received
        if self.bytes_left < 0:
            raise ResponseTooLarge
        return received

    def sendall(self, *args: Any) -> None:
        self.settimeout(self.deadline.remaining_or_raise())
        super().sendall(*args)

    def is_quiet(self) -> bool:
        """Whether the server has neither hung up nor sent bytes that nobody asked for.

        This reads, because polling cannot tell such bytes from TLS's own session tickets.
        """
        try:
            self.setblocking(False)
            self.recv(1)
        except (BlockingIOError, ssl.SSLWantReadError):
            return True
        except OSError:
            pass
        return False


class _GuardedTlsSocket(GuardedSocket, ssl.SSLSocket):
    pass


def tls_context(bundle: str | None = None) -> ssl.SSLContext:
    """A context that trusts the authorities in a file, or else those that OpenSSL finds.

    OpenSSL reads `SSL_CERT_FILE`, or else the system's store.
    """
    default_bundle = os.environ.get("SSL_CERT_FILE")
    return _shared_context(None if bundle == default_bundle else bundle, default_bundle)


@cache
def _shared_context(bundle: str | None, default_bundle: str | None) -> ssl.SSLContext:
    """Parsing the authorities costs 25 ms, so each set of them is parsed once.

    `default_bundle` is only part of the cache's key, because OpenSSL reads that file by itself.
    """
    context = ssl.create_default_context(cafile=bundle)
    context.sslsocket_class = _GuardedTlsSocket
    return context
