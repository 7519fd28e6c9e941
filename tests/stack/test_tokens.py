"""Tenants' tokens, from the command that makes one to the gateway that takes it."""

import json
import time

import pytest

from tests.stack.conftest import KEYS, keys_used
from tests.support import KEY

BODY = json.dumps({"query": "class"})


@pytest.fixture(scope="module")
def tokens(cloud, with_tokens):
    return {tenant: create(cloud, tenant) for tenant in KEYS}


@pytest.fixture
def status(cloud, with_tokens):
    def status(token, path="/token/search", body=BODY):
        return cloud.http("POST", with_tokens.ApiUrl + path, body, token=token)[0]

    return status


def create(cloud, tenant, *options, stack="tokens"):
    return cloud.tenant(stack, "token", "create", tenant, *options).strip()


def id_of(cloud, tenant, label):
    listed = json.loads(cloud.tenant("tokens", "token", "list", tenant, "--format", "json"))
    return next(token["id"] for token in listed if token["label"] == label)


def test_a_token_works_in_curl(cloud, with_tokens, tokens, provider):
    url, header = with_tokens.TokenApiUrl + "/search?query=class", "Authorization: Bearer "
    assert json.loads(cloud.run("curl", "-sS", "-H", header + tokens["acme"], url))["ok"]
    assert keys_used(provider) == [KEY]


def test_each_token_spends_its_own_tenants_key(tokens, status, provider):
    for tenant in ("acme", "initech", "acme"):  # the third verdict comes from the gateway's cache
        assert status(tokens[tenant]) == 200
    assert keys_used(provider) == [KEY, KEYS["initech"], KEY]


def test_a_token_cannot_name_another_tenant(tokens, status, provider):
    token = tokens["acme"]
    assert status(token.replace("acme", "initech")) == 403
    for path in ("/tenants/initech/search", "/token/tenants/initech/search", "/search"):
        assert status(token, path) == 403
    for field in ("tenant", "org", "stack"):
        assert status(token, body=json.dumps({"query": "class", field: "initech"})) == 400
    assert list(provider.seen) == []


@pytest.mark.parametrize(
    ("alter", "expected"),
    [
        (lambda token: None, 401),
        (lambda token: token[:-1] + ("1" if token.endswith("0") else "0"), 403),
        (lambda token: token[:-1], 403),
        (lambda token: token.upper(), 403),
        (lambda token: token + "0" * 8000, 403),
        (lambda token: f"{token}, Bearer {token}", 403),
    ],
    ids=["missing", "one digit changed", "cut short", "upper case", "oversized", "two"],
)
def test_anything_but_the_token_itself_is_refused(tokens, status, provider, alter, expected):
    assert status(alter(tokens["acme"])) == expected
    assert list(provider.seen) == []


def test_a_verdict_on_one_header_is_never_cached_for_another(cloud, with_tokens, tokens, provider):
    def status(path, bearer=None, subscription=None):
        sent = {
            "Authorization": bearer and f"Bearer {bearer}",
            "X-Subscription-Token": subscription,
        }
        headers = {name: value for name, value in sent.items() if value}
        url = f"{with_tokens.TokenApiUrl}{path}?q=class"
        return cloud.request("GET", url, headers=headers).status

    brave, searxng = "/brave/res/v1/web/search", "/searxng"
    assert status(brave, bearer=tokens["acme"]) == 401
    assert status(searxng, subscription=tokens["acme"]) == 401
    assert status(brave, tokens["acme"], "junk") == status(brave, subscription="junk") == 403
    assert status(searxng, "junk", tokens["acme"]) == status(searxng, bearer="junk") == 403
    assert status(brave, tokens["acme"], tokens["initech"]) == 200
    assert status(searxng, tokens["acme"], tokens["initech"]) == 200
    assert keys_used(provider) == [KEYS["initech"], KEY]


def test_an_expired_token_is_refused(cloud, with_tokens, status, provider):
    fresh = create(cloud, "acme", "--days", "1")
    stale = create(cloud, "acme", "--days", "1", "--label", "stale")
    cloud.client("dynamodb").update_item(  # in place of waiting a day
        TableName=with_tokens.LimitsTable,
        Key={"pk": {"S": "tokens#acme"}},
        UpdateExpression="SET #token.expires = :now",
        ExpressionAttributeNames={"#token": f"token:{id_of(cloud, 'acme', 'stale')}"},
        ExpressionAttributeValues={":now": {"N": str(int(time.time()))}},
    )
    assert status(fresh) == 200
    assert status(stale) == 403


def test_a_revoked_token_stops_working_and_the_others_do_not(cloud, tokens, status, provider):
    token = create(cloud, "acme", "--label", "leaked")
    assert status(token) == 200
    cached_at = time.monotonic()
    cloud.tenant("tokens", "token", "revoke", "acme", id_of(cloud, "acme", "leaked"))
    time.sleep(max(0, cached_at + 31 - time.monotonic()))  # the gateway's cache
    assert status(token) == 403
    assert status(tokens["acme"]) == 200


def test_a_removed_tenants_token_is_refused(cloud, with_tokens, status):
    cloud.tenant("tokens", "set-key", "leaving", stdin=KEY)
    token = create(cloud, "leaving")
    cloud.tenant("tokens", "remove", "leaving", "--yes")
    assert status(token) == 403


def test_a_token_belongs_to_one_stack(cloud, second, tokens, provider):
    """The second stack takes JWTs beside its tokens, and has TenantLimits=false."""
    url = second.TokenApiUrl + "/search"
    assert cloud.http("POST", url, BODY, token=tokens["acme"])[0] == 403
    assert cloud.http("POST", url, BODY, token=create(cloud, "acme", stack="second"))[0] == 200


def test_each_route_takes_only_its_own_credentials(cloud, with_tokens, second, issuer, provider):
    caller = cloud.user("beside-tokens", cloud.tenant("tokens", "policy", "acme"))
    assert cloud.http("POST", with_tokens.ApiUrl + "/tenants/acme/search", BODY, caller)[0] == 200
    assert cloud.http("POST", with_tokens.TokenApiUrl + "/search", BODY, caller)[0] == 403
    jwt = issuer.token(tenant="acme")
    assert cloud.http("POST", second.TokenApiUrl + "/search", BODY, token=jwt)[0] == 403
    assert keys_used(provider) == [KEY]


def test_neither_the_log_nor_the_table_holds_a_token(cloud, with_tokens, tokens, status, provider):
    token = create(cloud, "acme", "--label", "watched")
    assert status(token) == 200
    assert status(token + "0") == 403
    pages = cloud.client("logs").get_paginator("filter_log_events")
    log = "".join(pages.paginate(logGroupName=with_tokens.LogGroup).search("events[].message"))
    table = json.dumps(cloud.client("dynamodb").scan(TableName=with_tokens.LimitsTable)["Items"])
    for kept in (log, table):
        assert id_of(cloud, "acme", "watched") in kept
        assert token[-32:] not in kept
