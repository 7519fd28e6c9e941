"""Removing a tenant, and bringing one back."""

import pytest
from botocore.exceptions import ClientError

from tests.standins.aws import error, set_limits
from tests.standins.server import http
from tests.support import EVENT, KEY, SECRET, outcome
from websearch.admin import AdminError, Restrictions, UnknownTenant


def test_one_tenants_keys_and_tokens_are_deleted(acme, secrets):
    for tenant, stack in (("acme", "prod"), ("acme2", None), ("Acme", None)):
        acme.set_key(tenant, KEY, stack)
    secrets.create_secret(Name="websearch/acme/old/BRAVE_SEARCH_KEY", SecretString="old")
    secrets.delete_secret(SecretId="websearch/acme/old/BRAVE_SEARCH_KEY")
    acme.create_token("acme")

    removal = acme.remove("acme")
    assert (removal.keys, removal.tokens, removal.left) == (3, 1, ())
    left = secrets.list_secrets(IncludePlannedDeletion=True)["SecretList"]
    assert {secret["Name"].split("/")[1] for secret in left} == {"Acme", "acme2"}
    assert acme.tokens("acme") == []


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


def test_keys_that_are_not_yet_listed_are_deleted_or_named(acme, aws):
    acme.set_key("acme", KEY, "prod")
    acme.set_key("acme", KEY, name="OTHER_KEY")
    aws.next_replies("ListSecrets", http(200, {"SecretList": []}))
    removal = acme.remove("acme")
    assert removal.deleted == (SECRET, "websearch/acme/prod/BRAVE_SEARCH_KEY")
    assert removal.left == ("websearch/acme/OTHER_KEY",)


def test_an_unknown_name_is_not_removed(acme):
    with pytest.raises(UnknownTenant, match="Did you mean acme"):
        acme.remove("acne")
    assert len(acme.tenants(removed=True)) == 1


def test_secrets_that_are_no_providers_keys_are_left_and_named(acme, run, secrets):
    others = [
        f"websearch/acme/{name}"
        for name in ("OPENAI_API_KEY", "a/b/BRAVE_SEARCH_KEY", "db@main", "prod/OPENAI_API_KEY")
    ]
    for name in others:
        secrets.create_secret(Name=name, SecretString="not ours")
    printed = [line.split() for line in run("remove acme --yes").out.splitlines()]
    assert printed[1:6] == [["Deleted", SECRET], *(["Left", name] for name in others)]
    assert sorted(secret["Name"] for secret in secrets.list_secrets()["SecretList"]) == others


def test_any_built_in_providers_key_is_deleted(deploy, secrets):
    keys = (SECRET, "websearch/acme/prod/TAVILY_API_KEY")
    for name in keys:
        secrets.create_secret(Name=name, SecretString=KEY)
    assert deploy(Provider="searxng").remove("acme").deleted == keys


def test_a_key_that_is_piped_to_a_removed_tenant_is_refused(acme, run, secrets):
    acme.remove("acme")
    result = run("set-key acme", KEY)
    assert (result.code, result.out) == (1, "")
    assert "acme was removed" in result.err
    assert acme.status("acme").state == "removed"
    assert secrets.list_secrets()["SecretList"] == []


@pytest.mark.parametrize(
    ("line", "stdin", "moment"),
    [
        ("set-key acme", KEY, "GetItem restrictions#"),
        ("set-key acme", KEY, "CreateSecret"),
        ("set-key acme --key-stack prod", KEY, "CreateSecret"),
        ("import -", f"tenant,key\nacme,{KEY}", "GetItem restrictions#"),
        ("import -", f"tenant,key\nacme,{KEY}", "CreateSecret"),
        ("limit acme --monthly-budget 5", "", "TransactWriteItems"),
        ("restrict acme --kinds web", "", "TransactWriteItems"),
        ("disable acme", "", "TransactWriteItems"),
    ],
)
def test_a_command_that_a_removal_overtakes_says_so(
    acme, run, before, secrets, line, stdin, moment
):
    before(moment, lambda: acme.remove("acme"))
    result = run(line, stdin)
    assert "acme is removed" in result.out or "acme was removed" in result.err
    assert acme.status("acme").state == "removed"
    assert secrets.list_secrets()["SecretList"] == []


@pytest.mark.parametrize("moment", ["DeleteItem tokens#", "ListSecrets", "DeleteSecret"])
def test_a_removal_outlasts_whatever_runs_in_the_middle_of_it(acme, before, secrets, moment):
    def meddle():
        acme.enable("acme")
        acme.limit("acme", monthly_budget=5)
        acme.set_key("acme", KEY, "prod")
        acme.create_token("acme")

    before(moment, meddle)
    acme.remove("acme")
    assert acme.status("acme").state == "removed"
    assert acme.tokens("acme") == []
    assert secrets.list_secrets()["SecretList"] == []


def test_a_role_that_may_not_delete_says_that_its_key_outlived_the_removal(acme, aws, before):
    def remove():
        acme.remove("acme")
        aws.next_replies("DeleteSecret", error("AccessDeniedException"))

    before("CreateSecret", remove)
    with pytest.raises(AdminError, match="run remove again"):
        acme.set_key("acme", KEY)


def test_a_removed_school_comes_back_with_all_that_held_for_it(acme, search, brave):
    acme.set_plan("school", kinds="web")
    acme.assign_plan("acme", "school")
    acme.restrict("acme", safesearch="strict")
    acme.limit("acme", monthly_budget=1)
    for _ in range(2):
        acme.remove("acme")
    assert acme.enable("acme").state == "enabled"
    assert acme.restrictions("acme") == Restrictions(safesearch="strict", kinds=("web",))
    assert search() == "missing_secret"
    acme.set_key("acme", KEY)
    assert [search(safesearch="off"), search()] == ["ok", "quota_exceeded"]
    assert brave.seen[0].params["safesearch"] == "strict"


def test_a_removal_leaves_every_setting_where_an_earlier_release_obeys_it(acme, dynamodb):
    def stored():
        return {item["pk"]["S"]: item for item in dynamodb.scan(TableName="limits")["Items"]}

    acme.restrict("acme", safesearch="strict")
    acme.limit("acme", monthly_budget=1)
    expected = stored()
    expected["acme"] |= {"disabled": {"N": "1"}, "removed": {"N": "2"}}
    acme.remove("acme")
    assert stored() == expected


@pytest.mark.parametrize("has_limits", ["true", "false"])
def test_one_that_an_earlier_release_removed_needs_a_plan_or_none(
    deploy, dynamodb, run, has_limits
):
    admin = deploy(TenantLimits=has_limits)
    set_limits(dynamodb, "acme", disabled=1, removed=1)
    admin.remove("acme")
    admin.restrict("acme", kinds="web")
    assert "An earlier release removed acme" in run("enable acme").err
    assert admin.assign_plan("acme", "none").state == "removed"
    assert admin.enable("acme").state == "enabled"
    assert admin.restrictions("acme").kinds == ("web",)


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
    assert admin.enable("acme").state == "enabled"
    assert admin.set_key("acme", KEY).outcome == "created"
