"""The doctor's checks of one tenant: its settings, and billed searches with each provider.

A trial tries what the manual lists as unconfirmed about a provider, where a search or two can
settle it. It passes if the provider behaves as we assume, and fails if something that the manual
offers would not work with this key.
"""

import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from websearch._clients.invoke import Client
from websearch._contract.answer import Answer
from websearch._contract.errors import (
    InvalidRequest,
    MissingSecret,
    ProviderAuth,
    QuotaExceeded,
    RateLimited,
    described,
)
from websearch._contract.hosts import host_of
from websearch._contract.request import MAX_QUERY_CHARS
from websearch._contract.restrictions import UNRESTRICTED
from websearch._store import counters, shared, table
from websearch._store.profiles import Entry, Profile
from websearch.admin._changes import is_shared_key
from websearch.admin._doctor.steps import Problem, Skip, Step, Subject, failing

LONGEST_PAUSE = 5  # Some keys allow one search a second.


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


def steps(subject: Subject, tenant: str, *, with_trials: bool) -> Iterator[Step]:
    """The tenant's checks. Its settings are read now, since they say how many will be billed."""
    try:
        examined = _Tenant(subject, tenant, _profile(subject, tenant))
    except Exception as error:  # noqa: BLE001 - the step raises it again
        yield failing("tenant", error)
        return
    yield Step("tenant", examined.check_state)
    for provider in dict.fromkeys(entry.provider for entry in examined.entries):
        yield Step(provider, partial(examined.check_provider, provider), billed_searches=1)
        for trial in TRIALS.get(provider, ()) if with_trials else ():
            run = partial(examined.try_out, provider, trial)
            yield Step(f"{provider}: {trial.name}", run, trial.searches)


def _profile(subject: Subject, tenant: str) -> Profile:
    """What holds for the tenant. Its list is never empty."""
    subject.roster.look_up(tenant)
    if not subject.deployment.uses_table:
        return Profile(providers=(subject.catalog.usual,))
    return subject.standings.in_force(tenant)


class _Tenant:
    def __init__(self, subject: Subject, name: str, profile: Profile) -> None:
        self._subject = subject
        self._name = name
        self._profile = profile
        self._answering: set[str] = set()
        self.entries = profile.providers

    def check_state(self) -> str:
        subject = self._subject
        state = counters.state(subject.table.get(table.item_key(self._name)))
        if state != "enabled":
            enable = subject.command(f"tenant enable {self._name}")
            raise Problem(f"It is {state}.", f"If that is not meant, run {enable}.")
        plan = f" on the plan {self._profile.plan}" if self._profile.plan else ""
        return f"It is {state}{plan}. Its providers: {', '.join(map(str, self.entries))}."

    def check_provider(self, provider: str) -> str:
        self._subject.require_enabled()
        entries = [entry for entry in self.entries if entry.provider == provider]
        for entry in entries:  # A search could fall over from one that has no key to the next.
            owner = shared.OWNER if entry.is_shared else self._name
            if self._subject.missing_key(owner, provider):
                advice = self._about_the_key(entry) + self._about_sharing(provider)
                raise Problem(f"No key is stored for {entry}.", advice)
        kinds = self._profile.restrictions.kinds or UNRESTRICTED.kinds
        try:
            self._search(provider, "python", kind=kinds[0], count=1)
        except (MissingSecret, ProviderAuth) as error:
            raise Problem(described(error), self._about_the_key(entries[0])) from None
        except QuotaExceeded as error:
            show = self._subject.command(f"tenant show {self._name}")
            advice = "Add credit with the provider." if error.status else f"See {show}."
            raise Problem(described(error), advice) from None
        self._answering.add(provider)
        return "It answered a search."

    def try_out(self, provider: str, trial: Trial) -> str:
        if provider not in self._answering:
            raise Skip("A plain search must work first.")
        if self._profile.restrictions != UNRESTRICTED:
            raise Skip("The tenant's restrictions would change the search. Try another tenant.")
        return trial.run(partial(self._search, provider))

    def _search(self, provider: str, query: str, **options: Any) -> Answer:
        deployment = self._subject.deployment
        if len(self.entries) > 1:
            options["provider"] = provider
        with Client(deployment.outputs["SearchFunction"], deployment.session) as client:
            try:
                return client.search(query, tenant=self._name, **options)
            except RateLimited as error:  # It was not billed, so it can be sent again.
                time.sleep(min(error.retry_after or 1, LONGEST_PAUSE))
            return client.search(query, tenant=self._name, **options)

    def _about_the_key(self, entry: Entry) -> str:
        if entry.is_shared:
            words = f"shared set-key {entry.provider}"
        elif entry.provider not in self._subject.catalog.names:  # It cannot be loaded here.
            words = f"tenant set-key {self._name} --name NAME"
        else:
            words = f"tenant set-key {self._name} --provider {entry.provider}"
        return f"Run {self._subject.command(words)}."

    def _about_sharing(self, provider: str) -> str:
        subject, entry = self._subject, Entry(provider, is_shared=True)
        is_stored = is_shared_key(subject.table.get(shared.item_key(provider)))
        if not is_stored or entry in self.entries or not subject.deployment.uses_table:
            return ""
        command = subject.command(f"tenant providers {self._name} LIST")
        return f" Or, to use the shared key, put {entry} in its list with {command}."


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
}
