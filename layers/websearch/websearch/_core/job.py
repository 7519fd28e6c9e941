"""One request's deadline, and what it reads of its tenant in that time: a profile and keys."""

from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial

from websearch._aws import calls
from websearch._base.background import in_background, right_now
from websearch._base.deadline import Deadline
from websearch._contract.errors import NoKey
from websearch._contract.request import Preference
from websearch._core.lineup import Lineup
from websearch._core.report import Report
from websearch._core.service import Service
from websearch._net.fetch import Signer
from websearch._store import shared, table
from websearch._store.keys import Key
from websearch._store.profiles import PLAIN, Entry, Profile
from websearch.providers.adapter import Adapter

MIN_FETCH_SECONDS = 1.0  # Providers answer in 0.3 to 1 s.

Keys = dict[str, Key]


def seconds_to_send(deadline_seconds: float) -> float:
    """How soon a search must be sent. Later, it would be billed and then most likely time out."""
    return deadline_seconds - min(MIN_FETCH_SECONDS, deadline_seconds / 2)


class Job:
    """What an operation works with. It reads each of the tenant's keys at most once.

    Attributes:
        deadline: When the caller must have its answer.
        send_by: The last moment at which a request may go to a provider.
        preferences: The fields of a search that may be given up, with the most wanted first.
    """

    def __init__(
        self,
        service: Service,
        report: Report,
        seconds: float,
        key_stack: str | None,
        preferences: Sequence[Preference],
    ) -> None:
        self.service = service
        self.report = report
        self.deadline = Deadline.after(seconds)
        self.send_by = Deadline.after(seconds_to_send(seconds))
        self.preferences = preferences
        self._key_stack = key_stack
        self._keys: dict[Entry, Future[Keys]] = {}

    def profile(self, *, is_key_needed: bool = False) -> Profile:
        """What holds for the tenant. While that is read, its likeliest key can be read too."""
        store, tenant = self.service.profiles, self.report.tenant
        if not store:
            return Profile(reading=True) if self.service.is_personal else PLAIN
        if profile := store.cached(tenant):
            return profile
        if is_key_needed:
            likely = (store.last_providers(tenant) or self.service.usual)[0]
            self._keys[likely] = in_background(partial(self._read_keys, likely))
        return calls.within(self.send_by.remaining(), table.STORE, partial(store.read, tenant))

    def lineup(self, *, is_key_needed: bool = True) -> Lineup:
        """The tenant's entries, as this instance finds them."""
        service, profile = self.service, self.profile(is_key_needed=is_key_needed)
        if not profile.providers:
            profile = profile._replace(providers=service.usual)
        self.report.provider = profile.providers[0].provider
        # Nothing depends on the key of a list's only entry. Its attempt reads that key while the
        # connection opens, and fails as the lineup would have if there is none.
        has_key = self._has_key if len(profile.providers) > 1 else lambda _: True
        return Lineup(
            profile,
            service.provider,
            has_key,
            service.settings.denied_domains,
            self._is_down,
            service.is_personal,
        )

    def keys(self, entry: Entry) -> Keys:
        """The keys that an entry needs, or the error that reading them gave."""
        if entry not in self._keys:
            self._keys[entry] = right_now(partial(self._read_keys, entry))
        return self._keys[entry].result()

    def signer(self, provider: Adapter) -> Signer | None:
        """What signs a request to this provider, if it takes AWS credentials."""
        if not provider.traits.aws_service:
            return None
        if not self.service.signer:
            raise NoKey(cause="no AWS credentials")
        return self.service.signer(provider.traits.aws_service, self.send_by)

    def _has_key(self, entry: Entry) -> bool:
        """A key that cannot be read may well be stored. Its attempt fails, and so is logged."""
        try:
            self.keys(entry)
        except Exception as error:  # noqa: BLE001 - `keys` raises it again in that attempt
            return not isinstance(error, NoKey)
        return True

    def _is_down(self, entry: Entry) -> bool:
        """Few searches try a provider that is down, so the others must tell the alarm of it too."""
        if is_down := self.service.upstreams[entry.provider].is_down():
            self.report.down.add(entry.provider)
        return is_down

    def _read_keys(self, entry: Entry) -> Keys:
        provider = self.service.provider(entry.provider)
        owner = (shared.OWNER, None) if entry.is_shared else (self.report.tenant, self._key_stack)
        names = provider.secrets if provider else ()
        return {name: self.service.keys.get(*owner, name, self.send_by) for name in names}
