"""Imports many tenants from a CSV file. Every row is checked before any is written."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass, field
from queue import SimpleQueue
from threading import Event

from pydantic import SecretStr

from websearch._base.background import in_background
from websearch._contract.hints import first_few
from websearch._contract.text import plain
from websearch._store.profiles import Setting
from websearch.admin import (
    _changes,
    _handover,
    _inputs,
    _key_shapes,
    _keys,
    _serving,
    _sheet,
    _tenants,
)
from websearch.admin._aws import until
from websearch.admin._budgets import BUDGET
from websearch.admin._config import ATTRIBUTES, Change, Subject, View
from websearch.admin._stack import Stack
from websearch.admin._types import AdminError, BadRows, ImportSummary, KeyLocation

THREADS = 8  # enough to reach the pace of `Secrets`, and within botocore's pool of 10 connections
SETTLE_SECONDS = 1  # how long a stopped import waits for the replies to what it has sent
MAX_ROWS_NAMED = 20  # of those that a stopped import may have partly written
MAX_HINTS = 20  # Each compares a name with that of every tenant.

OnProgress = Callable[[int, int], object]

# A spreadsheet may show 2000 as 2000.00. With three zeros it could be a thousands separator, and a
# number with a leading zero could be the second half of 1,050.
_WHOLE_NUMBER = re.compile(r"(0|[1-9][0-9]{0,11})(?:[.,]00?)?")
# What a spreadsheet leaves where a key is missing: an error, a formula or a number.
_NOT_A_KEY = re.compile(r"#.*|=.*|[-0-9.,]+(?:e[-+][0-9]+)?", re.IGNORECASE)
# What a spreadsheet makes of a name that it takes for a number, a date or a truth value.
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_CONVERTED = re.compile(
    rf"[0-9]+\.[0-9]+(E-?[0-9]+)?|([0-9]+[-.])?{_MONTH}[-.][0-9]+|[0-9]+[-.]{_MONTH}"
    r"|[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{2}\.[0-9]{2}\.[0-9]{2,4}|TRUE|FALSE"
)
_TOTALS = ("total", "totals", "sum")


@dataclass
class _Listed:
    """All that the file says about one tenant, which may have a row for each of its keys."""

    first_row: int
    edits: dict[str, Setting | None] = field(default_factory=dict)
    keys: dict[KeyLocation, SecretStr] = field(default_factory=dict)


class Import:
    """A file that has been checked. Making one raises `BadRows`, and writes nothing."""

    def __init__(self, stack: Stack, data: bytes, *, key_name: str | None, new: bool) -> None:
        self._stack = stack
        self._key_name = key_name
        self._new = new
        self._entries: dict[str, _Listed] = {}
        self._clearing: set[str] = set()  # those whose own budget must outlast their old profile

        problems: dict[int, str] = {}
        for row in _sheet.rows(data):
            try:
                self._add(row)
            except AdminError as error:
                problems[row.number] = str(error)

        stored_keys = set(stack.secrets.listed())
        view = View.scanned(stack, *ATTRIBUTES)
        for key in stored_keys:
            view.assume_exists(Subject("tenant", key.tenant))
        self._known = set(view.names("tenant"))
        self._twins = defaultdict[str, set[str]](set)
        for tenant in {*self._known, *self._entries}:
            self._twins[_as_a_spreadsheet_sees(tenant)].add(tenant)

        planned = []
        for tenant, entry in self._entries.items():
            try:
                if tenant not in self._known:
                    self._check_new_name(tenant, with_hint=len(problems) < MAX_HINTS)
                planned.append(self._plan(view, tenant))
            except AdminError as error:
                problems.setdefault(entry.first_row, str(error))
        if problems:
            raise BadRows(problems.items())
        _changes.review(view, planned)

        entries = self._entries.values()
        new_names = tuple(tenant for tenant in self._entries if tenant not in self._known)
        self.summary = ImportSummary(
            tenants=len(entries),
            new_tenants=len(new_names),
            limits=sum(name in _sheet.LIMITS for entry in entries for name in entry.edits),
            keys=sum(len(entry.keys) for entry in entries),
            existing_keys=sum(key in stored_keys for entry in entries for key in entry.keys),
            new_names=new_names,
            plans=sum("plan" in entry.edits for entry in entries),
            lists=sum("providers" in entry.edits for entry in entries),
            unused_keys=tuple(self._unused_keys(view)),
        )

    def write(self, progress: OnProgress | None) -> None:
        """Write every tenant. A failure or Ctrl-C stops it, and says how far it got."""
        self._stack.require_records()
        if self.summary.existing_keys:
            self._stack.before_replacing(self.summary.existing_keys)
        waiting, stop = deque(self._entries), Event()
        begun, written = set[str](), set[str]()
        outcomes = SimpleQueue[tuple[str, Exception | None]]()

        def work() -> None:
            with until(stop), suppress(IndexError):  # `popleft` raises that when none is left.
                while not stop.is_set():
                    tenant = waiting.popleft()
                    begun.add(tenant)
                    try:
                        is_finished = self._write_tenant(tenant)
                    except Exception as error:  # noqa: BLE001 - the caller's thread raises it
                        outcomes.put((tenant, error))
                        return
                    if is_finished:
                        written.add(tenant)
                        outcomes.put((tenant, None))
                    else:  # It goes to the back, so that all wait out the same minute.
                        waiting.append(tenant)

        def stop_and_report() -> str:
            stop.set()
            wait(workers, SETTLE_SECONDS)
            return self._how_far(set(written), set(begun))

        workers = []
        try:
            workers += [in_background(work) for _ in range(THREADS)]
            for done in range(1, len(self._entries) + 1):
                tenant, error = outcomes.get()
                if error:
                    raise AdminError(
                        f"The import stopped at row {self._entries[tenant].first_row}. "
                        f"{stop_and_report()} The cause: {plain(str(error))}"
                    ) from error
                if progress:
                    progress(done, len(self._entries))
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"The import was interrupted. {stop_and_report()}")
            raise
        finally:
            stop.set()

    def _write_tenant(self, tenant: str) -> bool:
        """Write a tenant, and return whether it is finished or has yet to lose its own budget.

        Limits come before keys, so that an interruption never leaves a key with no budget.
        """
        entry, is_last_step = self._entries[tenant], tenant not in self._clearing
        edits = {k: v for k, v in entry.edits.items() if is_last_step or k != BUDGET}
        subject, edit = Subject("tenant", tenant), _tenants.admitting(edits)
        _changes.make(self._stack, subject, edit, is_reviewed=True, is_known=tenant in self._known)
        self._clearing.discard(tenant)
        if is_last_step:
            for where, key in entry.keys.items():
                _keys.store(self._stack, where, key)
        return is_last_step

    def _how_far(self, written: set[str], begun: set[str]) -> str:
        """Tenants are begun in the file's order, so a few rows' numbers tell the state of all."""
        rows = {tenant: entry.first_row for tenant, entry in self._entries.items()}
        sentences = [f"Tenants written: {len(written)} of {len(rows)}."]
        if partial := sorted(rows[tenant] for tenant in begun - written):
            numbers = first_few(list(map(str, partial)), MAX_ROWS_NAMED)
            sentences.append(f"Rows that may be partly written: {numbers}.")
        if untouched := [rows[tenant] for tenant in rows.keys() - begun]:
            sentences.append(f"No tenant was begun from row {min(untouched)} on.")
        return " ".join([*sentences, "It is safe to run it again."])

    def _add(self, row: _sheet.Row) -> None:
        if row.has_stray_cell:
            raise AdminError(
                "A cell is under no heading. Is there a separator inside a value, as in 2,500?"
            )
        cells, stack = row.cells, self._stack
        tenant = _inputs.name("tenant", cells.get("tenant"))
        key_stack = _inputs.name("stack", cells["stack"]) if "stack" in cells else None
        if key_stack:
            _key_shapes.check_new_name("stack", key_stack)
        entry = self._entries.setdefault(tenant, _Listed(row.number))

        for name in filter(cells.__contains__, _sheet.SETTINGS):
            if not stack.uses_table:
                raise AdminError(f"{name} would do nothing: the stack has TenantLimits=false.")
            value = _inputs.setting(stack, name, _as_typed(name, cells[name]))
            if entry.edits.setdefault(name, value) != value:
                what = "list" if name == "providers" else name
                raise AdminError(f"An earlier row gives this tenant another {what}.")
        if "key" in cells:
            provider = cells.get("provider")
            where = _keys.locate(stack, tenant, key_stack, provider, self._key_name)
            if _NOT_A_KEY.fullmatch(cells["key"]):
                raise AdminError("key is a number, a formula or an error, and not a key.")
            key = _keys.checked(
                stack, where, cells["key"], is_named=bool(provider or self._key_name)
            )
            if entry.keys.setdefault(where, key) != key:
                raise AdminError("An earlier row gives this tenant and stack another key.")
        elif "provider" in cells:
            raise AdminError(
                "provider names the provider of the row's key, and the row has no key. "
                "A tenant's list goes in the column providers."
            )

    def _plan(self, view: View, tenant: str) -> Change:
        """A tenant's change, unless a command would be refused it too."""
        if view.tenant(tenant).state == "removed":
            raise AdminError(
                f"{tenant} was removed. Delete the row, or bring it back first with enable."
            )
        edit = _tenants.admitting(self._entries[tenant].edits)
        change = _changes.plan(view, Subject("tenant", tenant), edit)
        if _handover.first_step(view, change):
            self._clearing.add(tenant)
        return change

    def _unused_keys(self, view: View) -> Iterator[KeyLocation]:
        for tenant, entry in self._entries.items():
            with suppress(AdminError):  # A damaged profile is no reason to refuse a key.
                profile = view.in_force(view.tenant(tenant).edited(entry.edits))
                yield from (
                    k for k in entry.keys if _serving.is_unused(view.stack, profile, k.name)
                )

    def _check_new_name(self, tenant: str, *, with_hint: bool) -> None:
        """Refuse a name that seems to be a slip. It is not repeated, since it may be a key."""
        known, keys = self._known, self._entries[tenant].keys.values()
        if twin := min(self._twins[_as_a_spreadsheet_sees(tenant)] - {tenant}, default=None):
            whom = twin if twin in known else f"that of row {self._entries[twin].first_row}"
            raise AdminError(
                f"tenant differs from {whom} only in letter case or zeros. "
                "If it is really another tenant, create it first."
            )
        if _key_shapes.looks_like_a_key(tenant) or any(
            key.get_secret_value() in known or _key_shapes.seem_swapped(tenant, key) for key in keys
        ):
            raise AdminError(
                "tenant looks like a key, or key like a name. Are the two columns swapped?"
            )
        if tenant.lower() in _TOTALS and not keys:
            raise AdminError(
                "It looks like a row of totals. Delete it, or create that tenant first."
            )
        is_converted = _CONVERTED.fullmatch(tenant)
        if self._new or (keys and not is_converted):
            return
        if is_converted:
            hint = " A spreadsheet may have made a number or a date of it."
        else:
            hint = f" {_tenants.did_you_mean(tenant, known)}" if with_hint else ""
        raise AdminError(f"No tenant has this name.{hint}{_inputs.NEW_ADVICE}")


def _as_typed(column: str, cell: str) -> str | int:
    """A setting as it was typed, before a spreadsheet saved it."""
    if column in _sheet.LIMITS:
        number = _WHOLE_NUMBER.fullmatch(cell)
        return int(number[1]) if number else cell.lower()
    if column != "customer_id":
        return cell
    if _CONVERTED.fullmatch(cell.replace("E+", "E").replace(",", ".")) or "\ufffd" in cell:
        raise AdminError(
            "A spreadsheet seems to have changed customer_id. Save the file in UTF-8, and put "
            "an apostrophe before an id that looks like a number or a date."
        )
    return cell.removeprefix("'")  # as the bill marks text


def _as_a_spreadsheet_sees(tenant: str) -> str:
    """Spreadsheets capitalize words as they are typed, and turn 007 into 7 or 7.0."""
    number = re.fullmatch(r"0*([0-9]+)(?:\.0+)?", tenant)
    return number[1] if number else tenant.lower()
