"""A function's own AWS clients send what boto3's would, and raise what boto3's would."""

import json

import boto3
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.exceptions import ClientError

from tests.standins import tls
from tests.standins.aws import Aws, error, set_limits
from tests.standins.server import Server, http
from tests.support import EVENT, SECRET, eventually, outcome
from websearch._aws.function_clients import FunctionClients
from websearch._aws.signing import function_credentials

KEY = {"pk": {"S": "café"}}
CALLS = [
    ("dynamodb", "get_item", {"TableName": "limits", "Key": KEY, "ConsistentRead": True}),
    ("secretsmanager", "get_secret_value", {"SecretId": "websearch/acme/KEY"}),
    ("events", "put_events", {"Entries": [{"Source": "websearch", "Detail": "{}"}]}),
]


def both_clients(service):
    once = Config(retries={"total_max_attempts": 1})
    return FunctionClients(function_credentials()).client(service), boto3.client(
        service, config=once
    )


def signature_of(seen, url, service):
    """What AWS would make of a request, from the headers that it says are signed."""
    names = seen.headers["authorization"].split("SignedHeaders=")[1].split(",")[0].split(";")
    request = AWSRequest("POST", url + seen.target, {n: seen.headers[n] for n in names}, seen.body)
    request.context["timestamp"] = seen.headers["x-amz-date"]
    signer = SigV4Auth(boto3.Session().get_credentials(), service, "us-east-1")
    to_sign = signer.string_to_sign(request, signer.canonical_request(request))
    return names, signer.signature(to_sign, request)


@pytest.mark.parametrize(("service", "method", "arguments"), CALLS)
def test_the_request_is_boto3s(aws, monkeypatch, service, method, arguments):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "session")
    aws.always = http(200, {})
    for client in both_clients(service):
        getattr(client, method)(**arguments)
    ours, theirs = aws.seen
    assert (ours.target, json.loads(ours.body)) == (theirs.target, json.loads(theirs.body))
    for name in ("host", "content-type", "x-amz-target", "x-amz-security-token"):
        assert ours.headers[name] == theirs.headers[name]
    names, signature = signature_of(ours, aws.url, service)
    assert names == signature_of(theirs, aws.url, service)[0]
    assert ours.headers["authorization"].endswith(f"Signature={signature}")
    assert ours.headers["authorization"].split()[1] == theirs.headers["authorization"].split()[1]


@pytest.mark.parametrize(
    "reply",
    [
        http(
            400,
            {
                "__type": "com.amazonaws.dynamodb.v20120810#ConditionalCheckFailedException",
                "message": "The conditional request failed",
                "Item": KEY,
            },
        ),
        http(400, {"__type": "com.amazon.coral.service#AccessDeniedException", "Message": "No."}),
        http(400, {"__type": "ThrottlingException:http://internal.example/", "message": "Slow."}),
        http(503, b"<html>Unavailable</html>"),
    ],
)
def test_the_error_is_boto3s(aws, reply):
    aws.always = reply
    errors = []
    for client in both_clients("dynamodb"):
        with pytest.raises(ClientError) as caught:
            client.update_item(TableName="limits", Key=KEY)
        response = caught.value.response
        errors.append((response["Error"]["Code"], response.get("Item")))
    assert errors[0] == errors[1]


def test_the_tables_connection_is_opened_at_start_and_used_by_the_first_search(
    start, aws, dynamodb, brave
):
    aws.connections = 0
    search = start(limits_table="limits")
    assert eventually(lambda: aws.connections == 1)
    assert brave.connections == 0
    assert search(EVENT)["ok"]
    assert aws.connections == 2  # one for the table, and one for the key


def test_a_table_that_cannot_be_reached_does_not_stop_the_start(start, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_DYNAMODB", "http://127.0.0.1:9")
    assert "limits table" in start(limits_table="limits")(EVENT)["error"]["message"]


def test_aws_is_trusted_by_its_own_bundle(start, aws, monkeypatch, tmp_path):
    with Aws(tls.authority(tmp_path / "aws.pem", "127.0.0.1")) as private:
        private.secrets = aws.secrets
        monkeypatch.setenv("AWS_ENDPOINT_URL_SECRETS_MANAGER", private.url)
        assert outcome(start()(EVENT)) == "internal_error"
        monkeypatch.setenv("AWS_CA_BUNDLE", str(tmp_path / "aws.pem"))
        assert outcome(start()(EVENT)) == "ok"
    assert private.calls("GetSecretValue")[-1] == {"SecretId": SECRET}
    assert not aws.seen


def test_without_credentials_nothing_is_sent_and_the_operator_is_needed(start, aws, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    failure = start()(EVENT)["error"]
    assert "not set up correctly" in failure["message"]
    assert (failure["retryable"], len(aws.seen)) == (False, 0)


def test_credentials_from_an_endpoint_are_renewed_when_they_run_out(aws, monkeypatch):
    def credentials(name, until):
        fields = {"AccessKeyId": name, "SecretAccessKey": "s", "Token": "t", "Expiration": until}
        return http(200, fields)

    aws.always = http(200, {})
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with Server() as issuer:
        issuer.script.append(credentials("OLD", "2020-01-01T00:00:00Z"))
        issuer.always = credentials("NEW", "2100-01-01T00:00:00Z")
        monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", issuer.url)
        monkeypatch.setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN", "from-lambda")
        FunctionClients(function_credentials()).client("dynamodb").get_item()
    assert "Credential=NEW/" in aws.seen[0].headers["authorization"]
    assert [seen.headers["authorization"] for seen in issuer.seen] == ["from-lambda"] * 2


CONFLICT = error("TransactionConflictException")


@pytest.mark.parametrize("in_flight", [0, 5], ids=["without a lease", "with a lease"])
def test_writes_that_meet_a_transaction_are_tried_again_and_count_once(
    platform, aws, dynamodb, brave, in_flight
):
    search = platform.start(max_in_flight=in_flight)
    aws.next_replies("UpdateItem", CONFLICT, CONFLICT)
    assert outcome(search(EVENT)) == "ok"
    assert (platform.searches(), len(brave.seen)) == (1, 1)

    set_limits(dynamodb, "acme", monthly_budget=1)
    aws.next_replies("UpdateItem", CONFLICT)
    assert outcome(search(EVENT)) == "quota_exceeded"


def test_a_refund_that_meets_a_transaction_is_made_once(platform, aws, brave):
    search = platform.start(max_in_flight=0)
    assert outcome(search(EVENT)) == "ok"
    brave.always = http(401)
    aws.next_replies("UpdateItem", None, CONFLICT, CONFLICT)
    assert outcome(search(EVENT)) == "provider_auth"
    assert eventually(lambda: platform.searches() == 1)


def test_a_transaction_that_never_ends_is_an_outage_after_a_few_tries(platform, aws, brave):
    search = platform.start(max_in_flight=0)
    aws.next_replies("UpdateItem", *[CONFLICT] * 20)
    assert search(EVENT)["error"]["retryable"] is True
    assert 2 < len(aws.calls("UpdateItem")) < 7
    assert not brave.seen
