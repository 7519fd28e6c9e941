"""The operator's reads and writes of the limits table.

Every change is one write to just the attributes that it names. So it cannot undo a search's count,
or what another operator changed at the same moment.
"""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from websearch._tenants import table
from websearch._tenants.table import Changes, Item
from websearch.admin._deployment import AwsService, Deployment, ignoring
from websearch.admin._types import AdminError

PAGE_SIZE = 1000  # This bounds the memory that a scan needs.
BATCH_SIZE = 100  # the most items that DynamoDB reads in one call


class Table:
    """One stack's table. A stack has one even with `TenantLimits=false`."""

    def __init__(self, deployment: Deployment) -> None:
        self._aws = AwsService("dynamodb", deployment.session)
        self._name = deployment.table_name

    def get(self, key: Item) -> Item:
        """An item, which is empty if there is none."""
        return dict(self._call("get_item", Key=key, ConsistentRead=True).get("Item", {}))

    def get_many(self, keys: Sequence[Item]) -> dict[str, Item]:
        """Those of up to `BATCH_SIZE` items that exist, by their `pk`."""
        found: dict[str, Item] = {}
        pause = 0.05
        while keys:
            request = {self._name: {"Keys": keys, "ConsistentRead": True}}
            reply = self._aws.call("batch_get_item", RequestItems=request)
            found |= {item["pk"]["S"]: item for item in reply["Responses"].get(self._name, ())}
            # A throttled call reads only some. One that can read none fails, so this loop ends.
            if keys := reply.get("UnprocessedKeys", {}).get(self._name, {}).get("Keys", ()):
                time.sleep(pause)
                pause = min(2 * pause, 1)
        return found

    def scan(self, *attributes: str, without: str = "") -> Iterator[Item]:
        """Every item, one page at a time. If attributes are named, only they and `pk` are read.

        Items whose `pk` holds the text `without` are left out.
        """
        request: dict[str, Any] = {"ConsistentRead": True, "Limit": PAGE_SIZE}
        if without:
            request["FilterExpression"] = "NOT contains(pk, :without)"
            request["ExpressionAttributeValues"] = {":without": {"S": without}}
        if attributes:
            aliases = {f"#a{index}": name for index, name in enumerate({"pk", *attributes})}
            request["ProjectionExpression"] = ", ".join(aliases)
            request["ExpressionAttributeNames"] = aliases
        while True:
            page = self._call("scan", **request)
            yield from page["Items"]
            if "LastEvaluatedKey" not in page:
                return
            request["ExclusiveStartKey"] = page["LastEvaluatedKey"]

    def update(self, key: Item, changes: Changes) -> Item:
        """Change an item, creating it if need be, and return it."""
        item = self.update_if(None, key, changes)
        if item is None:
            raise later_format(key)
        return item

    def ensure_tenant(self, tenant: str) -> Item:
        """Create a tenant's item if there is none, and return it."""
        return self.update(table.item_key(tenant), {})

    def update_if(self, condition: str | None, key: Item, changes: Changes) -> Item | None:
        """Like `update`, but return `None` if the condition fails or the format is a later one."""
        names = {"#format": "format"}
        values: dict[str, Any] = {":format": table.number(table.FORMAT)}
        assignments, removals = ["#format = :format"], []
        for index, (name, value) in enumerate(changes.items()):
            names[f"#a{index}"] = name
            if value is None:
                removals.append(f"#a{index}")
            else:
                assignments.append(f"#a{index} = :a{index}")
                values[f":a{index}"] = value
        expression = "SET " + ", ".join(assignments)
        if removals:
            expression += " REMOVE " + ", ".join(removals)
        known_format = "attribute_not_exists(#format) OR #format = :format"
        whole_condition = f"({known_format}) AND ({condition})" if condition else known_format

        with ignoring("ConditionalCheckFailed"):
            reply = self._call(
                "update_item",
                Key=key,
                UpdateExpression=expression,
                ConditionExpression=whole_condition,
                ExpressionAttributeNames=names,
                ExpressionAttributeValues=values,
                ReturnValues="ALL_NEW",
            )
            return dict(reply["Attributes"])
        return None

    def delete(self, key: Item) -> Item:
        """Delete an item, and return what it held."""
        return dict(
            self._call("delete_item", Key=key, ReturnValues="ALL_OLD").get("Attributes", {})
        )

    def _call(self, method: str, **arguments: Any) -> dict[str, Any]:
        return self._aws.call(method, TableName=self._name, **arguments)


def was_removed(tenant: str) -> AdminError:
    """The refusal to give a removed tenant a key or a token."""
    return AdminError(f"{tenant} was removed. Only enable brings it back.")


def later_format(item: Item) -> AdminError:
    """The refusal to read or change an item that a later release wrote."""
    return AdminError(
        f"The table's item {item['pk']['S']} is in a format that this release does not know. "
        "Upgrade websearch."
    )
