"""The real API handler behind a stand-in for the gateway, and a folder for Node's programs."""

import shutil
from contextlib import ExitStack

import pytest

from tests.interop.programs import HERE, NODE, TOKEN
from tests.standins.gateway import Gateway

pytest.register_assert_rewrite("tests.interop.mcp_clients", "tests.interop.search_clients")


@pytest.fixture
def serve(start):
    """Starts the API function behind a gateway. Keyword arguments are the function's settings."""
    with ExitStack() as servers:

        def serve(tls=None, **settings):
            gateway = servers.enter_context(Gateway(start("api", **settings), tls=tls))
            gateway.tokens[TOKEN] = "acme"
            return gateway

        yield serve


@pytest.fixture(scope="session")
def node_project(tmp_path_factory):
    """The programs in node/, beside the packages that they import."""
    folder = shutil.copytree(HERE / "node", tmp_path_factory.mktemp("interop") / "node")
    (folder / "node_modules").symlink_to(NODE / "node_modules")
    return folder
