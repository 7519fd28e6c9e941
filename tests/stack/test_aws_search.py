"""AWS's own search on a deployed stack, where the functions' role is all that allows it."""

import pytest

from tests.stack.conftest import reaching
from tests.standins.aws_search import AwsSearch
from tests.support import KEY, QUERY, outcome
from websearch.admin import Admin
from websearch.providers.aws import ACTION

NAME = "keyless"
REGION = "eu-west-1"


@pytest.fixture
def server():
    with AwsSearch() as server:
        server.region, server.credentials = REGION, None
        yield server


def test_the_role_may_search_only_in_its_region_and_a_rollback_spares_other_tenants(
    cloud, environment, provider, server, release
):
    def may_search(function, region):
        """The emulator has no such service, so its IAM is asked about the role instead."""
        role = cloud.client("lambda").get_function_configuration(FunctionName=function)["Role"]
        tool = f"arn:aws:bedrock-agentcore:{region}:aws:tool/web-search.v1"
        (verdict,) = cloud.client("iam").simulate_principal_policy(
            PolicySourceArn=role, ActionNames=[ACTION], ResourceArns=[tool]
        )["EvaluationResults"]
        return verdict["EvalDecision"] == "allowed"

    parameters = reaching(provider) | {"AwsUrl": server.url}
    function = cloud.deploy(NAME, **parameters, AwsSearchRegion=REGION)["SearchFunction"]
    assert may_search(function, REGION)
    assert not may_search(function, "us-east-1")
    assert not may_search(cloud.outputs("websearch")["SearchFunction"], REGION)

    admin = Admin(NAME)
    admin.limit_shared_key("aws", rate_per_second=10, monthly_budget=100)
    admin.create("keyless", providers="aws:shared", monthly_budget=10)
    admin.create("mixed", providers="aws:shared,brave", monthly_budget=10)
    for tenant in ("acme", "mixed"):
        admin.set_key(tenant, KEY, provider="brave")
    assert cloud.invoke(function, tenant="mixed", query=QUERY)["provider"] == "aws"
    checks = admin.doctor(tenant="keyless", providers=True).run()
    found = {check.name: check.status for check in checks if check.name.startswith("aws")}
    # The stand-in's small web has no site under .gov, and its undated pages pass a filter.
    assert found == {
        "aws:shared": "ok",
        "aws: a suffix": "failed",
        "aws: dates": "failed",
        "aws: adult sites": "ok",
    }

    billed = server.billed
    cloud.deploy(NAME, release.template, **reaching(provider))
    replies = {
        tenant: cloud.invoke(function, tenant=tenant, query=QUERY)
        for tenant in ("acme", "mixed", "keyless")
    }
    assert [outcome(reply) for reply in replies.values()] == ["ok", "ok", "internal_error"]
    assert server.billed == billed
    assert not may_search(function, REGION)
    assert admin.status("mixed").searches == 2
