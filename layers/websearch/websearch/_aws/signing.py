"""A function's credentials, and the signature of a request. Both come from botocore."""

import os
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, Self
from urllib.parse import urlsplit

from botocore.auth import SigV4Auth

from websearch._aws import calls
from websearch._base.deadline import Deadline
from websearch._base.muting import muted


class Signer:
    """Signs for one service, with credentials that are already at hand. It does no I/O.

    If they are `None`, signing raises `NoCredentialsError`.
    """

    def __init__(self, frozen_credentials: Any, service: str, region: str) -> None:
        self._credentials = frozen_credentials
        self._auth = SigV4Auth(frozen_credentials, service, region)

    @property
    def secrets(self) -> list[str]:
        """The parts of the credentials, none of which may be passed on."""
        held = self._credentials
        return [part for part in (held.access_key, held.secret_key, held.token) if part]

    def sign(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None
    ) -> dict[str, str]:
        """A request's headers, with its signature added."""
        # botocore would sign the host without a default port, which our connections do send.
        signed = {"Host": urlsplit(url).netloc, **headers}
        # This stands in for an AWSRequest, which prepares itself anew only to give its body.
        request = SimpleNamespace(
            method=method, url=url, headers=signed, body=body, params=None, context={}
        )
        with muted(["botocore.auth"]):  # It would log the session's token.
            self._auth.add_auth(request)
        return signed


def function_signer(credentials: Any, region: str, service: str, deadline: Deadline) -> Signer:
    """A signer with a function's current credentials. Under SnapStart, renewing them can stall."""
    current = calls.within(
        deadline.remaining(), "credential source", lambda: credentials.get_frozen_credentials()
    )
    return Signer(current, service, region)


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
