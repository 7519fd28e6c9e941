"""LibreChat's search tool, which searches and then reads, with the manual's settings."""

import json
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from tests.apps.programs import HERE, LIBRECHAT, environment
from tests.standins.corpus import corpus
from tests.standins.standin import WebPage
from tests.support import QUERY


@pytest.fixture
def librechat(stack, tmp_path):
    """Calls the tool, and returns what the model is told, what was found and what was logged."""
    shutil.copytree(HERE / "node", tmp_path, dirs_exist_ok=True)
    (tmp_path / "node_modules").symlink_to(LIBRECHAT / "node_modules")
    settings = environment(
        tmp_path,
        TAVILY_API_KEY=stack.token,
        TAVILY_SEARCH_URL=f"{stack.url}/tavily/search",
        TAVILY_EXTRACT_URL=f"{stack.url}/tavily/extract",
    )

    def librechat():
        command = ["node", "librechat.js", QUERY]
        done = subprocess.run(
            command, cwd=tmp_path, env=settings, capture_output=True, text=True, timeout=180
        )
        assert done.returncode == 0, done.stderr
        assert stack.token not in done.stdout + done.stderr
        outcome = SimpleNamespace(**json.loads(done.stdout.splitlines()[-1]))
        assert not outcome.strays
        return outcome

    return librechat


def test_a_search_works_for_a_tenant_that_may_not_read(librechat, platform, brave, exa):
    platform.tenant(providers="brave,exa")
    outcome = librechat()
    assert len(outcome.found["organic"]) == 8, outcome
    assert outcome.found["organic"][0]["link"] in outcome.content
    assert ([seen.params["q"] for seen in brave.seen], exa.billed) == ([QUERY], 0)


def test_the_model_gets_the_pages_even_if_they_have_moved(librechat, stack, platform, exa):
    for number, document in enumerate(corpus().search(QUERY)):
        text = f"Only page {number} has this sentence, which no search result quotes."
        exa.pages[document.url] = WebPage(text, final_url=f"https://example.org/moved/{number}")
    outcome = librechat()
    assert outcome.content.count("which no search result quotes") == exa.billed == 5, outcome
    paths = [seen.path.removeprefix("/token/tavily") for seen in stack.gateway.seen]
    assert (paths, platform.searches(), outcome.logged) == (["/search", "/extract"], 6, [])


def test_a_spent_budget_is_reported_and_not_tried_again(librechat, stack, platform, brave):
    platform.set("acme", monthly_budget=1)
    assert librechat().found["organic"]
    stack.gateway.seen.clear()
    outcome = librechat()
    assert "432" in outcome.found["error"], outcome
    assert (len(stack.gateway.seen), brave.billed, platform.searches()) == (1, 1, 1)
