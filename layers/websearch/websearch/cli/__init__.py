"""The `websearch` command. It reads arguments and prints, and leaves the work to the package.

Any failure is a message on standard error, and an exit status other than 0.
"""

import io
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Sequence
from pkgutil import resolve_name
from typing import Any

import websearch
from websearch._aws.calls import UNTRUSTED, error_code, is_from_botocore, is_untrusted
from websearch._contract.errors import SearchError, SettingsError, described
from websearch._contract.hints import near_miss
from websearch._contract.text import plain
from websearch.cli.common import CommandError, add_deployment_options

# Each command's help, and what adds its arguments, by its module and its name. That is
# imported only for a command that was typed, so a search does not wait for the operator's tools.
_COMMANDS = {
    "search": ("run one search", "client_commands:add_search_arguments"),
    "read": ("read one page", "client_commands:add_read_arguments"),
    "usage": ("show one tenant its own usage", "client_commands:add_usage_arguments"),
    "mcp": ("serve MCP on standard input and output", "stdio:add_arguments"),
    "tenant": ("manage tenants", "tenant:commands"),
    "plan": ("manage plans", "plan:commands"),
    "shared": ("manage the keys that tenants share", "shared:commands"),
    "history": ("show who changed what, newest first", "changes:history"),
    "undo": ("put one change's settings back", "changes:undo"),
    "export": ("print all plans' and tenants' settings as JSON", "changes:export"),
    "apply": ("make plans and tenants as a JSON file has them", "changes:apply"),
    "doctor": ("check a deployed stack", "stack:add_doctor_arguments"),
    "failures": ("group all tenants' failures in the log by outcome and cause", "stack:failures"),
    "outputs": ("print the stack's outputs", "stack:outputs"),
    "reencrypt": (
        "move the providers' keys to the stack's KmsKeyArn, and change no value",
        "stack:reencrypt",
    ),
}


class _Parser(ArgumentParser):
    """Takes no abbreviations, so that `--key` cannot pass for `--key-stack` and publish a key."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        self.set_defaults(parser=self)  # That of the command which was typed wins.


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    parser = build_parser(sys.argv[1:] if argv is None else argv)
    arguments, unexpected = parser.parse_known_args(argv)
    are_words = not any(word.startswith("-") for word in unexpected)
    if are_words and "words" in arguments:
        arguments.words += unexpected  # A query may go on after an option.
    elif are_words and isinstance(getattr(arguments, "providers", None), str):
        # A list may have spaces. With nargs="+", --providers would swallow a name that follows it.
        arguments.providers = " ".join([arguments.providers, *unexpected])
    elif unexpected and are_words and "no_arguments" in arguments:
        parser.error(arguments.no_arguments)
    elif unexpected:
        parser.error(_about_unexpected(unexpected, arguments))
    try:
        return int(arguments.run(arguments) or 0)
    except (KeyboardInterrupt, EOFError) as interrupt:
        for note in getattr(interrupt, "__notes__", []):
            print(f"\nwebsearch: {note}", file=sys.stderr)
        return 130
    except BrokenPipeError:
        sys.stdout = None  # The reader has left, as `head` does.
        return 141
    except Exception as error:
        message = _message(error)
        if message is None:
            raise
    print(f"websearch: {message}", file=sys.stderr)
    return 1


def build_parser(typed: Collection[str] = _COMMANDS) -> ArgumentParser:
    """A parser that lists every command, and knows the arguments of those among the typed words."""
    parser: ArgumentParser = _Parser(
        prog="websearch", description="Web and news search for many tenants."
    )
    parser.add_argument("--version", action="version", version=websearch.__version__)
    add_deployment_options(parser)  # They may come before the command, too.
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    parser.set_defaults(stack_name=None, region=None, profile=None)
    for word, (summary, add_arguments) in _COMMANDS.items():
        command = commands.add_parser(word, help=summary, description=summary)
        if word in typed:
            resolve_name(f"websearch.cli.{add_arguments}")(command)
    return parser


def _about_unexpected(words: list[str], arguments: Namespace) -> str:
    """Explain arguments that no command takes. None is quoted, because one may be a key."""
    options = re.findall(r"--[a-z-]+", arguments.parser.format_usage())
    for word in words:
        if nearest := near_miss(word.partition("=")[0], options):
            return f"unknown option. Did you mean {nearest}?"
    message = "unexpected arguments; see --help. A key or a token is never an argument."
    if "--tenant" in options and "words" not in arguments:
        message += " To name a tenant, give --tenant."
    if "words" in arguments:
        message += " If a word of the query starts with a minus, put -- before the query."
    return message


def _message(error: Exception) -> str | None:
    """What to tell the user about an error, or `None` if it is a bug."""
    if isinstance(error, SearchError):
        return "\n".join(map(plain, [described(error), *getattr(error, "__notes__", [])]))
    if isinstance(error, CommandError | SettingsError):
        return str(error)

    from websearch.admin import AdminError  # A local search's failures do without it.

    if isinstance(error, AdminError):
        return str(error)
    if not is_from_botocore(error):
        return None
    if is_untrusted(error):
        return UNTRUSTED
    match error_code(error):
        case "NoCredentialsError":
            return "No AWS credentials were found. Sign in, or give --profile."
        case "NoRegionError":
            return "No AWS region is set. Give --region, or set AWS_REGION."
    return plain(str(error))
