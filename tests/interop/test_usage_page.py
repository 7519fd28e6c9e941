"""The usage page in headless Chromium. Each test leaves its pictures and a PDF in its folder."""

import json
import shutil
import time

import pytest

from tests.interop.programs import run
from tests.standins.usage import counted, item, made_up_month, store


@pytest.fixture
def look_at(node_project, admin, dynamodb, tmp_path):
    """Writes the page for a table's items, and returns what a reader saw of it."""
    chromium = shutil.which("chromium")
    assert chromium, "Install Chromium, so that `chromium` is on PATH."

    def look_at(items, month="2026-12"):
        store(dynamodb, items)
        page = tmp_path / "usage.html"
        page.write_text(admin.usage_page(month=month), encoding="utf-8")
        seen = json.loads(run("node", node_project / "usage-page.js", chromium, page))
        assert seen["requests"] == seen["errors"] == []
        assert seen["phoneWidth"] == 360
        return seen

    return look_at


def test_tenants_near_their_budget_come_first_and_can_be_sorted_and_found(look_at):
    this_month = time.strftime("%Y-%m", time.gmtime())
    seen = look_at(made_up_month(this_month), this_month)
    assert seen["first"][:3] == ["bluefin", "acme", "copperleaf"]
    assert seen["byCost"][:3] == ["copperleaf", "acme", "driftwood"]
    assert seen["byCostAscending"] == seen["byCost"][::-1]
    assert seen["byName"] == sorted(seen["first"])
    assert seen["found"] == ["bluefin", "foxglove"]


def test_a_past_month_has_no_budgets_and_the_busiest_come_first(look_at):
    seen = look_at(made_up_month())
    assert seen["first"][:3] == ["copperleaf", "acme", "elmstead"]
    assert "Budget used" not in seen["text"]


def test_a_long_list_shows_its_first_rows_but_sorts_and_finds_among_all(look_at):
    items = [item("plan#free", format=2, monthly_budget=1000)]
    for number in range(300):
        items += counted(f"t{number}", recent={"31:tenant:search:5:brave": number})
        if number % 2:
            items.append(item(f"restrictions#t{number}", format=2, plan="free"))
    seen = look_at(items)
    assert seen["first"] == [f"t{number}" for number in range(299, 199, -1)]
    assert "The first 100 of 300 tenants." in seen["text"]
    assert len(seen["printed"]) == 300
    assert seen["byName"] == seen["byCostAscending"] == [f"t{number}" for number in range(100)]
    assert (len(seen["found"]), len(seen["allFound"])) == (100, 150)
    assert seen["count"] == "150 tenants matching “FREE”."


def test_names_stay_text_and_long_ones_fit_a_phone(look_at):
    provider, plan = '"><img src=x>$title', "</table><b>a&amp;b"
    customer_id = "<script>0" + "7" * 91
    counters = {f"01:operator:search:5:{provider}": 12_345_678}
    tenant = counted("W" * 64, counters, earlier=1200, customer_id=customer_id)
    profile = item("restrictions#" + "W" * 64, format=2, plan=plan)
    seen = look_at([*tenant, profile, item(f"shared#{provider}", monthly_budget=5)])
    assert seen["text"].count(provider) >= 3
    assert plan in seen["text"]
    assert customer_id in seen["text"]
