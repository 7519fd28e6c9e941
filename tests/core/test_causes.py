"""Every refusal's log line says which rule was broken, and holds nothing that the caller wrote."""

import ast
import json

import pytest

from tests.standins.events import http_api, with_jwt
from tests.support import EVENT, ROOT
from websearch import InvalidRequest
from websearch.providers.brave import Brave

PRIVATE = "xyzzy"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"count": PRIVATE}, "count: not a whole number"),
        ({"count": 21}, "count: out of range"),
        ({"query": None}, "query: missing"),
        ({"query": PRIVATE * 200}, "query: too long"),
        ({"kind": PRIVATE}, "kind: not among the choices"),
        ({"include_domains": f"[{PRIVATE}"}, "include_domains: not valid"),
        ({"query": f"{PRIVATE} " * 200}, "query: too many words"),
        ({"include_domains": f"{PRIVATE}.com/{PRIVATE}"}, "include_domains: not a host"),
        ({PRIVATE: 1}, "field: unknown"),
        ({f"query {PRIVATE}": 1}, "field: unknown"),
        ({"kind": "passages", "page": 2}, "page: not with passages"),
        ({"language": "fr", "search_lang": "de"}, "language: differs from search_lang"),
        ({"tenant": f"{PRIVATE}!"}, "tenant: missing or not a name"),
        ({"provider": PRIVATE}, "provider: not in the list"),
    ],
)
def test_a_refused_field(start, log, fields, cause):
    start()(EVENT | fields)
    (line,) = log()
    assert line["cause"] == cause
    assert PRIVATE not in json.dumps(line)


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        (with_jwt(body=f"{{{PRIVATE}"), "body: not JSON"),
        (with_jwt(query=f"{PRIVATE}=1&{PRIVATE}=2"), "field: repeated"),
        (with_jwt(query="count=1&count=2"), "field: repeated"),
        (with_jwt(body="x" * 70000), "body: too large"),
        (with_jwt(path=f"/tenants/{PRIVATE}/search"), "path: another tenant"),
        (
            with_jwt(path="/tavily/search", body={"query": "a", "topic": PRIVATE}),
            "topic: not among the choices",
        ),
        (with_jwt(path="/read", body={"url": f"ftp://{PRIVATE}"}), "url: not a public site"),
        (with_jwt(method="GET", path="/usage", query=f"month={PRIVATE}"), "month: not a month"),
        (with_jwt(path="/mcp", body=PRIVATE), "message: not JSON"),
        (with_jwt(path="/mcp", query=f"tool_name={PRIVATE}!"), "tool name: not valid"),
        (
            with_jwt(path="/tavily/search", body={"query": "a", "max_results": PRIVATE}),
            "max_results: not a whole number in range",
        ),
        (
            with_jwt(path="/tavily/search", body={"query": "a", "start_date": PRIVATE}),
            "start_date: not a date",
        ),
        (
            with_jwt(method="GET", path="/brave/res/v1/web/search", query=f"q=a&country={PRIVATE}"),
            "country: not a country",
        ),
        (
            with_jwt(
                method="GET", path="/searxng/search", query=f"q=a&format=json&pageno={PRIVATE}"
            ),
            "pageno: not a whole number in range",
        ),
        (http_api(), "identity: not verified"),
        (with_jwt(path="/mcp", body=[PRIVATE]), "message: a batch"),
        (with_jwt(path="/mcp") | {"headers": {"origin": PRIVATE}}, "origin: not allowed"),
    ],
)
def test_a_refused_http_request(start, log, event, cause):
    start("api")(event)
    (line,) = log()
    assert line["cause"] == cause
    assert PRIVATE not in json.dumps(line)


def test_what_mcp_clients_ask_as_a_matter_of_course_is_no_failure(start, log):
    api = start("api")
    api(with_jwt(method="GET", path="/mcp"))
    api(with_jwt(path="/mcp", body={"jsonrpc": "2.0", "id": 1, "method": "prompts/list"}))
    assert log() == []


def test_a_providers_refusal_that_has_no_cause_gets_a_fixed_one(start, log, monkeypatch):
    def build(self, request, keys):
        raise InvalidRequest(f"query must not be {request.query} on a Sunday.")

    monkeypatch.setattr(Brave, "build", build)
    start()(EVENT | {"query": PRIVATE})
    assert log()[0]["cause"] == "request: refused by the provider"


def nodes_of_the_functions():
    package = ROOT / "layers/websearch/websearch"
    for path in package.rglob("*.py"):
        if path.relative_to(package).parts[0] not in ("admin", "cli", "_clients", "testing.py"):
            yield from ((path.name, node) for node in ast.walk(ast.parse(path.read_text())))


def name_of(node):
    return ast.unparse(node).rpartition(".")[2]


def refusal_classes(nodes):
    classes = [node for _, node in nodes if isinstance(node, ast.ClassDef)]
    found = [each for each in classes if each.name in ("InvalidRequest", "NoTenant")]
    for parent in found:  # The list grows, so subclasses of subclasses are found too.
        found.extend(each for each in classes if parent.name in map(name_of, each.bases))
    return found


def has_cause(node):
    return any(keyword.arg == "cause" for keyword in getattr(node, "keywords", ()))


def constructor_has_cause(definition):
    constructors = [each for each in definition.body if getattr(each, "name", "") == "__init__"]
    return any(has_cause(node) for each in constructors for node in ast.walk(each))


def test_every_refusal_in_the_functions_code_is_given_a_cause():
    nodes = list(nodes_of_the_functions())
    # A class whose own constructor passes a cause needs none from its callers.
    names = {each.name for each in refusal_classes(nodes) if not constructor_has_cause(each)}
    assert {"InvalidRequest", "NoTenant", "NotInSubscription", "BodyTooLarge"} <= names

    without = []
    for file, node in nodes:
        is_called = isinstance(node, ast.Call) and name_of(node.func) in names
        is_raised_bare = isinstance(node, ast.Raise) and node.exc and name_of(node.exc) in names
        if is_raised_bare or (is_called and not has_cause(node)):
            without.append(f"{file}:{node.lineno}")
    assert without == []
