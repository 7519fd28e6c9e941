"""Imports many tenants from a CSV file. Every row is checked before any is written."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field

from pydantic import SecretStr

from websearch._contract.text import plain
from websearch._settings import Limits
from websearch._tenants import counters, table
from websearch.admin import _inputs, _sheet
from websearch.admin._deployment import Deployment
from websearch.admin._records import Table
from websearch.admin._secrets import Keys
from websearch.admin._types import AdminError, BadRows, ImportSummary, KeyLocation, State

THREADS = 8  # enough to reach the pace of `Keys`, and within botocore's pool of 10 connections

OnProgress = Callable[[int, int], object]

# A spreadsheet may show 2000 as 2000.00. With three zeros it could be a thousands separator.
_WHOLE_NUMBER = re.compile(r"([0-9]{1,12})(?:[.,]00?)?")
# What a spreadsheet or its user leaves where a key is missing: an error, a number or a dash.
_NOT_A_KEY = re.compile(r"#.*|=.*|[-0-9.,]+(?:e[-+][0-9]+)?|n/?a|nan|tbd|\?+|\*+", re.IGNORECASE)
_TOTALS = ("total", "totals", "sum")


@dataclass
class _Entry:
    """All that the file says about one tenant, which may have a row for each of its stacks."""

    first_row: int
    limits: dict[str, int | None] = field(default_factory=dict)
    keys: dict[KeyLocation, SecretStr] = field(default_factory=dict)


class Import:
    """A file that has been checked. Making one raises `BadRows`, and writes nothing."""

    def __init__(
        self, data: bytes, key_name: str | None, deployment: Deployment, keys: Keys, store: Table
    ) -> None:
        self._key_name = key_name
        self._deployment = deployment
        self._keys = keys
        self._table = store
        self._entries: dict[str, _Entry] = {}

        problems = []
        for row in _sheet.rows(data):
            try:
                self._add(row)
            except AdminError as error:
                problems.append((row.number, str(error)))

        stored_keys = set(keys.listed())
        known: dict[str, State] = {key.tenant: "enabled" for key in stored_keys}
        for item in store.scan(*counters.STATE_ATTRIBUTES):
            if tenant := counters.owner(item):
                known[tenant] = counters.state(item)
        problems += self._conflicts(known)
        if problems:
            raise BadRows(problems)

        entries = self._entries.values()
        self.summary = ImportSummary(
            tenants=len(entries),
            new_tenants=len(self._entries.keys() - known),
            limits=sum(len(entry.limits) for entry in entries),
            keys=sum(len(entry.keys) for entry in entries),
            existing_keys=sum(key in stored_keys for entry in entries for key in entry.keys),
        )

    def write(self, progress: OnProgress | None) -> None:
        """Write every tenant, and stop at the first that fails."""
        pool = ThreadPoolExecutor(THREADS)
        try:
            tasks = {pool.submit(self._write_tenant, name): name for name in self._entries}
            for done, task in enumerate(as_completed(tasks), 1):
                if error := task.exception():
                    raise AdminError(
                        f"The import stopped at row {self._entries[tasks[task]].first_row}. "
                        f"It is safe to run it again. The cause: {plain(str(error))}"
                    ) from error
                if progress:
                    progress(done, len(tasks))
        finally:
            pool.shutdown(cancel_futures=True)

    def _write_tenant(self, tenant: str) -> None:
        """The limits go first, so that an interruption never leaves a key without its budget."""
        entry = self._entries[tenant]
        changes = counters.limit_changes(entry.limits)
        if not self._table.update_if(counters.IS_NOT_REMOVED, table.item_key(tenant), changes):
            raise AdminError(f"{tenant} was just removed, or is stored in a later format.")
        for where, key in entry.keys.items():
            self._keys.put(where, key)

    def _add(self, row: _sheet.Row) -> None:
        if row.has_stray_cell:
            raise AdminError("A cell is under no heading. Is there a separator inside a value?")
        cells = row.cells
        tenant = _inputs.name("tenant", cells.get("tenant"))
        stack = _inputs.name("stack", cells["stack"]) if "stack" in cells else None
        entry = self._entries.setdefault(tenant, _Entry(row.number))

        for name in Limits._fields:
            if name in cells:
                if not self._deployment.uses_table:
                    raise AdminError(f"{name} would do nothing: the stack has TenantLimits=false.")
                limit = _limit(name, cells[name])
                if entry.limits.setdefault(name, limit) != limit:
                    raise AdminError(f"An earlier row gives this tenant another {name}.")
        if "key" in cells:
            where = KeyLocation(tenant, stack, self._key_name or self._deployment.key_name())
            if _NOT_A_KEY.fullmatch(cells["key"]):
                raise AdminError("key is a number, a formula or a placeholder, and not a key.")
            key = _inputs.key(cells["key"], where.name)
            if entry.keys.setdefault(where, key) != key:
                raise AdminError("An earlier row gives this tenant and stack another key.")

    def _conflicts(self, known: Mapping[str, State]) -> list[tuple[int, str]]:
        """The rows that would bring a removed tenant back, or create one by accident."""
        twins = defaultdict(set)
        for tenant in {*known, *self._entries}:
            twins[_as_a_spreadsheet_sees(tenant)].add(tenant)
        problems = []
        for tenant, entry in self._entries.items():
            others = twins[_as_a_spreadsheet_sees(tenant)] - {tenant}
            if known.get(tenant) == "removed":
                cause = (
                    f"{tenant} was removed. Delete the row, or bring the tenant back first "
                    "with set-key or enable."
                )
                problems.append((entry.first_row, cause))
            elif others and tenant not in known:
                problems.append((entry.first_row, self._twin_of(others, known)))
            elif tenant.lower() in _TOTALS and tenant not in known and not entry.keys:
                cause = "It looks like a row of totals. Delete it, or create that tenant first."
                problems.append((entry.first_row, cause))
        return problems

    def _twin_of(self, others: set[str], known: Collection[str]) -> str:
        other = min(others)
        # Only a stored name is repeated. A cell of the file could be a key in the wrong column.
        whom = other if other in known else f"that of row {self._entries[other].first_row}"
        return (
            f"tenant differs from {whom} only in letter case or leading zeros. "
            "If it is really another tenant, create it first with set-key or enable --new."
        )


def _limit(name: str, cell: str) -> int | None:
    number = _WHOLE_NUMBER.fullmatch(cell)
    return _inputs.limit(name, int(number[1]) if number else cell.lower())


def _as_a_spreadsheet_sees(tenant: str) -> str:
    """Spreadsheets capitalize words as they are typed, and turn 007 into 7."""
    return tenant.lstrip("0") if tenant.isdigit() else tenant.lower()
