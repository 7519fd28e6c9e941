"""Starts the search function or the API function: chooses the service's parts, and joins them."""

import os
from contextlib import ExitStack
from functools import partial
from typing import Any

from websearch._aws.function_clients import FunctionClients
from websearch._contract.call import Search
from websearch._contract.request import DirectRequest, TimedRequest, parse
from websearch._function import telemetry
from websearch._function.lifecycle import Context, Restorable
from websearch._function.log import Log
from websearch._inbound import gateway, invocation
from websearch._net.fetch import provider_endpoint
from websearch._service import Service
from websearch._settings import Settings
from websearch._tenants import table, writes
from websearch._tenants.keys import KeyStore
from websearch._tenants.limiter import Limiter
from websearch._tenants.profiles import RestrictionStore
from websearch.providers import open_provider

REPLY_SECONDS = 0.15  # kept back from Lambda's own timeout, to release, log and reply


class _Function:
    """The service as Lambda runs it.

    The constructor does all the one-time work, because Lambda gives INIT a whole CPU and a call
    only a share of one. A bad setting raises `SettingsError`, which stops the start.
    """

    def __init__(self, request_model: type[TimedRequest]) -> None:
        self._log = Log()
        self.settings = Settings.load(os.environ)
        self._provider = open_provider(self.settings.provider, self.settings)
        self._service = Restorable(self._build_service)
        parse({"query": "start"}, request_model)  # pydantic builds a validator on first use.

    def search_for(self, context: Context | None) -> Search:
        """The search for one invocation, which must end within the time that Lambda has left."""
        search = self._service.value.search
        if context is None:
            return search
        seconds = context.get_remaining_time_in_millis() / 1000 - REPLY_SECONDS
        return partial(search, request_id=context.aws_request_id, seconds=seconds)

    def _build_service(self, aws: FunctionClients, to_close: ExitStack) -> Service:
        settings = self.settings
        secrets = None
        if self._provider.secrets:
            secrets = aws.client("secretsmanager", {"get_secret_value": {"SecretId": "rehearsal"}})
        keys = KeyStore(
            secrets, settings.secret_prefix, os.environ if settings.env_fallback else {}
        )

        limiter = restrictions = None
        if table_name := settings.limits_table:
            item = {"TableName": table_name, "Key": table.item_key("rehearsal")}
            sample = writes.Claim(now=0, lease="rehearsal", rate_per_second=0, turn=0)
            claim = writes.reserve(sample, settings.limits)
            dynamodb = aws.client("dynamodb", {"get_item": item, "update_item": item | claim})
            limiter = Limiter(dynamodb, table_name, settings.limits)
            restrictions = RestrictionStore(dynamodb, table_name)

        service = Service(
            settings,
            self._provider,
            keys,
            partial(provider_endpoint, settings=settings),
            limiter=limiter,
            restrictions=restrictions,
            record=partial(telemetry.record, self._log),
        )
        to_close.callback(service.close)
        return service


class SearchFunction(_Function):
    """Answers Lambdas and Step Functions."""

    def __init__(self) -> None:
        super().__init__(DirectRequest)

    def handle(self, event: object, context: Context | None) -> dict[str, Any]:
        """Answer one direct invocation."""
        tenant_id = getattr(context, "tenant_id", None)
        return invocation.handle(event, self.search_for(context), tenant_id)


class ApiFunction(_Function):
    """Answers API Gateway."""

    def __init__(self) -> None:
        super().__init__(TimedRequest)

    def handle(self, event: object, context: Context | None) -> dict[str, Any]:
        """Answer one HTTP request."""
        return gateway.handle(event, self.search_for(context), self.settings)
