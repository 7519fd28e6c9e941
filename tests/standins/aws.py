"""A stand-in for AWS. It reads secrets and invokes a function, and leaves the rest to moto."""

import json
import re
import threading
from collections import defaultdict, deque
from functools import cache
from importlib import import_module

from tests.standins.server import Server, http

OUTPUTS = {
    "SearchFunction": "search",
    "SecretPrefix": "websearch",
    "LimitsTable": "limits",
    "RecordsTable": "records",
}
PARAMETERS = {"Provider": "brave", "TenantLimits": "true", "ApiTokens": "true", "KmsKeyArn": ""}


def environment(url):
    """Variables that keep every AWS SDK on loopback, with dummy credentials."""
    return {
        "AWS_ENDPOINT_URL": url,
        "WEBSEARCH_AWS_URL": url,  # The provider aws needs no key but these credentials.
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_REGION": "us-east-1",
        "AWS_CONFIG_FILE": "/dev/null",
        "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
    }


def error(code, status=400, message="Words for a person."):
    return http(status, {"__type": code, "message": message}, {"x-amzn-ErrorType": code})


def create_table(dynamodb, name="limits"):
    dynamodb.create_table(
        TableName=name,
        BillingMode="PAY_PER_REQUEST",
        AttributeDefinitions=[{"AttributeName": "pk", "AttributeType": "S"}],
        KeySchema=[{"AttributeName": "pk", "KeyType": "HASH"}],
    )
    return name


def create_records_table(dynamodb, name="records"):
    keys = {"pk": "HASH", "sk": "RANGE"}
    dynamodb.create_table(
        TableName=name,
        BillingMode="PAY_PER_REQUEST",
        AttributeDefinitions=[{"AttributeName": key, "AttributeType": "S"} for key in keys],
        KeySchema=[{"AttributeName": key, "KeyType": kind} for key, kind in keys.items()],
    )
    return name


def stack_template(outputs=None, **parameters):
    """A template with what `Admin` reads from a stack. None leaves a parameter or an output out."""
    parameters = {k: v for k, v in (PARAMETERS | parameters).items() if v is not None}
    outputs = {k: v for k, v in (OUTPUTS | (outputs or {})).items() if v is not None}
    template = {
        "Parameters": {key: {"Type": "String", "Default": v} for key, v in parameters.items()},
        "Resources": {},
        "Outputs": {key: {"Value": value} for key, value in outputs.items()},
    }
    return json.dumps(template)


def set_limits(dynamodb, tenant, table="limits", **attributes):
    """Write numbers into a tenant's item, in format 1. None removes one."""
    changes = {
        name: {"Action": "DELETE"} if value is None else {"Value": {"N": str(value)}}
        for name, value in (attributes | {"format": 1}).items()
    }
    dynamodb.update_item(TableName=table, Key={"pk": {"S": tenant}}, AttributeUpdates=changes)


class Aws(Server):
    def __init__(self, tls=None, remember=None):
        super().__init__(tls, remember)
        self.secrets = {}  # None leaves them to moto
        self.function = None  # what Invoke runs: from an event to a reply
        self._faults = defaultdict(deque)
        self._has_reset_moto = False
        self._one_at_a_time = threading.Lock()  # as DynamoDB treats one item, and moto does not

    def calls(self, operation):
        """The arguments of each call to an operation."""
        return [json.loads(seen.body) for seen in list(self.seen) if _operation(seen) == operation]

    def next_replies(self, operation, *replies):
        """Script the next calls to one operation, whatever other calls overlap them."""
        self._faults[operation].extend(replies)

    def answer(self, seen):
        faults = self._faults[_operation(seen)]
        return (faults and faults.popleft()) or self.sound_answer(seen)

    def sound_answer(self, seen):
        if _operation(seen) == "GetSecretValue" and self.secrets is not None:
            name = json.loads(seen.body)["SecretId"]
            if name not in self.secrets:
                return error("ResourceNotFoundException")
            secret = {"Name": name, "SecretString": self.secrets[name], "CreatedDate": 1.7e9}
            return http(200, secret)
        if seen.path.endswith("/invocations"):
            return http(200, self.function(json.loads(seen.body)))
        with self._one_at_a_time:
            return self._ask_moto(seen)

    def _ask_moto(self, seen):
        """Call moto's handler directly. Its Flask app would double the cost of a request."""
        # Imported late: the demo runs without moto.
        from moto.core.request import Request
        from moto.moto_api._internal.models import moto_api_backend

        if not self._has_reset_moto:
            moto_api_backend.reset()
            self._has_reset_moto = True
        scope = re.search(r"/([^/]+)/aws4_request", seen.headers.get("authorization", ""))
        if not scope or scope[1] == "execute-api":
            return http(404)
        url = self.url + seen.target
        request = Request.from_primitives(seen.method, url, seen.headers, seen.body)
        status, headers, body = _moto_handler(scope[1])(request)
        body = body.encode() if isinstance(body, str) else body
        return http(status, body, {"Content-Type": headers.get("Content-Type")})


@cache
def _moto_handler(service):
    from moto.backends import get_service_from_url

    package = get_service_from_url(f"https://{service}.us-east-1.amazonaws.com")
    return next(iter(import_module(f"moto.{package}.urls").url_paths.values()))


def _operation(seen):
    return seen.headers.get("x-amz-target", "").partition(".")[2]
