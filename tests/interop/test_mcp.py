"""MCP's official clients use the real handler and the real command."""

import json
import ssl
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.interop.mcp_clients import REVISIONS, check, connect, through_the_iam_proxy
from tests.interop.programs import MCP, TOKEN
from tests.standins.brave import hit, web
from tests.standins.server import Server, http
from tests.standins.standin import WebPage
from tests.support import KEY, ROOT

COMMAND = ["-c", "import sys, websearch.cli; sys.exit(websearch.cli.main())", "mcp"]
PAGE = "https://example.org/tides"
# This is read on import, since each test then trusts only its own servers.
SYSTEM_AUTHORITIES = Path(ssl.get_default_verify_paths().cafile)

every_client = pytest.mark.parametrize("client", REVISIONS)


@every_client
def test_a_client_searches_over_http(client, serve, brave, node_project):
    target = {"url": f"{serve().url}/mcp", "headers": {"Authorization": f"Bearer {TOKEN}"}}
    report = connect(client, node_project, target)
    check(report)
    assert report["version"] == REVISIONS[client]
    assert len(brave.seen) == 1


@every_client
def test_a_client_searches_over_standard_input(client, brave, node_project):
    target = {"command": sys.executable, "args": COMMAND}
    report = connect(client, node_project, target, BRAVE_SEARCH_KEY=KEY)
    check(report)
    assert report["version"] == REVISIONS[client]
    assert len(brave.seen) == 1


@every_client
@pytest.mark.parametrize("over", ["http", "standard input"])
def test_a_client_reads_a_result(client, over, platform, serve, brave, exa, node_project):
    """Only the command has a memory, and so only it refuses a URL that the model changed."""
    brave.script.append(http(200, web(hit(url=PAGE))))
    exa.pages[PAGE] = WebPage("The tide turns.\n\n" * 2000, "Tides")
    if over == "http":
        platform.tenant(providers="brave,exa", reading=True)
        url = f"{serve(limits_table='limits').url}/mcp"
        target = {"url": url, "headers": {"Authorization": f"Bearer {TOKEN}"}}
        report = connect(client, node_project, target)
    else:
        target = {"command": sys.executable, "args": [*COMMAND, "--provider", "brave,exa"]}
        report = connect(client, node_project, target, BRAVE_SEARCH_KEY=KEY, EXA_API_KEY=exa.key)

    assert [tool["name"] for tool in report["tools"]] == ["web_search", "web_read"]
    page = report["read"]["structuredContent"]
    assert json.loads(report["read"]["content"][0]["text"]) == page
    assert (page["url"], page["title"], page["provider"]) == (PAGE, "Tides", "exa")
    assert page["next_start"] == len(page["text"])
    is_refused = "Search for this page" in report["changed"]["content"][0]["text"]
    is_sent = any(b"secret" in seen.body for seen in exa.seen)
    assert (is_sent, is_refused) == (over == "http", over != "http")


def test_the_command_searches_through_the_api_with_a_token(serve, node_project):
    gateway = serve()
    target = {"command": sys.executable, "args": [*COMMAND, "--url", f"{gateway.url}/token"]}
    check(connect("typescript-1", node_project, target, WEBSEARCH_TOKEN=TOKEN))
    assert [seen.path for seen in gateway.seen] == ["/token/capabilities", "/token/search"]


@pytest.mark.parametrize("client", ["typescript-1", "python-2"])
def test_the_iam_proxy_reaches_a_tenants_route(client, serve, brave, node_project):
    gateway = serve()
    # With --read-only, the proxy hides a tool that does not say that it only reads.
    target = through_the_iam_proxy(f"{gateway.url}/tenants/acme/mcp", "--read-only")
    check(connect(client, node_project, target))
    assert len(brave.seen) == 1
    for seen in gateway.seen:
        assert "/us-east-1/execute-api/aws4_request" in seen.headers["authorization"]


def test_uvx_runs_the_command_from_the_repository(brave, trust, node_project, tmp_path):
    """This installs the last commit, and not the working tree."""
    authorities = tmp_path / "authorities.pem"
    authorities.write_bytes(SYSTEM_AUTHORITIES.read_bytes() + Path(trust.bundle).read_bytes())
    target = {
        "command": MCP / "uvx",
        "args": ["--from", f"git+{ROOT.as_uri()}", "websearch", "mcp"],
    }
    variables = {
        "BRAVE_SEARCH_KEY": KEY,
        "PYTHONPATH": "",
        "SSL_CERT_FILE": str(authorities),
        "UV_CACHE_DIR": str(ROOT / "build/uv"),
        "UV_CONSTRAINT": "layers/websearch/requirements.txt",
        "UV_BUILD_CONSTRAINT": "tests/requirements/mcp.txt",
        "UV_PYTHON": sys.executable,
    }
    check(connect("python-1", node_project, target, **variables))


class Issuer(Server):
    """As much of an authorization server as a client needs before it opens a browser."""

    def answer(self, seen):
        if seen.path == "/register":
            return http(201, {"client_id": "new", "redirect_uris": ["http://127.0.0.1:9/callback"]})
        metadata = {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "registration_endpoint": f"{self.url}/register",
            "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"],
        }
        return http(200, metadata)


@every_client
@pytest.mark.parametrize("route", ["/mcp", "/tenants/acme/mcp"])
def test_a_bare_401_leads_a_client_to_the_issuer(client, route, serve, trust, node_project):
    with Issuer(trust.context) as issuer:
        url = serve(tls=trust.context, jwt_issuer=issuer.url).url + route
        target = {"url": url, "signIn": True}
        report = connect(client, node_project, target, NODE_EXTRA_CA_CERTS=trust.bundle)
    assert report["signIn"].startswith(f"{issuer.url}/authorize?")
    assert parse_qs(urlsplit(report["signIn"]).query)["resource"] == [url]
