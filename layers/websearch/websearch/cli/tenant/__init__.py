"""`websearch tenant`: reads arguments, calls `Admin`, and prints what it returns.

A new command is a function in one of these modules, which that module's `add_commands` registers.
"""

from argparse import ArgumentParser

from websearch.cli.registry import Commands
from websearch.cli.tenant import credentials, display, membership, permissions, reports


def add_commands(parser: ArgumentParser) -> None:
    """Add every tenant command."""
    commands = Commands(parser)
    for module in (credentials, permissions, display, reports, membership):
        module.add_commands(commands)
