"""Limits and the switch, and the names that they may be set for."""

import pytest

from tests.standins.aws import error, set_limits
from tests.standins.server import http
from tests.support import KEY, SECRET
from websearch.admin import AdminError, UnknownTenant

CHANGES = {
    "limit": lambda admin, tenant, **new: admin.limit(tenant, monthly_budget=5, **new),
    "disable": lambda admin, tenant, **new: admin.disable(tenant, **new),
    "enable": lambda admin, tenant, **new: admin.enable(tenant, **new),
    "restrict": lambda admin, tenant, **new: admin.restrict(tenant, kinds="web", **new),
}
every_change = pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)


def test_a_budget_holds(acme, search):
    acme.limit("acme", monthly_budget=1)
    assert search() == "ok"
    assert search() == "quota_exceeded"


def test_a_limit_is_a_number_off_or_the_stacks_default(deploy):
    admin = deploy(MonthlyBudget="900")
    admin.limit("acme", monthly_budget=5, rate_per_second=2, new=True)
    status = admin.limit("acme", monthly_budget="default", max_in_flight="off")
    assert status.limits == {
        "rate_per_minute": 600,
        "max_in_flight": "off",
        "rate_per_second": 2,
        "monthly_budget": 900,
    }
    assert status.own_limits == {"max_in_flight", "rate_per_second"}


def test_a_limit_of_zero_is_ambiguous(acme):
    with pytest.raises(AdminError, match="monthly_budget of 0 is ambiguous"):
        acme.limit("acme", monthly_budget=0)


@pytest.mark.parametrize("value", [-1, 1.5, True, False, "", "5", 10**12])
def test_a_bad_limit_changes_none(acme, value):
    with pytest.raises(AdminError, match="max_in_flight must be"):
        acme.limit("acme", monthly_budget=5, max_in_flight=value)
    assert not acme.status("acme").own_limits


def test_the_switch_turns_searches_off_and_on(acme, search):
    assert acme.disable("acme").state == "disabled"
    assert search() == "disabled"
    assert acme.enable("acme").state == "enabled"
    assert search() == "ok"


@every_change
def test_an_unknown_name_is_refused_with_its_near_miss(admin, change):
    admin.set_key("t04", KEY)
    admin.set_key("t05", KEY)
    with pytest.raises(UnknownTenant, match=r"Did you mean t04\?.*--new"):
        change(admin, "T04")
    assert len(admin.tenants()) == 2


@every_change
def test_a_tenant_that_is_said_to_be_new_becomes_known(admin, change):
    change(admin, "acme", new=True)
    assert [tenant.tenant for tenant in admin.tenants()] == ["acme"]


def test_a_new_tenant_is_known_before_its_key_is_listed(admin, aws):
    admin.set_key("acme", KEY, stack="prod")
    aws.next_replies("ListSecrets", http(200, {"SecretList": []}))
    assert admin.disable("acme").state == "disabled"


@pytest.mark.parametrize("secret", [SECRET, "websearch/acme/prod/BRAVE_SEARCH_KEY"])
def test_a_tenant_with_only_a_secret_is_known(admin, secrets, secret):
    secrets.create_secret(Name=secret, SecretString=KEY)
    assert admin.disable("acme").state == "disabled"


def test_a_role_that_may_not_list_is_still_told_of_an_unknown_name(admin, aws):
    aws.next_replies("ListSecrets", error("AccessDeniedException"))
    with pytest.raises(UnknownTenant):
        admin.disable("nobody")


@pytest.mark.parametrize("tenant", ["", "tokens#acme", "acme/prod", None])
def test_a_malformed_name_reaches_no_item(admin, aws, tenant):
    with pytest.raises(AdminError, match="tenant must be"):
        admin.enable(tenant, new=True)
    assert aws.calls("TransactWriteItems") == []


@every_change
def test_a_change_that_searches_would_ignore_is_refused(deploy, change):
    admin = deploy(TenantLimits="false")
    admin.set_key("acme", KEY)
    with pytest.raises(AdminError, match="Deploy it with TenantLimits=true"):
        change(admin, "acme")


def test_a_limit_that_was_stored_as_text_is_named_and_can_be_mended(acme, dynamodb, run, search):
    item = {"pk": {"S": "acme"}, "format": {"N": "1"}, "monthly_budget": {"S": "2000"}}
    dynamodb.put_item(TableName="limits", Item=item)
    assert "monthly_budget of acme is not a whole number" in run("show acme").err
    assert "monthly_budget of acme is not a whole number" in run("list").err
    assert acme.usage("acme").searches == 0
    acme.limit("acme", monthly_budget=2000)
    assert search() == "ok"


def test_an_item_of_a_later_format_is_left_alone(admin, dynamodb):
    item = {"pk": {"S": "acme"}, "format": {"N": "2"}}
    dynamodb.put_item(TableName="limits", Item=item)
    with pytest.raises(AdminError, match="format that this release does not know"):
        admin.disable("acme")
    assert dynamodb.scan(TableName="limits")["Items"] == [item]


def test_a_mark_of_removal_that_a_rollback_left_does_not_undo_a_disable(acme, dynamodb, search):
    set_limits(dynamodb, "acme", removed=1)
    acme.disable("acme")
    acme.set_key("acme", KEY)
    assert search() == "disabled"


def test_an_item_made_by_hand_with_no_format_means_the_same_to_everyone(acme, dynamodb, search):
    for pk, settings in {
        "acme": {"monthly_budget": {"N": "1"}},
        "restrictions#acme": {"kinds": {"SS": ["web"]}},
    }.items():
        dynamodb.put_item(TableName="limits", Item={"pk": {"S": pk}} | settings)
    assert acme.status("acme").limits["monthly_budget"] == 1
    assert acme.restrictions("acme").kinds == ("web",)
    assert [search(kind="news"), search(), search()] == ["invalid_request", "ok", "quota_exceeded"]
