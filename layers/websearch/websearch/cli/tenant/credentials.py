"""The commands for a tenant's keys, tokens and IAM policy."""

import json
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress

from websearch._contract.errors import SearchError
from websearch._store.keys import KEY_SECONDS
from websearch.admin import Admin, AdminError
from websearch.admin._stack import DENIED, ignoring
from websearch.cli import advice, common, output
from websearch.cli.registry import Commands, add_key_name, add_new, name
from websearch.cli.tenant import display


def add_commands(commands: Commands) -> None:
    """Add the commands that get a tenant searching."""
    parser = commands.add("set-key", set_key)
    _add_which_key(parser)
    parser.add_argument("--yes", action="store_true", help="replace a key without asking")

    parser = commands.add("check", check)
    _add_key_stack(parser)
    parser.add_argument("--provider", type=str.lower, help="try only this one of its providers")

    tokens = commands.group("token", "create, list and revoke a tenant's bearer tokens")
    parser = tokens.add("create", create_token)
    parser.add_argument("--label", help="a note of what the token is for")
    parser.add_argument("--days", type=_days, metavar="N", help="default: it never expires")
    add_new(parser)
    output.add_format(tokens.add("list", list_tokens))
    tokens.add("revoke", revoke_token).add_argument("id", help="as `token list` shows it")


def add_rare_commands(commands: Commands) -> None:
    """Add the rest of this module's commands."""
    _add_which_key(commands.add("restore-key", restore_key))
    commands.add("policy", policy)
    commands.add("signup-policy", signup_policy, takes_tenant=False)


def set_key(admin: Admin, arguments: Namespace) -> None:
    """store or replace a key, read from a prompt or standard input"""
    tenant, stack, provider = arguments.tenant, arguments.key_stack, arguments.provider
    which_key = {"provider": provider, "name": arguments.name}
    if sys.stdin.isatty() and admin.find_key(tenant, stack, **which_key) and not arguments.yes:
        output.confirm(f"{tenant} already has a key for {provider or admin.provider}. Replace it?")
    change = admin.set_key(tenant, output.read_secret(f"Key for {tenant}: "), stack, **which_key)

    whom = common.with_stack_name(arguments, tenant)
    which = whom + advice.key_options(stack, provider)
    if change.outcome == "replaced":
        named = f" --name {arguments.name}" if arguments.name else ""
        print(f"Replaced the key. The old one may be used for {KEY_SECONDS} s, so wait that long.")
        print(f"To go back to it: websearch tenant restore-key {which}{named}")
    elif change.outcome == "created":
        print(f"Stored the key. {tenant} had none{f' for {stack}' if stack else ''} before.")
    else:
        print("That key was already stored.")
    if change.state == "disabled":
        print(f"{tenant} is still disabled. To serve it: websearch tenant enable {whom}")
    if change.is_unused:
        print(advice.how_to_add(admin, arguments, tenant, provider or admin.provider))
    print(f"Try the stored key with: websearch tenant check {which}")
    if change.outcome == "created" and admin.uses_table and not admin.status(tenant).plan:
        print("To cap the tenant's spending, and to keep to its provider's rate per second:")
        print(f"  websearch tenant limit {whom} --monthly-budget 2000 --rate-per-second 1")


def restore_key(admin: Admin, arguments: Namespace) -> None:
    """go back to the key before the last set-key"""
    admin.restore_key(
        arguments.tenant, arguments.key_stack, provider=arguments.provider, name=arguments.name
    )
    print(f"Restored the earlier key. The other may be used for {KEY_SECONDS} s more.")


def check(admin: Admin, arguments: Namespace) -> None:
    """run one real search through the deployed function"""
    tenant, stack = arguments.tenant, arguments.key_stack
    try:
        answer = admin.check(tenant, stack, provider=arguments.provider)
    except SearchError as error:
        advice.advise_operator(error, arguments, tenant, stack, arguments.provider)
        raise
    print(f"ok: {answer.provider} answered for {tenant}")
    with suppress(AdminError), ignoring(DENIED):  # `check` itself needs no right to see secrets.
        if stack and not admin.find_key(tenant, stack, provider=answer.provider):
            output.note(f"Note: {tenant} has no key for {stack}, so this did not try one.")
        listed = [advice.provider_of(entry) for entry in admin.providers(tenant)]
        if answer.provider not in listed:
            output.note(f"Note: {answer.provider} is not in the list now. {advice.NOT_SEEN_YET}")
        elif not arguments.provider and (first := listed[0]) != answer.provider:
            output.note(
                f"Note: {first} comes first. {advice.NOT_SEEN_YET} "
                f"To see whether {first} fails, add --provider {first}"
            )


def create_token(admin: Admin, arguments: Namespace) -> None:
    """make a token, and print it this once"""
    made = admin.create_token(arguments.tenant, arguments.label, arguments.days, new=arguments.new)
    print(made.token)
    output.note(f"The token's id is {made.id}. The token itself cannot be shown again.")
    if admin.token_url:
        output.note(f"Send it as `Authorization: Bearer <token>` to {admin.token_url}/search")


def list_tokens(admin: Admin, arguments: Namespace) -> None:
    """list a tenant's tokens"""
    rows = map(display.token_row, admin.tokens(arguments.tenant))
    output.print_rows(arguments.format, display.TOKEN_COLUMNS, rows)


def revoke_token(admin: Admin, arguments: Namespace) -> None:
    """revoke one token"""
    admin.revoke_token(arguments.tenant, arguments.id)
    print("Revoked the token. It stops working within 60 s.")


def policy(admin: Admin, arguments: Namespace) -> None:
    """print the IAM policy that lets a caller search as this tenant alone"""
    print(json.dumps(admin.policy(arguments.tenant), indent=2))


def signup_policy(admin: Admin, _: Namespace) -> None:
    """print the least IAM policy for code that signs tenants up"""
    print(json.dumps(admin.signup_policy(), indent=2))


def _add_key_stack(parser: ArgumentParser) -> None:
    parser.add_argument("--key-stack", type=name, help="the tenant's key for this key stack")


def _add_which_key(parser: ArgumentParser) -> None:
    _add_key_stack(parser)
    parser.add_argument("--provider", type=str.lower, help="default: the stack's")
    add_key_name(parser)


def _days(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise ArgumentTypeError("must be a whole number")
    return int(text)
