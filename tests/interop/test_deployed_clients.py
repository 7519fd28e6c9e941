"""The clients of MCP and of other search APIs go through the real template, in the emulator."""

from urllib.parse import urlsplit

import pytest

from tests.interop import search_clients
from tests.interop.mcp_clients import check, connect, through_the_iam_proxy
from tests.stack import conftest as stack

# The fixtures of the stack's own tests.
caller = stack.caller
cloud = stack.cloud
deployed = stack.deployed
provider = stack.provider
shared_brave = stack.shared_brave
with_tokens = stack.with_tokens


def on_loopback(cloud, url):
    """The emulator's other address for an API, which needs no name to resolve."""
    parts = urlsplit(url)
    api = parts.hostname.partition(".")[0]
    return f"{cloud.url}/_aws/execute-api/{api}/$default{parts.path}"


def test_the_iam_proxy_searches_with_the_tenants_policy(
    cloud, deployed, caller, provider, node_project
):
    credentials = caller.get_credentials()
    variables = {
        "AWS_ACCESS_KEY_ID": credentials.access_key,
        "AWS_SECRET_ACCESS_KEY": credentials.secret_key,
    }

    def connect_as(tenant):
        url = on_loopback(cloud, f"{deployed.ApiUrl}/tenants/{tenant}/mcp")
        return connect("typescript-1", node_project, through_the_iam_proxy(url), **variables)

    check(connect_as("acme"))
    with pytest.raises(AssertionError, match="403"):
        connect_as("initech")
    assert stack.keys_used(provider) == [stack.KEYS["acme"]]


@pytest.mark.parametrize("client", ["typescript-1", "python-2"])
def test_a_token_searches_with_its_tenants_key(client, cloud, with_tokens, provider, node_project):
    token = cloud.tenant("tokens", "token", "create", "initech").strip()
    target = {
        "url": on_loopback(cloud, f"{with_tokens.TokenApiUrl}/mcp"),
        "headers": {"Authorization": f"Bearer {token}"},
    }
    check(connect(client, node_project, target))
    assert stack.keys_used(provider) == [stack.KEYS["initech"]]


def test_the_installed_command_searches_as_a_tenant(cloud, deployed, provider, node_project):
    target = {"command": "websearch", "args": ["mcp", "--tenant", "initech"]}
    variables = {"PATH": cloud.environment["PATH"], "PYTHONPATH": "", "AWS_ENDPOINT_URL": cloud.url}
    check(connect("typescript-1", node_project, target, **variables))
    assert stack.keys_used(provider) == [stack.KEYS["initech"]]


def test_other_apis_clients_search_until_the_budget_is_spent(
    cloud, with_tokens, provider, node_project
):
    budget = str(len(search_clients.WHEN_SPENT))
    cloud.tenant("tokens", "set-key", "hooli", stdin=stack.KEYS["acme"])
    cloud.tenant("tokens", "limit", "hooli", "--monthly-budget", budget)
    token = cloud.tenant("tokens", "token", "create", "hooli").strip()
    url = on_loopback(cloud, with_tokens.TokenApiUrl)
    search_clients.check_results(search_clients.search_with_each(url, token, node_project))
    search_clients.check_spent(search_clients.search_with_each(url, token, node_project))
    search_clients.check_one_search_each(provider)
