"""A stand-in for an HTTP API: it checks who calls, and hands the request to the real handler."""

import re
from urllib.parse import urlsplit

from tests.standins.events import IAM, http_api, to_authorize
from tests.standins.server import Server, http


class Gateway(Server):
    """`handler` and `authorizer` each take an event and return a reply.

    A route under /token goes to the authorizer. On the others, `tokens` maps each bearer token to
    its tenant claim, and starts with `jwt` for acme. Any signed request passes as IAM. With
    `open_as` set, a request without credentials passes as that tenant, for clients that cannot be
    given any.
    """

    def __init__(self, handler, authorizer=None, tls=None, remember=None):
        super().__init__(tls, remember)
        self.handler, self.authorizer = handler, authorizer
        self.tokens = {"jwt": "acme"}
        self.open_as = None

    def answer(self, seen):
        is_public = seen.method == "OPTIONS" or seen.path.startswith("/.well-known/")
        identity = None if is_public else self._identity(seen)
        if not is_public and not identity:
            return http(401, {"message": "Unauthorized"})
        in_path = re.match(r"/tenants/([^/]+)/", seen.path)
        event = http_api(
            seen.method,
            seen.path,
            urlsplit(seen.target).query,
            seen.body or None,
            tenant=in_path and in_path[1],
            authorizer=identity,
        )
        event["headers"] = seen.headers
        event["requestContext"]["domainName"] = seen.headers.get("host")
        reply = self.handler(event)
        headers = {"Content-Type": None} | reply["headers"]
        return http(reply["statusCode"], reply["body"].encode(), headers)

    def _identity(self, seen):
        header = seen.headers.get("authorization", "")
        if seen.path.startswith("/token/") and self.authorizer:
            verdict = self.authorizer(to_authorize(seen.headers, seen.path))
            return verdict["isAuthorized"] and {"lambda": verdict["context"]}
        if header.startswith("AWS4-HMAC-SHA256 "):
            return {"iam": IAM}
        tenant = self.tokens.get(header.removeprefix("Bearer ")) if header else self.open_as
        return tenant and {"jwt": {"claims": {"tenant": tenant}}}
