"""Finds where the table is behind its history, as it is after a restore.

Each field should have the value that its latest record gave it. A field with no record is not
judged, since it was set by an earlier release, or so long ago that the record is gone.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from websearch.admin import _apply, _history, _snapshot, _tokens
from websearch.admin._config import ATTRIBUTES, Subject, View
from websearch.admin._history import Record
from websearch.admin._snapshot import Snapshot
from websearch.admin._stack import Stack
from websearch.admin._types import Token


class Lag(NamedTuple):
    """A subject's fields as stored and as recorded, and its tokens that should be gone."""

    subject: Subject
    stored: Snapshot
    recorded: Snapshot
    tokens: list[str]

    @property
    def has_another_state(self) -> bool:
        """Whether its state is wrong. Only a tenant needs a mark to stay removed."""
        absent = None if self.subject.kind == "tenant" else "removed"
        return bool(self.stored.get("state", absent) != self.recorded.get("state", absent))

    @property
    def needs_apply(self) -> bool:
        """Whether `apply` has something to put right. It cannot bring a shared key back."""
        state, wanted = self.stored.get("state"), self.recorded.get("state")
        if wanted == "removed" or (self.subject.kind == "shared key" and state != "enabled"):
            return False
        is_missing = not state or (self.subject.kind == "plan" and state == "removed")
        return is_missing or _snapshot.as_settings(self.stored) != _snapshot.as_settings(
            self.recorded
        )


@dataclass
class _Past:
    """What one subject's records add up to."""

    fields: Snapshot = field(default_factory=dict)
    revoked: set[str] = field(default_factory=set)
    removed_at: datetime | None = None
    made_since: set[str] = field(default_factory=set)

    def add(self, record: Record, after: Snapshot) -> None:
        if record.action == "revoke token":
            self.revoked.add(str(after.get("token")))
        elif record.action == "create token":
            self.made_since.add(str(after.get("token")))
        elif record.before:
            self.fields |= after
        if record.action == "remove":
            self.removed_at, self.made_since = record.time, set()

    def has_ended(self, token: Token) -> bool:
        is_older = bool(self.removed_at and token.created <= self.removed_at)
        return token.id in self.revoked or (is_older and token.id not in self.made_since)


def lags(stack: Stack) -> list[Lag]:
    """Each subject that is not as its history says. One that changes meanwhile is left out."""
    started = datetime.now(UTC)
    view = View.scanned(stack, *ATTRIBUTES)
    records = _history.listed(stack, None, _history.KEPT)
    pasts, busy = defaultdict[Subject, _Past](_Past), set()
    for record in reversed(records):
        subject, _, after = _history.change_in(record)
        if record.time < started:
            pasts[subject].add(record, after)
        elif record.time <= datetime.now(UTC):
            busy.add(subject)

    found = []
    for subject in sorted(pasts.keys() - busy):
        past, stored = pasts[subject], _snapshot.of(view.config(subject))
        has_ended_any = subject.kind == "tenant" and (past.revoked or past.removed_at)
        tokens = _tokens.listed(stack, subject.name) if has_ended_any else []
        ended = [token.id for token in tokens if past.has_ended(token)]
        lag = Lag(subject, stored, stored | past.fields, ended)
        if lag.recorded and (ended or lag.needs_apply or lag.has_another_state):
            found.append(lag)
    return found


def export(stack: Stack) -> _apply.Document:
    """The file that gives the table the settings that it has lost."""
    return _apply.document((lag.subject, lag.recorded) for lag in lags(stack) if lag.needs_apply)
