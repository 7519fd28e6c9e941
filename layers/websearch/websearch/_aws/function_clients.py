"""The AWS clients of a function, made ready in INIT so that the first call is quick.

botocore builds and signs each request, but its `before-send` hook hands the request to our own
connections. Those know how long they have been idle, keep to a deadline, and share one parsed copy
of the trusted authorities. botocore's own would parse them again for every connection.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import boto3
import botocore.loaders
import botocore.session
from botocore.awsrequest import AWSResponse
from botocore.exceptions import BotoCoreError
from botocore.httpsession import get_cert_path
from botocore.utils import get_environ_proxies

from websearch._aws import calls
from websearch._contract.response import Response
from websearch._deadline import Deadline
from websearch._net.dialer import Dialer
from websearch._net.egress import ANYWHERE
from websearch._net.endpoint import Endpoint

CALL_SECONDS = 2
MAX_REPLY_BYTES = 1 << 20  # A table item is at most 400 KB, and a secret 64 KB.


class FunctionClients:
    """Makes clients that share one session, and owns their connections."""

    def __init__(self, *, with_credentials: bool = True) -> None:
        """Without credentials, the clients are good only for loading code before a snapshot."""
        core = botocore.session.get_session()
        core.register_component("data_loader", _model_loader())
        if not with_credentials:
            core.set_credentials("none", "none")
        self._session = boto3.Session(botocore_session=core)
        self._endpoints: dict[str, Endpoint] = {}

    def client(self, service: str, rehearsals: dict[str, dict[str, Any]]) -> Any:
        """Make a client that tries each call once.

        `rehearsals` gives sample arguments for each method that will be used. Each is called now,
        with nothing sent, so that botocore loads the operation's model and code in INIT.
        """
        client = calls.client(service, self._session, attempts=1, seconds=CALL_SECONDS)
        events = client.meta.events
        events.register("before-send", _empty_reply)
        for method, arguments in rehearsals.items():
            with suppress(BotoCoreError):  # A real call will report whatever is wrong.
                getattr(client, method)(**arguments)
        events.unregister("before-send", _empty_reply)
        if not get_environ_proxies(client.meta.endpoint_url):  # Our connections use no proxy.
            self._endpoint(client.meta.endpoint_url)
            events.register("before-send", self._send)
        return client

    def close(self) -> None:
        """Close every idle connection."""
        for endpoint in self._endpoints.values():
            endpoint.close()

    def _send(self, request: Any, **_: object) -> AWSResponse:
        response = self._endpoint(request.url).request(
            request.method,
            urlsplit(request.url).path,
            request.headers,
            request.body,
            Deadline.after(CALL_SECONDS),
        )
        return _for_botocore(request, response)

    def _endpoint(self, url: str) -> Endpoint:
        """DynamoDB's host can depend on the account, which is known only once a call is signed."""
        host = urlsplit(url).netloc
        if host not in self._endpoints:
            dialer = Dialer(url, ANYWHERE, bundle=_trusted_bundle())
            self._endpoints[host] = Endpoint(url, dialer, MAX_REPLY_BYTES)
        return self._endpoints[host]


@cache
def _model_loader() -> Any:
    """One loader for every session, so that a restored snapshot need not read the models again."""
    return botocore.loaders.create_loader()


def _trusted_bundle() -> str | None:
    """The file of authorities to trust for AWS, or `None` for the same ones as for the provider."""
    if bundle := os.environ.get("AWS_CA_BUNDLE"):
        return bundle
    if os.environ.get("SSL_CERT_FILE"):  # It may hold only the authority of a private provider.
        return str(get_cert_path(True))
    return None


def _empty_reply(request: Any, **_: object) -> AWSResponse:
    return _for_botocore(request, Response(200, {}, b"{}"))


class _Body(NamedTuple):
    """All that botocore asks of a reply's body."""

    data: bytes

    def stream(self) -> Iterator[bytes]:
        yield self.data


def _for_botocore(request: Any, response: Response) -> AWSResponse:
    return AWSResponse(request.url, response.status, response.headers, _Body(response.body))
