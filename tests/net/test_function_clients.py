"""A function's own AWS clients send what boto3's would, and raise what boto3's would."""

import json

import boto3
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.exceptions import ClientError

from tests.standins.server import http
from tests.support import EVENT, eventually
from websearch._aws.function_clients import FunctionClients

KEY = {"pk": {"S": "café"}}
CALLS = [
    ("dynamodb", "get_item", {"TableName": "limits", "Key": KEY, "ConsistentRead": True}),
    ("secretsmanager", "get_secret_value", {"SecretId": "websearch/acme/KEY"}),
    ("events", "put_events", {"Entries": [{"Source": "websearch", "Detail": "{}"}]}),
]


def both_clients(service):
    once = Config(retries={"total_max_attempts": 1})
    return FunctionClients().client(service), boto3.client(service, config=once)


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
        errors.append((caught.typename, response["Error"]["Code"], response.get("Item")))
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
