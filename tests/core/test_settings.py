import pytest

from websearch import Settings, SettingsError, open_provider, register, registered
from websearch.providers import BUILT_IN
from websearch.providers.brave import Brave


def test_defaults_and_an_empty_variable_is_unset():
    settings = Settings.load({"WEBSEARCH_TIMEOUT": "", "WEBSEARCH_LIMITS_TABLE": " "})
    assert settings.timeout == 5
    assert settings.max_response_bytes == 1048576
    assert settings.enabled is True
    assert settings.env_fallback is False
    assert settings.limits_table == ""
    assert settings.limits == (600, 16, 0, 0)


def test_values_are_read_as_people_write_them():
    settings = Settings.load(
        {
            "WEBSEARCH_ENABLED": " False",
            "WEBSEARCH_BRAVE_URL": "https://proxy.example/v1/",
            "WEBSEARCH_DENIED_DOMAINS": "*.A.com, bücher.de,",
            "WEBSEARCH_ALLOWED_NETWORKS": "10.0.0.0/8, ::1",
            "WEBSEARCH_ALLOWED_ORIGINS": "https://App.example.com:443/, http://localhost:3000",
        }
    )
    assert settings.enabled is False
    assert settings.brave_url == "https://proxy.example/v1"
    assert settings.denied_domains == {"a.com", "xn--bcher-kva.de"}
    assert settings.allowed_origins == {"https://app.example.com", "http://localhost:3000"}
    assert list(map(str, settings.allowed_networks)) == ["10.0.0.0/8", "::1/128"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ENABLED", "maybe"),
        ("BRAVE_URL", "https://user:sesame@a.example"),
        ("BRAVE_URL", "https://a.example/?token=sesame"),
        ("SEARXNG_URL", "a.example"),
        ("SECRET_PREFIX", "a/b"),
        ("TIMEOUT", "0"),
        ("TIMEOUT", "nan"),
        ("MAX_RESPONSE_BYTES", "1MB"),
        ("ALLOWED_NETWORKS", "10.0.0.1/8"),
        ("DENIED_DOMAINS", "a.com/path"),
        ("MAX_IN_FLIGHT", "-1"),
        ("MONTHLY_BUDGET", "1000"),  # There is no table to count it in.
        ("RATE_PER_SECOND", "1"),
        ("SUSPICIOUS", "drop"),
        ("ALLOWED_ORIGINS", "*"),
        ("ALLOWED_ORIGINS", "app.example.com"),
        ("ALLOWED_ORIGINS", "https://*.example.com"),
        ("ALLOWED_ORIGINS", "https://app.example.com/sesame"),
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(name, value):
    with pytest.raises(SettingsError, match=f"^WEBSEARCH_{name}: ") as caught:
        Settings.load({f"WEBSEARCH_{name}": value})
    assert "sesame" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("bing", "WEBSEARCH_PROVIDER: must be aws, brave, exa"),
        ("no_such_module:Name", "WEBSEARCH_PROVIDER: cannot load"),
        ("os:sep", "WEBSEARCH_PROVIDER: cannot load"),
        ("searxng", "WEBSEARCH_SEARXNG_URL"),
    ],
)
def test_a_provider_that_cannot_open_says_why(name, message):
    with pytest.raises(SettingsError, match=message):
        open_provider(name, Settings())


def test_a_provider_can_be_added_but_not_replaced(monkeypatch):
    monkeypatch.setattr("websearch.providers._registered", {})
    register("another", Brave)
    assert registered() == sorted(["another", *BUILT_IN])
    assert isinstance(open_provider("another", Settings()), Brave)
    with pytest.raises(ValueError, match="already registered"):
        register("brave", object)


def test_an_unknown_setting_is_refused():
    with pytest.raises(SettingsError, match="Unknown setting 'timout'"):
        Settings(timout=1)
