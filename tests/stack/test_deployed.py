"""The real template in ministack: onboarding, IAM, both kinds of API, and Client."""

import json

import boto3
import pytest
from botocore.exceptions import ClientError

from tests.stack.conftest import KEYS, keys_used
from tests.standins.runtime import LAYER
from tests.support import KEY, outcome
from websearch import Client, MissingSecret, Tool

BODY = json.dumps({"query": "class", "count": 2})


def test_sam_builds_the_same_layer_as_make(cloud, deployed):
    def sources(folder):
        files = [file for file in folder.rglob("*") if file.is_file()]
        return {f.relative_to(folder): f.suffix == ".py" and f.read_bytes() for f in files}

    assert sources(cloud.built / "Layer/python") == sources(LAYER)


def test_an_iam_caller_searches_as_its_own_tenant_alone(cloud, deployed, caller, provider):
    def status(method, path, body=None, session=caller):
        return cloud.http(method, deployed.ApiUrl + path, body, session)[0]

    assert status("POST", "/tenants/acme/search", BODY) == 200
    assert status("GET", "/tenants/acme/search?query=a%20class&count=1") == 200
    for path in ("/tenants/initech/search", "/tenants/acme2/search", "/search"):
        assert status("POST", path, BODY) == 403
    for path in ("/tenants/acme/search", "/search", "/"):
        assert status("POST", path, BODY, session=None) == 403
    assert keys_used(provider) == [KEY, KEY]


def test_mistakes_reach_the_function_and_get_its_errors(cloud, deployed):
    for method, path, status in [
        ("PUT", "/tenants/acme/search", 405),
        ("GET", "/elsewhere", 404),
        ("POST", "/tenants/acme/search", 400),
    ]:
        reply = cloud.http(method, deployed.ApiUrl + path, "{", cloud.session)
        assert reply[0] == status
        assert outcome(reply[1]) == "invalid_request"


def test_a_token_searches_as_its_own_tenant_alone(cloud, second, issuer, provider):
    def status(path, **claims):
        return cloud.http(
            "POST", second.ApiUrl + path, BODY, token=claims and issuer.token(**claims)
        )[0]

    assert status("/search", tenant="acme") == status("/tenants/acme/search", tenant="acme") == 200
    assert status("/tenants/acme/search", tenant="initech") == status("/search", sub="acme") == 403
    assert status("/search") == status("/") == status("/search", tenant="acme", aud="other") == 401
    assert status("/search", tenant="initech") == 424  # its key belongs to the other stack
    assert keys_used(provider) == [KEY, KEY]


def test_client_and_the_tool(deployed, environment, provider):
    client = Client(deployed.SearchFunction, session=boto3.Session())
    assert json.loads(Tool(client, tenant="initech").call({"query": "class"}))["results"]
    with pytest.raises(MissingSecret):
        client.search("class", tenant="nobody")
    assert keys_used(provider) == [KEYS["initech"]]


def test_the_role_reads_no_secret_outside_its_prefix(cloud, deployed, second):
    secrets = cloud.client("secretsmanager", cloud.as_role_of(deployed.SearchFunction))
    cloud.client("secretsmanager").create_secret(Name="websearch-old/acme/KEY", SecretString="x")
    assert (
        secrets.get_secret_value(SecretId="websearch/acme/BRAVE_SEARCH_KEY")["SecretString"] == KEY
    )
    for outside in ("second/acme/BRAVE_SEARCH_KEY", "websearch-old/acme/KEY"):
        with pytest.raises(ClientError, match="AccessDenied"):
            secrets.get_secret_value(SecretId=outside)


def test_a_default_stack_runs_on_arm64_with_no_managed_policy(cloud, deployed):
    names = cloud.resources("websearch")
    function = cloud.client("lambda").get_function(FunctionName=names["SearchFunction"])
    assert function["Configuration"]["Architectures"] == ["arm64"]
    attached = cloud.client("iam").list_attached_role_policies(RoleName=names["FunctionRole"])
    assert attached["AttachedPolicies"] == []


def test_the_options_take_effect(cloud, deployed, second):
    functions = cloud.client("lambda")
    role = functions.get_function_configuration(FunctionName=second.SearchFunction)["Role"]
    attached = cloud.client("iam").list_attached_role_policies(RoleName=role.rpartition("/")[2])
    assert [policy["PolicyName"] for policy in attached["AttachedPolicies"]] == [
        "AWSLambdaVPCAccessExecutionRole"
    ]
    secret = cloud.client("secretsmanager").describe_secret(SecretId="second/acme/BRAVE_SEARCH_KEY")
    assert secret["KmsKeyId"] == second.kms_key
    for function in (deployed.SearchFunction, deployed.ApiFunctionArn):
        retries = functions.get_function_event_invoke_config(
            FunctionName=function, Qualifier="$LATEST"
        )
        assert retries["MaximumRetryAttempts"] == 0
