"""A stand-in for AWS's web search. botocore's own model and signer judge each request."""

import re
from datetime import datetime
from functools import cache

import botocore.session
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.validate import ParamValidator

from tests.standins.server import http
from tests.standins.standin import Reply, StandIn, excerpts, fields_of, find, is_dated

ROLE = "arn:aws:sts::111122223333:assumed-role/canary-role/canary-session"
FACT = {"text": "A fact from the knowledge graph, which has no title and no URL."}
SIGNATURE = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(?P<key>[^/]+)/\d{8}/(?P<scope>[^,]+), "
    r"SignedHeaders=(?P<headers>[^,]+), Signature=(?P<signature>\w+)"
)


@cache
def operation():
    model = botocore.session.get_session().get_service_model("bedrock-agentcore")
    return model.operation_model("InvokeWebSearch")


def failure(status, kind, **fields):
    body = {"message": f"Words about {ROLE}.", **fields}
    return Reply(status, body, {"x-amzn-ErrorType": f"{kind}:http://internal.example/"})


class AwsSearch(StandIn):
    """Takes the signatures of its `credentials`, for its `region`. An answer starts with a fact.

    `credentials` holds a secret key and a session token for each access key. It is `None` beside
    the emulator, which makes up its roles' secret keys, and then only a signature's scope is
    checked. `may_search` stands for IAM, and is given the access key.
    """

    name = "aws"
    paths = ("/web-search/web-search.v1/invoke",)
    refusals = {
        "bad_key": failure(403, "UnrecognizedClientException"),
        "rate_limit": failure(429, "ThrottlingException"),
        "outage": failure(503, "ServiceUnavailableException", retryAfterSeconds=3),
    }

    def __init__(self, tls=None, remember=None):
        super().__init__(tls, remember)
        self.region = "us-east-1"
        self.credentials = {"test": ("test", None)}
        self.may_search = lambda access_key: True

    def answer(self, seen):
        refused = self._unsigned(seen)
        return http(*refused) if refused else super().answer(seen)

    def _unsigned(self, seen):
        signed = SIGNATURE.fullmatch(seen.headers.get("authorization", ""))
        if not signed:
            return failure(403, "MissingAuthenticationTokenException")
        service = operation().service_model.signing_name
        if signed["scope"] != f"{self.region}/{service}/aws4_request":
            return failure(403, "InvalidSignatureException")
        if self.credentials is None:
            return None
        secret_key, token = self.credentials.get(signed["key"], (None, None))
        if not secret_key or token != seen.headers.get("x-amz-security-token"):
            return self.refusals["bad_key"]
        headers = {name: seen.headers.get(name, "") for name in signed["headers"].split(";")}
        request = AWSRequest(seen.method, self.url + seen.target, headers, seen.body)
        request.context["timestamp"] = seen.headers["x-amz-date"]
        auth = SigV4Auth(Credentials(signed["key"], secret_key), service, self.region)
        to_sign = auth.string_to_sign(request, auth.canonical_request(request))
        if "host" not in headers or auth.signature(to_sign, request) != signed["signature"]:
            return failure(403, "InvalidSignatureException")
        return None if self.may_search(signed["key"]) else failure(403, "AccessDeniedException")

    def check(self, seen, plan):
        fields, shape = fields_of(seen) | {"webSearchId": "web-search.v1"}, operation().input_shape
        if ParamValidator().validate(fields, shape).has_errors() or not _fits(fields, shape):
            return failure(400, "ValidationException", reason="FieldValidationFailed")
        return None

    def search(self, seen):
        fields = fields_of(seen)
        domains, dates = (
            fields.get("filters", {}).get(name, {})
            for name in ("domainFilter", "publishedDateFilter")
        )
        start, end = (
            datetime.fromisoformat(dates[name]).replace(tzinfo=None) if name in dates else None
            for name in ("publishedAfter", "publishedBefore")
        )
        included, excluded = domains.get("include", ()), domains.get("exclude", ())
        found = find(fields["searchQuery"], included, excluded, start, end, undated_pass=True)
        return {"results": [FACT, *map(_hit, found)][: fields.get("maxResults", 25)]}


def _fits(value, shape):
    """Whether a value is within the model's maximums and patterns, which botocore leaves to AWS."""
    if shape.type_name == "structure":
        return all(_fits(member, shape.members[name]) for name, member in value.items())
    size = value if isinstance(value, int) else len(value)
    if size > shape.metadata.get("max", size):
        return False
    if shape.type_name == "list":
        return all(_fits(member, shape.member) for member in value)
    return "pattern" not in shape.metadata or bool(re.fullmatch(shape.metadata["pattern"], value))


def _hit(document):
    hit = {"title": document.title, "url": document.url, "text": "\n\n".join(excerpts(document))}
    if is_dated(document):
        hit["publishedAt"] = f"{document.published:%Y-%m-%dT%H:%M:%SZ}"
    return hit
