"""The runbook's commands, run as they are printed, on a stack that has each kind of trouble."""

import boto3
import pytest

from tests.support import KEY, samples

POOR, BILL, LEAK, WHO_FAILS, SECOND_PROVIDER, DRY, _ = samples("docs/runbook.md", "sh")


@pytest.fixture
def admin(deploy):
    """acme has a key of its own, and initech is on the plan pro, which has a shared key."""
    admin = deploy(outputs={"LogGroup": "log"})
    boto3.client("logs").create_log_group(logGroupName="log")
    admin.create("acme", monthly_budget=100)
    admin.set_key("acme", KEY)
    admin.set_shared_key("brave", KEY, rate_per_second="off", monthly_budget=100)
    admin.set_plan("pro", providers="brave:shared", monthly_budget=100)
    admin.create("initech", plan="pro")
    return admin


@pytest.fixture
def follow(admin, cli):
    """Runs a sample's lines, and returns their exit statuses and all that they printed."""

    def follow(sample, stdin=""):
        lines = (line.removeprefix("websearch ").partition(" #")[0] for line in sample.splitlines())
        results = [cli(line, stdin) for line in lines]
        return [each.code for each in results], "".join(each.out + each.err for each in results)

    return follow


def test_poor_results_are_traced_to_a_restriction(admin, follow):
    admin.restrict("acme", include_domains="exmaple.org")
    codes, printed = follow(POOR)
    assert (set(codes), "exmaple.org" in printed, "found nothing" in printed) == ({0}, True, True)
    assert set(follow(BILL)[0]) == {0}


def test_a_leaked_token_is_replaced(admin, follow):
    leaked = admin.create_token("acme")
    assert follow(LEAK, leaked.token)[0] == [0, 0, 0]
    (kept,) = admin.tokens("acme")
    assert kept.id != leaked.id


def test_every_tenant_outlives_a_provider_that_is_down(follow, search, brave, tavily):
    brave.fault = "outage"
    assert search(tenant="acme") == search(tenant="initech") == "provider_error"
    assert set(follow(WHO_FAILS + SECOND_PROVIDER, tavily.key)[0]) == {0}
    assert search(tenant="acme") == search(tenant="initech") == "ok"


def test_a_shared_key_that_is_dry_names_its_remedy(admin, follow, search):
    admin.limit_shared_key("brave", monthly_budget=1)
    assert search(tenant="initech") == "ok"
    codes, printed = follow(DRY)
    assert (codes, "shared limit brave --monthly-budget N" in printed) == ([0, 1], True)
