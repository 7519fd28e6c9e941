"""`check`, `show` and the doctor say what a search would really do."""

import json
import shlex

import pytest

from tests.support import KEY, OTHER_KEY, SECRET
from websearch import ProviderAuth


@pytest.fixture
def admin(deploy, aws):
    """The `Admin` of a stack with a shared key for Brave, and a budget for every tenant."""
    admin = deploy(
        outputs={"ApiUrl": aws.url, "ApiFunctionArn": "api"}, ApiTokens="false", MonthlyBudget="100"
    )
    admin.set_shared_key("brave", KEY, rate_per_second="off", monthly_budget="off")
    return admin


@pytest.fixture
def doctor(admin):
    """Runs the doctor for acme, and returns the checks of its entries by name."""

    def doctor():
        checks = list(admin.doctor("acme").run())
        last_of_the_stacks = [check.name for check in checks].index("tenant")
        return {check.name: check for check in checks[last_of_the_stacks + 1 :]}

    return doctor


def statuses(checks):
    return {name: check.status for name, check in checks.items()}


def test_a_dead_key_fails_though_the_shared_key_answers(admin, run, search, doctor):
    admin.create("acme", providers="brave,brave:shared")
    admin.set_key("acme", OTHER_KEY)
    assert search() == "ok"

    result = run("check acme")
    assert result.code == 1
    assert result.err.startswith("failed: brave (payer: tenant): provider_auth")
    assert "run: websearch tenant set-key acme\n" in result.err
    assert result.out == "ok: brave:shared answered for acme (payer: operator)\n"
    assert run("check acme --provider brave:shared").code == 0
    with pytest.raises(ProviderAuth):
        admin.check("acme")
    assert statuses(doctor()) == {"brave": "failed", "brave:shared": "ok"}


def test_a_tenant_with_no_key_is_healthy_until_the_shared_budget_is_spent(admin, run, doctor):
    admin.create("acme", providers="brave,brave:shared")
    assert run("check acme").code == 0
    assert statuses(doctor()) == {"brave": "skipped", "brave:shared": "ok"}

    admin.limit_shared_key("brave", monthly_budget=2)
    failure = run("check acme").err
    assert "failed: brave:shared (payer: operator): quota_exceeded" in failure
    assert "budget is spent. To raise it, run: websearch shared limit brave" in failure
    assert "set-key" not in failure
    assert "websearch shared limit brave" in doctor()["brave:shared"].advice


def test_a_shared_key_with_no_credit_is_told_from_a_spent_budget(admin, run, brave):
    brave.fault = "no_credit"
    assert "has no credit left" in run("check brave", group="shared").err


def test_a_search_that_finds_nothing_points_to_the_restrictions(acme, run):
    assert "found nothing" not in run("check acme").err
    acme.restrict("acme", include_domains="exmaple.org")
    checked = run("check acme")
    assert (checked.code, "found nothing" in checked.err) == (0, True)


def test_a_tenant_with_no_key_at_all_fails(admin, run, doctor):
    admin.create("acme")
    assert run("check acme").code == 1
    assert "tenant set-key acme" in doctor()["brave"].advice


def test_a_tenant_that_has_only_news_is_tried_with_news(acme, run, doctor, brave):
    acme.restrict("acme", kinds="news")
    assert run("check acme").code == 0
    assert acme.check("acme").provider == "brave"
    assert statuses(doctor()) == {"brave": "ok"}
    assert {seen.path for seen in brave.seen} == {"/res/v1/news/search"}


def test_an_entry_that_a_floor_rules_out_is_named_and_not_tried(acme, run, doctor, serper):
    acme.set_key("acme", serper.key, provider="serper")
    acme.set_providers("acme", "serper,brave")
    acme.restrict("acme", safesearch="strict")
    assert "serper cannot apply it" in acme.show("acme").passed_over["serper"]
    assert "passed_over      serper: " in run("show acme").out
    assert run("check acme").code == 0
    assert statuses(doctor()) == {"serper": "skipped", "brave": "ok"}
    assert not serper.seen


def test_under_a_floor_pages_are_read_only_from_included_sites(admin, run, tavily):
    admin.create("acme", providers="tavily")
    admin.set_key("acme", tavily.key, provider="tavily")
    admin.restrict("acme", safesearch="strict")
    result = run("reading acme on")
    assert "may not read pages" in result.out
    assert "Under safesearch" in result.err
    assert "on, but no page can be read" in run("show acme").out
    assert json.loads(run("show acme --json").out)["reading"]["value"] is False

    admin.restrict("acme", include_domains="example.org")
    assert "may read pages" in run("reading acme on").out


def test_a_reader_with_no_key_reads_nothing(admin):
    admin.create("acme", providers="tavily,brave:shared")
    assert not admin.set_reading("acme", "on")
    assert admin.show("acme").why_no_reading == "No key is stored for tavily."


def test_a_suggested_command_stays_on_the_stack_that_was_named(
    acme, deploy, run, secrets, monkeypatch, tmp_path
):
    production = deploy("production", outputs={"SecretPrefix": "production"})
    for key in (OTHER_KEY, KEY):
        production.set_key("acme", key)
    (tmp_path / "config").write_text(
        "[profile 'on call']\naws_access_key_id = test\naws_secret_access_key = test\n"
    )
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("WEBSEARCH_STACK_NAME", "production")
    options = "--stack-name websearch --region us-east-1 --profile 'on call'"

    printed = run(f"set-key acme {options}", OTHER_KEY).out
    undo = printed.partition("To go back to it: websearch tenant ")[2].splitlines()[0]
    assert shlex.split(undo) == shlex.split(f"restore-key acme {options}")
    assert run(undo).code == 0
    for name in (SECRET, "production/acme/BRAVE_SEARCH_KEY"):
        assert secrets.get_secret_value(SecretId=name)["SecretString"] == KEY

    assert f"websearch plan list {options}" in run(f"plan acme absent {options}").err
    acme.disable("acme")
    report = run(f"--tenant acme --json {options}", group="doctor").out
    assert f"websearch tenant enable acme {options}" in report
    assert "PointInTimeRecoveryEnabled=true --region us-east-1 --profile 'on call'" in report
