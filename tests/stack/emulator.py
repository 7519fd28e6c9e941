"""Starts ministack, with some of its differences from AWS mended.

This file runs in ministack's own environment, and is tied to the version pinned there.
"""

import inspect
import json

from ministack import app
from ministack.core import iam_actions
from ministack.services import apigateway, cloudformation, dynamodb, lambda_svc, secretsmanager
from ministack.services.cloudformation import provisioners


def enforce_leading_keys():
    """ministack never sets `dynamodb:LeadingKeys`, so a policy that tests it allows every item."""
    original = iam_actions.dynamodb_service_context

    def context(body):
        request = json.loads(body or b"{}")
        key = (request.get("Key") or request.get("Item") or {}).get("pk")
        return original(body) | ({"dynamodb:LeadingKeys": [key["S"]]} if key else {})

    iam_actions.dynamodb_service_context = context


def enforce_event_sources():
    """ministack never sets `events:source`, so a policy that tests it allows no event."""
    original = iam_actions.request_tag_context

    def context(service, action, body, *others):
        found = original(service, action, body, *others)
        if action != "events:PutEvents":
            return found
        return found | {"events:source": json.loads(body)["Entries"][0]["Source"]}

    iam_actions.request_tag_context = context


def route_preflights():
    """ministack answers every preflight itself. AWS does so only when no route matches it."""
    source = inspect.getsource(apigateway._handle_execute_in_scope)
    lenient = 'if method == "OPTIONS":'
    strict = 'if method == "OPTIONS" and not _match_route(api_id, method, path):'
    assert source.count(lenient) == 1
    exec(source.replace(lenient, strict), vars(apigateway))


def name_throttling():
    """ministack tells a state machine that a throttled invocation failed as `Lambda.Unknown`."""
    original = lambda_svc._throttle_response

    def response(*arguments, **options):
        throttled = original(*arguments, **options)
        throttled["body"]["errorType"] = "Lambda.TooManyRequestsException"
        return throttled

    lambda_svc._throttle_response = response


def authorize_stacks_by_id():
    """ministack tests policies against `stack/NAME/*`. AWS uses an existing stack's whole ARN."""
    original = iam_actions.extract_resource_arn

    def resource_arn(service, *arguments, **options):
        arn = original(service, *arguments, **options)
        if service == "cloudformation" and arn.endswith("/*"):
            return cloudformation._stacks.get(arn.split("/")[1], {}).get("StackId", arn)
        return arn

    iam_actions.extract_resource_arn = resource_arn


def list_kms_keys():
    """ministack's ListSecrets leaves out each secret's `KmsKeyId`."""
    source = inspect.getsource(secretsmanager._list_secrets)
    last = "secret_list.append(entry)"
    fuller = 'secret_list.append(entry | ({"KmsKeyId": k} if (k := s.get("KmsKeyId")) else {}))'
    assert source.count(last) == 1
    exec(source.replace(last, fuller), vars(secretsmanager))


def finish_tables():
    """ministack's CloudFormation ignores a table's point-in-time recovery and time to live."""
    handlers = provisioners._RESOURCE_HANDLERS["AWS::DynamoDB::Table"]
    original = handlers["create"]

    def create(logical_id, properties, stack_name):
        name, attributes = original(logical_id, properties, stack_name)
        recovery = properties.get("PointInTimeRecoverySpecification", {})
        dynamodb._pitr_settings[name] = recovery.get("PointInTimeRecoveryEnabled") in (True, "true")
        if (ttl := properties.get("TimeToLiveSpecification", {})).get("Enabled") in (True, "true"):
            dynamodb._ttl_settings[name] = {
                "TimeToLiveStatus": "ENABLED",
                "AttributeName": ttl["AttributeName"],
            }
        return name, attributes

    handlers["create"] = create


if __name__ == "__main__":
    enforce_leading_keys()
    enforce_event_sources()
    route_preflights()
    name_throttling()
    authorize_stacks_by_id()
    list_kms_keys()
    finish_tables()
    app.main()
