"""What the usage page says. tests/interop opens it in a browser."""

import re
import time
from functools import partial
from html import unescape

from tests.standins import usage
from tests.standins.usage import item, store

MONTH = time.strftime("%Y-%m", time.gmtime())
counted = partial(usage.counted, month=MONTH)
BRAVE = "01:tenant:search:5:brave"


def words(markup):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def table_rows(page, heading):
    """The text of each row of the table under a heading."""
    body = re.search(rf">{heading}</h2>.*?<tbody>(.*?)</tbody>", page, re.DOTALL)[1]
    return [words(row) for row in body.split("</tr>")[:-1]]


def on_plan(tenant, plan):
    return item(f"restrictions#{tenant}", format=2, plan=plan)


def test_each_tenant_has_its_own_budget_or_its_plans_or_the_stacks(deploy, dynamodb):
    admin = deploy(MonthlyBudget="5000")
    items = [
        item("plan#free", format=2, monthly_budget=1000),
        item("plan#bare", format=2),
        *[*counted("own", {BRAVE: 200}, monthly_budget=200), on_plan("own", "free")],
        *[*counted("planned", {BRAVE: 999}), on_plan("planned", "free")],
        *[*counted("uncapped", {BRAVE: 4000}, monthly_budget=0), on_plan("uncapped", "free")],
        *[*counted("usual", {BRAVE: 2000}), on_plan("usual", "bare")],
        *[*counted("lost", {BRAVE: 1}), on_plan("lost", "gone")],
        *counted("left", {BRAVE: 4800}, disabled=1, removed=1),
    ]
    store(dynamodb, items)
    expected = [
        "own free plan 200 $1.00 100% of 200",
        "planned free plan 999 $5.00 99% of 1,000",
        "left removed 4,800 $24.00 No budget",
        "uncapped free plan 4,000 $20.00 No budget",
        "usual bare plan 2,000 $10.00 40% of 5,000",
        "lost gone plan 1 under $0.01 Unreadable",
    ]
    assert table_rows(admin.usage_page(month=MONTH), "Tenants") == expected
    for row in expected:
        assert table_rows(admin.usage_page(row.split()[0], MONTH), "Tenants") == [row]


def test_a_shared_key_stands_against_its_budget_but_not_on_one_tenants_page(admin, dynamodb):
    key = item("shared#tavily", monthly_budget=1000, **{f"month:{MONTH}": 850})
    acme = counted("acme", {"02:operator:search:8:tavily": 800, "02:tenant:read:2:tavily": 100})
    store(dynamodb, [key, *acme, *counted("globex", {"03:operator:search:8:tavily": 50})])
    page = admin.usage_page(month=MONTH)
    assert table_rows(page, "Shared keys") == ["tavily 850 $6.80 85% of 1,000"]
    assert table_rows(page, "By provider") == ["tavily 950 100 were reads $7.00 $6.80"]
    days = [re.sub("[A-Z][a-z]+ ", "", row) for row in table_rows(page, "By day")]
    assert days == ["2 900 $6.60 900 $6.60", "3 50 $0.40 50 $0.40"]
    assert not re.search(
        "globex|850", words(admin.usage_page("acme", MONTH).partition("<main>")[2])
    )


def test_a_past_month_stands_against_no_budget_and_shows_what_went_unanswered(admin, dynamodb):
    counters = {"01:operator:search:5:brave": 4998, "02:operator:search-unanswered:5:brave": 2}
    acme = counted("acme", counters, month="2024-12", monthly_budget=3, customer_id="<b>007")
    store(dynamodb, [*acme, item("shared#brave", monthly_budget=9, **{"month:2024-12": 5000})])
    page = admin.usage_page(month="2024-12")
    assert table_rows(page, "Tenants") == ["acme <b>007 5,000 $25.00 all yours 2"]
    assert table_rows(page, "Shared keys") == ["brave 5,000 $25.00 2"]
    assert table_rows(page, "By day")[0] == "1 Dec 4,998 $24.99 4,998 $24.99"
    assert not re.search("%|their budget", words(re.search("<main>.*</main>", page, re.DOTALL)[0]))


def test_a_cost_that_leaves_searches_out_says_so(admin, dynamodb):
    store(dynamodb, counted("acme", {BRAVE: 1001, "01:tenant:search::own": 1}, earlier=30))
    page = admin.usage_page(month=MONTH)
    assert table_rows(page, "Tenants") == ["acme 1,032 at least $5.00 No budget"]
    assert table_rows(page, "By provider")[1:] == [
        "own 1 unknown $0.00",
        "Not recorded 30 unknown $0.00",
    ]
    assert "30 searches from before release 0.3.0" in page
    assert "1 search with no known price" in page


def test_the_command_writes_a_page_even_for_a_month_with_nothing_in_it(deploy, run):
    deploy(TenantLimits="false")
    page = run("usage --month 2024-02 --format html").out
    assert page.startswith("<!doctype html>")
    assert "February 2024" in page
    assert "not being counted" in page
