"""What every item of the table has in common, and how a function reads and writes one.

Each kind of item has one module that reads and writes it, for the functions and for `Admin` alike:

| `pk`                    | Module     | Holds                                            |
|-------------------------|------------|--------------------------------------------------|
| `<tenant>`              | `counters` | the tenant's switch, its limits and its counts   |
| `restrictions#<tenant>` | `profiles` | the rest of what is set for the tenant           |
| `tokens#<tenant>`       | `tokens`   | the hashes of its tokens                         |
| `days#<tenant>#<month>` | `days`     | its counts of past days                          |
| `plan#<name>`           | `profiles` | a plan                                           |
| `shared#<provider>`     | `shared`   | a shared key's limits and counts                 |

A new setting goes in `profiles`, unless a search's conditional write has to test it.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from websearch._aws import calls
from websearch._contract.errors import InternalError

FORMAT = 1
STORE = "limits table"  # the table's name in messages and in the log

Item = Mapping[str, Mapping[str, Any]]
Update = dict[str, Any]  # the arguments of one UpdateItem, without the table and the key
# The new value of each attribute, as DynamoDB's API spells it. `None` removes the attribute.
Changes = Mapping[str, Mapping[str, Any] | None]


class Written(NamedTuple):
    """Whether a conditional write was applied, and the item, if the write asked to see it."""

    applied: bool
    item: Item


class UnreadableItem(InternalError):
    """An item holds something that this release cannot read. Only the operator can mend it."""

    retryable = False


class UnknownFormat(UnreadableItem):
    """A later release wrote the item, in a format of its own."""

    message = "The tenant's settings are stored in a format that this release does not know."


def item_key(name: str) -> Item:
    """The key of the item with this name."""
    return {"pk": {"S": name}}


def name_of(item: Item) -> str:
    """The name in an item, or in its key."""
    name: str = item["pk"]["S"]
    return name


def name_after(prefix: str, item: Item) -> str | None:
    """The rest of an item's name, or `None` if the name does not start with the prefix."""
    name = name_of(item)
    return name.removeprefix(prefix) if name.startswith(prefix) else None


def number(value: int) -> dict[str, Any]:
    """A number as DynamoDB's API spells it."""
    return {"N": str(value)}


def check_format(item: Item, known: Iterable[int] = (FORMAT,)) -> None:
    """Raise `UnknownFormat` for a later release's item. One with no format was made by hand."""
    if item.get("format", number(FORMAT)) not in list(map(number, known)):
        raise UnknownFormat(cause=f"{STORE}: UnknownFormat")


def whole_number(item: Item, name: str) -> int:
    """A count or a limit, which is 0 if absent. Anything else raises `UnreadableItem`."""
    text = item[name].get("N", "") if name in item else "0"
    if not text.isdigit():
        owner = name_of(item)
        whose = owner.replace("#", " ") if "#" in owner else f"the tenant {owner}"
        raise UnreadableItem(
            f"The stored {name} of {whose} is not a whole number. "
            "Ask the operator to set it again.",
            cause=f"{STORE}: {name} is not a whole number",
        )
    return int(text)


def read_item(client: Any, table_name: str, key: Item) -> Item:
    """An item, which is empty if there is none.

    The read is consistent, so that a revoked token or a new restriction is never missed.
    """
    reply = calls.with_one_retry(
        lambda: client.get_item(TableName=table_name, Key=key, ConsistentRead=True)
    )
    return dict(reply.get("Item", {}))


def update_item(client: Any, table_name: str, key: Item, update: Update) -> Written:
    """Make one conditional write, once."""
    try:
        reply = client.update_item(TableName=table_name, Key=key, **update)
    except client.exceptions.ConditionalCheckFailedException as refusal:
        return Written(False, refusal.response.get("Item", {}))
    return Written(True, reply.get("Attributes", {}))
