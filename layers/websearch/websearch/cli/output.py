"""Prints rows as a table, CSV or JSON. Notes and questions go to standard error."""

import csv
import json
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from decimal import Decimal
from getpass import getpass
from typing import Any

from websearch.cli.common import CommandError

Cell = str | int | Decimal | bool | list[str] | dict[str, Any] | None
Rows = Iterable[Sequence[Cell]]

_MAX_SECRET_BYTES = 65536
_BEFORE_A_FORMULA = re.compile(
    r"(^|; *)(?=[=+@-])"
)  # In much of Europe, a semicolon starts a cell.
_TABLE_PLACES = 4  # One search can cost less than a tenth of a cent.


def add_format(parser: ArgumentParser, others: Sequence[str] = ("csv", "json")) -> None:
    """Add `--format`, and `--json` for short."""
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--format",
        type=str.lower,
        choices=("table", *others),
        default="table",
        help="default: table",
    )
    group.add_argument(
        "--json", dest="format", action="store_const", const="json", help="short for --format json"
    )


def print_rows(format_name: str, columns: Sequence[str], rows: Rows) -> None:
    """Print the rows. CSV and JSON are written as the rows come, and a table once all have."""
    printers = {"table": _print_table, "csv": _print_csv, "json": _print_json}
    printers[format_name](columns, rows)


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
    lines += ([_text(_rounded(cell)) or "-" for cell in row] for row in rows)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def _print_csv(columns: Sequence[str], rows: Rows) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_not_a_formula(_text(cell)) for cell in row] for row in rows)


def _print_json(columns: Sequence[str], rows: Rows) -> None:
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
    if isinstance(cell, list):
        return " ".join(cell)
    if isinstance(cell, dict):
        return json.dumps(cell, ensure_ascii=False)
    return "" if cell is None else str(cell)


def _not_a_formula(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula. An apostrophe makes it text."""
    return _BEFORE_A_FORMULA.sub(r"\1'", text)
