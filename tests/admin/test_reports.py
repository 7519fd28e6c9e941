"""The bill, and the list of tenants."""

import dataclasses
import json

import pytest

from tests.standins.aws import set_limits
from tests.standins.server import http
from tests.standins.usage import item, store
from tests.support import KEY
from websearch.admin import AdminError, UsageByMonth


def serve_small_pages(aws, field, size=2):
    """Make AWS give only a few items a page, however many were asked for."""

    def answer(seen, whole=aws.answer):
        if f'"{field}"'.encode() in seen.body:
            body = json.dumps(json.loads(seen.body) | {field: size}).encode()
            headers = {k: v for k, v in seen.headers.items() if k.lower() != "content-length"}
            seen = dataclasses.replace(seen, body=body, headers=headers)
        return whole(seen)

    aws.answer = answer


def test_any_month_can_be_read(admin, dynamodb):
    set_limits(dynamodb, "acme", **{"month:2024-12": 7, "month:2025-01": 9})
    assert admin.usage("acme", "2024-12") == UsageByMonth(
        "acme", "2024-12", 7, "enabled", None, 0, 0, None, None
    )
    assert admin.usage("acme", "2024-11").searches == 0


def test_the_bill_has_each_tenant_once_across_the_pages_of_a_scan(admin, aws, dynamodb):
    counts = {f"t{number}": number for number in range(5)}
    for tenant, count in counts.items():
        set_limits(dynamodb, tenant, **{"month:2026-12": count})
        admin.restrict(tenant, kinds="web")
        admin.create_token(tenant)
    serve_small_pages(aws, "Limit")
    bill = [(line.tenant, line.searches) for line in admin.usage(month="2026-12")]
    assert sorted(bill) == list(counts.items())
    assert len(aws.calls("Scan")) >= 8


def test_an_empty_page_does_not_end_the_bill(acme, aws):
    aws.next_replies("Scan", http(200, {"Items": [], "LastEvaluatedKey": {"pk": {"S": "0"}}}))
    assert [line.tenant for line in acme.usage()] == ["acme"]


def test_the_bill_is_read_only_as_far_as_it_is_used(admin, aws, dynamodb):
    store(dynamodb, [item(f"t{number}") for number in range(250)])
    serve_small_pages(aws, "Limit", size=100)
    next(admin.usage())
    assert len(aws.calls("Scan")) == 1


def test_a_count_that_cannot_be_read_is_not_billed_as_zero(admin, dynamodb):
    item = {"pk": {"S": "acme"}, "format": {"N": "1"}, "month:2026-12": {"S": "7"}}
    dynamodb.put_item(TableName="limits", Item=item)
    with pytest.raises(AdminError, match="month:2026-12 of the tenant acme"):
        list(admin.usage(month="2026-12"))


def test_the_list_has_tenants_with_only_a_secret_or_only_an_item(admin, secrets, dynamodb):
    for name in (
        "websearch/b/K",
        "websearch2/c/K",
        "Websearch/d/K",
        "websearch/e",
        "x/websearch/f",
    ):
        secrets.create_secret(Name=name, SecretString=KEY)
    set_limits(dynamodb, "a")
    assert [tenant.tenant for tenant in admin.tenants()] == ["a", "b"]


def test_secrets_are_listed_a_hundred_at_a_time_to_the_last_page(admin, aws, secrets):
    for number in range(5):
        secrets.create_secret(Name=f"websearch/t{number}/K", SecretString=KEY)
    serve_small_pages(aws, "MaxResults")
    assert len(admin.tenants()) == 5
    assert [call["MaxResults"] for call in aws.calls("ListSecrets")] == [100] * 3
