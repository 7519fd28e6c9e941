"""Starts the search function or the API function: chooses the service's parts, and joins them."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from websearch._aws.function_clients import FunctionClients
from websearch._aws.signing import function_signer
from websearch._contract.request import DirectRequest, TimedRequest, parse
from websearch._core.call import Call
from websearch._core.service import Service
from websearch._function import telemetry
from websearch._function.lifecycle import Context, Restorable
from websearch._function.log import Log
from websearch._limits.limiter import Limiter
from websearch._limits.thresholds import announce
from websearch._settings import Settings
from websearch._store.keys import KeyStore
from websearch._store.profiles import ProfileStore
from websearch._store.table import Table
from websearch.providers import check_may_be_usual, usual_providers

REPLY_SECONDS = 0.15  # kept back from Lambda's own timeout, to release, log and reply


# Reads one kind of event and makes its reply. Each function imports only its own.
Edge = Callable[[object, Call, Context | None], dict[str, Any]]


class Function:
    """The service as Lambda runs it.

    The constructor does all the one-time work, because Lambda gives INIT a whole CPU and a call
    only a share of one. A bad setting raises `SettingsError`, which stops the start.
    """

    def __init__(self, aws: FunctionClients, edge: Edge, request_model: type[TimedRequest]) -> None:
        self._edge = edge
        self._log = Log()
        self.settings = Settings.load(os.environ)
        self._usual = usual_providers(self.settings)
        for provider in self._usual:
            check_may_be_usual(provider)
        self._service = Restorable(aws, self._build_service)
        parse({"query": "start"}, request_model)  # pydantic builds a validator on first use.

    def handle(self, event: object, context: Context | None) -> dict[str, Any]:
        """Answer one invocation within the time that Lambda has left, and log it."""
        if context:
            seconds = context.get_remaining_time_in_millis() / 1000 - REPLY_SECONDS
            call = Call(self._service.value, context.aws_request_id, seconds)
        else:
            call = Call(self._service.value)
        try:
            return self._edge(event, call, context)
        finally:
            telemetry.record(self._log, call.report)

    def _build_service(self, aws: FunctionClients, to_close: ExitStack) -> Service:
        settings, table_name = self.settings, self.settings.limits_table
        limiter = profiles = secrets = None
        if table_name:
            dynamodb = aws.client("dynamodb")
            table = Table(dynamodb, table_name)
            records = Table(dynamodb, settings.records_table) if settings.records_table else None
            warn = partial(announce, table, aws.client("events"), self._log.service)
            limiter = Limiter(table, settings.limits, warn, records=records)
            profiles = ProfileStore(table)
        if table_name or any(provider.secrets for provider in self._usual):
            secrets = aws.client("secretsmanager")
        fallback = os.environ if settings.env_fallback else {}
        keys = KeyStore(secrets, settings.secret_prefix, fallback)

        signer = partial(function_signer, aws.credentials, settings.aws_search_region)
        service = Service(
            settings, self._usual, keys, signer=signer, limiter=limiter, profiles=profiles
        )
        to_close.callback(service.close)
        return service


def search_function(aws: FunctionClients) -> Function:
    """The function that answers Lambdas and Step Functions."""
    from websearch._edges import invocation

    def edge(event: object, call: Call, context: Context | None) -> dict[str, Any]:
        return invocation.handle(event, call, getattr(context, "tenant_id", None))

    return Function(aws, edge, DirectRequest)


def api_function(aws: FunctionClients) -> Function:
    """The function that answers API Gateway."""
    from websearch._edges import gateway, routes

    routes.load(routes.NATIVE)
    return Function(aws, lambda event, call, _: gateway.handle(event, call), TimedRequest)
