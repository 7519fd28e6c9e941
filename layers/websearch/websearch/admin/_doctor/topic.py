"""The doctor's check of the alarms' topic. AWS drops in silence what it may not publish there.

This reads policies, and publishes nothing. It does not work out their conditions.
"""

import json
from fnmatch import fnmatchcase
from typing import Any

from websearch.admin._aws import ignoring
from websearch.admin._doctor.steps import Problem, Skip
from websearch.admin._stack import Stack

_ALARMS, _WARNINGS = "cloudwatch.amazonaws.com", "events.amazonaws.com"
_LOST = {_ALARMS: "alarms", _WARNINGS: "warnings of shared keys' budgets"}


def check(stack: Stack) -> str:
    """Check that both services can publish to the topic, and that someone listens."""
    with ignoring("AuthorizationError"):
        return _check(stack, stack.parameters["AlarmTopicArn"])
    raise Skip("These credentials may not look at it. It may be in another account.")


def _check(stack: Stack, arn: str) -> str:
    sns, topic = stack.aws("sns"), None
    with ignoring("NotFound"):
        topic = sns.call("get_topic_attributes", TopicArn=arn)["Attributes"]
    if not topic:
        raise Problem("It does not exist.", "Deploy with another AlarmTopicArn.")
    _check_policy("Its policy", topic.get("Policy") or "{}", "sns:Publish", arn)
    if key_id := topic.get("KmsMasterKeyId"):
        _check_key(stack, key_id)
    subscriptions = sns.listed("list_subscriptions_by_topic", "Subscriptions", TopicArn=arn)
    # A subscription has an ARN only once it is confirmed.
    if not any(each["SubscriptionArn"].startswith("arn:") for each in subscriptions):
        raise Problem(
            "It has no confirmed subscriber, so nobody is told of an alarm.",
            "Subscribe to it. An email address must follow the link that AWS sends.",
        )
    return "CloudWatch and EventBridge may publish to it, and it has a subscriber."


def _check_key(stack: Stack, key_id: str) -> None:
    kms = stack.aws("kms")
    is_awss = key_id.endswith("alias/aws/sns")
    key = {} if is_awss else kms.call("describe_key", KeyId=key_id)["KeyMetadata"]
    if is_awss or key.get("KeyManager") == "AWS":
        raise Problem(
            "It is encrypted with alias/aws/sns, under which no alarm or warning is published.",
            f"Turn its encryption off, or use a key of your own that admits {' and '.join(_LOST)}.",
        )
    policy = kms.call("get_key_policy", KeyId=key["Arn"], PolicyName="default")["Policy"]
    for action in ("kms:GenerateDataKey", "kms:Decrypt"):
        _check_policy("Its KMS key's policy", policy, action, key["Arn"])


def _check_policy(whose: str, policy: str, action: str, resource: str) -> None:
    statements = [
        statement
        for statement in _as_list(json.loads(policy).get("Statement"))
        if _covers(statement.get("Action"), action) and _covers(statement.get("Resource"), resource)
    ]
    if shut_out := [service for service in _LOST if not _admits(statements, service)]:
        raise Problem(
            f"{whose} does not admit {' or '.join(shut_out)}, so "
            f"{' and '.join(_LOST[service] for service in shut_out)} are lost.",
            f"Allow {action} to both {' and '.join(_LOST)}.",
        )


def _admits(statements: list[dict[str, Any]], service: str) -> bool:
    is_allowed = False
    for statement in statements:
        principal, is_conditional = statement.get("Principal", {}), "Condition" in statement
        is_anyone = principal == "*" or "*" in _as_list(principal.get("AWS"))
        if not (is_anyone or service in _as_list(principal.get("Service"))):
            continue
        if statement["Effect"] == "Allow":
            # A topic's default policy admits anyone from its own account. Only alarms pass that.
            is_allowed |= service == _ALARMS or not (is_anyone and is_conditional)
        elif not is_conditional:
            return False
    return is_allowed


def _covers(patterns: object, value: str) -> bool:
    return any(fnmatchcase(value.lower(), pattern.lower()) for pattern in _as_list(patterns))


def _as_list(value: Any) -> list[Any]:
    """A policy may give one value in place of a list."""
    return value if isinstance(value, list) else [value] if value else []
