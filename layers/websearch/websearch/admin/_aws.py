"""The operator's calls to AWS, and to the tables in particular.

Errors are known by their codes, so that botocore is loaded only when a call is made.
"""

import os
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event
from typing import Any, Generic, TypeVar

from websearch._aws import calls
from websearch._aws.calls import error_code
from websearch._base.muting import loggers_of, muted
from websearch._store import table
from websearch._store.table import Attribute, Condition, Item, Update
from websearch.admin._types import AdminError

DENIED = "AccessDenied"
NOT_FOUND = "ResourceNotFound"

PAGE_SIZE = 1000  # This bounds the memory that a scan needs.
BATCH_SIZE = 100  # the most items that DynamoDB reads in one call
MAX_TRIES = 50  # of a transaction. Each one that fails means that another got through.
CONFLICT_SECONDS = 0.2  # the longest pause for an item that is busy

T = TypeVar("T")
Put = dict[str, Any]  # the arguments of one PutItem

_stop = ContextVar[Event | None]("stop", default=None)


class PerProcess(Generic[T]):
    """A value that is made on first use, and made again after a fork.

    With its parent's connections a child could read the parent's replies, and a lock that was held
    during the fork would never be released.
    """

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._made: tuple[int, T] | None = None

    def get(self) -> T:
        """This process's value."""
        if self._made is None or self._made[0] != os.getpid():
            self._made = os.getpid(), self._make()
        return self._made[1]


class AwsService:
    """One AWS service, whose calls leave nothing in the application's log. Threads may share it."""

    def __init__(self, name: str, session: Any, *, seconds: float = 10) -> None:
        self._name = name
        self._seconds = seconds
        self._session = session
        self._client = PerProcess(self._connect)

    @property
    def client(self) -> Any:
        """The boto3 client. It is made on first use, since few actions need every service."""
        return self._client.get()

    def call(self, method: str, **arguments: Any) -> dict[str, Any]:
        """Call one of the client's methods."""
        send = getattr(self.client, method)  # Making the client also makes botocore's loggers.
        with muted(loggers_of("botocore", "urllib3")):
            return dict(send(**arguments))

    def listed(self, method: str, field: str, **arguments: Any) -> Iterator[Any]:
        """The entries of a list that comes in pages. The log is muted only while one is fetched."""
        pages = iter(self.client.get_paginator(method).paginate(**arguments))
        while True:
            with muted(loggers_of("botocore", "urllib3")):
                page = next(pages, None)
            if page is None:
                return
            yield from page[field]

    def _connect(self) -> Any:
        client = calls.client(self._name, self._session, attempts=3, seconds=self._seconds)
        client.meta.events.register("before-send", _check_not_stopped)
        return client


class Stopped(Exception):
    """A request was not sent, because the work that it belongs to was stopped."""


@contextmanager
def until(stop: Event) -> Iterator[None]:
    """Once the event is set, let this thread send AWS nothing more, not even botocore's retries."""
    token = _stop.set(stop)
    try:
        yield
    finally:
        _stop.reset(token)


def _check_not_stopped(**_: object) -> None:
    if (stop := _stop.get()) and stop.is_set():
        raise Stopped


@contextmanager
def ignoring(*codes: str) -> Iterator[None]:
    """Leave the block quietly if AWS answers with an error whose code starts with one of these."""
    try:
        yield
    except Exception as error:
        if not error_code(error).startswith(codes):
            raise


class Table:
    """Either of a stack's tables. Only the records table has the sort key `sk`."""

    def __init__(self, name: str, session: Any) -> None:
        self.name = name
        self._aws = AwsService("dynamodb", session)

    def get(self, key: Item) -> Item:
        """An item, which is empty if there is none."""
        return dict(self._call("get_item", Key=key, ConsistentRead=True).get("Item", {}))

    def get_many(self, keys: Sequence[Item], *attributes: str) -> dict[str, Item]:
        """Those of the items that exist, by their `pk`. The attributes are as for `scan`."""
        found: dict[str, Item] = {}
        pause = 0.05
        while keys:
            batch, keys = keys[:BATCH_SIZE], keys[BATCH_SIZE:]
            request = {self.name: {"Keys": batch, "ConsistentRead": True, **_only(attributes)}}
            reply = self._aws.call("batch_get_item", RequestItems=request)
            found |= {table.name_of(item): item for item in reply["Responses"].get(self.name, ())}
            # A throttled call reads only some. One that can read none fails, so this loop ends.
            if unread := reply.get("UnprocessedKeys", {}).get(self.name, {}).get("Keys"):
                keys = [*unread, *keys]
                time.sleep(pause)
                pause = min(2 * pause, 1)
        return found

    def scan(self, *attributes: str, without: str) -> Iterator[Item]:
        """Every item whose `pk` does not hold the text `without`, one page at a time.

        If attributes are named, only they and `pk` are read.
        """
        condition = "NOT contains(pk, :without)"
        return self._items(
            "scan", {":without": without}, FilterExpression=condition, **_only(attributes)
        )

    def query(self, pk: str, start: str = "") -> Iterator[Item]:
        """The items of one `pk`, a page at a time, leaving out those that sort before `start`."""
        condition, values = "pk = :pk", {":pk": pk}
        if start:
            condition += " AND sk >= :start"
            values[":start"] = start
        return self._items("query", values, KeyConditionExpression=condition)

    def query_all(self, prefix: str, start: str) -> Iterator[Item]:
        """The same for every `pk` that has a prefix, in no order. It scans the whole table."""
        condition = "begins_with(pk, :prefix) AND sk >= :start"
        return self._items("scan", {":prefix": prefix, ":start": start}, FilterExpression=condition)

    def transact(self, updates: Sequence[tuple[Item, Update]], record: Put | None) -> bool:
        """Apply an update to each key and add the record, or do nothing.

        An update that has only a condition is a check.

        Returns false if a condition failed or an item was busy. Read again, and then try again.
        """
        actions = [
            {
                "Update" if "UpdateExpression" in update else "ConditionCheck": {
                    "TableName": self.name,
                    "Key": key,
                    **update,
                }
            }
            for key, update in updates
        ]
        actions += [{"Put": record}] if record else []
        try:
            self._aws.call("transact_write_items", TransactItems=actions)
        except Exception as error:
            reasons = (getattr(error, "response", None) or {}).get("CancellationReasons", ())
            codes = [reason.get("Code") for reason in reasons]
            if record and codes[len(updates) :] == ["ConditionalCheckFailed"]:
                return True  # Its record is there, so a reply was lost and botocore sent it again.
            if {"TransactionConflict", "ThrottlingError"}.intersection(codes):
                time.sleep(random.uniform(0, CONFLICT_SECONDS))  # noqa: S311 - no secret
            elif "ConditionalCheckFailed" not in codes:
                raise
            return False
        return True

    def update(
        self, key: Item, attributes: Mapping[str, Attribute | None], record: Put | None = None
    ) -> None:
        """Change or create an item that is no subject's, such as one of tokens, with any record."""
        known = table.number(table.FORMAT)
        is_known = Condition("attribute_not_exists({0}) OR {0} = {1}", "format", known)
        update = table.build_update({"format": known, **attributes}, is_known)
        if not any(self.transact([(key, update)], record) for _ in range(MAX_TRIES)):
            raise too_busy()

    def put(self, item: Item) -> Put:
        """The write of a new item, for `add` or for a transaction. It replaces none."""
        is_new = "attribute_not_exists(pk)"
        return {"TableName": self.name, "Item": item, "ConditionExpression": is_new}

    def add(self, put: Put) -> None:
        """Write a new item by itself. If it is there already, a reply was lost."""
        with ignoring("ConditionalCheckFailed"):
            self._aws.call("put_item", **put)

    def delete(self, key: Item) -> Item:
        """Delete an item, and return what it held."""
        return dict(
            self._call("delete_item", Key=key, ReturnValues="ALL_OLD").get("Attributes", {})
        )

    def _call(self, method: str, **arguments: Any) -> dict[str, Any]:
        return self._aws.call(method, TableName=self.name, **arguments)

    def _items(self, method: str, texts: Mapping[str, str], **request: Any) -> Iterator[Item]:
        values = {placeholder: {"S": text} for placeholder, text in texts.items()}
        request |= {"ExpressionAttributeValues": values, "ConsistentRead": True, "Limit": PAGE_SIZE}
        return self._aws.listed(method, "Items", TableName=self.name, **request)


def _only(attributes: Sequence[str]) -> dict[str, Any]:
    """The arguments of a read that gets only these attributes and `pk`, or all if none is named."""
    if not attributes:
        return {}
    aliases = {f"#a{index}": name for index, name in enumerate({"pk", *attributes})}
    return {"ProjectionExpression": ", ".join(aliases), "ExpressionAttributeNames": aliases}


def too_busy() -> AdminError:
    """The end of a change that could not get through."""
    return AdminError("Others keep changing the same settings. Try again.")


def later_format(item: Item) -> AdminError:
    """The refusal to read or change an item that a later release wrote."""
    return AdminError(
        f"The table's item {table.name_of(item)} is in a format that this release does not know. "
        "Upgrade websearch."
    )


@contextmanager
def readable(item: Item) -> Iterator[None]:
    """Tell the operator what to do about an item that cannot be read."""
    try:
        yield
    except table.UnknownFormat:
        raise later_format(item) from None
    except table.UnreadableItem as error:
        raise AdminError(f"{error.fact} Correct it in the table.") from None
