"""How a tenant command is registered, and the arguments that several of them take."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING

from websearch._contract.names import NAME, NAME_RULE
from websearch.cli import common

if TYPE_CHECKING:
    from websearch.admin import Admin

AdminCommand = Callable[["Admin", Namespace], None]


class Commands:
    """The commands under one word, such as `tenant`."""

    def __init__(self, parser: ArgumentParser) -> None:
        common.add_deployment_options(parser)  # They may come before the command, too.
        self._parsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def parser(self, word: str, summary: str) -> ArgumentParser:
        """Add a word, and leave its arguments to the caller."""
        return self._parsers.add_parser(word, help=summary, description=summary)

    def add(self, word: str, run: AdminCommand, *, takes_tenant: bool = True) -> ArgumentParser:
        """Add a command. The docstring of `run` is its help."""
        parser = self._parsers.add_parser(word, help=run.__doc__, description=run.__doc__)
        run_with_admin(parser, run)
        if takes_tenant:
            parser.add_argument("tenant", type=name)
        return parser

    def group(self, word: str, summary: str) -> "Commands":
        """Add a word that has commands of its own."""
        return Commands(self.parser(word, summary))


def run_with_admin(parser: ArgumentParser, run: AdminCommand) -> None:
    """Make a command call `run` with the `Admin` of the stack that its options name."""
    parser.set_defaults(run=lambda arguments: run(common.open_admin(arguments), arguments))
    common.add_deployment_options(parser)


def name(text: str) -> str:
    """An argument that names a tenant, a stack or a key."""
    if not NAME.fullmatch(text):
        raise ArgumentTypeError(f"must be {NAME_RULE}")
    return text


def add_new(parser: ArgumentParser) -> None:
    """Add `--new`."""
    parser.add_argument("--new", action="store_true", help="the tenant may be a new one")


def add_providers(parser: ArgumentParser, spelling: str) -> None:
    """Add an argument or an option that takes a list of providers."""
    text = "the providers to try, in order, such as tavily,brave:shared; or default"
    parser.add_argument(spelling, metavar="LIST", help=text)


def add_key_name(parser: ArgumentParser) -> None:
    """Add `--name`."""
    parser.add_argument("--name", type=name, help="the key's name (default: the provider's)")
