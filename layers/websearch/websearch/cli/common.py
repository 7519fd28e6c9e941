"""What the commands share: naming a deployment, and the choice of a client."""

import os
from argparse import SUPPRESS, ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

import websearch
from websearch._clients.base import BaseClient
from websearch._contract.names import tenant_name
from websearch.providers import BUILT_IN, PageReader, load_provider

if TYPE_CHECKING:
    from websearch.admin import Admin

DEFAULT_STACK_NAME = "websearch"


class CommandError(Exception):
    """The command cannot go on. The message says why."""


def option_for(name: str) -> str:
    """The option that sets a field or a limit, such as `--max-bytes` for `max_bytes`."""
    return f"--{name.replace('_', '-')}"


def add_deployment_options(parser: ArgumentParser) -> None:
    """Add the options that say which deployed stack is meant.

    They have no default here, which would replace a value that was given before the subcommand.
    """
    group = parser.add_argument_group("deployment", argument_default=SUPPRESS)
    group.add_argument(
        "--stack-name",
        help="the CloudFormation stack (default: $WEBSEARCH_STACK_NAME, or websearch)",
    )
    group.add_argument("--region", help="the AWS region")
    group.add_argument("--profile", help="the AWS profile")


def add_client_options(parser: ArgumentParser) -> None:
    """Add the options that choose a client."""
    parser.epilog = (
        "With --url, searches go through the HTTP API: with the token in WEBSEARCH_TOKEN, or as "
        "--tenant with AWS credentials. With --tenant alone, they go through the deployed search "
        "function. With neither, they go from this machine to a provider, with the key in its "
        "variable, such as BRAVE_SEARCH_KEY or TAVILY_API_KEY. That is the provider in --provider "
        "or WEBSEARCH_PROVIDER, or else the first whose variable is set. "
        "--provider aws needs no key, and searches with your AWS credentials, at your cost."
    )
    parser.add_argument("--url", metavar="API_URL", help="the stack's TokenApiUrl or ApiUrl")
    parser.add_argument("--tenant", help="the tenant to search as")
    parser.add_argument("--key-stack", dest="stack", help="prefer the key of this key stack")
    add_deployment_options(parser)


def stack_name(arguments: Namespace) -> str:
    """The name of the CloudFormation stack that is meant."""
    if arguments.stack_name == "":  # An unset variable in a script must not choose another stack.
        raise CommandError("--stack-name is empty. Name a stack, or leave the option out.")
    return arguments.stack_name or os.environ.get("WEBSEARCH_STACK_NAME") or DEFAULT_STACK_NAME


def aws_session(arguments: Namespace) -> Any:
    """The boto3 session that the options ask for."""
    import boto3  # Importing it only here keeps --help and local searches quick.

    region = arguments.region or os.environ.get("AWS_REGION") or None
    return boto3.Session(region_name=region, profile_name=arguments.profile)


def open_admin(arguments: Namespace) -> "Admin":
    """The `Admin` of the stack that the options name."""
    from websearch.admin import Admin  # Only a command that uses a stack pays for this import.

    actor = getattr(arguments, "actor", None)
    admin = Admin(stack_name(arguments), aws_session(arguments), actor=actor)
    # A command that we suggest must mean the same deployment as the one that was typed.
    is_named = arguments.stack_name or admin.stack.name != DEFAULT_STACK_NAME
    admin.stack.chosen_by = {
        "stack_name": admin.stack.name if is_named else None,
        "region": arguments.region,
        "profile": arguments.profile,
    }
    return admin


def choose_client(arguments: Namespace, tenant: Any, *, to_read: bool = False) -> BaseClient:
    """The client that the options ask for.

    Even an empty --url or --tenant counts as given. An unset variable in a script must be an error,
    and must not spend this machine's key.
    """
    if arguments.url is not None:
        if token := os.environ.get("WEBSEARCH_TOKEN"):
            return websearch.HttpClient(arguments.url, token=token)
        if tenant is None:
            raise CommandError("With --url, set WEBSEARCH_TOKEN, or give --tenant to use IAM.")
        return websearch.HttpClient(arguments.url, tenant=tenant, session=aws_session(arguments))
    if tenant is not None or arguments.stack_name is not None:
        tenant_name(tenant)
        stack = open_admin(arguments).stack
        return websearch.Client(stack.outputs["SearchFunction"], stack.session)
    return local_client(arguments, to_read=to_read)


def add_provider_option(parser: ArgumentParser) -> None:
    """Add `--provider`, for a command that searches or reads."""
    parser.add_argument(
        "--provider",
        metavar="NAME",
        help="the one provider to use from the tenant's list. From this machine, any provider, "
        "or several with commas between, to fail over from one to the next",
    )


def local_client(arguments: Namespace, *, to_read: bool = False) -> BaseClient:
    """The client for this machine's own keys, with the providers that the user means."""
    names = _named_providers(arguments)
    if not set(names) <= BUILT_IN.keys():
        raise CommandError(
            f"--provider must name {', '.join(BUILT_IN)}, or several of them. "
            "Name a provider of your own in WEBSEARCH_PROVIDER."
        )
    if not names and not os.environ.get("WEBSEARCH_PROVIDER", "").strip():
        names = [name for name in BUILT_IN if _is_ready(name, to_read=to_read)][:1]
    settings: dict[str, Any] = {"provider": names} if names else {}
    if "aws" in map(str.lower, websearch.Settings.load(os.environ, **settings).provider_names):
        settings["session"] = aws_session(arguments)
        if arguments.region:
            settings["aws_search_region"] = arguments.region
    return websearch.LocalClient(**settings)


def picked_provider(arguments: Namespace, client: BaseClient) -> str | None:
    """The `provider` for each request. A local client has been made with `--provider` already."""
    names = [] if isinstance(client, websearch.LocalClient) else _named_providers(arguments)
    if len(names) > 1:
        raise CommandError("--provider must be one name here, since the tenant has its own list.")
    return names[0] if names else None


def _named_providers(arguments: Namespace) -> list[str]:
    return (getattr(arguments, "provider", None) or "").lower().replace(",", " ").split()


def _is_ready(name: str, *, to_read: bool) -> bool:
    """Whether a provider can do the work, and its key is in its variable."""
    provider = load_provider(name, websearch.Settings())
    has_key = any(os.environ.get(variable, "").strip() for variable in provider.secrets)
    return has_key and (not to_read or isinstance(provider, PageReader))
