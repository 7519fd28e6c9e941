"""The client that calls the HTTP API, and proves its tenant with a token or an IAM signature."""

import re
from base64 import urlsafe_b64decode
from collections.abc import Callable, Hashable
from copy import copy
from hashlib import sha256
from ipaddress import ip_network
from typing import Any, NamedTuple, Self
from urllib.parse import urlencode, urlsplit

from pydantic_core import from_json, to_json

from websearch._aws import calls
from websearch._base.deadline import Deadline
from websearch._clients import base
from websearch._contract.attempt import Response
from websearch._contract.errors import (
    ConnectionFailed,
    DnsFailed,
    InternalError,
    InvalidRequest,
    NoTenant,
    RateLimited,
    SearchError,
    SettingsError,
    Timeout,
)
from websearch._contract.hosts import host_of, within
from websearch._contract.names import VERSION, named_tenant, tenant_name
from websearch._contract.operations import A, Operation
from websearch._contract.request import MAX_ANSWER_BYTES, Direct
from websearch._net.client_dialer import ClientDialer
from websearch._net.egress import Policy
from websearch._net.endpoint import Endpoint, Progress
from websearch._settings import root_url
from websearch.providers.replies import retry_after

MAX_REPLY_BYTES = 2 * MAX_ANSWER_BYTES

# A credential may travel without TLS only within this machine.
_POLICY = Policy(
    allowed_networks=(ip_network("127.0.0.0/8"), ip_network("::1")), allow_private_with_tls=True
)
_NETWORK_MESSAGES: dict[type[SearchError], str] = {
    Timeout: Timeout.message,
    DnsFailed: "The API's name could not be resolved. Check its URL, or try again.",
    ConnectionFailed: "The connection to the API failed or was cut off. Try again.",
}
_HEADERS = {"Content-Type": "application/json", "User-Agent": f"websearch/{VERSION}"}
_NOT_THE_API = "The reply is not a search answer. Check the API's URL."


class Outgoing(NamedTuple):
    """A request to the API. `route` is what follows the tenant's part of the path."""

    method: str
    route: str
    body: bytes | None = None


class HttpClient(base.BaseClient):
    """Searches through the HTTP API, for a tenant's own program. It follows no redirect.

    Args:
        url: The stack's `TokenApiUrl` output for one of its tokens, and otherwise its `ApiUrl`.
        token: A bearer token, or a function that returns one before each search.
        tenant: Without a token, the tenant whose route is called with AWS credentials.
        session: The boto3 session that holds those credentials.
    """

    def __init__(
        self,
        url: str,
        token: str | Callable[[], str] | None = None,
        *,
        tenant: str | None = None,
        session: Any = None,
    ) -> None:
        self._root = _checked_root(url)
        self._tenant = tenant
        self._credential: Bearer | Iam
        if token is not None:
            self._credential = Bearer(token)
        elif tenant is not None:
            tenant_name(tenant)
            self._credential = Iam(self._root, session)
        else:
            raise SettingsError("HttpClient needs a token, or a tenant to sign for with IAM.")
        self._endpoint = api_endpoint(self._root)

    def __repr__(self) -> str:
        return f"HttpClient({self._root!r})"

    def close(self) -> None:
        """Close the client's idle connections."""
        self._endpoint.close()

    def _ask(self, operation: Operation[A], request: Direct) -> A:
        if request.stack:
            rule = "must be left out over HTTP, which uses the general key."
            raise InvalidRequest.about("stack", rule, cause="not over HTTP")
        fields = base.given_fields(request, without=["tenant"])
        if operation.is_counted:
            outgoing = Outgoing("POST", f"/{operation.name}", to_json(fields))
        else:
            outgoing = Outgoing("GET", f"/{operation.name}?{urlencode(fields)}".removesuffix("?"))
        tenant = request.tenant or self._tenant
        # The time spent on a credential counts, so nothing is sent once `asearch` has given up.
        deadline = Deadline.after(base.seconds_to_wait(request))
        route, headers = self._credential.authorize(tenant, outgoing)
        target, progress = self._endpoint.root + route, Progress()
        try:
            response = self._endpoint.request(
                outgoing.method, target, headers, outgoing.body, deadline, progress=progress
            )
        except SearchError as caught:
            error = _about_the_api(caught)
            error.billed = operation.is_counted and progress.sent
            raise error from None
        if response.status in (401, 403) and self._has_token_for_another_url(headers):
            raise NoTenant("A token that starts with wst_ needs the URL that ends in /token.")
        answer = base.decode(response.body, operation.answer)
        if answer and response.status == 200:
            return answer
        error = self._gateway_error(response)
        # With a 4xx the gateway turned the request away. With any other, the function may have run.
        error.billed = operation.is_counted and not 400 <= response.status < 500
        raise error

    def _for_one_caller(self, tenant: str | None) -> tuple[Self, Hashable]:
        tenant = tenant or self._tenant
        if isinstance(self._credential, Iam):
            return self, tenant
        token = self._credential.token()  # A function's next token may be another tenant's.
        client = copy(self)
        client._credential = Bearer(token)
        return client, (tenant or named_tenant(token), _holder(token))

    def _longest_wait(self, request: Direct) -> float:
        return base.seconds_to_wait(request)  # A token's function can stall, and cannot be stopped.

    def _has_token_for_another_url(self, headers: dict[str, str]) -> bool:
        token = headers["Authorization"].removeprefix("Bearer ")
        return named_tenant(token) is not None and not self._root.endswith("/token")

    def _gateway_error(self, response: Response) -> SearchError:
        """The error for a reply that the gateway wrote, and not the service."""
        match response.status:
            case 401 | 403:
                return NoTenant(self._credential.refusal)
            case 429:
                return RateLimited.wait(retry_after(response) or 1, "The API is throttling calls.")
            case 504:
                return Timeout()
            case status if status >= 500:
                return InternalError(
                    f"The API failed with status {status}. Try again.",
                    retry_after=retry_after(response),
                )
        return InternalError(f"{_NOT_THE_API} The status was {response.status}.", retryable=False)


def api_endpoint(root: str) -> Endpoint:
    """The connections to an HTTP API, over which a credential can be sent."""
    return Endpoint(root, ClientDialer(root, _POLICY), MAX_REPLY_BYTES)


def _about_the_api(error: SearchError) -> SearchError:
    """Reword an error that speaks of the provider. One about a proxy or a certificate does not."""
    if isinstance(error, ConnectionFailed) and not error.is_generic:
        return error
    return type(error)(_NETWORK_MESSAGES.get(type(error), _NOT_THE_API), cause=error.cause)


def _checked_root(url: str) -> str:
    try:
        root = root_url(url.strip()).removesuffix("/search").removesuffix("/usage")
    except ValueError as error:
        raise SettingsError(f"The API's URL {error}.") from None
    if urlsplit(root).scheme != "https" and not _is_loopback(host_of(root) or ""):
        raise SettingsError("The API's URL must start with https, unless it is on this machine.")
    return root


def _is_loopback(host: str) -> bool:
    try:
        return _POLICY.allows_address(host, tls=False)
    except ValueError:  # It is a name. The dialer will check what it resolves to.
        return within(host, ["localhost"])


_FIT_FOR_A_HEADER = re.compile(r"[!-~]{1,8192}")
# The claims that change with each JWT: the standards' own, then Cognito's and Entra ID's.
_PASSING_CLAIMS = (
    *("exp", "iat", "nbf", "jti", "auth_time", "nonce", "at_hash"),
    *("origin_jti", "event_id", "aio", "rh", "uti"),
)
_REGION_IN_URL = re.compile(r"\.execute-api\.([a-z0-9-]+)\.(?:amazonaws|vpce)\.")


class Bearer:
    """A JWT, or a token that the stack issued. It is never printed, quoted or logged."""

    refusal = "The gateway refused the token. It may be wrong, expired or revoked."

    def __init__(self, token: str | Callable[[], str]) -> None:
        self._get_token = token if callable(token) else lambda: token

    def authorize(self, tenant: str | None, outgoing: Outgoing) -> tuple[str, dict[str, str]]:
        """The route to call, and the headers to send."""
        token = self.token()
        route = outgoing.route
        # A caller who names a tenant must never get a search as another one.
        if tenant and (owner := named_tenant(token)):
            if owner != tenant:
                raise NoTenant("The token belongs to another tenant than the one named.")
        elif tenant:
            route = f"/tenants/{tenant}{route}"  # There the service compares the JWT's claim.
        return route, _HEADERS | {"Authorization": f"Bearer {token}"}

    def token(self) -> str:
        """The token of whoever is calling now."""
        value: object = self._get_token()
        token = value.strip().removeprefix("Bearer ") if isinstance(value, str) else ""
        if not _FIT_FOR_A_HEADER.fullmatch(token):
            raise NoTenant("The token must be one word of visible ASCII characters.")
        return token


def _holder(token: str) -> bytes:
    """A digest that differs between holders of tokens, and stays the same when a JWT is renewed.

    Only the stack knows which claims name the tenant and the user, so all the lasting ones count.
    They are not verified here, since the gateway refuses a forged token's every call.
    """
    try:
        _, payload, _ = token.split(".")
        claims = from_json(urlsafe_b64decode(payload + "=="))
        lasting = sorted(claim for claim in claims.items() if claim[0] not in _PASSING_CLAIMS)
    except (ValueError, AttributeError):
        lasting = []
    return sha256(to_json(lasting or token)).digest()


class Iam:
    """AWS credentials whose policy allows one tenant's route."""

    refusal = "The gateway refused the AWS credentials. Their policy must allow the tenant's route."

    def __init__(self, root: str, session: Any) -> None:
        import boto3

        self._root = root
        self._credentials = (session or boto3.Session()).get_credentials()
        in_url = _REGION_IN_URL.search(root)
        self._region = in_url[1] if in_url else calls.region(session) or boto3.Session().region_name
        if not self._credentials:
            raise SettingsError("No AWS credentials were found. Sign in, or give a token.")
        if not self._region:
            raise SettingsError("No AWS region is set. Set AWS_REGION, or give a session.")

    def authorize(self, tenant: str | None, outgoing: Outgoing) -> tuple[str, dict[str, str]]:
        """The route to call, and the headers to send."""
        from websearch._aws.signing import Signer  # A client with a token needs no botocore.

        route = f"/tenants/{tenant}{outgoing.route}"
        try:
            signer = Signer(self._credentials.get_frozen_credentials(), "execute-api", self._region)
            return route, signer.sign(outgoing.method, self._root + route, _HEADERS, outgoing.body)
        except Exception as error:
            raise NoTenant("The AWS credentials could not be renewed. Sign in again.") from error
