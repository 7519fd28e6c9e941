"""Exports all settings as JSON, and applies such a file. All is checked before anything is written.

A file's changes depend on each other, as when a tenant moves to a new plan. So they are rehearsed
on one view, each as if those before it were made, and are then written in the order that passed.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

from websearch._contract.hints import first_few, near_miss, printable
from websearch._contract.text import plain
from websearch._store import shared
from websearch._store.profiles import Profile
from websearch.admin import (
    _changes,
    _checks,
    _handover,
    _inputs,
    _key_shapes,
    _keys,
    _preview,
    _snapshot,
)
from websearch.admin._config import Change, Config, Kind, Subject, View
from websearch.admin._snapshot import Snapshot
from websearch.admin._stack import Stack
from websearch.admin._types import AdminError, Preview, was_removed

MAX_FILE_BYTES = 100_000_000
MAX_PROBLEMS = 50  # that one refusal lists

Document = dict[str, dict[str, dict[str, Any]]]

_SECTIONS: dict[Kind, str] = {"plan": "plans", "shared key": "shared_keys", "tenant": "tenants"}
_TWICE = object()  # what stands for two different values under one name


def export(stack: Stack) -> Document:
    """All that is set for every plan, shared key and tenant that has not been removed."""
    configs = View.scanned(stack).existing(*_SECTIONS)
    return document((config.subject, _snapshot.of(config)) for config in configs)


def document(subjects: Iterable[tuple[Subject, Snapshot]]) -> Document:
    """The file that gives these subjects these fields."""
    sections: Document = {section: {} for section in _SECTIONS.values()}
    for subject, fields in subjects:
        is_disabled = subject.kind == "tenant" and fields.get("state") == "disabled"
        mark = {"disabled": True} if is_disabled else {}
        sections[_SECTIONS[subject.kind]][subject.name] = mark | _snapshot.as_settings(fields)
    return sections


def load(file: Mapping[str, Any] | str | PathLike[str] | BinaryIO) -> object:
    """The JSON in a file, unless it has been parsed already."""
    if isinstance(file, Mapping):
        return file
    if isinstance(file, str | PathLike):
        with Path(file).open("rb") as opened:
            return load(opened)
    data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise AdminError("Nothing was applied: the file is over 100 MB. Split it.")
    try:
        return json.loads(data, object_pairs_hook=_marking_repeats)
    except json.JSONDecodeError as error:
        cause = f"see line {error.lineno}, column {error.colno} ({error.msg})"
    except UnicodeDecodeError:
        cause = "save it in UTF-8"
    except (ValueError, RecursionError):
        cause = "it nests too deeply, or has too long a number"
    raise AdminError(f"Nothing was applied. The file is not valid JSON: {cause}.")


def _marking_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Keeping only the last of two entries for a tenant would drop the other's restrictions."""
    found: dict[str, object] = {}
    for name, value in pairs:
        found[name] = _TWICE if name in found and found[name] != value else value
    return found


class Application:
    """A file that has been checked. Making one raises `AdminError`, and writes nothing."""

    def __init__(self, stack: Stack, data: object, *, new: bool, force: bool) -> None:
        stack.require_table()
        self._stack, self._new, self._force = stack, new, force
        self._view = View.scanned(stack)
        self._problems: list[str] = []
        self._steps: list[Change] = []
        self._last_steps: list[Change] = []
        self.previews: list[Preview] = []

        # A tenant of which a restore left only the key gets its item back, even with no settings.
        is_stored = self._view.is_stored
        changes = [c for c in self._read(data) if c.before != c.after or not is_stored(c.subject)]
        tenants = [
            c.subject.name for c in changes if c.subject.kind == "tenant" and c.before.exists
        ]
        held = {tenant: self._in_force(tenant) for tenant in tenants}
        if not self._problems:
            self._rehearse(sorted(changes, key=self._turn))
        if self._problems:
            lines = ["Nothing was applied.", *self._problems[:MAX_PROBLEMS]]
            if len(self._problems) > MAX_PROBLEMS:
                lines.append(f"There are {len(self._problems) - MAX_PROBLEMS} more problems.")
            raise AdminError("\n".join(lines))
        if not force:  # A list or a plan is easily left out of a file, and is then cleared.
            lists = {tenant: (held[tenant], self._in_force(tenant)) for tenant in tenants}
            _checks.check_keys_remain(self._view, lists)
        if stack.review:
            stack.review(self.previews)

    def write(self, *, may_loosen: bool) -> None:
        """Write each change. A failure stops it, and says how far it got."""
        self._stack.require_records()
        loosened = [preview.subject for preview in self.previews if preview.loosened]
        if loosened and not may_loosen:
            raise AdminError(
                f"Nothing was applied, because that would loosen {first_few(loosened, 5)}. "
                "If it is meant, give --yes (in Python, yes=True)."
            )
        steps = self._steps + self._last_steps
        for done, step in enumerate(steps):
            try:
                _changes.make(
                    self._stack,
                    step.subject,
                    partial(_unless_changed, step),
                    force=self._force,
                    is_reviewed=True,
                    is_known=step.before.exists,
                )
            except Exception as error:
                raise AdminError(
                    f"It stopped at {_place(step.subject)}, after {done} of {len(steps)} changes. "
                    f"It is safe to run it again. The cause: {plain(str(error))}"
                ) from error

    def _read(self, data: object) -> Iterator[Change]:
        sections = self._object("The file", data, _SECTIONS.values())
        for kind, section in _SECTIONS.items():
            for name, given in self._object(section, sections.get(section, {})).items():
                try:
                    yield self._change(self._subject(kind, name), given)
                except AdminError as error:
                    self._problems.append(f"{section}.{_quoted(name)}: {error}")

    def _object(self, place: str, value: object, known: Iterable[str] = ()) -> dict[str, Any]:
        """What an object holds. Ignoring a misspelt field would clear the setting that is meant."""
        if not isinstance(value, Mapping):
            self._problems.append(f"{place} must be a JSON object, in braces.")
            return {}
        found = {}
        for name, each in value.items():
            if each is _TWICE:
                self._problems.append(f"{place}: {_quoted(name)} is given twice. Keep one.")
            elif known and name not in known:
                nearest = near_miss(str(name), known)
                hint = f"Did you mean {nearest}?" if nearest else f"It takes {', '.join(known)}."
                self._problems.append(f"{place}: {_quoted(name)} is unknown. {hint}")
            else:
                found[name] = each
        return found

    def _subject(self, kind: Kind, name: str) -> Subject:
        if kind == "shared key":
            subject = _keys.shared_subject(self._stack, name)
            _checks.check_exists(self._stack, self._view.config(subject))
            return subject
        subject = Subject(kind, _inputs.name(kind, name))
        config = self._view.config(subject)
        if kind == "tenant" and config.state == "removed":
            raise was_removed(name)
        if config.exists:
            return subject
        _key_shapes.check_new_name(kind, _inputs.plan_name(name) if kind == "plan" else name)
        if kind == "tenant" and name in self._owners_of_keys:
            self._view.assume_exists(subject)
        elif not self._new:
            raise AdminError(
                f"No {kind} has this name. If a new one is meant, give --new (in Python, new=True)."
            )
        return subject

    @cached_property
    def _owners_of_keys(self) -> set[str]:
        return {key.tenant for key in self._stack.secrets.listed()}

    def _change(self, subject: Subject, given: object) -> Change:
        before, place = self._view.config(subject), _place(subject)
        switch = ("disabled",) if subject.kind == "tenant" else ()
        fields = self._object(place, given, (*subject.settings, *switch))
        if not isinstance(is_disabled := fields.pop("disabled", None), bool | None):
            raise AdminError("disabled must be true or false.")
        if is_disabled is False and before.state == "disabled":
            enable = self._stack.suggest("tenant", "enable", subject.name)
            note = f"{subject} stays disabled, since apply enables no tenant. To serve it: {enable}"
            self.previews.append(Preview(subject.label, {}, {}, (), {}, tenants=0, note=note))
        if isinstance(users := fields.get(_snapshot.USERS), Mapping):
            fields[_snapshot.USERS] = self._object(f"{place}.{_snapshot.USERS}", users)

        # What is stored already is not judged again, so that every export can be applied.
        stored = _snapshot.as_settings(_snapshot.of(before))
        kept = {n: before.settings[n] for n, value in stored.items() if fields.get(n) == value}
        edits = {n: _snapshot.read(self._stack, n, v) for n, v in fields.items() if n not in kept}
        start = Config(subject, before.state if before.exists else None, kept)
        after = start.edited(edits, "disabled" if is_disabled else None)
        if subject.kind == "shared key" and len(after.settings) < len(shared.LIMITS):
            raise AdminError(f"It needs {' and '.join(shared.LIMITS)}, each a number or off.")
        return Change(before, after)

    def _in_force(self, tenant: str) -> Profile:
        return self._view.readable_in_force(self._view.tenant(tenant))

    def _turn(self, change: Change) -> tuple[int, Subject]:
        """What moves between a plan and its tenants is added before it is lifted."""
        if change.subject.kind == "tenant":
            return 1, change.subject
        return 2 if _handover.is_given_up_by_a_plan(self._view, change) else 0, change.subject

    def _rehearse(self, changes: list[Change]) -> None:
        """Try the changes in turn. One that is refused is tried again once others have passed."""
        while changes:
            refused: list[tuple[Change, AdminError]] = []
            for change in changes:
                try:
                    _checks.check(self._view, change, force=self._force)
                except AdminError as error:
                    refused.append((change, error))
                else:
                    self._accept(change)
            if len(refused) == len(changes):
                self._problems += [f"{_place(each.subject)}: {error}" for each, error in refused]
                return
            changes = [change for change, _ in refused]

    def _accept(self, change: Change) -> None:
        self.previews.append(_preview.of(self._view, change))
        if first := _handover.first_step(self._view, change):  # All wait out the same minute.
            self._last_steps.append(Change(first.after, change.after))
        self._steps.append(first or change)
        self._view.assume(change.after)


def _unless_changed(step: Change, config: Config) -> Config:
    """The edit for a step. What was checked and shown must not overwrite a change made since."""
    now, old, new = map(_snapshot.of, (config, step.before, step.after))
    if set(_snapshot.differing(now, old)) & set(_snapshot.differing(now, new)):
        raise AdminError("Someone else changed it meanwhile.")
    return step.after


def _place(subject: Subject) -> str:
    return f"{_SECTIONS[subject.kind]}.{subject.name}"


def _quoted(name: object) -> str:
    return "(a key)" if _key_shapes.looks_like_a_key(str(name)) else printable(str(name))
