"""A deployed stack, found by its name, and the calls to AWS that an operator makes to it.

Errors are known by their codes, so that botocore is loaded only when a call is made.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from websearch._aws import calls
from websearch._aws.calls import error_code
from websearch._contract.errors import SettingsError
from websearch._contract.text import plain
from websearch._muting import loggers_of, muted
from websearch._settings import Limits, Settings
from websearch.admin._types import AdminError
from websearch.providers import Provider, load_provider

DENIED = "AccessDenied"
NOT_FOUND = "ResourceNotFound"


class AwsService:
    """One AWS service, whose calls leave nothing in the application's log. Threads may share it."""

    def __init__(self, name: str, session: Any) -> None:
        self._name = name
        self._session = session

    @cached_property
    def client(self) -> Any:
        """The boto3 client. It is made on first use, since few actions need every service."""
        return calls.client(self._name, self._session, attempts=3, seconds=10)

    def call(self, method: str, **arguments: Any) -> dict[str, Any]:
        """Call one of the client's methods."""
        send = getattr(self.client, method)  # Making the client also makes botocore's loggers.
        with muted(loggers_of("botocore", "urllib3")):
            return dict(send(**arguments))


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
