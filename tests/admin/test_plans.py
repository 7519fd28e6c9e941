"""Plans, from `Admin` to the function, and what `show` says of a tenant on one."""

import io
import json

import pytest
from botocore.exceptions import ClientError

from tests.standins.aws import error
from tests.standins.server import http
from tests.support import KEY, samples
from websearch._store import profiles
from websearch.admin import AdminError, BadRows, Restrictions, TenantExists


@pytest.fixture
def free(admin):
    """The `Admin` of a stack whose plan `free` gives one search on a shared key."""
    admin.set_shared_key("brave", KEY, rate_per_second="off", monthly_budget="off")
    admin.set_plan("free", monthly_budget=1, providers="brave:shared")
    return admin


def test_a_tenant_on_a_plan_needs_no_secret_and_follows_one_write(free, search, aws):
    free.create("acme", plan="free")
    assert [search(), search()] == ["ok", "quota_exceeded"]
    aws.seen.clear()
    assert free.set_plan("free", monthly_budget=2).tenants == 1
    assert len(aws.calls("TransactWriteItems")) == 1
    assert search() == "ok"


def test_the_manuals_plans_and_shared_keys(admin, run, search):
    for line in "".join(samples("docs/limits.md", "sh")).splitlines():
        _, group, words = line.split(" ", 2)
        assert run(words, KEY, group=group).code == 0, line
    exec(samples("docs/tenants.md", "python")[1], {"admin": admin})
    assert search(tenant="stark") == "ok"


def test_a_tenants_own_limit_beats_its_plans_which_beats_the_stacks(free, search):
    free.set_plan("free", max_in_flight="off")
    free.create("acme", plan="free")
    status = free.limit("acme", monthly_budget=2)
    assert {name: (value, status.origin(name)) for name, value in status.limits.items()} == {
        "rate_per_minute": (600, "stack"),
        "max_in_flight": ("off", "plan"),
        "rate_per_second": ("off", "stack"),
        "monthly_budget": (2, "tenant"),
    }
    assert free.tenants()[0].limits == status.limits
    assert [search(), search(), search()] == ["ok", "ok", "quota_exceeded"]


def test_set_changes_only_what_it_is_given(free, run):
    run("set free --kinds web --safesearch strict --reading on --rate-per-minute 5", group="plan")
    run("set free --lift kinds --rate-per-minute default --max-in-flight off", group="plan")
    assert json.loads(run("list --json", group="plan").out) == [
        {
            "plan": "free",
            "tenants": 0,
            "rate_per_minute": "default",
            "max_in_flight": "off",
            "rate_per_second": "default",
            "monthly_budget": 1,
            "providers": ["brave:shared"],
            "reading": "on",
            "safesearch": "strict",
            "include_domains": [],
            "exclude_domains": [],
            "kinds": ["web", "news", "passages"],
            "user_budget": "default",
        }
    ]


def test_leaving_a_plan_keeps_the_counts_and_ends_the_use_of_the_shared_key(free, run, search):
    assert "acme is enabled, on the plan free" in run("create acme --plan free").out
    search()
    assert "has no key for brave yet" in run("plan acme none").err
    assert search() == "missing_secret"
    assert free.assign_plan("acme", "free").searches == 1
    assert search() == "quota_exceeded"


def test_restricting_a_tenant_keeps_its_plan_and_the_plans_restrictions(free, search):
    free.set_plan("free", safesearch="strict", kinds="web,news")
    free.create("acme", plan="free")
    held = free.restrict("acme", kinds="web,passages", clear=True)
    assert held == Restrictions(safesearch="strict", kinds=("web",))
    assert search(kind="passages") == search(kind="news") == "invalid_request"
    with pytest.raises(AdminError, match="nothing to search"):
        free.restrict("acme", kinds="passages")


def test_a_floor_is_checked_across_a_tenant_and_its_plan(free):
    free.set_plan("school", safesearch="strict")
    with pytest.raises(AdminError, match="safesearch"):
        free.set_plan("school", providers="serper")
    with pytest.raises(AdminError, match="safesearch"):
        free.create("acme", plan="school", providers="serper")
    free.create("acme", plan="free", providers="serper")
    with pytest.raises(AdminError, match="safesearch"):
        free.assign_plan("acme", "school")
    with pytest.raises(AdminError, match=r"every search of acme.*safesearch"):
        free.set_plan("free", safesearch="strict")


def test_a_list_that_would_cut_tenants_off_is_refused_unless_it_is_forced(free, run, search):
    for tenant in ("acme", "globex", "keyed"):
        free.create(tenant, plan="free")
    free.create("listed", plan="free", providers="brave:shared")
    free.set_key("keyed", KEY)
    refusal = run("set free --providers brave", group="plan").err
    assert "2 tenants with no usable key: acme, globex." in refusal
    assert "put brave:shared in the list" in refusal
    assert "brave:shared" in run("set free --providers default", group="plan").err
    assert ":shared" not in run("set free --providers exa", group="plan").err
    assert search() == "ok"
    assert run("set free --providers brave --force", group="plan").code == 0
    assert search(tenant="globex") == "missing_secret"
    with pytest.raises(AdminError, match=r"1 tenant with no usable key: keyed\."):
        free.set_plan("free", providers="exa")


def test_a_key_stacks_key_counts_and_one_that_a_floor_rules_out_does_not(free, serper):
    free.set_plan("free", providers="serper,brave")
    free.create("acme", plan="free")
    free.set_key("acme", serper.key, "prod", provider="serper")
    for change in ({"providers": "brave"}, {"safesearch": "strict"}):
        with pytest.raises(AdminError, match="no usable key: acme"):
            free.set_plan("free", **change)
    free.set_key("acme", KEY, "prod")
    assert free.set_plan("free", providers="brave").providers == ("brave",)


def test_a_plans_name_in_another_case_makes_no_second_plan(free):
    with pytest.raises(AdminError, match="Did you mean the plan free"):
        free.set_plan("Free", monthly_budget=5)
    with pytest.raises(AdminError, match="Did you mean the plan free"):
        free.apply({"plans": {"FREE": {}}}, new=True)
    with pytest.raises(AdminError, match="No plan is named Free"):
        free.history(plan="Free")
    assert [plan.name for plan in free.plans()] == ["free"]


def test_a_key_that_is_too_new_to_be_listed_counts(free, aws):
    free.create("acme", plan="free")
    free.set_key("acme", KEY)
    aws.next_replies("ListSecrets", http(200, b'{"SecretList": []}'))
    assert free.set_plan("free", providers="brave").providers == ("brave",)


def test_many_tenants_keys_are_checked_with_one_listing(free, aws, dynamodb):
    for number in range(60):
        item = profiles.to_item(profiles.item_key(f"t{number}"), profiles.Profile(plan="free"))
        dynamodb.put_item(TableName="limits", Item=item)
    aws.seen.clear()
    free.set_plan("free", providers="exa,brave:shared")
    with pytest.raises(AdminError, match=r"60 tenants .* and 55 more"):
        free.set_plan("free", providers="brave")
    calls = [
        len(aws.calls(call)) for call in ("ListSecrets", "DescribeSecret", "TransactWriteItems")
    ]
    assert calls == [1, 1, 1]  # The one that is asked for by name is the shared key.


def test_a_tenant_with_no_key_is_told_of_the_shared_one_too(free, run):
    for line in ("create acme --providers exa,brave --monthly-budget 5", "check acme"):
        advice = run(line).err
        assert "websearch tenant set-key acme" in advice
        assert advice.count("shared key") == 1
        assert "websearch tenant providers acme exa,brave,brave:shared" in advice
    assert "shared key" not in run("providers acme brave,brave:shared").err


def test_a_tenant_and_a_plan_that_are_swapped_are_said_to_be(free, run):
    free.create("acme")
    for line in ("plan free acme", "plan none acme"):
        refusal = run(line).err
        assert "swapped" in refusal
        assert "--new" not in refusal
    assert "--new" in run("plan globex free").err


def test_a_plan_that_allows_reading_and_has_no_reader_says_so(free, run):
    assert "Tavily and Exa can" in run("set free --reading on", group="plan").err
    assert "no page" not in run("set free --providers exa brave:shared", group="plan").err


def test_a_plan_that_is_not_there_takes_no_name(free, run):
    for plan, cause in [("fre", "No plan is named fre"), ("", "plan must be"), (KEY, "like a key")]:
        with pytest.raises(AdminError, match=cause):
            free.create("acme", plan=plan)
    assert "No plan is named fre" in run("plan acme fre --new").err
    assert "No plan is named fre" in run("list --plan fre").err
    assert "No plan can be named" in run("set None", group="plan").err
    assert free.tenants() == []


def test_the_list_of_tenants_shows_and_filters_by_plan(free, run):
    free.create("acme", plan="free")
    free.create("globex")

    def listed(option):
        return {row["tenant"]: row["plan"] for row in json.loads(run(f"list --json {option}").out)}

    assert listed("") == {"acme": "free", "globex": None}
    assert listed("--plan free") == {"acme": "free"}
    assert listed("--plan none") == {"globex": None}


def test_a_creation_is_one_write_so_a_failure_leaves_nothing(free, aws, search):
    aws.next_replies("TransactWriteItems", error("AccessDeniedException"))
    with pytest.raises(ClientError):
        free.create("acme", plan="free")
    assert free.tenants() == []
    aws.seen.clear()
    free.create("acme", plan="free")
    assert (len(aws.calls("TransactWriteItems")), aws.calls("UpdateItem")) == (1, [])
    assert [search(), search()] == ["ok", "quota_exceeded"]


def test_the_loser_of_a_race_for_a_name_does_not_give_the_winner_its_plan(free, before):
    before("TransactWriteItems", lambda: free.create("acme"))
    with pytest.raises(TenantExists):
        free.create("acme", plan="free")
    assert free.status("acme").plan is None


def test_a_removed_tenant_keeps_no_plan_in_use_and_then_needs_another(free, run, search):
    free.create("acme", plan="free")
    free.remove("acme")
    assert free.plans()[0].tenants == 0
    free.remove_plan("free")
    assert "websearch tenant plan acme PLAN" in run("enable acme").err
    assert "No plan is named pro" in run("plan acme pro").err
    assert search() == "disabled"
    free.assign_plan("acme", "none")
    assert free.enable("acme").plan is None
    assert search() == "missing_secret"


def test_a_plan_is_removed_once_no_tenant_is_on_it_and_then_begins_afresh(free, run):
    free.create("acme", plan="free")
    assert "still has tenants: acme" in run("remove free", group="plan").err
    free.assign_plan("acme", "none")
    assert run("remove free", group="plan").code == 0
    assert free.plans() == []
    with pytest.raises(AdminError, match="No plan"):
        free.assign_plan("acme", "free")
    plan = free.set_plan("free", max_in_flight=1)
    assert (plan.limits, plan.providers) == ({"max_in_flight": 1}, ())
    assert free.plans() == [plan]


def test_a_tenant_that_overtakes_a_removal_keeps_the_plan(free, before):
    before("TransactWriteItems plan#", lambda: free.create("acme", plan="free"))
    with pytest.raises(AdminError, match="still has tenants: acme"):
        free.remove_plan("free")
    assert [plan.tenants for plan in free.plans()] == [1]


def test_a_tenant_that_a_removal_overtakes_stays_on_its_old_plan(free, before):
    free.set_plan("pro")
    free.create("acme", plan="free")
    before("TransactWriteItems restrictions#", lambda: free.remove_plan("pro"))
    with pytest.raises(AdminError, match="No plan is named pro"):
        free.assign_plan("acme", "pro")
    assert free.status("acme").plan == "free"


def test_a_creation_that_a_removal_overtakes_creates_nothing(free, before):
    before("TransactWriteItems restrictions#", lambda: free.remove_plan("free"))
    with pytest.raises(AdminError, match="No plan is named free"):
        free.create("acme", plan="free")
    assert free.tenants() == []


def test_a_plan_that_was_deleted_by_hand_is_not_shown_as_the_stacks_limits(free, dynamodb, run):
    free.create("acme", plan="free")
    dynamodb.delete_item(TableName="limits", Key={"pk": {"S": "plan#free"}})
    assert free.disable("acme").limits["monthly_budget"] == "unreadable"
    assert "plan, free, is missing" in run("show acme").err
    assert run("plan acme none").code == 0


def test_reading_is_off_until_the_tenant_or_its_plan_allows_it(free, run):
    free.create("acme", plan="free", providers="tavily")
    assert not free.show("acme").reading
    free.set_plan("free", reading=True)
    assert free.show("acme").reading
    assert "may not read" in run("reading acme off").out
    assert "may read" in run("reading acme default").out
    with pytest.raises(AdminError, match="on, off or default"):
        free.set_reading("acme", "false")


def test_reading_reaches_the_provider_only_once_it_is_allowed(acme, run, start, tavily):
    def read():
        event = {"operation": "read", "tenant": "acme", "url": "https://example.org/"}
        start(limits_table="limits")(event)
        return len(tavily.seen)

    assert "Tavily and Exa can" in run("reading acme on").err
    acme.set_key("acme", tavily.key, provider="tavily")
    acme.set_providers("acme", "tavily")
    acme.set_reading("acme", "default")
    assert read() == 0
    assert "no page" not in run("reading acme on").err
    assert read() == 1


def test_show_says_where_each_setting_comes_from(free, run, search, tavily):
    free.set_plan("free", safesearch="strict", exclude_domains="a.com")
    free.create("acme", plan="free", providers="exa,tavily,brave:shared")
    free.set_key("acme", tavily.key, provider="tavily")
    free.restrict("acme", exclude_domains="b.com")
    free.limit("acme", rate_per_minute=30)
    token = free.create_token("acme", label="first")
    search()

    printed = run("show acme").out
    lines = [" ".join(line.split()) for line in printed.splitlines()]
    month = free.status("acme").month
    assert [lines[0], *lines[4:14]] == [
        "acme is enabled, on the plan free",
        f"monthly_budget 1 (plan) 1 in {month}",
        "safesearch strict (plan)",
        "include_domains (any)",
        "exclude_domains b.com,a.com (with the plan's)",
        "kinds web,news,passages",
        "reading off (default)",
        "providers exa,tavily,brave:shared",
        "missing_keys exa",
        "keys TAVILY_API_KEY",
        "tokens 1",
    ]
    assert token.id in printed
    assert token.token not in printed

    shown = json.loads(run("show acme --json").out)
    assert shown["limits"]["rate_per_minute"] == {"value": 30, "from": "tenant"}
    assert shown["limits"]["monthly_budget"] == {"value": 1, "from": "plan"}
    assert shown["own_restrictions"]["exclude_domains"] == ["b.com"]
    assert (shown["plan"], shown["usage"]["searches"]) == ("free", 1)
    assert (shown["missing_keys"], shown["tokens"][0]["id"]) == (["exa"], token.id)


def test_an_import_sets_plans_lists_and_each_providers_key(free, run, search, tavily, exa):
    sheet = f"""Tenant,Plan,Providers,Provider,Key
acme,free,,,
globex,free,"tavily, brave:shared",Tavily,{tavily.key}
globex,,,exa,{exa.key}
"""
    assert "--new" in run("import -", sheet).err
    result = run("import - --new", sheet)
    assert "not in their list: globex" in result.err
    assert [search(), search(tenant="globex"), search()] == ["ok", "ok", "quota_exceeded"]
    assert tavily.billed == 1
    run("import -", "tenant,plan,providers\nglobex,none,default")
    assert (free.status("globex").plan, free.providers("globex")) == (None, ("brave",))


def test_an_import_is_checked_as_the_commands_are_before_it_writes(free):
    free.set_plan("school", safesearch="strict")
    sheet = b"""tenant,plan,providers,provider
a,free,,
a,school,,
b,fre,,
c,school,serper,
d,,exa:shared,
e,,,tavily
"""
    with pytest.raises(BadRows) as refusal:
        free.import_csv(io.BytesIO(sheet), new=True)
    causes = ["another plan", "No plan is named", "safesearch", "no shared key", "has no key"]
    for (_, problem), cause in zip(refusal.value.problems, causes, strict=True):
        assert cause in problem
    assert free.tenants() == []


def test_a_stack_without_limits_refuses_all_of_these(deploy, run):
    deploy(TenantLimits="false").set_key("acme", KEY)
    for line in [
        "tenant providers acme exa",
        "tenant plan acme free",
        "tenant reading acme on",
        "tenant create globex --plan free",
        "tenant create globex --providers exa",
        "tenant import -",
        "plan set free",
        "plan list",
        "plan remove free",
        "shared set-key brave --rate-per-second 1 --monthly-budget 1",
        "shared limit brave --monthly-budget 1",
        "shared list",
        "shared remove brave",
    ]:
        group, _, words = line.partition(" ")
        assert "TenantLimits=false" in run(words, "tenant,plan\nacme,free", group=group).err
