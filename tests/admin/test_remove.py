"""Removing a tenant, and bringing one back."""

import pytest
from botocore.exceptions import ClientError

from tests.standins.aws import error
from tests.standins.server import http
from tests.support import EVENT, KEY, outcome
from websearch.admin import Removal, Restrictions, UnknownTenant


def test_all_that_one_tenant_has_is_deleted(acme, secrets):
    for tenant, stack in (("acme", "prod"), ("acme2", None), ("Acme", None)):
        acme.set_key(tenant, KEY, stack)
    secrets.create_secret(Name="websearch/acme/old/BRAVE_SEARCH_KEY", SecretString="old")
    secrets.delete_secret(SecretId="websearch/acme/old/BRAVE_SEARCH_KEY")
    acme.limit("acme", monthly_budget=5)
    acme.restrict("acme", safesearch="strict")
    acme.create_token("acme")

    assert acme.remove("acme") == Removal(keys=3, tokens=1)
    left = secrets.list_secrets(IncludePlannedDeletion=True)["SecretList"]
    assert {secret["Name"].split("/")[1] for secret in left} == {"Acme", "acme2"}
    assert acme.tokens("acme") == []
    assert acme.restrictions("acme") == Restrictions()
    assert not acme.status("acme").own_limits


def test_the_usage_stays(acme, search):
    search()
    acme.remove("acme")
    assert acme.usage("acme").searches == 1
    assert [line.state for line in acme.usage()] == ["removed"]


def test_an_instance_that_has_the_key_cached_refuses_at_once(acme, start):
    handler = start(limits_table="limits")
    assert outcome(handler(EVENT)) == "ok"
    acme.remove("acme")
    assert outcome(handler(EVENT)) == "disabled"


def test_a_provider_without_keys_refuses_a_removed_tenant(deploy, start, searxng):
    admin, handler = deploy(Provider="searxng"), start(limits_table="limits", provider="searxng")
    assert outcome(handler(EVENT)) == "ok"
    admin.remove("acme")
    assert outcome(handler(EVENT)) == "disabled"


@pytest.mark.parametrize("operation", ["DeleteItem", "ListSecrets", "DeleteSecret"])
def test_an_interrupted_removal_has_switched_off_and_can_be_run_again(acme, aws, search, operation):
    aws.next_replies(operation, error("AccessDeniedException"))
    with pytest.raises(ClientError):
        acme.remove("acme")
    assert search() == "disabled"
    assert acme.remove("acme").keys == 1
    assert acme.remove("acme").keys == 0


def test_a_general_key_that_is_not_yet_listed_is_deleted(acme, aws):
    aws.next_replies("ListSecrets", http(200, {"SecretList": []}))
    assert acme.remove("acme").keys == 1


def test_an_unknown_name_is_not_removed(acme):
    with pytest.raises(UnknownTenant, match="Did you mean acme"):
        acme.remove("acne")
    assert len(acme.tenants(removed=True)) == 1


def test_a_new_key_brings_a_removed_tenant_back(acme, search):
    acme.remove("acme")
    assert acme.set_key("acme", KEY).brought_back
    assert search() == "ok"


def test_a_key_that_could_not_be_stored_brings_nobody_back(acme, aws):
    acme.remove("acme")
    aws.next_replies("CreateSecret", error("AccessDeniedException"))
    with pytest.raises(ClientError):
        acme.set_key("acme", KEY)
    assert acme.status("acme").state == "removed"


def test_enabling_brings_a_removed_tenant_back(acme):
    acme.remove("acme")
    assert acme.enable("acme").state == "enabled"


def test_a_limit_a_restriction_or_a_disable_leaves_a_tenant_removed(acme):
    acme.remove("acme")
    acme.limit("acme", monthly_budget=5)
    acme.restrict("acme", safesearch="strict")
    assert acme.disable("acme").state == "removed"


def test_a_stack_without_limits_still_removes_and_warns(deploy, run):
    admin = deploy(TenantLimits="false")
    admin.set_key("acme", KEY)
    assert "no tenant can be switched off" in run("remove acme --yes").err
    assert admin.tenants() == []
