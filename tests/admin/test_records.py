"""The operator's access to the second table."""

import pytest

from websearch.admin import AdminError
from websearch.admin._stack import Stack


def test_a_query_reads_every_page_of_one_key_in_order(admin, dynamodb, aws, monkeypatch):
    monkeypatch.setattr("websearch.admin._aws.PAGE_SIZE", 2)
    for pk, sk in [*(("ours", sk) for sk in "cadbe"), ("theirs", "f")]:
        dynamodb.put_item(TableName="records", Item={"pk": {"S": pk}, "sk": {"S": sk}})

    def query(**options):
        return "".join(i["sk"]["S"] for i in Stack("websearch").records.query("ours", **options))

    assert query() == "abcde"
    assert len(aws.calls("Query")) == 3
    assert query(start="c") == "cde"


def test_a_stack_without_the_table_is_told_to_upgrade(deploy):
    deploy(outputs={"RecordsTable": None})
    with pytest.raises(AdminError, match="Deploy this release to it first"):
        Stack("websearch").records.query("ours")
