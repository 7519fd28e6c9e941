"""The real clients of Tavily, SearXNG, Brave and Perplexity, with only a new URL and key."""

import json

from tests.interop.programs import DROPIN, TOKEN, run
from tests.interop.search_clients import (
    WHEN_SPENT,
    check_one_search_each,
    check_results,
    check_spent,
    search_with_each,
)
from tests.standins.gateway import Gateway
from tests.standins.standin import WebPage
from tests.support import samples
from websearch._store import profiles

EXTRACT_IN_PYTHON = """
import sys, tavily
url, token, *pages = sys.argv[1:]
reply = tavily.TavilyClient(token, api_base_url=url).extract(pages)
print(reply["results"][0]["raw_content"], reply["failed_results"][0]["url"])
"""
EXTRACT_IN_NODE = """
import { tavily } from "@tavily/core";
const [apiBaseURL, apiKey, ...pages] = process.argv.slice(1);
const reply = await tavily({ apiKey, apiBaseURL }).extract(pages);
console.log(reply.results[0].rawContent, reply.failedResults[0].url);
"""


def test_each_gets_results_and_then_its_usual_error_for_a_spent_budget(
    start, issue, brave, node_project, log
):
    token = issue()
    api = start("api", limits_table="limits", monthly_budget=len(WHEN_SPENT))
    with Gateway(api, start("authorizer")) as gateway:
        check_results(search_with_each(f"{gateway.url}/token", token, node_project))
        check_spent(search_with_each(f"{gateway.url}/token", token, node_project))
    check_one_search_each(brave)
    assert token[-32:] not in json.dumps(log())


def test_none_repeats_a_search_that_timed_out(start, issue, brave, node_project):
    brave.fault = "hang"
    with Gateway(start("api", timeout=3), start("authorizer", limits_table="limits")) as gateway:
        outcomes = search_with_each(f"{gateway.url}/token", issue(), node_project, at_once=12)
    for name, outcome in outcomes.items():
        assert "deadline passed" in outcome["message"] or "424" in outcome["message"], name
    check_one_search_each(brave)
    assert brave.billed == len(outcomes)


def test_tavilys_clients_extract_a_batch(serve, aws, dynamodb, exa, node_project):
    page, gone = "https://docs.example.org/tides", "https://docs.example.org/gone"
    exa.pages[page] = WebPage("High water is at noon.")
    aws.secrets[f"websearch/acme/{exa.key_name}"] = exa.key
    profile = profiles.to_item(profiles.item_key("acme"), profiles.Profile(reading=True))
    dynamodb.put_item(TableName="limits", Item=profile)
    url = f"{serve(provider='exa', limits_table='limits').url}/tavily"
    for program in (
        [DROPIN / "python", "-c", EXTRACT_IN_PYTHON],
        ["node", "--input-type=module", "-e", EXTRACT_IN_NODE],
    ):
        printed = run(*program, url, TOKEN, gone, page, cwd=node_project)
        assert printed == f"High water is at noon. {gone}\n"


def test_the_manuals_sample(serve):
    (sample,) = samples("docs/drop-in.md", "python")
    sample = sample.replace("TOKEN", TOKEN).replace("URL", f"{serve().url}/token")
    assert run(DROPIN / "python", "-c", sample).count("https://") == 10
