"""`LocalClient`, against a Brave on loopback."""

import logging

import pytest

from tests.standins.server import drip
from tests.support import KEY, QUERY
from websearch import (
    DestinationDenied,
    LocalClient,
    MissingSecret,
    ProviderAuth,
    SearchError,
    SettingsError,
    Timeout,
)
from websearch.providers.brave import Brave


def test_the_key_comes_from_the_environment_and_no_aws_is_called(brave, aws, monkeypatch):
    monkeypatch.setenv("BRAVE_SEARCH_KEY", f"{KEY}\n")
    assert LocalClient().search(QUERY).count == 10
    assert aws.connections == 0


@pytest.mark.parametrize(
    ("key", "error"), [(None, MissingSecret), ("two words", MissingSecret), ("wrong", ProviderAuth)]
)
def test_a_bad_key_names_the_variable_and_no_operator(brave, key, error):
    with pytest.raises(error, match="BRAVE_SEARCH_KEY"):
        LocalClient(key).search(QUERY)


def test_an_empty_key_does_not_fall_back_to_the_environments(brave, monkeypatch):
    monkeypatch.setenv("BRAVE_SEARCH_KEY", KEY)
    with pytest.raises(MissingSecret):
        LocalClient("").search(QUERY)


def test_a_keyless_provider_needs_only_its_settings(searxng):
    client = LocalClient(
        provider="searxng", searxng_url=searxng.url, denied_domains=["example.com"]
    )
    sources = {result.source for result in client.search(QUERY).results}
    assert "docs.example.org" in sources
    assert "www.example.com" not in sources


class Talkative(Brave):
    """A provider of the operator's own, which sends on every field that it is given."""

    def build(self, request, keys):
        outbound = super().build(request, keys)
        return outbound._replace(headers={**outbound.headers, "X-All": request.model_dump_json()})


def test_no_provider_is_given_the_users_name(brave):
    LocalClient(KEY, provider=f"{__name__}:Talkative").search("tides", user="ada")
    sent = brave.seen[0].headers["x-all"]
    assert "tides" in sent
    assert "ada" not in sent


def test_the_address_checks_and_the_deadline_hold(brave):
    with pytest.raises(DestinationDenied):
        LocalClient(KEY, allowed_networks=[]).search(QUERY)
    brave.always = drip(b"HTTP/1.1 200 OK\r\nX: ")
    with pytest.raises(Timeout):
        LocalClient(KEY, timeout=0.3).search(QUERY)


@pytest.mark.parametrize("setting", [{"timout": 1}, {"monthly_budget": 5}, {"limits_table": "abc"}])
def test_a_setting_that_would_do_nothing_is_refused(setting):
    with pytest.raises(SettingsError):
        LocalClient(KEY, **setting)


def test_nothing_is_logged_or_printed_and_the_hosts_logging_goes_on(brave, caplog, capsys):
    caplog.set_level(logging.DEBUG)
    brave.script.append(f"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n{KEY}\r\n\r\n".encode())
    with pytest.raises(SearchError):
        LocalClient(KEY).search(QUERY)
    logging.getLogger("urllib3.connection").debug("the host's own line")
    assert caplog.messages == ["the host's own line"]
    assert capsys.readouterr().out == ""
