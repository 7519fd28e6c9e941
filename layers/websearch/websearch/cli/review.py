"""Shows changes before they are made, stops a dry run, and asks where the operator should look."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from websearch._contract.hints import counted, first_few
from websearch._contract.text import plain
from websearch.cli import output

if TYPE_CHECKING:
    from websearch.admin import Preview

MOST_SHOWN = 20  # changes, beside those that loosen something. A dry run shows all.
_MOST_IN_A_LIST = 5
_UNSET = {"include_domains": "(any)", "kinds": "(any)"}


class DryRun(Exception):
    """The changes have been shown, and the command is to go no further."""


def review(arguments: Namespace, previews: Sequence["Preview"], *, stops: bool) -> None:
    """Print the changes, and return if they may be made. `stops` ends a dry run here."""
    output.note(*(preview.note for preview in previews if preview.note))
    previews = [preview for preview in previews if not preview.note]
    is_the_output = arguments.dry_run and stops
    stream = sys.stdout if is_the_output else sys.stderr
    most = len(previews) if arguments.dry_run else MOST_SHOWN
    shown = [each for index, each in enumerate(previews) if index < most or each.loosened]
    for preview in shown:
        print(*_lines(preview), sep="\n", file=stream)
    if len(shown) < len(previews):
        output.note(f"There are {len(previews) - len(shown)} more changes, which --dry-run shows.")
    if is_the_output:
        print("Nothing was written." if previews else "No setting would change.")
        raise DryRun

    if output.may_ask(arguments):
        if any(preview.loosened for preview in previews):
            output.confirm("That loosens a restriction. Go ahead?")
        elif sum(preview.tenants for preview in previews) > 1:
            output.confirm("That touches several tenants. Go ahead?")


def _difference(name: str, before: Any, after: Any) -> str:
    """One field's two values. Of a long list, it gives what is added and what is taken out."""
    are_lists = isinstance(before, list) and isinstance(after, list)
    if are_lists and max(len(before), len(after)) > _MOST_IN_A_LIST:
        old, new = set(map(str, before)), set(map(str, after))
        parts = {"adds": sorted(new - old), "drops": sorted(old - new)}
        if words := [f"{verb} {as_text(name, each)}" for verb, each in parts.items() if each]:
            return "; ".join(words)
    if before == after:
        return f"{as_text(name, after)}, as before"
    return f"{as_text(name, before)} -> {as_text(name, after)}"


def as_text(name: str, value: Any) -> str:
    """A field's value, short enough for one line."""
    if isinstance(value, Mapping):
        value = [f"{key}={each}" for key, each in value.items()]
    if isinstance(value, list):
        return first_few(list(map(str, value)), _MOST_IN_A_LIST)
    if isinstance(value, bool):
        return "on" if value else "off"
    return _UNSET.get(name, "(none)") if value is None else str(value)


def _lines(preview: "Preview") -> Iterator[str]:
    tenants = counted(preview.tenants, "tenant", "tenants")
    yield f"Change to {plain(preview.subject)}, which touches {tenants}:"
    for name, after in preview.after.items():
        mark = " (loosens)" if name in preview.loosened else ""
        yield _line(name, _difference(name, preview.before[name], after) + mark)
    for name, value in preview.kept.items():
        yield _line(name, f"{as_text(name, value)} (its own, which it keeps on any plan)")


def _line(name: str, text: str) -> str:
    return f"  {plain(name):16} {plain(text)}"
