"""The authorizer function, against moto's DynamoDB."""

import json
import time
from functools import cache

import pytest

from tests.standins.aws import error
from tests.standins.gateway import Gateway
from tests.support import QUERY
from websearch import HttpClient, InternalError, MissingSecret
from websearch._tenants import tokens


@pytest.fixture
def issue(dynamodb, aws):
    def issue(tenant="acme", expires=None):
        token = tokens.new_token(tenant)
        attribute = {f"token:{tokens.token_id(token)}": tokens.to_attribute(token, "", 0, expires)}
        dynamodb.put_item(TableName="limits", Item=tokens.item_key(tenant) | attribute)
        aws.seen.clear()
        return token

    return issue


@pytest.fixture
def authorize(start, dynamodb):
    handler = cache(lambda: start("authorizer", limits_table="limits", tenant_claim="org"))
    return lambda header: handler()({"headers": {"authorization": header}})


@pytest.mark.parametrize("form", ["Bearer {}", "bearer  {} "])
def test_a_token_is_its_tenant(authorize, issue, form):
    token = issue("a_b.c", expires=int(time.time()) + 60)
    context = {"org": "a_b.c", "org_token_id": tokens.token_id(token)}
    assert authorize(form.format(token)) == {"isAuthorized": True, "context": context}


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
