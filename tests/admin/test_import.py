"""Importing tenants from a CSV file."""

import io
import sys
import time

import pytest

from tests.standins.aws import error
from tests.standins.server import http
from tests.support import KEY
from websearch.admin import AdminError, BadRows, ImportSummary

CLEAN = "tenant,key,stack,monthly_budget\n007,key-a,,2000\nNA,key-b,,off\nNA,key-c,prod,\n"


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
    assert keys_in(secrets) == {"007": "key-a", "NA": "key-b", "NA/prod": "key-c"}
    assert budgets(admin) == {"007": 2000, "NA": "off"}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b,k,,0", "monthly_budget of 0 is ambiguous"),
        ('b,k,,"2,000"', "monthly_budget must be a whole number"),
        ("b,k,,2.000", "monthly_budget must be a whole number"),
        ("b,k,,2,000", "under no heading"),
        ("b,k,,-5", "monthly_budget must be a whole number"),
        ("b,two words,,", "one word"),
        ("b,#N/A,,", "not a key"),
        ("b,1.23E+15,,", "not a key"),
        ("b,500", "not a key"),
        (",k,,", "tenant must be"),
        ("1.2E+11,k,,", "tenant must be"),
        ("b,k,a/b,", "stack must be"),
        ("a,other,,", "another key"),
        ("a,k,prod,6", "another monthly_budget"),
        ('b,"k,,\nc,k,,', "quotation mark"),
        ("Total,,,5", "row of totals"),
    ],
)
def test_a_bad_row_is_named_with_its_cause_and_nothing_is_written(admin, row, cause):
    with pytest.raises(BadRows, match=f"Row 4: .*{cause}"):
        load(admin, f"tenant,key,stack,monthly_budget\na,k,,5\n\n{row}\n")
    assert admin.tenants() == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        (f"acme,{KEY}", "no header"),
        (CLEAN.encode("utf-16"), "Save it as CSV in UTF-8"),
        ("tenant,monthly_buget\na,5", r"Row 1: Column 2 \(monthly_buget\)"),
        ("tenant,key,Key\na,b,c", "second column named key"),
        ("a,k\ntenant,key\nz,k", "Row 1: .*above the header"),
        ("a\ntenant\nz", "Row 1: .*above the header"),
    ],
)
def test_a_file_whose_header_is_wrong_is_refused(admin, text, cause):
    with pytest.raises(AdminError, match=cause):
        load(admin, text)


def test_every_bad_row_is_named_and_no_key_is_shown(admin, run):
    rows = ["tenant,key,monthly_budget", f"a,k,{KEY}", "b,k,5", f"{KEY} x,k,", f"c,{KEY} x,"]
    result = run("import -", "\n".join(rows))
    assert result.code == 1
    assert [line[:6] for line in result.err.splitlines()[1:]] == ["Row 2:", "Row 4:", "Row 5:"]


@pytest.mark.parametrize(("stored", "typed"), [("t04", "T04"), ("007", "7")])
def test_a_name_that_a_spreadsheet_changed_makes_no_second_tenant(admin, stored, typed):
    admin.set_key(stored, KEY)
    with pytest.raises(BadRows, match=f"differs from {stored} only"):
        load(admin, f"tenant,monthly_budget\n{typed},5")
    admin.enable(typed, new=True)
    assert load(admin, f"tenant,monthly_budget\n{typed},5").new_tenants == 0


def test_two_new_names_that_differ_only_in_case_are_refused(admin):
    with pytest.raises(BadRows, match="Row 3: tenant differs from that of row 2"):
        load(admin, "tenant\nacme\nAcme")


def test_a_removed_tenant_is_refused_and_a_disabled_one_stays_off(acme, search):
    acme.disable("acme")
    load(acme, f"tenant,key\nacme,{KEY}")
    assert search() == "disabled"
    acme.remove("acme")
    with pytest.raises(BadRows, match=r"Row 2: acme was removed.*set-key or enable"):
        load(acme, f"tenant,key\nacme,{KEY}")


def test_an_empty_cell_changes_nothing(acme, secrets):
    acme.limit("acme", monthly_budget=5)
    load(acme, "tenant,key,monthly_budget,rate_per_second\nacme,,,1")
    assert budgets(acme) == {"acme": 5}
    assert keys_in(secrets) == {"acme": KEY}


def test_a_dry_run_counts_and_writes_nothing(acme, secrets):
    summary = load(acme, CLEAN + "acme,other,,", dry_run=True)
    assert summary == ImportSummary(tenants=3, new_tenants=2, limits=2, keys=4, existing_keys=1)
    assert keys_in(secrets) == {"acme": KEY}
    assert budgets(acme) == {"acme": "off"}


def test_no_key_is_stored_before_its_limits(admin, aws, secrets):
    aws.next_replies("UpdateItem", error("AccessDeniedException"))
    with pytest.raises(AdminError, match=r"stopped at row 2.*AccessDenied"):
        load(admin, "tenant,key,monthly_budget\nacme,k,5")
    assert keys_in(secrets) == {}


def test_an_interrupted_import_is_finished_by_running_it_again(admin, aws, secrets):
    aws.next_replies("CreateSecret", None, error("AccessDeniedException"))
    with pytest.raises(AdminError, match="safe to run it again"):
        load(admin, CLEAN)
    load(admin, CLEAN)
    assert keys_in(secrets) == {"007": "key-a", "NA": "key-b", "NA/prod": "key-c"}


def test_running_it_again_keeps_the_way_back_to_the_old_key(acme, secrets):
    for _ in range(2):
        load(acme, "tenant,key\nacme,wrong")
    acme.restore_key("acme")
    assert keys_in(secrets) == {"acme": KEY}


def test_throttling_that_outlasts_the_sdks_retries_is_survived(admin, aws, secrets, pauses):
    aws.next_replies("CreateSecret", *[error("ThrottlingException")] * 30)
    load(admin, CLEAN)
    assert len(keys_in(secrets)) == 3


def test_writes_keep_within_the_quota_of_fifty_a_second(admin, aws):
    aws.next_replies("CreateSecret", *[http(200, {})] * 25)
    aws.next_replies("UpdateItem", *[http(200, {"Attributes": {"pk": {"S": "t"}}})] * 25)
    load(admin, "tenant", dry_run=True)  # This makes the clients, which is slow in itself.
    started = time.monotonic()
    load(admin, "tenant,key\n" + "".join(f"t{number},k\n" for number in range(25)))
    assert time.monotonic() - started >= 25 / 50


def test_limits_are_refused_where_they_would_do_nothing_and_keys_are_not(deploy):
    admin = deploy(TenantLimits="false")
    with pytest.raises(BadRows, match="TenantLimits=false"):
        load(admin, CLEAN)
    assert load(admin, "tenant,key\nacme,k").keys == 1


def test_a_provider_without_keys_takes_tenants_and_refuses_keys(deploy):
    admin = deploy(Provider="searxng")
    with pytest.raises(BadRows, match="needs no key"):
        load(admin, CLEAN)
    load(admin, "tenant,monthly_budget\nacme,5")
    assert budgets(admin) == {"acme": 5}


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_shown_only_at_a_terminal(admin, run, tmp_path, monkeypatch, is_terminal):
    (tmp_path / "tenants.csv").write_text(CLEAN)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    result = run(f"import {tmp_path}/tenants.csv")
    assert "Tenants: 2 (2 new)" in result.out
    assert result.err == ("1 of 2 tenants\r2 of 2 tenants\n" if is_terminal else "")
