"""Writes the reference pages that list what is in the code. `make docs` runs it."""

import argparse
import inspect
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from types import ModuleType, NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import yaml
from pydantic import BaseModel

import websearch.admin
import websearch.providers
import websearch.testing
from websearch._contract.errors import BY_CODE
from websearch._contract.request import doc_of
from websearch.cli import build_parser
from websearch.providers.adapter import Adapter
from websearch.providers.interface import Provider

DOCS = Path(__file__).parent
NOTICE = "<!-- `make docs` writes this page. Edit {}, and not this file. -->\n"


def pages() -> dict[str, str]:
    """The text of each generated page, by its file's name."""
    texts = {
        "python.md": [NOTICE.format("the docstrings"), *python_page()],
        "commands.md": [NOTICE.format("the command's help"), *commands_page()],
        "parameters.md": [NOTICE.format("template.yaml"), *parameters_page()],
        "providers.md": [providers_page()],
    }
    return {name: "\n".join(lines).rstrip() + "\n" for name, lines in texts.items()}


def table(header: list[str], rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    escaped = [[cell.replace("|", "\\|") for cell in cells] for cells in lines]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in escaped)


def python_page() -> Iterator[str]:
    """Every public name, with its signature and its docstring."""
    yield "# Python reference\n"
    yield (
        "These are all the public names. Modules whose names start with `_` are private.\n"
        "An argument or a field named `stack` is a [key stack](concepts.md#the-words).\n"
    )
    described: list[object] = []
    for package in (websearch, websearch.testing, websearch.admin, websearch.providers):
        yield f"## {package.__name__}\n"
        yield from _package(package, described)


def _package(package: ModuleType, described: list[object]) -> Iterator[str]:
    public = {name: getattr(package, name) for name in package.__all__}
    others = []
    errors = []
    for name, value in public.items():
        if value in described:
            others.append([f"`{name}`", "The same as in `websearch`."])
        elif value in BY_CODE.values():
            errors.append(f"`{name}`")
        elif get_origin(value) or not callable(value):
            others.append([f"`{name}`", f"`{_short(repr(value))}`"])
        else:
            yield f"### {name}\n"
            yield from _definition(name, value)
            described.append(value)
    if others:
        yield f"### Other names in {package.__name__}\n"
        yield table(["Name", "Is"], others)
    if errors:
        yield f"Each [error](reference.md#errors) is a `SearchError`: {', '.join(errors)}.\n"


def _definition(name: str, value: Any) -> Iterator[str]:
    if inspect.isfunction(value):
        yield f"`{name}{_signature(value)}`\n"
        yield _docstring(value)
        return

    base = value.__base__
    is_subclass = base.__name__ in (*websearch.__all__, *websearch.admin.__all__)
    fields = _fields(value)
    if not fields and "__init__" in vars(value) and not getattr(value, "_is_protocol", False):
        yield f"`{name}{_signature(value.__init__).removesuffix(' -> None')}`\n"
    yield _docstring(value).partition("\n- `")[0] if fields else _docstring(value)
    if is_subclass:
        yield f"A subclass of [`{base.__name__}`](#{base.__name__.lower()}).\n"
    if fields:
        inherited = _fields(base) if is_subclass else []
        yield _field_table(value, [field for field in fields if field not in inherited])

    for member_name, member in vars(value).items():
        if not member_name.startswith("_") and not (is_subclass and hasattr(base, member_name)):
            yield from _member(member_name, getattr(member, "__func__", member))


def _member(name: str, member: object) -> Iterator[str]:
    if isinstance(member, property):
        yield f"**`.{name}`**\n\n{_docstring(member)}"
    elif inspect.isfunction(member):
        prefix = "await " if inspect.iscoroutinefunction(member) else ""
        yield f"**`{prefix}.{name}{_signature(member)}`**\n\n{_docstring(member)}"


def _fields(model: Any) -> list[str]:
    if issubclass(model, BaseModel):
        return list(model.model_fields)
    return list(getattr(model, "_fields", None) or getattr(model, "__dataclass_fields__", ()))


def _field_table(model: Any, fields: list[str]) -> str:
    """Each field's type and meaning. A field whose meaning is written nowhere is an error."""
    types, meanings = get_type_hints(model), _meanings(model)
    if missing := [field for field in fields if field not in meanings]:
        raise ValueError(f"The docstring of {model.__name__} needs {missing} under Attributes.")
    rows = [[f"`{field}`", f"`{_type(types[field])}`", meanings[field]] for field in fields]
    return table(["Field", "Type", "Meaning"], rows)


def _meanings(model: Any) -> dict[str, str]:
    """What each field means, from the one place where that is written."""
    if model is websearch.Request:
        return {field: str(doc_of(model, field)) for field in model.model_fields}
    meanings = dict(re.findall(r"(?m)^- `(\w+)`: (.*)", _docstring(model)))
    if model is websearch.Settings:
        parameters = _template()["Parameters"]
        for field in model.model_fields:
            parameter = parameters.get(_parameter_of(field), {})
            meaning = parameter.get("Description") or _VARIABLES[_variable_of(field)]
            meanings.setdefault(field, f"{meaning}.")
    return meanings


def _type(hint: Any) -> str:
    """A type as it is written in code, and the same in every version of Python."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return " | ".join(map(_type, arguments))
    if origin is Literal:
        return " | ".join(map(repr, arguments))
    if origin:
        return f"{origin.__name__}[{', '.join(map(_type, arguments))}]"
    return {NoneType: "None", ...: "..."}.get(hint) or hint.__name__


def _signature(function: Any) -> str:
    """Parameters with their defaults, and the return type. The other types would crowd the line."""
    signature = inspect.signature(function)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for name, parameter in signature.parameters.items()
        if name not in ("self", "cls")
    ]
    text = str(signature.replace(parameters=parameters))
    return _short(re.sub(r"<class '([\w.]+)'>", r"\1", text))


def _short(text: str) -> str:
    """Types without their modules, spelt the same by every version of Python."""
    text = re.sub(r"\b(?:[a-z_]+\.)+(?=[A-Z])", "", text)
    return re.sub(r"Union\[(\w+), (.*)\]", r"\1 | \2", text)


def _docstring(value: object) -> str:
    """A docstring as Markdown, in which the entries under `Args:` and `Attributes:` are lists."""
    text = re.sub(r"\n {8}", " ", inspect.getdoc(value) or "")
    text = re.sub(r"(?m)^(Args|Attributes):\n", "", text)
    return re.sub(r"(?m)^ {4}([*\w]+): ", r"- `\1`: ", text) + "\n"


def commands_page() -> Iterator[str]:
    """Every command, with its arguments."""
    yield "# Command reference\n"
    yield (
        "A failure is a message on standard error and exit status 1. A mistake in the arguments\n"
        "is status 2. Never give a key or a token as an argument, because a machine's other\n"
        "users can see arguments. `websearch --version` prints the version.\n"
    )
    commands = list(_commands(build_parser()))
    uses = Counter(_row(action) for parser in commands for action in _options(parser))
    everywhere = [row for row, count in uses.items() if count == len(commands)]
    common = [row for row, count in uses.items() if 3 < count < len(commands)]
    yield "Every command takes these options, before or after its name, to choose the stack:\n"
    yield table(["Option", "Meaning"], everywhere)
    yield "These mean the same in each command that shows them:\n"
    yield table(["Option", "Meaning"], common)

    first_to_say: dict[str, str] = {}
    for parser in commands:
        words = [_usage(action) for action in parser._actions if not action.option_strings]
        words += [f"[{_usage(action)}]" for action in _options(parser) if _row(action) in common]
        summary = (parser.description or "").rstrip(".")
        epilog = parser.epilog or ""
        if epilog and (first := first_to_say.setdefault(epilog, parser.prog)) != parser.prog:
            epilog = f"It connects as [`{first}`](#{first.replace(' ', '-')}) does."
        yield f"## {parser.prog}\n"
        yield f"`{' '.join([parser.prog, *words])}`\n"
        yield f"{summary[:1].upper()}{summary[1:]}. {epilog}".rstrip() + "\n"
        rows = [_row(action) for action in parser._actions if action.help and action.dest != "help"]
        if own := [row for row in rows if row not in everywhere + common]:
            yield table(["Argument", "Meaning"], own)


def _commands(parser: argparse.ArgumentParser) -> Iterator[argparse.ArgumentParser]:
    groups = [
        action for action in parser._actions if isinstance(action, argparse._SubParsersAction)
    ]
    if not groups:
        yield parser
    for group in groups:
        for child in group.choices.values():
            yield from _commands(child)


def _options(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    return [action for action in parser._actions if action.option_strings and action.dest != "help"]


def _row(action: argparse.Action) -> tuple[str, str]:
    return f"`{_usage(action)}`", action.help or ""


def _usage(action: argparse.Action) -> str:
    value = (
        "|".join(action.choices) if action.choices else str(action.metavar or action.dest.upper())
    )
    if not action.option_strings:
        return f"[{value}]" if action.nargs in ("?", "*") else value
    option = action.option_strings[-1]
    return option if action.nargs == 0 else f"{option} {value}"


def parameters_page() -> Iterator[str]:
    """The template's parameters and outputs."""
    template = _template()
    yield "# Parameters and outputs\n"
    yield (
        "Set a parameter with [`make deploy`](deploy.md). Where there is a variable, it is how\n"
        "the functions receive the value, and `LocalClient` reads it too. An empty variable is\n"
        "unset. A bad one stops the start, with a message that names it.\n"
    )
    variables = {
        _parameter_of(field): f"`{_variable_of(field)}`"
        for field in websearch.Settings.model_fields
    }
    rows = [
        [f"`{name}`", _default(parameter), variables.get(name, ""), parameter["Description"]]
        for name, parameter in template["Parameters"].items()
    ]
    yield table(["Parameter", "Default", "Variable", "Meaning"], rows)
    yield "These variables have no parameter:\n"
    yield table(["Variable", "Meaning"], [[f"`{name}`", text] for name, text in _VARIABLES.items()])
    yield "## Outputs\n"
    yield "A deploy ends by printing these, and `websearch outputs` prints them later.\n"
    rows = [[f"`{name}`", output["Description"]] for name, output in template["Outputs"].items()]
    yield table(["Output", "Meaning"], rows)


def _template() -> Any:
    # The base loader reads CloudFormation's tags as plain values, and builds no objects.
    return yaml.load((DOCS.parent / "template.yaml").read_text(), yaml.BaseLoader)  # noqa: S506


def _parameter_of(setting: str) -> str:
    return setting.title().replace("_", "")


def _variable_of(setting: str) -> str:
    return f"WEBSEARCH_{setting.upper()}"


_VARIABLES = {
    "WEBSEARCH_RECORDS_TABLE": "The table that counts users. Without it, none is counted",
    "WEBSEARCH_LIMITS_TABLE": "The table's name, which the template sets. Without it there are no "
    "limits or restrictions, and a budget or a pace is refused",
    "WEBSEARCH_ENV_FALLBACK": "For running a handler on your own machine: with true, a tenant that "
    "has no secret uses the key in the provider's variable, such as `BRAVE_SEARCH_KEY`",
    "SSL_CERT_FILE": "A file of authorities to trust for the provider, in place of the system's",
    "AWS_CA_BUNDLE": "The same, for calls to AWS",
}


def _default(parameter: dict[str, Any]) -> str:
    default = f"`{parameter['Default']}`" if parameter["Default"] else ""
    others = [
        value for value in parameter.get("AllowedValues", ()) if value != parameter["Default"]
    ]
    return f"{default} (or {', '.join(others)})" if 0 < len(others) <= 2 else default


# Each row of the providers' table is a search, which every provider is asked to build.
_SEARCHES: dict[str, dict[str, object]] = {
    "`kind` news": {"kind": "news"},
    "`kind` passages": {"kind": "passages"},
    "`country`": {"country": "FR"},
    "`country` for news": {"country": "FR", "kind": "news"},
    "`language`": {"language": "fr"},
    "`freshness`, a period": {"freshness": "week"},
    "`freshness`, two dates": {"freshness": "2026-01-01to2026-03-31"},
    "`safesearch` strict": {"safesearch": "strict"},
    "A suffix in `include_domains`": {"include_domains": ".gov"},
    "`page`": {"page": 2},
    "`extra_snippets`": {"extra_snippets": True},
    "`with_news`": {"with_news": True},
}
_TABLE_NOTICE = "<!-- `make docs` writes this table from the providers' code. -->\n\n"


def providers_page() -> str:
    """The page as it was written, with a new table of what each provider can do and costs."""
    names = list(websearch.providers.BUILT_IN)
    providers = [websearch.providers.load_provider(name, websearch.Settings()) for name in names]
    rows = [
        ["Key", *(", ".join(f"`{key}`" for key in each.secrets) or "none" for each in providers)],
        ["1,000 searches", *(f"${Adapter(each).traits.price}" for each in providers)],
        ["1,000 pages read", *map(_page_price, providers)],
    ]
    for label, fields in _SEARCHES.items():
        rows.append([label, *(_can_search(provider, fields) for provider in providers)])
    before, _, rest = (DOCS / "providers.md").read_text(encoding="utf-8").partition(_TABLE_NOTICE)
    after = rest.partition("\n\n")[2]
    return f"{before}{_TABLE_NOTICE}{table(['', *(f'`{name}`' for name in names)], rows)}\n{after}"


def _page_price(provider: Provider) -> str:
    price = getattr(provider, "page_price", None)
    return "no" if price is None else f"${price:.2f}".removesuffix(".00")


def _can_search(provider: Provider, fields: dict[str, object]) -> str:
    def builds(**others: object) -> bool:
        request = websearch.parse({"query": "tides", **fields, **others})
        try:
            Adapter(provider).check(request)
        except websearch.InvalidRequest:
            return False
        return True

    if builds():
        return "yes"
    return "with `language`" if builds(language="fr") else "no"


if __name__ == "__main__":
    for file_name, page in pages().items():
        (DOCS / file_name).write_text(page, encoding="utf-8")
