"""Tokens, from `Admin` to the authorizer."""

import json
from datetime import timedelta

import pytest

from tests.support import KEY
from websearch.admin import AdminError, UnknownTenant


@pytest.fixture
def tenant_of(start):
    """The tenant that the authorizer finds for a token, or None."""

    def tenant_of(token):
        event = {"headers": {"authorization": f"Bearer {token}"}}
        event["identitySource"] = [event["headers"]["authorization"]]
        reply = start("authorizer", limits_table="limits")(event)
        return reply["context"]["tenant"] if reply["isAuthorized"] else None

    return tenant_of


def test_a_token_is_its_tenant_until_it_is_revoked(acme, tenant_of):
    first, second = acme.create_token("acme"), acme.create_token("acme")
    assert tenant_of(first.token) == "acme"
    acme.revoke_token("acme", first.id)
    assert tenant_of(first.token) is None
    assert tenant_of(second.token) == "acme"


def test_a_tokens_text_is_neither_sent_to_aws_nor_in_its_repr(acme, aws):
    made = acme.create_token("acme")
    assert not any(made.token.encode() in seen.body for seen in aws.seen)
    assert made.token not in repr(made)


@pytest.mark.parametrize("label", [KEY, f"for the key {KEY}.", f"Bearer wst_acme_{'0' * 64}"])
def test_a_label_that_holds_a_key_or_a_token_is_refused(acme, label):
    with pytest.raises(AdminError, match="label looks like a") as refusal:
        acme.create_token("acme", label=label)
    assert (label in str(refusal.value), acme.tokens("acme")) == (False, [])


def test_tokens_are_listed_with_their_label_and_expiry(acme):
    made = acme.create_token("acme", label="Büro", days=30)
    (listed,) = acme.tokens("acme")
    assert listed.id == made.id
    assert listed.label == "Büro"
    assert listed.expires - listed.created == timedelta(days=30)


@pytest.mark.parametrize("days", [0, -1, "", 1.5, True, 10**9])
def test_bad_days_do_not_make_a_token_that_never_expires(acme, days):
    with pytest.raises(AdminError, match="days must be"):
        acme.create_token("acme", days=days)


def test_one_tenant_cannot_be_named_to_revoke_anothers_token(acme):
    acme.set_key("globex", KEY)
    made = acme.create_token("acme")
    with pytest.raises(AdminError, match="no token with that id"):
        acme.revoke_token("globex", made.id)


@pytest.mark.parametrize(
    "pasted",
    [
        "{0}{1}\n",
        "\ufeff {0}{1}\r\n",
        "Authorization: Bearer {0}{1}",
        'export WEBSEARCH_TOKEN="{0}{1}" # added 2027',
        "{0}\n  {1}\n",
        "{0}\u200b{1}, and again: {0}{1}.",
    ],
)
def test_a_leaked_token_is_revoked_by_its_text_as_it_was_pasted(acme, run, tenant_of, pasted):
    leaked, other = acme.create_token("acme", user="ada"), acme.create_token("acme")
    done = run("token revoke acme -", pasted.format(leaked.token[:40], leaked.token[40:]))
    assert f"Revoked the token {leaked.id} of the user ada." in done.out
    assert (tenant_of(leaked.token), tenant_of(other.token)) == (None, "acme")


def test_text_that_is_not_one_token_of_the_tenants_is_refused_and_not_repeated(acme, run):
    first, second = (acme.create_token("acme").token for _ in range(2))
    anothers = acme.create_token("globex", new=True).token
    for text, cause in [
        ("", "no token with that id or that text"),
        (first[:-1], "cut short"),
        (f"{first}\n{second}", "2 tokens"),
        (anothers, "is for globex"),
    ]:
        done = run("token revoke acme -", text)
        assert (done.code, cause in done.err, "wst_" in done.err) == (1, True, False)
    assert (len(acme.tokens("acme")), len(acme.tokens("globex"))) == (2, 1)


def test_a_users_token_names_its_user_until_it_is_revoked_or_its_tenant_removed(acme, run, start):
    def context(token):
        event = {"identitySource": [f"Bearer {token}"]}
        return start("authorizer", limits_table="limits")(event).get("context") or {}

    adas, bobs = (run(f"token create acme --user {name}").out.strip() for name in ("ada", "007"))
    assert context(adas)["tenant_token_user"] == "ada"
    listed = {row["user"]: row["id"] for row in json.loads(run("token list acme --json").out)}
    assert listed.keys() == {"ada", "007"}
    run(f"token revoke acme {listed['ada']}")
    assert ("tenant" in context(adas), "tenant" in context(bobs)) == (False, True)
    assert acme.remove("acme").tokens == 1
    assert "tenant" not in context(bobs)


@pytest.mark.parametrize("user", ["", " ", "a b", "=1", "x" * 129, True, f"wst_acme_{'0' * 64}"])
def test_a_bad_user_does_not_make_a_token_for_the_whole_tenant(acme, user):
    with pytest.raises(AdminError, match=r"^user "):
        acme.create_token("acme", user=user)
    assert acme.tokens("acme") == []


def test_an_unknown_tenant_gets_a_token_only_if_it_is_said_to_be_new(admin, tenant_of):
    with pytest.raises(UnknownTenant):
        admin.create_token("acme")
    assert tenant_of(admin.create_token("acme", new=True).token) == "acme"


def test_a_removed_tenant_gets_no_token(acme):
    acme.remove("acme")
    with pytest.raises(AdminError, match="was removed"):
        acme.create_token("acme")
    assert acme.tokens("acme") == []


def test_an_old_token_does_not_come_back_with_its_tenant(acme, tenant_of):
    made = acme.create_token("acme")
    acme.remove("acme")
    acme.enable("acme")
    acme.set_key("acme", KEY)
    assert tenant_of(made.token) is None


def test_a_token_that_is_made_during_a_removal_does_not_outlive_it(acme, before):
    before("TransactWriteItems tokens#acme", lambda: acme.remove("acme"))
    with pytest.raises(AdminError, match="was removed"):
        acme.create_token("acme")
    assert acme.tokens("acme") == []


def test_a_stack_that_takes_no_tokens_says_how_to_turn_them_on(deploy):
    with pytest.raises(AdminError, match="ApiTokens=true"):
        deploy(ApiTokens="false").create_token("acme", new=True)


def test_a_tenant_has_at_most_a_hundred_tokens(acme, dynamodb):
    acme.create_token("acme")
    key = {"pk": {"S": "tokens#acme"}}
    item = dynamodb.get_item(TableName="limits", Key=key)["Item"]
    stored = next(value for value in item.values() if "M" in value)
    dynamodb.put_item(TableName="limits", Item=item | {f"token:{n}": stored for n in range(99)})
    with pytest.raises(AdminError, match="100 tokens"):
        acme.create_token("acme")
