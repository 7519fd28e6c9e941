"""The commands about a whole stack: `doctor`, `failures`, `outputs` and `reencrypt`."""

import json
import os
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict

import websearch
from websearch._contract.hints import counted, near_miss, printable
from websearch._contract.names import named_tenant
from websearch._contract.text import plain
from websearch.admin import Admin, Check
from websearch.admin._doctor.steps import failing
from websearch.cli import common, display, output
from websearch.cli.common import CommandError
from websearch.cli.options import FORMAT, KEY_NAME, argument, command, flag, name, since

# No check quotes one, but a platform may name a tenant or a stack after an account.
_ACCOUNT_NUMBER = re.compile(r"(?<![0-9])(?<![0-9a-f]{4}-)[0-9]{12}(?![0-9])")


@command(
    argument("output", nargs="?", help="print only this output's value, for a script"),
    flag("--json", "print JSON"),
)
def outputs(admin: Admin, arguments: Namespace) -> None:
    """Print every output, or the one that is named."""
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


@command(since("1h"), FORMAT)
def failures(admin: Admin, arguments: Namespace) -> None:
    """Print every tenant's failures."""
    display.print_failures(admin, None, arguments.since, arguments.format)


@command(KEY_NAME)
def reencrypt(admin: Admin, arguments: Namespace) -> None:
    """Move the keys, and say which were left and which failed."""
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


def add_doctor_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `doctor`."""
    parser.description = "check a deployed stack, and say what to do about each failure"
    parser.epilog = (
        "The exit status is 1 if any check failed. On a stack that takes JWTs, put a good one in "
        "WEBSEARCH_TOKEN."
    )
    parser.set_defaults(run=doctor)
    parser.add_argument(
        "--tenant", type=name, help="also make a billed search with each entry of its list"
    )
    parser.add_argument(
        "--providers",
        action="store_true",
        help="also try what is unconfirmed about them, with a few more billed searches",
    )
    parser.add_argument(
        "--json", action="store_true", help="print JSON with no key, token, query or account number"
    )
    common.add_deployment_options(parser)


def doctor(arguments: Namespace) -> int:
    """Print each check as it is made, and return the exit status."""
    if arguments.providers and not arguments.tenant:
        raise CommandError("--providers needs --tenant, whose keys pay for the searches.")
    try:
        admin = common.open_admin(arguments)
    except CommandError:
        raise
    except Exception as error:  # noqa: BLE001 - the check raises a bug again
        return _report([failing("stack", error).check()], 0, arguments)

    token = os.environ.get("WEBSEARCH_TOKEN", "").strip()
    jwt = None if named_tenant(token) else token
    checkup = admin.doctor(arguments.tenant, providers=arguments.providers, jwt=jwt)
    if billed := checkup.billed_searches:
        searches = counted(billed, "billed search", "billed searches")
        output.note(f"This makes at most {searches}, as {arguments.tenant}.")
    else:
        output.note("This makes no billed search.")
    with closing(checkup.run()) as checks:
        return _report(checks, billed, arguments)


def _report(checks: Iterable[Check], billed: int, arguments: Namespace) -> int:
    made = []
    for check in checks:
        made.append(check)
        if not arguments.json:
            print(f"{check.status:8} {check.name:32} {plain(check.detail)}", flush=True)
            for line in (check.advice or "").splitlines():
                print(f"{'':41} {plain(line)}", flush=True)
    is_ok = all(check.status != "failed" for check in made)
    if arguments.json:
        report = {
            "ok": is_ok,
            "version": websearch.__version__,
            "billed_searches": billed,
            "checks": list(map(asdict, made)),
        }
        print(_ACCOUNT_NUMBER.sub("ACCOUNT", json.dumps(report, indent=2)))
    return 0 if is_ok else 1
