"""Who serves a request, and that what a tenant is told agrees with what a search does."""

import json
from itertools import permutations

import pytest

from tests.standins import events
from tests.standins.server import http
from tests.standins.standin import WebPage
from tests.support import EVENT, QUERY, SECRET, outcome
from websearch import ReadTool, Tool
from websearch._clients.base import BaseClient, decode, given_fields

CAPABILITIES = {"tenant": "acme", "operation": "capabilities"}
URL = "https://tides.example/tables"
READ = {"tenant": "acme", "operation": "read", "url": URL}
MODERATE = EVENT | {"safesearch": "moderate"}


class HandlerClient(BaseClient):
    def __init__(self, handler):
        self._handler = handler

    def _ask(self, operation, request):
        event = json.loads(json.dumps({"operation": operation.name} | given_fields(request)))
        return decode(json.dumps(self._handler(event)).encode(), operation.answer)


@pytest.fixture
def keyless(platform, aws):
    """A tenant with no key of its own, on the list that falls back on the operator's."""
    platform.tenant(providers="brave,brave:shared")
    platform.share("brave", monthly_budget=1)
    del aws.secrets[SECRET]
    return platform.start


def test_a_spent_shared_key_is_not_blamed_on_a_tenant_that_has_no_key(keyless, log):
    search = keyless()
    assert [outcome(search(EVENT)) for _ in range(2)] == ["ok", "quota_exceeded"]
    answered, refused = log()
    assert "FellOver" not in answered
    assert (refused["blame"], refused["Fault.service"]) == ("service", 1)


def test_a_later_page_passes_over_an_entry_with_no_key(keyless):
    assert keyless()(EVENT | {"page": 2})["ok"]


def test_a_later_page_fails_over_only_to_the_same_providers_other_entry(platform, brave, serper):
    platform.tenant(providers="brave,serper,brave:shared")
    platform.share("brave", monthly_budget=5)
    brave.script.append(brave.refusal("rate_limit"))
    assert platform.start()(EVENT | {"page": 2})["provider"] == "brave"
    assert platform.bill() == {"brave operator": 1}
    assert serper.connections == 0


def test_a_missing_key_is_the_error_only_if_no_other_entry_could_be_tried(platform, aws, serper):
    platform.tenant(providers="brave,serper")
    del aws.secrets[SECRET]
    search = platform.start()
    serper.fault = "no_credit"
    assert outcome(search(EVENT)) == "quota_exceeded"
    reply = search(EVENT | {"kind": "passages"})
    assert (outcome(reply), reply["provider"]) == ("missing_secret", "brave")


def test_a_key_that_cannot_be_used_is_a_failed_attempt(platform, aws, log):
    platform.tenant(providers="brave,exa")
    aws.secrets[SECRET] = "two words"
    assert platform.start()(EVENT)["provider"] == "exa"
    assert [each["outcome"] for each in log()[0]["attempts"]] == ["missing_secret", "ok"]


def test_a_shared_key_that_is_not_stored_is_the_operators_fault(platform, log):
    platform.tenant(providers="exa:shared,brave")
    assert platform.start()(EVENT)["provider"] == "brave"
    assert log()[0]["Fault.service"] == 1


def test_the_second_key_is_not_read_while_the_first_entry_answers(platform, aws):
    platform.tenant(providers="brave,tavily")
    assert platform.start()(EVENT)["ok"]
    assert len(aws.calls("GetSecretValue")) == 1


@pytest.mark.parametrize(
    ("named", "payer"), [("brave:own", "tenant"), ("Brave:Shared", "operator")]
)
def test_a_direct_invocation_can_pick_one_entry(platform, brave, named, payer):
    platform.tenant(providers="brave,brave:shared")
    platform.share("brave", monthly_budget=5)
    search = platform.start()
    assert search(EVENT | {"provider": named})["ok"]
    brave.script.append(brave.refusal("bad_key"))
    assert outcome(search(EVENT | {"provider": named})) == "provider_auth"
    assert platform.bill() == {f"brave {payer}": 1}


def test_over_http_a_tenant_cannot_pick_the_operators_key(platform, brave):
    platform.tenant(providers="brave,brave:shared")
    platform.share("brave", monthly_budget=5)
    event = events.with_jwt(body={"query": QUERY, "provider": "brave:shared"})
    assert json.loads(platform.start("api")(event)["body"])["error"]["field"] == "provider"
    assert not brave.seen


@pytest.mark.parametrize("providers", ["brave,tavily", "tavily,brave"])
def test_a_named_moderate_goes_only_to_entries_that_filter(platform, brave, tavily, providers):
    platform.tenant(providers=providers)
    search = platform.start()
    brave.fault = "rate_limit"
    assert outcome(search(MODERATE)) == "rate_limited"
    assert search(MODERATE | {"provider": "tavily"})["error"]["field"] == "safesearch"
    assert not tavily.seen
    for event in (EVENT, EVENT | {"safesearch": "off"}):
        assert search(event)["provider"] == "tavily"


@pytest.mark.parametrize("providers", ["tavily", "brave,tavily"])
def test_moderate_is_a_preference_for_a_tenant_with_no_entry_that_filters(platform, aws, providers):
    platform.tenant(providers=providers)
    del aws.secrets[SECRET]
    assert platform.start()(MODERATE)["provider"] == "tavily"


@pytest.mark.parametrize(
    ("pins", "arguments", "fails_over"),
    [
        ({}, {}, True),
        ({}, {"safesearch": "off"}, True),
        ({}, {"safesearch": "moderate"}, False),
        ({"safesearch": "moderate"}, {}, False),
    ],
)
def test_the_tool_names_moderate_only_if_someone_chose_it(
    platform, brave, pins, arguments, fails_over
):
    platform.tenant(providers="brave,tavily")
    brave.fault = "rate_limit"
    tool = Tool(HandlerClient(platform.start()), tenant="acme", **pins)
    assert tool.call({"query": QUERY} | arguments).is_error is not fails_over


def test_a_model_reads_a_long_page_whole_although_a_piece_fails(platform, tavily, exa):
    text = "\n\n".join(f"Paragraph {number} is about the tides." for number in range(400))
    tavily.pages[URL], exa.pages[URL] = WebPage(text), WebPage("A menu\n" * 200 + text)
    platform.tenant(providers="tavily,exa", reading=True)
    tool = ReadTool(HandlerClient(platform.start()), tenant="acme", any_url=True, max_bytes=4096)
    pieces = [json.loads(tool.call({"url": URL}))]
    tavily.script.append(http(500))
    while start := pieces[-1].get("next_start"):
        output = tool.call({"url": URL, "start": start, "provider": pieces[-1]["provider"]})
        if not output.is_error:
            pieces.append(json.loads(output))
    assert "".join(piece["text"] for piece in pieces) == text
    assert not exa.seen


def test_a_reader_with_no_key_is_not_a_second_reader(platform, aws, exa):
    exa.pages[URL] = WebPage("The tides turn twice a day.")
    platform.tenant(providers="tavily,exa", reading=True)
    del aws.secrets["websearch/acme/TAVILY_API_KEY"]
    assert platform.start()(READ | {"start": 4})["text"] == "tides turn twice a day."


def test_capabilities_leave_out_entries_with_no_key_unless_none_has_one(platform, aws):
    platform.tenant(providers="tavily,serper", reading=True)
    del aws.secrets["websearch/acme/TAVILY_API_KEY"]
    can = platform.start()(CAPABILITIES)
    assert (can["kinds"], can["reading"], "page" in can["options"]) == (
        ("web", "news"),
        False,
        True,
    )
    del aws.secrets["websearch/acme/SERPER_API_KEY"]
    can = platform.start()(CAPABILITIES)
    assert ("passages" in can["kinds"], can["reading"]) == (True, True)


OPTIONS = {
    "country": {"country": "ALL"},
    "language": {"language": "fr"},
    "freshness": {"freshness": "month"},
    "safesearch": {"safesearch": "strict"},
    "page": {"page": 2},
    "extra_snippets": {"extra_snippets": True},
    "with_news": {"with_news": True},
}


@pytest.mark.parametrize("restrictions", [{}, {"safesearch": "moderate"}, {"kinds": "news"}])
@pytest.mark.parametrize("providers", list(permutations(["tavily", "brave:shared", "serper"], 2)))
def test_what_is_offered_is_served_and_the_rest_is_refused(
    platform, tavily, providers, restrictions
):
    tavily.pages[URL] = WebPage("Tides")
    platform.tenant(providers=",".join(providers), reading=True, **restrictions)
    platform.share("brave", monthly_budget=100)
    ask = platform.start()
    can = ask(CAPABILITIES)
    assert ask(READ)["ok"] == can["reading"]
    for kind in ("web", "news", "passages"):
        assert ask(EVENT | {"kind": kind})["ok"] == (kind in can["kinds"])
    for option, fields in OPTIONS.items():
        reply = ask(EVENT | {"kind": can["kinds"][0]} | fields)
        assert reply["ok"] == (option in can["options"]), option
