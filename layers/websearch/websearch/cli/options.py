"""How a command declares its arguments, and the arguments that several commands take."""

import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from websearch._contract.names import NAME, NAME_RULE
from websearch._contract.restrictions import KINDS, LEVELS
from websearch._contract.text import plain
from websearch._settings import Limits
from websearch.cli import common, output, review
from websearch.cli.common import CommandError, option_for

if TYPE_CHECKING:
    from websearch.admin import Admin

Command = Callable[["Admin", Namespace], int | None]  # It may return an exit status.
Argument = Callable[[ArgumentParser], object]  # It adds itself to a command's parser.

_WAITING = "Waiting for up to a minute, until every instance knows of a recent change."
_LIMIT_RULE = "a whole number, or off for no limit"


class Commands:
    """The commands under one word, such as `tenant`, in the order in which help lists them."""

    def __init__(self) -> None:
        self._words: list[tuple[str, str | None, Argument]] = []

    def add(self, word: str, *arguments: Argument) -> Callable[[Command], Command]:
        """Make a function a command. Its docstring is the command's help."""

        def register(run: Command) -> Command:
            self._words.append((word, run.__doc__, command(*arguments)(run)))
            return run

        return register

    def group(self, word: str, summary: str) -> "Commands":
        """Add a word that has commands of its own."""
        self._words.append((word, summary, commands := Commands()))
        return commands

    def __call__(self, parser: ArgumentParser) -> None:
        common.add_deployment_options(parser)  # They may come before the command, too.
        words = parser.add_subparsers(required=True, metavar="COMMAND")
        for word, summary, add_arguments in self._words:
            add_arguments(words.add_parser(word, help=summary, description=summary))


def command(*arguments: Argument) -> Callable[[Command], Argument]:
    """Turn a function into what sets a parser up to call it, with the `Admin` of its stack."""

    def set_up(run: Command, parser: ArgumentParser) -> None:
        parser.set_defaults(run=partial(_run, run), review=None)
        common.add_deployment_options(parser)
        for add in arguments:
            add(parser)
        parser.add_argument("--actor", help="the person that the record of a change names")

    return lambda run: partial(set_up, run)


def _run(run: Command, arguments: Namespace) -> int | None:
    admin = common.open_admin(arguments)
    admin.stack.review = arguments.review and partial(arguments.review, arguments)
    admin.stack.before_waiting = cache(partial(output.note, _WAITING))  # It is said only once.
    try:
        return run(admin, arguments)
    except review.DryRun:
        return 0


def change(*, has_own_dry_run: bool = False) -> Argument:
    """The options of a command that changes settings. They also have each change shown first."""

    def add(parser: ArgumentParser) -> None:
        parser.set_defaults(review=partial(review.review, stops=not has_own_dry_run))
        flag("--dry-run", "show what would change, and write nothing")(parser)
        YES(parser)

    return add


def opened(path: str) -> AbstractContextManager[BinaryIO]:
    """The file that an argument names, where `-` is standard input."""
    try:
        return nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb")
    except OSError as error:
        raise CommandError(f"Cannot read {plain(path)}: {error.strerror}.") from None


def argument(spelling: str, **details: Any) -> Argument:
    """An argument or an option, as `argparse` takes it."""
    return lambda parser: parser.add_argument(spelling, **details)


def flag(spelling: str, text: str) -> Argument:
    """An option that takes no value."""
    return argument(spelling, action="store_true", help=text)


def name(text: str) -> str:
    """The type of an argument that names a tenant, a plan, a stack or a key."""
    if not NAME.fullmatch(text):
        raise ArgumentTypeError(f"must be {NAME_RULE}")
    return text


def formats(*names: str) -> Argument:
    """`--format` with these choices beside `table`, and `--json` for short."""

    def add(parser: ArgumentParser) -> None:
        group, choices = parser.add_mutually_exclusive_group(), ("table", *names)
        group.add_argument(
            "--format", type=str.lower, choices=choices, default="table", help="default: table"
        )
        short = "short for --format json"
        group.add_argument("--json", dest="format", action="store_const", const="json", help=short)

    return add


FORMAT = formats("csv", "json")
YES = flag("--yes", "do not ask")
CHANGE = change()
FORCE = flag("--force", "go ahead even if tenants are left with no usable key")
KEY_NAME = argument("--name", type=name, help="the key's name (default: the provider's)")


def since(default: str) -> Argument:
    """How far back to look."""
    return argument("--since", default=default, help=f"such as 30m, 12h or 2w (default: {default})")


def provider_list(spelling: str) -> Argument:
    """A list of providers."""
    text = "the providers to try, in order, such as tavily,brave:shared; or default"
    return argument(spelling, metavar="LIST", help=text)


def reading(spelling: str) -> Argument:
    """Whether pages may be read."""
    choices, text = ("on", "off", "default"), "whether pages may be read"
    return argument(spelling, type=str.lower, choices=choices, help=text)


def limits(names: Iterable[str], text: str = _LIMIT_RULE) -> list[Argument]:
    """An option for each of these limits, which `limits_in` reads."""
    return [argument(option_for(each), type=_limit, metavar="N", help=text) for each in names]


def limits_in(arguments: Namespace) -> dict[str, Any]:
    """The options for limits, as `Admin` takes them."""
    names = (*Limits._fields, "user_budget")
    return {each: value for each, value in vars(arguments).items() if each in names}


def _limit(text: str) -> int | str:
    text = text.strip().lower()
    if text in ("off", "default"):
        return text
    if not re.fullmatch(r"[0-9]{1,12}", text):
        raise ArgumentTypeError(f"must be {_LIMIT_RULE}")
    return int(text)


LIMITS = (
    *limits(Limits._fields, f"{_LIMIT_RULE}, or default"),
    *limits(["user_budget"], "each user's monthly budget, off or default"),
)


def _repeatable(spelling: str, metavar: str, text: str) -> Argument:
    return argument(spelling, action="append", metavar=metavar, help=text)


RESTRICTIONS = (
    argument("--safesearch", metavar="LEVEL", help=f"the floor: {', '.join(LEVELS)}"),
    _repeatable(
        "--include-domains", "HOSTS", "the only sites allowed, in place of the stored list"
    ),
    _repeatable("--exclude-domains", "HOSTS", "the sites denied, in place of the stored list"),
    _repeatable("--kinds", "KINDS", f"the kinds allowed, of {', '.join(KINDS)}"),
    _repeatable("--lift", "NAMES", "the restrictions to do away with, such as include-domains"),
    flag("--clear", "lift every restriction that is not given here"),
)


def restrictions_in(arguments: Namespace) -> dict[str, Any]:
    """The options for restrictions, as `Admin` takes them."""
    lift = _joined(arguments.lift)
    return {
        "safesearch": arguments.safesearch,
        "include_domains": _joined(arguments.include_domains),
        "exclude_domains": _joined(arguments.exclude_domains),
        "kinds": _joined(arguments.kinds),
        "lift": () if lift is None else list(map(str.strip, lift.replace("-", "_").split(","))),
        "clear": arguments.clear,
    }


def _joined(repeats: list[str] | None) -> str | None:
    """An option that is given twice counts both times."""
    return None if repeats is None else ",".join(repeats)
