"""The IAM policies that an operator hands out."""

import json
from typing import Any

from websearch._store import profiles, shared, tokens
from websearch.admin import _history
from websearch.admin._stack import Stack
from websearch.admin._types import AdminError

Policy = dict[str, Any]


def for_caller(stack: Stack, tenant: str) -> Policy:
    """The policy that lets a caller search over HTTP as this tenant alone."""
    template = stack.outputs.get("CallerPolicy")
    if not template:
        raise AdminError("This stack's API takes JWTs, so its callers need no IAM policy.")
    return dict(json.loads(template.replace("{tenant}", tenant)))


def for_signup(stack: Stack) -> Policy:
    """The least policy for code that signs tenants up.

    It reads no key and deletes no secret. Of the table, it changes only tenants' own items, their
    profiles and their tokens: no plan, no shared key, and no settled day. It adds tenants'
    records, and can neither read nor delete one.
    """
    secrets, table, records = _resources(stack)

    def only(statement: Policy, operator: str, *patterns: str) -> Policy:
        keys = {f"ForAllValues:{operator}": {"dynamodb:LeadingKeys": list(patterns)}}
        return statement | {"Condition": keys}

    update = _allow("dynamodb", ["UpdateItem"], table)
    secret_actions = ["CreateSecret", "DescribeSecret", "RestoreSecret", "UpdateSecret"]
    statements = [
        _allow("cloudformation", ["DescribeStacks"], stack.arn),
        _allow("secretsmanager", secret_actions, f"{secrets}/*"),
        _allow("secretsmanager", secret_actions, f"{secrets}/{shared.OWNER}/*")
        | {"Effect": "Deny"},
        _allow("dynamodb", ["ConditionCheckItem", "GetItem"], table),
        only(update, "StringNotLike", "*#*"),
        only(update, "StringLike", f"{profiles.KEY_PREFIX}*", f"{tokens.KEY_PREFIX}*"),
        only(
            _allow("dynamodb", ["PutItem"], records), "StringLike", f"{_history.KEY_PREFIX}tenant:*"
        ),
    ]
    if stack.kms_key:
        region = stack.arn.split(":")[3]
        use = _allow("kms", ["Decrypt", "Encrypt", "GenerateDataKey"], stack.kms_key)
        through_secrets = {"kms:ViaService": f"secretsmanager.{region}.amazonaws.com"}
        statements.append(use | {"Condition": {"StringEquals": through_secrets}})
    return {"Version": "2012-10-17", "Statement": statements}


def for_support(stack: Stack) -> Policy:
    """The policy for the commands that only look. It gets no key, and changes nothing."""
    secrets, table, records = _resources(stack)
    log = _arn(stack, "logs", f"log-group:{stack.output('LogGroup')}")
    statements = [
        _allow("cloudformation", ["DescribeStacks"], stack.arn),
        _allow("secretsmanager", ["DescribeSecret"], f"{secrets}/*"),
        _allow("secretsmanager", ["ListSecrets"], "*"),  # AWS takes no narrower resource for it.
        _allow("dynamodb", ["BatchGetItem", "GetItem", "Scan"], table),
        _allow("dynamodb", ["GetItem", "Query", "Scan"], records),
        _allow("logs", ["FilterLogEvents"], [log, f"{log}:*"]),  # AWS spells it both ways.
    ]
    return {"Version": "2012-10-17", "Statement": statements}


def _resources(stack: Stack) -> tuple[str, str, str]:
    """The start of the secrets' ARNs, and the ARNs of the two tables."""
    return (
        _arn(stack, "secretsmanager", f"secret:{stack.outputs['SecretPrefix']}"),
        _arn(stack, "dynamodb", f"table/{stack.table.name}"),
        _arn(stack, "dynamodb", f"table/{stack.records.name}"),
    )


def _arn(stack: Stack, service: str, resource: str) -> str:
    _, partition, _, region, account, _ = stack.arn.split(":", 5)
    return f"arn:{partition}:{service}:{region}:{account}:{resource}"


def _allow(service: str, actions: list[str], resource: str | list[str]) -> dict[str, Any]:
    named = [f"{service}:{action}" for action in actions]
    return {"Effect": "Allow", "Action": named, "Resource": resource}
