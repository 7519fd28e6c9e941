"""`websearch shared`: the operator's own keys, which tenants use when their list says so."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import Any

from websearch._store.keys import KEY_SECONDS
from websearch._store.shared import LIMITS
from websearch.admin import Admin, SharedKey
from websearch.cli import output
from websearch.cli.registry import Commands, add_key_name
from websearch.cli.tenant import permissions


def add_commands(group: ArgumentParser) -> None:
    """Add every command for shared keys."""
    commands = Commands(group)
    setting = commands.add("set-key", set_key, takes_tenant=False)
    limiting = commands.add("limit", limit, takes_tenant=False)
    output.add_format(commands.add("list", list_keys, takes_tenant=False))
    removing = commands.add("remove", remove, takes_tenant=False)
    for parser in (setting, limiting, removing):
        parser.add_argument("provider", type=str.lower)
    for parser in (setting, limiting):
        permissions.add_limits(parser, LIMITS, or_default=False)
    add_key_name(setting)
    for parser in (setting, removing):
        parser.add_argument("--yes", action="store_true", help="do not ask")


def set_key(admin: Admin, arguments: Namespace) -> None:
    """store or replace a shared key, read from a prompt or standard input"""
    provider = arguments.provider
    if _may_ask(arguments) and _exists(admin, provider):
        output.confirm(f"{provider} already has a shared key. Replace it?")
    key = output.read_secret("Shared key: ")
    change = admin.set_shared_key(provider, key, name=arguments.name, **_limits_in(arguments))
    if change.outcome == "replaced":
        print(f"Replaced the key. The old one may be used for {KEY_SECONDS} s, so wait that long.")
    elif change.outcome == "created":
        print(f"Stored the key. A tenant uses it if its list or its plan's has {provider}:shared.")
    else:
        print("That key was already stored.")


def limit(admin: Admin, arguments: Namespace) -> None:
    """change a shared key's limits, which hold for all tenants together"""
    _print("table", [admin.limit_shared_key(arguments.provider, **_limits_in(arguments))])


def list_keys(admin: Admin, arguments: Namespace) -> None:
    """list the shared keys, with their limits and searches this month"""
    _print(arguments.format, admin.shared_keys())


def remove(admin: Admin, arguments: Namespace) -> None:
    """delete a shared key that no list names, and keep its counts"""
    provider = arguments.provider
    if _may_ask(arguments) and _exists(admin, provider):
        output.confirm(f"Delete the shared key for {provider} for good?")
    admin.remove_shared_key(provider)
    print(f"Removed the shared key for {provider}. Its counts are kept.")


def _may_ask(arguments: Namespace) -> bool:
    return sys.stdin.isatty() and not arguments.yes


def _exists(admin: Admin, provider: str) -> bool:
    return any(key.provider.lower() == provider for key in admin.shared_keys())


def _limits_in(arguments: Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in LIMITS}


def _print(format_name: str, keys: Iterable[SharedKey]) -> None:
    rows = ([key.provider, key.month, key.searches, *key.limits.values()] for key in keys)
    output.print_rows(format_name, ("provider", "month", "searches", *LIMITS), rows)
