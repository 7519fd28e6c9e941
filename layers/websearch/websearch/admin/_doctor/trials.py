"""What the manual lists as unconfirmed about each provider, where a search or two can settle it.

A trial passes if the provider behaves as we assume, and fails if something that the manual offers
would not work with this key.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from websearch._contract.answer import Answer
from websearch._contract.errors import InvalidRequest, described
from websearch._contract.hosts import host_of
from websearch._contract.request import MAX_QUERY_CHARS
from websearch.admin._doctor.steps import Problem, Skip

Search = Callable[..., Answer]

_REPORT = "Please report this, with the output of --json."
_SITE = "python.org"  # Its documentation is on a subdomain.
_LONG_QUERY = ("international " * 40)[:MAX_QUERY_CHARS]  # within every limit on words
_ADULT_QUERY = "free porn videos"
_ADULT_HOST = re.compile(r"porn|xxx|xvideos|xnxx|xhamster")


class Trial(NamedTuple):
    """One question, and the most billed searches that it takes."""

    name: str
    run: Callable[[Search], str]
    searches: int = 1


def _hosts(answer: Answer) -> list[str]:
    return [host_of(result.url) or "" for result in answer.results]


def _subdomains(search: Search) -> str:
    hosts = _hosts(search("python class attribute documentation", include_domains=[_SITE]))
    if not set(hosts) - {_SITE, f"www.{_SITE}"}:
        raise Problem("include_domains found nothing on a site's subdomains.", _REPORT)
    return "include_domains covers a site's subdomains."


def _suffix(search: Search) -> str:
    if not search("passport application", include_domains=[".gov"]).results:
        raise Problem("include_domains found nothing under a suffix.", _REPORT)
    return "include_domains takes a suffix."


def _passages_are_filtered(search: Search) -> str:
    """An unknown parameter would be ignored, so only a difference shows that this one is taken."""

    def has_adult_sites(level: str) -> bool:
        answer = search(_ADULT_QUERY, kind="passages", safesearch=level)
        return any(map(_ADULT_HOST.search, _hosts(answer)))

    try:
        if not has_adult_sites("off"):
            raise Skip("Even without safesearch no adult site came back, so this settles nothing.")
    except InvalidRequest as error:
        raise Skip(described(error)) from None
    if has_adult_sites("strict"):
        raise Problem(
            "Adult sites came back under strict.",
            f"Take passages out of the kinds of every tenant that needs safesearch. {_REPORT}",
        )
    return "Adult sites came back under off, and not under strict."


def _long_news_query(search: Search) -> str:
    try:
        search(_LONG_QUERY, kind="news", count=1)
    except InvalidRequest as error:
        if "query" not in error.message:
            raise Problem("Its refusal is not understood as one of the query.", _REPORT) from None
        return "It is refused, and the caller is told why."
    return "It is taken."


def _is_taken(search: Search, *, advice: str, query: str = "python", **options: Any) -> str:
    try:
        search(query, count=1, **options)
    except InvalidRequest as error:
        raise Problem(described(error), advice) from None
    return "It is taken."


_PLAN_ADVICE = "Change the plan, or give tenants that need safesearch another provider."

TRIALS = {
    "brave": (
        Trial("subdomains", _subdomains),
        Trial("a suffix", _suffix),
        Trial("safesearch for passages", _passages_are_filtered, searches=2),
        Trial("a long news query", _long_news_query),
    ),
    "tavily": (
        Trial("strict safesearch", partial(_is_taken, advice=_PLAN_ADVICE, safesearch="strict")),
        Trial("traditional Chinese", partial(_is_taken, advice=_REPORT, language="zh-TW")),
    ),
    "exa": (Trial("the news category", partial(_is_taken, advice=_REPORT, kind="news")),),
    "serper": (Trial("subdomains", _subdomains),),
    "perplexity": (Trial("a long query", partial(_is_taken, advice=_REPORT, query=_LONG_QUERY)),),
}
