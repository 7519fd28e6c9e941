"""Users' budgets and customers' ids, from the command to the function."""

import io
import json

import pytest

from tests.standins.usage import item, store
from tests.support import KEY
from websearch.admin import AdminError, BadRows


@pytest.fixture
def stored(dynamodb):
    return lambda pk: dynamodb.get_item(TableName="limits", Key={"pk": {"S": pk}}).get("Item", {})


def test_one_users_budget_beats_the_tenants_which_beats_the_plans(admin, run, search):
    def admitted(user):
        return [search(user=user) for _ in range(4)].count("ok")

    run("set team --user-budget 1", group="plan")
    admin.create("acme", plan="team")
    admin.set_key("acme", KEY)
    assert "user_budget      1 (plan)" in run("show acme").out
    assert admitted("ada") == 1
    run("limit acme --user-budget 2")
    assert "budget of cy is 3" in run("limit acme --user cy --monthly-budget 3").out
    run("limit acme --user di --monthly-budget off")
    assert list(map(admitted, ["bob", "cy", "di"])) == [2, 3, 4]

    shown = json.loads(run("show acme --json").out)
    assert shown["user_budget"] == {"value": 2, "from": "tenant"}
    assert shown["user_budgets"] == {"cy": 3, "di": "off"}
    assert shown["limits"]["monthly_budget"]["value"] == "off"
    assert ["di", "off"] in map(str.split, run("show acme").out.splitlines())
    assert admin.plans()[0].user_budget == 1


def test_an_older_release_can_read_the_tenant_again_once_no_user_has_a_budget(admin, run, stored):
    run("create acme --user-budget 5")
    admin.limit("acme", user="ada", monthly_budget=9)
    admin.limit("acme", user_budget="default")
    assert stored("restrictions#acme")["format"] == {"N": "3"}
    admin.limit("acme", user="ada", monthly_budget="default")
    assert stored("restrictions#acme") == item("restrictions#acme")


def test_budgets_that_are_set_at_the_same_time_are_both_kept(acme, before):
    before("TransactWriteItems", lambda: acme.limit("acme", user="bob", monthly_budget=2))
    assert acme.limit("acme", user="ada", monthly_budget=1).user_budgets == {"ada": 1, "bob": 2}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--user '' --monthly-budget 5", "user must be"),
        ("--user ada", "--monthly-budget alone"),
        ("--user ada --monthly-budget 5 --rate-per-second 1", "--monthly-budget alone"),
        ("--user ada --user-budget 5", "--monthly-budget alone"),
        ("--user ada --monthly-budget 0", "ambiguous"),
        ("--user-budget 0", "ambiguous"),
    ],
)
def test_a_slip_about_a_user_changes_nothing(acme, run, options, cause):
    was = acme.status("acme")
    assert cause in run(f"limit acme {options}").err
    assert acme.status("acme") == was


def test_a_thousand_users_can_have_their_own_budget(acme, dynamodb):
    budgets = {"M": {f"u{number}": {"N": "5"} for number in range(1000)}}
    store(dynamodb, [item("restrictions#acme", format=3) | {"user_budgets": budgets}])
    with pytest.raises(AdminError, match="At most 1000 users"):
        acme.limit("acme", user="ada", monthly_budget=1)
    assert acme.limit("acme", user="u1", monthly_budget=6).user_budgets["u1"] == 6


def test_damaged_budgets_are_not_replaced_by_one_users(acme, dynamodb):
    store(dynamodb, [item("restrictions#acme", format=3, user_budgets="ada=5")])
    with pytest.raises(AdminError, match="Correct it in the table"):
        acme.limit("acme", user="bob", monthly_budget=1)


@pytest.mark.parametrize("form", ["{}", "key:{}"])
def test_a_token_given_as_the_user_is_neither_logged_nor_stored(
    acme, search, dynamodb, capsys, form
):
    token = acme.create_token("acme").token
    searched = search(user=form.format(token))
    assert token not in str(capsys.readouterr()) + str(dynamodb.scan(TableName="records"))
    assert searched == "invalid_request"


def test_a_users_name_that_was_written_around_admin_stays_text(acme, run, dynamodb, stored):
    name, token = "ada\x1b[2J\u202e", acme.create_token("acme", user="ada")
    tokens = stored("tokens#acme")
    tokens[f"user-token:{token.id}"]["M"]["user"] = {"S": name}
    budgets = {"user_budgets": {"M": {name: {"N": "5"}}}}
    store(dynamodb, [tokens, item("restrictions#acme", format=3) | budgets])
    for line in ("show acme", "token list acme", f"token revoke acme {token.id}"):
        shown = run(line).out
        assert "ada" in shown
        assert shown.replace("\n", "").isprintable()


def test_a_customers_id_outlives_a_removal_and_needs_no_newer_format(admin, run, stored):
    run("create acme --customer-id ' 007 '")
    assert (stored("acme")["format"], stored("restrictions#acme")) == ({"N": "1"}, {})
    admin.remove("acme")
    assert admin.status("acme").customer_id == "007"
    assert run("customer-id acme cus_9").code == 0
    assert (admin.status("acme").customer_id, admin.status("acme").state) == ("cus_9", "removed")
    assert admin.set_customer_id("acme", "none").customer_id is None


@pytest.mark.parametrize("given", ["", " ", "x" * 101, 7, None, f"wst_acme_{'0' * 64}"])
def test_a_bad_customers_id_leaves_the_stored_one(admin, given):
    admin.create("acme", customer_id="cus_1")
    with pytest.raises(AdminError, match=r"^customer_id "):
        admin.set_customer_id("acme", given)
    assert admin.status("acme").customer_id == "cus_1"


def test_both_are_imported_unless_a_spreadsheet_has_changed_the_id(acme):
    acme.import_csv(io.BytesIO(b"Tenant,User budget,Customer ID\nacme,50,'007\n"))
    assert (acme.status("acme").user_budget, acme.status("acme").customer_id) == (50, "007")
    for changed in (b"1.23457E+15", b"1,23457E+15", b"1001.0", b"11-Mar", b"M\xfcller"):
        with pytest.raises(BadRows, match="changed customer_id"):
            acme.import_csv(io.BytesIO(b"tenant;customer_id\nacme;" + changed))
