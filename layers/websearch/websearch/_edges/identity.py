"""Decides which tenant and user an HTTP caller is, only from what the gateway verified.

No header, query parameter or body is ever consulted, since the caller writes those.
"""

from typing import Any

from websearch._contract.errors import NoTenant
from websearch._contract.json_input import as_object
from websearch._contract.names import USER, USER_RULE, tenant_name, token_id_key, token_user_key
from websearch._edges.http_event import HttpEvent

Claims = dict[str, Any]


def verified_claims(event: HttpEvent) -> Claims:
    """What a JWT, Cognito or Lambda authorizer vouched for, which is nothing under IAM auth.

    Raises `NoTenant` unless an authorizer or IAM has vouched for the caller.
    """
    authorizer = as_object(event.context.get("authorizer"))
    if event.is_http_api:
        jwt, iam = as_object(authorizer.get("jwt")), authorizer.get("iam")
        claims = as_object(jwt.get("claims") or authorizer.get("lambda"))
    else:
        # A REST API nests Cognito's claims, and puts a Lambda authorizer's values at the top.
        present = {name: value for name, value in authorizer.items() if value is not None}
        claims, iam = as_object(present.get("claims")) or present, event.context.get("identity")
    if not claims and not as_object(iam).get("userArn"):
        raise NoTenant(
            "The gateway verified no identity. The route needs an authorizer.",
            cause="identity: not verified",
        )
    return claims


def tenant_of(event: HttpEvent, claims: Claims, tenant_in_path: str | None, claim: str) -> str:
    """The tenant that a caller with these `verified_claims` has proved to be, or `NoTenant`."""
    path_parameter = event.path_parameters.get("tenant")
    if not claims:
        # The caller's IAM policy allowed this path, and the gateway says whose path it is.
        if tenant_in_path is None or path_parameter is None:
            raise NoTenant(
                "With IAM auth, call a route under /tenants/{tenant}.", cause="path: no tenant"
            )
        return tenant_name(path_parameter)
    claimed = claims.get(claim)
    if not isinstance(claimed, str):
        raise NoTenant(
            f"The token needs a string claim named {claim}.", cause="token: no tenant claim"
        )
    if tenant_in_path not in (None, claimed) or path_parameter not in (None, claimed):
        raise NoTenant(
            "The path names another tenant than the token does.", cause="path: another tenant"
        )
    return tenant_name(claimed)


def user_of(event: HttpEvent, claims: Claims, tenant_claim: str, user_claim: str) -> str | None:
    """The user that the caller's credential fixes, if it fixes one."""
    if token_id_of(event, tenant_claim):  # It is one of our own tokens, and not a JWT.
        user: str | None = claims.get(token_user_key(tenant_claim))
        return user
    if not claims or not user_claim:
        return None
    user = claims.get(user_claim)
    if not isinstance(user, str) or not USER.fullmatch(user):
        raise NoTenant(
            f"The token needs a string claim named {user_claim}: {USER_RULE}.",
            cause="token: no user claim",
        )
    return user


def token_id_of(event: HttpEvent, claim: str) -> str | None:
    """The id of the caller's token, if our own authorizer let the caller in."""
    context = as_object(as_object(event.context.get("authorizer")).get("lambda"))
    token_id = context.get(token_id_key(claim))
    return token_id if isinstance(token_id, str) else None
