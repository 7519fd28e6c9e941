"""The client that runs the search in this process, with no AWS."""

import os
from collections.abc import Sequence
from functools import partial

from websearch._clients.base import BaseClient
from websearch._contract.errors import InvalidRequest, MissingSecret, ProviderAuth, SettingsError
from websearch._contract.operations import USAGE, A, Operation
from websearch._contract.request import Direct
from websearch._core.call import Call
from websearch._core.service import Service
from websearch._net.client_dialer import ClientDialer
from websearch._net.fetch import provider_endpoint
from websearch._settings import Settings
from websearch._store.keys import KeyStore, read_key
from websearch._store.profiles import Profile
from websearch.providers import usual_providers


class LocalClient(BaseClient):
    """Calls providers from this process, under the service's own deadline, checks and cleaning.

    It has no tenants, so it has no limits or restrictions, and may read pages. It writes no log.

    Args:
        key: The provider's key. The default is the variable that each provider names, such as
            `BRAVE_SEARCH_KEY` or `TAVILY_API_KEY`.
        **settings: Any field of `Settings`, in place of its `WEBSEARCH_` variable. `provider` may
            be a list, to fail over from one to the next.
    """

    def __init__(self, key: str | None = None, **settings: object) -> None:
        loaded = Settings.load(os.environ, **settings)
        if "limits_table" in settings or loaded.monthly_budget or loaded.rate_per_second:
            raise SettingsError("LocalClient counts nothing, so it cannot keep a budget or a pace.")
        providers = usual_providers(loaded)
        self._key_names = {provider.name: provider.secrets for provider in providers}
        if key is not None and sum(map(bool, self._key_names.values())) > 1:
            raise SettingsError("A key is for one provider. With a list, set each one's variable.")
        texts = {
            name: os.environ.get(name, "") if key is None else key
            for provider in providers
            for name in provider.secrets
        }
        self._unset = {name for name, text in texts.items() if not read_key(text, name)}
        open_endpoint = partial(provider_endpoint, settings=loaded, dialer=ClientDialer)
        keys = KeyStore(None, loaded.secret_prefix, texts)
        profile = Profile(reading=True)
        self._service = Service(loaded, providers, open_endpoint, keys, common_profile=profile)

    def check_key(self) -> None:
        """Raise `MissingSecret` if none of the providers has a usable key. This sends nothing."""
        if all(self._unset.intersection(names) for names in self._key_names.values()):
            raise MissingSecret(_how_to_set(next(iter(self._key_names.values()))))

    def close(self) -> None:
        """Close the client's idle connections."""
        self._service.close()

    def _ask(self, operation: Operation[A], request: Direct) -> A:
        if operation is USAGE:
            raise InvalidRequest("LocalClient counts no searches, so there is no usage to show.")
        if operation.is_counted:
            self.check_key()
        call = Call(self._service)
        call.admit("local")
        try:
            return call.run(operation, lambda: call.ask(operation, request))
        except (MissingSecret, ProviderAuth) as error:  # Here there is no operator to ask.
            names = self._key_names[call.report.provider]
            if isinstance(error, MissingSecret):
                error.message = _how_to_set(names)
            elif error.message == ProviderAuth.message:
                error.message = f"The provider refused the key. Check {' and '.join(names)}."
            error.args = (error.message,)
            raise


def _how_to_set(key_names: Sequence[str]) -> str:
    return f"Set {' and '.join(key_names)} to the provider's key, which is one word."
