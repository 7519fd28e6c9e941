"""`websearch mcp`: an MCP server on standard input and output, with one message on each line."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from threading import Event, Lock
from typing import Any, BinaryIO
from weakref import WeakValueDictionary

import websearch
from websearch._clients.base import BaseClient
from websearch._clients.tool import ReadTool, Tool, keep_to_provider
from websearch._contract.json_input import MAX_INPUT_BYTES
from websearch._contract.tenant_info import Capabilities
from websearch._tool.mcp import Backend, Message, RequestId, Server, read
from websearch._tool.specs import DEFAULT_NAME, DEFAULT_READ_NAME, Spec
from websearch.cli import common

MAX_CALLS_AT_ONCE = 8


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.set_defaults(run=run)
    parser.description = (
        "Serve the tools that search and read over MCP, on standard input and output."
    )
    common.add_client_options(parser)
    parser.add_argument(
        "--tool-name",
        default=DEFAULT_NAME,
        metavar="NAME",
        help=f"the name by which the model calls the search tool (default: {DEFAULT_NAME})",
    )
    parser.add_argument(
        "--read-tool-name",
        default=DEFAULT_READ_NAME,
        metavar="NAME",
        help=f"the same for the tool that reads a page (default: {DEFAULT_READ_NAME})",
    )
    parser.add_argument(
        "--read-any-url",
        action="store_true",
        help="let the model read URLs that no search or page showed it, in which it could carry "
        "data out",
    )
    common.add_provider_option(parser)


class _Backend:
    """The tools' work, through the client that the options chose."""

    def __init__(self, client: BaseClient, arguments: Namespace) -> None:
        self._client = client
        self._whose = {"tenant": arguments.tenant, "stack": arguments.stack}
        tools = (
            Tool(client, name=arguments.tool_name, **self._whose),
            ReadTool(
                client, name=arguments.read_tool_name, any_url=arguments.read_any_url, **self._whose
            ),
        )
        self._tools = {tool.name: tool for tool in tools}
        if provider := common.picked_provider(arguments, client):
            for tool in tools:
                keep_to_provider(tool, provider)

    def call(self, spec: Spec[Any], arguments: dict[str, Any]) -> dict[str, Any]:
        output = self._tools[spec.name].call(arguments)
        if output.error:
            raise output.error
        return dict(json.loads(output))

    def capabilities(self) -> Capabilities:
        return self._client.capabilities(**self._whose)


def run(arguments: Namespace) -> None:
    """Serve until standard input ends."""
    server = Server(
        arguments.tool_name, arguments.read_tool_name, only_shown=not arguments.read_any_url
    )
    protocol_output = sys.stdout.buffer
    # Anything else that prints, such as a user's provider, must not corrupt the protocol.
    with redirect_stdout(sys.stderr), common.choose_client(arguments, arguments.tenant) as client:
        if isinstance(client, websearch.LocalClient):
            client.check_key()
        _serve(server, _Backend(client, arguments), sys.stdin.buffer, protocol_output)


def _serve(server: Server, backend: Backend, source: BinaryIO, output: BinaryIO) -> None:
    """Answer every message that is not cancelled.

    This thread only reads, so that it sees a cancellation at once. Tool calls wait their turn in a
    pool. Other messages have a thread of their own, so that no search holds up a ping.
    """
    calls, others = ThreadPoolExecutor(MAX_CALLS_AT_ONCE), ThreadPoolExecutor(1)
    cancellations = WeakValueDictionary[RequestId, Event]()  # An entry ends with its call.
    client_left = Event()
    writing = Lock()

    def answer(message: Message, cancelled: Event) -> None:
        if cancelled.is_set() or client_left.is_set():
            return  # Nobody would read the answer, so the search is not sent or billed.
        text = server.handle(message, None, backend).text
        with writing:
            if text and not cancelled.is_set():
                try:
                    output.write(f"{text}\n".encode())
                    output.flush()
                except OSError:
                    client_left.set()

    try:
        for message in map(read, _messages(source)):
            cancelled = Event()
            if message.starts is not None:
                cancellations[message.starts] = cancelled
                calls.submit(answer, message, cancelled)
            elif message.cancels is None:
                others.submit(answer, message, cancelled)
            elif call := cancellations.get(message.cancels):
                call.set()
        calls.shutdown()  # A script may close its end, and then read the answers.
        others.shutdown()
    finally:
        calls.shutdown(cancel_futures=True)  # After Ctrl-C, the calls that wait are not sent.
    if client_left.is_set():
        raise BrokenPipeError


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
