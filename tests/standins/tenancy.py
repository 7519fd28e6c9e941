"""A stack with a table, in which tests store profiles and shared keys as the operator would."""

import time

from tests.standins.aws import set_limits
from websearch._contract.restrictions import Restrictions
from websearch._store import counters, days, profiles, shared, table


class Platform:
    def __init__(self, start, aws, dynamodb, stand_in):
        self._start, self._aws, self._dynamodb, self._stand_in = start, aws, dynamodb, stand_in

    def start(self, function="search", **settings):
        return self._start(function, limits_table="limits", **settings)

    def tenant(self, name="acme", providers="", plan=None, reading=None, **restrictions):
        """Store a tenant's profile, and its own key for each provider that is not shared."""
        profile = self._profile(providers, restrictions)._replace(plan=plan, reading=reading)
        self._put(profiles.item_key(name), profile)
        for entry in profile.providers:
            if not entry.is_shared:
                self._store_key(name, entry.provider)

    def plan(self, name, providers="", limits=None, **restrictions):
        profile = self._profile(providers, restrictions)._replace(limits=limits or {})
        self._put(profiles.plan_key(name), profile)

    def share(self, provider, **limits):
        self._store_key(shared.OWNER, provider)
        self.set(shared.KEY_PREFIX + provider, **limits)

    def set(self, name, **numbers):
        set_limits(self._dynamodb, name, **numbers)

    def item(self, name):
        return table.Table(self._dynamodb, "limits").read(table.item_key(name))

    def searches(self, name="acme"):
        return counters.searches(self.item(name), counters.month_of(time.time()))

    def bill(self, tenant="acme"):
        """This month's searches by provider and payer."""
        lines = days.lines(self.item(tenant), {}, counters.month_of(time.time()))
        return {f"{line.charge.provider} {line.charge.payer}": line.searches for line in lines}

    def _profile(self, providers, restrictions):
        entries = [
            profiles.Entry(text.removesuffix(":shared"), text.endswith(":shared"))
            for text in providers.split(",")
            if text
        ]
        return profiles.Profile(Restrictions.parse(**restrictions), tuple(entries))

    def _put(self, key, profile):
        self._dynamodb.put_item(TableName="limits", Item=profiles.to_item(key, profile))

    def _store_key(self, owner, provider):
        server = self._stand_in(provider)
        if server.key:
            self._aws.secrets[f"websearch/{owner}/{server.key_name}"] = server.key
