"""AWS's own search is managed as a shared key that has no secret."""

import pytest

from tests.support import EVENT
from websearch.admin import AdminError

SET_UP = "websearch shared limit aws --rate-per-second N --monthly-budget N"


@pytest.fixture
def server(stand_in, monkeypatch):
    monkeypatch.setenv("WEBSEARCH_AWS_SEARCH_REGION", "us-east-1")
    return stand_in("aws")


@pytest.fixture
def admin(deploy, server):
    return deploy(AwsSearchRegion="us-east-1")


@pytest.fixture
def acme(admin):
    admin.limit_shared_key("aws", rate_per_second=10, monthly_budget=100)
    admin.create("acme", providers="aws:shared", monthly_budget=10)
    return admin


def test_limits_set_it_up_and_the_other_commands_follow(admin, run, server, secrets):
    assert run("limit aws --rate-per-second 10 --monthly-budget 99", group="shared").code == 0
    assert run("check aws", group="shared").out.startswith("ok: aws:shared answered")
    assert run("limit aws --monthly-budget 50", group="shared").code == 0
    (key,) = admin.shared_keys()
    assert (key.provider, key.searches, *key.limits.values()) == ("aws", 1, 10, 50)
    assert not secrets.list_secrets()["SecretList"]
    assert run("remove aws --yes", group="shared").code == 0
    assert admin.shared_keys() == []
    assert admin.limit_shared_key("aws", rate_per_second=1, monthly_budget="off").searches == 1


@pytest.mark.parametrize(
    ("group", "line"),
    [
        ("shared", "limit aws --monthly-budget 5"),
        ("shared", "set-key aws --rate-per-second 1 --monthly-budget 5"),
        ("shared", "check aws"),
        ("tenant", "create acme --providers aws:shared --monthly-budget 5"),
    ],
)
def test_until_it_has_both_limits_each_command_says_how_to_set_it_up(admin, run, group, line):
    refused = run(line, group=group)
    assert refused.code == 1
    assert f"To set it up, run: {SET_UP}" in refused.err
    assert admin.shared_keys() == []


def test_it_needs_the_stacks_parameter(deploy):
    with pytest.raises(AdminError, match="deploy the stack with AwsSearchRegion"):
        deploy().limit_shared_key("aws", rate_per_second=1, monthly_budget=1)


def test_a_bare_entry_is_refused(acme):
    with pytest.raises(AdminError, match="write aws:shared"):
        acme.set_providers("acme", "brave,AWS")
    with pytest.raises(AdminError, match="write aws:shared"):
        acme.set_plan("free", providers="aws")


def test_the_budget_rule_holds_and_it_cannot_be_removed_while_listed(acme):
    with pytest.raises(AdminError, match="spend aws:shared without limit"):
        acme.create("wayne", providers="aws:shared")
    with pytest.raises(AdminError, match="still in the list"):
        acme.remove_shared_key("aws")


def test_a_tenant_searches_with_no_key(acme, run, search):
    assert search(**EVENT) == "ok"
    assert "ok: aws:shared answered for acme" in run("check acme").out


def test_a_refusal_is_blamed_on_the_role_and_no_key_is_asked_for(acme, run, server):
    server.may_search = lambda _: False
    for failed in (run("check acme"), run("check aws", group="shared")):
        said = failed.out + failed.err
        assert "denies bedrock-agentcore:InvokeWebSearch in us-east-1" in said
        assert "set-key" not in said


def test_a_stack_that_has_lost_its_region_says_so(acme, deploy, run):
    checks = deploy("later").doctor(tenant="acme").run()
    said = {check.name: f"{check.detail} {check.advice}" for check in checks}
    assert "has no AwsSearchRegion" in said["shared keys"]
    assert "aws:shared is not set up" in said["aws:shared"]
    assert "AwsSearchRegion" in run("check aws --stack-name later", group="shared").err
