"""What holds for any input at all."""

import json

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.standins.brave import hit, web
from tests.standins.events import with_cognito, with_jwt
from tests.standins.server import http
from tests.support import EVENT, ROOT, outcome
from websearch import InvalidRequest, Request, clean, parse
from websearch._contract.request import DirectRequest

OPENAPI = json.loads((ROOT / "docs/openapi.json").read_text())
REPLY = jsonschema.Draft202012Validator(
    OPENAPI
    | {"oneOf": [{"$ref": f"#/components/schemas/{name}"} for name in ("Answer", "Failure")]}
)

PIECES = ["<b>", "</b>", "<", ">", "&amp;", "&#", "xD800;", '"', "\\", " ", "\0", "\ud800", "語😀"]
text = st.text(st.characters(exclude_categories=())) | st.lists(st.sampled_from(PIECES)).map(
    "".join
)
long_text = st.builds(lambda piece, times: piece * times, text, st.integers(1, 600))
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(text, inner, max_size=3),
    max_leaves=8,
)
hosts = st.sampled_from(["a.org", "X.a.org.", "nota.org", "a.org.evil.test", "bücher.de", "b.org"])
VALID = {
    "kind": st.sampled_from(["web", "News "]),
    "count": st.integers(1, 20) | st.just("7"),
    "country": st.sampled_from(["uk", "all", ""]),
    "search_lang": st.sampled_from(["pt_BR", "zh-Hant", None]),
    "freshness": st.sampled_from(["pd", "2026-01-01 to 2026-01-02"]),
    "include_domains": st.lists(hosts),
    "exclude_domains": st.lists(hosts).map(",".join),
    "extra_snippets": st.booleans(),
    "max_bytes": st.integers(4096, 9000),
}
requests = st.fixed_dictionaries({"query": text}, optional=VALID)
odd_fields = st.dictionaries(
    st.sampled_from(list(DirectRequest.model_fields)) | text, anything, max_size=2
)
odd_requests = st.builds(dict.__or__, requests, odd_fields)


def well_formed(reply):
    """Check a reply against the published schema, and return its size on the wire."""
    REPLY.validate(reply)
    assert outcome(reply) != "internal_error"
    return len(json.dumps(reply, ensure_ascii=False, allow_nan=False).encode())


def test_any_event_gets_a_well_formed_reply(start, brave):
    search = start()
    brave.always = http(200, web(hit()))

    @settings(max_examples=300)
    @given(anything | odd_requests.map(lambda fields: {"tenant": "acme"} | fields))
    def check(event):
        if isinstance(event, dict) and event.get("raise_errors") is True:
            del event["raise_errors"]
        reply = search(event)
        while "ok" not in reply or len(reply) == 1:
            (reply,) = reply.values()  # `into`
        assert well_formed(reply)

    check()


@pytest.mark.parametrize("build", [with_jwt, with_cognito])
def test_any_gateway_event_gets_a_well_formed_reply(start, brave, build):
    api = start("api")
    brave.always = http(200, web(hit()))
    sound = st.builds(build, body=odd_requests | text | st.binary(), query=st.just("") | text)
    damage = st.dictionaries(st.sampled_from(list(build())), anything, max_size=1)

    @settings(max_examples=200)
    @given(anything | st.builds(dict.__or__, sound, damage))
    def check(event):
        reply = api(event)
        assert str(reply["statusCode"]) in OPENAPI["components"]["responses"]
        assert well_formed(json.loads(reply["body"])) == len(reply["body"].encode())

    check()


@pytest.mark.parametrize("provider", ["brave", "searxng"])
def test_any_body_gets_a_reply_that_fits_and_obeys_the_filters(start, brave, provider):
    search = start(provider=provider, searxng_url=brave.url, denied_domains="x.a.org")
    url = st.builds("https://{}{}".format, hosts, st.just("/") | text)
    rest = dict.fromkeys(("description", "content", "age", "page_age"), long_text | anything)
    hits = st.lists(
        st.fixed_dictionaries(
            {"title": long_text, "url": url},
            optional=rest | {"extra_snippets": st.lists(long_text)},
        )
        | anything,
        max_size=8,
    )
    shaped = st.builds(lambda h, q: web(*h, altered=q) | {"results": h}, hits, long_text)

    @settings(max_examples=200)
    @given(
        shaped | shaped.map(dict) | anything | st.binary(), st.integers(4096, 9000), st.booleans()
    )
    def check(body, max_bytes, snippets):
        brave.always = http(200, body)
        filters = {"include_domains": "a.org,xn--bcher-kva.de,b.org", "exclude_domains": "b.org"}
        options = {"max_bytes": max_bytes, "extra_snippets": snippets and provider == "brave"}
        reply = search(EVENT | filters | options)
        assert well_formed(reply) <= max_bytes
        for result in reply.get("results", ()):
            assert result["title"]
            assert f".{result['source']}".endswith((".a.org", ".xn--bcher-kva.de"))
            assert result["source"] != "x.a.org"

    check()


@settings(max_examples=300)
@given(requests)
def test_a_parsed_request_survives_a_round_trip(fields):
    try:
        request = parse(fields)
    except InvalidRequest:
        request = parse(fields | {"query": "q"})
    assert type(request) is Request
    assert parse(request.model_dump()) == parse(json.loads(request.model_dump_json())) == request


@settings(max_examples=300)
@given(text, st.booleans())
def test_clean_text_is_utf8_with_single_spaces_and_no_controls(raw, html):
    cleaned = clean(raw, html=html)
    assert cleaned == " ".join(cleaned.encode().decode().split())
    assert all(character >= " " for character in cleaned)
