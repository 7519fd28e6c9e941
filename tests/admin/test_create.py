"""Creating a tenant, under a name that nothing uses."""

import pytest

from tests.standins.aws import error, set_limits
from tests.standins.server import http
from tests.support import KEY, OTHER_KEY, SECRET, samples
from websearch.admin import AdminError, TenantExists


def test_a_new_tenant_is_known_and_its_name_is_taken(admin, run):
    assert run("create acme").out.startswith("Created acme.\nacme is enabled\n")
    assert admin.limit("acme", monthly_budget=5).state == "enabled"
    again = run("create acme")
    assert again.code == 1
    assert "The name acme is taken" in again.err


def test_the_manuals_sign_up_gives_no_customer_anothers_tenant(admin, secrets, monkeypatch):
    monkeypatch.setenv("BRAVE_SEARCH_KEY", KEY)
    exec(samples("docs/tenants.md", "python")[0], sample := {})
    with pytest.raises(TenantExists):
        sample["sign_up"]("umbrella", OTHER_KEY)
    stored = secrets.get_secret_value(SecretId="websearch/umbrella/BRAVE_SEARCH_KEY")
    assert stored["SecretString"] == KEY
    assert len(admin.tokens("umbrella")) == 1


def test_a_removed_tenants_name_stays_taken(acme):
    acme.remove("acme")
    with pytest.raises(TenantExists):
        acme.create("acme")
    assert acme.status("acme").state == "removed"


@pytest.mark.parametrize("item", ["acme", "restrictions#acme", "tokens#acme"])
def test_any_item_takes_the_name(admin, dynamodb, item):
    set_limits(dynamodb, item)
    with pytest.raises(TenantExists):
        admin.create("acme")


@pytest.mark.parametrize(
    ("secret", "listing"),
    [
        pytest.param("websearch/acme/prod/BRAVE_SEARCH_KEY", None, id="a key stack's"),
        pytest.param(SECRET, http(200, {"SecretList": []}), id="not yet listed"),
        pytest.param(SECRET, error("AccessDeniedException"), id="with no right to list"),
    ],
)
def test_a_secret_alone_takes_the_name(admin, aws, secrets, secret, listing):
    secrets.create_secret(Name=secret, SecretString=KEY)
    aws.next_replies("ListSecrets", listing)
    with pytest.raises(TenantExists):
        admin.create("acme")


def test_of_two_calls_that_race_one_wins(admin, before):
    winners = []
    before("TransactWriteItems", lambda: winners.append(admin.create("acme").tenant))
    with pytest.raises(TenantExists):
        admin.create("acme")
    assert winners == ["acme"]


@pytest.mark.parametrize(
    "line",
    [
        f"create {KEY}",
        f"set-key {KEY}",
        f"set-key a --key-stack {KEY}",
        f"limit {KEY} --new",
        f"usage {KEY}",
    ],
)
def test_a_key_does_not_become_a_name_and_is_not_shown(admin, run, line):
    assert "looks like a key" in run(line, OTHER_KEY).err
    assert admin.tenants() == []


def test_a_name_that_only_starts_like_a_key_is_fine(admin):
    assert admin.create("BSA-Troop-1234-Springfield").state == "enabled"


def test_a_key_that_became_a_name_earlier_can_be_removed(admin, dynamodb):
    set_limits(dynamodb, KEY)
    admin.remove(KEY)
    with pytest.raises(AdminError, match="was removed"):
        admin.set_key(KEY, OTHER_KEY)
