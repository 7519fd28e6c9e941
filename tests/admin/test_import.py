"""Importing tenants from a CSV file."""

import io
import signal
import sys
import threading
import time

import pytest

from tests.standins.aws import error
from tests.standins.server import http
from tests.support import KEY, OTHER_KEY, stored_key
from websearch.admin import AdminError, BadRows, ImportSummary

A, B, C = (f"{OTHER_KEY}-{letter}" for letter in "abc")
CLEAN = f"tenant,key,stack,monthly_budget\n007,{A},,2000\nNA,{B},,off\nNA,{C},prod,\n"


def load(admin, text, **options):
    return admin.import_csv(io.BytesIO(text.encode() if isinstance(text, str) else text), **options)


def keys_in(secrets):
    """Each stored key, by its tenant and stack."""
    names = [secret["Name"] for secret in secrets.list_secrets()["SecretList"]]
    return {
        "/".join(name.split("/")[1:-1]): secrets.get_secret_value(SecretId=name)["SecretString"]
        for name in names
    }


def budgets(admin):
    return {tenant.tenant: tenant.limits["monthly_budget"] for tenant in admin.tenants()}


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(CLEAN, id="clean"),
        pytest.param("\ufeff" + CLEAN.replace("\n", "\r\n"), id="BOM and CRLF"),
        pytest.param(CLEAN.replace("\n", "\r"), id="CR"),
        pytest.param(CLEAN.replace(",", ";").replace("2000", "2000,00"), id="semicolons"),
        pytest.param("sep=;\n" + CLEAN.replace(",", ";"), id="Excel's separator line"),
        pytest.param(CLEAN.replace(",", "\t"), id="tabs"),
        pytest.param(CLEAN.replace(",", " , "), id="padding"),
        pytest.param(CLEAN.replace("\n", "\n,,,\n\n"), id="blank rows"),
        pytest.param(CLEAN.replace("\n", ",,\n"), id="blank columns"),
        pytest.param(CLEAN.replace("prod,", "prod"), id="a short row"),
        pytest.param(CLEAN + CLEAN, id="two files joined"),
        pytest.param(("Kunden für 2027,,,\n\n" + CLEAN).encode("cp1252"), id="a title"),
        pytest.param(
            CLEAN.replace("tenant,key,stack,monthly_budget", "TENANT,Key,Stack,Monthly Budget"),
            id="headings in any case",
        ),
    ],
)
def test_a_file_means_the_same_however_a_spreadsheet_saved_it(admin, secrets, saved):
    load(admin, saved)
    assert keys_in(secrets) == {"007": A, "NA": B, "NA/prod": C}
    assert budgets(admin) == {"007": 2000, "NA": "off"}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (f"b,{A},,0", "monthly_budget of 0 is ambiguous"),
        (f'b,{A},,"2,000"', "monthly_budget must be a whole number"),
        (f"b,{A},,2.000", "monthly_budget must be a whole number"),
        (f"b,{A},,2,000", "under no heading"),
        (f"b,{A},,-5", "monthly_budget must be a whole number"),
        ("b,two words,,", "one word"),
        ("b,unchanged,,", "not a key"),
        ("b,BSA****6789,,", "not a key"),
        (f"b,,{B},", "stack looks like a key"),
        (f"b,{A},,5,", "under no heading"),
        (f"b,{A},,050", "monthly_budget must be a whole number"),
        ("b,#N/A,,", "not a key"),
        ("b,1.23E+15,,", "not a key"),
        ("b,500", "not a key"),
        (f",{A},,", "tenant must be"),
        (f"1.2E+11,{A},,", "tenant must be"),
        (f"b,{A},a/b,", "stack must be"),
        (f"a,{B},,", "another key"),
        (f"a,{A},prod,6", "another monthly_budget"),
        (f'b,"{A},,\nc,{A},,', "quotation mark"),
        ("Total,,,5", "row of totals"),
    ],
)
def test_a_bad_row_is_named_with_its_cause_and_nothing_is_written(admin, row, cause):
    with pytest.raises(BadRows, match=f"Row 4: .*{cause}"):
        load(admin, f"tenant,key,stack,monthly_budget\na,{A},,5\n\n{row}\n")
    assert admin.tenants() == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        (f"acme,{KEY}", "no header"),
        (CLEAN.encode("utf-16"), "Save it as CSV in UTF-8"),
        ("tenant,monthly_buget\na,5", r"Row 1: Column 2 \(monthly_buget\)"),
        ("tenant,key,Key\na,b,c", "second column named key"),
        (f"a,{A}\ntenant,key\nz,{A}", "Row 1: .*above the header"),
        ("a\ntenant\nz", "Row 1: .*above the header"),
    ],
)
def test_a_file_whose_header_is_wrong_is_refused(admin, text, cause):
    with pytest.raises(AdminError, match=cause):
        load(admin, text)


def test_every_bad_row_is_named_and_no_key_is_shown(admin, run):
    rows = ["tenant,key,monthly_budget", f"a,{A},{KEY}", f"b,{A},5", f"{KEY} x,{A},", f"c,{KEY} x,"]
    result = run("import -", "\n".join(rows))
    assert result.code == 1
    assert [line[:6] for line in result.err.splitlines()[1:]] == ["Row 2:", "Row 4:", "Row 5:"]


@pytest.mark.parametrize(("stored", "typed"), [("t04", "T04"), ("007", "7"), ("1001", "1001.0")])
def test_a_name_that_a_spreadsheet_changed_makes_no_second_tenant(admin, stored, typed):
    admin.set_key(stored, KEY)
    with pytest.raises(BadRows, match=f"differs from {stored} only"):
        load(admin, f"tenant,monthly_budget\n{typed},5", new=True)
    admin.create(typed)
    assert load(admin, f"tenant,monthly_budget\n{typed},5").new_tenants == 0


@pytest.mark.parametrize(
    ("row", "hint"),
    [
        ("acem,,2000", "Did you mean acme"),
        *(
            (f"{name},{key},2000", "a number or a date")
            for name in ("1001.0", "11-Mar", "Mar-11", "2027-03-11", "1.2E11", "TRUE")
            for key in ("", A)
        ),
    ],
)
def test_a_new_name_that_may_be_a_slip_needs_the_option_that_says_so(acme, run, row, hint):
    text = f"tenant,key,monthly_budget\n{row}"
    with pytest.raises(BadRows, match=f"Row 2: No tenant has this name.*{hint}.*--new"):
        load(acme, text)
    assert f"New:     {row.split(',')[0]}\n" in run("import - --new --dry-run", text).out
    assert list(budgets(acme)) == ["acme"]


@pytest.mark.parametrize(
    ("tenant", "key"),
    [
        ("globex", KEY),
        ("0f8fad5b-d9cb-469f-a165-70867728950e", KEY),
        ("Northwind-Traders-EU-2027", "0a" * 20),
        ("org_2a9Xk4Lm8Qw1Zr7Tb5Yc", "0a" * 20),
    ],
)
def test_swapped_columns_are_refused_and_no_cell_is_shown(admin, run, tenant, key):
    admin.create("org_2a9Xk4Lm8Qw1Zr7Tb5Yc")
    result = run("import - --new", f"tenant,key\n{key},{tenant}")
    assert result.code == 1
    assert key not in result.err
    assert tenant not in result.err
    assert len(admin.tenants()) == 1
    assert load(admin, f"tenant,key\n{tenant},{key}").keys == 1


@pytest.mark.parametrize("header", ["", ","], ids=["plain", "with a blank column"])
def test_a_number_that_its_separator_split_sets_no_limit(acme, header):
    with pytest.raises(BadRows, match="Row 2: A cell is under no heading"):
        load(acme, f"tenant,monthly_budget,rate_per_second{header}\nacme,2,500,{header}")


def test_ctrl_c_stops_a_throttled_import_and_says_what_was_written(admin, aws, run, secrets):
    """The throttled replies are held until the command has ended, so any retry would be late."""
    ended, held = threading.Event(), threading.Semaphore(0)

    def answer(seen, usual=aws.answer):
        if b"SecretString" not in seen.body or b"/t0/" in seen.body:
            return usual(seen)
        held.release()
        ended.wait(30)
        return error("ThrottlingException")

    def press_ctrl_c():
        if all(held.acquire(timeout=30) for _ in range(8)):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    aws.answer = answer
    threading.Thread(target=press_ctrl_c).start()
    result = run("import -", "tenant,key\n" + "".join(f"t{number},{A}\n" for number in range(20)))
    sent = len(aws.seen)
    ended.set()
    time.sleep(1.2)  # botocore's first retry comes within a second.

    assert len(aws.seen) == sent
    assert result.code == 130
    assert (
        "Tenants written: 1 of 20. Rows that may be partly written: 3, 4, 5, 6, 7, 8, 9, 10. "
        "No tenant was begun from row 11 on."
    ) in result.err
    assert keys_in(secrets) == {"t0": A}


def test_two_new_names_that_differ_only_in_case_are_refused(admin):
    with pytest.raises(BadRows, match="Row 3: tenant differs from that of row 2"):
        load(admin, "tenant\nacme\nAcme")


def test_a_removed_tenant_is_refused_and_a_disabled_one_stays_off(acme, search):
    acme.disable("acme")
    load(acme, f"tenant,key\nacme,{KEY}")
    assert search() == "disabled"
    acme.remove("acme")
    with pytest.raises(BadRows, match=r"Row 2: acme was removed.*enable"):
        load(acme, f"tenant,key\nacme,{KEY}")


def test_an_empty_cell_changes_nothing(acme, secrets):
    acme.limit("acme", monthly_budget=5)
    load(acme, "tenant,key,monthly_budget,rate_per_second\nacme,,,1")
    assert budgets(acme) == {"acme": 5}
    assert keys_in(secrets) == {"acme": KEY}


def test_a_dry_run_counts_and_writes_nothing(acme, secrets):
    summary = load(acme, CLEAN + f"acme,{A},,", dry_run=True)
    assert summary == ImportSummary(
        tenants=3, new_tenants=2, limits=2, keys=4, existing_keys=1, new_names=("007", "NA")
    )
    assert keys_in(secrets) == {"acme": KEY}
    assert budgets(acme) == {"acme": "off"}


def test_no_key_is_stored_before_its_limits(admin, aws, secrets):
    aws.next_replies("TransactWriteItems", error("AccessDeniedException"))
    with pytest.raises(AdminError, match=r"stopped at row 2.*AccessDenied"):
        load(admin, f"tenant,key,monthly_budget\nacme,{A},5")
    assert keys_in(secrets) == {}


def test_an_interrupted_import_is_finished_by_running_it_again(admin, aws, secrets):
    aws.next_replies("CreateSecret", None, error("AccessDeniedException"))
    with pytest.raises(AdminError, match="safe to run it again"):
        load(admin, CLEAN)
    load(admin, CLEAN)
    assert keys_in(secrets) == {"007": A, "NA": B, "NA/prod": C}


def test_running_it_again_keeps_the_way_back_to_the_old_key(acme, secrets):
    for _ in range(2):
        load(acme, f"tenant,key\nacme,{A}")
    acme.restore_key("acme")
    assert keys_in(secrets) == {"acme": KEY}


def test_throttling_that_outlasts_the_sdks_retries_is_survived(admin, aws, secrets, pauses):
    aws.next_replies("CreateSecret", *[error("ThrottlingException")] * 30)
    load(admin, CLEAN)
    assert len(keys_in(secrets)) == 3


def test_writes_keep_within_the_quota_of_fifty_a_second(admin, aws):
    aws.next_replies("CreateSecret", *[http(200, {})] * 25)
    aws.next_replies("TransactWriteItems", *[http(200, {})] * 25)
    aws.next_replies("GetItem", *[http(200, {})] * 75)
    load(admin, "tenant", dry_run=True)  # This makes the clients, which is slow in itself.
    started = time.monotonic()
    load(admin, "tenant,key\n" + "".join(f"t{number},{A}\n" for number in range(25)))
    assert time.monotonic() - started >= 25 / 50


def test_limits_are_refused_where_they_would_do_nothing_and_keys_are_not(deploy):
    admin = deploy(TenantLimits="false")
    with pytest.raises(BadRows, match="TenantLimits=false"):
        load(admin, CLEAN)
    assert load(admin, f"tenant,key\nacme,{A}").keys == 1


def test_a_provider_without_keys_takes_tenants_and_refuses_keys(deploy):
    admin = deploy(Provider="searxng")
    with pytest.raises(BadRows, match="needs no key"):
        load(admin, CLEAN)
    load(admin, "tenant,monthly_budget\nacme,5", new=True)
    assert budgets(admin) == {"acme": 5}


def test_at_a_terminal_it_asks_before_it_replaces_a_key(acme, run, secrets, tmp_path):
    file = tmp_path / "tenants.csv"
    file.write_text(f"tenant,key\nacme,{OTHER_KEY}\n")
    refused = run(f"import {file}", "n\n", terminal=True)
    assert (refused.code, "That replaces 1 stored key." in refused.err) == (1, True)
    assert stored_key(secrets) == KEY
    assert run(f"import {file}", "y\n", terminal=True).code == 0
    assert stored_key(secrets) == OTHER_KEY


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_shown_only_at_a_terminal(admin, run, tmp_path, monkeypatch, is_terminal):
    (tmp_path / "tenants.csv").write_text(CLEAN)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    result = run(f"import {tmp_path}/tenants.csv")
    assert "Tenants: 2 (2 new)" in result.out
    assert "New:     007, NA\n" in result.out
    progress = result.err.partition("as before\n")[2]  # It follows the preview.
    assert progress == ("1 of 2 tenants\r2 of 2 tenants\n" if is_terminal else "")
