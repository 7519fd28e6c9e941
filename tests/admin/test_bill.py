"""The bill by month, day and provider, with its costs, from `Admin` and from the command."""

import csv
import json
import re
import time
from dataclasses import astuple
from datetime import date, datetime
from decimal import Decimal

import pytest

from tests.standins.server import http
from tests.standins.usage import counted, item, store, users
from tests.support import EVENT, KEY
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
    """The rows, without their three last columns."""
    return [astuple(row)[:-3] for row in admin.usage(*arguments, month=MONTH, **options)]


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
    batches = [keys for keys in batches if keys[0]["pk"]["S"].startswith("days#")]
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
    with pytest.raises(AdminError, match="by must be day, provider or user"):
        acme.usage(by="week")
    with pytest.raises(UnknownTenant):
        acme.usage("acem", by="day")


def test_the_command_prints_exact_costs_and_never_as_a_float(admin, run, dynamodb):
    counters = {"01:tenant:search:0.000001:exa": 1, "02:operator:read:5:exa": 20_000}
    store(dynamodb, counted("acme", counters, earlier=2))
    assert run(f"usage --month {MONTH} --by day --format csv").out == (
        "tenant,day,provider,payer,searches,cost,reads,unanswered,current_plan,customer_id\n"
        "acme,,,tenant,2,,0,0,,\n"
        "acme,2026-12-01,exa,tenant,1,0.000000001,0,0,,\n"
        "acme,2026-12-02,exa,operator,20000,100.00,20000,0,,\n"
    )
    printed = json.loads(run(f"usage acme --month {MONTH} --by provider --json").out)
    assert [row["cost"] for row in printed] == [None, "100.00", "0.000000001"]
    last = "searches cost reads unanswered current_plan customer_id"
    assert " ".join(printed[0]) == f"tenant month provider payer {last}"
    header = f"tenant day provider payer {last}".upper().replace(" ", "  ")
    assert run("usage acme --month 2024-01 --by day").out == f"{header}\n"


def test_one_tenants_usage_is_its_bill(acme, run, search):
    search()
    header, row = map(str.split, run("usage acme").out.splitlines())
    assert dict(zip(header, row, strict=True))["COST"] == "0.0050"


def test_a_table_gives_every_cost_the_same_places(admin, run, dynamodb):
    counters = {"01:tenant:search:0.333:exa": 1, "02:operator:read:5:exa": 20_000}
    store(dynamodb, counted("acme", counters))
    rows = run(f"usage --month {MONTH} --by day").out.splitlines()
    assert [row.split()[5] for row in rows] == ["COST", "0.0003", "100.0000"]


@pytest.mark.parametrize("tenant", ["acme", ""])
@pytest.mark.parametrize("by", ["", "--by day", "--by provider"])
def test_each_row_ends_in_the_unanswered_the_plan_and_the_id(admin, run, search, brave, tenant, by):
    admin.set_plan("team", monthly_budget=100)
    admin.create("acme", plan="team", customer_id="cus_1")
    admin.set_key("acme", KEY)
    brave.script.append(http(200, b"not JSON"))
    assert [search() == "ok" for _ in range(3)] == [False, True, True]
    admin.remove("acme")
    (row,) = json.loads(run(f"usage {tenant} {by} --json").out)
    assert (row["searches"], *list(row.values())[-3:]) == (3, 1, "team", "cus_1")


def test_an_id_that_a_spreadsheet_would_change_is_marked_as_text(admin, run, dynamodb):
    changed = ["007", "1" * 12, "1E5", "1.50", "3-4", "MAR-1", "1/2", "true", "50%", "(5)", "'a"]
    changed += ["=1+1", "@a", "-1", "1 pm", "2027-01-04T10:00", "$5"]
    kept = ["cus_9s6", "12345", "0015g00000XyZ", "C-00042", "E123", "Müller, 7", "may"]
    store(dynamodb, [item(f"t{n}", customer_id=each) for n, each in enumerate(changed + kept)])
    printed = csv.DictReader(run("usage --format csv").out.splitlines())
    assert {row["customer_id"] for row in printed} == {*(f"'{each}" for each in changed), *kept}
    exact = json.loads(run("usage --json").out)
    assert {row["customer_id"] for row in exact} == {*changed, *kept}


def three_months(**earlier):
    """A tenant that searched on the 1st, 15th and 28th of each, and has moved most of its days."""
    own, settled = {}, []
    for scale, month in [(1, "2024-11"), (10, "2024-12"), (100, "2025-01")]:
        first, middle, last = (f"{day}:tenant:search:5:brave" for day in ("01", "15", "28"))
        counters = {first: scale, middle: 2 * scale}, {last: 4 * scale}
        its, moved = counted("acme", *counters, earlier.get(f"of_{scale}", 0), month)
        own, settled = own | its, [*settled, moved]
    return [own, *settled]


@pytest.mark.parametrize("tenant", ["acme", ""])
@pytest.mark.parametrize(
    ("first", "last", "searches"),
    [
        ("2024-12-15", "2025-01-14", 160),
        ("2024-11-16", "2025-01-15", 374),
        ("2024-12-15", "2024-12-15", 20),
        ("2024-12-02", "2024-12-14", 0),
        ("0001-01-01", "9999-12-31", 777),
    ],
)
def test_a_range_has_both_its_ends_across_months(
    admin, run, dynamodb, tenant, first, last, searches
):
    store(dynamodb, three_months())
    asked = f"usage {tenant} --from {first} --to {last} --json"
    (total,) = json.loads(run(asked).out)
    assert (total["month"], total["searches"]) == (f"{first}/{last}", searches)
    assert Decimal(total["cost"]) == Decimal("0.005") * searches
    for by in ("day", "provider"):
        assert sum(row["searches"] for row in json.loads(run(f"{asked} --by {by}").out)) == searches


def test_a_range_takes_searches_with_no_day_whole_or_is_refused(admin, run, dynamodb):
    store(dynamodb, three_months(of_10=5000))
    whole = admin.usage("acme", from_day=date(2024, 11, 28), to_day=" 2025-01-01")
    assert (whole.searches, whole.cost) == (5174, None)
    assert admin.usage("acme", from_day="2025-01-01", to_day="2025-01-20").searches == 300
    for days in ("--from 2024-12-02 --to 2025-01-31", "acme --from 2024-11-01 --to 2024-12-30"):
        done = run(f"usage {days}")
        assert (done.code, done.out) == (1, "")
        assert "5000 of the searches of acme in 2024-12 have no day" in done.err


def test_a_range_up_to_today_has_all_of_the_current_month(admin, dynamodb):
    month, today = (time.strftime(form, time.gmtime()) for form in ("%Y-%m", "%Y-%m-%d"))
    store(dynamodb, counted("acme", earlier=9, month=month))
    assert admin.usage("acme", from_day=f"{month}-01", to_day=today).searches == 9


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--from 2026-12-01", "both --from and --to"),
        ("--month 2026-12 --from 2026-12-01 --to 2026-12-02", "either --month"),
        ("--from 2026-12-02 --to 2026-12-01", "before the first"),
        ("--from 2026-11-01 --to 2026-11-31", "last day must be a day of the calendar"),
        ("--from 01/02/2026 --to 2026-12-01", "first day must be"),
        ("--from '' --to ''", "first day must be"),
        ("--from 2026-12-01 --to 2026-12-31 --by user", "counted by the month"),
        ("--from 2026-12-01 --to 2026-12-31 --format html", "one month"),
    ],
)
def test_a_bad_range_is_refused(acme, run, options, cause):
    done = run(f"usage acme {options}")
    assert (done.code, done.out, cause in done.err) == (1, "", True)


def test_a_moment_is_not_taken_for_a_day(acme):
    with pytest.raises(AdminError, match="first day must be"):
        acme.usage(
            "acme", from_day=datetime.fromisoformat("2026-12-01T23:00-05"), to_day="2027-01-01"
        )


@pytest.mark.parametrize("tenant", ["acme", ""])
def test_users_rows_and_one_for_the_rest_add_up_to_the_month(acme, run, search, brave, tenant):
    for user in ("ada", "007", "ada", None):
        assert search(user=user) == "ok"
    brave.fault = "outage"
    search(user="refunded")
    month = acme.usage("acme").month
    assert run(f"usage {tenant} --by user --format csv").out.splitlines() == [
        "tenant,month,user,searches",
        f"acme,{month},'007,1",
        f"acme,{month},ada,2",
        f"acme,{month},,1",
    ]


def test_the_rows_add_up_when_searches_run_during_the_listing(acme, search, before):
    search(user="ada")
    before("Query users#", lambda: [search(user=user) for user in ("ada", "bob", None)])
    found = {row.user: row.searches for row in acme.usage("acme", by="user")}
    assert found == {"ada": 2, "bob": 1, None: 1}


def test_a_refund_during_the_listing_leaves_no_negative_rest(admin, dynamodb):
    store(dynamodb, counted("acme", earlier=4))
    store(dynamodb, users("acme", {"ada": 5}), "records")
    assert [row.searches for row in admin.usage("acme", MONTH, by="user")] == [5, 0]


def test_users_are_read_a_page_at_a_time_and_a_long_table_has_them_all(admin, aws, dynamodb, run):
    store(dynamodb, counted("acme", earlier=5000))
    store(dynamodb, users("acme", {f"u{number}": 2 for number in range(2001)}), "records")
    next(admin.usage("acme", MONTH, by="user"))
    assert len(aws.calls("Query")) == 1
    _, *lines = map(str.split, run(f"usage acme --month {MONTH} --by user").out.splitlines())
    assert (len(lines), lines[-1]) == (2002, ["acme", MONTH, "-", "998"])


def test_the_usage_command_shows_one_user_its_own(acme, run, search):
    acme.limit("acme", user_budget=5)
    for user in ("ada", "bob"):
        search(user=user)
    shown = run("--tenant acme --user ada", group="usage").out
    assert re.match("ada of acme made 1 search in .* leaves 4 of its budget of 5", shown)
    assert run("--tenant acme --user ada --format csv", group="usage").out.endswith("\n,,1\n")
    assert "--user is empty" in run("--tenant acme --user ''", group="usage").err
