"""No tenant reaches a shared key without a monthly budget, or an `off` that someone chose."""

import io
import re

import pytest

from tests.standins.usage import item, store
from tests.support import KEY
from websearch.admin import AdminError, BadRows


@pytest.fixture
def admin(deploy, aws):
    """A stack with a shared key, a plan that uses it under a budget, and a plan with neither."""
    admin = deploy(outputs={"ApiUrl": aws.url})
    admin.set_shared_key("brave", KEY, rate_per_second="off", monthly_budget="off")
    admin.set_plan("free", monthly_budget=1, providers="brave:shared")
    admin.set_plan("bare")
    return admin


def load(admin, text):
    return admin.import_csv(io.BytesIO(text.encode()), new=True)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("tenant create new --providers brave:shared", "Add --monthly-budget"),
        ("tenant providers plain brave:shared", "websearch tenant limit plain --monthly-budget N"),
        ("tenant limit capped --monthly-budget default", "Keep its budget"),
        ("tenant plan listed none", "websearch tenant limit listed --monthly-budget N"),
        ("tenant plan listed bare", "websearch tenant limit listed --monthly-budget N"),
        ("plan set bare --providers brave:shared", "Add --monthly-budget"),
        ("plan set free --monthly-budget default --force", "Keep its budget"),
        ("plan set free --monthly-budget default --providers exa --force", "let listed spend"),
    ],
)
def test_a_change_that_would_leave_no_budget_is_refused(admin, run, aws, line, advice):
    admin.create("plain")
    admin.create("capped", providers="brave:shared", monthly_budget=5)
    admin.create("listed", plan="free", providers="brave:shared")
    aws.seen.clear()
    group, _, words = line.partition(" ")
    refusal = run(words, group=group).err
    assert "without limit" in refusal
    assert advice in refusal
    assert aws.calls("TransactWriteItems") == []


def test_an_import_is_held_to_the_rule(admin):
    with pytest.raises(BadRows, match=r"Row 3: .*without limit"):
        load(admin, "tenant,providers,monthly_budget\na,brave:shared,5\nb,brave:shared,")


def test_off_or_the_stacks_budget_will_do(admin, deploy, run):
    assert run("create acme --providers brave:shared --monthly-budget off").code == 0
    admin.set_plan("bare", monthly_budget="off")
    admin.create("globex", plan="bare", providers="brave:shared")
    deploy("capped", MonthlyBudget="9").create("hooli", providers="brave:shared")


def test_a_list_and_the_clearing_of_a_budget_cannot_pass_each_other(admin, before):
    admin.create("acme", monthly_budget=5)
    before("TransactWriteItems", lambda: admin.limit("acme", monthly_budget="default"))
    with pytest.raises(AdminError, match="without limit"):
        admin.set_providers("acme", "brave:shared")


def test_a_removed_tenant_does_not_come_back_outside_the_rule(admin):
    admin.create("acme", plan="free", providers="brave:shared")
    admin.remove("acme")
    admin.set_plan("free", monthly_budget="default", providers="default")
    with pytest.raises(AdminError, match="without limit"):
        admin.enable("acme")


def test_one_that_is_outside_already_goes_on_and_is_named(admin, dynamodb, search, exa):
    def budgets():
        return next(check for check in admin.doctor().run() if check.name == "budgets")

    assert budgets().status == "ok"
    listed = {"format": 2, "providers": "brave:shared"}
    store(dynamodb, [item("restrictions#acme", **listed), item("plan#old", **listed)])
    admin.restrict("acme", kinds="web")
    admin.disable("acme")
    admin.enable("acme")
    admin.set_plan("old", max_in_flight=2)
    assert search() == "ok"
    assert (budgets().status, budgets().detail[-20:]) == ("failed", " the plan old, acme.")
    assert "websearch plan set old --monthly-budget N" in budgets().advice

    admin.set_shared_key("exa", exa.key, rate_per_second="off", monthly_budget="off")
    with pytest.raises(AdminError, match="exa:shared without limit"):
        admin.set_providers("acme", "brave:shared,exa:shared")
    with pytest.raises(AdminError, match="without limit"):
        admin.create("globex", plan="old")


def test_following_the_advice_for_a_shared_key_gives_a_budget_first(admin, run, search):
    advice = run("create acme --providers brave").err
    for words in re.findall(r"websearch tenant ([^&\n]+)", advice.partition("shared key")[2]):
        assert run(words.replace(" N", " 1")).code == 0
    assert [search(), search()] == ["ok", "quota_exceeded"]


def test_no_advice_copies_a_plans_list_to_a_tenant(admin, run, tavily):
    admin.create("acme", plan="free")
    advice = run("set-key acme --provider tavily", tavily.key).out
    assert "websearch plan set free --providers tavily,brave:shared\n" in advice
    assert re.findall(r"tenant providers acme (\S+)", advice) == ["tavily"]
    admin.set_plan("bare", providers="exa,brave")
    assert "tenant providers" not in run("plan acme bare").err


@pytest.fixture
def waits(admin, monkeypatch):
    """Each long pause, which is not really taken, with acme's plan and own limits at that time."""
    noted = []

    def sleep(seconds):
        if seconds > 1:
            status = admin.status("acme")
            noted.append((round(seconds, -1), status.plan, set(status.own_limits)))

    monkeypatch.setattr("time.sleep", sleep)
    return noted


@pytest.mark.parametrize("way", ["import", "two commands", "the plan gets a budget"])
def test_its_own_budget_stays_until_every_instance_has_the_plans(admin, waits, way):
    plan = "bare" if way == "the plan gets a budget" else None
    admin.create("acme", plan=plan, providers="brave:shared", monthly_budget=5)
    if way == "import":
        load(admin, "tenant,plan,monthly_budget\nacme,free,default")
    else:
        admin.set_plan(plan, monthly_budget=1) if plan else admin.assign_plan("acme", "free")
        admin.limit("acme", monthly_budget="default")
    assert waits == [(60, plan or "free", {"monthly_budget"})]
    assert admin.status("acme").origin("monthly_budget") == "plan"


def test_nothing_waits_if_the_old_plan_had_a_budget_too(admin, waits):
    admin.set_plan("pro", monthly_budget=9)
    admin.create("acme", plan="free", monthly_budget=5)
    load(admin, "tenant,plan,monthly_budget\nacme,pro,default")
    assert (waits, admin.status("acme").limits["monthly_budget"]) == ([], 9)
