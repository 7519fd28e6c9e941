"""`websearch doctor`: prints each check of a deployed stack as it is made."""

import json
import os
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict

import websearch
from websearch._contract.names import named_tenant
from websearch._contract.text import plain
from websearch.admin import Check
from websearch.admin._doctor.steps import failing
from websearch.cli import common, output
from websearch.cli.common import CommandError
from websearch.cli.registry import name

# No check quotes one, but a platform may name a tenant or a stack after an account.
_ACCOUNT_NUMBER = re.compile(r"(?<![0-9])(?<![0-9a-f]{4}-)[0-9]{12}(?![0-9])")


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.description = "check a deployed stack, and say what to do about each failure"
    parser.epilog = (
        "The exit status is 1 if any check failed. On a stack that takes JWTs, put a good one in "
        "WEBSEARCH_TOKEN."
    )
    parser.set_defaults(run=run)
    parser.add_argument(
        "--tenant", type=name, help="also make a billed search with each of its providers"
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


def run(arguments: Namespace) -> int:
    """Make the checks, and return the exit status."""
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
        searches = "search" if billed == 1 else "searches"
        output.note(f"This makes at most {billed} billed {searches}, as {arguments.tenant}.")
    else:
        output.note("This makes no billed search.")
    with closing(checkup.run()) as checks:
        return _report(checks, billed, arguments)


def _report(checks: Iterable[Check], billed: int, arguments: Namespace) -> int:
    made = []
    for check in checks:
        made.append(check)
        if not arguments.json:
            found = plain(f"{check.detail} {check.advice or ''}")
            print(f"{check.status:8} {check.name:32} {found}", flush=True)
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
