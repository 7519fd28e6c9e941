"""The AWS clients of a function, made ready in INIT so that every call is quick.

botocore finds the credentials and each service's endpoint, signs each request, and supplies the
errors. But the request itself goes out as plain JSON, over our own connections. That replaces
botocore's serializer, parser and hooks, which were over half of a search's CPU time, although for
these services they only copy the arguments and the reply. And our connections know how long they
have been idle, keep to a deadline, and share one parsed copy of the trusted authorities.
"""

import json
import os
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cache, partial
from typing import Any

import botocore.loaders
import botocore.session
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.exceptions import BotoCoreError
from botocore.httpsession import get_cert_path
from botocore.utils import get_environ_proxies

from websearch._aws import calls
from websearch._base.background import in_background
from websearch._base.deadline import Deadline
from websearch._contract.attempt import Response
from websearch._net.dialer import Dialer
from websearch._net.egress import ANYWHERE
from websearch._net.endpoint import Endpoint

CALL_SECONDS = 2
CONNECT_AHEAD_SECONDS = 0.5
MAX_REPLY_BYTES = 1 << 20  # A table item is at most 400 KB, and a secret 64 KB.

# The services that a function may call, each with a call that shows where its requests go.
_SAMPLE_CALLS: dict[str, tuple[str, dict[str, Any]]] = {
    "dynamodb": ("get_item", {"TableName": "sample", "Key": {}}),
    "secretsmanager": ("get_secret_value", {"SecretId": "sample"}),
    "events": ("put_events", {"Entries": []}),
}


class JsonClient:
    """Stands in for a boto3 client. It has the same methods, which try once, and the same errors.

    A value that boto3 would convert, such as a date, comes back as AWS wrote it.
    """

    def __init__(self, client: Any, credentials: Any, url: str, endpoint: Endpoint) -> None:
        self.exceptions = client.exceptions
        self._meta = client.meta
        self._credentials = credentials
        self._url = url
        self._endpoint = endpoint

    def __getattr__(self, method: str) -> Callable[..., dict[str, Any]]:
        return partial(self._call, self._meta.method_to_api_mapping[method])

    def _call(self, operation: str, **arguments: object) -> dict[str, Any]:
        model, body = self._meta.service_model, json.dumps(arguments).encode()
        headers = {
            "Content-Type": f"application/x-amz-json-{model.metadata['jsonVersion']}",
            "X-Amz-Target": f"{model.metadata['targetPrefix']}.{operation}",
        }
        request = AWSRequest("POST", self._url, headers, body)
        credentials = self._credentials.get_frozen_credentials()
        SigV4Auth(credentials, model.signing_name, self._meta.region_name).add_auth(request)
        response = self._endpoint.request(
            "POST",
            self._endpoint.root or "/",
            dict(request.headers.items()),
            body,
            Deadline.after(CALL_SECONDS),
        )
        answer = calls.json_object(response.body)
        if response.status >= 300:
            raise self._error(operation, response, answer or {})
        if answer is None:
            raise calls.broken_reply(model.service_id, operation)
        return answer

    def _error(self, operation: str, response: Response, fields: dict[str, Any]) -> Exception:
        # The type is written in full, as in "com.amazonaws.dynamodb.v20120810#ThrottlingException".
        code = str(fields.get("__type") or response.status).partition(":")[0].rpartition("#")[2]
        details = {"Code": code, "Message": fields.get("message") or fields.get("Message")}
        error: Exception = self.exceptions.from_code(code)(fields | {"Error": details}, operation)
        return error


class FunctionClients:
    """Makes clients that share one session, and owns their connections."""

    def __init__(self, *, with_credentials: bool = True) -> None:
        """Without credentials, the clients are good only for loading code before a snapshot."""
        # boto3's own session adds nothing that is used here, and a twentieth to a cold start.
        self._session = botocore.session.get_session()
        self._session.register_component("data_loader", _model_loader())
        if not with_credentials:
            self._session.set_credentials("none", "none")
        self._clients: dict[str, Any] = {}
        self._endpoints: dict[str, Endpoint] = {}
        self._connecting: list[Future[None]] = []

    def client(self, service: str) -> Any:
        """The client for a service, which tries each call once."""
        if service not in self._clients:
            self._clients[service] = self._new_client(service)
        return self._clients[service]

    def connect_ahead(self, service: str) -> None:
        """Start to open a connection to a service."""
        self.client(service)
        if endpoint := self._endpoints.get(service):
            soon = Deadline.after(CONNECT_AHEAD_SECONDS)
            opening = in_background(lambda: endpoint.put_back(endpoint.connection(soon)))
            self._connecting.append(opening)

    def wait_until_connected(self) -> None:
        """Let the connections that were started ahead open, or fail. A call will try again."""
        wait(self._connecting, CONNECT_AHEAD_SECONDS)

    def close(self) -> None:
        """Close every idle connection."""
        for endpoint in self._endpoints.values():
            endpoint.close()

    def _new_client(self, service: str) -> Any:
        region = self._session.get_config_variable("region") or calls.region()
        create = partial(self._session.create_client, service, region_name=region)
        client = calls.careful_client(create, attempts=1, seconds=CALL_SECONDS)
        url = _url_of(client, *_SAMPLE_CALLS[service])
        # botocore's own client can say what is wrong with the set-up, and can use a proxy.
        if not url or get_environ_proxies(url):
            return client
        dialer = Dialer(url, ANYWHERE, bundle=_trusted_bundle())
        endpoint = self._endpoints[service] = Endpoint(url, dialer, MAX_REPLY_BYTES)
        return JsonClient(client, self._session.get_credentials(), url, endpoint)


class _NotSentError(Exception):
    """Stops a sample call at the moment when it would be sent, and carries its URL."""


def _url_of(client: Any, method: str, arguments: dict[str, Any]) -> str | None:
    """Where a client's requests go. For DynamoDB that depends on the account of the credentials."""

    def stop(request: Any, **_: object) -> None:
        raise _NotSentError(request.url)

    client.meta.events.register("before-send", stop)
    try:
        with suppress(BotoCoreError):
            getattr(client, method)(**arguments)
    except _NotSentError as stopped:
        return str(stopped)
    finally:
        client.meta.events.unregister("before-send", stop)
    return None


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
