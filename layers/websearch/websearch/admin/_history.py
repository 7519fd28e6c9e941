"""The history: how the records table stores a record of each change, and how records are read.

| Attribute      | Holds                                                                       |
|----------------|-----------------------------------------------------------------------------|
| `pk`           | `history#tenant:<name>`, `history#plan:<name>` or `history#shared:<name>`   |
| `sk`           | the writer's time in microseconds, and then a random part, both in hex      |
| `who`, `actor` | the writer's AWS identity, and the person that it named                     |
| `action`       | what was done                                                               |
| `change`       | JSON of the fields that differ, `[before, after]`. It is zipped if too long |
| `expires`      | when DynamoDB may delete it                                                 |

So one subject's records are one query, and an id, which spells out both keys, is one read. A change
to many users' budgets is one item, since a transaction takes only 100. It is read as a record for
each user.

Sign-up code can add any item under a tenant's key, so nothing that is read here is trusted.
"""

import json
import re
import secrets
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from websearch._aws.calls import is_from_botocore
from websearch._contract.names import NAME, USER
from websearch._contract.text import plain
from websearch._store import table
from websearch._store.table import Item
from websearch.admin import _snapshot
from websearch.admin._aws import Put
from websearch.admin._config import Change, Kind, Subject
from websearch.admin._snapshot import USER_PREFIX, Snapshot
from websearch.admin._stack import Stack
from websearch.admin._types import AdminError, KeyLocation

KEY_PREFIX = "history#"
KEPT = timedelta(days=400)
_LISTING_LAG = timedelta(hours=1)  # AWS says five minutes, and writers' clocks differ.

# Taking access away must work even without STS, and on a stack that has no records table yet.
_URGENT = ("disable", "revoke token")
_KINDS: dict[str, Kind] = {"tenant": "tenant", "plan": "plan", "shared": "shared key"}
_ID = re.compile(
    rf"(?P<subject>(?P<kind>{'|'.join(_KINDS)}):(?P<name>{NAME.pattern}))"
    rf":(?P<sk>(?P<time>[0-9a-f]{{13}})[0-9a-f]{{12}})(/{USER.pattern})?"
)
_EPOCH = datetime.fromtimestamp(0, UTC)
# An item holds 400 KB. The longest lists of domains, before and after, fit only when zipped.
_MAX_PLAIN_BYTES = 300_000
_MAX_UNZIPPED_BYTES = 2_000_000


@dataclass(frozen=True)
class Record:
    """One change to one subject. It holds no key and no token.

    Attributes:
        id: What `undo` takes.
        time: When the change was made, by its writer's clock.
        who: The AWS identity that the writer reported, or `unknown` if STS failed.
        actor: The person that the writer named, if any.
        subject: Such as `tenant:acme`, `user:acme/alice`, `plan:pro` or `shared:brave`.
        action: `create`, `change`, `disable`, `enable`, `remove`, `store key`, `restore key`,
            `remove key`, `create token` or `revoke token`. A forged record may be `unreadable`.
        before: What was set, of all that changed. `None` stands for what was not set.
        after: What is set instead, or else a key's name or a token's id.
    """

    id: str
    time: datetime
    who: str
    actor: str | None
    subject: str
    action: str
    before: Mapping[str, Any]
    after: Mapping[str, Any]


# Writing


def of_change(stack: Stack, change: Change) -> Put | None:
    """The record that goes in a change's transaction."""
    old, new = _snapshot.of(change.before), _snapshot.of(change.after)
    names = _snapshot.differing(old, new)
    before, after = ({name: each.get(name) for name in names} for each in (old, new))
    return _put(stack, change.subject, _action(change), before, after)


def of_token(stack: Stack, tenant: str, action: str, token_id: str) -> Put | None:
    """The record that goes in the transaction that makes a token or revokes it."""
    return _put(stack, Subject("tenant", tenant), action, {}, {"token": token_id})


def record_key(stack: Stack, subject: Subject, action: str, where: KeyLocation | None) -> None:
    """Record what is about to be done to a key, or to all. No transaction can hold a secret."""
    after = {"key": "/".join(filter(None, [where.stack, where.name]))} if where else {}
    if put := _put(stack, subject, action, {}, after):
        stack.records.add(put)


def _action(change: Change) -> str:
    before, after = change.before.state, change.after.state
    if before == after:
        return "change"
    if after == "removed":
        return "remove"
    if after == "disabled":  # A name can be disabled before it is in use.
        return "disable" if before or not change.settings else "create"
    return "enable" if before and change.subject.kind == "tenant" else "create"


def _put(
    stack: Stack, subject: Subject, action: str, before: Snapshot, after: Snapshot
) -> Put | None:
    is_urgent = action in _URGENT and before.keys() <= {"state"}
    if is_urgent and not stack.keeps_records:
        return None
    records = stack.records
    try:
        who = stack.who
    except Exception as error:
        if not (is_urgent and is_from_botocore(error)):
            raise
        who = "unknown"
    now, text = time.time_ns() // 1000, json.dumps([before, after], separators=(",", ":"))
    is_short = len(text) <= _MAX_PLAIN_BYTES
    item: Item = {
        "pk": {"S": KEY_PREFIX + subject.label},
        "sk": {"S": f"{now:013x}{secrets.token_hex(6)}"},
        "who": {"S": who},
        "actor": {"S": stack.actor},
        "action": {"S": action},
        "change": {"S": text} if is_short else {"B": zlib.compress(text.encode())},
        "expires": table.number(now // 10**6 + int(KEPT.total_seconds()) + 1),
    }
    return records.put(item)


# Reading


def listed(stack: Stack, subject: Subject | None, since: timedelta | None) -> list[Record]:
    """One subject's records, or everyone's, newest first. Only everyone's take a scan."""
    first = time.time_ns() // 1000 - since // timedelta(microseconds=1) if since else 0
    start = f"{max(first, 0):013x}"
    if subject:
        items = stack.records.query(KEY_PREFIX + subject.label, start)
    else:
        items = stack.records.query_all(KEY_PREFIX, start)
    records = (record for item in items for record in _in_item(item))
    return sorted(records, key=lambda record: record.time, reverse=True)


def keys_just_stored(stack: Stack, tenant: str) -> set[str]:
    """A tenant's keys that may be too new for AWS to list, each as `NAME` or `stack/NAME`."""
    records = listed(stack, Subject("tenant", tenant), _LISTING_LAG)
    return {str(record.after.get("key")) for record in records if record.action == "store key"}


def find(stack: Stack, record_id: object) -> Record:
    """The record with this id. The refusal does not repeat it, since it may be a misplaced key."""
    if isinstance(record_id, str) and (match := _ID.fullmatch(record_id.strip())):
        key = {"pk": {"S": KEY_PREFIX + match["subject"]}, "sk": {"S": match["sk"]}}
        item = stack.records.get(key)
        for record in _in_item(item) if item else ():
            if record.id == match[0]:
                return record
    raise AdminError(
        "No record has that id. An id starts with its subject, such as tenant:acme:. "
        f"To see the ids, run: {stack.suggest('history')}"
    )


def change_in(record: Record) -> tuple[Subject, Snapshot, Snapshot]:
    """Whose fields a record is about, and those fields before and after."""
    place, _, user = record.id.partition("/")
    kind, name, _ = place.split(":")
    before, after = (
        {USER_PREFIX + user: each["monthly_budget"]} if user else dict(each)
        for each in (record.before, record.after)
    )
    return Subject(_KINDS[kind], name), before, after


def _in_item(item: Item) -> Iterator[Record]:
    match = _ID.fullmatch(f"{table.name_after(KEY_PREFIX, item)}:{item['sk']['S']}")
    if not match or "/" in match[0]:
        return
    who, actor, action = (plain(item.get(n, {}).get("S", "")) for n in ("who", "actor", "action"))
    stamp = (_EPOCH + timedelta(microseconds=int(match["time"], 16)), who, actor or None)
    if not (change := _change_in_item(item)):
        yield Record(match[0], *stamp, match["subject"], "unreadable", {}, {})
        return
    before, after = change
    users = [
        name.removeprefix(USER_PREFIX) for name in before | after if name.startswith(USER_PREFIX)
    ]
    for user in filter(USER.fullmatch, users):
        old, new = ({"monthly_budget": each.pop(USER_PREFIX + user, None)} for each in change)
        subject = f"user:{match['name']}/{user}"
        yield Record(f"{match[0]}/{user}", *stamp, subject, "change", old, new)
    if after or not users:
        yield Record(match[0], *stamp, match["subject"], action, before, after)


def _change_in_item(item: Item) -> tuple[Snapshot, Snapshot] | None:
    with suppress(KeyError, TypeError, ValueError, RecursionError, zlib.error):
        stored = item["change"]
        text = stored.get("S") or zlib.decompressobj().decompress(stored["B"], _MAX_UNZIPPED_BYTES)
        before, after = map(_visible, json.loads(text))
        if isinstance(before, dict) and isinstance(after, dict):
            return before, after
    return None


def _visible(value: object) -> object:
    """JSON whose text cannot command a terminal."""
    if isinstance(value, dict):
        return {plain(name): _visible(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_visible, value))
    return plain(value) if isinstance(value, str) else value
