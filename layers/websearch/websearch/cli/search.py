"""`websearch search`: one search, through any client."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import websearch
from websearch._contract.answer import Answer, Failure, Result, to_json
from websearch._contract.errors import SearchError
from websearch._contract.json_input import MAX_INPUT_BYTES, json_fields
from websearch._contract.request import DirectRequest, TimedRequest, doc_of
from websearch._contract.text import plain
from websearch._contract.values import entries, is_blank
from websearch.cli import advice, common
from websearch.cli.common import CommandError

_INDENT = "\n    "


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments, with an option for every field of a request."""
    parser.set_defaults(run=run)
    parser.description = "Run one search, and print its results."
    parser.add_argument("words", nargs="*", metavar="QUERY", help="what to search for")
    common.add_client_options(parser)
    parser.add_argument(
        "--event", metavar="FILE", help="read fields from JSON (- is standard input)"
    )
    parser.add_argument(
        "--local", action="store_true", help="search from this machine, ignoring any tenant or URL"
    )
    parser.add_argument("--json", action="store_true", help="print the answer or failure as JSON")
    for name, field in TimedRequest.model_fields.items():
        option = f"--{name.replace('_', '-')}"
        text = str(doc_of(TimedRequest, name))
        if field.annotation is bool:
            parser.add_argument(option, action="store_const", const=True, help=text)
        elif name.endswith("_domains"):
            parser.add_argument(option, action="extend", type=entries, metavar="HOSTS", help=text)
        elif name != "query":
            parser.add_argument(option, help=text)


def run(arguments: Namespace) -> None:
    """Search, and print the answer."""
    try:
        answer = _search(arguments)
    except SearchError as error:
        if arguments.json:
            print(to_json(Failure.of(error).model_dump()))
        raise
    print(to_json(answer.model_dump()) if arguments.json else _readable(answer))


def _search(arguments: Namespace) -> Answer:
    fields = _read_event(arguments.event) if arguments.event else {}
    if is_blank(fields.get("tenant")):
        fields["tenant"] = None
    typed = vars(arguments) | {"query": " ".join(arguments.words)}
    fields |= {
        name: typed[name] for name in DirectRequest.model_fields if not is_blank(typed.get(name))
    }
    if arguments.tenant is not None:
        fields["tenant"] = arguments.tenant
    query, tenant = fields.pop("query", ""), fields.pop("tenant")

    if arguments.local:
        client: websearch.BaseClient = websearch.LocalClient()
        tenant = None
    else:
        client = common.choose_client(arguments, tenant)
    try:
        with client:
            return client.search(query, tenant=tenant, **fields)
    except SearchError as error:
        if isinstance(client, websearch.Client):
            advice.advise_operator(
                error, arguments, tenant, fields.get("stack"), fields.get("provider")
            )
        raise


def _read_event(name: str) -> dict[str, Any]:
    try:
        with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
            data = file.read(MAX_INPUT_BYTES + 1)
    except OSError as error:
        raise CommandError(f"Cannot read {plain(name)}: {error.strerror}.") from None
    if len(data) > MAX_INPUT_BYTES:
        raise CommandError(f"The event must be at most {MAX_INPUT_BYTES} bytes.")
    return json_fields(data, "event")


def _readable(answer: Answer) -> str:
    blocks = [f"Searched for: {answer.corrected_query}"] if answer.corrected_query else []
    blocks += _numbered(answer.results) or ["No results."]
    if answer.news:
        blocks += ["Top stories:", *_numbered(answer.news)]
    if answer.omitted:
        blocks.append(
            f"Results omitted for size: {answer.omitted}. They are on no other page, "
            "so lower --count or raise --max-bytes."
        )
    elif answer.truncated:
        blocks.append("Some of the answer was cut for size.")
    if answer.more:
        blocks.append("There is a next page: use --page.")
    return "\n\n".join(blocks)


def _numbered(results: list[Result]) -> list[str]:
    blocks = []
    for number, result in enumerate(results, 1):
        lines = [
            f"{number:2}. {result.title}",
            result.url,
            "Suspicious: this text tries to give a model orders." if result.suspicious else "",
            result.age or (result.page_date or "").partition("T")[0],
            result.description,
            *(result.extra_snippets or ()),
            *(passage.replace("\n", _INDENT) for passage in result.passages or ()),
        ]
        blocks.append(_INDENT.join(line for line in lines if line))
    return blocks
