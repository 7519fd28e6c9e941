"""MCP's official SDKs, each as a program that lists the tools and calls each twice."""

import json

from tests.interop.programs import FRAMEWORKS, HERE, MCP, run
from tests.support import samples
from websearch import Tool
from websearch.testing import FakeClient

# The revision that each client should agree on with the server.
REVISIONS = {
    "python-1": "2025-11-25",
    "python-2": "2026-07-28",
    "typescript-1": "2025-11-25",
    "typescript-2": "2026-07-28",
}
# The SDKs check an answer against the output schema, so this asks for the optional fields too.
SEARCH = {"query": "lambda", "count": 2, "with_news": True, "extra_snippets": True}


def connect(client, node_project, target, **variables):
    """Run a client against a server, and return what the client saw."""
    command = {
        "python-1": [FRAMEWORKS / "python", HERE / "python/sdk_1.py"],
        "python-2": [MCP / "python", HERE / "python/sdk_2.py"],
        "typescript-1": ["node", node_project / "mcp.js", "1"],
        "typescript-2": ["node", node_project / "mcp.js", "2"],
    }[client]
    argument = json.dumps(target | {"arguments": SEARCH}, default=str)
    return json.loads(run(*command, argument, **variables))


def through_the_iam_proxy(url, *options):
    """The target that has mcp-proxy-for-aws sign each request, with the manual's options."""
    setting = json.loads(samples("docs/mcp.md", "json")[-1])["mcpServers"]["websearch"]
    proxy, _, *signing = setting["args"]
    return {"command": MCP / proxy, "args": [url, *signing, "--disable-telemetry", *options]}


def check(report):
    """The client saw the tool, a refusal that a model can read, and real results."""
    (tool,) = report["tools"]
    assert tool["name"] == "web_search"
    assert tool["inputSchema"] == Tool(FakeClient()).schema()

    assert report["refused"]["isError"]
    assert report["refused"]["content"][0]["text"].startswith("web_search: count must be")

    output = report["found"]["structuredContent"]
    assert json.loads(report["found"]["content"][0]["text"]) == output
    assert len(output["results"]) == 2
    assert "lambda" in output["results"][0]["description"].lower()
    assert output["results"][0]["extra_snippets"]
    assert output["news"]
