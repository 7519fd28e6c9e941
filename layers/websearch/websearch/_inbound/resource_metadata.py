"""The document that tells an MCP client where its user can sign in (RFC 9728)."""

import json
import re

from websearch._contract.names import NAME
from websearch._inbound.http_event import HttpEvent, HttpReply, reply

_PREFIX = "/.well-known/oauth-protected-resource"


def handle(event: HttpEvent, issuer: str) -> HttpReply | None:
    """The document for one of the MCP routes, or `None` if the request is for something else."""
    if event.method != "GET" or not event.path.startswith(_PREFIX):
        return None
    path = event.path.removeprefix(_PREFIX)
    if not re.fullmatch(rf"(/tenants/{NAME.pattern})?/mcp", path):
        return None
    # The gateway gives the name under which it was reached, which may be a custom domain.
    domain = event.context.get("domainName")
    document = {
        "resource": f"https://{domain}{path}",
        "authorization_servers": [issuer],
        "bearer_methods_supported": ["header"],
    }
    return reply(200, json.dumps(document))
