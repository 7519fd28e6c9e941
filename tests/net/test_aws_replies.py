"""A broken reply from AWS is never taken for an answer."""

import pytest
from botocore.exceptions import ResponseStreamingError

from tests.standins.server import hang_up, http
from tests.support import EVENT, outcome
from websearch._aws import calls
from websearch.cli import main

UNFRAMED = b"HTTP/1.1 200 OK\r\n\r\n"
BROKEN = {
    "cut in the status": hang_up(b"HTTP/1.1 200 O"),
    "cut before the length": hang_up(b"HTTP/1.1 200 OK\r\nContent-Length:"),
    "empty": http(200),
    "blank": http(200, b"\r\n"),
    "a portal's page": http(200, b"<html>Sign in</html>"),
    "null": http(200, b"null"),
    "cut after a brace": hang_up(UNFRAMED + b'{"Item": {"pk": {"S": "acme"}'),
    "cut, and given a length": http(200, b'{"Item": {"pk": {"S": "acme"}'),
    "cut XML": hang_up(UNFRAMED + b"<DescribeStacksResponse><Describe"),
}
broken = pytest.mark.parametrize("reply", BROKEN.values(), ids=BROKEN)


def client(service):
    return calls.client(service, attempts=1, seconds=5)


@broken
def test_a_broken_reply_is_not_an_absent_item(aws, reply):
    aws.always = reply
    with pytest.raises(ResponseStreamingError, match="DynamoDB's reply to GetItem"):
        client("dynamodb").get_item(TableName="limits", Key={})


@broken
def test_the_command_says_so_in_one_line(aws, capsys, reply):
    aws.always = reply
    assert main(["tenant", "list"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "CloudFormation's reply to DescribeStacks was empty, cut off or garbled" in line


@pytest.mark.parametrize("name", ["cut before the length", "empty"])
def test_no_search_is_sent_without_its_restrictions(start, aws, dynamodb, brave, name):
    aws.next_replies("GetItem", *[BROKEN[name]] * 4)
    assert outcome(start(limits_table="limits")(EVENT)) == "internal_error"
    assert not brave.seen


@pytest.mark.parametrize("reply", [http(200, {}), http(200, b"{ }\n"), hang_up(UNFRAMED + b"{}")])
def test_an_absent_item_is_still_an_answer(aws, reply):
    aws.always = reply
    assert "Item" not in client("dynamodb").get_item(TableName="limits", Key={})


def test_an_operation_without_output_needs_no_body(aws):
    aws.always = http(200)
    reply = client("secretsmanager").tag_resource(SecretId="a", Tags=[])
    assert reply["ResponseMetadata"]["HTTPStatusCode"] == 200


def test_a_whole_payload_needs_no_length(aws):
    aws.always = hang_up(UNFRAMED + b'{"ok": true}')
    assert client("lambda").invoke(FunctionName="search")["Payload"].read() == b'{"ok": true}'
