"""The public names, and what importing them loads."""

import subprocess
import sys
from inspect import isclass, isfunction

import pytest

import websearch
import websearch.admin
import websearch.providers
import websearch.testing
from tests.support import KEY, ROOT
from websearch._edges.routes import NATIVE, PROTOCOLS


def modules_after(script):
    script += "\nimport sys; print(*sys.modules)"
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=ROOT / "layers/websearch", text=True
    )
    return printed.splitlines()[-1].split()


@pytest.mark.parametrize(
    "package", [websearch, websearch.admin, websearch.providers, websearch.testing]
)
def test_every_public_class_and_function_has_a_docstring(package):
    public = {name: getattr(package, name) for name in package.__all__}
    defined = {name: value for name, value in public.items() if isclass(value) or isfunction(value)}
    assert [name for name, value in defined.items() if not value.__doc__] == []


def test_importing_every_public_name_loads_no_aws_code():
    loaded = modules_after("from websearch import *; import websearch.testing")
    assert [name for name in loaded if name.startswith(("boto", "aws_"))] == []


@pytest.mark.parametrize(
    ("function", "unwanted"),
    [
        ("search", ("websearch._edges.gateway",)),
        ("api", ("websearch._edges.invocation",)),
        ("authorizer", ("pydantic.main", "websearch._core.service")),
    ],
)
def test_a_cold_start_loads_no_client_and_no_other_protocol(monkeypatch, function, unwanted):
    monkeypatch.setenv("WEBSEARCH_LIMITS_TABLE", "limits")
    loaded = modules_after(f"import runpy; runpy.run_path('../../functions/{function}/app.py')")
    unwanted += ("websearch._clients", "websearch._tool.mcp", "websearch._tool.specs")
    unwanted += ("boto3", "botocore.session", "botocore.client", "botocore.credentials")
    unwanted += ("websearch._net.client_dialer", "websearch._edges.dropin")
    unwanted += ("websearch.providers.aws", "websearch._aws.own_account")
    unwanted += tuple(module for name, module in PROTOCOLS.items() if name != NATIVE)
    assert [name for name in loaded if name.startswith(unwanted)] == []


OPERATORS_TOOLS = ("websearch.admin", "websearch.cli.tenant", "boto")


def modules_after_command(*words):
    return modules_after(
        "import sys, websearch.cli\n"
        f"try: sys.exit(websearch.cli.main({words!r}))\n"
        "except SystemExit as end: assert end.code == 0"
    )


def test_help_loads_no_command():
    unwanted = (*OPERATORS_TOOLS, "websearch.cli.client_commands", "websearch.cli.stdio")
    assert [name for name in modules_after_command("--help") if name.startswith(unwanted)] == []


@pytest.mark.parametrize("command", ["read", "usage", "mcp"])
def test_a_callers_command_starts_without_the_operators_tools(command):
    loaded = modules_after_command(command, "--help")
    assert [name for name in loaded if name.startswith(OPERATORS_TOOLS)] == []


def test_a_local_search_loads_neither_the_operators_tools_nor_mcp(brave, monkeypatch):
    monkeypatch.setenv("WEBSEARCH_BRAVE_URL", brave.url)
    monkeypatch.setenv("BRAVE_SEARCH_KEY", KEY)
    loaded = modules_after_command("search", "tides")
    unwanted = (*OPERATORS_TOOLS, "websearch._tool.mcp")
    assert [name for name in loaded if name.startswith(unwanted)] == []


@pytest.mark.parametrize("function", ["search", "api", "authorizer"])
def test_a_function_asks_of_the_layer_only_the_one_name_that_every_release_keeps(function):
    source = (ROOT / "functions" / function / "app.py").read_text()
    imports = [line for line in source.splitlines() if "import " in line]
    assert imports == ["from websearch.handlers import make_handler"]
