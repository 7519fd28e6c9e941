"""The client that runs the search in this process, with no stack."""

import os
from collections.abc import Sequence
from typing import Any

from websearch._clients.base import BaseClient
from websearch._contract.errors import (
    ConnectionFailed,
    DnsFailed,
    InvalidRequest,
    MissingSecret,
    ProviderAuth,
    SearchError,
    SettingsError,
)
from websearch._contract.operations import USAGE, A, Operation
from websearch._contract.request import Direct
from websearch._core.call import Call
from websearch._core.service import Service
from websearch._net.client_dialer import ClientDialer
from websearch._settings import Settings
from websearch._store.keys import KeyStore, read_key
from websearch.providers import usual_providers


class LocalClient(BaseClient):
    """Calls providers from this process, under the service's own deadline, checks and cleaning.

    It has no tenants, so it has no limits or restrictions, and may read pages. It writes no log.

    Args:
        key: The provider's key. The default is the variable that each provider names, such as
            `BRAVE_SEARCH_KEY` or `TAVILY_API_KEY`.
        session: A boto3 session, whose credentials and region the provider `aws` uses in place of
            the default ones.
        **settings: Any field of `Settings`, in place of its `WEBSEARCH_` variable. `provider` may
            be a list, to fail over from one to the next.
    """

    def __init__(self, key: str | None = None, *, session: Any = None, **settings: object) -> None:
        loaded = Settings.load(os.environ, **settings)
        if "limits_table" in settings or loaded.monthly_budget or loaded.rate_per_second:
            raise SettingsError("LocalClient counts nothing, so it cannot keep a budget or a pace.")
        signer = None
        if "aws" in map(str.lower, loaded.provider_names):
            from websearch._aws.own_account import OwnAccount  # Only this provider needs boto3.

            account = OwnAccount(session, loaded.aws_search_region)
            loaded = Settings.load(os.environ, **settings | {"aws_search_region": account.region})
            signer = account.signer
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
        keys = KeyStore(None, loaded.secret_prefix, texts)
        self._service = Service(
            loaded, providers, keys, dialer=ClientDialer, signer=signer, is_personal=True
        )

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
        except SearchError as error:
            error.message = self._with_advice(error, call.report.provider)
            raise

    def _with_advice(self, error: SearchError, provider: str) -> str:
        """An error's message, for a caller who has no operator to ask."""
        if provider == "aws":
            return _with_regions(error, self._service.settings.aws_search_region)
        names = self._key_names[provider]
        if isinstance(error, MissingSecret):
            return _how_to_set(names)
        if isinstance(error, ProviderAuth) and error.is_generic:
            return f"The provider refused the key. Check {' and '.join(names)}."
        return error.message


def _with_regions(error: SearchError, region: str) -> str:
    """Name the regions if that could be the fault. An unlisted one is tried, as AWS adds more."""
    from websearch.providers.aws import REGIONS

    is_turned_away = error.status == 403 or isinstance(error, DnsFailed | ConnectionFailed)
    if error.status != 404 and (region in REGIONS or not is_turned_away):
        return error.message
    return (
        f"{error.message} The region is {region}, and web search is known to be in "
        f"{', '.join(REGIONS)}. Choose one with --region or WEBSEARCH_AWS_SEARCH_REGION."
    )


def _how_to_set(key_names: Sequence[str]) -> str:
    return f"Set {' and '.join(key_names)} to the provider's key, which is one word."
