"""What holds for every change, whichever command makes it."""

import io

import pytest
from botocore.exceptions import ClientError

from tests.standins.aws import error
from tests.standins.server import http
from websearch.admin import AdminError


def busy():
    reasons = [{"Code": "TransactionConflict"}, {"Code": "None"}]
    return http(400, {"__type": "TransactionCanceledException", "CancellationReasons": reasons})


def test_a_tenants_limits_and_its_plan_change_together_or_not_at_all(acme, aws):
    acme.set_plan("pro")
    sheet = b"tenant,plan,rate_per_minute\nacme,pro,5"
    aws.seen.clear()
    acme.import_csv(io.BytesIO(sheet))
    (transaction,) = aws.calls("TransactWriteItems")
    actions = [
        (kind, (each.get("Key") or each["Item"])["pk"]["S"])
        for a in transaction["TransactItems"]
        for kind, each in a.items()
    ]
    assert actions == [
        ("Update", "acme"),
        ("Update", "restrictions#acme"),
        ("ConditionCheck", "plan#pro"),
        ("Put", "history#tenant:acme"),
    ]
    assert aws.calls("UpdateItem") == []


def test_a_change_that_changes_nothing_writes_nothing(acme, aws):
    for _ in range(2):
        aws.seen.clear()
        acme.restrict("acme", exclude_domains="b.com,a.com", safesearch="off")
    assert aws.calls("TransactWriteItems") == []


def test_a_search_beside_a_change_is_counted_and_does_not_hold_it_up(acme, aws, before, search):
    aws.seen.clear()
    before("TransactWriteItems", search)
    assert acme.limit("acme", monthly_budget=5).searches == 1
    assert len(aws.calls("TransactWriteItems")) == 1


def test_a_change_outlasts_a_busy_item_but_not_a_refusal(acme, aws, pauses):
    aws.next_replies("TransactWriteItems", busy(), busy())
    assert acme.disable("acme").state == "disabled"
    aws.next_replies("TransactWriteItems", error("AccessDeniedException"))
    with pytest.raises(ClientError):
        acme.enable("acme")


def test_a_removal_is_taken_back_even_from_a_busy_item(admin, aws, before, pauses):
    def join():
        admin.create("acme", plan="pro")
        aws.next_replies("TransactWriteItems", None, busy())

    admin.set_plan("pro")
    before("TransactWriteItems plan#", join)
    with pytest.raises(AdminError, match="still has tenants"):
        admin.remove_plan("pro")
    assert [plan.tenants for plan in admin.plans()] == [1]


def test_a_search_outlasts_a_change_that_holds_its_item(acme, aws, search):
    held = error("TransactionConflictException")
    aws.next_replies("UpdateItem", held, held, held)
    assert search() == "ok"
    assert acme.status("acme").searches == 1
