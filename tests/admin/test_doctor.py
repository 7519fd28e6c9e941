"""The doctor's checks that need no deployed function. tests/stack has the others."""

import json

import boto3
import pytest

from tests.standins.server import http

ALARMS, EVENTS = "cloudwatch.amazonaws.com", "events.amazonaws.com"


def policy(*statements):
    return json.dumps({"Version": "2012-10-17", "Statement": list(statements)})


def allow(*services, **fields):
    usual = {"Effect": "Allow", "Action": "SNS:Publish", "Resource": "*"}
    return usual | {"Principal": {"Service": list(services)}} | fields


def checks(admin):
    return {check.name: check for check in admin.doctor().run()}


@pytest.fixture
def topic_check(deploy):
    def topic_check(is_subscribed=True, **attributes):
        sns = boto3.client("sns")
        arn = sns.create_topic(Name="alarms")["TopicArn"]
        for name, value in attributes.items():
            sns.set_topic_attributes(TopicArn=arn, AttributeName=name, AttributeValue=value)
        if is_subscribed:
            sns.subscribe(TopicArn=arn, Protocol="sqs", Endpoint=arn.replace(":sns:", ":sqs:"))
        return checks(deploy(AlarmTopicArn=arn))["alarm topic"]

    return topic_check


@pytest.mark.parametrize(
    ("statements", "shut_out"),
    [
        ([allow(ALARMS, EVENTS)], []),
        ([allow(ALARMS, Action=["sns:*"]), allow(Principal={"Service": EVENTS})], []),
        ([allow(Principal="*"), allow(Principal="*", Effect="Deny", Condition={"Bool": {}})], []),
        ([allow(EVENTS)], [ALARMS]),
        (None, [EVENTS]),
        ([allow(ALARMS, EVENTS), allow(EVENTS, Effect="Deny")], [EVENTS]),
        ([allow(ALARMS, EVENTS, Action="sns:Subscribe")], [ALARMS, EVENTS]),
        ([allow(ALARMS, EVENTS, Resource="arn:aws:sns:*:*:other")], [ALARMS, EVENTS]),
    ],
)
def test_the_topics_policy_must_admit_both_services(topic_check, statements, shut_out):
    check = topic_check(Policy=policy(*statements)) if statements else topic_check()
    assert check.status == ("failed" if shut_out else "ok")
    assert [service for service in (ALARMS, EVENTS) if service in check.detail] == shut_out


def test_the_topic_needs_a_subscriber(topic_check):
    check = topic_check(is_subscribed=False, Policy=policy(allow(ALARMS, EVENTS)))
    assert (check.status, "no confirmed subscriber" in check.detail) == ("failed", True)


def test_nothing_is_published_under_awss_own_key(topic_check):
    check = topic_check(Policy=policy(allow(ALARMS, EVENTS)), KmsMasterKeyId="alias/aws/sns")
    assert (check.status, "alias/aws/sns" in check.detail) == ("failed", True)


@pytest.mark.parametrize(("services", "status"), [([ALARMS, EVENTS], "ok"), ([EVENTS], "failed")])
def test_the_operators_own_key_must_admit_both_too(topic_check, services, status):
    use = policy(allow(*services, Action=["kms:Decrypt", "kms:GenerateDataKey*"]))
    key = boto3.client("kms").create_key(Policy=use)["KeyMetadata"]["KeyId"]
    assert topic_check(Policy=policy(allow(ALARMS, EVENTS)), KmsMasterKeyId=key).status == status


def test_a_topic_that_is_gone(deploy):
    admin = deploy(AlarmTopicArn="arn:aws:sns:us-east-1:123456789012:gone")
    assert checks(admin)["alarm topic"].detail == "It does not exist."


@pytest.mark.parametrize(
    ("is_on", "attribute", "status"),
    [(True, "expires", "ok"), (False, "expires", "failed"), (True, "other", "failed")],
)
def test_users_counts_must_expire(admin, dynamodb, is_on, attribute, status):
    dynamodb.update_continuous_backups(
        TableName="records", PointInTimeRecoverySpecification={"PointInTimeRecoveryEnabled": True}
    )
    assert checks(admin)["records table"].advice == (
        "To turn that on, run: aws dynamodb update-time-to-live --table-name records "
        "--time-to-live-specification Enabled=true,AttributeName=expires"
    )
    dynamodb.update_time_to_live(
        TableName="records", TimeToLiveSpecification={"Enabled": is_on, "AttributeName": attribute}
    )
    assert checks(admin)["records table"].status == status


def test_a_stack_that_is_being_updated_lacks_outputs_and_ids(deploy, aws):
    admin, usual = deploy(outputs={"RecordsTable": None}), aws.answer
    admin.stack.status = "UPDATE_IN_PROGRESS"
    being_created = (
        "<DescribeStackResourcesResponse><DescribeStackResourcesResult><StackResources><member>"
        "<LogicalResourceId>AuthorizerFunction</LogicalResourceId>"
        "</member></StackResources></DescribeStackResourcesResult>"
        "</DescribeStackResourcesResponse>"
    )
    aws.answer = lambda seen: (
        http(200, being_created.encode(), {"Content-Type": "text/xml"})
        if b"DescribeStackResources" in seen.body
        else usual(seen)
    )
    found = checks(admin)
    assert "Wait until that ends" in found["stack"].advice
    for name in ("records table", "API function", "authorizer function", "/token/search"):
        assert found[name].status == "skipped", found[name]


def test_a_stack_that_has_no_outputs_yet_fails_with_its_status(deploy, run):
    boto3.client("cloudformation").create_stack(StackName="new", TemplateBody='{"Resources": {}}')
    done = run("--stack-name new", group="doctor")
    assert (done.code, "It is CREATE_" in done.out) == (1, True)


def test_search_is_to_be_switched_on_only_after_the_other_faults_are_mended(deploy):
    """A restored table has revoked tokens until the steps under the history's check are taken."""
    check = checks(deploy(Enabled="false"))["stack"]
    assert check.status == "failed"
    assert check.advice.startswith("Mend any other check that fails, and then deploy")
