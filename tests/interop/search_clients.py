"""Runs the real clients of other search APIs, and says what each of them should come to."""

import json

from tests.interop.programs import DROPIN, HERE, run

# What each client raises for a budget that is used up.
WHEN_SPENT = {
    "tavily-python": "ForbiddenError",
    "tavily-python-async": "ForbiddenError",
    "tavily-core": "Error",
    "langchain-tavily": "ValueError",
    "langchain-brave": "Exception",
    "langchain-searxng": "ValueError",
    "brave-client-web": "BraveSearchAPIError",
    "brave-client-news": "BraveSearchAPIError",
    "perplexityai": "AuthenticationError",
    "litellm-tavily": "BadRequestError",
    "litellm-searxng": "PaymentRequiredError",
    "litellm-brave": "RateLimitError",
    "litellm-perplexity": "AuthenticationError",
}


def search_with_each(url, token, node_project, at_once=1):
    """The outcome of one search for each client, by its name."""
    python = run(DROPIN / "python", HERE / "python/search_once.py", url, token, at_once)
    node = run("node", "tavily.js", url, token, cwd=node_project)
    outcomes = json.loads(python.splitlines()[-1]) | json.loads(node)
    assert outcomes.keys() == WHEN_SPENT.keys()
    return outcomes


def check_results(outcomes):
    for name, outcome in outcomes.items():
        assert outcome.get("results"), (name, outcome)
        for title, url, text in outcome["results"]:
            assert (bool(title), url[:8], bool(text)) == (True, "https://", True), name


def check_spent(outcomes):
    assert {name: outcome.get("error") for name, outcome in outcomes.items()} == WHEN_SPENT
    silent = [name for name, outcome in outcomes.items() if "budget" not in outcome["message"]]
    assert silent == [
        "langchain-brave",
        "brave-client-web",
        "brave-client-news",
    ]  # They show no body.


def check_one_search_each(brave):
    asked = sorted(seen.params["q"] for seen in brave.seen)
    assert asked == sorted(f"class {name}" for name in WHEN_SPENT)
