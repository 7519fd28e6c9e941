"""Stack updates that must lose nothing: between options, and after a delete."""

import json

import pytest

from tests.stack.conftest import reaching, search
from tests.support import KEY

BODY = json.dumps({"query": "class"})


def items(cloud, table):
    found = cloud.client("dynamodb").scan(TableName=table)["Items"]
    return {item["pk"]["S"]: item for item in found}


def test_the_table_outlives_its_use_and_its_stack(cloud, deployed, provider):
    first = cloud.deploy("retired", **reaching(provider))
    table = first["LimitsTable"]
    cloud.tenant("retired", "set-key", "acme", stdin=KEY)
    cloud.tenant("retired", "limit", "acme", "--monthly-budget", "2")
    assert search(cloud, first) == "ok"
    stored = items(cloud, table)

    unlimited = cloud.deploy("retired", TenantLimits="false")
    assert unlimited["LimitsTable"] == table
    assert [search(cloud, unlimited) for _ in range(2)] == ["ok", "ok"]
    cloud.deploy("retired", ExistingTable=table)
    assert items(cloud, table) == stored
    cloud.delete("retired")
    assert items(cloud, table) == stored

    with pytest.raises(AssertionError, match=f"Add ExistingTable={table}"):
        cloud.run("make", "deploy", "STACK=retired")
    # Under the old name, the emulator would give the stack's own table the old one's name too.
    inherited = {"ExistingTable": table, "SecretPrefix": "retired"}
    heir = cloud.deploy("heir", **reaching(provider), **inherited, ApiTokens="true")
    assert heir["LimitsTable"] == table
    token = cloud.tenant("heir", "token", "create", "acme").strip()
    assert cloud.http("POST", heir["TokenApiUrl"] + "/search", BODY, token=token)[0] == 200
    assert search(cloud, heir) == "quota_exceeded"


def test_a_failed_first_deploy_leaves_no_table(cloud, deployed):
    with pytest.raises(AssertionError, match="ROLLBACK_COMPLETE"):
        cloud.deploy("unfinished", cloud.failing_template())
    events = cloud.client("cloudformation").describe_stack_events(StackName="unfinished")
    steps = {(each["LogicalResourceId"], each["ResourceStatus"]) for each in events["StackEvents"]}
    assert ("LimitsTable", "CREATE_COMPLETE") in steps
    assert "unfinished" not in str(cloud.client("dynamodb").list_tables()["TableNames"])


def test_a_stack_goes_from_jwts_to_iam_and_leaves_its_vpc(cloud, deployed, issuer, provider):
    vpc = {"SubnetIds": "subnet-0123456789abcdef0", "SecurityGroupIds": "sg-0123456789abcdef0"}
    jwt = {"JwtIssuer": issuer.url, "JwtAudience": "search"}
    cloud.deploy("moved", **reaching(provider), **vpc, **jwt)
    cloud.tenant("moved", "set-key", "acme", stdin=KEY)

    outputs = cloud.deploy("moved", **dict.fromkeys(vpc | jwt, ""))

    url = outputs["ApiUrl"] + "/tenants/acme/search"
    caller = cloud.user("after-jwts", cloud.tenant("moved", "policy", "acme"))
    assert cloud.http("POST", url, BODY, caller)[0] == 200
    assert cloud.http("POST", url, BODY, token=issuer.token(tenant="acme"))[0] == 403
    assert {route["AuthorizationType"] for route in cloud.routes("moved").values()} == {"AWS_IAM"}
    resources = cloud.resources("moved")
    assert "ApiAuthorizer" not in resources
    iam, role = cloud.client("iam"), resources["FunctionRole"]
    assert iam.list_attached_role_policies(RoleName=role)["AttachedPolicies"] == []
    kept = iam.get_role_policy(RoleName=role, PolicyName="search")["PolicyDocument"]
    assert "ec2:DeleteNetworkInterface" in json.dumps(kept)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"TenantLimits": "false", "MonthlyBudget": 5}, "need TenantLimits=true"),
        ({"TenantLimits": "false", "RatePerSecond": 1}, "need TenantLimits=true"),
        ({"AllowedOrigins": "https://app.example.com/"}, "AllowedOrigins"),
    ],
)
def test_the_template_refuses_mistakes_for_those_who_run_sam(cloud, deployed, parameters, message):
    with pytest.raises(AssertionError, match=f"(?s)Failed to create changeset.*{message}"):
        cloud.deploy("websearch", **parameters)


def test_make_deploy_stops_before_it_changes_anything(cloud, deployed):
    with pytest.raises(AssertionError, match="Did you mean MonthlyBudget"):
        cloud.run("make", "deploy", "STACK=mistyped", "PARAMETERS=MontlyBudget=5")
    stacks = cloud.client("cloudformation").list_stacks()["StackSummaries"]
    assert "mistyped" not in [stack["StackName"] for stack in stacks]
