"""A loopback HTTP server that records what it is sent, and misbehaves on demand."""

import json
import socket
import ssl
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Seen:
    method: str
    target: str
    headers: dict
    body: bytes
    at: float = field(default_factory=time.monotonic)

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def params(self):
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))


def http(status=200, body=b"", headers=None):
    """A whole response, as bytes. A body that is not bytes is sent as JSON."""
    if not isinstance(body, bytes):
        body = json.dumps(body).encode()
    fields = {"Content-Type": "application/json", "Content-Length": len(body)} | (headers or {})
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items() if value is not None)
    return f"HTTP/1.1 {status} Status\r\n{head}\r\n".encode() + body


def hang_up(data=b""):
    """A behaviour: send these bytes, then close."""

    def behave(connection):
        connection.sendall(data)
        connection.shutdown(socket.SHUT_RDWR)

    return behave


def drip(start, drop=b"x", seconds=10):
    """A behaviour: send `start`, then a drop every 20 ms."""

    def behave(connection):
        connection.sendall(start)
        for _ in range(int(seconds * 50)):
            time.sleep(0.02)
            connection.sendall(drop)
        connection.shutdown(socket.SHUT_RDWR)

    return behave


def stall(connection):
    """A behaviour: say nothing until the client leaves."""
    connection.recv(1)


class Server:
    """Answers from `script` first, then with `always`, and otherwise with `answer`.

    A reply is bytes to send, a function of the connection, or None to leave it to the next.
    """

    def __init__(self, tls=None, remember=None):
        self.seen = deque(maxlen=remember)
        self.script = deque()
        self.always = None
        self.connections = 0
        self.connect_seconds = 0  # how long each new connection takes to open
        self._tls = tls
        self._open = set()
        self._forgotten = set()
        self._http = _Listener(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.port = self._http.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self._http.start()

    def answer(self, seen):
        return http(404)

    def drop_connections(self):
        for connection in list(self._open):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def forget_connections(self):
        """Answer nothing more on the open connections, as when a NAT gateway has dropped them."""
        self._forgotten |= self._open

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._http.stop()
        self.drop_connections()


class _Listener(ThreadingHTTPServer):
    """It sleeps until a connection comes. `serve_forever` would poll, and be slow to stop."""

    request_queue_size = 128
    is_stopped = False

    def start(self):
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def stop(self):
        if not self.is_stopped:
            self.is_stopped = True
            with socket.socket() as knock:
                knock.connect(self.server_address)
                self._thread.join()
            self.server_close()

    def _accept(self):
        while not self.is_stopped:
            self.handle_request()

    def verify_request(self, connection, address):
        return not self.is_stopped

    def finish_request(self, connection, address):
        owner = self.owner
        owner.connections += 1
        time.sleep(owner.connect_seconds)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(ConnectionError, ssl.SSLError):  # clients leave without a word
            if owner._tls:
                connection = owner._tls.wrap_socket(connection, server_side=True)
            owner._open.add(connection)
            try:
                super().finish_request(connection, address)
            finally:
                owner._open.discard(connection)
                connection.close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        owner = self.server.owner
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        if self.connection in owner._forgotten:
            return stall(self.connection)
        seen = Seen(self.command, self.path, headers, body)
        owner.seen.append(seen)
        reply = (owner.script and owner.script.popleft()) or owner.always or owner.answer(seen)
        if callable(reply):
            return reply(self.connection)
        return self.connection.sendall(reply)

    do_POST = do_PUT = do_DELETE = do_OPTIONS = do_CONNECT = do_GET
