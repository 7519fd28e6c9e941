"""The bill by month, day and provider, with its costs, from `Admin` and from the command."""

import json
from dataclasses import astuple
from decimal import Decimal

import pytest

from tests.standins.server import http
from tests.standins.usage import counted, item, store
from tests.support import EVENT
from websearch.admin import AdminError, UnknownTenant

MONTH = "2026-12"
SETTLED = {
    "01:tenant:search:5:brave": 100,
    "01:tenant:search:4.5:brave": 3,  # The price changed during the day.
    "01:operator:search:8:tavily": 10,
    "01:operator:read:1.6:tavily": 5,
}
RECENT = {"30:tenant:search:5:brave": 7, "31:tenant:search:5:brave": 0}


def rows(admin, *arguments, **options):
    return [astuple(row) for row in admin.usage(*arguments, month=MONTH, **options)]


def test_a_search_is_billed_at_the_price_of_its_time(acme, start):
    for prices in ("", "brave=0.1"):
        assert start(limits_table="limits", prices=prices)(EVENT)["ok"]
    assert acme.usage("acme").cost == Decimal("0.0051")
    assert {(row.provider, row.payer) for row in acme.usage(by="day")} == {("brave", "tenant")}


@pytest.mark.parametrize("tenant", ["acme", None])
def test_the_month_is_split_by_day_or_by_provider(admin, dynamodb, tenant):
    store(dynamodb, counted("acme", SETTLED, RECENT))
    assert rows(admin, tenant, by="day") == [
        ("acme", "2026-12-01", "brave", "tenant", 103, Decimal("0.5135"), 0),
        ("acme", "2026-12-01", "tavily", "operator", 15, Decimal("0.088"), 5),
        ("acme", "2026-12-30", "brave", "tenant", 7, Decimal("0.035"), 0),
    ]
    assert rows(admin, tenant, by="provider") == [
        ("acme", MONTH, "brave", "tenant", 110, Decimal("0.5485"), 0),
        ("acme", MONTH, "tavily", "operator", 15, Decimal("0.088"), 5),
    ]
    assert rows(admin) == [("acme", MONTH, 125, "enabled", Decimal("0.6365"), 5)]


def test_what_an_earlier_release_counted_is_one_row_and_leaves_the_total_cost_unknown(
    admin, dynamodb
):
    store(dynamodb, counted("acme", recent=RECENT, earlier=40))
    assert rows(admin, by="day") == [
        ("acme", None, None, "tenant", 40, None, 0),
        ("acme", "2026-12-30", "brave", "tenant", 7, Decimal("0.035"), 0),
    ]
    assert rows(admin, by="provider")[0] == ("acme", MONTH, None, "tenant", 40, None, 0)
    assert rows(admin) == [("acme", MONTH, 47, "enabled", None, 0)]


def test_a_search_with_no_price_leaves_every_sum_that_holds_it_without_a_cost(admin, dynamodb):
    store(dynamodb, counted("acme", {"01:tenant:search::own": 1, "02:tenant:search:2:own": 500}))
    assert [row.cost for row in admin.usage("acme", MONTH, by="day")] == [None, 1]
    assert [row.cost for row in admin.usage("acme", MONTH, by="provider")] == [None]
    assert admin.usage("acme", MONTH).cost is None


@pytest.mark.parametrize(("tenant", "second_read"), [("acme", "GetItem days#"), (None, "BatchGet")])
def test_days_that_are_moved_during_the_export_count_once(
    admin, dynamodb, before, tenant, second_read
):
    store(dynamodb, counted("acme", SETTLED, RECENT))
    expected = rows(admin, tenant, by="day")
    before(second_read, lambda: store(dynamodb, counted("acme", SETTLED | RECENT)))
    assert rows(admin, tenant, by="day") == expected


def test_settled_days_are_read_in_batches_and_only_where_there_are_some(admin, aws, dynamodb):
    busy = [each for number in range(101) for each in counted(f"t{number}", SETTLED)]
    store(dynamodb, [*busy, item("idle"), *counted("new", recent=RECENT), item("shared#brave")])
    assert sum(row.searches for row in admin.usage(month=MONTH, by="day") if row.day) == 11_925
    batches = [call["RequestItems"]["limits"]["Keys"] for call in aws.calls("BatchGetItem")]
    assert (len(batches), sum(map(len, batches))) == (2, 101)
    assert aws.calls("GetItem") == []


def test_days_that_a_throttled_batch_left_out_are_asked_for_again(admin, aws, dynamodb):
    store(dynamodb, counted("acme", SETTLED))
    left_out = {"limits": {"Keys": [{"pk": {"S": "days#acme#2026-12"}}]}}
    aws.next_replies("BatchGetItem", http(200, {"Responses": {}, "UnprocessedKeys": left_out}))
    assert [row.day for row in admin.usage(month=MONTH, by="day")] == ["2026-12-01"] * 2


def test_days_in_a_later_format_stop_the_bill(admin, dynamodb):
    store(dynamodb, [*counted("acme", earlier=3), item("days#acme#2026-12", format=9)])
    with pytest.raises(AdminError, match=r"days#acme#2026-12 .* Upgrade"):
        rows(admin)


def test_a_slip_is_refused_before_any_row_is_asked_for(acme):
    with pytest.raises(AdminError, match="by must be day or provider"):
        acme.usage(by="week")
    with pytest.raises(UnknownTenant):
        acme.usage("acem", by="day")


def test_the_command_prints_exact_costs_and_never_as_a_float(admin, run, dynamodb):
    counters = {"01:tenant:search:0.000001:exa": 1, "02:operator:read:5:exa": 20_000}
    store(dynamodb, counted("acme", counters, earlier=2))
    assert run(f"usage --month {MONTH} --by day --format csv").out == (
        "tenant,day,provider,payer,searches,cost,reads\n"
        "acme,,,tenant,2,,0\n"
        "acme,2026-12-01,exa,tenant,1,0.000000001,0\n"
        "acme,2026-12-02,exa,operator,20000,100.00,20000\n"
    )
    printed = json.loads(run(f"usage acme --month {MONTH} --by provider --json").out)
    assert [row["cost"] for row in printed] == [None, "100.00", "0.000000001"]
    assert " ".join(printed[0]) == "tenant month provider payer searches cost reads"
    assert run("usage acme --by day").out == "TENANT  DAY  PROVIDER  PAYER  SEARCHES  COST  READS\n"


def test_one_tenants_usage_is_its_bill(acme, run, search):
    search()
    header, row = map(str.split, run("usage acme").out.splitlines())
    assert dict(zip(header, row, strict=True))["COST"] == "0.0050"


def test_a_table_gives_every_cost_the_same_places(admin, run, dynamodb):
    counters = {"01:tenant:search:0.333:exa": 1, "02:operator:read:5:exa": 20_000}
    store(dynamodb, counted("acme", counters))
    rows = run(f"usage --month {MONTH} --by day").out.splitlines()
    assert [row.split()[5] for row in rows] == ["COST", "0.0003", "100.0000"]
