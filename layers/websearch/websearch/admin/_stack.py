"""A deployed stack, found by its name, and the calls to AWS that an operator makes to it.

Errors are known by their codes, so that botocore is loaded only when a call is made.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from threading import Event
from typing import Any, Generic, TypeVar

from websearch._aws import calls
from websearch._aws.calls import error_code
from websearch._base.muting import loggers_of, muted
from websearch._contract.errors import SettingsError
from websearch._contract.text import plain
from websearch._settings import Limits, Settings
from websearch.admin._key_shapes import built_in_key_names
from websearch.admin._types import AdminError
from websearch.providers import Provider, load_provider

DENIED = "AccessDenied"
NOT_FOUND = "ResourceNotFound"

T = TypeVar("T")

_stop = ContextVar[Event | None]("stop", default=None)


class PerProcess(Generic[T]):
    """A value that is made on first use, and made again after a fork.

    With its parent's connections a child could read the parent's replies, and a lock that was held
    during the fork would never be released.
    """

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._made: tuple[int, T] | None = None

    def get(self) -> T:
        """This process's value."""
        if self._made is None or self._made[0] != os.getpid():
            self._made = os.getpid(), self._make()
        return self._made[1]


class AwsService:
    """One AWS service, whose calls leave nothing in the application's log. Threads may share it."""

    def __init__(self, name: str, session: Any) -> None:
        self._name = name
        self._session = session
        self._client = PerProcess(self._connect)

    @property
    def client(self) -> Any:
        """The boto3 client. It is made on first use, since few actions need every service."""
        return self._client.get()

    def call(self, method: str, **arguments: Any) -> dict[str, Any]:
        """Call one of the client's methods."""
        send = getattr(self.client, method)  # Making the client also makes botocore's loggers.
        with muted(loggers_of("botocore", "urllib3")):
            return dict(send(**arguments))

    def pages(self, method: str, **arguments: Any) -> Iterator[dict[str, Any]]:
        """Each page of a method's answer. The log is muted only while one is being fetched."""
        pages = iter(self.client.get_paginator(method).paginate(**arguments))
        while True:
            with muted(loggers_of("botocore", "urllib3")):
                page = next(pages, None)
            if page is None:
                return
            yield page

    def _connect(self) -> Any:
        client = calls.client(self._name, self._session, attempts=3, seconds=10)
        client.meta.events.register("before-send", _check_not_stopped)
        return client


class Stopped(Exception):
    """A request was not sent, because the work that it belongs to was stopped."""


@contextmanager
def until(stop: Event) -> Iterator[None]:
    """Once the event is set, let this thread send AWS nothing more, not even botocore's retries."""
    token = _stop.set(stop)
    try:
        yield
    finally:
        _stop.reset(token)


def _check_not_stopped(**_: object) -> None:
    if (stop := _stop.get()) and stop.is_set():
        raise Stopped


@contextmanager
def ignoring(*codes: str) -> Iterator[None]:
    """Leave the block quietly if AWS answers with an error whose code starts with one of these."""
    try:
        yield
    except Exception as error:
        if not error_code(error).startswith(codes):
            raise


class Deployment:
    """The outputs and parameters of a CloudFormation stack, as they were when this was made."""

    def __init__(self, stack_name: str, session: Any = None) -> None:
        self.name = stack_name
        self.session = session
        stack = _describe(stack_name, session)
        self.arn: str = stack["StackId"]
        self.status: str = stack["StackStatus"]
        self.outputs: dict[str, str] = {
            output["OutputKey"]: output["OutputValue"] for output in stack.get("Outputs", ())
        }
        self.parameters: dict[str, str] = {
            item["ParameterKey"]: item["ParameterValue"] for item in stack.get("Parameters", ())
        }
        if "SearchFunction" not in self.outputs:
            raise AdminError(f"The stack {stack_name} is not a finished websearch deployment.")
        if "ApiTokens" not in self.parameters:
            raise AdminError(
                f"The stack {stack_name} runs release 0.1.0. Upgrade it first, with "
                f"`make deploy STACK={stack_name}`. Its keys, limits and counts will stay."
            )
        self.table_name = self.outputs["LimitsTable"]
        self.kms_key = self.parameters.get("KmsKeyArn", "")

    @property
    def uses_table(self) -> bool:
        """Whether searches obey the table, and are counted in it."""
        return self.parameters.get("TenantLimits") != "false"

    @property
    def takes_tokens(self) -> bool:
        """Whether the API has the routes for the stack's own tokens."""
        return self.parameters["ApiTokens"] != "false"

    @property
    def is_enabled(self) -> bool:
        """Whether search is switched on."""
        return self.parameters.get("Enabled") != "false"

    @cached_property
    def default_limits(self) -> Limits:
        """The limits of every tenant that has none of its own."""
        usual, given = Settings().limits, self.parameters
        return Limits(
            rate_per_minute=int(given.get("RatePerMinute") or usual.rate_per_minute),
            max_in_flight=int(given.get("MaxInFlight") or usual.max_in_flight),
            rate_per_second=int(given.get("RatePerSecond") or usual.rate_per_second),
            monthly_budget=int(given.get("MonthlyBudget") or usual.monthly_budget),
        )

    @cached_property
    def provider(self) -> Provider | None:
        """The stack's provider, or `None` if it is the operator's own and cannot be loaded here."""
        try:
            return load_provider(self._provider, Settings())
        except SettingsError:
            return None

    @property
    def key_names(self) -> tuple[str, ...] | None:
        """The names of the keys that the provider needs, or `None` if it cannot be loaded here."""
        return tuple(self.provider.secrets) if self.provider else None

    @property
    def known_key_names(self) -> list[str]:
        """The names of the keys of the stack's provider, and then of every other built-in one."""
        return list(dict.fromkeys([*(self.key_names or ()), *sorted(built_in_key_names())]))

    def key_name(self) -> str:
        """The name of the provider's key, if it needs exactly one."""
        match self.key_names:
            case (name,):
                return name
            case ():
                raise AdminError(f"The stack's provider, {self._provider}, needs no key.")
            case None:
                reason = "cannot be loaded here"
            case names:
                reason = f"needs {' and '.join(names)}"
        raise AdminError(
            f"The stack's provider, {self._provider}, {reason}. Give the key's name with --name."
        )

    @property
    def _provider(self) -> str:
        return self.parameters.get("Provider") or Settings().provider


def _describe(stack_name: str, session: Any) -> dict[str, Any]:
    if not stack_name:  # Without a name, AWS would describe every stack.
        raise AdminError("The stack's name is empty.")
    cloudformation = AwsService("cloudformation", session)
    try:
        return dict(cloudformation.call("describe_stacks", StackName=stack_name)["Stacks"][0])
    except Exception as error:
        if calls.error_code(error) != "ValidationError":
            raise
        raise AdminError(
            f"No stack named {plain(stack_name)} in {cloudformation.client.meta.region_name}. "
            "Deploy it, or name another stack or region."
        ) from None
