"""A deployed stack: its parameters, its providers, its table and its secrets."""

import shlex
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from websearch._aws.calls import error_code
from websearch._contract.errors import SettingsError
from websearch._contract.names import NAME
from websearch._contract.text import plain
from websearch._settings import Limits, Settings
from websearch._store.profiles import Entry
from websearch.admin._aws import AwsService, Table
from websearch.admin._secrets import Secrets
from websearch.admin._types import AdminError, Preview
from websearch.providers import BUILT_IN, Provider, load_provider
from websearch.providers.adapter import Adapter

STS_SECONDS = 2  # If STS is silent, `disable` waits three times as long before it goes on.


def shell_line(*words: str, **options: str | None) -> str:
    """A command, quoted for a shell. An option of `None` is left out."""
    for name, value in options.items():
        words += (f"--{name.replace('_', '-')}", value) if value else ()
    return shlex.join(words)


class NoOutput(AdminError):
    """The stack lacks an output, because it is of another release or is being deployed."""


class Stack:
    """A CloudFormation stack, with the outputs and parameters that it had when this was made.

    Attributes:
        chosen_by: The options that make a command mean this stack, in its account and region.
        actor: The person that records name, beside the AWS identity.
        review: What is shown changes before they are written. It stops them by raising.
        before_waiting: What is called before a change waits for instances to catch up.
        before_replacing: What is told how many keys an import will replace. It stops it by raising.
    """

    def __init__(self, name: str, session: Any = None, actor: str = "") -> None:
        self.name = name
        self.session = session
        self.actor = actor
        self.review: Callable[[Sequence[Preview]], None] | None = None
        self.before_waiting: Callable[[], None] = lambda: None
        self.before_replacing: Callable[[int], None] = lambda _: None
        self.chosen_by: dict[str, str | None] = {"stack_name": name}
        if session:
            profile = None if session.profile_name == "default" else session.profile_name
            self.chosen_by |= {"region": session.region_name, "profile": profile}

        described = self._describe()
        self.arn: str = described["StackId"]
        self.status: str = described["StackStatus"]
        self.outputs: dict[str, str] = {
            output["OutputKey"]: output["OutputValue"] for output in described.get("Outputs", ())
        }
        self.parameters: dict[str, str] = {
            item["ParameterKey"]: item["ParameterValue"] for item in described.get("Parameters", ())
        }
        if not {"SearchFunction", "LimitsTable", "SecretPrefix"} <= self.outputs.keys():
            raise AdminError(
                f"The stack {name} is not a finished websearch deployment. It is {self.status}."
            )

        self.is_enabled = self.parameters.get("Enabled") != "false"
        self.uses_table = self.parameters.get("TenantLimits") != "false"
        self.takes_tokens = self.parameters.get("ApiTokens", "false") != "false"
        self.keeps_records = "RecordsTable" in self.outputs
        self.kms_key = self.parameters.get("KmsKeyArn", "")
        self.aws_search_region = self.parameters.get("AwsSearchRegion", "")
        self.table = Table(self.outputs["LimitsTable"], session)
        self.secrets = Secrets(self.outputs["SecretPrefix"], self.kms_key, session)

    def suggest(self, *words: str, **options: str | None) -> str:
        """A command for the operator to run, with every option that chose this stack."""
        return shell_line("websearch", *words, **options, **self.chosen_by)

    def output(self, name: str) -> str:
        """An output that the stack may lack."""
        if name not in self.outputs:
            raise NoOutput(f"The stack {self.name} has no output {name}. It is {self.status}.")
        return self.outputs[name]

    def aws(self, service: str) -> AwsService:
        """One of AWS's services, with the operator's credentials."""
        return AwsService(service, self.session)

    def require_table(self) -> None:
        """Refuse what searches would ignore."""
        if not self.uses_table:
            raise AdminError(
                f"The stack {self.name} has TenantLimits=false, so searches would ignore this. "
                "Deploy it with TenantLimits=true."
            )

    def require_records(self) -> None:
        """Refuse what needs the records table, as every change does, if there is none."""
        if not self.keeps_records:
            raise AdminError(
                f"The stack {self.name} is of an earlier release, which keeps no history and "
                "counts no users. Deploy this release to it first."
            )

    @cached_property
    def records(self) -> Table:
        """The table of history and of users' counts."""
        self.require_records()
        return Table(self.outputs["RecordsTable"], self.session)

    @cached_property
    def who(self) -> str:
        """The AWS identity whose credentials these are."""
        sts = AwsService("sts", self.session, seconds=STS_SECONDS)
        return str(sts.call("get_caller_identity")["Arn"])

    @cached_property
    def default_limits(self) -> Limits:
        """The limits of every tenant that has none of its own, and none from a plan."""
        return Limits._make(
            int(self.parameters.get(name.title().replace("_", "")) or usual)
            for name, usual in Settings().limits._asdict().items()
        )

    @cached_property
    def own_provider(self) -> Provider | None:
        """The stack's provider, or `None` if it is the operator's own and cannot be loaded here."""
        try:
            return load_provider(self.parameters.get("Provider") or Settings().provider, Settings())
        except SettingsError:
            return None

    @cached_property
    def usual(self) -> Entry:
        """The entry that serves every tenant that has no list."""
        return Entry(self.own_provider.name if self.own_provider else self.parameters["Provider"])

    @cached_property
    def providers(self) -> dict[str, Provider]:
        """The providers that a list may name: the built-in ones, and the stack's if it loads."""
        providers = {name: load_provider(name, Settings()) for name in BUILT_IN}
        if (own := self.own_provider) and NAME.fullmatch(own.name):
            providers[own.name] = own
        return providers

    def adapter(self, name: str) -> Adapter | None:
        """What is known here of the provider that an entry names."""
        return self._adapters.get(name)

    def key_names(self, provider: str) -> Sequence[str]:
        """The names of the keys that a provider is known to need."""
        return adapter.secrets if (adapter := self.adapter(provider)) else ()

    def is_signed(self, provider: str) -> bool:
        """Whether the functions' role stands in for a provider's key, as it does for `aws`."""
        adapter = self.adapter(provider)
        return bool(adapter and adapter.traits.aws_service)

    def how_to_share(self, provider: str) -> str:
        """A sentence that says how a provider gets its shared key."""
        limits = {"rate_per_second": "N", "monthly_budget": "N"}
        if not self.is_signed(provider):
            return f"To store one, run: {self.suggest('shared', 'set-key', provider, **limits)}"
        first = "" if self.aws_search_region else "deploy the stack with AwsSearchRegion, and "
        return f"To set it up, {first}run: {self.suggest('shared', 'limit', provider, **limits)}"

    @cached_property
    def all_key_names(self) -> list[str]:
        """The names of the keys of the stack's provider, and then of every other one."""
        providers = [self.usual.provider, *self.providers]
        return list(dict.fromkeys(name for each in providers for name in self.key_names(each)))

    @cached_property
    def _adapters(self) -> dict[str, Adapter]:
        providers = filter(None, [*self.providers.values(), self.own_provider])
        return {provider.name: Adapter(provider) for provider in providers}

    def _describe(self) -> dict[str, Any]:
        if not self.name:  # Without a name, AWS would describe every stack.
            raise AdminError("The stack's name is empty.")
        cloudformation = self.aws("cloudformation")
        try:
            return dict(cloudformation.call("describe_stacks", StackName=self.name)["Stacks"][0])
        except Exception as error:
            if error_code(error) != "ValidationError":
                raise
            raise AdminError(
                f"No stack named {plain(self.name)} in {cloudformation.client.meta.region_name}. "
                "Deploy it, or name another stack or region."
            ) from None
