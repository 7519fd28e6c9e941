"""SnapStart: the published versions on the emulator, and the hooks under AWS's runtime client."""

import json
import os
import shutil
from contextlib import contextmanager
from types import SimpleNamespace

import boto3
import pytest

from tests.stack.conftest import reaching
from tests.standins.brave import Plan
from tests.standins.events import with_jwt
from tests.standins.runtime import Instance
from tests.standins.server import Server, http
from tests.support import EVENT, KEY, QUERY, ROOT, SECRET, outcome
from websearch import Client

FUNCTIONS = ("SearchFunction", "ApiFunction", "AuthorizerFunction")
BODY = json.dumps({"query": QUERY})


@pytest.fixture(scope="module")
def stack(cloud, deployed, shared_brave):
    """A stack that had SnapStart turned on by an update."""
    cloud.deploy("snap", **reaching(shared_brave), ApiTokens="true")
    cloud.tenant("snap", "set-key", "acme", stdin=KEY)
    token = cloud.tenant("snap", "token", "create", "acme").strip()
    return SimpleNamespace(token=token, **cloud.deploy("snap", SnapStart="true"))


def live_versions(cloud):
    functions, names = cloud.client("lambda"), cloud.resources("snap")
    return [
        functions.get_function_configuration(FunctionName=names[name], Qualifier="live")
        for name in FUNCTIONS
    ]


def test_every_caller_reaches_the_published_version(cloud, stack, environment, execute):
    """The unpublished copies are broken first, so an answer can only come from a version."""
    functions, names = cloud.client("lambda"), cloud.resources("snap")
    for name in FUNCTIONS:
        functions.update_function_configuration(FunctionName=names[name], Handler="app.missing")
    try:
        assert Client(stack.SearchFunction, session=boto3.Session()).search(QUERY, tenant="acme").ok
        assert cloud.invoke(stack.SearchFunctionArn, **EVENT)["ok"]
        assert cloud.invoke(stack.ApiFunctionArn, **with_jwt(body=BODY))["statusCode"] == 200
        assert cloud.http("POST", stack.TokenApiUrl + "/search", BODY, token=stack.token)[0] == 200
        execution = execute(stack.StateMachineArn, queries=[QUERY])
        assert json.loads(execution["output"])["answers"][0]["ok"]
        assert "errorType" in cloud.invoke(names["SearchFunction"], **EVENT)
    finally:
        for name in FUNCTIONS:
            functions.update_function_configuration(FunctionName=names[name], Handler="app.handler")


def test_the_aliases_have_snapshots_permissions_and_no_retries(cloud, stack):
    functions, names = cloud.client("lambda"), cloud.resources("snap")
    for version in live_versions(cloud):
        assert version["SnapStart"]["OptimizationStatus"] == "On"
    for name in ("ApiFunction", "AuthorizerFunction"):
        policy = functions.get_policy(FunctionName=names[name], Qualifier="live")["Policy"]
        assert "apigateway.amazonaws.com" in policy
    retries = functions.get_function_event_invoke_config(
        FunctionName=names["SearchFunction"], Qualifier="live"
    )
    assert retries["MaximumRetryAttempts"] == 0


def test_a_changed_parameter_is_published_and_the_old_version_goes(cloud, stack, provider):
    cloud.deploy("snap", Enabled="false")
    assert outcome(cloud.invoke(stack.SearchFunction, **EVENT)) == "disabled"
    cloud.deploy("snap", Enabled="true")
    assert outcome(cloud.invoke(stack.SearchFunction, **EVENT)) == "ok"
    name = cloud.resources("snap")["SearchFunction"]
    versions = cloud.client("lambda").list_versions_by_function(FunctionName=name)["Versions"]
    assert len([version for version in versions if version["Version"] != "$LATEST"]) == 1


def test_changed_code_and_a_changed_layer_are_published(cloud, stack, tmp_path):
    built = shutil.copytree(cloud.built, tmp_path / ".aws-sam/build")
    shutil.copytree(ROOT / "functions", tmp_path / "functions")
    cloud.deploy("snap", built / "template.yaml")
    handler = [tmp_path / "functions/api/app.py", built / "ApiFunction/app.py"]
    for files in (handler, [built / "Layer/python/websearch/__init__.py"]):
        before = live_versions(cloud)
        for file in files:
            file.write_text(file.read_text() + "# changed\n")
        cloud.deploy("snap", built / "template.yaml")
        for old, new in zip(before, live_versions(cloud), strict=True):
            assert int(new["Version"]) > int(old["Version"])


def test_snapstart_can_be_turned_off_again(cloud, stack, provider):
    outputs = cloud.deploy("snap", SnapStart="false")
    try:
        assert cloud.invoke(outputs["SearchFunction"], **EVENT)["ok"]
        assert cloud.http("POST", stack.TokenApiUrl + "/search", BODY, token=stack.token)[0] == 200
        assert "SearchVersion" not in cloud.resources("snap")
    finally:
        cloud.deploy("snap", SnapStart="true")


def credentials(name):
    fields = {"SecretAccessKey": "test", "Token": "test", "Expiration": "2100-01-01T00:00:00Z"}
    return http(200, {"AccessKeyId": name} | fields)


@pytest.fixture
def restored(brave, aws, dynamodb):
    """Starts a function for a snapshot, changes all that it could have kept, and restores it."""

    def restored(function):
        with Server() as issuer:  # Under SnapStart, credentials come from an endpoint like this.
            issuer.always = credentials("BEFORE")
            variables = {
                name: value
                for name, value in os.environ.items()
                if name.startswith(("AWS_", "WEBSEARCH_", "SSL_")) and "ACCESS_KEY" not in name
            } | {
                "AWS_LAMBDA_INITIALIZATION_TYPE": "snap-start",
                "AWS_CONTAINER_CREDENTIALS_FULL_URI": issuer.url,
                "WEBSEARCH_LIMITS_TABLE": "limits",
            }
            with Instance(f"functions/{function}", variables) as instance:
                instance.wait_for_snapshot()
                instance.ports_in_snapshot = instance.connected_ports()
                issuer.always = credentials("AFTER")
                aws.secrets[SECRET], brave.plans["rotated"] = "rotated", Plan()
                aws.seen.clear()
                instance.restore()
                yield instance

    return contextmanager(restored)


def signers(aws):
    return {
        seen.headers["authorization"].split("Credential=")[1].split("/")[0] for seen in aws.seen
    }


@pytest.mark.parametrize(
    ("function", "event"), [("search", EVENT), ("api", with_jwt(body=BODY))], ids=["search", "api"]
)
def test_a_restored_search_uses_nothing_from_before(restored, aws, brave, function, event):
    with restored(function) as instance:
        assert instance.ports_in_snapshot == {instance.port}  # only the runtime's own
        instance.invoke(event)
    assert signers(aws) == {"AFTER"}
    assert [seen.headers["x-subscription-token"] for seen in brave.seen] == ["rotated"]


def test_a_restored_authorizer_uses_nothing_from_before(restored, aws):
    with restored("authorizer") as instance:
        assert instance.ports_in_snapshot == {instance.port}
        verdict = instance.invoke({"identitySource": [f"Bearer wst_acme_{'0' * 64}"]})
    assert verdict == {"isAuthorized": False}
    assert signers(aws) == {"AFTER"}
