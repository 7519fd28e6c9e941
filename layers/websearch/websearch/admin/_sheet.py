"""Finds the header and the rows in a CSV file, as spreadsheets really save one."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from websearch._contract.hints import printable
from websearch._contract.names import NAME
from websearch._contract.text import plain
from websearch._settings import Limits
from websearch.admin._types import AdminError, BadRows

LIMITS = (*Limits._fields, "user_budget")
SETTINGS = ("plan", "providers", *LIMITS, "customer_id")
COLUMNS = ("tenant", "key", "provider", "stack", *SETTINGS)

_SEPARATORS = ",;\t|"


class Row(NamedTuple):
    """One row that is not blank.

    Attributes:
        number: The row's number, as a spreadsheet shows it.
        cells: The text of each cell that is not empty, by its column's name.
        has_stray_cell: Whether a value lies under no name, or the row is longer than the header.
    """

    number: int
    cells: dict[str, str]
    has_stray_cell: bool


def rows(data: bytes) -> list[Row]:
    """The rows under the header, which is the first row that has a cell named `tenant`."""
    # A byte that is not UTF-8 only makes its own row be refused.
    text = data.decode("utf-8-sig", errors="replace")
    separator, header_number, header = _find_header(text)
    _check_header(header_number, header)

    found = []
    for number, cells in _records(text, separator):
        filled = {name: cell for name, cell in zip(header, cells, strict=False) if name and cell}
        if number < header_number:
            _check_title(number, filled, header)
        elif any(cells) and list(map(_column, cells)) != header:
            # Even an empty cell too many shows a split: 2,500 has pushed the rest along.
            is_stray = len(cells) > len(header) or len(filled) < sum(map(bool, cells))
            found.append(Row(number, filled, is_stray))
    return found


def _find_header(text: str) -> tuple[str, int, list[str]]:
    """The separator, and the header's number and names. The separator is the one that fits it."""
    candidates = []
    for separator in _SEPARATORS:
        with suppress(BadRows):  # Under the wrong separator, quotes seem to be out of place.
            for number, cells in _records(text, separator):
                if "tenant" in (names := list(map(_column, cells))):
                    candidates.append((separator, number, names))
                    break
    if not candidates:
        raise AdminError(
            "Nothing was imported: the file has no header with a column named tenant. "
            f"Save it as CSV in UTF-8, with any of these columns: {', '.join(COLUMNS)}."
        )
    return min(candidates, key=lambda candidate: candidate[1])


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, [plain(cell) for cell in cells]
    except csv.Error:
        raise BadRows([(number + 1, "A quotation mark is unclosed or out of place.")]) from None


def _column(heading: str) -> str:
    """One spelling for `Monthly Budget`, `monthly-budget` and `MonthlyBudget`."""
    letters = re.sub(r"[ _-]", "", heading.lower())
    return next((name for name in COLUMNS if name.replace("_", "") == letters), heading)


def _check_header(number: int, header: list[str]) -> None:
    """Refuse an unknown column. Ignoring a misspelt limit would leave tenants uncapped."""
    problems = []
    for position, name in enumerate(header, 1):
        if name and name not in COLUMNS:
            # A long heading is not repeated, in case the row is really data and this is a key.
            shown = f" ({printable(name)})" if len(name) <= 20 else ""
            problems.append(
                f"Column {position}{shown} is none of {', '.join(COLUMNS)}. Rename or delete it."
            )
        elif name and name in header[: position - 1]:
            problems.append(f"There is a second column named {name}.")
    if problems:
        raise BadRows((number, problem) for problem in problems)


def _check_title(number: int, cells: dict[str, str], header: list[str]) -> None:
    """Refuse a tenant's row that was sorted above the header, and ignore a title."""
    is_alone = len(cells) == 1 and sum(map(bool, header)) > 1
    if NAME.fullmatch(cells.get("tenant", "")) and not is_alone:
        raise BadRows([(number, "It looks like a tenant's row, but is above the header.")])
