"""The doctor's checks of one tenant: its settings, and billed searches with each entry.

A trial tries what the manual lists as unconfirmed about a provider, where a search or two can
settle it. It passes if the provider behaves as we assume, and fails if something that the manual
offers would not work with this key.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from websearch._contract.answer import Answer
from websearch._contract.errors import InvalidRequest, NoKey, SearchError, described
from websearch._contract.hosts import host_of
from websearch._contract.request import MAX_QUERY_CHARS
from websearch._contract.restrictions import UNRESTRICTED
from websearch._store.profiles import Entry
from websearch.admin import _advice, _probes, _tenants
from websearch.admin._doctor.steps import (
    READ_THE_LOG,
    Problem,
    Skip,
    Step,
    failing,
    require_enabled,
)
from websearch.admin._serving import Prospect
from websearch.admin._stack import Stack

Search = Callable[..., Answer]

_REPORT = "Please report this, with the output of --json."
_SITE = "python.org"  # Its documentation is on a subdomain.
_LONG_QUERY = ("international " * 40)[:MAX_QUERY_CHARS]  # within every limit on words
_FULL_ANSWER = 10
_ADULT_QUERY = "free porn videos"
_ADULT_HOST = re.compile(r"porn|xxx|xvideos|xnxx|xhamster")


class Trial(NamedTuple):
    """One question, and the most billed searches that it takes."""

    name: str
    run: Callable[[Search], str]
    searches: int = 1


def steps(stack: Stack, tenant: str, *, with_trials: bool) -> Iterator[Step]:
    """The tenant's checks. Its settings are read now, since they say how many will be billed."""
    try:
        examined = _Tenant(stack, tenant)
    except Exception as error:  # noqa: BLE001 - the step raises it again
        yield failing("tenant", error)
        return
    yield Step("tenant", examined.check_state)
    untried = dict(TRIALS) if with_trials else {}
    for prospect in examined.prospects:
        provider, is_tried = prospect.entry.provider, bool(prospect.kind)
        yield Step(str(prospect.entry), partial(examined.check_entry, prospect), int(is_tried))
        for trial in untried.pop(provider, ()) if is_tried else ():
            run = partial(examined.try_out, prospect, trial)
            yield Step(f"{provider}: {trial.name}", run, trial.searches)


class _Tenant:
    def __init__(self, stack: Stack, name: str) -> None:
        view = _tenants.look_up(stack, name)
        self._stack = stack
        self._name = name
        self._state = view.tenant(name).state or "enabled"
        self._profile = _tenants.in_force(view, name)
        self._answering: set[Entry] = set()
        self.prospects = _probes.prospects(view, name)

    def check_state(self) -> str:
        if self._state != "enabled":
            enable = self._stack.suggest("tenant", "enable", self._name)
            raise Problem(f"It is {self._state}.", f"If that is not meant, run: {enable}")
        plan = f" on the plan {self._profile.plan}" if self._profile.plan else ""
        return f"It is enabled{plan}. Its list: {', '.join(map(str, self._profile.providers))}."

    def check_entry(self, prospect: Prospect) -> str:
        """An entry that searches pass over is no fault, unless they pass over all."""
        require_enabled(self._stack)
        entry = prospect.entry
        if prospect.reason and any(each.kind for each in self.prospects):
            raise Skip(f"Searches pass it over. {prospect.why_not}")
        if prospect.reason:
            advice = (
                self._advice(prospect.reason, entry) if isinstance(prospect.reason, NoKey) else ""
            )
            raise Problem(prospect.why_not, advice or "Change the tenant's list or restrictions.")
        try:
            _probes.try_entry(self._stack, self._name, None, prospect)
        except SearchError as error:
            advice = self._advice(error, entry) or READ_THE_LOG
            raise Problem(f"{described(error)} The {entry.payer} pays for it.", advice) from None
        self._answering.add(entry)
        return f"It answered a search, which the {entry.payer} pays for."

    def try_out(self, prospect: Prospect, trial: Trial) -> str:
        if prospect.entry not in self._answering:
            raise Skip("A plain search must work first.")
        if self._profile.restrictions != UNRESTRICTED:
            raise Skip("The tenant's restrictions would change the search. Try another tenant.")
        return trial.run(partial(_probes.try_entry, self._stack, self._name, None, prospect))

    def _advice(self, error: SearchError, entry: Entry) -> str:
        return "\n".join(_advice.explain(self._stack, error, self._name, None, entry.full_name))


# The trials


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


def _dates(search: Search) -> str:
    """Undated pages are dropped, so any that pass the provider's filter leave the answer short."""
    found = search("python release", freshness="year", count=_FULL_ANSWER).count
    if found < _FULL_ANSWER:
        raise Problem(f"freshness left only {found} of {_FULL_ANSWER} results.", _REPORT)
    return "freshness fills an answer with dated pages."


def _adult_sites(search: Search) -> str:
    """For a provider that has no safesearch. Nothing is assumed, so either finding passes."""
    if any(map(_ADULT_HOST.search, _hosts(search(_ADULT_QUERY)))):
        return "Adult sites came back. A tenant's floor for safesearch keeps this provider out."
    return "No adult site came back, although this provider promises no filter."


def _long_news_query(search: Search) -> str:
    try:
        search(_LONG_QUERY, kind="news", count=1)
    except InvalidRequest as error:
        if error.field != "query":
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
    "aws": (Trial("a suffix", _suffix), Trial("dates", _dates), Trial("adult sites", _adult_sites)),
}
