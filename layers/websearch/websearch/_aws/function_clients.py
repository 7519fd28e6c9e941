"""The AWS clients of a function, which send signed JSON over our own connections.

They replace boto3's clients, which are slow to load and to make, and which for these services only
copy the arguments and the reply. Our connections also know how long they have been idle, keep to a
deadline, and share one parsed copy of the trusted authorities.
"""

import json
import os
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import Any

from botocore.exceptions import ClientError, NoRegionError
from botocore.httpsession import get_cert_path

from websearch._aws import calls
from websearch._aws.signing import Signer
from websearch._aws.urls import TITLES, url_of
from websearch._base.background import in_background
from websearch._base.deadline import Deadline
from websearch._net.dialer import Dialer
from websearch._net.egress import ANYWHERE
from websearch._net.endpoint import Endpoint

CALL_SECONDS = 2
CONNECT_AHEAD_SECONDS = 0.5
MAX_REPLY_BYTES = 1 << 20  # A table item is at most 400 KB, and a secret 64 KB.

# Each service's prefix for the names of its operations, and its version of AWS's JSON protocol.
_PROTOCOLS = {
    "dynamodb": ("DynamoDB_20120810", "1.0"),
    "events": ("AWSEvents", "1.1"),
    "secretsmanager": ("secretsmanager", "1.1"),
}


class JsonClient:
    """Stands in for a boto3 client. It has the same methods, and each of them tries once.

    A refusal is a `ClientError` with AWS's code. A value that boto3 would convert, such as a date,
    comes back as AWS wrote it.
    """

    def __init__(self, service: str, region: str, credentials: Any) -> None:
        self._service, self._region, self._credentials = service, region, credentials
        self._url = url_of(service, region, credentials and credentials.account_id)
        self.endpoint = Endpoint(self._url, _dialer(self._url), MAX_REPLY_BYTES)

    def __getattr__(self, method: str) -> Callable[..., dict[str, Any]]:
        return partial(self._call, method.title().replace("_", ""))

    def _call(self, operation: str, **arguments: object) -> dict[str, Any]:
        prefix, version = _PROTOCOLS[self._service]
        body = json.dumps(arguments).encode()
        headers = {
            "Content-Type": f"application/x-amz-json-{version}",
            "X-Amz-Target": f"{prefix}.{operation}",
        }
        path = self.endpoint.root or "/"
        current = self._credentials and self._credentials.get_frozen_credentials()
        signer = Signer(current, self._service, self._region)
        headers = signer.sign("POST", self._url, headers, body)
        response = self.endpoint.request("POST", path, headers, body, Deadline.after(CALL_SECONDS))
        answer = calls.json_object(response.body)
        if response.status >= 300:
            raise _refusal(operation, response.status, answer or {})
        if answer is None:
            raise calls.broken_reply(TITLES[self._service], operation)
        return answer


class FunctionClients:
    """Makes a function's clients, and owns their connections.

    Attributes:
        credentials: What the clients sign with. Before a snapshot, this is `None`.
    """

    def __init__(self, credentials: Any) -> None:
        self.credentials = credentials
        self._clients: dict[str, JsonClient] = {}
        self._connecting: list[Future[None]] = []

    def client(self, service: str) -> JsonClient:
        """The client for a service in the function's own region."""
        if service not in self._clients:
            region = os.environ.get("AWS_DEFAULT_REGION") or calls.region()
            if not region:
                raise NoRegionError
            self._clients[service] = JsonClient(service, region, self.credentials)
        return self._clients[service]

    def connect_ahead(self, service: str) -> None:
        """Start to open a connection to a service."""
        endpoint, soon = self.client(service).endpoint, Deadline.after(CONNECT_AHEAD_SECONDS)
        self._connecting.append(in_background(lambda: endpoint.put_back(endpoint.connection(soon))))

    def wait_until_connected(self) -> None:
        """Let the connections that were started ahead open, or fail. A call will try again."""
        wait(self._connecting, CONNECT_AHEAD_SECONDS)

    def close(self) -> None:
        """Close every idle connection."""
        for client in self._clients.values():
            client.endpoint.close()


def _refusal(operation: str, status: int, fields: dict[str, Any]) -> Exception:
    # The type is written in full, as in "com.amazonaws.dynamodb.v20120810#ThrottlingException".
    code = str(fields.get("__type") or status).partition(":")[0].rpartition("#")[2]
    details = {"Code": code, "Message": fields.get("message") or fields.get("Message")}
    error: Exception = ClientError(fields | {"Error": details}, operation)
    return error


def _dialer(url: str) -> Dialer:
    """AWS, unlike a provider, may be at any address, and may be reached through a proxy."""
    if os.environ.keys() & {"HTTPS_PROXY", "https_proxy"}:
        from websearch._net.client_dialer import ClientDialer

        return ClientDialer(url, ANYWHERE, bundle=_trusted_bundle())
    return Dialer(url, ANYWHERE, bundle=_trusted_bundle())


def _trusted_bundle() -> str | None:
    """The file of authorities to trust for AWS, or `None` for the same ones as for the provider."""
    if bundle := os.environ.get("AWS_CA_BUNDLE"):
        return bundle
    if os.environ.get("SSL_CERT_FILE"):  # It may hold only the authority of a private provider.
        return str(get_cert_path(True))
    return None
