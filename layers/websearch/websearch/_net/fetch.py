"""The one request to the provider, over a connection that is opened ahead of need."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from typing import Protocol, Self
from urllib.parse import quote, urlencode

from pydantic import SecretStr

from websearch._base.background import right_now
from websearch._base.deadline import Deadline
from websearch._contract.errors import Timeout
from websearch._net.endpoint import Connection, Endpoint, Progress
from websearch.providers import Outbound, Response

_HEADERS = {"Accept": "application/json", "Accept-Encoding": "gzip", "User-Agent": "websearch"}


class Signer(Protocol):
    """Signs the requests of a provider that takes AWS credentials in place of a key."""

    @property
    def secrets(self) -> Sequence[str]:
        """The parts of the credentials, none of which may be passed on."""

    def sign(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None
    ) -> dict[str, str]:
        """A request's headers, with its signature added."""


class Fetch:
    """One search's use of the provider's endpoint, as a context manager.

    Making it starts to open a connection, while the search is still getting its key and its turn.
    That tells the provider nothing about the tenant. A connection that goes unused is kept for the
    next search.
    """

    def __init__(
        self, endpoint: Endpoint, connect_by: Deadline, send_by: Deadline, progress: Progress
    ) -> None:
        self._endpoint = endpoint
        self._connect_by = connect_by
        self._send_by = send_by
        self._progress = progress
        self._connecting = endpoint.open_ahead(connect_by)
        self._used = False

    def wait_until_connected(self) -> Connection:
        """Return the open connection, or raise the reason why there is none in time."""
        if not self._connecting:
            self._connecting = right_now(lambda: self._endpoint.connection(self._connect_by))
        try:
            return self._connecting.result(self._connect_by.remaining())
        except TimeoutError:
            raise Timeout from None

    def send(
        self, outbound: Outbound, deadline: Deadline, signer: Signer | None = None
    ) -> Response:
        """Send the request, and read the reply by the deadline."""
        connection = self.wait_until_connected()
        if not connection.is_usable():  # The server hung up while the search awaited its turn.
            connection.close()
            self._connecting, self._connect_by = None, self._send_by
            connection = self.wait_until_connected()
        method = "GET" if outbound.body is None else "POST"
        target = self._endpoint.root + quote(outbound.path)
        if outbound.params:
            target += "?" + urlencode(outbound.params, quote_via=quote)
        headers = _HEADERS | {name: _revealed(value) for name, value in outbound.headers.items()}
        if signer:
            headers = signer.sign(method, self._endpoint.origin + target, headers, outbound.body)
        self._used = True
        return self._endpoint.request(
            method,
            target,
            headers,
            outbound.body,
            deadline,
            connection=connection,
            progress=self._progress,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._connecting and not self._used:
            self._connecting.add_done_callback(self._put_back)

    def _put_back(self, connecting: Future[Connection]) -> None:
        if not connecting.exception():
            self._endpoint.put_back(connecting.result())


def _revealed(value: str | SecretStr) -> str:
    return value.get_secret_value() if isinstance(value, SecretStr) else value
