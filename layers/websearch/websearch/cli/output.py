"""Prints rows as a table, CSV or JSON. Notes and questions go to standard error."""

import csv
import json
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from getpass import getpass
from itertools import islice
from typing import Any

from websearch.cli.common import CommandError

Cell = str | int | Decimal | bool | datetime | Sequence[str] | dict[str, Any] | None
Rows = Iterable[Sequence[Cell]]

_MAX_SECRET_BYTES = 65536
_TABLE_PLACES = 4  # One search can cost less than a tenth of a cent.
_TABLE_BATCH = 2000  # the rows of a table that are in memory, and are lined up, at one time

# In much of Europe, a semicolon starts a cell.
_BEFORE_A_FORMULA = re.compile(r"(^|; *)(?=[=+@-])")
_OTHER_SYSTEMS_IDS = ("customer_id", "user")
# A spreadsheet saves a short whole number as it was. It rewrites any other number, a date, a time
# and a truth value, and it takes an apostrophe at the start for its own mark.
_SHORT_NUMBER = re.compile(r"0|[1-9][0-9]{0,10}")
_REWRITTEN = re.compile(
    r"""
      '.* | true | false
    | (?=.*[0-9]) (
          [\W0-9] | (?<=[0-9.])[et](?=[-+0-9]) | [ap]m
        | (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}+
      )++
    """,
    re.IGNORECASE | re.VERBOSE,
)


def print_rows(format_name: str, columns: Sequence[str], rows: Rows) -> None:
    """Print the rows as they come, so that any number fits in memory."""
    printers = {"table": _print_table, "csv": _print_csv, "json": _print_json_rows}
    printers[format_name](columns, rows)


def print_fields(
    format_name: str, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]
) -> None:
    """Print rows whose cells go by their columns' names. Any other field is left out."""
    print_rows(format_name, columns, ([row[column] for column in columns] for row in rows))


def print_json(value: object) -> None:
    """Print one JSON document."""
    print(json.dumps(value, indent=2, ensure_ascii=False, default=_text))


def note(*lines: str) -> None:
    """Tell the user something that is no part of the command's output."""
    for line in lines:
        print(line, file=sys.stderr)


def may_ask(arguments: Namespace) -> bool:
    """Whether someone is at a terminal, and has given neither `--yes` nor `--dry-run`."""
    return sys.stdin.isatty() and not _needs_no_answer(arguments)


def require_yes(arguments: Namespace, question: str) -> None:
    """Go on with a deletion only after `--yes`, or a yes at the terminal."""
    if may_ask(arguments):
        confirm(question)
    elif not _needs_no_answer(arguments):
        raise CommandError("Nothing was removed. Without a terminal, give --yes.")


def confirm(question: str) -> None:
    """Ask at the terminal, and stop the command unless the answer is yes."""
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise CommandError("Nothing was changed.")


def read_secret(prompt: str) -> str:
    """Ask at the terminal without showing what is typed, or else read standard input."""
    if sys.stdin.isatty():
        return getpass(prompt)
    return sys.stdin.buffer.read(_MAX_SECRET_BYTES).decode(errors="replace")


def _needs_no_answer(arguments: Namespace) -> bool:
    return bool(arguments.yes or getattr(arguments, "dry_run", False))


def _print_table(columns: Sequence[str], rows: Rows) -> None:
    lines = [[column.upper() for column in columns]]
    waiting = ([_text(_rounded(cell)) or "-" for cell in row] for row in rows)
    widths = [0] * len(columns)
    while lines := [*lines, *islice(waiting, _TABLE_BATCH)]:
        widths = [
            max(width, *map(len, cells)) for width, *cells in zip(widths, *lines, strict=True)
        ]
        for line in lines:
            print("  ".join(map(str.ljust, line, widths)).rstrip())
        lines = []


def _print_csv(columns: Sequence[str], rows: Rows) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    for row in rows:
        writer.writerow(map(_kept_as_text, columns, map(_text, row)))


def _print_json_rows(columns: Sequence[str], rows: Rows) -> None:
    print("[", end="")
    for index, row in enumerate(rows):
        line = json.dumps(dict(zip(columns, row, strict=True)), ensure_ascii=False, default=_text)
        print("," if index else "", line, sep="\n  ", end="")
    print("\n]")


def _rounded(cell: Cell) -> Cell:
    return f"{cell:.{_TABLE_PLACES}f}" if isinstance(cell, Decimal) else cell


def _text(cell: Cell) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, Decimal):  # It is text in JSON too, where a number would be a float.
        return f"{cell:f}"
    if isinstance(cell, datetime):
        return cell.strftime("%Y-%m-%dT%H:%M:%SZ")
    if isinstance(cell, list | tuple):
        return " ".join(cell)
    if isinstance(cell, dict):
        return json.dumps(cell, ensure_ascii=False)
    return "" if cell is None else str(cell)


def _kept_as_text(column: str, text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run, and before an id it would change."""
    is_an_id = column in _OTHER_SYSTEMS_IDS and not _SHORT_NUMBER.fullmatch(text)
    mark = "'" if is_an_id and _REWRITTEN.fullmatch(text) else ""
    return _BEFORE_A_FORMULA.sub(r"\1'", mark + text)
