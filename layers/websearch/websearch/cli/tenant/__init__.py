"""`websearch tenant`: reads arguments, calls `Admin`, and prints what it returns.

A new command is a function in one of these modules, which that module's `add_commands` registers.
"""

from argparse import ArgumentParser

from websearch.cli.registry import Commands
from websearch.cli.tenant import credentials, display, membership, permissions, reports


def add_commands(parser: ArgumentParser) -> None:
    """Add every tenant command, in the order in which people come to need them."""
    commands = Commands(parser)
    membership.add_create(commands)
    for module in (credentials, display, permissions, reports, membership):
        module.add_commands(commands)
    credentials.add_rare_commands(commands)
