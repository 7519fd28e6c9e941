"""`export` and `apply`, and bringing a restored table up to date with them."""

import io
import json
import shlex
from pathlib import Path

import pytest

from tests.standins.aws import error
from tests.support import EVENT, KEY, outcome, samples
from websearch.admin import AdminError

FILE = {
    "plans": {"free": {"monthly_budget": 100, "providers": ["brave:shared"], "user_budget": "off"}},
    "shared_keys": {"brave": {"monthly_budget": "off", "rate_per_second": 5}},
    "tenants": {
        "acme": {
            "customer_id": "007",
            "exclude_domains": ["a.org", ".xxx"],
            "kinds": ["web"],
            "plan": "free",
            "reading": False,
            "safesearch": "strict",
            "user_budgets": {"alice": 3, "bob": "off"},
        },
        "late": {"disabled": True, "max_in_flight": "off"},
    },
}
TEXT = json.dumps(FILE, indent=2)


@pytest.fixture
def keyed(acme):
    acme.set_shared_key("brave", KEY, rate_per_second=1, monthly_budget=9)
    return acme


@pytest.fixture
def applied(keyed):
    keyed.apply(FILE, new=True)
    return keyed


def test_what_is_applied_is_exported_and_a_second_run_changes_nothing(keyed, run, aws):
    keyed.create_token("acme")
    keyed.create("gone")
    keyed.remove("gone")
    assert run("- --new", TEXT, group="apply").out == "Applied the file. Changes: 4.\n"
    assert run("", group="export").out == TEXT + "\n"
    aws.seen.clear()
    assert keyed.apply(FILE) == []
    assert (len(aws.calls("Scan")), aws.calls("GetItem")) == (1, [])
    assert aws.calls("TransactWriteItems") == []


def test_the_manuals_file(keyed):
    (sample,) = samples("docs/changes.md", "json")
    keyed.apply(io.BytesIO(sample.encode()), new=True)
    assert keyed.export() == json.loads(sample)


def test_it_replaces_what_it_names_whole_and_never_enables(applied):
    applied.apply({"tenants": {"late": {"disabled": False, "rate_per_second": 1}}})
    late = {"disabled": True, "rate_per_second": 1}
    assert applied.export() == FILE | {"tenants": FILE["tenants"] | {"late": late}}


def test_a_list_that_is_left_out_does_not_leave_a_tenant_with_no_key(keyed):
    keyed.create("initech", providers="brave:shared", monthly_budget=5)
    file = {"tenants": {"initech": {"monthly_budget": 500}}}
    with pytest.raises(AdminError, match=r"1 tenant with no usable key: initech\..*--force"):
        keyed.apply(file)
    assert keyed.show("initech").providers == ("brave:shared",)
    keyed.apply(file, force=True)
    assert keyed.show("initech").providers == ("brave",)


def test_it_says_that_a_tenant_stays_disabled(applied, run):
    file = {"tenants": {"late": {"disabled": False, "max_in_flight": "off"}}}
    result = run("-", json.dumps(file), group="apply")
    assert result.out == "Applied the file. Changes: 0.\n"
    assert "late stays disabled" in result.err
    (entry,) = applied.apply(file)
    assert "websearch tenant enable late" in entry.note


def test_it_loosens_only_with_yes_even_away_from_a_terminal(applied, run, tmp_path):
    (path := tmp_path / "file.json").write_text('{"tenants": {"late": {}, "acme": {}}}')
    assert "give --yes" in run(str(path), group="apply").err
    assert run(str(path), "n\n", terminal=True, group="apply").code == 1
    assert "(loosens)" in run(f"{path} --dry-run", group="apply").out
    assert applied.export() == FILE
    assert run(f"{path} --yes", group="apply").code == 0
    assert applied.export()["tenants"]["acme"] == {}


@pytest.mark.parametrize(
    "data",
    [
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),  # as PowerShell redirects
        TEXT.replace("100", '" 100"').replace(": 5", ": 5.0").replace('"off"', '"OFF"').encode(),
        TEXT.replace("strict", "Strict").replace("a.org", "https://A.org/").encode(),
        TEXT.replace('"disabled"', '"plan": null, "exclude_domains": [], "disabled"').encode(),
    ],
    ids=["Notepad", "UTF-16", "limits", "words", "empty"],
)
def test_a_file_as_people_save_it_gives_the_same_result(keyed, data):
    keyed.apply(io.BytesIO(data), new=True)
    assert keyed.export() == FILE


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ('"late"', '"acme"', "tenants: acme is given twice"),
        ('"plan"', '"safesearch": "off", "plan"', "tenants.acme: safesearch is given twice"),
        ('"bob"', '"alice"', "tenants.acme.user_budgets: alice is given twice"),
        ('"safesearch"', '"safeSearch"', "acme: safeSearch is unknown. Did you mean safesearch?"),
        ('"tenants"', '"tenant"', "The file: tenant is unknown. Did you mean tenants?"),
        ('"user_budget"', '"plan"', "plans.free: plan is unknown"),
        ("100", "0", "plans.free: monthly_budget of 0 is ambiguous"),
        ("100", "true", "plans.free: monthly_budget must be a whole number"),
        ("100", "NaN", "plans.free: monthly_budget must be a whole number"),
        ("100", "null", "plans.free: That would let the plan free spend brave:shared"),
        ("100", "1,000", "see line 4, column 27"),
        ('"web"', "", "tenants.acme: kinds is empty"),
        ('"plan": "free"', '"plan": "pro"', "tenants.acme: No plan is named pro"),
        ('"brave": {', '"exa": {', "shared_keys.exa: There is no shared key for exa"),
        (": 5", ": null", "shared_keys.brave: It needs"),
        ("true", '"yes"', "tenants.late: disabled must be true or false"),
        ('"late"', '"gone"', "tenants.gone: gone was removed"),
        ('"late"', '"a\\u001bb"', "tenants.a?b: tenant must be"),
        ('"late"', f'"BSA{"x7Q" * 9}"', "tenants.(a key): tenant looks like a key"),
        (TEXT, "[]", "The file must be a JSON object"),
        (TEXT, "[" * 100_000, "nests too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_file_names_the_place_and_the_cause_and_writes_nothing(keyed, old, new, says):
    keyed.create("gone")
    keyed.remove("gone")
    records = keyed.history()
    with pytest.raises(AdminError) as refusal:
        keyed.apply(io.BytesIO(TEXT.replace(old, new).encode()), new=True)
    assert says in str(refusal.value)
    assert keyed.history() == records


def test_new_names_need_new(keyed, run):
    refused = run("-", TEXT, group="apply").err
    assert "plans.free: No plan has this name" in refused
    assert "tenants.late: No tenant has this name" in refused


def test_a_file_over_100_mb_is_refused_before_the_table_is_read(admin, aws, tmp_path):
    with (path := tmp_path / "huge.json").open("wb") as file:
        file.truncate(10**10)
    with pytest.raises(AdminError, match="over 100 MB"):
        admin.apply(path)
    assert aws.calls("Scan") == []


def test_changes_that_depend_on_each_other_are_put_in_order(keyed, pauses):
    tenant = {"plan": "pro", "providers": "brave:shared"}
    held = {"monthly_budget": 5, "safesearch": "strict"}
    keyed.apply({"plans": {"pro": held}, "tenants": {"acme": tenant}}, new=True)
    keyed.apply({"plans": {"pro": {}}, "tenants": {"acme": tenant | held}}, yes=True)
    assert [each.subject for each in keyed.history()[:2]] == ["plan:pro", "tenant:acme"]


@pytest.mark.parametrize(
    ("held", "refusal"),
    [({"kinds": ["news"]}, "invalid_request"), ({"user_budget": 1}, "quota_exceeded")],
)
@pytest.mark.parametrize("old_plan", [None, "old"])
def test_what_moves_to_a_plan_holds_on_an_instance_that_remembers_that_plan(
    acme, start, search, held, refusal, old_plan
):
    tenant = {"plan": old_plan} if old_plan else {"plan": "pro"} | held
    tenants = {"acme": tenant, "other": {"plan": "pro"}}
    acme.apply({"plans": {"old": held, "pro": {}}, "tenants": tenants}, new=True)
    search(user="ada")
    assert search(user="ada") == refusal
    instance = start(limits_table="limits", records_table="records")
    instance(EVENT | {"tenant": "other"})

    acme.apply({"plans": {"pro": held}, "tenants": {"acme": {"plan": "pro"}}})
    assert outcome(instance(EVENT | {"user": "ada"})) == refusal


@pytest.mark.parametrize("held", [{"kinds": ["news"]}, {"user_budget": 1}])
def test_a_plan_keeps_what_moves_to_its_tenants_until_no_instance_remembers_them_without_it(
    acme, monkeypatch, held
):
    acme.apply({"plans": {"pro": held}, "tenants": {"acme": {"plan": "pro"}}}, new=True)
    waits = []
    monkeypatch.setattr("time.sleep", lambda s: waits.append((round(s, -1), acme.export())))
    moved = {"plans": {"pro": {}}, "shared_keys": {}, "tenants": {"acme": {"plan": "pro"} | held}}
    acme.apply(moved, yes=True)
    assert waits == [(60, moved | {"plans": {"pro": held}})]
    assert acme.export() == moved


def test_a_plan_waits_for_its_tenants_even_if_an_earlier_command_changed_them(acme, run, pauses):
    plans = {"pro": {"kinds": ["news"], "safesearch": "strict"}}
    acme.apply({"plans": plans, "tenants": {"acme": {"plan": "pro"}}}, new=True)
    acme.set_plan("pro", lift="safesearch")
    assert not any(pauses)
    acme.restrict("acme", kinds="news")
    assert "Waiting for up to a minute" in run("set pro --lift kinds", group="plan").err
    assert round(sum(pauses), -1) == 60


def test_reading_is_a_loosening_for_a_tenant_that_has_only_a_secret(admin, secrets):
    secrets.create_secret(Name="websearch/old/TAVILY_API_KEY", SecretString="tvly-dev-0123456789")
    with pytest.raises(AdminError, match="would loosen tenant:old"):
        admin.apply({"tenants": {"old": {"providers": "tavily", "reading": True}}})


def test_tenants_that_trade_their_budgets_for_a_plans_all_move_before_any_waits(keyed, pauses):
    own = {"monthly_budget": 5, "providers": "brave:shared"}
    keyed.apply({"tenants": {"a": own, "b": own}}, new=True)
    moved = {name: {"plan": "free"} for name in "ab"}
    keyed.apply({"plans": FILE["plans"], "tenants": moved}, new=True)
    assert ["monthly_budget" in each.after for each in keyed.history()[:4]] == [1, 1, 0, 0]
    assert max(pauses) > 50


def test_a_failure_says_how_far_it_got_and_a_second_run_finishes(keyed, aws):
    aws.next_replies("TransactWriteItems", None, None, error("AccessDeniedException"))
    with pytest.raises(AdminError, match=r"stopped at tenants\.acme, after 2 of 4"):
        keyed.apply(FILE, new=True)
    assert len(keyed.apply(FILE, new=True)) == 2
    assert keyed.export() == FILE


def test_it_does_not_overwrite_a_change_that_was_made_meanwhile(acme, before):
    before("TransactWriteItems", lambda: acme.restrict("acme", safesearch="strict"))
    with pytest.raises(AdminError, match="Someone else changed it"):
        acme.apply({"tenants": {"acme": {"monthly_budget": 5}}})
    assert acme.export()["tenants"]["acme"] == {"safesearch": "strict"}


# After a restore


def history_check(admin):
    return next(check for check in admin.doctor().run() if check.name == "history")


def test_after_a_restore_the_doctors_commands_bring_the_table_up_to_date(
    applied, dynamodb, run, tmp_path, monkeypatch
):
    admin = applied
    admin.set_plan("old")
    for tenant in ("barred", "gone", "back", "again", "same"):
        admin.create(tenant)
    admin.remove("back")
    kept, leaked, _ = (admin.create_token(tenant) for tenant in ("acme", "acme", "again"))
    backup = dynamodb.scan(TableName="limits")["Items"]

    admin.revoke_token("acme", leaked.id)
    admin.limit("acme", user="alice", monthly_budget="default")
    admin.set_shared_key("exa", KEY, rate_per_second=2, monthly_budget="off")
    admin.set_plan("school", safesearch="strict", providers="exa:shared", monthly_budget=5)
    admin.create("oakhill", plan="school")
    admin.remove_plan("old")
    admin.disable("barred")
    admin.create("brief")
    for tenant in ("gone", "again", "brief"):
        admin.remove(tenant)
    for tenant in ("back", "again", "late"):
        admin.enable(tenant)
    latest = admin.export()
    assert history_check(admin).status == "ok"

    for item in dynamodb.scan(TableName="limits")["Items"]:
        dynamodb.delete_item(TableName="limits", Key={"pk": item["pk"]})
    for item in backup:
        dynamodb.put_item(TableName="limits", Item=item)
    admin.set_key("oakhill", KEY)  # A later change does not hide what was lost.
    check = history_check(admin)

    names = ["acme", "again", "back", "barred", "brief", "gone", "late", "oakhill"]
    behind = ["plan:old", "plan:school", "shared:exa", *(f"tenant:{name}" for name in names)]
    assert (check.status, check.detail.endswith(f": {', '.join(behind)}.")) == ("failed", True)
    monkeypatch.chdir(tmp_path)
    for line in check.advice.splitlines()[1:]:
        command, _, target = line.partition(" > ")
        _, group, *words = shlex.split(command)
        result = run(shlex.join(words), KEY, group=group)
        assert result.code == 0, (line, result.err)
        if target:
            Path(target).write_text(result.out)
    assert history_check(admin).status == "ok"
    assert admin.export() == latest
    assert [token.id for token in admin.tokens("acme") + admin.tokens("again")] == [kept.id]


def test_apply_brings_back_a_tenant_of_which_a_restore_left_only_the_key(acme, dynamodb):
    dynamodb.delete_item(TableName="limits", Key={"pk": {"S": "acme"}})
    assert history_check(acme).status == "failed"
    acme.apply(acme.export(from_history=True), new=True)
    assert history_check(acme).status == "ok"


def test_a_change_beside_the_doctor_is_not_taken_for_a_lost_one(acme, before):
    before("Scan history#", lambda: acme.limit("acme", monthly_budget=5))
    assert history_check(acme).status == "ok"
