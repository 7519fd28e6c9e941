"""The doctor's checks of one tenant: its settings, and a billed search with each provider."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from websearch._clients.invoke import Client
from websearch._contract.answer import Answer
from websearch._contract.errors import (
    MissingSecret,
    ProviderAuth,
    QuotaExceeded,
    RateLimited,
    described,
)
from websearch._contract.restrictions import UNRESTRICTED
from websearch._tenants import counters, shared, table
from websearch._tenants.profiles import Entry, Profile
from websearch.admin._doctor.steps import Problem, Skip, Step, Subject, failing
from websearch.admin._doctor.trials import TRIALS, Trial

LONGEST_PAUSE = 5  # Some keys allow one search a second.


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
                raise Problem(f"No key is stored for {entry}.", self._about_the_key(entry))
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
