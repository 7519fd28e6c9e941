"""The commands about a whole stack."""

import json
from argparse import Namespace

from websearch._contract.hints import near_miss, printable
from websearch.admin import Admin
from websearch.cli import output
from websearch.cli.common import CommandError
from websearch.cli.registry import Commands, add_key_name


def add_commands(commands: Commands) -> None:
    """Add this module's commands."""
    parser = commands.add("outputs", outputs, takes_tenant=False)
    parser.add_argument("output", nargs="?", help="print only this output's value, for a script")
    parser.add_argument("--json", action="store_true", help="print JSON")

    add_key_name(commands.add("reencrypt", reencrypt, takes_tenant=False))


def outputs(admin: Admin, arguments: Namespace) -> None:
    """print the stack's outputs"""
    values, wanted = admin.outputs, arguments.output
    if wanted is not None and wanted not in values:
        nearest = near_miss(wanted, values)
        hint = f"Did you mean {nearest}?" if nearest else f"It has {', '.join(values)}."
        raise CommandError(f"The stack has no output {printable(wanted)}. {hint}")
    if arguments.json:
        print(json.dumps(values[wanted] if wanted else values, indent=2))
    elif wanted:
        print(values[wanted])
    else:
        output.print_rows("table", ["output", "value"], values.items())


def reencrypt(admin: Admin, arguments: Namespace) -> None:
    """move the providers' keys to the stack's KmsKeyArn, and change no value"""
    result = admin.reencrypt(name=arguments.name)
    print(f"Moved {len(result.moved)} of the secrets.")
    for secret in result.left:
        output.note(f"Left {secret}, which is no provider's key or is scheduled for deletion.")
    if result.failed:
        raise CommandError(
            f"Keep the old KMS key. These secrets still need it: {', '.join(result.failed)}. "
            "You need kms:Decrypt on the old key, and kms:Encrypt, kms:Decrypt and "
            "kms:GenerateDataKey on the new one. Then run this again."
        )
