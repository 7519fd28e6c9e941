"""`websearch shared`: the operator's own keys, which tenants use when their list says so."""

from argparse import Namespace
from collections.abc import Iterable

from websearch._contract.errors import SearchError
from websearch._store.keys import KEY_SECONDS
from websearch._store.shared import LIMITS
from websearch.admin import Admin, SharedKey, _advice
from websearch.cli import display, options, output
from websearch.cli.common import CommandError
from websearch.cli.options import CHANGE, FORMAT, KEY_NAME, argument, limits_in

commands = options.Commands()

_PROVIDER = argument("provider", type=str.lower)
_LIMITS = options.limits(LIMITS)


@commands.add("set-key", _PROVIDER, *_LIMITS, KEY_NAME, CHANGE)
def set_key(admin: Admin, arguments: Namespace) -> None:
    """store or replace a shared key, read from a prompt or standard input"""
    provider = arguments.provider
    if admin.stack.is_signed(provider):  # Nobody should be asked for a key that does not exist.
        raise CommandError(f"{provider} needs no key. {admin.stack.how_to_share(provider)}")
    if output.may_ask(arguments) and _exists(admin, provider):
        output.confirm(f"{provider} already has a shared key. Replace it?")
    key = output.read_secret("Shared key: ")
    change = admin.set_shared_key(provider, key, name=arguments.name, **limits_in(arguments))
    display.print_key_change(
        change,
        f"A tenant uses it if its list or its plan's has {provider}:shared.",
        admin.stack.suggest("shared", "restore-key", provider, name=arguments.name),
    )
    print(f"Try the stored key with: {admin.stack.suggest('shared', 'check', provider)}")


@commands.add("check", _PROVIDER)
def check(admin: Admin, arguments: Namespace) -> None:
    """run one real search with a shared key, which is on no tenant's bill"""
    try:
        answer = admin.check_shared_key(arguments.provider)
    except SearchError as error:
        for line in _advice.for_a_shared_key(admin.stack, error, arguments.provider):
            error.add_note(line)
        raise
    print(f"ok: {answer.provider}:shared answered (payer: operator)")


@commands.add("restore-key", _PROVIDER, KEY_NAME)
def restore_key(admin: Admin, arguments: Namespace) -> None:
    """go back to the shared key before the last set-key"""
    admin.restore_shared_key(arguments.provider, name=arguments.name)
    print(f"Restored the earlier key. The other may be used for {KEY_SECONDS} s more.")


@commands.add("limit", _PROVIDER, *_LIMITS, CHANGE)
def limit(admin: Admin, arguments: Namespace) -> None:
    """change a shared key's limits, which hold for all tenants together, or set up aws"""
    _print("table", [admin.limit_shared_key(arguments.provider, **limits_in(arguments))])


@commands.add("list", FORMAT)
def list_keys(admin: Admin, arguments: Namespace) -> None:
    """list the shared keys, with their limits and searches this month"""
    _print(arguments.format, admin.shared_keys())


@commands.add("remove", _PROVIDER, CHANGE)
def remove(admin: Admin, arguments: Namespace) -> None:
    """delete a shared key that no list names, and keep its counts"""
    provider = arguments.provider
    if output.may_ask(arguments) and _exists(admin, provider):
        output.confirm(f"Delete the shared key for {provider} for good?")
    admin.remove_shared_key(provider)
    print(f"Removed the shared key for {provider}. Its counts are kept.")


def _exists(admin: Admin, provider: str) -> bool:
    return any(key.provider.lower() == provider for key in admin.shared_keys())


def _print(format_name: str, keys: Iterable[SharedKey]) -> None:
    rows = ([key.provider, key.month, key.searches, *key.limits.values()] for key in keys)
    output.print_rows(format_name, ("provider", "month", "searches", *LIMITS), rows)
