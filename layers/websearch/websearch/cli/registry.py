"""How a tenant command is registered, and the arguments that several of them take."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable

from websearch._contract.names import NAME, NAME_RULE
from websearch.admin import Admin
from websearch.cli import common


class Commands:
    """The commands under one word, such as `tenant`."""

    def __init__(self, parser: ArgumentParser) -> None:
        common.add_deployment_options(parser)  # They may come before the command, too.
        self._parsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def parser(self, word: str, summary: str) -> ArgumentParser:
        """Add a word, and leave its arguments to the caller."""
        return self._parsers.add_parser(word, help=summary)

    def add(
        self, word: str, run: Callable[[Admin, Namespace], None], *, takes_tenant: bool = True
    ) -> ArgumentParser:
        """Add a command. The docstring of `run` is its help."""
        parser = self._parsers.add_parser(word, help=run.__doc__, description=run.__doc__)
        parser.set_defaults(run=lambda arguments: run(common.open_admin(arguments), arguments))
        common.add_deployment_options(parser)
        if takes_tenant:
            parser.add_argument("tenant", type=name)
        return parser

    def group(self, word: str, summary: str) -> "Commands":
        """Add a word that has commands of its own."""
        return Commands(self._parsers.add_parser(word, help=summary, description=summary))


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
