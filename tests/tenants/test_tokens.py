"""The authorizer function, against moto's DynamoDB."""

import json
import time
from base64 import b64encode
from functools import cache

import pytest

from tests.standins.aws import error
from tests.standins.events import to_authorize
from tests.standins.gateway import Gateway
from tests.support import QUERY
from websearch import HttpClient, InternalError, MissingSecret
from websearch._store import tokens

BRAVE = "/token/brave/res/v1/web/search"


@pytest.fixture
def authorize(start, dynamodb):
    handler = cache(lambda: start("authorizer", limits_table="limits", tenant_claim="org"))

    def authorize(header, subscription="", path="/token/search"):
        headers = {"authorization": header, "x-subscription-token": subscription}
        return handler()(to_authorize(headers, path))

    return authorize


def basic(credentials):
    return f"Basic {b64encode(credentials.encode()).decode()}"


@pytest.mark.parametrize("form", ["Bearer {}", "bearer  {} "])
def test_a_token_is_its_tenant(authorize, issue, form):
    token = issue("a_b.c", expires=int(time.time()) + 60)
    context = {"org": "a_b.c", "org_token_id": tokens.token_id(token)}
    assert authorize(form.format(token)) == {"isAuthorized": True, "context": context}


@pytest.mark.parametrize("user", ["x", "", "globex", "zoë"])
def test_a_token_may_be_the_password_of_any_user(authorize, issue, user):
    assert authorize(basic(f"{user}:{issue()}"))["context"]["org"] == "acme"


@pytest.mark.parametrize("form", ["{}", "{}:", "{}:x", "x:y:{}", "x:é{}"])
def test_nothing_but_the_password_is_taken_for_a_token(authorize, issue, aws, form):
    assert authorize(basic(form.format(issue()))) == {"isAuthorized": False}
    assert not aws.seen


def test_only_the_header_that_the_verdict_is_cached_on_is_judged(authorize, issue):
    acme, globex = issue(), issue("globex")
    assert authorize(f"Bearer {acme}", globex)["context"]["org"] == "acme"
    assert authorize(f"Bearer {acme}", globex, BRAVE)["context"]["org"] == "globex"
    for junk in ("", "junk", "Bearer junk", "Basic é"):
        assert authorize(junk, globex) == {"isAuthorized": False}
        assert authorize(f"Bearer {acme}", junk, BRAVE) == {"isAuthorized": False}


def test_a_header_that_the_gateway_does_not_name_is_never_read(start, issue):
    event = {"headers": {"authorization": f"Bearer {issue()}"}}
    assert start("authorizer", limits_table="limits")(event) == {"isAuthorized": False}


def test_no_form_of_a_token_is_logged(authorize, issue, log):
    token = issue()
    for sent in (token, token + "0"):
        authorize(basic(f"x:{sent}"))
        authorize("", sent, BRAVE)
    lines = log()
    assert [line["outcome"] for line in lines] == ["ok", "ok", "malformed", "malformed"]
    assert token[-32:] not in json.dumps(lines)
    assert basic(f"x:{token}")[20:60] not in json.dumps(lines)


def test_an_altered_replaced_or_expired_token_is_nobodys(authorize, issue, log):
    replaced, good, _ = issue(), issue(), issue("globex")
    refused = [
        replaced,
        good[:-1] + ("0" if good[-1] != "0" else "1"),
        good.replace("acme", "globex"),
        issue("old", expires=int(time.time())),
    ]
    for token in refused:
        assert authorize(f"Bearer {token}") == {"isAuthorized": False}
    lines = log()
    assert [line["outcome"] for line in lines] == ["unknown"] * 3 + ["expired"]
    assert not [token for token in refused if token[-40:] in json.dumps(lines)]


@pytest.mark.parametrize(
    "form", ["", "Bearer", "{}", "Basic {}", "Bearer {}0", "Bearer {},{}", "Bearer " + "{}" * 999]
)
def test_a_malformed_header_costs_no_call(authorize, issue, aws, form):
    assert authorize(form.replace("{}", issue())) == {"isAuthorized": False}
    assert not aws.seen


@pytest.mark.parametrize("event", [None, {}, {"headers": None}, {"identitySource": [7]}])
def test_an_odd_event_is_denied(start, event):
    assert start("authorizer", limits_table="limits")(event) == {"isAuthorized": False}


def test_a_failing_table_is_our_fault_and_not_a_denial(authorize, issue, aws, log):
    token = issue()
    aws.always = error("InternalServerError", 500)
    with pytest.raises(InternalError):
        authorize(f"Bearer {token}")
    assert log()[0]["Fault.service"] == 1


def test_a_token_searches_as_its_own_tenant_alone(start, issue):
    with Gateway(start("api"), start("authorizer", limits_table="limits")) as gateway:
        assert HttpClient(f"{gateway.url}/token", token=issue()).search(QUERY).count == 10
        with pytest.raises(MissingSecret):
            HttpClient(f"{gateway.url}/token", token=issue("globex")).search(QUERY)


def test_an_unknown_token_names_only_a_tenant_that_has_had_tokens(authorize, issue, log):
    revoked, _ = issue(), issue()
    authorize(f"Bearer {revoked}")
    authorize(f"Bearer {tokens.new_token('any-text-of-a-stranger')}")
    ours, strangers = log()
    assert (ours["claimed_tenant"], ours.get("tenant")) == ("acme", None)
    assert "stranger" not in json.dumps(strangers)


@pytest.mark.parametrize("claim", ["tenant", "token_id", "tenant_token_id"])
def test_a_search_names_its_token_whatever_the_claim_is_called(start, issue, log, claim):
    token = issue()
    authorizer = start("authorizer", limits_table="limits", tenant_claim=claim)
    with Gateway(start("api"), authorizer) as gateway:
        HttpClient(f"{gateway.url}/token", token=token).search(QUERY)
    line = log()[-1]
    assert line["message"] == "search"
    assert (line["tenant"], line["token_id"]) == ("acme", tokens.token_id(token))
