"""The client that runs the search in this process, with no AWS."""

import os
from functools import partial

from websearch._call import Call
from websearch._clients.base import BaseClient
from websearch._contract.answer import Answer
from websearch._contract.errors import MissingSecret, ProviderAuth, SettingsError
from websearch._contract.request import DirectRequest
from websearch._net.client_dialer import ClientDialer
from websearch._net.fetch import provider_endpoint
from websearch._service import Service
from websearch._settings import Settings
from websearch._tenants.keys import KeyStore, read_key
from websearch.providers import open_provider


class LocalClient(BaseClient):
    """Calls the provider from this process, under the service's own deadline, checks and cleaning.

    It has one key and no tenants, so it has no limits or restrictions. It writes no log.

    Args:
        key: The provider's key. The default is the variable that the provider names, such as
            `BRAVE_SEARCH_KEY` or `TAVILY_API_KEY`.
        **settings: Any field of `Settings`, in place of its `WEBSEARCH_` variable.
    """

    def __init__(self, key: str | None = None, **settings: object) -> None:
        loaded = Settings.load(os.environ, **settings)
        if "limits_table" in settings or loaded.monthly_budget or loaded.rate_per_second:
            raise SettingsError("LocalClient counts nothing, so it cannot keep a budget or a pace.")
        provider = open_provider(loaded.provider, loaded)
        self._key_names = " and ".join(provider.secrets)
        texts = {
            name: os.environ.get(name, "") if key is None else key for name in provider.secrets
        }
        self._has_keys = all(read_key(text, name) for name, text in texts.items())
        keys = KeyStore(None, loaded.secret_prefix, texts)
        self._service = Service(
            loaded, provider, keys, partial(provider_endpoint, settings=loaded, dialer=ClientDialer)
        )

    def check_key(self) -> None:
        """Raise `MissingSecret` if there is no usable key. This sends nothing."""
        if not self._has_keys:
            raise MissingSecret(f"Set {self._key_names} to the provider's key, which is one word.")

    def close(self) -> None:
        """Close the client's idle connections."""
        self._service.close()

    def _send(self, request: DirectRequest) -> Answer:
        self.check_key()
        call = Call(self._service)
        call.admit("local")
        try:
            return call.run("search", lambda: call.search(request))
        except ProviderAuth as error:
            if error.message == ProviderAuth.message:  # Here there is no operator to ask.
                error.message = f"The provider refused the key. Check {self._key_names}."
                error.args = (error.message,)
            raise
