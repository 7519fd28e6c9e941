"""`websearch search`, `read` and `usage`: each makes one call, through any client."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic import BaseModel

import websearch
from websearch._contract.answer import Answer, Failure, Result, day_of, to_json
from websearch._contract.errors import SearchError
from websearch._contract.hints import counted
from websearch._contract.json_input import MAX_INPUT_BYTES, json_fields
from websearch._contract.operations import READ, SEARCH, A, Operation
from websearch._contract.reading import PageText
from websearch._contract.request import doc_of
from websearch._contract.tenant_info import DailyUsage, MonthlyUsage
from websearch._contract.text import plain
from websearch._contract.values import entries, is_blank, is_placeholder, word
from websearch.cli import common, options, output
from websearch.cli.common import CommandError, option_for

_INDENT = "\n    "
_SUSPICIOUS = "Suspicious: this text tries to give a model orders."


def add_search_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `search`, with an option for every field of a request."""
    parser.set_defaults(run=partial(_run, SEARCH, _print_answer))
    parser.description = "Run one search, and print its results."
    parser.add_argument("words", nargs="*", metavar="QUERY", help="what to search for")
    _add_options(parser, SEARCH.request)


def add_read_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `read`."""
    parser.set_defaults(run=partial(_run, READ, _print_page))
    parser.description = "Read one page, and print its text."
    parser.add_argument(
        "address", nargs="?", metavar="PAGE", help="the address of the page to read"
    )
    _add_options(parser, READ.request)


def add_usage_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `usage`."""
    parser.set_defaults(
        run=_show_usage,
        no_arguments="usage takes no name. For a tenant's bill, see `websearch tenant usage NAME`.",
    )
    parser.description = "Show one tenant its searches in a month, and what is left of its budget."
    parser.epilog = (
        "It signs in as `websearch search` does. For the bill, with costs, "
        "see `websearch tenant usage`."
    )
    parser.add_argument("--url", metavar="API_URL", help="the stack's TokenApiUrl or ApiUrl")
    parser.add_argument("--tenant", help="the tenant, unless the token says which it is")
    parser.add_argument("--user", help="show only this user of the tenant")
    parser.add_argument("--month", metavar="YYYY-MM", help="default: the current one, in UTC")
    common.add_deployment_options(parser)
    options.FORMAT(parser)


def _add_options(parser: ArgumentParser, model: type[BaseModel]) -> None:
    common.add_client_options(parser)
    parser.add_argument(
        "--event", metavar="FILE", help="read fields from JSON (- is standard input)"
    )
    parser.add_argument(
        "--local", action="store_true", help="ask from this machine, ignoring any tenant or --url"
    )
    parser.add_argument("--json", action="store_true", help="print the answer or failure as JSON")
    for name, field in model.model_fields.items():
        option = option_for(name)
        text = str(doc_of(model, name))
        if field.annotation is bool:
            parser.add_argument(option, action="store_const", const=True, help=text)
        elif name.endswith("_domains"):
            parser.add_argument(option, action="extend", type=entries, metavar="HOSTS", help=text)
        elif name == "provider":
            common.add_provider_option(parser)
        elif not field.is_required():
            parser.add_argument(option, help=text)


def _run(operation: Operation[A], show: Callable[[A], None], arguments: Namespace) -> None:
    """Ask, and print the answer."""
    try:
        answer = _ask(operation, arguments)
    except SearchError as error:
        if arguments.json:
            print(to_json(Failure.of(error).model_dump()))
        raise
    if arguments.json:
        print(to_json(answer.model_dump()))
    else:
        show(answer)


def _ask(operation: Operation[Any], arguments: Namespace) -> Any:
    """Search or read, through the client that the options choose. Failures gain advice."""
    fields, to_read = _fields(operation, arguments), operation is READ
    tenant = fields["tenant"]
    if arguments.local:
        client = common.local_client(arguments, to_read=to_read)
    else:
        client = common.choose_client(arguments, tenant, to_read=to_read)
    try:
        with client:
            if not is_blank(arguments.provider):
                fields["provider"] = common.picked_provider(arguments, client)
            if to_read:
                return client.read(fields.pop("url", ""), **fields)
            return client.search(fields.pop("query", ""), **fields)
    except SearchError as error:
        if isinstance(client, websearch.Client):
            from websearch.admin import _advice  # It loads the operator's tools.

            stack, asked = common.open_admin(arguments).stack, fields.get("provider")
            for line in _advice.explain(stack, error, tenant, fields.get("stack"), asked):
                error.add_note(line)
        raise


def _fields(operation: Operation[Any], arguments: Namespace) -> dict[str, Any]:
    """The request's fields: those of any event, and over them those that were typed."""
    fields = _read_event(arguments.event) if arguments.event else {}
    named = fields.pop("operation", None)
    if not is_placeholder(named) and word(str(named)) != operation.name:
        raise CommandError(f"The event's operation must be {operation.name} for this command.")
    # The option --url is the API's address, and not the page's.
    first = (
        {"url": arguments.address} if operation is READ else {"query": " ".join(arguments.words)}
    )
    typed, names = vars(arguments) | first, operation.direct_request.model_fields
    fields |= {name: typed[name] for name in names if not is_blank(typed.get(name))}
    for name in ("tenant", "user"):  # An empty option is refused, but an event's is left out.
        if typed[name] is not None or is_blank(fields.get(name)):
            fields[name] = typed[name]
    if arguments.local:
        fields["tenant"] = None
    return fields


def _read_event(name: str) -> dict[str, Any]:
    with options.opened(name) as file:
        data = file.read(MAX_INPUT_BYTES + 1)
    if len(data) > MAX_INPUT_BYTES:
        raise CommandError(f"The event must be at most {MAX_INPUT_BYTES} bytes.")
    return json_fields(data, "event")


def _print_answer(answer: Answer) -> None:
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
    print("\n\n".join(blocks))


def _numbered(results: list[Result]) -> list[str]:
    blocks = []
    for number, result in enumerate(results, 1):
        lines = [
            f"{number:2}. {result.title}",
            result.url,
            _SUSPICIOUS if result.suspicious else "",
            result.age or day_of(result),
            result.description,
            *(result.extra_snippets or ()),
            *(passage.replace("\n", _INDENT) for passage in result.passages or ()),
        ]
        blocks.append(_INDENT.join(line for line in lines if line))
    return blocks


def _print_page(page: PageText) -> None:
    if page.suspicious:
        output.note(_SUSPICIOUS)
    if page.next_start:
        output.note(f"There is more: use --start {page.next_start} --provider {page.provider}.")
    print("\n".join(filter(None, (page.title, page.url))) + f"\n\n{page.text}")


def _show_usage(arguments: Namespace) -> None:
    """Ask for the usage, and print it."""
    if arguments.url is None and arguments.tenant is None:
        raise CommandError(
            "Give --url or --tenant. For every tenant, see `websearch tenant usage`."
        )
    for name in ("month", "user"):  # An unset variable in a script must not choose other figures.
        if getattr(arguments, name) == "":
            raise CommandError(f"--{name} is empty. Name a {name}, or leave the option out.")
    with common.choose_client(arguments, arguments.tenant) as client:
        usage = client.usage(arguments.month, tenant=arguments.tenant, user=arguments.user)

    if arguments.format == "json":
        print(to_json(usage.model_dump()))
        return
    if arguments.format == "table":
        print(plain(_summary(usage)))
    if usage.days or arguments.format == "csv":
        # A user has no days, so its whole month is one row.
        whole = DailyUsage(day=None, provider=None, searches=usage.searches)
        days = [whole] if usage.user else usage.days
        rows = ((plain(day.day or ""), plain(day.provider or ""), day.searches) for day in days)
        output.print_rows(arguments.format, list(DailyUsage.model_fields), rows)


def _summary(usage: MonthlyUsage) -> str:
    searches = counted(usage.searches, "search", "searches")
    who = f"{usage.user} of {usage.tenant}" if usage.user else usage.tenant
    used = f"{who} made {searches} in {usage.month}"
    if usage.monthly_budget is None:
        return f"{used}."
    return f"{used}, which leaves {usage.remaining} of its budget of {usage.monthly_budget}."
