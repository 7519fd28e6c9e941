"""HTTP to one endpoint: never repeated, never redirected, and capped in time and size.

It uses urllib3's bare connections. urllib3's pools would add retries and redirects, which must stay
off, and would reuse a connection that is stale or that still holds part of an earlier reply.
"""

import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPException
from threading import Lock
from typing import Any
from urllib.parse import urlsplit

from urllib3 import HTTPResponse
from urllib3.connection import HTTPConnection
from urllib3.exceptions import HTTPError, ReadTimeoutError

from websearch._base.background import in_background, right_now
from websearch._base.deadline import Deadline
from websearch._base.muting import muted
from websearch._base.pool import Pool
from websearch._contract.attempt import Response
from websearch._contract.errors import ConnectionFailed, InvalidResponse, ResponseTooLarge, Timeout
from websearch._net.dialer import Dialer
from websearch._net.sockets import GuardedSocket

FRAMING_BYTES = 65536  # allowed on the wire beyond the body's cap, for headers and chunk sizes


@dataclass
class Progress:
    """How far a request got, which decides whether it may have been billed."""

    sent: bool = False
    status: int | None = None


class Connection(HTTPConnection):
    """An HTTP connection over a socket that the dialer opened."""

    sock: GuardedSocket
    used_at: float  # when its last use began, by the wall clock
    auto_open = False  # Only the dialer may open a socket.
    _unsent = b""

    def send(self, data: Any) -> None:
        """Hold each part of a request, so that the headers and the body leave in one packet."""
        self._unsent += data

    def flush(self) -> None:
        """Send the request."""
        unsent, self._unsent = self._unsent, b""
        self.sock.sendall(unsent)

    def is_usable(self) -> bool:
        """Whether the next bytes to arrive will be the reply to the next request."""
        return not self.is_closed and self.sock.is_quiet()


class Endpoint:
    """One server, and the idle connections to it. Threads may share it."""

    def __init__(
        self, url: str, dialer: Dialer, max_bytes: int, wall_clock: Callable[[], float] = time.time
    ) -> None:
        parts = urlsplit(url)
        self.root = parts.path.rstrip("/")
        self.origin = f"{parts.scheme}://{parts.netloc}"
        self._host_header = parts.netloc
        self._dialer = dialer
        self._max_bytes = max_bytes
        self._wall_clock = wall_clock
        self._pool = Pool[Connection](wall_clock)
        self._opening_ahead = Lock()

    def open_ahead(self, deadline: Deadline) -> Future[Connection] | None:
        """An idle connection, or one that is being opened in the background.

        Only one is opened ahead at a time, and meanwhile this gives `None`. Otherwise a stream of
        quick refusals would start a connection each.
        """
        if idle := self._idle_connection():
            return right_now(lambda: idle)
        if not self._opening_ahead.acquire(blocking=False):
            return None
        opening = in_background(lambda: self.connection(deadline))
        opening.add_done_callback(lambda _: self._opening_ahead.release())
        return opening

    def _idle_connection(self) -> Connection | None:
        while connection := self._pool.take():
            if connection.is_usable():
                return connection
            connection.close()
        return None

    def connection(self, deadline: Deadline) -> Connection:
        """An idle connection, or else a new one."""
        if idle := self._idle_connection():
            return idle
        connection = Connection(self._dialer.host)
        connection.used_at = self._wall_clock()
        with _as_search_errors():
            connection.sock = self._dialer.dial(deadline)
        return connection

    def put_back(self, connection: Connection) -> None:
        """Keep a connection on which nothing is under way."""
        self._pool.put(connection, connection.used_at)

    def request(
        self,
        method: str,
        target: str,
        headers: Mapping[str, str],
        body: bytes | None,
        deadline: Deadline,
        *,
        connection: Connection | None = None,
        progress: Progress | None = None,
    ) -> Response:
        """Send one request and read its whole reply. Any failure is raised as a `SearchError`."""
        connection = connection or self.connection(deadline)
        progress = progress or Progress()
        connection.used_at = self._wall_clock()
        connection.sock.deadline = deadline
        connection.sock.bytes_left = self._max_bytes + FRAMING_BYTES
        reusable = False
        try:
            deadline.remaining_or_raise()
            with _as_search_errors(), muted(["urllib3.connection"]):
                progress.sent = True
                headers = {"Host": self._host_header, **headers}
                connection.request(
                    method, target, body, headers, preload_content=False, decode_content=False
                )
                connection.flush()
                with connection.getresponse() as reply:
                    progress.status = reply.status
                    response, reusable = self._read(reply)
            return response
        finally:
            # What is left unread on a connection must never become another caller's answer.
            if reusable:
                self.put_back(connection)
            else:
                connection.close()

    def close(self) -> None:
        """Close the idle connections."""
        self._pool.close()

    def _read(self, reply: HTTPResponse) -> tuple[Response, bool]:
        """Read a reply, and say whether its connection may be used again."""
        headers = {name.lower(): value for name, value in reply.headers.itermerged()}
        try:
            with _as_search_errors():
                body = self._decoded(self._body(reply), headers.get("content-encoding", ""))
        except (ConnectionFailed, InvalidResponse, ResponseTooLarge):
            if reply.status < 300:
                raise
            # A failure's status says what to do, even if its body cannot be read.
            return Response(reply.status, headers, b""), False
        is_final = reply.status >= 200  # After a 103, the real reply is still to come.
        return Response(reply.status, headers, body), is_final

    def _body(self, reply: HTTPResponse) -> bytes:
        if (reply.length_remaining or 0) > self._max_bytes:
            raise ResponseTooLarge
        body = reply.read(self._max_bytes + 1)
        if len(body) > self._max_bytes:
            raise ResponseTooLarge
        if reply.length_remaining:  # urllib3 would notice a short body only on a further read.
            raise ConnectionFailed(cause="IncompleteRead")
        return body

    def _decoded(self, body: bytes, encoding: str) -> bytes:
        """Decompress within the cap. urllib3's own decoder would accept a stream that was cut."""
        encoding = encoding.lower()
        if not body or encoding in ("", "identity"):
            return body
        if encoding not in ("gzip", "x-gzip"):
            raise InvalidResponse(cause="ContentEncoding")
        stream = zlib.decompressobj(wbits=16 + zlib.MAX_WBITS)  # Adding 16 selects gzip.
        try:
            body = stream.decompress(body, self._max_bytes + 1)
        except zlib.error:
            raise InvalidResponse(cause="Gzip") from None
        if len(body) > self._max_bytes:
            raise ResponseTooLarge
        if not stream.eof:
            raise ConnectionFailed(cause="Gzip")
        return body


@contextmanager
def _as_search_errors() -> Iterator[None]:
    """Keep only the type of a library's error, because its text can quote a header."""
    try:
        yield
    except (TimeoutError, ReadTimeoutError):
        raise Timeout from None
    except (OSError, HTTPException, HTTPError, ValueError) as error:
        raise ConnectionFailed(cause=type(error).__name__) from None
