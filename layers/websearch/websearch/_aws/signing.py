"""A function's credentials, and the signature of a request. Both come from botocore."""

import os
from collections.abc import Mapping
from typing import Any, Self

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest

from websearch._base.muting import muted


def sign(
    method: str,
    url: str,
    headers: Mapping[str, str],
    body: bytes | None,
    *,
    service: str,
    region: str,
    credentials: Any,
) -> dict[str, str]:
    """A request's headers, with its signature added.

    The credentials are a function's or a boto3 session's. `None` raises `NoCredentialsError`.
    """
    request = AWSRequest(method, url, headers, body)
    current = credentials and credentials.get_frozen_credentials()
    with muted(["botocore.auth"]):  # It would log the session's token.
        SigV4Auth(current, service, region).add_auth(request)
    return dict(request.headers.items())


def function_credentials() -> Any:
    """The credentials that Lambda gave to this instance, or `None` if it gave none.

    They are in the environment, except under SnapStart, where they come from an endpoint.
    """
    if os.environ.get("AWS_ACCESS_KEY_ID"):
        return _FromEnvironment()
    return container_provider().load()


def container_provider() -> Any:
    """botocore's reader of that endpoint. Its module is slow to load, and most stacks need none."""
    from botocore.credentials import ContainerProvider

    return ContainerProvider()


class _FromEnvironment:
    """Credentials that last as long as the instance does, in the shape of botocore's."""

    def __init__(self) -> None:
        self.access_key = os.environ["AWS_ACCESS_KEY_ID"]
        self.secret_key = os.environ["AWS_SECRET_ACCESS_KEY"]
        self.token = os.environ.get("AWS_SESSION_TOKEN")
        self.account_id = os.environ.get("AWS_ACCOUNT_ID")

    def get_frozen_credentials(self) -> Self:
        return self
