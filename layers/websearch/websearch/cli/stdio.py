"""`websearch mcp`: an MCP server on standard input and output, with one message on each line."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import redirect_stdout
from functools import partial
from threading import Lock
from typing import Any, BinaryIO

import websearch
from websearch._background import in_background
from websearch._contract.answer import Answer
from websearch._contract.json_input import MAX_INPUT_BYTES
from websearch._contract.tool_spec import ToolSpec
from websearch._inbound.mcp import CallTool, Server
from websearch.cli import common


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.set_defaults(run=run)
    parser.description = "Serve the search tool over MCP, on standard input and output."
    common.add_client_options(parser)


def run(arguments: Namespace) -> None:
    """Serve until standard input ends."""
    protocol_output = sys.stdout.buffer
    # Anything else that prints, such as a user's provider, must not corrupt the protocol.
    with redirect_stdout(sys.stderr), common.choose_client(arguments, arguments.tenant) as client:
        if isinstance(client, websearch.LocalClient):
            client.check_key()
        spec = ToolSpec()

        def call_tool(tool_arguments: dict[str, Any]) -> Answer:
            options = spec.options(tool_arguments)
            return client.search(tenant=arguments.tenant, stack=arguments.stack, **options)

        _serve(Server(spec), call_tool, sys.stdin.buffer, protocol_output)


def _serve(server: Server, call_tool: CallTool, source: BinaryIO, output: BinaryIO) -> None:
    """Answer each message on a thread of its own, so that a slow search holds up no other."""
    writing = Lock()

    def answer(message: bytes) -> None:
        if text := server.handle(message, None, call_tool).text:
            with writing:
                output.write(f"{text}\n".encode())
                output.flush()

    under_way: set[Future[None]] = set()
    for message in _messages(source):
        under_way = {task for task in under_way if not task.done()}
        under_way.add(in_background(partial(answer, message)))
    wait(under_way)  # These searches are billed, so their answers are still written.


def _messages(source: BinaryIO) -> Iterator[bytes]:
    """Each line that is not blank. Of an oversized one, only enough is kept to refuse it."""
    longest = MAX_INPUT_BYTES + len(b"\r\n")
    while line := source.readline(longest):
        was_cut = len(line) == longest
        rest = line
        while rest and not rest.endswith(b"\n"):
            rest = source.readline(longest)
        if line.strip() or was_cut:
            yield line.removesuffix(b"\n").removesuffix(b"\r")
