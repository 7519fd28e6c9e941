"""What both versions of MCP's Python SDK are asked to do. node/mcp.js does the same.

The one argument is JSON: a `url` with `headers`, or a `command` with `args`. With `signIn`, the
program prints where the user would be sent to sign in, and stops there. If the server has
`web_read`, it asks for the first result's URL with a query added, and then as it was given.
"""

import json
import os
import sys

from mcp import StdioServerParameters
from mcp.client.auth import OAuthClientProvider
from mcp.shared.auth import OAuthClientMetadata

TARGET = json.loads(sys.argv[1])


def server_process():
    return StdioServerParameters(
        command=TARGET["command"], args=TARGET["args"], env=dict(os.environ)
    )


def http_options():
    if not TARGET.get("signIn"):
        return {"headers": TARGET["headers"]}

    async def redirect(url):
        print(json.dumps({"signIn": url}), flush=True)
        os._exit(0)  # The SDK would wrap an exception in its own, and go on to log it.

    metadata = OAuthClientMetadata(redirect_uris=["http://127.0.0.1:9/callback"])
    return {"auth": OAuthClientProvider(TARGET["url"], metadata, _NoStorage(), redirect, redirect)}


class _NoStorage:
    async def _nothing(self, *_):
        return None

    get_tokens = set_tokens = get_client_info = set_client_info = _nothing


async def exercise(client, version):
    def wire(result):
        return result.model_dump(mode="json", by_alias=True, exclude_none=True)

    report = {
        "version": version,
        "tools": wire(await client.list_tools())["tools"],
        "refused": wire(await client.call_tool("web_search", {"query": "lambda", "count": 99})),
        "found": wire(await client.call_tool("web_search", TARGET["arguments"])),
    }
    if any(tool["name"] == "web_read" for tool in report["tools"]):
        url = report["found"]["structuredContent"]["results"][0]["url"]
        report["changed"] = wire(await client.call_tool("web_read", {"url": f"{url}?secret=1"}))
        report["read"] = wire(await client.call_tool("web_read", {"url": url}))
    print(json.dumps(report))
