"""Every refusal's log line says which rule was broken, and holds nothing that the caller wrote."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.standins.events import http_api, with_jwt
from tests.support import EVENT
from websearch import InvalidRequest
from websearch._contract.wording import GAP, without_values
from websearch.providers.brave import Brave

PRIVATE = "xyzzy"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"count": PRIVATE}, "count must be a whole number from 1 to 20."),
        ({"query": f"{PRIVATE} " * 200}, "query must be text of 1 to 500 characters"),
        ({"include_domains": f"{PRIVATE}.com/{PRIVATE}"}, "include_domains must be up to 20 hosts"),
        ({PRIVATE: 1}, "Unknown field '…'. The fields are …"),
        ({f"query {PRIVATE}": 1}, "Unknown field '…'."),
        ({"kind": "passages", "page": 2}, "page must be left out with kind passages"),
        ({"language": "fr", "search_lang": "de"}, "language and search_lang disagree."),
        ({"tenant": f"{PRIVATE}!"}, "Name a tenant:"),
        ({"provider": PRIVATE}, "provider: not in the list"),
    ],
)
def test_a_refused_field(start, log, fields, cause):
    start()(EVENT | fields)
    (line,) = log()
    assert line["cause"].startswith(cause)
    assert PRIVATE not in json.dumps(line)


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        (with_jwt(body=f"{{{PRIVATE}"), "The … is not valid JSON: see line …, column …."),
        (with_jwt(query=f"{PRIVATE}=1&{PRIVATE}=2"), "… must be given only once."),
        (with_jwt(query="count=1&count=2"), "count must be given only once."),
        (with_jwt(body="x" * 70000), "The body must be at most 65536 bytes."),
        (with_jwt(path=f"/tenants/{PRIVATE}/search"), "The path names another tenant"),
        (with_jwt(path="/tavily/search", body={"query": "a", "topic": PRIVATE}), "topic must be"),
        (with_jwt(path="/read", body={"url": f"ftp://{PRIVATE}"}), "url must be"),
        (with_jwt(method="GET", path="/usage", query=f"month={PRIVATE}"), "month"),
        (with_jwt(path="/mcp", body=PRIVATE), "The … is not valid JSON"),
        (with_jwt(path="/mcp", query=f"tool_name={PRIVATE}!"), "The tool's name"),
        (
            with_jwt(path="/tavily/search", body={"query": "a", "max_results": PRIVATE}),
            "max_results must",
        ),
        (
            with_jwt(path="/tavily/search", body={"query": "a", "start_date": PRIVATE}),
            "start_date must",
        ),
        (
            with_jwt(method="GET", path="/brave/res/v1/web/search", query=f"q=a&country={PRIVATE}"),
            "country must",
        ),
        (
            with_jwt(
                method="GET", path="/searxng/search", query=f"q=a&format=json&pageno={PRIVATE}"
            ),
            "page must",
        ),
        (http_api(), "The gateway verified no identity."),
        (with_jwt(path="/mcp", body=[PRIVATE]), "Batches are not served."),
        (with_jwt(path="/mcp") | {"headers": {"origin": PRIVATE}}, "This origin is not allowed."),
    ],
)
def test_a_refused_http_request(start, log, event, cause):
    start("api")(event)
    (line,) = log()
    assert line["cause"].startswith(cause.rstrip("."))
    assert PRIVATE not in json.dumps(line)


def test_what_mcp_clients_ask_as_a_matter_of_course_is_no_failure(start, log):
    api = start("api")
    api(with_jwt(method="GET", path="/mcp"))
    api(with_jwt(path="/mcp", body={"jsonrpc": "2.0", "id": 1, "method": "prompts/list"}))
    assert log() == []


def test_a_new_refusal_needs_to_do_nothing(start, log, monkeypatch):
    def build(self, request, keys):
        raise InvalidRequest(f"query must not be {request.query} on a Sunday.")

    monkeypatch.setattr(Brave, "build", build)
    start()(EVENT | {"query": PRIVATE})
    assert log()[0]["cause"] == "query must not be … on a Sunday."


@given(st.text(), st.text())
def test_nothing_but_literals_is_kept(first, second):
    kept = without_values(f"{first} must be {second}", [" must be ", "news"], ["kind"])
    assert not kept.removeprefix("kind").removeprefix("news").replace(" must be ", "").strip(GAP)
