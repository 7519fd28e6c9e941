"""A stack on loopback: the API, its authorizer, and a tenant that may read."""

from types import SimpleNamespace

import pytest

from tests.standins.gateway import Gateway


@pytest.fixture
def stack(platform, issue, exa):
    """The tenant searches with Brave and reads with Exa, so Tavily's protocol is all ours."""
    platform.tenant(providers="brave,exa", reading=True)
    token = issue()
    # An application that is starting up can take every core for a while.
    with Gateway(platform.start("api", timeout=20), platform.start("authorizer")) as gateway:
        yield SimpleNamespace(url=f"{gateway.url}/token", token=token, gateway=gateway)
