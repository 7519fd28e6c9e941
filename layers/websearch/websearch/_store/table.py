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

The records table is a second one, for what grows without end: `users`, and the history of changes.

A new setting goes in `profiles`, unless a search's conditional write has to test it.
"""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from websearch._aws import calls
from websearch._contract.errors import InternalError

FORMAT = 1
STORE = "limits table"  # the table's name in messages and in the log
MAX_REMOVED = 50  # attributes in one write, whose expression holds at most 4 KB
# An operator's change is a transaction, which holds its items for some milliseconds.
CONFLICT_PAUSES = (0.01, 0.02, 0.04, 0.08)

Attribute = Mapping[str, Any]  # a value as DynamoDB's API spells it, such as {"N": "1"}
Item = Mapping[str, Attribute]
Update = dict[str, Any]  # the arguments of one UpdateItem, without the table and the key


class Condition:
    """What must hold of an item for a write to be applied.

    Each `{}` in the text stands for an operand, as for `str.format`. An operand that is a string
    names an attribute, and any other is a value as DynamoDB's API spells it.
    """

    def __init__(self, text: str, *operands: str | Attribute) -> None:
        self.text = text
        self.operands = operands


EXISTS = Condition("attribute_exists(pk)")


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
            f"The stored {name} of {whose} is not a whole number.",
            advice="Ask the operator to set it again.",
            cause=f"{STORE}: {name} is not a whole number",
        )
    return int(text)


def build_update(
    attributes: Mapping[str, Attribute | None],
    *conditions: Condition,
    add: Mapping[str, int] | None = None,
    take_from_sets: Mapping[str, Collection[str]] | None = None,
) -> Update:
    """The write that gives attributes their new values, where `None` removes one.

    It can also add to counters, and take strings out of sets. This replaces boto3's builder, which
    makes only conditions, and which the functions do not load.
    """
    names: dict[str, str] = {}
    values: dict[str, Attribute] = {}

    def alias(operand: str | Attribute) -> str:
        if isinstance(operand, str):
            return names.setdefault(operand, f"#n{len(names)}")
        values[placeholder := f":v{len(values)}"] = operand
        return placeholder

    clauses = {
        "SET": [f"{alias(name)} = {alias(value)}" for name, value in attributes.items() if value],
        "REMOVE": [alias(name) for name, value in attributes.items() if not value],
        "ADD": [f"{alias(name)} {alias(number(n))}" for name, n in (add or {}).items()],
        "DELETE": [
            f"{alias(name)} {alias({'SS': sorted(members)})}"
            for name, members in (take_from_sets or {}).items()
            if members
        ],
    }
    tests = [condition.text.format(*map(alias, condition.operands)) for condition in conditions]
    update = {
        "UpdateExpression": " ".join(
            f"{verb} {', '.join(actions)}" for verb, actions in clauses.items() if actions
        ),
        "ConditionExpression": " AND ".join(f"({t})" if " OR " in t else t for t in tests),
        "ExpressionAttributeNames": {placeholder: name for name, placeholder in names.items()},
        "ExpressionAttributeValues": values,
    }
    return {name: part for name, part in update.items() if part}  # DynamoDB refuses an empty one.


def unchanged(item: Item, attributes: Iterable[str]) -> Iterator[Condition]:
    """The conditions that these attributes are still as they were read."""
    for name in attributes:
        if name in item:
            yield Condition("{} = {}", name, item[name])
        else:
            yield Condition("attribute_not_exists({})", name)


class Table(NamedTuple):
    """One table, with the client that reaches it."""

    client: Any
    name: str

    def read(self, key: Item) -> Item:
        """An item, which is empty if there is none.

        The read is consistent, so that a revoked token or a new restriction is never missed.
        """
        reply = calls.with_one_retry(
            lambda: self.client.get_item(TableName=self.name, Key=key, ConsistentRead=True)
        )
        return dict(reply.get("Item", {}))

    def update(self, key: Item, update: Update) -> Written:
        """Make one conditional write. It is sent again only if it is known to have done nothing."""
        pauses = list(CONFLICT_PAUSES)
        while True:
            try:
                reply = self.client.update_item(TableName=self.name, Key=key, **update)
                return Written(True, reply.get("Attributes", {}))
            except Exception as error:
                code = calls.error_code(error)
                if code == "ConditionalCheckFailedException":
                    return Written(False, getattr(error, "response", {}).get("Item", {}))
                if code != "TransactionConflictException" or not pauses:
                    raise
            time.sleep(pauses.pop(0))
