from typing import get_type_hints

import pytest

from websearch import InvalidRequest, Request, parse
from websearch._clients.base import Options
from websearch._contract.json_input import json_fields
from websearch._contract.request import DirectRequest, TimedRequest


def refusal(fields, model=Request):
    with pytest.raises(InvalidRequest) as caught:
        parse(fields, model)
    assert caught.value.__context__ is None  # pydantic's own error holds the input
    return caught.value.message


def test_defaults():
    assert parse({"query": "q"}).model_dump() == {
        "query": "q",
        "kind": "web",
        "count": 10,
        "country": None,
        "language": None,
        "freshness": "any",
        "safesearch": "moderate",
        "include_domains": (),
        "exclude_domains": (),
        "page": 1,
        "extra_snippets": False,
        "with_news": False,
        "max_bytes": 131072,
    }


ACCEPTED = {
    "query": [
        (" a \n b\ud800", "a b"),
        ("x" * 500 + "  ", "x" * 500),
        ("w " * 75, "w " * 74 + "w"),
    ],
    "kind": [(" News ", "news"), ("PASSAGES", "passages")],
    "count": [(1, 1), (20, 20), (5.0, 5), ("5", 5), (" 05 ", 5), ("5.0", 5)],
    "country": [("fr", "FR"), (" uk", "GB"), ("All", "ALL")],
    "language": [("FR", "fr"), ("pt_BR", "pt-br"), ("zh-Hant-TW", "zh-hant-tw"), ("es-419",) * 2],
    "freshness": [
        *zip(("pd", "PW", "pm", "py"), ("day", "week", "month", "year"), strict=True),
        ("Week", "week"),
        ("ANY", "any"),
        ("2026-01-01 TO 2026-01-01", "2026-01-01to2026-01-01"),
    ],
    "safesearch": [("OFF", "off")],
    "include_domains": [
        ("Example.com, https://example.com/,*.example.com,example.com.,", ("example.com",)),
        ([".gov", "bücher.de", "xn--bcher-kva.de", ""], ("gov", "xn--bcher-kva.de")),
        ('["a.com", "b.com"]', ("a.com", "b.com")),
        (" ['a.com'] ", ("a.com",)),
        ("[]", ()),
        ('["null"]', ()),
        ("*.edu,10.1.2.3", ("edu", "10.1.2.3")),
        (["faß.de"], ("xn--fa-hia.de",)),
        ([f"s{n % 20}.org" for n in range(200)], tuple(f"s{n}.org" for n in range(20))),
    ],
    "page": [("10", 10)],
    "extra_snippets": [(True, True), (" TRUE", True), ("false", False)],
    "max_bytes": [(4096, 4096), ("131072", 131072)],
    "timeout": [(2, 2), ("0.5", 0.5), (".5", 0.5), ("5e-05", 0.00005)],
    "stack": [("Prod.1", "Prod.1")],
    "into": [(True, "_websearch"), (False, ""), (" a.B_2 ", "a.B_2")],
}
REFUSED = {
    "query": ["", " \u200b", None, 5, ["a"], "x" * 501, "w " * 76],
    "kind": ["images", 1],
    "count": [0, 21, True, 5.5, "1_0", "٥", "1e1", "-1", [5], float("nan"), 1e400, "9" * 5000],
    "country": ["USA", "U", "ß", "1A", "US\nX", 1],
    "language": ["french", "f", "fr-", "en-US&x=1", 1],
    "freshness": ["hour", "2026-02-30to2026-03-01", "2026-03-01to2026-01-01", "2026-01-01"],
    "safesearch": ["on", False],
    "include_domains": [
        *("a.com/path", "a b.com", "a.com:80", "u@a.com", "a..com", "*", ".", "a.com?x", "%61.com"),
        *("a.com\n$boost", "a.com,site=b.com", "$discard", "a|b", "a^", "a＄b.com", "a*.com"),
        ["a.com,b.com"],
        ["a.com", "null"],
        '["a.com"',
        "[" * 60_000,
        ["a.com", 1],
        "a.com..",
        ["a.com"] * 201,
        {"a.com": 1},
        "x" * 64 + ".com",
        "a." * 130 + "com",
        [f"s{n}.org" for n in range(21)],
    ],
    "exclude_domains": ["a.com/path"],
    "page": [0, 11],
    "extra_snippets": ["yes", 1],
    "max_bytes": [4095, 131073],
    "timeout": [0, -1, True, "soon", float("inf"), float("nan"), 10**400],
    "stack": ["a/b", "-a", "a\n", "x" * 65, 1, "\ud800"],
    "raise_errors": ["yes", 1],
    "into": ["$.a", "a..b", "a.", "a b", "a[0]", 1, "a." * 16 + "a"],
}


def cases(table):
    return [
        pytest.param(name, case, id=f"{name}-{number}")
        for name, values in table.items()
        for number, case in enumerate(values)
    ]


@pytest.mark.parametrize(("name", "case"), cases(ACCEPTED))
def test_values_are_read_as_people_write_them(name, case):
    assert getattr(parse({"query": "q", name: case[0]}, DirectRequest), name) == case[1]


@pytest.mark.parametrize(("name", "value"), cases(REFUSED))
def test_a_bad_value_is_refused_by_name(name, value):
    assert refusal({"query": "q", name: value}, DirectRequest).startswith(f"{name} must be ")


@pytest.mark.parametrize("blank", [None, "", " ", "null", "None", " undefined", ["null"], [None]])
def test_blank_means_not_given(blank):
    required = {"query": "q", "tenant": "acme", "user": "ada"}
    fields = dict.fromkeys([*DirectRequest.model_fields, "search_lang"], blank) | required
    assert parse(fields, DirectRequest) == parse(required, DirectRequest)


def test_a_query_or_a_tenant_may_be_a_word_for_nothing():
    event = parse({"query": "None", "tenant": "null"}, DirectRequest)
    assert event.query == "None"
    assert event.tenant == "null"


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("all", "single word"),
        ("wikipedia", "single word"),
        ("https://wikipedia/", "single word"),
        (["-a.com"], "starts with a minus"),
        (["1.2.3"], "not a whole IP address"),
        ("2026", "not a whole IP address"),
        ("a.com/path", "not a host name"),
    ],
)
def test_a_filter_that_could_match_nothing_is_refused_with_its_cause(value, cause):
    assert cause in refusal({"query": "q", "include_domains": value})


def test_a_suffix_survives_the_trip_from_a_client_to_the_service():
    request = parse({"query": "q", "include_domains": ".gov,a.org"})
    assert parse(request.model_dump()).include_domains == ("gov", "a.org")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("blocked_domains", "exclude_domains"),
        ("excludeDomains", "exclude_domains"),
        ("exclude_domain", "exclude_domains"),
        ("allowed_domains", "include_domains"),
        ("search_domain_filter", "include_domains"),
        ("max_results", "count"),
        ("numResults", "count"),
        ("time_range", "freshness"),
        ("startPublishedDate", "freshness"),
        ("topic", "kind"),
        ("q", "query"),
        ("safe_search", "safesearch"),
        ("user_location", "country"),
        ("Langauge", "language"),
    ],
)
def test_the_hint_names_the_field_that_was_meant(typed, meant):
    assert refusal({"query": "q", typed: 1}).endswith(f"Did you mean {meant}?")


@pytest.mark.parametrize(
    "typed", ["max_uses", "search_depth", "include_images", "include_answer", "not_include_domains"]
)
def test_no_hint_is_better_than_a_wrong_one(typed):
    assert "Did you mean" not in refusal({"query": "q", typed: 1})


@pytest.mark.parametrize(
    ("kind", "option", "value"),
    [
        ("passages", "page", 2),
        ("passages", "extra_snippets", True),
        ("passages", "with_news", True),
        ("news", "with_news", True),
    ],
)
def test_an_option_that_does_not_suit_the_kind_is_refused_by_name(kind, option, value):
    assert refusal({"query": "q", "kind": kind, option: value}).startswith(f"{option} must be")


def test_a_refusal_says_what_is_allowed_and_never_the_value():
    assert (
        refusal({"query": "q", "count": "sesame"}) == "count must be a whole number from 1 to 20."
    )


def test_the_first_fault_is_named_and_unknown_fields_come_first():
    assert refusal({"page": 0, "count": 0, "query": "q"}).startswith("count ")
    assert refusal({"freshnes": None}) == "Unknown field 'freshnes'. Did you mean freshness?"


def test_an_unknown_name_is_made_printable_and_short():
    message = refusal({"\x1b[2J\ud800" + "z" * 999: 1})
    assert message.startswith(f"Unknown field '?[2J?{'z' * 35}'. The fields are query, kind,")


@pytest.mark.parametrize("name", ["tenant", "stack", "into", "endpoint", "headers", "goggles"])
def test_a_request_cannot_reach_past_its_fields(name):
    assert f"Unknown field '{name}'" in refusal({"query": "q", name: "x"}, TimedRequest)


def test_search_lang_is_another_spelling_of_language():
    assert parse({"query": "q", "search_lang": "fr"}).language == "fr"
    assert parse({"query": "q", "search_lang": "pt_BR", "language": "PT-br"}).language == "pt-br"
    assert "search_lang" in refusal({"query": "q", "search_lang": "fr", "language": "de"})
    assert "search_lang" in refusal({"query": "q", "search_lang": 5, "language": "de"})


@pytest.mark.parametrize("fields", [None, "q", ["q"], 1])
def test_only_an_object_is_a_request(fields):
    assert "JSON object" in refusal(fields)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'{\n"query": }', "line 2, column 10"),
        (b'{"query": "caf\xe9"}', "UTF-8"),
        (b"[" * 60_000, "nests too deeply"),
        (b"[]", "JSON object"),
        (b'{"page": 1, "page": 2}', "page must be given only once"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_broken_json_is_explained(data, cause):
    with pytest.raises(InvalidRequest, match=cause):
        json_fields(data, "body")


def test_the_clients_options_are_the_events_fields():
    own = {"query", "tenant", "raise_errors", "into"}
    assert set(get_type_hints(Options)) == set(DirectRequest.model_fields) - own


def test_a_request_may_be_built_as_any_pydantic_model_is():
    request = Request(query="q", country=None, search_lang="FR")
    assert request.language == "fr"
    assert Request.model_validate(request.model_dump()) == request
