"""A tenant's list of providers, and its keys for them."""

import io
import json

import pytest

from tests.standins.aws import error
from tests.support import KEY
from websearch.admin import AdminError, Restrictions

PROFILE = {"pk": {"S": "restrictions#acme"}}


def stored_format(dynamodb):
    return dynamodb.get_item(TableName="limits", Key=PROFILE)["Item"]["format"]["N"]


def test_searches_follow_the_list_and_fall_over(acme, search, tavily, brave):
    acme.set_key("acme", tavily.key, provider="tavily")
    assert acme.set_providers("acme", ["tavily", "brave"]) == ("tavily", "brave")
    assert search() == "ok"
    tavily.fault = "no_credit"
    assert search() == "ok"
    assert (tavily.billed, brave.billed) == (1, 1)


def test_a_list_is_read_as_people_type_it(acme):
    for text in ("Tavily, Brave", " tavily brave ", "tavily;brave", "tavily\u00a0,brave"):
        assert acme.set_providers("acme", text) == ("tavily", "brave")
    assert acme.set_providers("acme", "Default") == ("brave",)


def test_a_bad_list_is_refused_with_its_cause_and_changes_nothing(acme):
    acme.set_providers("acme", "exa")
    for providers, cause in [
        ("", "is empty"),
        ([], "is empty"),
        (None, "is empty"),
        ("tavily,", "empty entry"),
        ("tavilly", "Did you mean tavily"),
        (KEY, "must be one of"),
        ("os:system", "must be one of"),
        ("brave,default", "must be one of"),
        ("brave,exa,BRAVE", "brave twice"),
        ("searxng", "Deploy it with SearxngUrl"),
        ("searxng:shared", "needs no key"),
        ("brave:shared", "no shared key for brave"),
    ]:
        with pytest.raises(AdminError, match=cause) as refusal:
            acme.set_providers("acme", providers)
        assert KEY.lower() not in str(refusal.value).lower()
    assert acme.providers("acme") == ("exa",)


def test_searxng_is_allowed_once_the_stack_has_its_address(deploy, searxng, search):
    admin = deploy(SearxngUrl=searxng.url)
    admin.create("acme", providers="searxng")
    assert search() == "ok"
    assert admin.show("acme").missing_keys == ()


def test_the_stacks_own_provider_goes_by_its_name(deploy, tmp_path, monkeypatch):
    source = "class P:\n name, endpoint, secrets = 'Finder', '', ['A']\n def __init__(*_): pass"
    (tmp_path / "listed_finder.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    admin = deploy(Provider="listed_finder:P")
    admin.create("acme", providers="finder,brave")
    assert admin.show("acme").missing_keys == ("Finder", "brave")


def test_the_format_is_2_only_while_the_item_needs_it(acme, dynamodb):
    acme.restrict("acme", kinds="web")
    assert stored_format(dynamodb) == "1"
    acme.set_providers("acme", "exa")
    assert stored_format(dynamodb) == "2"
    acme.set_providers("acme", "default")
    assert stored_format(dynamodb) == "1"
    assert acme.restrictions("acme") == Restrictions(kinds=("web",))


def test_commands_that_race_on_one_profile_lose_nothing(acme, before, dynamodb):
    acme.set_providers("acme", "exa")
    acme.restrict("acme", exclude_domains="b.com,a.com,c.com")
    before("TransactWriteItems restrictions#", lambda: acme.set_reading("acme", "on"))
    acme.set_providers("acme", "default")
    before("TransactWriteItems restrictions#", lambda: acme.set_providers("acme", "tavily"))
    acme.restrict("acme", kinds="web", clear=True)
    details = acme.show("acme")
    assert (details.providers, details.reading) == (("tavily",), True)
    assert details.restrictions == Restrictions(kinds=("web",))
    assert stored_format(dynamodb) == "2"


def test_a_profile_of_a_later_format_is_left_alone(acme, dynamodb):
    item = PROFILE | {"format": {"N": "9"}}
    dynamodb.put_item(TableName="limits", Item=item)
    with pytest.raises(AdminError, match="Upgrade websearch"):
        acme.set_providers("acme", "exa")
    assert dynamodb.get_item(TableName="limits", Key=PROFILE)["Item"] == item


def test_a_damaged_list_hides_no_tenant_and_can_be_set_again(acme, dynamodb, run, search):
    dynamodb.put_item(TableName="limits", Item=PROFILE | {"providers": {"SS": ["exa"]}})
    assert "settings of acme cannot be read" in run("list").err
    assert "providers of acme cannot be read" in run("show acme").err
    assert acme.enable("acme").state == "enabled"
    acme.set_providers("acme", "brave")
    assert search() == "ok"


def test_a_floor_needs_a_provider_that_applies_it_whichever_is_set_last(acme):
    acme.set_providers("acme", "serper,perplexity")
    with pytest.raises(AdminError, match=r"safesearch .* serper cannot apply it"):
        acme.restrict("acme", safesearch="moderate")
    acme.set_providers("acme", "serper,tavily")
    acme.restrict("acme", safesearch="moderate")
    with pytest.raises(AdminError, match="No provider in the list"):
        acme.set_providers("acme", "serper")


def test_a_floor_and_a_list_that_race_are_checked_against_each_other(acme, before):
    before("TransactWriteItems restrictions#", lambda: acme.restrict("acme", safesearch="strict"))
    with pytest.raises(AdminError, match="safesearch"):
        acme.set_providers("acme", "serper")


@pytest.mark.parametrize("restriction", [{"kinds": "passages"}, {"include_domains": ".gov"}])
def test_other_restrictions_that_no_listed_provider_can_serve_are_refused(acme, restriction):
    acme.set_providers("acme", "serper")
    with pytest.raises(AdminError, match="No provider in the list"):
        acme.restrict("acme", **restriction)


def test_the_commands_lead_from_a_new_key_to_a_search(acme, run, tavily):
    advice = "websearch tenant providers acme brave,tavily"
    assert advice in run("set-key acme --provider Tavily", tavily.key).out
    assert advice in run("check acme --provider tavily").err
    assert "go to brave, then tavily" in run("providers acme brave,tavily").out
    assert advice not in run("set-key acme --provider tavily", tavily.key).out
    assert run("check acme --provider tavily").out.startswith("ok: tavily answered for acme")


def test_a_missing_key_is_named_by_its_provider(acme, run):
    advice = "websearch tenant set-key acme --provider exa"
    assert advice in run("providers acme exa,brave").err
    assert advice in run("check acme --provider exa").err
    assert "passed over: exa. No key is stored" in run("check acme").err
    (listed,) = json.loads(run("list --json").out)
    assert (listed["providers"], listed["missing_keys"]) == (["exa", "brave"], ["exa"])


def test_advice_without_the_right_to_read_still_names_the_provider(acme, run, aws, exa):
    acme.set_providers("acme", "exa")
    aws.next_replies("DescribeSecret", *[error("AccessDeniedException")] * 2)
    advice = run("check acme --provider exa").err
    assert "Only if it is right, run: websearch tenant set-key acme --provider exa" in advice


def test_another_providers_key_does_not_replace_the_stacks(acme, search, tavily):
    with pytest.raises(AdminError, match="looks like a key for tavily"):
        acme.set_key("acme", tavily.key)
    with pytest.raises(AdminError, match="looks like a key for tavily"):
        acme.import_csv(io.BytesIO(f"tenant,key\nacme,{tavily.key}".encode()))
    assert search() == "ok"


def test_a_key_is_restored_for_the_provider_that_is_named(acme, run, tavily):
    acme.set_providers("acme", "tavily")
    for key in (tavily.key, "tvly-mistyped0123456789"):
        printed = run("set-key acme --provider tavily", key).out
    assert "restore-key acme --provider tavily" in printed
    run("restore-key acme --provider tavily")
    assert acme.check("acme").provider == "tavily"


def test_a_list_may_be_typed_as_tenant_list_prints_it(acme, run):
    run("providers acme tavily brave")
    run("create globex --providers tavily, brave")
    run("create --providers tavily,brave hooli")
    assert [tenant.providers for tenant in acme.tenants()] == [("tavily", "brave")] * 3
    assert "must be one of" in run(f"providers acme brave {KEY}").err


def test_check_says_when_the_function_is_behind_a_change(acme, run, aws, start, tavily):
    aws.function = start(limits_table="limits")  # One instance, which keeps what it has read.
    acme.create("globex")
    for tenant in ("acme", "globex"):
        assert "may not have seen" not in run(f"check {tenant}").err
        acme.set_key(tenant, tavily.key, provider="tavily")
        acme.set_providers(tenant, "tavily")
    for line in ("check acme", "check acme --provider tavily", "check globex"):
        assert "may not have seen a change from the last 60 s" in run(line).err
