"""A command shows what it will do in effect, and asks before it loosens or touches several."""

import pytest

from tests.standins.usage import item, store
from tests.support import KEY, samples
from websearch.admin import AdminError


@pytest.fixture
def school(acme):
    """The tenant acme, and two others, on a strict plan."""
    plans = {"school": {"safesearch": "strict", "monthly_budget": 100}, "pro": {}}
    tenants = {name: {"plan": "school"} for name in ("acme", "b", "c")}
    acme.apply({"plans": plans, "tenants": tenants}, new=True)
    return acme


def test_a_change_of_plan_shows_what_loosens_and_what_outlives_it(school, run):
    school.limit("acme", rate_per_second=2)
    (sample,) = samples("docs/changes.md", "console")
    assert (
        "$ websearch tenant plan acme pro --dry-run\n" + run("plan acme pro --dry-run").out
        == sample
    )
    assert run("plan acme school --dry-run").out == "No setting would change.\n"


@pytest.mark.parametrize(
    ("group", "line", "question"),
    [
        ("tenant", "plan acme pro", "loosens"),
        ("plan", "set school --monthly-budget 2", "several tenants"),
        ("tenant", "import FILE", "loosens"),
    ],
)
def test_at_a_terminal_it_asks_unless_given_yes(school, run, tmp_path, group, line, question):
    (tmp_path / "file").write_text("tenant,plan\nacme,pro")
    line, start = line.replace("FILE", str(tmp_path / "file")), school.export()
    refused = run(line, "n\n", terminal=True, group=group)
    assert (refused.code, question in refused.err, school.export()) == (1, True, start)
    for options, answer, terminal in [("", "y\n", True), ("--yes", "", True), ("", "", False)]:
        assert run(f"{line} {options}", answer, terminal, group).code == 0
        assert school.export() != start
        school.apply(start)


def test_lifting_what_the_plan_still_holds_loosens_nothing(school, run):
    school.restrict("acme", safesearch="strict")
    result = run("restrict acme --clear", terminal=True)
    assert (result.code, "strict, as before" in result.err) == (0, True)


@pytest.mark.parametrize(
    ("name", "old", "new", "loosens"),
    [
        ("safesearch", "strict", "moderate", True),
        ("safesearch", "moderate", "strict", False),
        ("include_domains", "a.org", "www.a.org", False),
        ("include_domains", "www.a.org", "a.org", True),
        ("include_domains", "a.org", None, True),
        ("include_domains", None, "a.org", False),
        ("exclude_domains", "www.a.org", "a.org", False),
        ("exclude_domains", "a.org", "www.a.org,b.org", True),
        ("kinds", "web", "news", True),
        ("kinds", None, "news", False),
        ("reading", None, True, True),
        ("monthly_budget", 1, "off", False),
    ],
)
def test_what_counts_as_loosening(acme, name, old, new, loosens):
    acme.apply({"tenants": {"acme": {name: old}}})
    (preview,) = acme.apply({"tenants": {"acme": {name: new}}}, dry_run=True)
    assert preview.loosened == ((name,) if loosens else ())


def test_clearing_a_restriction_that_cannot_be_read_loosens_it(acme, dynamodb):
    store(dynamodb, [item("restrictions#acme", safesearch="Strict")])
    with pytest.raises(AdminError, match="would loosen tenant:acme"):
        acme.apply({"tenants": {"acme": {}}})
    assert acme.apply({"tenants": {"acme": {"safesearch": "strict"}}})[0].loosened == ()


def test_it_asks_again_only_if_someone_else_changed_the_tenant_meanwhile(school, run, before):
    before("TransactWriteItems", lambda: school.restrict("acme", kinds="web"))
    result = run("restrict acme --clear --exclude-domains a.org", "n\n", terminal=True)
    assert (result.code, result.err.count("Go ahead?")) == (1, 1)
    assert school.restrictions("acme").kinds == ("web",)


def test_a_shared_key_touches_the_tenants_whose_list_in_force_has_it(school, run, aws):
    school.set_shared_key("brave", KEY, rate_per_second=1, monthly_budget=9)
    school.set_plan("school", providers="brave:shared")
    school.set_providers("c", "exa")
    aws.seen.clear()
    shown = run("set-key brave --monthly-budget 5 --dry-run", f"{KEY}2", group="shared").out
    assert "touches 2 tenants:\n  monthly_budget   9 -> 5" in shown
    assert aws.calls("UpdateSecret") == aws.calls("PutItem") == []


def test_a_plan_touches_no_tenant_whose_own_setting_wins(school, run):
    school.limit("c", monthly_budget=5)
    dry_run = "set school --dry-run --monthly-budget 7"
    assert "touches 2 tenants" in run(dry_run, group="plan").out
    assert "touches 3 tenants" in run(f"{dry_run} --kinds web", group="plan").out


def test_a_long_list_shows_what_is_added_and_dropped(acme, run):
    hosts = [f"{number}.org" for number in range(1000)]
    acme.restrict("acme", exclude_domains=hosts)
    shown = run(f"restrict acme --exclude-domains {','.join(hosts[1:])},new.org --dry-run").out
    assert "exclude_domains  adds new.org; drops 0.org (loosens)" in shown


def test_one_users_budget_is_shown_against_that_of_all(acme, run):
    acme.limit("acme", user_budget=10)
    shown = run("limit acme --user alice --monthly-budget 3 --dry-run").out
    assert shown.splitlines()[1:-1] == ["  user:alice       10 -> 3"]


def test_a_dry_run_removes_nothing(acme, run):
    assert "enabled -> removed" in run("remove acme --dry-run").out
    assert acme.find_key("acme")
