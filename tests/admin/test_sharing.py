"""The operator's shared keys, from `Admin` to the function."""

import json

import pytest
from botocore.exceptions import ClientError

from tests.standins.aws import error
from tests.support import KEY, OTHER_KEY
from websearch.admin import AdminError

LIMITS = {"rate_per_second": "off", "monthly_budget": 2}


@pytest.fixture
def sharing(admin):
    """The `Admin` of a stack with a shared key for Brave, and a tenant that has no key."""
    admin.set_shared_key("brave", KEY, **LIMITS)
    admin.create("acme", monthly_budget="off")
    return admin


def names(secrets):
    return [secret["Name"] for secret in secrets.list_secrets()["SecretList"]]


def test_only_listed_tenants_use_the_key_and_they_share_its_budget(sharing, search, secrets, run):
    assert search() == "missing_secret"
    sharing.set_providers("acme", "brave,brave:shared")
    sharing.create("globex", providers="brave:shared", monthly_budget=9)
    assert search() == search(tenant="globex") == "ok"
    assert search(tenant="globex") == "quota_exceeded"
    assert "websearch shared limit brave" in run("check globex").err
    run("limit brave --monthly-budget 3", group="shared")
    assert search() == "ok"

    (listed,) = json.loads(run("list --json", group="shared").out)
    assert (listed["provider"], listed["searches"], listed["monthly_budget"]) == ("brave", 3, 3)
    assert names(secrets) == ["websearch/_shared/BRAVE_SEARCH_KEY"]
    missing = {tenant.tenant: tenant.missing_keys for tenant in sharing.tenants()}
    assert missing == {"acme": ("brave",), "globex": ()}


def test_a_shared_key_is_checked_and_restored_as_a_tenants_is(sharing, run, dynamodb):
    def items():
        return {item["pk"]["S"] for item in dynamodb.scan(TableName="limits")["Items"]}

    stored = items()
    assert (
        "websearch shared restore-key brave" in run("set-key brave", OTHER_KEY, group="shared").out
    )
    failure = run("check brave", group="shared")
    assert failure.code == 1
    assert "run: websearch shared set-key brave" in failure.err
    assert run("restore-key brave", group="shared").code == 0
    assert run("check brave", group="shared").out.startswith("ok: brave:shared answered")

    assert items() == stored
    assert sharing.shared_keys()[0].searches == 1
    assert [line.searches for line in sharing.usage()] == [0]
    for command in ("check", "restore-key"):
        assert "no shared key for exa" in run(f"{command} exa", group="shared").err


def test_a_secret_that_was_deleted_by_hand_is_shown_as_missing(sharing, secrets):
    sharing.set_providers("acme", "brave:shared")
    secrets.delete_secret(SecretId=names(secrets)[0])
    assert sharing.tenants()[0].missing_keys == ("brave:shared",)
    assert sharing.show("acme").missing_keys == ("brave:shared",)


def test_a_first_key_needs_both_limits_and_must_be_a_key(admin, run, secrets):
    for line, key, cause in [
        ("brave", KEY, "needs both"),
        ("brave --monthly-budget 5", KEY, "needs both"),
        ("brave --monthly-budget 5 --rate-per-second default", KEY, "no default"),
        ("brave --monthly-budget 0 --rate-per-second 1", KEY, "Write off"),
        ("brave --monthly-budget 5 --rate-per-second 1", "BSA****6789", "not a key"),
        ("searxng --monthly-budget 5 --rate-per-second 1", KEY, "needs no key"),
        (KEY, KEY, "must be one of"),
    ]:
        assert cause in run(f"set-key {line}", key, group="shared").err
    assert "no shared key" in run("limit brave --monthly-budget 5", group="shared").err
    assert (admin.shared_keys(), names(secrets)) == ([], [])


def test_rotating_is_one_command_that_keeps_the_limits(sharing, run, search):
    sharing.set_providers("acme", "brave:shared")
    assert "Replaced" in run("set-key brave", OTHER_KEY, group="shared").out
    assert "run: websearch shared set-key brave" in run("check acme").err
    run("set-key brave", KEY, group="shared")
    assert search() == "ok"
    assert sharing.shared_keys()[0].limits == LIMITS


@pytest.mark.parametrize("command", ["set-key", "remove"])
def test_a_terminal_asks_before_the_key_is_lost(sharing, run, secrets, command):
    assert "Nothing was changed" in run(f"{command} brave", "n\n", True, group="shared").err
    assert secrets.get_secret_value(SecretId=names(secrets)[0])["SecretString"] == KEY


def test_it_is_not_removed_while_a_list_names_it(sharing, search):
    sharing.set_providers("acme", "exa,brave:shared")
    sharing.set_plan("free", providers="brave:shared", monthly_budget=9)
    with pytest.raises(AdminError, match="list of acme, the plan free"):
        sharing.remove_shared_key("brave")
    assert search() == "ok"
    sharing.remove("acme")
    sharing.remove_plan("free")
    sharing.remove_shared_key("brave")


def test_a_removed_key_comes_back_with_new_limits_and_its_counts(sharing, search, secrets):
    sharing.set_providers("acme", "brave:shared")
    search()
    sharing.set_providers("acme", "default")
    sharing.remove_shared_key("brave")
    assert (sharing.shared_keys(), names(secrets)) == ([], [])
    with pytest.raises(AdminError, match="no shared key"):
        sharing.set_providers("acme", "brave:shared")
    with pytest.raises(AdminError, match="needs both"):
        sharing.set_shared_key("brave", KEY)
    sharing.set_shared_key("brave", KEY, **LIMITS)
    sharing.set_providers("acme", "brave:shared")
    assert [search(), search()] == ["ok", "quota_exceeded"]


def test_the_doctor_does_not_miss_the_secret_of_a_removed_key(deploy, aws):
    admin = deploy(outputs={"ApiUrl": aws.url})
    admin.set_shared_key("brave", KEY, **LIMITS)
    admin.remove_shared_key("brave")
    check = next(check for check in admin.doctor().run() if check.name == "shared keys")
    assert (check.status, check.detail) == ("ok", "Stored, with limits: none.")


def test_an_interrupted_removal_can_be_run_again(sharing, aws, secrets):
    aws.next_replies("DeleteSecret", error("AccessDeniedException"))
    with pytest.raises(ClientError):
        sharing.remove_shared_key("brave")
    sharing.remove_shared_key("brave")
    assert names(secrets) == []
    with pytest.raises(AdminError, match="no shared key"):
        sharing.remove_shared_key("brave")


def test_a_list_that_overtakes_a_removal_keeps_the_key_and_its_limits(sharing, before, search):
    before("TransactWriteItems shared#", lambda: sharing.set_providers("acme", "brave:shared"))
    with pytest.raises(AdminError, match="list of acme"):
        sharing.remove_shared_key("brave")
    assert sharing.shared_keys()[0].limits == LIMITS
    assert search() == "ok"


def test_a_list_that_a_removal_overtakes_is_taken_back(sharing, before):
    sharing.set_providers("acme", "exa")
    before("TransactWriteItems restrictions#", lambda: sharing.remove_shared_key("brave"))
    with pytest.raises(AdminError, match="no shared key"):
        sharing.set_providers("acme", "brave:shared")
    assert sharing.providers("acme") == ("exa",)


def test_a_new_plan_that_a_removal_overtakes_is_taken_back(sharing, before):
    before("TransactWriteItems plan#", lambda: sharing.remove_shared_key("brave"))
    with pytest.raises(AdminError, match="no shared key"):
        sharing.set_plan("free", providers="brave:shared", monthly_budget=9)
    assert sharing.plans() == []


def test_a_rotation_that_a_removal_overtakes_brings_back_no_key(sharing, before, secrets):
    before("CreateSecret", lambda: sharing.remove_shared_key("brave"))
    with pytest.raises(AdminError, match="removed just now"):
        sharing.set_shared_key("brave", KEY)
    assert (sharing.shared_keys(), names(secrets)) == ([], [])
