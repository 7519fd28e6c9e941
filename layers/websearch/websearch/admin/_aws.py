"""The operator's reads and writes of the limits table.

Every change is one write, either to just the attributes that it names, or on the condition that the
item is still as it was read. So it cannot undo a search's count, or another operator's change.
"""

import time
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from websearch._store import table
from websearch._store.table import Changes, Item
from websearch.admin._stack import AwsService, Deployment, ignoring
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
            found |= {table.name_of(item): item for item in reply["Responses"].get(self._name, ())}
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
        for page in self._aws.pages("scan", TableName=self._name, **request):
            yield from page["Items"]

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
        known_format = "attribute_not_exists(#format) OR #format = :format"
        return self._write(
            key,
            {"format": table.number(table.FORMAT), **changes},
            f"({known_format}) AND ({condition})" if condition else known_format,
            names={"#format": "format"},
            values={":format": table.number(table.FORMAT)},
        )

    def swap(self, key: Item, old: Item, new: Item, attributes: Collection[str]) -> bool:
        """Give attributes their values in `new`, but only if all still have those in `old`.

        An empty `old` stands for an item that does not exist. Returns whether it was written.
        """
        conditions = ["attribute_exists(pk)" if old else "attribute_not_exists(pk)"]
        names, values = {}, {}
        for index, name in enumerate(attributes):
            names[f"#old{index}"] = name
            if name in old:
                conditions.append(f"#old{index} = :old{index}")
                values[f":old{index}"] = old[name]
            else:
                conditions.append(f"attribute_not_exists(#old{index})")
        changes = {name: new.get(name) for name in attributes}
        return bool(self._write(key, changes, " AND ".join(conditions), names, values))

    def delete(self, key: Item) -> Item:
        """Delete an item, and return what it held."""
        return dict(
            self._call("delete_item", Key=key, ReturnValues="ALL_OLD").get("Attributes", {})
        )

    def _write(
        self,
        key: Item,
        changes: Changes,
        condition: str,
        names: dict[str, str],
        values: dict[str, Any],
    ) -> Item | None:
        """Make one conditional write. `names` and `values` are those that the condition uses."""
        assignments, removals = [], []
        for index, (name, value) in enumerate(changes.items()):
            names[f"#a{index}"] = name
            if value is None:
                removals.append(f"#a{index}")
            else:
                assignments.append(f"#a{index} = :a{index}")
                values[f":a{index}"] = value
        clauses = {"SET": assignments, "REMOVE": removals}
        expression = " ".join(f"{verb} {', '.join(each)}" for verb, each in clauses.items() if each)

        with ignoring("ConditionalCheckFailed"):
            reply = self._call(
                "update_item",
                Key=key,
                UpdateExpression=expression,
                ConditionExpression=condition,
                ExpressionAttributeNames=names,
                ExpressionAttributeValues=values,
                ReturnValues="ALL_NEW",
            )
            return dict(reply["Attributes"])
        return None

    def _call(self, method: str, **arguments: Any) -> dict[str, Any]:
        return self._aws.call(method, TableName=self._name, **arguments)


def was_removed(tenant: str) -> AdminError:
    """The refusal to give a removed tenant a key or a token."""
    return AdminError(f"{tenant} was removed. Only enable brings it back.")


def later_format(item: Item) -> AdminError:
    """The refusal to read or change an item that a later release wrote."""
    return AdminError(
        f"The table's item {table.name_of(item)} is in a format that this release does not know. "
        "Upgrade websearch."
    )
