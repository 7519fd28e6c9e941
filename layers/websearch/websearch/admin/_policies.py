"""The IAM policies that an operator hands out."""

import json
from typing import Any

from websearch._store import profiles, shared, tokens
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
    profiles and their tokens: no plan, no shared key, and no settled day.
    """
    _, partition, _, region, account, _ = stack.arn.split(":", 5)

    def arn(service: str, resource: str) -> str:
        return f"arn:{partition}:{service}:{region}:{account}:{resource}"

    secrets = arn("secretsmanager", f"secret:{stack.outputs['SecretPrefix']}")
    table = arn("dynamodb", f"table/{stack.table.name}")

    def update(operator: str, *patterns: str) -> dict[str, Any]:
        keys = {f"ForAllValues:{operator}": {"dynamodb:LeadingKeys": list(patterns)}}
        return _allow("dynamodb", ["UpdateItem"], table) | {"Condition": keys}

    secret_actions = ["CreateSecret", "DescribeSecret", "RestoreSecret", "UpdateSecret"]
    statements = [
        _allow("cloudformation", ["DescribeStacks"], stack.arn),
        _allow("secretsmanager", secret_actions, f"{secrets}/*"),
        _allow("secretsmanager", secret_actions, f"{secrets}/{shared.OWNER}/*")
        | {"Effect": "Deny"},
        _allow("dynamodb", ["ConditionCheckItem", "GetItem"], table),
        update("StringNotLike", "*#*"),
        update("StringLike", f"{profiles.KEY_PREFIX}*", f"{tokens.KEY_PREFIX}*"),
    ]
    if stack.kms_key:
        use = _allow("kms", ["Decrypt", "Encrypt", "GenerateDataKey"], stack.kms_key)
        through_secrets = {"kms:ViaService": f"secretsmanager.{region}.amazonaws.com"}
        statements.append(use | {"Condition": {"StringEquals": through_secrets}})
    return {"Version": "2012-10-17", "Statement": statements}


def _allow(service: str, actions: list[str], resource: str) -> dict[str, Any]:
    named = [f"{service}:{action}" for action in actions]
    return {"Effect": "Allow", "Action": named, "Resource": resource}
